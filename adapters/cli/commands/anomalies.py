"""`ergocast anomalies`."""

import contextlib
import sys
from collections.abc import AsyncGenerator
from typing import Any

import attrs
import click

from ...records import encode_json_line, escape_controls
from ...workflows.anomalies import detect_anomalies
from .. import options
from ..alert_output import format_alert, print_report
from ..live import create_notice_printer, live_options, open_source, run_live
from ..output import print_json, print_notices
from ..progress import show_progress

DEFAULT_TOP = 20
FINDINGS_EXIT_CODE = 3


@attrs.frozen(kw_only=True)
class _Output:
    as_json: bool
    top: int | None
    plot: str | None
    force: bool


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(allow_dash=True, dir_okay=False))
@options.read_options
@options.model
@options.continues
@options.false_alarms
@click.option(
    "--by-sequence/--by-event",
    default=None,
    help="Judge whole sequences, or each event. [default: by the data]",
)
@options.duration("--idle-timeout", "Judge a key that has had no event for this long.")
@click.option(
    "--max-keys",
    type=options.POSITIVE_INTEGER,
    metavar="N",
    help="Open keys. One more has the longest idle judged. [default: 100000]",
)
@click.option("--live", is_flag=True, help="Print each alert at once, from a pipe or a socket.")
@live_options
@click.option("--exit-code", is_flag=True, help="Exit with status 3 if there is an anomaly.")
@options.top(None, f"How many to list. [default: {DEFAULT_TOP}, or all with --json]")
@options.plot
@options.force
@options.json
def anomalies(
    files: tuple[str, ...], given_options: dict[str, Any], exit_code: bool, **values: Any
) -> None:
    """List anomalous events or sequences, with the reason and what was expected.

    A --model of normal data stays frozen, and flags at most --false-alarms of normal data (1%
    unless it was learnt with another rate). With no model, at most that share of the file is
    flagged. With --follow, --checkpoint or --live, each alert is printed when it is known.

    \b
    Examples:
      ergocast anomalies app.log
      ergocast anomalies log.csv --column event --key session --ends logout
      ergocast anomalies app.log --model normal.ergo --follow --checkpoint app.checkpoint
    """
    output = _Output(**{name: values.pop(name) for name in attrs.fields_dict(_Output)})
    is_live, follows = values.pop("live"), values.pop("follow")
    loop_values = {
        "checkpoint": values.pop("checkpoint"),
        "checkpoint_interval": values.pop("every"),
        "strict": values.pop("strict"),
    }
    arguments = {name: value for name, value in values.items() if value is not None} | given_options
    if is_live or follows or loop_values["checkpoint"]:
        status, alert_count = _monitor_source(files, follows, arguments | loop_values, output)
    else:
        status, alert_count = 0, _report_files(files, arguments, output)
    sys.exit(status or (FINDINGS_EXIT_CODE if exit_code and alert_count else 0))


def _report_files(files: tuple[str, ...], arguments: dict[str, Any], output: _Output) -> int:
    """Print the ranked alerts of whole files, and return their count."""
    for file in files:
        click.Path(exists=True, allow_dash=True).convert(file, None, None)
    with show_progress() as progress:
        report = detect_anomalies(*files, progress=progress, **arguments)
    print_notices(report.notices)
    if output.plot:
        from ...plots import plot_anomalies, save_figure

        save_figure(plot_anomalies(report.findings), output.plot, force=output.force)
    if output.as_json:
        print_json(report.to_dict(output.top))
    else:
        print_report(report, output.top or DEFAULT_TOP, len(files) > 1)
    return len(report.alerts)


def _monitor_source(
    files: tuple[str, ...], follows: bool, arguments: dict[str, Any], output: _Output
) -> tuple[int, int]:
    """Print alerts as they arise. Return the exit status and their count."""
    from ...streaming.alerts import stream_anomalies

    if "model" not in arguments:
        raise click.UsageError(
            "live alerts need a --model of normal data: make one with `ergocast learn`"
        )
    if len(files) > 1 or output.plot or output.top:
        raise click.UsageError("live alerts take one source, and neither --plot nor --top")
    source, alert_count = open_source(files[0], follows), 0
    alerts = stream_anomalies(
        source, force=output.force, on_notice=create_notice_printer(), **arguments
    )

    async def encode_alerts() -> AsyncGenerator[bytes, None]:
        nonlocal alert_count
        async with contextlib.aclosing(alerts):
            async for alert in alerts:
                alert_count += 1
                if output.as_json:
                    yield encode_json_line(alert.to_dict())
                else:
                    lines = map(escape_controls, format_alert(alert, False))
                    yield "".join(f"{line}\n" for line in lines).encode()

    return run_live(encode_alerts()), alert_count
