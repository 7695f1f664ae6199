"""The result of `evaluate_cases`."""

from collections.abc import Mapping
from typing import Any

import attrs


@attrs.frozen
class NextStepMetrics:
    """The forecast of the next symbol after each event, `END` included."""

    count: int
    #: How often the most probable symbol came.
    accuracy: float
    #: How often one of the `top` most probable symbols came.
    top_accuracy: float
    #: The log-loss, in bits a symbol.
    bits: float
    #: The mean gap between the top probability and the accuracy, over ten ranges of the former.
    calibration_error: float


@attrs.frozen
class RemainingTimeMetrics:
    """The forecast of the remaining time after each event of an ended case."""

    count: int
    #: The mean absolute error of the median, in seconds.
    error: float
    #: The same for the training median of cases with the same last symbol.
    baseline_error: float
    #: How often the 80% interval held the true time.
    coverage: float


@attrs.frozen
class EndingMetrics:
    """The forecasts of outcome and continuation, after a sample of the events of ended cases."""

    count: int
    outcome_accuracy: float
    #: The same for the most frequent outcome of training cases with the same last symbol.
    baseline_outcome_accuracy: float
    #: The mean of 1 minus the edit distance over the greater length.
    similarity: float
    #: The same for taking the most probable symbol repeatedly.
    greedy_similarity: float


@attrs.frozen
class CovariateGain:
    """How much worse each metric is without one covariate. A positive value means that it helps."""

    accuracy: float
    bits: float
    #: In seconds; None without remaining times.
    remaining_time_error: float | None


@attrs.frozen(kw_only=True)
class Evaluation:
    """Metrics on held-out cases. With several folds, each is the mean and each count the sum.

    Attributes:
        folds: The folds held out in turn; empty for a hold-out by time.
        training_case_count: The cases learnt, summed over the folds.
        test_case_count: The cases forecast, likewise.
        top: The k of `top_accuracy`.
        next_step: The metrics by name: first of the model, and then of its baselines.
        remaining_time: None without times, or without ended cases on both sides.
        endings: None without ended cases on both sides.
        covariates: What each covariate adds to all the others.
        notices: What the user should know about the input and the hold-out.
    """

    folds: tuple[str, ...]
    training_case_count: int
    test_case_count: int
    top: int
    next_step: Mapping[str, NextStepMetrics]
    remaining_time: RemainingTimeMetrics | None
    endings: EndingMetrics | None
    covariates: Mapping[str, CovariateGain]
    notices: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON record of `ergocast evaluate`."""
        return attrs.asdict(self, filter=attrs.filters.exclude("notices"))
