"""Upgrades of states that were loaded from earlier format versions."""

from typing import Any

from ..state import State, get_model


def migrate_version_1(state: State[Any]) -> State[Any]:
    """Extend the context of a state that was frozen at the end of its history.

    Version 1 kept only as many codes as the trie is deep, and the blend now matches more.
    """
    model = get_model(state)
    history = model.learner.trie.history
    context = model.get_context()
    if state.frozen and context.equals(history.get_suffix(model.learner.get_depth())):
        return State(model.with_context(history, None))
    return state
