from collections import Counter

import pytest
from case_logs import READ_OPTIONS, generate_cases, write_log

import ergocast as ec
from ergocast.adapters import InputError, forecast_cases, load_model, read
from ergocast.adapters.workflows.inputs import resolve_inputs
from ergocast.adapters.workflows.inspection import inspect_model
from ergocast.adapters.workflows.learning import learn_model
from ergocast.adapters.workflows.timed_history import load_timed_history
from ergocast.analysis.cases.sequences import split_sequences

CASES = generate_cases(30)
MIDDLE_TIME, LATE_TIME = CASES[15][1].time + 1, CASES[20][1].time + 1


def learn_exports(directory, paths, **options):
    """Learn each export on top of the saved model of those before it."""
    output = directory / "model.ergo"
    for index, path in enumerate(paths):
        settings = {"model": output} if index else options
        learn_model(resolve_inputs(path, **settings), output)
    return load_model(output)


def count_sequences(state):
    return Counter((*items, has_ended) for items, has_ended in split_sequences(state.history()))


@pytest.mark.parametrize("rule", ["forward", "blend"])
@pytest.mark.parametrize(
    "ranges",
    [
        [(0, MIDDLE_TIME), (MIDDLE_TIME, LATE_TIME), (LATE_TIME, 2e9)],
        [(0, MIDDLE_TIME), (0, LATE_TIME), (0, 2e9), (0, 2e9)],
        [(0, LATE_TIME), (MIDDLE_TIME, 2e9), (MIDDLE_TIME, 2e9), (0, MIDDLE_TIME)],
    ],
    ids=["disjoint", "cumulative", "overlapping"],
)
def test_exports_teach_each_event_once(tmp_path, rule, ranges):
    paths = [write_log(tmp_path / f"{i}.csv", CASES, *times) for i, times in enumerate(ranges)]
    model = learn_exports(tmp_path, paths, rule=rule, **READ_OPTIONS)
    whole = read(write_log(tmp_path / "whole.csv", CASES), **READ_OPTIONS)
    assert count_sequences(model.state) == count_sequences(
        ec.fold(whole.events, ec.start(rule=rule))
    )
    assert not model.open_cases
    transitions = inspect_model(resolve_inputs(model=model)).count_transitions()
    assert set(transitions) == set(ec.count_transitions(whole.events))


@pytest.mark.parametrize("later_rows", ["1,c\n", "1,a\n1,b\n1,c\n"])
def test_a_case_without_times_is_continued_or_repeated_from_its_start(tmp_path, later_rows):
    paths = tmp_path / "first.csv", tmp_path / "second.csv"
    paths[0].write_text("id,step\n1,a\n2,a\n1,b\n2,b\n")
    paths[1].write_text("id,step\n" + later_rows)
    model = learn_exports(tmp_path, paths, column="step", key="id", ends=["c"])
    assert count_sequences(model.state) == {
        (ec.BEGIN, *"ab", False): 1,
        (ec.BEGIN, *"abc", True): 1,
    }
    assert model.open_cases == {"2": ("a", "b")}


def test_an_open_case_is_forecast_from_its_events_in_both_exports(tmp_path):
    first = write_log(tmp_path / "first.csv", CASES, 0, CASES[20][0].time + 1)
    second = write_log(tmp_path / "second.csv", CASES, CASES[20][0].time + 1, LATE_TIME)
    options = {**READ_OPTIONS, "covariates": ["desk", "tier"]}
    model = learn_exports(tmp_path, [first], **options)
    forecasts = forecast_cases(read(second, **options), model)
    [case] = [case for case in forecasts.cases if case.key == "c20"]
    assert case.state == ec.fold([ec.BEGIN, *CASES[20][:2]], ec.freeze(forecasts.state))
    assert any("continued from the model" in notice for notice in forecasts.notices)


def test_an_old_export_is_not_forecast_by_a_model_that_knows_its_ends(tmp_path):
    model = learn_exports(tmp_path, [write_log(tmp_path / "whole.csv", CASES)], **READ_OPTIONS)
    old_export = read(write_log(tmp_path / "old.csv", CASES, 0, MIDDLE_TIME), **READ_OPTIONS)
    assert "c15" in [case.key for case in forecast_cases(old_export).cases]
    assert forecast_cases(old_export, model).cases == ()
    with pytest.raises(InputError, match="already learnt how case 'c15' ended"):
        forecast_cases(old_export, model, case="c15")


def test_saved_times_obey_the_window_and_are_unused_once_the_state_has_changed(tmp_path):
    paths = [write_log(tmp_path / "whole.csv", CASES)]
    model = learn_exports(tmp_path, paths, window=40, **READ_OPTIONS)
    assert 20 <= len(load_timed_history(model)) <= model.state.count <= 40
    assert load_timed_history(model.with_state(ec.update(model.state, "open"))) is None
