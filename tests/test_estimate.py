import math
import pickle
import random

import pytest

import ergocast as ec

UNSMOOTHED = ec.Forward.fixed(1, smooth=False)


def test_estimate_is_a_read_only_mapping():
    estimate = ec.fold("abacabaa", ec.start(rule=UNSMOOTHED)).estimate
    assert estimate == dict(estimate) == {"a": 0.25, "b": 0.5, "c": 0.25}
    assert estimate.top(2) == [("b", 0.5), ("a", 0.25)]
    assert (estimate.entropy, estimate.symbol, estimate.surprise) == (1.5, None, None)
    assert not any(other in estimate for other in ("z", ec.GAP, ec.BEGIN, []))
    with pytest.raises(TypeError):
        estimate["a"] = 1
    with pytest.raises(AttributeError):
        estimate.state.count = 1


def test_step_reports_its_symbol_and_surprise():
    state = ec.fold("abacabaa", ec.start(rule=UNSMOOTHED))
    estimate = pickle.loads(pickle.dumps(ec.step(state, "c")[1]))
    assert (estimate.symbol, estimate.surprise, estimate.context) == ("c", 2, ("c",))
    assert ec.step(state, "z")[1].surprise == math.inf


def test_expect_omits_end_unless_the_mapping_has_it():
    state = ec.fold_sequences([[1, 10], [1, 20], [1]], ec.start(rule=UNSMOOTHED))
    estimate = ec.update(state, 1).estimate
    assert estimate.expect(float) == estimate.expect({10: 10, 20: 20}) == pytest.approx(15)
    assert estimate.expect({10: 10, 20: 20, ec.END: 0}) == pytest.approx(10)
    with pytest.raises(ec.SettingError, match="no value for 20"):
        estimate.expect({10: 10})


def test_intervals_match_their_formulas():
    estimate = ec.fold("xa" * 30 + "xb" * 70 + "x", ec.start(rule=ec.Forward.fixed(1))).estimate
    assert estimate.interval("a") == pytest.approx((0.2189, 0.3958), abs=1e-4)
    radius = math.sqrt(math.log(2 * 2 * 100 * 101 / 0.05) / 200)
    assert estimate.interval("a", conservative=True) == pytest.approx((0.3 - radius, 0.3 + radius))
    assert estimate.interval("x")[0] == 0
    assert ec.fold("ab").estimate.interval("a") == (0, 1)
    with pytest.raises(ec.SettingError, match="level"):
        estimate.interval("a", 95)
    with pytest.raises(ec.SettingError, match="Forward rule"):
        ec.fold("ab", ec.start(rule="blend")).estimate.interval("a")


def test_repr_is_short():
    state = ec.freeze(ec.fold("abab", ec.start(window=9)))
    assert repr(state) == "<State forward, count=4, symbols=2, window=9, frozen>"
    assert repr(state.estimate) == "<Estimate {'a': 0.667, 'b': 0.167}, order=2, occurrences=1>"


def test_html_escapes_symbols():
    page = ec.fold(["<b>", "$x$"] * 3).estimate._repr_html_()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "$x$" not in page


def test_top_omits_excluded_symbols():
    estimate = ec.fold_sequences([["rain"], ["rain", "sun"], ["rain"]]).estimate
    estimate = ec.update(estimate.state, "rain").estimate
    for distribution in estimate, ec.Distribution(estimate):
        assert [symbol for symbol, _ in distribution.top(2)] == [ec.END, "sun"]
        assert distribution.top(1, exclude=[ec.END]) == [("sun", estimate["sun"])]
        assert distribution.top(9, exclude={ec.END, "sun", "snow"}) == [("rain", estimate["rain"])]
        for exclude in "sun", ec.END:
            with pytest.raises(ec.SettingError, match="exclude must be a collection"):
                distribution.top(1, exclude=exclude)


@pytest.mark.parametrize("rule", ec.RULES)
@pytest.mark.parametrize("declared", [False, True])
def test_top_matches_a_full_sort_on_a_large_alphabet(rule, declared):
    weights = [1 / (2 + rank) for rank in range(400)]
    data = random.Random(2).choices(range(400), weights, k=300)
    state = ec.fold(range(400), ec.start(range(401) if declared else None, rule=ec.RULES[rule]))
    for index, estimate in enumerate(ec.scan([*data, ec.GAP, 400, *data[:50]], state)):
        k = (1, 3, 10, 64, 70)[index % 5]
        assert estimate.top(k) == sorted(estimate.items(), key=lambda pair: -pair[1])[:k]
