"""The counts score of a sequence: its distance to the nearest normal sequence, from 0 to 1.

A symbol that occurs c times has weight log(1 + c), so that a loop's length matters less than
whether a step occurs at all. The distance between weights a and b is Σ|a − b| / Σmax(a, b).
An open sequence may still gain what it lacks, so only its excess counts: Σmax(a − b, 0) / Σa.
"""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from .segments import Segment, is_marker

# A query costs time in proportion to the references, so only the commonest are searched.
MAX_REFERENCE_COUNT: Final = 2000


def count_symbols(symbols: list[Any]) -> dict[Any, int]:
    counts: dict[Any, int] = {}
    for symbol in symbols:
        if not is_marker(symbol):
            counts[symbol] = counts.get(symbol, 0) + 1
    return counts


@final
class _Postings:
    """The references that contain one symbol, and its weight in each."""

    def __init__(self) -> None:
        self.indices = vec[i64]()
        self.weights = vec[float]()


@final
class CountIndex:
    """The symbol counts of normal sequences, with an inverted index. Never modified."""

    def __init__(self, sequences: list[Segment]) -> None:
        multiplicities = Counter(
            [frozenset(count_symbols(sequence.symbols).items()) for sequence in sequences]
        )
        commonest = [pair[0] for pair in multiplicities.most_common(MAX_REFERENCE_COUNT)]
        self._multiplicities: Final[dict[Any, int]] = dict(multiplicities)
        self._indices: Final = {reference: index for index, reference in enumerate(commonest)}
        self._references: Final = [dict(reference) for reference in commonest]
        self._postings: Final[dict[Any, _Postings]] = {}
        self._totals = vec[float]()
        for index, counts in enumerate(self._references):
            self._add_reference(index, counts)

    def _add_reference(self, index: i64, counts: dict[Any, int]) -> None:
        weights = []
        for symbol, count in counts.items():
            postings = self._postings.get(symbol)
            if postings is None:
                postings = self._postings[symbol] = _Postings()
            weights.append(math.log1p(count))
            postings.indices = append(postings.indices, index)
            postings.weights = append(postings.weights, weights[-1])
        # A set's order follows the hash seed, and `fsum` does not depend on order.
        self._totals = append(self._totals, math.fsum(weights))

    def find_nearest(
        self, counts: dict[Any, int], is_whole: bool, is_held_out: bool
    ) -> tuple[float, dict[Any, int]]:
        """Return the least distance and its reference. A held-out sequence skips itself."""
        signature = frozenset(counts.items())
        if self._multiplicities.get(signature, 0) > int(is_held_out) or not counts:
            return 0.0, counts
        skipped_index: i64 = self._indices.get(signature, -1)
        overlaps = self._compute_overlaps(counts)
        total = math.fsum([math.log1p(count) for count in counts.values()])
        nearest_index: i64 = -1
        max_similarity = -1.0
        for index in range(len(overlaps)):
            overlap = overlaps[index]
            similarity = overlap / (total + self._totals[index] - overlap if is_whole else total)
            if similarity > max_similarity and index != skipped_index:
                nearest_index, max_similarity = index, similarity
        if nearest_index < 0:
            return 0.0, counts
        # Rounding makes equal distances tie, whatever the order of summation.
        return round(max(0.0, 1 - max_similarity), 9), self._references[nearest_index]

    def _compute_overlaps(self, counts: dict[Any, int]) -> vec[float]:
        """Return Σmin(a, b) for each reference."""
        overlaps = vec[float]([0.0] * len(self._totals))
        for symbol, count in counts.items():
            postings = self._postings.get(symbol)
            if postings is not None:
                weight, indices, weights = math.log1p(count), postings.indices, postings.weights
                for index in range(len(indices)):
                    overlaps[indices[index]] += min(weight, weights[index])
        return overlaps
