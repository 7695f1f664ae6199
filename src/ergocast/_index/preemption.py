"""Preemption points for compiled loops. This module must stay uncompiled."""

from typing import Final

# A loop whose iterations take nanoseconds yields when `index & PREEMPTION_MASK` is all ones.
PREEMPTION_MASK: Final = (1 << 15) - 1


def yield_to_interpreter() -> None:
    """Let other threads and signal handlers run.

    Compiled code never releases the GIL or checks for signals. The interpreter
    does both on entering a Python function, so the call itself does the work.
    """
