"""What holds for every rule."""

import copy
import functools
import math
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st
from sources import generate_chain, run_python_code

import ergocast as ec
from ergocast import laws


@attrs.frozen
class WittenBell(ec.WeightedRule):
    """A third-party rule, written against public names only."""

    kind: ClassVar[str] = "tests.witten-bell"

    max_order: int = 3

    def get_max_order(self):
        return self.max_order

    def compute_weights(self, path):
        weights, remainder = [], 1.0
        for match in reversed(path):
            trust = match.occurrences / (match.occurrences + match.distinct_successors)
            weights.append(remainder * trust)
            remainder *= 1 - trust
        return weights[::-1]


RULES = {**ec.RULES, "third-party": WittenBell()}
every_rule = pytest.mark.parametrize("rule", RULES)
smoothed_rules = pytest.mark.parametrize("rule", [name for name in RULES if name != "paper"])
context_rules = pytest.mark.parametrize("rule", ["forward", "blend"])

symbols = st.sampled_from([*"aaabbc", ec.GAP, ec.BEGIN, ec.END])
times = st.none() | st.floats(-1e10, 1e10)
covariates = st.dictionaries(st.sampled_from("uv"), st.sampled_from([None, "x", "y", 0, 2.5]))


def build_streams(rule):
    allowed = covariates if RULES[rule].uses_events else st.none()
    events = st.builds(ec.Event, symbols, time=times, covariates=allowed)
    return st.lists(symbols, max_size=120) | st.lists(symbols | events, min_size=8, max_size=40)


def start_state(rule, alphabet=None, **options):
    """Start with an open alphabet, unless the rule needs `alphabet`."""
    return ec.start(alphabet if rule == "paper" else None, rule=RULES[rule], **options)


def describe_estimate(estimate):
    return estimate.to_dict(), estimate.unseen, estimate.context, estimate.occurrences


@every_rule
def test_check_rule_passes(rule):
    laws.check_rule(RULES[rule])


@every_rule
@settings(max_examples=settings().max_examples // 4)
@given(st.data(), st.booleans(), st.sampled_from([None, 1, 9, 50]))
def test_laws_hold_on_arbitrary_streams(rule, data, declared, window):
    empty = ec.start(laws.SYMBOLS if declared else None, rule=RULES[rule], window=window)
    items = data.draw(build_streams(rule))
    for law in laws.LAWS:
        law(empty, items)
    for state in ec.fold(items, empty), ec.fold(items, ec.freeze(ec.fold(items, empty))):
        unpickled = pickle.loads(pickle.dumps(state))
        assert (unpickled, unpickled.rule) == (state, RULES[rule])
        assert describe_estimate(unpickled.estimate) == describe_estimate(state.estimate)
        assert rule == "paper" or min(state.estimate.values(), default=1) > 0


def test_check_rule_rejects_a_rule_with_hidden_state():
    calls = []

    @attrs.frozen
    class Impure(WittenBell):
        kind: ClassVar[str] = ""

        def compute_weights(self, path):
            calls.append(path)
            return [1 / (len(calls) + len(path))] * len(path)

    with pytest.raises(AssertionError, match="differs from fold in its forecasts"):
        laws.check_rule(Impure())


@pytest.mark.parametrize("weights", [[], [1.5], [-0.1], [math.nan]])
def test_invalid_weights_are_reported(weights):
    class Invalid(WittenBell):
        def compute_weights(self, path):
            return weights

    with pytest.raises(ec.SettingError, match="must return 1 non-negative weights"):
        ec.fold("a", ec.start(rule=Invalid())).estimate.to_dict()
    with pytest.raises(ec.FormatError, match="cannot save the rule"):
        ec.dumps(ec.start(rule=Invalid()))


def test_rule_cannot_take_the_kind_of_another():
    with pytest.raises(ec.SettingError, match="'blend' is already defined"):
        type("Impostor", (WittenBell,), {"kind": "blend"})


@every_rule
def test_window_equals_a_fresh_state_on_the_symbols_that_it_keeps(rule):
    data, empty = generate_chain(3, 400), start_state(rule, range(3), window=60)
    for read_count, estimate in enumerate(ec.scan(data, empty), 1):
        kept = data[read_count - estimate.state.count : read_count]
        assert min(read_count, 30) <= len(kept) <= 60
        if read_count % 13 == 0:
            assert estimate.state == ec.fold(kept, empty)
            unbounded = ec.fold(kept, start_state(rule, range(3)))
            assert describe_estimate(estimate) == describe_estimate(unbounded.estimate)


@context_rules
@pytest.mark.large
@pytest.mark.parametrize("read", [ec.fold, functools.partial(functools.reduce, ec.update)])
def test_window_keeps_memory_constant_and_follows_a_change(rule, read):
    state, sizes = ec.start(rule=rule, window=100), []
    tracemalloc.start()
    for iteration in range(10):
        state = read([f"{iteration}.{i // 20}.{i % 3}" for i in range(1020)], state)
        assert len(state.alphabet) <= 18
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] < 1.5 * sizes[1]
    assert read("xy" * 50, state).alphabet in {("x", "y"), ("y", "x")}


@every_rule
def test_threads_can_branch_one_state(rule):
    empty = start_state(rule, range(4))
    trunk = functools.reduce(
        ec.update, generate_chain(4, 2000), empty
    )  # with a buffer to compete for

    def run_branch(seed, state=trunk):
        state = functools.reduce(ec.update, generate_chain(4, 50, seed), state)
        return [
            describe_estimate(estimate) for estimate in ec.scan(generate_chain(4, 100, seed), state)
        ]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(run_branch, range(8)))
    finally:
        sys.setswitchinterval(interval)
    expected = ec.fold(generate_chain(4, 2000), empty)
    assert results == [run_branch(seed, expected) for seed in range(8)]
    assert ec.dumps(trunk) == ec.dumps(expected)


@every_rule
def test_frozen_state_accepts_new_contexts_and_symbols(rule):
    frozen = ec.freeze(ec.fold("abc", start_state(rule, "abcz")))
    for items in [ec.GAP, *"ca"], "z":
        state = ec.fold(items, frozen)
        assert state.estimate.order <= 1
        assert (state.count, state.alphabet) == (3, frozen.alphabet)
    assert ec.fold([*"cab", ec.GAP], frozen) == ec.update(frozen, ec.GAP) != frozen


@smoothed_rules
def test_new_symbol_pays_the_escape_and_its_identity(rule):
    state = ec.fold("abab", start_state(rule))
    expected = ec.NEW_SYMBOL_BITS - math.log2(state.estimate.unseen)
    assert ec.step(state, "z")[1].surprise == pytest.approx(expected)


@context_rules
@pytest.mark.large
def test_rare_context_predicts_its_successor(rule):
    state = ec.fold(("abc" * 33_333 + "wx") * 10, ec.start(rule=rule))
    assert ec.fold("abcw", state).estimate["x"] > 0.8
    assert ec.update(state, "w").estimate["x"] > 0.8


@every_rule
@pytest.mark.parametrize("window", [None, 3])
def test_symbol_outside_the_alphabet_is_reported_with_its_position(rule, window):
    empty = ec.start("ab", rule=RULES[rule], window=window)
    state = functools.reduce(ec.update, "abab", empty)
    for read in ec.fold, ec.score, ec.scan, ec.score_symbols:
        for items in "ababz", [ec.Event(symbol, time=0) for symbol in "ababz"]:
            with pytest.raises(ec.SymbolError, match="'z' at position 4 is not in the declared"):
                list(read(items, empty))
    for read in ec.update, ec.step:
        for is_frozen in False, True:
            with pytest.raises(ec.SymbolError, match="'z' at position") as caught:
                read(ec.freeze(state) if is_frozen else state, "z")
            assert caught.value.position == state.count
    assert state == ec.fold("abab", empty)


@context_rules
def test_simple_streams_are_learnt(rule):
    assert sum(ec.fold("aab", ec.start("ab", rule=rule)).estimate.values()) == pytest.approx(1)
    assert ec.fold("ab" * 50, ec.start(rule=rule)).estimate.top(1)[0][0] == "a"
    assert ec.step(ec.start("ab", rule=rule), "a")[1].surprise == 1


@every_rule
def test_empty_input_returns_the_same_state(rule):
    empty = start_state(rule, "ab")
    assert ec.fold([], empty) is empty
    assert repr(empty.estimate).startswith("<Estimate {")
    assert empty.estimate.unseen == (rule != "paper")


@every_rule
@pytest.mark.parametrize("marker", [ec.END, ec.GAP, ec.BEGIN])
def test_nothing_is_learnt_across_a_marker(rule, marker):
    state = ec.fold([*"ab", marker, *"cd", marker] * 9, start_state(rule, [*"abcd", ec.END]))
    assert ec.recurrences(ec.fold("bc", state), 2) == ()
    estimate = ec.fold([ec.GAP, "b"], ec.freeze(state)).estimate
    assert estimate["c"] <= estimate["d"] * 1.5
    assert marker is ec.END or estimate.order == 0 or rule not in ("forward", "paper")


@context_rules
def test_sequences_have_a_start_and_an_end(rule):
    state = ec.fold_sequences(["abb", "acc"] * 10, ec.start(rule=rule))
    assert state == ec.fold([ec.BEGIN, *[*"abb", ec.END, *"acc", ec.END] * 10], ec.start(rule=rule))
    assert state.opening is ec.BEGIN
    new_case = ec.update(state, ec.BEGIN)
    assert new_case.estimate["a"] > 0.9
    assert float(ec.chance(new_case, "c", within=50)) == pytest.approx(0.5, abs=0.1)
    assert ec.fold("abb", new_case).estimate.top(1)[0][0] is ec.END


@smoothed_rules
def test_any_iterable_gives_the_same_state(rule):
    data, empty = [4, 1, 4, 200, 1, 4], start_state(rule)
    arrays = [np.array(data, dtype) for dtype in ("int64", "uint8", "float32", "object")]
    columns = pd.Series(data, index=data), pd.Index(data), pl.Series(data), pa.array(data)
    for source in *arrays, *columns, bytes(data), iter(data), [*arrays[0]]:
        state = ec.fold(source, empty)
        assert state == ec.fold(data, empty) == ec.loads(ec.dumps(state))
    assert ec.fold(np.array([-1, 300]), empty).alphabet == (-1, 300)
    assert [type(x) for x in ec.fold([np.int64(4), 4, np.str_("a")], empty).alphabet] == [int, str]
    assert ec.fold(["go", "up"], empty).alphabet == ("go", "up")
    assert ec.fold([1, True, 1.0], empty).alphabet == (1,)
    days = np.array(["2020-01-01", "2020-01-02"] * 2, "datetime64[ns]")
    assert ec.fold(days, empty).alphabet == tuple(days[:2])


@every_rule
@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (math.nan, "missing"),
        (np.float32("nan"), "missing"),
        (pd.NA, "missing"),
        (pd.NaT, "missing"),
        (("a", math.nan), "missing"),
        (["a"], "hashable"),
        (np.zeros(2), "hashable"),
    ],
)
def test_invalid_symbol_is_refused(rule, value, reason):
    empty = start_state(rule, "ab")
    for state in empty, ec.freeze(empty):
        with pytest.raises(ec.SymbolError, match=f"at position 1 .*{reason}"):
            ec.fold(["a", value, "b"], state)
        with pytest.raises(ec.SymbolError, match=reason):
            ec.update(ec.update(state, "a"), value)


@pytest.mark.parametrize("rule", ec.RULES)
def test_results_do_not_depend_on_the_hash_seed(rule):
    code = """
import sys, pickle, ergocast as ec
empty = ec.start({"x", "up", "go"}, rule=sys.argv[1])
covariates = dict.fromkeys({"team", "site"}, "north") if empty.rule.uses_events else None
state = ec.fold(["up", ec.Event("go", covariates=covariates), "x"] * 9, empty)
print(empty.estimate.top(3), ec.sample(state, 20, seed=1), ec.dumps(state).hex())
print(pickle.dumps(state).hex())
"""
    first, second = (run_python_code(code, rule, PYTHONHASHSEED=seed).splitlines() for seed in "12")
    assert first[0] == second[0]
    assert first[0].startswith("[('go'")
    remote = pickle.loads(bytes.fromhex(first[1]))
    local = ec.fold(remote.history(), ec.start(["go", "up", "x"], rule=rule))
    assert local.count == 27
    assert ec.update(remote, "up").estimate == ec.update(local, "up").estimate


@every_rule
def test_queries_do_not_change_a_state(rule):
    state = ec.fold("abcab" * 9, start_state(rule, "abc"))
    reloaded_state = ec.loads(ec.dumps(state))

    def run_queries():
        sampled = ec.sample(state, 9, seed=3)
        return describe_estimate(state.estimate), sampled, ec.score("abc", state).brier

    assert run_queries() == run_queries()
    assert state == reloaded_state == copy.copy(state) == copy.deepcopy(state)
