"""The learnt parameters as bytes, so that loading a state only has to index its history."""

from __future__ import annotations

import struct
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from ..._index.history import History
from ..._index.table import create_owner
from .parameters import Parameters
from .periods import MAX_PERIOD
from .residuals import EMPTY_PAGE, PAGE_COUNT, PAGE_SIZE, Residuals
from .season import build_season
from .tracker import MatchTracker
from .weights import WEIGHT_COUNT, Weights

# Change this with anything that alters what is learnt: older caches are then learnt again.
CACHE_TAG: Final = b"blend 2"
MAX_MAGNITUDE: Final = 1e30

# The tag; the tracker's position and two scores; the season's period and start; a bit mask
# of the residual pages in use. Then floats: the regret, the calibration's gain, the tracker's
# mismatches, the weights, their squares, and those pages.
_HEADER: Final = struct.Struct("<7s6Q")
WEIGHTS_START: Final = 3
SQUARES_START: Final = WEIGHTS_START + WEIGHT_COUNT
PAGES_START: Final = SQUARES_START + WEIGHT_COUNT


def encode_cache(parameters: Parameters, regret: float) -> bytes:
    weights, tracker, season = parameters.weights, parameters.tracker, parameters.season
    floats = [regret, parameters.calibration_gain, tracker.mismatches]
    floats += list(weights.values) + list(weights.squares)
    page_mask = 0
    for index in range(PAGE_COUNT):
        page = parameters.residuals.pages[index]
        if page != EMPTY_PAGE:
            page_mask |= 1 << index
            floats += list(page)
    integers = [tracker.position, tracker.score, tracker.change_score]
    header = _HEADER.pack(CACHE_TAG, *integers, season.period, season.start_position, page_mask)
    return header + struct.pack(f"<{len(floats)}d", *floats)


def decode_cache(cache: bytes, history: History) -> tuple[Parameters, float] | None:
    """Return the parameters and the regret, or None if the tag, size or values are invalid."""
    if len(cache) < _HEADER.size or not cache.startswith(CACHE_TAG):
        return None
    integers: list[int] = list(_HEADER.unpack_from(cache)[1:])
    position, score, change_score, period, start_position, page_mask = integers
    page_indices = [index for index in range(PAGE_COUNT) if page_mask >> index & 1]
    float_count = PAGES_START + PAGE_SIZE * len(page_indices)
    if len(cache) != _HEADER.size + 8 * float_count:
        return None
    floats: list[float] = list(struct.unpack_from(f"<{float_count}d", cache, _HEADER.size))
    squares, variances = floats[SQUARES_START:PAGES_START], floats[PAGES_START + 1 :: 2]
    if not (
        max(position, score, change_score, start_position) < int(history.size)
        and period <= MAX_PERIOD
        and all(abs(value) < MAX_MAGNITUDE for value in floats)
        and min(squares + variances) >= 0.0
    ):
        return None

    regret, calibration_gain, mismatches = floats[:WEIGHTS_START]
    pages = vec[vec[float]]([EMPTY_PAGE] * PAGE_COUNT)
    for rank, page_index in enumerate(page_indices):
        start = PAGES_START + PAGE_SIZE * rank
        pages[page_index] = vec[float](floats[start : start + PAGE_SIZE])
    parameters = Parameters(
        Weights(vec[float](floats[WEIGHTS_START:SQUARES_START]), vec[float](squares), 0),
        Residuals(pages, 0),
        calibration_gain,
        MatchTracker(i64(position), i64(score), i64(change_score), mismatches),
        build_season(history, i64(period), i64(start_position), create_owner()),
    )
    return parameters, regret
