"""A clean stop on SIGINT and SIGTERM."""

import os
import signal
from collections.abc import Awaitable, Callable

import anyio

SIGNAL_EXIT_STATUS_BASE = 128


async def run_until_signal(function: Callable[[], Awaitable[None]]) -> int:
    """Run `function`. Return 0, or the exit status for the signal that cancelled it."""
    if os.name != "posix":
        await function()  # Ctrl-C arrives there as a cancellation of this task
        return 0
    exit_status = 0
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with anyio.create_task_group() as tasks:

            async def cancel_on_signal() -> None:
                nonlocal exit_status
                exit_status = SIGNAL_EXIT_STATUS_BASE + await anext(signals)
                tasks.cancel_scope.cancel()

            tasks.start_soon(cancel_on_signal)
            await function()
            tasks.cancel_scope.cancel()
    return exit_status
