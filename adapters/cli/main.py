"""The entry point of the `ergocast` command."""

import atexit
import gc
import io
import sys

import click

import ergocast as ec

from .groups import RootGroup

# Rows and trie nodes form no reference cycles, so frequent collections would find nothing.
GC_THRESHOLD = 50_000
gc.set_threshold(GC_THRESHOLD)
atexit.register(gc.freeze)  # the collections at shutdown would only delay the exit

_BUILD = "compiled" if ec.COMPILED else "uncompiled"


@click.group(
    "ergocast",
    cls=RootGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(ec.__version__, message=f"ergocast %(version)s ({_BUILD})")
def main() -> None:
    """Forecast the next event of any stream, with no model to choose.

    \b
    Examples:
      ergocast forecast weather.csv --column weather
      ergocast forecast tickets.csv --column step --key ticket --time when
      ergocast anomalies app.log
      ergocast score genome.fa

    For shell completion, run `eval "$(_ERGOCAST_COMPLETE=bash_source ergocast)"`, or the same
    with zsh_source. The exit status is 0 on success, 1 on bad input and 2 on bad options.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
