import random

import pytest

import ergocast as ec
from ergocast.rules.covariates.explanation import explain_covariates


def create_prefix(tier, colour, delay, start=0.0):
    opening = ec.Event("open", time=start, covariates={"tier": tier, "colour": colour})
    return [opening, ec.Event("reply", time=start + delay)]


def learn_cases(choose_action):
    generator, cases = random.Random(0), []
    for index in range(600):
        tier, colour = generator.choice(["gold", "basic"]), generator.choice("rgb")
        delay = generator.choice([60.0, 6000.0])
        cases.append([*create_prefix(tier, colour, delay, 1e5 * index), choose_action(tier, delay)])
    return ec.freeze(ec.fold_sequences(cases, ec.start(rule="blend")))


@pytest.fixture(scope="module")
def state():
    state = learn_cases(lambda tier, delay: "call" if tier == "gold" else "mail")
    return ec.fold(create_prefix("gold", "r", 60.0), state)


def test_the_informative_covariate_comes_first_and_noise_has_no_effect(state):
    first, *others = explain_covariates(state)
    assert (first.name, first.value, first.is_time) == ("tier", "gold", False)
    assert 0.2 < first.effect < 0.8
    assert max(abs(other.effect) for other in others) < 0.03


def test_the_effect_on_the_rival_symbol_is_opposite(state):
    expected = -explain_covariates(state, "call")[0].effect
    assert explain_covariates(state, "mail")[0].effect == pytest.approx(expected)


def test_an_informative_time_comes_first():
    state = learn_cases(lambda tier, delay: "call" if delay > 60 else "mail")
    first = explain_covariates(ec.fold(create_prefix("gold", "r", 6000.0), state))[0]
    assert (first.name, first.value, first.is_time) == ("delay", 6000.0, True)
    assert first.effect > 0.1


def test_nothing_is_explained_without_events_or_earlier_occurrences(state):
    assert explain_covariates(ec.fold("abab")) == []
    assert explain_covariates(ec.fold([ec.BEGIN, "open", "reply"], state)) == []
    assert explain_covariates(ec.update(state, ec.Event("new", time=0))) == []


@pytest.mark.parametrize("symbol", ["new", ec.BEGIN])
def test_a_symbol_that_is_not_forecast_is_refused(state, symbol):
    with pytest.raises(ec.SettingError, match="symbol must be in the alphabet"):
        explain_covariates(state, symbol)
