"""The result of `forecast_cases`, as JSON records and as columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs

import ergocast as ec

from ..records import build_estimate_record, format_label, label_probabilities
from .numeric import ReadingForecast

if TYPE_CHECKING:
    from ergocast.analysis.cases.model import RemainingTime
    from ergocast.rules.covariates.explanation import CovariateEffect


@attrs.frozen(kw_only=True)
class CaseForecast:
    """The forecast of one open case. A part that is unavailable or not requested is None.

    Attributes:
        key: The case's key.
        symbols: Its symbols so far.
        state: The frozen state after its events.
        covariate_effects: The covariates that moved the most probable next symbol most.
        continuation: Its expected remaining symbols: see `predict_continuation`.
        remaining_step_count: The mean number of remaining symbols.
        outcome: The distribution of its last symbol.
        remaining_time: The `median`, `lower`, `upper` and `mean` seconds until its last event.
        chance: The probability that the requested symbol occurs soon.
        outlook: The distribution of each step ahead.
        readings: With bins, the forecast of the readings behind them.
    """

    key: str
    symbols: tuple[Any, ...]
    state: ec.State[Any]
    covariate_effects: tuple[CovariateEffect, ...] = ()
    continuation: tuple[Any, ...] | None = None
    remaining_step_count: float | None = None
    outcome: ec.Distribution[Any] | None = None
    remaining_time: RemainingTime | None = None
    chance: ec.Chance | None = None
    outlook: ec.Outlook[Any] | None = None
    readings: ReadingForecast | None = None

    @property
    def estimate(self) -> ec.Estimate[Any]:
        """The forecast of its next symbol."""
        return self.state.estimate

    def compute_expected_value(self, bins: ec.Bins) -> float:
        """Return the mean of its next reading: from the bin means, if `readings` is None."""
        return self.readings.estimate.mean if self.readings else self.estimate.expect(bins.means)


@attrs.frozen(kw_only=True)
class CaseForecasts:
    """A forecast for each open case.

    Attributes:
        cases: The forecasts, in the order of the dataset's cases.
        state: The state that has learnt the dataset.
        open_count: The number of open cases, including those beyond `limit`.
        chance_symbol: The symbol of each case's `chance`.
        within: The number of steps that `chance` covers.
        bins: The bins that the symbols stand for.
        notices: What the user should know about the input, and why a part is missing.
    """

    cases: tuple[CaseForecast, ...] = attrs.field(repr=False)
    state: ec.State[Any]
    open_count: int
    chance_symbol: Any
    within: int
    bins: ec.Bins | None
    notices: tuple[str, ...]

    def to_records(self) -> list[dict[str, Any]]:
        """Return a JSON record for each case, with whole distributions."""
        return [self._build_record(case) for case in self.cases]

    def to_dict(self) -> dict[str, list[Any]]:
        """Return flat columns by name. Symbols are text, and times are in seconds."""
        possible_outcomes = {outcome for case in self.cases for outcome in case.outcome or ()}
        outcomes = sorted(possible_outcomes, key=format_label)
        rows = [self._build_row(case, outcomes) for case in self.cases]
        names = rows[0] if rows else ["key", "last", "next", "next_probability"]
        return {name: [row[name] for row in rows] for name in names}

    def to_frame(self, like: Any = "pandas") -> Any:
        """Return `to_dict` as a data frame: of "pandas", "polars" or "pyarrow", or like a frame."""
        from ..formats.frames import create_frame

        return create_frame(self.to_dict(), like)

    def _build_record(self, case: CaseForecast) -> dict[str, Any]:
        estimate = case.estimate
        record: dict[str, Any] = {"key": case.key, **build_estimate_record(estimate)}
        if self.bins:
            record["expected"] = case.compute_expected_value(self.bins)
        if case.covariate_effects:
            record["covariates"] = [
                {"name": effect.name, "value": effect.value, "effect": effect.effect}
                for effect in case.covariate_effects
            ]
        if case.continuation is not None and case.outcome is not None:
            record["continuation"] = list(map(format_label, case.continuation))
            record["remaining_steps"] = case.remaining_step_count
            record["outcome"] = label_probabilities(case.outcome.top(len(case.outcome)))
        if case.remaining_time is not None:
            record["remaining_time"] = attrs.asdict(case.remaining_time)
        if case.outlook is not None:
            record["ahead"] = [label_probabilities(step.items()) for step in case.outlook]
            record["ahead_error"] = case.outlook.error
        if case.chance is not None:
            record["chance"] = {
                "symbol": format_label(self.chance_symbol),
                "within": self.within,
                "probability": float(case.chance),
                "error": case.chance.error,
            }
        return record

    def _build_row(self, case: CaseForecast, outcomes: list[Any]) -> dict[str, Any]:
        row: dict[str, Any] = {"key": case.key}
        row["last"] = format_label(case.symbols[-1]) if case.symbols else None
        row |= _describe_top("next", case.estimate)
        if self.bins:
            row["expected"] = case.compute_expected_value(self.bins)
        if case.continuation is not None and case.outcome is not None:
            row["continuation"] = " → ".join(map(format_label, case.continuation))
            row["remaining_steps"] = case.remaining_step_count
            row |= _describe_top("outcome", case.outcome)
            row |= {f"outcome({format_label(s)})": case.outcome.get(s, 0.0) for s in outcomes}
        if case.remaining_time is not None:
            times = attrs.asdict(case.remaining_time)
            row |= {f"remaining_time_{name}": seconds for name, seconds in times.items()}
        if case.chance is not None:
            row |= {"chance": float(case.chance), "chance_error": case.chance.error}
        for step, distribution in enumerate(case.outlook or (), 1):
            row |= _describe_top(f"ahead_{step}", distribution)
        if self.state.rule.uses_events:
            row["covariates"] = ", ".join(effect.name for effect in case.covariate_effects)
        return row


def _describe_top(name: str, distribution: ec.Distribution[Any]) -> dict[str, Any]:
    for symbol, probability in distribution.top(1):
        return {name: format_label(symbol), f"{name}_probability": probability}
    return {name: None, f"{name}_probability": None}
