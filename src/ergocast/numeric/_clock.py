"""The sampling interval of timed readings, which reveals the rows that are absent.

An absent row must count as a missing reading, or every later season is out of
phase. Hours of the week that never have a reading, such as the weekends of
daily prices, are not steps of the series.
"""

from __future__ import annotations

import statistics
from typing import NamedTuple

HOUR = 3600.0
HOURS_PER_DAY = 24
HOURS_PER_WEEK = 168
WEEK = HOUR * HOURS_PER_WEEK

RECENT_INTERVAL_COUNT = 32
#: Sampling is regular if half the recent intervals, and at least this many, are near their median.
MIN_REGULAR_COUNT = 5
#: The relative distance that counts as near. It admits the lengths of all months.
TOLERANCE = 0.15
#: An outage of more intervals than this is a break.
MAX_OUTAGE_LENGTH = 5000
#: So is one that would exceed this many absent rows a reading, which keeps the cost linear.
MAX_ABSENT_RATIO = 4


class Clock(NamedTuple):
    """The times of the current sequence, in seconds."""

    first_time: float
    last_time: float
    #: The steps taken from `last_time` on, including those of readings without a time.
    step_count: int = 0
    #: How many more absent rows `MAX_ABSENT_RATIO` allows.
    absent_budget: int = 0
    intervals: tuple[float, ...] = ()
    #: For each hour of the week in local time, 1 if it has had a reading.
    active_hours: bytes = bytes(HOURS_PER_WEEK)

    def count_absent_rows(self, time: float, utc_offset: float) -> int | None:
        """Return the number of absent rows before `time`, or None if they amount to a break."""
        elapsed = time - self.last_time
        if elapsed <= (self.step_count + 0.5) * min(self.intervals, default=elapsed):
            return 0
        interval = self._find_regular_interval()
        if interval is None:
            return 0
        if elapsed > MAX_OUTAGE_LENGTH * interval:
            return None
        times = (self.last_time + n * interval for n in range(1, round(elapsed / interval)))
        due_count = sum(self._is_active(_get_hour(due, utc_offset), interval) for due in times)
        absent_count = max(due_count - (self.step_count - 1), 0)
        return absent_count if absent_count <= self.absent_budget else None

    def advance(self, time: float, utc_offset: float, absent_count: int) -> Clock:
        """Return the clock at a reading that follows `absent_count` absent rows."""
        intervals, hours, hour = self.intervals, self.active_hours, _get_hour(time, utc_offset)
        if self.step_count:
            interval = max(time - self.last_time, 0.0) / self.step_count
            intervals = (*intervals[1 - RECENT_INTERVAL_COUNT :], interval)
        if not hours[hour]:
            hours = hours[:hour] + b"\1" + hours[hour + 1 :]
        absent_budget = self.absent_budget + MAX_ABSENT_RATIO - absent_count
        return Clock(self.first_time, time, 0, absent_budget, intervals, hours)

    def _find_regular_interval(self) -> float | None:
        if len(self.intervals) < MIN_REGULAR_COUNT:
            return None
        median = statistics.median_low(self.intervals)
        count = sum(abs(interval - median) < TOLERANCE * median for interval in self.intervals)
        return median if count >= max(MIN_REGULAR_COUNT, len(self.intervals) / 2) else None

    def _is_active(self, hour: int, interval: float) -> bool:
        """Return whether an earlier week, or at first an earlier day, had a reading near `hour`."""
        span = (self.last_time - self.first_time + interval) / HOUR
        if span < HOURS_PER_DAY:
            return True
        cycle = HOURS_PER_DAY if span < HOURS_PER_WEEK else HOURS_PER_WEEK
        radius = int(min(interval, WEEK) / 2 / HOUR)
        nearby_hours = range(hour - radius, hour + radius + 1)
        return any(any(self.active_hours[nearby % cycle :: cycle]) for nearby in nearby_hours)


def _get_hour(time: float, utc_offset: float) -> int:
    """Return the hour of the week in local time."""
    return int((time % WEEK + utc_offset % WEEK) // HOUR) % HOURS_PER_WEEK
