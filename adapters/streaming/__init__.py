"""Async adapters, on asyncio and Trio: sources, streams, channels and the server."""

from .protocol import ServerLimits
from .server import serve
from .sources import connect, follow
from .streams import Stream, relay, stream, stream_by_key

__all__ = [
    "ServerLimits",
    "Stream",
    "connect",
    "follow",
    "relay",
    "serve",
    "stream",
    "stream_by_key",
]
