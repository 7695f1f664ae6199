import csv
from pathlib import Path

import pytest
from command_runner import run_command, run_json

import ergocast as ec
from ergocast import numeric
from ergocast.adapters import read

pytestmark = pytest.mark.usefixtures("example_files")
TICKETS = "t.csv --column step --key id"


@pytest.mark.parametrize("rule", ["forward", "blend"])
def test_the_forecast_is_that_of_the_library(rule):
    estimate = ec.fold(read("w.csv", column="weather"), ec.start(rule=rule)).estimate
    record = run_json(f"forecast w.csv --column weather --rule {rule}")
    assert record["probabilities"] == estimate.to_dict()
    assert (record["count"], record["context"]) == (1461, list(estimate.context))
    assert (record["order"], record["occurrences"]) == (estimate.order, estimate.occurrences)


def test_given_ahead_and_chance():
    state = ec.update(ec.freeze(ec.fold("ab" * 60)), "a")
    record = run_json("forecast - --given a --ahead 2 --chance a", input="a\nb\n" * 60)
    assert record["ahead"] == list(map(dict, ec.ahead(state, 2)))
    assert record["chance"]["probability"] == ec.chance(state, "a", within=2)
    assert run_json("forecast ab.txt --given a,b") == run_json(
        "forecast ab.txt --given a --given b"
    )


def test_window_and_the_papers_rule():
    assert run_json("forecast ab.txt --window 10")["count"] <= 10
    assert run_json("forecast ab.txt --rule paper")["probabilities"] == {"a": 1, "b": 0}


def test_the_blend_uses_times_and_a_covariate_selects_it():
    options = {"column": "weather", "time": "date"}
    for flags, covariates in ("--rule blend", []), ("--covariate wind", ["wind"]):
        events = read("w.csv", covariates=covariates, **options).events
        expected = ec.fold(events, ec.start(rule="blend")).estimate.to_dict()
        record = run_json(f"forecast w.csv --column weather --time date {flags}")
        assert record["probabilities"] == expected
    assert expected != run_json("forecast w.csv --column weather --rule blend")["probabilities"]


def test_repeated_columns_form_one_symbol():
    Path("l.csv").write_text("step,status\n" + "a,start\na,done\n" * 3)
    record = run_json("forecast l.csv --column step --column status")
    assert record["probabilities"].keys() == {"a+start", "a+done"}


def test_measurements_are_forecast_as_numbers_without_an_option():
    estimate = numeric.fold(read("trend.txt")).estimate
    record = run_json("forecast trend.txt --ahead 3")
    assert record["mean"] == estimate.mean == pytest.approx(100.25, abs=0.1)
    assert len(record["ahead"]) == 3
    assert "--as-is" in run_command("forecast trend.txt").stderr
    assert run_json("forecast trend.txt --given 100.25")["mean"] == pytest.approx(100.75, abs=0.1)
    integers = "".join(f"{number % 7}\n" for number in range(300))
    assert run_json("forecast - --numeric", input=integers)["mean"] == pytest.approx(6, abs=0.5)


def test_each_key_of_measurements_is_its_own_series():
    rows = (
        f"{key},{base + index / 4}\n" for index in range(80) for key, base in [("a", 0), ("b", 500)]
    )
    Path("k.csv").write_text("key,value\n" + "".join(rows))
    cases = run_json("forecast k.csv --column value --key key")["cases"]
    means = {case["key"]: case["mean"] for case in cases}
    assert means == pytest.approx({"a": 20, "b": 520}, abs=0.1)
    assert run_json("forecast k.csv --column value --key key --case b")["mean"] == means["b"]
    assert "520" in run_command("forecast k.csv --column value --key key").stdout


def test_with_bins_the_expected_value_follows_a_trend_out_of_their_range():
    record = run_json("forecast trend.txt --bins 4 --ahead 2")
    assert len(record["probabilities"]) == 4
    assert record["expected"] == pytest.approx(100.25, abs=0.1)
    assert record["ahead_expected"] == pytest.approx([100.25, 100.75], abs=0.1)
    given = run_json("forecast trend.txt --bins 4 --given 100.25")
    assert given["expected"] == pytest.approx(100.75, abs=0.1)
    command = "forecast w.csv --column wind --edges 3 --given"
    calm, windy = (run_json(f"{command} '{label}'") for label in ec.Bins((3,)).labels)
    assert calm["expected"] < windy["expected"]


def test_open_cases_are_forecast():
    record = run_json(f"forecast {TICKETS} --ends close")
    (case,) = record["cases"]
    assert (case["key"], next(iter(case["probabilities"]))) == ("new", "work")
    assert next(iter(record["probabilities"])) == "open"
    assert "close" in record["assumed"]
    assert "<END>" not in run_json(f"forecast {TICKETS}")["probabilities"]
    (row,) = csv.DictReader(
        run_command(f"forecast {TICKETS} --ends close --csv").stdout.splitlines()
    )
    assert row["key"] == "new"


def test_no_case_is_forecast_by_a_state_that_learnt_its_end():
    count = run_json(f"forecast {TICKETS} --ends close")["count"]
    assert run_json(f"forecast {TICKETS} --ends close --case rare")["count"] == count - 1
    run_command(f"learn {TICKETS} --complete -o m")
    assert "already learnt" in run_command("forecast t.csv --model m --case rare", 1).stderr


def test_given_symbols_continue_the_selected_case():
    record = run_json(f"forecast {TICKETS} --ends close --case new --given work")
    assert next(iter(record["probabilities"])) == "close"


def test_cases_to_forecast_are_open_although_the_model_learnt_complete_ones():
    run_command(f"learn {TICKETS} --complete -o m")
    Path("open.csv").write_text("id,step\nx,open\n")
    assert [case["key"] for case in run_json("forecast open.csv --model m")["cases"]] == ["x"]


def test_the_table_accounts_for_all_probability():
    lines = run_command("forecast w.csv --column weather --top 3 --chance snow").stdout.splitlines()
    assert [line.split()[:2] for line in lines[2:5]] == [
        ["sun", "66.6%"],
        ["fog", "31.7%"],
        ["rain", "1.3%"],
    ]
    assert lines[5].split() == ["(2", "others)", "0.4%"]
    assert lines[-1].startswith("Chance of snow within 10 steps: ")


def test_a_model_of_keyed_readings_needs_a_file_to_forecast():
    Path("k.csv").write_text("k,v\n" + "".join(f"{index % 2},{index}.5\n" for index in range(60)))
    assert run_json("learn k.csv --column v --key k -o m")["assumed"] is None
    assert "name a file" in run_command("forecast --model m", 1).stderr


def test_readings_are_learnt_with_their_times():
    hours = [hour for hour in range(600) if hour % 31]
    Path("h.csv").write_text("t,v\n" + "".join(f"{3600 * h},{h % 24}.5\n" for h in hours))
    expected = numeric.fold(read("h.csv", column="v", time="t").events).estimate.mean
    assert run_json("forecast h.csv --column v --time t")["mean"] == expected
    assert run_json("forecast h.csv --column v --time t --bins 4")["expected"] == expected
