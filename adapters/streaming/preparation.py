"""The model that a stream starts from: a checkpoint's, the caller's, or a new one."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from itertools import islice
from typing import Any

import attrs

import ergocast as ec
from ergocast import numeric

from ..errors import InputError
from ..formats.files import StrPath
from ..pipeline import InputSchema
from ..storage.checkpoint import Checkpoint, open_checkpoint
from ..storage.model_file import ModelFile
from ..storage.position import Position
from ..workflows.inputs import Inputs, resolve_inputs
from ..workflows.states import create_initial_state

_DIGEST_BATCH_SIZE = 4096


@contextlib.contextmanager
def open_model(
    inputs: Inputs, checkpoint_path: StrPath | None, force: bool = False
) -> Iterator[tuple[ModelFile, Checkpoint | None]]:
    """Lock the checkpoint, if there is one, and return the model to stream into with it.

    An existing checkpoint takes the place of `inputs.model`, and supplies the options that were
    not given.

    Raises:
        InputError: The checkpoint is in use, is another kind of file, or began with another model.
    """
    if checkpoint_path is None:
        yield build_model(inputs), None
        return
    if os.path.realpath(checkpoint_path) in map(os.path.realpath, inputs.paths) and force:
        raise InputError(f"{checkpoint_path}: is the source, so it cannot be the `checkpoint`")
    with open_checkpoint(checkpoint_path, force=force) as checkpoint:
        if checkpoint.saved is None:
            model = build_model(inputs)
            position = Position(origin=_compute_origin(get_base_state(model.state)))
            yield attrs.evolve(model, position=position), checkpoint
            return
        given = {name: getattr(inputs.options, name) for name in inputs.given_names}
        if checkpoint.saved.position and checkpoint.saved.options:
            given.setdefault("skip", checkpoint.saved.options.skip)
        resumed = resolve_inputs(
            *inputs.paths, model=checkpoint.saved, rule=inputs.rule, window=inputs.window, **given
        )
        if inputs.model is not None and not _began_with(resumed, inputs.state):
            raise InputError(
                f"the checkpoint {checkpoint_path} did not begin with this `model`: "
                "omit `model` to resume, or use a new `checkpoint`"
            )
        yield build_model(resumed), checkpoint


def build_model(inputs: Inputs) -> ModelFile:
    """Return the model of `inputs` with the merged options. Its state is not opened."""
    options, schema = inputs.options, inputs.schema or InputSchema()
    state = create_initial_state(attrs.evolve(inputs, continues=True))
    if inputs.model is not None or inputs.rule or options.covariates:
        is_numeric = isinstance(state, numeric.NumericState)
        if options.numeric and not is_numeric:
            raise ec.SettingError("`numeric` excludes `rule` and `covariates`")
        # A checkpoint that has read no value yet leaves the decision open.
        is_undecided = inputs.schema and schema.numeric is None and not state.count
        if is_numeric or not (is_undecided and not inputs.rule):
            schema = attrs.evolve(schema, numeric=is_numeric)
    elif options.numeric:
        schema = attrs.evolve(schema, numeric=True)
    if options.edges and schema.bins is None:
        schema = attrs.evolve(schema, bins=ec.Bins(options.edges), numeric=False)
    return attrs.evolve(inputs.model or ModelFile(state), options=options, schema=schema)


def convert_to_model(state: Any) -> ModelFile | None:
    """Return a caller's `state` argument, which may be a model or None, as a model."""
    if state is None or isinstance(state, ModelFile):
        return state
    if not isinstance(state, numeric.NumericState | ec.KeyedState):
        ec.fold((), state)  # refuses any other type
    return ModelFile(state)


def get_base_state(state: Any) -> Any:
    """Return the state that the keys of a `KeyedState` start from, or any other state itself."""
    return state.base if isinstance(state, ec.KeyedState) else state


def open_state(state: Any) -> Any:
    """Return `state` after the marker that separates unrelated data from its history."""
    update: Any = ec.update if isinstance(state, ec.State) else numeric.update
    return update(state, state.opening)


def _began_with(resumed: Inputs, state: Any) -> bool:
    saved_state = resumed.state
    if getattr(saved_state, "rule", None) != getattr(state, "rule", None):
        return False
    position = resumed.model.position if resumed.model else None
    if position and position.origin:
        return position.origin == _compute_origin(state) or saved_state == state
    # Version 1 recorded no origin, but a history without a window still starts with it.
    if saved_state.window:
        return bool(saved_state.window == state.window)
    history = list(state.history())
    return list(islice(saved_state.history(), len(history))) == history


def _compute_origin(state: Any) -> bytes:
    """Digest the history, not the saved bytes, which may differ between releases."""
    digest = hashlib.blake2b(ascii((state.window, state.frozen)).encode(), digest_size=16)
    history = iter(state.history())
    while items := list(islice(history, _DIGEST_BATCH_SIZE)):
        digest.update(ascii(items).encode())
    return digest.digest()
