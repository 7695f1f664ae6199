"""The workflows of `ergocast batch`. They need the extra `dask`."""

import contextlib
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import attrs

import ergocast as ec

from ..errors import InputError
from ..extras import require_extra
from ..formats.files import StrPath
from .inputs import Inputs, describe_assumption
from .states import create_initial_state

if TYPE_CHECKING:
    from ..cluster import OutputFile

CONNECT_TIMEOUT_SECONDS = 10


@attrs.frozen
class BatchResult:
    """The result of `score_batch` or `learn_batch`.

    Attributes:
        files: The name, path and symbol count of each file written.
        assumption: What was assumed about the ends of keyed cases.
    """

    files: tuple["OutputFile", ...]
    assumption: str | None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON record of the command."""
        return {"written": [file._asdict() for file in self.files], "assumed": self.assumption}


def score_batch(
    inputs: Inputs,
    output_directory: StrPath,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> BatchResult:
    """Run `cluster.score_files` with the model of `inputs`.

    Args:
        inputs: The result of `resolve_inputs`, with a model.
        output_directory: Where to write one CSV file for each input file.
        jobs: How many local worker processes to start.
        scheduler: The address of a Dask scheduler. With neither, the work runs in this process.
        force: Replace existing output files.

    Returns:
        The files written.

    Raises:
        SettingError: There is no model, or both `jobs` and `scheduler` are given.
        InputError: The scheduler cannot be reached, or an input or output file is refused.
    """
    if inputs.model is None:
        raise ec.SettingError("pass the `model` to score against")
    from ..cluster import score_files  # slow to import

    return _run_job(score_files, inputs, output_directory, jobs, scheduler, force)


def learn_batch(
    inputs: Inputs,
    output_directory: StrPath,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> BatchResult:
    """Run `cluster.learn_by_key`, which saves one model for each key.

    The arguments, result and errors are those of `score_batch`, but the model is optional.
    """
    from ..cluster import learn_by_key  # slow to import

    return _run_job(learn_by_key, inputs, output_directory, jobs, scheduler, force)


def _run_job(
    job: Any,
    inputs: Inputs,
    output_directory: StrPath,
    jobs: int | None,
    scheduler: str | None,
    force: bool,
) -> BatchResult:
    if inputs.continues:
        raise ec.SettingError("each key or sequence starts anew, so `continues` does not apply")
    if jobs and scheduler:
        raise ec.SettingError("pass `jobs` or `scheduler`, not both")
    state = create_initial_state(attrs.evolve(inputs, continues=True))  # the job opens the state
    with _open_client(jobs, scheduler) as client:
        settings = {"schema": inputs.schema, "client": client, "force": force}
        files = job(inputs.paths, state, output_directory, inputs.options, **settings)
    return BatchResult(tuple(files), describe_assumption(inputs))


@contextlib.contextmanager
def _open_client(jobs: int | None, scheduler: str | None) -> Iterator[Any]:
    if not (jobs or scheduler):
        yield None
        return
    with require_extra("dask", "a cluster"):
        import distributed

    untyped_distributed: Any = distributed
    with contextlib.ExitStack() as stack:
        if jobs:
            cluster = untyped_distributed.LocalCluster(
                n_workers=jobs,
                threads_per_worker=1,
                silence_logs=logging.CRITICAL,
                # The scheduler's status pages would otherwise listen on every interface.
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
            )
            scheduler = stack.enter_context(cluster)
        try:
            client = untyped_distributed.Client(scheduler, timeout=CONNECT_TIMEOUT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot connect to the scheduler at {scheduler}: {error}") from None
        yield stack.enter_context(client)
