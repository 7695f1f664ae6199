"""What the correction learns, and what it leaves alone."""

import itertools
import math
import random

import pytest

import ergocast as ec
from ergocast.events import get_symbol

BLEND = ec.start(rule="blend")
HOUR, DAY = 3600, 86_400


def learn_cases(create_case, count=600):
    """Return the frozen blend, at the start of a new case."""
    generator = random.Random(0)
    return ec.freeze(ec.fold_sequences([create_case(generator) for _ in range(count)], BLEND))


def forecast(state, *items):
    return ec.fold(items, state).estimate


def create_opening(**covariates):
    return ec.Event("open", covariates=covariates)


def compute_loss(items):
    return math.fsum(estimate.surprise or 0.0 for estimate in ec.scan(items, BLEND))


def test_a_category_predicts_the_next_symbol():
    def create_case(generator):
        tier = generator.choice("abc")
        return [create_opening(tier=tier), tier.upper()]

    state = learn_cases(create_case)
    for tier in "abc":
        assert forecast(state, create_opening(tier=tier))[tier.upper()] > 0.95
    assert max(forecast(state, create_opening(tier="new")).values()) < 0.5


@pytest.mark.parametrize(("mean", "deviation"), [(0, 1), (300, 0.01), (-1e12, 1e9)])
def test_a_numeric_threshold_is_learnt_at_any_scale(mean, deviation):
    def create_case(generator):
        score = generator.gauss()
        return [create_opening(amount=mean + deviation * score), score > 0.5]

    state = learn_cases(create_case)
    for score in (-9, -1, 0, 1, 9):
        assert forecast(state, create_opening(amount=mean + deviation * score))[score > 0.5] > 0.9


def test_numeric_identifiers_are_not_merged_into_bins():
    def create_case(generator):
        agent = generator.randrange(64)
        return [create_opening(agent=agent), agent % 2]

    state = learn_cases(create_case, 1500)
    assert all(forecast(state, create_opening(agent=a))[a % 2] > 0.9 for a in range(64))


def test_two_covariates_interact():
    def create_case(generator):
        first, second = generator.choices("xy", k=2)
        return [create_opening(first=first, second=second), first == second]

    state = learn_cases(create_case)
    for first, second in itertools.product("xy", repeat=2):
        assert forecast(state, create_opening(first=first, second=second))[first == second] > 0.9


@pytest.mark.parametrize("unit", [1e-4, 1, DAY])
def test_a_delay_predicts_the_next_symbol_in_any_unit(unit):
    def create_prefix(start, is_late):
        return [ec.Event("ask", time=start), ec.Event("reply", time=start + unit * 20**is_late)]

    def create_case(generator):
        is_late = generator.random() < 0.5
        return [*create_prefix(generator.uniform(0, 99 * DAY), is_late), is_late]

    state = learn_cases(create_case)
    for is_late in (False, True):
        assert forecast(state, *create_prefix(200 * DAY, is_late))[is_late] > 0.9


def test_the_hour_is_local():
    def create_case(generator):
        hour = generator.randrange(24 * 999)
        return [ec.Event("call", time=hour * HOUR), "day" if hour % 24 >= 12 else "night"]

    state, time = learn_cases(create_case), 2000 * DAY + 9 * HOUR
    assert forecast(state, ec.Event("call", time=time))["night"] > 0.9
    assert forecast(state, ec.Event("call", time=time, utc_offset=6 * HOUR))["day"] > 0.9


def test_a_covariate_of_begin_predicts_the_first_symbol():
    items = []
    for tier in random.Random(0).choices("ab", k=300):
        items += [ec.Event(ec.BEGIN, covariates={"tier": tier}), tier, ec.END]
    state = ec.fold(items, BLEND)
    for tier in "ab":
        assert forecast(state, ec.Event(ec.BEGIN, covariates={"tier": tier}))[tier] > 0.9


def test_bare_symbols_keep_stable_covariates_and_drop_the_others():
    def create_case(generator):
        tier, agents = generator.choice("ab"), generator.choices("xy", k=2)
        review = ec.Event("review", covariates={"tier": None, "agent": agents[1]})
        return [create_opening(tier=tier, agent=agents[0]), review, tier + agents[1]]

    state = ec.update(learn_cases(create_case), create_opening(tier="a", agent="x"))
    assert forecast(state, ec.Event("review", covariates={"agent": "y"}))["ay"] > 0.9
    estimate = forecast(state, "review")
    assert estimate["ax"] + estimate["ay"] > 0.9
    assert estimate["ax"] == pytest.approx(0.5, abs=0.15)


def test_a_sequence_without_events_gets_the_plain_forecast():
    cases = [[create_opening(tier=tier), tier] for tier in random.Random(0).choices("ab", k=200)]
    plain_state = ec.fold_sequences([map(get_symbol, case) for case in cases], BLEND)
    expected = forecast(plain_state, "open").to_dict()
    assert forecast(ec.fold_sequences(cases, BLEND), "open").to_dict() == expected


def test_noise_costs_under_one_percent():
    generator, symbols, events = random.Random(0), [0, 0], []
    for index in range(2000):
        is_regular = generator.random() < 0.8
        symbols.append((symbols[-1] + symbols[-2]) % 5 if is_regular else generator.randrange(5))
        covariates = {f"noise {size}": str(generator.randrange(size)) for size in (2, 10, 300)}
        covariates |= {"number": generator.random(), "id": f"row {index}"}
        events.append(ec.Event(symbols[-1], time=60 * index, covariates=covariates))
    assert compute_loss(events) < 1.01 * compute_loss(symbols[2:])


def test_a_covariate_that_reverses_has_a_bounded_cost_and_is_learnt_again():
    tiers = random.Random(0).choices([False, True], k=2500)
    items = []
    for index, tier in enumerate(tiers):
        items += [create_opening(tier=str(tier)), tier != (index >= 500), ec.END]
    surprises = [estimate.surprise for estimate in ec.scan(items, BLEND)]
    plain_surprises = [estimate.surprise for estimate in ec.scan(map(get_symbol, items), BLEND)]
    excess = max(ours - plain for ours, plain in zip(surprises, plain_surprises, strict=True))
    assert 3 < excess <= math.log2(200) + 1e-9
    assert sum(surprises[-300:]) < 0.5 * sum(plain_surprises[-300:])


@pytest.mark.parametrize("alphabet_size", [3, 64, 65, 300])
def test_forecasts_are_distributions_at_any_alphabet_size(alphabet_size):
    generator, items = random.Random(0), []
    for _ in range(700):
        symbol = generator.randrange(alphabet_size)
        items += [create_opening(hint=str(symbol % 4)), symbol]
    for estimate in itertools.islice(ec.scan(items, BLEND), 0, None, 14):
        assert min(estimate.values()) > 0
        assert math.fsum(estimate.values()) + estimate.unseen == pytest.approx(1)
        assert estimate.top()[0][1] == pytest.approx(max(estimate.values()))


def test_extreme_times_and_values_give_finite_forecasts():
    generator = random.Random(0)
    numbers = [0.0, -0.0, 5e-324, -1.7e308, 1.7e308, 1e18, -1.0, None]
    events = [
        ec.Event(
            generator.choice("ab"),
            time=generator.choice(numbers),
            utc_offset=generator.choice(numbers[:-1]),
            covariates={"\ud800": generator.choice([*numbers, "", "\udfff"])},
        )
        for _ in range(300)
    ]
    assert compute_loss(events) < 1.1 * compute_loss(map(get_symbol, events))


def test_too_many_covariate_names_are_refused():
    event = ec.Event("a", covariates={f"name {index:04}": 1 for index in range(1001)})
    with pytest.raises(ec.SettingError, match="at most 1,000 distinct names, and 'name 1000'"):
        ec.fold([event, "b"], BLEND).estimate.top()
