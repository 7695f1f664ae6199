"""The sequence with the highest mean similarity to a sample of sequences."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from .forest import Array

MAX_CANDIDATE_COUNT = 48
MAX_REFERENCE_COUNT = 160
MAX_REFINEMENT_COUNT = 4
MAX_DELETION_COUNT = 24

Codes = tuple[int, ...]
END_CODE = 0  # no symbol of a sequence has this code


def compute_similarity(first: Sequence[object], second: Sequence[object]) -> float:
    """Return 1 minus the edit distance over the greater length. A transposition is one edit."""
    return float(OSA.normalized_similarity(first, second))


def find_consensus(samples: Sequence[Codes]) -> Codes:
    """Select the best of the most frequent samples, and then delete symbols while that helps.

    A deletion drops what only some samples have, so the result need not be a sample itself.
    """
    counts = Counter(samples)
    if len(counts) == 1:
        return samples[0]
    candidates = [codes for codes, _ in counts.most_common(MAX_CANDIDATE_COUNT)]
    if len(counts) > MAX_REFERENCE_COUNT:
        counts = Counter(samples[:: len(samples) // MAX_REFERENCE_COUNT])
    references, weights = list(counts), np.array(list(counts.values()))
    best = _select_best(candidates, references, weights)
    for _ in range(MAX_REFINEMENT_COUNT):
        refined = _select_best([best, *_delete_symbols(best)], references, weights)
        if refined == best:
            break
        best = refined
    return best


def _delete_symbols(codes: Codes) -> Iterable[Codes]:
    """Return `codes` without each one symbol or two adjacent ones. The last is always kept."""
    indices = range(0, len(codes) - 1, len(codes) // MAX_DELETION_COUNT + 1)
    return dict.fromkeys(
        codes[:index] + codes[min(index + width, len(codes) - 1) :]
        for index in indices
        for width in (1, 2)
    )


def _select_best(candidates: list[Codes], references: list[Codes], weights: Array) -> Codes:
    similarities = cdist(candidates, references, scorer=OSA.normalized_similarity)
    return candidates[int(np.argmax(similarities @ weights))]
