"""The fields of one timestamp: its date, time of day and zone."""

import re
from datetime import UTC, datetime, time, timedelta

NANOSECONDS = 10**9
EPOCH = datetime(1970, 1, 1)
_LEAP_YEAR = "2000"  # for dates without a year
_MICROSECOND = timedelta(microseconds=1)

# Abbreviations with several common meanings, such as IST, are left out.
_ZONES_BY_HOURS = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT",
    -4: "EDT",
    0: "Z UT UTC GMT WET",
    1: "CET BST WEST",
    2: "EET CEST SAST",
    3: "EEST MSK",
    8: "HKT SGT AWST",
    9: "JST KST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_HOURS_BY_ZONE = {name: hours for hours, names in _ZONES_BY_HOURS.items() for name in names.split()}
_ZONE_NAME = re.compile(rf"(?<![A-Za-z])(?:{'|'.join(_HOURS_BY_ZONE)})\b(?![+-]\d)")
_ZONE = (
    rf"(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?(?![\d/.-])(?: \([\w ]+\)| [A-Z]{{3,4}}\b|\[[\w/]+\])?"
    rf"|{_ZONE_NAME.pattern}|z\b"
)
_CLOCK = re.compile(
    r"(?P<clock>(?<!\d)(?:"
    r"\d\d?:\d\d?(?::\d\d?(?:[.,]\d{1,12}|:\d{1,3})?)?(?![\d:])(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?"
    r"|(?<=\d[ T-])\d\d?\.\d\d\.\d\d(?:\.\d{1,12})?(?![\d.])(?<=.{17})(?: ?[AP]M\b)?"
    r"|(?<=\d{6}[ T_-])\d{6}(?:\.\d{1,12})?(?!\d)"
    r"|(?:(?<=\d{8}[ T_-])|(?<=\d{4}-\d\d-\d\d[ T]))\d{4}(?!\d)"
    r"|\d\d?h\d\d\b|\d\d?\s?[AaPp][Mm]\b"
    rf"))(?: ?\(?(?P<zone>{_ZONE}))?"
)
_CLOCK_FIELDS = re.compile(
    r"(\d\d?)(?:[:.h]?(\d\d?)(?:[:.]?(\d\d?)(?:([.,:])(\d+))?)?)?\s?([AaPp])?"
)
# ISO 8601 has these forms of a date too.
_BASIC_DATE = re.compile(r"^(\d{4})(\d\d)(\d\d)(?=T)")
_WEEK_DATE = re.compile(r"^\d{4}-?W\d\d(?:-?\d)?")
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?\b")
_DATE_FIELD = re.compile(r"Q[1-4]|\d+(?:st|nd|rd|th)?|[^\W\d_]+|[^\s,./:_\[\]()'-]")
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_MONTHS = "january february march april may june july august september october november december"
_FILLERS = ("t", "at", "@", "uhr", "of", "年", "月", "日")


def split_timestamp(text: str) -> tuple[str, str | None, str | None]:
    """Return the date, the time of day and the zone."""
    match = _CLOCK.search(text)
    if match is None:
        return text, None, None
    return f"{text[: match.start()]} {text[match.end() :]}", match["clock"], match["zone"]


def locate_clock(text: str) -> tuple[int, int, int, int]:
    """Return the start and stop of the time of day, and those of the zone, which may be empty."""
    match = _CLOCK.search(text)
    if match is None:
        raise ValueError(text)
    return *match.span("clock"), match.start("zone") if match["zone"] else match.end(), match.end()


def normalize_date(text: str) -> str:
    """Return the fields of a date separated by spaces, without weekday and ordinal suffixes."""
    text = _WEEK_DATE.sub(lambda match: str(datetime.fromisoformat(match[0]).date()), text)
    fields, has_weekday = [], False
    for field in _DATE_FIELD.findall(_BASIC_DATE.sub(r"\1-\2-\3", text)):
        word = field.lower()
        if field[0].isdigit():
            fields.append(word.rstrip("stndrh"))
        elif re.fullmatch("q[1-4]", word):
            fields.append(_MONTHS.split()[3 * int(word[1]) - 3][:3])
        elif _abbreviates(word, _WEEKDAYS):
            has_weekday = True
        elif word not in _FILLERS:
            fields.append(word[:3] if _abbreviates(word, _MONTHS) else field)
    # A weekday alone does not identify a day, and must not pass for a bare time of day.
    return " ".join(fields) or ("weekday" if has_weekday else "")


def _abbreviates(word: str, names: str) -> bool:
    return len(word) >= 3 and any(name.startswith(word) for name in names.split())


def parse_date(date: str, date_format: str) -> int:
    """Return the seconds since 1970 of a normalized date. Raise `ValueError` unless it fits."""
    # strptime accepts fields of one digit, which are ambiguous without separators.
    is_compact = " " not in date_format and date_format != "%b"
    if is_compact and len(date) != len(date_format) + 2 * date_format.count("%Y"):
        raise ValueError(date)
    return count_microseconds(parse_pattern(date, date_format)) // 10**6 if date_format else 0


def parse_pattern(text: str, pattern: str) -> datetime:
    """Call `strptime`. A pattern without a year gets a leap year."""
    if not re.search("%[YyGcx]", pattern):
        text, pattern = f"{_LEAP_YEAR} {text}", f"%Y {pattern}"
    return datetime.strptime(text, pattern)


def count_microseconds(moment: datetime) -> int:
    """Return the microseconds since 1970. A naive `moment` is treated as UTC."""
    return (moment - (EPOCH.replace(tzinfo=UTC) if moment.tzinfo else EPOCH)) // _MICROSECOND


def parse_clock(clock: str | None) -> int:
    """Return the nanoseconds since midnight."""
    match = _CLOCK_FIELDS.match(clock or "0")
    assert match is not None
    hour, minute, second = (int(field or 0) for field in match.groups()[:3])
    separator, fraction, meridiem = match.groups()[3:]
    if meridiem and hour > 12:
        raise ValueError(clock)
    if meridiem:
        hour = hour % 12 + (12 if meridiem in "Pp" else 0)
    if (hour, minute, second) not in ((24, 0, 0), (23, 59, 60)):
        time(hour, minute, second)  # checks the ranges
    # After a third colon, Android logs write unpadded milliseconds.
    digits = fraction.zfill(3) if separator == ":" else fraction or ""
    return (3600 * hour + 60 * minute + second) * NANOSECONDS + int(digits.ljust(9, "0")[:9])


def parse_zone(zone: str | None) -> int:
    """Return the offset from UTC in seconds."""
    match = _OFFSET.search(zone or "")
    if match is None:
        return 3600 * _HOURS_BY_ZONE[zone.upper()] if zone else 0
    if int(match[2]) > 14 or int(match[3] or 0) > 59:
        raise ValueError(zone)
    return int(match[1] + "1") * (3600 * int(match[2]) + 60 * int(match[3] or 0))


def replace_zone_names(text: str) -> str:
    """Replace each zone abbreviation by its offset."""
    return _ZONE_NAME.sub(lambda match: f"{_HOURS_BY_ZONE[match[0]]:+03}00", text)
