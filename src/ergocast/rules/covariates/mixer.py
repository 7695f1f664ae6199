"""Multinomial logistic regression on the rows of `Evidence`, learnt by Adagrad.

A feature's weight is the sum of one shared by all last symbols and one of the
last symbol's own. There are two mixers: one reads every row and serves events,
and one reads only the stable rows and serves bare symbols.

The weight of a histogram is never negative. Otherwise the mixer learns to contrast
the counts with the blend's recency, which misleads it once the state is frozen.
"""

from __future__ import annotations

import math
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from .evidence import FIRST_FEATURE, Evidence

EVENT_MIXER: Final = 0
STABLE_MIXER: Final = 1
MIXER_COUNT: Final = 2
# In a weight vector, each feature has for each mixer a weight and its sum of squared gradients.
FEATURE_STRIDE: Final = 2 * MIXER_COUNT

SHARED_LEARNING_RATE: Final = 0.05
SYMBOL_LEARNING_RATE: Final = 0.02
INITIAL_SQUARED_GRADIENT: Final = 1.0


@final
class Prediction:
    """A distribution over the candidates, from the first `row_count` rows of the evidence."""

    def __init__(
        self,
        evidence: Evidence,
        row_count: i64,
        mixer: i64,
        shared_weights: vec[float],
        symbol_weights: vec[float],
    ) -> None:
        width, inputs = evidence.width, evidence.inputs
        logits = inputs[:width]  # with zero weights, the result is the order-1 frequency
        for row in range(row_count):
            offset = FEATURE_STRIDE * evidence.feature_ids[row] + 2 * mixer
            weight = shared_weights[offset] if offset < len(shared_weights) else 0.0
            if offset < len(symbol_weights):
                weight += symbol_weights[offset]
            if row >= FIRST_FEATURE:
                weight = max(weight, 0.0)
            for index in range(width):
                logits[index] += weight * inputs[row * width + index]
        _apply_softmax(logits)
        self.probabilities: Final = logits
        self.mixer: Final = mixer
        self._evidence: Final = evidence
        self._row_count: Final = row_count

    def update_weights(
        self, outcome: i64, shared_weights: vec[float], symbol_weights: vec[float]
    ) -> None:
        """Take a gradient step in place, given the index of the candidate that came."""
        probabilities, evidence = self.probabilities, self._evidence
        width, inputs = evidence.width, evidence.inputs
        for row in range(self._row_count):
            gradient = inputs[row * width + outcome]
            for index in range(width):
                gradient -= probabilities[index] * inputs[row * width + index]
            offset = FEATURE_STRIDE * evidence.feature_ids[row] + 2 * self.mixer
            is_clamped = shared_weights[offset] + symbol_weights[offset] <= 0.0
            if is_clamped and gradient < 0.0 and row >= FIRST_FEATURE:
                continue
            _apply_adagrad(shared_weights, offset, gradient, SHARED_LEARNING_RATE)
            _apply_adagrad(symbol_weights, offset, gradient, SYMBOL_LEARNING_RATE)


def pad_weights(weights: vec[float], feature_count: i64) -> vec[float]:
    """Return `weights` with zeros for the features that it lacks. The caller must own it."""
    while len(weights) < FEATURE_STRIDE * feature_count:
        weights = append(weights, 0.0)
    return weights


def _apply_softmax(logits: vec[float]) -> None:
    max_logit, total = logits[0], 0.0
    for logit in logits:
        max_logit = max(max_logit, logit)
    for index in range(len(logits)):
        logits[index] = math.exp(logits[index] - max_logit)
        total += logits[index]
    for index in range(len(logits)):
        logits[index] /= total


def _apply_adagrad(weights: vec[float], offset: i64, gradient: float, rate: float) -> None:
    squared_sum = weights[offset + 1] + gradient * gradient
    weights[offset + 1] = squared_sum
    weights[offset] += rate * gradient / math.sqrt(INITIAL_SQUARED_GRADIENT + squared_sum)
