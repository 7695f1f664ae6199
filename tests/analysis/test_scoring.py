import math
import random
import statistics
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st
from sources import generate_chain

import ergocast as ec


def compute_rows(items, state):
    """Every per-symbol result, from whole distributions; None for a marker."""
    rows = []
    for item in items:
        before = state.estimate
        state, after = ec.step(state, item)
        if after.surprise is None:
            rows.append(None)
            continue
        ranking = sorted(before, key=before.to_dict().get, reverse=True)
        errors = [p - (symbol == after.symbol) for symbol, p in before.items()]
        errors.append(before.unseen - (after.symbol not in before))
        has_top = any(before.values())
        rows.append(
            {
                "surprise": after.surprise,
                "entropy": before.entropy,
                "rank": 1 + [*ranking, after.symbol].index(after.symbol),
                "predicted": ranking[0] if has_top else None,
                "confidence": max(before.values(), default=0),
                "brier": sum(error**2 for error in errors),
                "is_hit": has_top and ranking[0] == after.symbol,
                "is_new": after.symbol not in before,
                "probabilities": before.to_dict(),
            }
        )
    return rows, state


def check_scores(items, state):
    rows, final_state = compute_rows(items, state)
    scored_rows = list(filter(None, rows))
    score = ec.score(items, state)
    means = [
        statistics.fmean(row[name] for row in scored_rows)
        for name in ("surprise", "brier", "is_hit")
    ]
    assert [score.bits, score.brier, score.accuracy] == pytest.approx(means)
    assert (score.count, score.state) == (len(scored_rows), final_state)
    assert score.impossible == sum(math.isinf(row["surprise"]) for row in scored_rows)
    assert score.new_symbols == sum(row["is_new"] for row in scored_rows)
    assert sum(count for _, _, count in score.calibration) == score.count

    arrays = ec.score_symbols(items, state, probabilities=True)
    assert (len(arrays), arrays.state) == (len(items), final_state)
    for name in "surprise", "entropy", "confidence":
        expected = [row[name] if row else math.nan for row in rows]
        assert getattr(arrays, name).tolist() == pytest.approx(expected, abs=1e-9, nan_ok=True)
    assert arrays.rank.tolist() == [row["rank"] if row else 0 for row in rows]
    assert arrays.predicted.tolist() == [row and row["predicted"] for row in rows]
    expected = [
        [row["probabilities"].get(s, 0) if row else math.nan for s in arrays.alphabet]
        for row in rows
    ]
    np.testing.assert_array_equal(arrays.probabilities, expected)


@pytest.mark.parametrize("rule", ec.RULES)
@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([*"aaabbcdefg", ec.GAP, ec.END]), max_size=80),
    st.booleans(),
    st.sampled_from([None, 7]),
    st.booleans(),
)
def test_scores_match_the_whole_distributions(rule, items, declared, window, frozen):
    alphabet = [*"gfedcbaz", ec.END] if declared or rule == "paper" else None
    state = ec.fold("abca", ec.start(alphabet, rule=rule, window=window))
    check_scores(["a", *items], ec.freeze(state) if frozen else state)


@pytest.mark.parametrize("rule", ec.RULES)
@pytest.mark.parametrize(("declared", "window"), [(True, None), (False, None), (False, 330)])
def test_scores_match_on_a_large_alphabet(rule, declared, window):
    items = random.Random(1).choices(range(200), [1 / (5 + rank) for rank in range(200)], k=600)
    empty = ec.start(range(200) if declared else None, rule=ec.RULES[rule], window=window)
    check_scores(items[50:], ec.fold(items[:50], empty))


def test_symbol_is_scored_before_it_is_learnt():
    score = ec.score("a", ec.start("ab"))
    assert (score.bits, score.brier, score.curve) == (1, 0.5, ((1, 1.0),))


def test_calibration_gives_the_forecast_and_then_the_outcome():
    frozen = ec.freeze(ec.fold("aaab", ec.start("ab", rule="frequency")))
    assert ec.score("abbb", frozen).calibration == ((pytest.approx(2 / 3), 0.25, 4),)


def test_empty_input_scores_nan():
    assert math.isnan(ec.score([]).bits)
    assert len(ec.score_symbols([], probabilities=True)) == 0


def test_model_that_knows_nothing_does_not_score_best():
    ignorant = ec.score("abcabc", ec.freeze(ec.start()))
    assert (ignorant.bits, ignorant.new_symbols) == (ec.NEW_SYMBOL_BITS, 6)
    assert ec.score(range(2000), ec.start(rule="blend")).bits >= ec.NEW_SYMBOL_BITS


def test_log_probability_is_finite_and_learns_nothing():
    state = ec.fold(generate_chain(4, 500))
    symbols = [*generate_chain(4, 5000, seed=1), "new", "new"]
    bits = sum(estimate.surprise for estimate in ec.scan(symbols, ec.freeze(state)))
    assert ec.compute_log_probability(state, symbols) == pytest.approx(-bits * math.log(2))
    assert ec.compute_log_probability(state, []) == 0


@pytest.mark.parametrize("create_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_suit_any_data_frame(create_frame):
    items = list(ec.delimit([[1, 2], [1, 2], [1]]))
    columns = ec.score_symbols(items, probabilities=True).to_dict()
    assert create_frame(columns).shape == (len(items), 8)
    assert list(columns)[-3:] == ["p(1)", "p(2)", "p(<END>)"]
    assert columns["predicted"][4:8] == [None, "1", "2", "<END>"]


@pytest.mark.large
def test_row_takes_under_forty_bytes():
    data, frozen = generate_chain(4, 100_000), ec.freeze(ec.fold(generate_chain(4, 1000)))
    tracemalloc.start()
    scores = ec.score_symbols(data, frozen)
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert size <= 40 * len(scores)
