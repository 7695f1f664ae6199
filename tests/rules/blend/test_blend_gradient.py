"""The analytic gradient of each stage against central differences of its log-likelihood."""

import math
import random

import pytest
from librt.vecs import vec
from sources import generate_noise

import ergocast as ec
from ergocast.rules.blend.forecast import Forecast
from ergocast.rules.blend.parameters import Parameters
from ergocast.rules.blend.weights import (
    BRANCHING_LINK_ROW,
    CALIBRATION_ROW,
    DETERMINISTIC_LINK_ROW,
    FIRST_LINK_ROW,
    NOVELTY_ROW,
    ROOT_LINK_ROW,
    ROW_COUNT,
    ROW_SIZE,
    SEASONAL_LINK_ROW,
    WEIGHT_COUNT,
    Weights,
)
from ergocast.state import get_model

STEP = 1e-6
LINK_ROWS = (
    ROOT_LINK_ROW,
    FIRST_LINK_ROW,
    BRANCHING_LINK_ROW,
    SEASONAL_LINK_ROW,
    DETERMINISTIC_LINK_ROW,
)


@pytest.fixture(scope="module")
def symbols():
    """A noisy period with an exact repeat at the end, so that every row of weights is used."""
    generator, pattern = random.Random(0), [*generate_noise(5, 18), 5, 0]
    noisy = [
        x if generator.random() < 0.8 or x == 0 else generator.randrange(5) for x in pattern * 30
    ]
    return noisy + noisy[100:140]


def create_forecast(learner, values):
    learnt = learner.parameters
    weights = Weights(vec[float](values), learnt.weights.squares, 0)
    parameters = Parameters(weights, learnt.residuals, 0.0, learnt.tracker, learnt.season)
    forecast = Forecast(ec.Blend().depth, learner.declared_size)
    forecast.search.load(learner.trie, learner.trie.history)
    forecast.weigh(learner.trie, learner.trie.history, parameters)
    return forecast


def compute_log_likelihood(learner, values, index, step, code):
    shifted = [*values[:index], values[index] + step, *values[index + 1 :]]
    return math.log(create_forecast(learner, shifted).to_mixture().compute_probability(code))


def check_rows(symbols, alphabet, values, rows, codes):
    """Compare the derivatives at several lengths, and require each row to have one above 0."""
    used_rows = set()
    for length in [*range(580, 600, 3), symbols.index(5, 560) + 1, len(symbols)]:
        state = ec.fold(symbols[:length], ec.start(alphabet, rule="blend"))
        learner, code = get_model(state).learner, codes[length % len(codes)]
        gradient = create_forecast(learner, values).compute_gradient(code).values
        for index in range(ROW_SIZE * rows.start, ROW_SIZE * rows.stop):
            above = compute_log_likelihood(learner, values, index, STEP, code)
            below = compute_log_likelihood(learner, values, index, -STEP, code)
            assert gradient[index] == pytest.approx((above - below) / (2 * STEP), abs=1e-6)
            if abs(gradient[index]) > 1e-5:
                used_rows.add(index // ROW_SIZE)
    assert used_rows == set(rows)


def draw_weights():
    generator = random.Random(1)
    return [generator.uniform(-0.3, 0.3) for _ in range(WEIGHT_COUNT)]


def test_gradient_of_links_and_matches(symbols):
    values = draw_weights()[: ROW_SIZE * CALIBRATION_ROW]
    values += [0.0] * (WEIGHT_COUNT - len(values))
    for row in LINK_ROWS:
        # The gradient treats the candidate's probability as an input, so no gate may read it.
        start = ROW_SIZE * (row + 2)
        values[start : start + 2] = 0.0, 0.0
        values[ROW_SIZE * row] -= 3.0  # keeps the gates from saturating
    check_rows(symbols, range(6), values, range(NOVELTY_ROW), range(2, 8))


@pytest.mark.parametrize("codes", [range(2, 8), [9]], ids=["seen", "unseen"])
def test_gradient_of_novelty(symbols, codes):
    values = draw_weights()
    for row in LINK_ROWS:
        values[ROW_SIZE * row] -= 5.0
    check_rows(symbols, range(9), values, range(NOVELTY_ROW, CALIBRATION_ROW), codes)


def test_gradient_of_calibration(symbols):
    values = draw_weights()
    for row in LINK_ROWS:
        values[ROW_SIZE * row] -= 3.0
    check_rows(symbols, range(6), values, range(CALIBRATION_ROW, ROW_COUNT), range(2, 8))
