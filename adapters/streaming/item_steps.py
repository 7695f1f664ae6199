"""A forecasting stream over items, which cannot be read again and so are stepped on request."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import attrs

import ergocast as ec
from ergocast import numeric
from ergocast.events import get_symbol
from ergocast.keyed.evolver import KeyedEvolver

from ..errors import InputError, format_value
from ..pipeline import InputSchema, ReadOptions, create_symbol_converter
from ..pipeline.symbols import get_alphabet
from ..storage.model_file import ModelFile
from ..storage.position import Position
from ..workflows.inputs import Inputs
from .forecasting import Forecaster, ForecastValue, Step, get_immutable_state, get_step_function
from .items import Runs
from .preparation import get_base_state, open_model
from .steps import StreamSettings


async def step_items(runs: Runs, inputs: Inputs, settings: StreamSettings) -> Runs:
    """Yield runs of steps, each taken only when it is requested."""
    async with contextlib.aclosing(runs):
        with open_model(inputs, settings.checkpoint, settings.force) as (model, checkpoint):
            forecaster = settings.create_forecaster(inputs, checkpoint)
            stepper = _ItemStepper(model, forecaster, settings.checkpoint_interval)
            stepper.save()
            try:
                async for items in runs:
                    yield stepper.step_all(items)
            finally:
                stepper.save()


class _ItemStepper:
    def __init__(self, model: ModelFile, forecaster: Forecaster, interval: float) -> None:
        self._model, self._forecaster = model, forecaster
        self._interval, self._next_save = interval, 0.0
        # The items of a later run are unrelated to the saved ones.
        state, self._readings = forecaster.start(model, resumed=False)
        self._state = KeyedEvolver(state) if forecaster.keys else state
        self._options = model.options or ReadOptions()
        self._convert = _create_item_converter(model)
        self._convert_reading = _create_reading_converter(model)

    def step_all(self, items: Iterable[Any]) -> Iterator[Step]:
        """Return the lazy steps of `items`."""
        steps = self._step_pairs(items) if self._forecaster.keys else self._step_symbols(items)
        return self._save_periodically(steps) if self._forecaster.checkpoint else steps

    def save(self) -> None:
        """Save the state after the last step."""
        if self._forecaster.checkpoint is None:
            return
        value = ForecastValue(get_immutable_state(self._state), self._readings)
        origin = self._model.position.origin if self._model.position else None
        model = self._forecaster.update_model(value, self._model)
        self._forecaster.checkpoint.save(attrs.evolve(model, position=Position(origin=origin)))
        self._next_save = time.monotonic() + self._interval

    def _step_symbols(self, items: Iterable[Any]) -> Iterator[Step]:
        step = get_step_function(self._state)
        for item in items:
            self._state, estimate = step(
                self._state, self._convert(item) if self._convert else item
            )
            if self._readings is not None:
                self._readings = numeric.update(self._readings, self._convert_reading(item))
            yield None, estimate, self._state

    def _step_pairs(self, pairs: Iterable[Any]) -> Iterator[Step]:
        for pair in pairs:
            match pair:
                case [Hashable() as key, item]:
                    item = self._convert(item) if self._convert else item
                case _:
                    text = format_value(pair)
                    raise InputError(f"{text} is not a pair of a hashable key and a symbol")
            yield self._forecaster.step_key(self._state, key, item, None)
            if self._options.ends and self._options.is_end_symbol(get_symbol(item)):
                yield self._forecaster.step_key(self._state, key, ec.END, None)

    def _save_periodically(self, steps: Iterator[Step]) -> Iterator[Step]:
        for step in steps:
            yield step
            if time.monotonic() >= self._next_save:
                self.save()


def _create_item_converter(model: ModelFile) -> Callable[[Any], Any] | None:
    """Return what applies the model's options and bins to an item; None if it has neither."""
    bins = model.bins
    if model.options in (None, ReadOptions()) and bins is None:
        return None
    alphabet = get_alphabet(get_base_state(model.state))
    convert_text = create_symbol_converter(model.options, model.schema, alphabet)

    def convert_item(item: Any) -> Any:
        if type(item) is ec.Event:
            return ec.Event(
                convert_item(item.symbol),
                time=item.time,
                covariates=item.covariates,
                utc_offset=item.utc_offset,
            )
        if isinstance(item, str):
            return convert_text(item)
        return next(bins.encode([item])) if bins and not isinstance(item, ec.Marker) else item

    return convert_item


def _create_reading_converter(model: ModelFile) -> Callable[[Any], Any]:
    """Return what gives the reading behind an item's bin. A bin's label stands for its mean."""
    means = model.bins.means if model.bins else {}
    schema = attrs.evolve(model.schema or InputSchema(), bins=None, numeric=True)
    convert_text = create_symbol_converter(model.options, schema)

    def convert_item(item: Any) -> Any:
        if type(item) is ec.Event:
            return ec.Event(convert_item(item.symbol), time=item.time, utc_offset=item.utc_offset)
        return means[item] if item in means else convert_text(item)

    return convert_item
