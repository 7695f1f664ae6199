"""A what-if service over JSON lines, and two clients that question it on loopback."""

import contextlib
import functools
import json
from pathlib import Path
from typing import Annotated, Any

import anyio
import msgspec
from anyio.abc import SocketAttribute, SocketStream, TaskStatus
from anyio.streams.buffered import BufferedByteReceiveStream

import ergocast as ec
from ergocast.adapters import read

MAX_LINE_SIZE = 65_536
DISCONNECTION_ERRORS = anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.BrokenResourceError


class Request(msgspec.Struct, forbid_unknown_fields=True):
    observe: list[str] = []  # learnt by this client's branch
    suppose: list[str] = []  # applies to this request only
    steps: Annotated[int, msgspec.Meta(ge=1, le=30)] = 1
    chance: str | None = None


def answer_request(state: ec.State[str], line: bytes) -> tuple[ec.State[str], dict[str, Any]]:
    """Return the client's next state and the response. An invalid request changes nothing."""
    try:
        request = msgspec.json.decode(line, type=Request)
        next_state = ec.fold(request.observe, state)
        scenario = ec.fold(request.suppose, ec.freeze(next_state))
        if request.chance is not None:
            return next_state, {"chance": ec.chance(scenario, request.chance, within=request.steps)}
        return next_state, {"ahead": [step.top()[0] for step in ec.ahead(scenario, request.steps)]}
    except (msgspec.DecodeError, UnicodeDecodeError, ec.ErgocastError) as error:
        return state, {"error": str(error)}


async def handle_client(state: ec.State[str], client: SocketStream) -> None:
    """States are immutable, so the local variable `state` is this client's branch."""
    lines = BufferedByteReceiveStream(client)
    # An exception that left this handler would stop the listener for every client.
    with contextlib.suppress(*DISCONNECTION_ERRORS):
        async with client:
            while True:
                line = await lines.receive_until(b"\n", MAX_LINE_SIZE)
                state, response = await anyio.to_thread.run_sync(answer_request, state, line)
                await client.send(json.dumps(response).encode() + b"\n")


async def serve_requests(model: ec.State[str], *, task_status: TaskStatus[int]) -> None:
    """Listen on a free loopback port, which `TaskGroup.start` returns, until cancelled."""
    async with await anyio.create_tcp_listener(local_host="127.0.0.1") as listener:
        task_status.started(listener.extra(SocketAttribute.local_port))
        await listener.serve(functools.partial(handle_client, model))


async def send_request(client: SocketStream, **request: Any) -> Any:
    """Send one request, and return its response with the probabilities rounded."""
    await client.send(json.dumps(request).encode() + b"\n")
    line = await BufferedByteReceiveStream(client).receive_until(b"\n", MAX_LINE_SIZE)
    return json.loads(line, parse_float=lambda text: round(float(text), 2))


async def main() -> None:
    days = list(read(Path(__file__).with_name("seattle-weather.csv"), column="weather"))
    model = ec.fold(days, ec.start(sorted(set(days)), rule="blend"))
    async with anyio.create_task_group() as tasks:
        port = await tasks.start(serve_requests, model)
        async with (
            await anyio.connect_tcp("127.0.0.1", port) as first,
            await anyio.connect_tcp("127.0.0.1", port) as second,
        ):
            print("first: ", await send_request(first, observe=["rain", "rain"], steps=2))
            print("second:", await send_request(second, steps=2))
            print("second:", await send_request(second, suppose=["fog"], chance="sun", steps=3))
            print("second:", await send_request(second, observe=["hail"]))
        tasks.cancel_scope.cancel()


if __name__ == "__main__":
    anyio.run(main)
