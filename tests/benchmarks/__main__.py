"""The benchmarks: python tests/benchmarks --help"""

import argparse
import importlib
import sys
from pathlib import Path

DIRECTORY = Path(__file__).parent
SUFFIX = "_benchmark"

sys.path.append(str(DIRECTORY.parent))  # for the tests' sources of symbols


def main():
    names = sorted(path.stem.removesuffix(SUFFIX) for path in DIRECTORY.glob(f"*{SUFFIX}.py"))
    parser = argparse.ArgumentParser(prog="python tests/benchmarks")
    parser.add_argument("benchmark", choices=names)
    parser.add_argument("parts", nargs="*", help="run only these parts")
    parser.add_argument("--data", type=Path, help="the directory of real data")
    parser.add_argument("--length", type=int, default=1_000_000, help="symbols in the usual input")
    arguments = parser.parse_args()
    module = importlib.import_module(arguments.benchmark + SUFFIX)
    # A part is named after its function, without the verb.
    parts = {part.__name__.partition("_")[2]: part for part in module.PARTS}
    if not parts.keys() >= set(arguments.parts):
        parser.error(f"the parts are {', '.join(parts)}")
    if getattr(module, "NEEDS_DATA", False) and arguments.data is None:
        parser.error(f"{arguments.benchmark} needs --data")
    for name in arguments.parts or parts:
        print(f"\n== {name} ==", flush=True)
        parts[name](arguments)


if __name__ == "__main__":
    main()
