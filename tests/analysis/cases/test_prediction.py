import itertools
import random
import statistics

import numpy as np
import pytest
from case_logs import HOUR, OUTCOME_BY_TIER, generate_cases

import ergocast as ec
from ergocast.analysis.cases import model as case_models
from ergocast.analysis.cases.censoring import compute_censoring_weights
from ergocast.analysis.cases.consensus import compute_similarity, find_consensus
from ergocast.analysis.cases.prediction import get_case_model


def learn_blend(items):
    return ec.freeze(ec.fold(items, ec.start(rule="blend")))


@pytest.fixture(scope="module")
def model():
    return learn_blend(ec.delimit(generate_cases(200)))


def test_a_covariate_of_the_first_event_decides_outcome_and_continuation(model):
    for case in generate_cases(10, seed=1):
        state, outcome = ec.update(model, case[0]), OUTCOME_BY_TIER[case[0].covariates["tier"]]
        assert ec.predict_outcome(state)[outcome] > 0.9
        continuation = ec.predict_continuation(state, max_length=9)
        assert (continuation[0], continuation[-2:]) == ("check", [outcome, ec.END])


def test_remaining_times_are_calibrated_and_beat_the_median(model):
    actual, medians, hits = [], [], []
    for case in generate_cases(150, seed=1):
        estimate = ec.predict_remaining_time(ec.update(model, case[0]))
        actual.append(case[-1].time - case[0].time)
        medians.append(estimate.get_quantile(0.5))
        hits.append(estimate.get_quantile(0.1) <= actual[-1] <= estimate.get_quantile(0.9))
    baseline_error = np.abs(np.array(actual) - statistics.median(actual)).mean()
    assert np.abs(np.array(actual) - medians).mean() < 0.4 * baseline_error
    assert 0.68 < statistics.fmean(hits) < 0.9


def test_no_time_remains_after_a_final_symbol(model):
    state = ec.fold(generate_cases(1, seed=2)[0], model)
    assert ec.predict_remaining_time(state).mean == 0
    assert ec.predict_continuation(state, max_length=5) == [ec.END]


def test_a_new_case_has_its_whole_duration_ahead(model):
    durations = [case[-1].time - case[0].time for case in generate_cases(200)]
    estimate = ec.predict_remaining_time(model)
    assert estimate.mean == pytest.approx(statistics.fmean(durations), rel=0.03)


def test_a_state_and_its_events_give_the_same_query(model):
    case_model = get_case_model(model)
    for case, length in itertools.product(generate_cases(5, seed=3), (1, 2, 3)):
        queries = case_model.encode_sequences([[ec.BEGIN, *case[:length]]])
        [expected] = case_model.summarize_remaining_times(queries)
        estimate = ec.predict_remaining_time(ec.fold(case[:length], model))
        assert estimate.mean == pytest.approx(expected.mean)
        assert estimate.get_quantile(0.899) == expected.upper


def test_frozen_branches_share_one_model_and_a_reloaded_state_agrees(model):
    state = ec.fold(generate_cases(1, seed=4)[0][:2], model)
    assert get_case_model(state) is get_case_model(model)
    reloaded_state = ec.loads(ec.dumps(state))
    assert ec.predict_remaining_time(reloaded_state).mean == ec.predict_remaining_time(state).mean
    assert ec.predict_outcome(reloaded_state) == ec.predict_outcome(state)


def test_learning_more_changes_the_forecast():
    state = ec.fold_sequences(["ab"] * 3)
    assert ec.predict_outcome(state) == {"a": 0, "b": 1}
    assert ec.predict_outcome(ec.fold_sequences(["ac"], state)) == {"a": 0, "b": 0.75, "c": 0.25}


def test_a_live_state_forecasts_its_open_sequence():
    state = ec.fold([*ec.delimit(["abc", "xyz"] * 20), "x"])
    assert ec.predict_outcome(state)["z"] == 1
    assert ec.predict_continuation(state, max_length=1) == ["y"]
    assert ec.predict_continuation(state, max_length=0) == []


def test_an_earlier_symbol_informs_the_outcome():
    model = ec.freeze(ec.fold_sequences(["pmmmmx", "qmmmmy"] * 40))
    assert ec.predict_outcome(ec.fold("qmmm", model))["y"] > 0.9


def test_the_continuation_leaves_a_loop_that_greedy_decoding_does_not():
    generator = random.Random(0)
    cases = ["a" + "b" * (1 + int(generator.expovariate(0.3))) + "c" for _ in range(300)]
    state = ec.update(ec.freeze(ec.fold_sequences(cases, ec.start(rule="markov"))), "a")
    assert ec.fold("bbbb", state).estimate.top()[0][0] == "b"
    continuation = ec.predict_continuation(state, max_length=50)
    assert continuation[-2:] == ["c", ec.END]
    assert 2 <= continuation.count("b") <= 4


def test_an_unknown_last_symbol_is_answered_from_all_unfinished_prefixes(model):
    state = ec.update(model, ec.Event("audit", time=0, covariates={"tier": 7, "other": "x"}))
    assert sum(ec.predict_outcome(state).values()) == pytest.approx(1)
    assert ec.predict_remaining_time(state).get_quantile(0.01) > 0


def test_a_stream_without_ends_is_continued_from_samples():
    assert ec.predict_continuation(ec.fold("abc" * 100), max_length=5) == [*"abcab"]


def test_gaps_and_sequences_without_times_are_tolerated():
    timed = [ec.Event("a", time=0), ec.GAP, "b", ec.Event("c", time=HOUR)]
    state = ec.update(learn_blend(ec.delimit([timed, "ac"] * 4)), ec.Event("a", time=9))
    assert ec.predict_remaining_time(state).mean == HOUR
    assert ec.GAP not in ec.predict_continuation(state, max_length=9)


def test_only_the_latest_sequences_are_used_beyond_the_row_limit(monkeypatch):
    monkeypatch.setattr(case_models, "MAX_TRAINING_ROWS", 30)
    assert ec.predict_outcome(ec.fold_sequences(["ab"] * 50 + ["ac"] * 10))["c"] == 1


def test_open_cases_correct_the_bias_toward_short_ones():
    """Half of the cases take 1 hour and half 60, and the export ends after 100."""
    items = []
    for index in range(400):
        start_time, duration = index * HOUR / 4, (60 if index % 2 else 1) * HOUR
        items += ec.BEGIN, ec.Event("open", time=start_time)
        if start_time + duration < 100 * HOUR:
            items += ec.Event("close", time=start_time + duration), ec.END
    estimate = ec.predict_remaining_time(ec.update(learn_blend(items), ec.BEGIN))
    assert estimate.mean / HOUR == pytest.approx(30.5, abs=1.5)  # the ended cases average 18


def test_censoring_weights_equal_the_kaplan_meier_estimate():
    weights = compute_censoring_weights(np.array([1.0, 3.0, 5.0, np.nan]), np.array([2.0, 4.0]))
    assert weights == pytest.approx([1, 4 / 3, 8 / 3, 1])


def test_the_consensus_need_not_be_a_sample():
    assert find_consensus([(1, 5, 2, 0), (1, 2, 6, 0), (7, 1, 2, 0), (1, 8, 2, 0)]) == (1, 2, 0)
    assert compute_similarity("abcd", "acbd") == 0.75


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ec.predict_outcome(ec.fold("abab")), "no sequence has ended"),
        (lambda: ec.predict_outcome(ec.fold_sequences([""])), "no sequence has ended"),
        (lambda: ec.predict_remaining_time(ec.fold_sequences(["ab"])), "rule='blend'"),
        (lambda: ec.predict_remaining_time(learn_blend(ec.delimit(["ab"]))), "has times"),
        (lambda: ec.predict_continuation(ec.start(), max_length=1), "nothing is learnt"),
        (lambda: ec.predict_continuation(ec.fold("ab"), max_length=-1), "max_length must be"),
    ],
)
def test_invalid_queries_are_refused(call, message):
    with pytest.raises(ec.SettingError, match=message):
        call()
