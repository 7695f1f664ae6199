from pathlib import Path

import attrs
import msgspec
import pytest

import ergocast as ec
from ergocast import numeric
from ergocast.adapters.pipeline import InputSchema, ReadOptions
from ergocast.adapters.storage.model_file import (
    ModelFile,
    compute_case_digest,
    load_model,
    save_model,
)
from ergocast.adapters.storage.position import Position
from ergocast.adapters.storage.states import load, save

VERSIONS = Path(__file__).parent / "versions"
SEQUENCES = [["login", "read", "logout"], ["login", "write", "logout"]] * 20


def create_keyed_state():
    return ec.step_keyed(ec.start_keyed(ec.fold("abab"), idle_timeout=5), "A", "a", time=1)[0]


@pytest.mark.parametrize("state", [ec.fold("abab"), numeric.fold([1.5, 2.5]), create_keyed_state()])
def test_every_field_survives_a_round_trip(state, tmp_path):
    event = ec.Event("open", time=5, covariates={"owner": "x"})
    model = ModelFile(
        state,
        ReadOptions(column=["step", "status"], key="case", ends=["close"]),
        InputSchema(format="csv", decimal=",", bins=ec.Bins((1.0, 2.0))),
        calibration=ec.Detector.fit(ec.fold_sequences(SEQUENCES), 0.2).calibration,
        position=Position(origin=b"origin", bad_record_count=3),
        ended_cases=frozenset({compute_case_digest("A", ["open", "close"])}),
        open_cases={"B": [event, ec.GAP, 7], "C": ["open"]},
        key="B",
        sections={"notes": b"text"},
    )
    save_model(model, tmp_path / "model")
    assert load_model(tmp_path / "model") == model
    assert load(tmp_path / "model") == state


def test_bare_state_loads_as_a_model_with_its_sections(tmp_path):
    save(ec.fold("ab"), tmp_path / "state", {"notes": b"text"})
    assert load_model(tmp_path / "state") == ModelFile(ec.fold("ab"), sections={"notes": b"text"})


def test_new_state_keeps_the_rate_and_recalibrates():
    state = ec.fold_sequences(SEQUENCES)
    model = ModelFile(state, calibration=ec.Detector.fit(state, 0.2).calibration)
    assert model.with_state(state).calibration.is_fitted
    longer = ec.fold_sequences([["login"] * count for count in range(1, 30)], state)
    assert not model.with_state(longer).calibration.is_fitted
    assert model.with_state(longer).detector.calibration == ec.Detector.fit(longer, 0.2).calibration


def test_detector_uses_the_saved_threshold():
    state = ec.fold_sequences(SEQUENCES)
    calibration = attrs.evolve(ec.Detector.fit(state, 0.2).calibration, threshold=123.0)
    assert ModelFile(state, calibration=calibration).detector.threshold == 123.0


@pytest.mark.parametrize("path", sorted(VERSIONS.glob("*.ergo")), ids=lambda path: path.stem)
def test_copy_of_a_released_model_is_equal(path, tmp_path):
    save_model(load_model(path), tmp_path / "copy")
    assert load_model(tmp_path / "copy") == load_model(path)


def test_version_1_bins_and_options_are_migrated():
    model = load_model(VERSIONS / "1-bins.ergo")
    assert model.state == ec.fold(["below 10", "10 and up"] * 2)
    assert model.bins == ec.Bins((10.0,), (2.0, 13.5))
    assert model.options == ReadOptions(column="Temp", edges=(10.0,), decimal=",")
    assert (model.schema.suffix_format, model.schema.numeric) == ("csv", False)


def test_version_1_ended_cases_are_migrated():
    model = load_model(VERSIONS / "1-cases.ergo")
    assert model.ended_cases == {compute_case_digest("A", ["open", "Close"])}
    assert (model.options.key, model.options.time, model.options.ends) == ("case", "at", ("close",))


def test_version_1_threshold_is_recalibrated_from_its_rate():
    model = load_model(VERSIONS / "1-threshold.ergo")
    assert (model.calibration.false_alarms, model.calibration.is_fitted) == (0.2, False)
    assert model.detector.calibration == ec.Detector.fit(model.state, 0.2).calibration


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"input": {"named": "csv"}}, "a section is corrupt"),
        ({"layout": 2, "input": {"skip": -1}}, "a section is corrupt"),
        ({"layout": 2, "open": [{"A": 1}, [[], [9]]]}, "a section is corrupt"),
        ({"layout": 3}, "newer ergocast"),
    ],
)
def test_invalid_section_is_a_format_error_with_the_path(sections, message, tmp_path):
    encoded = {name: msgspec.msgpack.encode(value) for name, value in sections.items()}
    save(ec.start(), tmp_path / "model", encoded)
    with pytest.raises(ec.FormatError, match=f"model: .*{message}"):
        load_model(tmp_path / "model")


def test_reserved_section_name_is_refused():
    with pytest.raises(ec.SettingError, match="'input' is reserved"):
        ModelFile(ec.start(), sections={"input": b""})
