"""Anomalies of numeric readings. The score is the surprise under the numeric forecaster."""

from __future__ import annotations

import math
from typing import Any, Final, final

from mypy_extensions import i64

from ... import numeric
from ...events import Event
from .calibration import MIN_EVENT_THRESHOLD, Calibration, find_upper_quantile
from .findings import Anomaly
from .monitor import Entry, Monitor, Track
from .segments import Segment, is_marker

# The readings that a checkpoint keeps of each key, to rebuild its level and seasonal phase.
RETAINED_READING_COUNT: Final[i64] = 1000


def _attach_time(reading: Any, time: float | None) -> Any:
    return reading if time is None or is_marker(reading) else Event(reading, time=time)


def score_segment(stream: Segment, *, independent: bool) -> Any:
    """Return the `ReadingScores` of `stream`. Its times show where readings are absent."""
    readings = map(_attach_time, stream.symbols, stream.times)
    return numeric.score_readings(readings, independent=independent)


def explain_reading(reading: Any, surprise: float, lower: float, upper: float) -> Anomaly:
    """Return an anomaly without a location. `lower` and `upper` bound the 90% interval."""
    side = "above" if reading > (lower + upper) / 2 else "below"
    reason = f"{side} the forecast, whose 90% interval is {lower:.6g} to {upper:.6g}"
    return Anomaly(0, 0, surprise, reading, surprise, (), (), "value", reason)


def calibrate_readings(history: Segment, false_alarms: float) -> Calibration:
    """Take the forecaster's own tail probability, unless normal data exceeds it too often."""
    scores = score_segment(history, independent=False)
    surprises = [bits for bits in scores.surprise.tolist() if not math.isnan(bits)]
    observed = find_upper_quantile(surprises[len(surprises) // 2 :], false_alarms)
    threshold = max(MIN_EVENT_THRESHOLD, -math.log2(false_alarms), observed)
    return Calibration(false_alarms=false_alarms, threshold=threshold, sample_count=len(surprises))


@final
class ReadingMonitor(Monitor):
    """Judges each reading against a frozen forecaster that follows its key."""

    def __init__(self, state: Any, calibration: Calibration, continues: bool) -> None:
        super().__init__(calibration.threshold, False)
        frozen = numeric.freeze(state)
        self._state: Final = frozen if continues else numeric.update(frozen, state.opening)

    def create_cursor(self, entries: list[Entry]) -> Any:
        return numeric.fold([_attach_time(each.symbol, each.time) for each in entries], self._state)

    def judge_item(self, track: Track) -> None:
        if len(track.symbols) >= 2 * RETAINED_READING_COUNT:
            track.keep_last(RETAINED_READING_COUNT)
        reading = track.symbols[-1]
        track.cursor, estimate = numeric.step(track.cursor, _attach_time(reading, track.times[-1]))
        if is_marker(reading):
            return
        surprise = estimate.surprise or 0.0
        self.add_score(track, surprise, track.times[-1])
        if surprise > self.threshold and estimate.prior is not None:
            lower, upper = estimate.prior.get_quantiles((0.05, 0.95)).values()
            self.add_alert(track, -1, surprise, explain_reading(reading, surprise, lower, upper))

    def judge_release(self, track: Track, silence: float | None) -> None:
        """Do nothing: the numeric forecaster has no ends and no timeout."""
