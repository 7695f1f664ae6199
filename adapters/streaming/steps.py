"""A forecasting stream over bytes, as lines for the command or as steps for the library."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncGenerator, Iterator
from typing import Any

import attrs

import ergocast as ec

from ..formats.files import StrPath
from ..formats.registry import get_explicit_format, get_suffix_format
from ..storage.checkpoint import Checkpoint
from ..storage.model_file import ModelFile
from ..workflows.inputs import Inputs
from .encoding import CsvProcessor, JsonEncoder
from .forecasting import Forecaster, ForecastProcessor, KeySettings, Step, get_immutable_state
from .items import Runs
from .loop import CHECKPOINT_INTERVAL_SECONDS, process_source
from .notices import NoticeHandler, log_notice
from .preparation import open_model
from .sources import Source

# Other tasks run after this many steps. A task switch costs about as much as one step.
STEPS_PER_TASK_SWITCH = 128


@attrs.frozen(kw_only=True)
class StreamSettings:
    """The arguments of `stream` that do not concern the input or the model."""

    #: None for a stream without keys.
    keys: KeySettings | None = None
    checkpoint: StrPath | None = None
    checkpoint_interval: float = CHECKPOINT_INTERVAL_SECONDS
    force: bool = False
    strict: bool = False
    on_notice: NoticeHandler = log_notice

    def create_forecaster(self, inputs: Inputs, checkpoint: Checkpoint | None) -> Forecaster:
        """Return the forecaster that saves to the open `checkpoint`."""
        return Forecaster(
            continues=inputs.continues,
            keys=self.keys,
            checkpoint=checkpoint,
            on_notice=self.on_notice,
        )

    def get_loop_settings(self) -> dict[str, Any]:
        """Return the arguments of `process_source`, except the open checkpoint."""
        interval = self.checkpoint_interval
        return {"interval": interval, "strict": self.strict, "on_notice": self.on_notice}


async def stream_rows(
    source: Any, inputs: Inputs, settings: StreamSettings, *, as_json: bool, top: int | None
) -> AsyncGenerator[bytes, None]:
    """Yield blocks of CSV rows under a header, or of JSON lines with `top` probabilities.

    `settings.keys` applies if the input has keys.
    """
    with open_model(inputs, settings.checkpoint, settings.force) as (model, checkpoint):
        if not _has_keys(inputs, model):
            if settings.keys != KeySettings():
                raise ec.SettingError("`shared`, `max_keys` and `idle_timeout` need `key`")
            settings = attrs.evolve(settings, keys=None)
        arguments = settings.create_forecaster(inputs, checkpoint), _ends_keys(inputs)
        processor: ForecastProcessor[bytes] = CsvProcessor(*arguments)
        if as_json:
            encode_step = JsonEncoder(top, settings.on_notice).encode_step
            processor = ForecastProcessor(*arguments, encode_step, b"".join)
        blocks = process_source(
            source, processor, model, checkpoint=checkpoint, **settings.get_loop_settings()
        )
        async with contextlib.aclosing(blocks):
            async for block in blocks:
                header = processor.take_header() if isinstance(processor, CsvProcessor) else b""
                yield header + block


async def step_bytes(source: Source, inputs: Inputs, settings: StreamSettings) -> Runs:
    """Yield runs of steps. The checkpoint holds exactly the steps that were taken from them."""
    delivered_count = 0

    def deliver_steps(steps: list[Step]) -> Iterator[Step]:
        nonlocal delivered_count
        for delivered_count, step in enumerate(steps, 1):  # noqa: B007
            yield step

    with open_model(inputs, settings.checkpoint, settings.force) as (model, checkpoint):
        forecaster = settings.create_forecaster(inputs, checkpoint)
        outputs = process_source(
            source,
            ForecastProcessor(forecaster, _ends_keys(inputs), _detach_step, list),
            model,
            checkpoint=checkpoint,
            batch_size=STEPS_PER_TASK_SWITCH,
            get_delivered_count=lambda: delivered_count,
            **settings.get_loop_settings(),
        )
        async with contextlib.aclosing(outputs):
            async for steps in outputs:
                delivered_count = 0
                yield deliver_steps(steps)


def _detach_step(step: Step) -> Step:
    key, estimate, state = step
    return step if key is None else (key, estimate, get_immutable_state(state))


def _ends_keys(inputs: Inputs) -> bool:
    """Return whether the end of the input ends the live keys. A model's `complete` does not."""
    return "complete" in inputs.given_names and inputs.options.is_complete


def _has_keys(inputs: Inputs, model: ModelFile) -> bool:
    options = model.options or inputs.options
    suffix_format = get_suffix_format(os.fspath(inputs.paths[0])) if inputs.paths else None
    return options.is_keyed or (get_explicit_format(options) or suffix_format) == "xes"
