import datetime
from zoneinfo import ZoneInfo

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamshift._engine import dates

# The clocks go back at the fourth, so the hour from 2 to 3 comes twice.
UTC = pd.date_range("2024-10-26 22:20:00.5", periods=6, freq="h", tz="UTC")
LOCAL = pd.Series([*UTC.tz_convert(ZoneInfo("Europe/Berlin")), pd.NaT])


@pytest.mark.parametrize("kind", [pd.Series, pl.from_pandas, pa.chunked_array, "objects"])
def test_features_follow_the_local_clock_and_order_follows_utc(kind):
    if kind == "objects":
        column = np.fromiter((each.to_pydatetime() for each in LOCAL), object)
    else:
        column = dates.of_series(nw.from_native(kind(LOCAL), series_only=True))
    assert dates.holds_dates(column)
    features = dates.calendar("at", column)
    np.testing.assert_equal(features["at.hour"] // 1, [0, 1, 2, 2, 3, 4, np.nan])
    np.testing.assert_equal(features["at.weekday"], [6] * 6 + [np.nan])
    assert {*np.diff(dates.on_clock(dates.as_dates("at", column))[:-1])} == {3600e6}


@pytest.mark.parametrize(
    "date",
    [
        LOCAL[3],
        LOCAL[3].to_pydatetime(),
        datetime.date(1931, 5, 4),
        datetime.datetime(2500, 1, 2, 3, 4, 5, 7),
        np.datetime64("1969-12-31T23:59:59.999999999"),
    ],
)
def test_one_date_gives_the_bits_of_a_column(date):
    column = dates.calendar("at", np.fromiter([date], object))
    assert dates.calendar_of("at", date) == {name: each[0] for name, each in column.items()}
