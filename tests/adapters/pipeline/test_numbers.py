import pytest

from ergocast import GAP
from ergocast.adapters.errors import InputError
from ergocast.adapters.pipeline import ReadOptions, infer_schema, read


def read_numbers(tmp_path, texts, **options):
    path = tmp_path / "amounts.csv"
    path.write_text("n;v\n" + "".join(f"1;{text}\n" for text in texts), encoding="utf-8")
    return list(read(path, column="v", numeric=True, **options))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["+1,50 €", "-1\xa0002,50\xa0€"], [1.5, -1002.5]),
        (["EUR 1,50", "EUR -2,50"], [1.5, -2.5]),
        (["$1.50", "($3.00)", "$(4.00)", "$ -"], [1.5, -3, -4, GAP]),
        (["1,20,000.50", "950.5"], [120000.5, 950.5]),
        (["1.5", "#DIV/0!", "."], [1.5, GAP, GAP]),
        (["1.200", "0"], [1.2, 0]),
    ],
)
def test_amounts_are_read_as_written(tmp_path, texts, expected):
    assert read_numbers(tmp_path, texts) == expected


def test_point_that_may_separate_thousands_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 3: '1\.200' .*`decimal`"):
        read_numbers(tmp_path, ["950", "1.200"])
    with pytest.raises(InputError, match=r"'1\.200' .*`decimal`"):
        infer_schema([tmp_path / "amounts.csv"], ReadOptions(column="v", numeric=True))
    assert read_numbers(tmp_path, ["950", "1.200"], decimal=",") == [950, 1200]
