"""A writer, a log rotator and a follower that is killed: every line is learnt once or reported."""

import gzip
import os
import shutil
import tempfile
from pathlib import Path

import msgspec
from hypothesis import settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from ergocast.adapters.pipeline import ReadOptions
from ergocast.adapters.storage.position import FilePosition
from ergocast.adapters.streaming.reading import ReaderFactory, TrackedReader
from ergocast.adapters.streaming.tracker import FileTracker

HEADER = b"event,padding\n"


class FollowingMachine(RuleBasedStateMachine):
    @initialize(is_table=st.booleans(), appends=st.booleans(), padding=st.sampled_from([1, 700]))
    def create_log(self, is_table, appends, padding):
        self.directory = Path(tempfile.mkdtemp())
        self.deleted_directory = Path(tempfile.mkdtemp(dir=self.directory))
        self.path = self.directory / ("app.csv" if is_table else "app.txt")
        self.is_table, self.appends, self.padding = is_table, appends, "x" * padding
        self.options = ReadOptions(column="event") if is_table else ReadOptions(split="lines")
        self.written, self.rest_of_line, self.clock, self.lost = [], b"", 10**9, set()
        self.writer = self.previous_writer = self.tracker = None
        self.replaced_files, self.deleted_paths = [], []
        self.open_writer(with_header=True)
        self.append(count=2, is_torn=False)
        self.saved = None, [], []
        self.start()
        self.save()

    def teardown(self):
        if not hasattr(self, "directory"):
            return
        try:
            self.check_nothing_is_lost_silently()
        finally:
            for resource in self.writer, self.previous_writer, self.tracker, *self.replaced_files:
                if resource:
                    resource.close()
            shutil.rmtree(self.directory)

    def check_nothing_is_lost_silently(self):
        self.append(count=1, is_torn=False)
        if self.tracker is None:
            self.start()
        self.poll(limit=10**6)
        self.check_no_line_is_learnt_twice()
        assert set(self.learnt) == set(self.written) - self.lost
        assert not self.lost or any("are lost" in notice for notice in self.notices)

    def touch(self, file):
        """Give each write its own time, which the file system's clock is too coarse for."""
        self.clock += 1
        os.utime(file if isinstance(file, Path) else file.fileno(), (self.clock, self.clock))

    def write(self, writer, data):
        writer.write(data)
        self.touch(writer)

    def open_writer(self, with_header):
        self.writer = open(self.path, "ab" if self.appends else "wb", buffering=0)  # noqa: SIM115
        self.write(self.writer, HEADER * (self.is_table and with_header))

    def create_line(self):
        name = f"e{len(self.written)}"
        self.written.append(name if self.is_table else f"{name},{name}{self.padding}")
        return f"{name},{name}{self.padding}\n".encode()

    def shift_rotated_files(self):
        self.close_previous_writer()
        paths = self.directory.glob(f"{self.path.name}.*")
        for index, path in sorted(((int(p.name.split(".")[2]), p) for p in paths), reverse=True):
            path.rename(path.with_name(path.name.replace(f".{index}", f".{index + 1}")))
        return self.path.with_name(f"{self.path.name}.1")

    def reuse_inode(self, path):
        """Create `path` with the inode of a deleted file, as a file system may."""
        if self.deleted_paths:
            os.truncate(self.deleted_paths.pop().rename(path), 0)

    def close_previous_writer(self):
        if self.previous_writer:
            self.previous_writer.close()
        self.previous_writer = None

    @rule(count=st.integers(0, 3), is_torn=st.booleans())
    def append(self, count, is_torn):
        data = self.rest_of_line + b"".join(self.create_line() for _ in range(count))
        line = self.create_line() if is_torn else b""
        self.write(self.writer, data + line[:2])
        self.rest_of_line = line[2:]

    @rule(with_header=st.booleans())
    def rotate_by_renaming(self, with_header):
        self.append(count=0, is_torn=False)
        self.path.rename(self.shift_rotated_files())
        self.previous_writer = self.writer
        self.reuse_inode(self.path)
        self.open_writer(with_header)

    @precondition(lambda self: self.previous_writer)
    @rule()
    def append_to_renamed_file(self):
        # A file with a header alone cannot be told from a copy of its successor.
        if os.fstat(self.previous_writer.fileno()).st_size != len(HEADER):
            self.write(self.previous_writer, self.create_line())

    @rule(with_header=st.booleans())
    def rotate_by_copying(self, with_header):
        copy = self.shift_rotated_files()
        self.reuse_inode(copy)
        shutil.copyfile(self.path, copy)
        self.touch(copy)
        os.truncate(self.path, 0)
        self.write(self.writer, HEADER * (self.is_table and with_header and not self.rest_of_line))

    @rule()
    def replace_by_longer_copy(self):
        self.append(count=0, is_torn=False)
        copy = self.directory / "incoming"
        self.reuse_inode(copy)
        copy.write_bytes(self.path.read_bytes() + self.create_line())
        copy.replace(self.path)
        # Kept open: a copy that reused this inode could not be told from the renamed file.
        self.replaced_files.append(self.writer)
        self.writer = open(self.path, "ab" if self.appends else "r+b", buffering=0)  # noqa: SIM115
        self.writer.seek(0, os.SEEK_END)
        self.touch(self.writer)

    @rule()
    def compress_rotated_files(self):
        self.close_previous_writer()
        for path in list(self.directory.glob(f"{self.path.name}.*[0-9]")):
            archive, status = path.with_name(f"{path.name}.gz"), path.stat()
            archive.write_bytes(gzip.compress(path.read_bytes()))
            os.utime(archive, ns=(status.st_atime_ns, status.st_mtime_ns))
            path.unlink()

    @precondition(lambda self: self.tracker)
    @rule(by_renaming=st.booleans())
    def lose_rotated_files(self, by_renaming):
        self.append(count=1, is_torn=False)
        self.poll(limit=10**6)
        self.save()
        self.kill()
        self.append(count=1, is_torn=False)
        self.lost.add(self.written[-1])
        (self.rotate_by_renaming if by_renaming else self.rotate_by_copying)(with_header=True)
        self.close_previous_writer()
        for path in sorted(self.directory.glob(f"{self.path.name}.*")):
            self.deleted_paths.append(path.rename(self.deleted_directory / str(path.stat().st_ino)))

    @precondition(lambda self: self.tracker is None)
    @rule()
    def start(self):
        encoded, self.learnt, self.notices = self.saved[0], [*self.saved[1]], [*self.saved[2]]
        self.position = encoded and msgspec.msgpack.decode(encoded, type=FilePosition)
        self.tracker = FileTracker(self.path, self.options, 3600, self.notices.append)
        self.tracker.start(self.position)
        self.position = self.tracker.get_position()
        factory = ReaderFactory(self.options, None, (), strict=False)
        self.reader = TrackedReader(self.tracker, self.path.name, factory)

    @precondition(lambda self: self.tracker)
    @rule(limit=st.sampled_from([1, 2, 10**6]))
    def poll(self, limit):
        """Read to the end, or save and die after `limit` events."""
        idle_count = 0
        while idle_count < 3:
            result = self.tracker.read()
            idle_count = 0 if result else idle_count + 1
            for batch in self.reader.parse_chunk(*result) if result else self.reader.flush():
                count = min(limit, len(batch.events))
                self.learnt += batch.events.symbols[:count]
                self.position, limit = batch.get_position(count), limit - count
                if not limit:
                    self.save()
                    self.kill()
                    return

    @precondition(lambda self: self.tracker)
    @rule()
    def save(self):
        self.saved = msgspec.msgpack.encode(self.position), [*self.learnt], [*self.notices]

    @precondition(lambda self: self.tracker)
    @rule()
    def kill(self):
        self.tracker.close()
        self.tracker = None

    @invariant()
    def check_no_line_is_learnt_twice(self):
        if hasattr(self, "learnt"):
            lines = [line for line in self.learnt if line in self.written]
            assert len(set(lines)) == len(lines)


TestFollowing = FollowingMachine.TestCase
TestFollowing.settings = settings(max_examples=120, stateful_step_count=25, deadline=None)


def test_table_that_reuses_the_inode_of_a_header_only_file_is_read():
    machine = FollowingMachine()
    machine.create_log(is_table=True, appends=True, padding=1)
    for _ in range(2):
        machine.rotate_by_renaming(with_header=True)
    machine.lose_rotated_files(by_renaming=True)
    for _ in range(2):
        machine.replace_by_longer_copy()
        machine.rotate_by_copying(with_header=True)
    machine.teardown()
