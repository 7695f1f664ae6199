import contextlib
import csv
import math
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import distributed
import pytest

import ergocast as ec
from ergocast import numeric
from ergocast.adapters.cluster import learn_by_key, score_files
from ergocast.adapters.errors import InputError
from ergocast.adapters.pipeline import ReadOptions
from ergocast.adapters.storage.model_file import load_model

TIMEOUT_SECONDS = 120
MODEL = ec.fold_sequences(["abc", "abbc"] * 9, ec.start(rule="blend"))
TRACES, EVENTS = ReadOptions(traces=True), ReadOptions(column="s", key="k", time="t")


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    cluster = distributed.LocalCluster(n_workers=2, **settings)
    with cluster, cluster.get_client() as client:
        yield client


@pytest.fixture
def write_files(tmp_path):
    def write_files(*contents):
        paths = [tmp_path / f"{index}.txt" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        return paths

    return write_files


def read_outputs(outputs):
    return [Path(output.path).read_bytes() for output in outputs]


def wait_for_reader(pipe_path, worker_ids, job):
    """Return the process id of the worker that has opened the named pipe."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not job.done() and time.monotonic() < deadline:
        for worker_id in worker_ids:
            with contextlib.suppress(FileNotFoundError):  # A descriptor closed meanwhile.
                if pipe_path in map(Path.readlink, Path(f"/proc/{worker_id}/fd").iterdir()):
                    return worker_id
        time.sleep(0.01)
    pytest.fail(f"no task opened the pipe; the job returned {job.result(timeout=0)}")


def load_states(outputs):
    return {output.name: load_model(output.path).state for output in outputs}


def test_keys_are_learnt_in_time_order_for_any_partitioning(client, write_files, tmp_path):
    keys = ["../up", "A", "a", "x/y"]
    rows = [(keys[t * t % 7 % 4], "abc"[t % 5 % 3], t) for t in range(90)]
    rows.append(("x/y", "a", 90))
    lines = ["{},{},{}\n".format(*row) for row in reversed(rows)]
    start = ec.start(rule="blend")
    expected = {
        key: ec.fold([ec.BEGIN, *(ec.Event(s, time=t) for k, s, t in rows if k == key)], start)
        for key in keys
    }
    for count, scheduler in (1, None), (5, client):
        paths = write_files(*("k,s,t\n" + "".join(lines[i::count]) for i in range(count)))
        outputs = learn_by_key(paths, start, tmp_path / "out", EVENTS, client=scheduler)
        assert {Path(output.path).parent for output in outputs} == {tmp_path / "out"}
        assert load_states(outputs) == expected


def test_one_file_settles_the_formats_for_all(write_files, tmp_path):
    paths = write_files(
        "k;s;t\nA;1.500;01/02/2024\nA;2.000;02/01/2024\n", "k;s;t\nB;2,5;13/01/2024\n"
    )
    options = ReadOptions(column="s", key="k", time="t", numeric=True)
    states = load_states(learn_by_key(paths, ec.start(), tmp_path / "out", options))
    events = ec.Event(2000.0, time=date(2024, 1, 2)), ec.Event(1500.0, time=date(2024, 2, 1))
    assert states["A"] == numeric.fold([ec.BEGIN, *events])
    (output, _) = score_files(paths, states["A"], tmp_path / "scores", options)
    assert Path(output.path).read_text().splitlines()[1].startswith("A,")
    with pytest.raises(InputError, match=r"0\.txt: .*two ways"):
        learn_by_key(paths[:1], ec.start(), tmp_path / "other", options)


def test_models_of_absent_keys_are_removed_only_with_force(write_files, tmp_path):
    directory, paths = tmp_path / "out", write_files("k,s,t\nA,a,1\n", "k,s,t\nB,a,1\n")
    learn_by_key(paths, ec.start(), directory, EVENTS)
    with pytest.raises(InputError, match=r"such as B-.*`force`"):
        learn_by_key(paths[:1], ec.start(), directory, EVENTS)
    assert len(os.listdir(directory)) == 2
    (output,) = learn_by_key(paths[:1], ec.start(), directory, EVENTS, force=True)
    assert list(directory.iterdir()) == [Path(output.path)]


def test_rerun_leaves_no_stale_scores_and_no_other_file_is_touched(write_files, tmp_path):
    directory, paths = tmp_path / "out", write_files("a b\n", "a c\n", "b c\n")
    score_files(paths[1:], MODEL, directory, TRACES)
    (directory / "00007-mine.csv").write_text("mine")
    outputs = score_files(paths, MODEL, directory, TRACES)
    expected = {directory / "00007-mine.csv", *(Path(output.path) for output in outputs)}
    assert set(directory.iterdir()) == expected
    Path(outputs[0].path).write_text("edited")
    with pytest.raises(InputError, match="`force`"):
        score_files(paths, MODEL, directory, TRACES)


def test_worker_error_names_the_file_and_line(client, write_files, tmp_path):
    paths = write_files("k,s,t\nA,a,1\nA,b,soon\n")
    with pytest.raises(InputError, match=r"0\.txt: line 3: cannot read the time"):
        learn_by_key(paths, ec.start(), tmp_path / "out", EVENTS, client=client)


def test_scores_survive_a_killed_worker(client, write_files, tmp_path):
    paths = write_files(*("a b c\n" + "a c\n" * count for count in range(4)))
    expected = read_outputs(score_files(paths, MODEL, tmp_path / "local", TRACES))
    row = next(csv.DictReader(expected[0].decode().splitlines()))
    score = ec.score([*"abc", ec.END], ec.freeze(MODEL))
    assert math.isclose(float(row["bits"]), score.bits * score.count)

    # A named pipe blocks one task until its worker is killed.
    worker_ids, content = list(client.run(os.getpid).values()), paths[2].read_bytes()
    paths[2].unlink()
    os.mkfifo(paths[2])
    pool = ThreadPoolExecutor()
    job = pool.submit(score_files, paths, MODEL, tmp_path / "out", TRACES, client=client)
    pool.shutdown(wait=False)  # Closing the client ends a job that times out.
    with open(paths[2], "r+b", buffering=0):
        worker_id = wait_for_reader(paths[2].resolve(), worker_ids, job)
        paths[2].unlink()
        paths[2].write_bytes(content)
        os.kill(worker_id, signal.SIGKILL)
        assert read_outputs(job.result(timeout=TIMEOUT_SECONDS)) == expected
