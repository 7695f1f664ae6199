"""The step of a forecasting stream, for every kind of state."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import attrs

import ergocast as ec
from ergocast import numeric
from ergocast.keyed.evolver import KeyedEvolver

from ..errors import format_value
from ..pipeline import EventBatch
from ..storage.checkpoint import Checkpoint
from ..storage.model_file import NUMERIC_SECTION, ModelFile
from .notices import NoticeHandler, is_report_due
from .preparation import get_base_state, open_state

R = TypeVar("R")
T = TypeVar("T")

#: A key, or None without keys; the estimate; and the state, or a `KeyedEvolver`, after the step.
Step = tuple[Any, Any, Any]


class ForecastValue(NamedTuple):
    """What a forecasting stream has learnt."""

    state: Any
    #: The numeric state of the readings behind a checkpoint's bins, if it has one.
    readings: numeric.NumericState | None = None


def get_step_function(state: Any) -> Callable[[Any, Any], tuple[Any, Any]]:
    """Return the `step` for the type of `state`."""
    return ec.step if isinstance(state, ec.State) else numeric.step


def get_immutable_state(state: Any) -> Any:
    """Return the current value of a `KeyedEvolver`, or any other state itself."""
    return state.get_keyed_state() if isinstance(state, KeyedEvolver) else state


def select_items(batch: EventBatch, state: Any) -> Sequence[Any]:
    """Return the events of `batch` if `state` uses them, and otherwise its symbols."""
    base = get_base_state(state)
    ignores_events = isinstance(base, ec.State) and not base.rule.uses_events
    return batch.symbols if ignores_events else batch.events


@attrs.frozen(kw_only=True)
class KeySettings:
    """The arguments of `start_keyed`. None keeps a checkpoint's value, or takes the default."""

    shared: bool | None = None
    max_keys: int | None = None
    idle_timeout: float | None = None

    def apply(self, state: Any, continues: bool) -> ec.KeyedState[Any]:
        """Return a `KeyedState` with these settings."""
        given = {name: value for name, value in attrs.asdict(self).items() if value is not None}
        if not isinstance(state, ec.KeyedState):
            keyed: ec.KeyedState[Any] = ec.start_keyed(state, continues=continues, **given)
            return keyed
        if given.pop("shared", state.shared) != state.shared:
            raise ec.SettingError("`shared` differs from that of the saved keys")
        limits: dict[str, Any] = {"max_keys": state.max_keys, "idle_timeout": state.idle_timeout}
        return state.with_limits(**limits | given)


@attrs.define(kw_only=True)
class Forecaster:
    """Starts, steps and saves a state, or with `keys` a `KeyedState`."""

    continues: bool
    keys: KeySettings | None
    checkpoint: Checkpoint | None
    on_notice: NoticeHandler
    _has_idle_timeout: bool = False
    _evicted_count: int = 0

    def start(self, model: ModelFile, resumed: bool) -> ForecastValue:
        """Return the value that the first event is read into."""
        state, base = model.state, get_base_state(model.state)
        if model.schema and model.schema.numeric and isinstance(base, ec.State):
            state = base = numeric.start(window=base.window)
        if self.keys is not None:
            return ForecastValue(self._start_keys(self.keys, state, model))
        if self.checkpoint and self.checkpoint.saved and state is not base and state.key_count:
            raise ec.SettingError(
                f"the live keys of {self.checkpoint.path} ({state.key_count:,}) would be dropped: "
                "stream by `key`, or pass it as `model` with a new `checkpoint`"
            )
        states = [base]
        if self.checkpoint and NUMERIC_SECTION in model.sections:
            states.append(ec.loads(model.sections[NUMERIC_SECTION]))
        return ForecastValue(*(states if resumed or self.continues else map(open_state, states)))

    def update_model(self, value: ForecastValue, model: ModelFile) -> ModelFile:
        """Return `model` with `value`, and without the metadata that this makes stale."""
        if get_base_state(value.state) is get_base_state(model.state):
            return attrs.evolve(model, state=value.state)
        sections = model.sections.discard(NUMERIC_SECTION)
        if value.readings is not None:
            sections = sections.set(NUMERIC_SECTION, ec.dumps(value.readings))
        return attrs.evolve(model, sections=sections).with_state(value.state)

    def step_key(
        self, evolver: KeyedEvolver[Any], key: Hashable, item: Any, event_time: float | None
    ) -> Step:
        """Read one event of one key. If it has no time, `idle_timeout` uses the clock's."""
        if not self._has_idle_timeout:
            event_time = None
        elif event_time is None and getattr(item, "time", None) is None:
            event_time = time.time()
        estimate = evolver.step(key, item, event_time)
        if evolver.released:
            self._report_evictions(evolver)
        return key, estimate, evolver

    def _start_keys(self, keys: KeySettings, state: Any, model: ModelFile) -> ec.KeyedState[Any]:
        # The last case that a model learnt is no context for any other key.
        has_cases = model.options is not None and get_base_state(state).opening is ec.BEGIN
        keyed = keys.apply(state, continues=self.continues and not has_cases)
        self._has_idle_timeout = keyed.idle_timeout is not None
        if not (self.continues and has_cases) or isinstance(state, ec.KeyedState):
            return keyed
        if not model.open_cases:
            self.on_notice("the model records no open case, so every key starts a new one")
        evolver = KeyedEvolver(keyed)
        for key in sorted(model.open_cases):
            evolver.resume(key, model.open_cases[key])
        self._report_evictions(evolver)
        return evolver.get_keyed_state()

    def _report_evictions(self, evolver: KeyedEvolver[Any]) -> None:
        for key, reason, _ in evolver.released:
            if reason != "max_keys":
                continue
            self._evicted_count += 1
            if is_report_due(self._evicted_count):
                self.on_notice(
                    f"released the longest idle key, {format_value(key)}, at the limit on live "
                    f"keys ({self._evicted_count:,} so far): raise `max_keys`, "
                    "or pass `ends` or `idle_timeout`"
                )


class ForecastProcessor(Generic[T]):
    """The `Processor` whose output is `combine` of the steps of a batch, each after `convert`.

    Each step is converted at once, so that old states are freed early.
    """

    def __init__(
        self,
        forecaster: Forecaster,
        ends_keys: bool,
        convert: Callable[[Step], R],
        combine: Callable[[list[R]], T],
    ) -> None:
        self._forecaster, self._ends_keys = forecaster, ends_keys
        self._convert: Callable[[Step], Any] = convert
        self._combine: Callable[[list[Any]], T] = combine

    def start(self, model: ModelFile, resumed: bool) -> ForecastValue:
        """Return the first value."""
        return self._forecaster.start(model, resumed)

    def update_model(self, value: ForecastValue, model: ModelFile) -> ModelFile:
        """Return the checkpoint's content."""
        return self._forecaster.update_model(value, model)

    def process(self, value: ForecastValue, batch: EventBatch) -> tuple[ForecastValue, T]:
        """Read a batch. A `SymbolError` has the index of its event."""
        if self._forecaster.keys is None and batch.keys:
            raise ec.SettingError("the records have keys: pass `key`, or use `stream_by_key`")
        if self._forecaster.keys is not None and batch.keys is None:
            raise ec.SettingError("the records have no keys: pass `key` or `key_pattern`")
        state, output = self.step_batch(value.state, batch)
        if value.readings is None:
            return ForecastValue(state), output
        events = attrs.evolve(batch, symbols=batch.readings or (), covariates=None).events
        return ForecastValue(state, numeric.fold(events, value.readings)), output

    def step_batch(self, state: Any, batch: EventBatch) -> tuple[Any, T]:
        """Return the state after `batch`, and its output."""
        items, convert, results = select_items(batch, state), self._convert, []
        try:
            if batch.keys is None:
                step = get_step_function(state)
                for item in items:
                    state, estimate = step(state, item)
                    results.append(convert((None, estimate, state)))
            else:
                state, step_key = KeyedEvolver(state), self._forecaster.step_key
                times: Sequence[float | None] = batch.times or [None] * len(items)
                for key, item, event_time in zip(batch.keys, items, times, strict=True):
                    results.append(convert(step_key(state, key, item, event_time)))
        except ec.SymbolError as error:
            raise error.with_position(len(results)) from None
        return get_immutable_state(state), self._combine(results)

    def tick(self, value: ForecastValue, final: bool) -> tuple[ForecastValue, T]:
        """With `ends_keys`, end every live key at the end of the input."""
        if not (final and self._ends_keys and isinstance(value.state, ec.KeyedState)):
            return value, self._combine([])
        evolver, keys = KeyedEvolver(value.state), value.state.list_keys()
        results = [self._convert((key, evolver.step(key, ec.END), evolver)) for key in keys]
        return ForecastValue(evolver.get_keyed_state()), self._combine(results)
