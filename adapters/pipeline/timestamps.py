"""Strict parsing of a column of timestamps in a given format.

A timestamp is a number, or a date with an optional time of day and zone. The time of day has one
unambiguous grammar, so a *format* describes only the date: a `strptime` pattern over its fields,
separated by single spaces. Dates repeat, so each distinct one is parsed once.
"""

import functools
import operator
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import repeat
from typing import Any, NamedTuple

from ..errors import CellError, format_value
from .grouping import MIN_NUMPY_LENGTH
from .numbers import normalize_number, try_parse_number
from .time_fields import (
    EPOCH,
    NANOSECONDS,
    count_microseconds,
    locate_clock,
    normalize_date,
    parse_clock,
    parse_date,
    parse_pattern,
    parse_zone,
    replace_zone_names,
    split_timestamp,
)

ISO_FORMAT = "%Y %m %d"
NUMBER_FORMAT = "number"  # followed by the decimal mark and the units in a second
SERIAL_DAYS = "excel"  # in place of the units: a spreadsheet's days since 1899-12-30
PATTERN_FORMAT = "pattern "  # followed by the user's `strptime` pattern

DAY = 86_400
MAX_EXACT_FLOAT_LENGTH = 16  # a float distinguishes 15 digits
_SERIAL_EPOCH = 25_569

_ISO_TIMESTAMP = re.compile(
    r"\d{4}-\d\d-\d\d"
    r"(?:[T ](?:\d\d:\d\d|(?:\d\d:\d\d:\d\d|\d{6})(?:[.,]\d{1,6})?)(?:Z|[+-]\d\d(?::?\d\d)?)?)?"
)
_NAIVE_SHAPE = re.compile(r"0000-00-00(?:[T ]00:00(?::00(?:\.0+)?)?)?")
_PLAIN_NUMBER = re.compile(r"0{1,30}(?:\.0+)?")
_MAX_EXACT_SECONDS = 2**32  # a float distinguishes microseconds up to this
_SLICE_LENGTH = 4096
_DIGITS_TO_ZERO = str.maketrans("123456789", "000000000")


class Times(NamedTuple):
    """A parsed column. A time without a zone is treated as UTC."""

    seconds: list[float]
    #: Exact, where `seconds` would round nanoseconds.
    sort_keys: Sequence[Any]
    utc_offsets: Sequence[float] | None = None


def parse_timestamps(texts: Sequence[str], time_format: str) -> Times:
    """Parse a non-empty column. Raise `CellError` at the first value that does not fit."""
    if time_format.startswith(NUMBER_FORMAT):
        return _parse_numbers(texts, time_format)
    if time_format == ISO_FORMAT and (times := parse_iso_timestamps(texts)):
        return times
    if not time_format.startswith(PATTERN_FORMAT) and (times := _parse_as_iso(texts, time_format)):
        return times
    if time_format.startswith(PATTERN_FORMAT):
        parse = _create_pattern_parser(time_format.removeprefix(PATTERN_FORMAT))
    else:
        parse = _create_field_parser(time_format)
    keys, offsets = [], []
    for text in texts:
        try:
            key, offset = parse(text)
        except (ValueError, re.error):
            raise create_time_error(text, time_format) from None
        keys.append(key)
        offsets.append(offset)
    seconds = [key / NANOSECONDS for key in keys]
    zoned_offsets = [offset for offset in offsets if offset is not None]
    if 0 < len(zoned_offsets) < len(offsets):
        is_naive = [offset is None for offset in offsets]
        naive, zoned = texts[is_naive.index(True)], texts[is_naive.index(False)]
        raise CellError(
            zoned if is_naive[0] else naive,
            f"the times cannot be ordered: {format_value(zoned)} has a time zone, but "
            f"{format_value(naive)} has none",
        )
    return Times(seconds, keys, zoned_offsets or None)


def _create_field_parser(date_format: str) -> Callable[[str], tuple[int, int | None]]:
    parse_day = functools.cache(lambda date: parse_date(normalize_date(date), date_format))
    get_clock, get_offset = functools.lru_cache(DAY)(parse_clock), functools.cache(parse_zone)

    def parse(text: str) -> tuple[int, int | None]:
        if not text:
            raise ValueError(text)
        date, clock, zone = split_timestamp(text)
        offset = get_offset(zone)
        return (parse_day(date) - offset) * NANOSECONDS + get_clock(clock), offset if zone else None

    return parse


def _create_pattern_parser(pattern: str) -> Callable[[str], tuple[int, int | None]]:
    @functools.lru_cache(DAY)
    def parse(text: str) -> tuple[int, int | None]:
        if "%Z" in pattern:  # strptime knows only the zone names of this machine.
            text = replace_zone_names(text)
        moment = parse_pattern(text, pattern.replace("%Z", "%z"))
        offset = moment.utcoffset()
        return 1000 * count_microseconds(moment), None if offset is None else int(
            offset.total_seconds()
        )

    return parse


def parse_iso_timestamps(texts: Sequence[str]) -> Times | None:
    """Parse plain ISO 8601 without a Python call for each value. Return None for anything else."""
    if not _ISO_TIMESTAMP.fullmatch(texts[0]):
        return None
    # `fromisoformat` truncates nanoseconds and accepts other separators, so check every shape.
    shapes = _list_shapes(texts)
    if not all(map(_ISO_TIMESTAMP.fullmatch, shapes)):
        return None
    use_numpy = len(texts) >= MIN_NUMPY_LENGTH and all(map(_NAIVE_SHAPE.fullmatch, shapes))
    try:
        seconds, offsets = (_parse_with_numpy(texts), []) if use_numpy else _parse_datetimes(texts)
    except (ValueError, TypeError):  # TypeError: only some of the times have a zone.
        return None
    is_exact = max(-min(seconds), max(seconds)) < _MAX_EXACT_SECONDS
    return Times(seconds, seconds, offsets or None) if is_exact else None


def _parse_with_numpy(texts: Sequence[str]) -> list[float]:
    import numpy

    seconds: list[float] = (numpy.array(texts, "datetime64[us]").astype("int64") / 10**6).tolist()
    return seconds


def _parse_datetimes(texts: Sequence[str]) -> tuple[list[float], list[float]]:
    """Return the seconds, and the UTC offsets if there are any."""
    seconds: list[float] = []
    offsets: list[float] = []
    count_seconds: Any = functools.cache(timedelta.total_seconds)  # shares equal offsets
    is_zoned = datetime.fromisoformat(texts[0]).tzinfo is not None
    epochs = repeat(EPOCH.replace(tzinfo=UTC) if is_zoned else EPOCH)
    for start in range(0, len(texts), _SLICE_LENGTH):
        moments = list(map(datetime.fromisoformat, texts[start : start + _SLICE_LENGTH]))
        seconds += map(timedelta.total_seconds, map(operator.sub, moments, epochs))
        if is_zoned:
            offsets += map(count_seconds, map(datetime.utcoffset, moments))
    return seconds, offsets


def _parse_as_iso(texts: Sequence[str], date_format: str) -> Times | None:
    """Reach the fast path by rewriting each date, if the time of day and zone are ISO 8601."""

    @functools.cache
    def convert_date(before: str, after: str) -> str:
        seconds = parse_date(normalize_date(f"{before} {after}"), date_format)
        return f"{(EPOCH + timedelta(seconds=seconds)).date()} "

    def rewrite(values: Sequence[str]) -> list[str]:
        # Values of one shape have their fields at the same indices.
        shapes = "\0".join(values).translate(_DIGITS_TO_ZERO).split("\0")
        spans = map(functools.cache(locate_clock), shapes)
        return [
            convert_date(text[:start], text[stop:]) + text[start:middle] + text[zone_start:stop]
            for text, (start, middle, zone_start, stop) in zip(values, spans, strict=True)
        ]

    try:
        is_iso = date_format and _ISO_TIMESTAMP.fullmatch(rewrite(texts[:1])[0])
        return parse_iso_timestamps(rewrite(texts)) if is_iso else None
    except ValueError:
        return None


def _parse_numbers(texts: Sequence[str], time_format: str) -> Times:
    _, mark, scale = time_format.split()
    shapes = _list_shapes(texts)
    is_plain = all(_PLAIN_NUMBER.fullmatch(shape) for shape in shapes)
    keys: list[Any]
    if is_plain and all(map(str.isdigit, shapes)):
        keys = list(map(int, texts))
    elif is_plain and mark == "." and max(map(len, shapes)) <= MAX_EXACT_FLOAT_LENGTH:
        keys = list(map(float, texts))
    else:
        keys = [_parse_decimal(text, mark, time_format) for text in texts]
    if scale == SERIAL_DAYS:
        return Times([round(DAY * (float(key) - _SERIAL_EPOCH), 3) for key in keys], keys)
    divisor = int(scale)
    return Times(list(map(float, keys if divisor == 1 else [key / divisor for key in keys])), keys)


def _parse_decimal(text: str, mark: str, time_format: str) -> Decimal:
    if try_parse_number(text, mark) is None:
        raise create_time_error(text, time_format)
    return Decimal(normalize_number(text, mark) or "")


def _list_shapes(texts: Sequence[str]) -> set[str]:
    """Return the distinct texts after every digit is replaced by 0."""
    shapes: set[str] = set()
    for start in range(0, len(texts), _SLICE_LENGTH):
        joined = "\0".join(texts[start : start + _SLICE_LENGTH]).translate(_DIGITS_TO_ZERO)
        first = joined[: len(texts[start])]
        is_uniform = joined.count(first + "\0") * (len(first) + 1) + len(first) == len(joined)
        shapes.update([first] if is_uniform and joined.endswith(first) else joined.split("\0"))
    return shapes


def describe_format(time_format: str) -> str:
    """Return `time_format` for a message."""
    if time_format.startswith(NUMBER_FORMAT):
        return f"a number with the decimal mark {time_format.split()[1]!r}"
    return repr(time_format.removeprefix(PATTERN_FORMAT)) if time_format else "a time of day"


def create_time_error(text: str, time_format: str | None) -> CellError:
    """Create the error for a value that does not fit `time_format`, or with None any format."""
    if not text:
        return CellError(text, "the time is empty")
    expected = "" if time_format is None else f" as {describe_format(time_format)}"
    return CellError(
        text,
        f"cannot read the time {format_value(text)}{expected}: correct it, or pass its pattern "
        "as `time_format`",
    )
