"""The saved forms of numeric and keyed states, and the choice among all three forms."""

from typing import Any

import msgspec

from .._index.alphabet import convert_to_builtin
from ..keyed import KeyedState
from ..keyed.snapshot import KeyedSnapshot, KeySnapshot, restore_keyed, take_keyed_snapshot
from ..keyed.state import KeyedSettings
from ..numeric import NumericState, snapshot as numeric_snapshot
from ..state import State, get_model
from .items import ItemList, decode_items, encode_items
from .snapshot import FrozenContext
from .state_body import StateBody, check_visit_limit, decode_state, encode_state
from .symbols import decode_symbol, encode_symbol


class NumericBody(msgspec.Struct, tag_field="kind", tag="numeric", forbid_unknown_fields=True):
    data: bytes
    sections: dict[str, bytes]


class _KeyBody(msgspec.Struct, array_like=True, omit_defaults=True):
    """Exactly one of the last three fields is set."""

    key: Any
    time: float | None
    items: ItemList | None = None
    context: FrozenContext | None = None
    state: StateBody | NumericBody | None = None


class KeyedBody(msgspec.Struct, tag_field="kind", tag="keyed", forbid_unknown_fields=True):
    base: StateBody | NumericBody
    settings: KeyedSettings
    time: float | None
    keys: list[_KeyBody]
    sections: dict[str, bytes]


Body = StateBody | NumericBody | KeyedBody


def encode_body(state: Any, sections: dict[str, bytes]) -> Body:
    if not isinstance(state, KeyedState):
        return _encode_single(state, sections)
    snapshot = take_keyed_snapshot(state)
    keys = list(map(_encode_key, snapshot.keys))
    base = _encode_single(snapshot.base, {})
    return KeyedBody(base, snapshot.settings, snapshot.time, keys, sections)


def decode_body(body: Body, untrusted_size: int | None) -> Any:
    """Invert `encode_body`. With `untrusted_size`, the file's size, the cost is bounded by it."""
    if isinstance(body, StateBody):
        return decode_state(body, untrusted_size)
    if isinstance(body, NumericBody):
        return numeric_snapshot.decode_state(body.data)
    base = decode_body(body.base, untrusted_size)
    if untrusted_size is not None and isinstance(base, State):
        # Each key may have its own copy of a path, or its own state.
        check_visit_limit(get_model(base), untrusted_size if body.keys else 0)
    keys = [_decode_key(key_body, body.base, untrusted_size) for key_body in body.keys]
    return restore_keyed(KeyedSnapshot(base, body.settings, body.time, keys))


def _encode_single(state: Any, sections: dict[str, bytes]) -> StateBody | NumericBody:
    if isinstance(state, NumericState):
        return NumericBody(numeric_snapshot.encode_state(state), sections)
    return encode_state(state, sections)


def _encode_key(saved: KeySnapshot) -> _KeyBody:
    key = encode_symbol(convert_to_builtin(saved.key), "key")
    if isinstance(saved.content, list):
        return _KeyBody(key, saved.time, items=encode_items(saved.content))
    if isinstance(saved.content, FrozenContext):
        return _KeyBody(key, saved.time, context=saved.content)
    return _KeyBody(key, saved.time, state=_encode_single(saved.content, {}))


def _decode_key(
    body: _KeyBody, base: StateBody | NumericBody, untrusted_size: int | None
) -> KeySnapshot:
    key = decode_symbol(body.key)
    if body.items is not None:
        return KeySnapshot(key, body.time, decode_items(body.items))
    if body.context is not None:
        return KeySnapshot(key, body.time, body.context)
    if body.state is None or _get_rule(body.state) != _get_rule(base):
        raise ValueError("a key has no state, or one with another rule than the base")
    return KeySnapshot(key, body.time, decode_body(body.state, untrusted_size))


def _get_rule(body: StateBody | NumericBody) -> object:
    return (body.rule, body.settings) if isinstance(body, StateBody) else None
