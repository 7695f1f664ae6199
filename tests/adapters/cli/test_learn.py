import os
import shutil
from pathlib import Path

import pytest
from command_runner import run_command, run_json

import ergocast as ec
from ergocast.adapters.storage.model_file import load_model, save_model
from ergocast.adapters.storage.states import load, save

pytestmark = pytest.mark.usefixtures("example_files")


def test_new_data_continues_the_model_only_on_request():
    run_command("learn ab.txt -o m")
    run_command("learn ab.txt --model m -o separate")
    run_command("learn ab.txt --model m --continues -o joined")
    assert load("separate") == ec.fold([*"ab" * 60, ec.GAP, *"ab" * 60])
    assert load("joined") == ec.fold("ab" * 120)


@pytest.mark.parametrize(
    "options", ["--column temp_max --bins 4", "--column wind", "--column weather"]
)
def test_a_model_forecasts_as_its_file_does(options):
    run_command(f"learn w.csv {options} -o m")
    save_model(load_model("m"), "copy")
    expected = run_json(f"forecast w.csv {options} --ahead 2")
    assert run_json("forecast --model copy --ahead 2") == expected
    again = run_json("forecast w.csv --model m")
    assert again["count"] == 2 * 1461
    assert again.get("probabilities", {}).keys() == expected.get("probabilities", {}).keys()


@pytest.mark.parametrize("source", ["w.csv.1", "export", "-"])
def test_the_saved_column_applies_to_a_source_without_a_known_suffix(source):
    run_command("learn w.csv --column weather -o m")
    shutil.copy("w.csv", source)
    run_command(f"learn {source} --model m -o m", input=Path("w.csv").read_text())
    model = load_model("m")
    assert (model.state.count, len(model.state.alphabet)) == (2 * 1461, 5)
    assert model.options.column == "weather"


@pytest.mark.parametrize("source", ["more.txt", "-"])
def test_plain_lines_do_not_erase_the_saved_column(source):
    run_command("learn w.csv --column weather -o m")
    Path("more.txt").write_text("sun\nrain\n")
    run_command(f"learn {source} --model m -o m", input="sun\nrain\n")
    assert run_json("learn w.csv --model m -o m")["count"] == 2 * 1461 + 2
    assert len(load("m").alphabet) == 5


def test_the_false_alarm_rate_is_kept_and_the_threshold_recalibrated():
    first = run_json("learn w.csv --column weather --false-alarms 2% -o m")["threshold"]
    assert load("m").rule == ec.RULES["blend"]
    second = run_json("learn - --model m -o m", input="sun\n" * 3000)["threshold"]
    assert first["false_alarms"] == second["false_alarms"] == 0.02
    assert first["bits"] != second["bits"] == ec.Detector.fit(load("m"), 0.02).threshold
    assert load_model("m").calibration.threshold == second["bits"]


def test_complete_holds_unless_overridden():
    first = run_json("learn t.csv --column step --key id --complete -o m")
    Path("u.csv").write_text("id,step\nx,open\n")
    assert run_json("learn u.csv --model m -o ended")["count"] == first["count"] + 2
    assert run_json("learn u.csv --model m --open -o open")["count"] == first["count"] + 1


@pytest.mark.parametrize("command", ["learn -o ab.txt trend.txt", "learn - -o ab.txt"])
def test_only_a_model_is_replaced_without_force(command):
    content = Path("ab.txt").read_text()
    assert "--force" in run_command(command, 1, input=content).stderr
    assert Path("ab.txt").read_text() == content
    run_command(f"{command} --force", input=content)
    assert load("ab.txt").count > 0


def test_an_input_is_never_replaced():
    os.link("ab.txt", "alias")
    assert "is an input" in run_command("learn ab.txt -o alias --force", 1).stderr
    assert Path("alias").read_text() == "a\nb\n" * 60


def test_a_new_model_is_private_and_an_existing_one_keeps_its_mode():
    run_command("learn ab.txt -o m")
    assert Path("m").stat().st_mode & 0o777 == 0o600
    Path("m").chmod(0o640)
    run_command("learn ab.txt -o m")
    assert Path("m").stat().st_mode & 0o777 == 0o640


def test_a_frozen_model_and_an_undeclared_symbol_are_refused():
    save(ec.freeze(ec.fold("ab")), "frozen")
    assert "frozen" in run_command("learn ab.txt --model frozen -o m", 1).stderr
    save(ec.start("a"), "declared")
    assert "line 2: 'b'" in run_command("learn ab.txt --model declared -o m", 1).stderr
    assert not Path("m").exists()


@pytest.mark.parametrize("option", ["--rule blend", "--window 5", "--bins 3", "--numeric"])
def test_settings_that_contradict_the_model_are_refused(option):
    run_command("learn ab.txt -o m")
    assert option.split()[0] in run_command(f"learn ab.txt --model m {option} -o m", 1).stderr


def test_a_keyed_checkpoint_serves_as_a_model():
    base = ec.fold("ab" * 60)
    save(ec.step_keyed(ec.start_keyed(base, continues=True), "key", "z")[0], "keyed")
    assert run_json("forecast --model keyed")["probabilities"] == base.estimate.to_dict()
    assert "live keys (1)" in run_command("learn ab.txt --model keyed -o keyed", 1).stderr
    assert run_json("learn ab.txt --model keyed -o m --force")["count"] == 240
