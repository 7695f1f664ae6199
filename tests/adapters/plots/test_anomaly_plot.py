import io

import attrs
import pytest
from matplotlib import dates

import ergocast as ec
from ergocast.adapters.plots import plot_anomalies

SYMBOLS = [*"ab" * 2000, "$x^$", *"ab" * 2000]
START_TIME = 1_709_251_200  # 2024-03-01


def test_anomaly_is_drawn_at_its_time_and_labelled_with_its_key():
    findings = ec.find_anomalies(
        ec.Event(symbol, time=START_TIME + index) for index, symbol in enumerate(SYMBOLS)
    )
    (anomaly,) = findings.anomalies
    figure = plot_anomalies(attrs.evolve(findings, anomalies=[anomaly._replace(key="host\x1b")]))
    figure.savefig(io.BytesIO())  # fails if a label is parsed as mathematics
    (axes,) = figure.axes
    scores, markers = axes.collections
    ((x, y),) = markers.get_offsets()
    assert dates.num2date(x).timestamp() == pytest.approx(START_TIME + 4000, abs=0.01)
    assert y == anomaly.score == max(segment[1][1] for segment in scores.get_segments())
    assert axes.lines[0].get_ydata()[0] == findings.threshold
    assert (axes.get_xlabel(), axes.texts[0].get_text()) == ("time (UTC)", "1")
    assert figure.get_supxlabel() == r"1. key host\x1b: $x^$ (new)"


def test_untimed_and_empty_findings_are_drawn_by_number():
    (axes,) = plot_anomalies(ec.find_anomalies(SYMBOLS)).axes
    assert (axes.get_xlabel(), axes.collections[1].get_offsets()[0][0]) == ("event", 4001)
    assert plot_anomalies(ec.find_anomalies([])).get_supxlabel() == ""
