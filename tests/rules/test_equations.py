import math
from fractions import Fraction

import pytest
from sources import generate_noise

import ergocast as ec

X, Y = "01101011011100", "abacabaabacaba"
FIXED = ec.Forward.fixed(max_order=3, min_occurrences=2, smooth=False)

# κ, λ and the probabilities after each symbol.
WORKED = {
    (X, "paper"): "0 0 0 0|0 0 0 0|1 1 0 1|1 1 0 1|1 2 1/2 1/2|1 2 0 1|1 3 2/3 1/3|1 4 1/2 1/2|"
    "1 3 0 1|1 5 3/5 2/5|1 6 1/2 1/2|1 7 3/7 4/7|1 4 0 1|1 5 1/5 4/5",
    (X, FIXED): "0 0 0 0|0 0 0 0|0 0 0 0|0 0 0 0|1 2 1/2 1/2|1 2 0 1|2 2 1/2 1/2|1 4 1/2 1/2|"
    "2 2 0 1|3 2 1/2 1/2|3 2 1 0|2 3 2/3 1/3|3 2 0 1|1 5 1/5 4/5",
    (Y, "paper"): "0 0 0 0 0|0 0 0 0 0|1 1 0 1 0|0 0 0 0 0|1 2 0 1/2 1/2|0 0 0 0 0|1 3 0 2/3 1/3|"
    "1 4 1/4 1/2 1/4|1 2 1 0 0|1 5 1/5 3/5 1/5|0 0 0 0 0|1 6 1/6 1/2 1/3|1 3 1 0 0|1 7 1/7 4/7 2/7",
    (Y, FIXED): "0 0 0 0 0|0 0 0 0 0|0 0 0 0 0|0 0 0 0 0|1 2 0 1/2 1/2|0 0 0 0 0|1 3 0 2/3 1/3|"
    "1 4 1/4 1/2 1/4|2 2 1 0 0|3 2 1/2 0 1/2|0 0 0 0 0|1 6 1/6 1/2 1/3|2 3 1 0 0|3 3 1/3 0 2/3",
}


@pytest.mark.parametrize(("text", "rule"), WORKED)
def test_the_worked_table(text, rule):
    estimates = ec.scan(text, ec.start(sorted(set(text)), rule=rule))
    rows = [[float(Fraction(x)) for x in row.split()] for row in WORKED[text, rule].split("|")]
    assert [[e.order, e.occurrences, *e.values()] for e in estimates] == rows


def test_recurrences_overlap_and_leave_out_the_present():
    assert ec.recurrences(ec.fold("0000"), 2) == (1, 2)
    assert ec.recurrences(ec.fold("abracadabra"), 4) == (7,)
    assert ec.recurrences(ec.fold("abracadabra"), 5) == ()
    assert ec.recurrences(ec.fold("ab"), 10**30) == ()


def test_the_papers_order_first_rises_at_two_to_the_twenty():
    data = bytes(generate_noise(2, 2**20 + 1))
    before = ec.fold(data[:-1], ec.start([0, 1], rule="paper"))
    _, estimate = ec.step(before, data[-1])
    after = [data[i + 2] for i in range(len(data) - 2) if data[i : i + 2] == data[-2:]]
    assert (before.estimate.order, estimate.order) == (1, 2)
    assert (estimate.occurrences, estimate[1]) == (len(after), sum(after) / len(after))


def test_the_order_rises_at_an_exact_power_that_floats_miss():
    assert math.log(243, 3) < 5
    state = ec.start("abc", rule=ec.Forward(base_order=0, order_growth=1, occurrence_growth=0))
    assert [ec.fold("a" * count, state).estimate.order for count in (243, 244)] == [4, 5]


def test_one_symbol_is_certain():
    estimate = ec.fold("aaaa", ec.start("a", rule="paper")).estimate
    assert (estimate.order, estimate.occurrences, estimate["a"]) == (1, 3, 1.0)
