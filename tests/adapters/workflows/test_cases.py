import attrs
import pytest
from case_logs import OUTCOME_BY_TIER, READ_OPTIONS, generate_cases, write_log

import ergocast as ec
from ergocast.adapters import InputError, forecast_cases, read

CASES = generate_cases(120)
EXPORT_TIME = CASES[-1][0].time + 1
OPEN_CASES = {f"c{i}": case for i, case in enumerate(CASES) if case[-1].time >= EXPORT_TIME}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_log(tmp_path_factory.mktemp("logs") / "log.csv", CASES, stop_time=EXPORT_TIME)


@pytest.fixture(scope="module")
def forecasts(path):
    log = read(path, covariates=["tier", "desk"], **READ_OPTIONS)
    return forecast_cases(log, chance="approve", within=3, ahead=2)


def test_each_open_case_gets_the_answers_of_its_own_state(forecasts):
    assert [case.key for case in forecasts.cases] == list(OPEN_CASES)
    for case in forecasts.cases:
        outcome = OUTCOME_BY_TIER[OPEN_CASES[case.key][0].covariates["tier"]]
        assert case.outcome.top()[0][0] == outcome
        assert case.outcome[outcome] == ec.predict_outcome(case.state)[outcome]
        assert list(case.continuation) == ec.predict_continuation(case.state, max_length=100)
        assert case.remaining_time.mean == pytest.approx(ec.predict_remaining_time(case.state).mean)
        assert case.chance == ec.chance(case.state, "approve", within=3)
        assert (case.chance > 0.5) == (outcome == "approve")
        assert case.outlook == ec.ahead(case.state, 2)


def test_the_explanation_names_the_covariate_that_decides_the_next_step(forecasts):
    deciding = [case for case in forecasts.cases if case.symbols[-1] == "check"]
    assert deciding
    for case in deciding:
        assert "tier" in [effect.name for effect in case.covariate_effects]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_frames_and_records_hold_the_same_values(forecasts, library):
    frame, records = forecasts.to_frame(library), forecasts.to_records()
    medians = [record["remaining_time"]["median"] for record in records]
    assert list(frame["remaining_time_median"].to_numpy()) == medians
    rejections = [record["outcome"].get("reject", 0) for record in records]
    assert list(frame["outcome(reject)"].to_numpy()) == rejections


def test_the_default_rule_takes_remaining_times_from_the_dataset(path):
    forecasts = forecast_cases(read(path, **READ_OPTIONS), limit=2)
    assert (len(forecasts.cases), forecasts.open_count) == (2, len(OPEN_CASES))
    assert forecasts.state.rule == ec.RULES["forward"]
    time = forecasts.cases[-1].remaining_time
    assert 0 < time.lower < time.median < time.upper


def test_a_model_without_times_says_how_to_get_them(path):
    log = read(path, **READ_OPTIONS)
    forecasts = forecast_cases(log, ec.freeze(ec.fold(log)))
    assert forecasts.cases[0].remaining_time is None
    assert "`rule` blend" in forecasts.notices[-1]


def test_without_ended_cases_only_the_next_step_is_forecast(path):
    forecasts = forecast_cases(read(path, column="step", key="case"))
    assert list(forecasts.to_dict()) == ["key", "last", "next", "next_probability"]
    assert len(forecasts.cases) == len(CASES)


def test_a_selected_case_is_learnt_without_its_end(tmp_path):
    (tmp_path / "log.csv").write_text("id,step\n1,a\n1,b\n2,a\n2,c\n")
    log = read(tmp_path / "log.csv", column="step", key="id", complete=True)
    forecasts = forecast_cases(log, case="2")
    assert list(forecasts.state.history()) == [ec.BEGIN, "a", "b", ec.END, ec.BEGIN, "a", "c"]
    assert forecasts.cases[0].outcome == {"b": 1}
    assert "no ended case has the steps ['c']" in forecasts.notices[-1]
    assert attrs.evolve(forecasts, cases=()).to_dict()["key"] == []


@pytest.mark.parametrize(
    ("options", "arguments", "error", "message"),
    [
        ({"key": "case"}, {"case": "x"}, InputError, "no case 'x'; the first are 'c0'"),
        ({"key": "case"}, {"chance": "aprove"}, InputError, "not among the symbols"),
        ({"key": "case"}, {"chance": ec.END}, InputError, "no end was learnt"),
        ({"key": "case"}, {"model": "m.ergo"}, ec.SettingError, "State or ModelFile"),
        ({}, {}, ec.SettingError, "no cases: `key`"),
    ],
)
def test_invalid_requests_are_refused(path, options, arguments, error, message):
    with pytest.raises(error, match=message):
        forecast_cases(read(path, column="step", **options), **arguments)
