import pandas as pd
import pytest

import ergocast as ec
from ergocast.adapters.pipeline import InputSchema, ReadOptions
from ergocast.adapters.storage.model_file import ModelFile
from ergocast.adapters.workflows.forecasting import forecast_next
from ergocast.adapters.workflows.inputs import merge_options, resolve_inputs

COLUMNS = {"column": "step", "key": "id", "time": "when", "complete": True, "ignore_case": True}
CSV_DETAILS = {"encoding": "latin-1", "decimal": ",", "time_format": "day-first"}


def create_model(file_format, **options):
    schema = InputSchema(format=file_format, suffix_format=file_format)
    return ModelFile(ec.start(), ReadOptions(**options), schema)


@pytest.mark.parametrize(
    ("source", "given", "expected"),
    [
        ("new.csv", {}, COLUMNS | CSV_DETAILS),
        ("new.csv.2.gz", {"column": None, "ends": ()}, COLUMNS | CSV_DETAILS),
        ("-", {"key": "user"}, COLUMNS | CSV_DETAILS | {"key": "user"}),
        ("-", {"ends": ["x"]}, COLUMNS | CSV_DETAILS | {"complete": None, "ends": ["x"]}),
        ("new.jsonl", {}, COLUMNS),
        (pd.DataFrame(), {}, COLUMNS),
        ("-", {"format": "parquet"}, COLUMNS | {"format": "parquet"}),
        ("new.txt", {"column": "other"}, COLUMNS | {"column": "other"}),
        ("new.txt", {}, {"ignore_case": True}),
        ("new.txt", {"traces": True}, {"ignore_case": True, "traces": True}),
    ],
)
def test_saved_options_hold_where_they_apply(source, given, expected):
    model = create_model("csv", skip=2, bins=3, fold="fold", **COLUMNS, **CSV_DETAILS)
    assert merge_options(model, given, [source]) == ReadOptions(**expected)


@pytest.mark.parametrize(
    ("saved", "given"),
    [
        ({"traces": True, "split": "chars"}, {"column": "step"}),
        ({"format": "text"}, {"column": "step"}),
        ({"key_pattern": "(x)"}, {"key": "id"}),
        ({"as_is": True}, {"numeric": True}),
        ({"ends": ["x"]}, {"complete": False}),
    ],
)
def test_a_given_option_displaces_the_saved_ones_that_it_conflicts_with(saved, given):
    assert merge_options(create_model("text", **saved), given, ["-"]) == ReadOptions(**given)


def test_an_unknown_option_is_refused():
    with pytest.raises(ec.SettingError, match="colunm"):
        resolve_inputs("new.csv", colunm="step")


def test_a_workflow_takes_a_data_frame_and_a_model_in_memory():
    model = ModelFile(ec.fold("ab"), ReadOptions(column="step"))
    inputs = resolve_inputs(
        pd.DataFrame({"n": 0, "step": list("aba")}), model=model, continues=True
    )
    assert forecast_next(inputs).estimate.state == ec.fold("ababa")
