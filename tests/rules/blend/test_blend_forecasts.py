import math
import random

import pytest
from hypothesis import given, settings, strategies as st
from sources import generate_chain, generate_noise

import ergocast as ec
from ergocast.state import get_model


def start_blend(alphabet=None, **settings):
    return ec.start(alphabet, rule=ec.Blend(**settings))


def mutate(symbols, alphabet_size, rate, seed=0):
    generator = random.Random(seed)
    return [generator.randrange(alphabet_size) if generator.random() < rate else x for x in symbols]


def get_period(symbols):
    return get_model(ec.fold(symbols, start_blend())).learner.parameters.season.period


def test_blend_is_sharper_than_forward():
    symbols = generate_chain(4, 4000)
    assert ec.score(symbols, start_blend()).bits < ec.score(symbols).bits - 0.02


def test_short_independent_series_costs_little_more_than_its_entropy():
    losses = [
        ec.score(generate_noise(4, 300, seed), start_blend(range(4))).bits for seed in range(5)
    ]
    assert sum(losses) / 5 < 2.06


def test_mass_for_new_symbols_is_calibrated():
    symbols = [int(1 / (uniform / 10**6 + 1e-4)) for uniform in generate_noise(10**6, 4000)]
    expected = sum(estimate.unseen for estimate in ec.scan(symbols, start_blend()))
    assert expected == pytest.approx(len(set(symbols)), abs=2 * math.sqrt(expected))


def test_seen_symbol_never_rounds_to_impossible():
    # A deep, certain path leaves a known symbol far less than the symbols never seen.
    blocks = [[1, *[0] * run, 2] for run in range(20)] * 20
    symbols = [3, *(symbol for block in blocks for symbol in block), *[0] * 3000]
    assert min(ec.fold(symbols, start_blend(range(256))).estimate.values()) > 0


def test_frozen_state_uses_recency_only_where_it_stopped():
    symbols = generate_noise(4, 300) + [0] * 9
    frozen = ec.freeze(ec.fold(symbols, start_blend()))
    live = ec.fold([*symbols, ec.GAP], start_blend())
    assert ec.update(frozen, ec.GAP).estimate[0] < live.estimate[0] - 0.03


@pytest.mark.parametrize(("alphabet_size", "max_bits"), [(4, 0.5), (2, 0.25)])
def test_frozen_state_recognises_the_noise_that_it_learnt(alphabet_size, max_bits):
    symbols = generate_noise(alphabet_size, 5000)
    frozen = ec.freeze(ec.fold(symbols, start_blend()))
    assert ec.score(symbols, frozen).bits < max_bits
    assert (
        ec.score(generate_noise(alphabet_size, 2000, seed=1), frozen).bits
        < math.log2(alphabet_size) + 0.02
    )


def test_repeat_is_followed_through_runs_longer_than_any_context():
    symbols = [x for run in generate_noise(40, 60) for x in [1, *[0] * (run + 40)]]
    first = ec.score([2, *symbols], start_blend(range(3)))
    assert ec.score([2, *symbols], first.state).bits < first.bits / 2


def test_repeat_is_followed_through_mismatches():
    symbols = generate_noise(4, 2000)
    state = ec.fold(symbols, start_blend(range(4)))
    # The mutations have an entropy of 0.5 bits a symbol.
    assert ec.score(mutate(symbols, 4, 0.1), state).bits < 0.8


def test_change_of_frequencies_is_followed():
    generator = random.Random(0)
    regimes = [[8, 1, 1], [1, 8, 1], [1, 1, 8]] * 5
    symbols = [x for weights in regimes for x in generator.choices(range(3), weights, k=200)]
    # A regime has an entropy of 0.92 bits, and the whole of 1.58.
    assert ec.score(symbols, start_blend(range(3))).bits < 1.08


@pytest.mark.parametrize("period", [7, 24, 365])
def test_noisy_period_or_a_multiple_is_detected(period):
    detected = get_period(mutate((generate_noise(4, period) * 700)[:4500], 4, 0.5))
    assert detected in range(period, 513, period)


@pytest.mark.parametrize(
    "symbols", [generate_noise(4, 4500), generate_chain(4, 4500), [0] * 300, list(range(300))]
)
def test_aperiodic_series_has_no_period(symbols):
    assert get_period(symbols) == 0


def test_exact_period_does_not_overrule_a_rare_context():
    symbols = ("abc" * 300 + "wx") * 10
    assert get_period(symbols) == 0
    assert ec.fold(symbols + "abcw", start_blend()).estimate["x"] > 0.8


def test_seasonal_context_serves_a_frozen_state():
    # Each symbol copies the one 100 steps before, so no short context predicts it.
    symbols = generate_noise(4, 100)
    for year in range(59):
        symbols += mutate(symbols[-100:], 4, 0.5, seed=year + 1)
    frozen = ec.freeze(ec.fold(symbols[:5000], start_blend(range(4))))
    assert ec.score(symbols[5000:], frozen).bits < 1.65  # the entropy rate is 1.55


texts = st.lists(st.sampled_from([*"aaabbc", "ab" * 12, ec.GAP, ec.BEGIN]), max_size=40).map(
    lambda parts: [x for part in parts for x in (part if isinstance(part, str) else [part])]
)


@settings(max_examples=40)
@given(st.text("ab", max_size=200), st.sampled_from([2, 16]))
def test_reported_context_has_the_reported_occurrences(text, depth):
    estimate = ec.fold(text, start_blend(depth=depth)).estimate
    context = "".join(estimate.context)
    starts = [i for i in range(len(text) - len(context)) if text.startswith(context, i)]
    assert estimate.occurrences == (len(starts) if context else 0)


@settings(max_examples=40)
@given(texts, texts, st.sampled_from([1, 3, 16, 48]), st.sampled_from([None, "abc", "abcd"]))
def test_probabilities_are_positive_and_sum_to_one(learnt, followed, depth, alphabet):
    state = ec.fold(learnt, start_blend(alphabet, depth=depth, tolerance=0.1))
    for estimate in state.estimate, ec.fold(followed, ec.freeze(state)).estimate:
        assert all(probability > 0 for probability in estimate.values())
        assert sum(estimate.values()) + estimate.unseen == pytest.approx(1, abs=1e-9)


@settings(max_examples=60)
@given(texts, texts, st.text("abc", max_size=4), st.sampled_from([2, 16]))
def test_symbols_before_the_relevant_length_affect_no_forecast(learnt, followed, future, depth):
    frozen = ec.fold(followed, ec.freeze(ec.fold(learnt, start_blend("abc", depth=depth))))
    model = get_model(frozen)
    learner, context = model.learner, model.get_context()
    truncated = context.get_suffix(learner.get_relevant_length(context))
    for symbol in future:
        code, length = model.alphabet.get_code(symbol), learner.get_context_length()
        context, truncated = context.shift(code, length), truncated.shift(code, length)
    expected, actual = (
        learner.forecast(each).compute_distribution(3) for each in (context, truncated)
    )
    assert list(actual) == list(expected)
