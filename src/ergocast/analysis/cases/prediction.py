"""The rest of the current sequence: its remaining symbols, outcome and remaining time.

These forecasts come from the ended sequences in the state's history: see `model`.
NumPy is imported, and that model fitted, at the first call for a learnt state.
All of its frozen branches then share the model.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypeVar

from ..._engine.model import Model
from ...errors import SettingError, validate_integer
from ...estimate import Distribution
from ...markers import Marker
from ...state import State, get_model
from ..lookahead import sample

if TYPE_CHECKING:
    from ...numeric import NumericEstimate
    from .forest import FeatureTable
    from .futures import Futures
    from .model import CaseModel

S = TypeVar("S")

SAMPLE_COUNT = 64


def predict_continuation(state: State[S], *, max_length: int, seed: int = 0) -> list[S | Marker]:
    """Return the remaining symbols that are expected to be closest to the truth, by edit distance.

    Unlike the most probable symbol taken repeatedly, this does not get stuck in a loop.

    Args:
        state: A state that has read the start of a sequence.
        max_length: The most symbols to return.
        seed: If no sequence has ended yet, the futures are drawn by `sample`, from this seed.

    Returns:
        `max_length` symbols, or fewer if the last is `END`.

    Raises:
        SettingError: If an argument is out of range, or the state has no estimate.

    Example:
        >>> import ergocast as ec
        >>> model = ec.freeze(ec.fold_sequences(["abc", "abc", "ad"]))
        >>> predict_continuation(ec.update(model, "a"), max_length=10)
        ['b', 'c', END]
    """
    from .consensus import find_consensus

    max_length = validate_integer("max_length", max_length, 0)
    first_seed = validate_integer("seed", seed, 0) * SAMPLE_COUNT
    case_model = get_case_model(state)
    if case_model is not None:
        return _sample_futures(state, case_model).find_continuation(max_length)
    alphabet = get_model(state).alphabet
    seeds = range(first_seed, first_seed + SAMPLE_COUNT)
    samples = [tuple(map(alphabet.get_code, sample(state, max_length, seed=s))) for s in seeds]
    return list(map(alphabet.get_symbol, find_consensus(samples)))


def predict_outcome(state: State[S]) -> Distribution[S]:
    """Return the distribution of the current sequence's last symbol before `END`.

    Args:
        state: A state that has learnt ended sequences, and read the start of another.

    Returns:
        A probability for every known symbol but `END`: 0 if no similar sequence ended with it.

    Raises:
        SettingError: If no sequence has ended.

    Example:
        >>> import ergocast as ec
        >>> model = ec.freeze(ec.fold_sequences(["abc", "abc", "abc", "ad"]))
        >>> predict_outcome(ec.update(model, "a")).top(2)
        [('c', 0.75), ('d', 0.25)]
    """
    futures = _sample_futures(state, _require_case_model(state))
    zeros: dict[Any, float] = {s: 0.0 for s in state.alphabet if not isinstance(s, Marker)}
    return Distribution(zeros | futures.compute_outcome().to_dict())


def predict_remaining_time(state: State[S]) -> NumericEstimate:
    """Return the distribution of the seconds from the latest event to the sequence's last symbol.

    Args:
        state: A blend that has learnt ended sequences of events with times, and read the
            start of another. Before its first event, the result is its whole duration.

    Returns:
        An estimate with `mean` and `get_quantile`. The median has the least absolute error.

    Raises:
        SettingError: If no sequence with times has ended, or the rule ignores times.

    Example:
        >>> import ergocast as ec
        >>> case = [ec.Event("open", time=0), ec.Event("close", time=60)]
        >>> model = ec.freeze(ec.fold_sequences([case], ec.start(rule="blend")))
        >>> predict_remaining_time(ec.update(model, ec.Event("open", time=500))).get_quantile(0.5)
        60.0
    """
    from ...numeric import NumericEstimate

    if not get_model(state).settings.uses_events:
        raise SettingError("only the blend keeps times: start with rule='blend'")
    case_model = _require_case_model(state)
    if not case_model.has_times:
        raise SettingError("no ended sequence has times: learn `Event(symbol, time=...)`")
    [seconds] = case_model.sample_remaining_times(_encode_state(state, case_model))
    return NumericEstimate.from_values(seconds)


def get_case_model(state: State[Any]) -> CaseModel | None:
    """Return the cached model of the state's ended sequences, or None if there are none."""
    return get_model(state).get_derived(_fit_history)


def _require_case_model(state: State[Any]) -> CaseModel:
    case_model = get_case_model(state)
    if case_model is None:
        raise SettingError("no sequence has ended: learn some with `fold_sequences`")
    return case_model


def _fit_history(model: Model) -> CaseModel | None:
    from .model import fit_case_model

    if model.alphabet.end_code < 0:
        return None
    return fit_case_model(State(model).history(), model.learner.get_context_length())


def _sample_futures(state: State[Any], case_model: CaseModel) -> Futures:
    [futures] = case_model.sample_futures(_encode_state(state, case_model))
    return futures.match_estimate(state.estimate)


def _encode_state(state: State[Any], case_model: CaseModel) -> FeatureTable:
    from .prefixes import Prefix

    model = get_model(state)
    codes = model.get_context().get_suffix(case_model.encoder.depth).tail
    prefixes = [Prefix(model.alphabet.get_symbol(int(code))) for code in codes]
    if (context := model.events.context) is not None:
        times = context.start_time, context.previous_time, context.last_time
        start_time, previous_time, last_time = (math.nan if t is None else t for t in times)
        prefixes[-1] = Prefix(
            prefixes[-1].symbol,
            start_time,
            previous_time,
            last_time,
            context.utc_offset,
            context.covariates,
        )
    return case_model.encoder.encode(prefixes).select(slice(-1, None))
