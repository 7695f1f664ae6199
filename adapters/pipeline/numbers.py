"""Numbers as people write them, with one decimal mark for a whole column."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from ..errors import CellError, format_value

DECIMAL_MARKS = ".,"
#: Maps numbers that every decimal mark reads alike to one text. A leading zero matters.
DIGITS_TO_ONE = str.maketrans("23456789", "11111111")
_SPREADSHEET_ERRORS = "#n/a", "#div/0!", "#value!", "#num!", "#ref!"
_PLACEHOLDERS = "", "na", "n/a", "<na>", "nan", "null", "none", "-", "--", "---", "?", ".", "\\n"
MISSING_TEXTS = frozenset(_PLACEHOLDERS + _SPREADSHEET_ERRORS)

_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_HUNDREDS = re.compile(r"-?[1-9][0-9]{2}")
_ACCOUNTING_NEGATIVE = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
_QUANTITY = re.compile(
    r"[-+−(]?([$€£¥₹]|(?:EUR|USD|GBP|CHF)(?=\s))\s?(?:[-+(]?\d[\d.,'\u2019\s]*\)?|-)"
    r"|[-+−]?\d[\d.,'\u2019\s]*?\s?([$€£¥₹%]|°[CF]?|[A-Za-zµ/]{1,5})"
)
_NUMBER_BY_MARK = {
    mark: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{separator}' ]\d{{3}})+{lakhs})"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, separator, lakhs in [(".", ",", r"|[1-9]\d?(?:,\d\d)+,\d{3}"), (",", ".", "")]
}
_TO_PLAIN_BY_MARK = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}


def normalize_number(text: str, mark: str) -> str | None:
    """Return `text` in Python's syntax, or None if it is no number with the decimal `mark`."""
    if mark == "." and _PLAIN_NUMBER.fullmatch(text):
        return text
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("\u2019", "'")
    if text.endswith((")", "-")) and (match := _ACCOUNTING_NEGATIVE.fullmatch(text)):
        text = "-" + (match[1] or match[2])
    if _NUMBER_BY_MARK[mark].fullmatch(text):
        return text.translate(_TO_PLAIN_BY_MARK[mark])
    return None


def try_parse_number(text: str, mark: str) -> float | None:
    """Return the finite number that `text` denotes, or None."""
    try:
        number = float(normalize_number(text, mark) or "")
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def parse_any_number(text: str) -> float | None:
    """Return the number that `text` denotes under either decimal mark, or None."""
    number = try_parse_number(text, ".")
    return try_parse_number(text, ",") if number is None else number


def infer_unit(texts: Sequence[str]) -> str:
    """Return the currency sign or unit that most of `texts` have beside a number, or ""."""
    matches = filter(None, map(_QUANTITY.fullmatch, texts))
    for unit, count in Counter(match[1] or match[2] for match in matches).most_common(1):
        if 2 * count > len(texts):
            return unit
    return ""


def remove_unit(text: str, unit: str) -> str:
    """Return `text` without `unit`. Any other unit stays, so that it is refused."""
    match = _QUANTITY.fullmatch(text) if unit else None
    return text.replace(unit, "").strip() if match and unit in match.groups() else text


def is_missing_number(text: str) -> bool:
    """Return whether `text` conventionally stands for a missing number."""
    return text.lower() in MISSING_TEXTS


def infer_decimal_mark(texts: Iterable[str], default: str | None = None) -> str | None:
    """Return the mark that a value proves, else `default`, else "." if no comma is in doubt."""
    has_point = has_comma = False
    for text in texts:
        if "." in text or "," in text:
            marks = [mark for mark in DECIMAL_MARKS if try_parse_number(text, mark) is not None]
            if len(marks) == 1:
                return marks[0]
            has_point |= bool(marks) and "." in text
            has_comma |= bool(marks) and "," in text
    return default or ("." if has_point and not has_comma else None)


def is_mark_proven(texts: Iterable[str]) -> bool:
    """Return whether one of `texts` is a number under only one decimal mark."""
    return infer_decimal_mark(texts, "?") != "?"


def check_thousands_points(texts: Sequence[str]) -> None:
    """Refuse "1.200" beside "950": a decimal point would give "1.2", or else "950.000"."""
    padded = next((text for text in texts if "." in text and text.endswith("0")), None)
    if padded and not is_mark_proven(texts) and any(map(_HUNDREDS.fullmatch, texts)):
        raise CellError(
            padded,
            f"{format_value(padded)} could have a decimal point or a thousands separator: "
            "pass `decimal` '.' or ','",
        )


def parse_reading(text: str, mark: str | None, unit: str) -> float:
    """Return the number, or NaN if it is missing. Without a `mark`, `text` must prove its own."""
    digits = remove_unit(text, unit)
    number = try_parse_number(digits, mark or infer_decimal_mark([digits]) or ".")
    if number is None and is_missing_number(digits):
        return math.nan
    if number is None:
        cause = ": if it stands for a missing value, pass it as `missing`"
        if parse_any_number(digits) is not None:
            cause = f" with the decimal mark {mark!r}: check `decimal`"
        raise CellError(text, f"{format_value(text)} is not a number{cause}")
    if mark is None and "," in text and infer_decimal_mark([digits]) is None:
        raise CellError(
            text,
            f"{format_value(text)} could have a decimal comma or a thousands separator: "
            "pass `decimal` ',' or '.'",
        )
    return number
