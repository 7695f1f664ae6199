"""All that is learnt about what follows one symbol."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from ..._index.histograms import BIN_COUNT, EMPTY_HISTOGRAMS, HistogramTable
from ..._index.table import EMPTY_TABLE, TableObject
from .context import EventContext
from .sampling import extend_sample, is_sampled

CONTEXT_SAMPLE_CAPACITY: Final = 16


@final
class SuccessorStatistics(TableObject):
    """Only `owner` writes to an instance, as for a `Table`."""

    def __init__(self, original: SuccessorStatistics | None, owner: i64) -> None:
        self.owner: Final = owner
        # The first `BIN_COUNT` distinct successors. A successor's index is its histogram bin.
        self.codes = vec[i64]()
        self.counts = vec[i64]()
        self.histograms: HistogramTable = EMPTY_HISTOGRAMS  # by feature value
        self.weights = vec[float]()  # added to the shared weights: see `mixer`
        self.event_count: i64 = 0
        self.contexts: tuple[EventContext, ...] = ()  # a sample, for explanations
        if original is not None:
            self.codes, self.counts = original.codes[:], original.counts[:]
            self.histograms = original.histograms
            self.weights = original.weights[:]
            self.event_count, self.contexts = original.event_count, original.contexts

    def set_successors(self, count_by_code: dict[int, int]) -> None:
        self.codes = vec[i64](count_by_code.keys())
        self.counts = vec[i64](count_by_code.values())

    def add_successor(self, code: i64) -> i64:
        """Count a successor in place. Return its bin, or -1 if all bins are in use."""
        for bin_index in range(len(self.codes)):
            if self.codes[bin_index] == code:
                self.counts[bin_index] += 1
                return bin_index
        if len(self.codes) == BIN_COUNT:
            return -1
        self.codes, self.counts = append(self.codes, code), append(self.counts, 1)
        return len(self.codes) - 1

    def add_context(self, context: EventContext) -> None:
        """Offer the context of an event to the sample, in place."""
        if is_sampled(self.event_count, CONTEXT_SAMPLE_CAPACITY):
            sampled_context = context.copy()
            sampled_context.symbol_counts = EMPTY_TABLE  # its size grows with the alphabet
            self.contexts = extend_sample(self.contexts, sampled_context, CONTEXT_SAMPLE_CAPACITY)
        self.event_count += 1


NO_STATISTICS: Final = SuccessorStatistics(None, 0)
