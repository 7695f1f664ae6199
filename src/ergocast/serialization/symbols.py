"""Symbols as MessagePack values that keep their Python types."""

from typing import Any

from msgspec.msgpack import Ext

from ..errors import FormatError, format_value
from ..markers import END

MAX_NESTING = 32

_END_TYPE, _BIG_INTEGER_TYPE, _SURROGATE_TEXT_TYPE = 0, 1, 2
_NATIVE_TYPES = (type(None), bool, int, float, str, bytes)


def encode_symbol(symbol: Any, role: str = "symbol") -> Any:
    """Return a value for `msgspec.msgpack`. `role` names the symbol in a `FormatError`."""
    try:
        return _encode_value(symbol, 0)
    except TypeError as reason:
        raise FormatError(
            f"cannot save the {role} {format_value(symbol)}, because of {reason}: a {role} must "
            "be None, bool, int, float, str, bytes or a tuple of these"
        ) from None


def _encode_value(value: Any, nesting: int) -> Any:
    # Types are compared exactly: a subclass, such as an enum, would be loaded as its base.
    if value is END:
        return Ext(_END_TYPE, b"")
    if type(value) is tuple:
        if nesting == MAX_NESTING:
            raise TypeError(f"tuples nested over {MAX_NESTING} deep")
        return [_encode_value(element, nesting + 1) for element in value]
    if type(value) not in _NATIVE_TYPES:
        raise TypeError(f"the type {type(value).__name__}")
    if type(value) is int and value.bit_length() > 63:
        return Ext(_BIG_INTEGER_TYPE, value.to_bytes(value.bit_length() // 8 + 1, signed=True))
    if type(value) is str and _has_surrogates(value):
        return Ext(_SURROGATE_TEXT_TYPE, value.encode(errors="surrogatepass"))
    return value


def _has_surrogates(text: str) -> bool:
    return not text.isascii() and any("\ud800" <= character <= "\udfff" for character in text)


def decode_symbol(value: Any, nesting: int = 0) -> Any:
    """Invert `encode_symbol`. Raise `ValueError` for any other value."""
    if type(value) in _NATIVE_TYPES:
        return value
    if type(value) is list and nesting < MAX_NESTING:
        return tuple(decode_symbol(element, nesting + 1) for element in value)
    if isinstance(value, Ext):
        if value.code == _END_TYPE:
            return END
        if value.code == _BIG_INTEGER_TYPE:
            return int.from_bytes(value.data, signed=True)
        if value.code == _SURROGATE_TEXT_TYPE:
            return bytes(value.data).decode(errors="surrogatepass")
    raise ValueError("a symbol has an unknown type")
