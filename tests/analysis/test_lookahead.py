import pickle
import statistics
from collections import Counter, defaultdict

import pytest
from sources import generate_chain, generate_noise

import ergocast as ec

CASES = [[*"abb"], [*"acc"], [*"abcb"], [*"ca"]] * 6


def enumerate_futures(state, steps):
    """Return every future with its probability, by brute force."""
    if steps == 0:
        return {(): 1.0}
    estimate, result = state.estimate, {}
    for symbol, p in estimate.items():
        suffixes = {(ec.END,) * (steps - 1): 1.0}
        if symbol is not ec.END:
            suffixes = enumerate_futures(ec.update(state, symbol), steps - 1)
        for suffix, q in suffixes.items():
            result[symbol, *suffix] = p / (1 - estimate.unseen) * q
    return result


@pytest.mark.parametrize("rule", ec.RULES)
@pytest.mark.parametrize(
    "data",
    [["abc"[x] for x in generate_chain(3, 600)], [*ec.delimit(CASES), "a"]],
    ids=["stream", "cases"],
)
def test_results_equal_brute_force(rule, data):
    state = ec.fold(data, ec.start([*"abc", ec.END] if rule == "paper" else None, rule=rule))
    paths = enumerate_futures(ec.freeze(state), 5)
    outlook = ec.ahead(state, 5)
    assert (len(outlook), outlook.error) == (5, 0)
    for step, distribution in enumerate(outlook):
        expected = defaultdict(float)
        for path, p in paths.items():
            expected[path[step]] += p
        assert dict(distribution) == pytest.approx(expected, abs=1e-12)
    for symbol in state.alphabet:
        result = ec.chance(state, symbol, within=5)
        assert result == pytest.approx(sum(p for path, p in paths.items() if symbol in path))
        assert result.error == 0
    for path, p in list(paths.items())[::7]:
        ended = path[: path.index(ec.END) + 1] if ec.END in path else path
        assert ec.probability(state, ended) == pytest.approx(p)


def test_samples_follow_the_probabilities():
    state = ec.fold_sequences(CASES)
    counts = Counter(tuple(ec.sample(state, 9, seed=seed)) for seed in range(1500))
    for case, count in counts.most_common(4):
        assert case[-1] is ec.END
        assert count / 1500 == pytest.approx(ec.probability(state, case), abs=0.04)
    assert [len(ec.sample(ec.fold("abab"), n, seed=1)) for n in (0, 2)] == [0, 2]


def test_many_contexts_are_sampled_within_the_stated_error():
    state = ec.freeze(ec.fold(generate_noise(150, 3000), ec.start(rule=ec.Forward.fixed(1))))
    rows = {x: ec.update(state, x).estimate for x in state.alphabet}
    rows = {x: {y: p / (1 - e.unseen) for y, p in e.items()} for x, e in rows.items()}
    surviving = {state.estimate.context[0]: 1.0}
    for _ in range(8):
        surviving = {y: sum(p * rows[x][y] for x, p in surviving.items()) for y in rows if y != 7}
    results = [ec.chance(state, 7, within=8, seed=seed) for seed in range(4)]
    assert results[0] == ec.chance(state, 7, within=8) != results[1]
    assert results[0].error == 1 / 128
    assert sum(results) / 4 == pytest.approx(1 - sum(surviving.values()), abs=0.001)
    assert pickle.loads(pickle.dumps(results[0])).error == 1 / 128

    outlook = ec.ahead(state, 4)
    assert outlook.error == outlook[1:].error == 1 / 128
    assert sum(outlook[-1].values()) == pytest.approx(1)


def test_unknown_symbols_and_empty_queries():
    state = ec.fold_sequences(CASES)
    assert ec.chance(state, "z", within=3) == ec.chance(state, "a", within=0) == 0
    assert ec.probability(state, "az") == ec.probability(state, [ec.END, "a"]) == 0
    assert ec.probability(state, []) == 1
    assert list(ec.ahead(ec.start(), 2)) == [{}, {}]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ec.sample(ec.start(), 1, seed=0), "nothing is learnt"),
        (lambda: ec.sample(ec.fold("ab", ec.start("ab", rule="paper")), 1, seed=0), "unsmoothed"),
        (lambda: ec.ahead(ec.start(), -1), "steps must be"),
        (lambda: ec.ahead(ec.start(), 1, particle_count=0), "particle_count must be"),
        (lambda: ec.ahead(ec.start(), 1, seed=None), "seed must be"),
        (lambda: ec.chance(ec.start("ab"), "z", within=1), "'z'.*not in the declared"),
        (lambda: ec.chance(ec.start(), ec.GAP, within=1), "never forecast"),
        (lambda: ec.probability(ec.start("ab"), "abz"), "'z' at position 2"),
    ],
)
def test_invalid_queries_are_refused(call, message):
    with pytest.raises(ec.ErgocastError, match=message):
        call()


def test_steps_ahead_offer_top_and_expect():
    steps = ec.ahead(ec.fold([1, 2, 4] * 200), 3)
    assert [step.top()[0][0] for step in steps] == [1, 2, 4]
    assert [step.expect(float) for step in steps] == pytest.approx([1, 2, 4], abs=0.1)
    assert steps[0].top(exclude=[1])[0][0] != 1


def test_probability_refuses_a_string_that_is_a_known_symbol():
    state = ec.fold(["sun", "rain"] * 9)
    with pytest.raises(ec.SettingError, match=r"pass \['sun'\]"):
        ec.probability(state, "sun")
    assert ec.probability(state, ["sun"]) > 0.5


@pytest.fixture(scope="module")
def tiered_model():
    """The last symbol of a case is its tier, which only its first event states."""
    cases = [
        [ec.Event("open", covariates={"tier": tier}), ec.Event("work", covariates={}), tier]
        for tier in ("gold" if bit else "basic" for bit in generate_noise(2, 200))
    ]
    return ec.freeze(ec.fold_sequences(cases, ec.start(rule="blend")))


def test_a_future_symbol_is_read_as_a_plain_symbol(tiered_model):
    state = ec.update(tiered_model, ec.Event("open", covariates={"tier": "gold"}))
    paths = enumerate_futures(state, 3)
    expected = sum(p for path, p in paths.items() if "gold" in path)
    assert ec.chance(state, "gold", within=3) == pytest.approx(expected)
    assert ec.ahead(state, 3)[2]["basic"] == pytest.approx(
        sum(p for path, p in paths.items() if path[2] == "basic")
    )


@pytest.mark.parametrize("tier", ["gold", "basic"])
def test_a_constant_covariate_informs_later_steps(tiered_model, tier):
    state = ec.update(tiered_model, ec.Event("open", covariates={"tier": tier}))
    assert ec.chance(state, tier, within=2) > 0.8
    assert sum(ec.sample(state, 2, seed=seed)[-1] == tier for seed in range(50)) > 35


def test_few_particles_are_unbiased_and_state_their_error():
    state = ec.fold(generate_chain(4, 400), ec.start(rule=ec.Forward.fixed(2)))
    exact = ec.chance(state, 3, within=4)
    results = [ec.chance(state, 3, within=4, seed=seed, particle_count=2) for seed in range(600)]
    assert exact.error == 0
    assert results[0].error == pytest.approx(0.5 / 2**0.5)
    assert statistics.fmean(results) == pytest.approx(exact, abs=0.015)
    assert 0 < statistics.stdev(results) < results[0].error
