"""The metrics of a frozen model on held-out cases, and those of its baselines."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

import ergocast as ec
from ergocast.analysis.cases.consensus import compute_similarity
from ergocast.analysis.cases.model import CaseModel
from ergocast.analysis.cases.prefixes import iterate_prefixes
from ergocast.events import get_symbol

from .evaluation_result import EndingMetrics, NextStepMetrics, RemainingTimeMetrics

T = TypeVar("T")
#: The items of an ended case, from `BEGIN` up to its last symbol, without gaps.
EndedCase = list[Any]

CALIBRATION_BIN_COUNT = 10
MAX_ENDING_COUNT = 2000  # prefixes: a continuation costs 100 times a next step
MAX_CONTINUATION_LENGTH = 100


def score_next_steps(stream: Sequence[Any], frozen: ec.State[Any], top: int) -> NextStepMetrics:
    """Score the forecast after each event of `stream`. A case's first symbol is not scored."""
    scores = ec.score_symbols(stream, frozen)
    is_scored = scores.rank > 0
    is_scored[1:] &= np.array([item is not ec.BEGIN for item in stream[:-1]], bool)
    ranks, confidences = scores.rank[is_scored], scores.confidence[is_scored]
    is_hit = ranks == 1
    bins = np.minimum(confidences * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    return NextStepMetrics(
        count=len(ranks),
        accuracy=float(is_hit.mean()),
        # A new symbol ranks after all known ones, and is never among the top.
        top_accuracy=float(np.mean(ranks <= min(top, len(frozen.alphabet)))),
        bits=float(scores.surprise[is_scored].mean()),
        calibration_error=float(np.abs(np.bincount(bins, confidences - is_hit)).sum() / len(ranks)),
    )


def score_remaining_times(
    case_model: CaseModel, training: Sequence[EndedCase], test: Sequence[EndedCase]
) -> RemainingTimeMetrics:
    """Score the median and the interval after each event, beside the median by last symbol."""
    symbols, actual = zip(*_iterate_remaining_times(test), strict=True)
    get_baseline = _fit_baseline(_iterate_remaining_times(training), statistics.median)
    forecasts = case_model.summarize_remaining_times(case_model.encode_prefixes(test))
    median, lower, upper = np.array([(f.median, f.lower, f.upper) for f in forecasts]).T
    seconds = np.array(actual)
    return RemainingTimeMetrics(
        count=len(seconds),
        error=float(np.abs(median - seconds).mean()),
        baseline_error=float(np.abs(np.array(list(map(get_baseline, symbols))) - seconds).mean()),
        coverage=float(np.mean((lower <= seconds) & (seconds <= upper))),
    )


def score_endings(
    case_model: CaseModel,
    frozen: ec.State[Any],
    training: Sequence[EndedCase],
    test: Sequence[EndedCase],
) -> EndingMetrics:
    """Score the outcome and the continuation after a fixed random sample of the events."""
    prefixes = [(case, length) for case in test for length in range(2, len(case) + 1)]
    rows = np.random.default_rng(0).permutation(len(prefixes))[:MAX_ENDING_COUNT]
    futures = case_model.sample_futures(case_model.encode_prefixes(test).select(rows))
    outcomes = ((get_symbol(e), get_symbol(case[-1])) for case in training for e in case[1:])
    get_baseline = _fit_baseline(outcomes, lambda values: Counter(values).most_common(1)[0][0])
    results = []
    for row, sample in zip(rows, futures, strict=True):
        case, length = prefixes[row]
        symbols = list(map(get_symbol, case))
        actual = [*symbols[length:], ec.END]
        known = case[:length] if frozen.rule.uses_events else symbols[:length]
        state = ec.fold(known, frozen)
        matched = sample.match_estimate(state.estimate)
        results.append(
            (
                matched.compute_outcome().top()[0][0] == symbols[-1],
                get_baseline(symbols[length - 1]) == symbols[-1],
                compute_similarity(matched.find_continuation(MAX_CONTINUATION_LENGTH), actual),
                compute_similarity(_decode_greedily(state), actual),
            )
        )
    return EndingMetrics(len(rows), *np.mean(results, axis=0).tolist())


def _iterate_remaining_times(cases: Sequence[EndedCase]) -> Iterator[tuple[Any, float]]:
    for case in cases:
        prefixes = list(iterate_prefixes(case))[1:]
        yield from ((p.symbol, prefixes[-1].last_time - p.last_time) for p in prefixes)


def _fit_baseline(
    pairs: Iterator[tuple[Any, T]], summarize: Callable[[list[T]], T]
) -> Callable[[Any], T]:
    """Return the function from a symbol to the summary of its values, or of all if it has none."""
    values_by_symbol: defaultdict[Any, list[T]] = defaultdict(list)
    for symbol, value in pairs:
        values_by_symbol[symbol].append(value)
    default = summarize([value for values in values_by_symbol.values() for value in values])
    summaries = {symbol: summarize(values) for symbol, values in values_by_symbol.items()}
    return lambda symbol: summaries.get(symbol, default)


def _decode_greedily(state: ec.State[Any]) -> list[Any]:
    """Return the most probable symbol, then the most probable after that one, and so on."""
    symbols: list[Any] = []
    while len(symbols) < MAX_CONTINUATION_LENGTH and symbols[-1:] != [ec.END]:
        symbols.append(state.estimate.top()[0][0])
        state = ec.update(state, symbols[-1])
    return symbols
