"""The pure functions that create keyed states and their successors."""

from __future__ import annotations

from collections.abc import Hashable
from datetime import date
from typing import Any, TypeVar, overload

from ..errors import SettingError
from ..estimate import Estimate
from ..events import Event, Item
from ..numeric import NumericEstimate, NumericState, Reading
from ..state import State, get_model
from ..transitions import start
from ._branches import create_initial_branch
from ._entries import create_entry_map
from .evolver import KeyedEvolver
from .state import DEFAULT_MAX_KEYS, IdleQueue, KeyedState, StateT, create_settings

S = TypeVar("S")


@overload
def start_keyed(
    state: None = None,
    *,
    shared: bool = False,
    max_keys: int = DEFAULT_MAX_KEYS,
    idle_timeout: float | None = None,
    continues: bool = False,
) -> KeyedState[State[Any]]: ...
@overload
def start_keyed(
    state: StateT,
    *,
    shared: bool = False,
    max_keys: int = DEFAULT_MAX_KEYS,
    idle_timeout: float | None = None,
    continues: bool = False,
) -> KeyedState[StateT]: ...
def start_keyed(
    state: Any = None,
    *,
    shared: bool = False,
    max_keys: int = DEFAULT_MAX_KEYS,
    idle_timeout: float | None = None,
    continues: bool = False,
) -> KeyedState[Any]:
    """Create a keyed state with no live keys.

    Args:
        state: The symbolic or numeric state of which each key is a branch. The
            default is `start()`.
        shared: If true, a key learns nothing by itself, and one common state learns
            each sequence when it is released. Only `END` is learnt as an end.
        max_keys: One more live key than this releases the longest idle one.
        idle_timeout: Release a key after this many seconds without an item. Time
            is that of the events, or of the `time` argument of `step_keyed`.
        continues: Start each key at the end of the state's history, and not after
            `state.opening`.

    Returns:
        A keyed state whose `base` is `state`.

    Raises:
        SettingError: If an argument is invalid, or `shared` is used with a numeric
            state or with `continues`.

    Example:
        >>> start_keyed(shared=True)
        <KeyedState keys=0, shared, base=<State forward, count=0, symbols=0>>
    """
    base = start() if state is None else state
    if not isinstance(base, NumericState):
        get_model(base)
    if shared and (continues or isinstance(base, NumericState)):
        raise SettingError("`shared` needs a state over symbols, and excludes `continues`")
    settings = create_settings(shared, continues, max_keys, idle_timeout)
    initial_branch = create_initial_branch(base, shared, continues)
    return KeyedState(
        base, settings, initial_branch, create_entry_map([]), IdleQueue(), 0, None, ()
    )


@overload
def step_keyed(
    keyed_state: KeyedState[State[S]],
    key: Hashable,
    symbol: Item[S],
    *,
    time: float | date | None = None,
) -> tuple[KeyedState[State[S]], Estimate[S]]: ...
@overload
def step_keyed(
    keyed_state: KeyedState[NumericState],
    key: Hashable,
    symbol: Reading,
    *,
    time: float | date | None = None,
) -> tuple[KeyedState[NumericState], NumericEstimate]: ...
def step_keyed(
    keyed_state: KeyedState[Any], key: Hashable, symbol: Any, *, time: float | date | None = None
) -> tuple[KeyedState[Any], Any]:
    """Read one symbol of one key. `END` releases the key.

    Args:
        keyed_state: The keyed state before it, which is not changed.
        key: Any hashable value but NaN. One that is not live starts a new sequence.
        symbol: A symbol, marker or `Event`; for a numeric state, a reading.
        time: The current time, for `idle_timeout`. The default is the event's time.

    Returns:
        The next keyed state, whose `released` lists the keys that this step released,
        and the estimate of the key's next symbol.

    Raises:
        SymbolError: If the key's state cannot read `symbol`.
        SettingError: If `key` or `time` is invalid.

    Example:
        >>> from ergocast import END
        >>> keyed = start_keyed(shared=True)
        >>> for key, symbol in [("A", "open"), ("B", "open"), ("A", END)]:
        ...     keyed, estimate = step_keyed(keyed, key, symbol)
        >>> keyed.list_keys(), keyed.base.alphabet
        (['B'], ('open', END))
    """
    evolver = KeyedEvolver(keyed_state)
    estimate = evolver.step(key, symbol, None if time is None else Event(None, time=time).time)
    return evolver.get_keyed_state(), estimate


def expire_keys(keyed_state: KeyedState[StateT], time: float | date) -> KeyedState[StateT]:
    """Advance the time without reading a symbol, and release the keys that are then idle.

    Args:
        keyed_state: The keyed state, which is not changed.
        time: Seconds, or a `datetime`. Time never goes back.

    Returns:
        The keyed state whose `released` lists the expired keys.

    Example:
        >>> keyed, _ = step_keyed(start_keyed(idle_timeout=60), "A", "open", time=0)
        >>> [(key, reason) for key, reason, state in expire_keys(keyed, 61).released]
        [('A', 'idle')]
    """
    evolver = KeyedEvolver(keyed_state)
    evolver.advance_time(Event(None, time=time).time)
    return evolver.get_keyed_state()


def release_key(keyed_state: KeyedState[StateT], key: Hashable) -> KeyedState[StateT]:
    """Release a live key without reading `END`, as a timeout would.

    Raises:
        KeyError: If `key` is not live.

    Example:
        >>> keyed, _ = step_keyed(start_keyed(), "A", "open")
        >>> release_key(keyed, "A").key_count
        0
    """
    evolver = KeyedEvolver(keyed_state)
    evolver.advance_time(None)
    evolver.release(key, "request")
    return evolver.get_keyed_state()
