"""The pure functions that create states and their successors."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar, overload

from ._engine.batches import (
    BATCH_SIZE,
    SMALL_BATCH_SIZE,
    iterate,
    iterate_symbols,
    reduce_batches,
    split_batches,
)
from ._engine.deferred import DeferredModel, update_model
from ._engine.model import Model, Settings
from ._engine.updates import fold_model, step_model
from ._index.alphabet import OPEN_ALPHABET, Alphabet, declare_alphabet
from ._index.history import GAP_CODE, MAX_HISTORY_SIZE
from .errors import SettingError, SymbolError, validate_integer
from .estimate import Estimate
from .events import Event, Item
from .markers import Marker, delimit
from .rules.base import Rule
from .rules.forward.equations import find_recurrences
from .rules.registry import RULES, format_rule, resolve_rule
from .state import State, get_model

S = TypeVar("S")


@overload
def start(
    alphabet: None = None, *, rule: str | Rule = "forward", window: int | None = None
) -> State[Any]: ...
@overload
def start(
    alphabet: Iterable[Marker | S], *, rule: str | Rule = "forward", window: int | None = None
) -> State[S]: ...
def start(
    alphabet: Iterable[Marker | S] | None = None,
    *,
    rule: str | Rule = "forward",
    window: int | None = None,
) -> State[S]:
    """Create the empty state.

    Args:
        alphabet: The only symbols allowed, which must include `END` to accept it.
            By default any hashable value is a symbol.
        rule: A name in `RULES`, such as "forward" or "blend", or a `Rule`.
        window: Keep only the latest symbols: between half this many and this many.

    Returns:
        A state that has read nothing.

    Raises:
        SettingError: If an argument is invalid.
        SymbolError: If `alphabet` has a duplicate, or a value that cannot be a symbol.

    Example:
        >>> start("ACGT", rule="blend")
        <State blend, count=0, symbols=4>
    """
    if alphabet is None and isinstance(rule, str) and rule == "paper":
        raise SettingError("rule 'paper' needs a declared alphabet: start(alphabet, rule='paper')")
    settings = Settings(
        resolve_rule(rule),
        OPEN_ALPHABET if alphabet is None else _create_alphabet(alphabet),
        0 if window is None else validate_integer("window", window, 1, MAX_HISTORY_SIZE),
    )
    return State(settings.create_empty_model())


def _create_alphabet(symbols: Iterable[Any]) -> Alphabet:
    if isinstance(symbols, str) and symbols in RULES:
        raise SettingError(
            f"the first argument is the alphabet: write start(rule={symbols!r}) for the rule, "
            f"or start(list({symbols!r})) for its characters"
        )
    if isinstance(symbols, set | frozenset):
        symbols = sorted(symbols, key=repr)  # a set's own order depends on the hash seed
    return declare_alphabet(list(iterate(symbols, "alphabet")))


def step(state: State[S], symbol: Item[S]) -> tuple[State[S], Estimate[S]]:
    """Read one symbol.

    Args:
        state: The state before it, which is not changed.
        symbol: A symbol, marker or `Event`.

    Returns:
        The next state, and its estimate of the symbol after this one.

    Raises:
        SymbolError: If the state cannot read `symbol`.

    Example:
        >>> state, estimate = step(start("ab"), "a")
        >>> estimate.surprise, estimate["a"]
        (1.0, 0.75)
    """
    model = state._model if type(state) is State else None
    model = step_model(model if type(model) is Model else get_model(state), symbol)
    next_state: State[S] = State(model)
    return next_state, Estimate(next_state, model, state, symbol)


def update(state: State[S], symbol: Item[S]) -> State[S]:
    """Read one symbol, and return only the next state, as `functools.reduce` needs.

    Consecutive updates are learnt in one batch, when a result is first used.

    Args:
        state: The state before it, which is not changed.
        symbol: A symbol, marker or `Event`.

    Returns:
        The next state.

    Raises:
        SymbolError: If the state cannot read `symbol`.

    Example:
        >>> import functools
        >>> functools.reduce(update, "abab", start()).count
        4
    """
    model = state._model if type(state) is State else None
    deferred = model.defer(symbol) if type(model) is DeferredModel else None
    return State(update_model(get_model(state), symbol) if deferred is None else deferred)


@overload
def fold(symbols: Iterable[object], state: State[S]) -> State[S]: ...
@overload
def fold(symbols: Iterable[Event[S] | Marker], state: None = None) -> State[S]: ...
@overload
def fold(symbols: Iterable[Marker | S], state: State[S] | None = None) -> State[S]: ...
def fold(symbols: Iterable[Any], state: State[S] | None = None) -> State[S]:
    """Read many symbols. This equals `reduce(update, symbols, state)`, and is faster.

    Args:
        symbols: Any iterable of symbols, markers or events: a string, list, array or column.
        state: The state before them. The default is `start()`.

    Returns:
        The state after the last symbol.

    Raises:
        SymbolError: If the state cannot read a symbol.
        SettingError: If `symbols` is not a one-dimensional iterable, or is a string
            that the state knows as one symbol.

    Example:
        >>> fold("abracadabra").estimate.top(1)[0][0]
        'b'
    """
    state = start() if state is None else state
    model = get_model(state)
    # A window promises constant memory, so it reads little more than it keeps.
    batch_size = min(BATCH_SIZE, max(SMALL_BATCH_SIZE, state.window or BATCH_SIZE))
    result = reduce_batches(fold_model, split_batches(symbols, model, batch_size), model)
    return state if result is model else State(result)


def fold_sequences(
    sequences: Iterable[Iterable[object]], state: State[Any] | None = None, *, complete: bool = True
) -> State[Any]:
    """Read many sequences, each between `BEGIN` and `END`.

    Args:
        sequences: Iterables of symbols or events.
        state: The state before them. The default is `start()`.
        complete: False if the sequences may still continue, so that no `END` is learnt.

    Returns:
        The state after the last sequence.

    Raises:
        SymbolError: If the state cannot read a symbol, or a sequence is not iterable.

    Example:
        >>> fold_sequences([["open", "close"], ["open"]]).alphabet
        ('open', 'close', END)
    """
    state = start() if state is None else state
    model = get_model(state)
    checked_sequences = (
        iterate_symbols(sequence, model) if isinstance(sequence, Iterable) else sequence
        for sequence in iterate(sequences, "sequences")
    )
    return fold(delimit(checked_sequences, complete=complete), state)


@overload
def scan(symbols: Iterable[object], state: State[S]) -> Iterator[Estimate[S]]: ...
@overload
def scan(symbols: Iterable[Event[S] | Marker], state: None = None) -> Iterator[Estimate[S]]: ...
@overload
def scan(symbols: Iterable[Marker | S], state: State[S] | None = None) -> Iterator[Estimate[S]]: ...
def scan(symbols: Iterable[Any], state: State[S] | None = None) -> Iterator[Estimate[S]]:
    """Read symbols lazily, and yield the estimate **after** each.

    For the forecast before each symbol, aligned with the input, use `score_symbols`.

    Args:
        symbols: Any iterable of symbols, markers or events.
        state: The state before them. The default is `start()`.

    Returns:
        An iterator with one estimate for each item.

    Raises:
        SymbolError: During iteration, if the state cannot read a symbol.

    Example:
        >>> [estimate.surprise for estimate in scan("ab", start("ab"))]
        [1.0, 2.0]
    """
    state = start() if state is None else state
    return _generate_estimates(iterate_symbols(symbols, get_model(state)), state)


def _generate_estimates(items: Iterator[Item[S]], state: State[S]) -> Iterator[Estimate[S]]:
    model = get_model(state)
    for position, item in enumerate(items):
        try:
            model = step_model(model, item)
        except SymbolError as error:
            raise error.with_position(position) from None
        previous_state, state = state, State(model)
        yield Estimate(state, model, previous_state, item)


def freeze(state: State[S]) -> State[S]:
    """Return a state that follows its context but no longer learns.

    Args:
        state: The state whose knowledge and context to keep.

    Example:
        >>> fold("abc", freeze(fold("ab"))).count
        2
    """
    return State(get_model(state).freeze())


def merge(first: State[S], second: State[S]) -> State[S]:
    """Return the state that has read the history of `first`, a gap, and that of `second`.

    Args:
        first: The state with the earlier history.
        second: A state with the same settings.

    Raises:
        SettingError: If the settings differ, or either state is frozen.

    Example:
        >>> list(merge(fold("ab"), fold("c")).history())
        [GAP, 'a', 'b', GAP, 'c']
    """
    first_settings, second_settings = get_model(first).settings, get_model(second).settings
    if first.frozen or second.frozen:
        raise SettingError("a frozen state cannot be merged: merge first, and freeze the result")
    if first.rule != second.rule:
        rules = f"{format_rule(first.rule)} and {format_rule(second.rule)}"
        raise SettingError(f"cannot merge rules {rules}")
    if first.window != second.window:
        raise SettingError(f"cannot merge windows {first.window} and {second.window}")
    if first_settings.to_tuple() != second_settings.to_tuple():
        raise SettingError("cannot merge states whose declared alphabets differ")
    # Every history starts with a marker, which is the gap.
    return fold(second.history(), first)


def recurrences(state: State[Any], k: int) -> tuple[int, ...]:
    """Return how far back the last `k` symbols occurred before (τ₁ᵏ, τ₂ᵏ, …), nearest first.

    This scans the whole history. An occurrence that a gap separates from its
    successor is not listed.

    Args:
        state: The state whose history to search.
        k: The length of the block.

    Returns:
        The lags, counted in learnt symbols.

    Raises:
        SettingError: If `k` is below 1, or longer than the context of a frozen state.

    Example:
        >>> recurrences(fold("abracadabra"), 1)
        (3, 5, 7, 10)
    """
    model, k = get_model(state), validate_integer("k", k, 1)
    context, length = model.get_context(), model.learner.get_context_length()
    if state.frozen and k > length:
        raise SettingError(f"k is {k}, but a frozen state keeps only its last {length} symbols")
    if k > context.size:
        return ()
    block = context.get_suffix(k)
    if block.size < k or block.get_recent(k) == GAP_CODE:
        return ()
    return tuple(find_recurrences(model.learner.trie.history, block, k))
