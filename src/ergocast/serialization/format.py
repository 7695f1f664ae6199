"""States to bytes and back. The bytes hold settings and history; loading runs no code."""

import contextlib
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from ..errors import FormatError, SettingError, format_value
from ..keyed import KeyedState
from ..numeric import NumericState
from ..state import State
from .bodies import Body, decode_body, encode_body
from .envelope import unwrap_body, wrap_body
from .migrations import migrate_version_1
from .state_body import StateBody


def dumps(
    state: State[Any] | KeyedState[Any] | NumericState, sections: Mapping[str, bytes] | None = None
) -> bytes:
    """Serialize a state. The bytes hold its whole history, for anyone to read.

    Args:
        state: A `State`, a `KeyedState` or a numeric state.
        sections: Named bytes of your own, which `read_sections` returns.

    Returns:
        Bytes that `loads` opens in this and every later release.

    Raises:
        FormatError: If a symbol, a key or the rule has a type that cannot be saved.
        SettingError: If a section is not bytes under a string.

    Example:
        >>> import ergocast as ec
        >>> loads(dumps(ec.fold("abab")))
        <State forward, count=4, symbols=2>
    """
    for name, section in (sections or {}).items():
        if not (isinstance(name, str) and isinstance(section, bytes)):
            raise SettingError(f"the section {format_value(name)} must be bytes under a str name")
    return wrap_body(msgspec.msgpack.encode(encode_body(state, dict(sections or {}))))


def loads(data: bytes, *, trusted: bool = False) -> Any:
    """Rebuild the state that `dumps` saved.

    Args:
        data: The bytes, of any format version up to the current one.
        trusted: Lift the bound on time and memory, which is proportional to the size of
            `data`. Only a very deep custom rule needs this.

    Returns:
        The `State`, `KeyedState` or numeric state.

    Raises:
        FormatError: If `data` is not an intact saved state, or exceeds the bound.
    """
    version, body = _parse_body(data)
    with _report_corruption():
        state = decode_body(body, None if trusted else len(data))
    return migrate_version_1(state) if version == 1 else state


def read_sections(data: bytes) -> dict[str, bytes]:
    """Return the named sections that were saved with a state, without rebuilding it.

    Raises:
        FormatError: If `data` is not an intact saved state.

    Example:
        >>> import ergocast as ec
        >>> read_sections(dumps(ec.start(), {"note": b"empty"}))
        {'note': b'empty'}
    """
    return _parse_body(data)[1].sections


def _parse_body(data: bytes) -> tuple[int, Body]:
    version, body = unwrap_body(data)
    with _report_corruption():
        # Version 1 has only one kind of body, and no tag.
        body_type: Any = StateBody if version == 1 else Body
        return version, msgspec.msgpack.decode(body, type=body_type)


@contextlib.contextmanager
def _report_corruption() -> Iterator[None]:
    try:
        yield
    except FormatError:
        raise
    except (
        msgspec.DecodeError,
        zlib.error,
        ValueError,
        TypeError,
        LookupError,
        OverflowError,
        RecursionError,
    ) as error:
        raise FormatError(f"the saved state is corrupt: {error}") from None
