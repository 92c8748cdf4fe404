"""A time with no zone is in UTC, so one that was read from the wall clock is refused."""

import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamavg import Accumulator, Within
from tests.library.reference import batch, refused

pytestmark = pytest.mark.filterwarnings("error")


HOUR = Within(timedelta(hours=1))
TIMES = [
    lambda t: t,
    pd.Timestamp,
    np.datetime64,
    lambda t: [t],
    lambda t: [np.datetime64(t)],
    lambda t: np.array([t], "M8[us]"),
    lambda t: pd.Series([t]),
    lambda t: pl.Series([t]),
    lambda t: pa.array([t]),
]


@pytest.fixture(params=["EST5", "IST-5:30"])
def _away_from_utc(request, monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("the zone cannot be set here")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("_away_from_utc")
@pytest.mark.parametrize("make", TIMES)
def test_the_wall_clock_is_refused(make):
    acc = Accumulator(window=HOUR)
    with refused(acc, r"datetime.now\(UTC\)"):
        acc.update_many([1], [1], t=make(datetime.now()))
    acc.update_many([1], [1], t=make(datetime.now(UTC).replace(tzinfo=None)))
    acc.update(1, 1, t=datetime.now(UTC))
    acc.advance(time.time())
    assert acc.n == 2


@pytest.mark.usefixtures("_away_from_utc")
def test_one_sample_and_the_clock():
    acc = Accumulator(window=HOUR)
    with refused(acc, "local time"):
        acc.update(1, 1, t=datetime.now())
    with refused(acc, "local time"):
        acc.advance(datetime.now())


@pytest.mark.usefixtures("_away_from_utc")
@pytest.mark.parametrize("make", [list, pd.Series, pl.Series, pa.array])
def test_times_that_only_pass_the_wall_clock_or_have_a_zone(make):
    now, window = datetime.now(), Within(timedelta(days=1), max_ahead=None)
    assert batch([1, 1], [1, 1], t=make([now, now + timedelta(hours=2)]), window=window).n == 2
    assert batch([1], [1], t=make([now.replace(tzinfo=UTC)]), window=window).n == 1
