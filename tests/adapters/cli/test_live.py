"""`stream` and `serve` as real processes: pipes, signals, kills and locales."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from subprocess import PIPE

import pytest
from sources import generate_noise

import ergocast as ec
from ergocast.adapters.storage.states import load

COMMAND = [sys.executable, "-m", "ergocast.adapters.cli"]
SYMBOLS = [f"s{code}" for code in generate_noise(3, 20_000)]


@contextlib.contextmanager
def start_process(*arguments, **options):
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").write_text("".join(f"{symbol}\n" for symbol in SYMBOLS))
    return tmp_path / "log"


def test_each_line_is_answered_at_once_in_any_locale():
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with start_process("stream", "-", "--json", env=environment) as process:
        for symbol in "é", "b":
            process.stdin.write(f"{symbol}\n".encode())
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["symbol"] == symbol
        assert (process.communicate(), process.returncode) == ((b"", b""), 0)


def test_stream_does_not_append_to_its_own_source(log):
    content = log.read_bytes()
    with open(log, "ab") as output:
        result = subprocess.run([*COMMAND, "stream", log], stdout=output, stderr=PIPE, timeout=30)
    assert (result.returncode, log.read_bytes()) == (1, content)
    assert b"is also standard output" in result.stderr


def test_closed_output_pipe_causes_no_message(log):
    with start_process("stream", log) as process:
        assert process.stdout.readline() == b"symbol,surprise,next,probability\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_closed_standard_input_is_one_line_of_error():
    with start_process("stream", "-", preexec_fn=lambda: os.close(0)) as process:
        assert process.stderr.read() == b"Error: standard input is closed\n"


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_interrupted_stream_prints_and_learns_each_symbol_once(log, signal_number):
    arguments = "stream", log, "--checkpoint", log.with_suffix(".ergo")
    with start_process(*arguments, "--follow") as process:
        lines = [process.stdout.readline()]
        process.send_signal(signal_number)
        lines += process.stdout.readlines()
        assert (process.stderr.read(), process.wait()) == (b"", 128 + signal_number)
    assert load(arguments[3]).count == len(lines) - 1
    with start_process(*arguments) as process:
        lines += process.stdout.readlines()[1:]
    assert [line.split(b",")[0].decode() for line in lines[1:]] == SYMBOLS
    assert load(arguments[3]) == ec.fold(SYMBOLS)


def test_signal_is_obeyed_while_standard_output_is_blocked(log):
    checkpoint = log.with_suffix(".ergo")
    with start_process("stream", log, "--checkpoint", checkpoint) as process:
        for _ in range(5000):
            process.stdout.readline()
        process.terminate()
        assert process.wait(120) == 128 + signal.SIGTERM
    count = load(checkpoint).count
    assert 0 < count < len(SYMBOLS)
    assert load(checkpoint) == ec.fold(SYMBOLS[:count])


def test_periodic_checkpoint_is_locked_and_survives_a_kill_and_a_rotation(tmp_path):
    log, checkpoint = tmp_path / "log", tmp_path / "checkpoint"
    log.write_text("one\ntwo\nthr")
    arguments = "stream", log, "--checkpoint", checkpoint
    with start_process(*arguments, "--follow", "--every", 0.01):
        wait_until(lambda: checkpoint.exists() and load(checkpoint).count == 2)
        with start_process(*arguments) as second:
            assert b"is in use by another process" in second.stderr.read()
    log.write_text("one\ntwo\nthree\n")
    log.rename(tmp_path / "log.1")
    log.write_text("four\n")
    with start_process(*arguments) as process:
        assert process.communicate()[1] == b""
    assert load(checkpoint) == ec.fold(["one", "two", "three", "four"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["checkpoint", "log", "log.1"]


def test_server_listens_on_loopback_and_stops_cleanly():
    with start_process("serve", "--listen", "tcp://:0", "--json", "--edges", 10) as process:
        host, port = json.loads(process.stdout.readline())["listening"][6:].split(":")
        assert host == "127.0.0.1"
        with socket.create_connection((host, port)) as client, client.makefile() as answers:
            client.sendall(b"3\n")
            assert json.loads(answers.readline())["probabilities"] == {"below 10": 0.5}
        process.terminate()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
