"""Online least squares with exponential forgetting and adaptive shrinkage.

The Cholesky factor of the normal equations orthogonalizes the features in their
order. Each orthogonal component is shrunk by how far it stands above the noise,
so a useless feature costs almost nothing. The factor's leading block solves the
regression on the leading features alone, so a shorter row can be forecast too.
"""

from __future__ import annotations

import math
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

FORGETTING_RATE: Final = 0.001
#: Added to the diagonal in proportion to it, so that rounding cannot make a pivot negative.
RELATIVE_RIDGE: Final = 1e-9


@final
class Row:
    """One observation, already weighted. Absent trailing features count as 0."""

    def __init__(self, features: vec[float], target: float, error: float) -> None:
        self.features: Final = features
        self.target: Final = target
        self.error: Final = error


@final
class Regression:
    """The normal equations and their solution. Matrices are lower triangular, row by row."""

    def __init__(
        self, ridge: float, gram: vec[float], moments: vec[float], count: float, loss: float
    ) -> None:
        self.ridge: Final = ridge
        self.gram: Final = gram
        self.moments: Final = moments
        #: The discounted number of rows, and the sum of their squared errors.
        self.count: Final = count
        self.loss: Final = loss
        self.factor: Final = _factorize(gram, len(moments), ridge)
        self.components: Final = _project(self.factor, moments, (loss + 1.0) / (count + 1.0))
        self.weights: Final = _back_substitute(self.factor, self.components, len(moments))

    def predict(self, features: vec[float]) -> float:
        """Return the fitted value of the regression on the first `len(features)` features."""
        weights = self.weights
        if len(features) < len(weights):
            weights = _back_substitute(self.factor, self.components, len(features))
        total = 0.0
        for index in range(len(features)):
            total += weights[index] * features[index]
        return total

    def add_rows(self, rows: list[Row]) -> Regression:
        """Return the regression refitted with `rows`."""
        decay = math.pow(1.0 - FORGETTING_RATE, float(len(rows)))
        gram, moments = multiply(self.gram, decay), multiply(self.moments, decay)
        loss = self.loss * decay
        for row in rows:
            features = row.features
            loss += row.error * row.error
            for i in range(len(features)):
                feature, offset = features[i], _get_offset(i)
                moments[i] += feature * row.target
                for j in range(i + 1):
                    gram[offset + j] += feature * features[j]
        return Regression(self.ridge, gram, moments, self.count * decay + len(rows), loss)


def create_regression(feature_count: i64, ridge: float) -> Regression:
    """Return the regression with no rows, which predicts 0."""
    gram = create_zeros(_get_offset(feature_count))
    return Regression(ridge, gram, create_zeros(feature_count), 0.0, 0.0)


def create_zeros(size: i64) -> vec[float]:
    """Return a new vector of zeros."""
    return vec[float]([0.0] * size)


def multiply(values: vec[float], factor: float) -> vec[float]:
    """Return a new vector of `values` times `factor`."""
    products = create_zeros(len(values))
    for index in range(len(values)):
        products[index] = values[index] * factor
    return products


def _get_offset(row: i64) -> i64:
    return row * (row + 1) >> 1


def _factorize(gram: vec[float], size: i64, ridge: float) -> vec[float]:
    factor = create_zeros(len(gram))
    for i in range(size):
        row = _get_offset(i)
        for j in range(i + 1):
            other_row, total = _get_offset(j), gram[row + j]
            for k in range(j):
                total -= factor[row + k] * factor[other_row + k]
            if j < i:
                factor[row + j] = total / factor[other_row + j]
            else:
                factor[row + i] = math.sqrt(
                    max(total, 0.0) + ridge + RELATIVE_RIDGE * gram[row + i]
                )
    return factor


def _project(factor: vec[float], moments: vec[float], noise_variance: float) -> vec[float]:
    """Return the shrunk coefficient of each orthonormal component."""
    components = create_zeros(len(moments))
    for i in range(len(moments)):
        row, total = _get_offset(i), moments[i]
        for k in range(i):
            total -= factor[row + k] * components[k]
        components[i] = total / factor[row + i]
    for i in range(len(moments)):
        square = components[i] * components[i]
        components[i] *= square / (square + noise_variance)
    return components


def _back_substitute(factor: vec[float], components: vec[float], size: i64) -> vec[float]:
    weights = create_zeros(size)
    for i in range(size - 1, -1, -1):
        total = components[i]
        for k in range(i + 1, size):
            total -= factor[_get_offset(k) + i] * weights[k]
        weights[i] = total / factor[_get_offset(i) + i]
    return weights
