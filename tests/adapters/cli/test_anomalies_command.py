import json
import random
import shlex
from pathlib import Path

import attrs
import pytest
from click.testing import CliRunner

from ergocast.adapters.cli.main import main
from ergocast.adapters.storage.model_file import load_model, save_model

SESSION = "login\nread\nread\nlogout\n"
KEYED = "--column step --key id"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("normal.txt").write_text(SESSION * 100)
    Path("faulty.txt").write_text(SESSION * 5 + "logout\n" + SESSION * 5)
    write_cases("normal.csv", {f"c{index}": "open work close" for index in range(200)})


def write_cases(path, cases):
    rows = (f"{key},{step}\n" for key, steps in cases.items() for step in steps.split(" "))
    Path(path).write_text("id,step\n" + "".join(rows))


def run_command(command, exit_code=0, **options):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False, **options)
    assert result.exit_code == exit_code, result.output
    return result


def read_report(arguments):
    return json.loads(run_command(f"anomalies {arguments} --json").stdout)


def list_fields(arguments, *names):
    return [tuple(alert[name] for name in names) for alert in read_report(arguments)["anomalies"]]


def test_raw_log_needs_no_options():
    lines = [
        f"2024-03-01 10:{index // 60:02}:{index % 60:02} INFO {verb} job {index // 2}"
        for index, verb in enumerate(["started", "finished"] * 200)
    ]
    lines[300] = "2024-03-01 10:05:00 ERROR disk /dev/sda1 is full\n  at write (io.c:12)"
    Path("app.log").write_text("\n".join(lines))
    alert = read_report("app.log")["anomalies"][0]
    assert (alert["line"], alert["kind"], alert["record"]) == (301, "new", lines[300])
    assert (alert["symbol"], alert["time"]) == ("ERROR disk <*> is full", 1709287500)
    assert next(iter(alert["expected"])) == "INFO started job <*>"
    assert "line 301, 2024-03-01 10:05:00: new" in run_command("anomalies app.log").stdout


def test_clean_data_and_foreign_line():
    run_command("learn normal.txt --false-alarms 1% -o model")
    assert read_report("normal.txt --model model")["flagged"] == 0
    Path("foreign.txt").write_text(SESSION * 5 + "reboot\n" + SESSION * 5)
    assert list_fields("foreign.txt --model model", "line", "kind") == [(21, "new")]


@pytest.mark.parametrize("mode", ["", "--live"])
def test_saved_threshold_is_used(mode):
    run_command("learn normal.txt --false-alarms 2% -o model")
    command = f"anomalies faulty.txt --model model --exit-code {mode}"
    run_command(command, 3)
    model = load_model("model")
    calibration = attrs.evolve(model.calibration, threshold=40.0)
    save_model(attrs.evolve(model, calibration=calibration), "model")
    run_command(command, 0)
    run_command(f"{command} --false-alarms 2%", 0)
    run_command(f"{command} --false-alarms 3%", 3)


def test_rate_survives_further_learning_and_is_recalibrated():
    run_command("learn normal.txt --false-alarms 0.1% -o model")
    threshold = read_report("faulty.txt --model model")["threshold"]
    run_command("learn faulty.txt --model model -o model")
    run_command("stream faulty.txt --checkpoint model")
    report = read_report("faulty.txt --model model")
    assert report["false_alarms"] == 0.001
    assert report["threshold"] > threshold


def test_little_data_gives_notice_of_supported_rate():
    run_command("learn normal.txt -o model")
    result = run_command("anomalies faulty.txt --model model --false-alarms 0.01%")
    assert "400 events of normal data support a false-alarm rate of 0.249%" in result.stderr


def test_complete_is_inherited_from_model():
    run_command(f"learn normal.csv {KEYED} --complete -o model")
    write_cases("new.csv", {"whole": "open work close", "short": "open work"})
    assert list_fields("new.csv --model model", "key", "symbol", "line") == [("short", "<END>", 6)]
    assert list_fields("new.csv --model model --ends close", "key") == []


@pytest.mark.parametrize("model", ["", "--model model"])
def test_empty_case_does_not_shift_keys(model):
    run_command(f"learn normal.csv {KEYED} -o model")
    cases = {f"c{index}": "open work close" for index in range(100)}
    write_cases("new.csv", cases | {"empty": " ", "faulty": "open close", "last": "open work"})
    assert list_fields(f"new.csv {KEYED} {model}", "key") == [("faulty",)]


@pytest.mark.parametrize("bins", ["", "--bins 6"])
@pytest.mark.parametrize("has_model", [False, True])
def test_spike_ranks_first(bins, has_model):
    generator = random.Random(0)
    readings = [f"{generator.gauss(45, 2):.2f}" for _ in range(1000)]
    Path("calm.csv").write_text("\n".join(["v", *readings[:600]]))
    readings[700] = "9000"
    Path("spike.csv").write_text("\n".join(["v", *readings]))
    run_command(f"learn calm.csv --column v {bins} --false-alarms 1% -o model")
    options = "--model model" if has_model else f"--column v {bins}"
    assert list_fields(f"spike.csv {options}", "line", "kind")[0] == (702, "value")
    if has_model:
        assert "line 702: value" in run_command("anomalies spike.csv --model model --live").stdout


@pytest.mark.parametrize("bins", ["", "--bins 6"])
def test_constant_start_is_accepted(bins):
    generator = random.Random(0)
    readings = [0.0] * 100 + [round(generator.uniform(1, 50), 2) for _ in range(300)]
    Path("flat.csv").write_text("\n".join(["v", *map(str, readings)]))
    assert list_fields(f"flat.csv --column v {bins}", "line")[0] == (102,)


def test_live_json_has_one_alert_per_line():
    run_command("learn normal.txt -o model")
    expected = read_report("faulty.txt --model model")["anomalies"]
    result = run_command("anomalies - --model model --live --json", input=SESSION * 5 + "logout\n")
    alerts = [json.loads(line) | {"file": "faulty.txt"} for line in result.stdout.splitlines()]
    assert alerts == expected != []


@pytest.mark.parametrize("mode", ["", "--json", "--live", "--live --json"])
def test_control_characters_are_escaped(mode):
    run_command("learn normal.txt -o model")
    Path("hostile.txt").write_text(SESSION + "\x1b[31mred\n")
    output = run_command(f"anomalies hostile.txt --model model {mode}", color=True).stdout
    assert "[31mred" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ("normal.txt --follow", 2, "need a --model"),
        ("normal.txt --model model --live --top 3", 2, "neither --plot nor --top"),
        ("normal.txt --idle-timeout 5", 1, "--idle-timeout needs a --model"),
        ("normal.txt --model model --checkpoint model", 1, "holds a model"),
        ("missing.txt", 2, "does not exist"),
    ],
)
def test_invalid_use_is_refused(arguments, exit_code, message):
    run_command("learn normal.txt -o model")
    assert message in run_command(f"anomalies {arguments}", exit_code).stderr
    assert load_model("model").state.count == 400


def test_each_key_has_its_own_numeric_scale():
    generator = random.Random(0)
    rows = [
        f"{key},{generator.gauss(level, level / 50):.3f}\n"
        for key, level in [("small", 5), ("large", 5000)]
        for _ in range(300)
    ]
    Path("meters.csv").write_text("id,v\n" + "".join(rows))
    assert max(list_fields("meters.csv --column v --key id", "score")) < (15,)


def test_time_of_table_row_excludes_next_cell():
    steps = (SESSION * 14 + "reboot").split()
    rows = (f"2024-03-01 10:00:{index:02},26,{step}\n" for index, step in enumerate(steps))
    Path("timed.csv").write_text("time,size,step\n" + "".join(rows))
    output = run_command("anomalies timed.csv --column step --time time").stdout
    assert "line 58, 2024-03-01 10:00:56: new" in output
