import datetime
import struct
import zipfile

import openpyxl
import pandas
import polars
import pyarrow
import pyarrow.csv
import pytest

import ergocast as ec
from ergocast import BEGIN, END, GAP
from ergocast.adapters.errors import InputError, LimitError
from ergocast.adapters.formats.frames import create_frame
from ergocast.adapters.pipeline import read

CSV = """case,step,code,size,when
1,close,7,2.5,2024-03-02 00:00:00
1,open,,0.1,2024-03-01 10:00:00
2,,8,,2024-03-01 11:00:00
2,open,7,3.25,2024-03-03 12:00:00
"""
OPTIONS = [
    {"column": "step", "key": "case", "time": "when", "covariates": ["size", "code"]},
    {"column": ["step", "code"]},
    {"column": "size", "numeric": True},
]
HEADER = ["case", "step"]


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize("options", OPTIONS)
def test_frames_parquet_and_excel_give_the_result_of_the_csv_file(tmp_path, options):
    path = tmp_path / "log.csv"
    path.write_text(CSV)
    dated = pandas.read_csv(path, parse_dates=["when"])
    dated.to_parquet(tmp_path / "log.parquet")
    dated.to_excel(tmp_path / "log.xlsx", index=False, startrow=2, startcol=1)
    (tmp_path / "unnamed").write_bytes((tmp_path / "log.xlsx").read_bytes())
    sources = [
        pandas.read_csv(path),
        pandas.read_csv(path).convert_dtypes(),
        dated.set_index("when").astype({"step": "category"}),
        polars.read_csv(path, try_parse_dates=True, schema_overrides={"size": polars.Float32}),
        polars.scan_csv(path),
        pyarrow.csv.read_csv(path),
        *(tmp_path / name for name in ["log.parquet", "log.xlsx", "unnamed"]),
    ]
    expected = read(path, **options).events
    for source in sources:
        assert read(source, **options).events == expected


def test_frame_times_keep_nanoseconds_and_the_local_offset():
    times = pandas.to_datetime([2, 1], unit="ns", utc=True).tz_convert("America/New_York")
    frame = pandas.DataFrame({"s": ["b", "a"], "t": times})
    for source in frame, polars.from_pandas(frame), pyarrow.table(frame):
        dataset = read(source, column="s", time="t")
        assert (list(dataset), dataset.events[0].utc_offset) == (["a", "b"], -5 * 3600)


def test_series_lists_and_structs_are_read():
    assert list(read(polars.Series(["a", None]))) == ["a", GAP]
    assert list(read(pandas.Series(["a", None]))) == ["a", GAP]
    traces = {"trace": [["a", "b"], ["c"]], "meta": [{"id": 1}, {"id": 2}]}
    table = pyarrow.table(traces)
    for frame in polars.DataFrame(traces), table, table.to_pandas(), pandas.DataFrame(traces):
        assert list(read(frame, column="trace")) == [BEGIN, "a", "b", BEGIN, "c"]
        assert list(read(frame, column="meta.id")) == ["1", "2"]


def test_pandas_index_is_a_column_only_if_it_is_selected(tmp_path):
    series = pandas.Series(["b", "a"], name="s", index=pandas.Index([7, 2], name="t"))
    assert list(read(series, column="s", time="t")) == ["a", "b"]
    series.rename_axis(None).to_frame().to_parquet(tmp_path / "a.parquet")
    assert list(read(series.to_frame())) == list(read(tmp_path / "a.parquet")) == ["b", "a"]


def test_frame_errors_name_the_row_or_the_column():
    frame = polars.DataFrame({"k": ["a", None], "s": ["x", "y"]})
    with pytest.raises(InputError, match="data frame: row 2: the key is empty"):
        read(frame, column="s", key="k")
    with pytest.raises(InputError, match="no column 'z'; there are 'k', 's'"):
        read(frame, column="z")
    with pytest.raises(ec.SettingError, match="a path or a data frame; got list"):
        read(["a", "b"])


@pytest.mark.parametrize("like", [pandas.DataFrame(), polars.DataFrame(), pyarrow.table({})])
def test_results_with_markers_become_a_frame_of_the_same_library(like):
    frame = create_frame({"next": ["a", END, 7], "bits": [1, 0.5, None]}, like)
    assert type(frame) is type(like)
    assert list(read(frame, column="next")) == ["a", END, "7"]
    assert list(read(frame, column="bits", numeric=True)) == [1.0, 0.5, GAP]


def test_workbook_sheet_is_the_one_with_the_columns(tmp_path):
    rows = [["Report"], [], HEADER, [1, "a"], [2, "b"], ["Total", 2]]
    path = save_workbook(tmp_path / "a.xlsx", notes=[["Read me"]], empty=[], data=rows)
    dataset = read(path, column="step")
    assert (list(dataset), dataset.place(1)[1:]) == (["a", "b"], ("row", 5))
    path = save_workbook(tmp_path / "b.xlsx", may=rows, june=[HEADER, [1, "c"]])
    with pytest.raises(InputError, match="pass `sheet`, one of 'may', 'june'"):
        read(path, column="step")
    assert list(read(path, column="step", sheet="june")) == ["c"]


def test_workbook_date_and_time_cells_form_one_timestamp(tmp_path):
    rows = [
        ["day", "clock", "s"],
        [datetime.datetime(2024, 3, 6), datetime.time(0, 10), "b"],
        [datetime.date(2024, 3, 5), datetime.time(23, 50), "a"],
    ]
    dataset = read(save_workbook(tmp_path / "a.xlsx", data=rows), column="s", time=["day", "clock"])
    assert (list(dataset), dataset.times[1] - dataset.times[0]) == (["a", "b"], 1200)


def test_workbook_with_a_huge_bounding_box_is_refused(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD1048576"] = "step", "x"
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(LimitError, match="20,000,000 cells"):
        read(tmp_path / "a.xlsx", column="step")


def save_archive(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def save_ods(path, last_rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(text)}</table:table-row>" for text in "sab")
    content = f'<table:table table:name="a">{rows}{last_rows}</table:table>'
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    return save_archive(
        path, {"mimetype": mimetype, "META-INF/manifest.xml": "<a/>", "content.xml": content}
    )


def test_ods_sheet_is_measured_without_its_empty_padding(tmp_path):
    padding = (
        '<table:table-row table:number-rows-repeated="1048000">'
        '<table:table-cell table:number-columns-repeated="1024"{}/></table:table-row>'
    )
    assert list(read(save_ods(tmp_path / "a.ods", padding.format("")), column="s")) == ["a", "b"]
    filled = padding.format(' office:value-type="float" office:value="1"')
    with pytest.raises(LimitError, match="20,000,000 cells"):
        read(save_ods(tmp_path / "a.ods", filled), column="s")


def test_xlsb_sheet_with_huge_dimensions_is_refused(tmp_path):
    record = b"\x81\x01\x00\x94\x01\x10" + struct.pack("<4I", 0, 1_048_575, 0, 16_383)
    with pytest.raises(LimitError, match="20,000,000 cells"):
        read(save_archive(tmp_path / "a.xlsb", {"xl/worksheets/sheet1.bin": record}), column="s")


def test_only_column_of_a_sheet_may_lack_a_header(tmp_path):
    assert list(read(save_workbook(tmp_path / "a.xlsx", a=[["a"], ["b"], ["a"]]))) == list("aba")


@pytest.mark.parametrize(("name", "message"), [("a.parquet", "Parquet"), ("a.xlsx", "Excel")])
def test_truncated_binary_file_is_refused_by_name(tmp_path, name, message):
    frame, path = pandas.DataFrame({"s": ["a"]}), tmp_path / name
    (frame.to_parquet if name.endswith("parquet") else frame.to_excel)(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=message):
        read(path, column="s")
