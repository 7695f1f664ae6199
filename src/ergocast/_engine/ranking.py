"""The most probable symbols of a forecast, without a pass over a large alphabet.

A symbol that only the root of the trie weights has a probability that rises
with its count. So the top symbols are among the root's most frequent ones and
those that another term or a point mass names.
"""

from __future__ import annotations

from typing import Any, Final

from librt.vecs import append, vec
from mypy_extensions import i64

from .._index.history import FIRST_SYMBOL_CODE
from .._index.node import Node
from .model import Model

MAX_DENSE_SIZE: Final = 256
MAX_FREQUENT_CODES: Final = 64


def find_top_symbols(model: Model, k: i64) -> list[tuple[Any, float]]:
    """Return the k most probable `(symbol, probability)` pairs. Ties go to the lower code."""
    forecast, alphabet = model.forecast(), model.alphabet
    codes = _find_candidates(model, k) if alphabet.size > MAX_DENSE_SIZE else None
    if codes is None:
        masses = forecast.compute_distribution(alphabet.size)
    else:
        masses = vec[float]([forecast.compute_probability(code) for code in codes])
    pairs: list[tuple[Any, float]] = []
    for index in _select_largest(masses, k):
        code = FIRST_SYMBOL_CODE + index if codes is None else i64(codes[index])
        pairs.append((alphabet.get_symbol(code), masses[index]))
    return pairs


def update_frequent_codes(codes: vec[i64], root: Node, code: i64) -> vec[i64]:
    """Return the root's most frequent codes, given those before it counted `code`."""
    if code < FIRST_SYMBOL_CODE:
        return codes
    index: i64 = 0
    while index < len(codes) and codes[index] != code:
        index += 1
    if index == MAX_FREQUENT_CODES:
        index -= 1
        if not _is_more_frequent(root, code, codes[index]):
            return codes
    result = append(codes[:], code) if index == len(codes) else codes[:]
    while index > 0 and _is_more_frequent(root, code, result[index - 1]):
        result[index] = result[index - 1]
        index -= 1
    result[index] = code
    return result


def _is_more_frequent(root: Node, code: i64, other_code: i64) -> bool:
    difference = root.get_count(code) - root.get_count(other_code)
    return difference > 0 or (difference == 0 and code < other_code)


def _find_candidates(model: Model, k: i64) -> list[int] | None:
    """Return sorted codes that include the top k, or None if a dense pass is needed or cheaper."""
    forecast, learner, size = model.forecast(), model.learner, model.alphabet.size
    root = learner.trie.root
    root_weight = 0.0
    term_size: i64 = 0
    for index in range(len(forecast.nodes)):
        if forecast.nodes[index] is root:
            root_weight += forecast.weights[2 * index]
        else:
            term_size += forecast.nodes[index].distinct
    for mass in forecast.point_masses:
        k += i64(mass < 0.0)  # a frequent symbol may have lost its rank
    if (
        k > MAX_FREQUENT_CODES
        or root.distinct < size
        or root_weight <= 0.0
        or term_size > size // 8
    ):
        return None
    if len(learner.frequent_codes) == 0:
        counts = vec[float]([0.0] * size)
        root.add_masses(counts, 1.0, 0.0)
        indices = _select_largest(counts, MAX_FREQUENT_CODES)
        learner.frequent_codes = vec[i64]([FIRST_SYMBOL_CODE + index for index in indices])
    codes: set[int] = {int(code) for code in learner.frequent_codes[:k]}
    codes.update([int(code) for code in forecast.point_codes])
    for node in forecast.nodes:
        if node is not root:
            codes.update(node.get_counts())
    return sorted(codes)


def _select_largest(values: vec[float], k: i64) -> vec[i64]:
    """Return the indices of the k largest values, largest first. Ties keep their order."""
    if k > MAX_FREQUENT_CODES:
        listed = list(values)
        return vec[i64](sorted(range(len(listed)), key=listed.__getitem__, reverse=True)[:k])
    selected = vec[i64](capacity=k)
    for index in range(len(values)):
        if len(selected) < k:
            selected = append(selected, index)
        elif k == 0 or values[index] <= values[selected[-1]]:
            continue
        rank = len(selected) - 1
        while rank > 0 and values[index] > values[selected[rank - 1]]:
            selected[rank] = selected[rank - 1]
            rank -= 1
        selected[rank] = index
    return selected
