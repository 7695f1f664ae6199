"""Ranges of readings as symbols."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterable, Iterator
from itertools import pairwise

import attrs

from .._engine.batches import iterate
from ..errors import SettingError, SymbolError, format_value, validate_integer
from ..markers import GAP, Marker

MAX_BINS = 10_000


def _convert_edges(edges: Iterable[float]) -> tuple[float, ...]:
    numbers = tuple(_convert_readings(edges))
    is_increasing = all(low < high for low, high in pairwise(numbers))
    if not (0 < len(numbers) < MAX_BINS and is_increasing and all(map(math.isfinite, numbers))):
        raise SettingError(
            f"edges must be 1 to {MAX_BINS - 1:,} increasing numbers, not {format_value(numbers)}"
        )
    return numbers


def _convert_readings(readings: Iterable[float | None]) -> Iterator[float]:
    """Lazily convert `readings` to floats, with NaN for a missing one."""
    for position, reading in enumerate(iterate(readings, "readings")):
        if reading is not None and (not hasattr(reading, "__float__") or math.isinf(reading)):
            raise SymbolError(reading, position, "is not a finite number")
        yield math.nan if reading is None else float(reading)


@attrs.frozen
class Bins:
    """Ranges of readings, each with a label to use as its symbol.

    Use them for the probabilities of ranges. `ergocast.numeric` forecasts the
    reading itself, and follows it beyond the range seen.

    Args:
        edges: The increasing boundaries. A reading on an edge belongs to the bin above.
        centres: Each bin's typical reading. The default is its midpoint, or its only edge.

    Raises:
        SettingError: The edges do not increase, or the lengths do not match.

    Example:
        >>> list(Bins([0, 10]).encode([-3, 4, None, 10]))
        ['below 0', '0 to 10', GAP, '10 and up']
    """

    edges: tuple[float, ...] = attrs.field(converter=_convert_edges)
    centres: tuple[float, ...] = attrs.field(default=(), converter=tuple[float, ...])

    def __attrs_post_init__(self) -> None:
        if not self.centres:
            midpoints = (low / 2 + high / 2 for low, high in pairwise(self.edges))
            object.__setattr__(self, "centres", (self.edges[0], *midpoints, self.edges[-1]))
        if len(self.centres) != len(self.edges) + 1:
            raise SettingError(
                f"len(centres) must equal len(edges) + 1 = {len(self.edges) + 1}; "
                f"got {len(self.centres)}"
            )

    @classmethod
    def fit(cls, readings: Iterable[float | None], count: int) -> Bins:
        """Choose up to `count` bins that hold about equally many readings.

        Equal readings share a bin. Fit on readings that precede those that you score.

        Raises:
            SettingError: `count` is out of range, or the readings do not vary.
            SymbolError: A reading is not a finite number, None or NaN.

        Example:
            >>> Bins.fit(range(100), 4).edges
            (25.0, 50.0, 75.0)
        """
        count = validate_integer("the number of bins", count, 2, MAX_BINS)
        ordered = sorted(value for value in _convert_readings(readings) if not math.isnan(value))
        if not ordered or ordered[0] == ordered[-1]:
            raise SettingError("bins need at least two different readings")
        edges: list[float] = []
        start = 0
        # A frequent value, such as 0, fills one bin, and the later bins share the rest equally.
        for remaining_count in range(count, 1, -1):
            end_of_ties = bisect.bisect_right(ordered, ordered[start])
            if end_of_ties == len(ordered):
                break
            bin_size = (len(ordered) - start) // remaining_count
            edges.append(ordered[max(end_of_ties, start + bin_size)])
            start = bisect.bisect_left(ordered, edges[-1])
        return cls(edges).with_means(ordered)

    def with_means(self, readings: Iterable[float | None]) -> Bins:
        """Return the same edges, with each bin centred on the mean of its `readings`, if any."""
        groups: list[list[float]] = [[] for _ in self.centres]
        for reading in _convert_readings(readings):
            if not math.isnan(reading):
                groups[bisect.bisect_right(self.edges, reading)].append(reading)
        centres = (
            math.fsum(group) / len(group) if group else centre
            for group, centre in zip(groups, self.centres, strict=True)
        )
        return Bins(self.edges, tuple(centres))

    @property
    def labels(self) -> tuple[str, ...]:
        """The symbols, from the lowest bin to the highest."""
        texts = [repr(edge).removesuffix(".0") for edge in self.edges]
        inner_labels = (f"{low} to {high}" for low, high in pairwise(texts))
        return f"below {texts[0]}", *inner_labels, f"{texts[-1]} and up"

    @property
    def means(self) -> dict[str, float]:
        """Each label's centre, as `Estimate.expect` accepts it."""
        return dict(zip(self.labels, self.centres, strict=True))

    def encode(self, readings: Iterable[float | None]) -> Iterator[str | Marker]:
        """Lazily yield each reading's label, or `GAP` for a missing one (None or NaN).

        Raises:
            SymbolError: A reading is not a finite number, None or NaN.
        """
        labels = self.labels
        for reading in _convert_readings(readings):
            yield GAP if math.isnan(reading) else labels[bisect.bisect_right(self.edges, reading)]
