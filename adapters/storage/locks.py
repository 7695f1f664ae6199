"""Advisory locks on files that are replaced by renaming.

The lock is on the file itself, so the kernel releases it when its process dies and no lock file
is left behind. A writer locks the replacement before the rename, so the path is never unlocked.
"""

import contextlib
import os
import sys
import time
from pathlib import Path

from ..errors import InputError

if sys.platform != "win32":
    import fcntl

# Long enough for a save, or a process that is exiting, to release its lock.
LOCK_TIMEOUT_SECONDS = 1.0
RETRY_INTERVAL_SECONDS = 0.02


class FileLock:
    """An exclusive lock on at most one file. It has no effect on Windows."""

    def __init__(self) -> None:
        self._descriptor: int | None = None

    def acquire(self, path: Path, timeout: float | None = None) -> bool:
        """Lock the file that is now at `path`. Return False if there is none.

        Raises:
            InputError: Another holder kept the lock for `timeout` seconds.
        """
        if sys.platform == "win32":
            return path.exists()
        deadline = time.monotonic() + (LOCK_TIMEOUT_SECONDS if timeout is None else timeout)
        while not self._is_holding(path):
            self.release()
            try:
                self._descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except FileNotFoundError:
                return False
            except BlockingIOError:
                self.release()
                if time.monotonic() > deadline:
                    raise InputError(f"{path}: is in use by another process or stream") from None
                time.sleep(RETRY_INTERVAL_SECONDS)
        return True

    def is_holding_descriptor(self, descriptor: int) -> bool:
        """Return whether the locked file is the one that is open as `descriptor`."""
        if sys.platform == "win32":
            return True
        return self._descriptor is not None and os.path.sameopenfile(self._descriptor, descriptor)

    def take_over(self, other: "FileLock") -> None:
        """Release this lock's file, and hold the file of `other` in its stead."""
        self.release()
        self._descriptor, other._descriptor = other._descriptor, None

    def release(self) -> None:
        """Release the lock, if it is held."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _is_holding(self, path: Path) -> bool:
        with contextlib.suppress(FileNotFoundError):
            if self._descriptor is not None:
                return os.path.samestat(os.fstat(self._descriptor), path.stat())
        return False

    def __enter__(self) -> "FileLock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
