from fractions import Fraction

import pytest
from hypothesis import given, strategies as st

import ergocast as ec
from ergocast.rules.forward.schedule import Schedule


def test_default_is_the_named_rule():
    assert ec.start().rule == ec.Forward() == ec.Forward(order_growth=1 / 3)
    assert ec.Forward(order_growth="1/3") == ec.Forward()


def test_only_slowly_growing_schedules_are_consistent():
    assert ec.RULES["forward"].consistent
    assert ec.RULES["paper"].consistent
    assert not ec.Forward.fixed(3, 2).consistent
    assert not ec.Forward(order_growth="2/3").consistent
    assert not ec.Forward(occurrence_growth=0).consistent


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("base_order", -1),
        ("base_order", 2.5),
        ("base_order", True),
        ("order_growth", float("nan")),
        ("order_growth", "1/0"),
        ("order_growth", "1e999999999"),
        ("order_growth", 0.123456),
        ("occurrence_scale", 0),
        ("occurrence_growth", 2),
        ("occurrence_growth", None),
        ("smooth", "no"),
    ],
)
def test_invalid_setting_is_named_with_its_value(name, value):
    with pytest.raises(ec.SettingError, match=name) as caught:
        ec.Forward(**{name: value})
    assert repr(value) in str(caught.value)


fractions = st.fractions(Fraction(1, 12), 1, max_denominator=12)


@given(fractions, fractions, fractions, st.integers(1, 10**9), st.integers(2, 300))
def test_bounds_are_exact_and_hold_until_the_next_increase(c, scale, gamma, n, size):
    schedule = Schedule(1, c, 4 * scale, gamma)
    k, j = schedule.compute_max_order(n, size) - 1, schedule.compute_min_occurrences(n)
    assert size ** (k * c.denominator) <= n**c.numerator < size ** ((k + 1) * c.denominator)
    assert j == 1 or (j / (4 * scale)) ** gamma.denominator <= n**gamma.numerator
    assert ((j + 1) / (4 * scale)) ** gamma.denominator > n**gamma.numerator

    def compute_bounds(index):
        return schedule.compute_max_order(index, size), schedule.compute_min_occurrences(index)

    increase = schedule.find_next_increase(n, size)
    assert compute_bounds(increase - 1) == compute_bounds(n)
    assert increase == 2**34 or compute_bounds(increase) != compute_bounds(n)

    largest_size = schedule.find_max_alphabet_size(n, k + 1)
    assert schedule.compute_max_order(n, largest_size) == k + 1
    assert largest_size == 2**34 or schedule.compute_max_order(n, largest_size + 1) <= k
