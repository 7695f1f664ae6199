"""Case forecasts on the process logs in `--data`/event_logs, with one setting for all."""

import gzip
import random
import statistics

import attrs
from timing import get_cpu_time, install_packages, measure_seconds, print_row

import ergocast as ec
from ergocast.adapters.pipeline import read
from ergocast.adapters.workflows.case_learning import delimit_cases
from ergocast.adapters.workflows.case_metrics import score_endings, score_remaining_times
from ergocast.adapters.workflows.cases import forecast_cases
from ergocast.adapters.workflows.holdout import split_by_fold, split_by_time
from ergocast.analysis.cases.model import fit_case_model
from ergocast.analysis.cases.prediction import get_case_model

NEEDS_DATA = True
FIRST_COVARIATE_COLUMN = 4
# Folds 0 and 2 were looked at while the method was chosen.
ENDING_FOLDS = ["1"]
OPEN_CASE_COUNT = 1000


def iterate_logs(arguments):
    for path in sorted((arguments.data / "event_logs").glob("*.csv.gz")):
        with gzip.open(path, "rt") as file:
            covariates = file.readline().strip().split(",")[FIRST_COVARIATE_COLUMN:]
        options = {"column": "activity", "key": "case", "time": "time", "covariates": covariates}
        yield (
            path.name.removesuffix(".csv.gz"),
            read(path, fold="fold", complete=True, **options),
            options,
        )


def list_ended_cases(holdout):
    return [
        [[ec.BEGIN, *case.events] for case in cases if case.closed]
        for cases in (holdout.training, holdout.test)
    ]


def print_remaining_times(arguments, split):
    ratios, coverages = [], []
    for name, log, _ in iterate_logs(arguments):
        results = [
            score_remaining_times(
                fit_case_model(delimit_cases(holdout.training, with_events=True)),
                *list_ended_cases(holdout),
            )
            for holdout in split(log)
            if any(case.closed for case in holdout.training)
        ]
        if not results:
            print_row(f"{name}: no training case has ended")
            continue
        ratios.append(sum(r.error for r in results) / sum(r.baseline_error for r in results))
        coverages.append(statistics.fmean(result.coverage for result in results))
        print_row(name, error_ratio=ratios[-1], coverage=coverages[-1])
    ratio, coverage = statistics.geometric_mean(ratios), statistics.fmean(coverages)
    print_row("mean", error_ratio=ratio, coverage=coverage)


def measure_remaining_time(arguments):
    """Five folds. The targets are an error ratio of at most 0.90, and a coverage of 75 to 85%."""
    print_remaining_times(arguments, lambda log: split_by_fold(log, []))


def measure_temporal(arguments):
    """The same for the last fifth of the cases, from what had happened before they started."""
    print_remaining_times(arguments, lambda log: [split_by_time(log, 0.2)])


def measure_middle(arguments):
    """The same for the sixth of the cases after the first half: the log cuts few short."""

    def split_log(log):
        holdout = split_by_time(log, 0.5)
        return [attrs.evolve(holdout, test=holdout.test[: len(holdout.test) // 3])]

    print_remaining_times(arguments, split_log)


def measure_endings(arguments):
    """The target is a similarity above greedy decoding's on every log."""
    for name, log, _ in iterate_logs(arguments):
        [holdout] = split_by_fold(log, ENDING_FOLDS)
        stream = delimit_cases(holdout.training, with_events=True)
        frozen = ec.freeze(ec.fold(stream, ec.start(rule="blend")))
        result = score_endings(get_case_model(frozen), frozen, *list_ended_cases(holdout))
        print_row(
            name,
            similarity=result.similarity,
            greedy=result.greedy_similarity,
            gain=result.similarity - result.greedy_similarity,
            outcome=result.outcome_accuracy,
            baseline=result.baseline_outcome_accuracy,
        )


def read_open_cases(cases, options):
    """Return a dataset of random prefixes of `cases`."""
    install_packages("polars")
    import polars

    generator, rows = random.Random(0), []
    for key, case in enumerate(generator.choices(cases, k=OPEN_CASE_COUNT)):
        for event in case.events[: generator.randint(1, len(case.symbols))]:
            row = {"case": f"open {key}", "activity": event.symbol, "time": event.time}
            rows.append(row | dict(event.covariates))
    return read(polars.DataFrame(rows, infer_schema_length=None), **options)


def measure_latency(arguments):
    """All answers for 1,000 open cases, with growing the forests. The target is 20 ms a case."""
    for name, log, options in iterate_logs(arguments):
        [holdout] = split_by_fold(log, ENDING_FOLDS)
        stream = delimit_cases(holdout.training, with_events=True)
        start_time = get_cpu_time()
        frozen = ec.freeze(ec.fold(stream, ec.start(rule="blend")))
        learning_seconds = get_cpu_time() - start_time
        dataset = read_open_cases(holdout.test, options)
        rare_symbol = frozen.alphabet[-1]  # few futures stop at it

        def forecast(dataset=dataset, frozen=frozen, rare_symbol=rare_symbol):
            return forecast_cases(dataset, frozen, chance=rare_symbol, within=10, ahead=5)

        [seconds] = measure_seconds(forecast, rounds=1)
        print_row(name, ms_a_case=1000 * seconds / OPEN_CASE_COUNT, learning_s=learning_seconds)


PARTS = [measure_remaining_time, measure_temporal, measure_middle, measure_endings, measure_latency]
