"""`ergocast stream`."""

import sys

import click

from ...streaming.forecasting import KeySettings
from ...streaming.steps import StreamSettings, stream_rows
from ...workflows.inputs import Inputs
from .. import options
from ..live import create_notice_printer, live_options, open_source, run_live


@click.command()
@click.argument(
    "files",
    metavar="SOURCE",
    type=click.Path(allow_dash=True, dir_okay=False, readable=False),
    callback=lambda context, parameter, source: (source,),
)
@live_options
@options.inputs(files=False)
@click.option("--shared", is_flag=True, default=None, help="Learn each key's events when it ends.")
@click.option(
    "--max-keys",
    type=options.POSITIVE_INTEGER,
    metavar="N",
    help="Live keys. One more releases the longest idle. [default: 100000]",
)
@options.duration("--idle-timeout", "Release a key that has had no event for this long.")
@options.top(None, "With --json, list only the N likeliest symbols.")
@options.force
@options.json
def stream(
    inputs: Inputs,
    follow: bool,
    checkpoint: str | None,
    every: float,
    strict: bool,
    shared: bool | None,
    max_keys: int | None,
    idle_timeout: float | None,
    top: int | None,
    force: bool,
    as_json: bool,
) -> None:
    """Print a line for each event as it arrives: its surprise, and the next forecast.

    SOURCE is a file, - for standard input, tcp://host:port or unix://path.

    \b
    Examples:
      tail -f events.log | ergocast stream - --json
      ergocast stream events.log --follow --checkpoint events.ergo
      ergocast stream tcp://127.0.0.1:9000 --model tickets.ergo --column step --key ticket
    """
    settings = StreamSettings(
        keys=KeySettings(shared=shared, max_keys=max_keys, idle_timeout=idle_timeout),
        checkpoint=checkpoint,
        checkpoint_interval=every,
        force=force,
        strict=strict,
        on_notice=create_notice_printer(),
    )
    source = open_source(inputs.paths[0], follow)
    sys.exit(run_live(stream_rows(source, inputs, settings, as_json=as_json, top=top)))
