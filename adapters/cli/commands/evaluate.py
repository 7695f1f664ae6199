"""`ergocast evaluate`."""

from typing import Any

import click

import ergocast as ec

from ...records import format_duration
from ...workflows.evaluation import evaluate_cases
from ...workflows.evaluation_result import Evaluation
from ...workflows.inputs import describe_assumption, read_inputs, resolve_inputs
from .. import options
from ..formatting import format_count, format_percent
from ..output import print_assumption, print_json, print_line, print_notices, print_table
from ..progress import show_progress


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
@options.read_options
@click.option("--rule", type=click.Choice(list(ec.RULES)), default="blend", show_default=True)
@click.option("--fold", metavar="NAME", help="Hold out each value of this column in turn.")
@click.option("--test-fold", "test_folds", metavar="VALUE", multiple=True, help="Only this fold.")
@click.option(
    "--test-fraction",
    type=float,
    metavar="SHARE",
    help="Without --fold, hold out this share of the cases: the last to start. [default: 0.2]",
)
@click.option("--no-ablation", is_flag=True, help="Do not learn again without each covariate.")
@options.top(3, "The k of top-k accuracy.")
@options.json
def evaluate(
    files: tuple[str, ...],
    given_options: dict[str, Any],
    no_ablation: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Test case forecasts on held-out cases, beside baselines.

    \b
    Examples:
      ergocast evaluate tickets.csv --column step --key ticket --time when --ends closed
      ergocast evaluate loans.xes --complete --covariate org:resource --fold fold
    """
    inputs = resolve_inputs(*files, **given_options)
    with show_progress() as progress:
        # Bins must not be fitted on the latest readings, which are held out.
        dataset = read_inputs(inputs, progress=progress, for_scoring=inputs.options.fold is None)
        evaluation = evaluate_cases(
            dataset, ablation=not no_ablation, progress=progress, **settings
        )
    print_notices(evaluation.notices)
    if as_json:
        print_json(evaluation.to_dict())
        return
    _print_next_step(evaluation)
    _print_endings(evaluation)
    _print_covariates(evaluation)
    if settings["rule"] != "forward" and not inputs.options.covariates:
        print_line(f"Pass --rule {settings['rule']} to forecast with this rule.")
    print_assumption(describe_assumption(inputs, dataset))


def _print_next_step(evaluation: Evaluation) -> None:
    test_cases = format_count(evaluation.test_case_count, "case")
    if evaluation.folds:
        print_line(f"Held out {test_cases} in {format_count(len(evaluation.folds), 'fold')}.")
    else:
        training_cases = format_count(evaluation.training_case_count, "earlier case")
        print_line(f"Held out the last {test_cases}, after learning {training_cases} up to then.")
    event_count = next(iter(evaluation.next_step.values())).count
    print_line(f"Next step, after {format_count(event_count, 'event')}:")
    columns = ["model", ">accuracy", f">top {evaluation.top}", ">bits", ">calibration error"]
    rows = [
        (
            name,
            format_percent(metrics.accuracy),
            format_percent(metrics.top_accuracy),
            f"{metrics.bits:.3f}",
            format_percent(metrics.calibration_error),
        )
        for name, metrics in evaluation.next_step.items()
    ]
    print_table(columns, rows)


def _print_endings(evaluation: Evaluation) -> None:
    endings, times = evaluation.endings, evaluation.remaining_time
    if endings is None:
        return
    accuracies = map(format_percent, (endings.outcome_accuracy, endings.baseline_outcome_accuracy))
    similarities = (f"{value:.3f}" for value in (endings.similarity, endings.greedy_similarity))
    rows = [
        ("outcome accuracy", *accuracies, "most frequent by last step"),
        ("continuation similarity", *similarities, "greedy decoding"),
    ]
    if times is not None:
        errors = map(format_duration, (times.error, times.baseline_error))
        rows.append(("remaining time error", *errors, "median by last step"))
        rows.append(("80% interval coverage", format_percent(times.coverage), "", ""))
    print_line("The rest of the case:")
    print_table(["metric", ">model", ">baseline", ""], rows)


def _print_covariates(evaluation: Evaluation) -> None:
    if not evaluation.covariates:
        return
    columns = ["covariate", ">accuracy points", ">bits saved"]
    if evaluation.remaining_time is not None:
        columns.append(">time error saved")
    rows = []
    for name, gain in sorted(evaluation.covariates.items(), key=lambda pair: -pair[1].bits):
        rows.append([name, f"{100 * gain.accuracy:+.1f}", f"{gain.bits:+.3f}"])
        if gain.remaining_time_error is not None:
            rows[-1].append(format_duration(gain.remaining_time_error))
    print_line("What each covariate adds to all the others:")
    print_table(columns, rows)
