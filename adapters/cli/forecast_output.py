"""A `Forecast` as text."""

from collections.abc import Mapping, Sequence
from typing import Any

import ergocast as ec

from ..workflows.forecasts import Forecast, SymbolChance
from ..workflows.numeric import ReadingForecast
from . import numeric_output
from .cases import print_case_details, print_case_table
from .formatting import (
    MIN_VISIBLE_PROBABILITY,
    format_count,
    format_percent,
    format_ranking,
    format_sequence,
    format_symbol,
)
from .output import print_assumption, print_line, print_table

BAR_WIDTH = 20
RANKING_LENGTH = 3


def print_forecast(forecast: Forecast, *, case: str | None, given: Sequence[str], top: int) -> None:
    """Print every part of `forecast`, with the `top` likeliest symbols."""
    if case is None and forecast.cases is not None and forecast.cases.cases:
        print_case_table(forecast.cases)
        _print_new_case(forecast, min(top, RANKING_LENGTH))
    elif forecast.estimate is not None:
        _print_estimate(forecast.estimate, _format_subject(forecast, case, given), top)
        for value in _format_expected_values(forecast)[:1]:
            print_line(f"Expected value: {value}")
    elif forecast.readings is not None:
        numeric_output.print_forecast(forecast.readings)
    elif forecast.readings_by_key is not None:
        _print_readings_by_key(forecast.readings_by_key)
    if forecast.outlook is not None:
        expected_values = _format_expected_values(forecast)[1:]
        _print_outlook(forecast.outlook, expected_values, _format_scope(forecast))
    if forecast.chance is not None:
        _print_chance(forecast.chance, _format_scope(forecast))
    if case is not None and forecast.cases is not None:
        print_case_details(forecast.cases.cases[0])
    print_assumption(forecast.assumption)


def _print_new_case(forecast: Forecast, top: int) -> None:
    if forecast.estimate is not None and any(forecast.estimate.values()):
        print_line(f"First in a new case: {format_ranking(forecast.estimate.top(top))}")


def _format_scope(forecast: Forecast) -> str:
    return " in a new case" if forecast.is_new_case else ""


def _format_expected_values(forecast: Forecast) -> list[str]:
    if forecast.bins is None or forecast.readings is None:
        return [f"{value:.4g}" for value in forecast.expected_values]
    estimates = forecast.readings.estimate, *forecast.readings.ahead
    return [mean for mean, *_ in numeric_output.format_estimates(estimates)]


def _format_subject(forecast: Forecast, case: str | None, given: Sequence[str]) -> str:
    if given:
        return f"Next, given {format_sequence(given)}"
    if case is not None:
        return f"Next in case {case}"
    return "First in a new case" if forecast.is_new_case else "Next"


def _print_estimate(estimate: ec.Estimate[Any], subject: str, top: int) -> None:
    print_line(f"{subject}, from {format_count(estimate.state.count, 'symbol')}:")
    ranking = estimate.top(top)
    rows = [
        (format_symbol(symbol), format_percent(probability), "█" * round(BAR_WIDTH * probability))
        for symbol, probability in ranking
    ]
    if len(estimate) > top:
        remainder = sum(estimate.values()) - sum(probability for _, probability in ranking)
        others = format_count(len(estimate) - top, "other")
        rows.append((f"({others})", format_percent(max(0.0, remainder)), ""))
    if estimate.unseen >= MIN_VISIBLE_PROBABILITY:
        rows.append(("(a new symbol)", format_percent(estimate.unseen), ""))
    print_table(["symbol", ">probability", ""], rows)
    print_line(f"Why: {_explain_estimate(estimate)}.")


def _explain_estimate(estimate: ec.Estimate[Any]) -> str:
    if estimate.order:
        occurrences = format_count(estimate.occurrences, "time")
        return f"the context {format_sequence(estimate.context)} was seen {occurrences} before"
    if any(estimate.values()):
        return "no recent context was of use, so this rests on how common each symbol is"
    return "no context was seen often enough, and an unsmoothed rule then has no estimate"


def _print_outlook(outlook: ec.Outlook[Any], expected_values: Sequence[str], scope: str) -> None:
    print_line(f"Ahead{scope}{_format_error(outlook.error)}:")
    columns = [">step", "likeliest"]
    rows = [
        [str(number), format_ranking(step.top(RANKING_LENGTH))]
        for number, step in enumerate(outlook, 1)
    ]
    if expected_values:
        columns.append(">expected")
        rows = [[*row, value] for row, value in zip(rows, expected_values, strict=True)]
    print_table(columns, rows)


def _print_chance(chance: SymbolChance, scope: str) -> None:
    event = f"{format_symbol(chance.symbol)} within {format_count(chance.within, 'step')}{scope}"
    error = _format_error(chance.probability.error)
    print_line(f"Chance of {event}: {format_percent(chance.probability)}{error}")


def _format_error(error: float) -> str:
    return f" (sampled, ± {error:.1%})" if error else ""


def _print_readings_by_key(forecasts: Mapping[str, ReadingForecast]) -> None:
    print_line(f"Next reading of {format_count(len(forecasts), 'key')}:")
    rows = []
    for key, forecast in forecasts.items():
        if forecast.estimate.state.count:
            cells = numeric_output.format_estimates(forecast.ahead or [forecast.estimate])
            rows += [[key, str(number), *row] for number, row in enumerate(cells, 1)]
    print_table(["key", ">step", *numeric_output.ESTIMATE_COLUMNS], rows)
