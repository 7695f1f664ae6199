"""Events and short lists of items as MessagePack values."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec

from .._index.alphabet import convert_to_builtin
from ..events import Event, get_symbol
from ..markers import BEGIN, GAP
from .symbols import decode_symbol, encode_symbol


class EventTable(msgspec.Struct, forbid_unknown_fields=True):
    """The times and covariates of some items. Each distinct name and value is stored once."""

    values: list[Any] = []
    #: Each distinct tuple of covariate names, as indices into `values`.
    name_sets: list[list[int]] = []
    #: Position, time, UTC offset, index into `name_sets`, and indices into `values`.
    rows: list[tuple[int, float | None, float | int, int, list[int]]] = []


class ItemList(msgspec.Struct, array_like=True, omit_defaults=True):
    #: The distinct symbols.
    symbols: list[Any]
    #: 0 for GAP, 1 for BEGIN, and otherwise 2 plus an index into `symbols`.
    codes: list[int]
    events: EventTable | None = None


def encode_events(events: Mapping[int, Event[Any]]) -> EventTable:
    """Encode events by position, without their symbols."""
    index_by_value: dict[Any, int] = {}
    index_by_names: dict[tuple[str, ...], int] = {}

    def intern_values(values: Iterable[Any]) -> list[int]:
        return [index_by_value.setdefault(value, len(index_by_value)) for value in values]

    rows = [
        (
            position,
            event.time,
            int(event.utc_offset) if event.utc_offset.is_integer() else event.utc_offset,
            index_by_names.setdefault(event.covariate_names, len(index_by_names)),
            intern_values(event.covariate_values),
        )
        for position, event in events.items()
    ]
    name_sets = list(map(intern_values, index_by_names))
    return EventTable(list(map(encode_symbol, index_by_value)), name_sets, rows)


def decode_events(table: EventTable, get_symbol_at: Callable[[int], Any]) -> dict[int, Event[Any]]:
    """Invert `encode_events`, given a function from a position to its symbol."""
    values = list(map(decode_symbol, table.values))
    name_sets = [[values[index] for index in indices] for indices in table.name_sets]
    events = {}
    for position, time, utc_offset, names_index, indices in table.rows:
        covariates = dict(
            zip(name_sets[names_index], map(values.__getitem__, indices), strict=True)
        )
        events[position] = Event(
            get_symbol_at(position), time=time, covariates=covariates, utc_offset=float(utc_offset)
        )
    return events


def encode_items(items: Iterable[Any]) -> ItemList:
    """Encode symbols, markers and events. Raise `FormatError` for a symbol of another type."""
    code_by_symbol: dict[Any, int] = {GAP: 0, BEGIN: 1}
    codes, events = [], {}
    for position, item in enumerate(items):
        codes.append(code_by_symbol.setdefault(get_symbol(item), len(code_by_symbol)))
        if type(item) is Event:
            events[position] = item
    symbols = [encode_symbol(convert_to_builtin(symbol)) for symbol in list(code_by_symbol)[2:]]
    return ItemList(symbols, codes, encode_events(events) if events else None)


def decode_items(encoded: ItemList) -> list[Any]:
    """Invert `encode_items`. Raise `ValueError`, `TypeError` or `LookupError` if it is corrupt."""
    symbols = (GAP, BEGIN, *map(decode_symbol, encoded.symbols))
    items = [symbols[code] for code in encoded.codes]
    if encoded.events is not None:
        for position, event in decode_events(encoded.events, items.__getitem__).items():
            items[position] = event
    return items
