"""Side-by-side measurement. Jobs alternate, so that a noisy machine affects all of them alike."""

import collections
import functools
import gc
import math
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import venv
from importlib import metadata
from pathlib import Path

ROUNDS = 3
ALPHABET_SIZES = 2, 4, 30
RELEASED_COMMIT = "9d79d46"
ROOT = Path(__file__).parent.parent.parent


def get_cpu_time():
    """Return the CPU seconds of this process and of its finished children."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def measure_seconds(*jobs, rounds=ROUNDS):
    """Return the least CPU time of each job."""
    best_times = [math.inf] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            gc.collect()
            start_time = get_cpu_time()
            result = job()
            best_times[index] = min(best_times[index], get_cpu_time() - start_time)
            del result
    return best_times


def measure_retained_bytes(job):
    """Return the bytes that a job's result keeps alive."""
    gc.collect()
    tracemalloc.start()
    result = job()
    gc.collect()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del result
    return size


def consume_all(items):
    collections.deque(items, maxlen=0)


def print_row(title, **figures):
    cells = (
        f"{name.replace('_', ' ')} {value:{',.0f' if value >= 1000 else '.3g'}}"
        for name, value in figures.items()
    )
    print(f"{title:44}", "  ".join(cells), flush=True)


def print_comparison(title, count, our_job, their_job, rounds=ROUNDS):
    """Print the microseconds for each of `count` items, and how many times faster we are."""
    ours, theirs = measure_seconds(our_job, their_job, rounds=rounds)
    print_row(title, our_µs=ours * 1e6 / count, their_µs=theirs * 1e6 / count, ratio=theirs / ours)


def install_packages(*requirements, options=()):
    """Install the peers, given as "name" or "name==version", that this environment lacks."""
    installed = {each.name.lower().replace("_", "-") for each in metadata.distributions()}
    if missing := [each for each in requirements if each.partition("==")[0] not in installed]:
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "--quiet", *options, *missing], check=True
        )


@functools.cache
def get_released_python():
    """Return an interpreter that has the previous release, which is built on first use."""
    if path := os.environ.get("ERGOCAST_RELEASED_PYTHON"):
        return path
    directory = ROOT / "build" / f"released-{RELEASED_COMMIT}"
    python = directory / "bin" / "python"
    if not (directory / "bin" / "ergocast").exists():
        venv.create(directory, with_pip=True)
        with tempfile.TemporaryDirectory() as checkout:
            subprocess.run(["git", "clone", "--quiet", ROOT, checkout], check=True)
            subprocess.run(
                ["git", "checkout", "--quiet", RELEASED_COMMIT], cwd=checkout, check=True
            )
            subprocess.run([python, "-m", "pip", "install", "--quiet", checkout], check=True)
    return str(python)


def run_python(python, *arguments):
    """Return the standard output of an interpreter. Another one does not inherit PYTHONPATH."""
    environment = dict(os.environ)
    if python != sys.executable:
        environment.pop("PYTHONPATH", None)
    command = [python, *map(str, arguments)]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
