"""An `Anomaly` from the event and the check that failed: its forecast, and its reason in words."""

import math
from datetime import timedelta
from typing import Any

from ..._engine.model import Model
from ..._engine.updates import fold_model
from ...errors import format_value
from ...markers import END, GAP
from ...state import State
from .calibration import Calibration
from .counts import count_symbols
from .delays import DelayTable, list_delays
from .findings import Anomaly
from .order import OrderEvidence, collect_evidence, score_order
from .profile import Profile, SequenceScores
from .segments import Segment

EXPECTED_COUNT = 3
MAX_LISTED_DIFFERENCES = 2


def _format_seconds(seconds: float) -> str:
    if seconds < 60 or seconds > timedelta.max.total_seconds() / 2:
        return f"{seconds:.3g} s"
    return str(timedelta(seconds=round(seconds)))


def _forecast_others(model: Model, symbol: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Return the context of the forecast of `model`, and its likeliest symbols but `symbol`."""
    state: State[Any] = State(model)
    estimate = state.estimate
    return estimate.context, tuple(estimate.top(EXPECTED_COUNT, exclude=[symbol]))


def explain_order(model: Model, symbol: Any, evidence: OrderEvidence | None = None) -> Anomaly:
    """Explain a new symbol, or a known one that is rare. The result has no score or location.

    `model` is at the context before `symbol`, and gives the evidence unless that is passed.
    """
    surprise, length, total, count = evidence or collect_evidence(model, symbol)
    if count < 0 and symbol is not END:
        context, expected = _forecast_others(model, symbol)
        return Anomaly(0, 0, 0.0, symbol, surprise, context, expected, "new", "never seen before")
    if length == 0:
        context, expected = _forecast_others(model, symbol)
        reason = f"seen in {max(0, count):,} of {total:,} events"
    else:
        context = model.get_recent_symbols(length)
        expected = _forecast_others(fold_model(model.freeze(), [GAP, *context]), symbol)[1]
        reason = f"followed this context {max(0, count):,} of {total:,} times"
    return Anomaly(0, 0, 0.0, symbol, surprise, context, expected, "order", reason)


def explain_delay(
    delays: DelayTable, pair: tuple[Any, Any], delay: float, surprise: float, is_held_out: bool
) -> Anomaly:
    """Explain the late arrival of the second symbol of `pair`. No other symbol is expected."""
    mean = delays.compute_mean_and_limit(*pair, delay, is_held_out)[0]
    reason = f"came after {_format_seconds(delay)}; the mean is {_format_seconds(mean)}"
    return Anomaly(0, 0, 0.0, pair[1], surprise, pair[:1], (), "delay", reason)


def explain_silence(model: Model, last_symbol: Any, silence: float) -> Anomaly:
    """Explain a key that stopped. `model` has read `last_symbol`."""
    reason = f"no event followed for at least {_format_seconds(silence)}"
    expected = _forecast_others(model, END)[1]
    return Anomaly(0, 0, 0.0, last_symbol, 0.0, (), expected, "silence", reason)


def _explain_counts(
    model: Model, sequence: Segment, nearest: dict[Any, int], is_whole: bool
) -> tuple[int, Anomaly]:
    symbols, counts = sequence.symbols, count_symbols(sequence.symbols)
    differences = {
        symbol: math.log1p(counts.get(symbol, 0)) - math.log1p(nearest.get(symbol, 0))
        for symbol in [*counts, *sorted(nearest.keys() - counts.keys(), key=repr)]
    }
    listed = sorted(
        (symbol for symbol, value in differences.items() if value > 0 or (is_whole and value < 0)),
        key=lambda symbol: -abs(differences[symbol]),
    )[:MAX_LISTED_DIFFERENCES]
    observed = " and ".join(f"{counts.get(each, 0):,} × {format_value(each)}" for each in listed)
    normal = " and ".join(f"{nearest.get(each, 0):,}" for each in listed)
    index = max(sequence.list_event_indices(), key=lambda i: (symbols[i] == listed[0], i))
    surprise = score_order(fold_model(model, symbols[:index]), symbols[index])
    reason = f"has {observed}; the nearest normal sequence has {normal}"
    return index, Anomaly(0, 0, 0.0, symbols[index], surprise, (), (), "counts", reason)


def explain_sequence_order(
    model: Model, symbols: list[Any], index: int, silence: float | None
) -> tuple[int, Anomaly]:
    """Explain the order score at `index`, and return the index of the event to report."""
    before = fold_model(model, symbols[:index])
    if symbols[index] is not END or index == 0:
        return index, explain_order(before, symbols[index])
    # An END has no record of its own, so it is located at the last event.
    if silence is None:
        return index - 1, explain_order(before, END)
    return index - 1, explain_silence(before, symbols[index - 1], silence)


def explain_delay_or_counts(
    profile: Profile,
    calibration: Calibration,
    model: Model,
    sequence: Segment,
    scores: SequenceScores,
    is_whole: bool,
    *,
    is_held_out: bool,
) -> tuple[int, Anomaly]:
    """Explain an anomalous sequence whose order is normal, and return the index of its event."""
    symbols = sequence.symbols
    if scores.delay > calibration.delay_threshold:
        index = scores.delay_index
        before, delay = fold_model(model, symbols[:index]), list_delays(sequence)[index]
        pair = symbols[index - 1], symbols[index]
        return index, explain_delay(
            profile.delays, pair, delay, score_order(before, pair[1]), is_held_out
        )
    nearest = profile.counts.find_nearest(count_symbols(symbols), is_whole, is_held_out)[1]
    return _explain_counts(model, sequence, nearest, is_whole)
