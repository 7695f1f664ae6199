"""Compressed bytes from a pipe, a socket or an open file."""

import contextlib
import io
from typing import Any

import anyio

from ..formats.files import is_compressed, read_file_blocks
from .sources import Chunks, read_in_thread


async def decompress_chunks(chunks: Chunks, name: str) -> Chunks:
    """Yield `chunks`, decompressed if the first one has the signature of a compressed file."""
    async with contextlib.aclosing(chunks):
        while (chunk := await anext(chunks, None)) == b"":
            yield chunk
        if chunk is None:
            return
        if is_compressed(chunk):
            file = io.BufferedReader(_ChunkFile(chunk, chunks))
            chunks = read_in_thread(read_file_blocks(file, name))
        else:
            yield chunk
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                yield chunk


class _ChunkFile(io.RawIOBase):
    """The blocking file that decompressors need. Only a worker thread can read it."""

    def __init__(self, first_chunk: bytes, chunks: Chunks) -> None:
        self._unread, self._chunks = first_chunk, chunks

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._unread:
            anyio.from_thread.check_cancelled()
            if (chunk := anyio.from_thread.run(self._receive_chunk)) is None:
                return 0
            self._unread = chunk
        data, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)

    async def _receive_chunk(self) -> bytes | None:
        return await anext(self._chunks, None)
