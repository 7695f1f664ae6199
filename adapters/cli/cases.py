"""The forecasts of open cases, as a table, as lines about one case, and as CSV."""

from typing import TYPE_CHECKING

from ..records import encode_csv_row, format_duration
from ..workflows.case_forecasts import CaseForecast, CaseForecasts
from .formatting import (
    format_count,
    format_percent,
    format_ranking,
    format_sequence,
    format_symbol,
)
from .output import print_line, print_notice, print_table, write_bytes

if TYPE_CHECKING:
    from ergocast.analysis.cases.model import RemainingTime

LISTED_OUTCOME_COUNT = 3
LISTED_STEP_COUNT = 4
_TIME_FEATURE_LABELS = {"delay": "since the previous event", "elapsed": "since the start"}


def print_case_table(forecasts: CaseForecasts) -> None:
    """Print a row for each case."""
    if not forecasts.cases:
        return
    rows = [_format_cells(case, forecasts) for case in forecasts.cases]
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    print_line(f"Next in {format_count(forecasts.open_count, 'open case')}:")
    print_table(columns, [[row[name] for name in columns] for row in rows])
    if len(rows) < forecasts.open_count:
        print_notice(f"these are the last {len(rows)} cases: --csv gives all, and --case any one")


def print_case_details(case: CaseForecast) -> None:
    """Print the parts of one case's forecast that follow its next symbol."""
    if case.covariate_effects:
        [(symbol, _)] = case.estimate.top()
        print_line(f"What moved {format_symbol(symbol)}: {_format_effects(case)}")
    if case.continuation is not None and case.outcome is not None:
        print_line(f"Expected continuation: {format_sequence(case.continuation)}")
        print_line(f"Outcome: {format_ranking(case.outcome.top(LISTED_OUTCOME_COUNT))}")
    if case.remaining_time is not None:
        print_line(f"Remaining time (80% interval): {_format_remaining_time(case.remaining_time)}")


def write_case_csv(forecasts: CaseForecasts) -> None:
    """Write a header and a row for each case to standard output."""
    columns = forecasts.to_dict()
    rows = [columns, *zip(*columns.values(), strict=True)]
    write_bytes(b"".join(encode_csv_row(*row) for row in rows))


def _format_cells(case: CaseForecast, forecasts: CaseForecasts) -> dict[str, str]:
    # The endings take the width of the less probable next symbols.
    next_count = 3 if case.outcome is None else 1
    cells = {
        "case": case.key,
        "last": format_sequence(case.symbols[-1:]),
        "likeliest next": format_ranking(case.estimate.top(next_count)),
    }
    if forecasts.bins:
        cells[">expected"] = f"{case.compute_expected_value(forecasts.bins):.6g}"
    if case.continuation is not None and case.outcome is not None:
        cells["continuation"] = format_sequence(case.continuation[:LISTED_STEP_COUNT])
        if len(case.continuation) > LISTED_STEP_COUNT:
            cells["continuation"] += " → …"
        cells["outcome"] = format_ranking(case.outcome.top())
    if case.remaining_time is not None:
        cells["remaining time (80% interval)"] = _format_remaining_time(case.remaining_time)
    if case.chance is not None:
        name = f">{format_symbol(forecasts.chance_symbol)} within {forecasts.within}"
        cells[name] = format_percent(case.chance)
        if case.chance.error:
            cells[name] += f" ± {case.chance.error:.1%}"
    if case.outlook:
        cells[f"at step {len(case.outlook)}"] = format_ranking(case.outlook[-1].top())
    cells["why"] = _format_effects(case, max_count=1)
    return cells


def _format_remaining_time(time: "RemainingTime") -> str:
    median, lower, upper = map(format_duration, (time.median, time.lower, time.upper))
    return f"{median} ({lower} to {upper})"


def _format_effects(case: CaseForecast, max_count: int | None = None) -> str:
    parts = []
    for effect in case.covariate_effects[:max_count]:
        if not effect.is_time:
            value = f"{effect.value:.10g}" if isinstance(effect.value, float) else effect.value
            subject = f"{effect.name} = {value}"
        elif effect.name in _TIME_FEATURE_LABELS and isinstance(effect.value, float):
            subject = f"{format_duration(effect.value)} {_TIME_FEATURE_LABELS[effect.name]}"
        else:
            subject = "the date and hour"
        parts.append(f"{subject} ({100 * effect.effect:+.0f} points)")
    return ", ".join(parts)
