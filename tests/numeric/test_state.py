import functools
import math
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from sources import run_python_code

import ergocast as ec
from ergocast import numeric

READINGS = st.one_of(
    st.floats(-1e290, 1e290),
    st.floats(-3, 3),
    st.sampled_from([0, 0, 1, 5e-324, None, math.nan, ec.GAP, ec.BEGIN, ec.END]),
)
# Repetition gives the constant stretches and the periods that independent draws lack.
STREAMS = st.lists(st.tuples(st.lists(READINGS, max_size=6), st.integers(1, 12)), max_size=5).map(
    lambda runs: [reading for pattern, count in runs for reading in pattern * count]
)
WINDOWS = st.none() | st.integers(1, 60)
quick = settings(max_examples=60, derandomize=True, deadline=None)


def generate_readings(count):
    generator = random.Random(0)
    return [index % 5 + generator.gauss(0, 0.3) for index in range(count)]


@quick
@given(STREAMS, WINDOWS)
def test_state_is_function_of_settings_and_history(readings, window):
    empty = numeric.start(window=window)
    state = functools.reduce(numeric.update, readings, empty)
    for other in numeric.fold(readings, empty), numeric.fold(state.history(), empty):
        assert (other, hash(other), other.estimate) == (state, hash(state), state.estimate)
    assert len(list(state.history())) <= (window or math.inf)


@quick
@given(STREAMS, STREAMS)
def test_forecasts_are_finite_and_ordered(readings, supposed_readings):
    frozen = numeric.freeze(numeric.fold(readings))
    for estimate in *numeric.scan(readings), *numeric.scan(supposed_readings, frozen):
        if estimate.state.count:
            quantiles = list(estimate.get_quantiles([1e-6, 0.05, 0.5, 0.95, 1 - 1e-6]).values())
            assert all(map(math.isfinite, [estimate.mean, *quantiles]))
            assert quantiles == sorted(quantiles)
            assert estimate.surprise is None or 0 <= estimate.surprise < math.inf


@quick
@given(STREAMS, STREAMS, WINDOWS, st.booleans())
def test_loaded_state_equals_original_and_continues_identically(first, second, window, frozen):
    state = numeric.fold(first, numeric.start(window=window))
    state = numeric.fold(second, numeric.freeze(state) if frozen else state)
    for loaded in ec.loads(ec.dumps(state)), pickle.loads(pickle.dumps(state)):
        assert loaded == state
        assert list(numeric.scan(first, loaded)) == list(numeric.scan(first, state))


def test_descendants_do_not_change_their_ancestor():
    readings = generate_readings(300)
    ancestor = numeric.fold(readings[:150])
    numeric.fold(range(200), ancestor)
    numeric.ahead(ancestor, 2)
    assert ancestor.estimate == numeric.fold(readings[:150]).estimate
    assert numeric.fold(readings[150:], ancestor).estimate == numeric.fold(readings).estimate


def test_states_differ_by_history_settings_and_frozen_context():
    state = numeric.fold([1, 2, 3])
    states = [
        state,
        numeric.fold([1, 5, 3]),
        numeric.fold([1, None, 2, 3]),
        numeric.fold([1, 2, 3], numeric.start(window=10)),
        numeric.freeze(state),
        numeric.update(numeric.freeze(state), 4),
    ]
    assert len(set(states)) == len(states)


def test_history_normalizes_missing_readings_breaks_and_events():
    readings = [ec.BEGIN, 1, None, math.nan, pd.NA, ec.END, ec.BEGIN, ec.Event(np.int8(2), time=5)]
    state = numeric.fold(readings)
    assert list(state.history()) == [1.0, ec.GAP, ec.GAP, ec.GAP, ec.BEGIN, 2.0]
    assert state.count == 2


def test_window_keeps_most_recent_readings():
    state = numeric.start(window=10)
    for count in range(1, 40):
        state = numeric.update(state, count)
        assert min(count, 5) <= state.count <= 10
        assert list(state.history()) == list(range(count - state.count + 1, count + 1))


def test_frozen_state_follows_level_without_learning():
    frozen = numeric.freeze(numeric.fold(range(100)))
    advanced = numeric.fold(range(100, 200), frozen)
    assert list(advanced.history()) == list(frozen.history())
    assert advanced.estimate.mean == pytest.approx(200, abs=0.1)


def test_break_discards_context_of_frozen_state():
    frozen = numeric.freeze(numeric.fold(generate_readings(200)))
    first, second = (numeric.fold([value, ec.BEGIN], frozen) for value in (0, 1000))
    assert first.estimate.mean == pytest.approx(2, abs=0.5)
    assert first.estimate == second.estimate


def test_surprise_comes_from_forecast_before_reading():
    state = numeric.fold(generate_readings(100))
    next_state, estimate = numeric.step(state, 3.5)
    assert (estimate.reading, estimate.state) == (3.5, next_state)
    assert estimate.surprise == state.estimate.get_surprise(3.5)
    assert pickle.loads(pickle.dumps(estimate)).surprise == estimate.surprise
    assert numeric.step(state, None)[1].surprise is None
    assert state.estimate.surprise is None


def test_keys_of_keyed_state_are_independent():
    keyed = ec.start_keyed(numeric.start())
    for index in range(50):
        keyed, rising = ec.step_keyed(keyed, "up", index)
        keyed, falling = ec.step_keyed(keyed, "down", -index)
    assert (rising.mean, falling.mean) == pytest.approx((50, -50), abs=0.1)


@pytest.mark.parametrize("reading", ["1.5", b"1", math.inf, -math.inf, 1e300, 10**400, 1j, [1]])
def test_invalid_reading_raises_with_its_position(reading):
    with pytest.raises(ec.SymbolError, match=r"at position 2 is not a (finite )?number"):
        numeric.fold([1, None, reading])


def test_invalid_arguments_raise():
    with pytest.raises(ec.SettingError, match="window must be an integer"):
        numeric.start(window=0)
    with pytest.raises(ec.SettingError, match="must be a NumericState"):
        numeric.update(ec.start(), 1)
    with pytest.raises(ec.SettingError, match=r"use its \.state"):
        numeric.update(numeric.start().estimate, 1)
    with pytest.raises(ec.SettingError, match="one dimension"):
        numeric.fold(np.zeros((3, 2)))


def test_import_does_not_load_numpy():
    assert (
        run_python_code("import sys, ergocast.numeric; print('numpy' in sys.modules)").strip()
        == "False"
    )


@pytest.mark.parametrize("frozen", [False, True])
def test_states_with_same_count_and_last_reading_hash_differently(frozen):
    state = numeric.freeze(numeric.fold([1, 2])) if frozen else numeric.start()
    assert len({hash(numeric.fold([first, 3, 7], state)) for first in range(500)}) == 500
