"""Learning one model for each key, from records that are spread over many files."""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import attrs

import ergocast as ec
from ergocast import numeric

from ..errors import InputError
from ..formats.base import RecordBatch, concatenate_batches
from ..formats.files import StrPath
from ..pipeline import Case, Dataset, InputSchema, ReadOptions
from ..pipeline.building import build_dataset
from ..pipeline.sampling import SampleBuilder
from ..pipeline.sources import SourceReader
from ..pipeline.store import RecordStore
from ..pipeline.symbols import get_alphabet
from ..storage.model_file import ModelFile, compute_case_digest, save_model
from ..storage.states import is_model_file
from ..workflows.states import annotate_symbol_errors
from .tasks import (
    OutputFile,
    compute_tasks,
    create_schema_task,
    create_state_task,
    delayed,
    get_case_items,
    get_module,
    resolve_paths,
)

MIN_BUCKET_COUNT, MAX_BUCKET_COUNT = 8, 256

_MODEL_FILE_NAME = re.compile(r".*-[0-9a-f]{16}\.ergo")


class _Partition(NamedTuple):
    """The records of one file whose keys hash to one bucket."""

    batch: RecordBatch
    name: str
    unit: str
    options: ReadOptions


def learn_by_key(
    paths: Sequence[StrPath],
    state: Any,
    output_directory: StrPath,
    options: ReadOptions,
    *,
    schema: InputSchema | None = None,
    client: Any = None,
    force: bool = False,
) -> list[OutputFile]:
    """Branch `state` for each key, learn the key's events in time order, and save the branch.

    Args:
        paths: Files of keyed records. A key may occur in several; ties in time keep their order.
        state: The state to branch. An empty one becomes numeric if the values are measurements.
        output_directory: It is created if necessary.
        options: The input options.
        schema: The input schema of `state`.
        client: A `distributed.Client`. By default the work is done in this process.
        force: Whether to remove an earlier run's models of keys that the input no longer has,
            and to replace files that are not models.

    Returns:
        One `OutputFile` for each key, sorted by key.

    Raises:
        InputError: A file is invalid, or the directory has models of other keys.
        SettingError: The options need bins that `schema` lacks.

    Example:
        >>> import tempfile
        >>> options = ReadOptions(column="step", key="ticket")
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     learn_by_key(["docs/examples/tickets.csv"], ec.start(), directory, options)[0].name
        'T1'
    """
    names, directory = resolve_paths(paths), Path(output_directory).absolute()
    count = min(MAX_BUCKET_COUNT, max(MIN_BUCKET_COUNT, len(names)))
    files = [delayed(_partition_file, nout=count + 2)(name, options, count) for name in names]
    inferred = create_schema_task([file[count] for file in files], state, options, schema)
    prepared = delayed(_prepare_directory)(directory, [file[count + 1] for file in files], force)
    shared = create_state_task(state)
    tasks = [
        delayed(_learn_bucket)([file[index] for file in files], shared, inferred, prepared, force)
        for index in range(count)
    ]
    results = sorted(chain.from_iterable(compute_tasks(tasks, client)))
    for path in _list_stale_models(directory, (result.name for result in results)):
        path.unlink(missing_ok=True)
    return results


def _partition_file(name: str, options: ReadOptions, bucket_count: int) -> list[Any]:
    """Return a `_Partition` for each bucket, then the file's `ColumnSample`, then its keys."""
    reader, sample = SourceReader(name, options), SampleBuilder()
    buckets: list[list[RecordBatch]] = [[] for _ in range(bucket_count)]
    bucket_by_key: dict[str, int] = {}
    for chunk in reader.iterate_strictly():
        batch = attrs.evolve(chunk.batch, records=())
        if batch.symbols and not batch.keys:
            raise ec.SettingError("name the column of the keys with `key`")
        sample.add_batch(batch, reader.format)
        for key in set(batch.keys).difference(bucket_by_key):
            # Python's own hash differs between workers.
            bucket_by_key[key] = zlib.crc32(key.encode()) % bucket_count
        indices_by_bucket = defaultdict(list)
        for index, key in enumerate(batch.keys):
            indices_by_bucket[bucket_by_key[key]].append(index)
        for bucket, indices in indices_by_bucket.items():
            buckets[bucket].append(batch.select(indices))
    partitions = [
        _Partition(concatenate_batches(batches), name, reader.unit, reader.options)
        for batches in buckets
    ]
    return [*partitions, sample.build(name, reader.format), list(bucket_by_key)]


def _prepare_directory(directory: Path, keys_by_file: list[list[str]], force: bool) -> Path:
    if not any(keys_by_file):
        raise InputError("the files have no symbols")
    stale_paths = _list_stale_models(directory, chain.from_iterable(keys_by_file))
    if stale_paths and not force:
        raise InputError(
            f"{directory}: has {len(stale_paths):,} model(s) of keys that are not in the input, "
            f"such as {stale_paths[0].name}: pass `force` to remove them, or use another directory"
        )
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def _list_stale_models(directory: Path, keys: Iterable[str]) -> list[Path]:
    current_names = set(map(_create_file_name, keys))
    paths = sorted(path for path in directory.glob("*.ergo") if path.name not in current_names)
    return [path for path in paths if _MODEL_FILE_NAME.fullmatch(path.name) and is_model_file(path)]


def _learn_bucket(
    partitions: list[_Partition], state: Any, schema: InputSchema, directory: Path, force: bool
) -> list[OutputFile]:
    partitions = [partition for partition in partitions if partition.batch.symbols]
    if not partitions:
        return []
    store = RecordStore(partitions[0].options)
    for partition in partitions:
        store.add_batch(partition.batch, partition.name, partition.unit)
    dataset = build_dataset(store, schema, get_alphabet(state))
    if dataset.is_numeric and isinstance(state, ec.State):
        state = numeric.start(window=state.window)
    results = []
    for key, cases in groupby(dataset.cases, key=lambda case: case.key):
        path = directory / _create_file_name(key)
        model, symbol_count = _learn_cases(dataset, list(cases), state)
        save_model(model, path, force=force)
        results.append(OutputFile(key, str(path), symbol_count))
    return results


def _learn_cases(dataset: Dataset, cases: list[Case], state: Any) -> tuple[ModelFile, int]:
    items = [item for case in cases for item in get_case_items(dataset, case, state)]
    with annotate_symbol_errors(dataset):
        learnt = get_module(state).fold(items, state)
    ended = frozenset(compute_case_digest(c.key, c.symbols) for c in cases if c.closed)
    model = ModelFile(learnt, dataset.options, dataset.schema, key=cases[0].key, ended_cases=ended)
    return model, len(items) - len(cases)


def _create_file_name(key: str) -> str:
    """A key may be long, contain a slash, or differ from another only by case."""
    digest = hashlib.sha256(key.encode()).hexdigest()[:16]
    return f"{quote(key, safe='').lstrip('.-')[:80]}-{digest}.ergo"
