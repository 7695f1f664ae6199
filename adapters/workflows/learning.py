"""Learning the inputs, and the workflow of `ergocast learn`."""

import os
from typing import Any

import attrs

import ergocast as ec
from ergocast import numeric

from ..formats.files import StrPath
from ..pipeline import Dataset
from ..storage.model_file import NUMERIC_SECTION, ModelFile, save_model
from ..storage.states import check_model_path
from .case_learning import learn_cases
from .inputs import Inputs, describe_assumption, read_inputs
from .progress import ProgressCallback, track_progress
from .states import (
    annotate_symbol_errors,
    create_initial_state,
    create_reading_state,
    load_reading_state,
    select_readings,
    select_stream,
)
from .timed_history import attach_timed_history


@attrs.frozen
class Learnt:
    """The result of `learn_inputs` and `learn_model`.

    Attributes:
        model: The state after the sources, with the metadata that is saved beside it.
        dataset: The sources' content; None if there are no sources.
        assumption: What was assumed about the ends of keyed cases.
        notices: What the user should know about the input.
    """

    model: ModelFile
    dataset: Dataset | None = None
    assumption: str | None = None
    notices: tuple[str, ...] = ()

    @property
    def state(self) -> Any:
        """The `State`, or the `NumericState` for readings without bins."""
        return self.model.state

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON record of `ergocast learn`."""
        calibration, threshold = self.model.calibration, None
        if calibration is not None:
            threshold = {"false_alarms": calibration.false_alarms, "bits": calibration.threshold}
        return {
            "count": self.state.count,
            "alphabet": len(self.state.alphabet) if isinstance(self.state, ec.State) else None,
            "assumed": self.assumption,
            "threshold": threshold,
        }


def learn_inputs(
    inputs: Inputs, dataset: Dataset | None = None, *, progress: ProgressCallback | None = None
) -> Learnt:
    """Learn the sources, on top of the model if there is one. Nothing is saved.

    Args:
        inputs: The result of `resolve_inputs`. Without sources, the result is its model.
        dataset: The result of `read_inputs`, if the sources have been read already.
        progress: Receives the progress of reading and learning.

    Returns:
        The new model.

    Raises:
        InputError: A source is invalid, or has a symbol that a declared alphabet refuses.

    Example:
        >>> from ergocast.adapters.workflows.inputs import resolve_inputs
        >>> inputs = resolve_inputs("docs/examples/seattle-weather.csv", column="weather")
        >>> learn_inputs(inputs).state.count
        1461
    """
    if not inputs.paths and inputs.model is not None:
        return Learnt(inputs.model.with_state(inputs.state))
    if dataset is None:
        dataset = read_inputs(inputs, progress=progress)
    state = create_initial_state(inputs, dataset)
    model = _update_metadata(inputs, dataset, inputs.model or ModelFile(state))
    notices = tuple(dataset.notices)
    with annotate_symbol_errors(dataset):
        if isinstance(state, ec.State) and dataset.options.is_keyed:
            cases = learn_cases(inputs, dataset, progress=progress)
            state, notices = cases.state, notices + cases.notices
            model = attrs.evolve(model, open_cases=cases.open_cases, ended_cases=cases.ended_cases)
            model = attach_timed_history(model.with_state(state), cases.list_timed_history() or [])
        else:
            fold: Any = ec.fold if isinstance(state, ec.State) else numeric.fold
            state = fold(track_progress(select_stream(dataset, state), "Learning", progress), state)
    assumption = describe_assumption(inputs, dataset)
    return Learnt(model.with_state(state), dataset, assumption, notices)


def _update_metadata(inputs: Inputs, dataset: Dataset, model: ModelFile) -> ModelFile:
    """Record how the dataset was read. A few plain lines do not erase the model's columns."""
    options, schema = dataset.options, dataset.schema
    is_plain_lines = not (options.column or options.split or options.traces)
    if is_plain_lines and model.options and model.options.column and model.schema:
        options = model.options
        schema = attrs.evolve(
            schema, format=model.schema.format, suffix_format=model.schema.suffix_format
        )
    return attrs.evolve(model, options=options, schema=schema)


def learn_readings(
    inputs: Inputs, dataset: Dataset | None, *, progress: ProgressCallback | None = None
) -> Any:
    """Return the `NumericState` behind a model with bins, after the dataset's readings.

    The result is None if there are no readings and the model has no such state.
    """
    if dataset is None or dataset.readings is None:
        return load_reading_state(inputs)
    readings = track_progress(select_readings(dataset), "Learning the readings", progress)
    return numeric.fold(readings, create_reading_state(inputs))


def learn_model(
    inputs: Inputs,
    output: StrPath,
    *,
    false_alarms: float | None = None,
    force: bool = False,
    progress: ProgressCallback | None = None,
) -> Learnt:
    """Learn the sources, calibrate the anomaly detector if there is a rate, and save the model.

    With `false_alarms`, or for a raw log, the default rule is the blend: only it keeps the times
    that the detector needs.

    Args:
        inputs: The result of `resolve_inputs`.
        output: The model file to write.
        false_alarms: The detector's false-alarm rate. The default is the model's, if it has one.
        force: Replace a file that is not a model, or drop a checkpoint's live keys.
            A source is never replaced.
        progress: Receives the progress of reading and learning.

    Returns:
        The model that was saved.

    Raises:
        SettingError: There is no source, `output` is one of them, or the model is frozen.
        InputError: A source is invalid, or `output` exists and is not a model.

    Example:
        >>> from ergocast.adapters.workflows.inputs import resolve_inputs
        >>> inputs = resolve_inputs("docs/examples/seattle-weather.csv", column="weather")
        >>> learn_model(inputs, "weather.ergo").model.options.column
        'weather'
    """
    check_not_input(inputs, output)
    check_model_path(output, force=force)
    if inputs.model:
        _check_can_learn(inputs.model.state, force)
    dataset = read_inputs(inputs, progress=progress)
    needs_times = false_alarms is not None or (dataset.schema.format == "log" and dataset.times)
    if needs_times and not (inputs.model or inputs.rule or dataset.is_numeric):
        inputs = attrs.evolve(inputs, rule="blend")
    learnt = learn_inputs(inputs, dataset, progress=progress)
    model, notices = learnt.model, learnt.notices
    detector_state = model.state
    if model.bins:
        detector_state = learn_readings(inputs, dataset, progress=progress)
        sections = model.sections.set(NUMERIC_SECTION, ec.dumps(detector_state))
        model = attrs.evolve(model, sections=sections)
    if false_alarms is None and model.calibration is not None:
        false_alarms = model.calibration.false_alarms
    if false_alarms is not None:
        detector = ec.Detector.fit(detector_state, false_alarms)
        model = attrs.evolve(model, calibration=detector.calibration)
        notices += tuple(detector.notices)
    save_model(model, output, force=force)
    return attrs.evolve(learnt, model=model, notices=notices)


def _check_can_learn(state: Any, force: bool) -> None:
    if isinstance(state, ec.KeyedState):
        if state.key_count and not force:
            raise ec.SettingError(
                f"the model is a checkpoint whose live keys ({state.key_count:,}) would be "
                "dropped: pass `force` to learn without them"
            )
        state = state.base
    if state.frozen:
        raise ec.SettingError("the model is frozen, so it cannot learn")


def check_not_input(inputs: Inputs, output: StrPath) -> None:
    """Raise a `SettingError` if `output` is one of the sources, under any name."""
    paths = [path for path in inputs.paths if isinstance(path, str | os.PathLike) and path != "-"]
    existing_paths = filter(os.path.exists, paths) if os.path.exists(output) else ()
    if any(os.path.samefile(path, output) for path in existing_paths):
        raise ec.SettingError(f"{output} is an input, and would be overwritten")
