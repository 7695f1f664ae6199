"""Detection of a period: a lag at which symbols agree more often than at shorter ones."""

from __future__ import annotations

import math
from typing import Final

from librt.vecs import vec
from mypy_extensions import i32, i64

from ..._index.history import BEGIN_CODE, History

MAX_PERIOD: Final = 512
MAX_SHORT_PERIOD: Final = 16  # a Markov chain can mimic these, so their multiples must agree too
MIN_CYCLE_COUNT: Final = 3

MIN_DETECTION_LENGTH: Final = 128
DETECTION_INTERVAL: Final = 1 << 15  # also the number of recent codes that are examined
SAMPLE_COUNT: Final = 2048

MIN_PROMINENCE: Final = 3.5  # in standard deviations, in each half of the examined codes
# How much more prominent a period must be to replace the current one, or a much shorter one.
HYSTERESIS: Final = 1.2
# A lag with less than this share of the usual disagreements is a plain repeat. Contexts and
# matches predict those, and a season would only overrule them at the rare exceptions.
MIN_DISAGREEMENT_RATIO: Final = 0.05


def is_detection_due(symbol_count: i64) -> bool:
    """Return whether `symbol_count` is a power of two or a multiple of the interval."""
    is_round = symbol_count & symbol_count - 1 == 0 or symbol_count % DETECTION_INTERVAL == 0
    return is_round and symbol_count >= MIN_DETECTION_LENGTH


def detect_period(history: History, current_period: i64) -> i64:
    """Return the period of the current sequence, or 0 if it has none."""
    codes = _get_current_sequence(history)
    if len(codes) < MIN_DETECTION_LENGTH:
        return 0
    max_lag = min(MAX_PERIOD, len(codes) // MIN_CYCLE_COUNT)
    middle = (max_lag + len(codes)) // 2
    first_half = _compute_prominences(codes, max_lag, middle, max_lag)
    second_half = _compute_prominences(codes, middle, len(codes), max_lag)
    period: i64 = 0
    best_prominence = MIN_PROMINENCE
    for lag in range(2, max_lag + 1):
        prominence = min(first_half[lag], second_half[lag])
        if lag == current_period:
            prominence *= HYSTERESIS
        is_much_longer = period > 0 and 2 * lag > 3 * period
        if prominence > (HYSTERESIS * best_prominence if is_much_longer else best_prominence):
            period, best_prominence = lag, prominence
    return period


def _get_current_sequence(history: History) -> vec[i32]:
    codes = history.get_range(max(0, history.size - DETECTION_INTERVAL), history.size)
    start = len(codes)
    while start > 0 and codes[start - 1] != BEGIN_CODE:
        start -= 1
    return codes[start:]


def _compute_prominences(codes: vec[i32], start: i64, stop: i64, max_lag: i64) -> vec[float]:
    """Return, by lag, how far agreement exceeds both its mean and its least earlier value."""
    stride = 2 * (stop - start) // SAMPLE_COUNT | 1
    agreements = vec[i64]([0] * (max_lag + 1))
    sample_count: i64 = 0
    position = start
    while position < stop:
        code = codes[position]
        for lag in range(1, max_lag + 1):
            agreements[lag] += i64(codes[position - lag] == code)
        sample_count += 1
        position += stride

    mean = float(sum(agreements)) / float(max_lag)
    deviation = math.sqrt(mean * (1.0 - mean / float(sample_count)) + 1.0)
    prominences = vec[float]([0.0] * (max_lag + 1))
    disagreement_count = float(sample_count - max(agreements))
    if disagreement_count < MIN_DISAGREEMENT_RATIO * (float(sample_count) - mean):
        return prominences
    trough = agreements[1]
    for lag in range(2, max_lag + 1):
        peak = agreements[lag]
        if lag <= MAX_SHORT_PERIOD:
            for multiple in range(2, min(4, max_lag // lag) + 1):
                peak = min(peak, agreements[multiple * lag])
        prominences[lag] = (float(peak) - max(float(trough), mean)) / deviation
        trough = min(trough, agreements[lag])
    return prominences
