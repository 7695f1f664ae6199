"""Detection quality, false alarms, template accuracy and speed. One setting throughout."""

import csv
import functools
import gzip
import itertools
import random
import re
import sys
import tempfile
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

from sources import generate_chain
from timing import (
    get_released_python,
    install_packages,
    measure_seconds,
    print_comparison,
    print_row,
    run_python,
)

import ergocast as ec
from ergocast.adapters.pipeline import read

NEEDS_DATA = True
LOG_LINE_COUNT = 400_000
DRAIN_SCRIPT = """
import sys
from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig
miner = TemplateMiner(config=TemplateMinerConfig())
for line in open(sys.argv[1]):
    miner.add_log_message(line)
"""
ANOMALY_SETS = {"hdfs": (0.001, 0.01), "bgl": (0.01,), "adfa": (0.01,)}
DESIGN_LOGS = {"Apache", "HDFS", "Hadoop", "Linux", "OpenSSH", "Spark"}


def read_lines(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return file.read().splitlines()


def compute_f1(true_positives, false_positives, positive_count):
    return 2 * true_positives / (true_positives + false_positives + positive_count)


def compute_best_f1(rows, positive_count):
    """Return the highest F1 of any threshold, for rows of `(score, count, is_abnormal)`."""
    best_f1, totals = 0.0, Counter()
    for _, tied_rows in itertools.groupby(sorted(rows, reverse=True), lambda row: row[0]):
        for _, count, is_abnormal in tied_rows:
            totals[is_abnormal] += count
        best_f1 = max(best_f1, compute_f1(totals[True], totals[False], positive_count))
    return best_f1


def summarize_rows(rows, threshold):
    totals, flagged = Counter(), Counter()
    for score, count, is_abnormal in rows:
        totals[is_abnormal] += count
        flagged[is_abnormal] += count * (score > threshold)
    return (
        f"false alarms {flagged[False] / totals[False]:.2%}, "
        f"recall {flagged[True] / totals[True]:.3f}, "
        f"F1 {compute_f1(flagged[True], flagged[False], totals[True]):.3f}, "
        f"best F1 {compute_best_f1(rows, totals[True]):.3f}"
    )


def measure_detection(arguments):
    """F1 on the labelled sets. Each distinct test sequence is scored once."""
    for name, rates in ANOMALY_SETS.items():
        train, normal, abnormal = (
            read_lines(arguments.data / "anomalies" / f"{name}_{part}.txt.gz")
            for part in ("train", "test_normal", "test_abnormal")
        )
        state = ec.fold_sequences(line.split() for line in train)
        counts = Counter(
            [*((line, False) for line in normal), *((line, True) for line in abnormal)]
        )
        labels = [(count, is_abnormal) for (_, is_abnormal), count in counts.items()]
        known = set(state.alphabet)
        rows = [
            (not known.issuperset(line.split()), count, is_abnormal)
            for (line, is_abnormal), count in counts.items()
        ]
        print(f"{name}, new symbols alone: {summarize_rows(rows, 0)}")
        for rate in rates:
            detector = ec.Detector.fit(state, rate)
            findings = detector.find(ec.delimit(line.split() for line, _ in counts))
            rows = [(score, *label) for score, label in zip(findings.scores, labels, strict=True)]
            print(f"{name} at {rate:.1%}: {summarize_rows(rows, findings.threshold)}")


def measure_false_alarms(arguments):
    """The share of the cases of fold 0 that is flagged at 1%, with their times."""
    for path in sorted((arguments.data / "event_logs").glob("*.csv.gz")):
        cases = defaultdict(list)
        for row in csv.DictReader(read_lines(path)):
            event = ec.Event(row["activity"], time=datetime.fromisoformat(row["time"]))
            cases[row["fold"] == "0", row["case"]].append(event)
        train = [events for (is_held_out, _), events in cases.items() if not is_held_out]
        test = [events for (is_held_out, _), events in cases.items() if is_held_out]
        # The detector reads only the history, so the shallowest blend will do.
        state = ec.fold_sequences(train, ec.start(rule=ec.Blend(depth=1)))
        findings = ec.Detector.fit(state, 0.01).find(ec.delimit(test))
        kinds = dict(Counter(anomaly.kind for anomaly in findings.anomalies))
        share = len({anomaly.number for anomaly in findings.anomalies}) / len(test)
        print(f"{path.name.split('.')[0]}: {share:.2%} of {len(test):,} cases {kinds}")


def group_indices(labels):
    groups = defaultdict(list)
    for index, label in enumerate(labels):
        groups[label].append(index)
    return {tuple(group) for group in groups.values()}


def measure_templates(arguments):
    """Grouping accuracy from raw lines, with no options."""
    accuracies = {}
    for path in sorted((arguments.data / "text_logs").glob("*.log.gz")):
        name = path.name.split(".")[0]
        labels = path.with_name(f"{name}.labels").read_text().split()
        exact_groups = group_indices(labels) & group_indices(read(path))
        accuracies[name] = sum(map(len, exact_groups)) / len(labels)
        print(f"{name}: {accuracies[name]:.3f}")
    subsets = {
        "all": set(accuracies),
        "design": DESIGN_LOGS,
        "others": accuracies.keys() - DESIGN_LOGS,
    }
    for title, names in subsets.items():
        print(f"mean, {title}: {sum(accuracies[name] for name in names) / len(names):.3f}")


def create_command(python, *arguments):
    return functools.partial(run_python, python, "-m", "ergocast.adapters.cli", *arguments)


def write_long_log(source, path):
    """Repeat a log with new digits in the second half of each line, so that lines differ."""
    generator, lines = random.Random(0), read_lines(source)

    def draw_digits(match):
        return str(generator.randrange(10 ** len(match[0])))

    with path.open("w", encoding="utf-8") as file:
        for line in itertools.islice(itertools.cycle(lines), LOG_LINE_COUNT):
            middle = max(60, len(line) // 2)
            print(line[:middle] + re.sub(r"\d+", draw_digits, line[middle:]), file=file)


def measure_log_speed(arguments):
    """The command from raw text to alerts, against the templates of drain3 alone."""
    install_packages("drain3")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "app.log")
        for name in "HDFS", "OpenSSH", "Hadoop", "BGL":
            write_long_log(arguments.data / "text_logs" / f"{name}.log.gz", path)
            ours = create_command(sys.executable, "anomalies", path)
            theirs = functools.partial(run_python, sys.executable, "-c", DRAIN_SCRIPT, path)
            print_comparison(f"{name}, against drain3", LOG_LINE_COUNT, ours, theirs, rounds=1)


def write_table(path, symbols):
    rows = (f"{index},e{symbol}\n" for index, symbol in enumerate(symbols))
    path.write_text("id,event\n" + "".join(rows))


def write_cases(path, length):
    steps = (
        f"e{symbol}" if index % 10 else "end"
        for index, symbol in enumerate(generate_chain(4, length), 1)
    )
    path.write_text("id,event\n" + "".join(f"{i // 10},{step}\n" for i, step in enumerate(steps)))


def measure_table_speed(arguments):
    """The command on a table: against the release, and on a large alphabet."""
    with tempfile.TemporaryDirectory() as directory:
        path, length = Path(directory, "events.csv"), arguments.length
        options = "anomalies", path, "--column", "event"
        ours = create_command(sys.executable, *options)
        write_table(path, generate_chain(30, length))
        theirs = create_command(get_released_python(), *options)
        print_comparison("30 symbols, against the release", length, ours, theirs, rounds=1)
        write_cases(path, length)
        keyed = *options, "--key", "id", "--ends", "end"
        jobs = (create_command(each, *keyed) for each in (sys.executable, get_released_python()))
        print_comparison("cases by key, against the release", length, *jobs, rounds=1)
        seconds = []
        for size in 2500, 25_000:
            weights = [1 / rank for rank in range(1, size + 1)]
            write_table(
                path, random.Random(0).choices(range(size), weights, k=length * size // 25_000)
            )
            seconds.append(measure_seconds(ours, rounds=1)[0] * 25_000 / size)
        print_row("25,000 symbols, against a tenth of both sizes", cost=seconds[1] / seconds[0])


PARTS = [
    measure_detection,
    measure_false_alarms,
    measure_templates,
    measure_log_speed,
    measure_table_speed,
]
