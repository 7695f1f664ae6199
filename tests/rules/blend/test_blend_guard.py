import math

import pytest
from hypothesis import given, settings, strategies as st
from sources import generate_noise

import ergocast as ec

runs = st.lists(st.tuples(st.text("abc", min_size=1, max_size=6), st.integers(1, 30)), max_size=8)


def compute_losses(symbols, state):
    return [estimate.surprise * math.log(2) for estimate in ec.scan(symbols, state)]


@settings(max_examples=30)
@given(runs, st.sampled_from([0.5, 0.05, 0.01]), st.sampled_from([None, "abc"]))
def test_guard_costs_at_most_its_tolerance(runs, tolerance, alphabet):
    text = "".join(block * repeats for block, repeats in runs)
    guarded = compute_losses(text, ec.start(alphabet, rule=ec.Blend(tolerance=tolerance)))
    unguarded = compute_losses(text, ec.start(alphabet, rule=ec.Blend(tolerance=1e-12)))
    regret = 0
    for count, (loss, unguarded_loss) in enumerate(zip(guarded, unguarded, strict=True), 1):
        regret += loss - unguarded_loss
        assert regret <= tolerance * count + 1e-9
        assert count > 1 / tolerance or loss == unguarded_loss


@pytest.mark.parametrize("continuation", [[], [1, 1, 0, 1, 0, 0, 1, 0]])
def test_guard_converges_to_the_forward_estimate(continuation):
    forward, unguarded, guarded = (
        ec.fold(
            continuation, ec.freeze(ec.fold(generate_noise(2, 3000), ec.start(range(2), rule=rule)))
        )
        for rule in ("forward", "blend", ec.Blend(tolerance=0.5))
    )
    expected = forward.estimate[1]
    assert abs(guarded.estimate[1] - expected) < abs(unguarded.estimate[1] - expected) / 10


@pytest.mark.parametrize("settings", [{"depth": 0}, {"depth": 49}, {"tolerance": 0}])
def test_invalid_setting_is_named(settings):
    with pytest.raises(ec.SettingError, match=next(iter(settings))):
        ec.Blend(**settings)
