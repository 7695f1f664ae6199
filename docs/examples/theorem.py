"""Draw the three limits of the theorem at work: python theorem.py PATH [LENGTH]"""

import statistics
import sys
from array import array
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise, product

from matplotlib.figure import Figure

from ergocast.processes import Even, HiddenMarkov

PROCESSES = {"Hidden Markov process": HiddenMarkov(), "Even process": Even()}
RULES = "paper", "forward", "blend"
PATH_COUNT, ERROR_THRESHOLD = 200, 0.05


def split_ranges(length):
    """Return ranges whose ends grow by a factor of 1.5, from about 30 on."""
    stops = [length]
    while stops[0] > 30:
        stops.insert(0, stops[0] * 2 // 3)
    return list(pairwise(stops))


def compute_curves(process, rule, length):
    """Return points for (A) and (B) from one long path, and for (C) from many shorter ones."""
    errors = array("d", process.draw(length, seed=0).errors(rule))
    largest = [(stop, max(errors[start:stop])) for start, stop in split_ranges(length)]
    mean = [(stop, statistics.fmean(errors[:stop])) for _, stop in split_ranges(length)]

    short_length = max(50, length // 200)
    large_errors = [
        bytes(
            error > ERROR_THRESHOLD for error in process.draw(short_length, seed=seed).errors(rule)
        )
        for seed in range(1, PATH_COUNT + 1)
    ]
    fraction = [
        (stop, statistics.fmean(sum(path[start:stop]) / (stop - start) for path in large_errors))
        for start, stop in split_ranges(short_length)
    ]
    return largest, mean, fraction


def write_plot(path, length):
    figure = Figure(figsize=(11, 6), layout="constrained")
    rows = dict(zip(PROCESSES, figure.subplots(2, 3, sharex="col"), strict=True))
    with ProcessPoolExecutor() as pool:
        jobs = {
            (name, rule): pool.submit(compute_curves, PROCESSES[name], rule, length)
            for name, rule in product(PROCESSES, RULES)
        }
    for (name, rule), job in jobs.items():
        for axes, points in zip(rows[name], job.result(), strict=True):
            axes.plot(*zip(*points, strict=True), label=rule)
            axes.set_xscale("log")
            axes.spines[["top", "right"]].set_visible(False)
    for name, (largest, mean, fraction) in rows.items():
        largest.set(ylabel=name, ylim=(0, None))
        mean.set_yscale("log")
        fraction.set_ylim(0, 1)
    titles = (
        "(A) Largest recent error",
        "(B) Mean error so far",
        f"(C) Paths off by over {ERROR_THRESHOLD}",
    )
    for top, bottom, title in zip(*rows.values(), titles, strict=True):
        top.set_title(title)
        bottom.set_xlabel("symbols read")
    rows["Hidden Markov process"][-1].legend(frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    write_plot(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 2_000_000)
