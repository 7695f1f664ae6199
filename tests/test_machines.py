"""Any state, however it was reached and however old, agrees with the literal definitions."""

import functools
import pickle
import random
from collections import Counter
from fractions import Fraction

import literal
import pytest
from hypothesis import settings, strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    initialize,
    multiple,
    rule,
    run_state_machine_as_test,
)

import ergocast as ec
from ergocast.laws import generate_items

MARKERS = {literal.GAP: ec.GAP, literal.BEGIN: ec.BEGIN, literal.END: ec.END}
SYMBOLS = "abcde"

schedules = st.tuples(
    st.integers(0, 5),
    st.sampled_from([Fraction(0), Fraction(1, 3), Fraction(1, 2), Fraction(1), Fraction(3, 2)]),
    st.sampled_from([Fraction(1), Fraction(1, 2), Fraction(2), Fraction(3)]),
    st.sampled_from([Fraction(0), Fraction(1, 3), Fraction(1, 2)]),
)


def convert_items(items):
    return [MARKERS.get(item, item) for item in items]


def create_machine(markers, reached):  # noqa: C901
    items = st.sampled_from([*"aabb", *SYMBOLS, *markers])

    @st.composite
    def draw_run(draw):
        """A repeated motif with some noise, since short random lists reach no deep order."""
        motif = draw(st.lists(items, min_size=1, max_size=6))
        generator = random.Random(draw(st.integers(0, 99)))
        noise, length = draw(st.sampled_from([0, 0.1, 1])), draw(st.sampled_from([3, 20, 90, 270]))
        return [
            generator.choice(motif) if generator.random() < noise else motif[i % len(motif)]
            for i in range(length)
        ]

    class Machine(RuleBasedStateMachine):
        pairs = Bundle("pairs")

        @initialize(
            target=pairs,
            schedule=schedules,
            smooth=st.booleans(),
            declared=st.sampled_from([None, None, (*SYMBOLS, literal.END)]),
            window=st.sampled_from([None, None, 1, 2, 7, 40]) if markers else st.none(),
            run=draw_run(),
        )
        def start(self, schedule, smooth, declared, window, run):
            names = "base_order", "order_growth", "occurrence_scale", "occurrence_growth"
            forward = ec.Forward(**dict(zip(names, schedule, strict=True)), smooth=smooth)
            self.empty = ec.start(declared and convert_items(declared), rule=forward, window=window)
            self.created = []
            reference = literal.Literal(*schedule, smooth, declared, window)
            # Every run has a long state to build on, whichever rules Hypothesis picks.
            empty = self.check_pair(self.empty, reference, reference)
            long = self.extend_pair(empty, [*"ab" * 135, *run])
            return multiple(empty, long, self.extend_pair(long, SYMBOLS))

        @rule(target=pairs, pair=pairs, item=items, time=st.none() | st.floats(1, 1e9))
        def step(self, pair, item, time):
            state, reference = pair
            (symbol,) = convert_items([item])
            after, estimate = ec.step(state, ec.Event(symbol, time=time) if time else symbol)
            assert (estimate.state, estimate.symbol) == (after, symbol)
            if item in (literal.GAP, literal.BEGIN):
                assert estimate.surprise is None
            else:
                expected = reference.probabilities().get(item, state.estimate.unseen)
                if item not in reference.alphabet:
                    expected *= 2**-ec.NEW_SYMBOL_BITS
                assert 2**-estimate.surprise == pytest.approx(float(expected), rel=1e-9)
            return self.check_pair(after, reference.read(item), reference)

        @rule(target=pairs, pair=pairs, run=draw_run())
        def update(self, pair, run):
            state = functools.reduce(ec.update, convert_items(run), pair[0])
            return self.check_pair(state, pair[1].read_all(run), pair[1])

        @rule(target=pairs, pair=pairs, run=draw_run())
        def fold(self, pair, run):
            return self.extend_pair(pair, run)

        if markers:

            @rule(target=pairs, pair=pairs)
            def freeze(self, pair):
                return self.check_pair(ec.freeze(pair[0]), pair[1].frozen(), pair[1])

            @rule(target=pairs, first=pairs, second=pairs)
            def merge(self, first, second):
                if first[0].frozen or second[0].frozen:
                    with pytest.raises(ec.SettingError, match="frozen"):
                        ec.merge(first[0], second[0])
                    return first
                reference = first[1].read_all([literal.GAP, *second[1].past])
                reached["merge"] += 1
                return self.check_pair(ec.merge(first[0], second[0]), reference, first[1])

            @rule(target=pairs, pair=pairs, serializer=st.sampled_from([ec, pickle]))
            def save_and_load(self, pair, serializer):
                state = serializer.loads(serializer.dumps(pair[0]))
                assert state == pair[0]
                assert hash(state) == hash(pair[0])
                return self.check_pair(state, pair[1], pair[1])

        def extend_pair(self, pair, run):
            return self.check_pair(
                ec.fold(convert_items(run), pair[0]), pair[1].read_all(run), pair[1]
            )

        def check_pair(self, state, reference, parent):
            check_state(state, reference)
            if not state.frozen:
                assert state == ec.fold(convert_items(reference.past), self.empty)
            reached["increase of K"] += reference.K > parent.K
            reached["decrease of K"] += reference.K < parent.K and len(reference.learnt) > len(
                parent.learnt
            )
            reached["increase of J"] += reference.J > parent.J
            reached["order 6 after splits"] += reference.kappa >= 6 and reference.J > 2
            reached["sealed history"] += len(reference.learnt) > 256
            self.created.append((state, reference))
            return state, reference

        def teardown(self):
            # A frozen copy has no stored forecast, so this reads each old trie afresh.
            for state, reference in getattr(self, "created", []):
                check_state(ec.freeze(state), reference)

    return Machine


def check_state(state, reference):
    estimate = state.estimate
    assert state.count == len(reference.learnt)
    assert state.alphabet == tuple(convert_items(reference.alphabet))
    assert (estimate.order, estimate.occurrences) == (reference.order, len(reference.successors()))
    assert list(estimate.context) == convert_items(
        reference.text[len(reference.text) - reference.order :]
    )
    for k in {1, min(2, reference.K), reference.K}:
        assert ec.recurrences(state, k) == reference.tau(k)

    exact = [float(p) for p in reference.probabilities().values()]
    assert list(estimate.values()) == (
        pytest.approx(exact, abs=1e-12) if reference.smooth else exact
    )
    generator = random.Random(state.count)
    g = {x: generator.randint(-50, 50) for x in reference.alphabet}
    mean = estimate.expect(dict(zip(convert_items(g), g.values(), strict=True)))
    assert mean == pytest.approx(float(reference.g(g)), abs=1e-9)


@pytest.mark.parametrize("markers", [(), tuple(MARKERS)], ids=["one stream", "every operation"])
def test_states_agree_with_the_definitions(markers):
    reached = Counter()
    examples = settings().max_examples // (2 if markers else 5)
    run_state_machine_as_test(
        create_machine(markers, reached),
        settings=settings(max_examples=examples, stateful_step_count=20),
    )
    # Markers and windows cut blocks short, so only one stream is sure to go deep.
    expected = ["merge"] if markers else ["order 6 after splits", "decrease of K"]
    assert all(
        reached[name] for name in [*expected, "increase of K", "increase of J", "sealed history"]
    )


class EventMachine(RuleBasedStateMachine):
    """A blend with events, however it was reached, equals one fold of its items."""

    entries = Bundle(
        "entries"
    )  # a state, the items that it learnt, and those that it only followed
    streams = st.randoms(use_true_random=True).map(
        lambda generator: generate_items(generator, True)
    )

    @initialize(target=entries, window=st.sampled_from([None, 7, 40]), items=streams)
    def start(self, window, items):
        self.empty, self.created = ec.start(rule="blend", window=window), []
        return self.record(ec.fold(items, self.empty), items, None)

    @rule(
        target=entries,
        entry=entries,
        items=streams,
        read=st.sampled_from(["fold", "update", "score"]),
    )
    def extend(self, entry, items, read):
        state, learnt, followed = entry
        items = items[:30]
        if read == "update":
            state = functools.reduce(ec.update, items, state)
        else:
            state = ec.fold(items, state) if read == "fold" else ec.score(items, state).state
        if followed is None:
            return self.record(state, learnt + items, None)
        return self.record(state, learnt, followed + items)

    @rule(target=entries, entry=entries)
    def freeze(self, entry):
        return self.record(ec.freeze(entry[0]), entry[1], entry[2] or [])

    @rule(target=entries, first=entries, second=entries)
    def merge(self, first, second):
        if first[0].frozen or second[0].frozen:
            return multiple()
        return self.record(ec.merge(first[0], second[0]), [*first[1], *second[0].history()], None)

    @rule(target=entries, entry=entries, serializer=st.sampled_from([ec, pickle]))
    def save_and_load(self, entry, serializer):
        return self.record(serializer.loads(serializer.dumps(entry[0])), *entry[1:])

    def record(self, *entry):
        self.created.append(entry)
        return entry

    def teardown(self):
        probe = ec.Event("a", time=1e6, covariates={"team": "x"})
        for state, learnt, followed in getattr(self, "created", []):
            expected = ec.fold(learnt, self.empty)
            if followed is not None:
                expected = ec.fold(followed, ec.freeze(expected))
            assert state == expected
            assert ec.step(state, probe)[1] == ec.step(expected, probe)[1]


def test_states_with_events_are_functions_of_their_items():
    example_count = settings().max_examples // (5 if ec.COMPILED else 25)
    run_state_machine_as_test(
        EventMachine, settings=settings(max_examples=example_count, stateful_step_count=10)
    )
