import os
import shutil

import anyio
import pytest

from ergocast.adapters import InputError, follow, read, stream

pytestmark = pytest.mark.anyio


class Follower:
    def __init__(self, path, grace_period=30, **options):
        self.notices = []
        source = follow(path, interval=0.002, grace_period=grace_period)
        self._estimates = stream(source, on_notice=self.notices.append, **options)

    async def take(self, count):
        with anyio.fail_after(20):
            return [(await anext(self._estimates)).symbol for _ in range(count)]

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self._estimates.aclose()


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "app.log"


async def test_half_written_line_waits_for_its_end(log):
    log.write_bytes(b"one\ntw")
    async with Follower(log) as follower:
        assert await follower.take(1) == ["one"]
        append(log, b"o\n")
        assert await follower.take(1) == ["two"]


async def test_renamed_file_is_read_within_the_grace_period(log):
    log.write_bytes(b"one\n")
    async with Follower(log) as follower:
        assert await follower.take(1) == ["one"]
        renamed = log.rename(f"{log}.1")
        append(renamed, b"two\n")
        log.write_bytes(b"three\n")
        assert await follower.take(2) == ["two", "three"]
        append(renamed, b"late\n")
        assert await follower.take(1) == ["late"]
        assert follower.notices == []


async def test_last_line_of_a_renamed_file_ends_with_the_grace_period(log):
    log.write_bytes(b"one\ntwo")
    async with Follower(log, grace_period=0.01) as follower:
        assert await follower.take(1) == ["one"]
        log.rename(f"{log}.1")
        log.write_bytes(b"three\n")
        assert sorted(await follower.take(2)) == ["three", "two"]


@pytest.mark.parametrize("mode", ["ab", "wb"])
async def test_copytruncate_keeps_the_header_and_joins_a_torn_row(mode, tmp_path):
    path = tmp_path / "app.csv"
    with open(path, mode, buffering=0) as writer:
        writer.write(b"id,step\n1,one\n")
        async with Follower(path, column="step") as follower:
            assert await follower.take(1) == ["one"]
            writer.write(b"2,two\n3,thr")
            shutil.copy(path, f"{path}.1")
            os.truncate(path, 0)
            writer.write(b"ee\n4,four\n")
            assert await follower.take(3) == ["two", "three", "four"]
            assert follower.notices == []


async def test_truncated_and_deleted_file_is_awaited(log):
    log.write_bytes(b"one\n")
    async with Follower(log) as follower, anyio.create_task_group() as tasks:
        assert await follower.take(1) == ["one"]
        os.truncate(log, 0)
        log.unlink()

        async def create_later():
            await anyio.sleep(0.05)
            log.write_bytes(b"two\n")

        tasks.start_soon(create_later)
        assert await follower.take(1) == ["two"]
        assert "after its first 4 bytes are lost" in follower.notices[0]


async def test_longer_copy_gives_only_its_new_lines(log):
    log.write_bytes(b"one\ntwo\n")
    async with Follower(log) as follower:
        assert await follower.take(2) == ["one", "two"]
        log.with_name("incoming").write_bytes(b"one\ntwo\nthree\n")
        log.with_name("incoming").replace(log)
        assert await follower.take(1) == ["three"]


async def test_renamed_file_with_the_same_start_is_followed_by_a_new_one(log):
    log.write_bytes(b"one\n")
    async with Follower(log) as follower:
        assert await follower.take(1) == ["one"]
        log.rename(f"{log}.1")
        log.write_bytes(b"one\ntwo\n")
        assert await follower.take(2) == ["one", "two"]


async def test_files_rotated_before_the_first_run_are_not_read(log):
    for name in "app.log.1", "app-2024-01-31.log", "app.log":
        log.with_name(name).write_text(f"{name}\n")
    async with Follower(log) as follower:
        assert await follower.take(1) == ["app.log"]
        log.rename(f"{log}.0")
        log.with_name("app-2.log").write_bytes(b"unrelated\n")
        log.write_bytes(b"new\n")
        assert await follower.take(1) == ["new"]


async def test_small_one_column_table_is_delivered_while_it_is_open(tmp_path):
    (tmp_path / "steps.csv").write_bytes(b"step\nopen\nwork\nclose\n")
    async with Follower(tmp_path / "steps.csv") as follower:
        assert await follower.take(3) == ["open", "work", "close"]


@pytest.mark.parametrize(
    ("name", "first", "bad", "last"),
    [
        ("a.jsonl", b'{"s":"a"}\n', b'{"s":"\xff"}\n', b'{"s":"b"}\n'),
        ("a.jsonl", b'{"s":"a"}\n', b'{"s":"x\n', b'{"s":"b"}\n'),
        ("a.csv", b"n,s\n1,a\n", b'2,"x\n', b"3,b\n"),
    ],
)
async def test_bad_record_is_skipped_and_reported_once(name, first, bad, last, tmp_path):
    path, options = tmp_path / name, {"column": "s", "checkpoint": tmp_path / "checkpoint"}
    path.write_bytes(first + bad + last)
    async with Follower(path, **options) as follower:
        assert await follower.take(2) == ["a", "b"]
    line_number = first.count(b"\n") + 1
    assert f"skipped {path}: line {line_number}" in follower.notices[0]
    assert "skipped 1 bad record" in follower.notices[-1]
    append(path, last)
    async with Follower(path, **options) as follower:
        assert await follower.take(1) == ["b"]
    assert follower.notices == []
    async with Follower(path, column="s", strict=True) as follower:
        assert await follower.take(1) == ["a"]
        with pytest.raises(InputError, match=f"line {line_number}"):
            await follower.take(1)


async def test_small_followed_log_has_the_templates_of_the_file(log):
    users = "alice", "bob", "carol", "dave", "erin"
    log.write_text("".join(f"2024-01-31 10:00:00 INFO session opened for {u}\n" for u in users))
    async with Follower(log, format="log") as follower:
        assert await follower.take(5) == list(read(log, format="log"))
