"""Results on standard output and notices on standard error, with control characters escaped."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click
from rich.cells import cell_len

from ..records import encode_json_line, escape_controls
from .hints import rewrite_parameters

if TYPE_CHECKING:
    from rich.console import RenderableType

PIPE_WIDTH = 1000  # columns: output that is not a terminal is not wrapped


def print_line(text: str = "") -> None:
    """Print one line of a result."""
    click.echo(escape_controls(text))


def print_notice(text: str) -> None:
    """Print a library notice, with its parameters rewritten as flags."""
    click.echo(f"Note: {escape_controls(rewrite_parameters(text))}", err=True)


def print_notices(texts: Iterable[str]) -> None:
    """Print each distinct notice once."""
    for text in dict.fromkeys(texts):
        print_notice(text)


def print_assumption(text: str | None) -> None:
    """Print the result of `describe_assumption`, if any, as a line of the result."""
    if text:
        print_line(rewrite_parameters(text))


def write_bytes(data: bytes) -> None:
    """Write and flush encoded output."""
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def print_json(record: object) -> None:
    """Print `record` as one line of JSON."""
    write_bytes(encode_json_line(record))


def print_renderable(renderable: "RenderableType") -> None:
    """Print a Rich object, with markup disabled and no trailing spaces."""
    from rich.console import Console  # slow to import

    width = None if sys.stdout.isatty() else PIPE_WIDTH
    console = Console(markup=False, highlight=False, emoji=False, width=width)
    with console.capture() as capture:
        console.print(renderable)
    click.echo("\n".join(line.rstrip() for line in capture.get().splitlines()))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table. A column whose name starts with ">" is right-aligned."""
    is_right_aligned = [column.startswith(">") for column in columns]
    header = [column.removeprefix(">") for column in columns]
    cells = [list(map(escape_controls, row)) for row in (header, *rows)]
    lines = _align_cells(cells, is_right_aligned)
    if sys.stdout.isatty() and max(map(cell_len, lines)) > shutil.get_terminal_size().columns:
        _print_wrapped_table(cells, is_right_aligned)
    else:
        click.echo("\n".join(lines))


def _align_cells(cells: list[list[str]], is_right_aligned: list[bool]) -> list[str]:
    """Pad each column to one width. Rich's layout takes longer to import than most jobs to run."""
    padded_columns = []
    for texts, is_right in zip(zip(*cells, strict=True), is_right_aligned, strict=True):
        width = max(map(cell_len, texts))
        pairs = ((text, " " * (width - cell_len(text))) for text in texts)
        padded_columns.append([pad + text if is_right else text + pad for text, pad in pairs])
    return ["  ".join(["", *row]).rstrip() for row in zip(*padded_columns, strict=True)]


def _print_wrapped_table(cells: list[list[str]], is_right_aligned: list[bool]) -> None:
    from rich.table import Table  # slow to import

    table = Table(box=None, padding=(0, 0, 0, 2), header_style="")
    for name, is_right in zip(cells[0], is_right_aligned, strict=True):
        table.add_column(name, justify="right" if is_right else "left", overflow="fold")
    for row in cells[1:]:
        table.add_row(*row)
    print_renderable(table)
