import csv
import io
import re
from pathlib import Path

import pytest
from case_logs import FLAGS, generate_cases, write_log
from command_runner import run_command, run_json

CASES = generate_cases(60)


@pytest.fixture(autouse=True)
def write_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_log(Path("log.csv"), CASES, stop_time=CASES[-1][0].time + 1)


def test_the_table_json_and_csv_describe_the_same_cases():
    command = f"forecast log.csv {FLAGS} --chance approve --ahead 2"
    records = run_json(command)["cases"]
    rows = list(csv.DictReader(io.StringIO(run_command(f"{command} --csv").stdout)))
    table = run_command(command).stdout
    assert len(records) > 1
    for record, row in zip(records, rows, strict=True):
        assert float(row["chance"]) == record["chance"]["probability"]
        assert float(row["remaining_time_upper"]) == record["remaining_time"]["upper"]
        assert row["continuation"] == " → ".join(record["continuation"])
        [line] = [line for line in table.splitlines() if line.startswith(f"  {row['key']} ")]
        assert f"{row['next']} {float(row['next_probability']):.1%}" in line
        assert row["continuation"] in line


def test_one_case_is_explained_by_its_covariates():
    index = max(
        i for i, case in enumerate(CASES) if case[1].time < CASES[-1][0].time < case[2].time
    )
    output = run_command(f"forecast log.csv {FLAGS} --covariate tier --case c{index}").stdout
    assert f"tier = {CASES[index][0].covariates['tier']} (" in output
    assert "Remaining time (80% interval): " in output
    command = f"forecast log.csv {FLAGS} --case c{index} --chance approve --ahead 2"
    [row] = csv.DictReader(io.StringIO(run_command(f"{command} --csv").stdout))
    record = run_json(command)
    assert float(row["chance"]) == record["chance"]["probability"]
    assert float(row["ahead_2_probability"]) == max(record["ahead"][1].values())


def test_a_key_that_is_a_formula_stays_text_in_csv():
    Path("log.csv").write_text("id,step\n=1+1,@a\n")
    output = run_command("forecast log.csv --column step --key id --csv").stdout
    assert output.splitlines()[1].startswith("'=1+1,'@a,'@a,")


def test_evaluate_prints_the_metrics_of_its_json():
    command = f"evaluate log.csv {FLAGS} --covariate tier --fold fold --test-fold 1 --top 2"
    record, output = run_json(command), run_command(command).stdout
    assert (record["folds"], record["test_case_count"], record["top"]) == (["1"], 20, 2)
    blend, gain = record["next_step"]["blend"], record["covariates"]["tier"]
    lines = [line.split() for line in output.splitlines()]
    assert [f"{blend['accuracy']:.1%}", f"{blend['top_accuracy']:.1%}"] in [x[1:3] for x in lines]
    assert ["tier", f"{100 * gain['accuracy']:+.1f}", f"{gain['bits']:+.3f}"] in [
        x[:3] for x in lines
    ]
    assert run_json(f"{command} --no-ablation")["covariates"] == {}


def test_evaluate_names_flags_in_its_errors():
    result = run_command(f"evaluate log.csv {FLAGS} --test-fold 1", exit_status=1)
    assert "--test-fold needs --fold" in result.stderr


def test_the_open_cases_come_first_and_a_new_case_takes_one_line():
    lines = run_command(f"forecast log.csv {FLAGS}").stdout.splitlines()
    assert lines[0] == f"Next in {len(lines) - 4} open cases:"
    assert lines[-2].startswith("First in a new case: open ")


def test_the_steps_that_end_cases_are_suggested():
    notice = run_command("forecast log.csv --column step --key case").stderr.splitlines()[0]
    assert {"'approve'", "'reject'", "'check'"} & set(re.findall("'.*?'", notice)) == {
        "'approve'",
        "'reject'",
    }
    assert "--ends" in notice


@pytest.mark.parametrize("rule", ["forward", "blend"])
def test_a_model_of_two_exports_gives_the_remaining_times_of_the_whole_log(rule):
    middle_time, export_time = CASES[40][1].time + 1, CASES[-1][0].time + 1
    write_log(Path("first.csv"), CASES, 0, middle_time)
    write_log(Path("second.csv"), CASES, middle_time, export_time)
    run_command(f"learn first.csv {FLAGS} --rule {rule} -o m")
    continued = run_json("forecast second.csv --model m")["cases"]
    run_command("learn second.csv --model m -o m")
    saved = run_json("forecast --model m")["cases"]
    whole = run_json(f"forecast log.csv {FLAGS} --rule {rule}")["cases"]
    assert [case["key"] for case in saved] == [case["key"] for case in whole] != []
    assert [case["remaining_time"] for case in saved] == [c["remaining_time"] for c in continued]
    for case, expected in zip(saved, whole, strict=True):
        median = expected["remaining_time"]["median"]
        assert case["remaining_time"]["median"] == pytest.approx(median, rel=0.3)
    [selected] = run_json(f"forecast --model m --case {saved[0]['key']}")["cases"]
    assert selected == saved[0]
    assert "no open case 'c0'" in run_command("forecast --model m --case c0", 1).stderr


def test_open_cases_that_an_export_lacks_are_counted():
    run_command(f"learn log.csv {FLAGS} -o m")
    count = len(run_json("forecast --model m")["cases"])
    Path("new.csv").write_text("time,case,step\n1800000000,x,open\n")
    assert f"not listed: {count}\n" in run_command("forecast new.csv --model m").stderr


def test_events_after_an_end_are_reported_as_a_new_case():
    Path("log.csv").write_text("id,step\n1,a\n1,z\n1,a\n")
    result = run_command("forecast log.csv --column step --key id --ends z")
    assert "events after one of --ends: 1" in result.stderr


def test_with_bins_the_expected_value_of_each_key_is_that_of_its_readings():
    rows = (f"{k},{base + i / 4}\n" for i in range(80) for k, base in [("a", 0), ("b", 500)])
    Path("k.csv").write_text("key,value\n" + "".join(rows))
    command = "forecast k.csv --column value --key key --bins 2"
    values = [case["expected"] for case in run_json(command)["cases"]]
    assert values == pytest.approx([20, 520], abs=0.1)
    assert run_json(f"{command} --case b")["expected"] == values[1]
    rows = csv.DictReader(io.StringIO(run_command(f"{command} --csv").stdout))
    assert [float(row["expected"]) for row in rows] == values


def test_open_traces_are_cases_named_by_their_line():
    cases = run_json("forecast - --traces --open", input="a b c\na b\n")["cases"]
    assert [case["key"] for case in cases] == ["1", "2"]
    assert next(iter(cases[1]["probabilities"])) == "c"


def test_sample_says_why_no_future_ends():
    assert "--ends" in run_command("sample log.csv --column step --key case").stderr
    assert "--ends" not in run_command(f"sample log.csv {FLAGS}").stderr


def test_evaluate_fits_no_bins_on_the_held_out_readings():
    def evaluate_with(last_value):
        values = [1, 2, 3, 4] * 8 + [last_value] * 32
        rows = [f"{min(index // 4, 8)},{value}" for index, value in enumerate(values)]
        Path("k.csv").write_text("\n".join(["key,value", *rows]))
        return run_json("evaluate k.csv --column value --key key --bins 2")

    assert evaluate_with(4) == evaluate_with(900)
