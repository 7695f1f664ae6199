"""The latest cases with their times, saved beside a state whose rule drops times.

Remaining times and the delays of the process graph come from them.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import attrs
import msgspec

import ergocast as ec
from ergocast.analysis.cases.sequences import MAX_TRAINING_ROWS
from ergocast.serialization.items import ItemList, decode_items, encode_items

from ..storage.model_file import ModelFile

TIMED_HISTORY_SECTION = "timed_history"


def select_timed_history(
    latest_first: Iterable[tuple[list[Any], bool]], state: ec.State[Any]
) -> list[Any]:
    """Return the stream of as many sequences as a case model uses and the window of `state` keeps.

    Args:
        latest_first: Each sequence from its `BEGIN`, and whether it has ended.
        state: The state that has learnt them.
    """
    sequences, row_count = [], 0
    for sequence, has_ended in latest_first:
        sequences.append([*sequence, ec.END] if has_ended else sequence)
        row_count += len(sequence) if has_ended else 0
        if row_count > MAX_TRAINING_ROWS:
            break
    items = list(chain.from_iterable(reversed(sequences)))
    return items[-state.count :] if state.window else items


def load_timed_history(model: ModelFile) -> list[Any] | None:
    """Return the saved items, or None if there are none or the state has learnt others since."""
    if TIMED_HISTORY_SECTION not in model.sections:
        return None
    state = model.state.base if isinstance(model.state, ec.KeyedState) else model.state
    try:
        data = model.sections[TIMED_HISTORY_SECTION]
        symbol_count, encoded = msgspec.msgpack.decode(data, type=tuple[int, ItemList])
        return decode_items(encoded) if symbol_count == state.count else None
    except (msgspec.DecodeError, ValueError, TypeError, LookupError) as error:
        raise ec.FormatError(f"the section {TIMED_HISTORY_SECTION} is corrupt: {error}") from None


def attach_timed_history(model: ModelFile, items: list[Any]) -> ModelFile:
    """Return `model` with `items` as its timed history, or without one if they have no events."""
    sections = model.sections.discard(TIMED_HISTORY_SECTION)
    if ec.Event in map(type, items):
        data = msgspec.msgpack.encode([model.state.count, encode_items(items)])
        sections = sections.set(TIMED_HISTORY_SECTION, data)
    return attrs.evolve(model, sections=sections)
