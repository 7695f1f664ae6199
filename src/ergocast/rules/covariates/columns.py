"""What is learnt about a covariate itself: how often it changes, and its quantiles."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from .context import CovariateTrack
from .sampling import extend_sample, is_sampled

SAMPLE_CAPACITY: Final = 256
QUANTILE_COUNT: Final = 32  # a power of two
# A covariate is stable if it changes in at most one of this many steps.
MIN_STABLE_STEPS: Final = 20
# A continuous number is represented by one of QUANTILE_COUNT >> LEVEL_SHIFT bins.
LEVEL_SHIFT: Final = 2


@final
class Quantiles:
    """Bins of equal frequency in a sample of numbers."""

    def __init__(self, sample: tuple[float, ...]) -> None:
        ordered = sorted(sample)
        ranks = range(1, QUANTILE_COUNT if sample else 0)
        self.sample: Final = sample
        self.edges: Final = vec[float](
            [ordered[rank * len(sample) // QUANTILE_COUNT] for rank in ranks]
        )
        # Numbers that mostly repeat are identifiers or levels, so their exact values matter.
        self.is_continuous: Final = 2 * len(set(sample)) > len(sample)

    def get_rank(self, value: float) -> i64:
        """Return the number of edges that are at most `value`."""
        rank: i64 = 0
        stride: i64 = QUANTILE_COUNT // 2 if len(self.edges) > 0 else 0
        while stride > 0:
            if self.edges[rank + stride - 1] <= value:
                rank += stride
            stride >>= 1
        return rank


@final
class Column:
    def __init__(
        self,
        name: str,
        step_count: i64,
        change_count: i64,
        number_count: i64,
        sample: tuple[float, ...],
        quantiles: Quantiles,
    ) -> None:
        self.name: Final = name
        self.step_count: Final = step_count  # events after the first value of their sequence
        self.change_count: Final = change_count  # those with a different value
        self.number_count: Final = number_count  # numeric values, without consecutive repeats
        self.sample: Final = sample  # of those numbers
        self.quantiles: Final = quantiles

    def is_stable(self) -> bool:
        """Return whether the covariate tends to keep its value for a whole sequence."""
        return self.change_count * MIN_STABLE_STEPS <= self.step_count

    def get_level(self, value: object, value_hash: i64) -> i64:
        """Return a quantile bin for a continuous number, and otherwise `value_hash`."""
        if self.quantiles.is_continuous and isinstance(value, float):
            return 1 + (self.quantiles.get_rank(value) >> LEVEL_SHIFT)
        return value_hash

    def observe(self, track: CovariateTrack, is_new_value: bool) -> Column:
        """Return the column after one more event at which the covariate had a value."""
        is_change = is_new_value and track.previous_value is not None
        number_count, sample, quantiles = self.number_count, self.sample, self.quantiles
        if is_new_value and isinstance(track.value, float):
            if is_sampled(number_count, SAMPLE_CAPACITY):
                sample = extend_sample(sample, track.value, SAMPLE_CAPACITY)
            number_count += 1
            if number_count & number_count - 1 == 0:  # the count has doubled
                quantiles = Quantiles(sample)
        step_count = self.step_count + i64(is_change or not is_new_value)
        change_count = self.change_count + i64(is_change)
        return Column(self.name, step_count, change_count, number_count, sample, quantiles)


def create_column(name: str) -> Column:
    return Column(name, 0, 0, 0, (), Quantiles(()))
