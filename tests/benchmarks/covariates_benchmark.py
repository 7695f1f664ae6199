"""Next-activity forecasts on the logs in `event_logs` of the data directory.

For each fold, learn the other cases in file order and freeze. Then forecast
after every event of the held-out cases, `END` included.
"""

import csv
import functools
import gzip
import math
import random
import statistics
import time
from collections import Counter
from datetime import datetime

import numpy as np
from timing import install_packages, measure_retained_bytes

import ergocast as ec

NEEDS_DATA = True
FOLDS = range(5)
FIRST_COVARIATE_COLUMN = 4
MEMORY_LOG = "bpi_challenge_2012_w_complete"


def parse_value(text):
    try:
        return float(text)
    except ValueError:
        return text or None


def read_log(path):
    """Return the `(fold, events)` of each case."""
    cases = {}
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        names = next(rows)[FIRST_COVARIATE_COLUMN:]
        for case, activity, timestamp, fold, *texts in rows:
            covariates = dict(zip(names, map(parse_value, texts), strict=True))
            event = ec.Event(
                activity, time=datetime.fromisoformat(timestamp), covariates=covariates
            )
            cases.setdefault(case, (int(fold), []))[1].append(event)
    return list(cases.values())


def iterate_logs(arguments):
    for path in sorted((arguments.data / "event_logs").glob("*.csv.gz")):
        yield path.name.removesuffix(".csv.gz"), read_log(path)


def split_by_fold(log, held_out_fold):
    training = [events for fold, events in log if fold != held_out_fold]
    return training, [events for fold, events in log if fold == held_out_fold]


def strip_events(cases):
    return [[event.symbol for event in events] for events in cases]


def evaluate(training, test):
    """Return the accuracy, the log-loss in bits, and the CPU seconds of the blend."""
    items = [item for case in test for item in (ec.BEGIN, *case, ec.END)]
    started = time.process_time()
    state = ec.freeze(ec.fold_sequences(training, ec.start(rule="blend")))
    scores = ec.score_symbols(items, state)
    seconds = time.process_time() - started
    is_scored = [
        index for index in range(2, len(items)) if ec.BEGIN not in items[index - 1 : index + 1]
    ]
    return np.mean(scores.rank[is_scored] == 1), np.mean(scores.surprise[is_scored]), seconds


def evaluate_markov(training, test):
    """Return the accuracy of the most frequent successor of the last activity."""

    def iterate_pairs(cases):
        return (pair for case in cases for pair in zip(case, [*case[1:], ec.END], strict=True))

    ranked = Counter(iterate_pairs(strip_events(training))).most_common()
    predicted = dict(pair for pair, _ in reversed(ranked))
    pairs = iterate_pairs(strip_events(test))
    return statistics.fmean(predicted.get(last) == following for last, following in pairs)


def print_cells(name, *cells):
    texts = (f"{cell:>11}" if isinstance(cell, str) else f"{cell:11.4f}" for cell in cells)
    print(f"{name:36}", *texts, flush=True)


def print_holdouts(splits_by_log):
    """Print means over each log's `(training, test)` splits, with and without events."""
    print_cells("log", "markov", "no events", "events", "bits before", "bits after", "bits ratio")
    table = []
    for name, splits in splits_by_log:
        rows = []
        for training, test in splits:
            plain_accuracy, plain_loss, _ = evaluate(strip_events(training), strip_events(test))
            accuracy, loss, _ = evaluate(training, test)
            rows.append(
                [evaluate_markov(training, test), plain_accuracy, accuracy, plain_loss, loss]
            )
        means = np.mean(rows, axis=0)
        table.append([*means, means[4] / means[3]])
        print_cells(name, *table[-1])
    print_cells("mean", *np.mean(table, axis=0))


def measure_accuracy(arguments):
    print_holdouts(
        (name, [split_by_fold(log, fold) for fold in FOLDS])
        for name, log in iterate_logs(arguments)
    )


def measure_temporal(arguments):
    """Hold out the fifth of the cases that start last."""

    def split_by_time(log):
        cases = sorted((events for _, events in log), key=lambda events: events[0].time)
        return cases[: len(cases) * 4 // 5], cases[len(cases) * 4 // 5 :]

    print_holdouts((name, [split_by_time(log)]) for name, log in iterate_logs(arguments))


def add_noise(log):
    """Return the log with five more covariates, of which the last is new in every row."""
    generator = random.Random(0)

    def add_covariates(event):
        covariates = dict(zip(event.covariate_names, event.covariate_values, strict=True))
        covariates |= {f"noise {size}": str(generator.randrange(size)) for size in (2, 10, 300)}
        covariates["noise number"] = generator.gauss()
        covariates["noise id"] = f"{generator.getrandbits(64):x}"
        return ec.Event(
            event.symbol, time=event.time, covariates=covariates, utc_offset=event.utc_offset
        )

    return [(fold, [add_covariates(event) for event in events]) for fold, events in log]


def measure_noise(arguments):
    print_cells("log, fold 0", "bits", "with noise", "ratio")
    for name, log in iterate_logs(arguments):
        loss = evaluate(*split_by_fold(log, 0))[1]
        noisy_loss = evaluate(*split_by_fold(add_noise(log), 0))[1]
        print_cells(name, loss, noisy_loss, noisy_loss / loss)


def measure_memory(arguments):
    """Print the bytes that a state retains for each event, besides the events themselves."""
    log = next(log for name, log in iterate_logs(arguments) if name == MEMORY_LOG)
    print_cells(MEMORY_LOG, "no events", "events", "with noise")
    for case_count in (len(log) // 10, len(log) // 3, len(log)):
        cases = [events for _, events in log[:case_count]]
        noisy_cases = [events for _, events in add_noise(log[:case_count])]
        event_count, sizes = sum(map(len, cases)), []
        for variant in (strip_events(cases), cases, noisy_cases):
            job = functools.partial(ec.fold_sequences, variant, ec.start(rule="blend"))
            sizes.append(f"{measure_retained_bytes(job) / event_count:.0f}")
        print_cells(f"{event_count:,} events", *sizes)


def build_table(cases, code_by_symbol, code_by_text):
    """Return the inputs of the correction as rows of numbers, and the code of each next symbol."""
    rows, labels = [], []
    for events in cases:
        codes = [code_by_symbol.get(event.symbol, math.nan) for event in events]
        counts, delay = Counter(), math.nan
        tracks = [(math.nan, math.nan, 0)] * len(events[0].covariate_values)
        for index, event in enumerate(events):
            counts[codes[index]] += 1
            previous_delay, delay = (
                delay,
                event.time - events[index - 1].time if index else math.nan,
            )
            hour = (event.time + event.utc_offset) // 3600
            for column, value in enumerate(event.covariate_values):
                if isinstance(value, str):
                    value = code_by_text[column].setdefault(value, len(code_by_text[column]))
                if value is not None and value != tracks[column][0]:
                    tracks[column] = (value, tracks[column][0], index)
            rows.append(
                [codes[index - lag] if index >= lag else math.nan for lag in range(3)]
                + [cell for value, old, start in tracks for cell in (value, old, index - start)]
                + [
                    delay,
                    previous_delay,
                    event.time - events[0].time,
                    hour,
                    hour % 24,
                    hour // 24 % 7,
                ]
                + [counts[code] for code in range(len(code_by_symbol))]
            )
        labels += [*codes[1:], code_by_symbol[ec.END]]
    return np.array(rows), np.array(labels)


def evaluate_lightgbm(training, test):
    """Return LightGBM's accuracy and CPU seconds, without the time to build its table."""
    import lightgbm

    symbols = dict.fromkeys([ec.END, *(event.symbol for events in training for event in events)])
    code_by_symbol = {symbol: code for code, symbol in enumerate(symbols)}
    code_by_text = [{} for _ in training[0][0].covariate_names]
    rows, labels = build_table(training, code_by_symbol, code_by_text)
    test_rows, test_labels = build_table(test, code_by_symbol, code_by_text)
    text_columns = [column for column, codes in enumerate(code_by_text) if codes]
    categorical = [0, 1, 2, *(3 + 3 * column + lag for column in text_columns for lag in (0, 1))]
    # The defaults, with an L2 penalty: without it, training diverges on rare activities.
    parameters = {"objective": "multiclass", "num_class": len(symbols), "lambda_l2": 1.0}
    parameters |= {"num_threads": 1, "verbose": -1}
    started = time.process_time()
    dataset = lightgbm.Dataset(rows, labels, categorical_feature=categorical)
    probabilities = lightgbm.train(parameters, dataset).predict(test_rows, num_threads=1)
    return np.mean(probabilities.argmax(axis=1) == test_labels), time.process_time() - started


def measure_lightgbm(arguments):
    install_packages("lightgbm")
    print_cells("log, fold 0", "accuracy", "LightGBM's", "CPU s", "LightGBM's", "CPU ratio")
    table = []
    for name, log in iterate_logs(arguments):
        split = split_by_fold(log, 0)
        our_accuracy, _, our_seconds = evaluate(*split)
        peer_accuracy, peer_seconds = evaluate_lightgbm(*split)
        table.append(
            [our_accuracy, peer_accuracy, our_seconds, peer_seconds, our_seconds / peer_seconds]
        )
        print_cells(name, *table[-1])
    print_cells("mean", *np.mean(table, axis=0))


PARTS = [measure_accuracy, measure_temporal, measure_noise, measure_memory, measure_lightgbm]
