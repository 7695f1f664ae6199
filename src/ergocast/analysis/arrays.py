"""The forecast before each symbol, as NumPy arrays that are aligned with the input."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

import attrs

from .._engine.scorer import ColumnScorer
from ..events import Event
from ..markers import Marker, format_label
from ..state import State, get_model
from ..transitions import start
from .scoring import run_scorer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

S = TypeVar("S")


@attrs.frozen(eq=False, repr=False)
class SymbolScores(Generic[S]):
    """One row for each item given, from the forecast **before** the item was read.

    `GAP` and `BEGIN` are not forecast: their rows hold NaN, rank 0 and None.
    """

    #: The cost of the symbol in bits.
    surprise: NDArray[np.float64]
    #: The entropy of the forecast in bits.
    entropy: NDArray[np.float64]
    #: The symbol's position in the forecast's `top`, from 1. A new symbol ranks after all known.
    rank: NDArray[np.int32]
    #: The most probable symbol, or None if no known symbol had any probability.
    predicted: NDArray[np.object_]
    #: The probability of `predicted`.
    confidence: NDArray[np.float64]
    #: If requested, a column for each symbol of `alphabet`, which is 0 while it is unknown.
    probabilities: NDArray[np.float64] | None
    alphabet: tuple[S, ...]
    #: The state after the last item.
    state: State[S]

    def to_dict(self) -> dict[str, Any]:
        """Return the columns by name, for a pandas, Polars or Arrow data frame.

        `predicted` is a list of one type: unless all symbols are of the same type
        (bool, int, float, str or bytes), they become text, with `END` as "<END>".
        The probabilities of a symbol x are named "p(x)".
        """
        predicted = self.predicted.tolist()
        types = set(map(type, predicted)) - {type(None)}
        if len(types) > 1 or not types <= {bool, int, float, str, bytes}:
            predicted = [None if symbol is None else format_label(symbol) for symbol in predicted]
        columns = {
            "surprise": self.surprise,
            "entropy": self.entropy,
            "rank": self.rank,
            "predicted": predicted,
            "confidence": self.confidence,
        }
        if self.probabilities is not None:
            labels = list(map(format_label, self.alphabet))
            if len(set(labels)) < len(labels):  # such as 7 and "7"
                labels = list(map(repr, self.alphabet))
            names = (f"p({label})" for label in labels)
            columns.update(zip(names, self.probabilities.T, strict=True))
        return columns

    def __len__(self) -> int:
        return len(self.surprise)

    def __repr__(self) -> str:
        return f"<SymbolScores rows={len(self)}, symbols={len(self.alphabet)}>"


@overload
def score_symbols(
    symbols: Iterable[object], state: State[S], *, probabilities: bool = False
) -> SymbolScores[S]: ...
@overload
def score_symbols(
    symbols: Iterable[Event[S] | Marker], state: None = None, *, probabilities: bool = False
) -> SymbolScores[S]: ...
@overload
def score_symbols(
    symbols: Iterable[Marker | S], state: State[S] | None = None, *, probabilities: bool = False
) -> SymbolScores[S]: ...
def score_symbols(
    symbols: Iterable[Any], state: State[S] | None = None, *, probabilities: bool = False
) -> SymbolScores[S]:
    """Forecast each symbol and then learn it, and keep every result.

    Args:
        symbols: Any iterable of symbols, markers or events.
        state: The state before them. The default is `start()`. A frozen one only forecasts.
        probabilities: Also keep each whole distribution, at 8 bytes a row and known symbol.

    Returns:
        Arrays with one row for each item of `symbols`.

    Raises:
        SymbolError: If the state cannot read a symbol.

    Example:
        >>> scores = score_symbols("aab", start("ab"))
        >>> scores.predicted.tolist(), scores.rank.tolist()
        (['a', 'a', 'a'], [1, 1, 2])
    """
    scorer = ColumnScorer(get_model(start() if state is None else state), bool(probabilities))
    run_scorer(scorer, symbols)
    return build_symbol_scores(scorer, probabilities)


def build_symbol_scores(scorer: ColumnScorer, probabilities: bool) -> SymbolScores[Any]:
    import numpy as np

    # A window forgets symbols, so earlier rows may know some that the final state does not.
    alphabets = [*scorer.alphabets, scorer.model.alphabet.get_symbols()]
    alphabet = tuple(dict.fromkeys(symbol for symbols in alphabets for symbol in symbols))
    return SymbolScores(
        surprise=np.array(scorer.surprises, dtype=np.float64),
        entropy=np.array(scorer.entropies, dtype=np.float64),
        rank=np.array(scorer.ranks, dtype=np.int32),
        predicted=np.fromiter(scorer.predicted_symbols, object, len(scorer.predicted_symbols)),
        confidence=np.array(scorer.confidences, dtype=np.float64),
        probabilities=_assemble_probabilities(scorer, alphabet) if probabilities else None,
        alphabet=alphabet,
        state=State(scorer.model),
    )


def _assemble_probabilities(scorer: ColumnScorer, alphabet: tuple[Any, ...]) -> NDArray[np.float64]:
    import numpy as np

    is_scored = np.array(scorer.ranks, dtype=np.int32) > 0
    values = np.asarray(scorer.probabilities, dtype=np.float64)
    matrix = np.zeros((len(is_scored), len(alphabet)))
    matrix[~is_scored] = np.nan
    column_by_symbol = {symbol: column for column, symbol in enumerate(alphabet)}
    row_ranges = pairwise([*scorer.alphabet_start_rows, len(is_scored)])
    for symbols, (start_row, stop_row) in zip(scorer.alphabets, row_ranges, strict=True):
        rows = start_row + np.flatnonzero(is_scored[start_row:stop_row])
        columns = np.array([column_by_symbol[symbol] for symbol in symbols], dtype=np.intp)
        block, values = np.split(values, [len(rows) * len(columns)])
        matrix[np.ix_(rows, columns)] = block.reshape(len(rows), len(columns))
    return matrix
