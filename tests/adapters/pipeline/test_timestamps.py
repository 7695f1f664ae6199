import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, strategies as st

from ergocast.adapters.errors import InputError
from ergocast.adapters.pipeline import read


@pytest.fixture(scope="module")
def read_times(tmp_path_factory):
    """Read a table whose symbols are the indices of `texts`."""
    path = tmp_path_factory.mktemp("times") / "times.csv"

    def read_times(texts, **options):
        path.write_text("t,s\n" + "".join(f'"{text}",{i}\n' for i, text in enumerate(texts)))
        return read(path, column="s", time="t", **options)

    return read_times


@pytest.mark.parametrize(
    ("early", "late", "interval"),
    [
        ("9", "10", 1),
        ("-0,5", "1,25", 1.75),
        ("1700000000999", "1700000001000", 0.001),
        ("1700000000000000001", "1700000000000000002", 0),
        ("20240229", "20240301", 86400),
        ("20240229235959", "20240301000000", 1),
        ("20240229T235959Z", "20240301T000000Z", 1),
        ("2024-01-01T00:00:00.000000001", "2024-01-01T00:00:00.000000002", 0),
        ("2020-01-09 23:00", "2020-01-10T01:00", 7200),
        ("2020-01-09", "2020-01-09 01:00:00,5", 3600.5),
        ("2020-01-01 12:00+05:00", "2020-01-01 08:00Z", 3600),
        ("2024-03-01 10:00 UTC+02:00", "2024-03-01 05:00 GMT-5", 7200),
        ("2024-03-01 10:00:00 +0000 UTC", "2024-03-01 12:00:00 +0100 CET", 3600),
        ("Sun Mar 10 01:59:00 EST 2024", "Sun Mar 10 03:00:00 EDT 2024", 60),
        ("Tue, 5 Mar 2024 10:00:00 +0100", "Tue, 5 Mar 2024 10:00:00 GMT", 3600),
        ("10/Oct/2000:13:55:36 -0700", "10/Oct/2000:13:55:36 -0800", 3600),
        ("20171223-22:15:35:98", "20171223-22:15:35:104", 0.006),
        ("20171223-22:16:0:19", "20171223-22:16:0:119", 0.1),
        ("2005-06-03-15.42.50.675872", "2005-06-03-15.42.51.675872", 1),
        ("31/01/2020", "01/02/2020", 86400),
        ("1/31/2020 11:59 PM", "2/1/2020 12:00 AM", 60),
        ("31.01.20 9:05", "01.02.20 9:05", 86400),
        ("31.01.2020 23.59.00", "01.02.2020 00.00.00", 60),
        ("10:00-31/01/2024", "10:00-01/02/2024", 86400),
        ("31 May 2020", "1 June 2020", 86400),
        ("Sept. 30th, 2020 at 3pm", "October 1st, 2020 at 3pm", 86400),
        ("31-DEC-23", "01-JAN-24", 86400),
        ("12/31/76", "01/13/77", 13 * 86400),
        ("2023-12", "2024-01", 31 * 86400),
        ("Dec 2023", "Jan 2024", 31 * 86400),
        ("2023-Q4", "2024-Q1", 92 * 86400),
        ("2024 1 31 23", "2024 2 1 0", 3600),
        ("2024年1月31日", "2024年2月1日", 86400),
        ("Feb 29 23:59:59", "Mar  1 00:00:00", 1),
        ("9:59", "10:00", 60),
        ("1/31/24, 11:59\u202fPM", "2/1/24, 12:00\u202fAM", 60),
        ("31/01/2024 23h59", "01/02/2024 00h00", 60),
        ("31.01.2024, 23:59 Uhr", "01.02.2024, 00:00 Uhr", 60),
        ("Jan 31, 2024 @ 23:59:00.000", "Feb 1, 2024 @ 00:00:00.000", 60),
        ("20240131T2359", "2024-02-01T00:00:00", 60),
        ("2024-01-31 2359", "2024-02-01 0000", 60),
        ("2024-01-31t23:59:00z", "2024-02-01 01:00 (UTC+01:00)", 60),
        ("2020-W53", "2021-W01-2", 8 * 86400),
        ("31012024", "01022024", 86400),
        ("31-MAR-24 11.00.00.000000 AM", "31-MAR-24 01.00.00.000000 PM", 7200),
        ("9999-12-31 23:59:59.999998", "9999-12-31 23:59:59.999999", 0),
    ],
)
def test_column_is_ordered_and_measured(read_times, early, late, interval):
    dataset = read_times([late, early, late])
    assert list(dataset) == ["1", "0", "2"]
    assert dataset.times[1] - dataset.times[0] == pytest.approx(interval, abs=1e-6)


@given(
    st.lists(st.integers(0, 3 * 365 * 1440), min_size=2, max_size=6, unique=True),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y-%m-%d", "%d %b %y"]),
    st.sampled_from(["%H:%M", "%I:%M:%S %p"]),
)
def test_result_is_the_true_order_or_a_refusal(read_times, minutes, date_pattern, clock_pattern):
    start, pattern = datetime(2011, 1, 1, tzinfo=UTC), f"{date_pattern} {clock_pattern}"
    texts = [(start + timedelta(minutes=count)).strftime(pattern) for count in minutes]
    expected = [str(minutes.index(count)) for count in sorted(minutes)]
    assert list(read_times(texts, time_format=pattern)) == expected
    try:
        outcome = list(read_times(texts))
    except InputError as error:
        outcome = str(error)
    assert outcome == expected or "two ways" in outcome


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["01/02/2020", "02/01/2020"], {}, "two ways.*`time_format`"),
        (["Nov-23", "Dec-23", "Jan-24"], {}, "line 4: .*two ways"),
        (["999", "1,000", "1,001"], {}, "two ways.*`decimal`"),
        (["23-Nov", "24-Jan", "23-Dec"], {}, "two ways"),
        (["020224", "300124", "010224", "310124"], {}, "two ways.*%d%m%y"),
        (["2023.8", "2023.9", "2023.10", "2023.11"], {}, "two ways.*%Y.%m"),
        (["30.12", "31.12", "1.1", "2.1"], {}, "two ways.*%d.%m"),
        (["23.11.29", "23.11.30", "23.12.01", "23.12.02"], {}, "two ways.*%y.%m.%d"),
        (["13/01/2020", "01/13/2020"], {}, "cannot read the time"),
        (["01/12/2024", "01/13/2024"], {"time_format": "day-first"}, "line 3: cannot read"),
        (["2020-01-01", "9 Jan 2020"], {}, "line 3: cannot read the time '9 Jan 2020'"),
        (["2020-01-01", "2020-02-30"], {}, "line 3: cannot read"),
        (["2020-01-01", ""], {}, "line 3: the time is empty"),
        (["2020-01-01 10:00", "2020-01-01 11:00Z"], {}, "line 3: .*has a time zone"),
        (["2020-01-01 10:00 IST"], {}, "line 2: cannot read"),
        (["10:00", "2020-01-01 11:00", "12:00"], {}, "line 3: cannot read"),
        (["Mon 10:00", "Fri 09:00"], {}, "line 2: cannot read"),
        (["12/31/68", "01/13/69"], {}, "century"),
        (["Jan 1 00:00", "Dec 31 00:00", "Jan 2 00:00"], {}, "has no year"),
        (["12:00 AM", "1:00 PM"], {}, "has no date"),
        (["1700000001", "1700000000000"], {}, "line 3: .*milliseconds"),
        (["1"], {"time_format": "%Q"}, "line 2: cannot read"),
    ],
)
def test_ambiguous_or_invalid_column_is_refused(read_times, texts, options, message):
    with pytest.raises(InputError, match=message):
        read_times(texts, **options)


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (["02 01 2024", "01 02 2024"], {"time_format": "day-first"}),
        (["01/02/24", "02/01/24"], {"time_format": "month-first"}),
        (["12/01", "01/02"], {"time_format": "day-first"}),
        (["2024/01/02", "2024/02/01"], {"time_format": "day-first"}),
        (["Dec-23", "Jan-24"], {"time_format": "%b-%y"}),
        (["10:00 EDT", "09:30 EST"], {"time_format": "%H:%M %Z"}),
        (["999", "1,000"], {"decimal": "."}),
        (["Dec 31 23:59:58", "Jan  1 00:00:01"], {}),
    ],
)
def test_options_and_file_order_settle_an_ambiguity(read_times, texts, options):
    dataset = read_times(texts, **options)
    assert (list(dataset), dataset.times[0] < dataset.times[1]) == (["0", "1"], True)


def test_formats_with_the_same_order_give_the_most_regular_intervals_and_a_notice(read_times):
    dataset = read_times(["01/11/2020", "01/12/2020", "01/01/2021"])
    assert dataset.times[1] - dataset.times[0] == 30 * 86400
    assert "other intervals" in dataset.notices[0]


@pytest.mark.parametrize(
    ("pattern", "step"), [("%Y%m%d%H", timedelta(hours=1)), ("%Y%m", timedelta(31))]
)
def test_compact_hours_and_months_are_dates(read_times, pattern, step):
    start = datetime(2023, 12, 1, tzinfo=UTC)
    dataset = read_times([(start + count * step).strftime(pattern) for count in range(30)])
    assert dataset.times[:2] == (start.timestamp(), (start + step).timestamp())


@pytest.mark.parametrize(("day", "expected"), [("29", "0123"), ("30", "2031")])
def test_hour_that_daylight_saving_time_repeats_keeps_its_order(read_times, day, expected):
    texts = [f"2023-10-{day} 02:{minute}" for minute in ["20", "50", "10", "40"]]
    assert list(read_times(texts)) == list(expected)


def test_long_column_is_parsed_like_a_short_one(read_times, monkeypatch):
    texts = [
        "1969-12-31 23:59:59.999999",
        "2024-02-29",
        "2024-02-29T10:00",
        "2024-03-01 10:00:01.5",
    ]
    expected = read_times(texts).times
    monkeypatch.setattr("ergocast.adapters.pipeline.timestamps.MIN_NUMPY_LENGTH", 1)
    assert read_times(texts).times == expected
    with pytest.raises(InputError, match="line 3: cannot read"):
        read_times(["2023-02-28", "2023-02-29"])


def test_times_do_not_depend_on_the_zone_of_the_machine(read_times, monkeypatch):
    with monkeypatch.context() as context:
        context.setenv("TZ", "America/New_York")
        time.tzset()
        times = read_times(["1970-01-02"]).times, read_times(["2 Jan 1970 00:00 EST"]).times
    time.tzset()
    assert times == ((86400,), (86400 + 5 * 3600,))


def test_spreadsheet_serial_numbers_get_a_notice_and_an_option(read_times):
    assert "`time_format` excel" in read_times(["45292.5"]).notices[0]
    expected = datetime(2024, 1, 1, 12, tzinfo=UTC).timestamp()
    assert read_times(["45292.5"], time_format="excel").times == (expected,)
