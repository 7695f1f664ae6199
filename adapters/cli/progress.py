"""Progress bars on a terminal."""

import contextlib
import sys
from collections.abc import Iterator

from ..workflows.progress import ProgressCallback


@contextlib.contextmanager
def show_progress() -> Iterator[ProgressCallback | None]:
    """Yield a callback that draws the current task's bar; None if stderr is not a terminal.

    The bar is erased when the block ends, so print results after it.
    """
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console  # slow to import
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as display:

        def update_bar(task: str, completed: int, total: int | None) -> None:
            if [current.description for current in display.tasks] != [task]:
                for task_id in display.task_ids:
                    display.remove_task(task_id)
                display.add_task(task, total=total)
            display.update(display.task_ids[0], completed=completed, total=total)

        yield update_bar
