"""What every command shares: errors, hints, escaping, help and progress."""

import os
import pkgutil
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import attrs
import click
import pytest
from command_runner import run_command, run_json

from ergocast.adapters import ReadOptions
from ergocast.adapters.cli import commands
from ergocast.adapters.cli.commands.forecast import forecast
from ergocast.adapters.cli.hints import rewrite_parameters
from ergocast.adapters.cli.main import main
from ergocast.adapters.cli.output import print_table

pytestmark = pytest.mark.usefixtures("example_files")
COMMAND = [sys.executable, "-m", "ergocast.adapters.cli"]
MARKUP_SYMBOLS = ["[red]x", "<b>", "$x^$", "=1+1", ":smile:", "\x1b[31mred"]


@pytest.fixture
def markup_file():
    Path("markup.txt").write_text("\n".join([*MARKUP_SYMBOLS * 30, *MARKUP_SYMBOLS[::-1]]))


@pytest.mark.parametrize("command", ["forecast", "inspect", "sample", "anomalies", "stream"])
def test_symbols_stay_text(command, markup_file):
    assert "\x1b" not in run_command(f"{command} markup.txt --json", color=True).stdout
    output = run_command(f"{command} markup.txt", color=True).stdout
    assert "\x1b" not in output
    if command != "anomalies":
        assert all(symbol in output for symbol in MARKUP_SYMBOLS[:-1])
    if command == "stream":
        assert not re.search("[\n,]=", output)


@pytest.mark.parametrize("command", ["forecast", "inspect", "sample", "anomalies", "stream"])
def test_a_lone_surrogate_gives_valid_output(command):
    Path("s.jsonl").write_text('{"a": "\\ud800"}\n')
    assert run_json(f"{command} s.jsonl --column a")
    run_command(f"{command} s.jsonl --column a").stdout_bytes.decode()


@pytest.mark.parametrize(
    "command", ["forecast markup.txt", "score markup.txt", "forecast trend.txt", "score trend.txt"]
)
def test_a_plot_is_written_and_replaced_only_with_force(command, markup_file):
    run_command(f"{command} --plot p.svg")
    assert b"<svg" in Path("p.svg").read_bytes()[:400]
    Path("p.png").write_text("data")
    result = run_command(f"{command} --plot p.png", 1)
    assert ("--force" in result.stderr, Path("p.png").read_text()) == (True, "data")
    run_command(f"{command} --plot p.png --force")
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "exit_status", "message"),
    [
        ("forecast", 2, "name a file"),
        ("forecast missing.csv", 2, "does not exist"),
        ("forecast -", 1, "no symbols"),
        ("forecast w.csv --column wether", 1, "'weather'"),
        ("forecast ab.txt --given z", 1, "'z' is not among"),
        ("forecast ab.txt --chance a,b", 1, "--chance takes one symbol"),
        ("forecast ab.txt --within 3", 2, "--chance"),
        ("forecast ab.txt --encoding nope", 1, "nope"),
        ("forecast --model ab.txt", 1, "not a saved"),
        ("forecast ab.txt --plot p.gif", 2, ".png"),
        ("forecast ab.txt --edges 2,1", 2, "increasing numbers"),
        ("forecast ab.txt --csv", 2, "--key"),
        ("forecast trend.txt --chance 3", 1, "--edges"),
        ("forecast trend.txt --rule blend", 1, "--bins"),
        ("forecast w.csv --column weather --covariate wind --rule forward", 1, "--rule blend"),
        ("forecast t.csv --column step --key id --chance END", 1, "--complete or --ends"),
        ("forecast ab.txt --top 1 --top 2", 2, "--top may be given once"),
        ("forecast ab.txt --complete --open", 2, "--complete/--open may be given once"),
        ("inspect trend.txt", 1, "--bins"),
        ("score ab.txt --per-symbol rows.txt", 1, "--per-symbol must end in"),
        ("anomalies ab.txt --false-alarms 5", 2, "not a rate"),
        ("learn ab.txt -o no/directory/m", 1, "no/directory/m"),
        ("batch score ab.txt -o a", 1, "--model"),
        ("batch learn ab.txt -o a -o b", 2, "--output may be given once"),
        ("batch learn t.csv --column step -o a", 1, "--key"),
        ("stream missing.txt", 1, "missing.txt"),
        ("stream ab.txt --every nan", 2, "finite"),
        ("stream ab.txt --rule paper", 1, "declared alphabet"),
    ],
)
def test_a_mistake_gets_one_line_of_error_and_an_exit_status(command, exit_status, message):
    result = run_command(command, exit_status)
    last_line = result.stderr.splitlines()[-1]
    assert last_line.startswith("Error: ")
    assert message in last_line
    assert ("`" in last_line, result.stdout) == (False, "")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("pass `time_format` or `covariates`", "pass --time-format or --covariate"),
        ('`format="fasta"`, `force=True`, `complete=False`', "--format fasta, --force, --open"),
        ("`max_keys` has no flag here", "`max_keys` has no flag here"),
    ],
)
def test_parameters_become_flags(message, expected):
    with click.Context(forecast):
        assert rewrite_parameters(message) == expected


def test_every_read_option_has_a_flag():
    flags = {option.name for option in forecast.params}
    assert attrs.fields_dict(ReadOptions).keys() - flags == {"fold"}  # only `evaluate` has folds


@pytest.mark.parametrize("command", [*main.list_commands(None), "batch score", "batch learn"])
def test_help_has_examples(command):
    assert "Example" in run_command(f"{command} --help").stdout


def test_the_main_help_lists_every_command_and_imports_none():
    code = f"import sys; from {main.callback.__module__} import main\n"
    code += "main(['--help'], standalone_mode=False); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    listed = re.findall(r"^  (\w+) ", output.partition("Commands:")[2], re.MULTILINE)
    assert listed == [module.name for module in pkgutil.iter_modules(commands.__path__)]
    assert "cli.commands." not in output


def test_closed_standard_input_gets_one_line_of_error():
    result = subprocess.run(
        ["sh", "-c", '"$@" <&-', "sh", *COMMAND, "forecast", "-"], capture_output=True, text=True
    )
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "standard input" in result.stderr


def test_an_interrupt_exits_with_130_and_no_traceback():
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "forecast", "-"], **pipes) as process:
        process.stdin.write(b"a\n" * 200_000)  # more than a pipe holds, so the command is reading
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_progress_is_shown_only_on_a_terminal():
    controller, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    command = [*COMMAND, "forecast", "ab.txt"]
    output = subprocess.check_output(command, stderr=terminal, env=environment, text=True)
    assert b"Learning" in os.read(controller, 1 << 16)
    os.close(controller)
    os.close(terminal)
    result = run_command("forecast ab.txt")
    assert (result.stdout, result.stderr) == (output, "")


def test_a_table_is_aligned_by_display_width_and_wrapped_on_a_narrow_terminal(capsys, monkeypatch):
    rows = [["雨", "1"], ["one two three four", "100"]]
    print_table(["symbol", ">n"], rows)
    assert capsys.readouterr().out.splitlines() == [
        "  symbol                n",
        "  雨                    1",
        "  one two three four  100",
    ]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "20")
    print_table(["symbol", ">n"], rows)
    lines = click.unstyle(capsys.readouterr().out).splitlines()
    assert max(map(len, lines)) <= 20
    assert lines[-1].strip() == "four"
