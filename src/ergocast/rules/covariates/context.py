"""What is known about the current sequence from its events so far."""

from __future__ import annotations

from typing import Any, Final, final

from mypy_extensions import i64

from ..._index.table import EMPTY_TABLE, Table, create_owner
from ...events import Event
from .hashing import HASH_MASK, MISSING_HASH, combine_hashes, hash_value

MAX_MULTISET_COUNT: Final = 3
# Times are clamped to this many seconds, so that differences are finite and hours fit an i64.
MAX_SECONDS: Final = 1e21


@final
class Timing:
    """The time of one event. Durations are in seconds, and None where no earlier time is known."""

    def __init__(
        self, local_time: float, elapsed: float, delay: float | None, previous_delay: float | None
    ) -> None:
        self.local_time: Final = local_time
        self.elapsed: Final = elapsed  # since the first time of the sequence
        self.delay: Final = delay  # since the previous time
        self.previous_delay: Final = previous_delay


@final
class CovariateTrack:
    """The latest value of a covariate, and the different value before it."""

    def __init__(
        self, value: object, value_hash: i64, previous_value: object, previous_hash: i64, start: i64
    ) -> None:
        self.value: Final = value
        self.value_hash: Final = value_hash
        self.previous_value: Final = previous_value
        self.previous_hash: Final = previous_hash
        self.start: Final = start  # the number of items before the one that set `value`


NO_TRACK: Final = CovariateTrack(None, MISSING_HASH, None, MISSING_HASH, 0)


@final
class EventContext:
    """A summary of the items since the first event after the last marker.

    The function that creates a context fills it in. After that it is never written.
    """

    def __init__(self) -> None:
        self.length: i64 = 0
        self.last_code: i64 = -1  # also -1 for a symbol that a frozen model does not know
        self.previous_code: i64 = -1
        self.symbol_counts: Table = EMPTY_TABLE  # by code + 1
        self.set_hash: i64 = 0  # of the distinct codes
        self.multiset_hash: i64 = 0  # of the codes, each at most `MAX_MULTISET_COUNT` times
        self.is_event = False  # whether the last item was an event, and not a bare symbol
        self.start_time: float | None = None
        self.previous_time: float | None = None
        self.last_time: float | None = None
        self.utc_offset = 0.0
        self.timing: Timing | None = None  # of the last item
        self.tracks: dict[str, CovariateTrack] = _NO_TRACKS

    @property
    def covariates(self) -> dict[str, Any]:
        """The latest value of each covariate that was not None."""
        return {name: track.value for name, track in self.tracks.items()}

    def copy(self) -> EventContext:
        context = EventContext()
        context.length = self.length
        context.last_code, context.previous_code = self.last_code, self.previous_code
        context.symbol_counts = self.symbol_counts
        context.set_hash, context.multiset_hash = self.set_hash, self.multiset_hash
        context.is_event = self.is_event
        context.start_time, context.previous_time = self.start_time, self.previous_time
        context.last_time, context.utc_offset = self.last_time, self.utc_offset
        context.timing, context.tracks = self.timing, self.tracks
        return context

    def advance(self, code: i64, event: Event[Any] | None) -> EventContext:
        """Return the context after an item. A symbol unknown to a frozen model has code -1."""
        context = self.copy()
        context._add_code(code)
        context.is_event, context.timing = event is not None, None
        if event is not None:
            time = event.time
            if time is not None:
                context._add_time(time, event.utc_offset, self.timing)
            context.tracks = self._update_tracks(event.covariate_names, event.covariate_values)
        return context

    def to_builtins(self) -> list[Any]:
        """Return MessagePack values that are equal exactly when the contexts are."""
        timing = self.timing
        return [
            self.length,
            self.last_code,
            self.previous_code,
            sorted(self.symbol_counts.get_counts().items()),
            self.set_hash,
            self.multiset_hash,
            self.is_event,
            self.start_time,
            self.previous_time,
            self.last_time,
            self.utc_offset,
            None
            if timing is None
            else (timing.local_time, timing.elapsed, timing.delay, timing.previous_delay),
            [
                (
                    encode_text(name),
                    encode_text(track.value),
                    encode_text(track.previous_value),
                    track.start,
                )
                for name, track in sorted(self.tracks.items())
            ],
        ]

    def _add_code(self, code: i64) -> None:
        self.length += 1
        self.previous_code, self.last_code = self.last_code, code
        count = self.symbol_counts.get_count(code + 1)
        self.symbol_counts = Table(self.symbol_counts, create_owner())
        self.symbol_counts.add_count(code + 1, 1)
        code_hash = combine_hashes(code, code)
        if count == 0:
            self.set_hash = self.set_hash + code_hash & HASH_MASK
        if count < MAX_MULTISET_COUNT:
            self.multiset_hash = self.multiset_hash + code_hash & HASH_MASK

    def _add_time(self, time: float, utc_offset: float, previous_timing: Timing | None) -> None:
        start_time, last_time = self.start_time, self.last_time
        if start_time is None:
            start_time = self.start_time = time
        self.previous_time, self.last_time, self.utc_offset = last_time, time, utc_offset
        self.timing = Timing(
            _clamp_seconds(time + utc_offset),
            _clamp_seconds(time - start_time),
            None if last_time is None else _clamp_seconds(time - last_time),
            None if previous_timing is None else previous_timing.delay,
        )

    def _update_tracks(
        self, names: tuple[str, ...], values: tuple[object, ...]
    ) -> dict[str, CovariateTrack]:
        tracks = self.tracks
        for index in range(len(names)):
            value, track = values[index], tracks.get(names[index], NO_TRACK)
            if value is not None and value != track.value:
                if tracks is self.tracks:
                    tracks = tracks.copy()
                tracks[names[index]] = CovariateTrack(
                    value, hash_value(value), track.value, track.value_hash, self.length
                )
        return tracks


_NO_TRACKS: Final[dict[str, CovariateTrack]] = {}
EMPTY_EVENT_CONTEXT: Final = EventContext()


def _clamp_seconds(seconds: float) -> float:
    return min(max(seconds, -MAX_SECONDS), MAX_SECONDS)


def encode_text(value: object) -> Any:
    """Return a string as bytes, since MessagePack strings cannot hold lone surrogates."""
    return value.encode("utf-8", "surrogatepass") if isinstance(value, str) else value
