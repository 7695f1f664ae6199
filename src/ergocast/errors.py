"""Exceptions for invalid input, and the validators that raise them."""

import reprlib
from typing import Any


class ErgocastError(Exception):
    """The base of every exception that invalid input causes."""


class SettingError(ErgocastError, ValueError):
    """An argument is out of range, or conflicts with another."""


class FormatError(ErgocastError, ValueError):
    """A state cannot be serialized, or the bytes are not a serialized state."""


class SymbolError(ErgocastError, ValueError):
    """A value cannot be read as a symbol.

    Attributes:
        symbol: The value.
        position: Its index in the iterable that was passed. For `step` and
            `update`, which take one symbol, it is the count of the state.
        reason: The message without the value and the position.
    """

    def __init__(self, symbol: object, position: int, reason: str) -> None:
        super().__init__(symbol, position, reason)
        self.symbol = symbol
        self.position = position
        self.reason = reason

    def __str__(self) -> str:
        return f"{format_value(self.symbol)} at position {self.position} {self.reason}"

    def with_position(self, position: int) -> "SymbolError":
        """Return the same error for another position."""
        return SymbolError(self.symbol, position, self.reason)


_REPR = reprlib.Repr()
_REPR.maxstring = _REPR.maxother = 80


def format_value(value: object) -> str:
    """Return `repr(value)`, truncated for an error message."""
    return _REPR.repr(value)


def validate_integer(name: str, value: Any, minimum: int, maximum: int | None = None) -> int:
    """Return `value` as an int, or raise a `SettingError` that gives the range of `name`."""
    is_integer = type(value) is int or (hasattr(value, "__index__") and type(value) is not bool)
    if is_integer and minimum <= value and (maximum is None or value <= maximum):
        return int(value)
    bounds = f"of at least {minimum:,}" if maximum is None else f"from {minimum:,} to {maximum:,}"
    raise SettingError(f"{name} must be an integer {bounds}, not {format_value(value)}")


def validate_proportion(name: str, value: Any) -> float:
    """Return `value` as a float strictly between 0 and 1, or raise a `SettingError`."""
    if hasattr(value, "__float__") and 0 < float(value) < 1:
        return float(value)
    raise SettingError(f"{name} must be above 0 and below 1, not {format_value(value)}")
