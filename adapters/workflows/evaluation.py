"""A hold-out test on cases: the workflow of `ergocast evaluate`."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import attrs

import ergocast as ec
from ergocast.analysis.cases.sequences import split_sequences
from ergocast.errors import validate_integer, validate_proportion
from ergocast.events import get_symbol
from ergocast.rules.registry import format_rule

from ..errors import InputError
from ..pipeline import Dataset
from .case_learning import delimit_cases
from .cases import select_case_model, validate_cases
from .evaluation_result import (
    CovariateGain,
    EndingMetrics,
    Evaluation,
    NextStepMetrics,
    RemainingTimeMetrics,
)
from .holdout import Holdout, split_by_fold, split_by_time
from .progress import ProgressCallback
from .states import start_state

M = TypeVar("M", NextStepMetrics, RemainingTimeMetrics, EndingMetrics)

BASELINE_RULES = ("markov", "frequency")
DEFAULT_TEST_FRACTION = 0.2


@attrs.frozen
class _Variant:
    """A model to test: its empty state, and what it may see of each item."""

    name: str
    state: ec.State[Any]
    convert_item: Callable[[Any], Any] = lambda item: item
    scores_times: bool = False
    scores_endings: bool = False


@attrs.frozen
class _Metrics:
    next_step: NextStepMetrics
    remaining_time: RemainingTimeMetrics | None = None
    endings: EndingMetrics | None = None


def evaluate_cases(
    dataset: Dataset,
    *,
    rule: str | ec.Rule = "blend",
    test_fraction: float | None = None,
    test_folds: Sequence[str] = (),
    top: int = 3,
    ablation: bool = True,
    progress: ProgressCallback | None = None,
) -> Evaluation:
    """Learn some cases, freeze, and forecast after each event of the others.

    If the dataset was read with `fold`, each fold is held out in turn. Otherwise the
    cases that start last are, and nothing is learnt that happened after the first of them.

    Args:
        dataset: The result of `read` with `key`, and with `ends` or `complete`.
        rule: The rule to test.
        test_fraction: The share of the cases that a hold-out by time tests; by default 0.2.
        test_folds: Hold out only these folds.
        top: The k of top-k accuracy.
        ablation: Learn again without each covariate, to measure what it adds.
        progress: Receives the number of models tested.

    Returns:
        The metrics of the rule, beside those of its baselines.

    Raises:
        SettingError: An argument is out of range, or does not apply to the kind of hold-out.
        InputError: There are too few cases or folds.

    Example:
        >>> from ergocast.adapters import read
        >>> log = read("docs/examples/tickets.csv", column="step", key="ticket", ends=["closed"])
        >>> list(evaluate_cases(log).next_step)
        ['blend', 'markov', 'frequency']
    """
    validate_cases(dataset)
    top = validate_integer("top", top, 1)
    test_folds = [test_folds] if isinstance(test_folds, str) else list(map(str, test_folds))
    holdouts = _split_dataset(dataset, test_fraction, test_folds)
    state = start_state(rule, dataset, None)
    compared = _list_compared_variants(dataset, state)
    ablated = [
        _Variant(name, state, _create_covariate_filter(name), scores_times=True)
        for name in (dataset.options.covariates if ablation else ())
    ]
    results: list[_Metrics] = []
    for variant in *compared, *ablated:
        if progress is not None:
            progress("Testing models", len(results), len(compared) + len(ablated))
        results.append(_test_variant(variant, holdouts, top))
    gains = zip(ablated, results[len(compared) :], strict=True)
    return Evaluation(
        folds=tuple(holdout.fold for holdout in holdouts if holdout.fold is not None),
        training_case_count=sum(len(holdout.training) for holdout in holdouts),
        test_case_count=sum(len(holdout.test) for holdout in holdouts),
        top=top,
        next_step={v.name: result.next_step for v, result in zip(compared, results, strict=False)},
        remaining_time=results[0].remaining_time,
        endings=results[0].endings,
        covariates={variant.name: _compute_gain(results[0], result) for variant, result in gains},
        notices=(*dataset.notices, *_describe_open_cases(holdouts, results[0])),
    )


def _split_dataset(
    dataset: Dataset, test_fraction: float | None, test_folds: Sequence[str]
) -> list[Holdout]:
    options = dataset.options
    if options.bins is not None and (options.fold is not None or not dataset.warm_up_count):
        raise ec.SettingError("`bins` would be fitted on held-out readings: pass `edges` instead")
    if options.fold is None:
        if test_folds:
            raise ec.SettingError("`test_folds` needs `fold`, the column of each case's fold")
        fraction = DEFAULT_TEST_FRACTION if test_fraction is None else test_fraction
        return [split_by_time(dataset, validate_proportion("`test_fraction`", fraction))]
    if test_fraction is not None:
        raise ec.SettingError("`test_fraction` applies to a hold-out by time, not by `fold`")
    return split_by_fold(dataset, test_folds)


def _list_compared_variants(dataset: Dataset, state: ec.State[Any]) -> list[_Variant]:
    name = format_rule(state.rule)
    if dataset.options.covariates and not state.rule.uses_events:
        raise ec.SettingError("only `rule` blend uses `covariates`")
    variants = [_Variant(name, state, scores_times=True, scores_endings=True)]
    if state.rule.uses_events and (dataset.times or dataset.options.covariates):
        variants.append(_Variant(f"{name}, symbols only", state, get_symbol))
    baseline_rules = [rule for rule in BASELINE_RULES if rule != name]
    return variants + [_Variant(rule, ec.start(rule=rule), get_symbol) for rule in baseline_rules]


def _create_covariate_filter(name: str) -> Callable[[Any], Any]:
    def remove_covariate(item: Any) -> Any:
        if not isinstance(item, ec.Event):
            return item
        covariates = dict(zip(item.covariate_names, item.covariate_values, strict=True))
        covariates.pop(name, None)
        return ec.Event(
            item.symbol, time=item.time, covariates=covariates, utc_offset=item.utc_offset
        )

    return remove_covariate


def _test_variant(variant: _Variant, holdouts: Sequence[Holdout], top: int) -> _Metrics:
    results = [_test_holdout(variant, holdout, top) for holdout in holdouts]
    next_step = _average_metrics(result.next_step for result in results)
    assert next_step is not None
    return _Metrics(
        next_step,
        _average_metrics(result.remaining_time for result in results),
        _average_metrics(result.endings for result in results),
    )


def _test_holdout(variant: _Variant, holdout: Holdout, top: int) -> _Metrics:
    from .case_metrics import score_endings, score_next_steps, score_remaining_times  # NumPy

    if not any(case.closed or len(case.symbols) > 1 for case in holdout.test):
        raise InputError("the held-out cases have one event each, so there is nothing to forecast")
    training, test = (
        list(map(variant.convert_item, delimit_cases(cases, with_events=True)))
        for cases in (holdout.training, holdout.test)
    )
    frozen = ec.freeze(ec.fold(training, variant.state))
    metrics = _Metrics(score_next_steps(test, frozen, top))
    if not variant.scores_times:
        return metrics
    ended_training, ended_test = (
        [sequence for sequence, has_ended in split_sequences(stream) if has_ended]
        for stream in (training, test)
    )
    case_model = select_case_model(frozen, training) if ended_test else None
    if case_model is not None and case_model.has_times:
        times = score_remaining_times(case_model, ended_training, ended_test)
        metrics = attrs.evolve(metrics, remaining_time=times)
    if case_model is not None and variant.scores_endings:
        endings = score_endings(case_model, frozen, ended_training, ended_test)
        metrics = attrs.evolve(metrics, endings=endings)
    return metrics


def _average_metrics(results: Iterable[M | None]) -> M | None:
    """Return the sum of the counts, and the mean of every other field."""
    present = [result for result in results if result is not None]
    if not present:
        return None
    counts, *columns = zip(*map(attrs.astuple, present), strict=True)
    return type(present[0])(sum(counts), *map(statistics.fmean, columns))


def _compute_gain(full: _Metrics, ablated: _Metrics) -> CovariateGain:
    error_gain = None
    if full.remaining_time is not None and ablated.remaining_time is not None:
        error_gain = ablated.remaining_time.error - full.remaining_time.error
    return CovariateGain(
        accuracy=full.next_step.accuracy - ablated.next_step.accuracy,
        bits=ablated.next_step.bits - full.next_step.bits,
        remaining_time_error=error_gain,
    )


def _describe_open_cases(holdouts: Sequence[Holdout], metrics: _Metrics) -> list[str]:
    if metrics.endings is None:
        return [
            "outcomes and remaining times need ended cases on both sides of the hold-out: "
            "`ends` or `complete` says which have ended"
        ]
    open_count = sum(not case.closed for holdout in holdouts for case in holdout.test)
    if not open_count:
        return []
    return [
        f"held-out cases that are still open: {open_count:,}. Only their next steps are scored, "
        "so the other metrics favor short cases"
    ]
