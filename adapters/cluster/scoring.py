"""Scoring the sequences of many files against one frozen model."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ergocast as ec

from ..errors import InputError
from ..formats.files import StrPath
from ..pipeline import InputSchema, ReadOptions, read_dataset
from ..pipeline.sampling import sample_file
from ..pipeline.symbols import get_alphabet
from ..records import encode_csv_row, format_label
from ..storage.atomic import check_output_path, open_atomic_writer
from ..workflows.states import annotate_symbol_errors
from .tasks import (
    OutputFile,
    compute_tasks,
    create_schema_task,
    create_state_task,
    delayed,
    get_case_indices,
    get_case_items,
    get_module,
    resolve_paths,
)

_SCORE_HEADER = b"key,symbols,bits,largest_surprise,at_symbol\n"
_SCORE_FILE_NAME = re.compile(r"\d{5,}-.+\.csv")


def score_files(
    paths: Sequence[StrPath],
    state: Any,
    output_directory: StrPath,
    options: ReadOptions,
    *,
    schema: InputSchema | None = None,
    client: Any = None,
    force: bool = False,
) -> list[OutputFile]:
    """Score every sequence against the frozen state, into one CSV file for each input file.

    The score files of an earlier run in `output_directory` are replaced or removed.

    Args:
        paths: Files of traces or keyed records.
        state: The model.
        output_directory: It is created if necessary.
        options: The input options.
        schema: The model's input schema.
        client: A `distributed.Client`. By default the work is done in this process.
        force: Whether an output may replace a file that is not a score file.

    Returns:
        One `OutputFile` for each of `paths`.

    Raises:
        InputError: A file is invalid or has no sequences, or an output path is taken.
        SettingError: The options need bins that `schema` lacks.

    Example:
        >>> import tempfile
        >>> paths, model = ["docs/examples/new-sessions.txt"], ec.fold_sequences([["login"]])
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     len(score_files(paths, model, directory, ReadOptions(traces=True)))
        1
    """
    names, directory = resolve_paths(paths), Path(output_directory).absolute()
    outputs = [directory / f"{index:05}-{Path(name).name}.csv" for index, name in enumerate(names)]
    earlier_outputs = set(filter(_is_score_file, directory.glob("*.csv")))
    directory.mkdir(parents=True, exist_ok=True)
    for output in set(outputs) - earlier_outputs:
        check_output_path(output, force=force)
    is_plain_text = options.traces and not (options.ignore_case or _has_readings(state, schema))
    samples = [] if is_plain_text else [delayed(sample_file)(name, options) for name in names]
    inferred = create_schema_task(samples, state, options, schema)
    frozen = create_state_task(get_module(state).freeze(state))
    tasks = [
        delayed(_score_file)(name, output, frozen, options, inferred)
        for name, output in zip(names, outputs, strict=True)
    ]
    results = list(compute_tasks(tasks, client))
    for path in earlier_outputs.difference(outputs):
        path.unlink(missing_ok=True)
    return results


def _has_readings(state: Any, schema: InputSchema | None) -> bool:
    return not isinstance(state, ec.State) or bool(schema and schema.has_readings)


def _is_score_file(path: Path) -> bool:
    if not (_SCORE_FILE_NAME.fullmatch(path.name) and path.is_file()):
        return False
    with path.open("rb") as file:
        return file.read(len(_SCORE_HEADER)) == _SCORE_HEADER


def _score_file(
    name: str, output: Path, frozen: Any, options: ReadOptions, schema: InputSchema
) -> OutputFile:
    dataset = read_dataset([name], options, schema=schema, alphabet=get_alphabet(frozen))
    if not dataset.cases:
        raise InputError(f"{name}: there are no sequences to score: pass `traces` or `key`")
    total_count = 0
    with open_atomic_writer(output, force=True) as file, annotate_symbol_errors(dataset):
        file.write(_SCORE_HEADER)
        for case in dataset.cases:
            estimates = get_module(frozen).scan(get_case_items(dataset, case, frozen), frozen)
            pairs = zip(estimates, dataset.symbols[get_case_indices(case)], strict=True)
            costs = [(bits, s) for estimate, s in pairs if (bits := estimate.surprise) is not None]
            largest, symbol = max(costs, key=lambda cost: cost[0], default=(0.0, ""))
            total_bits = sum(bits for bits, _ in costs)
            file.write(
                encode_csv_row(case.key, len(costs), total_bits, largest, format_label(symbol))
            )
            total_count += len(costs)
    return OutputFile(name, str(output), total_count)
