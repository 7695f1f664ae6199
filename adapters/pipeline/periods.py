"""Timestamps that omit the century, the year or the date, and so repeat after a period."""

from collections.abc import Sequence
from itertools import count, pairwise

from ..errors import CellError, format_value
from ..formats.base import gather
from .timestamps import DAY, NUMBER_FORMAT, PATTERN_FORMAT, Times, parse_timestamps

YEAR = 366 * DAY


def get_period(time_format: str) -> int | None:
    """Return the seconds after which times repeat, if the format omits the year or the date."""
    if time_format.startswith((NUMBER_FORMAT, PATTERN_FORMAT)) or "%y" in time_format.lower():
        return None
    return YEAR if time_format else DAY


def unwrap_times(seconds: Sequence[float], period: int, previous: float | None) -> list[float]:
    """Shift each time by whole periods to lie nearest to the one before it."""
    unwrapped = []
    for value in seconds:
        previous = (
            value if previous is None else value + period * round((previous - value) / period)
        )
        unwrapped.append(previous)
    return unwrapped


def resolve_omitted_fields(texts: Sequence[str], times: Times, time_format: str) -> Times:
    """Return `times` if their order is certain, continued across periods if the file is sorted."""
    if "%y" in time_format and max(times.seconds) - min(times.seconds) > 50 * YEAR:
        text = texts[times.seconds.index(max(times.seconds))]
        raise CellError(
            text,
            f"the century of {format_value(text)} is ambiguous: write four-digit years, or omit "
            "`time` to keep the order of the file",
        )
    period = get_period(time_format)
    if period is None:
        return times
    ordered = sorted(times.seconds)
    largest_gap, after_gap = max(((b - a, b) for a, b in pairwise(ordered)), default=(0.0, 0.0))
    unwrapped = unwrap_times(times.seconds, period, None)
    if sorted(unwrapped) == unwrapped:
        return Times(unwrapped, unwrapped, times.utc_offsets)
    if largest_gap <= period - (ordered[-1] - ordered[0]):
        return times
    text = texts[times.seconds.index(after_gap)]
    field = "year" if time_format else "date"
    raise CellError(
        text,
        f"the time {format_value(text)} has no {field}, and the records may span two: pass its "
        f"pattern as `time_format` if they share one {field}, or add a `time` column that has it",
    )


def parse_log_times(texts: Sequence[str], time_format: str, previous: float | None) -> Times | None:
    """Parse the timestamps of a log. A record without a valid one has the previous time."""
    try:
        times = _parse_repeated_timestamps(texts, time_format)
    except CellError:
        parsed = {text: _try_parse_timestamp(text, time_format) for text in set(texts)}
        first = next(filter(None, map(parsed.__getitem__, texts)), None)
        if first is None:
            return None if previous is None else Times([previous] * len(texts), ())
        rows = [first if previous is None else Times([previous], (), first.utc_offsets)]
        for text in texts:
            rows.append(parsed[text] or rows[-1])
        offsets = [(row.utc_offsets or [0.0])[0] for row in rows[1:]]
        times = Times([row.seconds[0] for row in rows[1:]], (), offsets if any(offsets) else None)
    period = get_period(time_format)
    seconds = unwrap_times(times.seconds, period, previous) if period else times.seconds
    return Times(seconds, seconds, times.utc_offsets)


def _parse_repeated_timestamps(texts: Sequence[str], time_format: str) -> Times:
    """A busy log has many records a second, so parse each distinct text once."""
    index_by_text = dict(zip(dict.fromkeys(texts), count(), strict=False))
    times = parse_timestamps(list(index_by_text), time_format)
    if len(index_by_text) == len(texts):
        return times
    indices = list(map(index_by_text.__getitem__, texts))
    return Times(
        gather(times.seconds, indices), (), gather(times.utc_offsets or (), indices) or None
    )


def _try_parse_timestamp(text: str, time_format: str) -> Times | None:
    try:
        return parse_timestamps([text], time_format)
    except CellError:
        return None
