"""The blend's forecast q after one context, and what it learns from the outcome.

    mass(x) = (p_chain(x) + votes(x)) / (1 + all votes)

The mass that this leaves to unseen symbols is recalibrated as the novelty. The
seen symbols share the rest, in the proportions that `calibration` corrects.
"""

from __future__ import annotations

import math
from typing import Final, final

from mypy_extensions import i64

from ..._engine.mixture import Mixture
from ..._index.history import History
from ..._index.node import NO_NODE
from ..._index.trie import Trie
from .calibration import MAX_CANDIDATES, Calibration
from .chain import Chain
from .matches import Matches
from .numerics import MAX_EXPONENT, clip, log_count, logistic
from .parameters import Parameters
from .search import ContextSearch
from .tracker import NO_TRACKER
from .weights import NOVELTY_ROW, Gradient, Weights, create_zero_features

# At first every step trains the weights. Later only a sample does, which falls to this share.
MIN_SAMPLING_RATE: Final = 0.125
FULL_SAMPLING_COUNT: Final = 8192.0
SAMPLE_BLOCK_BITS: Final = 6  # steps are sampled in runs, so that the residuals see neighbours
GOLDEN_RATIO_STEP: Final = 40503  # its multiples, modulo 2¹⁶, follow no period of the data
MIN_ERROR: Final = 0.005  # a forecast that missed by less takes no gradient step

# Outside the sample, the calibration runs only while it gains this many nats a symbol.
MIN_CALIBRATION_GAIN: Final = 0.001
GAIN_UPDATE_RATE: Final = 1.0 / 4096.0

# Below this, new symbols are not made less likely still: the first would cost without bound.
MIN_NOVELTY: Final = 1e-5


@final
class Forecast:
    """Reusable scratch space, for one thread at a time. Load `search`, and then `weigh` it."""

    def __init__(self, depth: i64, declared_size: i64) -> None:
        self._declared_size: Final = declared_size
        self.search: Final = ContextSearch(depth)
        self._matches: Final = Matches(self.search)
        self._chain: Final = Chain(self.search)
        self._calibration: Final = Calibration(self.search, self._matches, self._chain)
        self.is_current = False  # whether it is loaded for the end of its learner's history
        self._root = NO_NODE
        self._last_code: i64 = 0
        self._is_sampled = False
        self._normalizer = 1.0  # of the masses of the seen symbols
        self._novelty = 0.0  # the probability of any unseen symbol
        self._novelty_features = create_zero_features()

    def weigh(self, trie: Trie, context: History, parameters: Parameters) -> None:
        """Compute the forecast. The trie must hold at least one symbol.

        Recency, residuals and the tracked match describe the end of the trie's own
        history, so they are used only if that is the context.
        """
        matches, chain, weights = self._matches, self._chain, parameters.weights
        is_current = context is trie.history
        self._root, self._last_code = trie.root, context.get_recent(1)
        self._is_sampled = _is_sampled(trie.root.total)
        matches.load(trie, context, parameters.tracker if is_current else NO_TRACKER, weights)

        # The base gives everything to the unseen symbols or, if none is left, is uniform.
        has_unseen = self._declared_size != trie.root.distinct
        base = 0.0 if has_unseen else 1.0 / float(self._declared_size)
        chain.reset(trie, matches.tracked_code or self.search.code, base, is_current)
        chain.add_trie_links(weights)
        if parameters.season.period > 0:
            chain.add_seasonal_links(parameters.season, context, weights)

        escape = chain.escape if has_unseen else 0.0
        self._normalizer = 1.0 / (1.0 + matches.total_vote - escape)
        self._novelty = self._compute_novelty(weights) if has_unseen else 0.0
        is_calibrated = self._is_sampled or parameters.calibration_gain > MIN_CALIBRATION_GAIN
        if is_current and is_calibrated:
            self._calibration.load(context, self._normalizer, parameters)
        else:
            self._calibration.clear()
        self.is_current = is_current

    def to_mixture(self) -> Mixture:
        chain, matches = self._chain, self._matches
        mixture = Mixture(chain.count + 1, 4 * chain.count + matches.count + MAX_CANDIDATES)
        seen_mass = (1.0 - self._novelty) / self._calibration.partition
        weight = seen_mass * self._normalizer
        if self._declared_size > self._root.distinct:
            # This term takes the floor back from the seen symbols. It must come first, or
            # rounding would cancel the smallest probabilities along with the floor.
            mixture.floor = self._novelty / float(self._declared_size - self._root.distinct)
            mixture.add_term(self._root, 0.0, -mixture.floor)
        else:
            mixture.floor, mixture.unseen = weight * chain.escape * chain.base, self._novelty
        max_link_weight = chain.add_to(mixture, weight)
        matches.add_to(mixture, weight)
        if weight * matches.total_vote > max_link_weight:
            matches.propose_contexts(mixture, weight)
        self._calibration.add_to(mixture, seen_mass)
        return mixture

    def compute_gradient(self, code: i64) -> Gradient:
        """Return the gradient for the outcome `code`, of each stage's own log-likelihood."""
        gradient, is_seen = Gradient(), self._root.get_count(code) > 0
        base = self._chain.base if is_seen else 1.0
        mass = self._chain.add_gradient(gradient, code, base, self._matches.sum_votes(code))
        self._matches.add_gradient(gradient, code, mass)
        if not is_seen or self._novelty > MIN_NOVELTY:
            outcome = 0.0 if is_seen else 1.0
            gradient.add(NOVELTY_ROW, self._novelty_features, outcome - self._novelty)
        if is_seen:
            self._calibration.add_gradient(gradient, code)
        return gradient

    def learn(self, parameters: Parameters, code: i64, owner: i64) -> Parameters:
        """Return `parameters` after `code`, except that the season has not counted it."""
        weights, residuals = parameters.weights, parameters.residuals
        probability, gain = 0.0, parameters.calibration_gain
        if self._calibration.count > 0 and self._root.get_count(code) > 0:
            probability, ratio = self._calibration.get_outcome(code)
            gain += GAIN_UPDATE_RATE * (math.log(ratio) - gain)
            residuals = self._calibration.update_residuals(residuals, code, owner)
        if self._is_sampled and 1.0 - (1.0 - self._novelty) * probability > MIN_ERROR:
            weights = weights.apply_gradient(self.compute_gradient(code), owner)
        tracker = self._matches.tracker
        if tracker.position > 0:
            tracker = tracker.advance(self._matches.tracked_code == code, code != self._last_code)
        return Parameters(weights, residuals, gain, tracker, parameters.season)

    def _compute_novelty(self, weights: Weights) -> float:
        path = self._chain.path
        logit = clip(math.log(self._chain.escape * self._normalizer), MAX_EXPONENT)
        self._novelty_features = (
            1.0,
            logit - log_count(self._root.distinct) + path.log_symbol_count,
            1.0 if self.search.order == 0 else 0.0,
            path.match_length_feature,
        )
        return logistic(logit + weights.dot(NOVELTY_ROW, self._novelty_features))


def _is_sampled(symbol_count: i64) -> bool:
    uniform = float((symbol_count >> SAMPLE_BLOCK_BITS) * GOLDEN_RATIO_STEP & 0xFFFF) / 65536.0
    return uniform < MIN_SAMPLING_RATE + FULL_SAMPLING_COUNT / float(symbol_count)
