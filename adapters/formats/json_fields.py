"""Selecting fields of nested records. A dotted name descends into objects and through lists."""

import json
import re
from collections.abc import Iterator
from typing import Any

import ergocast as ec

from ..errors import InputError, LimitError, format_value
from .base import RecordBatch, delimit_sequence
from .columns import build_batch, create_column_error, find_column, format_cell
from .options import ReadOptions

MAX_NESTING_DEPTH = 100
MAX_RECORDS_WITHOUT_FIELD = 100_000

# Numbers keep their original text. NaN, which Python programs write, is a missing value.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)
NESTING_REASON = f"the value is nested deeper than the limit of {MAX_NESTING_DEPTH}"

_ABSENT: Any = object()
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class FieldError(InputError):
    """One record has unusable fields."""


class FieldSelector:
    """Collects the selected fields of records, and returns them in batches."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._symbol_names: tuple[str | None, ...] = options.column_names or (None,)
        self.names = tuple(dict.fromkeys(self._symbol_names + options.selected_names))
        self.unseen_names: set[str | None] = set(options.selected_names)
        self._first_record: Any = _ABSENT
        self._record_count = 0
        self._clear()

    def _clear(self) -> None:
        self._columns: dict[str | None, list[Any]] = {name: [] for name in self.names}
        self._numbers: list[int] = []
        self._records: list[str] = []

    def add_record(self, record: Any, number: int, text: str) -> None:
        """Add the events of one record. A list of symbols is a sequence."""
        if self._first_record is _ABSENT:
            self._first_record = record
        self._record_count += 1
        values = {name: self._get_field(record, name) for name in self.names}
        cells: dict[str | None, list[Any]] = {
            name: self._format_leaves(value, name) for name, value in values.items()
        }
        event_count = len(cells[self.names[0]])
        for name, texts in cells.items():
            if len(texts) not in (1, event_count):
                message = f"{format_value(name)} has {len(texts)} values for {event_count} events"
                raise FieldError(message)
            if len(texts) != event_count:
                cells[name] = texts * event_count
        is_arranged = self._options.is_keyed or self._options.time
        if isinstance(values[self.names[0]], list) and not is_arranged:
            cells = self._insert_markers(cells)
        for name, texts in cells.items():
            self._columns[name] += texts
        event_count = len(cells[self.names[0]])
        self._numbers += [number] * event_count
        self._records += [text] * event_count

    def take_batch(self, *, is_final: bool = False) -> RecordBatch:
        """Return the events added since the last call."""
        is_overdue = is_final or self._record_count > MAX_RECORDS_WITHOUT_FIELD
        if is_overdue and self.unseen_names and self._first_record is not _ABSENT:
            name = min(map(str, self.unseen_names))
            raise create_column_error(name, _list_field_names(self._first_record))
        batch = build_batch(self._options, self._columns, self._numbers, self._records)
        self._clear()
        return batch

    def _insert_markers(self, cells: dict[str | None, list[Any]]) -> dict[str | None, list[Any]]:
        parts = zip(*(cells[name] for name in self._symbol_names), strict=True)
        sequence = delimit_sequence(list(map("+".join, parts)), self._options)
        result: dict[str | None, list[Any]] = {}
        for name, texts in cells.items():
            remaining, is_first = iter(texts), name == self.names[0]
            result[name] = [
                (item if is_first else "") if isinstance(item, ec.Marker) else next(remaining)
                for item in sequence
            ]
        return result

    def _get_field(self, record: Any, name: str | None) -> Any:
        if name is None:
            return record
        value = _descend(record, name)
        if name in self.unseen_names and any(leaf is not _ABSENT for leaf in _flatten(value)):
            self.unseen_names.discard(name)
        return value

    def _format_leaves(self, value: Any, name: str | None) -> list[str]:
        if type(value) is str and value.isascii():
            return [value.strip()]
        texts = []
        for leaf in _flatten(value):
            if isinstance(leaf, dict):
                error = create_column_error(
                    None, _list_field_names(leaf, f"{name}." if name else "")
                )
                raise error if self._record_count == 1 else FieldError(str(error))
            text = "" if leaf is _ABSENT else format_cell(leaf)
            texts.append(_LONE_SURROGATE.sub("\ufffd", text))
        return texts


def check_nesting(value: Any, text: str) -> None:
    """Raise a `LimitError` if `value`, which was decoded from `text`, is nested too deeply."""
    if text.count("[") + text.count("{") <= MAX_NESTING_DEPTH:
        return
    level = [value]
    for _ in range(MAX_NESTING_DEPTH):
        level = [child for item in level for child in _list_children(item)]
    if any(isinstance(item, dict | list) for item in level):
        raise LimitError(NESTING_REASON)


def _list_children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _descend(value: Any, name: str) -> Any:
    if isinstance(value, list):
        return [_descend(item, name) for item in value]
    if not isinstance(value, dict):
        return _ABSENT
    if name in value:
        return value[name]
    # A field name may itself contain dots, so each dot is tried as the end of one.
    field_names = list(value)
    for stop in [len(name), *(index for index, letter in enumerate(name) if letter == ".")]:
        head = name[:stop]
        index = field_names.index(head) if head in value else find_column(head, field_names)
        if index is not None:
            inner = value[field_names[index]]
            return inner if stop == len(name) else _descend(inner, name[stop + 1 :])
    return _ABSENT


def _flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _flatten(item)
    else:
        yield value


def _list_field_names(value: Any, prefix: str = "") -> list[str]:
    names: list[str] = []
    for leaf in _flatten(value):
        for name, inner in leaf.items() if isinstance(leaf, dict) else ():
            names += _list_field_names(inner, f"{prefix}{name}.") or [prefix + name]
    return list(dict.fromkeys(names))
