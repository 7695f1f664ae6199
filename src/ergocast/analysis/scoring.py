"""How well a state forecasts some symbols."""

import math
from collections.abc import Iterable
from typing import Any, Generic, TypeVar, overload

import attrs

from .._engine.batches import SMALL_BATCH_SIZE, reduce_batches, split_batches
from .._engine.model import LN_2
from .._engine.scorer import MetricScorer, Scorer
from ..events import Event
from ..markers import Marker
from ..state import State, get_model
from ..transitions import start

S = TypeVar("S")


@attrs.frozen
class Score(Generic[S]):
    """Means over the symbols scored; NaN if there were none."""

    #: The log-loss, in bits a symbol: the mean `surprise`. Infinite if any was `impossible`.
    bits: float
    #: The squared error, summed over the alphabet and one outcome for new symbols: from 0 to 2.
    brier: float
    #: How often the most probable symbol came.
    accuracy: float
    #: The number of symbols scored.
    count: int
    #: How many of them had probability 0, as they can under an unsmoothed rule.
    impossible: int
    #: How many of them were not known, and so also paid `NEW_SYMBOL_BITS`.
    new_symbols: int
    #: The state after the last symbol.
    state: State[S] = attrs.field(repr=False)
    #: Pairs of a count and the mean bits up to it.
    curve: tuple[tuple[int, float], ...] = attrs.field(repr=False)
    #: By tenths of the top probability: its mean, the proportion of hits, and the count.
    calibration: tuple[tuple[float, float, int], ...] = attrs.field(repr=False)


@overload
def score(symbols: Iterable[object], state: State[S]) -> Score[S]: ...
@overload
def score(symbols: Iterable[Event[S] | Marker], state: None = None) -> Score[S]: ...
@overload
def score(symbols: Iterable[Marker | S], state: State[S] | None = None) -> Score[S]: ...
def score(symbols: Iterable[Any], state: State[S] | None = None) -> Score[S]:
    """Forecast each symbol and then learn it. A frozen state only forecasts.

    Args:
        symbols: Any iterable of symbols, markers or events.
        state: The state before them. The default is `start()`.

    Returns:
        The log-loss and other metrics, and the state after the last symbol.

    Raises:
        SymbolError: If the state cannot read a symbol.

    Example:
        >>> score("ab", start("ab")).bits
        1.5
    """
    scorer = MetricScorer(get_model(start() if state is None else state))
    run_scorer(scorer, symbols)
    return build_score(scorer)


def build_score(scorer: MetricScorer) -> Score[Any]:
    count = int(scorer.count) or math.nan
    sums = list(scorer.calibration)
    bins = zip(sums[::3], sums[1::3], sums[2::3], strict=True)
    return Score(
        bits=scorer.total_bits / count,
        brier=scorer.total_brier / count,
        accuracy=int(scorer.hit_count) / count,
        count=scorer.count,
        impossible=scorer.impossible_count,
        new_symbols=scorer.new_symbol_count,
        state=State(scorer.model),
        curve=tuple(scorer.curve),
        calibration=tuple((top / n, hits / n, int(n)) for top, hits, n in bins if n),
    )


def compute_log_probability(state: State[Any], symbols: Iterable[object]) -> float:
    """Return the natural logarithm of the probability that exactly these symbols come next.

    The state is treated as frozen. Each new symbol costs `NEW_SYMBOL_BITS` on top
    of `unseen`, so results are comparable between states with different alphabets.

    Args:
        state: The model, and the context that the symbols follow.
        symbols: Any iterable of symbols, markers or events.

    Returns:
        A number of at most 0. It is finite unless the rule is unsmoothed.

    Raises:
        SymbolError: If the state cannot read a symbol.

    Example:
        >>> round(compute_log_probability(start("ab"), "abba"), 3)
        -2.773
    """
    scorer = Scorer(get_model(state).freeze())
    run_scorer(scorer, symbols)
    return 0.0 - scorer.total_bits * LN_2


def run_scorer(scorer: Scorer, symbols: Iterable[Any]) -> None:
    reduce_batches(Scorer.read, split_batches(symbols, scorer.model, SMALL_BATCH_SIZE), scorer)
