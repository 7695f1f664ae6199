"""The anomalies in files, against a model of normal data or within the files themselves."""

import os
from typing import Any

import attrs

import ergocast as ec
from ergocast.analysis.anomalies.monitor import DEFAULT_MAX_KEYS, Monitor
from ergocast.analysis.anomalies.ranking import rank_stream
from ergocast.analysis.anomalies.segments import Segment

from ..pipeline import Dataset
from ..storage.model_file import ModelFile
from .alerts import (
    DEFAULT_FALSE_ALARMS,
    Alert,
    MonitorSettings,
    Origin,
    create_alert,
    describe_evictions,
    list_detector_notices,
    list_template_notices,
)
from .inputs import Inputs, describe_assumption, read_inputs, resolve_inputs
from .progress import ProgressCallback, track_progress


@attrs.frozen
class AnomalyReport:
    """The result of `detect_anomalies`.

    Attributes:
        alerts: One for each of `findings.anomalies`, the highest score first.
        findings: All scores and the threshold, as `plot_anomalies` takes them.
        false_alarms: The rate that was requested.
        notices: What the user should know about the input and the model.
        assumption: What was assumed about the ends of keyed cases.
    """

    alerts: tuple[Alert, ...]
    findings: ec.Findings
    false_alarms: float
    notices: tuple[str, ...]
    assumption: str | None

    @property
    def flagged_count(self) -> int:
        """The events or sequences with an alert. One with several new symbols has several."""
        return len({anomaly.number for anomaly in self.findings.anomalies})

    def to_dict(self, top: int | None = None) -> dict[str, Any]:
        """Return the record that the command prints as JSON, with at most `top` alerts."""
        return {
            "count": len(self.findings.scores),
            "by_sequence": self.findings.by_sequence,
            "false_alarms": self.false_alarms,
            "threshold": self.findings.threshold,
            "flagged": self.flagged_count,
            "anomalies": [alert.to_dict() for alert in self.alerts[:top]],
            "assumed": self.assumption,
        }


def detect_anomalies(
    *sources: Any,
    false_alarms: float | None = None,
    by_sequence: bool | None = None,
    idle_timeout: float | None = None,
    max_keys: int = DEFAULT_MAX_KEYS,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> AnomalyReport:
    """Find the anomalies in files or data frames, as `ergocast anomalies` does.

    Args:
        *sources: Files or data frames. "-" is standard input.
        false_alarms: With a model, the bound on the share of normal data that is flagged; by
            default the model's rate, or 1%. Without one, the share of the input to flag at most.
        by_sequence: Whether to judge whole sequences. By default the data decides.
        idle_timeout: With a model, the seconds of event time after which a key is idle.
            The default is twice the longest delay in the model.
        max_keys: With a model, how many keys may be open at once.
        progress: Receives the work done.
        **options: The arguments of `resolve_inputs`: `model`, `continues` and the read options.

    Returns:
        The alerts, each with its record, and all scores.

    Raises:
        SettingError: An argument is invalid, or needs a model.
        InputError: A source is invalid.

    Example:
        >>> report = detect_anomalies(
        ...     "docs/examples/tickets.csv", column="step", key="ticket", ends=["closed"]
        ... )
        >>> report.alerts[0].anomaly.key, report.alerts[0].record
        ('T34', '2026-03-08 00:21,T34,closed')
    """
    inputs = resolve_inputs(*sources, **options)
    settings = MonitorSettings(
        false_alarms=false_alarms,
        by_sequence=by_sequence,
        idle_timeout=idle_timeout,
        max_keys=max_keys,
    )
    if inputs.model is None and idle_timeout is not None:
        raise ec.SettingError("`idle_timeout` needs a `model` of normal data")
    dataset = read_inputs(inputs, progress=progress, keep_records=True)
    notices: list[str] = []
    if inputs.model is None:
        rate = DEFAULT_FALSE_ALARMS if false_alarms is None else false_alarms
        findings = _rank_dataset(dataset, rate, by_sequence)
    else:
        findings, rate, notices = _judge_dataset(dataset, inputs.model, inputs, settings, progress)
    notices += list_template_notices(dataset.schema)
    file_indices = {
        os.fspath(path): index
        for index, path in enumerate(inputs.paths)
        if isinstance(path, str | os.PathLike)
    }
    alerts, is_log = [], dataset.schema.format == "log"
    for anomaly in findings.anomalies:
        file, unit, number = dataset.place(anomaly.position)
        origin = Origin(file_indices.get(file, 0), number, dataset.get_record(anomaly.position))
        alerts.append(create_alert(anomaly, file, unit, origin, is_log=is_log))
    assumption = describe_assumption(inputs, dataset) if findings.by_sequence else None
    return AnomalyReport(tuple(alerts), findings, rate, (*dataset.notices, *notices), assumption)


def _rank_dataset(dataset: Dataset, share: float, by_sequence: bool | None) -> ec.Findings:
    readings, keys = dataset.readings, dataset.keys
    symbols = list(dataset.symbols if readings is None else readings)
    stream = Segment(symbols, list(dataset.times or [None] * len(symbols)), 0)
    findings = rank_stream(
        stream,
        share,
        warm_up=0,
        by_sequence=by_sequence,
        numeric=readings is not None,
        is_keyed=keys is not None,
    )
    if keys is None:
        return findings
    keyed = [anomaly._replace(key=keys[anomaly.position]) for anomaly in findings.anomalies]
    return attrs.evolve(findings, anomalies=keyed)


def _judge_dataset(
    dataset: Dataset,
    model: ModelFile,
    inputs: Inputs,
    settings: MonitorSettings,
    progress: ProgressCallback | None,
) -> tuple[ec.Findings, float, list[str]]:
    detector = settings.resolve_detector(model)
    monitor = settings.create_monitor(detector, dataset.options, continues=inputs.continues)
    is_symbolic = isinstance(detector.state, ec.State)
    symbols = dataset.symbols if is_symbolic else dataset.readings or dataset.symbols
    _replay_dataset(dataset, symbols, monitor, progress)
    notices = list_detector_notices(detector, dataset.options)
    if monitor.evicted_count:
        notices.append(describe_evictions(monitor))
    return monitor.get_findings(), detector.calibration.false_alarms, notices


def _replay_dataset(
    dataset: Dataset, symbols: tuple[Any, ...], monitor: Monitor, progress: ProgressCallback | None
) -> None:
    """Give `monitor` the events as a live source would: in time order, without added markers."""
    keys, times, read_item = dataset.keys, dataset.times, monitor.read_item
    # A live source learns that its cases are complete only when it ends.
    skipped = (ec.BEGIN, ec.END if monitor.assumes_complete else ec.BEGIN) if keys else ()
    for index in track_progress(dataset.time_order, "Scoring", progress):
        symbol = symbols[index]
        if symbol not in skipped:
            time = times[index] if times else None
            read_item(keys[index] if keys else None, symbol, time, index, None, time)
    monitor.release_all()
