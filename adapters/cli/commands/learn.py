"""`ergocast learn`."""

import click

import ergocast as ec

from ...workflows.inputs import Inputs
from ...workflows.learning import learn_model
from .. import options
from ..formatting import format_count
from ..output import print_assumption, print_json, print_line, print_notices
from ..progress import show_progress


@click.command()
@click.option("-o", "--output", type=options.OUTPUT_FILE, required=True, help="The model file.")
@options.inputs()
@options.false_alarms
@options.force
@options.json
def learn(
    inputs: Inputs, output: str, false_alarms: float | None, force: bool, as_json: bool
) -> None:
    """Learn from files, and save the model. It holds every symbol that it learnt.

    With --false-alarms the default rule is the blend, and the thresholds for `anomalies` are
    saved too. Only a model file is replaced without --force.

    \b
    Examples:
      ergocast learn log.csv --column event -o log.ergo
      ergocast learn today.csv --model log.ergo -o log.ergo
      ergocast learn normal.txt --traces --false-alarms 0.1% -o normal.ergo
    """
    with show_progress() as progress:
        result = learn_model(
            inputs, output, false_alarms=false_alarms, force=force, progress=progress
        )
    print_notices(result.notices)
    if as_json:
        print_json({"model": output, **result.to_dict()})
        return
    state = result.state
    if isinstance(state, ec.State):
        content = f"{format_count(state.count, 'symbol')}, {len(state.alphabet):,} different"
    else:
        content = format_count(state.count, "reading")
    print_line(f"Saved {output}: {content}.")
    print_assumption(result.assumption)
