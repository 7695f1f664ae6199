"""The result of `forecast_next`, and its JSON record."""

from collections.abc import Mapping
from typing import Any

import attrs

import ergocast as ec

from ..records import build_estimate_record, format_label, label_probabilities
from .case_forecasts import CaseForecasts
from .numeric import ReadingForecast


@attrs.frozen
class SymbolChance:
    """The probability that `symbol` occurs within `within` steps."""

    symbol: Any
    within: int
    probability: ec.Chance


@attrs.frozen(kw_only=True)
class Forecast:
    """What comes next. A part that does not apply, or was not asked for, is None.

    Attributes:
        estimate: The forecast of the next symbol.
        is_new_case: Whether that symbol would start a new sequence.
        outlook: The distribution of each step ahead.
        chance: The chance that a symbol occurs soon.
        bins: The bins that the symbols stand for.
        readings: The forecast of the next reading, with or without bins.
        readings_by_key: The same for each key of numeric readings.
        cases: The forecasts of the open cases, or of the one selected.
        assumption: What was assumed about the ends of keyed cases.
        notices: What the user should know about the input.
    """

    estimate: ec.Estimate[Any] | None = None
    is_new_case: bool = False
    outlook: ec.Outlook[Any] | None = None
    chance: SymbolChance | None = None
    bins: ec.Bins | None = None
    readings: ReadingForecast | None = None
    readings_by_key: Mapping[str, ReadingForecast] | None = None
    cases: CaseForecasts | None = None
    assumption: str | None = None
    notices: tuple[str, ...] = ()

    @property
    def expected_values(self) -> list[float]:
        """With bins, the expected reading at the next step and then at each step of `outlook`."""
        if self.readings is not None:
            return [estimate.mean for estimate in (self.readings.estimate, *self.readings.ahead)]
        if self.bins is None or self.estimate is None:
            return []
        # A model saved by version 0.1, or by a stream, has only the mean of each bin.
        means = self.bins.means
        steps: list[ec.Distribution[Any]] = [self.estimate, *(self.outlook or ())]
        return [step.expect(means) for step in steps]

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON record of `ergocast forecast`."""
        record: dict[str, Any] = {}
        if self.estimate is not None:
            record |= self._describe_symbols(self.estimate)
        elif self.readings is not None:
            record |= self.readings.to_dict()
        if self.readings_by_key is not None:
            by_key = self.readings_by_key
            record["cases"] = [{"key": key, **by_key[key].to_dict()} for key in by_key]
        if self.assumption:
            record["assumed"] = self.assumption
        if self.cases is not None:
            record["cases"] = self.cases.to_records()
        return record

    def _describe_symbols(self, estimate: ec.Estimate[Any]) -> dict[str, Any]:
        record: dict[str, Any] = {"count": estimate.state.count, **build_estimate_record(estimate)}
        if self.bins:
            record["expected"] = self.expected_values[0]
        if self.readings is not None:
            record |= self.readings.estimate.to_dict()
        if self.outlook is not None:
            record["ahead"] = [label_probabilities(step.items()) for step in self.outlook]
            record["ahead_error"] = self.outlook.error
            if self.bins:
                record["ahead_expected"] = self.expected_values[1:]
        if self.chance is not None:
            record["chance"] = {
                "symbol": format_label(self.chance.symbol),
                "within": self.chance.within,
                "probability": float(self.chance.probability),
                "error": self.chance.probability.error,
            }
        return record
