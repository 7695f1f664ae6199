"""Which times and covariates moved a forecast, by comparison with earlier sequences."""

from collections.abc import Iterator
from typing import TypeVar

import attrs

from ..._index.history import FIRST_SYMBOL_CODE
from ...errors import SettingError, format_value
from ...events import CovariateValue
from ...markers import Marker
from ...state import State, get_model
from .context import NO_TRACK, CovariateTrack, EventContext, Timing

S = TypeVar("S")

MAX_ALTERNATIVES = 8


@attrs.frozen
class CovariateEffect:
    """How far one covariate, or one aspect of the time, moved a symbol's probability.

    Attributes:
        name: The covariate's name. If `is_time`, one of "delay" (since the previous event),
            "elapsed" (since the first event) and "time" (hour, weekday and date).
        value: The covariate's latest value, or None if it has none. If `is_time`, seconds.
        effect: The probability, minus its mean under the values of earlier events.
        is_time: Whether this describes the time, and not a covariate.
    """

    name: str
    value: CovariateValue
    effect: float
    is_time: bool = False


def explain_covariates(state: State[S], symbol: S | Marker | None = None) -> list[CovariateEffect]:
    """Return the effect of each covariate, and of the time, on the forecast of `symbol`.

    Each is replaced in turn by its values at up to 8 earlier events that had
    the current last symbol. An effect describes the model, and not a cause.

    Args:
        state: The state whose forecast is explained.
        symbol: A known symbol. By default, the most probable one.

    Returns:
        The nonzero effects, largest magnitude first. Empty if the sequence has no event.

    Raises:
        SettingError: If `symbol` is not in the alphabet.

    Example:
        >>> import ergocast as ec
        >>> cases = [
        ...     [ec.Event("open", covariates={"tier": tier}), action]
        ...     for tier, action in [("gold", "call"), ("basic", "mail"), ("basic", "mail")] * 50
        ... ]
        >>> state = ec.freeze(ec.fold_sequences(cases, ec.start(rule="blend")))
        >>> state = ec.fold([ec.BEGIN, ec.Event("open", covariates={"tier": "gold"})], state)
        >>> [(each.name, each.value) for each in explain_covariates(state, "call")]
        [('tier', 'gold')]
    """
    model = get_model(state)
    if symbol is not None and model.alphabet.get_code(symbol) < FIRST_SYMBOL_CODE:
        raise SettingError(f"symbol must be in the alphabet, but {format_value(symbol)} is not")
    context, correction = model.events.context, model.get_correction()
    if context is None or correction is None:
        return []
    covariate_model = model.events.covariate_model
    sample = covariate_model.get_statistics(context.last_code).contexts
    if not sample:
        return []
    count = min(len(sample), MAX_ALTERNATIVES)
    sample = tuple(sample[index * len(sample) // count] for index in range(count))
    code = model.alphabet.get_code(state.estimate.top()[0][0] if symbol is None else symbol)
    change = correction.compute_change(code)

    def compute_effect(alternatives: list[EventContext]) -> float:
        size, total = model.alphabet.size, 0.0
        for other in alternatives:
            if other is not context:
                total += change - covariate_model.correct(
                    correction.base, other, size
                ).compute_change(code)
        return total / len(alternatives)

    values = context.covariates
    effects = [
        CovariateEffect(name, value, compute_effect(alternatives), is_time=True)
        for name, value, alternatives in _vary_timing(context, sample)
    ]
    for column in covariate_model.columns:
        alternatives = [_replace_track(context, column.name, other) for other in sample]
        effect = compute_effect(alternatives)
        effects.append(CovariateEffect(column.name, values.get(column.name), effect))
    return sorted((each for each in effects if each.effect), key=lambda each: -abs(each.effect))


def _vary_timing(
    context: EventContext, sample: tuple[EventContext, ...]
) -> Iterator[tuple[str, float | None, list[EventContext]]]:
    """Yield the name and value of each aspect of the time, with contexts that differ in it."""
    own = context.timing
    others = [other.timing for other in sample if other.timing is not None]
    if own is None or not others:
        return
    delays = [Timing(own.local_time, own.elapsed, t.delay, t.previous_delay) for t in others]
    ages = [Timing(own.local_time, t.elapsed, own.delay, own.previous_delay) for t in others]
    dates = [Timing(t.local_time, own.elapsed, own.delay, own.previous_delay) for t in others]
    yield "delay", own.delay, [_replace_timing(context, timing) for timing in delays]
    yield "elapsed", own.elapsed, [_replace_timing(context, timing) for timing in ages]
    yield "time", context.last_time, [_replace_timing(context, timing) for timing in dates]


def _replace_timing(context: EventContext, timing: Timing) -> EventContext:
    result = context.copy()
    result.timing = timing
    return result


def _replace_track(context: EventContext, name: str, other: EventContext) -> EventContext:
    """Return `context` with the value, old value and age that covariate `name` has in `other`."""
    own, track = context.tracks.get(name, NO_TRACK), other.tracks.get(name, NO_TRACK)
    if own.value == track.value and own.previous_value is track.previous_value is None:
        return context  # the same constant
    start = track.start + context.length - other.length
    track = CovariateTrack(
        track.value, track.value_hash, track.previous_value, track.previous_hash, start
    )
    result = context.copy()
    result.tracks = context.tracks | {name: track}
    return result
