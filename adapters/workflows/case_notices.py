"""Notices about which cases are open, and about the limits of their forecasts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import ergocast as ec

from ..errors import format_value
from ..pipeline import Dataset, ReadOptions
from .case_forecasts import CaseForecast
from .case_learning import LearntCases

if TYPE_CHECKING:
    from ergocast.analysis.cases.model import CaseModel

MAX_SUGGESTED_END_COUNT = 5
MIN_SUGGESTED_END_SHARE = 0.02


def describe_ends(learnt: LearntCases, dataset: Dataset, key: str | None) -> Iterator[str]:
    """Say where the cases that are listed as open may differ from those that the user expects."""
    if key is not None or not dataset.options.is_keyed:
        return
    if ec.END not in learnt.state.alphabet:
        if not dataset.bins and ec.END not in dataset and (symbols := _find_likely_ends(dataset)):
            yield (
                f"cases often stop at {format_value(symbols)}. For outcomes and remaining times, "
                "name each step that ends a case with `ends`"
            )
        return
    keys = {case.key for case in dataset.cases}
    if restart_count := len(dataset.cases) - len(keys):
        yield f"cases that began because a key had events after one of `ends`: {restart_count:,}"
    if absent_count := len(learnt.saved_keys - keys):
        yield f"open cases of the model that the input lacks, and are not listed: {absent_count:,}"


def _find_likely_ends(dataset: Dataset) -> list[Any]:
    """Return the symbols that are the last of their case more often than not."""
    counts = Counter(dataset)
    last_counts = Counter(symbol for case in dataset.cases for symbol in case.symbols[-1:])
    min_count = max(2, MIN_SUGGESTED_END_SHARE * len(dataset.cases))
    return [
        symbol
        for symbol, count in last_counts.most_common(MAX_SUGGESTED_END_COUNT)
        if symbol is not ec.GAP and count >= min_count and 2 * count > counts[symbol]
    ]


def describe_limits(
    case_model: CaseModel | None, forecasts: Sequence[CaseForecast], options: ReadOptions
) -> Iterator[str]:
    """Say which forecasts rest on no similar case, and why remaining times are missing."""
    if case_model is None:
        return
    last_symbols = dict.fromkeys(symbol for case in forecasts for symbol in case.symbols[-1:])
    if unmatched := [s for s in last_symbols if s not in case_model.encoder.code_by_symbol]:
        yield (
            f"no ended case has the steps {format_value(unmatched)}, so the rest of a case after "
            "them is forecast from all cases. If they end a case, add them to `ends`"
        )
    if options.time and not case_model.has_times:
        yield "the model has no times: for remaining times, learn it with `time` and `rule` blend"
