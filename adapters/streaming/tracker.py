"""Reading one path through rotation, truncation and restarts.

The tracker holds the files that may have unread bytes, oldest first, and always reads the oldest
one that has any. A file is recognised by its content, so it may be renamed, copied or compressed.
"""

from __future__ import annotations

import contextlib
import math
import os
import time
from collections.abc import Callable
from pathlib import Path

import attrs

from ..errors import InputError
from ..formats.options import ReadOptions
from ..formats.reader import ReadPosition
from ..storage.position import FilePosition, Fingerprint
from .log_file import LogFile, is_short
from .rotation import RotatedFiles
from .tracked_file import TrackedFile


class FileTracker:
    """Returns the bytes of a path and of its rotated files, each once. It never waits."""

    def __init__(
        self,
        path: Path,
        options: ReadOptions,
        grace_period: float,
        on_notice: Callable[[str], None],
    ) -> None:
        self._name, self._path = os.fspath(path), Path(os.path.abspath(path))
        self._grace_period, self._on_notice = grace_period, on_notice
        # Only in such text is a NUL byte never content, and a newline byte always a line's end.
        self._is_text = options.split != "bytes" and b"\0" not in "a".encode(options.encoding)
        #: Whether a line that copytruncate cut in two is joined.
        self.joins_lines = self._is_text and (options.traces or options.split in (None, "lines"))
        self._rotated = RotatedFiles(self._path, self._is_text, on_notice)
        self._files: list[TrackedFile] = []
        self._carry = b""
        self._is_change_unconfirmed = False
        #: Where the parser of the next file starts.
        self.next_position = ReadPosition()

    def start(self, position: FilePosition | None) -> bool:
        """Open the files. Return whether the last file of `position` was found."""
        if position is not None and position.path == os.fspath(self._path):
            return self._resume(position)
        self._rotated.mark_all_finished()
        self._add_successors()
        if position is None or not (position.cursors and self._files):
            return False
        cursor, tracked = position.cursors[-1], self._files[0]
        if tracked.file.matches(cursor.fingerprint):
            self._files[0] = TrackedFile.restore(tracked.file, cursor)
        return tracked is not self._files[0]

    def read(self) -> tuple[TrackedFile, bytes] | None:
        """Return a file with its next bytes, which are empty at its end; None if there are none."""
        while True:
            self._add_predecessors()
            for tracked in self._files:
                data = self._read_file(tracked)
                if data is None:
                    break
                if data or self._has_ended(tracked):
                    return tracked, data
            else:
                self._is_change_unconfirmed = False
                if not self._detect_replacement():
                    return None
                continue
            # `cp` over the path also truncates it. One poll later, it has its content back.
            self._is_change_unconfirmed = not self._is_change_unconfirmed and self._grace_period > 0
            if self._is_change_unconfirmed:
                return None
            self._handle_truncation(tracked)

    def close_file(self, tracked: TrackedFile) -> None:
        """Forget a file whose end `read` has returned."""
        self._files.remove(tracked)
        tracked.file.close()
        if tracked.file.has_content:
            self._rotated.finished += (tracked.file.final_fingerprint,)
        if tracked.is_copy and self.joins_lines:
            self._carry += tracked.unterminated_line

    def close(self) -> None:
        """Release all files."""
        for tracked in self._files:
            tracked.file.close()

    def list_started_files(self) -> list[TrackedFile]:
        """Return the files that have a cursor, in the order of `get_position`."""
        return [tracked for tracked in self._files if tracked.read_position is not None]

    def get_position(self) -> FilePosition:
        """Return the position after the records that have been parsed."""
        return FilePosition(
            path=os.fspath(self._path),
            cursors=tuple(tracked.get_cursor() for tracked in self.list_started_files()),
            finished_files=self._rotated.finished,
            modified_ns=self._rotated.modified_ns,
            carry=self._carry,
            next_position=self.next_position,
        )

    def _resume(self, position: FilePosition) -> bool:
        self._rotated.finished = position.finished_files
        self._rotated.modified_ns = position.modified_ns
        self._carry, self.next_position = position.carry, position.next_position
        is_found = True
        for cursor in position.cursors:
            file = self._find_file(cursor.fingerprint, is_last=cursor is position.cursors[-1])
            is_found = file is not None
            if file is None:
                self._report_loss("was rotated away or truncated", cursor.fingerprint)
                self._rotated.finished += (attrs.evolve(cursor.fingerprint, inode=0),)
                continue
            self._files.append(TrackedFile.restore(file, cursor))
            is_renamed = file.inode == cursor.fingerprint.inode and not file.is_compressed
            if not (is_renamed or self._is_live(file)):
                self._files[-1].is_copy = True
        if not self._files or not self._is_live(self._files[-1].file):
            self._add_successors()
        else:  # a rotated file that was still empty has no cursor, and may have grown
            files = self._rotated.open_unread(self._list_open_files(), time.time_ns())
            self._files[-1:-1] = [TrackedFile(file) for file in files]
        return is_found

    def _find_file(self, fingerprint: Fingerprint, is_last: bool) -> LogFile | None:
        open_files = self._list_open_files()
        if renamed_file := self._rotated.open_renamed(fingerprint, open_files):
            return renamed_file
        if is_last and (live_file := self._open_path()):
            is_continued = live_file.matches(fingerprint)
            if is_continued and not self._rotated.was_truncated(live_file, fingerprint, open_files):
                return live_file
            live_file.close()
        return self._rotated.open_copy(fingerprint, open_files)

    def _read_file(self, tracked: TrackedFile) -> bytes | None:
        if tracked.is_lost:
            return b""
        file = tracked.file
        fingerprint, offset = file.fingerprint, file.offset
        modified_ns = file.get_status().st_mtime_ns
        try:
            data = file.read()
        except InputError as error:
            if self._is_live(file):
                raise
            self._on_notice(f"{error}: its remaining records are lost")
            tracked.is_lost = True
            return b""
        if data is None:
            return None
        if data and self._is_live(file):
            may_be_new = fingerprint.head_digest and is_short(fingerprint)
            if may_be_new and self._rotated.was_truncated(
                file, fingerprint, self._list_open_files()
            ):
                file.rewind()
                file.adopt(fingerprint, offset)
                return None
            self._rotated.modified_ns = modified_ns
        if data and tracked.read_position is None:
            tracked.prefix = tracked.unread_prefix = self._carry
            tracked.read_position, self._carry = self.next_position, b""
        return tracked.take_data(data)

    def _has_ended(self, tracked: TrackedFile) -> bool:
        newest = self._files[-1]
        is_final = tracked.file.is_compressed or (tracked.is_copy and tracked.unterminated_line)
        if tracked.is_lost or (is_final and tracked is not newest):
            return True
        if tracked is newest or not newest.file.get_status().st_size:
            tracked.last_active = time.monotonic()  # the writer has not switched files yet
            return False
        return time.monotonic() - tracked.last_active >= self._grace_period

    def _handle_truncation(self, tracked: TrackedFile) -> None:
        fingerprint = tracked.file.fingerprint
        if copy := self._rotated.open_copy(fingerprint, self._list_open_files()):
            tracked.switch_to(copy, is_copy=True)
        else:
            self._report_loss("was truncated", fingerprint)
            tracked.is_copy = tracked.is_lost = True
        if tracked is self._files[-1]:
            self._add_successors()

    def _detect_replacement(self) -> bool:
        """Open the file at the path if it is another one. All open files are at their end."""
        if not self._path.exists() or any(map(self._is_live, self._list_open_files())):
            return False
        return bool(self._files and self._adopt_copy(self._files[-1])) or self._add_successors()

    def _adopt_copy(self, tracked: TrackedFile) -> bool:
        """Continue a deleted file in the longer copy that replaced it, as rsync makes one."""
        if tracked.file.get_status().st_nlink or not tracked.file.has_content:
            return False
        fingerprint = tracked.file.fingerprint
        self._rotated.mark_archives_finished(self._list_open_files())
        rotated = self._rotated.open_copy(fingerprint, self._list_open_files(), only_unread=True)
        if (copy := rotated or self._open_path()) is None:
            return False
        if copy.has_content_at(fingerprint.size) if rotated else copy.matches(fingerprint):
            tracked.switch_to(copy, is_copy=copy is rotated)
            return True
        copy.close()
        return False

    def _add_predecessors(self) -> None:
        """Before the first read of the newest file, open the copies that were taken from it."""
        if not self._files or (newest := self._files[-1].file).has_content:
            return
        status = newest.get_status()
        if status.st_size or not self._is_live(newest):
            files = self._rotated.open_unread(self._list_open_files(), status.st_mtime_ns)
            self._files[-1:-1] = [TrackedFile(file, is_copy=True) for file in files]

    def _add_successors(self) -> bool:
        """Open the files that were rotated since the last read, and then the path itself."""
        live_files = list(filter(None, [self._open_path()]))
        files = self._rotated.open_unread([*self._list_open_files(), *live_files], math.inf)
        self._files += [TrackedFile(file, is_copy=True) for file in files]
        self._files += map(TrackedFile, live_files)
        return bool(live_files)

    def _report_loss(self, cause: str, fingerprint: Fingerprint) -> None:
        self._on_notice(
            f"{self._name} {cause} and no copy is beside it: "
            f"any records after its first {fingerprint.size:,} bytes are lost"
        )

    def _open_path(self) -> LogFile | None:
        with contextlib.suppress(FileNotFoundError):
            return LogFile(self._path, self._is_text)
        return None

    def _is_live(self, file: LogFile) -> bool:
        return file.is_at(self._path)

    def _list_open_files(self) -> list[LogFile]:
        return [tracked.file for tracked in self._files if not tracked.is_lost]
