"""The saved form of a `State`, and the limits on what loading it may cost."""

import functools
import zlib
from collections import Counter
from fractions import Fraction
from typing import Annotated, Any

import attrs
import msgspec

from .._engine.model import Model
from .._index.alphabet import compute_hash_key
from .._index.history import MAX_HISTORY_SIZE
from ..errors import FormatError, format_value
from ..markers import BEGIN, GAP
from ..rules.base import Rule
from ..rules.registry import get_rule_type
from ..state import State, get_model
from .items import EventTable, decode_events, encode_events
from .snapshot import (
    FrozenContext,
    Snapshot,
    get_max_depth,
    restore_state,
    take_snapshot,
    unpack_codes,
)
from .symbols import decode_symbol, encode_symbol

# What an untrusted file may cost. No named rule comes near these limits.
BASE_NODE_LIMIT, NODES_PER_BYTE = 500_000, 16
BASE_VISIT_LIMIT, VISITS_PER_SYMBOL = 1 << 26, 64
MAX_EQUAL_HASHES = 256
MAX_COMPRESSION_RATIO = 8  # of Huffman coding alone

_SettingValue = bool | int | float | str | None


class StateBody(msgspec.Struct, tag_field="kind", tag="state", forbid_unknown_fields=True):
    """Version 1 is this body without its tag and its last three fields."""

    rule: str
    settings: dict[str, _SettingValue]
    window: Annotated[int, msgspec.Meta(ge=0, le=MAX_HISTORY_SIZE)]
    declared: bool
    symbols: list[Any]
    history: bytes
    context: bytes | None
    caches: list[bytes]
    sections: dict[str, bytes]
    events: EventTable = msgspec.field(default_factory=EventTable)
    event_context: Any = None
    covariate_caches: list[bytes] = []


def encode_state(state: State[Any], sections: dict[str, bytes]) -> StateBody:
    snapshot = take_snapshot(get_model(state))
    context = snapshot.frozen_context
    compressor = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return StateBody(
        rule=snapshot.rule.kind,
        settings=_encode_settings(snapshot.rule),
        window=snapshot.window,
        declared=snapshot.declared,
        symbols=[encode_symbol(symbol) for symbol in snapshot.symbols],
        history=compressor.compress(snapshot.history) + compressor.flush(),
        context=None if context is None else context.codes,
        caches=snapshot.caches,
        sections=sections,
        events=encode_events(snapshot.events),
        event_context=None if context is None else context.event_context,
        covariate_caches=snapshot.covariate_caches if snapshot.events else [],
    )


def decode_state(body: StateBody, untrusted_size: int | None) -> State[Any]:
    """Invert `encode_state`. With `untrusted_size`, the file's size, the cost is bounded by it."""
    snapshot = _decode_snapshot(body)
    if untrusted_size is None:
        state = restore_state(snapshot)
    else:
        hash_counts = Counter(map(compute_hash_key, snapshot.symbols))
        _check_resource_limit(max(hash_counts.values(), default=0), MAX_EQUAL_HASHES)
        state = restore_state(snapshot, functools.partial(_check_model_size, untrusted_size))
    if state.alphabet != snapshot.symbols:
        raise ValueError("its history does not match its symbols")
    return state


def _check_resource_limit(cost: int, limit: int) -> None:
    if cost > limit:
        raise FormatError(
            "the saved state needs far more time or memory than its size suggests; "
            "if you know where it came from, load it with trusted=True"
        )


def check_visit_limit(model: Model, length: int) -> None:
    """Raise `FormatError` if learning `length` symbols would visit too many nodes."""
    visit_limit = BASE_VISIT_LIMIT + VISITS_PER_SYMBOL * length
    _check_resource_limit(length * get_max_depth(model), visit_limit)


def _check_model_size(file_size: int, model: Model, length: int) -> None:
    check_visit_limit(model, length)
    node_limit = BASE_NODE_LIMIT + NODES_PER_BYTE * file_size
    _check_resource_limit(model.learner.trie.node_count, node_limit)


def _encode_settings(rule: Any) -> dict[str, _SettingValue]:
    rule_type: Any = get_rule_type(rule.kind)
    if not attrs.has(rule_type) or rule.__class__ != rule_type:
        raise FormatError(f"cannot save the rule {rule!r}: it must be an attrs class with a kind")
    settings: dict[str, _SettingValue] = {}
    for name, value in attrs.asdict(rule).items():
        if not isinstance(value, Fraction | _SettingValue):
            raise FormatError(f"cannot save the rule {rule!r}: {name} is not a number or a string")
        settings[name] = str(value) if isinstance(value, Fraction) else value
    return settings


def _decode_rule(body: StateBody) -> Rule:
    rule_type = get_rule_type(body.rule)
    if rule_type is None:
        raise FormatError(
            f"the saved state has the rule {format_value(body.rule)}, from a newer ergocast "
            "or from a module that is not imported"
        )
    return rule_type(**body.settings)


def _decode_snapshot(body: StateBody) -> Snapshot:
    decompressor = zlib.decompressobj()
    history = decompressor.decompress(body.history, MAX_COMPRESSION_RATIO * len(body.history) + 1)
    if not decompressor.eof:
        raise ValueError("its history is truncated, or packed more tightly than the format allows")
    symbols = tuple(map(decode_symbol, body.symbols))
    symbol_by_code, codes = (GAP, BEGIN, *symbols), unpack_codes(history, len(symbols))
    context = None if body.context is None else FrozenContext(body.context, body.event_context)
    return Snapshot(
        rule=_decode_rule(body),
        window=body.window,
        declared=body.declared,
        symbols=symbols,
        history=history,
        events=decode_events(body.events, lambda position: symbol_by_code[codes[position]]),
        frozen_context=context,
        caches=body.caches,
        covariate_caches=body.covariate_caches,
    )
