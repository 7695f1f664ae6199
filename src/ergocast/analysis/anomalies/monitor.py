"""The keys that a detector is following, and the alerts that it has raised.

A monitor is the mutable cursor of one pass over new data; it never changes its detector.
Files and live streams go through the same monitor, so they give the same alerts.
"""

from __future__ import annotations

import math
from collections import OrderedDict
from typing import Any, Final, NamedTuple, final

from mypy_extensions import i64

from ...markers import BEGIN, END, GAP
from .findings import Anomaly, Findings

_GAP: Final[object] = GAP
_BEGIN: Final[object] = BEGIN
_END: Final[object] = END

DEFAULT_MAX_KEYS: Final = 100_000
NO_NUMBER: Final = -1


class Entry(NamedTuple):
    """One item of the stream. `origin` is the caller's own reference to its record."""

    symbol: Any
    time: float | None
    position: int
    origin: Any


@final
class TrackSnapshot:
    """A track at one moment. It shares the columns, so it takes constant time to create."""

    def __init__(self, columns: list[Any], length: int, number: int, active_time: float) -> None:
        self._columns: Final = columns
        self._length: Final = length
        self.number: Final = number
        self.active_time: Final = active_time

    def list_entries(self) -> list[Entry]:
        rows = zip(*[column[: self._length] for column in self._columns], strict=True)
        return [Entry(*row) for row in rows]


@final
class Track:
    """The retained items of one key, as columns. A column only grows, or is replaced whole."""

    def __init__(self, key: Any, cursor: Any) -> None:
        self.key: Final = key
        self.cursor = cursor  # the frozen model after the items, where a monitor needs one
        self.symbols: list[Any] = []
        self.times: list[float | None] = []
        self.positions: list[int] = []
        self.origins: list[Any] = []
        self.number = NO_NUMBER  # the index of its latest score
        self.active_time = math.inf  # never idle without a clock

    def add_item(self, symbol: Any, time: float | None, position: int, origin: Any) -> None:
        self.symbols.append(symbol)
        self.times.append(time)
        self.positions.append(position)
        self.origins.append(origin)

    def keep_last(self, count: i64) -> None:
        self.symbols, self.times = self.symbols[-count:], self.times[-count:]
        self.positions, self.origins = self.positions[-count:], self.origins[-count:]

    def create_snapshot(self) -> TrackSnapshot:
        columns = [self.symbols, self.times, self.positions, self.origins]
        return TrackSnapshot(columns, len(self.symbols), self.number, self.active_time)


class Monitor:
    """Routes items to tracks, and releases those that end, go idle or exceed `max_keys`."""

    def __init__(self, threshold: float, by_sequence: bool) -> None:
        self.threshold: Final = threshold
        self.by_sequence: Final = by_sequence
        self.idle_timeout: float | None = None
        self.max_keys = DEFAULT_MAX_KEYS
        self.max_sequence_length = 1 << 60  # a longer one is judged in parts
        self.assumes_complete = False  # whether a released sequence counts as ended
        self.tracks: Final[OrderedDict[Any, Track]] = OrderedDict()  # the longest idle first
        self.reported_symbols: Final[dict[Any, None]] = {}
        self.score_count = 0
        self.evicted_count = 0
        self.released_keys: list[Any] = []  # since the last `take_alerts`
        self._alerts: list[tuple[Anomaly, Any]] = []
        self._scores: list[float] = []
        self._times: list[float] = []
        self._deadline = math.inf  # no key goes idle before this time

    def create_cursor(self, entries: list[Entry]) -> Any:
        """Return the cursor of a track that has read `entries`, if this monitor needs one."""
        return None

    def judge_item(self, track: Track) -> None:
        """Handle the item that was just added to `track`."""
        raise NotImplementedError

    def judge_release(self, track: Track, silence: float | None) -> None:
        """Handle a track that gets no more items. If it went idle, `silence` is for how long."""
        raise NotImplementedError

    def read_item(
        self, key: Any, symbol: Any, time: float | None, position: int, origin: Any, clock: Any
    ) -> None:
        """Read one item. `clock` is the time that idleness is measured in, or None."""
        if clock is not None and clock > self._deadline:
            self.release_idle(clock)
        if symbol is _BEGIN:
            self._release_track(key, None)
            self._open_track(key, [])
            return
        track = self.tracks.get(key)
        if track is None:
            if symbol is _GAP or (symbol is _END and key is not None):
                return  # neither starts a sequence
            track = self._open_track(key, [])
        elif key is not None:
            self.tracks.move_to_end(key)
        track.add_item(symbol, time, position, origin)
        if clock is not None:
            self.set_active_time(track, clock)
        self.judge_item(track)
        if symbol is _END:
            self._release_track(key, None)

    def restore_track(self, key: Any, entries: list[Entry]) -> Track:
        """Resume a track whose `entries` were read earlier."""
        track = self._open_track(key, entries)
        for entry in entries:
            track.add_item(entry.symbol, entry.time, entry.position, entry.origin)
        return track

    def set_active_time(self, track: Track, clock: float) -> None:
        track.active_time = clock
        if self.idle_timeout is not None:
            self._deadline = min(self._deadline, clock + self.idle_timeout)

    def release_idle(self, clock: float) -> None:
        """Release the keys that have been idle for longer than `idle_timeout` at `clock`."""
        timeout = self.idle_timeout
        self._deadline = math.inf
        if timeout is None:
            return
        idle_tracks: list[Track] = []
        for track in self.tracks.values():
            if clock > track.active_time + timeout:
                idle_tracks.append(track)
            elif track.active_time < math.inf:
                self._deadline = track.active_time + timeout
                break
        for track in idle_tracks:
            self._release_track(track.key, clock - track.active_time)

    def release_all(self) -> None:
        for key in list(self.tracks):
            self._release_track(key, None)

    def _open_track(self, key: Any, entries: list[Entry]) -> Track:
        if len(self.tracks) >= self.max_keys:
            self.evicted_count += 1
            self._release_track(next(iter(self.tracks)), None)
        track = self.tracks[key] = Track(key, self.create_cursor(entries))
        return track

    def _release_track(self, key: Any, silence: float | None) -> None:
        track = self.tracks.pop(key, None)
        if track is not None:
            self.released_keys.append(key)
            self.judge_release(track, silence)

    def add_score(self, track: Track, score: float, time: float | None) -> None:
        track.number = self.score_count
        self.score_count += 1
        self._scores.append(score)
        self._times.append(math.nan if time is None else time)

    def add_alert(self, track: Track, index: int, score: float, anomaly: Anomaly) -> None:
        """Report `anomaly` at item `index` of `track`."""
        located = anomaly._replace(
            number=track.number,
            position=track.positions[index],
            score=score,
            time=track.times[index],
            key=track.key,
        )
        self._alerts.append((located, track.origins[index]))

    def take_alerts(self) -> list[tuple[Anomaly, Any]]:
        """Return the anomalies since the last call with their origins, and drop the scores."""
        alerts = self._alerts
        self._alerts, self._scores, self._times, self.released_keys = [], [], [], []
        return alerts

    def get_findings(self) -> Findings:
        anomalies = [alert[0] for alert in self._alerts]
        return Findings(anomalies, self.threshold, self._scores, self.by_sequence, self._times)
