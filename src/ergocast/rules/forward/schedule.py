"""The maximum order K and the minimum count J, exactly.

Floats fail at exact powers (`math.log(243, 3)` is below 5), so here they only
give first approximations, which integer arithmetic then corrects.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Final, final

from mypy_extensions import i64

from ..._index.history import MAX_HISTORY_SIZE

MAX_CACHED_BOUNDS: Final = 512


@final
class Schedule:
    """Kₙ = max(1, K₀ + ⌊c·logₐ n⌋) and Jₙ = max(1, ⌊C·n^γ⌋)."""

    def __init__(
        self,
        base_order: int,
        order_growth: Fraction,
        occurrence_scale: Fraction,
        occurrence_growth: Fraction,
    ) -> None:
        self._base_order: Final = base_order
        self._order_growth: Final = order_growth.as_integer_ratio()
        self._occurrence_scale: Final = occurrence_scale.as_integer_ratio()
        self._occurrence_growth: Final = occurrence_growth.as_integer_ratio()
        self._bounds_cache: Final[dict[tuple[int, int], Bounds]] = {}

    def get_bounds(self, count: int, alphabet_size: int) -> Bounds:
        """Return the bounds, cached since the branches of a state all need the same ones."""
        bounds = self._bounds_cache.get((count, alphabet_size))
        if bounds is None:
            if len(self._bounds_cache) >= MAX_CACHED_BOUNDS:
                self._bounds_cache.clear()
            bounds = self._bounds_cache[count, alphabet_size] = Bounds(self, count, alphabet_size)
        return bounds

    def compute_max_order(self, n: int, alphabet_size: int) -> int:
        """Return Kₙ. The floor of (u/v)·logₐ n is the largest k with a^(kv) ≤ nᵘ."""
        u, v = self._order_growth
        power: int = n**u
        k = int(math.log(power) / math.log(alphabet_size) / v) + 1
        while alphabet_size ** (k * v) > power:
            k -= 1
        return max(1, self._base_order + k)

    def compute_min_occurrences(self, n: int) -> int:
        """Return Jₙ. The floor of C·n^(u/v) is the largest j with jᵛ ≤ Cᵛnᵘ."""
        (u, v), (numerator, denominator) = self._occurrence_growth, self._occurrence_scale
        return max(1, _compute_root(numerator**v * n**u // denominator**v, v))

    def find_next_increase(self, n: int, alphabet_size: int) -> int:
        """Return the first index after n at which K or J is higher."""
        index = MAX_HISTORY_SIZE
        u, v = self._order_growth
        if u:
            k = self.compute_max_order(n, alphabet_size) + 1 - self._base_order
            index = min(index, _compute_root(alphabet_size ** (k * v) - 1, u) + 1)
        (u, v), (numerator, denominator) = self._occurrence_growth, self._occurrence_scale
        if u:
            j = self.compute_min_occurrences(n) + 1
            index = min(index, _compute_root(((j * denominator) ** v - 1) // numerator**v, u) + 1)
        return index

    def find_max_alphabet_size(self, n: int, max_order: int) -> int:
        """Return the largest alphabet size at which Kₙ is at least `max_order`."""
        u, v = self._order_growth
        k = max_order - self._base_order
        if k <= 0 or max_order == 1:
            return MAX_HISTORY_SIZE
        return _compute_root(n**u, k * v)


@final
class Bounds:
    """K and J, with the range of counts and alphabet sizes over which they hold."""

    def __init__(self, schedule: Schedule, count: i64, alphabet_size: i64) -> None:
        n = max(1, int(count) - 1)  # n is the index of the last symbol
        base = max(2, int(alphabet_size))
        self._schedule: Final = schedule
        self.max_order: Final[i64] = schedule.compute_max_order(n, base)
        self.min_occurrences: Final[i64] = schedule.compute_min_occurrences(n)
        # The largest K of all, at this alphabet size.
        self.final_order: Final[i64] = schedule.compute_max_order(MAX_HISTORY_SIZE, base)
        self._max_count: Final[i64] = schedule.find_next_increase(n, base)
        self._max_alphabet_size: Final[i64] = min(
            schedule.find_max_alphabet_size(n, self.max_order),
            schedule.find_max_alphabet_size(MAX_HISTORY_SIZE, self.final_order),
        )

    def advance(self, count: i64, alphabet_size: i64) -> Bounds:
        """Return the bounds for a count and an alphabet size that have not decreased."""
        if count <= self._max_count and alphabet_size <= self._max_alphabet_size:
            return self
        return self._schedule.get_bounds(count, alphabet_size)


def _compute_root(value: int, degree: int) -> int:
    """Return the integer part of a root, capped at `MAX_HISTORY_SIZE`."""
    if value == 0:
        return 0
    logarithm = math.log(value) / degree
    if logarithm > math.log(MAX_HISTORY_SIZE):
        return MAX_HISTORY_SIZE
    root = int(math.exp(logarithm)) + 1
    while root**degree > value:
        root -= 1
    return root
