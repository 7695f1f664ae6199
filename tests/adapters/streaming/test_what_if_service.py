import functools
import runpy
import threading

import anyio
import pytest
from sources import ROOT

import ergocast as ec

pytestmark = pytest.mark.anyio

EXAMPLE = runpy.run_path(str(ROOT / "docs" / "examples" / "what_if_service.py"))
MODEL = ec.fold("aab" * 50, ec.start("ab"))
send_request = EXAMPLE["send_request"]


@pytest.fixture
async def connect():
    async with anyio.create_task_group() as tasks:
        port = await tasks.start(EXAMPLE["serve_requests"], MODEL)
        yield functools.partial(anyio.connect_tcp, "127.0.0.1", port)
        tasks.cancel_scope.cancel()


async def test_only_valid_observations_change_a_branch(connect):
    async with await connect() as first, await connect() as second:
        initial = await send_request(first)
        observed = await send_request(first, observe=["a", "a"])
        assert (initial["ahead"][0][0], observed["ahead"][0][0]) == ("a", "b")
        assert (await send_request(second, suppose=["a", "a"]))["ahead"][0][0] == "b"
        for request in {"observe": ["a", "a"], "chance": "z"}, {"steps": 0}, {"unknown": 1}:
            assert "error" in await send_request(second, **request)
        assert (await send_request(first), await send_request(second)) == (observed, initial)


@pytest.mark.parametrize("data", [b"\xff\n", b'{"steps"', b"x" * 200_000], ids=len)
async def test_bad_client_does_not_stop_the_service(data, connect):
    async with await connect() as client:
        await client.send(data)
    async with await connect() as client:
        assert await send_request(client, chance="b", steps=9) == {"chance": 1.0}


async def test_long_request_does_not_delay_another_client(connect, monkeypatch):
    has_started, may_finish = threading.Event(), threading.Event()
    monkeypatch.setattr(ec, "chance", lambda *_, **__: has_started.set() or may_finish.wait(20))
    async with await connect() as slow, await connect() as fast:
        await slow.send(b'{"chance": "a"}\n')
        assert await anyio.to_thread.run_sync(has_started.wait, 20)
        assert "ahead" in await send_request(fast)
        may_finish.set()
        assert await slow.receive() == b'{"chance": true}\n'
