import pytest

import ergocast as ec
from ergocast import numeric
from ergocast.adapters.workflows.numeric import forecast_readings


def test_record_has_mean_quantiles_and_steps():
    record = forecast_readings(range(100), steps=2).to_dict()
    assert (record["count"], record["periods"]) == (100, [])
    assert list(record["quantiles"]) == ["0.05", "0.25", "0.5", "0.75", "0.95"]
    assert [step["mean"] for step in record["ahead"]] == pytest.approx([100, 101], abs=0.01)
    assert record["mean"] == record["ahead"][0]["mean"]


def test_recent_readings_start_at_last_break_and_include_supposed_ones():
    frozen = numeric.freeze(numeric.fold([9, ec.BEGIN, 1, None]))
    forecast = forecast_readings([3], frozen)
    assert (forecast.recent, forecast.estimate.state.count) == ((1, None, 3), 2)
