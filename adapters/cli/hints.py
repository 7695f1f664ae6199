"""Library messages in the terms of the command: a `parameter` in backticks becomes its flag."""

import re

import click

#: The key in `Context.meta` of the command that is running.
COMMAND_KEY = "ergocast.command"

# Matches `force`, `force=True` and `format="csv"`.
_PARAMETER = re.compile(r"`(\w+)(?:=([^`]+))?`")


def rewrite_parameters(message: str) -> str:
    """Replace each backticked parameter in `message` with the running command's flag, if any."""
    context = click.get_current_context(silent=True)
    if context is None:
        return message
    options = _index_options(context.meta.get(COMMAND_KEY, context.command))

    def replace(match: re.Match[str]) -> str:
        name, value = match.groups()
        return _format_flag(options[name], value) if name in options else match[0]

    return _PARAMETER.sub(replace, message)


def _index_options(command: click.Command) -> dict[str, click.Option]:
    """Map each option's parameter name, and the name that its flag spells, to the option."""
    options = [option for option in command.params if isinstance(option, click.Option)]
    by_flag = {get_flag(option).lstrip("-").replace("-", "_"): option for option in options}
    return by_flag | {option.name: option for option in options if option.name}


def get_flag(option: click.Parameter) -> str:
    """Return the long spelling of `option`."""
    return max(option.opts, key=len)


def _format_flag(option: click.Option, value: str | None) -> str:
    if value == "False" and option.secondary_opts:
        return option.secondary_opts[0]
    if value is None or option.is_flag:
        return get_flag(option)
    unquoted_value = value.strip("[]\"'")
    return f"{get_flag(option)} {unquoted_value}"
