import random

import pytest

import ergocast as ec


def test_anomalous_event_is_located_and_explained():
    findings = ec.find_anomalies([*"abc" * 40, ec.GAP, *"abc" * 9, *"abb", *"cab" * 9], 0.005)
    (anomaly,) = findings.anomalies
    assert (anomaly.position, anomaly.number, anomaly.symbol) == (150, 149, "b")
    assert (anomaly.context[-1], anomaly.expected[0][0]) == ("b", "c")
    assert anomaly.score == max(findings.scores)


@pytest.mark.parametrize("period", [1, 4, 200])
def test_clean_periodic_data_has_no_anomaly(period):
    assert ec.find_anomalies(list(range(period)) * (1000 // period)).anomalies == ()


def test_share_is_upper_bound():
    generator = random.Random(0)
    symbols = generator.choices(range(12), [0.6**index for index in range(12)], k=2000)
    events = [ec.Event(symbol, time=index**1.5) for index, symbol in enumerate(symbols)]
    assert 10 < len(ec.find_anomalies(events, 0.01).anomalies) <= 20


def test_sequences_are_judged_by_earlier_ones():
    findings = ec.find_anomalies(ec.delimit(["abcd"] * 50 + ["abd"] + ["abcd"] * 49))
    assert [(anomaly.number, anomaly.kind) for anomaly in findings.anomalies] == [(50, "order")]


def test_first_sequence_is_judged_by_counts_of_later_ones():
    findings = ec.find_anomalies(ec.delimit(["abbbbbd"] + ["abd"] * 99))
    assert [(anomaly.number, anomaly.kind) for anomaly in findings.anomalies] == [(0, "counts")]


def test_delay_is_found():
    times = [index + 600 * (index >= 150) for index in range(300)]
    (anomaly,) = ec.find_anomalies(ec.Event("tick", time=time) for time in times).anomalies
    assert (anomaly.position, anomaly.kind, anomaly.time) == (150, "delay", 750)


def test_host_that_falls_silent_is_found():
    hosts = [[ec.Event("tick", time=10 * index) for index in range(n)] for n in (100, 40, 100)]
    (anomaly,) = ec.find_anomalies(ec.delimit(hosts, complete=False)).anomalies
    assert (anomaly.kind, anomaly.time) == ("silence", 390)


def test_warm_up_is_never_flagged():
    symbols = [*"ab" * 20, "z", *"ab" * 40, "b"]
    findings = ec.find_anomalies(symbols, 0.001, warm_up=50)
    assert [anomaly.position for anomaly in findings.anomalies] == [121]


def test_spike_in_readings_ranks_first():
    generator = random.Random(0)
    readings = [generator.gauss(45, 2) for _ in range(400)]
    readings[300] = 9000.0
    first = ec.find_anomalies(readings, numeric=True).anomalies[0]
    assert (first.position, first.kind, first.reason[:5]) == (300, "value", "above")


def test_empty_and_invalid_input():
    assert ec.find_anomalies([]).anomalies == ()
    assert ec.find_anomalies([ec.BEGIN, ec.END]).anomalies == ()
    with pytest.raises(ec.SymbolError, match="position 1 is not hashable"):
        ec.find_anomalies(["a", []])


def test_burst_of_one_new_symbol_is_reported_at_its_start():
    symbols = [*"abc" * 10_000, *"abz" * 100, *"abc" * 100]
    first, second = ec.find_anomalies(symbols).anomalies[:2]
    assert (first.position, first.kind) == (30_002, "new")
    assert (second.position, second.kind) == (30_005, "order")
    assert " 1 of " in second.reason
    assert second.score < first.score - 1


def test_tie_at_boundary_of_share_keeps_first_event():
    findings = ec.find_anomalies([*"abc" * 40, ec.GAP, *"abc" * 9, *"abb", *"abc" * 9], 0.005)
    (anomaly,) = findings.anomalies
    assert anomaly.position == 150
    assert anomaly.score > findings.threshold
