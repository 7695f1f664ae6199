"""The immutable result of reading files or data frames."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, count, repeat
from operator import is_
from typing import Any

import attrs

import ergocast as ec

from ..formats.base import SourceLocation, gather
from ..formats.options import ReadOptions
from .coding import CodedColumn
from .events import build_events
from .schema import InputSchema
from .store import RecordStore
from .symbols import convert_covariates
from .timestamps import Times

Stream = tuple[Any, ...] | CodedColumn


@attrs.frozen(repr=False)
class Case:
    """One sequence of a `Dataset`. Its lists are copies, without `BEGIN` and `END`.

    Attributes:
        key: Its key, or the number of its line if the input has no keys.
        closed: Whether it has ended.
        start: The index of its `BEGIN` in the dataset.

    Example:
        >>> from ergocast.adapters import read
        >>> case = read("docs/examples/tickets.csv", column="step", key="ticket").cases[0]
        >>> case.key, case.symbols[0], case.closed
        ('T1', 'opened', False)
    """

    key: str
    closed: bool
    start: int
    _symbols: tuple[Any, ...]
    _dataset: Dataset = attrs.field(eq=False)

    @property
    def symbols(self) -> list[Any]:
        """Its symbols."""
        return list(self._symbols)

    @property
    def events(self) -> list[Any]:
        """Its symbols, as `Event`s if the input has times or covariates."""
        return list(self._dataset._build_events(self._indices))

    @property
    def times(self) -> list[float] | None:
        """The time of each event in seconds, if the input has times."""
        times = self._dataset.times
        return None if times is None else list(times[self._indices])

    @property
    def fold(self) -> str | None:
        """The first value of the column `fold` in this case, if that option is set."""
        folds = self._dataset.folds
        return None if folds is None else next(filter(None, folds[self._indices]), "")

    @property
    def _indices(self) -> slice:
        return slice(self.start + 1, self.start + 1 + len(self._symbols))

    def __repr__(self) -> str:
        return (
            f"Case(key={self.key!r}, symbols={self.symbols}, closed={self.closed}, "
            f"start={self.start})"
        )


@attrs.frozen(kw_only=True, slots=False, eq=False, repr=False)
class Dataset:
    """A stream of symbols with markers. Pass it to `fold`, `scan` or `score`.

    `symbols`, `events`, `readings`, `times`, `keys` and `folds` are tuples with the same indices.

    Attributes:
        options: The options used, with the defaults of the format.
        schema: What was inferred. Pass it to `read_dataset` to read other files in the same way.
        warm_up_count: With `for_scoring`, how many of the earliest items the bins were fitted on.

    Example:
        >>> from ergocast.adapters import read
        >>> dataset = read("docs/examples/seattle-weather.csv", column="weather")
        >>> dataset.symbols[:2], dataset.place(1).number
        (('drizzle', 'rain'), 3)
    """

    _stream: Stream
    options: ReadOptions
    schema: InputSchema
    warm_up_count: int = 0
    _notices: tuple[str, ...]
    _store: RecordStore
    #: The index in `_store` of the record of each symbol.
    _rows: Sequence[int]
    _times: Times | None
    _readings: tuple[Any, ...] | None

    def __iter__(self) -> Iterator[Any]:
        return iter(self._stream)

    def __len__(self) -> int:
        return len(self._stream)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} items from {self._store.describe_sources()}>"

    @functools.cached_property
    def symbols(self) -> tuple[Any, ...]:
        """The stream; floats with `is_numeric`. Iterating the dataset takes less memory."""
        return tuple(self._stream)

    @property
    def notices(self) -> list[str]:
        """What the user should know about how the input was read."""
        return list(self._notices)

    @property
    def bins(self) -> ec.Bins | None:
        """The bins whose labels the symbols are."""
        return self.schema.bins

    @property
    def is_numeric(self) -> bool:
        """Whether the symbols are numeric readings, for `ergocast.numeric`."""
        return bool(self.schema.numeric)

    @property
    def has_sequences(self) -> bool:
        """Whether the input has keys, traces or lists."""
        return self._store.has_sequences

    @property
    def readings(self) -> tuple[Any, ...] | None:
        """The numbers and markers, if the values are numeric or binned."""
        return self._readings

    @functools.cached_property
    def times(self) -> tuple[float, ...] | None:
        """Each item's time in seconds. `BEGIN` and `END` have that of the adjacent event."""
        return self._align(self._times.seconds if self._times else None)

    @functools.cached_property
    def keys(self) -> tuple[str, ...] | None:
        """Each item's key."""
        return self._align(self._store.keys)

    @functools.cached_property
    def folds(self) -> tuple[str, ...] | None:
        """Each item's value in the column `options.fold`."""
        return self._align(self._store.fields.get(self.options.fold or ""))

    @functools.cached_property
    def events(self) -> tuple[Any, ...]:
        """The stream with an `Event` for each symbol, if there are times or covariates."""
        return tuple(self._build_events(slice(None)))

    def _build_events(self, indices: slice) -> Sequence[Any]:
        if "events" in vars(self):
            return self.events[indices]
        rows, times = self._rows[indices], self._times or Times([], ())
        columns = times.seconds, times.utc_offsets or (), self._covariates
        return build_events(self.symbols[indices], *(gather(column, rows) for column in columns))

    @functools.cached_property
    def _covariates(self) -> Sequence[Mapping[str, Any]]:
        if not self.options.covariates:
            return ()
        return convert_covariates(self._store.fields, self.options, self.schema)

    @functools.cached_property
    def time_order(self) -> Sequence[int]:
        """The indices in the order in which the events happened, or else were written."""
        return compute_time_order(self._store, self._rows, self._times)

    @functools.cached_property
    def cases(self) -> tuple[Case, ...]:
        """The sequences. A key has several if it has events after an end symbol."""
        if not self.has_sequences:
            return ()
        symbols, keys = self.symbols, self._store.keys
        starts = list(compress(count(), map(is_, symbols, repeat(ec.BEGIN))))
        cases = []
        for start, stop in zip(starts, [*starts[1:], len(symbols)], strict=False):
            while symbols[stop - 1] is ec.GAP and self.place(stop - 1).number == 0:
                stop -= 1  # the gap between two files
            is_closed = symbols[stop - 1] is ec.END
            key = keys[self._rows[start]] if keys else str(self.place(start).number)
            cases.append(Case(key, is_closed, start, symbols[start + 1 : stop - is_closed], self))
        return tuple(cases)

    def place(self, index: int) -> SourceLocation:
        """Return the file and line of the item at `index`."""
        return self._store.locate(self._rows[index])

    def get_record(self, index: int) -> str | None:
        """Return the original text of the item at `index`, if it was read with `keep_records`."""
        records = self._store.records
        return (records[self._rows[index]] or None) if records else None

    def _align(self, column: Sequence[Any] | None) -> tuple[Any, ...] | None:
        return tuple(map(column.__getitem__, self._rows)) if column else None


def compute_time_order(
    store: RecordStore, rows: Sequence[int], times: Times | None
) -> Sequence[int]:
    """Return `Dataset.time_order` for the items whose records are `rows`."""
    if not store.keys:
        return range(len(rows))
    order = sorted(range(len(rows)), key=rows.__getitem__)
    if times and store.options.time:
        order.sort(key=gather(times.sort_keys, rows).__getitem__)
    return tuple(order)
