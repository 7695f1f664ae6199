"""Learning cases on top of a model, so that a case can span several exports."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import attrs

import ergocast as ec
from ergocast.analysis.cases.sequences import get_time, split_sequences
from ergocast.events import get_symbol

from ..errors import InputError, format_value
from ..pipeline import Case, Dataset
from ..storage.model_file import ModelFile, compute_case_digest
from .inputs import Inputs
from .progress import ProgressCallback, track_progress
from .states import create_initial_state, select_stream, uses_events
from .timed_history import load_timed_history, select_timed_history

SUGGESTED_KEY_COUNT = 5


@attrs.frozen
class CaseEvents:
    """A case that was joined or cut, so that it is no longer the one in a dataset."""

    key: str
    closed: bool
    events: list[Any]

    @property
    def symbols(self) -> list[Any]:
        return list(map(get_symbol, self.events))

    @property
    def times(self) -> list[float] | None:
        times = [time for time in map(get_time, self.events) if time is not None]
        return times if len(times) == len(self.events) else None


@attrs.frozen
class LearntCases:
    """The result of `learn_cases`."""

    state: ec.State[Any]
    #: The dataset's cases as they were learnt, except those whose end the model had.
    cases: Sequence[Case | CaseEvents]
    notices: tuple[str, ...]
    _model: ModelFile
    #: The state before `cases`, or None if it has not learnt them in this run.
    _initial_state: ec.State[Any] | None = None
    #: The open cases of the model that `cases` replace.
    _prefixes: Sequence[tuple[Any, ...]] = ()

    def list_timed_history(self) -> list[Any] | None:
        """Return the latest items with their times, or None if `state.history()` is as good."""
        if uses_events(self.state) or ec.END not in self.state.alphabet:
            return None
        if self._initial_state is None:
            return load_timed_history(self._model)
        return select_timed_history(self._iterate_backward(self._initial_state), self.state)

    def _iterate_backward(self, initial_state: ec.State[Any]) -> Iterator[tuple[list[Any], bool]]:
        for case in reversed(self.cases):
            yield [ec.BEGIN, *case.events], case.closed
        replaced = set(map(_identify_events, self._prefixes))
        earlier = load_timed_history(self._model) or initial_state.history()
        for sequence, has_ended in reversed(list(split_sequences(earlier))):
            if has_ended or _identify_events(sequence[1:]) not in replaced:
                yield sequence, has_ended

    @property
    def saved_keys(self) -> set[str]:
        """The keys that were open in the model."""
        return set(self._model.open_cases)

    @property
    def open_cases(self) -> dict[str, tuple[Any, ...]]:
        """The new value of `ModelFile.open_cases`."""
        open_cases = dict(self._model.open_cases)
        for case in self.cases:
            if case.closed:
                open_cases.pop(case.key, None)
            else:
                open_cases[case.key] = tuple(case.events)
        return open_cases

    @property
    def ended_cases(self) -> frozenset[bytes]:
        """The new value of `ModelFile.ended_cases`."""
        ended = [case for case in self.cases if case.closed]
        digests = [compute_case_digest(case.key, case.symbols) for case in ended]
        return self._model.ended_cases.union(digests, *map(_compute_event_digests, ended))


def learn_cases(
    inputs: Inputs,
    dataset: Dataset,
    *,
    reopened_key: str | None = None,
    progress: ProgressCallback | None = None,
) -> LearntCases:
    """Learn the cases of `dataset` on top of the model of `inputs`, each event once.

    A case that is open in the model is replaced there by the whole case, which takes
    one pass over the model's history. A case whose end the model has is skipped.

    Args:
        inputs: The model to start from, or the rule and window of a new one.
        dataset: The cases.
        reopened_key: The last case with this key is learnt without its `END`.
        progress: Receives the progress of learning.

    Raises:
        InputError: No case has `reopened_key`, or the model has learnt how it ended.
    """
    state = create_initial_state(inputs, dataset)
    model = inputs.model or ModelFile(state)
    cases: list[Case | CaseEvents] = [c for c in dataset.cases if not _has_ended(c, model)]
    notices = []
    if skipped_count := len(dataset.cases) - len(cases):
        notices.append(f"cases skipped because the model has their end: {skipped_count:,}")
    prefixes = _join_cases(cases, model.open_cases if dataset.options.is_keyed else {})
    if prefixes:
        notices.append(f"cases continued from the model: {len(prefixes):,}")
        if not state.frozen:
            state = _forget_open_sequences(state, prefixes, progress)
    if reopened_key is not None:
        _reopen_case(cases, reopened_key, dataset, model)
    if skipped_count or prefixes or reopened_key is not None:
        stream: Sequence[Any] = list(delimit_cases(cases, uses_events(state)))
    else:
        stream = select_stream(dataset, state)
    learnt = ec.fold(track_progress(stream, "Learning", progress) if progress else stream, state)
    initial_state = None if state.frozen else state
    return LearntCases(learnt, cases, tuple(notices), model, initial_state, prefixes)


def list_saved_cases(inputs: Inputs, key: str | None = None) -> LearntCases:
    """Return the open cases of the model of `inputs`, in the order in which they began.

    Raises:
        InputError: `key` is not that of one of them.
    """
    model = inputs.model or ModelFile(ec.start())
    if key is not None and key not in model.open_cases:
        raise InputError(f"the model has no open case {format_value(key)}: name its file")
    cases = [CaseEvents(key, False, list(events)) for key, events in model.open_cases.items()]
    cases.sort(key=lambda case: ((case.times or [])[:1], case.key))
    return LearntCases(inputs.state, cases, (), model)


def delimit_cases(cases: Iterable[Case | CaseEvents], with_events: bool) -> Iterator[Any]:
    """Return one stream of cases, each after `BEGIN`, and before `END` if it is closed."""
    return chain.from_iterable(
        [ec.BEGIN, *(case.events if with_events else case.symbols), *[ec.END] * case.closed]
        for case in cases
    )


def _compute_event_digests(case: Case | CaseEvents) -> list[bytes]:
    """Return digests of the first and the last event, by which any export of the case is known."""
    symbols, times = case.symbols, case.times
    if not times:
        return []
    return [compute_case_digest(case.key, [ec.GAP, symbols[i], times[i]]) for i in (0, -1)]


def _has_ended(case: Case, model: ModelFile) -> bool:
    """Return whether the model has learnt the `END` of this very case.

    Without times, a closed case may be a new one that repeats an earlier key and its symbols.
    """
    if not model.ended_cases:
        return False
    digests = _compute_event_digests(case)
    if not case.closed:
        digests.append(compute_case_digest(case.key, case.symbols))
    return not model.ended_cases.isdisjoint(digests)


def _join_cases(
    cases: list[Case | CaseEvents], open_cases: Mapping[str, tuple[Any, ...]]
) -> list[tuple[Any, ...]]:
    """Join the first case of each key to its open prefix, in place. Return those prefixes."""
    prefixes: dict[str, tuple[Any, ...]] = {}
    for index, case in enumerate(cases if open_cases else ()):
        if case.key in open_cases and case.key not in prefixes:
            prefix = prefixes[case.key] = open_cases[case.key]
            cases[index] = CaseEvents(case.key, case.closed, _merge_events(prefix, case.events))
    return list(prefixes.values())


def _merge_events(earlier: Sequence[Any], later: Sequence[Any]) -> list[Any]:
    """Return the events of two exports of a case, which may overlap, without repeating any."""
    if all(get_time(item) is not None or item is ec.GAP for item in (*earlier, *later)):
        repeats = Counter(map(_identify_event, later))
        kept = []
        for item in earlier:
            repeats[_identify_event(item)] -= 1
            if repeats[_identify_event(item)] < 0:
                kept.append(item)
        events = [*kept, *later]
        return events if ec.GAP in events else sorted(events, key=lambda event: event.time)
    is_repeated = list(map(get_symbol, later[: len(earlier)])) == list(map(get_symbol, earlier))
    return list(later) if is_repeated else [*earlier, *later]


def _identify_event(item: Any) -> tuple[Any, float | None]:
    return get_symbol(item), get_time(item)


def _identify_events(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(_identify_event(item) for item in items if item is not ec.GAP)


def _identify_symbols(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(get_symbol(item) for item in items if item is not ec.GAP)


def _forget_open_sequences(
    state: ec.State[Any], sequences: list[tuple[Any, ...]], progress: ProgressCallback | None
) -> ec.State[Any]:
    """Return the state whose history lacks one open sequence that equals each of `sequences`."""
    identify_sequence = _identify_events if uses_events(state) else _identify_symbols
    remaining_counts = Counter(map(identify_sequence, sequences))
    history: list[Any] = []
    start = 0
    for item in chain(state.history(), [ec.BEGIN]):
        if item is ec.BEGIN:
            identity = identify_sequence(history[start + 1 :])
            if remaining_counts[identity] > 0:
                remaining_counts[identity] -= 1
                del history[start:]
            start = len(history)
        history.append(item)
    alphabet = state.alphabet if state.declared else None
    empty_state = ec.start(alphabet, rule=state.rule, window=state.window)
    return ec.fold(track_progress(history, "Joining cases to the model", progress), empty_state)


def _reopen_case(
    cases: list[Case | CaseEvents], key: str, dataset: Dataset, model: ModelFile
) -> None:
    """Mark the last case with `key` as open, in place."""
    matches = [case for case in dataset.cases if case.key == key]
    if not matches:
        keys = ", ".join(format_value(case.key) for case in dataset.cases[:SUGGESTED_KEY_COUNT])
        hint = f"the first are {keys}" if keys else "`key` says which column holds them"
        raise InputError(f"there is no case {format_value(key)}; {hint}")
    if len(matches) > 1 and not dataset.options.is_keyed:
        raise InputError(f"several files have a sequence on line {key}: pass one file")
    if _has_ended(attrs.evolve(matches[-1], closed=False), model):
        raise InputError(f"the model has already learnt how case {format_value(key)} ended")
    index = max(index for index, case in enumerate(cases) if case.key == key)
    cases[index] = attrs.evolve(cases[index], closed=False)
