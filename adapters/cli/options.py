"""The options that several commands share, as decorators."""

import contextlib
import functools
import math
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import attrs
import click

import ergocast as ec

from ..pipeline import FORMATS, SPLITS, ReadOptions
from ..workflows.inputs import resolve_inputs

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

EXISTING_FILE = click.Path(exists=True, dir_okay=False)
OUTPUT_FILE = click.Path(dir_okay=False)
POSITIVE_INTEGER = click.IntRange(min=1)
STEP_COUNT = click.IntRange(1, 10_000)
PLOT_SUFFIXES = (".png", ".svg")


def combine_options(*decorators: Decorator) -> Decorator:
    """Return one decorator that adds the options of `decorators`, in this order."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _parse_edges(text: str) -> tuple[float, ...]:
    with contextlib.suppress(ValueError):
        return ec.Bins(tuple(map(float, text.split(",")))).edges
    raise click.BadParameter(f"{text!r} is not a list of increasing numbers, such as 0,2.5,10")


def _parse_rate(text: str) -> float:
    with contextlib.suppress(ValueError):
        rate = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        if 0 < rate < 1:
            return rate
    raise click.BadParameter(f"{text!r} is not a rate such as 0.01 or 1%")


def _parse_duration(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise click.BadParameter(f"{text!r} is not a positive, finite number of seconds")


def _parse_plot_path(text: str) -> str:
    if PurePath(text).suffix.lower() not in PLOT_SUFFIXES:
        raise click.BadParameter(f"{text!r} must end in {' or '.join(PLOT_SUFFIXES)}")
    return text


def _create_flag(declaration: str, help: str) -> Decorator:
    # The default None, unlike False, leaves the value to a model's saved options.
    return click.option(declaration, is_flag=True, default=None, help=help)


def _create_repeatable(*declarations: str, metavar: str, help: str) -> Decorator:
    return click.option(*declarations, metavar=metavar, multiple=True, help=f"{help} Repeatable.")


_READ_OPTIONS = combine_options(
    _create_repeatable("--column", metavar="NAME", help="The column or field of the symbols."),
    _create_repeatable("--key", metavar="NAME", help="The column that groups rows into cases."),
    click.option("--key-pattern", metavar="REGEX", help="A log record's key: the first group."),
    _create_repeatable("--time", metavar="NAME", help="The column of the timestamps."),
    click.option("--time-format", help="day-first, month-first, or a pattern such as %d/%m/%Y."),
    _create_repeatable(
        "--covariate", "covariates", metavar="NAME", help="A column that informs later forecasts."
    ),
    click.option(
        "--complete/--open",
        default=None,
        help="Whether all sequences have ended. [default: traces have, keyed cases have not]",
    ),
    _create_repeatable("--ends", metavar="SYMBOL", help="A symbol that ends its case."),
    click.option("--split", type=click.Choice(SPLITS), help="What a symbol is in plain text."),
    _create_flag("--traces", "Read one sequence a line."),
    _create_flag("--numeric", "Forecast the values as numbers, even if they are integers."),
    click.option(
        "--bins", type=click.IntRange(2, 10_000), metavar="N", help="Put numbers in N bins."
    ),
    click.option("--edges", type=_parse_edges, metavar="A,B,...", help="The edges of the bins."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    _create_repeatable("--missing", metavar="VALUE", help="A value that means missing."),
    _create_flag("--ignore-case", "Join symbols that differ only by case."),
    _create_flag("--as-is", "Keep values as symbols even if they look like numbers, ids or logs."),
    click.option("--format", type=click.Choice(FORMATS), help="[default: detected]"),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--encoding", metavar="NAME", help="The text encoding. [default: utf-8]"),
    click.option("--skip", type=click.IntRange(min=0), metavar="N", help="Skip the first N lines."),
)

model = click.option("--model", type=EXISTING_FILE, help="Start from this saved model.")
rule = click.option(
    "--rule",
    type=click.Choice(list(ec.RULES)),
    help="[default: forward, or blend with --covariate]",
)
window = click.option(
    "--window", type=POSITIVE_INTEGER, metavar="N", help="Keep only the last N/2 to N symbols."
)
continues = click.option(
    "--continues", is_flag=True, help="The data follows the model's last symbol, with no gap."
)
given = _create_repeatable("--given", metavar="SYMBOL", help="Suppose that this comes next.")
seed = click.option("--seed", type=click.IntRange(min=0), default=0, help="For random sampling.")
false_alarms = click.option(
    "--false-alarms",
    type=_parse_rate,
    metavar="RATE",
    help="The largest share of normal data that may be flagged, such as 0.001 or 0.1%.",
)
plot = click.option("--plot", type=_parse_plot_path, metavar="FILE", help="Draw a PNG or SVG.")
force = click.option("--force", is_flag=True, help="Replace an existing output file.")
json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

_FILES = click.argument(
    "files", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
_RULE_OPTIONS = combine_options(rule, window)


def top(default: int | None, help: str) -> Decorator:
    """Add `--top N`."""
    return click.option(
        "--top", type=POSITIVE_INTEGER, metavar="N", default=default, show_default=True, help=help
    )


def duration(flag: str, help: str, default: float | None = None) -> Decorator:
    """Add an option whose value is a positive, finite number of seconds."""
    return click.option(
        flag, type=_parse_duration, metavar="SECONDS", default=default, show_default=True, help=help
    )


def read_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of `ReadOptions`, and pass those that were typed as `given_options`.

    A command's own option with the name of a field, such as `fold`, is collected too.
    """

    @functools.wraps(function)
    def collect_options(**arguments: Any) -> Any:
        values = {name: arguments.pop(name, None) for name in attrs.fields_dict(ReadOptions)}
        typed = {name: value for name, value in values.items() if value not in (None, ())}
        return function(given_options=typed, **arguments)

    return _READ_OPTIONS(collect_options)


def inputs(*, files: bool = True, rule: bool = True) -> Decorator:
    """Add FILES, the read options and the model options, and pass them as one `inputs`.

    Args:
        files: Whether to add the FILES argument. A command may declare its own `files`.
        rule: Whether to add `--rule` and `--window`.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def collect_inputs(given_options: dict[str, Any], **arguments: Any) -> Any:
            paths = arguments.pop("files", ())
            names = "model", "rule", "window", "continues"
            settings = {name: arguments.pop(name, None) for name in names}
            if files and not paths and settings["model"] is None:
                raise click.UsageError("name a file to read, or - for standard input")
            return function(inputs=resolve_inputs(*paths, **settings, **given_options), **arguments)

        decorators: list[Decorator] = [read_options, model, continues]
        if files:
            decorators.insert(0, _FILES)
        if rule:
            decorators.append(_RULE_OPTIONS)
        return combine_options(*decorators)(collect_inputs)

    return decorate
