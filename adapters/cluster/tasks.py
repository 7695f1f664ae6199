"""The tasks and values that both jobs use."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs

import ergocast as ec
from ergocast import numeric

from ..extras import require_extra
from ..formats.files import StrPath
from ..pipeline import Case, Dataset, InputSchema, ReadOptions
from ..pipeline.sampling import infer_from_samples
from ..pipeline.symbols import get_alphabet
from ..workflows.states import select_stream

with require_extra("dask", "a batch job"):
    import dask
    from dask.delayed import delayed as delayed


class OutputFile(NamedTuple):
    """A result: the input file or key that it is for, its path, and its number of symbols."""

    name: str
    path: str
    symbols: int


def resolve_paths(paths: Sequence[StrPath]) -> list[str]:
    """Return absolute paths, since workers may have other working directories."""
    if isinstance(paths, str | os.PathLike) or not paths or "-" in paths:
        raise ec.SettingError("`paths` must list files: workers cannot read standard input")
    return [os.path.abspath(path) for path in paths]


def get_module(state: Any) -> Any:
    """Return the module whose `fold`, `scan` and `freeze` take `state`."""
    return ec if isinstance(state, ec.State) else numeric


def create_schema_task(
    samples: list[Any], state: Any, options: ReadOptions, schema: InputSchema | None
) -> Any:
    """Create the task that completes `schema` from the tasks that sample each file."""
    schema = schema or InputSchema()
    if options.bins is not None and schema.bins is None:
        raise ec.SettingError(
            "no worker sees all readings to fit `bins`: use a model's, or `edges`"
        )
    if not isinstance(state, ec.State):
        schema = attrs.evolve(schema, numeric=True)
    # Bound in advance, so that Dask does not search the alphabet for tasks.
    alphabet = delayed(get_alphabet(state), traverse=False)
    return delayed(infer_from_samples)(samples, options, schema, alphabet)


def create_state_task(state: Any) -> Any:
    """Return the state as the result of one task, which each worker fetches once."""
    return delayed(ec.loads)(ec.dumps(state), trusted=True)


def compute_tasks(tasks: list[Any], client: Any) -> Any:
    """Run `tasks` on `client`, or in this process."""
    scheduler = "synchronous" if client is None else client
    return dask.compute(*tasks, scheduler=scheduler)  # type: ignore[attr-defined, no-untyped-call]


def get_case_indices(case: Case) -> slice:
    """Return the indices of `case` with its markers."""
    return slice(case.start, case.start + 1 + len(case.symbols) + case.closed)


def get_case_items(dataset: Dataset, case: Case, state: Any) -> Sequence[Any]:
    """Return `case` with its markers, as events if `state` uses them."""
    return select_stream(dataset, state)[get_case_indices(case)]
