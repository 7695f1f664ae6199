"""One file of a followed path, with what a checkpoint records about it."""

from __future__ import annotations

import time

import attrs

from ..formats.base import MAX_LINE_LENGTH
from ..formats.reader import ReadPosition
from ..storage.position import FileCursor
from .log_file import LogFile


@attrs.define(eq=False)
class TrackedFile:
    """An open file with the mutable form of its `FileCursor`."""

    file: LogFile
    prefix: bytes = b""
    is_copy: bool = False
    #: None until the file has given data. Whoever parses that data keeps it current.
    read_position: ReadPosition | None = None
    #: Whether its remaining content cannot be read.
    is_lost: bool = False
    #: The bytes of `prefix` to return before the next ones of the file.
    unread_prefix: bytes = b""
    unterminated_line: bytes = b""
    last_active: float = attrs.Factory(time.monotonic)

    @classmethod
    def restore(cls, file: LogFile, cursor: FileCursor) -> TrackedFile:
        """Continue at `cursor` in a file that matches its fingerprint."""
        offset, fingerprint = cursor.read_position.offset, cursor.fingerprint
        file.adopt(fingerprint, fingerprint.head_offset + max(0, offset - len(cursor.prefix)))
        unread_prefix = cursor.prefix[offset:]
        return cls(
            file, cursor.prefix, cursor.is_copy, cursor.read_position, unread_prefix=unread_prefix
        )

    def get_cursor(self) -> FileCursor:
        """Return the position after the records that have been parsed."""
        return FileCursor(
            fingerprint=self.file.fingerprint,
            prefix=self.prefix,
            is_copy=self.is_copy,
            read_position=self.read_position or ReadPosition(),
        )

    def switch_to(self, copy: LogFile, is_copy: bool) -> None:
        """Continue in another file that starts with the bytes read so far."""
        copy.adopt(self.file.fingerprint, self.file.offset)
        self.file.close()
        self.file, self.is_copy = copy, is_copy

    def take_data(self, data: bytes) -> bytes:
        """Return `data` after the unread prefix, and remember its unterminated line."""
        data, self.unread_prefix = self.unread_prefix + data, b""
        if data:
            self.last_active = time.monotonic()
            line_start = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
            line = data[line_start:] if line_start else self.unterminated_line + data
            self.unterminated_line = line if len(line) <= MAX_LINE_LENGTH else b""
        return data
