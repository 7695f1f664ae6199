"""Absent rows of timed readings count as missing readings."""

import datetime
import random

import pytest
from hypothesis import given, settings, strategies as st

import ergocast as ec
from ergocast import numeric

HOUR, DAY = 3600, 86_400


def create_events(times):
    return [ec.Event(float(index % 5), time=time) for index, time in enumerate(times)]


def list_markers(readings):
    history = enumerate(numeric.fold(readings).history())
    return [(index, item) for index, item in history if isinstance(item, ec.Marker)]


def test_absent_rows_give_results_of_empty_cells():
    generator = random.Random(0)
    rows = [10 * (hour % 24 > 8) + generator.gauss() for hour in range(700)]
    for index in 30, 200, *range(400, 407), 650:
        rows[index] = None
    events = [ec.Event(row, time=hour * HOUR) for hour, row in enumerate(rows) if row is not None]
    actual, expected = numeric.score(events), numeric.score(rows)
    assert actual.to_dict() == expected.to_dict()
    assert actual.period == 24
    assert numeric.fold(events).estimate == expected.state.estimate
    surprises = [e.surprise for e in numeric.scan(rows) if e.surprise is not None]
    assert [estimate.surprise for estimate in numeric.scan(events)][10:] == surprises
    assert list(numeric.score_readings(events).surprise[10:]) == surprises


def test_prior_is_forecast_for_time_of_reading():
    state = numeric.fold(ec.Event(step, time=step) for step in range(100))
    _, estimate = numeric.step(state, ec.Event(110, time=110))
    assert estimate.prior.mean == pytest.approx(110, abs=0.1)
    assert state.estimate.prior is None


def test_absent_month_is_missing_reading():
    months = [datetime.date(2000 + month // 12, month % 12 + 1, 1) for month in range(60)]
    del months[37]
    assert list_markers(create_events(months)) == [(37, ec.GAP)]


def test_holiday_is_missing_but_weekends_are_not():
    days = [day for day in range(70) if day % 7 < 5 and day != 35]
    assert list_markers(create_events(day * DAY for day in days)) == [(25, ec.GAP)]


def test_nights_are_not_missing_after_first_one():
    hours = [hour for hour in range(24 * 20) if hour % 24 < 10]
    markers = list_markers(create_events(hour * HOUR for hour in hours))
    assert markers == [(index, ec.GAP) for index in range(10, 24)]


def test_empty_cell_is_not_counted_twice():
    readings = [*create_events(range(20)), None, *create_events([22, 23])]
    assert list_markers(readings) == [(20, ec.GAP), (21, ec.GAP)]


@pytest.mark.parametrize(
    "times",
    [
        pytest.param(sorted(random.Random(0).sample(range(10**6), 500)), id="irregular"),
        pytest.param([index // 3 * DAY for index in range(90)], id="ties"),
        pytest.param(range(90, 0, -1), id="decreasing"),
    ],
)
def test_times_without_regular_interval_insert_nothing(times):
    assert list_markers(create_events(times)) == []


@pytest.mark.parametrize("time", [500, 1e300])
def test_long_outage_is_break(time):
    assert list_markers(create_events([*range(20), time])) == [(20, ec.BEGIN)]


def test_break_discards_last_time():
    readings = [*create_events(range(20)), ec.BEGIN, *create_events([25])]
    assert list_markers(readings) == [(20, ec.BEGIN)]


@pytest.mark.parametrize("frozen", [False, True])
def test_loaded_state_detects_rows_absent_since_it_was_saved(frozen):
    state = numeric.fold(create_events(range(20)))
    state = numeric.freeze(state) if frozen else state
    loaded = ec.loads(ec.dumps(state))
    assert loaded == state
    expected = numeric.fold([None, None, 3], state).estimate
    assert numeric.update(loaded, ec.Event(3, time=22)).estimate == expected


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 200) | st.floats(allow_nan=False, allow_infinity=False)))
def test_history_stays_linear_for_any_times(times):
    events = create_events([*range(8), *times])
    state = numeric.fold(events)
    assert len(list(state.history())) <= 6 * len(events)
    assert ec.loads(ec.dumps(state)) == state
