"""A stream as columns, its sequences, and the choice between judging events and sequences."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final, final

from mypy_extensions import i64

from ...events import Event
from ...markers import BEGIN, END, GAP

_EVENT_TYPE: Final[object] = Event
_GAP: Final[object] = GAP
_BEGIN: Final[object] = BEGIN
_END: Final[object] = END

# Below this count, sequences are too few to calibrate a threshold.
MIN_SEQUENCE_COUNT: Final = 30
# Mean lengths from which a key is long-lived: in general, and if few keys exist and none ends.
LONG_LENGTH: Final = 100
LONG_OPEN_LENGTH: Final = 20


@final
class Segment:
    """One sequence, without its `BEGIN`, or a whole stream. `start` is its first position."""

    def __init__(self, symbols: list[Any], times: list[float | None], start: i64) -> None:
        self.symbols: Final = symbols
        self.times: Final = times
        self.start: Final = start

    def get_range(self, start: i64, stop: i64) -> Segment:
        return Segment(self.symbols[start:stop], self.times[start:stop], self.start + start)

    def is_ended(self) -> bool:
        return len(self.symbols) > 0 and self.symbols[-1] is _END

    def with_end(self) -> Segment:
        return Segment([*self.symbols, _END], [*self.times, None], self.start)

    def get_last_time(self) -> float | None:
        for time in reversed(self.times):
            if time is not None:
                return time
        return None

    def get_max_time(self) -> float | None:
        known_times = [time for time in self.times if time is not None]
        return max(known_times) if known_times else None

    def list_event_indices(self) -> list[int]:
        return [index for index, symbol in enumerate(self.symbols) if not is_marker(symbol)]

    def without_boundaries(self) -> Segment:
        """Return the segment with `GAP` in place of `BEGIN` and `END`."""
        symbols = [_GAP if is_marker(symbol) else symbol for symbol in self.symbols]
        return Segment(symbols, self.times, self.start)


def is_marker(symbol: object) -> bool:
    return symbol is _GAP or symbol is _BEGIN or symbol is _END


def create_segment(items: Iterable[Any]) -> Segment:
    """Separate the symbols of `items` from their times."""
    symbols: list[Any] = []
    times: list[float | None] = []
    for item in items:
        if type(item) is _EVENT_TYPE:
            symbols.append(item.symbol)
            times.append(item.time)
        else:
            symbols.append(item)
            times.append(None)
    return Segment(symbols, times, 0)


def split_sequences(stream: Segment) -> list[Segment]:
    """Split before each `BEGIN` and after each `END`. An explicit empty sequence is kept."""
    sequences: list[Segment] = []
    start: i64 = 0
    is_open = False
    for index in range(i64(len(stream.symbols))):
        symbol = stream.symbols[index]
        if symbol is _BEGIN:
            if is_open:
                sequences.append(stream.get_range(start, index))
            start, is_open = index + 1, True
        elif symbol is _END:
            sequences.append(stream.get_range(start, index + 1))
            start, is_open = index + 1, False
        elif symbol is not _GAP:
            is_open = True
    if is_open:
        sequences.append(stream.get_range(start, len(stream.symbols)))
    return sequences


def should_judge_sequences(stream: Segment, sequences: list[Segment]) -> bool:
    """Return whether `stream` consists of sequences other than long-lived keys."""
    if not any(symbol is _BEGIN or symbol is _END for symbol in stream.symbols):
        return False
    mean_length = len(stream.symbols) / max(1, len(sequences))
    are_few = len(sequences) < MIN_SEQUENCE_COUNT
    if any(sequence.is_ended() for sequence in sequences):
        return not (are_few and mean_length >= LONG_LENGTH)
    return mean_length < (LONG_OPEN_LENGTH if are_few else LONG_LENGTH)
