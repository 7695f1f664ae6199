"""`ergocast forecast`."""

from collections.abc import Sequence
from typing import Any

import click

import ergocast as ec

from ...workflows.forecasting import DEFAULT_STEP_COUNT, forecast_next
from ...workflows.forecasts import Forecast
from ...workflows.inputs import Inputs
from .. import options
from ..cases import write_case_csv
from ..forecast_output import print_forecast
from ..output import print_json, print_notices
from ..plotting import check_plot_path
from ..progress import show_progress

MAX_LISTED_CASES = 20


@click.command()
@options.inputs()
@click.option("--case", metavar="KEY", help="Forecast this one case.")
@options.given
@click.option(
    "--ahead",
    type=options.STEP_COUNT,
    metavar="N",
    help="Forecast each of the next N steps. [default with --plot: 10]",
)
@click.option("--chance", metavar="SYMBOL", help="The chance that this symbol comes soon.")
@click.option(
    "--within", type=options.STEP_COUNT, metavar="N", help="For --chance. [default: --ahead, or 10]"
)
@options.seed
@options.top(10, "How many symbols to list.")
@options.plot
@options.force
@options.json
@click.option("--csv", "as_csv", is_flag=True, help="Print a CSV row for each open case.")
def forecast(
    inputs: Inputs,
    case: str | None,
    given: Sequence[str],
    ahead: int | None,
    top: int,
    plot: str | None,
    force: bool,
    as_json: bool,
    as_csv: bool,
    **query: Any,
) -> None:
    """Forecast what comes next, and say why. With --key, do so for each open case.

    \b
    Examples:
      ergocast forecast weather.csv --column weather --ahead 7
      ergocast forecast tickets.csv --column step --key ticket --time when --ends closed
      ergocast forecast readings.csv --column temp --ahead 7 --plot week.png
      ergocast forecast --model log.ergo --given warning --chance crash --within 20
    """
    if as_json and as_csv:
        raise click.UsageError("pass --json or --csv, not both")
    if query["within"] and query["chance"] is None:
        raise click.UsageError("--within applies to --chance")
    check_plot_path(plot, force=force)
    if plot:
        ahead = ahead or DEFAULT_STEP_COUNT
    query["max_cases"] = None if as_json or as_csv else MAX_LISTED_CASES
    with show_progress() as progress:
        result = forecast_next(
            inputs, case=case, given=given, ahead=ahead, progress=progress, **query
        )
    print_notices(result.notices)
    if plot:
        _save_plot(result, plot, force)
    if as_json:
        print_json(result.to_dict())
    elif not as_csv:
        print_forecast(result, case=case, given=given, top=top)
    elif result.cases is None:
        raise click.UsageError("--csv lists cases of symbols: it needs --key, and excludes --given")
    else:
        write_case_csv(result.cases)


def _save_plot(result: Forecast, path: str, force: bool) -> None:
    from ... import plots  # slow to import

    if result.outlook is not None:
        # Bins are stacked from the lowest to the highest.
        labels = result.bins.labels if result.bins else ()
        steps = [
            {symbol: step[symbol] for symbol in (*labels, *step) if symbol in step}
            for step in result.outlook
        ]
        figure = plots.plot_ahead(steps)
    elif result.readings is not None:
        figure = plots.plot_fan_chart(result.readings)
    else:
        raise ec.SettingError("`plot` draws the readings of one key: select it with `case`")
    plots.save_figure(figure, path, force=force)
