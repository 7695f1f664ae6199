"""The error for an optional dependency that is not installed."""

import contextlib
from collections.abc import Iterator

import ergocast as ec


class MissingExtraError(ec.SettingError, ImportError):
    """A feature needs an optional dependency. The message gives the install command."""


@contextlib.contextmanager
def require_extra(extra: str, feature: str) -> Iterator[None]:
    """Report a failed import in the block as `feature` needing the package's `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{feature} needs the module {error.name}: run pip install "ergocast[{extra}]"'
        ) from error
