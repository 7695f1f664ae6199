"""`ergocast sample`."""

from collections.abc import Sequence

import click

from ...records import format_label
from ...workflows.inputs import Inputs
from ...workflows.sampling import sample_futures
from .. import options
from ..formatting import format_symbol
from ..output import print_json, print_line, print_notices
from ..progress import show_progress


@click.command()
@options.inputs()
@options.given
@click.option("--length", type=click.IntRange(min=0), default=20, help="[default: 20 symbols]")
@click.option("--count", type=options.POSITIVE_INTEGER, default=1, help="[default: 1 future]")
@options.seed
@options.json
def sample(
    inputs: Inputs, given: Sequence[str], length: int, count: int, seed: int, as_json: bool
) -> None:
    """Draw possible futures, one a line. If sequences were learnt, each is a new case.

    \b
    Examples:
      ergocast sample weather.csv --column weather --length 14 --count 3
      ergocast sample --model tickets.ergo --seed 7
    """
    with show_progress() as progress:
        result = sample_futures(
            inputs, given=given, length=length, count=count, seed=seed, progress=progress
        )
    print_notices(result.notices)
    if as_json:
        print_json(result.to_dict())
    elif inputs.options.split == "chars":
        for future in result.futures:
            print_line("".join(map(format_label, future)))
    else:
        lines = [list(map(_format_item, future)) for future in result.futures]
        has_spaces = any(" " in text for texts in lines for text in texts)
        for texts in lines:
            print_line((" → " if has_spaces else " ").join(texts))


def _format_item(item: object) -> str:
    return f"{item:.6g}" if isinstance(item, float) else format_symbol(item)
