"""The blend from step to step."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i32, i64

from ..._engine.learner import Learner
from ..._engine.mixture import Mixture
from ..._index.history import FIRST_SYMBOL_CODE, GAP_CODE, History
from ..._index.trie import MIN_NODE_OCCURRENCES, Trie
from ..forward.equations import compute_smoothed_estimate
from ..forward.learner import advance_bounds, count_after_batch
from .cache import decode_cache, encode_cache
from .forecast import Forecast
from .guard import Guard
from .parameters import Parameters
from .periods import is_detection_due
from .search import get_max_match_length
from .tracker import NO_TRACKER

# To save memory, a block needs one more occurrence for a node every 2¹⁸ symbols, up to a limit.
THRESHOLD_SHIFT: Final = 18
MAX_NODE_THRESHOLD: Final = 32
MAX_CACHED_FORECASTS: Final = 4096


@final
class BlendLearner(Learner):
    def __init__(
        self, trie: Trie, declared_size: i64, depth: i64, parameters: Parameters, guard: Guard
    ) -> None:
        super().__init__(trie, declared_size)
        self.parameters: Final = parameters
        self._depth: Final = depth
        self._guard: Final = guard
        # Scratch space. A thread pops one to use it, and `learn_code` passes it to the successor.
        self._idle_forecasts: Final[list[Forecast]] = []
        # Caches. Threads that race to fill one compute equal values.
        self._blend_mixture: Mixture | None = None  # at the end of the history, as is the next
        self._guarded_mixture: Mixture | None = None
        self._frozen_mixtures: dict[int, Mixture] | None = None  # by the longest block found

    def learn_code(self, code: i64, owner: i64) -> BlendLearner:
        trie, guard, parameters = self.trie, self._guard, self.parameters
        is_symbol = code >= FIRST_SYMBOL_CODE
        if is_symbol and trie.root.total > 0:
            if guard.is_active(trie):
                is_known = self.declared_size > 0 or trie.root.get_count(code) > 0
                blend, guarded = self._get_blend_mixture(), self.forecast(trie.history)
                guard = guard.record_outcome(blend, guarded, code if is_known else i64(-1))
            forecast = self._acquire_current_forecast()
            parameters = forecast.learn(parameters, code, owner)
        else:
            forecast = self._acquire_forecast()
            parameters = parameters.with_tracker(NO_TRACKER)

        guard = guard.with_bounds(advance_bounds(guard.bounds, trie, self.declared_size, code))
        depth = max(self._depth, guard.bounds.final_order)
        trie = trie.append(code, depth, _get_node_threshold(trie.root.total), owner)
        if is_symbol:
            season = parameters.season.add_position(trie.history, trie.history.size - 1, owner)
            if is_detection_due(trie.root.total):
                season = season.refit(trie.history, owner)
            parameters = parameters.with_season(season)
        successor = BlendLearner(trie, self.declared_size, self._depth, parameters, guard)
        forecast.is_current = False
        successor._idle_forecasts.append(forecast)
        return successor

    def _acquire_current_forecast(self) -> Forecast:
        """Return the unguarded forecast at the end of the history, for the caller's sole use."""
        forecast, trie = self._acquire_forecast(), self.trie
        if not forecast.is_current:
            forecast.search.load(trie, trie.history)
            forecast.weigh(trie, trie.history, self.parameters)
        return forecast

    def forecast(self, context: History) -> Mixture:
        trie = self.trie
        if trie.root.total == 0:
            return compute_smoothed_estimate(trie, context, self._guard.bounds, self.declared_size)
        if not self._is_current(context):
            return self._forecast_elsewhere(context)
        mixture = self._guarded_mixture
        if mixture is None:
            blend = self._get_blend_mixture()
            mixture = self._guard.apply(blend, trie, trie.history, self.declared_size)
            self._guarded_mixture = mixture
        return mixture

    def get_depth(self) -> i64:
        return max(self._depth, self._guard.bounds.final_order)

    def get_context_length(self) -> i64:
        return max(get_max_match_length(self._depth), self.parameters.season.max_lag)

    def get_relevant_length(self, context: History) -> i64:
        length = self.get_context_length()
        if self.parameters.season.period > 0 or self._is_current(context):
            return length
        # A gap at the cut must not be mistaken for one that the history ends near.
        if _ends_near_gap(self.trie.history, length):
            return length
        forecast = self._search(context)
        if forecast.search.order < self._depth:
            # A block that never occurred still has not when a symbol is appended to it.
            length = max(1, forecast.search.length)
        self._idle_forecasts.append(forecast)
        return length

    def dump_cache(self) -> bytes:
        return encode_cache(self.parameters, self._guard.regret)

    def rebuild_index(self, codes: vec[i32], owner: i64) -> BlendLearner:
        count, alphabet_size = count_after_batch(self.trie, self.declared_size, codes)
        guard = self._guard.with_bounds(self._guard.bounds.advance(count, alphabet_size))
        depth = max(self._depth, guard.bounds.final_order)
        trie = self.trie
        start: i64 = 0
        while start < len(codes):
            # Forecasts depend on which blocks have nodes, so no batch spans two thresholds.
            threshold = _get_node_threshold(trie.root.total)
            stop: i64 = len(codes)
            if threshold < MAX_NODE_THRESHOLD:
                stop = start + (threshold + 1 << THRESHOLD_SHIFT) - trie.root.total
            trie = trie.extend(codes[start:stop], depth, threshold, 0, owner)
            start = stop
        return BlendLearner(trie, self.declared_size, self._depth, self.parameters, guard)

    def restore_cache(self, cache: bytes) -> BlendLearner | None:
        decoded = decode_cache(cache, self.trie.history)
        if decoded is None:
            return None
        parameters, regret = decoded
        guard = Guard(self._guard.bounds, self._guard.tolerance, regret)
        return BlendLearner(self.trie, self.declared_size, self._depth, parameters, guard)

    def _is_current(self, context: History) -> bool:
        return context.has_same_suffix(self.trie.history, self.get_context_length())

    def _acquire_forecast(self) -> Forecast:
        if self._idle_forecasts:
            try:
                return self._idle_forecasts.pop()
            except IndexError:  # another thread took it
                pass
        return Forecast(self._depth, self.declared_size)

    def _search(self, context: History) -> Forecast:
        """Acquire a forecast whose search is loaded with `context`."""
        forecast = self._acquire_forecast()
        forecast.is_current = False
        forecast.search.load(self.trie, context)
        return forecast

    def _get_blend_mixture(self) -> Mixture:
        mixture = self._blend_mixture
        if mixture is None:
            forecast = self._acquire_current_forecast()
            mixture = self._blend_mixture = forecast.to_mixture()
            self._idle_forecasts.append(forecast)
        return mixture

    def _forecast_elsewhere(self, context: History) -> Mixture:
        """Forecast for a frozen state whose context has left the end of the history."""
        forecast = self._search(context)
        if self._is_cacheable(forecast):
            mixtures = self._frozen_mixtures
            if mixtures is None or len(mixtures) >= MAX_CACHED_FORECASTS:
                mixtures = self._frozen_mixtures = {}
            key = int(forecast.search.position << 6 | forecast.search.length)
            mixture = mixtures.get(key)
            if mixture is None:
                mixture = mixtures[key] = self._compute_mixture(forecast, context)
        else:
            mixture = self._compute_mixture(forecast, context)
        self._idle_forecasts.append(forecast)
        return mixture

    def _is_cacheable(self, forecast: Forecast) -> bool:
        """Return whether the search alone determines the forecast, and is likely to recur."""
        if self._guard.bounds.max_order > self._depth and self._guard.is_active(self.trie):
            return False
        return self.parameters.season.period == 0 and forecast.search.pending_count == 0

    def _compute_mixture(self, forecast: Forecast, context: History) -> Mixture:
        forecast.weigh(self.trie, context, self.parameters)
        return self._guard.apply(forecast.to_mixture(), self.trie, context, self.declared_size)


def _get_node_threshold(symbol_count: i64) -> i64:
    return min(max(symbol_count >> THRESHOLD_SHIFT, MIN_NODE_OCCURRENCES), MAX_NODE_THRESHOLD)


def _ends_near_gap(history: History, length: i64) -> bool:
    """Return whether the last marker is a gap, with fewer than `length` symbols after it."""
    for lag in range(1, length + 1):
        code = history.get_recent(lag)
        if code < FIRST_SYMBOL_CODE:
            return code == GAP_CODE
    return False
