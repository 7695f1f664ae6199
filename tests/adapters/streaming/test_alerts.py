import contextlib
import random
from datetime import datetime, timedelta
from pathlib import Path

import anyio
import attrs
import pytest

import ergocast as ec
from ergocast.adapters.errors import InputError
from ergocast.adapters.streaming import alert_processor, loop
from ergocast.adapters.streaming.alerts import stream_anomalies
from ergocast.adapters.streaming.sources import follow
from ergocast.adapters.workflows.anomalies import detect_anomalies
from ergocast.adapters.workflows.inputs import resolve_inputs
from ergocast.adapters.workflows.learning import learn_model

pytestmark = pytest.mark.anyio

STEPS = ["opened", "read", "written", "closed"]
FAULTS = [STEPS[:2], ["opened", "written", "closed"], ["opened", "crashed", "closed"]]
KEY = {"key_pattern": r"job (\d+)"}
SETTINGS = {
    "ends": KEY | {"ends": ["INFO job <*> closed"]},
    "complete": KEY | {"complete": True},
    "open": KEY,
    "no keys": {},
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loop, "TICK_INTERVAL_SECONDS", 0.0)


def create_log(job_count, fault_share=0.0):
    """Return the lines of overlapping jobs, in time order."""
    generator, events = random.Random(job_count), []
    for job in range(job_count):
        steps = generator.choice(FAULTS) if generator.random() < fault_share else STEPS
        events += [(10 * job + 7 * index, job, step) for index, step in enumerate(steps)]
    return [
        f"{datetime(2024, 3, 1) + timedelta(seconds=seconds)} INFO job {job} {step}\n"
        for seconds, job, step in sorted(events)
    ]


def learn_lines(lines, **options):
    Path("normal.log").write_text("".join(lines))
    learn_model(resolve_inputs("normal.log", **options), "model", false_alarms=0.02)


def append_lines(lines):
    with Path("app.log").open("a") as file:
        file.writelines(lines)


def index_by_id(alerts):
    return {alert.id: alert.to_dict() for alert in alerts}


async def collect_alerts(**options):
    return [alert async for alert in stream_anomalies(Path("app.log"), "model", **options)]


@pytest.mark.parametrize("options", SETTINGS.values(), ids=SETTINGS)
async def test_live_alerts_equal_those_of_file(options):
    learn_lines(create_log(500), **options)
    append_lines(create_log(80, 0.2))
    expected, alerts = detect_anomalies("app.log", model="model").alerts, await collect_alerts()
    assert index_by_id(alerts) == index_by_id(expected)
    assert len(index_by_id(alerts)) == len(alerts) > 8
    assert {"new", "order"} <= {alert.anomaly.kind for alert in alerts}


@pytest.mark.parametrize("name", ["ends", "no keys"])
async def test_restarts_change_no_alert(name):
    learn_lines(create_log(200), **SETTINGS[name])
    lines, alerts = create_log(80, 0.2) + create_log(300)[-4:], []
    for start in range(0, len(lines), 37):
        append_lines(lines[start : start + 37])
        alerts += await collect_alerts(checkpoint="checkpoint")
    uninterrupted = await collect_alerts(checkpoint="other checkpoint")
    assert list(map(attrs.astuple, alerts)) == list(map(attrs.astuple, uninterrupted))
    assert "silence" in {alert.anomaly.kind for alert in alerts}


async def test_alert_that_was_not_consumed_is_repeated_with_its_id():
    learn_lines(create_log(200), **SETTINGS["ends"])
    append_lines(create_log(80, 0.2))
    stream = stream_anomalies(Path("app.log"), "model", checkpoint="checkpoint")
    async with contextlib.aclosing(stream):
        first = await anext(stream)
    resumed = await collect_alerts(checkpoint="checkpoint")
    assert resumed[0] == first
    assert resumed == await collect_alerts(checkpoint="other checkpoint")


async def test_key_goes_idle_while_source_is_silent(monkeypatch):
    monkeypatch.setattr(alert_processor, "DEFAULT_IDLE_SECONDS", 0.05)
    rows = [f"{job},{step}\n" for job in range(100) for step in STEPS]
    learn_lines(["job,step\n", *rows], column="step", key="job", complete=True)
    append_lines(["job,step\n", "stuck,opened\n"])
    stream = stream_anomalies(follow("app.log", interval=0.01), "model")
    with anyio.fail_after(30):
        async with contextlib.aclosing(stream):
            anomaly = (await anext(stream)).anomaly
    assert (anomaly.key, anomaly.expected[0][0]) == ("stuck", "read")


async def test_replaced_model_is_loaded_and_corrupt_one_is_not():
    def format_lines(*names):
        return [f"2024-03-01 10:00:00 login by {name}\n" for name in names]

    async def wait_until_notice(text):
        while not any(text in notice for notice in notices):
            await anyio.sleep(0.01)

    async def replace_model():
        Path("model").write_bytes(b"corrupt")
        await wait_until_notice("is not used")
        Path("model").unlink()
        learn_lines(format_lines("ada", "alan", "grace", "edsger") * 50)
        await wait_until_notice("loaded the replaced model")
        append_lines([*format_lines("mallory"), "2024-03-01 10:00:00 panic\n"])

    learn_lines(format_lines("ada") * 200)
    append_lines(format_lines("ada", "mallory"))
    notices = []
    stream = stream_anomalies(follow("app.log", interval=0.01), "model", on_notice=notices.append)
    with anyio.fail_after(30):
        async with contextlib.aclosing(stream), anyio.create_task_group() as tasks:
            assert (await anext(stream)).anomaly.symbol == "login by mallory"
            tasks.start_soon(replace_model)
            assert (await anext(stream)).anomaly.symbol == "panic"


async def test_same_line_after_rotation_has_another_id():
    learn_lines(["up\n", "down\n"] * 100)
    append_lines(["up\n", "lost\n"])
    stream = stream_anomalies(follow("app.log", interval=0.01, grace_period=0.01), "model")
    with anyio.fail_after(30):
        async with contextlib.aclosing(stream):
            first = await anext(stream)
            Path("app.log").rename("app.log.1")
            append_lines(["up\n", "lost\n"])
            second = await anext(stream)
    assert (first.location, first.record) == (second.location, second.record)
    assert first.id != second.id


async def test_new_symbol_in_open_sequence_is_reported_at_once_and_not_again():
    learn_lines(create_log(200), **SETTINGS["ends"])
    append_lines([f"2024-03-01 10:00:00 INFO job 1 {step}\n" for step in ("opened", "crashed")])
    (alert,) = await collect_alerts(checkpoint="checkpoint")
    assert (alert.anomaly.kind, alert.location.number) == ("new", 2)
    append_lines(["2024-03-01 10:00:01 INFO job 1 closed\n"])
    assert await collect_alerts(checkpoint="checkpoint") == []


async def test_id_of_timed_record_does_not_depend_on_earlier_files():
    learn_lines(create_log(200))
    Path("app.log.1").write_text("".join(create_log(5)))
    append_lines(["2024-03-01 00:01:02 INFO job 9 crashed\n"])
    (alert,) = await collect_alerts()
    assert alert.id in index_by_id(detect_anomalies("app.log.1", "app.log", model="model").alerts)


async def test_iterable_of_log_lines_gives_alerts_of_file():
    learn_lines(create_log(200), **SETTINGS["ends"])
    lines = create_log(40, 0.3)
    append_lines(lines)
    alerts = [alert async for alert in stream_anomalies(map(str.strip, lines), "model")]
    assert [alert.id for alert in alerts] == [alert.id for alert in await collect_alerts()] != []


async def test_iterable_of_symbols_is_judged_before_next_item_is_read():
    detector, symbols = ec.Detector.fit(ec.fold("abc" * 100)), iter("abcacabz")
    stream = stream_anomalies(symbols, detector)
    async with contextlib.aclosing(stream):
        alert = await anext(stream)
    assert alert.anomaly == detector.find("abcac").anomalies[0]
    assert (alert.location.unit, alert.location.number, "".join(symbols)) == ("item", 5, "abz")


async def test_async_iterable_of_pairs_uses_options_of_model():
    async def generate_pairs():
        for pair in (1, "OPENED"), (2, "opened"), (1, "closed"), (2, "read"):
            yield pair

    rows = [f"{job},{step}\n" for job in range(100) for step in STEPS]
    learn_lines(["job,step\n", *rows], column="step", key="job", ends=["closed"], ignore_case=True)
    (alert,) = [alert async for alert in stream_anomalies(generate_pairs(), "model")]
    assert (alert.anomaly.key, alert.anomaly.symbol, alert.anomaly.kind) == (1, "closed", "order")


@pytest.mark.parametrize(
    ("items", "arguments", "error_type", "message"),
    [
        (["a"], {"keyed": True}, InputError, "item 1: 'a' is not a"),
        (["a", []], {}, InputError, "item 2: .* hashable"),
        (["a"], {"checkpoint": "checkpoint"}, ec.SettingError, "`checkpoint` needs"),
    ],
)
async def test_invalid_iterable_is_refused(items, arguments, error_type, message):
    with pytest.raises(error_type, match=message):
        await anext(stream_anomalies(items, ec.Detector.fit(ec.fold("ab" * 9)), **arguments))


async def test_max_keys_judges_longest_idle_key_with_one_notice():
    learn_lines(create_log(200), **SETTINGS["ends"])
    append_lines(create_log(20))
    notices = []
    assert await collect_alerts(max_keys=1, on_notice=notices.append)
    assert sum("`max_keys`" in notice for notice in notices) == 1


async def test_model_without_times_gives_notice_for_timed_input():
    rows = ["time,step\n", *(f"{index},{step}\n" for index, step in enumerate(STEPS * 200))]
    learn_lines(rows, column="step")
    append_lines(rows)
    notices = []
    await collect_alerts(time="time", on_notice=notices.append)
    assert notices == list(detect_anomalies("app.log", model="model", time="time").notices)
    assert "delays and silence are not checked" in notices[0]
