import csv

import pytest

from ergocast import GAP
from ergocast.adapters.errors import InputError, LimitError
from ergocast.adapters.pipeline import read

CLEAN = "case,step,size\n1,open,1.5\n2,open,2.5\n1,NA,3.5\n2,007,4.5\n"
STEPS = ["open", "open", "NA", "007"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Steps, as of May\n\n" + CLEAN,
        'The "steps of May\n' + CLEAN,
        "Report,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# " + CLEAN,
        "# columns: case, step, size\n" * 40 + CLEAN,
        CLEAN.replace("step", "STEP").replace("size", "Size"),
        CLEAN.replace("case", '"case\nnumber"'),
        CLEAN.replace("open", '"open"').rstrip(),
        CLEAN.replace("1,NA", "case,step,size\n1,NA"),
        CLEAN.replace("1,NA", '\ufeff"case",step,size\n1,NA'),
        CLEAN.replace("1,NA", "End of part one\n\nPart two\ncase,step,size\n1,NA"),
        CLEAN.replace("1,NA,3.5\n2,007,4.5", "size,case,step\n3.5,1,NA\n4.5,2,007"),
        CLEAN.replace("1,NA", '# a "comment, with, commas\n1,NA'),
        CLEAN.replace("1,NA", "#3,removed,9.5\n1,NA"),
        CLEAN.replace("1,NA", "Subtotal,,4.0\n1,NA"),
        CLEAN.replace("size\n", "size\n----,----,----\n"),
        CLEAN.replace(",", " | ").replace("size\n", "size\n-----+------+-----\n") + "(4 rows)\n",
        "".join(f"|{line}|\n" for line in CLEAN.replace(",", "|").split()).replace(
            "size|\n", "size|\n|:--|:-:|--:|\n"
        ),
        CLEAN.replace("size\n", "size\n,,(m)\n"),
        CLEAN + "Total,,12\n",
        CLEAN + "Grand Total,all,12\n",
        CLEAN + ",,12\n",
        CLEAN + "\nStd dev,,1.3\nN,,4\n",
        CLEAN + "\nAverage,,3\nMax,,4.5\n",
        CLEAN + "\nsize: in metres\n(c) the publisher\n",
        CLEAN + ",,\nSizes are in metres,,\n",
        CLEAN + "Source: the survey, May, 2024\n",
        CLEAN + "\x1a",
        CLEAN + "\nstep name,count,share\nopen,2,50%\nNA,1,25%\n",
        CLEAN + "\nSummary\nname,count\nopen,2\n",
        CLEAN + "name,count,share\nopen,2,50%\n",
        CLEAN.replace("size\n", "size\n--,-,-\n") + "\n(4 rows affected)\n",
        CLEAN.replace("size\n", "size\nRN,,Deg C\n,,Avg\n"),
        "TOA5,station,CR1000,1,os,program\n" + CLEAN,
    ],
)
def test_table_variants_give_the_clean_result(read_content, content):
    assert list(read_content(content, column="step")) == STEPS
    assert list(read_content(content, column="size", numeric=True)) == [1.5, 2.5, 3.5, 4.5]


def test_skipped_rows_are_reported(read_content):
    dataset = read_content(CLEAN + "Totals,,12\n", column="step")
    assert dataset.notices == ["skipped line 6 as a total: 'Totals,,12'"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("s,n\na,1\ntotal,2\nb,3\ntotal,4\n", ["a", "total", "b", "total"]),
        ("s,n\na,1\nb,3\nTotal,4\n", ["a", "b"]),
        ("n,s\n1,7\n,8\n3,9\n,6\n", ["7", "8", "9", "6"]),
        ("s,day\n1,Mon\n2,Tue\n3,Total\n", ["1", "2"]),
        ("n,s\n1,a\n2,total\n", ["a", "total"]),
        ('s\na\n""\n\n---\n', ["a", GAP, "---"]),
        ("id,s\n#1,a\n#2,b\n", ["a", "b"]),
        ("s,n\n#go,1\n#up,2\n", ["#go", "#up"]),
        ("s,n\ncount,1\nsum,2\nb,1\n", ["count", "sum", "b"]),
        ("s,n\na,1\nsend the bill,\nb,1\n", ["a", "send the bill", "b"]),
        ("s\tn\n#\t1\n-\t2\n", ["#", "-"]),
        ("s\na\ns\nb\n", ["a", "s", "b"]),
        ("n,s,x\n1,a\n2,,c\n3,b,d\n", ["a", GAP, "b"]),
        ("s,n\nopen,1\nmax,3\n", ["open", "max"]),
        ("user,s\nu1,1\nmax,2\nu2,4\nMax Weber,7\n", ["1", "2", "4", "7"]),
        (
            "s,n\n7-Eleven,-2\nTotal,-6\nAldi,-1\nTotal Energies,-5\n",
            ["7-Eleven", "Total", "Aldi", "Total Energies"],
        ),
        ("id,s\n1,5\n2,6\n,7\n", ["5", "6", "7"]),
        ("chromosome,s\n\n1,5\n\n2,6\n\nX,7\n\nY,8\n", ["5", "6", "7", "8"]),
        ("n,s,kind\n1,5,part\n2,6,part\n4,8,total\n", ["5", "6", "8"]),
        ("id,s,x\n# 1,a,x\n# 2,b\n", ["a", "b"]),
        ("s,n\nplay,1\n##ing,2\n***,\n", ["play", "##ing", "***"]),
        ("s,x\nopen,x\nexported file,\n", ["open", "exported file"]),
        ("s,x\n[start],\nkg,mm\na,1\n", ["[start]", "kg", "a"]),
    ],
)
def test_data_that_resembles_other_rows_is_kept(read_content, content, expected):
    assert list(read_content(content, column="s")) == expected


@pytest.mark.parametrize(
    "content",
    [
        "name;s\na;1,5\nb;2\nAll;3,5\n",
        "id;s\n1;1,5\n2;2\n;3,5\n",
        "name;s\na;1,5\nb;2\nTotal costs;3,5\nMax;2\n",
        " s\n---\n 1,5\n 2\n(2 rows)\n",
    ],
)
def test_sum_or_row_count_is_not_a_reading(read_content, content):
    assert list(read_content(content, column="s", numeric=True)) == [1.5, 2]


def test_total_of_a_group_is_recognised_by_its_sum(read_content):
    dataset = read_content("id,s\nA1,5\nA2,6\nTotal,11\nB1,1\nB2,2\nTotal,3\nC1,4\n", column="s")
    assert list(dataset) == ["5", "6", "1", "2", "4"]


@pytest.mark.parametrize("content", ["id,s\n1,5\n2,6\n,7\n", "name,s\nTotal,6\na,1\n"])
def test_doubtful_row_is_kept_with_a_notice(read_content, content):
    (notice,) = read_content(content, column="s").notices
    assert "as data, though it resembles a total" in notice


def test_quoted_cell_may_contain_delimiters_and_line_breaks(read_content):
    dataset = read_content('a,b\n"x,\n""y""",1\nz,2\n', column="a")
    assert (list(dataset), dataset.place(1).number) == (['x,\n"y"', "z"], 4)


def test_stray_quotes_in_tsv_are_characters(read_content):
    content = 'word\ttag\nHe\tA\n"\tB\nhi\tC\n"\tD\n"so" he\tE\n"\tF\n'
    assert list(read_content(content, "data.tsv", column="tag")) == list("ABCDEF")
    words = ["He", '"', "hi", '"', '"so" he', '"']
    assert list(read_content(content, "data.tsv", column="word")) == words


def test_several_columns_form_one_symbol(read_content):
    dataset = read_content("a,b\nx,start\nx,end\n,\ny,\n", column=["a", "b"])
    assert list(dataset) == ["x+start", "x+end", "y+"]


def test_only_column_needs_no_name(read_content):
    assert list(read_content("step\na\nb\n")) == ["a", "b"]
    assert list(read_content("a\nb\na\n")) == ["a", "b", "a"]
    assert list(read_content("v\n1,5\n2\n", numeric=True)) == [1.5, 2.0]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "the file has no symbols"),
        (CLEAN, {}, "`column`: 'case', 'step', 'size'"),
        (CLEAN, {"column": "stop"}, "no column 'stop'; there are 'case', 'step', 'size'"),
        (CLEAN, {"column": "step", "key": "id"}, "no column 'id'"),
        (CLEAN.replace("size", "step"), {"column": "step"}, "2 columns are named 'step'"),
        (CLEAN.encode("utf-16"), {"column": "step"}, "line 1: .*`encoding`"),
        (CLEAN + "1,2,3,4\n", {"column": "step"}, "line 6: the row has 4 cell"),
        (CLEAN + "oops\n1,a,2\n", {"column": "step"}, "line 6: the row has 1 cell"),
        (CLEAN + '1,"open,3\n1,a,2\n', {"column": "step"}, "line 6: the row opens a quote"),
        (CLEAN + '1,"a,3\n1,"b",2\n', {"column": "step"}, "line 6: the row opens a quote"),
        (CLEAN + "\nyear,name,count\n2024,a,1\n", {"column": "step"}, "line 7: a second table"),
        (CLEAN + "\nday,step\nMon,a\n", {"column": "step"}, "line 7: .*`skip` 6"),
        ("s,x\nopen,y\nclose\n", {"column": "s"}, "line 3: the row has 1 cell"),
        (CLEAN + ",a,1\n", {"column": "step", "key": "case"}, "line 6: the key is empty"),
    ],
)
def test_invalid_table_is_refused_with_its_cause(read_content, content, options, message):
    with pytest.raises(InputError, match=rf"data\.csv: .*{message}"):
        read_content(content, **options)


def test_long_cells_leave_the_limit_of_the_csv_module_unchanged(tmp_path):
    limit, path = csv.field_size_limit(), tmp_path / "long.csv"
    path.write_text(f'a,b\nx,"{"y" * 500_000}"\n')
    assert list(read(path, column="a")) == ["x"]
    path.write_text(f'a,b\nx,1\nx,"{"y" * 1_100_000}"\n')
    with pytest.raises(LimitError, match="line 3: a cell exceeds"):
        read(path, column="a")
    assert csv.field_size_limit() == limit
