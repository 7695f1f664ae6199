"""The three markers that give a stream its structure."""

import enum
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Final, TypeVar

from .errors import SymbolError

T = TypeVar("T")


class Marker(enum.Enum):
    """A delimiter in a stream, accepted wherever a symbol is.

    `GAP` is a break in the data: it empties the context. `BEGIN` starts a
    sequence: the context becomes `(BEGIN,)`. Neither is counted, scored or
    forecast. `END` terminates a sequence: it is learnt and forecast like a
    symbol, and the context is then `(BEGIN,)`.
    """

    GAP = 0
    BEGIN = 1
    END = 2

    # Enum's own hash is a Python call, which would slow every marker in a fold.
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__


GAP: Final = Marker.GAP
BEGIN: Final = Marker.BEGIN
END: Final = Marker.END


def delimit(sequences: Iterable[Iterable[T]], *, complete: bool = True) -> Iterator[T | Marker]:
    """Join sequences into one lazy stream, with `BEGIN` before each and `END` after it.

    Args:
        sequences: Iterables of symbols or events.
        complete: False if the sequences may still continue, so that they get no `END`.

    Returns:
        An iterator over the items and their markers.

    Raises:
        SymbolError: During iteration, if an element of `sequences` is not iterable.

    Example:
        >>> list(delimit(["ab", "c"]))
        [BEGIN, 'a', 'b', END, BEGIN, 'c', END]
    """

    def generate_segments() -> Iterator[Iterable[T | Marker]]:
        for position, sequence in enumerate(sequences):
            try:
                items = iter(sequence)
            except TypeError:
                raise SymbolError(sequence, position, "is not a sequence of symbols") from None
            yield (BEGIN,)
            yield items
            if complete:
                yield (END,)

    return chain.from_iterable(generate_segments())


def format_label(symbol: object) -> str:
    """Return a symbol as text. A marker is in angle brackets, unlike a symbol with its name."""
    if type(symbol) is str:
        return symbol
    return f"<{symbol}>" if isinstance(symbol, Marker) else str(symbol)
