"""A forecaster with a state's settings: its window, and whether it is frozen."""

from __future__ import annotations

import math
from array import array
from typing import NamedTuple

from ..events import Event
from ..markers import GAP, Marker
from ._clock import Clock
from ._forecaster import EMPTY_FORECASTER, Forecaster
from ._packing import pack_context
from ._readings import BREAK, Reading

#: Fewer readings say too little about the scale to call one surprising.
MIN_COUNT_FOR_SURPRISE = 10


class NumericModel(NamedTuple):
    """The implementation of a `NumericState`.

    With a window, `successor` learns the second half of the history alongside
    `forecaster`, and replaces it when the window is full.
    """

    window: int | None
    frozen: bool = False
    forecaster: Forecaster = EMPTY_FORECASTER
    successor: Forecaster = EMPTY_FORECASTER
    #: None until a reading of the current sequence has a time.
    clock: Clock | None = None

    def align(self, reading: Reading) -> tuple[NumericModel, tuple[float, ...]]:
        """Return the model at the time of `reading`, and the values that it read to get there."""
        if not isinstance(reading, Event) or reading.time is None:
            return self, ()
        model, time, utc_offset = self, reading.time, reading.utc_offset
        if isinstance(reading.symbol, Marker) and reading.symbol is not GAP:
            return self, ()
        clock = self.clock or Clock(time, time)
        absent_count = clock.count_absent_rows(time, utc_offset)
        inserted = (BREAK,) if absent_count is None else (math.nan,) * absent_count
        for value in inserted:
            model = model.update(value)
        return model._replace(clock=clock.advance(time, utc_offset, absent_count or 0)), inserted

    def update(self, value: float) -> NumericModel:
        """Return the model after one encoded reading."""
        window, frozen, forecaster, successor, clock = self
        if clock is not None:
            clock = None if value == BREAK else clock._replace(step_count=clock.step_count + 1)
        forecaster = forecaster.advance(value) if frozen else forecaster.learn(value)
        if window is not None and not frozen:
            half_window = (window + 1) // 2
            if len(forecaster.history) > half_window:
                successor = successor.learn(value)
            if len(forecaster.history) == 2 * half_window:
                forecaster, successor = successor, EMPTY_FORECASTER
        return NumericModel(window, frozen, forecaster, successor, clock)

    def freeze(self) -> NumericModel:
        """Return the model that learns nothing more."""
        return self._replace(frozen=True, successor=EMPTY_FORECASTER)

    def get_surprise(self, value: float) -> float:
        """Return the surprise of an encoded reading, or NaN if it cannot be scored."""
        forecast = self.forecaster.get_forecast()
        if forecast is None or self.forecaster.count < MIN_COUNT_FOR_SURPRISE:
            return math.nan
        return forecast.get_surprise(value) if math.isfinite(value) else math.nan

    def pack_history(self) -> array[float]:
        """Return the encoded readings that were learnt."""
        return array("d", self.forecaster.history)

    def pack_context(self) -> array[float]:
        """Return what the history does not determine: the context of a frozen model."""
        return array("d", pack_context(self.forecaster) if self.frozen else ())
