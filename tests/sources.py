"""Data and small functions that several test files and the benchmarks share."""

import collections
import os
import random
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
WEATHER = ROOT / "docs" / "examples" / "seattle-weather.csv"


def generate_chain(size, length, seed=0):
    """Return a path of an order-3 Markov chain whose rows are drawn from Dirichlet(½).

    Each context is a Pólya urn, which gives that law without drawing the rows.
    """
    uniform = random.Random(seed).random
    urns, context, path = collections.defaultdict(list), 0, []
    for _ in range(length):
        urn = urns[context]
        draw = uniform() * (len(urn) + size / 2)
        urn.append(urn[int(draw)] if draw < len(urn) else int(2 * (draw - len(urn))))
        path.append(urn[-1])
        context = (context * size + urn[-1]) % size**3
    return path


def generate_noise(size, length, seed=0):
    return random.Random(seed).choices(range(size), k=length)


def run_python_code(code, *arguments, **environment):
    """Return what another interpreter prints when it runs `code`."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
