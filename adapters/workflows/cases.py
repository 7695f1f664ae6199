"""A forecast for each open case: the workflow of `ergocast forecast --key`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import attrs

import ergocast as ec
from ergocast.analysis.cases.prediction import get_case_model
from ergocast.errors import validate_integer
from ergocast.rules.covariates.explanation import explain_covariates

from ..pipeline import Case, Dataset
from ..records import format_label
from ..storage.model_file import ModelFile
from .case_forecasts import CaseForecast, CaseForecasts
from .case_learning import CaseEvents, LearntCases, learn_cases, list_saved_cases
from .case_notices import describe_ends, describe_limits
from .inputs import Inputs, merge_options
from .numeric import forecast_readings
from .progress import ProgressCallback
from .states import (
    annotate_symbol_errors,
    create_reading_state,
    parse_chance_symbol,
    select_readings,
    uses_events,
)

if TYPE_CHECKING:
    from ergocast.analysis.cases.model import CaseModel

MAX_CONTINUATION_LENGTH = 100
MAX_EFFECT_COUNT = 3
MIN_EFFECT = 0.01
# Look-ahead divides a budget by the number of cases, up to `BUDGETED_CASE_COUNT`.
PARTICLE_BUDGET = 1_024_000
BLEND_PARTICLE_BUDGET = 48_000
BUDGETED_CASE_COUNT = 1000
MAX_PARTICLE_COUNT = 4096


def forecast_cases(
    dataset: Dataset | None,
    model: ec.State[Any] | ModelFile | Inputs | None = None,
    *,
    case: str | None = None,
    chance: Any = None,
    within: int = 10,
    ahead: int = 0,
    seed: int = 0,
    limit: int | None = None,
    progress: ProgressCallback | None = None,
) -> CaseForecasts:
    """Learn the cases of `dataset`, and forecast each one that is open.

    No case is forecast from a state that has learnt its `END`.

    Args:
        dataset: The result of `read` with `key`, and with `ends` to say which cases have ended.
            None forecasts the open cases that a `ModelFile` has learnt.
        model: What to start from. A frozen state only forecasts. A `ModelFile` also supplies
            the earlier events of its open cases. The default is an empty state of the default
            rule, or of the blend if there are covariates.
        case: Forecast only the last case with this key, as if it were open.
        chance: A symbol whose probability within `within` steps is added to each forecast.
        within: See `chance`.
        ahead: How many steps ahead to add to each forecast.
        seed: For `chance` and `ahead`, if they are sampled.
        limit: Forecast only this many open cases: the last ones.
        progress: Receives the progress of learning and forecasting.

    Returns:
        The forecasts, which convert to JSON records, columns or a data frame.

    Raises:
        InputError: `case` or `chance` is unknown, or the model has learnt how `case` ended.
        SettingError: The dataset has no sequences of symbols, or an argument is out of range.

    Example:
        >>> from ergocast.adapters import read
        >>> log = read("docs/examples/tickets.csv", column="step", key="ticket", ends=["closed"])
        >>> forecast_cases(log).cases[0].outcome.top()
        [('closed', 1.0)]
    """
    if dataset is not None or not isinstance(model, ModelFile | Inputs):
        validate_cases(dataset)
    inputs = _convert_inputs(dataset, model)
    key = None if case is None else str(case).strip()
    if dataset is None:
        learnt, options, schema = list_saved_cases(inputs, key), inputs.options, inputs.schema
    else:
        with annotate_symbol_errors(dataset):
            learnt = learn_cases(inputs, dataset, reopened_key=key, progress=progress)
        options, schema = dataset.options, dataset.schema
    cases = [case for case in learnt.cases if not case.closed]
    if key is not None:
        cases = [case for case in cases if case.key == key][-1:]
    open_count = len(cases)
    if limit is not None:
        cases = cases[max(0, open_count - validate_integer("limit", limit, 0)) :]
    target = chance
    if chance is not None and chance not in learnt.state.alphabet:
        target = parse_chance_symbol(format_label(chance), learnt.state, options, schema)
    sampling = {"seed": seed, "particle_count": _choose_particle_count(learnt.state, len(cases))}
    case_model = _fit_case_model(learnt) if cases else None
    forecasts = []
    for forecast in _forecast_endings(cases, ec.freeze(learnt.state), case_model):
        if target is not None:
            probability = ec.chance(forecast.state, target, within=within, **sampling)
            forecast = attrs.evolve(forecast, chance=probability)
        if ahead:
            forecast = attrs.evolve(forecast, outlook=ec.ahead(forecast.state, ahead, **sampling))
        forecasts.append(forecast)
        if progress is not None:
            progress("Forecasting the open cases", len(forecasts), len(cases))
    notices = [*learnt.notices, *describe_limits(case_model, forecasts, options)]
    if dataset is not None:
        if dataset.readings is not None:
            forecasts = list(_forecast_case_readings(forecasts, dataset, inputs, ahead, seed))
        notices = [*dataset.notices, *describe_ends(learnt, dataset, key), *notices]
    return CaseForecasts(
        cases=tuple(forecasts),
        state=learnt.state,
        open_count=open_count,
        chance_symbol=target,
        within=within,
        bins=schema.bins if schema else None,
        notices=tuple(notices),
    )


def validate_cases(dataset: object) -> None:
    """Raise a `SettingError` unless `dataset` consists of sequences of symbols."""
    if not isinstance(dataset, Dataset):
        raise ec.SettingError(f"dataset must be the result of read, not {type(dataset).__name__}")
    if not dataset.has_sequences:
        raise ec.SettingError("the input has no cases: `key` says which column identifies them")
    if dataset.is_numeric:
        raise ec.SettingError("the input is numeric, and cases need symbols: add `as_is` or `bins`")


def select_case_model(state: ec.State[Any], events: Iterable[Any]) -> CaseModel | None:
    """Return the case model of `state`, which has learnt `events`, even if it dropped the times."""
    if uses_events(state) or ec.END not in state.alphabet:
        return get_case_model(state)
    from ergocast.analysis.cases.model import fit_case_model  # imports NumPy

    return fit_case_model(list(events)[-(state.window or 0) :])


def _convert_inputs(
    dataset: Dataset | None, model: ec.State[Any] | ModelFile | Inputs | None
) -> Inputs:
    if isinstance(model, Inputs):
        return model
    if not (model is None or isinstance(model, ec.State | ModelFile)):
        raise ec.SettingError(f"`model` must be a State or ModelFile, not {type(model).__name__}")
    model_file = ModelFile(model) if isinstance(model, ec.State) else model
    options = merge_options(model_file, {}) if dataset is None else dataset.options
    return Inputs((), options, model_file)


def _fit_case_model(learnt: LearntCases) -> CaseModel | None:
    items = learnt.list_timed_history()
    return get_case_model(learnt.state) if items is None else select_case_model(learnt.state, items)


def _choose_particle_count(state: ec.State[Any], case_count: int) -> int:
    """Share a budget among the cases. Futures of the blend cost more, and rarely merge."""
    budget = BLEND_PARTICLE_BUDGET if uses_events(state) else PARTICLE_BUDGET
    return min(budget // min(max(1, case_count), BUDGETED_CASE_COUNT), MAX_PARTICLE_COUNT)


def _forecast_endings(
    cases: Sequence[Case | CaseEvents], frozen: ec.State[Any], case_model: CaseModel | None
) -> Iterator[CaseForecast]:
    forecasts = (_forecast_next_step(case, frozen) for case in cases)
    if case_model is None:
        yield from forecasts
        return
    queries = case_model.encode_sequences([ec.BEGIN, *case.events] for case in cases)
    times = case_model.summarize_remaining_times(queries) if case_model.has_times else iter(())
    for forecast, sample in zip(forecasts, case_model.sample_futures(queries), strict=True):
        futures = sample.match_estimate(forecast.estimate)
        yield attrs.evolve(
            forecast,
            continuation=tuple(futures.find_continuation(MAX_CONTINUATION_LENGTH)),
            remaining_step_count=futures.compute_mean_step_count(),
            outcome=futures.compute_outcome(),
            remaining_time=next(times, None),
        )


def _forecast_next_step(case: Case | CaseEvents, frozen: ec.State[Any]) -> CaseForecast:
    if not uses_events(frozen):
        state = ec.fold([ec.BEGIN, *case.symbols], frozen)
        return CaseForecast(key=case.key, symbols=tuple(case.symbols), state=state)
    state = ec.fold([ec.BEGIN, *case.events], frozen)
    effects = [effect for effect in explain_covariates(state) if abs(effect.effect) >= MIN_EFFECT]
    return CaseForecast(
        key=case.key,
        symbols=tuple(case.symbols),
        state=state,
        covariate_effects=tuple(effects[:MAX_EFFECT_COUNT]),
    )


def _forecast_case_readings(
    forecasts: Iterable[CaseForecast], dataset: Dataset, inputs: Inputs, ahead: int, seed: int
) -> Iterator[CaseForecast]:
    """Add the forecast of the readings behind the bins. Each key is a series of its own."""
    state, readings = create_reading_state(inputs), select_readings(dataset)
    case_by_key = {case.key: case for case in dataset.cases}
    for forecast in forecasts:
        case = case_by_key[forecast.key]
        series = readings[case.start + 1 : case.start + 1 + len(case.symbols)]
        result = forecast_readings(series, state, steps=ahead, seed=seed)
        yield attrs.evolve(forecast, readings=result if result.estimate.state.count else None)
