"""Updates that are buffered, and learnt in one batch when the model is needed.

A chain of `update` calls appends to one shared list, of which each state holds
a prefix. A branch that finds its slot taken learns its prefix and starts a new list.
"""

from __future__ import annotations

from typing import Any, Final, final

from mypy_extensions import i64, mypyc_attr

from .._index.alphabet import MAX_SYMBOLS, UNKNOWN_CODE
from .model import Model
from .updates import fold_model, step_model

# Below this many symbols, inserting them one by one is faster than sorting a batch.
MIN_BATCH_LENGTH: Final = 8


@final
class _Buffer:
    def __init__(self, model: Model) -> None:
        self.base_model: Final = model
        self.symbols: Final[list[Any]] = []
        capacity = min(model.learner.get_max_deferred_count(), MAX_SYMBOLS - model.alphabet.size)
        window = model.settings.window
        self._capacity: Final[i64] = min(capacity, window) if window else capacity
        self._model_by_length: dict[int, Model] | None = None

    def append(self, length: i64, symbol: object) -> bool:
        """Try to make `symbol` the item after the first `length`. Return whether it is."""
        if length >= self._capacity or not self._is_valid(symbol):
            return False
        if len(self.symbols) == length:
            self.symbols.append(symbol)
        # Another branch or thread may have taken the slot.
        return self.symbols[length] is symbol

    def _is_valid(self, symbol: object) -> bool:
        """Return True only if learning `symbol` cannot fail, since errors must not be deferred."""
        alphabet = self.base_model.alphabet
        if not alphabet.is_declared and (type(symbol) is str or type(symbol) is int):
            return True
        return alphabet.get_code(symbol) != UNKNOWN_CODE

    def resolve(self, length: i64) -> Model:
        """Return the model after the first `length` symbols."""
        models = self._model_by_length
        if models is None:
            self._model_by_length = {0: self.base_model}
            return self._learn(self.base_model, 0, length)
        # Several prefixes are in use. Memoizing those at the binary prefixes of `length`
        # keeps the total time near linear, in whatever order they are resolved.
        model = models.get(length)
        if model is None:
            start = length & length - 1
            model = models[length] = self._learn(self.resolve(start), start, length)
        return model

    def _learn(self, model: Model, start: i64, stop: i64) -> Model:
        if stop - start >= MIN_BATCH_LENGTH:
            return fold_model(model, self.symbols[start:stop])
        for index in range(start, stop):
            model = step_model(model, self.symbols[index])
        return model


@final
@mypyc_attr(free_list_len=1)
class DeferredModel:
    def __init__(self, buffer: _Buffer, length: i64) -> None:
        self._buffer: Final = buffer
        self._length: Final = length

    def defer(self, symbol: object) -> DeferredModel | None:
        """Return the deferred model after `symbol`, or None if it cannot be buffered."""
        if self._buffer.append(self._length, symbol):
            return DeferredModel(self._buffer, self._length + 1)
        return None

    def resolve(self) -> Model:
        return self._buffer.resolve(self._length)


def update_model(model: Model, item: object) -> Model | DeferredModel:
    """Return the model after `item`, deferred unless it will probably be needed at once."""
    if model.frozen_context is None and not model.has_forecast():
        deferred = DeferredModel(_Buffer(model), 0).defer(item)
        if deferred is not None:
            return deferred
    return step_model(model, item)
