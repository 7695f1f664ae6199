"""Raw logs: one record a line, with its timestamp. An indented line continues the record above.

Lines that differ only in their digits have the same shape. Each shape is analysed once, and the
message that a record gives has 0 in place of each number.
"""

import functools
import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

from .base import LineParser, RecordBatch
from .options import ReadOptions

MAX_TIMESTAMP_END = 120  # a timestamp that ends later in the line is part of the message
MAX_RECORD_LINE_COUNT = 1000  # further lines of a record are dropped from its text
# A file without timestamps is a log if it has this many lines, of which this share differ.
MIN_UNTIMED_LINE_COUNT = 20
MIN_DISTINCT_SHARE = 0.9
MIN_WORD_COUNT = 3
MAX_SHAPE_LENGTH = 700  # characters; the rest of a line does not affect its message
SHAPE_CACHE_SIZE = 16_384

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_TIME = r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?"
_ZONE = r"(?:Z\b|[ ]?[+-]\d\d:?\d\d\b|[ ](?:UTC|GMT)\b)?"
_TIMESTAMP = re.compile(
    rf"""(?<![^ \t\[(="|,])(?:
        (?:\d{{4}}[-/.]\d\d[-/.]\d\d | \d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)) [T ] {_TIME} {_ZONE}
      | [MTWFS][a-u]{{2}}[ ] {_MONTH} [ ]+ \d\d? [ ] {_TIME} (?:[ ]\d{{4}}\b)?  # ctime
      | {_MONTH} [ ]+ \d\d? [ ] (?:\d{{4}}[ ])? {_TIME}  # syslog
      | \d\d[-/]{_MONTH}[-/]\d{{4}}[: ] {_TIME} {_ZONE}  # web servers
      | ^\d{{6}}[ ]\d{{6}}\b  # HDFS
      | ^\d{{8}}[- ] \d\d?:\d\d?:\d\d?(?:[:.,]\d{{1,6}})?
      | ^\d\d-\d\d[ ] {_TIME}  # Android
      | (?:^|(?<=^\[)|(?<=^-[ ])) \d{{10}}(?:\d{{3}}|\.\d{{1,9}})?(?=[] \t|,])  # Unix time
    )""",
    re.VERBOSE,
)
# In syslog, the host precedes the program. It says where an event happened, not which.
_SYSLOG_HOST = re.compile(
    r" +[a-zA-Z][\w.-]*(?<![A-Z]{3}) (?=[^\s:\[]+(?:\[\d+\]): |[a-z][\w./()-]*: )"
)
# Applications write ISO timestamps too, so after one the program must be unmistakable.
_ISO_SYSLOG_HOST = re.compile(
    r" [a-zA-Z][\w.-]*(?<![A-Z]{3}) (?=[^\s:\[]+\[\d+\]: |kernel: |sudo: )"
)
_LEVEL = re.compile(r" +(?:trace|debug|info|notice|warn|warning|error|fatal) ", re.IGNORECASE)
_COLOR_CODE = re.compile(r"\x1b\[[\d;]*m")
_NUMBER = re.compile("00+")
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_HTTP_STATUS = re.compile(r'( HTTP/[\d.]+" )(\d{3})\b')
_FAILURE_STATUS = re.compile(r'(status(?:_code|Code)?"?[=:] ?"?)([45]\d\d)\b')
_STATUS_NAMES = {str(status.value): status.name for status in HTTPStatus}


class _Shape(NamedTuple):
    timestamp: slice
    message: str


@functools.lru_cache(SHAPE_CACHE_SIZE)
def _analyse_shape(shape: bytes) -> _Shape:
    text = shape.decode(errors="surrogatepass")
    line = text.lstrip()
    match = _TIMESTAMP.search(line, 0, MAX_TIMESTAMP_END)
    if match is None:
        return _Shape(slice(0), _NUMBER.sub("0", line))
    start, end = match.span()
    indent = len(text) - len(line)
    if start > 1:
        message = f"{line[:start]}0{line[end:]}"
    else:
        host_pattern = _SYSLOG_HOST if line[0].isalpha() else _ISO_SYSLOG_HOST
        has_host = line[0] != "[" and not _LEVEL.match(line, end)
        host = host_pattern.match(line, end) if has_host else None
        message = line[host.end() if host else end :].lstrip("] \t,|:-")
    return _Shape(slice(indent + start, indent + end), _NUMBER.sub("0", message) or "0")


def _list_shapes(text: str) -> list[_Shape]:
    shapes = text.encode(errors="surrogatepass").translate(_DIGITS_TO_ZERO).split(b"\n")
    return list(map(_analyse_shape, shapes))


def _name_statuses(text: str) -> str:
    """Replace HTTP status codes by their names: they are numbers that identify an event."""
    for marker, pattern in (" HTTP/", _HTTP_STATUS), ("status", _FAILURE_STATUS):
        if marker in text:
            text = pattern.sub(lambda match: match[1] + _STATUS_NAMES.get(match[2], "0"), text)
    return text


def split_records(records: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the timestamp of each record, or "", and the message in its first line."""
    if not records:
        return [], []
    text = "\n".join(records)
    if "\x1b[" in text:
        records = [_COLOR_CODE.sub("", record) for record in records]
        text = "\n".join(records)
    if text.count("\n") >= len(records) or max(map(len, records)) > MAX_SHAPE_LENGTH:
        text = "\n".join([record[:MAX_SHAPE_LENGTH].partition("\n")[0] for record in records])
    shapes = _list_shapes(text)
    timestamps = [record[shape[0]] for record, shape in zip(records, shapes, strict=True)]
    if (named_text := _name_statuses(text)) != text:
        shapes = _list_shapes(named_text)
    return timestamps, [shape[1] for shape in shapes]


def is_raw_log(lines: Sequence[str]) -> bool:
    """Return whether most of `lines` have a timestamp and a message, or nearly all differ."""
    lines = [line for line in lines if line.strip() and not line[0].isspace()]
    complete_lines = lines[:-1] or lines  # the sample may end inside its last line
    timed_count = sum(
        bool(timestamp) and any(map(str.isalpha, message))
        for timestamp, message in zip(*split_records(complete_lines), strict=True)
    )
    if 2 * timed_count > len(complete_lines):
        return True
    sentences = {
        line
        for line in lines
        if len(line.split()) >= MIN_WORD_COUNT and line.lower() != line.upper()
    }
    is_long_enough = len(lines) >= MIN_UNTIMED_LINE_COUNT
    return is_long_enough and len(sentences) >= MIN_DISTINCT_SHARE * len(lines)


class LogParser(LineParser):
    """Holds the last record back, since the next line may continue it."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._held_lines: list[str] = []
        self._held_number = 0
        self._pending_count = 0

    def parse(self, tokens: Sequence[str], first_number: int, /) -> RecordBatch:
        """Return the records before the last one that `tokens` start."""
        if tokens and min(tokens)[:1] > " ":  # no line is blank or indented
            return self._parse_single_lines(tokens, first_number)
        records, numbers = [], []
        held_lines, held_number = self._held_lines, self._held_number
        for number, line in enumerate(tokens, first_number):
            if not line.strip(" \t\r\f\v"):
                continue
            if line[0] in " \t" and not _TIMESTAMP.match(line.lstrip()):
                # With no held line, the record was flushed in a pause or is in the rotated file.
                if 0 < len(held_lines) < MAX_RECORD_LINE_COUNT:
                    held_lines.append(line)
                continue
            if held_lines:
                records.append("\n".join(held_lines))
                numbers.append(held_number)
            held_lines, held_number = [line], number
        self._held_lines, self._held_number = held_lines, held_number
        self._pending_count = first_number + len(tokens) - held_number if held_lines else 0
        return _create_batch(records, numbers)

    def _parse_single_lines(self, lines: Sequence[str], first_number: int) -> RecordBatch:
        last_number = first_number + len(lines) - 1
        records, numbers = list(lines[:-1]), list(range(first_number, last_number))
        if self._held_lines:
            records.insert(0, "\n".join(self._held_lines))
            numbers.insert(0, self._held_number)
        self._held_lines, self._held_number, self._pending_count = [lines[-1]], last_number, 1
        return _create_batch(records, numbers)

    def flush(self) -> RecordBatch:
        """Return the held record."""
        held_lines, self._held_lines, self._pending_count = self._held_lines, [], 0
        if not held_lines:
            return RecordBatch()
        return _create_batch(["\n".join(held_lines)], [self._held_number])

    @property
    def pending_count(self) -> int:
        """The number of lines from the start of the held record."""
        return self._pending_count


def _create_batch(records: list[str], numbers: Sequence[int]) -> RecordBatch:
    timestamps, messages = split_records(records)
    return RecordBatch(symbols=messages, numbers=numbers, times=timestamps, records=records)
