"""The order score of each event of a stream, against the events before it.

Learning a batch is several times faster than learning its events one by one. So the trie lags by
at most a 32nd of the events so far, and only the high scores are corrected for that lag.
"""

from __future__ import annotations

from typing import Any, Final, final

from librt.vecs import vec
from mypy_extensions import i32, i64

from ..._engine.model import Model
from ..._engine.updates import ITEM_MASK, read_batch
from ..._index.alphabet import UNKNOWN_CODE
from ..._index.history import FIRST_SYMBOL_CODE
from ..._index.node import Node
from ..._index.preemption import yield_to_interpreter
from ..._index.table import create_owner
from .order import CONTEXT_DEPTH, OrderEvidence, compute_order_score, find_deciding_block

LAG_SHIFT: Final = 5
# The current batch matters only to an event that is rare after its block, in count and share.
MAX_CORRECTED_COUNT: Final = 8
MIN_CORRECTED_ODDS: Final = 8


@final
class PrequentialScores:
    """Scores `symbols`, which have no `END`, from an empty `model` that then learns them."""

    def __init__(self, model: Model, symbols: list[Any]) -> None:
        self.scores: Final[list[float]] = []
        self._fields: Final = vec[i64]([0] * (3 * len(symbols)))  # the rest of each evidence
        self._next_new_code: i64 = FIRST_SYMBOL_CODE
        codes, owner = model.alphabet.encode(symbols)[1], create_owner()
        start: i64 = 0
        while start < len(symbols):
            stop = min(i64(len(symbols)), start + 1 + (start >> LAG_SHIFT))
            self._score_batch(model, codes, start, stop)
            model, start = read_batch(model, symbols[start:stop], owner, False), stop
        self.model: Final = model

    def _score_batch(self, model: Model, codes: vec[i32], start: i64, stop: i64) -> None:
        root, fields = model.learner.trie.root, self._fields
        context = model.get_context().get_suffix(CONTEXT_DEPTH)
        batch_counts: dict[tuple[Node, int], int] = {}
        for index in range(start, stop):
            code = i64(codes[index])
            is_new = code == self._next_new_code
            self._next_new_code += i64(is_new)
            node, length, count = find_deciding_block(
                root, context, UNKNOWN_CODE if is_new else code
            )
            repeat_count: i64 = 0
            if count <= MAX_CORRECTED_COUNT and count * MIN_CORRECTED_ODDS <= node.total:
                pair = node, int(code)
                repeat_count = batch_counts.get(pair, 0)
                batch_counts[pair] = int(repeat_count + 1)
            count += repeat_count
            self.scores.append(max(0.0, compute_order_score(node, count)))
            fields[3 * index], fields[3 * index + 1] = length, node.total + repeat_count
            fields[3 * index + 2] = count
            context = context.shift(code, CONTEXT_DEPTH)
            if index & ITEM_MASK == ITEM_MASK:
                yield_to_interpreter()

    def get_evidence(self, index: i64) -> OrderEvidence:
        length, total, count = [int(self._fields[3 * index + field]) for field in range(3)]
        return OrderEvidence(self.scores[index], length, total, count)
