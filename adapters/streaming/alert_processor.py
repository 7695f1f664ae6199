"""The job of `stream_anomalies` in the shared loop: a monitor, its clock and its model file."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import attrs

import ergocast as ec
from ergocast import numeric
from ergocast.analysis.anomalies.monitor import Monitor

from ..formats.files import StrPath
from ..formats.log import split_records
from ..pipeline import EventBatch, InputSchema, ReadOptions, create_symbol_converter
from ..storage.model_file import ModelFile, load_model
from ..workflows.alerts import (
    Alert,
    MonitorSettings,
    Origin,
    create_alert,
    describe_evictions,
    list_detector_notices,
    list_template_notices,
)
from .alert_state import (
    MONITOR_SECTION,
    Counters,
    MonitorState,
    encode_monitor_state,
    restore_monitor,
)
from .notices import NoticeHandler

# Without times or end symbols, nothing else would ever release a sequence.
DEFAULT_IDLE_SECONDS = 300.0
# A longer interval between ticks means that the consumer stalled, not that the source was idle.
MAX_TICK_SECONDS = 2.0


def get_file_signature(path: StrPath) -> tuple[int, ...] | None:
    """Return a value that changes when the file is replaced; None if it is missing."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def is_log_model(model: ModelFile) -> bool:
    """Return whether `model` was learnt from a raw log."""
    return model.schema is not None and model.schema.format == "log"


@attrs.define(kw_only=True)
class AlertProcessor:
    """Owns the mutable monitor. The loop gets a `MonitorState` after each step, to save."""

    name: str
    unit: str = "line"
    model: ModelFile
    options: ReadOptions
    settings: MonitorSettings
    on_notice: NoticeHandler
    continues: bool = False
    #: Whether a later run will continue, so that open sequences outlive the end of the input.
    has_checkpoint: bool = False
    #: The model's file, and its signature before it was loaded.
    model_path: StrPath | None = None
    model_signature: tuple[int, ...] | None = None
    detector: ec.Detector = attrs.field(init=False)
    _monitor: Monitor = attrs.field(init=False)
    _convert_symbol: Callable[[str], Any] | None = attrs.field(init=False, default=None)
    _has_reported_evictions: bool = attrs.field(init=False, default=False)
    _idle_seconds: float = attrs.field(init=False, default=0.0)
    _tick_time: float = attrs.field(init=False, factory=time.monotonic)

    def __attrs_post_init__(self) -> None:
        self.detector = self.settings.resolve_detector(self.model)

    def report_model_notices(self) -> None:
        """Report what the present model cannot do."""
        notices = list_detector_notices(self.detector, self.options)
        for notice in notices + list_template_notices(self.model.schema):
            self.on_notice(notice)

    def create_reading_model(self, saved: ModelFile | None) -> ModelFile:
        """Return what the loop reads with and saves: the alphabet, but not the history."""
        state, schema = self.detector.state, self.model.schema
        if isinstance(state, ec.State):
            empty_state: Any = ec.start([each for each in state.alphabet if each is not ec.END])
            schema = attrs.evolve(schema or InputSchema(), numeric=False)
        else:
            empty_state = numeric.start()
            schema = attrs.evolve(schema or InputSchema(), bins=None, numeric=True)
        if saved is not None and MONITOR_SECTION not in saved.sections:
            raise ec.SettingError("`checkpoint` holds a model, not a monitor: name another file")
        sections = saved.sections if saved else {}
        return ModelFile(empty_state, self.options, schema, sections=sections)

    def start(self, model: ModelFile, resumed: bool) -> MonitorState:
        """Create the monitor, with the open keys of a checkpoint."""
        return self._create_monitor(model.sections.get(MONITOR_SECTION))

    def start_items(self) -> MonitorState:
        """Create the monitor for items, which no reader has given the model's spelling."""
        self._adopt_spelling()
        return self._create_monitor(None)

    def _adopt_spelling(self) -> None:
        state, schema = self.detector.state, self.model.schema
        if isinstance(state, ec.State) and schema is not None:
            self._convert_symbol = create_symbol_converter(self.options, schema, state.alphabet)

    def _create_monitor(self, saved: bytes | None) -> MonitorState:
        continues = self.continues and saved is None
        monitor = self.settings.create_monitor(self.detector, self.options, continues=continues)
        needs_timeout = monitor.by_sequence and self.options.is_keyed and not self.options.ends
        if needs_timeout and monitor.idle_timeout is None:
            monitor.idle_timeout = DEFAULT_IDLE_SECONDS
        counters = Counters() if saved is None else restore_monitor(monitor, saved)
        self._monitor = monitor
        return MonitorState(counters=counters).with_changes(monitor, monitor.tracks)

    def process(self, value: MonitorState, batch: EventBatch) -> tuple[MonitorState, list[Alert]]:
        """Judge the events of `batch`."""
        counters, read_item = value.counters, self._monitor.read_item
        position, rotation_count = counters.item_count, counters.rotation_count
        previous_number, clock = counters.line_number, counters.clock
        for key, symbol, event_time, number, record in zip(
            batch.keys or repeat(None),
            self._list_symbols(batch),
            batch.times or repeat(None),
            batch.line_numbers,
            batch.records or repeat(None),
            strict=False,
        ):
            rotation_count += number < previous_number
            clock = clock if event_time is None else event_time
            read_item(key, symbol, event_time, position, (rotation_count, number, record), clock)
            position, previous_number = position + 1, number
        counters = Counters(
            item_count=position,
            rotation_count=rotation_count,
            line_number=previous_number,
            clock=clock,
            is_timed=counters.is_timed or bool(batch.times),
        )
        if batch.times:
            self._idle_seconds, self._tick_time = 0.0, time.monotonic()
        return self._collect_alerts(value, counters, batch.keys or [None])

    def _list_symbols(self, batch: EventBatch) -> Sequence[Any]:
        """Return the symbols as the present model spells them. The reader has the first model's."""
        convert = self._convert_symbol
        if convert is None:
            return batch.symbols
        texts = split_records(batch.records)[1] if is_log_model(self.model) else batch.symbols
        pairs = zip(batch.symbols, texts, strict=True)
        return [convert(text) if isinstance(symbol, str) else symbol for symbol, text in pairs]

    def tick(self, value: MonitorState, final: bool) -> tuple[MonitorState, list[Alert]]:
        """Release idle keys and reload a replaced model; at the end, judge the open sequences."""
        counters, now = value.counters, time.monotonic()
        elapsed, self._tick_time = min(now - self._tick_time, MAX_TICK_SECONDS), now
        if final:
            if not self.has_checkpoint:
                self._monitor.release_all()
        elif counters.is_timed:
            self._idle_seconds += elapsed
            self._monitor.release_idle(counters.clock + self._idle_seconds)
        elif self._monitor.idle_timeout is not None and self._monitor.tracks:
            counters = attrs.evolve(counters, clock=counters.clock + elapsed)
            self._monitor.release_idle(counters.clock)
        alerts: list[Alert] = []
        if self._monitor.released_keys or counters is not value.counters:
            value, alerts = self._collect_alerts(value, counters, ())
        return value if final else self._reload_model(value), alerts

    def _collect_alerts(
        self, value: MonitorState, counters: Counters, keys: Sequence[Any]
    ) -> tuple[MonitorState, list[Alert]]:
        monitor = self._monitor
        if self.has_checkpoint:
            value = value.with_changes(monitor, keys)
        if monitor.evicted_count and not self._has_reported_evictions:
            self._has_reported_evictions = True
            self.on_notice(describe_evictions(monitor))
        is_log = is_log_model(self.model)
        alerts = [
            create_alert(
                anomaly, self.name, self.unit, Origin(*origin or (0, 0, None)), is_log=is_log
            )
            for anomaly, origin in monitor.take_alerts()
        ]
        counters = attrs.evolve(counters, score_count=monitor.score_count)
        return attrs.evolve(value, counters=counters), alerts

    def _reload_model(self, value: MonitorState) -> MonitorState:
        signature = None if self.model_path is None else get_file_signature(self.model_path)
        if self.model_path is None or signature in (None, self.model_signature):
            return value
        self.model_signature = signature
        try:
            model = load_model(self.model_path)
            detector = self.settings.resolve_detector(model)
            self._check_compatible(model, detector)
        except (ec.ErgocastError, OSError) as error:
            self.on_notice(f"the replaced model is not used: {error}")
            return value
        self.model, self.detector = model, detector
        self._adopt_spelling()
        self.on_notice(f"loaded the replaced model {os.fspath(self.model_path)}")
        self.report_model_notices()
        current = value.with_changes(self._monitor, self._monitor.tracks)
        restarted = self._create_monitor(encode_monitor_state(current))
        return restarted if self.has_checkpoint else MonitorState(counters=restarted.counters)

    def _check_compatible(self, model: ModelFile, detector: ec.Detector) -> None:
        old, new = (
            (type(each.state), each.calibration.by_sequence, file.options, file.bins)
            for each, file in ((self.detector, self.model), (detector, model))
        )
        if old != new:
            raise ec.SettingError("it reads or judges its input differently, which needs a restart")

    def update_model(self, value: MonitorState, model: ModelFile) -> ModelFile:
        """Return the checkpoint for `value`."""
        return attrs.evolve(model, sections={MONITOR_SECTION: encode_monitor_state(value)})
