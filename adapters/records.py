"""Symbols and estimates as text, JSON and CSV, in which users' text stays text."""

import csv
import math
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

import ergocast as ec
from ergocast import format_label as format_label

MARKER_BY_LABEL = {f"<{marker}>": marker for marker in ec.Marker}
_SECONDS_BY_UNIT = {"d": 86_400, "h": 3600, "min": 60}
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def format_duration(seconds: float) -> str:
    """Format a duration in the largest unit that it reaches, such as "1.5 h"."""
    for unit, unit_seconds in _SECONDS_BY_UNIT.items():
        if abs(seconds) >= unit_seconds:
            return f"{seconds / unit_seconds:,.1f} {unit}"
    return f"{seconds:.3g} s"


def index_by_label(alphabet: Iterable[Any]) -> dict[str, Any]:
    """Map each label to its symbol, so that "7" finds the integer 7. Strings win a collision."""
    strings_last = sorted(alphabet, key=lambda symbol: type(symbol) is str)
    return {format_label(symbol): symbol for symbol in strings_last}


def label_probabilities(probabilities: Iterable[tuple[Any, float]]) -> dict[str, float]:
    """Key probabilities by label. Symbols with one label, such as 7 and "7", share an entry."""
    result: dict[str, float] = {}
    for symbol, probability in probabilities:
        text = symbol if type(symbol) is str else format_label(symbol)
        result[text] = result[text] + probability if text in result else probability
    return result


def build_estimate_record(estimate: ec.Estimate[Any]) -> dict[str, Any]:
    """Return the JSON fields of a forecast, with the most probable symbol first."""
    return {
        "order": estimate.order,
        "occurrences": estimate.occurrences,
        "context": list(map(format_label, estimate.context)),
        "probabilities": label_probabilities(estimate.top(len(estimate))),
        "unseen": estimate.unseen,
    }


def build_step_record(estimate: ec.Estimate[Any], top: int | None) -> dict[str, Any]:
    """Return the JSON record of one step: the symbol, its surprise and the next forecast."""
    probabilities = estimate.to_dict() if top is None else dict(estimate.top(top))
    if not {str}.issuperset(map(type, probabilities)):
        probabilities = label_probabilities(probabilities.items())
    return {
        "symbol": format_label(estimate.symbol),
        "surprise": estimate.surprise,
        "probabilities": probabilities,
        "unseen": estimate.unseen,
    }


def encode_json_line(record: object) -> bytes:
    """Encode `record` as one line of strict JSON. An infinite number or NaN becomes null."""
    try:
        line = msgspec.json.encode(record)
    except UnicodeEncodeError:
        line = msgspec.json.encode(escape_surrogates(msgspec.to_builtins(record)))
    if not line.isascii() or b"\x7f" in line:
        # JSON permits control characters that a terminal would interpret.
        line = "".join(map(_escape_json_character, line.decode())).encode()
    return line + b"\n"


def escape_surrogates(value: Any) -> Any:
    """Write lone surrogates as visible escapes, since UTF-8 and strict parsers reject them."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {escape_surrogates(key): escape_surrogates(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(escape_surrogates, value))
    return value


def _escape_json_character(character: str) -> str:
    if character.isprintable():
        return character
    return "\\u" + character.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")


def escape_controls(text: str) -> str:
    """Replace each unprintable character of `text` with its backslash escape."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def escape_cell(text: str) -> str:
    """Escape `text` so that neither a terminal nor a spreadsheet interprets it."""
    text = escape_controls(text)
    if text.lstrip().startswith(_FORMULA_PREFIXES) and not _is_finite_number(text):
        return f"'{text}"
    return text


def _is_finite_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


class _RowEncoder:
    """A file for `csv.writer`, whose `writerow` returns the result of `write`."""

    write = staticmethod(str.encode)


_write_row: Callable[[list[Any]], bytes] = csv.writer(_RowEncoder(), lineterminator="\n").writerow


def encode_csv_row(*cells: str | float | None) -> bytes:
    """Encode one CSV row, with `escape_cell` applied to its strings."""
    return _write_row([escape_cell(cell) if type(cell) is str else cell for cell in cells])
