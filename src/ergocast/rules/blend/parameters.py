"""Everything that the blend has learnt besides its trie."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import mypyc_attr

from .residuals import EMPTY_RESIDUALS, Residuals
from .season import NO_SEASON, Season
from .tracker import NO_TRACKER, MatchTracker
from .weights import WEIGHT_COUNT, Weights


@final
@mypyc_attr(free_list_len=1)
class Parameters:
    def __init__(
        self,
        weights: Weights,
        residuals: Residuals,
        calibration_gain: float,
        tracker: MatchTracker,
        season: Season,
    ) -> None:
        self.weights: Final = weights
        self.residuals: Final = residuals
        self.calibration_gain: Final = calibration_gain  # a moving average, in nats a symbol
        self.tracker: Final = tracker
        self.season: Final = season

    def with_tracker(self, tracker: MatchTracker) -> Parameters:
        return Parameters(self.weights, self.residuals, self.calibration_gain, tracker, self.season)

    def with_season(self, season: Season) -> Parameters:
        if season is self.season:
            return self
        return Parameters(self.weights, self.residuals, self.calibration_gain, self.tracker, season)


def create_parameters(prior_weights: list[float]) -> Parameters:
    """Return the parameters before any data."""
    weights = Weights(vec[float](prior_weights), vec[float]([0.0] * WEIGHT_COUNT), 0)
    return Parameters(weights, EMPTY_RESIDUALS, 0.0, NO_TRACKER, NO_SEASON)
