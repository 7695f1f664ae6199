import msgspec
import pytest

from ergocast import BEGIN, END, GAP
from ergocast.adapters.errors import InputError
from ergocast.adapters.pipeline import LiveReader, ReadOptions, ReadPosition

KEYED = ReadOptions(column="s", key="k")
SOURCES = [
    (
        "a.csv",
        'Title\n\nk,s\r\n1,é\n2,"x\ny"\n,bad\n# note\n1,end\n1,b',
        {"column": "s", "key": "k", "ends": ["end"]},
    ),
    ("a.csv", "s,n\na,1\ntotal,2\nb,3\nTotal,6\n", {"column": "s"}),
    ("a.csv", "t,s\nDec 31 23:00,a\nJan 1 01:00,b\nJan 2 01:00,c\n", {"column": "s", "time": "t"}),
    ("a.csv", "k,s\n1,a\n2,b\n".encode("utf-16"), {"column": "s", "encoding": "utf-16"}),
    ("a.txt", "title\na b\n\nc d e\n", {"traces": True, "skip": 1}),
    ("a.txt", "one two\n three", {"split": "words"}),
    ("a.jsonl", '{"s":["a","b"]}\n{"s"\n{"s":["c"]}\n', {"column": "s"}),
    ("a.json", '[{"s":"a"},\n{"s":"b"},{"s":"c"}]', {"column": "s"}),
    ("a.log", "#separator \\x09\n#fields\tk\ts\n1\ta\n2\tb\n", {"column": "s"}),
    ("a.log", "2024-01-01 10:00:00 up 1\n  at x\n2024-01-01 10:00:01 down 2\n", {}),
    ("a.fa", ">1\nACNG\n>2\nT\n", {}),
]


def read_batches(reader, data, chunk_size):
    chunks = [data[start : start + chunk_size] for start in range(0, len(data), chunk_size)]
    return [*map(reader.feed, chunks), reader.finish()]


def list_events(batches):
    return [
        (number, event)
        for batch in batches
        for number, event in zip(batch.line_numbers, batch.events, strict=True)
    ]


@pytest.mark.parametrize("chunk_size", [1, 5, 1000])
@pytest.mark.parametrize(("name", "content", "options"), SOURCES)
def test_reading_resumes_after_any_event(name, content, options, chunk_size):
    data, options = (
        content.encode() if isinstance(content, str) else content,
        ReadOptions(**options),
    )
    expected = list_events(read_batches(LiveReader(name, options), data, len(data)))
    reader = LiveReader(name, options)
    batches = read_batches(reader, data, chunk_size)
    assert list_events(batches) == expected
    assert len(expected) >= 2
    consumed_count = 0
    for batch in batches:
        for count in range(len(batch) + 1):
            encoded = msgspec.msgpack.encode(batch.get_position(count))
            position = msgspec.msgpack.decode(encoded, type=ReadPosition)
            resumed = LiveReader(name, options, schema=reader.schema, position=position)
            rest = list_events(read_batches(resumed, data[position.offset :], 7))
            assert rest == expected[consumed_count + count :]
        consumed_count += len(batch)


@pytest.mark.parametrize(
    ("name", "content", "options", "reason"),
    [
        ("a.csv", b"k,s\n1,a\n1,\xe9\n1,b\n", KEYED, "not utf-8"),
        ("a.csv", b"k,s\n1,a\n,x\n1,b\n", KEYED, "key is empty"),
        ("a.csv", b"k,s\n1,a\n1,x,y\n1,b\n", KEYED, "3 cell"),
        ("a.csv", b'k,s\n1,a\n1,"x\n1,b\n', KEYED, "opens a quote"),
        ("a.csv", b"t,s\n1,a\nsoon,x\n2,b\n", ReadOptions(column="s", time="t"), "the time"),
        ("a.jsonl", b'\n{"k":1,"s":"a"}\n{"k":1,"s\n{"k":1,"s":"b"}\n', KEYED, "one JSON value"),
        ("a.jsonl", b'\n{"k":1,"s":"a"}\n{"k":1,"s":{}}\n{"k":1,"s":"b"}\n', KEYED, "`column`"),
    ],
)
def test_bad_record_is_skipped_or_with_strict_fatal(name, content, options, reason):
    reader = LiveReader(name, options)
    batches = [reader.feed(content), reader.flush()]
    (bad_record,) = [record for batch in batches for record in batch.bad_records]
    assert [symbol for batch in batches for symbol in batch.symbols] == ["a", "b"]
    assert (bad_record.location.number, reader.position.offset) == (3, len(content))
    assert reason in bad_record.reason

    strict_reader = LiveReader(name, options, strict=True)
    assert strict_reader.feed(content).symbols == ["a"]
    with pytest.raises(InputError, match=f"line 3: .*{reason}"):
        strict_reader.flush()


def test_bad_reading_is_skipped():
    batch = LiveReader("-", ReadOptions()).feed(b"1.5\n")
    assert (batch.symbols, len(batch.notices)) == ([1.5], 1)
    batch = LiveReader("-", ReadOptions(numeric=True)).feed(b"1\nx\ny\n2\n")
    assert (batch.symbols, len(batch.bad_records)) == ([1, 2], 2)


def test_binned_batch_has_the_readings():
    batch = LiveReader("-", ReadOptions(edges=[2])).feed(b"1.5\nx\nNA\n3\n")
    assert (batch.readings, batch[2:].readings) == ([1.5, GAP, 3], [3])
    assert LiveReader("-", ReadOptions()).feed(b"a\n").readings is None


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([b"1.500", b"2.500"], ["`as_is`", "`decimal`"]),
        ([b"20", b"21", b"20.5", b"20.6"], ["`numeric`"]),
        ([b"up", b"1.5"], []),
    ],
)
def test_decision_from_the_first_values_is_reported_once(lines, expected):
    reader = LiveReader("-", ReadOptions())
    notices = [notice for line in lines for notice in reader.feed(line + b"\n").notices]
    assert [notice[notice.index("`") : notice.rindex("`") + 1] for notice in notices] == expected


def test_single_column_is_delivered_without_waiting():
    assert LiveReader("a.csv", ReadOptions(column="s")).feed(b"s\na\nb\nc\n").symbols == list("abc")
    reader = LiveReader("a.csv", ReadOptions())
    assert [*reader.feed(b"s\na\n").symbols, *reader.flush().symbols] == ["a"]


@pytest.mark.parametrize("start", [b"", b"\0\0\0", b"k,s\n", b"\xef\xbb\xbfk,s\n"])
def test_truncated_file_is_read_with_the_remembered_header(start):
    reader = LiveReader("a.csv", KEYED)
    assert reader.feed(b"k,s\n1,a\n1,hal").symbols == ["a"]
    reader = LiveReader("a.csv", KEYED, position=ReadPosition(header=reader.position.header))
    batch = reader.feed(start + b"2,b\n")
    assert (batch.keys, batch.symbols, reader.position.offset) == (["2"], ["b"], len(start) + 4)


def test_markers_delimit_traces_and_close_keys():
    assert LiveReader("-", ReadOptions(traces=True)).feed(b"a\n").symbols == [BEGIN, "a", END]
    options = ReadOptions(column="s", key="k", ends=["z"])
    batch = LiveReader("-", options).feed(b"k,s\n1,z\n2,a\n")
    assert (batch.keys, batch.symbols) == (["1", "1", "2"], ["z", END, "a"])
    assert batch[1:].get_position(1) == batch.get_position(2)


def test_ambiguous_dates_are_refused():
    with pytest.raises(InputError, match=r"line 2: .*`time_format`"):
        LiveReader("a.csv", ReadOptions(column="s", time="t")).feed(b"s,t\na,01/02/2024\n")
