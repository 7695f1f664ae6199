"""Logarithms and exponentials that are fast on counts and cannot overflow."""

from __future__ import annotations

import math
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

MAX_EXPONENT: Final = 12.0
ODDS_SMOOTHING: Final = 1e-9

LOG_TABLE_SIZE: Final = 2048
_LOG_TABLE: Final = vec[float]([math.log(max(1, count)) for count in range(LOG_TABLE_SIZE)])


def log_count(count: i64) -> float:
    """Return ln(count), or 0 for a count of 0."""
    return _LOG_TABLE[count] if count < LOG_TABLE_SIZE else math.log(float(count))


def log_odds(probability: float) -> float:
    """Return ln(p / (1 − p)), smoothed so that it is finite at 0 and 1."""
    return math.log((probability + ODDS_SMOOTHING) / (1.0 - probability + ODDS_SMOOTHING))


def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def clipped_exp(exponent: float) -> float:
    return math.exp(clip(exponent, MAX_EXPONENT))


def logistic(logit: float) -> float:
    return 1.0 / (1.0 + clipped_exp(-logit))


def compute_age(elapsed: i64, log_frequency: float) -> float:
    """Return a feature for the time since an event, against its mean recurrence time."""
    return (log_count(elapsed) + log_frequency + 1.0) / 2.0
