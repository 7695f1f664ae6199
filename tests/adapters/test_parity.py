"""Every entry point turns the same table into the same events."""

import json
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import anyio
import attrs
import pandas
import pytest
from anyio.streams.buffered import BufferedByteReceiveStream
from hypothesis import given, settings, strategies as st

import ergocast as ec
from ergocast import numeric
from ergocast.adapters.cluster import learn_by_key
from ergocast.adapters.pipeline import LiveReader, ReadOptions, infer_schema, read_dataset
from ergocast.adapters.records import format_label
from ergocast.adapters.storage.model_file import ModelFile, load_model
from ergocast.adapters.streaming import serve, stream

# Each kind of column: its options, a first cell, and what each cell must become.
WORDS = {"Open": "Open", "open": "open", " a b ": "a b", "é": "é", "e\u0301": "é", "NA": "NA"}
WORDS |= {"x,y;z": "x,y;z", 'say "hi"': 'say "hi"', "": ec.GAP, "<GAP>": ec.GAP, "end": "end"}
NUMBERS = {"1.234,5": 1234.5, "1.500": 1500.0, "2,5": 2.5, "-7": -7.0, "NA": ec.GAP, "": ec.GAP}
BINS = {"1.234,5": "100 and up", "1.500": "100 and up", "2,5": "below 100", "n/a": ec.GAP}
COLUMNS = [
    ({}, "Open", WORDS),
    ({"ignore_case": True, "missing": ["NA"]}, "Open", WORDS | {"open": "Open", "NA": ec.GAP}),
    ({"numeric": True}, "1.500", NUMBERS),
    ({"edges": [100]}, "1.500", BINS),
]
TIME_PATTERNS = ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%b %d, %Y %I:%M %p", "%Y%m%d%H%M%S"]
EXTRA_LINES = ["", "", "\n", "{d}{d}\n", "# a comment\n", "---{d}---{d}---\n", "\ufefft{d}k{d}s\n"]


@attrs.frozen
class Table:
    """A messy file with its rows in chronological order, and what they must become."""

    content: bytes
    rows: list[tuple[str, str, str]]
    options: dict
    items: list


def format_row(cells, delimiter):
    quoted = (
        '"' + cell.replace('"', '""') + '"' if {delimiter, '"'} & set(cell) else cell
        for cell in cells
    )
    return delimiter.join(quoted) + "\n"


@st.composite
def generate_tables(draw, keys):
    options, first_cell, symbol_by_cell = draw(st.sampled_from(COLUMNS))
    # Only the last row shows the decimal mark, and the order of day and month.
    cells = [first_cell, *draw(st.lists(st.sampled_from(list(symbol_by_cell)), max_size=9))]
    cells.append(next(iter(symbol_by_cell)))
    moments = [datetime(2024, 2, 1) + timedelta(hours=20 * index) for index in range(len(cells))]
    moments[-1] = datetime(2024, 2, 20)
    pattern, delimiter = draw(st.sampled_from(TIME_PATTERNS)), draw(st.sampled_from(",;\t|"))
    rows = [
        (moment.strftime(pattern), draw(st.sampled_from(keys)), cell)
        for moment, cell in zip(moments, cells, strict=True)
    ]
    text = draw(st.sampled_from(["", "\ufeff", "Export of May\n\n"])) + format_row("tks", delimiter)
    for row in rows:
        text += format_row(row, delimiter) + draw(st.sampled_from(EXTRA_LINES)).format(d=delimiter)
    text += draw(st.sampled_from(["", f"Total{delimiter}{delimiter}12\n", "\nSource: a survey"]))
    items = [
        symbol if (symbol := symbol_by_cell[cell]) is ec.GAP else ec.Event(symbol, time=moment)
        for moment, cell in zip(moments, cells, strict=True)
    ]
    content = text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))).encode()
    return Table(content, rows, {"column": "s", "time": "t", **options}, items)


def fold_items(items, options):
    if options.numeric:
        return numeric.fold(items)
    return ec.fold(items, ec.start(rule="blend"))


async def stream_file(path, state, options):
    return [estimate async for estimate in stream(path, state, **options)][-1].state


async def send_lines(model, lines):
    async with anyio.create_task_group() as tasks:
        address = await tasks.start(serve, model, "tcp://127.0.0.1:0")
        async with await anyio.connect_tcp("127.0.0.1", int(address.split(":")[-1])) as socket:
            await socket.send("".join(f"{line}\n" for line in lines).encode())
            receiver = BufferedByteReceiveStream(socket)
            answers = [json.loads(await receiver.receive_until(b"\n", 1 << 16)) for _ in lines]
        tasks.cancel_scope.cancel()
    return answers


def read_live(path, options, chunk_size):
    reader = LiveReader(str(path), options, schema=infer_schema([path], options), strict=True)
    content = path.read_bytes()
    chunks = [content[start : start + chunk_size] for start in range(0, len(content), chunk_size)]
    return [*map(reader.feed, chunks), reader.finish()]


@settings(max_examples=40)
@given(generate_tables(keys="A"), st.integers(1, 50))
def test_one_stream_is_the_same_through_every_entry_point(table, chunk_size):
    options = ReadOptions(**table.options)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        path.write_bytes(table.content)
        dataset = read_dataset([path], options)
        batches = read_live(path, options, chunk_size)
        state = anyio.run(stream_file, path, fold_items([], options), table.options)
    frame = pandas.DataFrame(table.rows, columns=list("tks"))
    assert list(dataset.events) == table.items
    assert list(read_dataset([frame], options).events) == table.items
    assert [event for batch in batches for event in batch.events] == table.items
    assert state == fold_items(table.items, options)

    lines = [cell if cell else "<GAP>" for _, _, cell in table.rows]
    answers = anyio.run(send_lines, ModelFile(state, options, dataset.schema), lines)
    if options.numeric:
        expected = ["<GAP>" if reading is ec.GAP else reading for reading in dataset]
        assert [answer["reading"] for answer in answers] == expected
    else:
        assert [answer["symbol"] for answer in answers] == list(map(format_label, dataset))


@settings(max_examples=25)
@given(generate_tables(keys="AB"), st.integers(1, 50))
def test_each_key_is_the_same_through_every_entry_point(table, chunk_size):
    is_symbolic = not {"numeric", "edges"} & table.options.keys()
    options = ReadOptions(**table.options, key="k", ends=["end"] if is_symbolic else [])
    expected = {}
    for (_, key, cell), item in zip(table.rows, table.items, strict=True):
        items = expected.setdefault(key, [])
        items += [ec.BEGIN] if not items or items[-1] is ec.END else []
        items += [item, ec.END] if cell == "end" else [item]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        path.write_bytes(table.content)
        dataset = read_dataset([path], options)
        batches = read_live(path, options, chunk_size)
        outputs = learn_by_key([path], fold_items([], options), Path(directory, "out"), options)
        states = {output.name: load_model(output.path).state for output in outputs}
    live_pairs = [pair for b in batches for pair in zip(b.keys or (), b.events, strict=True)]
    assert list(dataset.events) == [item for items in expected.values() for item in items]
    for key, items in expected.items():
        live_items = [event for event_key, event in live_pairs if event_key == key]
        assert live_items == [item for item in items if item is not ec.BEGIN]
        assert states[key] == fold_items(items, options)


@pytest.mark.parametrize("ignore_case", [False, True])
def test_marker_texts_and_spellings_give_one_state(tmp_path, ignore_case):
    path = tmp_path / "table.csv"
    path.write_text("k,s\nA,Open\nA,open\nA,<GAP>\nA,OPEN\nA,<END>\n")
    spellings = ["Open"] * 3 if ignore_case else ["Open", "open", "OPEN"]
    symbols = [*spellings[:2], ec.GAP, spellings[2], ec.END]
    given_options = {"column": "s", "ignore_case": ignore_case}
    keyed = ReadOptions(key="k", **given_options)
    (output,) = learn_by_key([path], ec.start(), tmp_path / "out", keyed)
    assert load_model(output.path).state == ec.fold([ec.BEGIN, *symbols])
    assert list(read_dataset([path], keyed)) == [ec.BEGIN, *symbols]
    assert anyio.run(stream_file, path, None, given_options) == ec.fold(symbols)
