"""Local worker processes for jobs that are long enough to repay starting them."""

import contextlib
import multiprocessing
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor


@contextlib.contextmanager
def open_executor(worker_count: int) -> Iterator[Executor]:
    """Yield an executor whose workers end with the block, even in the middle of a task."""
    other_children = set(multiprocessing.active_children())
    executor = ProcessPoolExecutor(
        worker_count,
        # Forking is unsafe once a progress bar or a table reader has started threads.
        mp_context=multiprocessing.get_context("spawn"),
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        yield executor
    except BrokenExecutor:
        raise ChildProcessError("a worker process was killed: set `jobs` to 1") from None
    finally:
        for worker in set(multiprocessing.active_children()) - other_children:
            worker.terminate()
        executor.shutdown()
