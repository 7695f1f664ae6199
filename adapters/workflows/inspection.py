"""The workflow of `ergocast inspect`."""

from typing import Any

import attrs

import ergocast as ec
from ergocast.analysis.cases.graph import Transition, count_transitions

from ..records import format_label
from .inputs import Inputs
from .learning import Learnt, learn_inputs
from .progress import ProgressCallback
from .timed_history import load_timed_history


@attrs.frozen
class Inspection:
    """The result of `inspect_model`.

    Attributes:
        state: The state that has learnt the inputs.
        contexts: The contexts that change its forecast most.
        assumption: What was assumed about the ends of keyed cases.
        notices: What the user should know about the input.
    """

    state: ec.State[Any]
    contexts: tuple[ec.Context, ...]
    assumption: str | None
    notices: tuple[str, ...]
    _learnt: Learnt = attrs.field(repr=False)
    #: Whether the state has learnt its dataset whole, and nothing else.
    _is_of_dataset: bool = attrs.field(repr=False)

    def count_transitions(self) -> list[Transition]:
        """Return the graph of transitions that `plots.plot_process` draws."""
        if self._is_of_dataset and self._learnt.dataset is not None:
            return count_transitions(self._learnt.dataset.events)
        return count_transitions(load_timed_history(self._learnt.model) or self.state.history())

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON record of the command."""
        contexts = [
            row._asdict()
            | {"context": list(map(format_label, row.context)), "symbol": format_label(row.symbol)}
            for row in self.contexts
        ]
        return {
            "count": self.state.count,
            "alphabet": list(map(format_label, self.state.alphabet)),
            "contexts": contexts,
            "assumed": self.assumption,
        }


def inspect_model(
    inputs: Inputs, *, top: int = 15, progress: ProgressCallback | None = None
) -> Inspection:
    """Learn the inputs, and list the contexts that change the forecast most.

    Args:
        inputs: The result of `resolve_inputs`.
        top: How many contexts to list.
        progress: Receives the progress of reading and learning.

    Returns:
        The state and its contexts.

    Raises:
        SettingError: The values are numeric readings, which have no contexts.

    Example:
        >>> from ergocast.adapters.workflows.inputs import resolve_inputs
        >>> inputs = resolve_inputs("docs/examples/seattle-weather.csv", column="weather")
        >>> inspect_model(inputs, top=1).contexts[0].symbol
        'rain'
    """
    learnt = learn_inputs(inputs, progress=progress)
    if not isinstance(learnt.state, ec.State):
        raise ec.SettingError("numeric readings have no contexts to list: pass `bins`")
    contexts = tuple(ec.contexts(learnt.state, top))
    is_of_dataset = not (inputs.model or inputs.window)
    return Inspection(
        learnt.state, contexts, learnt.assumption, learnt.notices, learnt, is_of_dataset
    )
