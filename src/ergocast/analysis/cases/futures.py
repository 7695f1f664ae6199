"""A sample of the ways in which a sequence can continue."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

from ...estimate import Distribution, Estimate
from ...markers import END
from .consensus import END_CODE, find_consensus
from .forest import Array


@attrs.frozen(eq=False, repr=False)
class Futures:
    """What followed some training prefixes, each with the same weight."""

    _symbols: tuple[Any, ...]
    #: The symbol code of every training row.
    _codes: Array
    _rows: Array
    #: The last row of the sequence of each of `_rows`.
    _last_rows: Array

    def match_estimate(self, estimate: Estimate[Any]) -> Futures:
        """Resample so that the first symbols follow `estimate`, if it comes from the blend.

        The blend forecasts one step better than the forest does, and the other rules do not.
        """
        if not estimate.state.rule.uses_events:
            return self
        # Sorting by outcome keeps the resampling from adding noise to its probabilities.
        order = np.argsort(self._codes[self._last_rows], kind="stable")
        rows, last_rows = self._rows[order], self._last_rows[order]
        next_codes = np.where(rows < last_rows, self._codes.take(rows + 1, mode="clip"), END_CODE)
        codes, indices, counts = np.unique(next_codes, return_inverse=True, return_counts=True)
        masses = np.array([estimate.get(self._decode(code), 0.0) for code in codes.tolist()])
        # The probability of the symbols that start no future is spread evenly.
        weights = (masses / counts)[indices] + (1.0 - masses.sum()) / len(rows)
        selected = np.searchsorted(weights.cumsum(), (np.arange(len(rows)) + 0.5) / len(rows))
        return Futures(self._symbols, self._codes, rows[selected], last_rows[selected])

    def compute_outcome(self) -> Distribution[Any]:
        """Return the distribution of the last symbol, over those that are possible."""
        codes, counts = np.unique(self._codes[self._last_rows], return_counts=True)
        pairs = zip(codes.tolist(), counts.tolist(), strict=True)
        return Distribution({self._symbols[code]: count / len(self._rows) for code, count in pairs})

    def compute_mean_step_count(self) -> float:
        """Return the expected number of remaining symbols, without `END`."""
        return float(np.mean(self._last_rows - self._rows))

    def find_continuation(self, max_length: int) -> list[Any]:
        """Return at most `max_length` symbols that are closest to the sample by edit distance."""
        last_row_by_row = dict(zip(self._rows.tolist(), self._last_rows.tolist(), strict=True))
        codes_by_row = {
            row: (*self._codes[row + 1 : last_row + 1][:max_length].tolist(), END_CODE)[:max_length]
            for row, last_row in last_row_by_row.items()
        }
        consensus = find_consensus([codes_by_row[row] for row in self._rows.tolist()])
        return list(map(self._decode, consensus))

    def _decode(self, code: int) -> Any:
        return END if code == END_CODE else self._symbols[code]
