"""Sizes that the state machines cannot afford: wide nodes, deduplicated batches, deep paths."""

import functools
import pickle
import random
from collections import Counter, defaultdict

import pytest
from sources import generate_chain, generate_noise, run_python_code

import ergocast as ec


@pytest.mark.parametrize(
    ("data", "depth", "min_occurrences"),
    [
        (generate_chain(2, 9000), 8, 25),
        (generate_chain(3, 9000), 4, 40),
        (generate_noise(90, 9000), 3, 2),
        (generate_noise(2000, 9000), 2, 3),
        ([x * x % 257 if x < 200 else 0 for x in generate_noise(600, 9000)], 4, 5),
    ],
    ids=["binary", "ternary", "wide", "very wide", "skewed"],
)
def test_counts_are_exact_however_the_data_is_batched(data, depth, min_occurrences):
    generator = random.Random(1)
    data = [ec.GAP if generator.random() < 0.002 else x for x in data]
    successors = defaultdict(Counter)
    for i in range(len(data)):
        for k in range(1, min(depth, i) + 1):
            if ec.GAP not in data[i - k : i + 1]:
                successors[tuple(data[i - k : i])][data[i]] += 1

    empty = ec.start(rule=ec.Forward.fixed(depth, min_occurrences, smooth=False))
    stepped = functools.reduce(ec.update, data[3000:3500], ec.fold(data[:3000], empty))
    for state in ec.fold(data, empty), ec.fold(data[3500:], stepped):
        for estimate in ec.scan(data[:400], ec.update(ec.freeze(state), ec.GAP)):
            if estimate.order:
                counts = successors[estimate.context]
                assert counts.total() == estimate.occurrences >= min_occurrences
                assert all(estimate[x] == n / counts.total() for x, n in counts.items())
        for block in generator.choices(sorted(successors), k=300):
            order = ec.fold([ec.GAP, *block], ec.freeze(state)).estimate.order
            assert (order == len(block)) == (successors[block].total() >= min_occurrences)


@pytest.mark.large
def test_order_two_thousand_needs_no_recursion():
    empty = ec.start(rule=ec.Forward.fixed(max_order=2000, min_occurrences=2))
    state = functools.reduce(ec.update, "a" * 20, ec.fold("a" * 2980, empty))
    assert (state.estimate.order, state.estimate.occurrences) == (2000, 1000)
    assert state == pickle.loads(pickle.dumps(state)) == ec.loads(ec.dumps(state))


def test_freeing_a_deep_trie_does_not_corrupt_the_heap():
    code = """
import ergocast as ec
state = ec.fold("a" * 900, ec.start(rule=ec.Forward.fixed(800)))
for _ in range(5):
    state = ec.update(state, "a")
print(state.estimate.order)
"""
    assert run_python_code(code, PYTHONMALLOC="debug") == "800"
