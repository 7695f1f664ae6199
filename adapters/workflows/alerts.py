"""An anomaly with its record and identifier, and the monitor that a model file gives."""

import hashlib
import math
from typing import Any, NamedTuple

import attrs

import ergocast as ec
from ergocast.analysis.anomalies.monitor import DEFAULT_MAX_KEYS, Monitor
from ergocast.errors import format_value, validate_integer

from ..formats.base import SourceLocation
from ..formats.log import split_records
from ..formats.options import ReadOptions
from ..pipeline import InputSchema
from ..pipeline.templates import OTHER
from ..records import format_label, label_probabilities
from ..storage.model_file import NUMERIC_SECTION, ModelFile

DEFAULT_FALSE_ALARMS = 0.01
ID_BYTE_COUNT = 8
MAX_SEQUENCE_LENGTH = 100_000  # bounds the memory of a key that never ends


class Origin(NamedTuple):
    """Where an event was read. `file_index` counts earlier files, or rotations of a live one."""

    file_index: int
    number: int
    record: str | None


@attrs.frozen
class Alert:
    """An anomaly in a file or stream.

    Attributes:
        anomaly: What is wrong, with the key, the time and what was expected.
        location: The file and line of the event.
        record: The original text of the event, if its format has one.
        id: Equal for the same alert from a file, live, and again after a restart.
        timestamp: The timestamp of a raw log record as it is written, or "".
    """

    anomaly: ec.Anomaly
    location: SourceLocation
    record: str | None
    id: str
    timestamp: str = ""

    def to_dict(self) -> dict[str, Any]:
        """Return the record that the command prints as JSON."""
        anomaly = self.anomaly
        return {
            "id": self.id,
            "file": self.location.file,
            self.location.unit: self.location.number,
            **({} if anomaly.key is None else {"key": anomaly.key}),
            "time": anomaly.time,
            "kind": anomaly.kind,
            "reason": anomaly.reason,
            "score": anomaly.score,
            "symbol": format_label(anomaly.symbol),
            "surprise": anomaly.surprise,
            "context": list(map(format_label, anomaly.context)),
            "expected": label_probabilities(anomaly.expected),
            "record": self.record,
        }


def create_alert(
    anomaly: ec.Anomaly, file: str, unit: str, origin: Origin, *, is_log: bool
) -> Alert:
    """Identify `anomaly` by its event and kind, which no replay or file name changes."""
    # A time tells rotated files apart in any reading order, which `file_index` does not.
    epoch = origin.file_index if anomaly.time is None else anomaly.time
    label = format_label(anomaly.symbol)
    identity = ascii((epoch, origin.number, origin.record, anomaly.key, anomaly.kind, label))
    digest = hashlib.blake2b(identity.encode(), digest_size=ID_BYTE_COUNT).hexdigest()
    timestamp = split_records([origin.record])[0][0] if is_log and origin.record else ""
    location = SourceLocation(file, unit, origin.number)
    return Alert(anomaly, location, origin.record, digest, timestamp)


def _validate_timeout(_: object, __: object, seconds: float | None) -> None:
    if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
        raise ec.SettingError(f"`idle_timeout` must be positive, not {format_value(seconds)}")


@attrs.frozen(kw_only=True)
class MonitorSettings:
    """What a caller may override in a model's detector. None keeps the model's choice."""

    false_alarms: float | None = None
    by_sequence: bool | None = None
    idle_timeout: float | None = attrs.field(default=None, validator=_validate_timeout)
    max_keys: int = attrs.field(default=DEFAULT_MAX_KEYS)

    @max_keys.validator
    def _validate_max_keys(self, _: object, max_keys: int) -> None:
        validate_integer("`max_keys`", max_keys, 1)

    def resolve_detector(self, model: ModelFile) -> ec.Detector:
        """Return the saved detector if it fits these settings, or else calibrate one."""
        saved, rate = model.calibration, self.false_alarms
        if rate is None:
            rate = saved.false_alarms if saved else DEFAULT_FALSE_ALARMS
        is_reusable = saved is not None and saved.is_fitted and saved.false_alarms == rate
        state = get_detector_state(model)
        if saved is not None and is_reusable and self.by_sequence in (None, saved.by_sequence):
            return ec.Detector(state, saved)
        return ec.Detector.fit(state, rate, by_sequence=self.by_sequence)

    def create_monitor(
        self, detector: ec.Detector, options: ReadOptions, *, continues: bool
    ) -> Monitor:
        """Return a monitor of `detector` for input that is read with `options`."""
        monitor = detector.create_monitor(continues=continues and not options.is_keyed)
        monitor.max_keys = self.max_keys
        monitor.max_sequence_length = MAX_SEQUENCE_LENGTH
        monitor.assumes_complete = options.is_keyed and bool(options.complete)
        if self.idle_timeout is not None:
            monitor.idle_timeout = float(self.idle_timeout)
        return monitor


def get_detector_state(model: ModelFile) -> Any:
    """Return the state of `model` that anomalies are judged by: with bins, the numeric one."""
    if NUMERIC_SECTION in model.sections:
        return ec.loads(model.sections[NUMERIC_SECTION])
    return model.state.base if isinstance(model.state, ec.KeyedState) else model.state


def list_detector_notices(detector: ec.Detector, options: ReadOptions) -> list[str]:
    """Return what `detector` cannot do for input that is read with `options`."""
    notices = list(detector.notices)
    if options.time and isinstance(detector.state, ec.State) and not detector.checks_delays:
        notices.append(
            "the model has no times, so delays and silence are not checked: "
            "learn it with `time` and `false_alarms`"
        )
    return notices


def list_template_notices(schema: InputSchema | None) -> list[str]:
    """Return the notice for a log that has too many templates, if `schema` is of one."""
    if schema is None or OTHER not in (schema.templates or ()):
        return []
    return [f"the lines of this log hardly repeat, so rare ones are read as {OTHER}"]


def describe_evictions(monitor: Monitor) -> str:
    """Return the notice for keys that `max_keys` released."""
    return (
        f"more than {monitor.max_keys:,} keys were open, so the longest idle were judged early: "
        "raise `max_keys`, or pass `ends` or `idle_timeout`"
    )
