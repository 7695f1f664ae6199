"""What the order of a file's rows shows about its timestamps."""

import operator
import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import compress, count, islice

from ..errors import CellError, format_value
from .periods import YEAR, unwrap_times
from .time_fields import EPOCH, count_microseconds, parse_pattern
from .timestamps import DAY, NUMBER_FORMAT, Times, describe_format

HOUR = 3600
_SUNDAY = 6
_CLOCK_CHANGE_MONTHS = 3, 4, 9, 10, 11

# Such values are taken for numbers, or for dates that start with the day.
_UNLIKELY_FORMATS = {
    "%d%m%y": r"\d{6}",
    "%m%d%y": r"\d{6}",
    "%m%Y": r"\d\d(?:19|20)\d\d",
    "%Y.%m": r"(?:19|20)\d\d\.\d\d?",
    "%m.%y": r"\d\d?\.\d\d",
    "%d.%m": r"\d\d?\.\d\d?",
    "%m.%d": r"\d\d?\.\d\d",
    "%y.%m.%d": r"\d\d\.\d\d\.\d\d",
}
_MIN_UNLIKELY_COUNT = 4  # fewer distinct values fit a format by chance


def _iterate_descents(values: Sequence[float]) -> Iterator[int]:
    """Yield the index of each value that is less than the one before it."""
    return compress(count(1), map(operator.gt, values, islice(values, 1, None)))


def _is_monotonic(values: Sequence[float]) -> bool:
    return not any(_iterate_descents(values)) or not any(_iterate_descents(values[::-1]))


def keep_repeated_hour(times: Times) -> Times | None:
    """Return `times` in the file's order, if they go back only when daylight saving time ends."""
    seconds, has_descent = times.seconds, False
    for index in () if times.utc_offsets else _iterate_descents(seconds):
        moment = EPOCH + timedelta(seconds=seconds[index])
        is_change_day = moment.weekday() == _SUNDAY and moment.month in _CLOCK_CHANGE_MONTHS
        is_change_hour = HOUR <= seconds[index] % DAY < 4 * HOUR
        if not (is_change_day and is_change_hour and seconds[index - 1] - seconds[index] < HOUR):
            return None
        has_descent = True
    return times._replace(sort_keys=range(len(seconds))) if has_descent else None


def check_unlikely_formats(texts: Sequence[str], times: Times, time_format: str) -> None:
    """Raise a `CellError` if sorting by `times` would reorder a column of dates."""
    for pattern, shape in _UNLIKELY_FORMATS.items():
        seconds = _parse_leading_dates(texts, pattern, shape)
        if seconds is None or _is_monotonic(times.sort_keys):
            continue
        order = sorted(range(len(texts)), key=times.sort_keys.__getitem__)
        if not any(_iterate_descents([seconds[index] for index in order])):
            continue
        is_padded = time_format.startswith(NUMBER_FORMAT) and any(
            re.match(r"0\d", t) for t in texts
        )
        if is_padded or _is_monotonic(seconds):
            raise CellError(
                texts[0],
                f"the time {format_value(texts[0])} could be read in two ways, as "
                f"{describe_format(time_format)} or as {pattern!r}: pass its pattern as "
                "`time_format`, or %s for a number",
            )


def _parse_leading_dates(texts: Sequence[str], pattern: str, shape: str) -> list[float] | None:
    """Return the seconds of the first word of each text, or None unless all fit."""
    seconds_by_date: dict[str, float] = {}
    seconds = []
    for text in texts:
        date = text.partition(" ")[0]
        if date not in seconds_by_date:
            if not re.fullmatch(shape, date):
                return None
            try:
                seconds_by_date[date] = count_microseconds(parse_pattern(date, pattern)) / 10**6
            except ValueError:
                return None
        seconds.append(seconds_by_date[date])
    if len(seconds_by_date) < _MIN_UNLIKELY_COUNT:
        return None
    return seconds if "%y" in pattern.lower() else unwrap_times(seconds, YEAR, None)
