"""Finding the files that log rotation has made from a path."""

import contextlib
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..storage.position import Fingerprint
from .log_file import LogFile, is_short

_COMPRESSION = r"\.(?:gz|bz2|xz|zst)"
_STAMP = r"\d[\d._T:-]*"
_DATE = r"\d{4}-?\d\d[\d._T:-]*"


def list_rotated_paths(path: Path) -> list[Path]:
    """Return the siblings of `path` with a rotated name, oldest first.

    For app.log these are app.log.1, app.log-20240131, app.log.old, app.1.log and
    app-2024-01-31.log, compressed or not. app-1.log is more likely another program's log.
    """
    name, stem, suffix = map(re.escape, (path.name, path.stem, path.suffix))
    pattern = re.compile(
        rf"(?:{name}[._-](?:{_STAMP}|old|bak)|{stem}(?:\.\d+|[._-]{_DATE}){suffix})"
        rf"(?:{_COMPRESSION})?|{name}{_COMPRESSION}"
    )
    times = {
        entry.name: status.st_mtime_ns
        for entry, status in _scan_directory(path.parent, pattern.fullmatch)
    }
    # While a file is being compressed, both forms exist.
    plain_names = {name: re.sub(f"{_COMPRESSION}$", "", name) for name in times}
    names = [name for name, plain in plain_names.items() if plain == name or plain not in times]
    names.sort(key=lambda name: (times[name], _get_sequence_order(name.removeprefix(path.stem))))
    return [path.with_name(name) for name in names]


def _get_sequence_order(suffix: str) -> int:
    """Break ties of the clock: a larger index is older, and a larger date is newer."""
    digits = re.sub(r"\D", "", re.sub(f"{_COMPRESSION}$", "", suffix)) or "0"
    return int(digits) if re.search(_DATE, suffix) else -int(digits)


def _scan_directory(
    directory: Path, is_selected: Callable[[str], object]
) -> Iterator[tuple[os.DirEntry[str], os.stat_result]]:
    with contextlib.suppress(PermissionError, FileNotFoundError), os.scandir(directory) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if is_selected(entry.name) and entry.is_file():
                    yield entry, entry.stat()


class RotatedFiles:
    """The rotated files of one path, and which of them need no reading."""

    def __init__(self, path: Path, skips_padding: bool, on_notice: Callable[[str], None]) -> None:
        # A link into another directory, as container runtimes make, is rotated at its target.
        target = path.resolve()
        self._path = path if target.parent == path.parent.resolve() else target
        self._live_path, self._skips_padding, self._on_notice = path, skips_padding, on_notice
        #: The files that were read to their end, or that predate the first run.
        self.finished: tuple[Fingerprint, ...] = ()
        #: The modification time of the path at the last read. Unread records are not older.
        self.modified_ns = 0

    def mark_all_finished(self) -> None:
        """Exclude the files that exist now."""
        files = self._open_each(list_rotated_paths(self._path))
        fingerprints = [file.scan_fingerprint(head_only=True) for file in files]
        self.finished = tuple(item for item in fingerprints if item.head_digest)

    def mark_archives_finished(self, open_files: list[LogFile]) -> None:
        """Exclude the copies of rotated files that are still being read through a descriptor."""
        self.open_unread(open_files, max_modified_ns=-math.inf)

    def open_renamed(self, fingerprint: Fingerprint, open_files: list[LogFile]) -> LogFile | None:
        """Open the file of `fingerprint` if it now has any other name in the directory."""
        if any(file.inode == fingerprint.inode for file in open_files):
            return None
        entries = _scan_directory(self._path.parent, bool)
        paths = [Path(entry) for entry, status in entries if status.st_ino == fingerprint.inode]
        # An archive with this inode is usually another file, which has reused it.
        return self._open_first(
            paths,
            lambda f: not (f.is_compressed or f.is_at(self._live_path)) and f.matches(fingerprint),
        )

    def open_copy(
        self, fingerprint: Fingerprint, open_files: list[LogFile], *, only_unread: bool = False
    ) -> LogFile | None:
        """Open a file that starts with the bytes of `fingerprint`, unread and old ones first."""
        copy = self._open_first(self._list_unread(open_files), lambda f: f.matches(fingerprint))
        if copy or only_unread:
            return copy
        inodes = {file.inode for file in open_files}
        return self._open_first(
            reversed(list_rotated_paths(self._path)),
            lambda f: (
                f.inode not in inodes and f.matches(fingerprint) and _is_same_file(f, fingerprint)
            ),
        )

    def was_truncated(
        self, live_file: LogFile, fingerprint: Fingerprint, open_files: list[LogFile]
    ) -> bool:
        """Detect a copytruncate after which the file starts as before, such as with its header."""
        while copy := self.open_copy(fingerprint, open_files, only_unread=True):
            with contextlib.closing(copy):
                content = copy.scan_fingerprint()
            if live_file.matches(content):
                return False
            if not any(file.matches(content) for file in open_files):
                return True
            self.finished += (content,)  # the archive of a file that is still open
        return False

    def open_unread(self, open_files: list[LogFile], max_modified_ns: float) -> list[LogFile]:
        """Open the unread files up to a modification time, except copies of `open_files`."""
        files, is_after_rotation = [], max_modified_ns == math.inf
        for file in filter(None, map(self._open, self._list_unread(open_files))):
            content, modified_ns = file.scan_fingerprint(), file.get_status().st_mtime_ns
            original = _find_original(content, modified_ns, open_files)
            # An empty file matters only if its writer may still add to it.
            may_grow = is_after_rotation and not file.is_compressed
            if (
                not original
                and (content.head_digest or may_grow)
                and modified_ns <= max_modified_ns
            ):
                files.append(file)
                continue
            file.close()
            if original and may_grow:
                self._on_notice(
                    f"{file.path} is not read: another file starts with all its content"
                )
            # A copy of the live file is still needed if a truncation follows.
            if original and original.has_content and not original.is_at(self._live_path):
                self.finished += (content,)
        return files

    def _list_unread(self, open_files: list[LogFile]) -> list[Path]:
        """Return the files that are new since the last read, oldest first."""
        remaining, finished, unread = list(self.finished), [], []
        open_inodes = {file.inode for file in open_files}
        for file in self._open_each(list_rotated_paths(self._path)):
            if file.inode in open_inodes:
                continue
            # Each entry accounts for one file, since several may start with the same bytes.
            if match := next((item for item in remaining if _is_same_file(file, item)), None):
                remaining.remove(match)
                finished.append(match)
            elif file.get_status().st_mtime_ns >= self.modified_ns:
                unread.append(file.path)
        # A rotation in progress may have hidden a file from this listing.
        self.finished = (*remaining[-len(finished) - 2 :], *finished)
        return unread

    def _open(self, path: Path) -> LogFile | None:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            return LogFile(path, self._skips_padding)
        return None

    def _open_each(self, paths: Iterable[Path]) -> Iterator[LogFile]:
        for file in filter(None, map(self._open, paths)):
            with contextlib.closing(file):
                yield file

    def _open_first(
        self, paths: Iterable[Path], is_selected: Callable[[LogFile], bool]
    ) -> LogFile | None:
        for file in filter(None, map(self._open, paths)):
            if is_selected(file):
                return file
            file.close()
        return None


def _is_same_file(file: LogFile, fingerprint: Fingerprint) -> bool:
    if not file.has_head(fingerprint):
        return False
    is_renamed = file.inode == fingerprint.inode
    return not is_short(fingerprint) or is_renamed or not file.has_content_at(fingerprint.size)


def _find_original(content: Fingerprint, modified_ns: int, files: list[LogFile]) -> LogFile | None:
    """Return the file that `content` was copied from. A copy lacks only what was written later."""
    for file in files:
        if content.head_digest and file.matches(content):
            is_complete = not file.has_content_at(content.size)
            if is_complete or modified_ns <= file.get_status().st_mtime_ns:
                return file
    return None
