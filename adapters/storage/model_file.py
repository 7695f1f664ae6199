"""The model file: a state with everything needed to continue from it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import msgspec
from pyrsistent import pmap

import ergocast as ec
from ergocast.analysis.anomalies.calibration import Calibration
from ergocast.serialization.items import ItemList, decode_items, encode_items

from ..formats.files import StrPath
from ..formats.options import ReadOptions
from ..pipeline.schema import InputSchema
from ..records import format_label
from .migrations import LAYOUT_SECTION, LAYOUT_VERSION, migrate_sections
from .position import Position
from .states import annotate_format_errors, write_model_bytes

if TYPE_CHECKING:
    from pyrsistent.typing import PMap

CASE_DIGEST_SIZE = 8
#: The entry of `sections` that holds the numeric state of the readings behind a model's bins.
NUMERIC_SECTION = "numeric"

# Each field that is one section: the section's name and the field's type.
_SECTION_BY_FIELD = {
    "options": ("input", ReadOptions),
    "schema": ("schema", InputSchema),
    "calibration": ("calibration", Calibration),
    "position": ("position", Position),
}
_RESERVED_SECTIONS = {name for name, _ in _SECTION_BY_FIELD.values()} | {
    LAYOUT_SECTION,
    "ended",
    "open",
    "key",
}


def _convert_cases(cases: Mapping[str, Iterable[Any]]) -> PMap[str, tuple[Any, ...]]:
    return pmap({key: tuple(events) for key, events in cases.items()})


def _convert_sections(sections: Mapping[str, bytes]) -> PMap[str, bytes]:
    if reserved_names := sorted(_RESERVED_SECTIONS.intersection(sections)):
        raise ec.SettingError(f"the name {reserved_names[0]!r} is reserved in `sections`")
    return pmap(sections)


@attrs.frozen
class ModelFile:
    """A state with its metadata: what the command saves. Change it with `attrs.evolve`.

    Attributes:
        state: A `State`, a `KeyedState` or a numeric state.
        options: The input options that it was learnt with.
        schema: What was inferred about that input, such as the decimal mark and the bins.
        calibration: The anomaly detector's false-alarm rate and thresholds.
        position: How far a checkpoint has read.
        ended_cases: The `compute_case_digest` of each case whose `END` was learnt.
        open_cases: The learnt events of each case that has not ended, by key.
        key: For a model of one key's events, that key.
        sections: Named bytes of your own.

    Example:
        >>> model = ModelFile(ec.fold("abab"), options=ReadOptions(column="step"))
        >>> model.with_state(ec.fold("ab", model.state)).options.column
        'step'
    """

    state: Any
    options: ReadOptions | None = None
    schema: InputSchema | None = None
    calibration: Calibration | None = attrs.field(default=None, kw_only=True)
    position: Position | None = attrs.field(default=None, kw_only=True)
    ended_cases: frozenset[bytes] = attrs.field(default=frozenset(), kw_only=True, repr=False)
    open_cases: PMap[str, tuple[Any, ...]] = attrs.field(
        default=pmap(), converter=_convert_cases, kw_only=True, repr=False
    )
    key: str | None = attrs.field(default=None, kw_only=True)
    sections: PMap[str, bytes] = attrs.field(
        default=pmap(), converter=_convert_sections, kw_only=True, repr=False
    )

    @property
    def bins(self) -> ec.Bins | None:
        """The bins that turn readings into the state's symbols."""
        return self.schema.bins if self.schema else None

    @property
    def detector(self) -> ec.Detector | None:
        """The detector for the saved false-alarm rate, recalibrated if the state has changed."""
        if self.calibration is None:
            return None
        state = self.state.base if isinstance(self.state, ec.KeyedState) else self.state
        if NUMERIC_SECTION in self.sections:
            state = ec.loads(self.sections[NUMERIC_SECTION])
        if self.calibration.is_fitted:
            return ec.Detector(state, self.calibration)
        return ec.Detector.fit(state, self.calibration.false_alarms)

    def with_state(self, state: Any) -> ModelFile:
        """Return this model with another state. The rate is kept and the thresholds dropped."""
        calibration = self.calibration
        if calibration is not None and state is not self.state:
            calibration = calibration.invalidate()
        return attrs.evolve(self, state=state, calibration=calibration)


def compute_case_digest(key: str, symbols: Iterable[Any]) -> bytes:
    """Return the entry of `ModelFile.ended_cases` for a case's key and its symbols."""
    content = msgspec.msgpack.encode([key, *map(format_label, symbols)])
    return hashlib.blake2b(content, digest_size=CASE_DIGEST_SIZE).digest()


def save_model(model: ModelFile, path: StrPath, *, force: bool = False) -> None:
    """Write a model atomically. A new file gets mode 0600, since it holds the whole history.

    Args:
        model: The state and its metadata.
        path: The file to write.
        force: Whether a file that is not a model may be replaced.

    Raises:
        InputError: `path` is another kind of file, or a checkpoint that is in use.
        FormatError: The state has a symbol or rule that cannot be saved.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     save_model(ModelFile(ec.fold("abab")), f"{directory}/model.ergo")
        ...     load_model(f"{directory}/model.ergo").state.count
        4
    """
    if not isinstance(model, ModelFile):
        raise ec.SettingError(f"`model` must be a ModelFile, not {type(model).__name__}")
    write_model_bytes(encode_model(model), path, force=force)


def load_model(path: StrPath, *, trusted: bool = False) -> ModelFile:
    """Read a model or checkpoint that any release saved. See `save_model` for an example.

    Args:
        path: The file to read.
        trusted: Whether to lift the limits on time and memory, as in `ergocast.loads`.

    Returns:
        The state and its metadata.

    Raises:
        FormatError: The file is not a model, is corrupt, or is from a newer release.
    """
    with annotate_format_errors(path):
        return decode_model(Path(path).read_bytes(), trusted=trusted)


def encode_model(model: ModelFile) -> bytes:
    """Return the bytes of a model file."""
    values = {section: getattr(model, field) for field, (section, _) in _SECTION_BY_FIELD.items()}
    values[LAYOUT_SECTION] = LAYOUT_VERSION
    values["ended"] = b"".join(sorted(model.ended_cases)) or None
    values["open"] = _encode_open_cases(model.open_cases) if model.open_cases else None
    try:
        sections = {
            name: msgspec.msgpack.encode(value)
            for name, value in values.items()
            if value is not None
        }
        if model.key is not None:
            sections["key"] = model.key.encode()
    except UnicodeEncodeError as error:
        raise ec.FormatError(f"cannot save the text {error.object!r}: it is not Unicode") from None
    return ec.dumps(model.state, dict(sorted(model.sections.items())) | sections)


def decode_model(data: bytes, *, trusted: bool = False) -> ModelFile:
    """Invert `encode_model`, migrating an older layout."""
    state = ec.loads(data, trusted=trusted)
    try:
        sections = migrate_sections(ec.read_sections(data))
        fields = _decode_fields(sections)
    except ec.FormatError:
        raise
    except (msgspec.DecodeError, ValueError, TypeError, LookupError, RecursionError) as error:
        raise ec.FormatError(f"a section is corrupt: {error}") from None
    extra_sections = {name: sections[name] for name in sections.keys() - _RESERVED_SECTIONS}
    return ModelFile(state, sections=extra_sections, **fields)


def _decode_fields(sections: dict[str, bytes]) -> dict[str, Any]:
    fields: dict[str, Any] = {
        field: msgspec.msgpack.decode(sections[section], type=field_type)
        for field, (section, field_type) in _SECTION_BY_FIELD.items()
        if section in sections
    }
    if "ended" in sections:
        digests = msgspec.msgpack.decode(sections["ended"], type=bytes)
        starts = range(0, len(digests), CASE_DIGEST_SIZE)
        fields["ended_cases"] = frozenset(digests[i : i + CASE_DIGEST_SIZE] for i in starts)
    if "open" in sections:
        fields["open_cases"] = _decode_open_cases(sections["open"])
    if "key" in sections:
        fields["key"] = sections["key"].decode()
    return fields


def _encode_open_cases(cases: Mapping[str, tuple[Any, ...]]) -> Any:
    """Encode all events as one list, so that each distinct symbol and value is stored once."""
    lengths = {key: len(cases[key]) for key in sorted(cases)}
    return lengths, encode_items(event for key in lengths for event in cases[key])


def _decode_open_cases(data: bytes) -> dict[str, tuple[Any, ...]]:
    lengths, encoded = msgspec.msgpack.decode(data, type=tuple[dict[str, int], ItemList])
    events = iter(decode_items(encoded))
    return {key: tuple(islice(events, length)) for key, length in lengths.items()}
