"""Sources of bytes: paths, open files, pipes and sockets."""

import contextlib
import io
import math
import os
import stat
from collections.abc import AsyncGenerator, Callable, Generator
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

import anyio
import attrs
from anyio.abc import ByteReceiveStream

import ergocast as ec

from ..errors import InputError, format_value
from ..formats.files import BLOCK_SIZE, StrPath

#: A source that is silent for this long is idle, so withheld records are released.
IDLE_SECONDS = 0.1
GRACE_PERIOD_SECONDS = 30.0

#: Bytes as they arrive, and an empty chunk for each `IDLE_SECONDS` without any.
Chunks = AsyncGenerator[bytes, None]


def validate_seconds(name: str, value: Any) -> float:
    """Return `value` as a positive, finite number of seconds, or raise `SettingError`."""
    if isinstance(value, int | float) and 0 < value < math.inf:
        return float(value)
    raise ec.SettingError(f"`{name}` must be positive, finite seconds; got {format_value(value)}")


@attrs.frozen
class ByteSource:
    """Bytes that a stream opens when it starts, and closes when it stops."""

    name: str
    open: Callable[[], Chunks]
    #: The encoding of the chunks, if the source determines it.
    encoding: str | None = None


@attrs.frozen
class FileSource:
    """A regular file. With an `interval` it is polled for ever."""

    path: Path
    interval: float | None = None
    grace_period: float = 0.0

    @property
    def name(self) -> str:
        """The name for messages."""
        return os.fspath(self.path)


Source = ByteSource | FileSource


def follow(
    path: StrPath, *, interval: float = 0.05, grace_period: float = GRACE_PERIOD_SECONDS
) -> FileSource:
    """Make a growing file an endless source, read from its start and through rotation.

    Args:
        path: The file. It need not exist yet.
        interval: The seconds between polls.
        grace_period: A renamed file is read until it has been silent for this many seconds
            while its successor has data.

    Returns:
        A source for `stream`.

    Raises:
        SettingError: A duration is not positive, or `path` is not a regular file.

    Example:
        >>> follow("app.log", interval=1).name
        'app.log'
    """
    if os.path.exists(path) and not os.path.isfile(path):
        raise ec.SettingError(f"`follow` needs a regular file, and {path} is not one")
    durations = (
        validate_seconds("interval", interval),
        validate_seconds("grace_period", grace_period),
    )
    return FileSource(Path(path), *durations)


def connect(address: str) -> ByteSource:
    """Make what a server sends a source. The stream connects when it starts.

    Args:
        address: `tcp://host:port` or `unix://path`.

    Returns:
        A source for `stream`, which raises `InputError` if the connection fails or is reset.

    Raises:
        SettingError: `address` has another form.

    Example:
        >>> connect("tcp://127.0.0.1:9000").name
        'tcp://127.0.0.1:9000'
    """
    endpoint = parse_address(address)

    async def read_socket() -> Chunks:
        socket: ByteReceiveStream
        try:
            if isinstance(endpoint, str):
                socket = await anyio.connect_unix(endpoint)
            else:
                socket = await anyio.connect_tcp(*endpoint)
        except OSError as error:
            raise InputError(f"{address}: cannot connect: {error.__cause__ or error}") from error
        async with socket, contextlib.aclosing(_read_stream(socket, address)) as chunks:
            async for chunk in chunks:
                yield chunk

    return ByteSource(address, read_socket)


def parse_address(address: str) -> tuple[str, int] | str:
    """Return a host and a port, or the path of a Unix socket. The default host is loopback."""
    if address.startswith("unix://") and (path := address.removeprefix("unix://")):
        return path
    with contextlib.suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme == "tcp" and parts.port is not None:
            return parts.hostname or "127.0.0.1", parts.port
    raise ec.SettingError(
        f"an address must be tcp://host:port or unix://path; got {format_value(address)}"
    )


def resolve_source(source: Any, name: str = "the input") -> Source | None:
    """Return `source` as a source of bytes, or None if it is not one. `name` is a handle's."""
    if isinstance(source, ByteSource | FileSource):
        return source
    if isinstance(source, anyio.AsyncFile):
        source = source.wrapped
    if isinstance(source, ByteReceiveStream):
        return ByteSource(name, lambda: _read_stream(source, name))
    if isinstance(source, os.PathLike):
        path = Path(source)
        if path.exists() and not path.is_file():
            return ByteSource(os.fspath(path), lambda: _read_named_pipe(path))
        return FileSource(path)
    if not (hasattr(source, "read") and hasattr(source, "readable")):
        return None
    if not hasattr(source, "encoding"):
        return ByteSource(name, lambda: _read_binary_file(source))
    if isinstance(source, io.TextIOWrapper) and _is_pollable(source) and _is_unread(source):
        return ByteSource(name, lambda: _read_binary_file(source.buffer), source.encoding)
    return ByteSource(name, lambda: _read_text_file(source, name), "utf-8")


async def read_in_thread(blocks: Generator[bytes]) -> Chunks:
    """Yield the blocks of a blocking generator, and close it."""
    with contextlib.closing(blocks):
        while chunk := await anyio.to_thread.run_sync(next, blocks, b""):
            yield chunk


async def _read_stream(stream: ByteReceiveStream, name: str) -> Chunks:
    while True:
        chunk = b""
        try:
            with anyio.move_on_after(IDLE_SECONDS):
                chunk = await stream.receive(BLOCK_SIZE)
        except anyio.EndOfStream:
            return
        except anyio.BrokenResourceError as error:
            raise InputError(f"{name}: the connection was reset") from error
        yield chunk


async def _read_named_pipe(path: Path) -> Chunks:
    # A blocking open would wait for a writer.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        async with contextlib.aclosing(_read_binary_file(file, is_unread=True)) as chunks:
            async for chunk in chunks:
                yield chunk


async def _read_binary_file(file: IO[bytes], is_unread: bool = False) -> Chunks:
    read: Callable[[int], bytes] = getattr(file, "read1", file.read)
    if not _is_pollable(file):
        while chunk := await anyio.to_thread.run_sync(read, BLOCK_SIZE):
            yield chunk
        return
    if not is_unread and (chunk := _read_buffered_bytes(file)):
        yield chunk
    # A thread that waits on a silent pipe could not be cancelled.
    while True:
        with anyio.move_on_after(IDLE_SECONDS) as scope:
            await anyio.wait_readable(file.fileno())
        if scope.cancelled_caught:
            yield b""
        elif chunk := read(BLOCK_SIZE):
            yield chunk
        else:
            return


def _read_buffered_bytes(file: IO[bytes]) -> bytes:
    """Return what an earlier read left in the handle's buffer, which polling cannot see."""
    if not isinstance(file, io.BufferedReader) or file.isatty():
        return b""
    is_blocking = os.get_blocking(file.fileno())
    os.set_blocking(file.fileno(), False)
    try:
        return file.read1(BLOCK_SIZE)
    finally:
        os.set_blocking(file.fileno(), is_blocking)


async def _read_text_file(file: IO[str], name: str) -> Chunks:
    is_live = _is_pollable(file)
    read = file.readline if is_live else file.read
    try:
        while text := await anyio.to_thread.run_sync(read, BLOCK_SIZE, abandon_on_cancel=is_live):
            yield text.encode("utf-8", "surrogatepass")
            if is_live:
                yield b""
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: is not {error.encoding} text: {error.reason}") from error


def _is_unread(file: io.TextIOWrapper) -> bool:
    """A text file refuses a change of encoding exactly when it holds decoded text."""
    try:
        file.reconfigure(errors=file.errors)
    except io.UnsupportedOperation:
        return False
    return True


def _is_pollable(file: IO[Any]) -> bool:
    binary_file = file.buffer if isinstance(file, io.TextIOWrapper) else file
    if os.name != "posix" or not isinstance(binary_file, io.BufferedReader | io.FileIO):
        return False
    try:
        mode = os.fstat(file.fileno()).st_mode
    except io.UnsupportedOperation:
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or file.isatty()
