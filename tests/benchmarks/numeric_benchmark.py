"""The numeric forecaster against AR(7), on the series in `numeric/` of the data directory.

The last four fifths of each series are scored, each reading before it is learnt.
AR(7) has an intercept, is refitted by least squares every 100 steps, and takes
its quantiles from its residuals.
"""

import statistics

import numpy as np
from timing import consume_all, measure_retained_bytes, measure_seconds, print_row

import ergocast as ec
from ergocast import numeric

NEEDS_DATA = True
LEVELS = np.arange(1, 20) / 20
ORDER = 7
REFIT_INTERVAL = 100
HORIZON = 7
ORIGIN_COUNT = 200
FAR_HORIZON = 24
TRIAL_COUNT = 50


def load_series(arguments):
    paths = sorted((arguments.data / "numeric").glob("*.txt"))
    return {path.stem: np.loadtxt(path) for path in paths}


def compute_crps(readings, quantiles):
    errors = readings[:, None] - np.asarray(quantiles)
    return 2 * np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean()


def forecast_autoregression(series, horizon):
    """Return, for each index from the first fifth on, the quantiles of `horizon` steps from it."""
    lags = np.lib.stride_tricks.sliding_window_view(series, ORDER)  # row i precedes i + ORDER
    blocks = []
    for start in range(len(series) // 5, len(series), REFIT_INTERVAL):
        design = np.column_stack([lags[: start - ORDER], np.ones(start - ORDER)])
        coefficients = np.linalg.lstsq(design, series[ORDER:start], rcond=None)[0]
        paths = lags[: start - ORDER + REFIT_INTERVAL]
        for _ in range(horizon):
            paths = np.column_stack([paths[:, 1:], paths @ coefficients[:-1] + coefficients[-1]])
        targets = series[ORDER + horizon - 1 : start]
        residual_quantiles = np.quantile(targets - paths[: len(targets), -1], LEVELS)
        blocks.append(paths[start - ORDER :, -1:] + residual_quantiles)
    return np.vstack(blocks)[: len(series) - len(series) // 5]


def print_summary(ratios):
    print_row("all", geometric_mean=statistics.geometric_mean(ratios), worst=max(ratios))


def measure_one_step(arguments):
    """CRPS over AR(7)'s, the 90% interval's coverage, and the rate of surprises above 1%."""
    ratios = []
    for name, series in load_series(arguments).items():
        start = len(series) // 5
        state = numeric.fold(series[:start])
        result = numeric.score(series[start:], state)
        surprises = numeric.score_readings(series[start:], state).surprise
        baseline = compute_crps(series[start:], forecast_autoregression(series, 1))
        ratios.append(result.crps / baseline)
        print_row(
            f"{name} {result.state.periods}",
            crps_ratio=ratios[-1],
            error_over_last_value=result.mean_absolute_error / result.baselines["last value"],
            coverage=result.coverage,
            alarms_at_1_percent=np.mean(surprises > -np.log2(0.01)),
        )
    print_summary(ratios)


def measure_seven_steps(arguments):
    """The seventh step's CRPS over that of the iterated AR(7), from random origins."""
    ratios = []
    for name, series in load_series(arguments).items():
        start = len(series) // 5
        candidates = np.arange(start, len(series) - HORIZON + 1)
        origins = np.sort(np.random.default_rng(0).permutation(candidates)[:ORIGIN_COUNT])
        state, position, quantiles = numeric.start(), 0, []
        for origin in origins:
            state, position = numeric.fold(series[position:origin], state), origin
            estimate = numeric.ahead(state, HORIZON, seed=origin)[-1]
            quantiles.append(list(estimate.get_quantiles(LEVELS).values()))
        readings, quantiles = series[origins + HORIZON - 1], np.array(quantiles)
        baseline = forecast_autoregression(series, HORIZON)[origins - start]
        ratios.append(compute_crps(readings, quantiles) / compute_crps(readings, baseline))
        coverage = np.mean((quantiles[:, 0] <= readings) & (readings <= quantiles[:, -1]))
        print_row(name, crps_ratio=ratios[-1], coverage=coverage)
    print_summary(ratios)


def measure_far_coverage(arguments):
    """The 90% interval's coverage 24 steps ahead, on short synthetic series."""
    generators = {
        "random walk": np.cumsum,
        "random walk with drift": lambda noise: np.cumsum(noise + 0.5),
        "trend": lambda noise: noise + 0.3 * np.arange(len(noise)),
    }
    for length in 40, 200:
        noises = np.random.default_rng(1).normal(size=(TRIAL_COUNT, length + FAR_HORIZON))
        for name, generate_series in generators.items():
            covered_count = 0
            for series in map(generate_series, noises):
                estimate = numeric.ahead(numeric.fold(series[:length]), FAR_HORIZON)[-1]
                covered_count += 0.05 <= estimate.get_probability_below(series[-1]) <= 0.95
            print_row(f"{name}, {length} readings", coverage=covered_count / TRIAL_COUNT)


def measure_speed(arguments):
    """Microseconds a reading, beside the blend's `score` of the same readings in 12 bins."""
    all_series = [series.tolist() for series in load_series(arguments).values()]
    all_symbols = [list(ec.Bins.fit(series, 12).encode(series)) for series in all_series]
    jobs = {
        "blend_score": lambda: [ec.score(each, ec.start(rule="blend")) for each in all_symbols],
        "fold": lambda: consume_all(map(numeric.fold, all_series)),
        "score": lambda: consume_all(map(numeric.score, all_series)),
        "score_readings": lambda: consume_all(map(numeric.score_readings, all_series)),
        "scan_with_mean": lambda: consume_all(
            estimate.mean for series in all_series for estimate in numeric.scan(series)
        ),
    }
    count = sum(map(len, all_series))
    for name, seconds in zip(jobs, measure_seconds(*jobs.values()), strict=True):
        print_row(name, µs=seconds * 1e6 / count)


def measure_scaling(arguments):
    """Time and memory a reading, at a length and at ten times that."""
    for length in arguments.length // 20, arguments.length // 2:
        noise = np.random.default_rng(0).normal(size=length)
        series = noise + 3 * np.sin(np.arange(length) * 2 * np.pi / 24)
        (seconds,) = measure_seconds(lambda series=series: numeric.fold(series), rounds=1)
        size = measure_retained_bytes(lambda series=series: numeric.fold(series))
        print_row(f"{length:,} readings", µs=seconds * 1e6 / length, bytes=size / length)


PARTS = [
    measure_one_step,
    measure_seven_steps,
    measure_far_coverage,
    measure_speed,
    measure_scaling,
]
