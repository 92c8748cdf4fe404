"""`Last` and `Within`, and the rules about `t` that all windows share."""

import math
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamavg import Accumulator, Fading, Grouped, Last, Within, dumps, loads
from tests.library.reference import SECOND, WINDOWS, at, batch, in_one_batch, one_by_one, refused

both_ways = pytest.mark.parametrize("count", [one_by_one, in_one_batch])
timed = pytest.mark.parametrize("window", [Within(10 * SECOND), Fading(SECOND)], ids=type)


def events(*times):
    """A hit at each time, whose class is its position."""
    return [(i, i, 1, t) for i, t in enumerate(times)]


@both_ways
def test_a_weightless_sample_takes_a_place_in_last_and_an_ignored_one_none(count):
    acc = count([(1, 1, 1), (2, 2, 1), (3, None, 0), (0, 4, 1)], window=Last(2), ignore=0)
    assert (acc.n, acc.abstained, acc.classes) == (2, 1, [2])


def test_a_huge_last_takes_memory_as_it_fills():
    assert loads(dumps(batch([1], [1], window=Last(2**62)))).n == 1


def test_ten_million_weighted_updates_leave_no_residue():
    random, acc = np.random.default_rng(0), Accumulator(window=Last(100_000))
    y, p = random.integers(10, size=(2, 50_000))
    for _ in range(200):
        acc.update_many(y, p, random.random(50_000) * 10.0 ** random.integers(-6, 7))
    acc.update_many(y * 0, y * 0)
    acc.update_many(y * 0, y * 0)
    assert acc.counts() == batch([0] * 100_000, [0] * 100_000).counts()
    assert (acc.f1("macro"), acc.total_weight) == (1, 100_000)


@both_ways
@pytest.mark.parametrize("start", [0, -20, 1_700_000_000])
def test_buckets_are_aligned_to_the_epoch(start, count):
    window = Within(10 * SECOND, 5 * SECOND)
    times = [start + t for t in (4.999999, 5, 9.999999, 14.999999)]
    acc = count(events(*times), window=window)
    assert acc.classes == [1, 2, 3]
    acc.advance(start + 15)
    assert acc.classes == [3]


@both_ways
@pytest.mark.parametrize("micros", [1, 59, 61, 10**6, 10**7 + 1, 86_400 * 10**6 * 365])
def test_there_are_exactly_60_buckets_by_default(micros, count):
    period, epoch = timedelta(microseconds=micros), datetime(1970, 1, 1)
    offsets = sorted({micros * i // 97 for i in range(200)})
    acc = count(
        events(*(epoch + timedelta(microseconds=m) for m in offsets)), window=Within(period)
    )
    buckets = [offset * 60 // micros for offset in offsets]
    assert acc.classes == [i for i, bucket in enumerate(buckets) if bucket > buckets[-1] - 60]
    assert loads(dumps(acc)) == acc


def test_memory_follows_the_buckets_and_not_the_events():
    t = np.linspace(0, 30, 100_000)
    assert len(dumps(batch(t * 0, t * 0, t=t, window=Within(10 * SECOND, SECOND)))) < 3_000


@both_ways
def test_late_is_counted_but_neither_stored_nor_compared(count):
    window = Within(10 * SECOND, SECOND)
    acc = count(events(1, 100, 91, 90, 1), window=window)
    assert (acc.classes, acc.late, loads(dumps(acc)).late) == ([1, 2], 2, 0)
    assert acc == count([(2, 2, 1, 91), (1, 1, 1, 100)], window=window)
    acc.reset()
    assert (acc.late, acc) == (0, Accumulator(window=window))


def test_a_late_sample_is_still_checked():
    acc = batch([1], [1], t=100, window=Within(SECOND))
    with refused(acc, "update_scores"):
        acc.update(1, 0.5, t=0)
    with refused(acc, "row 1: the true label is missing"):
        acc.update_many([1, None], [1, 1], t=[100, 0])


@both_ways
def test_an_ignored_sample_moves_the_clock(count):
    assert count(events(100, 0), window=Within(SECOND), ignore=0).n == 0
    assert count(events(2, 0), window=Fading(SECOND), ignore=0).total_weight == 0.25


def test_advance_moves_the_clock_forward_only():
    acc = batch([1], [1], t=0, window=Within(10 * SECOND))
    acc.advance(-100)
    acc.advance(9)
    assert acc.f1("macro") == 1
    acc.advance(10)
    acc.advance(0)
    acc.update(1, 1, t=0)
    assert (acc.n, acc.late, acc.classes, acc.f1("macro")) == (0, 1, [], 0)


def test_the_later_clock_wins_a_merge():
    window = Within(10 * SECOND, SECOND)
    a, b = in_one_batch(events(0, 6), window=window), Accumulator(window=window)
    b.advance(12)
    assert a + b == b + a
    assert (a + b).classes == [1]


@both_ways
@pytest.mark.parametrize(
    "window", [Within(SECOND, SECOND / 10**6), Fading(SECOND / 10**6)], ids=type
)
def test_a_jump_of_ten_years_does_not_walk_through_them(window, count):
    """There are 3e14 steps in between, so a walk would never end."""
    acc = count(events(datetime(2010, 1, 1), datetime(2020, 1, 1)), window=window)
    assert (acc.classes, acc.total_weight) == ([1], 1)


@timed
def test_every_spelling_of_a_time(window):
    moment = datetime(2024, 5, 1, 12)
    seconds = moment.replace(tzinfo=UTC).timestamp()
    spellings = [pd.Timestamp(moment, tz="UTC").tz_convert("Asia/Tokyo"), seconds, int(seconds)]
    spellings += [np.datetime64(moment, "h"), np.array(np.datetime64(moment)), np.int64(seconds)]
    for t in spellings:
        assert one_by_one(events(t), window=window) == batch([0], [0], t=moment, window=window)
        assert batch([0], [0], t=t, window=window) == batch([0], [0], t=moment, window=window)


@timed
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    ("t", "error", "message"),
    [
        (None, ValueError, "t is missing"),
        (math.nan, ValueError, "t is missing"),
        (pd.NaT, ValueError, "t is missing"),
        (np.datetime64("NaT", "ns"), ValueError, "t is missing"),
        (1_700_000_000_000, ValueError, "milliseconds"),
        (1.7e18, ValueError, "milliseconds"),
        (10**30, ValueError, "milliseconds"),
        (math.inf, ValueError, "past the year 2200"),
        (-1e12, ValueError, "before the year 1"),
        (datetime(2201, 1, 1), ValueError, "past the year 2200"),
        (np.datetime64("2500", "Y"), ValueError, "past the year 2200"),
        ("2024-01-01", TypeError, "must be a datetime"),
        (date(2201, 1, 1), ValueError, "past the year 2200"),
        (SECOND, TypeError, "must be a datetime"),
        (True, TypeError, "must be a datetime"),
    ],
    ids=repr,
)
def test_bad_times(t, error, message, window, grouped):
    state, key = Accumulator(window=window), ["key"][:grouped]
    state = Grouped(state) if grouped else state
    state.update(*key, 1, 1, t=0)
    for change in (
        lambda: state.update(*key, 1, 1, t=t),
        lambda: state.update_many(*key, [1], [1], t=t),
        lambda: state.update_many(*key, [1, 1], [1, 1], t=[50, t]),
        lambda: state.update_many(*key, [1], [1], t=np.array([t])),
        lambda: state.update_scores(*key, [1], [[0, 1]], t=t),
        lambda: state.advance(t),
    ):
        with refused(state, message, error):
            change()


@timed
def test_times_must_line_up_and_a_bad_one_names_its_row(window):
    acc = Accumulator(window=window)
    acc.update_many([], [])
    with refused(acc, "2 rows but t has 1"):
        acc.update_many([1, 1], [1, 1], t=[0])
    with refused(acc, "t is missing"):
        acc.update_many(np.arange(2), np.arange(2))
    for t in ([0, None], np.array([0, math.nan]), np.array([0, "NaT"], "M8[s]")):
        with refused(acc, "row 1: t is missing"):
            acc.update_many([1, 1], [1, 1], t=t)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("window", [None, Last(2), Fading(2)], ids=repr)
def test_a_time_that_no_window_uses(window, grouped):
    state, key = Accumulator(window=window), ["key"][:grouped]
    state = Grouped(state) if grouped else state
    for change in (
        lambda: state.update(*key, 1, 1, t=0),
        lambda: state.update_many(*key, np.arange(2), np.arange(2), t=0),
        lambda: state.advance(0),
    ):
        with refused(state, "no time window uses it"):
            change()


@pytest.mark.parametrize(
    ("kind", "arguments", "error", "message"),
    [
        (Last, [0], ValueError, "above zero"),
        (Last, [-1], ValueError, "above zero"),
        (Last, [2.5], TypeError, "whole number"),
        (Last, [True], TypeError, "whole number"),
        (Within, [0 * SECOND], ValueError, "above zero"),
        (Within, [SECOND, -SECOND], ValueError, "above zero"),
        (Within, [60], TypeError, "timedelta"),
        (Within, [10 * SECOND, 3 * SECOND], ValueError, "multiple of step"),
        (Within, [SECOND, 2 * SECOND], ValueError, "multiple of step"),
        (Fading, [0], ValueError, "above zero"),
        (Fading, [-SECOND], ValueError, "above zero"),
        (Fading, [math.nan], ValueError, "finite"),
        (Fading, [math.inf], ValueError, "finite"),
        (Fading, ["1h"], TypeError, "number of samples or a timedelta"),
    ],
)
def test_bad_windows(kind, arguments, error, message):
    with pytest.raises(error, match=message):
        kind(*arguments)


def test_windows_are_values():
    assert Within(pd.Timedelta("1min")) == Within(np.timedelta64(1, "m"), SECOND)
    assert len({Last(2), Last(np.int8(2)), Fading(2), Fading(2.0), Fading(2 * SECOND)}) == 3


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_reset_rewinds_the_clock(window):
    acc = batch([1], [2], **at(window, 100), window=window)
    acc.reset()
    acc.update(3, 3, **at(window, 0))
    assert acc == batch([3], [3], **at(window, 0), window=window)


@pytest.mark.parametrize(
    "make",
    [
        list,
        pa.array,
        pl.Series,
        lambda days: pa.array(days).to_pandas(),
        lambda d: list(pa.array(d)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_date_is_its_midnight(make):
    window, days = Within(timedelta(days=2)), [1, 4, 3]
    expected = batch(days, days, t=[datetime(2024, 3, day) for day in days], window=window)
    assert (
        batch(days, days, t=make([date(2024, 3, day) for day in days]), window=window) == expected
    )
    expected.advance(date(2024, 3, 5))
    assert expected.classes == [4]


def test_weights_leave_no_residue_in_a_window():
    samples = zip("aabb", "bbbb", [0.1, 0.2, 1, 1], strict=True)
    acc = one_by_one(samples, window=Last(2))
    assert (acc.f1("macro"), acc.classes) == (1, ["b"])


def test_last_counts_samples_and_not_calls():
    acc = batch([0, 1, 2, 3, 4], [0, 1, 2, 3, 4], window=Last(3))
    assert (acc.n, acc.classes) == (3, [2, 3, 4])


def test_an_event_older_than_the_window():
    acc = one_by_one([(1, 1, 1, 100), (1, 0, 1, 1)], window=Within(10 * SECOND))
    assert (acc.accuracy(), acc.late) == (1, 1)
