"""A made-up process whose outcome and duration depend on a covariate."""

import random

import ergocast as ec

HOUR = 3600.0
OUTCOME_BY_TIER = {"gold": "approve", "basic": "reject"}
MEAN_HOURS_BY_TIER = {"gold": 2, "basic": 20}


def generate_case(generator, start_time):
    """Return open, one or more checks, and a decision. Only the first event has the tier."""
    tier = generator.choice(list(OUTCOME_BY_TIER))
    covariates = {"tier": tier, "desk": generator.choice("xyz")}
    events = [ec.Event("open", time=start_time, covariates=covariates)]
    for symbol in *["check"] * generator.choice([1, 1, 2]), OUTCOME_BY_TIER[tier]:
        delay = round(MEAN_HOURS_BY_TIER[tier] * HOUR * generator.uniform(0.5, 1.5))
        covariates = {"tier": None, "desk": generator.choice("xyz")}
        events.append(ec.Event(symbol, time=events[-1].time + delay, covariates=covariates))
    return events


def generate_cases(count, seed=0):
    """Return cases that start five hours apart."""
    generator = random.Random(seed)
    return [generate_case(generator, 1.7e9 + 5 * HOUR * index) for index in range(count)]


def write_log(path, cases, start_time=0.0, stop_time=float("inf")):
    """Write the events in a range of time as a CSV file in time order, and return its path."""
    rows = sorted(
        (event.time, f"c{index}", event.symbol, *event.covariate_values, index % 3)
        for index, case in enumerate(cases)
        for event in case
        if start_time <= event.time < stop_time
    )
    lines = [",".join("" if cell is None else str(cell) for cell in row) for row in rows]
    path.write_text("\n".join(["time,case,step,desk,tier,fold", *lines, ""]))
    return path


READ_OPTIONS = {"column": "step", "key": "case", "time": "time", "ends": ["approve", "reject"]}
FLAGS = "--column step --key case --time time --ends approve --ends reject"
