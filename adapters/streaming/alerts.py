"""Alerts as events arrive, against a frozen model."""

import contextlib
import os
from collections.abc import AsyncGenerator
from typing import Any

import anyio

import ergocast as ec
from ergocast.analysis.anomalies.monitor import DEFAULT_MAX_KEYS

from ..errors import format_value
from ..formats.files import StrPath
from ..storage.checkpoint import open_checkpoint
from ..storage.model_file import ModelFile
from ..workflows.alerts import Alert, MonitorSettings
from ..workflows.inputs import resolve_inputs
from .alert_items import encode_lines, judge_items
from .alert_processor import AlertProcessor, get_file_signature, is_log_model
from .items import read_items
from .loop import CHECKPOINT_INTERVAL_SECONDS, process_source
from .notices import NoticeHandler, log_notice
from .sources import ByteSource, resolve_source


async def stream_anomalies(
    source: Any,
    model: StrPath | ModelFile | ec.Detector,
    *,
    keyed: bool | None = None,
    false_alarms: float | None = None,
    by_sequence: bool | None = None,
    idle_timeout: float | None = None,
    max_keys: int = DEFAULT_MAX_KEYS,
    continues: bool = False,
    checkpoint: StrPath | None = None,
    checkpoint_interval: float = CHECKPOINT_INTERVAL_SECONDS,
    strict: bool = False,
    force: bool = False,
    on_notice: NoticeHandler = log_notice,
    **options: Any,
) -> AsyncGenerator[Alert, None]:
    """Yield the alerts of `detect_anomalies` as events arrive. Close it with `aclosing`.

    An event or a new symbol is judged at once, and a sequence when its key ends or goes idle.
    Nothing is learnt.

    Args:
        source: A `Path`, an open file, an anyio byte stream, `follow(path)` or `connect(address)`.
            Or an iterable or async iterable of symbols and `Event`s; for a model of a raw log,
            of its lines. An iterable's silence is noticed when its next item arrives.
        model: A model of normal data. Given as a path, it is loaded again when it is replaced.
        keyed: Whether an iterable gives `(key, symbol)` pairs. By default, if the model has keys.
        false_alarms: The bound on the share of normal data that is flagged. The default is the
            model's rate, or 1%.
        by_sequence: Whether to judge whole sequences. By default the model decides.
        idle_timeout: The seconds after which a key is idle: see the guide for the default.
        max_keys: How many keys may be open at once.
        continues: Whether the first event follows the model's last one.
        checkpoint: A file for the position and the open keys. After a restart no alert is lost,
            and one that is repeated has the same `id`. It needs bytes or lines.
        checkpoint_interval: The seconds between saves.
        strict: Whether a bad record is an error. Otherwise it is skipped and reported.
        force: Whether `checkpoint` may replace a file of another kind.
        on_notice: Receives each notice. The default logs a warning.
        **options: The fields of `ReadOptions`, which override the model's.

    Raises:
        SettingError: An argument is invalid, or `checkpoint` holds a model.
        InputError: The source is invalid or cannot be resumed, or `checkpoint` is in use.

    Example:
        >>> async def print_alerts() -> None:
        ...     detector = ec.Detector.fit(ec.fold(["up", "down"] * 100))
        ...     async for alert in stream_anomalies(["up", "down", "down"], detector):
        ...         print(alert.location.number, alert.anomaly.reason)
        >>> anyio.run(print_alerts)
        3 followed this context 0 of 99 times
    """
    settings = MonitorSettings(
        false_alarms=false_alarms,
        by_sequence=by_sequence,
        idle_timeout=idle_timeout,
        max_keys=max_keys,
    )
    byte_source = resolve_source(source)
    name = "the input" if byte_source is None else byte_source.name
    processor = await anyio.to_thread.run_sync(
        _create_processor, name, model, settings, on_notice, options
    )
    if byte_source is None and is_log_model(processor.model):
        encoding = processor.options.encoding
        byte_source = ByteSource(name, lambda: encode_lines(read_items(source), encoding))
    if byte_source is None and checkpoint is not None:
        raise ec.SettingError("`checkpoint` needs a source of bytes or log lines, not of symbols")
    processor.continues, processor.has_checkpoint = continues and not keyed, checkpoint is not None
    processor.report_model_notices()
    with contextlib.ExitStack() as stack:
        if byte_source is None:
            processor.unit = "item"
            is_keyed = processor.options.is_keyed if keyed is None else keyed
            outputs = judge_items(read_items(source), processor, is_keyed)
        else:
            opened = None
            if checkpoint is not None:
                opened = stack.enter_context(open_checkpoint(checkpoint, force=force))
            outputs = process_source(
                byte_source,
                processor,
                processor.create_reading_model(opened.saved if opened else None),
                checkpoint=opened,
                interval=checkpoint_interval,
                strict=strict,
                on_notice=on_notice,
            )
        async with contextlib.aclosing(outputs):
            async for alerts in outputs:
                for alert in alerts:
                    yield alert


def _create_processor(
    name: str,
    model: StrPath | ModelFile | ec.Detector,
    settings: MonitorSettings,
    on_notice: NoticeHandler,
    options: dict[str, Any],
) -> AlertProcessor:
    if isinstance(model, ec.Detector):
        model = ModelFile(model.state, calibration=model.calibration)
    if not isinstance(model, str | os.PathLike | ModelFile):
        raise ec.SettingError(
            f"`model` must be a path, a ModelFile or a Detector; got {format_value(model)}"
        )
    model_path = None if isinstance(model, ModelFile) else model
    signature = None if model_path is None else get_file_signature(model_path)
    inputs = resolve_inputs(name, model=model, **options)
    assert inputs.model is not None
    return AlertProcessor(
        name=name,
        model=inputs.model,
        options=inputs.options,
        settings=settings,
        on_notice=on_notice,
        model_path=model_path,
        model_signature=signature,
    )
