import math
import pickle
import random

import attrs
import pytest

import ergocast as ec
from ergocast import numeric

BLEND = ec.start(rule="blend")
SESSION = ["login", "read", "read", "logout"]


def create_random_cases(count, seed):
    """Return sequences that nearly all differ, so that in-sample scores would be too low."""
    generator = random.Random(seed)
    return [generator.choices("abcde", k=generator.randint(4, 9)) for _ in range(count)]


def add_times(symbols, start=0.0, delay=10.0):
    return [ec.Event(symbol, time=start + delay * index) for index, symbol in enumerate(symbols)]


def list_kinds(findings):
    return sorted((anomaly.number, anomaly.kind) for anomaly in findings.anomalies)


@pytest.mark.parametrize("rule", ["forward", "blend"])
def test_clean_periodic_data_has_no_anomaly(rule):
    detector = ec.Detector.fit(ec.fold(SESSION * 100, ec.start(rule=rule)))
    assert detector.find(SESSION * 50).anomalies == ()
    assert detector.find((SESSION * 50)[2:]).anomalies == ()


def test_foreign_line_is_the_only_anomaly():
    detector = ec.Detector.fit(ec.fold(SESSION * 100))
    (anomaly,) = detector.find([*SESSION * 5, "reboot", *SESSION * 5]).anomalies
    assert (anomaly.position, anomaly.kind, anomaly.symbol) == (20, "new", "reboot")
    assert anomaly.expected[0][0] == "login"


def test_every_new_event_type_is_reported_at_each_occurrence():
    new_symbols = [f"new{index}" for index in range(22)]
    findings = ec.Detector.fit(ec.fold(SESSION * 100)).find(new_symbols * 2)
    assert [anomaly.symbol for anomaly in findings.anomalies] == new_symbols * 2


def test_new_symbol_is_reported_once_if_normal_data_has_many():
    normal = ec.fold(symbol for index in range(200) for symbol in ("open", f"file{index}"))
    detector = ec.Detector.fit(normal)
    assert "first occurrence" in detector.notices[0]
    assert list_kinds(detector.find(["open", "x", "open", "x"])) == [(1, "new")]


def test_order_anomaly_names_context_and_counts():
    (anomaly,) = ec.Detector.fit(ec.fold("abc" * 100)).find("abcacab").anomalies
    assert (anomaly.symbol, anomaly.context, anomaly.expected[0][0]) == ("c", ("a",), "b")
    assert anomaly.reason == "followed this context 0 of 100 times"
    assert anomaly.score == pytest.approx(math.log2(101 / 0.5))


def test_given_threshold_is_applied():
    detector = ec.Detector.fit(ec.fold("abc" * 100))
    lenient = ec.Detector(detector.state, attrs.evolve(detector.calibration, threshold=50.0))
    assert detector.find("abcacab").anomalies
    assert (lenient.find("abcacab").anomalies, lenient.threshold) == ((), 50.0)


def test_rate_bounds_false_alarms_on_events():
    data = random.Random(0).choices(range(12), [0.6**index for index in range(12)], k=8000)
    findings = ec.Detector.fit(ec.fold(data[:4000]), 0.05).find(data[4000:])
    assert 0.002 < len(findings.anomalies) / 4000 <= 0.05


def test_rate_bounds_false_alarms_on_sequences():
    detector = ec.Detector.fit(ec.fold_sequences(create_random_cases(400, 0)), 0.1)
    findings = detector.find(ec.delimit(create_random_cases(400, 1)))
    assert findings.by_sequence
    assert 0.01 < len(findings.anomalies) / len(findings.scores) <= 0.1


def test_repeated_anomaly_is_not_learnt_and_short_case_is_normal():
    detector = ec.Detector.fit(ec.fold_sequences(["abcd", "abccd", "ad"] * 50), 0.02)
    findings = detector.find(ec.delimit(["ad", *["abd", "abcd"] * 30, "azyd"]))
    assert list_kinds(findings)[:-2] == [(number, "order") for number in range(1, 61, 2)]
    assert [(each.number, each.symbol) for each in findings.anomalies[:2]] == [(61, "z"), (61, "y")]


def test_sequence_gets_further_alerts_only_for_first_occurrences_of_new_symbols():
    detector = ec.Detector.fit(ec.fold_sequences(["abcd"] * 500))
    findings = detector.find(ec.delimit(["axxyd", "abcd", "ayxd"]))
    assert [(each.number, each.symbol) for each in findings.anomalies] == [
        (0, "x"),
        (0, "y"),
        (2, "y"),
    ]
    assert [score > findings.threshold for score in findings.scores] == [True, False, True]


def test_notice_includes_the_rate_of_new_symbols():
    normal = [*[SESSION] * 40, *(["login", f"file{index}", "logout"] for index in range(9))]
    assert (
        "false-alarm rate of 22%, not 1%" in ec.Detector.fit(ec.fold_sequences(normal)).notices[-1]
    )


def test_counts_reveal_fault_beyond_any_context():
    middle = list("0123456789")
    normal = [["lock", *middle, "unlock"], ["peek", *middle, "leave"]] * 50
    detector = ec.Detector.fit(ec.fold_sequences(normal))
    (anomaly,) = detector.find(ec.delimit([*normal[:2], ["lock", *middle, "leave"]])).anomalies
    assert (anomaly.number, anomaly.kind, anomaly.symbol) == (2, "counts", "leave")
    assert anomaly.reason == (
        "has 1 × 'leave' and 0 × 'unlock'; the nearest normal sequence has 0 and 1"
    )


def test_open_prefix_is_normal_but_early_end_is_not():
    detector = ec.Detector.fit(ec.fold_sequences([SESSION] * 100))
    assert detector.find(ec.delimit([SESSION[:2]], complete=False)).anomalies == ()
    (anomaly,) = detector.find(ec.delimit([SESSION[:2]])).anomalies
    assert (anomaly.symbol, anomaly.expected[0][0]) == (ec.END, "read")


def test_number_counts_empty_sequences():
    detector = ec.Detector.fit(ec.fold_sequences([SESSION] * 100))
    findings = detector.find(ec.delimit([[], [ec.GAP], ["read"]], complete=False))
    assert list_kinds(findings) == [(2, "order")]


def test_delay_and_silence_in_events():
    detector = ec.Detector.fit(ec.fold(add_times(SESSION * 100), BLEND))
    (delay,) = detector.find(add_times(SESSION) + add_times(SESSION, 80)).anomalies
    assert (delay.number, delay.reason) == (4, "came after 50 s; the mean is 10 s")
    (silence,) = detector.find(add_times(SESSION) + add_times(SESSION, 3630)).anomalies
    assert (silence.number, silence.reason) == (3, "no event followed for at least 1:00:00")


def test_delay_and_silence_in_sequences():
    cases = [add_times(SESSION, 100 * index) for index in range(100)]
    detector = ec.Detector.fit(ec.fold_sequences(cases, BLEND))
    stuck, recent = add_times(SESSION[:2]), add_times(SESSION[:2], 990)
    slow = add_times(SESSION, 850, delay=50)
    findings = detector.find([ec.BEGIN, *stuck, ec.BEGIN, *recent, *ec.delimit([slow])])
    assert list_kinds(findings) == [(0, "silence"), (2, "delay")]


def test_few_long_lived_keys_are_judged_by_event():
    normal = ec.fold_sequences([SESSION * 30] * 10, complete=False)
    host = [*SESSION[1:], *SESSION, "logout", *SESSION]
    findings = ec.Detector.fit(normal).find(ec.delimit([SESSION, host], complete=False))
    assert not findings.by_sequence
    assert list_kinds(findings) == [(11, "order")]
    assert ec.Detector.fit(normal, by_sequence=True).find([]).by_sequence


def test_continued_data_keeps_context():
    detector = ec.Detector.fit(ec.fold("abc" * 100))
    assert detector.find("b").anomalies == ()
    assert list_kinds(detector.find("b", continues=True)) == [(0, "order")]


def test_little_data_gives_strictest_threshold_and_notice():
    state = ec.fold_sequences(create_random_cases(49, 0))
    detector = ec.Detector.fit(state, 0.001)
    assert "49 sequences of normal data support a false-alarm rate of 4%" in detector.notices[0]
    assert detector.threshold == ec.Detector.fit(state, 1e-9).threshold


def test_readings_are_judged_by_numeric_forecaster():
    generator = random.Random(0)
    readings = [generator.gauss(45, 2) for _ in range(700)]
    detector = ec.Detector.fit(numeric.fold(readings[:500]))
    findings = detector.find([*readings[500:600], 9000.0, *readings[600:]])
    assert (findings.anomalies[0].position, findings.anomalies[0].kind) == (100, "value")
    assert len(findings.anomalies) <= 5
    lower, upper = map(float, findings.anomalies[0].reason.split()[-3::2])
    assert 40 < lower < 45 < upper < 50


def test_detector_pickles_after_use():
    detector = ec.Detector.fit(ec.fold("abc" * 100))
    findings = detector.find("abcacab")
    assert pickle.loads(pickle.dumps(detector)).find("abcacab") == findings


def test_invalid_arguments_are_refused():
    with pytest.raises(ec.SettingError, match="needs normal data"):
        ec.Detector.fit(ec.start())
    with pytest.raises(ec.SettingError, match="false_alarms"):
        ec.Detector.fit(ec.fold("ab"), 1.0)
    for state in ec.fold("abab"), ec.fold_sequences(["ab"] * 3):
        with pytest.raises(ec.SymbolError, match="position 2 is not hashable"):
            ec.Detector.fit(state).find(["a", "b", []])
