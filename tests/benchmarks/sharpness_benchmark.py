"""The blend's log-loss and speed on real data, and the fit of its priors.

The data directory holds `series/`, `numeric/` and `text_logs/*.labels` (one value a line),
`traces/` (one sequence a line), `bytes/` (the Calgary corpus), and `peer_loss.tsv`, with each
`file` and the bits a symbol of each peer. Every file gets the same settings.
"""

import bisect
import csv
import functools
import itertools
import pickle
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import attrs
from sources import generate_chain, generate_noise
from timing import get_released_python, measure_seconds, print_row, run_python

import ergocast as ec
from ergocast.rules.blend.priors import PRIOR_WEIGHTS
from ergocast.rules.blend.settings import create_blend_learner
from ergocast.rules.blend.weights import LONG_MATCH_ROW, ROW_SIZE, TRACKED_MATCH_ROW
from ergocast.state import get_model

NEEDS_DATA = True

# The design and the priors were chosen on the first of these, and on none of the second.
DEVELOPMENT_FILES = {
    "series": "bach_soprano earthquake_weeks log_hdfs log_linux pewee power_q8 simian_40 sp500",
    "numeric": "ambient_temperature seattle_wind seattle_precipitation co2_mauna_loa",
    "text_logs": "Apache Hadoop Spark",
    "bytes": "paper1 progc obj1",
    "traces": "helpdesk sepsis hdfs_train",
}
HELD_OUT_FILES = {
    "series": "el_nino log_bgl log_openssh mintemp_melbourne_q4 rain_melbourne sars_cov_2",
    "numeric": "machine_temperature nyc_taxi seattle_temp_max sp500_close",
    "text_logs": "Zookeeper OpenStack Thunderbird",
    "bytes": "book2 trans progp",
    "traces": "bpi12_w fifa msnbc323",
}
SAMPLE_LENGTH = 15_000
SHORT_LENGTH = 300
BIN_COUNT = 5
BEGIN, END = "<BEGIN>", "<END>"


PRIOR_ROUNDS = 4
PRIOR_STEP = 1.5
SNAPSHOT_INTERVAL = 100

# This runs in both versions. It reads a pickled list of jobs, and prints another.
SCRIPT = f"""
import pickle, sys, time
import ergocast as ec

def start(alphabet):
    return ec.start(alphabet, rule="blend")

def score(symbols, state):
    markers = {{"{BEGIN}": ec.BEGIN, "{END}": ec.END}}
    symbols = [markers.get(symbol, symbol) for symbol in symbols]
    start_time = time.process_time()
    result = ec.score(symbols, state)
    microseconds = (time.process_time() - start_time) * 1e6 / len(symbols)
    # The release charged a new symbol nothing for its identity.
    identity_bits = getattr(result, "new_symbols", 0) * getattr(ec, "NEW_SYMBOL_BITS", 0)
    return result.bits - identity_bits / result.count, microseconds, result.state

results = []
with open(sys.argv[1], "rb") as file:
    for symbols, alphabet, training_length in pickle.load(file):
        bits, microseconds, state = score(symbols[:training_length], start(alphabet))
        frozen = score(symbols[training_length:] or symbols[:2], ec.freeze(state))
        results.append((bits, microseconds, *frozen[:2]))
sys.stdout.buffer.write(pickle.dumps(results))
"""


@attrs.frozen
class Result:
    bits: float
    microseconds: float
    frozen_bits: float
    frozen_microseconds: float


def score_in_both_versions(jobs):
    """Return pairs of our and the release's results for `(symbols, alphabet, training_length)`."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "jobs.pickle")
        path.write_bytes(pickle.dumps(jobs))
        outputs = [
            pickle.loads(run_python(python, "-c", SCRIPT, path))
            for python in (sys.executable, get_released_python())
        ]
    return [(Result(*ours), Result(*theirs)) for ours, theirs in zip(*outputs, strict=True)]


def read_symbols(data, directory, name):
    if directory == "bytes":
        return list((data / directory / name).read_bytes())
    suffix = "labels" if directory == "text_logs" else "txt"
    lines = (data / directory / f"{name}.{suffix}").read_text().splitlines()
    if directory == "traces":
        return [symbol for line in lines for symbol in (BEGIN, *line.split(), END)]
    if directory != "numeric":
        return lines
    readings = [float(line) for line in lines]
    if name in ("co2_mauna_loa", "sp500_close"):  # these trend, so their changes are binned
        readings = [later - earlier for earlier, later in itertools.pairwise(readings)]
    edges = statistics.quantiles(readings, n=BIN_COUNT)
    return [bisect.bisect_left(edges, reading) for reading in readings]


def read_sample(data, directory, name, length):
    """Return the first symbols of a file, and their alphabet, which is open for traces."""
    symbols = read_symbols(data, directory, name)[:length]
    if directory == "traces":
        return symbols, None
    return symbols, list(range(256) if directory == "bytes" else dict.fromkeys(symbols))


def read_peer_losses(data, directory):
    with open(data / "peer_loss.tsv") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return {Path(row["file"]).name: row for row in rows if row["file"].startswith(directory)}


def measure_series(arguments):
    ratios = []
    for name, peers in read_peer_losses(arguments.data, "series").items():
        symbols, alphabet = read_sample(arguments.data, "series", Path(name).stem, None)
        bits = ec.score(symbols, ec.start(alphabet, rule="blend")).bits
        markov_bits = ec.score(symbols, ec.start(alphabet, rule="markov")).bits
        ratios.append(bits / float(peers["best"]))
        print(f"{name:26} {bits:.4f} bits, {ratios[-1]:.4f} of the best; markov {markov_bits:.4f}")
    print(f"geometric mean {statistics.geometric_mean(ratios):.4f}, worst {max(ratios):.4f}")


def measure_calgary(arguments):
    rows = []
    for name, peers in read_peer_losses(arguments.data, "bytes").items():
        if name != "alice29.txt":  # not one of the Calgary files
            content = (arguments.data / "bytes" / name).read_bytes()
            bits = ec.score(content, ec.start(range(256), rule="blend")).bits
            rows.append([bits, *(float(peers[peer]) for peer in ("ppmd_best", "lpaq1", "zpaq5"))])
            print(
                "{:8} blend {:.4f}  PPMd {:.4f}  lpaq1 {:.4f}  zpaq {:.4f}".format(name, *rows[-1])
            )
    means = map(statistics.mean, zip(*rows, strict=True))
    print("mean     blend {:.4f}  PPMd {:.4f}  lpaq1 {:.4f}  zpaq {:.4f}".format(*means))


def measure_holdout(arguments):
    """Log-loss over the release's: on the first symbols, on a sample, and frozen on its rest."""
    for title, files in ("development", DEVELOPMENT_FILES), ("held out", HELD_OUT_FILES):
        for directory, names in files.items():
            jobs = []
            for name, length in itertools.product(names.split(), (SHORT_LENGTH, SAMPLE_LENGTH)):
                symbols, alphabet = read_sample(arguments.data, directory, name, length)
                jobs.append(
                    (symbols, alphabet, length if length == SHORT_LENGTH else 2 * len(symbols) // 3)
                )
            pairs = score_in_both_versions(jobs)
            short, live, frozen = (
                statistics.geometric_mean(getattr(a, field) / getattr(b, field) for a, b in subset)
                for field, subset in (
                    ("bits", pairs[::2]),
                    ("bits", pairs[1::2]),
                    ("frozen_bits", pairs[1::2]),
                )
            )
            print(
                f"{title:12} {directory:10} short {short:.4f}  live {live:.4f}  frozen {frozen:.4f}"
            )


def measure_unseen(arguments):
    words = read_symbols(arguments.data, "series", "words_republic")
    masses = [1.0, *(estimate.unseen for estimate in ec.scan(words[:-1], ec.start(rule="blend")))]
    for stop in len(words) // 100, len(words) // 10, len(words):
        new_count = len(set(words[:stop]))
        print(f"new words in {stop:,}: {sum(masses[:stop]):,.0f} forecast, {new_count:,} came")


def measure_speed(arguments):
    """Microseconds a symbol: `score` on three quarters of each input, and frozen on the rest."""
    length = arguments.length // 10
    inputs = {
        f"Markov chain, {size} symbols": generate_chain(size, length) for size in (2, 4, 30, 5000)
    }
    for directory, name in ("bytes", "book1"), ("series", "power_q8"), ("traces", "bpi12_w"):
        inputs[name] = read_symbols(arguments.data, directory, name)[:length]
    for title, symbols in inputs.items():
        pairs = score_in_both_versions([(symbols, None, 3 * len(symbols) // 4)] * 2)
        figures = {}
        for prefix in "", "frozen_":
            ours, theirs = (
                min(getattr(result, prefix + "microseconds") for result in results)
                for results in zip(*pairs, strict=True)
            )
            figures |= {f"{prefix}µs": ours, f"{prefix}ratio": theirs / ours}
        if shutil.which("zpaq") and len(codes := dict.fromkeys(symbols)) <= 256:
            figures["zpaq_µs"] = measure_zpaq(symbols, list(codes))
        print_row(title, **figures)


def measure_zpaq(symbols, alphabet):
    """Return the microseconds a symbol of `zpaq -m5`, less its time on an input of one byte."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "whole").write_bytes(bytes(map(alphabet.index, symbols)))
        Path(directory, "single").write_bytes(b"0")

        def compress(name):
            command = ["zpaq", "add", "", name, "-m5", "-t1"]  # "" discards the archive
            subprocess.run(command, cwd=directory, capture_output=True, check=True)

        whole, single = measure_seconds(lambda: compress("whole"), lambda: compress("single"))
    return (whole - single) * 1e6 / len(symbols)


def measure_new_symbols(arguments):
    """Microseconds a symbol when every symbol is new, at two sizes."""
    for length in arguments.length // 40, arguments.length // 4:
        state, symbols = ec.start(rule="blend"), list(range(length))
        jobs = (functools.partial(job, symbols, state) for job in (ec.fold, ec.score))
        fold_seconds, score_seconds = measure_seconds(*jobs, rounds=2)
        print_row(
            f"{length:,} symbols",
            fold_µs=fold_seconds * 1e6 / length,
            score_µs=score_seconds * 1e6 / length,
        )


def start_with_weights(alphabet, weights):
    """Return an empty blend that starts at other weights than its priors."""

    class Candidate(ec.Blend):
        def create_learner(self, declared_size):
            return create_blend_learner(self, declared_size, weights)

    return ec.start(alphabet, rule=Candidate())


def compute_mean_weights(symbols, alphabet, weights):
    """Return the mean of the weights over one pass through `symbols`."""
    state, snapshots = start_with_weights(alphabet, weights), []
    symbols = [{BEGIN: ec.BEGIN, END: ec.END}.get(symbol, symbol) for symbol in symbols]
    for start in range(0, len(symbols), SNAPSHOT_INTERVAL):
        state = ec.fold(symbols[start : start + SNAPSHOT_INTERVAL], state)
        snapshots.append(list(get_model(state).learner.parameters.weights.values))
    return [statistics.fmean(column) for column in zip(*snapshots, strict=True)]


def read_prior_samples(data):
    samples = [
        read_sample(data, directory, name, SAMPLE_LENGTH)
        for directory, names in DEVELOPMENT_FILES.items()
        for name in names.split()
    ]
    words = (data / "bytes" / "book1").read_text(errors="ignore").lower().split()
    samples += [(words[:SAMPLE_LENGTH], None), (generate_noise(3, 1000), range(3))]
    return samples + [(generate_chain(size, SAMPLE_LENGTH), range(size)) for size in (2, 4)]


def fit_priors(samples, weights, rounds):
    """Move `weights` towards their mean after learning each sample (the Reptile algorithm)."""
    fixed_indices = range(ROW_SIZE * LONG_MATCH_ROW, ROW_SIZE * TRACKED_MATCH_ROW)
    for _ in range(rounds):
        columns = zip(*(compute_mean_weights(*sample, weights) for sample in samples), strict=True)
        weights = [
            old if index in fixed_indices else old + PRIOR_STEP * (statistics.fmean(column) - old)
            for index, (old, column) in enumerate(zip(weights, columns, strict=True))
        ]
    return weights


def report_priors(arguments):
    """Print the rows of `priors.py`, fitted again from their present values."""
    weights = fit_priors(read_prior_samples(arguments.data), PRIOR_WEIGHTS, PRIOR_ROUNDS)
    for start in range(0, len(weights), ROW_SIZE):
        print(
            f"    {tuple(round(weight, 2) + 0.0 for weight in weights[start : start + ROW_SIZE])},"
        )


PARTS = [
    measure_series,
    measure_calgary,
    measure_holdout,
    measure_unseen,
    measure_speed,
    measure_new_symbols,
    report_priors,
]
