"""The successors of a model, for one item or a batch. An item is a symbol, marker or event.

A window needs no deletion. Past half of it, a successor model starts to learn
beside the current one, and replaces it when the window is full. The switch
depends only on the count, so a model is still a function of the history it keeps.

Every function takes an `owner` (see `_index.table`). A caller that passes the
same one again lets the new model overwrite the previous one.
"""

from __future__ import annotations

from typing import Any, Final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from .._index.alphabet import UNKNOWN_CODE
from .._index.history import BEGIN_CODE, FIRST_SYMBOL_CODE, GAP_CODE
from .._index.preemption import PREEMPTION_MASK, yield_to_interpreter
from .._index.table import create_owner
from ..errors import SymbolError
from ..events import Event
from ..markers import BEGIN, END, GAP
from .event_state import NO_EVENTS
from .model import Model
from .ranking import update_frequent_codes

# mypyc resolves an imported name at each use, but a final name of its own module only once.
_EVENT_TYPE: Final[object] = Event
_GAP: Final[object] = GAP
_BEGIN: Final[object] = BEGIN
_END: Final[object] = END

# A loop whose iterations take microseconds yields when `position & ITEM_MASK` is all ones.
ITEM_MASK: Final = 127


def step_model(model: Model, item: object) -> Model:
    try:
        return read_item(model, item, create_owner())
    except SymbolError as error:
        raise error.with_position(model.get_count()) from None


def fold_model(model: Model, items: list[Any] | bytes) -> Model:
    return read_batch(model, items, create_owner(), False)


def read_item(model: Model, item: object, owner: i64) -> Model:
    """Return the model after one item. A `SymbolError` has position 0."""
    if model.frozen_context is not None:
        return _follow_item(model, item)
    if model.settings.window and not _is_skipped(item):
        model = _advance_window(model)
    return _learn_item(model, item, owner)


def read_batch(model: Model, items: list[Any] | bytes, owner: i64, index_only: bool) -> Model:
    """Return the model after `items`. With `index_only`, see `Learner.rebuild_index`."""
    if model.frozen_context is not None:
        return _follow_batch(model, items)
    if model.settings.window:
        return _learn_windowed(model, items, owner, index_only)
    return _learn_batch(model, items, owner, index_only)


def extract_symbol(item: Any) -> object:
    return item.symbol if type(item) is _EVENT_TYPE else item


def _extract_event(model: Model, item: Any, position: i64) -> Event[Any] | None:
    """Return `item` if it has a time or covariates that the rule uses."""
    if type(item) is not _EVENT_TYPE:
        return None
    if model.settings.uses_events:
        return item if item.time is not None or item.covariate_names else None
    if item.covariate_names:
        reason = "has covariates, which only the blend uses: start with rule='blend'"
        raise SymbolError(item.symbol, position, reason)
    return None


def _contains_event(items: list[Any] | bytes) -> bool:
    if isinstance(items, list):
        for item in items:
            if type(item) is _EVENT_TYPE:
                return True
    return False


def _is_skipped(item: object) -> bool:
    """Return whether the item is a marker that is not counted."""
    symbol = extract_symbol(item)
    return symbol is _GAP or symbol is _BEGIN


def _learn_item(model: Model, item: object, owner: i64) -> Model:
    symbol, event = extract_symbol(item), _extract_event(model, item, 0)
    alphabet, events = model.alphabet, model.events
    code = alphabet.get_code(symbol)
    if code == UNKNOWN_CODE:
        code = FIRST_SYMBOL_CODE + alphabet.size
        alphabet = alphabet.add(symbol, 0, owner)
    if event is not None or events is not NO_EVENTS:
        correction = model.get_correction() if code >= FIRST_SYMBOL_CODE else None
        if correction is not None:
            events = events.with_covariate_model(correction.learn(code, owner))
        events = events.record(code, event, symbol is _END, model.get_count())
    learner = model.learner.learn_code(code, owner)
    if symbol is _END:
        learner = learner.learn_code(BEGIN_CODE, owner)
    if len(model.learner.frequent_codes) > 0:
        learner.frequent_codes = update_frequent_codes(
            model.learner.frequent_codes, learner.trie.root, code
        )
    successor = model.successor_model
    if successor is not None:
        successor = _learn_item(successor, item, owner)
    return Model(model.settings, alphabet, learner, events, successor, None)


def _learn_batch(model: Model, items: list[Any] | bytes, owner: i64, index_only: bool) -> Model:
    symbols, events = items, model.events
    if events is not NO_EVENTS or _contains_event(items):
        if model.settings.uses_events and not index_only:
            return _read_each(model, items, owner)
        symbols = _extract_symbols(model, items)
    alphabet, codes = model.alphabet.encode(symbols)
    if symbols is not items and model.settings.uses_events:
        count = model.get_count()
        for item in items:
            code = alphabet.get_code(extract_symbol(item))
            event = _extract_event(model, item, 0)
            events = events.record(code, event, code == alphabet.end_code, count)
            count += i64(code >= FIRST_SYMBOL_CODE)
    if index_only:
        learner = model.learner.rebuild_index(codes, owner)
    else:
        learner = model.learner.learn(codes, owner)
    successor = model.successor_model
    if successor is not None:
        successor = _learn_batch(successor, items, owner, index_only)
    return Model(model.settings, alphabet, learner, events, successor, None)


def _extract_symbols(model: Model, items: list[Any] | bytes) -> list[Any]:
    symbols: list[Any] = []
    for position in range(i64(len(items))):
        _extract_event(model, items[position], position)
        symbols.append(extract_symbol(items[position]))
        if position & PREEMPTION_MASK == PREEMPTION_MASK:
            yield_to_interpreter()
    return symbols


def _read_each(model: Model, items: list[Any] | bytes, owner: i64) -> Model:
    for position in range(i64(len(items))):
        try:
            model = read_item(model, items[position], owner)
        except SymbolError as error:
            raise error.with_position(position) from None
        if position & ITEM_MASK == ITEM_MASK:
            yield_to_interpreter()
    return model


def _follow_item(model: Model, item: object) -> Model:
    symbol, event = extract_symbol(item), _extract_event(model, item, 0)
    code, events = model.alphabet.get_code(symbol), model.events
    context_code = _get_context_code(model, symbol, code, 0)
    if event is not None or events.context is not None:
        events = events.follow(code, event, symbol is _END)
    context = model.get_context().shift(context_code, model.learner.get_context_length())
    return Model(model.settings, model.alphabet, model.learner, events, None, context)


def _follow_batch(model: Model, items: list[Any] | bytes) -> Model:
    if model.events.context is not None or _contains_event(items):
        return _read_each(model, items, create_owner())
    codes = vec[i32](capacity=len(items))
    for position in range(i64(len(items))):
        symbol = items[position]
        code = _get_context_code(model, symbol, model.alphabet.get_code(symbol), position)
        codes = append(codes, i32(code))
        if position & PREEMPTION_MASK == PREEMPTION_MASK:
            yield_to_interpreter()
    return model.with_context(model.get_context().extend(codes), None)


def _get_context_code(model: Model, symbol: object, code: i64, position: i64) -> i64:
    """Return the code that `symbol` leaves in the context of a frozen model."""
    if code == UNKNOWN_CODE:
        model.alphabet.validate_new_symbol(symbol, position)
        code = GAP_CODE  # no learnt block contains this symbol
    return i64(BEGIN_CODE) if symbol is _END else code


def _learn_windowed(model: Model, items: list[Any] | bytes, owner: i64, index_only: bool) -> Model:
    window = model.settings.window
    start: i64 = 0
    while start < len(items):
        if not _is_skipped(items[start]):
            model = _advance_window(model)
        limit = window // 2 + 1 if model.successor_model is None else window
        stop = start + max(1, limit - model.get_count())
        try:
            model = _learn_batch(model, items[start:stop], owner, index_only)
        except SymbolError as error:
            raise error.with_position(start + error.position) from None
        start = stop
        yield_to_interpreter()
    return model


def _advance_window(model: Model) -> Model:
    """Return the model that should learn the next symbol."""
    window, successor = model.settings.window, model.successor_model
    if successor is None and model.get_count() == window // 2 + 1:
        successor = _create_successor(model)
        model = Model(model.settings, model.alphabet, model.learner, model.events, successor, None)
    return successor if successor is not None and model.get_count() == window else model


def _create_successor(model: Model) -> Model:
    """Return an empty model that has read the marker, if any, that `model` read last."""
    successor, log = model.settings.create_empty_model(), model.events.log
    if log is not None and log.index == 2 * model.get_count():
        return _learn_item(successor, log.event, create_owner())
    if model.get_context().get_recent(1) == BEGIN_CODE:
        return _learn_item(successor, BEGIN, create_owner())
    return successor
