"""Every way to a state gives the same bits, and no later step changes it."""

import functools
import math
import pickle
import random
import struct
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from librt.vecs import vec
from mypy_extensions import i32
from sources import generate_chain, generate_noise

import ergocast as ec
from ergocast._index.history import FIRST_SYMBOL_CODE
from ergocast._index.table import create_owner
from ergocast._index.trie import MIN_NODE_OCCURRENCES
from ergocast.rules.blend.learner import THRESHOLD_SHIFT
from ergocast.serialization.envelope import unwrap_body, wrap_body
from ergocast.state import get_model

HEADER_SIZE = struct.calcsize("<7s6Q")


def generate_seasonal(length):
    generator, pattern = random.Random(0), generate_noise(4, 24)
    return [
        ec.GAP if index % 701 == 700 else generator.choice([pattern[index % 24], index // 90 % 5])
        for index in range(length)
    ]


def get_cache(state):
    return get_model(state).learner.dump_cache()


def reload_with_caches(state, caches):
    body = msgspec.msgpack.decode(unwrap_body(ec.dumps(state))[1])
    return ec.loads(wrap_body(msgspec.msgpack.encode(body | {"caches": caches})))


def list_forecasts(symbols, state):
    return [dict(estimate) for estimate in ec.scan(symbols, state)]


# Past 8,192 symbols only a sample of the steps is trained.
@pytest.mark.parametrize("length", [600, pytest.param(17_000, marks=pytest.mark.large)])
@pytest.mark.parametrize("generate", [generate_seasonal, functools.partial(generate_chain, 3)])
def test_all_ways_to_a_state_agree_to_the_last_bit(generate, length):
    symbols = generate(length + 50)
    learnt, continuation = symbols[:length], symbols[length:]
    empty = ec.start(rule=ec.Blend(tolerance=0.01))
    expected = ec.fold(learnt, empty)
    for state in (
        functools.reduce(lambda state, symbol: ec.step(state, symbol)[0], learnt, empty),
        ec.score(learnt, empty).state,
        ec.loads(ec.dumps(expected)),
        reload_with_caches(expected, []),
        pickle.loads(pickle.dumps(expected)),
    ):
        assert get_cache(state) == get_cache(expected)
        assert list_forecasts(continuation, state) == list_forecasts(continuation, expected)


def test_frozen_state_keeps_its_seasonal_context_when_saved():
    symbols = generate_seasonal(700)
    frozen = ec.fold(symbols[:100], ec.freeze(ec.fold(symbols, ec.start(rule="blend"))))
    assert get_model(frozen).get_context().size > 48
    assert ec.loads(ec.dumps(frozen)).estimate == frozen.estimate


def test_descendants_leave_a_state_unchanged():
    symbols = generate_seasonal(900)
    state = ec.fold(symbols[:500], ec.start(rule="blend"))
    cache, reloaded = get_cache(state), ec.loads(ec.dumps(state))
    ec.fold(symbols[500:], state)
    ec.score(generate_noise(6, 100), state)
    ec.score(symbols[:100], ec.freeze(state))
    assert get_cache(state) == cache
    assert list_forecasts(symbols[:60], state) == list_forecasts(symbols[:60], reloaded)


def test_cached_frozen_forecast_equals_a_first_one():
    symbols = [0, 1, 1, 0, 2] * 40 + generate_chain(3, 100)
    frozen = ec.freeze(ec.fold(symbols[:250], ec.start(rule="blend")))
    saved = ec.dumps(frozen)
    for length, forecast in list(enumerate(list_forecasts(symbols, frozen), 1))[::23]:
        assert dict(ec.fold(symbols[:length], ec.loads(saved)).estimate) == forecast


def test_threads_share_a_state():
    state = ec.fold(generate_chain(3, 300), ec.start(rule="blend"))
    jobs = [
        (generate_noise(3, 200, seed), ec.freeze(state) if seed % 2 else state) for seed in range(6)
    ]
    with ThreadPoolExecutor(6) as executor:
        actual = list(executor.map(lambda job: list_forecasts(*job), jobs))
    assert actual == [list_forecasts(*job) for job in jobs]


def overwrite(cache, offset, layout, value):
    return cache[:offset] + struct.pack(layout, value) + cache[offset + 8 :]


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda cache: b"",
        lambda cache: cache[:-8],
        lambda cache: struct.pack("<7s117d", b"blend 1", *[0.5] * 117),
        lambda cache: overwrite(cache, 7, "<Q", 10**6),
        lambda cache: overwrite(cache, 31, "<Q", 2**63),
        lambda cache: overwrite(cache, HEADER_SIZE + 24, "<d", math.nan),
        lambda cache: overwrite(cache, len(cache) - 8, "<d", -2.0),
    ],
    ids=["empty", "truncated", "version 1", "position", "period", "weight", "variance"],
)
def test_invalid_cache_is_learnt_again(corrupt):
    state = ec.fold(generate_chain(3, 300), ec.start(rule="blend"))
    assert get_cache(reload_with_caches(state, [corrupt(get_cache(state))])) == get_cache(state)


def test_valid_cache_is_used():
    state = ec.fold(generate_chain(3, 300), ec.start(rule="blend"))
    cache = overwrite(get_cache(state), HEADER_SIZE + 24, "<d", 1.5)
    assert get_cache(reload_with_caches(state, [cache])) == cache


@pytest.mark.large
def test_indexing_and_learning_agree_where_the_node_threshold_rises():
    length = (MIN_NODE_OCCURRENCES + 1 << THRESHOLD_SHIFT) - 2000
    prefix = vec[i32]([FIRST_SYMBOL_CODE] * length)
    learner = ec.Blend(depth=8).create_learner(30).rebuild_index(prefix, create_owner())
    codes = vec[i32]([FIRST_SYMBOL_CODE + 1 + symbol for symbol in generate_noise(20, 4000)])
    learnt = learner.learn(codes, create_owner()).trie
    assert learner.rebuild_index(codes, create_owner()).trie.node_count == learnt.node_count
    # The test can fail: one threshold for the whole batch gives another trie.
    for threshold in MIN_NODE_OCCURRENCES, MIN_NODE_OCCURRENCES + 1:
        trie = learner.trie.extend(codes, 8, threshold, 0, create_owner())
        assert trie.node_count != learnt.node_count
