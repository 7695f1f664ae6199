"""What a keyed state keeps for one key.

A key that learns keeps a whole state. A key that only follows a model (a frozen
or shared one) keeps its context alone, and is attached to the current model at
each step, so it never keeps an old version of a shared model alive.
"""

from __future__ import annotations

from itertools import chain
from typing import Any, Final, TypeAlias, final

from mypy_extensions import i64

from .._engine.model import Model
from ..markers import BEGIN
from ..numeric.state import NumericState
from ..numeric.transitions import fold as fold_readings, step as step_reading
from ..state import State, get_model
from ..transitions import fold, freeze, step, update

AnyState: TypeAlias = State[Any] | NumericState

ITEM_CHUNK_SIZE: Final = 32
MIN_FROZEN_ITEM_LIMIT: Final = 4096


@final
class ItemLog:
    """A persistent list of the items that a key has read, in chunks, newest chunk first."""

    def __init__(self, length: i64, chunk: tuple[Any, ...], previous: ItemLog | None) -> None:
        self.length: Final = length
        self.chunk: Final = chunk
        self.previous: Final = previous

    def append(self, item: Any) -> ItemLog:
        if len(self.chunk) == ITEM_CHUNK_SIZE:
            return ItemLog(self.length + 1, (item,), self)
        return ItemLog(self.length + 1, self.chunk + (item,), self.previous)  # noqa: RUF005

    def to_list(self) -> list[Any]:
        chunks: list[tuple[Any, ...]] = []
        log: ItemLog | None = self
        while log is not None:
            chunks.append(log.chunk)
            log = log.previous
        return list(chain.from_iterable(chunks[::-1]))


NO_ITEMS: Final = ItemLog(0, (), None)


@final
class Context:
    def __init__(self, state: State[Any]) -> None:
        model = get_model(state)
        self.codes: Final = model.get_context()
        self.event_context: Final = model.events.context
        self.alphabet: Final = model.alphabet  # in which `codes` are valid


@final
class Branch:
    def __init__(self, position: AnyState | Context, items: ItemLog | None) -> None:
        self.position: Final = position
        # Replaying these on the initial state gives `position`. None if that is not needed.
        self.items: Final = items


def create_initial_branch(base: AnyState, shared: bool, continues: bool) -> Branch:
    """Return the branch of a key that has read nothing."""
    if shared:
        assert isinstance(base, State)
        return Branch(Context(_start_sequence(base)), None if base.frozen else NO_ITEMS)
    state = base if continues else fold_state([base.opening], base)
    if isinstance(state, State) and state.frozen:
        return Branch(Context(state), None)
    return Branch(state, NO_ITEMS)


def get_branch_state(branch: Branch, base: AnyState) -> AnyState:
    context = branch.position
    if not isinstance(context, Context):
        return context
    assert isinstance(base, State)
    model = get_model(base)
    if context.alphabet is not model.alphabet and branch.items is not None:
        # The shared model has gained symbols, or a window has renumbered them.
        return fold(branch.items.to_list(), _start_sequence(base))
    events = model.events
    if context.event_context is not events.context:
        events = events.with_context(context.event_context)
    return State(Model(model.settings, model.alphabet, model.learner, events, None, context.codes))


def step_branch(branch: Branch, base: AnyState, item: Any) -> tuple[Branch, Any]:
    """Return the branch after `item`, and its estimate."""
    state, items = get_branch_state(branch, base), branch.items
    if items is not None:
        items = items.append(item)
    estimate: Any
    if isinstance(state, State):
        state, estimate = step(state, item)
        if isinstance(branch.position, Context):
            return Branch(Context(state), items), estimate
    else:
        state, estimate = step_reading(state, item)
    if items is not None and len(items.chunk) == ITEM_CHUNK_SIZE and _is_outgrown(items, state):
        items = None
    return Branch(state, items), estimate


def replay_branch(initial_branch: Branch, base: AnyState, items: list[Any]) -> Branch:
    """Return the branch after `items`, as `step_branch` would."""
    state = fold_state(items, get_branch_state(initial_branch, base))
    log = NO_ITEMS
    for item in items:
        log = log.append(item)
    if isinstance(state, State) and isinstance(initial_branch.position, Context):
        return Branch(Context(state), log)
    return Branch(state, log)


def fold_state(items: list[Any], state: AnyState) -> AnyState:
    return fold(items, state) if isinstance(state, State) else fold_readings(items, state)


def _start_sequence(base: State[Any]) -> State[Any]:
    return update(freeze(base), BEGIN)


def _is_outgrown(items: ItemLog, state: AnyState) -> bool:
    """Return whether a state of bounded size is now smaller than its items."""
    if state.frozen:
        return items.length > max(state.count, MIN_FROZEN_ITEM_LIMIT)
    return state.window is not None and items.length > state.window
