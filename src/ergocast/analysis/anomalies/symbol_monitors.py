"""The monitors of symbols: event by event, and sequence by sequence."""

from __future__ import annotations

import math
from typing import Any, Final, final

from mypy_extensions import i64

from ..._engine.model import Model
from ..._engine.updates import fold_model, step_model
from ...markers import GAP
from .calibration import Calibration
from .delays import compute_delay
from .explanation import (
    explain_delay,
    explain_delay_or_counts,
    explain_order,
    explain_sequence_order,
    explain_silence,
)
from .monitor import NO_NUMBER, Entry, Monitor, Track
from .order import CONTEXT_DEPTH, is_new_symbol, score_order
from .profile import Profile
from .segments import Segment, is_marker

# These bound the memory of a monitor that runs indefinitely.
MAX_REPORTED_SYMBOLS: Final = 100_000
MAX_CACHED_SYMBOLS: Final = 2_000_000


class SymbolMonitor(Monitor):
    def __init__(self, profile: Profile, model: Model, calibration: Calibration) -> None:
        super().__init__(calibration.threshold, calibration.by_sequence)
        self.profile: Final = profile
        self.model: Final = model
        self.calibration: Final = calibration
        self.idle_timeout = profile.compute_idle_timeout()
        # No order score exceeds this one, which new symbols and silence get.
        self.alarm_score: Final = max(calibration.threshold, math.log2(model.get_count() + 1)) + 1

    def report_new_symbol(self, symbol: Any) -> bool:
        """Record a new symbol, and return whether this occurrence is an alarm."""
        reported = self.reported_symbols
        if symbol in reported:
            return self.calibration.repeats_new_symbols
        if len(reported) >= MAX_REPORTED_SYMBOLS:
            reported.clear()
        reported[symbol] = None
        return True


@final
class EventMonitor(SymbolMonitor):
    """Judges each event when it arrives, and reports a key that falls silent."""

    def create_cursor(self, entries: list[Entry]) -> Any:
        return fold_model(self.model, [entry.symbol for entry in entries])

    def judge_item(self, track: Track) -> None:
        if len(track.symbols) >= 2 * CONTEXT_DEPTH:
            track.keep_last(CONTEXT_DEPTH)
        model: Model = track.cursor
        symbol, time = track.symbols[-1], track.times[-1]
        if is_marker(symbol):
            track.cursor = step_model(model, GAP)
            return
        track.cursor = step_model(model, symbol)
        order = score = score_order(model, symbol)
        if is_new_symbol(model, symbol) and self.report_new_symbol(symbol):
            order = score = self.alarm_score
        delay = -1.0
        if len(track.symbols) > 1 and not is_marker(track.symbols[-2]):
            delay = compute_delay(track.times[-2], time)
            delay_score = self.profile.delays.score_delay(track.symbols[-2], symbol, delay, False)
            if delay_score > 0.0:
                score = self.calibration.combine_scores(order, 0.0, delay_score)
        self.add_score(track, score, time)
        if order > self.threshold:
            self.add_alert(track, -1, score, explain_order(model, symbol))
        elif score > self.threshold:
            pair = track.symbols[-2], symbol
            anomaly = explain_delay(self.profile.delays, pair, delay, order, False)
            self.add_alert(track, -1, score, anomaly)

    def judge_release(self, track: Track, silence: float | None) -> None:
        if silence is not None:
            anomaly = explain_silence(track.cursor, track.symbols[-1], silence)
            self.add_alert(track, -1, self.alarm_score, anomaly)


@final
class SequenceMonitor(SymbolMonitor):
    """Judges the events of a key as a whole when it is released, or earlier at a new symbol."""

    def __init__(self, profile: Profile, model: Model, calibration: Calibration) -> None:
        super().__init__(profile, model, calibration)
        self._cache: Final[dict[Any, tuple[float, int, float]]] = {}
        self._cached_symbol_count: i64 = 0

    def judge_item(self, track: Track) -> None:
        symbol = track.symbols[-1]
        if is_marker(symbol):
            return
        if is_new_symbol(self.model, symbol):
            self._judge_new_symbol(track, symbol)
        if len(track.symbols) >= self.max_sequence_length:
            if track.number == NO_NUMBER:
                self._judge_sequence(track, False, None)
            track.keep_last(1)
            track.symbols[0], track.number = GAP, NO_NUMBER

    def _judge_new_symbol(self, track: Track, symbol: Any) -> None:
        """A sequence that has an alert gets another only for a symbol's first occurrence."""
        has_alert = track.number != NO_NUMBER
        if (has_alert and symbol in self.reported_symbols) or not self.report_new_symbol(symbol):
            return
        if not has_alert:
            self.add_score(track, self.alarm_score, track.times[-1])
        model = fold_model(self.model, track.symbols[-CONTEXT_DEPTH - 1 : -1])
        self.add_alert(track, -1, self.alarm_score, explain_order(model, symbol))

    def judge_release(self, track: Track, silence: float | None) -> None:
        if track.number != NO_NUMBER:
            return
        if not track.symbols:
            self.add_score(track, 0.0, None)
        elif self.assumes_complete:
            self._judge_sequence(track, True, None)
        else:
            self._judge_sequence(track, silence is not None, silence)

    def _judge_sequence(self, track: Track, is_over: bool, silence: float | None) -> None:
        given = Segment(track.symbols, track.times, track.positions[0])
        sequence, is_whole = self.profile.normalize_end(given, is_over), is_over or given.is_ended()
        cache_size = len(self._cache)
        scores = self.profile.score_sequence(self.model, sequence, is_whole, False, self._cache)
        if len(self._cache) > cache_size:
            self._limit_cache(len(sequence.symbols))
        score = self.calibration.combine_scores(scores.order, scores.counts, scores.delay)
        self.add_score(track, score, given.get_last_time())
        if score <= self.threshold:
            return
        if scores.order > self.threshold:
            index, anomaly = explain_sequence_order(
                self.model, sequence.symbols, scores.order_index, silence
            )
        else:
            index, anomaly = explain_delay_or_counts(
                self.profile,
                self.calibration,
                self.model,
                sequence,
                scores,
                is_whole,
                is_held_out=False,
            )
        self.add_alert(track, index, score, anomaly)

    def _limit_cache(self, added_count: i64) -> None:
        self._cached_symbol_count += added_count
        if self._cached_symbol_count > MAX_CACHED_SYMBOLS:
            self._cache.clear()
            self._cached_symbol_count = 0
