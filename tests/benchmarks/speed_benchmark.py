"""The library beside its peers, and how it scales."""

import copy
import functools
import gc
import threading
import time

import numpy
import peers
from operations import step_with_distribution
from sources import generate_chain, generate_noise
from timing import (
    ALPHABET_SIZES,
    ROUNDS,
    consume_all,
    install_packages,
    measure_retained_bytes,
    measure_seconds,
    print_comparison,
    print_row,
)

import ergocast as ec


def compare_steps(peer_type, rule, size, length):
    """Both learn `length` symbols, and then step through the same new ones."""
    step_count = max(1, length // 100)
    data = generate_chain(size, length + ROUNDS * step_count)
    peer = peer_type(size, data[:length])
    states = [ec.fold(data[:length], ec.start(range(size), rule=rule))]
    runs = [data[start : start + step_count] for start in range(length, len(data), step_count)]
    our_runs, their_runs = iter(runs), iter(runs)
    print_comparison(
        f"step, {peer_type.__name__}, alphabet {size}",
        step_count,
        lambda: states.append(step_with_distribution(states, next(our_runs))),
        lambda: consume_all(map(peer.step, next(their_runs))),
    )


def compare_counters(arguments):
    for size in ALPHABET_SIZES:
        compare_steps(peers.Counters, "forward", size, arguments.length)
        data = generate_chain(size, arguments.length)
        jobs = functools.partial(ec.fold, data), functools.partial(peers.Counters, size, data)
        print_comparison(f"fold, Counters, alphabet {size}", len(data), *jobs, rounds=1)


def compare_packages(arguments):
    install_packages(*peers.PACKAGES)
    install_packages(*peers.PACKAGES_WITHOUT_DEPENDENCIES, options=["--no-deps"])
    for peer_type in peers.Logicsponge, peers.ArithmeticCompressor, peers.Nltk, peers.Bayesml:
        for size in ALPHABET_SIZES:
            rule = ec.Forward.fixed(peer_type.order)
            compare_steps(peer_type, rule, size, max(100, arguments.length // 5))


def compare_folds(arguments):
    install_packages(*peers.PACKAGES)
    from vlmc import VLMC

    empty = ec.start(rule=ec.Forward.fixed(5))
    for size in ALPHABET_SIZES:
        data = generate_chain(size, arguments.length)
        inputs = {"bytes": bytes(data), "array": numpy.array(data), "strings": [*map(str, data)]}
        *our_times, their_time = measure_seconds(
            *(functools.partial(ec.fold, symbols, empty) for symbols in inputs.values()),
            lambda size=size, data=data: VLMC(size, max_depth=5).fit([data]),
        )
        ratios = {name: their_time / ours for name, ours in zip(inputs, our_times, strict=True)}
        print_row(f"fold, times as fast as vlmc, alphabet {size}", **ratios)


def compare_arrays(arguments):
    for rule in "forward", "blend":
        for size in *ALPHABET_SIZES, 5000:
            data, empty = (
                generate_chain(size, max(100, arguments.length // 10)),
                ec.start(rule=rule),
            )
            arrays, means = measure_seconds(
                *(functools.partial(job, data, empty) for job in (ec.score_symbols, ec.score))
            )
            print_row(f"score_symbols over score, {rule}, alphabet {size}", ratio=arrays / means)


def measure_branches(arguments):
    data = generate_chain(30, arguments.length)
    state, peer = ec.fold(data), peers.Counters(30, data)
    (ours,) = measure_seconds(lambda: [step_with_distribution([state], [x]) for x in data[:1000]])
    (theirs,) = measure_seconds(lambda: copy.deepcopy(peer).step(0), rounds=1)
    print_row("a snapshot and a step", our_µs=ours * 1e3, their_s=theirs)
    trunk = ec.fold(generate_chain(4, arguments.length))
    size = measure_retained_bytes(lambda: [ec.step(trunk, i % 4)[0] for i in range(10_000)])
    print_row("a branch, alphabet 4", bytes=size / 10_000)


def measure_keys(arguments):
    symbols = generate_chain(8, max(200, arguments.length // 10), seed=1)
    key_count, base = len(symbols) // 20, ec.fold(generate_chain(8, 5000), ec.start(rule="blend"))

    def read_keys(keyed):
        for index, symbol in enumerate(symbols):
            keyed, _ = ec.step_keyed(keyed, f"key-{index % key_count}", symbol)
        return keyed

    for name, keyed in [
        ("frozen", ec.start_keyed(ec.freeze(base))),
        ("shared", ec.start_keyed(base, shared=True)),
        ("learning", ec.start_keyed(base)),
    ]:
        job = functools.partial(read_keys, keyed)
        microseconds = measure_seconds(job, rounds=1)[0] * 1e6 / len(symbols)
        size = measure_retained_bytes(job) / key_count
        print_row(f"step_keyed, {name} blend, 20 symbols a key", µs=microseconds, bytes_a_key=size)


def measure_stall(job):
    """Return the longest CPU time for which `job`, in a thread, kept the main thread waiting."""
    results = []  # freeing the result is not part of the job
    thread = threading.Thread(target=lambda: results.append(job()))
    longest, previous = 0.0, time.process_time()
    thread.start()
    while thread.is_alive():
        time.sleep(0.001)
        longest, previous = max(longest, time.process_time() - previous), time.process_time()
    return longest


def measure_pauses(arguments):
    data, long_data = (
        bytes(generate_chain(30, arguments.length)),
        bytes(generate_chain(30, 10 * arguments.length)),
    )
    blend = ec.start(rule="blend")
    for name, job in {
        "fold": lambda: ec.fold(data),
        "fold, ten times the length": lambda: ec.fold(long_data),
        "fold, ever new symbols": lambda: ec.fold(range(arguments.length)),
        "score": lambda: ec.score(data),
        "score, blend": lambda: ec.score(data, blend),
    }.items():
        gc.collect()
        print_row(f"longest stall, {name}", ms=measure_stall(job) * 1e3)
    for state in ec.start(), blend:
        gc.collect()
        longest = 0.0
        for symbol in data:
            start_time = time.process_time()
            state, _ = ec.step(state, symbol)
            longest = max(longest, time.process_time() - start_time)
        print_row(f"slowest step, {type(state.rule).__name__}", ms=longest * 1e3)


def print_growth(title, generate_symbols, lengths):
    for length in lengths:
        job = functools.partial(ec.fold, generate_symbols(length))
        (seconds,), size = measure_seconds(job, rounds=2), measure_retained_bytes(job)
        print_row(f"fold, {title}, {length:,}", µs=seconds * 1e6 / length, bytes=size / length)


def measure_scaling(arguments):
    length = arguments.length
    for size in ALPHABET_SIZES:
        print_growth(
            f"alphabet {size}", functools.partial(generate_chain, size), [length, 10 * length]
        )
    for title, generate_symbols in {
        "constant": bytes,
        "period 1,000": lambda n: (generate_noise(4, 1000) * (n // 1000 + 1))[:n],
        "noise": lambda n: generate_noise(256, n),
        "ever new symbols": lambda n: list(range(n)),
    }.items():
        print_growth(title, generate_symbols, [max(1, length // 10), length])


PARTS = [
    compare_counters,
    compare_packages,
    compare_folds,
    compare_arrays,
    measure_branches,
    measure_keys,
    measure_pauses,
    measure_scaling,
]
