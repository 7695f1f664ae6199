import math

import attrs
import msgspec
import pytest

import ergocast as ec
from ergocast import BEGIN, END, GAP
from ergocast.adapters.errors import InputError, LimitError
from ergocast.adapters.pipeline import (
    InputSchema,
    ReadOptions,
    grouping,
    infer_schema,
    read,
    read_dataset,
    reading,
)

LOG = "k,s,t,who,cost,fold\nx,b,3,sue,,0\nx,a,1,bob,1.5,0\ny,a,2,sue,2,1\nx,c,3,,4,0\n"
MEASUREMENTS = "n,v\n" + "".join(f"{n},{math.sin(n):.2f}\n" for n in range(99))


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return write


def test_cases_are_sorted_by_time_and_ties_keep_their_order(write):
    dataset = read(write(LOG), column="s", key="k", time="t", fold="fold", complete=True)
    assert list(dataset) == [BEGIN, *"abc", END, BEGIN, "a", END]
    assert [(c.key, c.symbols, c.times, c.fold, c.start) for c in dataset.cases] == [
        ("x", list("abc"), [1, 3, 3], "0", 0),
        ("y", ["a"], [2], "1", 5),
    ]
    assert dataset.time_order == (0, 1, 5, 6, 7, 2, 3, 4)
    assert dataset.keys == (*"xxxxx", *"yyy")


def test_events_have_times_and_typed_covariates(write):
    dataset = read(write(LOG), column="s", key="k", time="t", covariates=["who", "cost"])
    assert dataset.cases[0].events == [
        ec.Event("a", time=1, covariates={"who": "bob", "cost": 1.5}),
        ec.Event("b", time=3, covariates={"who": "sue", "cost": None}),
        ec.Event("c", time=3, covariates={"who": None, "cost": 4}),
    ]
    assert dataset.events[0] is BEGIN
    assert read(write(LOG), column="s").events == tuple("baac")


def test_location_and_record_follow_a_symbol_through_sorting(write):
    options = ReadOptions(column="s", key="k", time="t")
    dataset = read_dataset([write(LOG)], options, keep_records=True)
    assert (dataset.place(1).number, dataset.get_record(1)) == (3, "x,a,1,bob,1.5,0")


def test_dataset_is_unaffected_by_its_file_and_its_callers(write):
    dataset = read(write("k,s\n1,a\n1,\n"), column="s", key="k")
    write("")
    dataset.cases[0].symbols.clear()
    dataset.notices.clear()
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        dataset.symbols = ()
    assert dataset.cases[0].symbols == ["a", GAP]
    assert dataset.notices == ["1 empty value is a gap: nothing is learnt across a gap"]


def test_every_end_symbol_closes_a_case(write):
    path = write("k,s\n1,open\n1,close\n1,reopen\n1,close\n1,reopen\n")
    cases = read(path, column="s", key="k", ends=["close"]).cases
    assert [(case.symbols, case.closed) for case in cases] == [
        (["open", "close"], True),
        (["reopen", "close"], True),
        (["reopen"], False),
    ]
    assert not read(path, column="s", key="k").cases[0].closed


def test_case_of_empty_cells_keeps_the_keys_aligned(write):
    cases = read(write("k,s\nA,\nB,x\n"), column="s", key="k").cases
    assert [(case.key, case.symbols) for case in cases] == [("A", [GAP]), ("B", ["x"])]


def test_files_are_separated_by_a_gap(write):
    paths = write("a b\n", "1"), write("a b\n", "2")
    dataset = read(*paths, split="words")
    assert (list(dataset), str(dataset.place(4))) == ([*"ab", GAP, *"ab"], f"{paths[1]}: word 2")
    assert [case.closed for case in read(*paths, traces=True).cases] == [True, True]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("Go\ngo\n<END>\n<GAP>\n", {"ignore_case": True}, ["Go", "Go", END, GAP]),
        ("é\ne\u0301\n", {}, ["é", "é"]),
        ("a\n?\n", {"missing": ["?"]}, ["a", GAP]),
        ("1\n-7999.0\nNA\n", {"numeric": True, "missing": [-7999]}, [1, GAP, GAP]),
        ("1.500\n1.234,5\n", {"numeric": True}, [1500, 1234.5]),
        ("1 234,5\n−2\n(3)\n4-\n1e3\n", {"numeric": True}, [1234.5, -2, -3, -4, 1000]),
        ("$1,000.50\n-$2\n3\n", {"numeric": True}, [1000.5, -2, 3]),
        ("1,5 °C\n2 °C\n", {"numeric": True}, [1.5, 2]),
        ("1,234\n", {"numeric": True, "decimal": "."}, [1234]),
        ("1.0\n2.0\n1.5\n" * 9, {}, ["1.0", "2.0", "1.5"] * 9),
    ],
)
def test_texts_are_converted(write, content, options, expected):
    assert list(read(write(content, "data"), **options)) == expected


def test_symbols_take_the_spelling_and_type_of_the_alphabet(write):
    options = ReadOptions(ignore_case=True)
    assert list(read_dataset([write("OPEN\n7\n", "a")], options, alphabet=["Open", 7])) == [
        "Open",
        7,
    ]


def test_measurements_are_readings_unless_kept_as_is(write):
    dataset = read(write(MEASUREMENTS), column="v")
    assert (dataset.is_numeric, dataset.symbols[:2]) == (True, (0.0, 0.84))
    assert "numeric measurements" in dataset.notices[0]
    assert read(write(MEASUREMENTS), column="v", as_is=True).symbols[:2] == ("0.00", "0.84")


def test_binned_dataset_keeps_its_readings(write):
    dataset = read(write("v\n1\n2\nNA\n4\n"), column="v", edges=[3])
    assert list(dataset) == ["below 3", "below 3", GAP, "3 and up"]
    assert (dataset.readings, dataset.bins.centres) == ((1, 2, GAP, 4), (1.5, 4))


def test_bins_for_scoring_extend_past_a_constant_start(write):
    path = write("v\n" + "0\n" * 50 + "".join(f"{n}\n" for n in range(1, 51)))
    dataset = read_dataset([path], ReadOptions(column="v", bins=2), for_scoring=True)
    assert (dataset.warm_up_count, dataset.bins.edges) == (60, (1,))


def test_saved_schema_settles_what_a_later_file_leaves_open(write):
    options = ReadOptions(column="v", time="t", numeric=True)
    first = write("t;v\n13/01/2024;2,5\n")
    encoded = msgspec.msgpack.encode((options, infer_schema([first], options)))
    options, schema = msgspec.msgpack.decode(encoded, type=tuple[ReadOptions, InputSchema])
    assert schema == read_dataset([first], options).schema
    later = write("t;v\n01/02/2024;1.500\n02/01/2024;1,234\n")
    assert list(read_dataset([later], options, schema=schema)) == [1.234, 1500]


def test_raw_log_gives_templates_keys_and_times_across_new_year(write):
    content = (
        "Dec 31 23:59:59 host app[1]: job 17 started\n"
        "Jan  1 00:00:00 host app[1]: idle\n"
        "Jan  1 00:00:01 host app[1]: job 18 started\n"
    )
    dataset = read(write(content, "app.log"), key_pattern=r"job (\d+)")
    first, second = dataset.cases
    assert (first.key, second.key, first.symbols) == ("17", "18", second.symbols)
    assert second.times[0] - first.times[0] == 2


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        ("rain\nRAIN\n", "`ignore_case`"),
        ("rain\nrain.\n", "only in form"),
        ("".join(" ".join(f"{n:b}") + "\n" for n in range(20)), "`traces`"),
        ("".join(f"{n % 30}\n" for n in range(90)), "`numeric`"),
    ],
)
def test_suspicious_symbols_get_a_notice(write, content, notice):
    assert notice in read(write(content, "data")).notices[0]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (LOG, {"column": "s", "bins": 2}, "line 2: 'b' is not a number"),
        (MEASUREMENTS + "99,about 1\n", {"column": "v"}, "line 101: .*`missing`"),
        ("s;v\na;1,234\n", {"column": "v", "bins": 2}, "line 2: .*`decimal`"),
        ("s;v\na;1,5\nb;2.5\n", {"column": "v", "bins": 2}, "line 3: .*`decimal`"),
        ("v\n1 kg\n2 kg\n3 g\n", {"numeric": True}, "line 4: '3 g' is not a number"),
        (MEASUREMENTS, {"column": "n"}, "nearly all symbols differ.*`numeric`"),
        (LOG, {"column": "s", "complete": True}, "pass `key` or `traces`"),
        (LOG, {"format": "xml"}, "`format` must be one of"),
        (LOG, {"encoding": "rot13"}, "`encoding` must name a text encoding"),
        (LOG, {"key_pattern": "("}, "not a regular expression"),
        (LOG, {"column": "s", "traces": True}, "apply to plain text"),
    ],
)
def test_invalid_values_and_options_are_refused(write, content, options, message):
    with pytest.raises(ec.ErgocastError, match=message):
        read(write(content), **options)


def test_schema_inference_refuses_dates_that_read_would_refuse(write):
    with pytest.raises(InputError, match="two ways"):
        infer_schema(
            [write("s,t\na,01/02/2024\nb,02/01/2024\n")], ReadOptions(column="s", time="t")
        )


@pytest.mark.parametrize("offset", [0, 2**70, 0.5])
def test_numpy_sort_of_long_input_gives_the_same_cases(write, monkeypatch, offset):
    path = write(
        "k,s,t\n" + "".join(f"{n % 7},{n % 5},{offset + n * 13 % 11}\n" for n in range(60))
    )
    expected = read(path, column="s", key="k", time="t").cases
    monkeypatch.setattr(grouping, "MIN_NUMPY_LENGTH", 1)
    assert read(path, column="s", key="k", time="t").cases == expected


def test_alphabet_may_outgrow_one_byte_and_has_a_limit(write, monkeypatch):
    symbols = ["a"] * 40_000 + [f"s{n}" for n in range(300)]
    path = write("\n".join(symbols), "data")
    assert list(read(path)) == symbols
    monkeypatch.setattr(reading, "MAX_ALPHABET_SIZE", 299)
    with pytest.raises(LimitError, match="limit of 299 different symbols"):
        read(path)


def test_model_of_a_column_reads_a_table_or_bare_values_from_an_unnamed_source(write):
    options = ReadOptions(column="s", time="t")
    schema = read_dataset([write(LOG)], options).schema
    for content in "a\nb\n", "Title\nt,s\n2,b\n1,a\n":
        dataset = read_dataset([write(content, "input")], options, schema=schema)
        assert (list(dataset), dataset.options) == (["a", "b"], options)
    with pytest.raises(InputError, match="no column 's'"):
        read_dataset([write("x,y\n1,2\n", "input")], options, schema=schema)
    with pytest.raises(InputError, match="no column 's'"):
        read_dataset([write("a\nb\n", "input")], options)


def test_every_byte_value_survives_the_gap_between_files(tmp_path):
    first, second = tmp_path / "a", tmp_path / "b"
    first.write_bytes(b"abca")
    second.write_bytes(bytes(range(256)))
    assert list(read(first, first, split="bytes")) == [*b"abca", GAP, *b"abca"]
    assert list(read(first, second, split="bytes")) == [*b"abca", GAP, *range(256)]


def test_bins_for_scoring_come_from_the_earliest_events_of_all_keys(tmp_path):
    path = tmp_path / "log.csv"
    rows = [f"{'ab'[time % 2]},{time},{time}\n" for time in range(50)]
    path.write_text("k,t,v\n" + "".join(rows))
    options = ReadOptions(column="v", key="k", time="t", bins=2)
    dataset = read_dataset([path], options, for_scoring=True)
    assert dataset.warm_up_count == 11  # two BEGIN markers and the readings 0 to 8
    assert 3 < dataset.bins.edges[0] <= 5
