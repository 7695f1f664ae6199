"""The immutable state that users hold."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any, Generic, TypeVar

from ._engine.batches import BATCH_SIZE
from ._engine.deferred import DeferredModel
from ._engine.event_state import attach_events
from ._engine.model import Model
from .errors import SettingError, format_value
from .estimate import Estimate
from .events import Item
from .markers import Marker
from .rules.base import Rule
from .rules.registry import format_rule

S = TypeVar("S")


class State(Generic[S]):
    """Settings and a history, as an immutable value. `start` creates the first one.

    States compare and hash by value, pickle, and are safe to share between
    threads. Keeping an old one costs only what differs from its descendants.

    Example:
        >>> import ergocast as ec
        >>> ec.fold("abab")
        <State forward, count=4, symbols=2>
    """

    __slots__ = ("_model",)

    def __init__(self, model: Model | DeferredModel) -> None:
        self._model = model

    def _get_model(self) -> Model:
        model = self._model
        if isinstance(model, DeferredModel):
            model = self._model = model.resolve()
        return model

    @property
    def estimate(self) -> Estimate[S]:
        """The forecast of the next symbol."""
        return Estimate(self, self._get_model())

    @property
    def alphabet(self) -> tuple[S, ...]:
        """The known symbols, in the order declared or first seen."""
        return self._get_model().alphabet.get_symbols()

    @property
    def declared(self) -> bool:
        """Whether the alphabet was declared, and so is closed."""
        return self._get_model().alphabet.is_declared

    @property
    def rule(self) -> Rule:
        """The rule, with its settings."""
        rule: Rule = self._get_model().settings.rule
        return rule

    @property
    def window(self) -> int | None:
        """The maximum number of symbols that the state keeps; None if it keeps all."""
        return self._get_model().settings.window or None

    @property
    def count(self) -> int:
        """The number of symbols learnt and kept. `END` counts; `BEGIN` and `GAP` do not."""
        return self._get_model().get_count()

    @property
    def frozen(self) -> bool:
        """Whether the state has stopped learning."""
        return self._get_model().frozen_context is not None

    @property
    def opening(self) -> Marker:
        """The marker to read before unrelated data: `BEGIN` if it learnt sequences, else `GAP`."""
        return Marker.BEGIN if self._get_model().has_sequences() else Marker.GAP

    def history(self) -> Iterator[Item[S]]:
        """Iterate over the items kept, oldest first, starting with `GAP` or `BEGIN`.

        An item whose time or covariates the rule used is an `Event`.
        """
        model = self._get_model()
        starts = range(0, model.learner.trie.history.size, BATCH_SIZE)
        symbols = chain.from_iterable(
            model.get_history(start, start + BATCH_SIZE) for start in starts
        )
        events = model.events.get_events()
        return attach_events(symbols, events) if events else symbols

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, State):
            return NotImplemented
        return self._get_model().equals(other._get_model())

    def __hash__(self) -> int:
        return self._get_model().compute_hash()

    def __reduce__(self) -> tuple[Any, ...]:
        from .serialization.snapshot import restore_state, take_snapshot  # imports this module

        return restore_state, (take_snapshot(self._get_model()),)

    def __copy__(self) -> State[S]:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> State[S]:
        return self

    def __repr__(self) -> str:
        alphabet_size = self._get_model().alphabet.size
        fields = [format_rule(self.rule), f"count={self.count}", f"symbols={alphabet_size}"]
        if self.window:
            fields.append(f"window={self.window}")
        if self.frozen:
            fields.append("frozen")
        return f"<State {', '.join(fields)}>"


def get_model(state: State[Any]) -> Model:
    """Return the model of a state. Raise `SettingError` if `state` is anything else."""
    if not isinstance(state, State):
        hint = ": use its .state" if isinstance(state, Estimate) else ""
        raise SettingError(f"state must be a State, not {format_value(state)}{hint}")
    return state._get_model()
