"""Ordering records by time, and grouping them into cases."""

from array import array
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import accumulate, compress, count, pairwise
from typing import Any, NamedTuple

import ergocast as ec

from ..formats.base import gather

MIN_NUMPY_LENGTH = 200_000  # below this, importing NumPy costs more than it saves


class Arrangement(NamedTuple):
    """A stream of symbols, and for each the index of its record. A marker has its neighbour's."""

    symbols: list[Any]
    rows: Sequence[int]


def arrange_records(
    symbols: Sequence[Any],
    keys: Sequence[str],
    sort_keys: Sequence[Any] | None,
    end_symbols: Collection[Any],
    is_complete: bool,
) -> Arrangement:
    """Sort by time, and group by key in the order of each key's first event. Ties are stable."""
    rows: Sequence[int] = range(len(symbols)) if sort_keys is None else _sort_indices(sort_keys)
    if not keys:
        return Arrangement(gather(symbols, rows), rows)
    # Sorting by each key's first position groups the records without a list for each key.
    first_positions: dict[str, int] = {}
    ranks = list(map(first_positions.setdefault, gather(keys, rows), count()))
    grouped = _sort_indices(ranks)
    rows = grouped if isinstance(rows, range) else array("q", gather(rows, grouped))
    ordered = gather(symbols, rows)
    stops = set(accumulate(Counter(ranks).values()))
    if end_symbols:
        # A live stream cannot look ahead, so every end symbol closes a case, in files too.
        stops.update(compress(count(1), map(end_symbols.__contains__, ordered)))
    stream: list[Any] = []
    stream_rows = array("q")
    for start, stop in pairwise([0, *sorted(stops)]):
        stream.append(ec.BEGIN)
        stream += ordered[start:stop]
        stream_rows.append(rows[start])
        stream_rows.extend(rows[start:stop])
        if stream[-1] is not ec.END and (is_complete or stream[-1] in end_symbols):
            stream.append(ec.END)
            stream_rows.append(rows[stop - 1])
    return Arrangement(stream, stream_rows)


def _sort_indices(values: Sequence[Any]) -> Sequence[int]:
    """Return the indices of a stable sort."""
    if len(values) >= MIN_NUMPY_LENGTH:
        import numpy

        column = numpy.array(values)
        # NumPy would round integers beyond 64 bits, or compare decimals slowly.
        if column.dtype.kind == ("f" if type(values[0]) is float else "i"):
            if (column[:-1] <= column[1:]).all():
                return range(len(values))
            return array("q", column.argsort(kind="stable").astype("int64").tobytes())
    return array("q", sorted(range(len(values)), key=values.__getitem__))
