"""The steps from records to events that files and live sources have in common."""

import re
from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import attrs

import ergocast as ec

from ..formats.base import RecordBatch, SourceLocation
from ..formats.options import ReadOptions
from ..formats.reader import BadRecord, ParsedChunk


def assign_keys(chunk: ParsedChunk, options: ReadOptions, name: str, unit: str) -> ParsedChunk:
    """Apply `options.key_pattern`, and remove the records that have no key."""
    batch = chunk.batch
    if options.key_pattern is not None and batch.symbols:
        if not batch.records:
            raise ec.SettingError("`key_pattern` applies only to formats with lines of text")
        pattern = re.compile(options.key_pattern)
        group = min(1, pattern.groups)
        keys = [(match and match[group]) or "" for match in map(pattern.search, batch.records)]
        chunk = chunk._replace(batch=(batch := attrs.evolve(batch, keys=keys)))
    if all(batch.keys):
        return chunk
    keyless = [number for number, key in zip(batch.numbers, batch.keys, strict=True) if not key]
    chunk = chunk._replace(batch=batch.select([i for i, key in enumerate(batch.keys) if key]))
    if options.key_pattern is not None:
        return chunk._replace(
            notices=[*chunk.notices, "skipped the records that `key_pattern` does not match"]
        )
    bad_records = [BadRecord(SourceLocation(name, unit, n), "the key is empty") for n in keyless]
    return chunk._replace(bad_records=sorted(chunk.bad_records + bad_records))


def build_events(
    symbols: Sequence[Any],
    times: Sequence[float] | None,
    utc_offsets: Sequence[float] | None,
    covariates: Sequence[Mapping[str, Any]] | None,
) -> Sequence[Any]:
    """Wrap each symbol in an `Event` if there are times or covariates. Markers stay bare."""
    if not times and not covariates:
        return symbols
    absent, offsets = repeat(None), utc_offsets or repeat(0.0)
    rows = zip(symbols, times or absent, offsets, covariates or absent, strict=False)
    return [
        symbol
        if type(symbol) is ec.Marker
        else ec.Event(symbol, time=time, utc_offset=offset, covariates=values)
        for symbol, time, offset, values in rows
    ]


def check_sequence_options(options: ReadOptions, has_sequences: bool) -> None:
    """Refuse `complete` and `ends` for input that is one stream."""
    if (options.complete or options.ends) and not has_sequences:
        raise ec.SettingError("`complete` and `ends` apply to sequences: pass `key` or `traces`")


def has_sequence_markers(batch: RecordBatch) -> bool:
    """Return whether the parser delimited sequences in `batch`."""
    return bool(batch.symbols) and batch.symbols[0] is ec.BEGIN
