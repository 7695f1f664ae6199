"""Reading keyed, timed rows into ordered cases, beside pandas; and each format at two sizes."""

import json
import tempfile
from pathlib import Path

import numpy
import pandas
from timing import measure_seconds, print_comparison, print_row

from ergocast.adapters.pipeline import read

ISO, DAY_FIRST = "%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S"
OPTIONS = {"column": "activity", "key": "case", "time": "time"}


def create_log(row_count, case_length=10, time_pattern=ISO):
    generator = numpy.random.default_rng(0)
    cases = numpy.arange(row_count) // case_length + generator.integers(0, 1000, row_count)
    seconds = 1_700_000_000 + numpy.sort(generator.integers(0, 30_000_000, row_count))
    times = (
        pandas.to_datetime(seconds, unit="s").strftime(time_pattern) if time_pattern else seconds
    )
    activities = numpy.char.add("step ", generator.integers(0, 25, row_count).astype(str))
    resources = generator.integers(0, 50, row_count)
    columns = numpy.char.add("C", cases.astype(str)), activities, times, resources
    return pandas.DataFrame(dict(zip(["case", "activity", "time", "user"], columns, strict=True)))


def read_cases(source):
    return [case.symbols for case in read(source, **OPTIONS).cases]


def read_cases_with_pandas(path, time_pattern):
    frame = pandas.read_csv(path)
    parsing = {"format": time_pattern} if time_pattern else {"unit": "s"}
    frame["time"] = pandas.to_datetime(frame["time"], **parsing)
    groups = frame.sort_values("time", kind="stable").groupby("case", sort=False)
    return groups["activity"].agg(list).tolist()


def compare_on_log(title, log, time_pattern):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "log.csv")
        log.to_csv(path, index=False)
        jobs = lambda: read_cases(path), lambda: read_cases_with_pandas(path, time_pattern)
        assert jobs[0]() == jobs[1]()
        print_comparison(title, len(log), *jobs, rounds=2)


def measure_cases(arguments):
    """Compare with read_csv, to_datetime, sort_values and groupby."""
    log = create_log(arguments.length)
    compare_on_log("ISO times, cases of 10", log, ISO)
    compare_on_log("the same, shuffled", log.sample(frac=1, random_state=0), ISO)
    compare_on_log("ISO times, cases of 1,000", create_log(arguments.length, 1000), ISO)
    compare_on_log("day-first times", create_log(arguments.length, 10, DAY_FIRST), DAY_FIRST)
    compare_on_log("Unix times", create_log(arguments.length, 10, None), None)


def write_xes(log, path):
    with path.open("w") as file:
        file.write("<log>\n")
        for key, rows in log.groupby("case").indices.items():
            file.write(f'<trace><string key="concept:name" value="{key}"/>\n')
            for event in log.iloc[rows].to_dict("records"):
                fields = (f'<string key="{name}" value="{text}"/>' for name, text in event.items())
                file.write(f"<event>{''.join(fields)}</event>\n")
            file.write("</trace>\n")
        file.write("</log>\n")


WRITERS = {
    "csv": lambda log, path: log.to_csv(path, index=False),
    "jsonl": lambda log, path: log.to_json(path, orient="records", lines=True),
    "json": lambda log, path: path.write_text(json.dumps(log.to_dict("records"), indent=1)),
    "parquet": lambda log, path: log.to_parquet(path),
    "xlsx": lambda log, path: log.to_excel(path, index=False),
    "xes": write_xes,
}


def measure_formats(arguments):
    """Print the microseconds a row at a hundredth and at a tenth of the usual length."""
    logs = [create_log(arguments.length // divisor) for divisor in (100, 10)]
    with tempfile.TemporaryDirectory() as directory:
        for suffix, write in WRITERS.items():
            path, costs = Path(directory, f"log.{suffix}"), []
            for log in logs:
                write(log, path)
                (seconds,) = measure_seconds(lambda path=path: read_cases(path), rounds=2)
                costs.append(1e6 * seconds / len(log))
            print_row(suffix, small_µs=costs[0], large_µs=costs[1], growth=costs[1] / costs[0])


PARTS = [measure_cases, measure_formats]
