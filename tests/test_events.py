import datetime
import math
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from pyrsistent import PMap

import ergocast as ec

BLEND = ec.start(rule="blend")
PLUS_TWO = datetime.timezone(datetime.timedelta(hours=2))


def generate_cases(count):
    """The second step depends only on the first one's covariate."""
    teams = random.Random(0).choices(["north", "south"], k=count)
    return [[ec.Event("open", covariates={"team": team}), f"to {team}"] for team in teams]


@pytest.mark.parametrize(
    ("time", "seconds", "utc_offset"),
    [
        (90, 90.0, 0.0),
        (np.int64(90), 90.0, 0.0),
        (datetime.datetime(1970, 1, 2), 86_400.0, 0.0),
        (datetime.date(1970, 1, 2), 86_400.0, 0.0),
        (datetime.datetime(1970, 1, 2, 2, tzinfo=PLUS_TWO), 86_400.0, 7200.0),
        (pd.Timestamp("1970-01-02 00:00:00.5"), 86_400.5, 0.0),
        (np.datetime64("1970-01-02T00:00:00.5", "ns"), 86_400.5, 0.0),
        (pd.NaT, None, 0.0),
        (np.datetime64("NaT"), None, 0.0),
        (math.nan, None, 0.0),
    ],
)
def test_time_becomes_seconds(time, seconds, utc_offset):
    event = ec.Event("a", time=time)
    assert (event.time, event.utc_offset) == (seconds, utc_offset)


def test_event_is_an_immutable_value():
    covariates = {"b": np.int64(2), "a": "x", "c": math.nan}
    event = ec.Event("open", time=1, covariates=covariates)
    covariates["a"] = "changed"
    assert isinstance(event.covariates, PMap)
    assert event.covariates == {"a": "x", "b": 2, "c": None}
    same = ec.Event("open", time=1.0, covariates=event.covariates)
    assert len({event, same, pickle.loads(pickle.dumps(event))}) == 1
    assert repr(event) == "Event('open', time=1.0, covariates={'a': 'x', 'b': 2.0, 'c': None})"
    with pytest.raises(AttributeError):
        event.time = 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"time": "2024-01-01"}, "time must be .* not '2024-01-01'"),
        ({"time": math.inf}, "time must be"),
        ({"covariates": ["a"]}, "must be a mapping"),
        ({"covariates": {1: "a"}}, "name must be a string, not 1"),
        ({"covariates": {"tags": ["a"]}}, "covariate 'tags' must be"),
        ({"covariates": {"size": 10**400}}, "covariate 'size' must be"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(ec.SettingError, match=message):
        ec.Event("a", **arguments)


@pytest.mark.parametrize("rule", ["forward", "markov", "frequency"])
def test_other_rules_ignore_times_and_refuse_covariates(rule):
    empty = ec.start(rule=rule)
    assert ec.fold([ec.Event(symbol, time=5) for symbol in "aba"], empty) == ec.fold("aba", empty)
    for state in empty, ec.freeze(empty):
        with pytest.raises(ec.SymbolError, match=r"'b' at position 1 .* rule='blend'"):
            ec.fold(["a", ec.Event("b", covariates={"team": "x"})], state)


def test_event_without_details_is_its_symbol():
    assert ec.fold(map(ec.Event, "aba"), BLEND) == ec.fold("aba", BLEND)
    assert ec.step(BLEND, ec.Event("a", time=1))[1].symbol == "a"


def test_history_keeps_events_and_states_differ_by_them():
    items = [ec.Event(ec.BEGIN, time=0), "a", ec.Event("b", time=2), ec.Event(ec.END, time=3)]
    state = ec.fold(items, BLEND)
    assert list(state.history()) == [*items, ec.BEGIN]
    assert state != ec.fold([*items[:2], ec.Event("b", time=2.5), items[3]], BLEND)
    assert ec.fold([items[0], ec.BEGIN], BLEND) == ec.update(BLEND, ec.BEGIN)


@pytest.mark.parametrize("window", [None, 400])
def test_covariate_informs_the_next_forecast(window):
    state = ec.fold_sequences(generate_cases(200), ec.start(rule="blend", window=window))
    for model in state, ec.freeze(state), ec.loads(ec.dumps(ec.freeze(state))):
        for team in "north", "south":
            estimate = ec.step(model, ec.Event("open", covariates={"team": team}))[1]
            assert estimate[f"to {team}"] > 0.85
