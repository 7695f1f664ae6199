"""Run the command in this process."""

import json
import shlex

import pytest
from click.testing import CliRunner

from ergocast.adapters.cli.main import main


def run_command(command, exit_status=0, **options):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False, **options)
    assert result.exit_code == exit_status, result.output
    return result


def run_json(command, **options):
    """Return the parsed output of `command --json`, which must be strict JSON."""
    output = run_command(f"{command} --json", **options).stdout_bytes.decode()
    return json.loads(output, parse_constant=pytest.fail)
