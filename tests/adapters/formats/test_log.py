import pytest

from ergocast.adapters.formats.base import concatenate_batches
from ergocast.adapters.formats.log import LogParser, is_raw_log
from ergocast.adapters.formats.options import ReadOptions

TRACEBACK = [
    "2024-03-01 10:00:00 ERROR request failed",
    "  at handler (app.js:10)",
    "",
    "\tat main (app.js:2)",
    "no timestamp here",
    " 2024-03-01 10:00:01 INFO indented, but with a timestamp",
]


def parse_lines(*chunks):
    parser, batches, number = LogParser(ReadOptions()), [], 1
    for chunk in chunks:
        batches.append(parser.parse(chunk, number))
        number += len(chunk)
    return concatenate_batches([*batches, parser.finish()])


@pytest.mark.parametrize(
    ("timestamp", "line", "message"),
    [
        ("2024-03-01T10:00:00.5Z", "{} INFO up", "INFO up"),
        ("2024-03-01 10:00:00,123", "{} - INFO up", "INFO up"),
        ("2024-03-01 10:00:00 +01:00", "[{}] up", "up"),
        ("2024/03/01 10:00:00", "{} up", "up"),
        ("17/06/09 20:10:40", "{} up", "up"),
        ("Mar  1 10:00:00", "{} gateway sshd[12]: up", "sshd[0]: up"),
        ("Mar  1 10:00:00", "{} gateway kernel: up", "kernel: up"),
        ("Mar  1 10:00:00", "{} error disk: full", "error disk: full"),
        ("2024-03-01T10:00:00.25+00:00", "{} gateway sshd[12]: up", "sshd[0]: up"),
        ("2024-03-01T10:00:00+00:00", "{} payment failed: card", "payment failed: card"),
        ("", "{}status=502 length=404", "status=BAD_GATEWAY length=0"),
        ("Sun Dec 04 04:47:44 2005", "[{}] [notice] up", "[notice] up"),
        ("10/Oct/2000:13:55:36 -0700", 'host - - [{}] "GET"', 'host - - [0] "GET"'),
        ("", '{}"GET / HTTP/1.1" 404 12', '"GET / HTTP/0.0" NOT_FOUND 0'),
        ("2024-03-01 10:00:00", "é {} ü", "é 0 ü"),
        ("2024-03-01 10:00:00", "\x1b[2m{}\x1b[0m \x1b[1;32mINFO\x1b[0m up", "INFO up"),
        ("081109 203615", "{} 148 up", "0 up"),
        ("20171223-22:15:29:606", "{}|Step|up", "Step|up"),
        ("03-17 16:13:38.811", "{} up", "up"),
        ("1709287200.25", "{} up", "up"),
        ("2024-03-01T10:00:00Z", "level=info time={} up", "level=info time=0 up"),
        ("", "{}copied 1709287200 bytes", "copied 0 bytes"),
    ],
)
def test_timestamp_is_separated_from_message(timestamp, line, message):
    batch = parse_lines([line.format(timestamp)])
    assert (list(batch.times), list(batch.symbols)) == ([timestamp], [message])


@pytest.mark.parametrize("boundary", range(len(TRACEBACK) + 1))
def test_indented_lines_continue_record_at_any_chunk_boundary(boundary):
    batch = parse_lines(TRACEBACK[:boundary], TRACEBACK[boundary:])
    assert list(batch.numbers) == [1, 5, 6]
    assert batch.symbols[0] == "ERROR request failed"
    assert batch.records[0].splitlines() == [TRACEBACK[0], TRACEBACK[1], TRACEBACK[3]]


def test_rest_of_flushed_record_is_not_a_record():
    parser = LogParser(ReadOptions())
    parser.parse(TRACEBACK[:2], 1)
    assert list(parser.flush().numbers) == [1]
    assert list(parser.parse(TRACEBACK[2:], 3).numbers) == [5]


def test_pending_count_covers_held_record():
    parser = LogParser(ReadOptions())
    assert not parser.parse(TRACEBACK[:3], 1).symbols
    assert parser.pending_count == 3
    assert list(parser.flush().numbers) == [1]
    assert parser.pending_count == 0


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (TRACEBACK[:2], True),
        ([TRACEBACK[0], "2024-0"], True),
        ([f"worker {index} finished job" for index in range(30)], True),
        (["light rain", "heavy rain", "step 1 done", "step 2 done"] * 10, False),
        ([f"event{index}" for index in range(30)], False),
        ([f"{index} 2 3" for index in range(30)], False),
        ([f"2024-03-01 10:00:{index:02}" for index in range(30)], False),
        ([], False),
    ],
)
def test_log_detection(lines, expected):
    assert is_raw_log(lines) is expected
