"""Exceptions for invalid file or socket input."""

from ergocast import ErgocastError


class InputError(ErgocastError, ValueError):
    """A file, data frame or connection has invalid content. The message gives the location."""


class LimitError(InputError):
    """The input exceeds a documented limit."""


class CellError(InputError):
    """The value `text` is invalid. The caller that knows its location adds it to the message."""

    def __init__(self, text: str, reason: str) -> None:
        super().__init__(text, reason)
        self.text = text

    def __str__(self) -> str:
        return str(self.args[1])


def format_value(value: object, width: int = 60) -> str:
    """Quote, escape and truncate a user's value for an error message."""
    quoted = repr(value)
    return quoted if len(quoted) <= width else quoted[: width - 3] + "..."
