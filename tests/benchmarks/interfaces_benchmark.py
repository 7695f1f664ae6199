"""The commands beside those of the previous release, in CPU seconds of the whole process."""

import functools
import sys
import tempfile
import time
from pathlib import Path

from sources import WEATHER, generate_chain
from timing import get_cpu_time, get_released_python, measure_seconds, print_row, run_python

COMMAND = "-m", "ergocast.adapters.cli"
CASE_LENGTH = 20
CONCURRENT_CASE_COUNT = 50


def write_table(path, length, alphabet_size):
    """Write a log in which cases overlap in time."""
    symbols, rows = generate_chain(alphabet_size, length), ["time,case,event"]
    for index, code in enumerate(symbols):
        generation = index // (CASE_LENGTH * CONCURRENT_CASE_COUNT)
        rows.append(f"{index},case{generation}-{index % CONCURRENT_CASE_COUNT},event{code}")
    path.write_text("\n".join(rows) + "\n")


def compare_with_release(title, *arguments, rounds=1):
    jobs = [
        functools.partial(run_python, python, *COMMAND, *arguments)
        for python in (get_released_python(), sys.executable)
    ]
    released_seconds, seconds = measure_seconds(*jobs, rounds=rounds)
    print_row(title, s=seconds, released_s=released_seconds, ratio=released_seconds / seconds)


def measure_start_up(arguments):
    compare_with_release("--help", "--help", rounds=7)
    compare_with_release("forecast, Seattle", "forecast", WEATHER, "--column", "weather", rounds=7)


def measure_commands(arguments):
    with tempfile.TemporaryDirectory() as directory:
        table, model = Path(directory, "events.csv"), Path(directory, "model.ergo")
        write_table(table, arguments.length, 4)
        source = table, "--column", "event"
        keyed_source = *source, "--key", "case", "--time", "time"
        compare_with_release("forecast", "forecast", *source, rounds=3)
        compare_with_release("forecast --key --time", "forecast", *keyed_source)
        compare_with_release("inspect", "inspect", *source)
        compare_with_release("learn", "learn", *source, "-o", model, rounds=3)
        run_python(get_released_python(), *COMMAND, "learn", *source, "-o", model)
        compare_with_release(
            "forecast --model --ahead", "forecast", "--model", model, "--ahead", 10
        )
        compare_with_release("sample --model", "sample", "--model", model)


def time_command(python, *arguments):
    """Return the CPU seconds of all the command's processes, and the elapsed seconds."""
    start_cpu_time, start_time = get_cpu_time(), time.perf_counter()
    run_python(python, *COMMAND, *arguments)
    return get_cpu_time() - start_cpu_time, time.perf_counter() - start_time


def compare_score(title, length, alphabet_size, *options):
    """`score` uses several processes, so its elapsed time needs an idle machine."""
    with tempfile.TemporaryDirectory() as directory:
        table = Path(directory, "events.csv")
        write_table(table, length, alphabet_size)
        arguments = "score", table, "--column", "event", *options
        released_cpu_seconds, released_seconds = time_command(get_released_python(), *arguments)
        cpu_seconds, _ = time_command(sys.executable, *arguments, "--jobs", 1)
        _, seconds = time_command(sys.executable, *arguments)
    print_row(
        title,
        one_process_CPU_s=cpu_seconds,
        CPU_ratio=released_cpu_seconds / cpu_seconds,
        elapsed_s=seconds,
        elapsed_ratio=released_seconds / seconds,
    )


def measure_score(arguments):
    for alphabet_size in 4, 30:
        compare_score(f"score, {alphabet_size} symbols", arguments.length, alphabet_size)


def measure_keyed_score(arguments):
    compare_score("score --key", arguments.length, 4, "--key", "case")


PARTS = [measure_start_up, measure_commands, measure_score, measure_keyed_score]
