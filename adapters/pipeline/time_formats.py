"""Inferring one timestamp format for a whole column."""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise, product

from ..errors import CellError, format_value
from ..formats.options import ReadOptions
from .numbers import DECIMAL_MARKS, DIGITS_TO_ONE, parse_any_number, try_parse_number
from .ordering import check_unlikely_formats, keep_repeated_hour
from .periods import get_period, resolve_omitted_fields
from .time_fields import normalize_date, parse_date, split_timestamp
from .timestamps import (
    ISO_FORMAT,
    NUMBER_FORMAT,
    PATTERN_FORMAT,
    SERIAL_DAYS,
    Times,
    create_time_error,
    describe_format,
    parse_timestamps,
)

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
PROBE_COUNT = 20
SERIAL_RANGE = 29_000, 55_000  # the spreadsheet dates of 1980 to 2050

_FULL_DATES = (ISO_FORMAT, "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d")
_DAY_FORMATS = (
    *_FULL_DATES,
    *("%y %m %d", "%d %m %y", "%m %d %y", "%d %b %y", "%b %d %y"),
    *("%Y%m%d", "%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y", "%m%d%y"),
    *("%b %d", "%d %b", "%m %d", "%d %m", "%m%d", ""),
)
_FORMATS_WITHOUT_CLOCK = (
    *("%Y %m", "%m %Y", "%b %Y", "%Y %b", "%b %y", "%m %y", "%y %b", "%y %m", "%b"),
    *(date + fields for date in _FULL_DATES[:3] for fields in (" %H", " %H %M", " %H %M %S")),
)
# Other numbers are never dates.
_NUMBER_BY_DATE_FORMAT = {
    "%Y%m%d": r"(19|20)\d\d[01]\d{3}",
    "%d%m%Y": r"[0-3]\d[01]\d(19|20)\d\d",
    "%m%d%Y": r"[01]\d[0-3]\d(19|20)\d\d",
    "%Y%m": r"(19|20)\d\d[01]\d",
    "%Y%m%d%H": r"(19|20)\d\d(0\d|1[0-2])[0-3]\d[0-2]\d",
    "%Y%m%d%H%M": r"(19|20)\d{10}",
    "%Y%m%d%H%M%S": r"(19|20)\d{12}",
    "%m %Y": r"\d\d\.(19|20)\d\d",
}
# Fewer values could be consecutive serial numbers or Unix times.
_MIN_COUNT_BY_DATE_FORMAT = {"%Y%m": 13, "%Y%m%d%H": 25}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def select_time_examples(texts: Sequence[str]) -> dict[str, str]:
    """Return a text for each distinct date, or shape of number. These decide the format."""
    first = next(filter(None, texts), "")
    if parse_any_number(first) is not None and not _list_number_dates(first):
        shapes = "\0".join(texts).translate(DIGITS_TO_ONE).split("\0")
        return {
            shape: text for shape, text in dict(zip(shapes, texts, strict=False)).items() if text
        }
    examples: dict[str, str] = {}
    # Most values start with their date, so a known prefix makes a split unnecessary.
    prefixes: set[str] = set()
    prefix_length = 0
    for text in texts:
        if text and text[:prefix_length] not in prefixes:
            date, clock, _ = split_timestamp(text)
            examples.setdefault(date, text)
            if clock and len(date) > 1 and text.startswith(date[:-1] + clock):
                prefix_length = len(date) - 1
                prefixes.add(date[:-1])
    return examples


def infer_time_formats(
    texts: Sequence[str], options: ReadOptions, previous: tuple[str, ...] = ()
) -> tuple[str, ...]:
    """Return the formats that fit most of `texts`, most plausible first.

    Those among the `previous` formats of a model are preferred to others that fit as well.
    """
    time_format = options.time_format
    if time_format not in (None, DAY_FIRST, MONTH_FIRST, SERIAL_DAYS, "%s"):
        return (f"{PATTERN_FORMAT}{time_format}",)
    if texts and _ISO_DATE.match(texts[0]) and (len(texts[0]) == 10 or ":" in texts[0]):
        return (ISO_FORMAT,)
    examples = list(select_time_examples(texts).values())
    candidates = dict.fromkeys(
        candidate
        for text in examples[:PROBE_COUNT]
        for candidate in _list_candidates(text, options)
        if _has_field_order(candidate, time_format)
        and (candidate in previous or len(examples) >= _MIN_COUNT_BY_DATE_FORMAT.get(candidate, 0))
    )
    if not candidates:
        return ()
    values = {name: [_parse_example(text, name) for text in examples] for name in candidates}
    failures = Counter({name: column.count(None) for name, column in values.items()})
    fitting = [name for name in candidates if failures[name] == min(failures.values())]
    fitting = [name for name in fitting if name in previous] or fitting
    if all(map(str.isdigit, examples)):
        # Integers that are all valid dates are dates, and otherwise need no decimal mark.
        fitting = [name for name in fitting if not name.startswith(NUMBER_FORMAT)] or fitting[:1]
    return tuple(sorted(fitting, key=lambda name: _measure_irregularity(name, values[name])))


def _list_candidates(text: str, options: ReadOptions) -> list[str]:
    numbers = {mark: try_parse_number(text, mark) for mark in options.decimal or DECIMAL_MARKS}
    units = SERIAL_DAYS if options.time_format == SERIAL_DAYS else None
    number_formats = [
        f"{NUMBER_FORMAT} {mark} {units or _infer_units_per_second(number)}"
        for mark, number in numbers.items()
        if number is not None
    ]
    date, clock, _ = split_timestamp(text)
    if number_formats:
        formats = _list_number_dates(text)
    else:
        formats = [*_DAY_FORMATS, *(() if clock else _FORMATS_WITHOUT_CLOCK)]
    if "." in date:  # Dotted dates never start with a two-digit year.
        formats = [name for name in formats if name != "%y %m %d"]
    return [name for name in formats if _parse_example(text, name) is not None] + number_formats


def _list_number_dates(text: str) -> list[str]:
    return [name for name, shape in _NUMBER_BY_DATE_FORMAT.items() if re.fullmatch(shape, text)]


def _infer_units_per_second(number: float) -> int:
    """Unix times since 1973 reveal by their size whether they count ms, µs or ns."""
    return next((10**digits for digits in (9, 6, 3) if number >= 10 ** (8 + digits)), 1)


def _has_field_order(candidate: str, time_format: str | None) -> bool:
    if time_format in (SERIAL_DAYS, "%s"):
        return candidate.startswith(NUMBER_FORMAT)
    if time_format and "%y" in candidate and "%d" not in candidate:
        return False
    if time_format is None or candidate.startswith("%Y") or "%m" not in candidate:
        return True
    return "%d" not in candidate or candidate.startswith("%d" if time_format == DAY_FIRST else "%m")


def _parse_example(text: str, time_format: str) -> float | None:
    """Return the number, or the date without its time of day, or None if `text` does not fit."""
    if time_format.startswith(NUMBER_FORMAT):
        return try_parse_number(text, time_format.split()[1])
    try:
        return parse_date(normalize_date(split_timestamp(text)[0]), time_format)
    except ValueError:
        return None


def _measure_irregularity(time_format: str, values: list[float | None]) -> tuple[bool, float]:
    if time_format.startswith(NUMBER_FORMAT):
        return True, 0.0
    ordered = sorted(value for value in values if value is not None)
    return False, max((later - earlier for earlier, later in pairwise(ordered)), default=0.0)


def parse_time_column(
    texts: Sequence[str], formats: tuple[str, ...], options: ReadOptions
) -> tuple[Times, list[str]]:
    """Parse a column that orders records. Return its times and notices, or refuse an ambiguity."""
    if not formats:
        raise create_time_error(texts[0], None)
    times, notices = parse_timestamps(texts, formats[0]), []
    if len(formats) > 1:
        notices = compare_formats(list(select_time_examples(texts).values()), formats)
        if formats[1].startswith(NUMBER_FORMAT):
            compare_formats(texts, formats)  # The order of numbers depends on every value.
    if formats[0].startswith(NUMBER_FORMAT):
        notices += _check_number_units(texts, times)
    elif get_period(formats[0]) is None and (ordered := keep_repeated_hour(times)):
        return ordered, [
            *notices,
            "the times repeat an hour as daylight saving time ends, so the rows keep their order",
        ]
    if options.time_format is None:
        check_unlikely_formats(texts, times, formats[0])
    return resolve_omitted_fields(texts, times, formats[0]), notices


def _check_number_units(texts: Sequence[str], times: Times) -> list[str]:
    lowest, highest = min(times.sort_keys), max(times.sort_keys)
    if 10**9 <= lowest < 3 * 10**9 and 10**12 <= highest < 3 * 10**12:
        text = texts[times.sort_keys.index(highest)]
        reason = f"the time {format_value(text)} is in milliseconds, but others are in seconds"
        raise CellError(text, reason)
    if SERIAL_RANGE[0] < min(times.seconds) and max(times.seconds) < SERIAL_RANGE[1]:
        return [
            "read the times as seconds; if they are spreadsheet dates, pass `time_format` excel"
        ]
    return []


def compare_formats(texts: Sequence[str], formats: tuple[str, ...]) -> list[str]:
    """Raise a `CellError` if two formats order `texts` differently. Otherwise return notices."""
    columns: dict[str, Times] = {}
    for time_format in formats if len(formats) > 1 else ():
        with contextlib.suppress(CellError):
            columns[time_format] = parse_timestamps(texts, time_format)
    notices = []
    for (first_format, first), (other_format, other) in product(
        islice(columns.items(), 1), islice(columns.items(), 1, None)
    ):
        order = sorted(range(len(texts)), key=first.sort_keys.__getitem__)
        for earlier, later in pairwise(order):
            is_tied = first.sort_keys[earlier] == first.sort_keys[later]
            if not is_tied and other.sort_keys[earlier] >= other.sort_keys[later]:
                raise create_ambiguity_error(texts[later], first_format, other_format)
        if not other_format.startswith(NUMBER_FORMAT) and _differ_in_intervals(first, other):
            notices = [
                f"read the times as {describe_format(first_format)}; "
                f"{describe_format(other_format)} gives the same order but other intervals: "
                "if it is meant, pass `time_format`"
            ]
    return notices


def _differ_in_intervals(times: Times, other: Times) -> bool:
    shift = other.seconds[0] - times.seconds[0]
    return any(abs(b - a - shift) > 1 for a, b in zip(times.seconds, other.seconds, strict=True))


def create_ambiguity_error(text: str, time_format: str, other_format: str) -> CellError:
    """Create the error for a time that two formats read differently."""
    advice = f"`time_format` {DAY_FIRST}, {MONTH_FIRST} or a pattern such as '%y/%m/%d %H:%M'"
    if other_format.startswith(NUMBER_FORMAT):
        advice = "`time_format` %s for numbers, with `decimal` '.' or ',', or a date pattern"
    return CellError(
        text,
        f"the time {format_value(text)} could be read in two ways, as "
        f"{describe_format(time_format)} or as {describe_format(other_format)}: pass {advice}",
    )
