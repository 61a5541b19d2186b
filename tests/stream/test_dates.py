from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from streamshift.stream.dates import parse_dates

TIMES = [datetime(2024, 1, 30, 9, 5) + timedelta(hours=7 * step) for step in range(12)]


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y/%m/%d %H:%M:%S",
        "%d/%m/%Y %H:%M",
        "%d.%m.%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %H:%M",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S PDT %Y",
        "%A, %B %dth %Y at %I:%M %p",
        "%d%b%Y:%H:%M:%S",
        "%H:%M %d/%m/%Y",
        "%Y%m%dT%H%M%S",
    ],
)
def test_files_and_frames_read_each_spelling(column, pattern):
    texts = [time.strftime(pattern) for time in TIMES]
    assert column(*texts) == ("date", TIMES)
    assert parse_dates(texts, "v").tolist() == TIMES


def test_offsets_fractions_and_missing_values():
    texts = ["2024-01-01T00:30:00.25+02:00", "2024-01-01 24:00", None, np.nan, "NA"]
    dates = parse_dates(np.array(texts, dtype=object), "when")
    expected = [datetime(2023, 12, 31, 22, 30, 0, 250_000), datetime(2024, 1, 2)]
    assert dates["utc"].tolist() == [*expected, None, None, None]
    assert dates["local"][0] == datetime(2024, 1, 1, 0, 30, 0, 250_000)


def test_one_late_date_settles_the_order(column):
    _, dates = column(*["01/02/2024"] * 9000, "01/13/2024")
    assert dates[0] == datetime(2024, 1, 2)


@pytest.mark.parametrize(("pattern", "order"), [("%d/%m/%Y", "day"), ("%m/%d/%Y", "month")])
@pytest.mark.parametrize(
    "dates",
    [
        [datetime(2024, 3, day) for day in range(1, 6)],
        [datetime(year, month, 1) for year in (2023, 2024) for month in range(1, 13)],
    ],
    ids=["daily", "monthly"],
)
def test_the_smoother_order_is_taken_and_announced(read, dates, pattern, order):
    texts = [date.strftime(pattern) for date in dates]
    source = read("\n".join(["when", *texts]))
    assert [x["when"] for x, _ in source] == dates
    assert f"read {order} first, because" in source.notes[0]
    with pytest.warns(UserWarning, match=f"read {order} first"):
        assert parse_dates(texts, "when").tolist() == dates


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/02/2024 10:00", "01/02/2024 11:00"], "'v' are ambiguous"),
        (["2024-02-28", "2024-02-29", "2024-02-30"], "'2024-02-30' in row 3"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "'01/15/2024' in row 3"),
        (["2024-01-01", "2024-01-02", "soon"], "'soon' in row 3"),
    ],
)
def test_files_and_frames_refuse_alike(column, texts, message):
    with pytest.raises(ValueError, match=message):
        column(*texts)
    with pytest.raises(ValueError, match=message):
        parse_dates(texts, "v")


@pytest.mark.parametrize("pattern", ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y"])
def test_a_month_is_a_date(column, pattern):
    months = [datetime(2005, month, 1) for month in range(1, 13)]
    assert column(*(month.strftime(pattern) for month in months)) == ("date", months)


def test_the_order_can_be_given(column):
    assert column("01/02/2024", dates="day-first")[1] == [datetime(2024, 2, 1)]
    assert column("01/02/2024", dates="month-first")[1] == [datetime(2024, 1, 2)]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_date_and_a_time_of_day_are_one_time(read, name):
    frame = pd.DataFrame({"day": TIMES, "kg": 1, "clock": TIMES})
    frame = frame.assign(
        day=frame.day.dt.strftime("%d/%m/%Y"), clock=frame.clock.dt.strftime("%H:%M")
    )
    text = (
        frame.to_csv(index=False)
        if name == "a.csv"
        else frame.to_json(orient="records", lines=True)
    )
    assert [x for x, _ in read(text, name=name)] == [{"day": time, "kg": 1} for time in TIMES]
    assert read(text, name=name, ignore="day").columns == {"kg": "number", "clock": "number"}


def test_compact_days_and_dotted_times(read):
    text = "day;clock;n\n" + "".join(f"{time:%Y%m%d;%H.%M.%S};20241301\n" for time in TIMES)
    assert [x for x, _ in read(text)] == [{"day": time, "n": 20241301} for time in TIMES]
