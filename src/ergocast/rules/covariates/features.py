"""The features of a context. Each is paired with the last symbol, unless it is marginal.

Stable features also serve bare symbols, which look-ahead reads by the thousand.
They are few, and depend only on the symbols and on covariates that keep their
value. Transient features serve only events.
"""

from __future__ import annotations

import math
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from .columns import QUANTILE_COUNT, Column
from .context import NO_TRACK, EventContext, Timing
from .evidence import FIRST_FEATURE, UNSEEN, Evidence
from .hashing import combine_hashes

# Feature ids. "PREVIOUS" is the symbol before the last, and "SET" the sequence's distinct symbols.
PREVIOUS: Final = FIRST_FEATURE
SET: Final = PREVIOUS + 1
MULTISET: Final = PREVIOUS + 2
REPETITIONS: Final = PREVIOUS + 3  # of the last symbol
DELAY: Final = PREVIOUS + 4
DELAY_AND_PREVIOUS: Final = PREVIOUS + 5
PREVIOUS_DELAY: Final = PREVIOUS + 6
ELAPSED: Final = PREVIOUS + 7
ELAPSED_AND_SET: Final = PREVIOUS + 8
HOUR_OF_DAY: Final = PREVIOUS + 9
WEEKDAY: Final = PREVIOUS + 10
PERIOD_64_DAYS: Final = PREVIOUS + 11
PERIOD_8_DAYS: Final = PREVIOUS + 12
PERIOD_DAY: Final = PREVIOUS + 13
PERIOD_HOUR: Final = PREVIOUS + 14
PERIOD_AND_PREVIOUS: Final = PREVIOUS + 15
FIRST_COLUMN_FEATURE: Final = PREVIOUS + 16

# Offsets from a column's first feature id.
VALUE: Final = 0
MARGINAL_VALUE: Final = 1
VALUE_AND_PREVIOUS: Final = 2
VALUE_AND_SET: Final = 3
QUARTILE: Final = 4
QUANTILE: Final = 5
AGE_AND_PREVIOUS: Final = 6  # the age is the number of items since the value changed
VALUE_AND_AGE: Final = 7
OLD_VALUE: Final = 8
VALUE_AND_OLD_VALUE: Final = 9
VALUE_AND_DAY: Final = 10
FIRST_PAIR: Final = 11  # with the value of each of the `PAIR_COUNT` columns before this one
PAIR_COUNT: Final = 4
COLUMN_FEATURE_COUNT: Final = FIRST_PAIR + PAIR_COUNT

MAX_REPETITIONS: Final = 32
SECONDS_PER_HOUR: Final = 3600.0
# Buckets outside the range of logarithms.
_NO_DURATION: Final = 10_000
_ZERO_DURATION: Final = 10_001
_NEGATIVE_DURATION: Final = 10_002


def count_features(column_count: i64) -> i64:
    return FIRST_COLUMN_FEATURE + COLUMN_FEATURE_COUNT * column_count


@final
class _CovariateFeatures:
    """One covariate at one context."""

    def __init__(self, column: Column, index: i64, context: EventContext) -> None:
        track = context.tracks.get(column.name, NO_TRACK)
        self.column: Final = column
        self.track: Final = track
        self.first_id: Final = count_features(index)
        self.is_stable: Final = column.is_stable()
        self.level: Final = column.get_level(track.value, track.value_hash)
        self.row: i64 = UNSEEN  # of its `VALUE` feature, once that is added

    def add_value(self, evidence: Evidence, context: EventContext) -> None:
        """Add the features of the latest value."""
        first_id, level, value = self.first_id, self.level, self.track.value
        row = self.row = evidence.add(first_id + VALUE, level)
        evidence.add(first_id + VALUE_AND_SET, combine_hashes(level, context.set_hash), row)
        if isinstance(value, float):
            rank = self.column.quantiles.get_rank(value)
            quartile_row = evidence.add(first_id + QUARTILE, 4 * rank // QUANTILE_COUNT)
            evidence.add(first_id + QUANTILE, rank, quartile_row)

    def add_change(self, evidence: Evidence, context: EventContext) -> None:
        """Add the features of when, and from what, the value changed."""
        first_id, level, track, row = self.first_id, self.level, self.track, self.row
        old_level = self.column.get_level(track.previous_value, track.previous_hash)
        age = i64(0) if track.value is None else context.length - track.start
        evidence.add(
            first_id + AGE_AND_PREVIOUS, combine_hashes(min(age, 3), context.previous_code)
        )
        evidence.add(first_id + VALUE_AND_AGE, combine_hashes(level, min(age, 2)), row)
        evidence.add(first_id + OLD_VALUE, old_level)
        evidence.add(first_id + VALUE_AND_OLD_VALUE, combine_hashes(level, old_level), row)
        timing = context.timing
        if timing is not None:
            day = _compute_hour(timing) // 24
            evidence.add(first_id + VALUE_AND_DAY, combine_hashes(level, day), row)


def add_features(evidence: Evidence, context: EventContext, columns: vec[Column]) -> i64:
    """Add the stable features, and then the transient ones. Return the number of stable rows."""
    previous_row = evidence.add(PREVIOUS, context.previous_code)
    set_row = evidence.add(SET, context.set_hash)
    evidence.add(MULTISET, context.multiset_hash, set_row)
    repetitions = context.symbol_counts.get_count(context.last_code + 1)
    evidence.add(REPETITIONS, min(repetitions, MAX_REPETITIONS))
    covariates = vec[_CovariateFeatures](capacity=len(columns))
    for index in range(len(columns)):
        covariate = _CovariateFeatures(columns[index], index, context)
        covariates = append(covariates, covariate)
        if covariate.is_stable:
            covariate.add_value(evidence, context)
    stable_row_count = evidence.row_count
    if context.is_event:
        timing = context.timing
        if timing is not None:
            _add_durations(evidence, context, timing, set_row)
            _add_calendar(evidence, context, timing, previous_row)
        _add_transient_covariates(evidence, context, covariates)
    return stable_row_count


def _add_transient_covariates(
    evidence: Evidence, context: EventContext, covariates: vec[_CovariateFeatures]
) -> None:
    for index in range(len(covariates)):
        covariate = covariates[index]
        if not covariate.is_stable:
            covariate.add_value(evidence, context)
        if not covariate.is_stable or covariate.track.previous_value is not None:
            covariate.add_change(evidence, context)
        first_id, level, row = covariate.first_id, covariate.level, covariate.row
        evidence.add_marginal(first_id + MARGINAL_VALUE, level)
        evidence.add(
            first_id + VALUE_AND_PREVIOUS, combine_hashes(level, context.previous_code), row
        )
        for lag in range(min(index, PAIR_COUNT)):
            other = covariates[index - lag - 1]
            if other.row != UNSEEN:
                evidence.add(first_id + FIRST_PAIR + lag, combine_hashes(level, other.level), row)


def _add_durations(evidence: Evidence, context: EventContext, timing: Timing, set_row: i64) -> None:
    evidence.add(DELAY, _compute_log_bucket(timing.delay, 1.0))
    coarse_delay = _compute_log_bucket(timing.delay, 0.5)
    evidence.add(DELAY_AND_PREVIOUS, combine_hashes(coarse_delay, context.previous_code))
    evidence.add(PREVIOUS_DELAY, _compute_log_bucket(timing.previous_delay, 0.5))
    evidence.add(ELAPSED, _compute_log_bucket(timing.elapsed, 2.0))
    coarse_elapsed = _compute_log_bucket(timing.elapsed, 0.5)
    evidence.add(ELAPSED_AND_SET, combine_hashes(coarse_elapsed, context.set_hash), set_row)


def _add_calendar(
    evidence: Evidence, context: EventContext, timing: Timing, previous_row: i64
) -> None:
    hour = _compute_hour(timing)
    day = hour // 24
    evidence.add(HOUR_OF_DAY, hour % 24)
    evidence.add(WEEKDAY, day % 7)
    # Nested periods follow a process that drifts, at whichever scale it does.
    row = evidence.add(PERIOD_64_DAYS, day // 64)
    row = evidence.add(PERIOD_8_DAYS, day // 8, row)
    row = evidence.add(PERIOD_DAY, day, row)
    evidence.add(PERIOD_HOUR, hour, row)
    evidence.add(PERIOD_AND_PREVIOUS, combine_hashes(day // 8, context.previous_code), previous_row)


def _compute_hour(timing: Timing) -> i64:
    return i64(math.floor(timing.local_time / SECONDS_PER_HOUR))


def _compute_log_bucket(seconds: float | None, buckets_per_octave: float) -> i64:
    if seconds is None:
        return _NO_DURATION
    if seconds <= 0.0:
        return _ZERO_DURATION if seconds == 0.0 else _NEGATIVE_DURATION
    # The offset keeps the powers of two, which are common, away from the edges.
    return i64(math.floor(buckets_per_octave * math.log(seconds) / math.log(2.0) + 1e-6))
