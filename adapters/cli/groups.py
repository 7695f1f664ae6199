"""Command groups: discovery, strict parsing, and one line of error in place of a traceback."""

import collections
import errno
import importlib
from typing import Any

import click

import ergocast as ec

from ..records import escape_controls
from . import commands
from .hints import COMMAND_KEY, get_flag, rewrite_parameters

INTERRUPTED_EXIT_STATUS = 130
_REPORTED_ERRORS = (ec.ErgocastError, OSError, UnicodeError, MemoryError)


class StrictGroup(click.Group):
    """A group whose commands refuse a repeated option, where click would keep only the last."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            ctx.meta[COMMAND_KEY] = command
            _reject_repeated_options(click.Context(command, ctx, name), arguments)
        return name, command, arguments


def _reject_repeated_options(context: click.Context, arguments: list[str]) -> None:
    _, _, parameters = context.command.make_parser(context).parse_args(list(arguments))
    for parameter, count in collections.Counter(parameters).items():
        if count > 1 and not parameter.multiple:
            flags = "/".join([get_flag(parameter), *parameter.secondary_opts])
            raise click.UsageError(f"{flags} may be given once, not {count} times", context)


class RootGroup(StrictGroup):
    """The modules of `commands`. Only the one that runs is imported, which shortens start-up."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(commands.SUMMARY_BY_COMMAND)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(commands.SUMMARY_BY_COMMAND.items()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f".{cmd_name}", commands.__name__)
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BaseException as error:
            cause = _unwrap_error(error)
            if isinstance(cause, KeyboardInterrupt):
                ctx.exit(INTERRUPTED_EXIT_STATUS)
            if isinstance(cause, OSError) and cause.errno == errno.EPIPE:
                raise cause from None  # click exits silently when the reader has closed the pipe
            if isinstance(cause, click.ClickException):
                raise cause from None
            if isinstance(cause, _REPORTED_ERRORS):
                raise click.ClickException(escape_controls(_describe_error(cause))) from None
            raise


def _unwrap_error(error: BaseException) -> BaseException:
    """Return the first leaf of an exception group, as a task group raises."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _describe_error(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return rewrite_parameters("out of memory: `window` bounds the size of a state")
    return rewrite_parameters(str(error))
