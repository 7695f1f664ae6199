"""A keyed state as plain data, which holds the base state only once."""

from __future__ import annotations

from typing import Any

import attrs

from ..serialization.snapshot import FrozenContext, pack_context, unpack_context
from ..state import State, get_model
from ._branches import AnyState, Branch, Context, get_branch_state, replay_branch
from ._entries import Entry, create_entry_map
from .state import KeyedSettings, KeyedState
from .transitions import start_keyed


@attrs.frozen
class KeySnapshot:
    key: Any
    time: float | None
    #: The key's items; or its context, if the base is frozen; or else its whole state.
    content: list[Any] | FrozenContext | AnyState


@attrs.frozen
class KeyedSnapshot:
    base: AnyState
    settings: KeyedSettings
    time: float | None
    keys: list[KeySnapshot]  # the longest idle first


def take_keyed_snapshot(keyed: KeyedState[Any]) -> KeyedSnapshot:
    keys = [
        KeySnapshot(key, entry.time, _get_content(entry.branch, keyed.base))
        for key, entry in keyed._entries.sort_by_step()
    ]
    return KeyedSnapshot(keyed.base, keyed._settings, keyed.time, keys)


def restore_keyed(snapshot: KeyedSnapshot) -> KeyedState[Any]:
    keyed: KeyedState[Any] = start_keyed(snapshot.base, **attrs.asdict(snapshot.settings))
    pairs = [
        (saved.key, Entry(_restore_branch(saved.content, keyed), step_index, saved.time))
        for step_index, saved in enumerate(snapshot.keys)
    ]
    return attrs.evolve(
        keyed, entries=create_entry_map(pairs), step_count=len(pairs), time=snapshot.time
    )


def _get_content(branch: Branch, base: AnyState) -> list[Any] | FrozenContext | AnyState:
    if branch.items is not None:
        return branch.items.to_list()
    state = get_branch_state(branch, base)
    return pack_context(get_model(state)) if isinstance(state, State) and state.frozen else state


def _restore_branch(
    content: list[Any] | FrozenContext | AnyState, keyed: KeyedState[Any]
) -> Branch:
    if isinstance(content, list):
        return replay_branch(keyed._initial_branch, keyed.base, content)
    if isinstance(content, FrozenContext):
        return Branch(Context(State(unpack_context(content, get_model(keyed.base)))), None)
    return Branch(content, None)
