"""`ergocast batch`."""

from typing import Any

import click

from ...workflows.batch import BatchResult, learn_batch, score_batch
from ...workflows.inputs import Inputs
from .. import options
from ..formatting import format_count
from ..groups import StrictGroup
from ..output import print_assumption, print_json, print_line

_BATCH_OPTIONS = options.combine_options(
    click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False)),
    click.option(
        "-o",
        "--output",
        "output_directory",
        type=click.Path(file_okay=False),
        required=True,
        help="The output directory.",
    ),
    click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Start N processes."),
    click.option("--scheduler", metavar="ADDRESS", help="Connect to this Dask scheduler."),
    options.force,
    options.json,
)


@click.group(cls=StrictGroup)
def batch() -> None:
    """Work on many files at once, with Dask. Workers read the files and write the results.

    \b
    Example:
      ergocast batch score logs/*.txt --model normal.ergo -o scores --jobs 4
    """


@batch.command("score")
@_BATCH_OPTIONS
@options.inputs(files=False, rule=False)
def score_files(inputs: Inputs, output_directory: str, as_json: bool, **settings: Any) -> None:
    """Score every sequence against a frozen model, into one CSV file for each input file.

    \b
    Example:
      ergocast batch score logs/*.txt --model normal.ergo -o scores --jobs 4
    """
    _print_result(score_batch(inputs, output_directory, **settings), output_directory, as_json)


@batch.command("learn")
@_BATCH_OPTIONS
@options.inputs(files=False)
def learn_by_key(inputs: Inputs, output_directory: str, as_json: bool, **settings: Any) -> None:
    """Learn and save one model for each key, from its events in time order.

    \b
    Example:
      ergocast batch learn parts/*.csv --column event --key device --time when -o models --jobs 4
    """
    _print_result(learn_batch(inputs, output_directory, **settings), output_directory, as_json)


def _print_result(result: BatchResult, output_directory: str, as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
        return
    files = format_count(len(result.files), "file")
    symbols = format_count(sum(file.symbols for file in result.files), "symbol")
    print_line(f"Wrote {files} in {output_directory}, from {symbols}.")
    print_assumption(result.assumption)
