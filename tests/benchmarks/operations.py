"""Time one operation with whichever ergocast this interpreter has, and print microseconds a symbol.

Usage: operations.py OPERATION RULE PICKLE_OF_SYMBOLS. It uses only names of release 0.1.0.
"""

import functools
import gc
import pickle
import sys
import time
from pathlib import Path

import ergocast as ec

STEP_FRACTION = 10  # operations on a learnt state read the last tenth of the symbols
MAX_PROBABILITY_COUNT = 5_000_000  # in all the whole distributions of one run


def step_with_distribution(states, symbols):
    state = states.pop()  # as in a user's loop, nothing else keeps the old state alive
    for symbol in symbols:
        state, estimate = ec.step(state, symbol)
        estimate.to_dict()
    return state


def prepare_job(operation, symbols, empty_state):
    """Return the job and the number of symbols that it reads."""
    whole_jobs = {
        "fold": lambda: ec.fold(symbols, empty_state),
        "reduce": lambda: functools.reduce(ec.update, symbols, empty_state).estimate.to_dict(),
    }
    if operation in whole_jobs:
        return whole_jobs[operation], len(symbols)
    split = len(symbols) - len(symbols) // STEP_FRACTION
    state, rest = ec.fold(symbols[:split], empty_state), symbols[split:]
    if operation == "loads":
        return functools.partial(ec.loads, ec.dumps(state)), split
    if operation == "step":
        rest = rest[: MAX_PROBABILITY_COUNT // len(state.alphabet)]
        return functools.partial(step_with_distribution, [state], rest), len(rest)
    sample_length = max(1, len(rest) // 10)
    return {
        "scan": (lambda: sum(estimate.surprise for estimate in ec.scan(rest, state)), len(rest)),
        "score": (lambda: ec.score(rest, state), len(rest)),
        "frozen_score": (lambda: ec.score(rest, ec.freeze(state)), len(rest)),
        "sample": (lambda: ec.sample(state, sample_length, seed=0), sample_length),
    }[operation]


def main(operation, rule, path):
    symbols = pickle.loads(Path(path).read_bytes())
    job, count = prepare_job(operation, symbols, ec.start(rule=rule))
    gc.collect()
    start_time = time.process_time()
    _result = job()
    print((time.process_time() - start_time) * 1e6 / count)


if __name__ == "__main__":
    main(*sys.argv[1:])
