"""`periods`: the history inside a `Within` window."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from streamavg import Accumulator, Fading, Grouped, Within, dumps, loads
from tests.library.reference import batch

HOUR = timedelta(hours=1)
RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(RANDOM.integers(3, size=(500, 3)), columns=["key", "y", "p"]).assign(
    t=pd.Timestamp("2026-03-01", tz=UTC) + pd.to_timedelta(RANDOM.integers(200_000, size=500), "s")
)
WINDOW = Within(timedelta(days=30), step=HOUR)


def by_pandas(rows, every):
    return [
        (start, batch(part.y, part.p).counts())
        for start, part in rows.groupby(rows.t.dt.floor(every or HOUR))
    ]


@pytest.mark.parametrize("every", [None, HOUR, 7 * HOUR, 24 * HOUR], ids=str)
def test_periods_are_those_of_pandas(every):
    acc, groups = (
        batch(ROWS.y, ROWS.p, t=ROWS.t, window=WINDOW),
        Grouped(Accumulator(window=WINDOW)),
    )
    groups.update_many(ROWS.key, ROWS.y, ROWS.p, t=ROWS.t)
    for state in (acc, loads(dumps(acc)), groups):
        assert list(state.periods(every=every).items()) == by_pandas(ROWS, every)
    assert list(groups.periods(0, every=every).items()) == by_pandas(ROWS[ROWS.key == 0], every)


def test_periods_leave_with_the_window():
    groups = Grouped(Accumulator(window=Within(2 * HOUR, HOUR)))
    assert groups.periods() == {}
    groups.update_many(["a", "a", "b"], [1, 1, 1], [1, 1, 1], t=[0, 3600, 7200])
    assert list(groups.periods("a")) == [datetime(1970, 1, 1, 1, tzinfo=UTC)]
    with pytest.raises(KeyError):
        groups.periods("c")


def test_what_periods_refuses():
    for window in (None, Fading(HOUR)):
        with pytest.raises(ValueError, match="Within"):
            Accumulator(window=window).periods()
    with pytest.raises(ValueError, match=r"multiple of the window's step \(1:00:00\)"):
        Accumulator(window=WINDOW).periods(every=HOUR * 1.5)
    with pytest.raises(TypeError, match="every must be a timedelta"):
        Accumulator(window=WINDOW).periods(every=3600)
