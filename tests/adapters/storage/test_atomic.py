import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import ergocast as ec
from ergocast.adapters.errors import InputError
from ergocast.adapters.storage import locks
from ergocast.adapters.storage.atomic import check_output_path, open_atomic_writer
from ergocast.adapters.storage.checkpoint import open_checkpoint
from ergocast.adapters.storage.model_file import ModelFile
from ergocast.adapters.storage.states import load, save

STATE = ec.fold("abracadabra")


def get_mode(path):
    return path.stat().st_mode & 0o777


def test_new_model_is_private_and_other_outputs_follow_the_umask(tmp_path):
    save(STATE, tmp_path / "model")
    with open_atomic_writer(tmp_path / "table") as file:
        file.write(b"x")
    (tmp_path / "reference").touch()
    assert get_mode(tmp_path / "model") == 0o600
    assert get_mode(tmp_path / "table") == get_mode(tmp_path / "reference")


def test_existing_file_keeps_its_link_and_mode(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch()
    target.chmod(0o664)
    link.symlink_to(target)
    save(STATE, link)
    assert (load(target), link.is_symlink(), get_mode(target)) == (STATE, True, 0o664)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can assign a file to another user")
def test_existing_file_keeps_its_owner(tmp_path):
    path = tmp_path / "model"
    save(STATE, path)
    os.chown(path, 1234, 5678)
    save(ec.start(), path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_only_a_model_is_replaced_without_force(tmp_path):
    path = tmp_path / "data.txt"
    path.write_text("a\nb\n")
    with pytest.raises(InputError, match="is not a model: pass `force`"):
        save(STATE, path)
    assert path.read_text() == "a\nb\n"
    save(ec.start(), path, force=True)
    save(STATE, path)
    with pytest.raises(InputError, match="already exists"), open_atomic_writer(path):
        pass
    assert load(path) == STATE


def test_file_that_appears_during_a_write_is_kept(tmp_path):
    path = tmp_path / "output"
    with pytest.raises(InputError, match="already exists"), open_atomic_writer(path):
        path.write_text("data")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("data", [path])


def test_unusable_paths_are_refused_even_with_force(tmp_path):
    with pytest.raises(InputError, match="not a regular file"):
        check_output_path(tmp_path, force=True)
    with pytest.raises(FileNotFoundError, match="missing/output"):
        check_output_path(tmp_path / "missing" / "output", force=True)


def test_failed_save_leaves_the_old_file_unchanged(tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model"
    save(STATE, path)
    with pytest.raises(ec.FormatError, match="cannot save"):
        save(ec.fold([object()]), path)
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match=r"No space.*model"):
        save(ec.start(), path)
    assert (load(path), list(tmp_path.iterdir())) == (STATE, [path])


def test_temporary_file_of_a_killed_save_is_private_and_removed_by_the_next(tmp_path):
    path = tmp_path / "model"
    code = (
        "import os, sys, ergocast as ec; from ergocast.adapters.storage.states import save;"
        "os.fsync = lambda _: os.kill(os.getpid(), 9); save(ec.start(), sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == -9
    assert [get_mode(leftover) for leftover in tmp_path.iterdir()] == [0o600]
    save(STATE, path)
    assert list(tmp_path.iterdir()) == [path]


def test_concurrent_saves_leave_one_complete_file(tmp_path):
    path, states = tmp_path / "model", [ec.fold("ab" * count) for count in range(16)]
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda state: save(state, path), states))
    assert load(path) in states
    assert list(tmp_path.iterdir()) == [path]


def test_checkpoint_stays_locked_across_saves(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LOCK_TIMEOUT_SECONDS", 0)
    path = tmp_path / "checkpoint"
    with open_checkpoint(path) as first, open_checkpoint(path) as second:
        for _ in range(2):
            first.save(ModelFile(STATE))
            with pytest.raises(InputError, match="in use"):
                second.save(ModelFile(ec.start()))
            with pytest.raises(InputError, match="in use"):
                save(ec.start(), path)
            with pytest.raises(InputError, match="in use"), open_checkpoint(path):
                pass
    with open_checkpoint(path) as reopened:
        assert reopened.saved.state == STATE
    assert list(tmp_path.iterdir()) == [path]


def test_foreign_file_is_named(tmp_path):
    (tmp_path / "notes").write_text("hello")
    with pytest.raises(ec.FormatError, match="notes: this is not a saved"):
        load(tmp_path / "notes")
