"""Forecast real numbers with the same pure functions that forecast symbols.

Example:
    >>> from ergocast import numeric
    >>> round(numeric.fold(range(100)).estimate.mean)
    100
"""

from ._readings import Reading
from .comparison import NumericScore, score
from .lookahead import ahead, sample
from .scoring import ReadingScores, score_readings
from .state import NumericEstimate, NumericState
from .transitions import fold, freeze, scan, start, step, update

__all__ = [
    "NumericEstimate",
    "NumericScore",
    "NumericState",
    "Reading",
    "ReadingScores",
    "ahead",
    "fold",
    "freeze",
    "sample",
    "scan",
    "score",
    "score_readings",
    "start",
    "step",
    "update",
]
