"""Files as blocks of decompressed bytes."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Generator, Iterator
from typing import IO, Any

from ..errors import InputError

BLOCK_SIZE = 1 << 16

StrPath = str | os.PathLike[str]

_GZIP_OR_ZSTD = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd")
_XZ = b"\xfd7zXZ\0"
_BZIP2 = re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)")
_SIGNATURE_LENGTH = 10


def get_source_name(path: StrPath) -> str:
    """Return the name of `path` for messages. "-" is standard input."""
    return "standard input" if path == "-" else os.fspath(path)


def is_compressed(prefix: bytes) -> bool:
    """Return whether a file that starts with `prefix` is compressed."""
    return prefix.startswith((*_GZIP_OR_ZSTD, _XZ)) or bool(_BZIP2.match(prefix))


def read_blocks(path: StrPath, progress: Callable[[int], None] | None = None) -> Generator[bytes]:
    """Yield the decompressed content. `progress` receives each count of bytes read from disk."""
    if path == "-" and sys.stdin is None:
        raise InputError("standard input is closed")
    with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
        yield from read_file_blocks(file, get_source_name(path), progress)


def read_file_blocks(
    file: IO[bytes], name: str, progress: Callable[[int], None] | None = None
) -> Generator[bytes]:
    """Yield the decompressed content of an open file, which stays open."""
    reported_offset = 0
    try:
        for block in _decompress(file):
            yield block
            if progress and file.seekable():
                progress(file.tell() - reported_offset)
                reported_offset = file.tell()
    except Exception as error:  # Each decompressor defines its own exception types.
        raise InputError(f"{name}: cannot be read to its end: {error}") from error


def _decompress(file: IO[bytes]) -> Iterator[bytes]:
    # The decompressors are imported on demand to keep start-up short.
    prefix = _peek(file)
    if prefix.startswith(_XZ):
        import lzma

        return _decompress_members(file, lzma.LZMADecompressor)
    if _BZIP2.match(prefix):
        import bz2

        return _decompress_members(file, bz2.BZ2Decompressor)
    if prefix.startswith(_GZIP_OR_ZSTD):
        from xopen import xopen

        file = xopen(file, "rb", threads=0)
    return iter(lambda: file.read(BLOCK_SIZE), b"")


def _peek(file: IO[bytes]) -> bytes:
    if hasattr(file, "peek"):
        return bytes(file.peek(_SIGNATURE_LENGTH))
    prefix = file.read(_SIGNATURE_LENGTH)
    file.seek(-len(prefix), os.SEEK_CUR)
    return prefix


def _decompress_members(file: IO[bytes], create_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """`lzma.open` and `bz2.open` would silently drop a corrupt or padded later member."""
    data = b""
    while data or (data := file.read(BLOCK_SIZE)):
        if not (data := data.lstrip(b"\0")):
            continue
        decompressor = create_decompressor()
        while not decompressor.eof:
            if decompressor.needs_input and not (data := data or file.read(BLOCK_SIZE)):
                raise EOFError("the compressed data is truncated")
            if block := decompressor.decompress(data, BLOCK_SIZE):
                yield block
            data = b""
        data = decompressor.unused_data
