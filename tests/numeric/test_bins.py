import math
from collections import Counter

import pytest

import ergocast as ec


def test_reading_on_edge_belongs_to_upper_bin_and_missing_reading_is_gap():
    symbols = list(ec.Bins([0, 2.5]).encode([-1, 0, 2.5, None, math.nan]))
    assert symbols == ["below 0", "0 to 2.5", "2.5 and up", ec.GAP, ec.GAP]


def test_fitted_bins_have_equal_counts_and_do_not_split_ties():
    assert set(Counter(ec.Bins.fit(range(100), 4).encode(range(100))).values()) == {25}
    assert ec.Bins.fit([0] * 90 + [*range(1, 11)], 3).means == {
        "below 1": 0,
        "1 to 6": 3,
        "6 and up": 8,
    }


def test_expected_value_has_unit_of_readings():
    readings = [10, 30, 12, 32] * 50
    bins = ec.Bins.fit(readings, 2)
    assert ec.fold(bins.encode(readings)).estimate.expect(bins.means) == pytest.approx(11, abs=0.3)


def test_invalid_bins_and_readings_raise():
    with pytest.raises(ec.SettingError, match="increasing"):
        ec.Bins([2, 1])
    with pytest.raises(ec.SettingError, match="two different"):
        ec.Bins.fit([1, 1], 2)
    with pytest.raises(ec.SymbolError, match="'x' at position 1"):
        ec.Bins.fit([1, "x"], 2)
