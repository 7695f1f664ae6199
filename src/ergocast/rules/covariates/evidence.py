"""The inputs of the mixer: for each feature, a log-likelihood ratio of each candidate symbol.

A feature's value selects a histogram of the symbols that followed it. With a
prior π, the estimate is (count + α·π) / (total + α) for α = `PRIOR_STRENGTH`,
and the input is the logarithm of its ratio to π. The total is the same for all
candidates and cancels in the softmax, which leaves ln(1 + count / (α·π)).
"""

from __future__ import annotations

import math
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from ..._engine.mixture import Mixture
from ..._index.histograms import BIN_COUNT, KEY_MASK, HistogramTable
from ..._index.history import FIRST_SYMBOL_CODE
from .hashing import combine_hashes
from .successors import SuccessorStatistics

PRIOR_STRENGTH: Final = 3.0
PSEUDOCOUNT: Final = 0.5
# A successor with less probability in the blend is left as it is.
MIN_CANDIDATE_PROBABILITY: Final = 1e-3

# The indices, and feature ids, of the inputs that have no histogram.
ORDER_ONE: Final = 0  # ln π, for the frequency π of the candidate after the last symbol
BLEND: Final = 1  # ln(q / π), for the blend's probability q
ORDER_ZERO: Final = 2  # no input: only the prior of the marginal features
FIRST_FEATURE: Final = 3
# Returned in place of an index for a value never seen before. Its refinements are skipped.
UNSEEN: Final = -1

_ORDER_ZERO_KEY: Final = 0


@final
class Candidates:
    """The successors of the last symbol whose probabilities are corrected."""

    def __init__(self, base: Mixture, statistics: SuccessorStatistics) -> None:
        bin_count = len(statistics.codes)
        self.codes = vec[i64](capacity=bin_count)
        self.probabilities = vec[float](capacity=bin_count)  # in `base`
        self.index_by_bin: Final = vec[i64]([-1] * bin_count)
        self.mass = 0.0
        for bin_index in range(bin_count):
            probability = base.compute_probability(statistics.codes[bin_index])
            if probability >= MIN_CANDIDATE_PROBABILITY:
                self.index_by_bin[bin_index] = len(self.codes)
                self.codes = append(self.codes, statistics.codes[bin_index])
                self.probabilities = append(self.probabilities, probability)
                self.mass += probability

    def find(self, code: i64) -> i64:
        """Return the index of `code`, or -1."""
        for index in range(len(self.codes)):
            if self.codes[index] == code:
                return index
        return -1


@final
class Evidence:
    """A matrix of inputs, with a row for each feature and a column for each candidate."""

    def __init__(
        self,
        candidates: Candidates,
        statistics: SuccessorStatistics,
        marginals: HistogramTable,
        alphabet_size: i64,
        max_row_count: i64,
    ) -> None:
        width = len(candidates.codes)
        self.width: Final = width
        self.row_count: i64 = FIRST_FEATURE
        self.inputs: Final = vec[float]([0.0] * (max_row_count * width))
        self.feature_ids: Final = vec[i64]([0] * max_row_count)
        self._estimates: Final = vec[float]([0.0] * (max_row_count * width))
        self._histograms: Final = statistics.histograms
        self._index_by_bin: Final = candidates.index_by_bin
        self._keys = vec[i64](capacity=max_row_count)
        # The marginal histograms ignore the last symbol. Their bins are the whole alphabet.
        self._marginals: Final = marginals
        self._index_by_symbol: Final = vec[i64](
            [-1] * (alphabet_size if alphabet_size <= BIN_COUNT else i64(0))
        )
        self._marginal_keys = vec[i64]()
        self._set_order_one(candidates, statistics)
        self._codes: Final = candidates.codes

    def add(self, feature_id: i64, value: i64, parent: i64 = ORDER_ONE) -> i64:
        """Add a feature whose prior is the estimate in row `parent`. Return its row or `UNSEEN`."""
        if parent == UNSEEN:
            return UNSEEN
        key = combine_hashes(feature_id, value) & KEY_MASK
        self._keys = append(self._keys, key)
        offset = self.row_count * self.width
        total = self._histograms.read(key, self._index_by_bin, self.inputs, offset)
        return self._add_row(feature_id, total, parent)

    def add_marginal(self, feature_id: i64, value: i64) -> None:
        """Add a feature whose histogram is shared by all last symbols, if the alphabet is small."""
        if len(self._index_by_symbol) > 0:
            if len(self._marginal_keys) == 0:
                self._set_order_zero()
            key = combine_hashes(feature_id, value) & KEY_MASK
            self._marginal_keys = append(self._marginal_keys, key)
            offset = self.row_count * self.width
            total = self._marginals.read(key, self._index_by_symbol, self.inputs, offset)
            self._add_row(feature_id, total, ORDER_ZERO)

    def count_successor(self, histograms: HistogramTable, bin_index: i64) -> None:
        for key in self._keys:
            histograms.increment(key, bin_index)

    def count_marginal(self, marginals: HistogramTable, code: i64) -> None:
        # The prior is counted in the same steps as the features. With any other, every
        # feature, noise included, would carry the same constant bias.
        if len(self._marginal_keys) > 0 and code - FIRST_SYMBOL_CODE < BIN_COUNT:
            marginals.increment(_ORDER_ZERO_KEY, code - FIRST_SYMBOL_CODE)
            for key in self._marginal_keys:
                marginals.increment(key, code - FIRST_SYMBOL_CODE)

    def _add_row(self, feature_id: i64, total: i64, parent: i64) -> i64:
        """Turn the counts in the next row of `inputs` into inputs and estimates."""
        if total == 0:
            return UNSEEN
        row, width, inputs, estimates = self.row_count, self.width, self.inputs, self._estimates
        scale = 1.0 / (float(total) + PRIOR_STRENGTH)
        for index in range(width):
            count = inputs[row * width + index]
            prior_count = PRIOR_STRENGTH * estimates[parent * width + index]
            estimates[row * width + index] = (count + prior_count) * scale
            if count > 0.0:
                inputs[row * width + index] = math.log(1.0 + count / prior_count)
        self.feature_ids[row] = feature_id
        self.row_count = row + 1
        return row

    def _set_order_one(self, candidates: Candidates, statistics: SuccessorStatistics) -> None:
        total = 0.0
        for count in statistics.counts:
            total += float(count) + PSEUDOCOUNT
        for bin_index in range(len(statistics.counts)):
            index = candidates.index_by_bin[bin_index]
            if index >= 0:
                prior = (float(statistics.counts[bin_index]) + PSEUDOCOUNT) / total
                self._estimates[ORDER_ONE * self.width + index] = prior
                self.inputs[ORDER_ONE * self.width + index] = math.log(prior)
                ratio = candidates.probabilities[index] / prior
                self.inputs[BLEND * self.width + index] = math.log(ratio)
        self.feature_ids[BLEND], self.feature_ids[ORDER_ZERO] = BLEND, ORDER_ZERO

    def _set_order_zero(self) -> None:
        for index in range(self.width):
            self._index_by_symbol[self._codes[index] - FIRST_SYMBOL_CODE] = index
        offset, estimates = ORDER_ZERO * self.width, self._estimates
        count = self._marginals.read(_ORDER_ZERO_KEY, self._index_by_symbol, estimates, offset)
        total = float(count) + PSEUDOCOUNT * float(len(self._index_by_symbol))
        for index in range(offset, offset + self.width):
            estimates[index] = (estimates[index] + PSEUDOCOUNT) / total
