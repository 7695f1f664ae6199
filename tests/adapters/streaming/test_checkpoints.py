import gzip
import shutil
from pathlib import Path

import anyio
import pytest

import ergocast as ec
from ergocast import numeric
from ergocast.adapters import InputError, follow, stream, stream_by_key
from ergocast.adapters.pipeline import LiveReader, read
from ergocast.adapters.storage.model_file import ModelFile, load_model, save_model
from ergocast.adapters.storage.states import load
from ergocast.adapters.workflows.inputs import resolve_inputs
from ergocast.adapters.workflows.learning import learn_model

pytestmark = pytest.mark.anyio

VERSIONS = Path(__file__).parents[1] / "storage" / "versions"
TRACES = "login read logout\nlogin write logout\n" * 20


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def checkpoint(tmp_path):
    return tmp_path / "checkpoint"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "app.txt"


async def collect_symbols(source, checkpoint, state=None, **options):
    return [e.symbol async for e in stream(source, state, checkpoint=checkpoint, **options)]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.txt", "a\nb\né\na\nb\n", {}),
        ("a.txt", "a\r\nb\r\né\r\na\r\n", {"encoding": "utf-16"}),
        ("a.txt", "a b é\na b\n", {"traces": True}),
        ("a.txt", "ab é ab\nc\n", {"split": "words"}),
        ("a.txt", "abéa", {"split": "chars"}),
        ("a.txt", "\0a\0b", {"split": "bytes"}),
        ("a.csv", 'title\nn,s\n1,a\n2,"b\nc"\n3,\n4,a\n', {"column": "s", "skip": 1}),
        ("a.csv", "n,s\n1,a\n2,b\nTotal,\n", {"column": "s"}),
        ("a.json", '[{"s": "a"},\n{"s": "b"}, {"s": "a"}]', {"column": "s"}),
        ("a.fa", ">one\nACG\n>two\nTT\n", {}),
        ("a.txt.gz", "a\nb\na\n", {}),
    ],
)
async def test_stream_that_stops_after_each_event_learns_each_once(name, text, options, tmp_path):
    path, checkpoint = tmp_path / name, tmp_path / "checkpoint"
    data = text.encode(options.get("encoding", "utf-8"))
    path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    expected = list(read(path, **options))
    for index, symbol in enumerate(expected):
        # Later runs take their options from the checkpoint.
        async with stream(path, checkpoint=checkpoint, **({} if index else options)) as estimates:
            assert (await anext(estimates)).symbol == symbol
        assert load(checkpoint) == ec.fold(expected[: index + 1])
    assert await collect_symbols(path, checkpoint) == []
    assert load(checkpoint) == ec.fold(expected)


async def test_resume_does_not_parse_the_file_again(log, checkpoint, monkeypatch):
    log.write_text("a\nb\n" * 1000)
    await collect_symbols(log, checkpoint)
    log.write_text("a\nb\n" * 1000 + "c\n")
    chunks, feed = [], LiveReader.feed
    monkeypatch.setattr(LiveReader, "feed", lambda *args: chunks.append(args[1]) or feed(*args))
    monkeypatch.setattr("ergocast.adapters.streaming.resuming.infer_schema", None)
    assert (await collect_symbols(log, checkpoint), chunks) == (["c"], [b"c\n"])


async def test_checkpoint_is_saved_while_the_source_is_idle(log, checkpoint):
    log.write_text("a\nb\n")
    async with anyio.create_task_group() as tasks:
        source = follow(log, interval=0.002)
        tasks.start_soon(lambda: collect_symbols(source, checkpoint, checkpoint_interval=0.01))
        with anyio.fail_after(20):
            while not (checkpoint.exists() and load(checkpoint) == ec.fold("ab")):
                await anyio.sleep(0.01)
        tasks.cancel_scope.cancel()


async def test_checkpoint_of_items_is_saved_periodically_and_resumed_after_a_gap(checkpoint):
    counts = []
    async for _ in stream(list("abc"), checkpoint=checkpoint, checkpoint_interval=1e-9):
        counts.append(load(checkpoint).count)
    await collect_symbols(["d"], checkpoint)
    assert (counts, load(checkpoint)) == ([0, 1, 2], ec.fold([*"abc", ec.GAP, "d"]))


@pytest.mark.parametrize(
    ("texts", "outputs", "options"),
    [
        (["a\nb", "a\nb", "a\nbc\nd\n"], [["a", "b"], [], ["bc", "d"]], {}),
        (["a\nb", "a\nb\nc", "a\nb\nc\n"], [["a", "b"], ["c"], []], {}),
        (["n,s\n1,a\n2", "n,s\n1,a\n2,b\n"], [["a"], ["b"]], {"column": "s"}),
        (['{"s":"a"}\n{"s', '{"s":"a"}\n{"s":"b"}\n'], [["a"], ["b"]], {"column": "s"}),
    ],
)
async def test_unterminated_line_is_undone_if_it_grows(texts, outputs, options, log, checkpoint):
    for text, expected in zip(texts, outputs, strict=True):
        log.write_text(text)
        assert await collect_symbols(log, checkpoint, on_notice=print, **options) == expected
    assert load(checkpoint) == ec.fold(read(log, **options))


@pytest.mark.parametrize("compresses", [False, True])
async def test_files_rotated_while_stopped_are_read_in_order(compresses, log, checkpoint):
    log.write_text("a\n")
    await collect_symbols(log, checkpoint)
    log.write_text("a\nb\n")
    oldest = log.rename(f"{log}.2")
    if compresses:
        Path(f"{oldest}.gz").write_bytes(gzip.compress(oldest.read_bytes()))
        oldest.unlink()
    Path(f"{log}.1").write_text("c\n")
    log.write_text("d\n")
    assert await collect_symbols(log, checkpoint) == ["b", "c", "d"]
    assert await collect_symbols(log, checkpoint) == []
    assert load(checkpoint) == ec.fold("abcd")


async def test_new_file_with_the_same_symbols_is_recognised_by_its_bytes(tmp_path, checkpoint):
    path, notices = tmp_path / "app.csv", []
    path.write_text("t,s\n1,a\n2,b\n")
    await collect_symbols(path, checkpoint, column="s")
    path.write_text("t,s\n7,a\n8,b\n9,c\n")
    with pytest.raises(InputError, match="no longer starts with"):
        await collect_symbols(path, checkpoint, on_notice=print)
    async with stream(follow(path), checkpoint=checkpoint, on_notice=notices.append) as estimates:
        assert [(await anext(estimates)).symbol for _ in range(3)] == ["a", "b", "c"]
    assert "are lost" in notices[0]
    assert load(checkpoint) == ec.fold(["a", "b", ec.GAP, "a", "b", "c"])


async def test_other_file_is_new_data_unless_it_continues_the_first(log, checkpoint):
    log.write_text("a\n")
    await collect_symbols(log, checkpoint)
    log.with_name("moved").write_text("a\nb\n")
    log.with_name("other").write_text("c\n")
    notices = []
    for name in "moved", "other":
        await collect_symbols(log.with_name(name), checkpoint, on_notice=notices.append)
    assert load(checkpoint) == ec.fold(["a", "b", ec.GAP, "c"])
    assert ["not the file of the checkpoint" in notice for notice in notices] == [True]


async def test_keys_resume_with_their_limits(tmp_path, checkpoint):
    path, rows = tmp_path / "cases.csv", ["A,open", "B,open", "A,close", "C,open", "B,work"]
    options = {"column": "step", "key": "case", "ends": ["close"], "shared": True, "max_keys": 7}
    expected = ec.start_keyed(shared=True, max_keys=7)
    for count, row in enumerate(rows, 1):
        path.write_text("".join(f"{line}\n" for line in ["case,step", *rows[:count]]))
        async for _ in stream_by_key(
            path, checkpoint=checkpoint, **(options if count == 1 else {})
        ):
            pass
        key, symbol = row.split(",")
        for item in [symbol, ec.END] if symbol == "close" else [symbol]:
            expected, _ = ec.step_keyed(expected, key, item)
        assert load(checkpoint) == expected


async def test_checkpoint_of_an_empty_file_can_still_become_numeric(log, checkpoint):
    readings = [index + 0.5 for index in range(30)]
    for count in 0, 25, 30:
        log.write_text("".join(f"{reading}\n" for reading in readings[:count]))
        async for _ in stream(log, checkpoint=checkpoint, on_notice=print):
            pass
    assert load(checkpoint) == numeric.fold(readings)


async def test_checkpoint_refuses_another_model(log, checkpoint):
    log.write_text("a\n")
    for _ in range(2):
        await collect_symbols(log, checkpoint, ec.fold("xy"))
    with pytest.raises(InputError, match="did not begin with this `model`"):
        await collect_symbols(log, checkpoint, ec.fold("xz"))
    assert load(checkpoint) == ec.fold("xya")


async def test_checkpoint_keeps_the_false_alarm_rate_and_recalibrates(log, checkpoint):
    state = ec.fold_sequences(line.split() for line in TRACES.splitlines())
    save_model(ModelFile(state, calibration=ec.Detector.fit(state, 0.2).calibration), checkpoint)
    log.write_text("login logout\n")
    await collect_symbols(log, checkpoint, traces=True)
    calibration = load_model(checkpoint).calibration
    assert (calibration.false_alarms, calibration.is_fitted) == (0.2, False)


@pytest.mark.parametrize("is_rotated", [False, True])
@pytest.mark.parametrize(
    ("version", "name", "text", "added", "expected"),
    [
        ("", "steps.csv", "title\nid,step\n1,Open\n2,close\n3,open\n", "4,CLOSE\n", ["close"]),
        (
            "-bins",
            "readings.csv",
            'day,Temp\n1,"1,5"\n2,"12,5"\n3,"2,5"\n4,"14,5"\n',
            '5,"9,5"\n',
            ["below 10"],
        ),
        ("-traces", "traces.txt", TRACES, "login\n", [ec.BEGIN, "login", ec.END]),
    ],
)
async def test_version_1_checkpoint_resumes(
    version, name, text, added, expected, is_rotated, tmp_path
):
    checkpoint = shutil.copy(VERSIONS / f"1-checkpoint{version}.ergo", tmp_path)
    state, path = load(checkpoint), tmp_path / name
    path.write_text(text + added)
    if is_rotated:
        path.rename(f"{path}.1")
        path.touch()
    assert await collect_symbols(path, checkpoint) == expected
    assert await collect_symbols(path, checkpoint) == []
    assert load(checkpoint) == ec.fold(expected, state)


async def test_symbolic_link_is_rotated_at_its_target(log, checkpoint, tmp_path):
    target = tmp_path / "pods" / "0.log"
    target.parent.mkdir()
    log.symlink_to(target)
    target.write_text("a\n")
    await collect_symbols(log, checkpoint)
    target.write_text("a\nb\n")
    target.rename(f"{target}.20240131-120000")
    target.write_text("c\n")
    assert await collect_symbols(log, checkpoint) == ["b", "c"]


async def test_late_line_in_a_file_that_was_rotated_empty_is_read(log, checkpoint):
    Path(f"{log}.1").touch()
    log.write_text("a\n")
    await collect_symbols(log, checkpoint)
    Path(f"{log}.1").write_text("late\n")
    shutil.copy(log, f"{log}.bak")
    assert await collect_symbols(log, checkpoint) == ["late"]
    assert await collect_symbols(log, checkpoint) == []


async def test_stream_without_keys_does_not_drop_the_keys_of_a_checkpoint(log, checkpoint):
    await anext(results := stream_by_key([("A", "open")], checkpoint=checkpoint))
    await results.aclose()
    log.write_text("a\n")
    for source in log, ["a"]:
        with pytest.raises(ec.SettingError, match=r"live keys .* would be dropped"):
            await collect_symbols(source, checkpoint)
    assert load(checkpoint).list_keys() == ["A"]


@pytest.mark.parametrize("is_file", [True, False])
async def test_checkpoint_with_bins_keeps_learning_the_readings(is_file, log, checkpoint, tmp_path):
    log.write_text("".join(f"{index % 7 + 0.5}\n" for index in range(40)))
    learn_model(resolve_inputs(log, bins=3), checkpoint)
    log.write_text("2.25\nnan\n9.75\n")
    expected = learn_model(resolve_inputs(log, model=checkpoint), tmp_path / "expected").model
    await collect_symbols(log if is_file else [2.25, None, "9.75"], checkpoint)
    model = load_model(checkpoint)
    assert model.state == expected.state
    assert ec.loads(model.sections["numeric"]) == ec.loads(expected.sections["numeric"])
