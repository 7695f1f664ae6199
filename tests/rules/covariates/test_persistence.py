"""The learnt correction is a function of the history alone, and survives saving."""

import functools
import os
import random
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import ergocast as ec
from ergocast.rules.covariates.sampling import extend_sample, is_sampled
from ergocast.rules.covariates.serialization import (
    CACHE_TAG,
    dump_covariate_model,
    restore_covariate_model,
    restore_event_context,
)
from ergocast.state import get_model

BLEND = ec.start(rule="blend")


def generate_items(length, seed=0):
    """Return events whose covariate "hint" is the next symbol, mixed with other kinds of item."""
    generator, items, symbol = random.Random(seed), [], "a"
    for index in range(length):
        next_symbol = generator.choice("abcd")
        covariates = {"hint": next_symbol, "site": "\ud800", "size": generator.random()}
        covariates[generator.choice("uvw")] = generator.choice([None, 1, "x"])
        event = ec.Event(symbol, time=900.0 * index, covariates=covariates)
        items += generator.choices([event, symbol, ec.END, ec.GAP], [30, 2, 2, 1])
        symbol = next_symbol
    return [*items, ec.Event(symbol, time=900.0 * length, covariates={"hint": "a"})]


def dump_learnt(state):
    return dump_covariate_model(get_model(state).events.covariate_model)


def list_forecasts(items, state):
    return [estimate.to_dict() for estimate in ec.scan(items, state)]


def test_batch_boundaries_and_queries_change_nothing():
    items = generate_items(400)
    state = ec.fold(items, BLEND)
    assert state.estimate["a"] > 0.8
    chunked = BLEND
    for start in range(0, len(items), 37):
        chunked = ec.fold(items[start : start + 37], chunked)
        chunked.estimate.top()
    stepped = functools.reduce(lambda each, item: ec.step(each, item)[0], items, BLEND)
    for other in (chunked, stepped, ec.score_symbols(items, BLEND).state):
        assert dump_learnt(other) == dump_learnt(state)
        assert other.estimate.to_dict() == state.estimate.to_dict()


def test_descendants_do_not_change_an_older_state():
    state = ec.fold(generate_items(300), BLEND)
    expected, continuation = dump_learnt(state), generate_items(300, seed=1)
    first_branch = ec.fold(continuation, state)
    ec.score_symbols(generate_items(300, seed=2), state)
    assert dump_learnt(state) == expected
    assert dump_learnt(ec.fold(continuation, state)) == dump_learnt(first_branch) != expected


def test_a_saved_state_does_not_depend_on_the_hash_seed():
    code = "from test_persistence import *; print(dump_learnt(ec.fold(generate_items(99), BLEND)))"
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", code],
            cwd=Path(__file__).parent,
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in ("1", "2")
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_loaded_state_continues_identically(is_frozen):
    state = ec.fold(generate_items(600), BLEND)
    if is_frozen:
        state = ec.fold(generate_items(9, seed=2), ec.freeze(state))
    cache = dump_learnt(state)
    assert dump_covariate_model(restore_covariate_model(cache, len(state.alphabet))) == cache
    loaded_state, continuation = ec.loads(ec.dumps(state)), generate_items(80, seed=1)
    assert loaded_state == state
    assert list_forecasts(continuation, loaded_state) == list_forecasts(continuation, state)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ((0, 0, 0), b"\xff"),  # a column's name
        ((0, 0, 4), [float("nan")]),  # its sample
        ((1, 0, 0), 99),  # a last code
        ((1, 0, 1, 0, 0), 0),  # a successor's code
        ((1, 0, 2), b"\xff" * 8),  # histograms
        ((1, 0, 5, 0), "text"),  # a sampled context
        ((3,), [0.0]),  # the shared weights
        ((3, 1), -5.0),  # a sum of squared gradients
        ((4, 0), -1e9),  # an advantage
    ],
)
def test_an_invalid_cache_is_not_used(path, value):
    state = ec.fold(generate_items(100), BLEND)
    record = msgspec.msgpack.decode(dump_learnt(state).removeprefix(CACHE_TAG))
    functools.reduce(list.__getitem__, path[:-1], record)[path[-1]] = value
    cache = CACHE_TAG + msgspec.msgpack.encode(record)
    assert restore_covariate_model(cache, len(state.alphabet)) is None


def test_a_truncated_or_outdated_cache_is_not_used():
    cache = dump_learnt(ec.fold(generate_items(100), BLEND))
    assert restore_covariate_model(cache, 5) is not None
    assert restore_covariate_model(cache[:-1], 5) is None
    assert restore_covariate_model(b"x" + cache[1:], 5) is None


def test_an_invalid_context_is_refused():
    data = get_model(ec.fold(generate_items(20), BLEND)).events.context.to_builtins()
    with pytest.raises(ValueError, match="outside the alphabet"):
        restore_event_context(data, 0)
    with pytest.raises(ValueError, match="event context is invalid"):
        restore_event_context([-1, *data[1:]], 5)


def test_a_sample_is_bounded_and_evenly_spaced():
    sample = ()
    for index in range(1000):
        if is_sampled(index, 16):
            sample = extend_sample(sample, index, 16)
        assert len(sample) <= 16
    assert sample == tuple(range(0, 1000, 64))
