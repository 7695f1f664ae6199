"""Distributions over the next symbol."""

from __future__ import annotations

import heapq
import html
import math
import operator
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, ValuesView
from typing import TYPE_CHECKING, Any, TypeVar

from ._engine.model import Model
from ._engine.ranking import find_top_symbols
from ._index.history import FIRST_SYMBOL_CODE
from .errors import SettingError, format_value, validate_integer
from .events import Item, get_symbol
from .markers import END, Marker
from .rules.forward.intervals import compute_interval
from .rules.forward.settings import Forward
from .rules.registry import format_rule

if TYPE_CHECKING:
    from .state import State

S = TypeVar("S")


class Distribution(Mapping[S, float]):
    """A read-only mapping from symbols to probabilities.

    Args:
        probabilities: The probability of each symbol.

    Example:
        >>> Distribution({"a": 0.25, "b": 0.75}).top(1)
        [('b', 0.75)]
    """

    __slots__ = ("_probabilities",)

    def __init__(self, probabilities: Mapping[S, float]) -> None:
        self._probabilities: dict[Any, float] = dict(probabilities)

    def to_dict(self) -> dict[S, float]:
        """Return the whole distribution, in the alphabet's order."""
        return dict(self._probabilities)

    def top(self, k: int = 1, *, exclude: Iterable[S | Marker] = ()) -> list[tuple[S, float]]:
        """Return the most probable symbols. Ties go to the symbol that was known first.

        Args:
            k: How many to return, at most.
            exclude: Symbols to omit, such as `[END]`. The others are not renormalized.

        Returns:
            `(symbol, probability)` pairs, the most probable first.

        Raises:
            SettingError: If `k` is negative, or `exclude` is one symbol and not a collection.
        """
        k = k if type(k) is int and k >= 0 else validate_integer("k", k, 0)
        if type(exclude) is tuple and not exclude:
            return self._find_top(k)
        if not isinstance(exclude, Iterable) or (
            isinstance(exclude, str) and len(exclude) > 1 and exclude in self
        ):
            raise SettingError(f"exclude must be a collection: pass [{format_value(exclude)}]")
        excluded = set(exclude)
        return [pair for pair in self._find_top(k + len(excluded)) if pair[0] not in excluded][:k]

    def _find_top(self, k: int) -> list[tuple[S, float]]:
        return heapq.nlargest(k, self.items(), key=operator.itemgetter(1))

    def expect(self, g: Callable[[S], float] | Mapping[S, float]) -> float:
        """Return the mean of `g` over the next symbol (gₙ), given that a known symbol comes.

        Args:
            g: A function or mapping from symbols to numbers. `END` is omitted from
                the mean, unless `g` is a mapping that contains it.

        Returns:
            The mean, or 0 if there is no estimate, as in equation (4).

        Raises:
            SettingError: If `g` has no value for a possible symbol.
        """
        masses = {symbol: p for symbol, p in self.items() if p > 0}
        if not (isinstance(g, Mapping) and END in g):
            masses = {symbol: p for symbol, p in masses.items() if symbol is not END}
        get_value = g.__getitem__ if isinstance(g, Mapping) else g
        try:
            total = math.fsum(p * get_value(symbol) for symbol, p in masses.items())
        except KeyError as error:
            raise SettingError(f"g has no value for {error}") from error
        return total / math.fsum(masses.values()) if masses else 0.0

    def items(self) -> ItemsView[S, float]:
        """Return each known symbol with its probability."""
        return self.to_dict().items()

    def values(self) -> ValuesView[float]:
        """Return the probabilities, in the alphabet's order."""
        return self.to_dict().values()

    def __getitem__(self, symbol: S | Marker) -> float:
        return self._probabilities[symbol]

    def __iter__(self) -> Iterator[S]:
        return iter(self._probabilities)

    def __len__(self) -> int:
        return len(self._probabilities)

    def _format_top(self) -> str:
        entries = [f"{format_value(symbol)}: {p:.3g}" for symbol, p in self.top(3)]
        if len(self) > len(entries):
            entries.append("...")
        return f"{{{', '.join(entries)}}}"

    def __repr__(self) -> str:
        return f"<Distribution {self._format_top()}>"


class Estimate(Distribution[S]):
    """The forecast of the next symbol, as a mapping from each known symbol to its probability.

    Everything is computed on demand. The probabilities and `unseen` sum to 1,
    except that an unsmoothed rule gives all zeros at order 0.

    Example:
        >>> import ergocast as ec
        >>> estimate = ec.fold("abab").estimate
        >>> round(estimate["a"], 2), estimate.context
        (0.67, ('a', 'b'))
    """

    __slots__ = ("_item", "_model", "_previous_state", "_state")

    def __init__(
        self,
        state: State[S],
        model: Model,
        previous_state: State[S] | None = None,
        item: Item[S] | None = None,
    ) -> None:
        self._state = state
        self._model = model
        self._previous_state = previous_state
        self._item = item

    @property
    def state(self) -> State[S]:
        """The state to continue from."""
        return self._state

    @property
    def symbol(self) -> S | Marker | None:
        """The symbol just read; None on `state.estimate`."""
        symbol: S | Marker | None = get_symbol(self._item)
        return symbol

    @property
    def surprise(self) -> float | None:
        """The cost of `symbol` in bits, under the forecast before it.

        A new symbol costs the surprise of `unseen`, plus `NEW_SYMBOL_BITS`. It is
        None on `state.estimate`, and after `BEGIN` or `GAP`, which are not forecast.
        """
        if self._previous_state is None:
            return None
        return self._previous_state._get_model().compute_surprise(get_symbol(self._item))

    @property
    def unseen(self) -> float:
        """The total probability of the symbols that are not known yet."""
        return self._model.forecast().unseen

    @property
    def context(self) -> tuple[S | Marker, ...]:
        """The block that the forecast is based on, oldest symbol first."""
        return self._model.get_recent_symbols(self.order)

    @property
    def order(self) -> int:
        """The length of the context (κ)."""
        return self._model.forecast().order

    @property
    def occurrences(self) -> int:
        """How often the context has occurred before (λ); 0 at order 0."""
        return self._model.forecast().occurrences

    @property
    def entropy(self) -> float:
        """The forecast's entropy in bits, with all unseen symbols as one outcome."""
        return 0.0 - math.fsum(p * math.log2(p) for p in (*self.values(), self.unseen) if p > 0)

    def to_dict(self) -> dict[S, float]:
        """Return the whole distribution, in the alphabet's order."""
        return self._model.compute_probabilities()

    def _find_top(self, k: int) -> list[tuple[S, float]]:
        return find_top_symbols(self._model, min(k, self._model.alphabet.size))

    def interval(
        self, symbol: S | Marker, level: float = 0.95, *, conservative: bool = False
    ) -> tuple[float, float]:
        """Return a confidence interval for a probability, which covers sampling error only.

        Args:
            symbol: A known symbol.
            level: The confidence level.
            conservative: Use wider bounds that hold at any length, in place of Wilson's.

        Returns:
            The lower and upper bound. Neither covers the bias of too short a context.

        Raises:
            SettingError: If the rule is not a `Forward` rule, or `level` is out of range.
            KeyError: If `symbol` is not known.
        """
        rule = self._model.settings.rule
        if not isinstance(rule, Forward):
            raise SettingError(f"interval needs a Forward rule, not {format_rule(rule)}")
        matches = self._model.forecast().matches
        count = matches.get_count(self._get_code(symbol))
        return compute_interval(count, matches.total, self.order, level, conservative)

    def _get_code(self, symbol: S | Marker) -> int:
        code = self._model.alphabet.get_code(symbol)
        if code < FIRST_SYMBOL_CODE:
            raise KeyError(symbol)
        return code

    def __getitem__(self, symbol: S | Marker) -> float:
        return self._model.forecast().compute_probability(self._get_code(symbol))

    def __iter__(self) -> Iterator[S]:
        return iter(self._model.alphabet.get_symbols())

    def __len__(self) -> int:
        return self._model.alphabet.size

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_estimate, (self._state, self._previous_state, self._item)

    def __repr__(self) -> str:
        return (
            f"<Estimate {self._format_top()}, order={self.order}, occurrences={self.occurrences}>"
        )

    def _repr_html_(self) -> str:
        rows = [(_escape_html(symbol), p) for symbol, p in self.top(10)]
        if self.unseen > 0:
            rows.append(("<i>a new symbol</i>", self.unseen))
        body = "".join(f"<tr><td>{label}</td><td>{p:.1%}</td></tr>" for label, p in rows)
        context = " → ".join(map(_escape_html, self.context))
        caption = f"After {context}, seen {self.occurrences:,} times" if context else "No context"
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{caption}</caption>'
            f"<tr><th>next</th><th>probability</th></tr>{body}</table>"
        )


def _escape_html(value: object) -> str:
    # Notebooks typeset whatever lies between two dollar signs in one text node.
    return html.escape(str(value)).replace("$", "<span>$</span>")


def _unpickle_estimate(state: State[S], previous_state: State[S] | None, item: Any) -> Estimate[S]:
    return Estimate(state, state._get_model(), previous_state, item)
