import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_runner import run_command, run_json

import ergocast as ec
from ergocast import numeric
from ergocast.adapters import read
from ergocast.adapters.workflows.workers import open_executor

pytestmark = pytest.mark.usefixtures("example_files")


def read_table(path):
    return pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)


def test_a_rule_is_recommended_or_none_and_infinity_is_explained():
    text = "a\na\nb\nb\n" * 60
    record = run_json("score -", input=text)
    assert record["best"] in ("forward", "blend")
    assert record["verdict"].startswith(f"Use --rule {record['best']}")
    assert run_json("score ab.txt")["rules"]["paper"]["bits"] is None
    assert "probability 0" in run_command("score ab.txt").stdout
    assert "Nothing clearly beats" in run_command("score -", input="a\na\nb\na\nb\nb\n").stdout


def test_repeated_rules_are_all_scored():
    rules = run_json("score ab.txt --rule paper --rule forward")["rules"]
    assert list(rules) == ["paper", "forward", "frequency", "repeat", "markov"]


def test_bins_are_not_fitted_on_the_readings_that_are_scored():
    def score_with(last_line):
        return run_json("score - --bins 2 --rule forward", input="1\n2\n" * 20 + last_line * 60)

    assert score_with("2\n") == score_with("900\n")
    assert score_with("2\n")["count"] == 80


@pytest.mark.parametrize(("flag", "separator"), [("", [ec.GAP]), ("--continues", [])])
def test_every_rule_first_learns_the_models_history(flag, separator):
    run_command("learn ab.txt -o m")
    record = run_json(f"score - --model m {flag}", input="a\nb\n")
    state = ec.fold([*"ab" * 60, *separator], ec.start("ab", rule="markov"))
    assert record["rules"]["markov"]["bits"] == ec.score("ab", state).bits


@pytest.mark.parametrize("time_option", ["--time t", ""])
def test_no_forecast_uses_a_later_event_of_another_case(time_option):
    def score_early_case(late_symbol):
        rows = [
            "long,0,a",
            "short,1,a",
            "short,2,b",
            *(f"long,{t},{late_symbol}" for t in range(3, 40)),
        ]
        Path("log.csv").write_text("\n".join(["k,t,s", *rows]))
        command = f"score log.csv --column s --key k {time_option} --rule forward"
        record = run_json(f"{command} --per-symbol rows.csv --force")
        table = read_table("rows.csv")
        assert table.surprise.mean() == pytest.approx(record["rules"]["forward"]["bits"])
        return table[table.key == "short"].surprise.dropna().tolist()

    assert score_early_case("a") == score_early_case("b") != []


@pytest.mark.parametrize("path", ["rows.csv", "rows.parquet"])
def test_per_symbol_rows_are_those_of_score_symbols(path):
    Path("g.csv").write_text("n,base\n" + "".join(f"0,{b}\n" for b in ["A", "C", "", "G", "A"] * 9))
    record = run_json(f"score g.csv --column base --rule blend --per-symbol {path}")
    expected = ec.score_symbols(read("g.csv", column="base"), ec.start("ACG", rule="blend"))
    table = read_table(path)
    assert record["per_symbol_rule"] == "blend"
    assert table.line.tolist() == list(range(2, 47))
    assert table.symbol[:4].tolist() == ["A", "C", "<GAP>", "G"]
    assert table.predicted.fillna("").tolist() == [symbol or "" for symbol in expected.predicted]
    for name in "surprise", "entropy", "rank", "confidence":
        np.testing.assert_allclose(table[name], getattr(expected, name))


def test_per_symbol_rows_stay_aligned_after_the_warm_up_of_bins():
    run_command("score trend.txt --bins 2 --per-symbol rows.csv")
    assert read_table("rows.csv").surprise.notna().tolist() == [False] * 40 + [True] * 160


@pytest.mark.parametrize("path", ["rows.csv", "rows.parquet"])
def test_numeric_readings_are_scored_as_numbers(path):
    readings = read("trend.txt")
    assert run_json(f"score trend.txt --per-symbol {path}")["crps"] == numeric.score(readings).crps
    np.testing.assert_allclose(read_table(path)["mean"], numeric.score_readings(readings).mean)


def test_per_symbol_cells_stay_text_and_name_their_file():
    Path("f.txt").write_text("=1+1\n")
    run_command("score ab.txt f.txt --per-symbol rows.csv")
    last_row = read_table("rows.csv").iloc[-1]
    assert (last_row.file, last_row.line, last_row.symbol) == ("f.txt", 1, "'=1+1")


def test_per_symbol_replaces_nothing_without_force():
    content = Path("w.csv").read_text()
    assert "--force" in run_command("score ab.txt --per-symbol w.csv", 1).stderr
    command = "score w.csv --column weather --per-symbol w.csv --force"
    assert "is an input" in run_command(command, 1).stderr
    assert Path("w.csv").read_text() == content


def test_no_reading_is_forecast_from_another_keys_readings():
    def score_second_key(first_step):
        rows = (f"a,{index * first_step + 0.5}\nb,{index % 5 + 0.5}\n" for index in range(60))
        Path("k.csv").write_text("k,v\n" + "".join(rows))
        record = run_json("score k.csv --column v --key k --per-symbol rows.csv --force")
        table = read_table("rows.csv")
        assert table["mean"][table.reading.notna()].count() == record["count"]
        return table[table.key == "b"]["mean"].dropna().tolist()

    assert score_second_key(1) == score_second_key(90) != []


def test_worker_processes_give_the_same_scores(monkeypatch):
    command = "score t.csv --column step --key id --ends close --jobs"
    monkeypatch.setattr("ergocast.adapters.workflows.scoring.MIN_PARALLEL_ITEM_COUNT", 0)
    expected = run_json(f"{command} 1")
    child_seconds = os.times().children_user
    assert run_json(f"{command} 2") == expected
    assert os.times().children_user > child_seconds


def test_a_killed_worker_is_reported_as_an_error():
    with pytest.raises(ChildProcessError, match="`jobs`"), open_executor(1) as executor:
        executor.submit(os._exit, 1).result()


def test_keyed_bins_are_fitted_on_the_earliest_readings_of_all_keys():
    def score_with(late_value):
        values = [1, 2, 3, 4] * 5 + [late_value] * 60
        rows = [f"{key},{value}" for value in values for key in "abcde"]
        return run_json("score - --column v --key k --bins 2", input="\n".join(["k,v", *rows]))

    assert score_with(4) == score_with(900)
