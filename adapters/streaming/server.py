"""A line in, a JSON estimate out. `docs/server.md` describes the protocol."""

import contextlib
import os
from typing import Any

import anyio
import attrs
from anyio.abc import SocketAttribute, SocketListener, SocketStream, TaskGroup, TaskStatus

import ergocast as ec

from ..errors import InputError, LimitError
from ..formats.files import BLOCK_SIZE
from ..pipeline import InputSchema
from ..records import encode_json_line
from ..storage.model_file import ModelFile
from ..workflows.inputs import resolve_inputs
from .preparation import build_model, convert_to_model, get_base_state, open_state
from .protocol import ServerLimits, Session
from .sources import parse_address

DEFAULT_ADDRESS = "tcp://127.0.0.1:7643"
# Small reads bound both a client's time slice and the lines that await an answer.
READ_SIZE = 4096
MAX_UNSENT_SIZE = BLOCK_SIZE // 4
CLOSE_TIMEOUT_SECONDS = 1.0
ACCEPT_RETRY_SECONDS = 0.05


async def serve(
    state: Any = None,
    address: str = DEFAULT_ADDRESS,
    *,
    limits: ServerLimits | None = None,
    top: int | None = None,
    continues: bool = False,
    bins: ec.Bins | None = None,
    task_status: TaskStatus[str] = anyio.TASK_STATUS_IGNORED,
) -> None:
    """Answer each line from each client with a JSON estimate, until cancelled.

    Args:
        state: The symbolic or numeric state of which each connection is a branch, or a
            `ModelFile`, whose options and bins then apply to the lines.
        address: `tcp://host:port` or `unix://path`. Port 0 takes a free one.
        limits: What one client may cost.
        top: The number of probabilities in an answer. The default is all.
        continues: Whether a connection follows the state's history, and not `state.opening`.
        bins: Bins for a bare state, so that lines are readings.
        task_status: Makes `TaskGroup.start` return the address, with its port.

    Raises:
        SettingError: An argument is invalid.
        InputError: The address cannot be listened on.

    Example:
        >>> async def main():
        ...     async with anyio.create_task_group() as tasks:
        ...         address = await tasks.start(serve, ec.fold("abab"), "tcp://127.0.0.1:0")
        ...         tasks.cancel_scope.cancel()
        ...     return address.startswith("tcp://127.0.0.1:")
        >>> anyio.run(main)
        True
    """
    model = convert_to_model(state) or build_model(resolve_inputs())
    base = get_base_state(model.state)
    schema = model.schema or InputSchema(numeric=not isinstance(base, ec.State))
    if bins is not None:
        schema = attrs.evolve(schema, bins=bins, numeric=False)
    if top is not None:
        ec.start().estimate.top(top)  # an invalid `top` is the caller's error, not each client's
    model = attrs.evolve(model, state=base if continues else open_state(base), schema=schema)
    server = _Server(model, limits or ServerLimits(), top)
    async with contextlib.AsyncExitStack() as stack:
        listeners, bound_address = await _listen(address, stack)
        tasks = await stack.enter_async_context(anyio.create_task_group())
        for listener in listeners:
            tasks.start_soon(server.accept_connections, listener, tasks)
        task_status.started(bound_address)


async def _listen(address: str, stack: contextlib.AsyncExitStack) -> tuple[list[Any], str]:
    endpoint = parse_address(address)
    try:
        if isinstance(endpoint, str):
            # anyio removes any socket at the path, even one that another server is using.
            with contextlib.suppress(OSError):
                await (await anyio.connect_unix(endpoint)).aclose()
                raise InputError(f"{address}: another server is listening there")
            unix = await stack.enter_async_context(
                await anyio.create_unix_listener(endpoint, mode=0o600)
            )
            stack.callback(os.unlink, endpoint)
            return [unix], address
        tcp = await anyio.create_tcp_listener(local_host=endpoint[0], local_port=endpoint[1])
    except OSError as error:
        raise InputError(f"{address}: cannot listen: {error.strerror or error}") from error
    await stack.enter_async_context(tcp)
    host, port = tcp.extra(SocketAttribute.local_address)[0], tcp.extra(SocketAttribute.local_port)
    return list(tcp.listeners), f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"


class _Server:
    def __init__(self, model: ModelFile, limits: ServerLimits, top: int | None) -> None:
        self._model, self._limits, self._top = model, limits, top
        self._connection_count = 0

    async def accept_connections(self, listener: SocketListener, tasks: TaskGroup) -> None:
        while True:
            try:
                tasks.start_soon(self._handle_connection, await listener.accept())
            except (OSError, anyio.BrokenResourceError):
                # The file descriptors may be exhausted. Connected clients are still served.
                await anyio.sleep(ACCEPT_RETRY_SECONDS)

    async def _handle_connection(self, client: SocketStream) -> None:
        with contextlib.suppress(anyio.BrokenResourceError, anyio.EndOfStream, OSError):
            try:
                try:
                    await self._serve_within_limits(client)
                except ec.ErgocastError as error:
                    await _send_error(client, str(error))
            except BaseException:
                await anyio.aclose_forcefully(client)
                raise
            with anyio.move_on_after(CLOSE_TIMEOUT_SECONDS):
                await client.aclose()

    async def _serve_within_limits(self, client: SocketStream) -> None:
        limits = self._limits
        if self._connection_count >= limits.max_connections:
            raise LimitError(
                f"the server is at its limit of {limits.max_connections:,} connections"
            )
        self._connection_count += 1
        try:
            with anyio.move_on_after(limits.max_idle) as idle_timeout_scope:
                await self._process_requests(client, idle_timeout_scope)
                return
        finally:
            self._connection_count -= 1
        raise LimitError(f"the connection was idle for the limit of {limits.max_idle:g} seconds")

    async def _process_requests(
        self, client: SocketStream, idle_timeout_scope: anyio.CancelScope
    ) -> None:
        session, answers = Session(self._model, self._limits, self._top), bytearray()

        async def send_answers() -> None:
            if answers:
                await client.send(bytes(answers))
                answers.clear()
                idle_timeout_scope.deadline = anyio.current_time() + self._limits.max_idle

        chunk = None
        while chunk != b"":
            try:
                chunk = await client.receive(READ_SIZE)
            except anyio.EndOfStream:
                chunk = b""
            try:
                for answer in session.answer_chunk(chunk):
                    answers.extend(answer)
                    if len(answers) > MAX_UNSENT_SIZE:
                        await send_answers()
            except ec.ErgocastError:
                await send_answers()
                raise
            await send_answers()


async def _send_error(client: SocketStream, message: str) -> None:
    with anyio.move_on_after(CLOSE_TIMEOUT_SECONDS):
        await client.send(encode_json_line({"error": message}))
        await client.send_eof()
        # Closing with unread bytes would reset the connection, and lose the message.
        async for _ in client:
            pass
