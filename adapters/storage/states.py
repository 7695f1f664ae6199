"""A bare state in a file, and the policy that only a model replaces a model."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import ergocast as ec
from ergocast.serialization.envelope import SIGNATURE

from ..errors import InputError
from ..formats.files import StrPath
from .atomic import check_output_path, open_atomic_writer
from .locks import FileLock


def save(
    state: Any, path: StrPath, sections: Mapping[str, bytes] | None = None, *, force: bool = False
) -> None:
    """Write a state atomically. A new file gets mode 0600, since it holds the whole history.

    To keep the options and bins of a model that the command saved, use `save_model`.

    Args:
        state: A `State`, a `KeyedState` or a numeric state.
        path: The file to write.
        sections: Named bytes of your own, as in `ergocast.dumps`.
        force: Whether a file that is not a model may be replaced.

    Raises:
        InputError: `path` is another kind of file, or a checkpoint that is in use.
        FormatError: The state has a symbol or rule that cannot be saved.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     save(ec.fold("abab"), f"{directory}/state.ergo")
        ...     load(f"{directory}/state.ergo").count
        4
    """
    write_model_bytes(ec.dumps(state, sections), path, force=force)


def load(path: StrPath, *, trusted: bool = False) -> Any:
    """Read the state of a file, without its metadata. See `save` for an example.

    Args:
        path: A file from `save`, `save_model` or the command.
        trusted: Whether to lift the limits on time and memory, as in `ergocast.loads`.

    Returns:
        The state, of the type that was saved.

    Raises:
        FormatError: The file is not a saved state, is corrupt, or is from a newer release.
    """
    with annotate_format_errors(path):
        return ec.loads(Path(path).read_bytes(), trusted=trusted)


def is_model_file(path: StrPath) -> bool:
    """Return whether `path` is a regular file that starts with ergocast's signature."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def check_model_path(path: StrPath, *, force: bool = False) -> None:
    """Refuse to save a model at `path` before any work is done for it, as `save_model` would."""
    check_output_path(path, force=True)
    if not force and os.path.isfile(path) and os.path.getsize(path) and not is_model_file(path):
        raise InputError(f"{path}: exists and is not a model: pass `force` to replace it")


def write_model_bytes(
    data: bytes, path: StrPath, *, force: bool = False, lock: FileLock | None = None
) -> None:
    """Write an encoded model under the replacement policy. `lock` is a checkpoint's own."""
    check_model_path(path, force=force)
    with open_atomic_writer(path, force=True, private=True, lock=lock) as file:
        file.write(data)


@contextlib.contextmanager
def annotate_format_errors(path: StrPath) -> Iterator[None]:
    """Add `path` to the message of a `FormatError`."""
    try:
        yield
    except ec.FormatError as error:
        raise ec.FormatError(f"{path}: {error}") from None
