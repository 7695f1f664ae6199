"""The one writer of output files: atomic, durable, and never destructive by default."""

import contextlib
import errno
import functools
import hashlib
import math
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ..errors import InputError
from ..formats.files import StrPath
from .locks import FileLock

TEMPORARY_SUFFIX = ".ergocast-tmp"
PRIVATE_MODE = 0o600
DEFAULT_MODE = 0o666  # narrowed by the umask


def check_output_path(path: StrPath, *, force: bool = False) -> None:
    """Refuse an output path before any work is done for it.

    Args:
        path: The file to write.
        force: Whether a file that has content may be replaced.

    Raises:
        InputError: `path` is not a regular file, or has content and `force` is false.
        FileNotFoundError: Its directory does not exist.
    """
    target = Path(path)
    if not target.exists():
        if not target.resolve().parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    elif not target.is_file():
        raise InputError(f"{path}: is not a regular file, so it cannot be replaced")
    elif not force and target.stat().st_size > 0:
        raise InputError(f"{path}: already exists: pass `force` to replace it")


@contextlib.contextmanager
def open_atomic_writer(
    path: StrPath, *, force: bool = False, private: bool = False, lock: FileLock | None = None
) -> Iterator[IO[bytes]]:
    """Open a binary file that replaces `path` only once it is complete and on disk.

    A symbolic link is written through, and an existing file keeps its mode and owner. A temporary
    file left by a killed process is removed by the next write to the same path.

    Args:
        path: The file to write.
        force: Whether a file that has content may be replaced.
        private: Whether a new file gets mode 0600.
        lock: The caller's lock on `path`. It holds the new file afterwards.

    Raises:
        InputError: `check_output_path` refuses `path`, or another process has locked it.
        OSError: The write failed. The old file is unchanged.
    """
    check_output_path(path, force=force)
    target = Path(os.path.realpath(path))
    temporary_path = get_temporary_path(target)
    mode = PRIVATE_MODE if private or target.exists() else DEFAULT_MODE
    with FileLock() as temporary_lock, FileLock() as own_lock, _name_errors(path):
        target_lock = lock or own_lock
        file = _create_temporary_file(temporary_path, mode, temporary_lock)
        try:
            with file:
                yield file
                file.flush()
                if target_lock.acquire(target):
                    check_output_path(path, force=force)  # it may have appeared meanwhile
                    _copy_permissions(target, temporary_path)
                os.fsync(file.fileno())
            temporary_path.replace(target)
        except BaseException:
            temporary_path.unlink(missing_ok=True)
            raise
        target_lock.take_over(temporary_lock)


def get_temporary_path(target: Path) -> Path:
    """Return the one temporary path of `target`. Its length does not depend on the name's."""
    digest = hashlib.blake2b(os.fsencode(target.name), digest_size=8).hexdigest()
    return target.with_name(f".{digest}{TEMPORARY_SUFFIX}")


def _create_temporary_file(path: Path, mode: int, lock: FileLock) -> IO[bytes]:
    """Create and lock `path`. Wait for a concurrent writer, and remove a dead writer's file."""
    while True:
        if lock.acquire(path, timeout=math.inf):
            path.unlink()
        with contextlib.suppress(FileExistsError):
            file = open(path, "xb", opener=functools.partial(os.open, mode=mode))  # noqa: SIM115
            if lock.acquire(path, timeout=math.inf) and lock.is_holding_descriptor(file.fileno()):
                return file
            file.close()  # another writer removed it before it was locked


def _copy_permissions(source: Path, destination: Path) -> None:
    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    if os.name == "posix":
        # Only root can assign a file to another user, and only a member to a group.
        with contextlib.suppress(PermissionError):
            os.chown(destination, -1, status.st_gid)
            os.chown(destination, status.st_uid, -1)
        if destination.stat().st_gid != status.st_gid:
            mode &= ~stat.S_IRWXG
    destination.chmod(mode)


@contextlib.contextmanager
def _name_errors(path: StrPath) -> Iterator[None]:
    """Report a failed write under `path`, not under its temporary name."""
    try:
        yield
    except OSError as error:
        is_about_output = error.filename is None or str(error.filename).endswith(TEMPORARY_SUFFIX)
        if error.errno is None or not is_about_output:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
