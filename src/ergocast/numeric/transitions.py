"""The pure functions that create numeric states and advance them."""

from collections.abc import Iterable, Iterator

from ..errors import validate_integer
from ._model import NumericModel
from ._readings import Reading, encode_reading, encode_readings
from .state import NumericEstimate, NumericState, get_model

MAX_WINDOW = 2**63 - 1


def start(*, window: int | None = None) -> NumericState:
    """Create the empty numeric state.

    Args:
        window: The maximum length of the history. The state then forecasts from
            its most recent readings alone: between half that many and that many.

    Raises:
        SettingError: `window` is not a positive integer.

    Example:
        >>> start(window=1000)
        <NumericState count=0, window=1000>
    """
    if window is not None:
        window = validate_integer("window", window, 1, MAX_WINDOW)
    return NumericState(NumericModel(window))


def step(state: NumericState, reading: Reading) -> tuple[NumericState, NumericEstimate]:
    """Read one reading, and forecast the one after it.

    Args:
        state: The state before the reading. It does not change.
        reading: A real number, or an `Event` of one. None, NaN or `GAP` is a
            missing reading: one step passes and nothing is learnt. `BEGIN` or
            `END` is a break: the readings before it no longer serve as the context.
            If `Event` times are regular, each absent row counts as a missing reading.

    Returns:
        The next state and its estimate, which also has this reading's `surprise`.

    Raises:
        SymbolError: `reading` is not a number, or is infinite.

    Example:
        >>> state, estimate = step(fold(range(100)), 100)
        >>> round(estimate.mean)
        101
    """
    estimate = _create_estimate(get_model(state), reading, encode_reading(reading, state.count))
    return estimate.state, estimate


def update(state: NumericState, reading: Reading) -> NumericState:
    """Return only the next state of `step`, as `functools.reduce` requires.

    Example:
        >>> from functools import reduce
        >>> reduce(update, [1.5, 2.5], start())
        <NumericState count=2>
    """
    return step(state, reading)[0]


def fold(readings: Iterable[Reading], state: NumericState | None = None) -> NumericState:
    """Return the state after all `readings`, starting from `state` or the empty state.

    Raises:
        SymbolError: A reading is not a number, or is infinite. The error has its index.

    Example:
        >>> fold([7.5] * 50).estimate.mean
        7.5
    """
    model = get_model(start() if state is None else state)
    for reading, value in encode_readings(readings):
        model = model.align(reading)[0].update(value)
    return NumericState(model)


def scan(
    readings: Iterable[Reading], state: NumericState | None = None
) -> Iterator[NumericEstimate]:
    """Lazily yield the estimate after each reading, as `step` gives it.

    Each estimate forecasts the *next* reading. `score_readings` aligns each
    reading with the forecast made before it.

    Example:
        >>> [estimate.state.count for estimate in scan([1.5, None, 2.5])]
        [1, 1, 2]
    """
    return _scan(encode_readings(readings), get_model(start() if state is None else state))


def _scan(pairs: Iterator[tuple[Reading, float]], model: NumericModel) -> Iterator[NumericEstimate]:
    for reading, value in pairs:
        estimate = _create_estimate(model, reading, value)
        model = get_model(estimate.state)
        yield estimate


def _create_estimate(model: NumericModel, reading: Reading, value: float) -> NumericEstimate:
    model, _ = model.align(reading)
    return NumericEstimate(None, NumericState(model.update(value)), model, value)


def freeze(state: NumericState) -> NumericState:
    """Return a state that follows the level and volatility of its readings, but learns nothing.

    Example:
        >>> fold([3.5, 4.5], freeze(fold([1.5, 2.5])))
        <NumericState count=2, frozen>
    """
    return NumericState(get_model(state).freeze())
