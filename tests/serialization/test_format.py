import contextlib
import datetime
import enum
import zlib
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings, strategies as st
from sources import generate_chain, generate_noise

import ergocast as ec
from ergocast._index.alphabet import HASH_MODULUS
from ergocast.serialization.envelope import unwrap_body, wrap_body

SYMBOLS = ["07", "7", 2, 2.5, ("a", (1,)), b"a", None, 2**70, -(2**63), True, "\udc80", ec.END]
EVENTS = [
    ec.Event(x, time=60 * i, covariates={"team": "ab"[i % 2], "size": i})
    for i, x in enumerate(SYMBOLS[:4])
]
SAMPLE = ec.dumps(ec.freeze(ec.fold([*SYMBOLS * 3, *EVENTS], ec.start(rule="blend", window=50))))


def read_keys(keyed):
    for index, item in enumerate([*EVENTS, ec.END, *EVENTS]):
        keyed, _ = ec.step_keyed(keyed, index % 2, item)
    return keyed


# What the fixture files hold. Never write those files again: they represent users' models.
EXPECTED_STATES = {
    "1-forward": lambda: ec.fold([*SYMBOLS, ec.GAP, *SYMBOLS[:3]] * 3),
    "1-paper-frozen": lambda: ec.update(
        ec.freeze(ec.fold("abracadabra", ec.start("abcdr", rule="paper"))), "b"
    ),
    "2-blend-events": lambda: ec.fold([*SYMBOLS, *EVENTS] * 9, ec.start(rule="blend")),
    "2-blend-events-frozen": lambda: ec.fold(
        EVENTS[:2], ec.freeze(EXPECTED_STATES["2-blend-events"]())
    ),
    "2-numeric": lambda: ec.numeric.fold([None if i == 7 else i % 5 / 2 for i in range(60)]),
    "2-keyed-shared": lambda: read_keys(ec.start_keyed(ec.start(rule="blend"), shared=True)),
    "2-keyed-frozen": lambda: read_keys(
        ec.start_keyed(ec.freeze(EXPECTED_STATES["2-blend-events"]()))
    ),
    "1-blend-window": lambda: ec.fold(
        [i * i % 601 for i in range(900)], ec.start(rule="blend", window=700)
    ),
}


def forge_file(original=SAMPLE, **changes):
    """Return a file with a valid checksum and a modified body."""
    return wrap_body(
        msgspec.msgpack.encode(msgspec.msgpack.decode(unwrap_body(original)[1]) | changes)
    )


@pytest.mark.parametrize("name", EXPECTED_STATES)
def test_files_of_every_version_still_open(name):
    data = (Path(__file__).parent / "versions" / f"{name}.ergo").read_bytes()
    state, expected = ec.loads(data), EXPECTED_STATES[name]()
    assert state == expected
    if isinstance(state, ec.KeyedState):
        state, expected = state.get_state(1), expected.get_state(1)
    if isinstance(state, ec.State):
        assert state.estimate.to_dict() == pytest.approx(expected.estimate.to_dict())
    else:
        assert state.estimate.mean == pytest.approx(expected.estimate.mean)
    assert ec.read_sections(data) == {"note": b"kept"}


def test_symbols_keep_their_types():
    assert repr(ec.loads(SAMPLE).alphabet) == repr(tuple(SYMBOLS))


@pytest.mark.parametrize("size", [254, 255, 65_534, 65_535])
@pytest.mark.large
def test_alphabets_at_the_edge_of_a_code_width(size):
    state = ec.fold(range(size))
    assert ec.loads(ec.dumps(state)) == state


def test_custom_settings_round_trip():
    rule = ec.Forward(base_order=2, order_growth="1/7", occurrence_scale=2.5, smooth=False)
    assert ec.loads(ec.dumps(ec.start(rule=rule))).rule == rule


@pytest.mark.parametrize(
    "symbol", [datetime.date(2020, 1, 1), ("a", frozenset()), enum.IntEnum("Level", "LOW").LOW]
)
def test_a_symbol_that_cannot_be_saved_is_named(symbol):
    with pytest.raises(ec.FormatError, match="cannot save the symbol") as caught:
        ec.dumps(ec.fold(["a", symbol]))
    assert repr(symbol) in str(caught.value)


def test_small_alphabets_take_under_a_byte_a_symbol():
    assert len(ec.dumps(ec.fold(generate_noise(4, 20_000)))) < 0.35 * 20_000
    assert len(ec.dumps(ec.fold(generate_noise(30, 20_000)))) < 0.7 * 20_000


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "it is empty"),
        (b"date,weather\n", "not a saved ergocast state"),
        ("model.ergo", "bytes, not str"),
        (SAMPLE[:5], "truncated"),
        (SAMPLE[:-1], "truncated"),
        (SAMPLE + b"\n", "corrupt"),
        (SAMPLE[:8] + b"\3" + SAMPLE[9:], "version 3, by a newer ergocast"),
        (forge_file(rule="oracle"), "'oracle', from a newer"),
        (forge_file(symbols=["a", "a"]), "corrupt"),
        (forge_file(settings={"depth": -1}), "corrupt"),
        (forge_file(history=zlib.compress(b"\2" * 10**7)), "more tightly"),
    ],
    ids=range(11),
)
def test_invalid_file_is_explained(data, message):
    with pytest.raises(ec.FormatError, match=message):
        ec.loads(data)


def test_any_damaged_byte_is_detected():
    data = ec.dumps(ec.fold("abracadabra"))
    for at in range(len(data)):
        with pytest.raises(ec.FormatError):
            ec.loads(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])


@pytest.mark.large
def test_small_file_cannot_demand_unbounded_work():
    deep = {"base_order": 4000, "order_growth": 0, "occurrence_growth": 0}
    long = forge_file(ec.dumps(ec.fold("a" * 50_000)), settings=deep)
    wide = forge_file(ec.dumps(ec.fold(generate_noise(2, 1000) * 10)), settings=deep)
    colliding = forge_file(
        ec.dumps(ec.fold(range(300))), symbols=[i * HASH_MODULUS for i in range(5000)]
    )
    for data in long, wide, colliding:
        with pytest.raises(ec.FormatError, match="trusted=True"):
            ec.loads(data)


def test_trusted_lifts_the_bound():
    state = ec.fold([i * HASH_MODULUS for i in range(300)])
    assert ec.loads(ec.dumps(state), trusted=True) == state


@pytest.mark.parametrize("caches", [[], [b"stale"], [b"\xff" * 9000]])
def test_invalid_cache_is_discarded(caches):
    state = ec.fold(generate_chain(3, 300), ec.start(rule="blend"))
    assert ec.loads(forge_file(ec.dumps(state), caches=caches)).estimate == state.estimate


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats()
    | st.text()
    | st.binary(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def is_loaded_or_refused(data):
    """Loading raises nothing but `FormatError`, and whatever it gives is a valid state."""
    with contextlib.suppress(ec.FormatError):
        estimate = ec.loads(data).estimate
        return sum(estimate.values()) + estimate.unseen == pytest.approx(1)
    return True


@given(st.sampled_from(sorted(msgspec.msgpack.decode(unwrap_body(SAMPLE)[1]))), values)
def test_fuzzed_fields(field, value):
    assert is_loaded_or_refused(forge_file(**{field: value}))


@given(st.lists(st.integers(0, 15), max_size=40).map(bytes))
def test_fuzzed_histories(codes):
    assert is_loaded_or_refused(
        forge_file(history=zlib.compress(bytes(range(14)) + codes), context=codes)
    )


@settings(max_examples=300)
@given(st.integers(0, 400) | st.integers(0, len(SAMPLE)), st.binary(max_size=8), st.integers(0, 8))
def test_fuzzed_bytes(at, new, cut):
    body = unwrap_body(SAMPLE)[1]
    assert is_loaded_or_refused(wrap_body(body[:at] + new + body[at + cut :]))
