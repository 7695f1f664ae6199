"""The transitions of a keyed state, on a private mutable copy.

Changed entries wait in a dict, so a run of steps updates the persistent map once for each key.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Generic, Literal

from ..errors import SettingError, format_value
from ..events import Event
from ..markers import BEGIN, END
from ..transitions import fold, freeze
from ._branches import Branch, Context, fold_state, get_branch_state, step_branch
from ._entries import Entry, create_entry_map
from .state import IdleQueue, KeyedState, ReleasedKey, StateT


class KeyedEvolver(Generic[StateT]):
    """Steps a `KeyedState` many times, faster than `step_keyed`. It is not thread-safe.

    Args:
        keyed_state: The keyed state to start from, which is not changed.

    Example:
        >>> import ergocast as ec
        >>> evolver = KeyedEvolver(ec.start_keyed())
        >>> estimates = [evolver.step(key, "open") for key in "ABA"]
        >>> evolver.get_keyed_state().list_keys()
        ['B', 'A']
    """

    def __init__(self, keyed_state: KeyedState[StateT]) -> None:
        if not isinstance(keyed_state, KeyedState):
            raise SettingError(f"keyed_state must be a KeyedState, not {format_value(keyed_state)}")
        self._base: Any = keyed_state.base
        self._settings, self._initial_branch = keyed_state._settings, keyed_state._initial_branch
        self._entries, self._queue = keyed_state._entries, keyed_state._queue
        self._step_count, self._time = keyed_state._step_count, keyed_state.time
        self._changed_entries: dict[Any, Entry] = {}
        self._added_keys: set[Any] = set()  # the changed keys that `_entries` lacks
        #: The keys released since the latest `step` began, the longest idle first.
        self.released: list[ReleasedKey] = []

    def get_keyed_state(self) -> KeyedState[StateT]:
        """Return the current value. Later steps do not change it."""
        self._store_changes()
        return KeyedState(
            self._base,
            self._settings,
            self._initial_branch,
            self._entries,
            self._queue,
            self._step_count,
            self._time,
            tuple(self.released),
        )

    def step(self, key: Hashable, symbol: Any, time: float | None = None) -> Any:
        """Read one symbol of one key as `step_keyed` does, and return the key's estimate."""
        if type(key) is not str:
            _validate_key(key)
        self.released = []
        is_event = type(symbol) is Event
        if time is None and is_event:
            time = symbol.time
        if time is not None or self._time is not None:
            self.advance_time(time)
        is_end = (symbol.symbol if is_event else symbol) is END
        entry = self._changed_entries.get(key) or self._entries.get(key)
        if entry is None and not is_end:
            self._enforce_max_keys()
        branch = self._initial_branch if entry is None else entry.branch
        branch, estimate = step_branch(branch, self._base, symbol)
        self._set_branch(key, branch, entry is None)
        if is_end:
            self.release(key, "end")
        return estimate

    def resume(self, key: Hashable, items: Iterable[Any]) -> None:
        """Start `key` after the first `items` of a sequence, which the base has already learnt.

        Learning them again would count them twice, so the key only follows the base.
        """
        if self._settings.shared:
            raise SettingError("`shared` would learn the open cases again with `continues`")
        state = fold([BEGIN, *items], freeze(self._base))
        self._enforce_max_keys()
        self._set_branch(key, Branch(Context(state), None), True)

    def advance_time(self, time: float | None) -> None:
        """Advance to `time` if that is later, and release the keys that are then idle."""
        if time is not None and self._time is None:
            # Keys that were read before any time was known have been idle since now.
            self._store_changes()
            pairs = self._entries.sort_by_step()
            entries = [(key, Entry(entry.branch, entry.step_index, time)) for key, entry in pairs]
            self._entries, self._queue = create_entry_map(entries), IdleQueue()
        if time is not None and (self._time is None or time > self._time):
            self._time = time
        if self._time is None or self._settings.idle_timeout is None:
            return
        deadline = self._time - self._settings.idle_timeout
        # Even a stale queue bounds the time of every key from below.
        while not self._queue.is_after(deadline) and self._count_keys():
            self._refresh_queue()
            if not self._queue.is_after(deadline):
                self.release(self._queue.get_key(), "idle")

    def release(self, key: Any, reason: Literal["end", "idle", "max_keys", "request"]) -> None:
        """Release a live key. Raise `KeyError` for any other."""
        entry = self._changed_entries.pop(key, None) or self._entries.get(key)
        if entry is None:
            raise KeyError(key)
        if key in self._added_keys:
            self._added_keys.remove(key)
        else:
            self._entries = self._entries.remove(key)
        branch = entry.branch
        self.released.append(ReleasedKey(key, reason, get_branch_state(branch, self._base)))
        if self._settings.shared and branch.items is not None:
            self._base = fold_state([BEGIN, *branch.items.to_list()], self._base)

    def _set_branch(self, key: Hashable, branch: Branch, is_new: bool) -> None:
        if is_new:
            self._added_keys.add(key)
        self._changed_entries[key] = Entry(branch, self._step_count, self._time)
        self._step_count += 1

    def _count_keys(self) -> int:
        return len(self._entries) + len(self._added_keys)

    def _enforce_max_keys(self) -> None:
        """Release the longest idle keys, until one more is within the limit."""
        while self._count_keys() >= self._settings.max_keys:
            self._refresh_queue()
            self.release(self._queue.get_key(), "max_keys")

    def _store_changes(self) -> None:
        for key, entry in self._changed_entries.items():
            self._entries = self._entries.set(key, entry)
        self._changed_entries.clear()
        self._added_keys.clear()

    def _refresh_queue(self) -> None:
        """Make the queue start at the longest idle key."""
        queued, start_index = self._queue
        for index in range(start_index, len(queued)):
            key, step_index, _ = queued[index]
            entry = self._changed_entries.get(key) or self._entries.get(key)
            if entry is not None and entry.step_index == step_index:
                self._queue = IdleQueue(queued, index)
                return
        self._store_changes()
        pairs = self._entries.sort_by_step()
        self._queue = IdleQueue(tuple((key, entry.step_index, entry.time) for key, entry in pairs))


def _validate_key(key: Any) -> None:
    try:
        is_valid = hash(key) is not None and bool(key == key)
    except TypeError:
        is_valid = False
    if not is_valid:
        raise SettingError(f"key must be hashable and not missing, not {format_value(key)}")
