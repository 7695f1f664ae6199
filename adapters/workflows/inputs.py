"""What every workflow starts from: sources, how to read them, and optionally a model."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

import ergocast as ec

from ..formats.files import StrPath
from ..formats.options import FORMATS_WITHOUT_COLUMNS
from ..formats.registry import get_suffix_format
from ..pipeline import Dataset, InputSchema, ReadOptions, read_dataset
from ..pipeline.symbols import get_alphabet
from ..storage.model_file import ModelFile, load_model
from .progress import ProgressCallback

# `skip` and `fold` describe one file. The model's fitted bins replace `bins` and `edges`.
_NEVER_INHERITED = {"skip", "fold", "bins", "edges"}
_FORMAT_SPECIFIC = {"format", "encoding", "sheet", "decimal", "time_format", "split", "traces"}
_COLUMN_OPTIONS = {"column", "key", "time", "time_format", "covariates", "sheet"}
# A given option displaces the saved options that it would conflict with.
_DISPLACED_BY_OPTION = {
    "ends": {"complete"},
    "complete": {"ends"},
    "numeric": {"as_is"},
    "as_is": {"numeric"},
    "key": {"key_pattern", "split", "traces"},
    "key_pattern": {"key", "split", "traces"},
    "column": {"split", "traces"},
    "time": {"split", "traces"},
    "covariates": {"split", "traces"},
    "split": _COLUMN_OPTIONS | {"format", "key_pattern"},
    "traces": _COLUMN_OPTIONS | {"format", "key_pattern"},
}


@attrs.frozen
class Inputs:
    """The result of `resolve_inputs`.

    Attributes:
        paths: The files or data frames to read. "-" is standard input.
        options: The given read options, merged with the model's.
        model: The model to start from, if any.
        rule: The name of the rule for a new state. None selects the default.
        window: The window of a new state.
        continues: Whether the data follows the model's last symbol with no gap.
        given_names: The names of the read options that were given, not inherited.
    """

    paths: tuple[Any, ...]
    options: ReadOptions
    model: ModelFile | None = None
    rule: str | None = None
    window: int | None = None
    continues: bool = False
    given_names: frozenset[str] = frozenset()

    @property
    def schema(self) -> InputSchema | None:
        """What the model inferred about its input, such as the bins and the decimal mark."""
        return self.model.schema if self.model else None

    @property
    def state(self) -> Any:
        """The model's state, or None. For a keyed checkpoint, the state that new keys start in."""
        state = self.model.state if self.model else None
        return state.base if isinstance(state, ec.KeyedState) else state

    @property
    def alphabet(self) -> tuple[Any, ...]:
        """The model's symbols, whose spelling and types the input then takes."""
        return get_alphabet(self.state)


def resolve_inputs(
    *paths: Any,
    model: StrPath | ModelFile | None = None,
    rule: str | None = None,
    window: int | None = None,
    continues: bool = False,
    **options: Any,
) -> Inputs:
    """Combine sources, read options and a model, as the command does. No source is read yet.

    Args:
        *paths: Files or data frames. "-" is standard input.
        model: A model to start from, or its path.
        rule: A name from `ergocast.RULES`. The default is "forward", or "blend" with covariates.
        window: The window of a new state.
        continues: Whether the data follows the model's last symbol with no gap.
        **options: The fields of `ReadOptions`. They override the model's: see `merge_options`.

    Returns:
        The argument of every workflow.

    Raises:
        SettingError: An option is invalid, or `rule`, `window` or the bins are not the model's.

    Example:
        >>> resolve_inputs("docs/examples/seattle-weather.csv", column="weather").options.column
        'weather'
    """
    model_file = model if model is None or isinstance(model, ModelFile) else load_model(model)
    given = _select_given(options)
    merged_options = merge_options(model_file, given, paths)
    inputs = Inputs(paths, merged_options, model_file, rule, window, continues, frozenset(given))
    if model_file is not None:
        _check_model_settings(inputs)
    return inputs


def merge_options(
    model: ModelFile | None, given: Mapping[str, Any], paths: Sequence[Any] = ()
) -> ReadOptions:
    """Merge `given` read options over those that `model` was learnt with.

    A saved option holds unless it is overridden, conflicts with a given one, or does not apply
    to the format of the new input. A name without a known suffix implies the saved format.

    Args:
        model: The model, or None.
        given: Fields of `ReadOptions`. None and () mean that a field was not given.
        paths: The sources that the options are for. The first one's name gives their format.

    Returns:
        The options to read `paths` with.

    Raises:
        SettingError: The given options are invalid or conflict with each other.

    Example:
        >>> model = ModelFile(ec.start(), options=ReadOptions(column="step", key="case"))
        >>> options = merge_options(model, {"key": "user"}, ["today.csv"])
        >>> options.column, options.key
        ('step', 'user')
    """
    given = _select_given(given)
    if model is None or model.options is None:
        return ReadOptions(**given)
    dropped = _NEVER_INHERITED.union(*(_DISPLACED_BY_OPTION.get(name, ()) for name in given))
    new_format = given.get("format") or _get_source_format(paths)
    saved_formats = {model.schema.format, model.schema.suffix_format} if model.schema else set()
    if new_format is not None and new_format not in saved_formats:
        dropped |= _FORMAT_SPECIFIC
        if new_format in FORMATS_WITHOUT_COLUMNS and "column" not in given:
            dropped |= _COLUMN_OPTIONS | {"complete", "ends"}
    if model.options.format in FORMATS_WITHOUT_COLUMNS and given.keys() & {"column", "key", "time"}:
        dropped.add("format")
    saved = attrs.asdict(model.options, recurse=False)
    return ReadOptions(**{name: saved[name] for name in saved.keys() - dropped} | given)


def _select_given(options: Mapping[str, Any]) -> dict[str, Any]:
    unknown_names = sorted(options.keys() - attrs.fields_dict(ReadOptions))
    if unknown_names:
        raise ec.SettingError(f"there is no read option {unknown_names[0]!r}")
    return {name: value for name, value in options.items() if value is not None and value != ()}


def _get_source_format(paths: Sequence[Any]) -> str | None:
    if not paths:
        return None
    is_path = isinstance(paths[0], str | os.PathLike)
    return get_suffix_format(os.fspath(paths[0])) if is_path else "frame"


def _check_model_settings(inputs: Inputs) -> None:
    state, options = inputs.state, inputs.options
    if inputs.rule and ec.RULES.get(inputs.rule) != getattr(state, "rule", None):
        raise ec.SettingError(f"`rule` {inputs.rule} is not the rule of the model")
    if inputs.window and inputs.window != state.window:
        raise ec.SettingError(f"`window` {inputs.window} is not the window of the model")
    bins = inputs.schema.bins if inputs.schema else None
    if bins is not None:
        has_same_bins = options.edges in ((), bins.edges)
    else:
        # A bare state records no bins, and fixed edges give the same labels every time.
        has_same_bins = state.count == 0 or (inputs.schema is None and bool(options.edges))
    if options.is_binned and not has_same_bins:
        raise ec.SettingError("the model was not learnt with these `bins` or `edges`")
    if options.numeric and isinstance(state, ec.State) and bins is None:
        raise ec.SettingError("the model was learnt from symbols, so `numeric` does not apply")


def read_inputs(
    inputs: Inputs,
    *,
    progress: ProgressCallback | None = None,
    for_scoring: bool = False,
    keep_records: bool = False,
) -> Dataset:
    """Read the sources with the model's spellings, bins and column formats.

    Args:
        inputs: The result of `resolve_inputs`.
        progress: Receives the bytes read.
        for_scoring: Fit new bins on the first readings only, so that the rest can be scored.
        keep_records: Keep the original text of each record.

    Raises:
        SettingError: There is no source.
        InputError: A source is invalid.
    """
    if not inputs.paths:
        raise ec.SettingError("there is no input: name a file, or - for standard input")
    return read_dataset(
        inputs.paths,
        inputs.options,
        schema=inputs.schema,
        alphabet=inputs.alphabet,
        for_scoring=for_scoring,
        keep_records=keep_records,
        progress=progress,
    )


def describe_assumption(inputs: Inputs, dataset: Dataset | None = None) -> str | None:
    """Return what was assumed about the ends of keyed cases; None for other data."""
    options = dataset.options if dataset is not None else inputs.options
    if not (options.is_keyed and inputs.paths) or (dataset is not None and dataset.is_numeric):
        return None
    if options.ends:
        return f"Cases whose last symbol is {' or '.join(options.ends)} were taken as ended."
    if options.complete:
        return "Every case was taken as ended."
    return "Every case was taken as still open; `complete` or `ends` says otherwise."
