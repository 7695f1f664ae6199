"""How much more often than forecast each symbol has come lately, in four short contexts.

A slot holds decayed sums of the error, 1[x came] − p(x), and of its variance,
p(x)·(1 − p(x)). Their ratio is a Newton step on the log odds of x. Contexts and
symbols are hashed into a fixed number of slots, which are copied a page at a time.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from ..._index.history import History
from .weights import Features

SLOTS_PER_PAGE: Final = 32
PAGE_SIZE: Final = 2 * SLOTS_PER_PAGE
# Pages 0 and 1 serve the empty context, at two decays. Orders 1 and 3 have this many each.
CONTEXT_PAGE_BITS: Final = 4
CONTEXT_PAGE_COUNT: Final = 1 << CONTEXT_PAGE_BITS
PAGE_COUNT: Final = 2 + 2 * CONTEXT_PAGE_COUNT
HASH_MULTIPLIER: Final = 11

FAST_DECAY: Final = 0.7
SLOW_DECAY: Final = 0.985
FEATURE_SCALE: Final = 3.0


@final
class ResidualSlots:
    """Reusable scratch space: the pages of one context, and the rotation of codes within them."""

    def __init__(self) -> None:
        self.unigram_page: i64 = 0
        self.unigram_rotation: i64 = 0
        self.trigram_page: i64 = 0
        self.trigram_rotation: i64 = 0

    def load(self, context: History) -> None:
        unigram = trigram = context.get_recent(1)
        for lag in range(2, min(3, context.size) + 1):
            trigram = trigram * HASH_MULTIPLIER + context.get_recent(lag)
        self.unigram_page = 2 + (unigram & CONTEXT_PAGE_COUNT - 1)
        self.unigram_rotation = unigram >> CONTEXT_PAGE_BITS
        self.trigram_page = 2 + CONTEXT_PAGE_COUNT + (trigram & CONTEXT_PAGE_COUNT - 1)
        self.trigram_rotation = trigram >> CONTEXT_PAGE_BITS


@final
class Residuals:
    """Persistent in the same way as a table: only `owner` writes in place."""

    def __init__(self, pages: vec[vec[float]], owner: i64) -> None:
        self.pages: Final = pages
        self._owner: Final = owner
        self._owned_pages: i64 = 0  # a bit mask

    def get_features(self, slots: ResidualSlots, code: i64) -> Features:
        pages = self.pages
        return (
            _compute_step(pages[0], code, 0.5),
            _compute_step(pages[1], code, 6.0),
            _compute_step(pages[slots.unigram_page], code + slots.unigram_rotation, 2.0),
            _compute_step(pages[slots.trigram_page], code + slots.trigram_rotation, 2.0),
        )

    def to_writable(self, slots: ResidualSlots, owner: i64) -> Residuals:
        """Return residuals in which `owner` may `record` for this context."""
        residuals = self if self._owner == owner else Residuals(self.pages[:], owner)
        residuals._own_page(0)
        residuals._own_page(1)
        residuals._own_page(slots.unigram_page)
        residuals._own_page(slots.trigram_page)
        return residuals

    def record(self, slots: ResidualSlots, code: i64, probability: float, outcome: float) -> None:
        """Record in place that `code` had `probability`, and came (1) or did not (0)."""
        pages, error, variance = self.pages, outcome - probability, probability * (1 - probability)
        _accumulate(pages[0], code, FAST_DECAY, error, variance)
        _accumulate(pages[1], code, SLOW_DECAY, error, variance)
        key = code + slots.unigram_rotation
        _accumulate(pages[slots.unigram_page], key, SLOW_DECAY, error, variance)
        key = code + slots.trigram_rotation
        _accumulate(pages[slots.trigram_page], key, SLOW_DECAY, error, variance)

    def _own_page(self, index: i64) -> None:
        if not self._owned_pages >> index & 1:
            self._owned_pages |= i64(1) << index
            self.pages[index] = self.pages[index][:]


EMPTY_PAGE: Final = vec[float]([0.0] * PAGE_SIZE)
EMPTY_RESIDUALS: Final = Residuals(vec[vec[float]]([EMPTY_PAGE] * PAGE_COUNT), 0)


def _compute_step(page: vec[float], key: i64, prior_variance: float) -> float:
    index = 2 * (key & SLOTS_PER_PAGE - 1)
    return FEATURE_SCALE * page[index] / (page[index + 1] + prior_variance)


def _accumulate(page: vec[float], key: i64, decay: float, error: float, variance: float) -> None:
    index = 2 * (key & SLOTS_PER_PAGE - 1)
    page[index] = decay * page[index] + error
    page[index + 1] = decay * page[index + 1] + variance
