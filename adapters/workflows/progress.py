"""How long work reports its progress."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

T = TypeVar("T")

#: Receives a task's name, the units completed so far, and the total if it is known.
ProgressCallback = Callable[[str, int, int | None], None]

REPORT_INTERVAL = 1 << 14


def track_progress(items: Sequence[T], task: str, progress: ProgressCallback | None) -> Iterator[T]:
    """Iterate over `items`, and call `progress` after every `REPORT_INTERVAL` of them."""
    if progress is None:
        return iter(items)

    def generate_slices() -> Iterator[Sequence[T]]:
        for start in range(0, len(items), REPORT_INTERVAL):
            progress(task, start, len(items))
            yield items[start : start + REPORT_INTERVAL]
        progress(task, len(items), len(items))

    return chain.from_iterable(generate_slices())
