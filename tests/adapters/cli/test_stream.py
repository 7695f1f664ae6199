import csv
import io
import json
import random

import pytest
from click.testing import CliRunner

import ergocast as ec
from ergocast import numeric
from ergocast.adapters.cli.main import main
from ergocast.adapters.storage.states import load


def run_stream(*arguments, text=None, exit_status=0):
    result = CliRunner().invoke(
        main, ["stream", *map(str, arguments)], text, catch_exceptions=False
    )
    assert result.exit_code == exit_status, result.output
    return result


def read_rows(result):
    return list(csv.reader(io.StringIO(result.stdout)))


@pytest.mark.parametrize("rule", ["forward", "blend"])
@pytest.mark.parametrize("alphabet_size", [3, 100])
def test_large_batches_give_the_rows_of_single_steps(rule, alphabet_size):
    generator = random.Random(0)
    symbols = [f"s{generator.randrange(alphabet_size)}" for _ in range(1200)]
    symbols[0] = symbols[700] = symbols[701] = symbols[-1] = ec.GAP
    text = "".join(f"{ec.format_label(symbol)}\n" for symbol in symbols)
    header, *rows = read_rows(run_stream("-", "--rule", rule, text=text))
    assert header == ["symbol", "surprise", "next", "probability"]
    for row, estimate in zip(rows, ec.scan(symbols, ec.start(rule=rule)), strict=True):
        assert row[0] == ec.format_label(estimate.symbol)
        assert (float(row[1]) if row[1] else None) == pytest.approx(estimate.surprise)
        if estimate:
            assert [estimate[row[2]], float(row[3])] == pytest.approx([estimate.top(1)[0][1]] * 2)
        else:
            assert row[2:] == ["", ""]


def test_users_text_stays_text():
    rows = read_rows(run_stream("-", text='=1+1\n"a,b"\n\x1b[2J\n'))
    assert [row[0] for row in rows[1:]] == ["'=1+1", '"a,b"', "\\x1b[2J"]


def test_end_symbol_releases_its_key(tmp_path):
    text = "case,step\nA,open\nB,open\nA,close\nA,reopen\nB,close\n"
    arguments = "-", "--column", "step", "--key", "case", "--ends", "close"
    rows = read_rows(run_stream(*arguments, "--checkpoint", tmp_path / "keys", text=text))
    assert [" ".join(row[:2]) for row in rows] == (
        ["key symbol", "A open", "B open", "A close", "A <END>", "A reopen", "B close", "B <END>"]
    )
    keyed = load(tmp_path / "keys")
    assert {key: state.alphabet for key, state in keyed.states.items()} == {"A": ("reopen",)}


def test_complete_ends_the_live_keys_and_shared_learns_them(tmp_path):
    arguments = "-", "--column", "s", "--key", "k", "--complete", "--shared"
    run_stream(*arguments, "--checkpoint", tmp_path / "keys", text="k,s\nA,a\nB,b\nA,c\n")
    assert load(tmp_path / "keys").base == ec.fold_sequences(["b", "ac"])


def test_empty_key_is_skipped_and_max_keys_gives_a_notice():
    text = "k,s\nA,a\n,b\nB,c\n"
    arguments = "-", "--column", "s", "--key", "k", "--max-keys", 1
    result = run_stream(*arguments, text=text)
    assert [row[0] for row in read_rows(result)] == ["key", "A", "B"]
    assert "line 3: the key is empty" in result.stderr
    assert "released the longest idle key, 'A'" in result.stderr
    assert "line 3" in run_stream(*arguments, "--strict", text=text, exit_status=1).stderr


def test_measurements_need_no_option():
    readings = [index + 0.5 for index in range(30)]
    text, expected = "".join(f"{value}\n" for value in readings), numeric.fold(readings).estimate
    result = run_stream("-", text=text)
    header, *rows = read_rows(result)
    assert (header, "numeric" in result.stderr) == (
        ["reading", "surprise", "mean", "lower", "upper"],
        True,
    )
    assert list(map(float, rows[-1][2:])) == [
        expected.mean,
        *expected.get_quantiles([0.05, 0.95]).values(),
    ]
    record = json.loads(run_stream("-", "--json", text=text).stdout.splitlines()[-1])
    assert record.items() >= ({"reading": 29.5} | expected.to_dict()).items()


def test_json_lines_stay_short_when_every_symbol_is_new():
    result = run_stream("-", "--json", text="".join(f"s{index}\n" for index in range(300)))
    sizes = [len(json.loads(line)["probabilities"]) for line in result.stdout.splitlines()]
    assert sizes == [*range(1, 257), *[20] * 44]
    assert "--top" in result.stderr


def test_checkpoint_does_not_replace_a_data_file(tmp_path):
    path = tmp_path / "data.txt"
    path.write_text("a\nb\n")
    assert "not a model" in run_stream(path, "--checkpoint", path, exit_status=1).stderr
    assert (
        "is the source" in run_stream(path, "--checkpoint", path, "--force", exit_status=1).stderr
    )
    assert path.read_text() == "a\nb\n"
    run_stream("-", "--checkpoint", path, "--force", text="c\n")
    assert load(path) == ec.fold("c")


@pytest.mark.parametrize(
    ("arguments", "exit_status", "message"),
    [
        (["-", "--every", "nan"], 2, "positive, finite"),
        (["-", "--follow"], 2, "needs a file on disk"),
        (["-", "--bins", 3], 1, "--edges"),
        (["-", "--idle-timeout", 5], 1, "need --key"),
        (["missing.txt"], 1, "No such file"),
        (["udp://127.0.0.1:1"], 1, "an address must be"),
    ],
)
def test_invalid_arguments_are_refused(arguments, exit_status, message):
    assert message in run_stream(*arguments, text="1\n", exit_status=exit_status).stderr
