"""Statistics of a whole forecast: its top symbol, sum of squares, entropy and ranks.

On a small alphabet every probability is computed. On a large one, a symbol that
only the root weights has a *base* probability that is linear in its count. All
of those are summed at once, so the cost does not grow with the alphabet.
"""

from __future__ import annotations

import math
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from .._index.history import FIRST_SYMBOL_CODE
from .._index.node import compute_mass
from .._index.sparse import SparseVector
from .mixture import Mixture
from .model import LN_2, Model
from .unigrams import UnigramStatistics

MAX_DENSE_SIZE: Final = 64


class Summary:
    """Mutable scratch space. `load` a model, and then query its forecast."""

    def __init__(self) -> None:
        self.top_code: i64 = -1  # -1 if no symbol has any probability
        self.top_probability = 0.0
        self.sum_of_squares = 0.0  # over the known symbols

    def load(self, model: Model) -> None:
        raise NotImplementedError

    def compute_entropy(self) -> float:
        """Return the contribution of the known symbols to the entropy, in bits."""
        raise NotImplementedError

    def compute_rank(self, code: i64) -> i64:
        """Return the rank of a known symbol, from 1. Ties go to the lower code."""
        raise NotImplementedError

    def advance(self, model: Model, code: i64) -> Summary:
        """Return a summary for `model`, which has just learnt `code`."""
        raise NotImplementedError


def create_summary(model: Model) -> Summary:
    return _DenseSummary() if model.alphabet.size <= MAX_DENSE_SIZE else _SparseSummary(model)


def compute_entropy_term(probability: float) -> float:
    return -probability * math.log(probability) / LN_2 if probability > 0.0 else 0.0


@final
class _DenseSummary(Summary):
    def __init__(self) -> None:
        super().__init__()
        self._probabilities: Final = vec[float]([0.0] * MAX_DENSE_SIZE)
        self._size: i64 = 0

    def load(self, model: Model) -> None:
        probabilities, size = self._probabilities, model.alphabet.size
        model.forecast().write_distribution(probabilities, size)
        top_code: i64 = -1
        top_probability = sum_of_squares = 0.0
        for index in range(size):
            probability = probabilities[index]
            sum_of_squares += probability * probability
            if probability > top_probability:
                top_code, top_probability = FIRST_SYMBOL_CODE + index, probability
        self._size, self.sum_of_squares = size, sum_of_squares
        self.top_code, self.top_probability = top_code, top_probability

    def compute_entropy(self) -> float:
        entropy = 0.0
        for index in range(self._size):
            entropy += compute_entropy_term(self._probabilities[index])
        return entropy

    def compute_rank(self, code: i64) -> i64:
        probabilities, target = self._probabilities, code - FIRST_SYMBOL_CODE
        probability = probabilities[target]
        rank: i64 = 1
        for index in range(target):
            rank += i64(probabilities[index] >= probability)
        for index in range(target + 1, self._size):
            rank += i64(probabilities[index] > probability)
        return rank

    def advance(self, model: Model, code: i64) -> Summary:
        return self if model.alphabet.size <= MAX_DENSE_SIZE else create_summary(model)


@final
class _SparseSummary(Summary):
    def __init__(self, model: Model) -> None:
        super().__init__()
        capacity = 2 * (FIRST_SYMBOL_CODE + model.alphabet.size)
        self._unigrams: Final = UnigramStatistics(model.learner.trie.root, capacity)
        self._extra_masses: Final = SparseVector(capacity)  # beyond the base, before scaling
        self._size: i64 = 0
        self._unseen_count: i64 = 0  # declared symbols that have not occurred
        self._per_count = self._per_symbol = self._floor = 0.0
        self._inverse_scale = 1.0

    def load(self, model: Model) -> None:
        root, unigrams, extra = model.learner.trie.root, self._unigrams, self._extra_masses
        self._size = model.alphabet.size
        self._unseen_count = self._size - root.distinct
        self._load_terms(model.forecast(), model)
        # Of the symbols with a base probability alone, only these can be the top one.
        extra.add(unigrams.most_frequent_code, 0.0)
        if self._unseen_count > 0:
            extra.add(unigrams.get_first_unseen_code(), 0.0)

        a, b, floor = self._per_count, self._per_symbol, self._floor
        squares = a * a * unigrams.sum_of_squares + 2 * a * (b + floor) * float(unigrams.total)
        squares += b * (b + 2 * floor) * float(root.distinct) + floor * floor * float(self._size)
        top_code: i64 = -1
        top_mass = 0.0
        indices, values, counts = extra.indices, extra.values, unigrams.counts
        for offset in range(extra.length):
            code = indices[offset]
            base, extra_mass = floor + compute_mass(a, b, counts[code]), values[code]
            squares += extra_mass * (2 * base + extra_mass)
            mass = base + extra_mass
            if mass > top_mass or (mass == top_mass and code < top_code):
                top_code, top_mass = code, mass
        self.sum_of_squares = squares * self._inverse_scale * self._inverse_scale
        self.top_code, self.top_probability = top_code, top_mass * self._inverse_scale

    def _load_terms(self, forecast: Mixture, model: Model) -> None:
        self._extra_masses.clear()
        self._per_count = self._per_symbol = 0.0
        self._floor, self._inverse_scale = forecast.floor, 1.0 / forecast.scale
        for index in range(len(forecast.nodes)):
            per_count, per_symbol = forecast.weights[2 * index], forecast.weights[2 * index + 1]
            if forecast.nodes[index] is model.learner.trie.root:
                self._per_count += per_count
                self._per_symbol += per_symbol
            else:
                forecast.nodes[index].add_sparse_masses(self._extra_masses, per_count, per_symbol)
        for index in range(len(forecast.point_codes)):
            self._extra_masses.add(forecast.point_codes[index], forecast.point_masses[index])

    def _get_base_mass(self, count: i64) -> float:
        return self._floor + compute_mass(self._per_count, self._per_symbol, count)

    def compute_entropy(self) -> float:
        unigrams, extra, factor = self._unigrams, self._extra_masses, self._inverse_scale
        entropy = float(self._unseen_count) * compute_entropy_term(self._floor * factor)
        for index in range(len(unigrams.distinct_counts)):
            if unigrams.multiplicities[index] > 0:
                base = self._get_base_mass(unigrams.distinct_counts[index]) * factor
                entropy += float(unigrams.multiplicities[index]) * compute_entropy_term(base)
        for offset in range(extra.length):
            code = extra.indices[offset]
            base = self._get_base_mass(unigrams.counts[code])
            entropy += compute_entropy_term((base + extra.values[code]) * factor)
            entropy -= compute_entropy_term(base * factor)
        return entropy

    def compute_rank(self, code: i64) -> i64:
        unigrams, extra = self._unigrams, self._extra_masses
        mass = self._get_base_mass(unigrams.counts[code])
        if extra.is_used[code]:
            mass += extra.values[code]
        # Rank among the base masses, and then correct for the symbols that have more.
        rank = 1 + self._count_base_masses_before(mass, code)
        for offset in range(extra.length):
            other_code = extra.indices[offset]
            base = self._get_base_mass(unigrams.counts[other_code])
            rank -= i64(_precedes(base, other_code, mass, code))
            rank += i64(_precedes(base + extra.values[other_code], other_code, mass, code))
        return rank

    def _count_base_masses_before(self, mass: float, code: i64) -> i64:
        unigrams = self._unigrams
        count = self._unseen_count if self._floor > mass else i64(0)
        # The base mass is monotonic in a positive count, so the tied counts form a range.
        min_tied_count: i64 = 1
        max_tied_count: i64 = 0
        for index in range(len(unigrams.distinct_counts)):
            base = self._get_base_mass(unigrams.distinct_counts[index])
            if base > mass:
                count += unigrams.multiplicities[index]
            elif base == mass:
                if max_tied_count == 0:
                    min_tied_count = unigrams.distinct_counts[index]
                max_tied_count = unigrams.distinct_counts[index]
        if max_tied_count > 0:
            count += unigrams.count_codes_below(code, min_tied_count, max_tied_count)
        if self._unseen_count > 0 and self._floor == mass:
            count += unigrams.count_codes_below(code, 0, 0)
        return count

    def advance(self, model: Model, code: i64) -> Summary:
        unigrams, last_code = self._unigrams, FIRST_SYMBOL_CODE + model.alphabet.size - 1
        is_same_generation = model.get_count() == unigrams.total + 1
        if not is_same_generation or last_code + 1 >= len(unigrams.counts):
            return create_summary(model)
        unigrams.add(code if code >= 0 else last_code, 1)
        return self


def _precedes(mass: float, code: i64, other_mass: float, other_code: i64) -> bool:
    return mass > other_mass or (mass == other_mass and code < other_code)
