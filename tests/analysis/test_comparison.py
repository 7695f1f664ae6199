import math
import random

import numpy as np
import pytest
from hypothesis import given, strategies as st

import ergocast as ec
from ergocast.analysis.comparison import BASELINES, compare_rules
from ergocast.analysis.time_order import compute_time_order, plan_blocks, score_block_symbols


def score_in_time_order(log, state):
    return score_block_symbols(log, state, plan_blocks(log, compute_time_order(log)))


def build_log(cases, *, complete=True):
    """Return the stream of cases that are lists of (symbol, time)."""
    events = [[ec.Event(symbol, time=time) for symbol, time in case] for case in cases]
    return list(ec.delimit(events, complete=complete))


def generate_cases(case_count, length, duration, seed=0):
    """Cases that cycle through "abc", each over `duration`, with start times 1 apart."""
    generator = random.Random(seed)
    return [
        [
            (
                "abc"[index % 3] if generator.random() < 0.9 else "x",
                start + duration * index / length,
            )
            for index in range(length)
        ]
        for start in range(case_count)
    ]


def test_each_score_is_that_of_score_with_a_declared_alphabet():
    comparison = compare_rules("abracadabra" * 9, history="zz")
    assert list(comparison.scores) == list(ec.RULES)
    for name, result in comparison.scores.items():
        assert result == ec.score("abracadabra" * 9, ec.fold("zz", ec.start("zabrcd", rule=name)))


def test_a_rule_is_recommended_only_if_it_clearly_beats_the_markov_chain():
    second_order = compare_rules("aabb" * 50, ["forward"])
    assert second_order.best == "forward"
    assert second_order.gain == pytest.approx(
        1
        - second_order.scores["forward"].bits / second_order.scores[second_order.best_baseline].bits
    )
    first_order = compare_rules("abc" * 50, ["forward"])
    assert (first_order.best, first_order.gain) == ("markov", 0)


def test_rules_may_have_settings_of_their_own():
    rule = ec.Forward.fixed(max_order=2, min_occurrences=1)
    comparison = compare_rules("aabb" * 9, {"order 2": rule}, window=16)
    assert list(comparison.scores) == ["order 2", *BASELINES]
    state = comparison.scores["order 2"].state
    assert (state.rule, state.window) == (rule, 16)


def test_only_the_blend_sees_covariates():
    events = [ec.Event(symbol, covariates={"x": 1}) for symbol in "abab"]
    scores = compare_rules(events).scores
    assert list(scores["blend"].state.history())[1:] == events
    assert scores["forward"] == compare_rules("abab").scores["forward"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"symbols": [ec.GAP]}, "no symbol"),
        ({"symbols": "ab", "rules": "blend"}, "list of names"),
        ({"symbols": "ab", "rules": ["bland"]}, "bland"),
        ({"symbols": "ab", "time_order": [1, 0]}, "BEGIN"),
        ({"symbols": [ec.BEGIN, "a"], "time_order": [1, 1]}, "each index"),
    ],
)
def test_invalid_arguments_are_refused(arguments, message):
    with pytest.raises(ec.SettingError, match=message):
        compare_rules(**arguments)


CASES = st.lists(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 30)), min_size=1, max_size=8).map(
        lambda case: sorted(case, key=lambda event: event[1])
    ),
    min_size=1,
    max_size=6,
)


@given(CASES, st.integers(0, 30), st.booleans(), st.sampled_from(["forward", "blend"]))
def test_changing_later_events_changes_no_earlier_forecast(cases, cutoff, complete, rule):
    changed = [[("a" if time > cutoff else x, time) for x, time in case] for case in cases]
    surprises = []
    for log in build_log(cases, complete=complete), build_log(changed, complete=complete):
        state = ec.start([*"abc", ec.END], rule=rule)
        scores = score_in_time_order(log, state)
        rows = [i for i, item in enumerate(log) if type(item) is ec.Event and item.time <= cutoff]
        surprises.append(scores.surprise[rows].tolist())
    assert surprises[0] == surprises[1]


@given(CASES)
def test_each_item_is_forecast_once_in_the_context_of_its_own_case(cases):
    log = build_log(cases)
    # A frozen state learns nothing, so the order of the cases cannot matter.
    state = ec.freeze(ec.fold_sequences(["abcab", "aab", "cc"] * 9))
    np.testing.assert_array_equal(
        score_in_time_order(log, state).surprise, ec.score_symbols(log, state).surprise
    )


def test_a_symbol_learnt_from_a_later_event_gives_no_advantage():
    long_case = [("a", 0), *[("b", 100 + time) for time in range(50)]]
    log = build_log([long_case, [("b", 1), ("b", 2), ("b", 3)]], complete=False)
    in_case_order = ec.score_symbols(log, ec.start("ab")).surprise
    in_time_order = score_in_time_order(log, ec.start("ab"))
    assert in_case_order[-2] < 0.2 < 0.9 < in_time_order.surprise[-2]


@pytest.mark.parametrize(("case_count", "length", "duration"), [(200, 12, 20), (3, 900, 900)])
def test_open_and_long_lived_cases_are_learnt_while_they_last(case_count, length, duration):
    log = build_log(generate_cases(case_count, length, duration), complete=False)
    result = compare_rules(log, ["forward"]).scores["forward"]
    in_case_order = ec.score(log, ec.start("abcx"))
    assert result.count == result.state.count == in_case_order.count
    assert result.bits == pytest.approx(in_case_order.bits, rel=0.1)


def test_merged_scores_agree_with_the_rows():
    log = build_log(generate_cases(60, 6, 9))
    comparison = compare_rules(log, ["forward"])
    result, state = comparison.scores["forward"], comparison.initial_states["forward"]
    rows = score_in_time_order(log, state)
    is_scored = rows.rank > 0
    assert result.bits == pytest.approx(np.nanmean(rows.surprise))
    assert result.accuracy == pytest.approx((rows.rank[is_scored] == 1).mean())
    confident = 10 * rows.confidence >= 9
    assert result.calibration[-1] == pytest.approx(
        (rows.confidence[confident].mean(), (rows.rank[confident] == 1).mean(), confident.sum())
    )


def test_the_work_is_linear_when_every_case_stays_open():
    log = build_log(generate_cases(10, 1000, 10**6), complete=False)
    blocks = plan_blocks(log, compute_time_order(log)).blocks
    assert sum(len(prefix) for block in blocks for prefix in block.prefixes) <= 3 * len(log)
    assert len(blocks) <= math.log(len(log), 1.4)


def test_large_alphabets_get_the_same_metrics_as_the_rows():
    cases = [[(time * key % 90, time + key) for time in range(30)] for key in range(1, 40)]
    log = build_log(cases)
    comparison = compare_rules(log, ["markov"])
    rows = score_in_time_order(log, comparison.initial_states["frequency"])
    # Under this rule the likeliest symbol is the most frequent one that the block's state learnt.
    assert rows.predicted[-2] == 0
    assert comparison.scores["frequency"].accuracy == (rows.rank == 1).sum() / (rows.rank > 0).sum()


@pytest.mark.parametrize("duration", [0.5, 9])
def test_the_warm_up_is_the_earliest_items_and_is_learnt_but_not_scored(duration):
    log = build_log(generate_cases(40, 6, duration))
    order = compute_time_order(log)
    rows = score_block_symbols(log, ec.start([*"abcx", ec.END]), plan_blocks(log, order, 100))
    expected = sorted(index for index in order[100:] if log[index] is not ec.BEGIN)
    assert np.flatnonzero(rows.rank).tolist() == expected
    result = compare_rules(log, ["forward"], warm_up_count=100).scores["forward"]
    assert (result.count, result.state.count) == (len(expected), 40 * 7)
    assert result.bits == pytest.approx(np.nanmean(rows.surprise))
