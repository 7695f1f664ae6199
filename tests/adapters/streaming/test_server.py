import contextlib
import functools
import json
import resource
import socket
import struct

import anyio
import pytest
from anyio.abc import SocketAttribute
from sources import generate_noise

import ergocast as ec
from ergocast import numeric
from ergocast.adapters import ServerLimits, serve
from ergocast.adapters.pipeline import InputSchema, ReadOptions
from ergocast.adapters.storage.model_file import ModelFile

pytestmark = pytest.mark.anyio

BASE = ec.fold("abcab" * 20)


@contextlib.asynccontextmanager
async def start_server(state=BASE, **limits):
    """Yield a function that connects to a new server."""
    with anyio.fail_after(120):
        async with anyio.create_task_group() as tasks:
            run_server = functools.partial(serve, limits=ServerLimits(**limits))
            address = await tasks.start(run_server, state, "tcp://127.0.0.1:0")
            yield functools.partial(anyio.connect_tcp, "127.0.0.1", int(address.split(":")[-1]))
            tasks.cancel_scope.cancel()


async def receive_answers(client):
    return [json.loads(line) for line in b"".join([data async for data in client]).splitlines()]


async def send_request(connect, data):
    async with await connect() as client:
        await client.send(data)
        await client.send_eof()
        return await receive_answers(client)


async def test_500_clients_get_correct_answers_while_others_run_faulty_client():
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, hard_limit), hard_limit))
    pending_count, all_connected, results = 500, anyio.Event(), []

    async def run_client(connect, seed):
        nonlocal pending_count
        symbols = ["abcd"[code] for code in generate_noise(4, 5, seed)]
        async with await connect() as client:
            pending_count -= 1
            if not pending_count:
                all_connected.set()
            await all_connected.wait()
            await client.send("\n".join(symbols).encode())
            await client.send_eof()
            actual = [(a["surprise"], a["probabilities"]) for a in await receive_answers(client)]
        expected = ec.scan(symbols, ec.update(BASE, ec.GAP))
        results.append(actual == [(estimate.surprise, estimate.to_dict()) for estimate in expected])

    async def run_faulty_client(connect, data):
        async with await connect() as client:
            # Closing will reset the connection.
            raw = client.extra(SocketAttribute.raw_socket)
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            await client.send(data)
            await all_connected.wait()

    async with start_server() as connect, anyio.create_task_group() as tasks:
        for data in [b"\xff\xfe\n", b"x" * 9000, b"half a li", b"a\n" * 300] * 5:
            tasks.start_soon(run_faulty_client, connect, data)
        for seed in range(500):
            tasks.start_soon(run_client, connect, seed)
    assert results == [True] * 500


@pytest.mark.parametrize(
    ("limits", "data", "message"),
    [
        ({"max_line": 3}, b"a\nlong\n", "line 2: its length exceeds the limit of 3"),
        ({"max_symbols": 1}, b"a\nb\n", "limit of 1 symbols"),
        ({"max_new_symbols": 1}, b"x\ny\n", "limit of 1 new symbols"),
        ({}, b"a\n\xff\n", "line 2: the bytes are not utf-8"),
    ],
)
async def test_a_refusal_follows_the_answers_that_were_due(limits, data, message):
    async with start_server(**limits) as connect:
        answer, refusal = await send_request(connect, data)
    assert answer["symbol"] == data[:1].decode()
    assert message in refusal["error"]


async def test_surplus_and_idle_clients_are_disconnected():
    async with start_server(max_connections=1, max_idle=1) as connect:
        async with await connect() as idle:
            await idle.send(b"a\n")
            await idle.receive()
            assert "limit of 1 connections" in (await send_request(connect, b"a\n"))[0]["error"]
            assert "idle" in (await receive_answers(idle))[0]["error"]
        assert (await send_request(connect, b"a\n"))[0]["symbol"] == "a"


async def test_a_client_that_never_reads_is_dropped():
    large_state = ec.freeze(ec.fold(range(2000)))
    async with (
        start_server(large_state, max_idle=0.3) as connect,
        await connect() as non_reading_client,
    ):
        with pytest.raises(anyio.BrokenResourceError):
            while True:
                await non_reading_client.send(b"1\n" * 50_000)
        assert (await send_request(connect, b"7\n"))[0]["symbol"] == "7"


async def test_a_unix_socket_is_private_and_removed(tmp_path_factory):
    path = tmp_path_factory.mktemp("unix") / "s"
    async with anyio.create_task_group() as tasks:
        await tasks.start(serve, BASE, f"unix://{path}")
        assert path.stat().st_mode & 0o777 == 0o600
        with pytest.raises(ec.ErgocastError, match="another server"):
            await serve(BASE, f"unix://{path}")
        assert (
            len(await send_request(functools.partial(anyio.connect_unix, path), b"a\n<GAP>\n")) == 2
        )
        tasks.cancel_scope.cancel()
    assert not path.exists()


async def get_symbols(model, *requests):
    async with start_server(model) as connect:
        return [[item["symbol"] for item in await send_request(connect, data)] for data in requests]


async def test_lines_take_the_models_options_and_no_other_clients_spelling():
    model = ModelFile(ec.fold(["Open"]), ReadOptions(ignore_case=True))
    symbols = await get_symbols(model, b"OPEN\nNew\nnew\n<END>\n", b"NEW\n")
    assert symbols == [["Open", "New", "New", "<END>"], ["NEW"]]


async def test_readings_take_the_models_decimal_mark_and_bins():
    schema = InputSchema(bins=ec.Bins((100,)), decimal=",", numeric=False)
    model = ModelFile(ec.start(), ReadOptions(), schema)
    assert await get_symbols(model, b"1.500\n2,5\n") == [["100 and up", "below 100"]]


async def test_end_symbol_starts_a_new_sequence():
    state = ec.freeze(ec.fold_sequences([["open", "close"]] * 20))
    async with start_server(ModelFile(state, ReadOptions(ends=["close"]))) as connect:
        answers = await send_request(connect, b"open\nclose\nopen\n")
    assert answers[0] == answers[2]


@pytest.mark.parametrize("state", [None, numeric.fold(range(50))])
async def test_measurements_get_numeric_answers(state):
    async with start_server(state) as connect:
        first, second, error = await send_request(connect, b"1.5\n2.5\nwarm\n")
    start = numeric.start() if state is None else numeric.update(state, state.opening)
    assert (second["reading"], second["mean"]) == (
        2.5,
        numeric.fold([1.5, 2.5], start).estimate.mean,
    )
    assert ("notice" in first) == (state is None)
    assert error["error"].startswith("line 3: 'warm' is not a number")
