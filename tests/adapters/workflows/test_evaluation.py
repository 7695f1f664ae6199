import itertools
import statistics

import pytest
from case_logs import READ_OPTIONS, generate_cases, write_log

import ergocast as ec
from ergocast.adapters import InputError, evaluate_cases, read
from ergocast.adapters.workflows.holdout import split_by_fold, split_by_time

CASES = generate_cases(120)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_log(tmp_path_factory.mktemp("logs") / "log.csv", CASES)


def read_rows(directory, rows, **options):
    """Read one case for each `(fold, symbols)`, whose events are 10 seconds apart."""
    lines = [
        f"{key},{symbol},{1000 * key + 10 * index},{fold}\n"
        for key, (fold, symbols) in enumerate(rows)
        for index, symbol in enumerate(symbols)
    ]
    (directory / "log.csv").write_text("id,step,time,fold\n" + "".join(lines))
    return read(directory / "log.csv", column="step", key="id", time="time", **options)


def test_a_hold_out_by_time_learns_nothing_after_the_first_test_event(path):
    holdout = split_by_time(read(path, **READ_OPTIONS), 0.25)
    cutoff = CASES[90][0].time
    assert [case.key for case in holdout.test] == [f"c{index}" for index in range(90, 120)]
    for case, events in zip(holdout.training, CASES[:90], strict=True):
        assert case.times == [event.time for event in events if event.time < cutoff]
        assert case.closed == (events[-1].time < cutoff)
    assert not all(case.closed for case in holdout.training)


def test_each_fold_is_held_out_whole(path):
    holdouts = split_by_fold(read(path, fold="fold", **READ_OPTIONS), [])
    assert [holdout.fold for holdout in holdouts] == ["0", "1", "2"]
    for holdout in holdouts:
        assert {case.fold for case in holdout.test} == {holdout.fold}
        assert holdout.fold not in {case.fold for case in holdout.training}
        assert len(holdout.training) + len(holdout.test) == len(CASES)


def test_metrics_equal_their_definitions(tmp_path):
    rows = [("x", "abc")] * 20 + [("y", "abc"), ("y", "abbc"), ("y", "az")]
    log = read_rows(tmp_path, rows, fold="fold", complete=True)
    result = evaluate_cases(log, rule="markov", test_folds=["y"], top=50)
    model = ec.freeze(ec.fold_sequences(["abc"] * 20, ec.start(rule="markov")))
    steps = [list(ec.scan([*symbols, ec.END], model)) for _, symbols in rows[20:]]
    metrics = result.next_step["markov"]
    assert (metrics.count, list(result.next_step)) == (9, ["markov", "frequency"])
    # The misses are the second b, z, and END after z. Only z is not a known symbol.
    assert (metrics.accuracy, metrics.top_accuracy) == pytest.approx((6 / 9, 8 / 9))
    surprises = [step.surprise for case in steps for step in case[1:]]
    assert metrics.bits == pytest.approx(statistics.fmean(surprises))
    sums = {}
    for case in steps:
        for step, following in itertools.pairwise(case):
            [(symbol, p)] = step.top()
            sums[int(10 * p)] = sums.get(int(10 * p), 0) + p - (symbol == following.symbol)
    assert metrics.calibration_error == pytest.approx(sum(map(abs, sums.values())) / 9)
    # The baseline is 10 s off after a and the first b of abbc, and after a and z of az.
    assert result.remaining_time.baseline_error == pytest.approx(40 / 9)
    assert result.remaining_time.coverage == pytest.approx(5 / 9)
    assert result.endings.outcome_accuracy == pytest.approx(7 / 9)


def test_a_held_out_pattern_is_never_learnt(tmp_path):
    log = read_rows(tmp_path, [("x", "ab")] * 40 + [("x", "ac")] * 10, complete=True)
    result = evaluate_cases(log)
    assert result.next_step["blend"].top_accuracy <= 0.5
    assert result.endings.outcome_accuracy == 0


def test_only_the_informative_covariate_adds_accuracy(path):
    result = evaluate_cases(read(path, covariates=["tier", "desk"], **READ_OPTIONS))
    assert result.next_step["blend"].bits < result.next_step["blend, symbols only"].bits - 0.1
    assert result.remaining_time.error < 0.6 * result.remaining_time.baseline_error
    tier, desk = result.covariates["tier"], result.covariates["desk"]
    assert tier.remaining_time_error > 5 * abs(desk.remaining_time_error)
    # A delay reveals the tier, so its gain in log-loss shows only without times.
    untimed = read(path, covariates=["tier", "desk"], **READ_OPTIONS | {"time": None})
    gains = evaluate_cases(untimed).covariates
    assert gains["tier"].bits > max(0.1, 5 * abs(gains["desk"].bits))


def test_open_cases_give_next_steps_and_a_notice(path):
    result = evaluate_cases(read(path, column="step", key="case"), rule="forward")
    assert (result.endings, result.remaining_time) == (None, None)
    assert result.next_step["forward"].count == sum(len(case) - 1 for case in CASES[96:])
    assert "need ended cases" in result.notices[-1]


@pytest.mark.parametrize(
    ("rows", "options", "arguments", "message"),
    [
        ([("x", "ab")], {}, {}, "at least 2 cases"),
        ([("x", "a")] * 3, {}, {}, "nothing to forecast"),
        ([("x", "ab")] * 2, {}, {"test_fraction": 20}, "`test_fraction` must be"),
        ([("x", "ab")] * 2, {}, {"test_folds": ["x"]}, "needs `fold`"),
        ([("x", "ab")] * 2, {"fold": "fold"}, {}, "at least two values"),
        ([("x", "ab"), ("", "ab")], {"fold": "fold"}, {}, "line 4: case '1' has no value"),
        ([("x", "ab"), ("y", "ab")], {"fold": "fold"}, {"test_folds": "z"}, "'z' is none of"),
        ([("x", "ab"), ("y", "ab")], {"fold": "fold"}, {"test_fraction": 0.5}, "not by `fold`"),
        ([("x", "ab")] * 2, {"covariates": ["fold"]}, {"rule": "forward"}, "only `rule` blend"),
    ],
)
def test_invalid_hold_outs_are_refused(tmp_path, rows, options, arguments, message):
    with pytest.raises((InputError, ec.SettingError), match=message):
        evaluate_cases(read_rows(tmp_path, rows, **options), **arguments)


def test_bins_fitted_on_held_out_readings_are_refused(tmp_path):
    path = tmp_path / "readings.csv"
    path.write_text("case,value\n" + "".join(f"{row // 4},{row % 7}\n" for row in range(80)))
    with pytest.raises(ec.SettingError, match="fitted on held-out readings"):
        evaluate_cases(read(path, column="value", key="case", bins=3))
    assert evaluate_cases(read(path, column="value", key="case", edges=[3])).test_case_count == 4
