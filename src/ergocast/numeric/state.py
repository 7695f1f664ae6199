"""The two values that users hold: a numeric state, and its estimate of the next reading."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, SupportsFloat

from ..errors import SettingError, format_value, validate_proportion
from ..markers import BEGIN, Marker
from ._empirical import build_from_knots, build_from_quantiles, build_from_values
from ._model import NumericModel
from ._quantiles import QuantileFunction
from ._readings import decode_reading

REPORTED_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


class NumericState:
    """Settings and a history of readings, as an immutable value. `start` creates the first.

    States compare and hash by value, pickle, and are safe to share between threads.

    Example:
        >>> from ergocast import numeric
        >>> numeric.fold([20.5, None, 21.0])
        <NumericState count=2>
    """

    __slots__ = ("_model",)

    def __init__(self, model: NumericModel) -> None:
        self._model = model

    @property
    def estimate(self) -> NumericEstimate:
        """The forecast of the next reading."""
        return NumericEstimate(None, self)

    @property
    def count(self) -> int:
        """The number of readings learnt and kept, without missing readings and markers."""
        return self._model.forecaster.count

    @property
    def window(self) -> int | None:
        """The maximum length of the history, or None if it is unbounded."""
        return self._model.window

    @property
    def frozen(self) -> bool:
        """Whether the state has stopped learning."""
        return self._model.frozen

    @property
    def periods(self) -> tuple[int, ...]:
        """The seasonal periods that the forecast uses, in steps: none, one or two."""
        return self._model.forecaster.autoregression.periods

    @property
    def opening(self) -> Marker:
        """The marker to read before unrelated data. It is always `BEGIN`."""
        return BEGIN

    def history(self) -> Iterator[float | Marker]:
        """Iterate over the readings kept, oldest first: `GAP` if missing, `BEGIN` for a break."""
        return map(decode_reading, self._model.forecaster.history)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NumericState):
            return NotImplemented
        first, second = self._model, other._model
        return first is second or (
            hash(self) == hash(other)
            and (first.window, first.frozen) == (second.window, second.frozen)
            and first.clock == second.clock
            # As bytes, so that the NaN of a missing reading equals itself.
            and first.pack_context().tobytes() == second.pack_context().tobytes()
            and first.pack_history().tobytes() == second.pack_history().tobytes()
        )

    def __hash__(self) -> int:
        model = self._model
        context = model.forecaster.autoregression.context
        # Frozen states with one history differ by their context alone.
        summary = context and (context.step_count, context.level, *context.trend.deviations)
        return hash((model.forecaster.checksum, model.window, model.clock, summary))

    def __reduce__(self) -> tuple[Any, ...]:
        from .snapshot import decode_state, encode_state  # snapshot imports this module

        return decode_state, (encode_state(self),)

    def __copy__(self) -> NumericState:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> NumericState:
        return self

    def __repr__(self) -> str:
        fields = [f"count={self.count}"]
        if self.window is not None:
            fields.append(f"window={self.window}")
        if self.frozen:
            fields.append("frozen")
        return f"<NumericState {', '.join(fields)}>"


def get_model(state: NumericState) -> NumericModel:
    """Return the model of `state`, or raise a `SettingError` if it is not a numeric state."""
    if not isinstance(state, NumericState):
        hint = ": use its .state" if isinstance(state, NumericEstimate) else ""
        raise SettingError(f"state must be a NumericState, not {format_value(state)}{hint}")
    return state._model


class NumericEstimate:
    """A probability distribution of a real number, computed when it is first queried.

    Every number is NaN while the state has learnt no reading.

    Example:
        >>> estimate = NumericEstimate.from_values([1, 2, 9], weights=[1, 2, 1])
        >>> estimate.mean, estimate.get_quantile(0.5)
        (3.5, 2.0)
    """

    __slots__ = ("_distribution", "_previous_model", "_state", "_value")

    def __init__(
        self,
        distribution: QuantileFunction | None,
        state: NumericState | None = None,
        previous_model: NumericModel | None = None,
        value: float = math.nan,
    ) -> None:
        self._distribution = distribution
        self._state = state
        self._previous_model = previous_model
        self._value = value

    @classmethod
    def from_values(
        cls, values: Iterable[SupportsFloat], weights: Iterable[SupportsFloat] | None = None
    ) -> NumericEstimate:
        """Create the empirical distribution of `values`.

        Args:
            values: One or more finite numbers, in any order.
            weights: A non-negative weight for each value. By default they are equal.

        Raises:
            SettingError: A number is not finite, the lengths differ, or no weight is positive.
        """
        return cls(build_from_values(values, weights))

    @classmethod
    def from_quantiles(
        cls, levels: Iterable[SupportsFloat], values: Iterable[SupportsFloat]
    ) -> NumericEstimate:
        """Create the distribution that interpolates quantiles linearly and stays within them.

        Args:
            levels: Increasing probabilities from 0 to 1.
            values: The non-decreasing quantile at each level.

        Raises:
            SettingError: A number is out of range or out of order, or the lengths differ.
        """
        return cls(build_from_quantiles(levels, values))

    @property
    def state(self) -> NumericState:
        """The state to continue from.

        Raises:
            AttributeError: The estimate came from `ahead`, or from values or quantiles.
        """
        if self._state is None:
            raise AttributeError("only the estimates of a state, `step` and `scan` have a state")
        return self._state

    @property
    def reading(self) -> float | Marker | None:
        """The reading just read: `GAP` if missing, `BEGIN` for a break, None if there was none."""
        return None if self._previous_model is None else decode_reading(self._value)

    @property
    def prior(self) -> NumericEstimate | None:
        """The forecast that was made for `reading`, at its time; None if there was no reading."""
        return None if self._previous_model is None else NumericState(self._previous_model).estimate

    @property
    def surprise(self) -> float | None:
        """`prior.get_surprise(reading)`, or None if the reading was not scored."""
        if self._previous_model is None:
            return None
        surprise = self._previous_model.get_surprise(self._value)
        return None if math.isnan(surprise) else surprise

    @property
    def mean(self) -> float:
        """The expected value."""
        distribution = self._get_distribution()
        return math.nan if distribution is None else distribution.get_mean()

    def get_quantile(self, level: float) -> float:
        """Return the least value whose cumulative probability reaches `level`.

        Raises:
            SettingError: `level` is not above 0 and below 1.
        """
        level, distribution = validate_proportion("level", level), self._get_distribution()
        return math.nan if distribution is None else distribution.get_quantile(level)

    def get_quantiles(self, levels: Iterable[float] = REPORTED_LEVELS) -> dict[float, float]:
        """Return a mapping from each of `levels` to its quantile."""
        return {level: self.get_quantile(level) for level in levels}

    def get_probability_below(self, value: SupportsFloat) -> float:
        """Return the probability of a number less than `value`."""
        number, distribution = float(value), self._get_distribution()
        if distribution is None or math.isnan(number):
            return math.nan
        return distribution.get_probability_below(number)

    def get_surprise(self, value: SupportsFloat) -> float:
        """Return −log₂ of the probability of a number as extreme as `value`, on either side.

        The result is in bits whatever the unit of the readings. It is 0 at the
        median, and exceeds b with a probability of about 2⁻ᵇ or less.
        """
        number, distribution = float(value), self._get_distribution()
        if distribution is None or math.isnan(number):
            return math.nan
        return distribution.get_surprise(number)

    def to_dict(self) -> dict[str, Any]:
        """Return `mean` and five `quantiles`, keyed by level, for JSON. NaN becomes None."""
        if self._get_distribution() is None:
            return {"mean": None, "quantiles": dict.fromkeys(map(str, REPORTED_LEVELS))}
        quantiles = {str(level): value for level, value in self.get_quantiles().items()}
        return {"mean": self.mean, "quantiles": quantiles}

    def _get_distribution(self) -> QuantileFunction | None:
        if self._state is None:
            return self._distribution
        return self._state._model.forecaster.get_forecast()

    def _get_knots(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        distribution = self._get_distribution()
        if distribution is None:
            return (), ()
        return tuple(distribution.levels), tuple(distribution.values)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NumericEstimate):
            return NotImplemented
        return self._get_knots() == other._get_knots()

    def __hash__(self) -> int:
        return hash(self._get_knots())

    def __reduce__(self) -> tuple[Any, ...]:
        if self._state is None:
            return _restore_from_knots, self._get_knots()
        previous = None if self._previous_model is None else NumericState(self._previous_model)
        return _restore_from_states, (self._state, previous, self._value)

    def __repr__(self) -> str:
        low, high = self.get_quantile(0.05), self.get_quantile(0.95)
        return f"<NumericEstimate mean={self.mean:.4g}, 90% from {low:.4g} to {high:.4g}>"


def _restore_from_knots(levels: tuple[float, ...], values: tuple[float, ...]) -> NumericEstimate:
    return NumericEstimate(build_from_knots(levels, values) if levels else None)


def _restore_from_states(
    state: NumericState, previous: NumericState | None, value: float
) -> NumericEstimate:
    return NumericEstimate(None, state, None if previous is None else previous._model, value)
