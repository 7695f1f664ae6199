"""The value that holds every live key."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar, cast

import attrs
from pyrsistent import pmap

from ..errors import SettingError, format_value, validate_integer
from ._branches import AnyState, Branch, get_branch_state
from ._entries import Entry, EntryMap

if TYPE_CHECKING:
    from pyrsistent.typing import PMap

StateT = TypeVar("StateT", bound=AnyState)

DEFAULT_MAX_KEYS = 100_000


class ReleasedKey(NamedTuple):
    """A key that is no longer live, with its last state."""

    key: Any
    reason: Literal["end", "idle", "max_keys", "request"]
    state: Any


@attrs.frozen
class KeyedSettings:
    shared: bool
    continues: bool
    max_keys: int
    idle_timeout: float | None


def create_settings(
    shared: bool, continues: bool, max_keys: int, idle_timeout: float | None
) -> KeyedSettings:
    if idle_timeout is not None:
        if not (hasattr(idle_timeout, "__float__") and 0 < idle_timeout < math.inf):
            text = format_value(idle_timeout)
            raise SettingError(f"idle_timeout must be a positive number of seconds, not {text}")
        idle_timeout = float(idle_timeout)
    max_keys = validate_integer("max_keys", max_keys, 1)
    return KeyedSettings(bool(shared), bool(continues), max_keys, idle_timeout)


class IdleQueue(NamedTuple):
    """The entries in the order of their latest steps, at some earlier time.

    An entry that has stepped since is skipped: it is newer than all that remain.
    So a step never updates the queue, which is rebuilt only when it is used up.
    """

    entries: tuple[tuple[Any, int, float | None], ...] = ()  # key, step index, time
    start: int = 0

    def get_key(self) -> Any:
        return self.entries[self.start][0]

    def is_after(self, deadline: float) -> bool:
        """Return whether the first entry is known to be no older than `deadline`."""
        time = self.entries[self.start][2] if self.entries else None
        return time is not None and time >= deadline


@attrs.frozen(eq=False, repr=False)
class KeyedState(Generic[StateT]):
    """Many live sequences as one immutable value. `start_keyed` creates the first.

    It compares and hashes by value, pickles, and `dumps` saves it.

    Example:
        >>> import ergocast as ec
        >>> keyed, estimate = ec.step_keyed(ec.start_keyed(), "host-1", "boot")
        >>> keyed.states["host-1"].count
        1
    """

    #: The state from which new keys start. With `shared`, it has learnt the released sequences.
    base: StateT
    _settings: KeyedSettings
    _initial_branch: Branch
    _entries: EntryMap
    _queue: IdleQueue
    _step_count: int
    #: The latest time given so far, in seconds; None if there was none.
    time: float | None
    #: The keys that the call which returned this state released, the longest idle first.
    released: tuple[ReleasedKey, ...]

    @property
    def shared(self) -> bool:
        """Whether one common state learns each sequence when it is released."""
        return self._settings.shared

    @property
    def max_keys(self) -> int:
        """The maximum number of live keys."""
        return self._settings.max_keys

    @property
    def idle_timeout(self) -> float | None:
        """The seconds without an item after which a key is released."""
        return self._settings.idle_timeout

    @property
    def key_count(self) -> int:
        """The number of live keys."""
        return len(self._entries)

    @functools.cached_property
    def states(self) -> PMap[Any, StateT]:
        """The state of each live key. Building the map takes a pass over all keys."""
        return pmap(
            {key: self._get_entry_state(entry) for key, entry in self._entries.sort_by_step()}
        )

    def get_state(self, key: Hashable) -> StateT:
        """Return the state of `key`, or the state in which it would start if it is not live."""
        entry = self._entries.get(key)
        branch = self._initial_branch if entry is None else entry.branch
        return cast(StateT, get_branch_state(branch, self.base))

    def list_keys(self) -> list[Any]:
        """Return the live keys, the longest idle first."""
        return [key for key, _ in self._entries.sort_by_step()]

    def with_limits(self, *, max_keys: int, idle_timeout: float | None) -> KeyedState[StateT]:
        """Return the same keys under other limits, which apply from the next step."""
        settings = create_settings(self.shared, self._settings.continues, max_keys, idle_timeout)
        return attrs.evolve(self, settings=settings)

    def _get_entry_state(self, entry: Entry) -> StateT:
        return cast(StateT, get_branch_state(entry.branch, self.base))

    def _describe_entries(self) -> list[tuple[Any, ...]]:
        return [
            (key, entry.time, self._get_identity(entry.branch))
            for key, entry in self._entries.sort_by_step()
        ]

    def _get_identity(self, branch: Branch) -> object:
        if self.shared and branch.items is not None:
            return branch.items.to_list()  # all of them are yet to be learnt
        return get_branch_state(branch, self.base)

    def __contains__(self, key: Hashable) -> bool:
        return self._entries.get(key) is not None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, KeyedState):
            return NotImplemented
        return (self._settings, self.time, self.base) == (
            other._settings,
            other.time,
            other.base,
        ) and self._describe_entries() == other._describe_entries()

    def __hash__(self) -> int:
        return hash((self._settings, self.time, self.base, frozenset(self.states.items())))

    def __reduce__(self) -> tuple[Any, ...]:
        from .snapshot import restore_keyed, take_keyed_snapshot  # imports this module

        return restore_keyed, (take_keyed_snapshot(self),)

    def __repr__(self) -> str:
        shared = ", shared" if self.shared else ""
        return f"<KeyedState keys={self.key_count}{shared}, base={self.base!r}>"
