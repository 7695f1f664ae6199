"""`ergocast stream` beside the previous release, and its growth with new symbols."""

import functools
import random
import sys
import tempfile
from pathlib import Path

from timing import get_released_python, measure_seconds, print_comparison, print_row, run_python

NEW_SYMBOL_COUNT = 20_000


def run_stream(python, *arguments):
    return run_python(python, "-m", "ergocast.adapters.cli", "stream", *arguments)


def write_table(path, row_count, symbol_count):
    """Write a chain in which each symbol is usually followed by one of three."""
    generator, code = random.Random(0), 0
    with open(path, "w") as file:
        file.write("row,case,event\n")
        for row in range(row_count):
            is_regular = generator.random() < 0.9
            step = generator.randrange(3 if is_regular else symbol_count)
            code = (7 * code + step) % symbol_count
            file.write(f"{row},c{row // 20},event-{code}\n")


def compare_stream(arguments):
    """Microseconds a row, with start-up, from a CSV file to a pipe."""
    cases = [
        ("4 symbols", 4, 1, []),
        ("30 symbols", 30, 1, []),
        ("30 symbols, --checkpoint", 30, 1, ["--checkpoint"]),
        ("30 symbols, --json", 30, 5, ["--json"]),
        ("30 symbols, --key", 30, 5, ["--key", "case"]),
    ]
    with tempfile.TemporaryDirectory() as directory:
        table, checkpoint = Path(directory, "events.csv"), Path(directory, "checkpoint")

        def run_case(python, flags):
            checkpoint.unlink(missing_ok=True)
            values = [checkpoint] if "--checkpoint" in flags else []
            run_stream(python, table, "--column", "event", *flags, *values)

        for title, symbol_count, divisor, flags in cases:
            row_count = arguments.length // divisor
            write_table(table, row_count, symbol_count)
            pythons = sys.executable, get_released_python()
            jobs = [functools.partial(run_case, python, flags) for python in pythons]
            print_comparison(f"stream, {title}", row_count, *jobs, rounds=1)


def measure_new_symbols(arguments):
    """Seconds and output size when every line is new, at one and at five times the size."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "lines.txt")
        for count in NEW_SYMBOL_COUNT, 5 * NEW_SYMBOL_COUNT:
            path.write_text("".join(f"id-{index}\n" for index in range(count)))
            for flags in [], ["--json"]:
                sizes = []

                def run_case(flags=flags, sizes=sizes):
                    sizes.append(len(run_stream(sys.executable, path, *flags)))

                (seconds,) = measure_seconds(run_case, rounds=1)
                title = " ".join([f"stream, {count:,} new symbols", *flags])
                print_row(title, seconds=seconds, bytes_a_line=sizes[0] / count)


PARTS = [compare_stream, measure_new_symbols]
