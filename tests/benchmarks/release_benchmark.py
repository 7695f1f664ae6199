"""The library beside release 0.1.0, each operation in a fresh process."""

import pickle
import sys
import tempfile
from pathlib import Path

from sources import generate_chain
from timing import ALPHABET_SIZES, ROUNDS, get_released_python, print_row, run_python

SCRIPT = Path(__file__).with_name("operations.py")


def load_inputs(arguments, length):
    inputs = {f"alphabet {size}": generate_chain(size, length) for size in (*ALPHABET_SIZES, 5000)}
    if arguments.data:
        inputs["words"] = (arguments.data / "series/words_republic.txt").read_text().splitlines()
        inputs["bytes"] = list((arguments.data / "bytes/book1").read_bytes())
    return inputs


def compare_operations(operations, inputs, rounds=ROUNDS):
    interpreters = sys.executable, get_released_python()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "symbols.pickle"
        for name, symbols in inputs.items():
            path.write_bytes(pickle.dumps(symbols))
            for operation in operations:
                runs = [
                    [
                        float(run_python(each, SCRIPT, operation, "forward", path))
                        for each in interpreters
                    ]
                    for _ in range(rounds)
                ]
                ours, theirs = map(min, zip(*runs, strict=True))
                print_row(f"{operation}, {name}", our_µs=ours, their_µs=theirs, ratio=theirs / ours)


def compare_updates(arguments):
    compare_operations(["reduce", "step"], load_inputs(arguments, arguments.length))


def compare_long_updates(arguments):
    inputs = {
        f"alphabet {size}": generate_chain(size, 10 * arguments.length) for size in ALPHABET_SIZES
    }
    compare_operations(["reduce", "step", "fold"], inputs, rounds=1)


def compare_other_operations(arguments):
    operations = ["fold", "loads", "scan", "score", "frozen_score", "sample"]
    compare_operations(operations, load_inputs(arguments, arguments.length), rounds=2)


PARTS = [compare_updates, compare_other_operations, compare_long_updates]
