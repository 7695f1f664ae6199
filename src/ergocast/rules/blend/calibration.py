"""A log-linear correction of the few likeliest symbols: p(x) ∝ q(x) · exp(w · f(x)).

The links and matches are mixed linearly, so they can only interpolate. This
stage multiplies evidence: the recent residuals of a symbol, and its counts in
the shortest, the longest and the seasonal contexts. It has its own log-loss,
in which q is a constant.
"""

from __future__ import annotations

import math
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from ..._engine.mixture import Mixture
from ..._index.history import History
from .chain import Chain
from .matches import LONG_MATCH_LENGTH, Matches
from .numerics import MAX_EXPONENT, clip, log_count, log_odds
from .parameters import Parameters
from .residuals import Residuals, ResidualSlots
from .search import ContextSearch
from .weights import CALIBRATION_ROW, Gradient, create_zero_features

MAX_CANDIDATES: Final = 6
MAX_LOG_FACTOR: Final = 8.0
ROWS_PER_CANDIDATE: Final = 3
SEASONAL_PRIOR_COUNT: Final = 2.0


@final
class Candidate:
    def __init__(self) -> None:
        self.code: i64 = 0
        self.probability = 0.0  # before the correction, given that a seen symbol comes
        self.factor = 1.0
        self.row: i64 = 0
        self.count_features = create_zero_features()
        self.residual_features = create_zero_features()
        self.side_features = create_zero_features()


@final
class Calibration:
    """Reusable scratch space. With no candidates, it corrects nothing."""

    def __init__(self, search: ContextSearch, matches: Matches, chain: Chain) -> None:
        self._search: Final = search
        self._matches: Final = matches
        self._chain: Final = chain
        self._slots: Final = ResidualSlots()
        self._candidates = vec[Candidate]()  # the first `count` are in use
        self.count: i64 = 0
        self.partition = 1.0  # the sum of probability · factor over all seen symbols

    def clear(self) -> None:
        self.count, self.partition = 0, 1.0

    def load(self, context: History, normalizer: float, parameters: Parameters) -> None:
        """Correct the forecast whose masses sum to 1 / `normalizer` over the seen symbols."""
        self.clear()
        self._select_candidates()
        self._slots.load(context)
        weights = parameters.weights
        first_row: i64 = CALIBRATION_ROW
        if self._search.length >= LONG_MATCH_LENGTH:
            first_row += 2 * ROWS_PER_CANDIDATE
        for index in range(self.count):
            candidate = self._candidates[index]
            self._load_counts(candidate, normalizer, context.get_recent(1))
            features = parameters.residuals.get_features(self._slots, candidate.code)
            candidate.residual_features = features
            row = candidate.row = first_row + ROWS_PER_CANDIDATE if index else first_row
            exponent = weights.dot(row, candidate.count_features) + weights.dot(row + 1, features)
            exponent += weights.dot(row + 2, candidate.side_features)
            candidate.factor = math.exp(clip(exponent, MAX_LOG_FACTOR))
            self.partition += candidate.probability * (candidate.factor - 1.0)

    def get_outcome(self, code: i64) -> tuple[float, float]:
        """Return the probability of a seen symbol (0 for no candidate) and the ratio applied."""
        for index in range(self.count):
            candidate = self._candidates[index]
            if candidate.code == code:
                ratio = candidate.factor / self.partition
                return candidate.probability * ratio, ratio
        return 0.0, 1.0 / self.partition

    def add_to(self, mixture: Mixture, weight: float) -> None:
        for index in range(self.count):
            candidate = self._candidates[index]
            correction = candidate.probability * (candidate.factor - 1.0)
            mixture.add_point(candidate.code, weight * correction)

    def add_gradient(self, gradient: Gradient, code: i64) -> None:
        for index in range(self.count):
            candidate = self._candidates[index]
            outcome = float(i64(candidate.code == code))
            derivative = outcome - candidate.probability * candidate.factor / self.partition
            gradient.add(candidate.row, candidate.count_features, derivative)
            gradient.add(candidate.row + 1, candidate.residual_features, derivative)
            gradient.add(candidate.row + 2, candidate.side_features, derivative)

    def update_residuals(self, residuals: Residuals, code: i64, owner: i64) -> Residuals:
        """Return `residuals` after the seen symbol `code`."""
        residuals = residuals.to_writable(self._slots, owner)
        for index in range(self.count):
            candidate = self._candidates[index]
            outcome = float(i64(candidate.code == code))
            residuals.record(self._slots, candidate.code, candidate.probability, outcome)
        return residuals

    def _select_candidates(self) -> None:
        """Take what the matches predict, then the latest successors, longest context first."""
        chain, links = self._chain, self._chain.links
        self._add_candidate(chain.path.candidate_code)
        self._add_candidate(self._search.code)
        for index in range(chain.trie_link_count, chain.count):
            self._add_candidate(i64(links[index].node.latest))
        max_count = min(MAX_CANDIDATES, links[0].node.distinct)
        for index in range(chain.trie_link_count - 1, -1, -1):
            node = links[index].node
            for rank in range(min(4, node.distinct)):
                if self.count == max_count:
                    return
                self._add_candidate(node.get_recent_successor(rank))

    def _add_candidate(self, code: i64) -> None:
        candidates = self._candidates
        for index in range(self.count):
            if candidates[index].code == code:
                return
        if self.count == len(candidates):
            candidates = self._candidates = append(candidates, Candidate())
        candidates[self.count].code = code
        self.count += 1

    def _load_counts(self, candidate: Candidate, normalizer: float, last_code: i64) -> None:
        """Set the candidate's probability, and the features that its counts give."""
        chain, links, code = self._chain, self._chain.links, candidate.code
        last_index, mass = chain.trie_link_count - 1, chain.base
        frequency = first_log_odds = last_log_odds = single_lift = pair_lift = 0.0
        for index in range(chain.count):
            link = links[index]
            count, total = link.node.get_count(code), link.node.total
            mass = (1.0 - link.gate) * mass + link.gate * link.get_local_probability(code, count)
            if index == 0:
                frequency = float(count) / float(total)
            if index == min(1, last_index):
                first_log_odds = _compute_count_log_odds(count, total)
            if index == last_index:
                last_log_odds = _compute_count_log_odds(count, total)
            elif index == last_index + 1:
                single_lift = _compute_lift(count, frequency * float(total))
            elif index > last_index:
                pair_lift = _compute_lift(count, frequency * float(total))
        candidate.probability = min(1.0, (mass + self._matches.sum_votes(code)) * normalizer)
        logit = clip(log_odds(candidate.probability), MAX_EXPONENT)
        first_excess, last_excess = first_log_odds - logit, last_log_odds - logit
        candidate.count_features = (1.0, logit / 2.0, first_excess / 2.0, last_excess / 2.0)
        is_repeat = float(i64(code == last_code))
        candidate.side_features = (single_lift, pair_lift, math.sqrt(frequency) - 0.5, is_repeat)


def _compute_count_log_odds(count: i64, total: i64) -> float:
    """Return the log odds of the add-½ estimate."""
    return log_count(2 * count + 1) - log_count(2 * (total - count) + 1)


def _compute_lift(count: i64, expected_count: float) -> float:
    return math.log((float(count) + SEASONAL_PRIOR_COUNT) / (expected_count + SEASONAL_PRIOR_COUNT))
