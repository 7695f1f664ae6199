"""What the commands that read a live source share: options, the source, and the output loop."""

import contextlib
import io
import os
import select
import stat
import sys
import threading
from collections.abc import AsyncGenerator, Callable
from pathlib import Path
from typing import Any

import anyio
import click

from ..errors import InputError
from ..streaming.loop import CHECKPOINT_INTERVAL_SECONDS
from ..streaming.sources import connect, follow, resolve_source
from . import options
from .output import print_notice, write_bytes
from .signals import run_until_signal

# After a signal, the time left to write the rest of a block.
WRITE_TIMEOUT_SECONDS = 1.0

live_options = options.combine_options(
    click.option("--follow", is_flag=True, help="Wait for the file to grow or rotate."),
    click.option("--checkpoint", type=options.OUTPUT_FILE, help="Save here, and resume from here."),
    options.duration("--every", "The time between checkpoints.", CHECKPOINT_INTERVAL_SECONDS),
    click.option("--strict", is_flag=True, help="Stop at a bad record, and do not skip it."),
)


def open_source(text: str, follows: bool) -> Any:
    """Return the source that a command's argument names: a path, - or an address."""
    is_address = "://" in text and not os.path.exists(text)
    if follows and (text == "-" or is_address):
        raise click.UsageError(f"--follow needs a file on disk, and {text} is not one")
    if is_address:
        return connect(text)
    if text == "-":
        if sys.stdin is None:
            raise InputError("standard input is closed")
        return resolve_source(sys.stdin.buffer, "standard input")
    if follows and not os.path.exists(text):
        Path(text).parent.stat()
        print_notice(f"{text} does not exist: waiting for it")
    elif _is_standard_output(os.stat(text)):
        raise InputError(f"{text} is also standard output, so the stream would read its own lines")
    return follow(text) if follows else Path(text)


def _is_standard_output(status: os.stat_result) -> bool:
    with contextlib.suppress(io.UnsupportedOperation):
        if sys.stdout is not None and stat.S_ISREG(status.st_mode):
            return os.path.samestat(status, os.fstat(sys.stdout.fileno()))
    return False


def create_notice_printer() -> Callable[[str], None]:
    """Return `print_notice` bound to the running command, so that it works in worker threads."""
    context = click.get_current_context()

    def print_in_context(text: str) -> None:
        with context.scope(cleanup=False):
            print_notice(text)

    return print_in_context


def run_live(blocks: AsyncGenerator[bytes, None]) -> int:
    """Write `blocks` to standard output until their end or a signal. Return the exit status."""
    if sys.stdout is None:
        raise InputError("standard output is closed")

    async def write_blocks() -> None:
        descriptor = _get_pollable_output()
        try:
            async for block in blocks:
                if descriptor is None:
                    write_bytes(block)
                else:
                    await _write_interruptibly(descriptor, block)
        finally:
            with anyio.CancelScope(shield=True):
                await blocks.aclose()

    return anyio.run(run_until_signal, write_blocks)


def _get_pollable_output() -> int | None:
    """Return the descriptor of standard output if a write to it can block."""
    with contextlib.suppress(io.UnsupportedOperation):
        descriptor = sys.stdout.fileno()
        mode = os.fstat(descriptor).st_mode
        if os.name == "posix" and (
            stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)
        ):
            return descriptor
    return None


async def _write_interruptibly(descriptor: int, data: bytes) -> None:
    """Write in a worker thread, which a signal abandons if the reader has stopped reading."""
    is_written = threading.Event()

    def write_lines() -> None:
        offset = 0
        while offset < len(data):
            limit = offset + select.PIPE_BUF  # the size of an atomic write, so no line is torn
            stop = data.rfind(b"\n", offset, limit) + 1 or limit
            offset += os.write(descriptor, data[offset:stop])
        is_written.set()

    try:
        await anyio.to_thread.run_sync(write_lines, abandon_on_cancel=True)
    except anyio.get_cancelled_exc_class():
        # An incomplete block is not committed, so a restart would print its first lines again.
        # After a complete one, the next `await` raises the cancellation.
        if not is_written.wait(WRITE_TIMEOUT_SECONDS):
            raise
