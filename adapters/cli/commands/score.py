"""`ergocast score`."""

import os
from collections.abc import Sequence

import click

import ergocast as ec
from ergocast.analysis.comparison import BASELINES, Comparison

from ...workflows.inputs import Inputs
from ...workflows.scoring import ScoreReport, score_inputs
from .. import numeric_output, options
from ..formatting import format_count, format_percent
from ..output import print_assumption, print_json, print_line, print_notices, print_table
from ..plotting import check_plot_path
from ..progress import show_progress


@click.command()
@options.inputs(rule=False)
@click.option(
    "--rule",
    "rules",
    type=click.Choice(list(ec.RULES)),
    multiple=True,
    help="A rule to score. Repeatable. [default: all]",
)
@options.window
@click.option(
    "--per-symbol", type=options.OUTPUT_FILE, help="Write each symbol's scores, as CSV or Parquet."
)
@click.option(
    "--jobs",
    type=options.POSITIVE_INTEGER,
    default=lambda: os.cpu_count() or 1,
    metavar="N",
    help="Use at most N processes on a large input. [default: the number of CPUs]",
)
@options.plot
@options.force
@options.json
def score(
    inputs: Inputs,
    rules: Sequence[str],
    per_symbol: str | None,
    jobs: int,
    plot: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Compare the rules with three baselines. Each symbol is scored before it is learnt.

    Every rule is told which symbols occur. With --model, all first learn the model's history.
    Cases that overlap are scored in time order.

    \b
    Examples:
      ergocast score genome.fa --rule blend --per-symbol bits.parquet
      ergocast score readings.csv --column temp --plot scores.png
    """
    check_plot_path(plot, force=force)
    with show_progress() as progress:
        report = score_inputs(
            inputs, rules, per_symbol=per_symbol, force=force, jobs=jobs, progress=progress
        )
    print_notices(report.notices)
    result = report.result
    if plot:
        _save_plot(report, plot, force)
    if as_json:
        verdict = {"verdict": _format_verdict(result)} if isinstance(result, Comparison) else {}
        print_json(report.to_dict() | verdict)
        return
    if isinstance(result, Comparison):
        _print_comparison(result, report.assumption)
    else:
        numeric_output.print_score(result)
    if report.per_symbol_rule:
        print_line(f"Wrote {per_symbol}, with the scores of {report.per_symbol_rule}.")


def _save_plot(report: ScoreReport, path: str, force: bool) -> None:
    from ... import plots  # slow to import

    if isinstance(report.result, Comparison):
        figure = plots.plot_scores(report.result.scores)
    else:
        figure = plots.plot_numeric_score(report.result)
    plots.save_figure(figure, path, force=force)


def _print_comparison(comparison: Comparison, assumption: str | None) -> None:
    count = format_count(comparison.scores[comparison.best].count, "symbol")
    print_line(f"Scored {count}, {len(comparison.alphabet):,} different:")
    rows = [
        (
            f"{name} (baseline)" if name in BASELINES else name,
            f"{result.bits:.4f}",
            f"{result.brier:.4f}",
            format_percent(result.accuracy),
        )
        for name, result in comparison.scores.items()
    ]
    print_table(["rule", ">bits a symbol", ">Brier", ">accuracy"], rows)
    for name, result in comparison.scores.items():
        if result.impossible:
            print_line(
                f"The log-loss of {name} is infinite: it does not smooth, and gave probability 0 "
                f"to {format_count(result.impossible, 'symbol')} that came."
            )
    print_assumption(assumption)
    print_line(_format_verdict(comparison))


def _format_verdict(comparison: Comparison) -> str:
    if comparison.best in BASELINES:
        return f"Nothing clearly beats the baseline {comparison.best} on this data."
    gain = format_percent(comparison.gain)
    return f"Use --rule {comparison.best}: its log-loss is {gain} below the best baseline's."
