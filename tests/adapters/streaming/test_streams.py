import bz2
import gc
import gzip
import io
import itertools
import lzma
import os
import socket
import struct
import sys
import threading

import anyio
import pytest
from anyio.abc import SocketAttribute

import ergocast as ec
from ergocast import numeric
from ergocast.adapters import InputError, connect, follow, relay, stream, stream_by_key
from ergocast.adapters.pipeline import InputSchema, ReadOptions, read
from ergocast.adapters.storage.model_file import ModelFile

pytestmark = pytest.mark.anyio

SYMBOLS = ["go", "é", "go", "stop"]
DATA = "go\r\né\ngo\nstop".encode()


async def get_final_state(source, **options):
    return [estimate async for estimate in stream(source, **options)][-1].state


def list_open_descriptors():
    return set(os.listdir("/dev/fd"))


async def test_every_kind_of_source_gives_the_same_state(tmp_path):
    async def generate():
        for symbol in SYMBOLS:
            yield symbol

    (tmp_path / "plain").write_bytes(DATA)
    (tmp_path / "compressed.gz").write_bytes(gzip.compress(DATA))
    send, receive = anyio.create_memory_object_stream(9)
    with send:
        for symbol in SYMBOLS:
            send.send_nowait(symbol)
    code = f"import sys; sys.stdout.buffer.write({DATA!r})"
    async with (
        receive,
        await anyio.open_file(tmp_path / "plain", "rb") as file,
        await anyio.open_process([sys.executable, "-c", code]) as process,
    ):
        sources = [SYMBOLS, generate(), receive, io.BytesIO(DATA), file, process.stdout]
        for source in *sources, tmp_path / "plain", tmp_path / "compressed.gz":
            assert await get_final_state(source) == ec.fold(SYMBOLS)
    assert await get_final_state(io.BytesIO(DATA), split="bytes") == ec.fold(DATA)


@pytest.mark.parametrize("kind", ["tcp", "unix"])
async def test_a_socket_delivers_each_estimate_at_once(kind, tmp_path_factory):
    if kind == "tcp":
        listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
        address = f"tcp://127.0.0.1:{listener.extra(SocketAttribute.local_port)}"
    else:
        path = tmp_path_factory.mktemp("unix") / "s"
        listener, address = await anyio.create_unix_listener(path), f"unix://{path}"
    received, closed = anyio.Event(), anyio.Event()

    async def send_lines(client):
        async with client:
            await client.send(b"one\ntw")
            await received.wait()
            await client.send(b"o\n")
            async for _ in client:
                pass
            closed.set()

    with anyio.fail_after(20):
        async with listener, anyio.create_task_group() as tasks:
            tasks.start_soon(listener.serve, send_lines)
            async with stream(connect(address)) as estimates:
                assert (await anext(estimates)).symbol == "one"
                received.set()
                assert (await anext(estimates)).symbol == "two"
            await closed.wait()
            tasks.cancel_scope.cancel()


@pytest.mark.parametrize("source", ["events.log", b"abc"])
async def test_a_bare_string_is_refused_with_both_spellings(source):
    with pytest.raises(ec.SettingError, match=r"stream\(Path\(.*stream\(list\("):
        stream(source)


async def test_a_fast_source_lets_others_run_and_loses_nothing_when_cancelled():
    count = 0
    async with anyio.create_task_group() as tasks:

        async def cancel_later():
            await anyio.sleep(0.02)
            tasks.cancel_scope.cancel()

        tasks.start_soon(cancel_later)
        async for estimate in stream(itertools.cycle("ab")):
            count += 1
            assert estimate.state.count == count < 1_000_000


async def test_nothing_stays_open_after_a_break_an_error_or_a_cancellation(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(b"a\nb\n\xff\n")
    before, seen = list_open_descriptors(), []
    async with stream(path) as estimates:
        async for _ in estimates:
            break
    assert list_open_descriptors() == before
    with pytest.raises(InputError, match="line 3"):
        async for estimate in stream(path, strict=True):
            seen.append(estimate.symbol)
    assert (seen, list_open_descriptors()) == (["a", "b"], before)
    path.write_bytes(b"a\n")
    with anyio.move_on_after(0.1):
        await get_final_state(follow(path))
    assert list_open_descriptors() == before


async def test_a_silent_pipe_can_be_cancelled():
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as pipe, open(write_end, "wb"), anyio.move_on_after(0.05) as scope:
        await get_final_state(pipe)
    assert scope.cancelled_caught


async def test_a_relay_has_back_pressure_and_closes_its_ends():
    feed, symbols = anyio.create_memory_object_stream()
    estimates, results = anyio.create_memory_object_stream()
    async with anyio.create_task_group() as tasks, feed, results:
        tasks.start_soon(relay, symbols, estimates)
        await feed.send("a")
        await anyio.wait_all_tasks_blocked()
        with pytest.raises(anyio.WouldBlock):
            feed.send_nowait("b")
        feed.close()
        assert [estimate.state async for estimate in results] == [ec.fold("a")]


async def test_each_key_has_its_own_branch_until_its_end():
    base = ec.fold_sequences(["ab"] * 5)
    pairs = [(1, "a"), (2, "b"), (1, "b"), (1, ec.END), (3, "a"), (4, "a")]
    notices = []
    results = stream_by_key(pairs, base, max_keys=2, on_notice=notices.append)
    states = [estimate.state async for _, estimate in results]
    sequences = "a", "b", "ab", [*"ab", ec.END], "a", "a"
    assert states == [ec.fold([ec.BEGIN, *symbols], base) for symbols in sequences]
    assert results.state.list_keys() == [3, 4]
    assert [notice[:33] for notice in notices] == ["released the longest idle key, 2,"]


async def test_a_key_is_not_spliced_onto_the_models_tail():
    base = ec.fold("abab")
    for continues, symbols in (False, [ec.GAP, "a"]), (True, "a"):
        _, estimate = await anext(stream_by_key([(1, "a")], base, continues=continues))
        assert estimate.state == ec.fold(symbols, base)


async def test_idle_keys_expire_by_event_time():
    pairs = [(key, ec.Event("a", time=time)) for key, time in [("A", 0), ("B", 50), ("C", 100)]]
    results = stream_by_key(pairs, idle_timeout=60)
    assert len([result async for result in results]) == 3
    assert results.state.list_keys() == ["B", "C"]


async def test_idle_keys_without_times_expire_by_the_clock():
    async def generate_pairs():
        yield "A", "a"
        await anyio.sleep(0.02)
        yield "B", "a"

    results = stream_by_key(generate_pairs(), idle_timeout=0.01)
    assert len([result async for result in results]) == 2
    assert results.state.list_keys() == ["B"]


async def test_model_options_apply_to_pairs():
    model = ModelFile(ec.fold(["open"]), ReadOptions(ignore_case=True, ends=["close"]))
    results = stream_by_key([("A", "OPEN"), ("A", "Close"), ("A", "open")], model)
    symbols = [estimate.symbol async for _, estimate in results]
    assert symbols == ["open", "Close", ec.END, "open"]


async def test_model_bins_apply_to_numbers_and_texts():
    schema = InputSchema(bins=ec.Bins((10,)), decimal=",", numeric=False)
    symbols = [e.symbol async for e in stream([3, "12,5"], ModelFile(ec.start(), None, schema))]
    assert symbols == ["below 10", "10 and up"]


async def test_open_case_of_a_model_continues_from_its_own_events():
    state = ec.fold_sequences(["ab", "xy"] * 20)
    state = ec.fold_sequences(["a", "x"], state, complete=False)
    model = ModelFile(state, ReadOptions(key="case"), open_cases={"A": ["a"], "X": ["x"]})
    results = stream_by_key([("A", "b"), ("X", "y"), ("new", "a")], model, continues=True)
    first, second, new = [estimate async for _, estimate in results]
    assert first.state == ec.fold([ec.BEGIN, "a", "b"], ec.freeze(state))
    assert second.state == ec.fold([ec.BEGIN, "x", "y"], ec.freeze(state))
    assert new.state == ec.fold([ec.BEGIN, "a"], state)
    assert ec.loads(ec.dumps(results.state)) == results.state
    with pytest.raises(ec.SettingError, match="learn the open cases again"):
        await anext(stream_by_key([("A", "b")], model, continues=True, shared=True))


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
async def test_compressed_pipe_gives_its_lines(compress):
    data = compress(DATA)
    read_descriptor, write_descriptor = os.pipe()
    os.write(write_descriptor, data)
    os.close(write_descriptor)
    with open(read_descriptor, "rb") as pipe:
        assert await get_final_state(pipe) == ec.fold(SYMBOLS)
    with pytest.raises(InputError, match="cannot be read to its end"):
        await get_final_state(io.BytesIO(data[:-5]))


async def test_stream_of_a_silent_compressed_pipe_can_be_cancelled():
    read_descriptor, write_descriptor = os.pipe()
    with open(read_descriptor, "rb") as pipe, open(write_descriptor, "wb", buffering=0) as writer:
        writer.write(gzip.compress(DATA)[:15])
        with anyio.move_on_after(0.2) as scope:
            await get_final_state(pipe)
    assert scope.cancelled_caught


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
async def test_text_handle_gives_its_remaining_lines(encoding, tmp_path):
    (tmp_path / "events.csv").write_text("title\ngo\né\ngo\nstop", encoding=encoding)
    with open(tmp_path / "events.csv", encoding=encoding) as file:
        file.readline()
        assert await get_final_state(file) == ec.fold(SYMBOLS)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
async def test_text_handle_is_kept_alive_by_its_stream(tmp_path):
    (tmp_path / "events").write_bytes(DATA)
    estimates = stream(open(tmp_path / "events", encoding="utf-8"))  # noqa: SIM115
    gc.collect()
    assert [estimate.symbol async for estimate in estimates] == SYMBOLS
    del estimates
    gc.collect()


@pytest.mark.parametrize("mode", ["rb", "r"])
@pytest.mark.parametrize("skipped_count", [0, 1])
async def test_pipe_gives_the_lines_that_its_handle_has_buffered(mode, skipped_count):
    read_end, write_end = os.pipe()
    with open(read_end, mode) as pipe, open(write_end, "wb", buffering=0) as writer:
        writer.write(b"a\nb\n")
        for _ in range(skipped_count):
            pipe.readline()
        with anyio.fail_after(20):
            async with stream(pipe) as estimates:
                assert (await anext(estimates)).symbol == "ab"[skipped_count]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("steps.csv", "id,step\n1,open\n2,\n3,close\n", {"column": "step"}),
        ("steps.csv", "step\nopen\nclose\nopen\n", {}),
        ("genome.fa", ">one\nACGT\nAC\n>two\nGG\n", {}),
        ("values.csv", "k;v\nA;1.500\nA;2,5\n", {"column": "v", "edges": [100]}),
    ],
)
async def test_path_is_parsed_as_read_does(name, text, options, tmp_path):
    (tmp_path / name).write_text(text)
    expected = ec.fold(read(tmp_path / name, **options))
    assert await get_final_state(tmp_path / name, **options) == expected


async def test_times_and_covariates_reach_the_blend(tmp_path):
    path = tmp_path / "events.csv"
    path.write_text("t,step,owner\n1,open,x\n5,close,y\n")
    options = {"column": "step", "time": "t", "covariates": ["owner"]}
    state = await get_final_state(path, **options)
    assert state == ec.fold(read(path, **options).events, ec.start(rule="blend"))
    assert list(state.history())[-1] == ec.Event("close", time=5, covariates={"owner": "y"})


async def test_measurements_are_numeric_with_a_notice(tmp_path):
    readings = [index + 0.25 for index in range(40)]
    (tmp_path / "values").write_text("".join(f"{reading}\n" for reading in readings))
    for source in tmp_path / "values", io.BytesIO((tmp_path / "values").read_bytes()):
        notices = []
        assert await get_final_state(source, on_notice=notices.append) == numeric.fold(readings)
        assert ["numeric" in notice for notice in notices] == [True]


async def test_symbol_outside_a_declared_alphabet_is_a_bad_record():
    notices, state = [], ec.start("ab")
    final_state = await get_final_state(
        io.BytesIO(b"a\nz\nb\n"), state=state, on_notice=notices.append
    )
    assert final_state == ec.fold("ab", state)
    assert "line 2: 'z' is not in the declared alphabet" in notices[0]
    with pytest.raises(InputError, match="line 2: 'z'"):
        await get_final_state(io.BytesIO(b"a\nz\nb\n"), state=state, strict=True)


async def test_input_with_no_valid_record_is_an_error():
    with pytest.raises(InputError, match="line 1: the bytes are not utf-8"):
        await get_final_state(io.BytesIO(b"\xe9\n\xe8\n"), on_notice=print)


async def test_keyed_records_are_not_read_as_one_sequence():
    with pytest.raises(ec.SettingError, match="stream_by_key"):
        await get_final_state(io.BytesIO(b"k,s\nA,a\nB,b\n"), column="s", key="k")


async def test_reset_connection_is_an_input_error():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def reset_client():
            with server.accept()[0] as client:
                client.sendall(b"a\n")
                is_received.wait(20)
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

        is_received = threading.Event()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(anyio.to_thread.run_sync, reset_client)
            with pytest.raises(InputError, match="the connection was reset"):
                async for _ in stream(connect(f"tcp://127.0.0.1:{server.getsockname()[1]}")):
                    is_received.set()


async def test_decreasing_times_give_one_notice():
    notices, data = [], b"t,s\n5,a\n3,b\n1,c\n"
    state = await get_final_state(io.BytesIO(data), column="s", time="t", on_notice=notices.append)
    assert (state, ["backwards" in notice for notice in notices]) == (ec.fold("abc"), [True])
