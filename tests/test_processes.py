import itertools
import statistics

import pytest

import ergocast as ec
from ergocast.processes import CoinMixture, Even, HiddenMarkov, Markov, Renewal

PROCESSES = [Markov(), HiddenMarkov(), Renewal(), Even(), CoinMixture()]
OTHERS = [Markov([0.2, 0.5]), HiddenMarkov(0.3, 0.9), Renewal(3.5), Even(0.2), CoinMixture(0.1)]


@pytest.mark.parametrize(
    ("process", "past", "truth"),
    [
        (Markov(), "0", 1 / 7),
        (Markov(), "1", 7 / 8),
        (Markov(), "1101", 0.7),
        (HiddenMarkov(), "011", 15949 / 24050),
        (Renewal(), "000", 1 / 5),
        (Renewal(), "100", 2 / 5),
        (Even(), "111", 3 / 4),
        (Even(), "11", 2 / 3),
        (Even(), "0111", 1),
        (Even(), "011", 1 / 2),
        (CoinMixture(), "110", (0.2 + 0.8 * 4) / 5),
    ],
)
def test_the_truth_has_its_known_values(process, past, truth):
    assert process.truth(map(int, past)) == pytest.approx(truth)


def compute_probability(process, word):
    probability = 1
    for index, symbol in enumerate(word):
        one = process.truth(word[:index]) if probability else 0
        probability *= one if symbol else 1 - one
    return probability


@pytest.mark.parametrize("process", PROCESSES + OTHERS, ids=repr)
def test_processes_are_stationary_and_their_paths_carry_the_truth(process):
    for word in itertools.product((0, 1), repeat=4):
        shifted = compute_probability(process, (0, *word)) + compute_probability(
            process, (1, *word)
        )
        assert shifted == pytest.approx(compute_probability(process, word))
    path = process.draw(30, seed=1)
    assert path == process.draw(30, seed=1)
    assert list(path.truth) == [process.truth(path.symbols[: n + 1]) for n in range(30)]


def early_and_late(process, rule, length):
    errors = list(process.draw(length, seed=0).errors(rule))
    return statistics.fmean(errors[100:500]), statistics.fmean(errors[length // 2 :])


@pytest.mark.parametrize("process", PROCESSES, ids=repr)
@pytest.mark.parametrize("rule", ["forward", "blend"])
@pytest.mark.large
def test_the_error_falls(process, rule):
    early, late = early_and_late(process, rule, 40_000)
    assert late < 0.8 * early


@pytest.mark.large
def test_order_one_stalls_on_the_second_order_chain():
    assert early_and_late(Markov(), ec.Forward.fixed(1), 20_000)[1] > 0.05
    assert early_and_late(Markov(), "forward", 20_000)[1] < 0.02


def test_the_papers_schedule_converges_on_a_first_order_chain():
    assert early_and_late(Markov([0.2, 0.7]), "paper", 20_000)[1] < 0.01


@pytest.mark.large
def test_intervals_cover_the_truth_of_a_chain():
    paths = [Markov().draw(500, seed=seed) for seed in range(200)]
    estimates = [ec.fold(path.symbols, ec.start((0, 1))).estimate for path in paths]
    for conservative, least in (False, 0.9), (True, 1):
        bounds = [estimate.interval(1, conservative=conservative) for estimate in estimates]
        hits = [low <= p.truth[-1] <= high for p, (low, high) in zip(paths, bounds, strict=True)]
        assert statistics.fmean(hits) >= least
