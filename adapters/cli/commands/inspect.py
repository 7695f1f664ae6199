"""`ergocast inspect`."""

from typing import Any

import click

import ergocast as ec

from ...records import escape_controls
from ...workflows.inputs import Inputs
from ...workflows.inspection import Inspection, inspect_model
from .. import options
from ..formatting import format_count, format_percent, format_sequence, format_symbol
from ..output import print_assumption, print_json, print_line, print_notices, print_renderable
from ..plotting import check_plot_path
from ..progress import show_progress


@click.command()
@options.inputs()
@options.top(15, "How many contexts to show.")
@options.plot
@options.force
@options.json
def inspect(inputs: Inputs, top: int, plot: str | None, force: bool, as_json: bool) -> None:
    """Show what was learnt: the contexts that change the forecast most.

    A child in the tree adds older symbols to its parent's context. --plot draws the likely
    transitions within cases, with their typical delays if there are times.

    \b
    Examples:
      ergocast inspect weather.csv --column weather
      ergocast inspect --model log.ergo --top 50 --json
      ergocast inspect tickets.csv --column step --key ticket --time when --plot process.png
    """
    check_plot_path(plot, force=force)
    with show_progress() as progress:
        result = inspect_model(inputs, top=top, progress=progress)
    print_notices(result.notices)
    if plot:
        from ...plots import plot_process, save_figure  # slow to import

        save_figure(plot_process(result.count_transitions()), plot, force=force)
    if as_json:
        print_json(result.to_dict())
        return
    _print_tree(result)
    if not result.contexts:
        print_line("No context changes the forecast by more than chance would.")
    print_assumption(result.assumption)


def _print_tree(result: Inspection) -> None:
    from rich.tree import Tree  # slow to import

    state = result.state
    root = Tree(f"{format_count(state.count, 'symbol')}, {len(state.alphabet):,} different")
    nodes: dict[tuple[Any, ...], Tree] = {(): root}
    for row in sorted(result.contexts, key=lambda row: len(row.context)):
        suffixes = (row.context[start + 1 :] for start in range(len(row.context)))
        parent = next(nodes[suffix] for suffix in suffixes if suffix in nodes)
        nodes[row.context] = parent.add(escape_controls(_describe_context(row)))
    print_renderable(root)


def _describe_context(row: ec.Context) -> str:
    return (
        f"after {format_sequence(row.context)} ({format_count(row.occurrences, 'time')}): "
        f"{format_symbol(row.symbol)} {format_percent(row.frequency)}, "
        f"up from {format_percent(row.shorter_frequency)}"
    )
