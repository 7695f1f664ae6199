"""The workflow of `ergocast sample`."""

from collections.abc import Iterable
from typing import Any

import attrs

import ergocast as ec
from ergocast import numeric

from ..records import format_label
from .inputs import Inputs
from .learning import learn_inputs
from .progress import ProgressCallback
from .states import parse_symbols

SEED_BITS = 64  # each future's index lies above these, so that no two seeds share a future


@attrs.frozen
class Samples:
    """The result of `sample_futures`.

    Attributes:
        futures: The symbols or readings of each future.
        is_numeric: Whether they are readings.
        notices: What the user should know about the input.
    """

    futures: tuple[tuple[Any, ...], ...]
    is_numeric: bool
    notices: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON record of the command."""
        convert = float if self.is_numeric else format_label
        return {"samples": [list(map(convert, future)) for future in self.futures]}


def sample_futures(
    inputs: Inputs,
    *,
    given: Iterable[str] = (),
    length: int = 20,
    count: int = 1,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Samples:
    """Learn the inputs, and draw futures. After sequences, each future is a new sequence.

    Args:
        inputs: The result of `resolve_inputs`.
        given: The texts of symbols to suppose first. They are not learnt.
        length: The most symbols in a future.
        count: How many futures to draw.
        seed: The seed of the draws.
        progress: Receives the progress of reading and learning.

    Returns:
        The futures.

    Raises:
        InputError: A source is invalid, or a given symbol was never learnt.

    Example:
        >>> from ergocast.adapters.workflows.inputs import resolve_inputs
        >>> inputs = resolve_inputs("docs/examples/seattle-weather.csv", column="weather")
        >>> [len(future) for future in sample_futures(inputs, length=3, count=2).futures]
        [3, 3]
    """
    learnt = learn_inputs(inputs, progress=progress)
    state, is_numeric = learnt.state, not isinstance(learnt.state, ec.State)
    prefix = parse_symbols(given, state, inputs.options, learnt.model.schema)
    if not is_numeric and state.opening is ec.BEGIN and not inputs.continues:
        prefix.insert(0, ec.BEGIN)
    module: Any = numeric if is_numeric else ec
    state = module.fold(prefix, module.freeze(state))
    seeds = (seed + (index << SEED_BITS) for index in range(count))
    futures = tuple(tuple(module.sample(state, length, seed=each)) for each in seeds)
    notices = learnt.notices
    if learnt.assumption and ec.END not in state.alphabet:
        notices += ("no case has ended, so no future does: pass `complete` or `ends`",)
    return Samples(futures, is_numeric, notices)
