"""How far a checkpoint has read its source."""

import attrs

from ..formats.reader import ReadPosition


@attrs.frozen(kw_only=True)
class Fingerprint:
    """Identifies the first `size` bytes of a file by digests of their two ends.

    Content identifies a file across copying and compression, and is safe from inode reuse. The
    inode only decides between files with equal content.
    """

    size: int = 0
    #: The length of the NUL padding before the head.
    head_offset: int = 0
    head_digest: bytes = b""
    tail_digest: bytes = b""
    inode: int = 0


@attrs.frozen(kw_only=True)
class FileCursor:
    """One file that is partly read. Its records are `prefix`, then the bytes after the padding."""

    fingerprint: Fingerprint
    #: The start of a line that copytruncate left in the previous file.
    prefix: bytes = b""
    #: Whether copytruncate may have made the file, so that its last line continues in the next.
    is_copy: bool = False
    read_position: ReadPosition = attrs.Factory(ReadPosition)


@attrs.frozen(kw_only=True)
class FilePosition:
    """The position in a path and the files that were rotated from it."""

    path: str
    #: The files that may still have unread records, oldest first.
    cursors: tuple[FileCursor, ...] = ()
    #: The rotated files that were read to their end, or that predate the first run.
    finished_files: tuple[Fingerprint, ...] = ()
    #: The modification time that `path` had at the last read.
    modified_ns: int = 0
    #: The `prefix` of the next file.
    carry: bytes = b""
    #: The start of the next file, which keeps the format and the header.
    next_position: ReadPosition = attrs.Factory(ReadPosition)


@attrs.frozen(kw_only=True)
class SymbolCountPosition:
    """The position of format version 1: a count of symbols and the CRC-32 of their texts."""

    path: str
    symbols: int = 0
    checksum: int = 0


@attrs.frozen(kw_only=True)
class Rollback:
    """Undoes an unterminated last line, which a later run may find to be half-written."""

    #: The encoded checkpoint from before that line.
    checkpoint: bytes
    #: One for each event that is undone. Unchanged events are not output again.
    event_checksums: tuple[int, ...]


@attrs.frozen(kw_only=True)
class Position:
    """What a checkpoint records about its stream.

    Attributes:
        file: The position in a file; None for a pipe or socket.
        symbol_count: The position of a version 1 checkpoint, until it is resumed.
        rollback: Set if the last run ended at an unterminated line.
        origin: The digest of the state that the first run started from.
        bad_record_count: The number of records skipped in all runs.
    """

    file: FilePosition | None = None
    symbol_count: SymbolCountPosition | None = None
    rollback: Rollback | None = None
    origin: bytes | None = None
    bad_record_count: int = 0
