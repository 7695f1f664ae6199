import csv
import json
import math

import pytest
from hypothesis import given, strategies as st

import ergocast as ec
from ergocast.adapters.records import (
    encode_csv_row,
    encode_json_line,
    index_by_label,
    label_probabilities,
)


@given(st.text())
def test_json_round_trips_on_one_printable_line(text):
    line = encode_json_line({text: [text]}).decode()
    assert json.loads(line) == {text: [text]}
    assert line[:-1].isprintable()


def test_json_has_no_lone_surrogate_or_infinity():
    line = encode_json_line({"\ud800": ("a\udfff", math.inf)})
    assert json.loads(line) == {"\\ud800": ["a\\udfff", None]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [("=1+1", "'=1+1"), (" @x", "' @x"), ("-inf", "'-inf"), ("-1.5", "-1.5"), ("a,\n", "a,\\n")],
)
def test_csv_cells_stay_text(text, expected):
    assert list(csv.reader([encode_csv_row(text, -1, None).decode()])) == [[expected, "-1", ""]]


def test_symbols_with_one_label():
    assert label_probabilities([(7, 0.25), ("7", 0.5), (ec.END, 0.25)]) == {
        "7": 0.75,
        "<END>": 0.25,
    }
    assert index_by_label(["7", 7, 8]) == {"7": "7", "8": 8}
