"""The blend's weights, and the Adagrad step that learns them.

Features come in tuples of four, which mypyc keeps unboxed, and each tuple has a
row of four weights. All contexts of one kind share their rows, which is why the
weights adapt within a few hundred symbols. `priors` lists the rows in order.
"""

from __future__ import annotations

import math
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

Features = tuple[float, float, float, float]
ROW_SIZE: Final = 4

# The first row of each kind of link, of each kind of match, and of the calibration.
ROOT_LINK_ROW: Final = 0
FIRST_LINK_ROW: Final = 6
BRANCHING_LINK_ROW: Final = 12
SEASONAL_LINK_ROW: Final = 18
DETERMINISTIC_LINK_ROW: Final = 24
SHORT_MATCH_ROW: Final = 27
LONG_MATCH_ROW: Final = 29
TRACKED_MATCH_ROW: Final = 31
NOVELTY_ROW: Final = 33
CALIBRATION_ROW: Final = 34
ROW_COUNT: Final = 46
WEIGHT_COUNT: Final = ROW_SIZE * ROW_COUNT

LEARNING_RATE: Final = 0.18
CALIBRATION_LEARNING_RATE: Final = 0.04
SQUARES_OFFSET: Final = 0.5  # damps the first steps
CALIBRATION_SQUARES_OFFSET: Final = 4.0
SQUARES_DECAY: Final = 0.9997  # keeps the steps from vanishing, for sources that drift


@final
class Gradient:
    """The derivative of a log-likelihood with respect to each weight."""

    def __init__(self) -> None:
        self.values: Final = vec[float]([0.0] * WEIGHT_COUNT)

    def add(self, row: i64, features: Features, derivative: float) -> None:
        """Accumulate, given the `derivative` with respect to `Weights.dot(row, features)`."""
        values, start = self.values, ROW_SIZE * row
        values[start] += derivative * features[0]
        values[start + 1] += derivative * features[1]
        values[start + 2] += derivative * features[2]
        values[start + 3] += derivative * features[3]


@final
class Weights:
    """Persistent in the same way as a table: only `owner` writes in place."""

    def __init__(self, values: vec[float], squares: vec[float], owner: i64) -> None:
        self.values: Final = values
        self.squares: Final = squares  # decayed sums of squared derivatives
        self._owner: Final = owner

    def dot(self, row: i64, features: Features) -> float:
        values, start = self.values, ROW_SIZE * row
        return (values[start] * features[0] + values[start + 1] * features[1]) + (
            values[start + 2] * features[2] + values[start + 3] * features[3]
        )

    def apply_gradient(self, gradient: Gradient, owner: i64) -> Weights:
        """Return the weights after one step of gradient ascent."""
        weights = self if self._owner == owner else Weights(self.values[:], self.squares[:], owner)
        boundary: i64 = ROW_SIZE * CALIBRATION_ROW
        weights._ascend(gradient, 0, boundary, LEARNING_RATE, SQUARES_OFFSET)
        weights._ascend(
            gradient, boundary, WEIGHT_COUNT, CALIBRATION_LEARNING_RATE, CALIBRATION_SQUARES_OFFSET
        )
        return weights

    def _ascend(
        self, gradient: Gradient, start: i64, stop: i64, rate: float, squares_offset: float
    ) -> None:
        derivatives, values, squares = gradient.values, self.values, self.squares
        for index in range(start, stop):
            derivative = derivatives[index]
            if derivative != 0.0:
                sum_of_squares = SQUARES_DECAY * squares[index] + derivative * derivative
                squares[index] = sum_of_squares
                values[index] += rate * derivative / math.sqrt(sum_of_squares + squares_offset)


def create_zero_features() -> Features:
    # A function, since mypyc 2.5 leaves a `Final` tuple of floats unset.
    return 0.0, 0.0, 0.0, 0.0
