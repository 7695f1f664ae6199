"""Mutable statistics of the root's counts, kept current while a scorer runs."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from .._index.history import FIRST_SYMBOL_CODE
from .._index.node import Node


@final
class UnigramStatistics:
    def __init__(self, root: Node, capacity: i64) -> None:
        """Copy the counts of `root`, with room for codes below `capacity`."""
        self.counts: Final = vec[i64]([0] * capacity)
        self.total: i64 = 0
        self.sum_of_squares = 0.0
        self.most_frequent_code: i64 = FIRST_SYMBOL_CODE
        self._first_unseen_code: i64 = FIRST_SYMBOL_CODE
        # The distinct positive counts in ascending order, and how many symbols have each.
        self.distinct_counts = vec[i64]()
        self.multiplicities = vec[i64]()
        for code, count in root.get_counts().items():
            self.add(code, count)

    def add(self, code: i64, amount: i64) -> None:
        previous_count = self.counts[code]
        count = self.counts[code] = previous_count + amount
        self.total += amount
        self.sum_of_squares += float(amount) * float(count + previous_count)
        max_count = self.counts[self.most_frequent_code]
        if count > max_count or (count == max_count and code < self.most_frequent_code):
            self.most_frequent_code = code
        if previous_count > 0:
            self.multiplicities[self._bisect(previous_count)] -= 1
        self._add_to_histogram(count)

    def get_first_unseen_code(self) -> i64:
        while self.counts[self._first_unseen_code] > 0:
            self._first_unseen_code += 1
        return self._first_unseen_code

    def count_codes_below(self, code: i64, min_count: i64, max_count: i64) -> i64:
        """Return how many symbols with a lower code have a count in this closed range."""
        outside_count: i64 = 0
        for count in self.counts[FIRST_SYMBOL_CODE:code]:
            # The sign bit, since a branch would be mispredicted and prevent vectorization.
            outside_count += ((count - min_count) | (max_count - count)) >> 63 & 1
        return code - FIRST_SYMBOL_CODE - outside_count

    def _add_to_histogram(self, count: i64) -> None:
        index = self._bisect(count)
        if index < len(self.distinct_counts) and self.distinct_counts[index] == count:
            self.multiplicities[index] += 1
            return
        # Shift entries down into the nearest empty one, or else up into a new one.
        empty_index = index - 1
        while empty_index >= 0 and self.multiplicities[empty_index] > 0:
            empty_index -= 1
        direction: i64 = 1
        if empty_index >= 0:
            index -= 1
        else:
            self.distinct_counts = append(self.distinct_counts, 0)
            self.multiplicities = append(self.multiplicities, 0)
            empty_index, direction = len(self.multiplicities) - 1, -1
        while empty_index != index:
            self.distinct_counts[empty_index] = self.distinct_counts[empty_index + direction]
            self.multiplicities[empty_index] = self.multiplicities[empty_index + direction]
            empty_index += direction
        self.distinct_counts[index], self.multiplicities[index] = count, 1

    def _bisect(self, count: i64) -> i64:
        low: i64 = 0
        high = len(self.distinct_counts)
        while low < high:
            middle = low + high >> 1
            if self.distinct_counts[middle] < count:
                low = middle + 1
            else:
                high = middle
        return low
