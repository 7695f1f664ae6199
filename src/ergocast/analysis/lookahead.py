"""Forecasts of several steps.

All of them treat the state as frozen, since a hypothetical symbol is not evidence.
They draw only known symbols, and they stop at `END`. The times and covariates of
future events are unknown, so a future symbol is read as a plain symbol: the blend
then keeps only the covariates that are constant within a sequence.
"""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, overload

import attrs

from .._engine.batches import iterate_symbols
from .._engine.rollout import (
    DEFAULT_PARTICLE_COUNT,
    ForecastRollout,
    accumulate_masses,
    compute_known_distribution,
    draw_index,
)
from .._engine.updates import step_model
from .._index.alphabet import UNKNOWN_CODE
from .._index.history import FIRST_SYMBOL_CODE
from ..errors import SettingError, format_value, validate_integer
from ..estimate import Distribution
from ..events import Item
from ..markers import BEGIN, END, GAP, Marker
from ..state import State, get_model
from ..transitions import freeze, scan

S = TypeVar("S")

MAX_STEPS = 1_000_000
MAX_PARTICLE_COUNT = 1_000_000


@attrs.frozen
class Outlook(Sequence[Distribution[S]]):
    """The `Distribution` of each of the next symbols, in order: the result of `ahead`."""

    _steps: tuple[Distribution[S], ...]
    #: A bound on the standard error of each probability; 0 if they are exact.
    error: float

    @overload
    def __getitem__(self, index: int) -> Distribution[S]: ...
    @overload
    def __getitem__(self, index: slice) -> Outlook[S]: ...
    def __getitem__(self, index: int | slice) -> Distribution[S] | Outlook[S]:
        if isinstance(index, slice):
            return Outlook(self._steps[index], self.error)
        return self._steps[index]

    def __len__(self) -> int:
        return len(self._steps)

    def __repr__(self) -> str:
        return f"<Outlook steps={len(self)}, error={self.error:.2g}>"


class Chance(float):
    """A probability: the result of `chance`."""

    __slots__ = ("error",)
    #: A bound on its standard error; 0 if it is exact.
    error: float

    def __new__(cls, value: float, error: float = 0.0) -> Chance:
        instance = super().__new__(cls, value)
        instance.error = error
        return instance

    def __repr__(self) -> str:
        text = float.__repr__(self)
        return f"{text} ± {self.error:.2g}" if self.error else text


def ahead(
    state: State[S], steps: int, *, seed: int = 0, particle_count: int = DEFAULT_PARTICLE_COUNT
) -> Outlook[S]:
    """Return the distribution of each of the next symbols. An ended future stays on `END`.

    Args:
        state: The model, and the context to start from.
        steps: How many symbols to forecast.
        seed: Selects the futures, if there are too many contexts for an exact result.
        particle_count: How many futures are then sampled. Time is proportional to it.

    Returns:
        A distribution for each step, with `top` and `expect`.

    Raises:
        SettingError: If an argument is out of range.

    Example:
        >>> import ergocast as ec
        >>> [step.top()[0][0] for step in ahead(ec.fold("abc" * 9), 4)]
        ['a', 'b', 'c', 'a']
    """
    steps = validate_integer("steps", steps, 0, MAX_STEPS)
    rollout = _start_rollout(state, UNKNOWN_CODE, particle_count, seed)
    marginals = (rollout.advance(step == steps - 1) for step in range(steps))
    distributions = tuple(
        Distribution(dict(zip(state.alphabet, marginal, strict=True))) for marginal in marginals
    )
    return Outlook(distributions, rollout.error)


def chance(
    state: State[S],
    symbol: S | Marker,
    *,
    within: int,
    seed: int = 0,
    particle_count: int = DEFAULT_PARTICLE_COUNT,
) -> Chance:
    """Return the probability that `symbol` occurs soon, before the sequence ends.

    Args:
        state: The model, and the context to start from.
        symbol: A symbol, or `END`. An unknown symbol has probability 0.
        within: How many of the next steps count.
        seed: As in `ahead`.
        particle_count: As in `ahead`.

    Returns:
        A float with a bound on its sampling error.

    Raises:
        SettingError: If `symbol` is `BEGIN` or `GAP`, or an argument is out of range.
        SymbolError: If `symbol` is not in the declared alphabet.

    Example:
        >>> import ergocast as ec
        >>> chance(ec.start("ab"), "a", within=2)
        0.75
    """
    alphabet, within = get_model(state).alphabet, validate_integer("within", within, 0, MAX_STEPS)
    if symbol is BEGIN or symbol is GAP:
        raise SettingError(f"symbol must not be {format_value(symbol)}, which is never forecast")
    target_code = alphabet.get_code(symbol)
    rollout = _start_rollout(state, target_code, particle_count, seed)
    if target_code == UNKNOWN_CODE:
        alphabet.validate_new_symbol(symbol, 0)
        return Chance(0.0)
    for step in range(within):
        rollout.advance(step == within - 1)
    return Chance(min(1.0, rollout.stopped_masses[target_code - FIRST_SYMBOL_CODE]), rollout.error)


def probability(state: State[S], symbols: Iterable[Item[S]]) -> float:
    """Return the probability that exactly these symbols come next, among known symbols.

    Args:
        state: The model, and the context that the symbols follow.
        symbols: Symbols, markers or events. Only `BEGIN` or `GAP` can follow `END`.

    Returns:
        The probability: 0 if a symbol is unknown. For long input, see `compute_log_probability`.

    Raises:
        SettingError: If `symbols` is a string that is itself a known symbol.
        SymbolError: If the state cannot read a symbol.

    Example:
        >>> import ergocast as ec
        >>> probability(ec.start(["sun", "rain"]), ["sun", "sun"])
        0.25
    """
    previous = freeze(state).estimate
    result = 1.0
    for estimate in scan(iterate_symbols(symbols, get_model(state)), previous.state):
        symbol: Any = estimate.symbol
        if symbol is not BEGIN and symbol is not GAP:
            is_possible = symbol in previous and previous.symbol is not END
            result *= previous[symbol] / (1.0 - previous.unseen) if is_possible else 0.0
        previous = estimate
    return result


def sample(state: State[S], length: int, *, seed: int) -> list[S | Marker]:
    """Draw one future.

    Args:
        state: The model, and the context to start from.
        length: The most symbols to draw.
        seed: The same seed gives the same future.

    Returns:
        `length` symbols, or fewer if the last is `END`. No other marker occurs.

    Raises:
        SettingError: If an argument is out of range, or the state has no estimate.

    Example:
        >>> import ergocast as ec
        >>> sample(ec.fold_sequences(["ab"] * 500), 5, seed=0)
        ['a', 'b', END]
    """
    model, generator = get_model(state).freeze(), _create_generator(seed)
    length = validate_integer("length", length, 0)
    future: list[S | Marker] = []
    while len(future) < length and not (future and future[-1] is END):
        masses = compute_known_distribution(model)
        if accumulate_masses(masses) == 0.0:
            cause = "an unsmoothed rule has no estimate" if state.count else "nothing is learnt"
            raise SettingError(f"cannot sample the symbol at position {len(future)}: {cause}")
        future.append(state.alphabet[draw_index(masses, generator.random())])
        model = step_model(model, future[-1])
    return future


def _start_rollout(
    state: State[S], target_code: int, particle_count: int, seed: int
) -> ForecastRollout:
    particle_count = validate_integer("particle_count", particle_count, 1, MAX_PARTICLE_COUNT)
    draw_uniform = _create_generator(seed).random
    return ForecastRollout(get_model(state), target_code, particle_count, draw_uniform)


def _create_generator(seed: int) -> random.Random:
    return random.Random(validate_integer("seed", seed, 0))
