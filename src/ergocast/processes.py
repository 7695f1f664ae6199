"""Stationary binary processes whose true next-symbol law is known.

Each is given as a filter: a belief about the past, the probability of a 1 under that
belief, and how a symbol changes it. Drawing every symbol with that probability gives
the stationary process itself, with the truth along the path at no extra cost.
"""

from __future__ import annotations

import abc
import math
import random
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import attrs

from .errors import SettingError, SymbolError, format_value, validate_integer, validate_proportion
from .rules.base import Rule
from .transitions import scan, start

__all__ = ["CoinMixture", "Even", "HiddenMarkov", "Markov", "Path", "Process", "Renewal"]

Belief = TypeVar("Belief")

MAX_MARKOV_ORDER = 8


@attrs.frozen(repr=False)
class Path:
    """Symbols, and in `truth[n]` the probability that a 1 follows `symbols[: n + 1]`."""

    symbols: bytes
    truth: Sequence[float]

    def errors(self, rule: str | Rule = "forward") -> Iterator[float]:
        """Yield the absolute error of the rule's probability of a 1, after each symbol."""
        estimates = scan(self.symbols, start((0, 1), rule=rule))
        return (abs(e[1] - truth) for e, truth in zip(estimates, self.truth, strict=True))

    def __repr__(self) -> str:
        return f"<Path of {len(self.symbols):,} symbols>"


class Process(abc.ABC, Generic[Belief]):
    """The base of the known processes."""

    __slots__ = ()

    @abc.abstractmethod
    def get_prior(self) -> Belief:
        """Return the belief before any symbol, from the stationary law."""

    @abc.abstractmethod
    def get_probability_of_one(self, belief: Belief) -> float:
        """Return the probability that the next symbol is 1."""

    @abc.abstractmethod
    def update_belief(self, belief: Belief, symbol: int) -> Belief:
        """Return the belief after one more symbol."""

    def draw(self, length: int, *, seed: int) -> Path:
        """Draw a path from the stationary process, with the true probabilities along it.

        Args:
            length: The number of symbols.
            seed: Equal seeds give equal paths.

        Example:
            >>> Even().draw(1000, seed=0)
            <Path of 1,000 symbols>
        """
        uniform = random.Random(validate_integer("seed", seed, 0)).random
        symbols, truth = bytearray(), array("d")
        belief = self.get_prior()
        probability = self.get_probability_of_one(belief)
        for _ in range(validate_integer("length", length, 0)):
            symbols.append(uniform() < probability)
            belief = self.update_belief(belief, symbols[-1])
            probability = self.get_probability_of_one(belief)
            truth.append(probability)
        return Path(bytes(symbols), truth)

    def truth(self, symbols: Iterable[int]) -> float:
        """Return the probability that a 1 follows these symbols."""
        belief = self.get_prior()
        for position, symbol in enumerate(symbols):
            if symbol not in (0, 1) or self.get_probability_of_one(belief) == 1 - symbol:
                raise SymbolError(symbol, position, "cannot occur there in this process")
            belief = self.update_belief(belief, int(symbol))
        return self.get_probability_of_one(belief)


def _create_probability_field(default: float) -> Any:
    def validate(_: object, field: attrs.Attribute[float], value: float) -> None:
        validate_proportion(field.name, value)

    return attrs.field(default=default, validator=validate)


def _convert_table(values: Iterable[float]) -> tuple[float, ...]:
    table = tuple(validate_proportion("each entry of the table", value) for value in values)
    if len(table) not in {1 << order for order in range(MAX_MARKOV_ORDER + 1)}:
        raise SettingError(
            f"the table needs 2**order entries, up to order {MAX_MARKOV_ORDER}, not {len(table)}"
        )
    return table


@attrs.frozen
class Markov(Process[int]):
    """A chain of order k. `table[i]` is P(1) after the block whose binary value is i."""

    table: tuple[float, ...] = attrs.field(default=(0.1, 0.7, 0.4, 0.9), converter=_convert_table)
    # A belief is the last k symbols, or all if there are fewer, in binary behind a leading 1.
    _probabilities: list[float] = attrs.field(init=False, repr=False, eq=False)

    @_probabilities.default
    def _compute_probabilities(self) -> list[float]:
        size = len(self.table)
        mass = [0.0] * size + _compute_stationary_weights(self.table)
        for block in reversed(range(1, size)):
            mass[block] = mass[2 * block] + mass[2 * block + 1]
        return [0.0, *(mass[2 * block + 1] / mass[block] for block in range(1, size)), *self.table]

    def get_prior(self) -> int:
        return 1

    def get_probability_of_one(self, belief: int) -> float:
        return self._probabilities[belief]

    def update_belief(self, belief: int, symbol: int) -> int:
        size, block = len(self.table), 2 * belief + symbol
        return block if block < size else size + block % size


def _compute_stationary_weights(table: tuple[float, ...]) -> list[float]:
    """Return the unnormalized stationary weights of the blocks, by eliminating states in turn."""
    size = len(table)
    transitions = [[0.0] * size for _ in table]
    for block, one in enumerate(table):
        transitions[block][2 * block % size] += 1 - one
        transitions[block][(2 * block + 1) % size] += one
    for last in reversed(range(1, size)):
        exit_probability = sum(transitions[last][:last])
        for row in transitions[:last]:
            row[last] /= exit_probability
            for other in range(last if row[last] else 0):
                row[other] += row[last] * transitions[last][other]
    weights = [1.0]
    for block in range(1, size):
        weights.append(sum(weight * transitions[i][block] for i, weight in enumerate(weights)))
    return weights


@attrs.frozen
class HiddenMarkov(Process[float]):
    """A hidden bit that sometimes flips, seen through noise. Its memory is infinite but fades."""

    flip: float = _create_probability_field(0.1)
    fidelity: float = _create_probability_field(0.8)

    def get_prior(self) -> float:
        return 0.5  # that the next hidden bit is 1

    def get_probability_of_one(self, belief: float) -> float:
        return belief * self.fidelity + (1 - belief) * (1 - self.fidelity)

    def update_belief(self, belief: float, symbol: int) -> float:
        one = self.get_probability_of_one(belief)
        hidden = belief * (self.fidelity / one if symbol else (1 - self.fidelity) / (1 - one))
        return self.flip + hidden * (1 - 2 * self.flip)


@attrs.frozen
class Renewal(Process[tuple[int, bool]]):
    """Ones with heavy-tailed gaps: after a zeros, P(1) is tail / (a + tail + 1)."""

    tail: float = 2.0

    def __attrs_post_init__(self) -> None:
        if not (isinstance(self.tail, int | float) and 1 < self.tail < math.inf):
            raise SettingError(f"tail must be above 1, not {format_value(self.tail)}")

    def get_prior(self) -> tuple[int, bool]:
        return 0, False  # the trailing zeros, and whether a 1 came before them

    def get_probability_of_one(self, belief: tuple[int, bool]) -> float:
        zeros, after_one = belief
        if after_one:
            return self.tail / (zeros + self.tail + 1)
        return (self.tail - 1) / (zeros + self.tail)

    def update_belief(self, belief: tuple[int, bool], symbol: int) -> tuple[int, bool]:
        return (0, True) if symbol else (belief[0] + 1, belief[1])


@attrs.frozen
class Even(Process[float]):
    """Ones come in pairs, which start with probability `pair`. No finite context suffices."""

    pair: float = _create_probability_field(0.5)

    def get_prior(self) -> float:
        return self.pair / (1 + self.pair)  # that a pair is half done

    def get_probability_of_one(self, belief: float) -> float:
        return belief + (1 - belief) * self.pair

    def update_belief(self, belief: float, symbol: int) -> float:
        return (1 - belief) * self.pair / self.get_probability_of_one(belief) if symbol else 0.0


@attrs.frozen
class CoinMixture(Process[float]):
    """One of two coins, picked once and flipped forever: stationary, but not ergodic."""

    first: float = _create_probability_field(0.2)
    second: float = _create_probability_field(0.8)
    chance_of_second: float = _create_probability_field(0.5)

    def get_prior(self) -> float:
        return math.log(self.chance_of_second / (1 - self.chance_of_second))  # its log odds

    def get_probability_of_one(self, belief: float) -> float:
        return self.first + (self.second - self.first) * (1 + math.tanh(belief / 2)) / 2

    def update_belief(self, belief: float, symbol: int) -> float:
        ratio = self.second / self.first if symbol else (1 - self.second) / (1 - self.first)
        return belief + math.log(ratio)
