"""The workflow of `ergocast forecast`."""

from collections.abc import Sequence
from typing import Any

import attrs

import ergocast as ec
from ergocast import numeric

from ..errors import InputError, format_value
from ..pipeline import Dataset, InputSchema
from .cases import forecast_cases
from .forecasts import Forecast, SymbolChance
from .inputs import Inputs, describe_assumption, read_inputs
from .learning import learn_inputs, learn_readings
from .numeric import ReadingForecast, forecast_readings
from .progress import ProgressCallback
from .states import create_initial_state, parse_chance_symbol, parse_symbols

DEFAULT_STEP_COUNT = 10


@attrs.frozen
class _Query:
    """The arguments of `forecast_next` that say what to forecast."""

    case: str | None
    given: Sequence[str]
    ahead: int | None
    chance: str | None
    within: int
    seed: int
    max_cases: int | None


def forecast_next(
    inputs: Inputs,
    *,
    case: str | None = None,
    given: Sequence[str] = (),
    ahead: int | None = None,
    chance: str | None = None,
    within: int | None = None,
    seed: int = 0,
    max_cases: int | None = None,
    progress: ProgressCallback | None = None,
) -> Forecast:
    """Learn the inputs, and forecast what comes next: for keyed data, in each open case too.

    Without sources, the cases are those that the model has learnt as open.
    Keyed cases are open unless the options say otherwise, even if the model was learnt with
    `complete`: a file of cases to forecast is rarely like the history that the model learnt.

    Args:
        inputs: The result of `resolve_inputs`.
        case: The key of the one case to forecast.
        given: The texts of symbols or readings to suppose first. They are not learnt.
        ahead: How many steps to forecast.
        chance: The text of a symbol whose chance of occurring soon is asked for.
        within: The number of steps for `chance`. The default is `ahead`, or 10.
        seed: The seed, where futures are sampled.
        max_cases: Forecast only this many open cases of symbols: the last ones.
        progress: Receives the progress of reading, learning and forecasting.

    Returns:
        The forecast.

    Raises:
        SettingError: The arguments do not apply to this kind of data.
        InputError: A source is invalid, or a case or symbol is unknown.

    Example:
        >>> from ergocast.adapters.workflows.inputs import resolve_inputs
        >>> inputs = resolve_inputs("docs/examples/seattle-weather.csv", column="weather")
        >>> forecast_next(inputs, given=["snow"]).estimate.top(1)[0][0]
        'snow'
    """
    if within is not None and chance is None:
        raise ec.SettingError("`within` applies to `chance`")
    if inputs.options.is_keyed and "complete" not in inputs.given_names:
        inputs = attrs.evolve(inputs, options=attrs.evolve(inputs.options, complete=None))
    query = _Query(
        case, given, ahead, chance, within or ahead or DEFAULT_STEP_COUNT, seed, max_cases
    )
    needs_sources = inputs.paths or inputs.model is None
    dataset = read_inputs(inputs, progress=progress) if needs_sources else None
    is_numeric = not isinstance(inputs.state, ec.State) if dataset is None else dataset.is_numeric
    forecast_data = _forecast_numbers if is_numeric else _forecast_symbols
    forecast = forecast_data(inputs, dataset, query, progress)
    notices = (*(() if dataset is None else dataset.notices), *forecast.notices)
    return attrs.evolve(forecast, notices=tuple(dict.fromkeys(notices)))


def _forecast_symbols(
    inputs: Inputs, dataset: Dataset | None, query: _Query, progress: ProgressCallback | None
) -> Forecast:
    schema = inputs.schema if dataset is None else dataset.schema
    is_keyed = (inputs.options if dataset is None else dataset.options).is_keyed
    cases = None
    if query.case is not None or (not query.given and _has_open_cases(inputs, dataset)):
        cases = forecast_cases(
            dataset,
            inputs,
            case=query.case,
            chance=query.chance,
            within=query.within,
            ahead=query.ahead or 0,
            seed=query.seed,
            limit=query.max_cases if query.case is None else None,
            progress=progress,
        )
        state = cases.state if query.case is None else cases.cases[0].state
        notices = cases.notices
    else:
        learnt = learn_inputs(inputs, dataset, progress=progress)
        state, notices = learnt.state, learnt.notices
    is_new_case = query.case is None and (is_keyed if dataset is None else dataset.has_sequences)
    prefix = [ec.BEGIN] if is_new_case else []
    prefix += parse_symbols(query.given, state, inputs.options, schema)
    if prefix:
        state = ec.fold(prefix, ec.freeze(state))
    reading_state = None
    if schema and schema.bins and not is_keyed:
        reading_state = learn_readings(inputs, dataset, progress=progress)
    elif cases and query.case is not None and cases.cases[0].readings:
        reading_state = cases.cases[0].readings.estimate.state
    return Forecast(
        estimate=state.estimate,
        is_new_case=is_new_case,
        outlook=ec.ahead(state, query.ahead, seed=query.seed) if query.ahead else None,
        chance=_compute_chance(state, query, inputs, schema),
        bins=schema.bins if schema else None,
        readings=_forecast_binned(reading_state, inputs, schema, query),
        cases=None if query.given else cases,
        assumption=describe_assumption(inputs, dataset),
        notices=notices,
    )


def _has_open_cases(inputs: Inputs, dataset: Dataset | None) -> bool:
    """Return whether there may be open cases. A model must have ended ones to tell them from."""
    if dataset is None:
        return bool(inputs.model and inputs.model.open_cases) and ec.END in inputs.alphabet
    options = dataset.options
    return options.is_keyed or bool(options.traces and not options.is_complete)


def _compute_chance(
    state: ec.State[Any], query: _Query, inputs: Inputs, schema: InputSchema | None
) -> SymbolChance | None:
    if query.chance is None:
        return None
    symbol = parse_chance_symbol(query.chance, state, inputs.options, schema)
    probability = ec.chance(state, symbol, within=query.within, seed=query.seed)
    return SymbolChance(symbol, query.within, probability)


def _forecast_binned(
    state: numeric.NumericState | None, inputs: Inputs, schema: InputSchema | None, query: _Query
) -> ReadingForecast | None:
    """Forecast the readings behind the bins. A given bin stands for its mean."""
    if state is None or schema is None or schema.bins is None:
        return None
    labels = ec.start(schema.bins.labels)
    numeric_schema = attrs.evolve(schema, bins=None, numeric=True)
    readings = []
    for text in query.given:
        try:
            readings += parse_symbols([text], state, inputs.options, numeric_schema)
        except InputError:
            symbols = parse_symbols([text], labels, inputs.options, schema)
            readings += [schema.bins.means.get(symbol, symbol) for symbol in symbols]
    return _forecast_given(state, readings, query)


def _forecast_given(
    state: numeric.NumericState, readings: Sequence[Any], query: _Query
) -> ReadingForecast:
    if readings:
        state = numeric.freeze(state)
    return forecast_readings(readings, state, steps=query.ahead or 0, seed=query.seed)


def _forecast_numbers(
    inputs: Inputs, dataset: Dataset | None, query: _Query, progress: ProgressCallback | None
) -> Forecast:
    if query.chance is not None:
        raise ec.SettingError("`chance` applies to symbols: define ranges with `edges` or `bins`")
    if dataset is None and (inputs.options.is_keyed or query.case is not None):
        raise ec.SettingError(
            "a model does not keep the readings of each key: name a file to forecast"
        )
    schema = (inputs.schema if dataset is None else dataset.schema) or InputSchema(numeric=True)

    def forecast_state(state: numeric.NumericState) -> ReadingForecast:
        return _forecast_given(
            state, parse_symbols(query.given, state, inputs.options, schema), query
        )

    if dataset is None or not (dataset.has_sequences or query.case is not None):
        state = learn_inputs(inputs, dataset, progress=progress).state
        return Forecast(readings=forecast_state(state))
    # Each key has its own scale and season, so each is a series of its own.
    initial_state = create_initial_state(inputs, dataset)
    cases = [case for case in dataset.cases if query.case in (None, case.key)]
    if not cases:
        raise InputError(f"there is no case {format_value(query.case)}")
    by_key = {}
    for index, case in enumerate(cases):
        if progress:
            progress("Forecasting", index, len(cases))
        by_key[case.key] = forecast_state(numeric.fold(case.events, initial_state))
    if query.case is not None:
        return Forecast(readings=by_key[query.case])
    return Forecast(readings_by_key=by_key)
