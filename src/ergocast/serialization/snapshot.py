"""A model as plain data, from which pickles and files rebuild it."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Callable
from typing import Any

import attrs

from .._engine.batches import BATCH_SIZE
from .._engine.event_state import attach_events
from .._engine.model import Model, Settings
from .._engine.updates import read_batch
from .._index.alphabet import OPEN_ALPHABET, declare_alphabet
from .._index.history import FIRST_SYMBOL_CODE, History, create_context
from .._index.table import create_owner
from ..events import Event
from ..markers import BEGIN, GAP
from ..rules.base import Rule
from ..rules.covariates.serialization import (
    dump_covariate_model,
    restore_covariate_model,
    restore_event_context,
)
from ..rules.forward.learner import ForwardLearner
from ..state import State

#: Called with a partly restored model and the length of its full history. It may raise to abort.
ResourceCheck = Callable[[Model, int], None]


@attrs.frozen
class FrozenContext:
    codes: bytes  # packed like a history
    event_context: Any  # from `EventContext.to_builtins`, or None


@attrs.frozen
class Snapshot:
    rule: Rule
    window: int  # 0 for none
    declared: bool
    symbols: tuple[Any, ...]
    history: bytes  # little-endian codes, as narrow as the alphabet allows
    events: dict[int, Event[Any]]  # by position in the history
    frozen_context: FrozenContext | None
    # One entry for the model, and one for its successor if it has one.
    caches: list[bytes]
    covariate_caches: list[bytes]


def take_snapshot(model: Model) -> Snapshot:
    history, alphabet = model.learner.trie.history, model.alphabet
    events = model.events.get_events()
    items = attach_events(model.get_history(0, history.size), events) if events else ()
    generations = [model] if model.successor_model is None else [model, model.successor_model]
    return Snapshot(
        rule=model.settings.rule,
        window=model.settings.window,
        declared=alphabet.is_declared,
        symbols=alphabet.get_symbols(),
        history=_pack_codes(history, alphabet.size),
        events={position: item for position, item in enumerate(items) if type(item) is Event},
        frozen_context=None if model.frozen_context is None else pack_context(model),
        caches=[each.learner.dump_cache() for each in generations],
        covariate_caches=[
            dump_covariate_model(each.events.covariate_model) for each in generations
        ],
    )


def restore_state(snapshot: Snapshot, check_resources: ResourceCheck | None = None) -> State[Any]:
    """Rebuild the state from its caches or, if they are invalid, by learning its history."""
    indexed_model = _replay_history(snapshot, True, check_resources)
    model = _restore_caches(indexed_model, snapshot, 0)
    if model is None:
        model = _replay_history(snapshot, False, check_resources)
    context = snapshot.frozen_context
    return State(model if context is None else unpack_context(context, model))


def get_max_depth(model: Model) -> int:
    """Return a bound on the depth of the trie, however much more the model learns."""
    learner = model.learner
    is_growing = isinstance(learner, ForwardLearner)
    return int(learner.get_context_length() if is_growing else learner.get_depth())


def pack_context(model: Model) -> FrozenContext:
    """Return the context of a frozen model."""
    event_context = model.events.context
    codes = _pack_codes(model.get_context(), model.alphabet.size)
    return FrozenContext(codes, None if event_context is None else event_context.to_builtins())


def unpack_context(context: FrozenContext, model: Model) -> Model:
    """Return `model`, frozen at a packed context."""
    alphabet_size = int(model.alphabet.size)
    codes = unpack_codes(context.codes, alphabet_size).tolist()
    if max(codes, default=0) >= FIRST_SYMBOL_CODE + alphabet_size:
        raise ValueError("its context has a code outside the alphabet")
    data = context.event_context
    event_context = None if data is None else restore_event_context(data, alphabet_size)
    return model.with_context(create_context(codes), event_context)


def unpack_codes(packed: bytes, alphabet_size: int) -> array[int]:
    return _swap_if_big_endian(array(_get_type_code(alphabet_size), packed))


def _replay_history(
    snapshot: Snapshot, index_only: bool, check_resources: ResourceCheck | None
) -> Model:
    alphabet = declare_alphabet(list(snapshot.symbols)) if snapshot.declared else OPEN_ALPHABET
    model = Settings(snapshot.rule, alphabet, snapshot.window).create_empty_model()
    symbol_by_code = (GAP, BEGIN, *snapshot.symbols)
    codes = unpack_codes(snapshot.history, len(snapshot.symbols))
    owner, start = create_owner(), 0
    while start < len(codes):
        if check_resources is not None:
            check_resources(model, len(codes))
        # A symbol adds at most one node per order, so no batch gets far past the check.
        stop = start + max(BATCH_SIZE // get_max_depth(model), min(start, BATCH_SIZE))
        items = [symbol_by_code[code] for code in codes[start:stop]]
        if snapshot.events:
            items = [snapshot.events.get(index, item) for index, item in enumerate(items, start)]
        model = read_batch(model, items, owner, index_only)
        start = stop
    return model


def _restore_caches(model: Model, snapshot: Snapshot, generation: int) -> Model | None:
    """Complete a model that was only indexed. Return None if a cache is missing or invalid."""
    if generation >= len(snapshot.caches):
        return None
    learner = model.learner.restore_cache(snapshot.caches[generation])
    events, successor = model.events, model.successor_model
    if events.log is not None:
        if generation >= len(snapshot.covariate_caches):
            return None
        cache = snapshot.covariate_caches[generation]
        covariate_model = restore_covariate_model(cache, model.alphabet.size)
        if covariate_model is None:
            return None
        events = events.with_covariate_model(covariate_model)
    # A frozen model has no successor, so it saved no cache for one.
    if successor is not None and snapshot.frozen_context is None:
        successor = _restore_caches(successor, snapshot, generation + 1)
        if successor is None:
            return None
    if learner is None:
        return None
    return Model(model.settings, model.alphabet, learner, events, successor, None)


def _get_type_code(alphabet_size: int) -> str:
    code_count = FIRST_SYMBOL_CODE + alphabet_size
    return "B" if code_count <= 1 << 8 else "H" if code_count <= 1 << 16 else "I"


def _pack_codes(history: History, alphabet_size: int) -> bytes:
    codes = array(_get_type_code(alphabet_size), iter(history.get_range(0, history.size)))
    return _swap_if_big_endian(codes).tobytes()


def _swap_if_big_endian(codes: array[int]) -> array[int]:
    if sys.byteorder == "big":
        codes.byteswap()
    return codes
