"""Resuming a version 1 checkpoint, whose position is a count of symbols."""

import contextlib
import os
import time
import zlib
from pathlib import Path

from ..formats.options import ReadOptions
from ..formats.reader import ReadPosition, RecordReader
from ..formats.registry import get_suffix_format
from ..storage.position import FileCursor, FilePosition, Fingerprint, SymbolCountPosition
from .log_file import LogFile
from .rotation import list_rotated_paths


def migrate_position(saved: SymbolCountPosition, path: Path, options: ReadOptions) -> FilePosition:
    """Find the file that starts with the counted symbols: `path`, or one rotated from it.

    If there is none, the result has a cursor that matches no file.
    """
    # Version 1 read every line of a log as a symbol.
    is_text = get_suffix_format(path.name) in (None, "text", "log")
    is_text = is_text and not (options.format or options.selected_names)
    start = ReadPosition(format="text" if is_text else None, event_count=saved.symbols)
    is_same_path = os.path.realpath(path) == saved.path
    absolute_path = os.path.abspath(path) if is_same_path else saved.path
    if not saved.symbols:
        return FilePosition(path=absolute_path, modified_ns=path.stat().st_mtime_ns)
    for candidate in [path, *reversed(list_rotated_paths(path))]:
        with (
            contextlib.suppress(FileNotFoundError),
            contextlib.closing(LogFile(candidate, False)) as file,
        ):
            if _starts_with_symbols(file, RecordReader(path.name, options, start), saved):
                return FilePosition(
                    path=os.path.abspath(path),
                    cursors=(FileCursor(fingerprint=file.fingerprint, read_position=start),),
                    modified_ns=file.get_status().st_mtime_ns,
                )
    unmatched = FileCursor(fingerprint=Fingerprint(size=1, head_digest=b"unknown"))
    return FilePosition(path=absolute_path, cursors=(unmatched,), modified_ns=time.time_ns())


def _starts_with_symbols(file: LogFile, reader: RecordReader, saved: SymbolCountPosition) -> bool:
    remaining_count, checksum = saved.symbols, 0
    while remaining_count:
        data = file.read()
        chunk = reader.feed(data) if data else reader.finish()
        texts = chunk.batch.symbols[:remaining_count]
        checksum = zlib.crc32("".join([f"{text}\n" for text in texts]).encode(), checksum)
        remaining_count -= len(texts)
        if not data:
            break
    return not remaining_count and checksum == saved.checksum
