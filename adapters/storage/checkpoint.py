"""A model file that one stream owns, saves repeatedly and resumes from."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ..formats.files import StrPath
from .locks import FileLock
from .model_file import ModelFile, encode_model, load_model
from .states import check_model_path, is_model_file, write_model_bytes


class Checkpoint:
    """The result of `open_checkpoint`."""

    def __init__(self, path: StrPath, lock: FileLock, force: bool) -> None:
        self.path, self.force, self._lock = path, force, lock
        #: What the file held when it was opened; None for a new checkpoint.
        self.saved = load_model(path) if is_model_file(path) else None

    def save(self, model: ModelFile) -> None:
        """Replace the file atomically, and keep the lock."""
        write_model_bytes(encode_model(model), self.path, force=self.force, lock=self._lock)


@contextlib.contextmanager
def open_checkpoint(path: StrPath, *, force: bool = False) -> Iterator[Checkpoint]:
    """Lock and load a checkpoint. A file that does not exist yet is locked by its first save.

    Args:
        path: The checkpoint's file.
        force: Whether a file that is not a model may be replaced.

    Raises:
        InputError: `path` is in use, or is another kind of file.
        FormatError: The checkpoint is corrupt.
    """
    check_model_path(path, force=force)
    target = Path(os.path.realpath(path))
    with FileLock() as lock:
        lock.acquire(target)
        yield Checkpoint(path, lock, force)
