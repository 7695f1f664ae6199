"""`ergocast serve`."""

import functools
from typing import Any

import anyio
import attrs
import click

from ...streaming import server
from ...streaming.preparation import build_model
from ...streaming.protocol import ServerLimits
from ...workflows.inputs import Inputs
from .. import options
from ..output import print_json, print_line
from ..signals import run_until_signal

_DEFAULT_LIMITS = attrs.asdict(ServerLimits())
VALUE_OPTIONS = {"as_is", "decimal", "edges", "ends", "ignore_case", "missing", "numeric"}


def _create_limit_option(name: str, help: str) -> options.Decorator:
    flag = "--" + name.replace("_", "-")
    return click.option(flag, default=_DEFAULT_LIMITS[name], show_default=True, help=help)


@click.command()
@click.option(
    "--listen",
    metavar="ADDRESS",
    default=server.DEFAULT_ADDRESS,
    show_default=True,
    help="tcp://host:port or unix://path. Port 0 takes any free one.",
)
@options.inputs(files=False)
@options.top(None, "Answer with only the N likeliest symbols.")
@_create_limit_option("max_connections", "Clients at once.")
@_create_limit_option("max_line", "Characters in a line.")
@_create_limit_option("max_idle", "Seconds to wait for a client.")
@_create_limit_option("max_symbols", "Symbols learnt on one connection.")
@_create_limit_option("max_new_symbols", "Distinct new symbols on one connection.")
@options.json
def serve(inputs: Inputs, listen: str, top: int | None, as_json: bool, **limits: Any) -> None:
    """Answer each line from a client with a JSON estimate. Clients see nothing of each other.

    A line is one value, read with the model's input options.

    \b
    Examples:
      ergocast serve --model log.ergo &
      echo login | nc -N 127.0.0.1 7643
    """
    if unused_names := sorted(inputs.given_names - VALUE_OPTIONS):
        flag = "--" + unused_names[0].replace("_", "-")
        raise click.UsageError(f"{flag} does not apply, since each line is one value")
    run_server = functools.partial(
        server.serve,
        build_model(inputs),
        listen,
        limits=ServerLimits(**limits),
        top=top,
        continues=bool(inputs.continues),
    )

    async def start_server() -> None:
        async with anyio.create_task_group() as tasks:
            address = await tasks.start(run_server)
            if as_json:
                print_json({"listening": address})
            else:
                print_line(f"Listening on {address}")

    anyio.run(run_until_signal, start_server)
