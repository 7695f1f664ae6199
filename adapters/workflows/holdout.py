"""Splitting cases into a training set and a test set that shares nothing with it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs

import ergocast as ec

from ..errors import InputError, format_value
from ..pipeline import Case, Dataset
from .case_learning import CaseEvents


@attrs.frozen
class Holdout:
    """The cases to learn, and the cases to forecast."""

    training: Sequence[Case | CaseEvents]
    test: Sequence[Case | CaseEvents]
    fold: str | None = None


def split_by_time(dataset: Dataset, test_fraction: float) -> Holdout:
    """Hold out the cases that start last, and learn only the events before the first of them.

    A training case that continues past that moment is cut there, and is learnt as open.
    Without times, the order of the rows stands for time.
    """
    ranks = [0] * len(dataset)
    for rank, index in enumerate(dataset.time_order):
        ranks[index] = rank
    cases = sorted(_select_cases(dataset), key=lambda case: ranks[case.start])
    test_count = min(max(1, round(len(cases) * test_fraction)), len(cases) - 1)
    cutoff = ranks[cases[-test_count].start]
    training = []
    for case in cases[:-test_count]:
        events: list[Any] = case.events
        event_ranks = ranks[case.start + 1 : case.start + 1 + len(events)]
        past = [event for event, rank in zip(events, event_ranks, strict=True) if rank < cutoff]
        training.append(CaseEvents(case.key, case.closed and len(past) == len(events), past))
    return Holdout(training, cases[-test_count:])


def split_by_fold(dataset: Dataset, test_folds: Sequence[str]) -> list[Holdout]:
    """Hold out each of `test_folds` in turn, or each fold of the dataset if it is empty."""
    cases = _select_cases(dataset)
    folds = [case.fold or "" for case in cases]
    names = sorted(set(folds))
    if "" in names:
        case = cases[folds.index("")]
        location = dataset.place(case.start)
        raise InputError(f"{location}: case {format_value(case.key)} has no value for `fold`")
    if len(names) < 2:
        raise InputError(
            f"`fold` needs at least two values; every case has {format_value(names[0])}"
        )
    for name in set(test_folds) - set(names):
        raise InputError(f"`test_folds` {format_value(name)} is none of {format_value(names)}")
    return [
        Holdout(
            [case for case, fold in zip(cases, folds, strict=True) if fold != name],
            [case for case, fold in zip(cases, folds, strict=True) if fold == name],
            name,
        )
        for name in dict.fromkeys(test_folds or names)
    ]


def _select_cases(dataset: Dataset) -> list[Case]:
    cases = [case for case in dataset.cases if any(s is not ec.GAP for s in case.symbols)]
    if len(cases) < 2:
        raise InputError(f"a hold-out needs at least 2 cases; the input has {len(cases)}")
    return cases
