"""One open file that may grow or be truncated, and its fingerprint."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Generator
from pathlib import Path

import attrs

from ..errors import InputError
from ..formats.files import BLOCK_SIZE, is_compressed, read_file_blocks
from ..storage.position import Fingerprint

#: The bytes of each end that a fingerprint covers.
SAMPLE_SIZE = 1024
_SIGNATURE_SIZE = 16


def _compute_digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=8).digest() if data else b""


def _get_sample_size(fingerprint: Fingerprint) -> int:
    return min(SAMPLE_SIZE, fingerprint.size - fingerprint.head_offset)


def is_short(fingerprint: Fingerprint) -> bool:
    """Return whether other files may well start with all the content, such as a header."""
    return _get_sample_size(fingerprint) < SAMPLE_SIZE


class LogFile:
    """Reads a file sequentially, and detects that the part already read has changed.

    Offsets count decompressed bytes. With `skips_padding`, leading NULs are not content: a writer
    without O_APPEND leaves them after a truncation.
    """

    def __init__(self, path: Path, skips_padding: bool) -> None:
        self.path, self._skips_padding = path, skips_padding
        self._file = open(path, "rb", buffering=0)  # noqa: SIM115
        self.inode = self.get_status().st_ino
        self.is_compressed = is_compressed(self._file.read(_SIGNATURE_SIZE))
        self._blocks: Generator[bytes] | None = None
        self._buffer, self._buffer_offset = b"", 0
        #: The offset of the next read, the largest offset so far, and the end of the padding.
        self.offset = self.size = self.head_offset = 0
        self._head = self._tail = b""

    def get_status(self) -> os.stat_result:
        """Return the status of the open file, whatever its name is now."""
        return os.fstat(self._file.fileno())

    def is_at(self, path: Path) -> bool:
        """Return whether `path` now names this file."""
        with contextlib.suppress(FileNotFoundError):
            return path.stat().st_ino == self.inode
        return False

    @property
    def has_content(self) -> bool:
        """Whether anything but padding has been read."""
        return bool(self._head)

    @property
    def fingerprint(self) -> Fingerprint:
        """The fingerprint of the part that has been read."""
        return Fingerprint(
            size=self.size,
            head_offset=self.head_offset,
            head_digest=_compute_digest(self._head),
            tail_digest=_compute_digest(self._tail),
            inode=self.inode,
        )

    @property
    def final_fingerprint(self) -> Fingerprint:
        """The fingerprint to keep after the file is closed, when its inode may be reused.

        A single line may be a header. With the inode, it would match a whole new table.
        """
        is_single_line = len(self._head.splitlines()) == 1
        return attrs.evolve(self.fingerprint, inode=0 if is_single_line else self.inode)

    def read(self) -> bytes | None:
        """Return the next content: empty at the end, None if the part already read has changed."""
        while True:
            data = self._read_at(self.offset, BLOCK_SIZE)
            # Checked after the read, so `data` cannot come from content written after a truncation.
            if not (self.is_compressed or self._is_unchanged()):
                return None
            self.offset += len(data)
            if self.has_content or not self._skips_padding:
                break
            content = data.lstrip(b"\0")
            self.head_offset = self.size = self.offset - len(content)
            if content or not data:
                data = content
                break
        if self.offset > self.size:
            added = data[self.size - self.offset :]
            self._head += added[: SAMPLE_SIZE - len(self._head)]
            self._tail, self.size = (self._tail + added)[-SAMPLE_SIZE:], self.offset
        return data

    def rewind(self) -> None:
        """Forget what has been read."""
        self.offset = self.size = self.head_offset = 0
        self._head = self._tail = b""

    def has_head(self, fingerprint: Fingerprint) -> bool:
        """Return whether this file starts as the file of `fingerprint` did."""
        length = _get_sample_size(fingerprint)
        if fingerprint.head_offset and self._read_sample(fingerprint.head_offset - 1, 1) != b"\0":
            return False
        head = self._read_sample(fingerprint.head_offset, length)
        return _compute_digest(head) == fingerprint.head_digest

    def has_content_at(self, offset: int) -> bool:
        """Return whether the file is longer than `offset`."""
        return bool(self._read_sample(offset, 1))

    def matches(self, fingerprint: Fingerprint) -> bool:
        """Return whether this file starts with all the bytes that `fingerprint` identifies."""
        length = _get_sample_size(fingerprint)
        if not self.has_head(fingerprint):
            return False
        tail = self._read_sample(fingerprint.size - length, length)
        return _compute_digest(tail) == fingerprint.tail_digest

    def adopt(self, fingerprint: Fingerprint, offset: int) -> None:
        """Continue the reading of a file that `matches`, at `offset`."""
        length = _get_sample_size(fingerprint)
        if length:
            self._head = self._read_sample(fingerprint.head_offset, length)
            self._tail = self._read_sample(fingerprint.size - length, length)
            self.offset, self.size = offset, fingerprint.size
            self.head_offset = fingerprint.head_offset

    def scan_fingerprint(self, *, head_only: bool = False) -> Fingerprint:
        """Return the fingerprint of an unread file's content, or only of its first block."""
        with contextlib.suppress(InputError):
            while self.read() and not head_only:
                pass
        fingerprint = self.final_fingerprint
        self.rewind()
        return fingerprint

    def close(self) -> None:
        """Release the file."""
        if self._blocks is not None:
            self._blocks.close()
        self._file.close()

    def _is_unchanged(self) -> bool:
        return (
            self._read_at(self.size - len(self._tail), len(self._tail)) == self._tail
            and self._read_at(self.head_offset, len(self._head)) == self._head
        )

    def _read_sample(self, offset: int, length: int) -> bytes:
        """An archive that is corrupt, or still being written, matches nothing."""
        try:
            return self._read_at(offset, length)
        except InputError:
            self._blocks = None
            return b""

    def _decompress(self) -> Generator[bytes]:
        """Read through the descriptor, since a later rotation renames the file."""
        self._file.seek(0)
        with open(self._file.fileno(), "rb", closefd=False) as file:
            yield from read_file_blocks(file, os.fspath(self.path))

    def _read_at(self, offset: int, length: int) -> bytes:
        if not self.is_compressed:
            self._file.seek(offset)
            return self._file.read(length)
        if self._blocks is None or offset < self._buffer_offset:
            self._blocks, self._buffer, self._buffer_offset = self._decompress(), b"", 0
        while True:
            discarded_count = min(offset - self._buffer_offset, len(self._buffer))
            self._buffer = self._buffer[discarded_count:]
            self._buffer_offset += discarded_count
            if len(self._buffer) >= length or not (block := next(self._blocks, b"")):
                return self._buffer[:length]
            self._buffer += block
