import functools
import gc
import math
import pickle
import tracemalloc

import pytest
from hypothesis import given, settings, strategies as st
from sources import generate_chain

import ergocast as ec
from ergocast import numeric
from ergocast.keyed.evolver import KeyedEvolver

BASES = {
    "empty": ec.start(),
    "sequences": ec.fold_sequences(["abc", "acb"], ec.start(rule="blend")),
    "frozen": ec.freeze(ec.fold_sequences(["abc", "acb"], ec.start(rule="blend"))),
    "window": ec.fold("abcab", ec.start(window=6)),
}
steps = st.lists(
    st.tuples(
        st.sampled_from([1, 2, 3, "four", ("f", 5)]),
        st.sampled_from([*"aabcxy", ec.GAP, ec.END]),
        st.sampled_from([0, 1, 1, 7, -3]),  # seconds since the previous step
    ),
    max_size=50,
)


def read_pairs(pairs, keyed):
    return functools.reduce(lambda state, pair: ec.step_keyed(state, *pair)[0], pairs, keyed)


class Reference:
    """The definition, with every key's items in a dict that is ordered by their latest step."""

    def __init__(self, base, shared, max_keys, idle_timeout):
        self.base, self.shared, self.max_keys, self.timeout = base, shared, max_keys, idle_timeout
        self.items, self.times, self.time = {}, {}, -math.inf

    def get_state(self, items):
        if self.shared:
            return ec.fold([ec.BEGIN, *items], ec.freeze(self.base))
        return ec.fold([self.base.opening, *items], self.base)

    def release(self, key, reason):
        items = self.items.pop(key)
        self.released.append((key, reason, self.get_state(items)))
        if self.shared and not self.base.frozen:
            self.base = ec.fold([ec.BEGIN, *items], self.base)

    def step(self, key, event):
        self.released, self.time = [], max(self.time, event.time)
        for other in list(self.items):
            if self.timeout and self.time - self.times[other] > self.timeout:
                self.release(other, "idle")
        is_end = event.symbol is ec.END
        if key not in self.items and not is_end and len(self.items) == self.max_keys:
            self.release(next(iter(self.items)), "max_keys")
        items = self.items.pop(key, [])
        estimate = ec.step(self.get_state(items), event)[1]
        self.items[key], self.times[key] = [*items, event], self.time
        if is_end:
            self.release(key, "end")
        return estimate


@pytest.mark.parametrize("base", BASES)
@settings(max_examples=25)
@given(steps, st.booleans(), st.sampled_from([1, 3, 99]), st.sampled_from([None, 5]))
def test_keyed_state_matches_its_definition(base, steps, shared, max_keys, idle_timeout):
    options = {"shared": shared, "max_keys": max_keys, "idle_timeout": idle_timeout}
    keyed, reference = ec.start_keyed(BASES[base], **options), Reference(BASES[base], **options)
    time, versions, evolver = 0, [], KeyedEvolver(keyed)
    for index, (key, symbol, delay) in enumerate(steps):
        time += delay
        event = ec.Event(symbol, time=time)
        if index % 7 == 6:
            serializer = pickle if index % 2 else ec
            reloaded = serializer.loads(serializer.dumps(keyed))
            assert (reloaded, hash(reloaded)) == (keyed, hash(keyed))
            keyed = reloaded
        keyed, estimate = ec.step_keyed(keyed, key, event)
        expected = reference.step(key, event)
        assert (estimate, estimate.surprise) == (expected, expected.surprise)
        assert evolver.step(key, event) == expected
        assert list(keyed.released) == evolver.released == reference.released
        assert (keyed.list_keys(), keyed.base) == (list(reference.items), reference.base)
        states = {key: reference.get_state(items) for key, items in reference.items.items()}
        versions.append((keyed, states))
    assert evolver.get_keyed_state() == keyed
    for version, states in versions:
        assert dict(version.states) == states


@pytest.mark.parametrize("base", [ec.start(window=9), numeric.start(window=9), numeric.start()])
def test_long_keys_survive_saving(base):
    keyed = read_pairs(((index % 2, index % 5) for index in range(150)), ec.start_keyed(base))
    reloaded = ec.loads(ec.dumps(keyed))
    assert reloaded == keyed
    assert ec.step_keyed(reloaded, 1, 3)[1] == ec.step_keyed(keyed, 1, 3)[1]


def test_numeric_keys_are_independent():
    pairs = [pair for step in range(40) for pair in (("low", 1.0), ("high", 100.0 + step))]
    states = read_pairs(pairs, ec.start_keyed(numeric.start())).states
    assert states["low"].estimate.mean == pytest.approx(1, abs=0.1)
    assert states["high"].estimate.mean == pytest.approx(140, abs=5)


def test_base_is_saved_once():
    base = ec.fold(generate_chain(4, 50_000))
    keyed = read_pairs(((key, 1) for key in range(100)), ec.start_keyed(base))
    assert len(ec.dumps(keyed)) < len(ec.dumps(base)) + 100 * 30


def test_keys_without_times_expire_once_time_is_known():
    keyed = read_pairs([("A", "open")], ec.start_keyed(idle_timeout=10))
    keyed = ec.expire_keys(keyed, 1000)
    assert ec.expire_keys(keyed, 1010).list_keys() == ["A"]
    assert ec.expire_keys(keyed, 1011).list_keys() == []


def test_lower_limit_releases_the_longest_idle_keys():
    keyed = read_pairs([(key, "a") for key in "ABCA"], ec.start_keyed())
    keyed, _ = ec.step_keyed(keyed.with_limits(max_keys=2, idle_timeout=None), "D", "a")
    assert [(key, reason) for key, reason, _ in keyed.released] == [
        ("B", "max_keys"),
        ("C", "max_keys"),
    ]
    assert ec.release_key(keyed, "A").list_keys() == ["D"]


def test_continues_keeps_the_context_of_the_base():
    base = ec.fold("abab")
    assert ec.start_keyed(base, continues=True).get_state("A") == base
    assert ec.start_keyed(base).get_state("A") == ec.update(base, ec.GAP)


@pytest.mark.large
@pytest.mark.parametrize("rule", ["forward", "blend"])
@pytest.mark.parametrize("shared", [True, False])
def test_following_key_takes_under_one_kilobyte(rule, shared):
    base = ec.fold(generate_chain(8, 5000), ec.start(rule=rule))
    keyed = ec.start_keyed(base if shared else ec.freeze(base), shared=shared)
    pairs = [
        (index % 500, symbol) for index, symbol in enumerate(generate_chain(8, 10_000, seed=1))
    ]
    tracemalloc.start()
    keyed = read_pairs(pairs, keyed)
    gc.collect()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert keyed.key_count == 500
    assert size < 500 * 1000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ec.start_keyed(max_keys=0), "max_keys must be"),
        (lambda: ec.start_keyed(idle_timeout=math.nan), "idle_timeout must be"),
        (lambda: ec.start_keyed("blend"), "state must be a State"),
        (lambda: ec.start_keyed(numeric.start(), shared=True), "state over symbols"),
        (lambda: ec.step_keyed(ec.start(), "A", "a"), "must be a KeyedState"),
        (lambda: ec.step_keyed(ec.start_keyed(), [], "a"), "key must be hashable"),
        (lambda: ec.step_keyed(ec.start_keyed(), math.nan, "a"), "not missing"),
        (lambda: ec.dumps(read_pairs([(frozenset(), "a")], ec.start_keyed())), "save the key"),
    ],
)
def test_invalid_argument_is_named(call, message):
    with pytest.raises(ec.ErgocastError, match=message):
        call()


def test_many_keys_can_be_released_and_replaced():
    keyed = read_pairs([(key, key) for key in range(300)], ec.start_keyed())
    keyed = read_pairs([(key, ec.END) for key in range(295)], keyed)
    keyed = read_pairs([(key, key) for key in range(300, 400)], keyed)
    assert {key: state.alphabet for key, state in keyed.states.items()} == {
        key: (key,) for key in range(295, 400)
    }
