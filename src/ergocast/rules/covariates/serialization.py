"""The saved form of a context and of a model. Decoding checks every range that the code assumes."""

import sys
from typing import Annotated, Any

import msgspec
from librt.vecs import vec
from msgspec import Meta

from ..._index.histograms import BIN_COUNT, restore_histograms
from ..._index.history import FIRST_SYMBOL_CODE
from ..._index.table import VALUE_LIMIT, Table, create_owner
from .columns import SAMPLE_CAPACITY, Column, Quantiles
from .context import MAX_SECONDS, CovariateTrack, EventContext, Timing, encode_text
from .hashing import HASH_MASK, hash_value
from .mixer import FEATURE_STRIDE
from .model import MAX_ADVANTAGE, MAX_COLUMN_COUNT, MIN_ADVANTAGE, CovariateModel
from .successors import CONTEXT_SAMPLE_CAPACITY, SuccessorStatistics

# Change this with anything that alters what is learnt: old caches are then learnt again.
CACHE_TAG = b"covariates 4"

_Count = Annotated[int, Meta(ge=0, lt=VALUE_LIMIT)]
_Code = Annotated[int, Meta(ge=-1, le=HASH_MASK)]
_Hash = Annotated[int, Meta(ge=0, le=HASH_MASK)]
_Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_Seconds = Annotated[float, Meta(ge=-MAX_SECONDS, le=MAX_SECONDS)]
_Weight = Annotated[float, Meta(ge=-1e30, le=1e30)]
_Advantage = Annotated[float, Meta(ge=MIN_ADVANTAGE, le=MAX_ADVANTAGE)]
_Sample = Annotated[tuple[_Finite, ...], Meta(max_length=SAMPLE_CAPACITY)]


class _ContextRecord(msgspec.Struct, array_like=True):
    """The result of `EventContext.to_builtins`."""

    length: _Count
    last_code: _Code
    previous_code: _Code
    symbol_counts: list[tuple[_Hash, _Count]]
    set_hash: _Hash
    multiset_hash: _Hash
    is_event: bool
    start_time: _Finite | None
    previous_time: _Finite | None
    last_time: _Finite | None
    utc_offset: _Finite
    timing: tuple[_Seconds, _Seconds, _Seconds | None, _Seconds | None] | None
    tracks: list[tuple[bytes, bytes | _Finite, bytes | _Finite | None, _Count]]


class _ColumnRecord(msgspec.Struct, array_like=True):
    name: bytes
    step_count: _Count
    change_count: _Count
    number_count: _Count
    sample: _Sample
    quantile_sample: _Sample


class _StatisticsRecord(msgspec.Struct, array_like=True):
    code: _Hash
    successors: Annotated[list[tuple[_Hash, _Count]], Meta(max_length=BIN_COUNT)]
    histograms: bytes
    weights: list[_Weight]
    event_count: _Count
    contexts: Annotated[list[Any], Meta(max_length=CONTEXT_SAMPLE_CAPACITY)]


class _ModelRecord(msgspec.Struct, array_like=True):
    columns: Annotated[list[_ColumnRecord], Meta(max_length=MAX_COLUMN_COUNT)]
    statistics: list[_StatisticsRecord]
    marginals: bytes
    weights: list[_Weight]
    advantages: tuple[_Advantage, _Advantage]


def restore_event_context(data: Any, alphabet_size: int) -> EventContext:
    """Invert `EventContext.to_builtins`. Raise `ValueError` if `data` is invalid."""
    try:
        record = msgspec.convert(data, _ContextRecord)
    except msgspec.ValidationError as error:
        raise ValueError(f"its event context is invalid: {error}") from None
    codes = [record.last_code, record.previous_code, *(key - 1 for key, _ in record.symbol_counts)]
    if max(codes) >= FIRST_SYMBOL_CODE + alphabet_size:
        raise ValueError("its event context has a code outside the alphabet")
    context = EventContext()
    context.length, context.is_event = record.length, record.is_event
    context.last_code, context.previous_code = record.last_code, record.previous_code
    context.symbol_counts = Table(None, create_owner())
    for key, count in dict(record.symbol_counts).items():
        context.symbol_counts.add_count(key, count)
    context.set_hash, context.multiset_hash = record.set_hash, record.multiset_hash
    context.start_time, context.previous_time = record.start_time, record.previous_time
    context.last_time, context.utc_offset = record.last_time, record.utc_offset
    context.timing = None if record.timing is None else Timing(*record.timing)
    context.tracks = {
        _decode_text(name): _restore_track(_decode_text(value), _decode_text(previous), start)
        for name, value, previous, start in record.tracks
    }
    return context


def dump_covariate_model(model: CovariateModel) -> bytes:
    """Return all that `model` has learnt."""
    codes = model.statistics.get_object_keys()
    record = _ModelRecord(
        [_dump_column(column) for column in model.columns],
        [_dump_statistics(code, model.get_statistics(code)) for code in codes],
        model.marginals.to_bytes(),
        list(model.weights),
        (model.advantages[0], model.advantages[1]),
    )
    return CACHE_TAG + msgspec.msgpack.encode(record)


def restore_covariate_model(cache: bytes, alphabet_size: int) -> CovariateModel | None:
    """Invert `dump_covariate_model`. Return None if `cache` is outdated or invalid."""
    if not cache.startswith(CACHE_TAG):
        return None
    try:
        record = msgspec.msgpack.decode(cache[len(CACHE_TAG) :], type=_ModelRecord)
        return _restore_model(record, alphabet_size)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


def _dump_column(column: Column) -> _ColumnRecord:
    return _ColumnRecord(
        encode_text(column.name),
        column.step_count,
        column.change_count,
        column.number_count,
        column.sample,
        column.quantiles.sample,
    )


def _dump_statistics(code: int, statistics: SuccessorStatistics) -> _StatisticsRecord:
    return _StatisticsRecord(
        code,
        list(zip(statistics.codes, statistics.counts, strict=True)),
        statistics.histograms.to_bytes(),
        list(statistics.weights),
        statistics.event_count,
        [context.to_builtins() for context in statistics.contexts],
    )


def _restore_model(record: _ModelRecord, alphabet_size: int) -> CovariateModel:
    model = CovariateModel(None, create_owner())
    model.columns = vec[Column]([_restore_column(column) for column in record.columns])
    for statistics in record.statistics:
        _restore_statistics(model, statistics, alphabet_size)
    model.marginals = restore_histograms(record.marginals, model.owner)
    model.weights = _restore_weights(record.weights)
    model.advantages = vec[float](record.advantages)
    return model


def _restore_column(record: _ColumnRecord) -> Column:
    return Column(
        _decode_text(record.name),
        record.step_count,
        record.change_count,
        record.number_count,
        record.sample,
        Quantiles(record.quantile_sample),
    )


def _restore_statistics(
    model: CovariateModel, record: _StatisticsRecord, alphabet_size: int
) -> None:
    symbol_codes = range(FIRST_SYMBOL_CODE, FIRST_SYMBOL_CODE + alphabet_size)
    count_by_code = dict(record.successors)
    if record.code >= symbol_codes.stop or not all(code in symbol_codes for code in count_by_code):
        raise ValueError(f"the statistics of code {record.code} have a code outside the alphabet")
    statistics = model.get_writable_statistics(record.code)
    statistics.set_successors(count_by_code)
    statistics.histograms = restore_histograms(record.histograms, model.owner)
    statistics.weights = _restore_weights(record.weights)
    statistics.event_count = record.event_count
    statistics.contexts = tuple(restore_event_context(c, alphabet_size) for c in record.contexts)


def _restore_weights(weights: list[float]) -> vec[float]:
    if len(weights) % FEATURE_STRIDE or min(weights[1::2], default=0.0) < 0.0:
        raise ValueError("a weight lacks a nonnegative sum of squared gradients")
    return vec[float](weights)


def _restore_track(value: object, previous_value: object, start: int) -> CovariateTrack:
    return CovariateTrack(
        value, hash_value(value), previous_value, hash_value(previous_value), start
    )


def _decode_text(value: object) -> Any:
    return value.decode("utf-8", "surrogatepass") if isinstance(value, bytes) else value
