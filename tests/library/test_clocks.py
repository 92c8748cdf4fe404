"""Time windows: a clock thrown ahead, groups that pool as one state, and what is dropped."""

import gc
import pickle
import time
import tracemalloc
import warnings
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamavg import Accumulator, Fading, Grouped, Last, Ledger, Within, dumps, loads, merge
from streamavg._core.loops import split_seconds, split_time
from tests.library.reference import WINDOWS, assert_close_reads, batch, one_by_one, refused
from tests.library.strategies import streams

T, MINUTE = 1_700_000_000, timedelta(minutes=1)
MAKERS = {"within": lambda **k: Within(10 * MINUTE, **k), "fading": lambda **k: Fading(MINUTE, **k)}
each_window = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
each_shape = pytest.mark.parametrize("key", [(), ("k",)], ids=["alone", "grouped"])


def new(window, key):
    return Grouped(Accumulator(window=window)) if key else Accumulator(window=window)


@each_window
@each_shape
@pytest.mark.parametrize("size", [1, 64, 10_000])
def test_a_clock_thrown_ahead_warns_once(make, key, size):
    state = new(make(), key)
    state.update(*key, 1, 1, t=T + 3600)
    with pytest.warns(RuntimeWarning, match="threw the clock ahead") as caught:  # noqa: PT031
        for start in range(0, 3_000, size):
            if size == 1:
                state.update(*key, 1, 0, t=T + start / 100)
            else:
                state.update_many(*key, [1] * size, [0] * size, t=T + start / 100)
    assert [warning.filename for warning in caught] == [__file__]


@each_window
@each_shape
def test_the_warning_comes_before_the_commit_and_needs_a_whole_run(make, key):
    state = new(make(), key)
    state.advance(T + 3600)
    state = loads(dumps(state))
    times = np.tile(np.append(np.full(999, T), T + 3600), 3)
    with warnings.catch_warnings(action="error"):
        state.update_many(*key, [1] * 3000, [1] * 3000, t=times)
        with refused(state, "1,000 samples in a row", RuntimeWarning):
            state.update_many(*key, [1] * 1000, [0] * 1000, t=T)


@each_window
@each_shape
def test_max_ahead_refuses_a_time_in_the_future(make, key):
    state, now = new(make(max_ahead=5 * MINUTE), key), time.time()
    state.update(*key, 1, 1, t=now + 200)
    with refused(state, "ahead of this machine.*max_ahead"):
        state.update(*key, 1, 1, t=now + 3600)
    with refused(state, "row 1: .*ahead of this machine"):
        state.update_many(*key, [1, 1], [1, 1], t=[now, now + 3600])
    with refused(state, "ahead of this machine.*max_ahead"):
        state.advance(now + 3600)
    for twin in (loads(dumps(state)), pickle.loads(pickle.dumps(state)), state.copy()):
        with refused(twin, "ahead of this machine.*max_ahead"):
            twin.update(*key, 1, 1, t=now + 3600)


@each_window
@each_shape
def test_states_that_differ_in_max_ahead_merge_and_keep_the_smaller(make, key):
    states = [new(make(max_ahead=ahead), key) for ahead in (None, MINUTE, 90 * MINUTE)]
    for order in (states, states[::-1]):
        total = merge(order)
        assert total == states[1]
        with refused(total, "ahead of this machine.*max_ahead"):
            total.update(*key, 1, 1, t=time.time() + 3600)


@each_shape
@pytest.mark.parametrize(
    ("window", "allowed"),
    [(Within(60 * MINUTE), 300), (Within(2 * MINUTE), 60), (Fading(4 * MINUTE), 120)],
    ids=str,
)
def test_by_default_a_time_is_at_most_five_minutes_or_half_the_window_ahead(window, allowed, key):
    state, times = new(window, key), np.full(1_000, time.time())
    times[500] += 365 * 86_400
    with refused(state, "row 500: .*max_ahead=None"):
        state.update_many(*key, [1] * 1_000, [1] * 1_000, t=times)
    with refused(state, "ahead of this machine"):
        state.update(*key, 1, 1, t=time.time() + allowed + 30)
    state.update(*key, 1, 1, t=time.time() + allowed - 1)


@each_window
@each_shape
def test_a_merge_cannot_carry_the_clock_ahead(make, key):
    state, simulation, ledger = new(make(), key), new(make(max_ahead=None), key), Ledger()
    state.update(*key, 1, 1, t=time.time())
    simulation.update(*key, 1, 1, t=time.time() + 86_400)
    ledger.put("live", state)
    for change in (
        lambda: state.__iadd__(simulation),
        lambda: simulation + state,
        lambda: ledger.put("simulation", simulation),
    ):
        with refused(state, "ahead of this machine"):
            change()
    assert ledger.total() == state
    assert (simulation + loads(dumps(simulation))).now == simulation.now


@each_window
def test_max_ahead_is_shown_pickled_and_checked(make):
    window = make(max_ahead=MINUTE)
    assert eval(repr(window)) == pickle.loads(pickle.dumps(window)) == window != make()
    with pytest.raises(TypeError, match="max_ahead must be a timedelta"):
        make(max_ahead=60)
    with pytest.raises(ValueError, match="event time"):
        Fading(100, max_ahead=MINUTE)


@each_window
@each_shape
def test_now_settings_and_reset(make, key):
    state = new(make(max_ahead=MINUTE), key)
    assert state.now is None
    state.update(*key, 1, 1, t=T)
    assert state.now == loads(dumps(state)).now == datetime.fromtimestamp(T, UTC)
    twin = type(state)(**state.settings)
    assert twin != state
    state.reset()
    assert (state, state.now) == (twin, None)


@pytest.mark.parametrize("window", [None, Last(3), Fading(2)], ids=str)
def test_settings_make_a_twin_and_there_is_no_clock(window):
    acc = Accumulator(["b", "a"], ignore=[(1, 2), 3], confusion=False, window=window)
    twin = Accumulator(**acc.settings)
    assert twin == acc
    acc.update("a", "b")
    assert acc.now is None


def test_faded_groups_pool_as_one_accumulator():
    groups = Grouped(Accumulator(window=Fading(MINUTE)))
    groups.update_many("old", ["x"] * 900, ["y"] * 900, t=0)
    groups.update_many("new", ["a"] * 100, ["a"] * 100, t=3600)
    assert groups.total().f1("macro") == pytest.approx(1)
    groups.advance(36000)
    assert groups.total().accuracy() == pytest.approx(1)
    assert groups["old"].classes == ["x", "y"]


@pytest.mark.parametrize("name", ["within", "fading-time"])
@settings(max_examples=40)
@given(streams(), st.sampled_from([1, 30, 1000]), st.sampled_from([0, 50, 10**5]), st.randoms())
def test_the_total_of_groups_is_one_accumulator(name, stream, stretch, silence, random):
    stream = [(y, p, w, t * stretch) for y, p, w, t in stream]
    acc, groups = one_by_one(stream, window=WINDOWS[name]), Grouped(new(WINDOWS[name], ()))
    for *sample, t in stream:
        groups.update(random.randrange(3), *sample, t=t)
    for state in (acc, groups):
        state.advance(silence)
    assert_close_reads(groups.total(), acc, 1e-9)


def test_a_faded_group_makes_way_oldest_first_and_only_when_needed():
    groups = Grouped(Accumulator(window=Fading(MINUTE)), max_groups=3)
    groups.update_many(["a", "b", "c"], [1] * 3, [1] * 3, t=[0, 10, 20])
    groups.update("a", 1, 1, t=30)
    with refused(groups, "max_groups=3"):
        groups.update("d", 1, 1, t=500)
    groups.advance(10_000)
    assert list(groups) == list(loads(dumps(groups))) == ["a", "b", "c"]
    with refused(groups, "true label is missing"):
        groups.update_many(["d", "e"], [1, None], [1, 1], t=10_000)
    groups.update("d", 1, 1, t=10_000)
    assert list(groups) == ["a", "c", "d"]
    groups.update_many(["c", "e"], [1, 1], [1, 1], t=10_000)
    assert {key: counts.n for key, counts in groups.items()} == {"c": 2, "d": 1, "e": 1}


@pytest.mark.parametrize("merged", [False, True])
def test_a_faded_group_leaves_when_the_new_one_brings_another_type_of_label(merged):
    groups = Grouped(Accumulator(window=Fading(MINUTE)), max_groups=2)
    new = groups.copy() if merged else groups
    groups.update_many(["a", "b"], [1, 1], [1, 1], t=[0, 1])
    new.update_many("c", ["x"], ["x"], t=10_000)
    if merged:
        groups += new
    assert list(groups) == ["b", "c"]


def test_a_new_key_at_the_limit_visits_few_faded_groups(monkeypatch):
    groups = Grouped(Accumulator(window=Fading(MINUTE)), max_groups=2_000)
    groups.update_many(np.arange(2_000), [1] * 2_000, [1] * 2_000, t=np.arange(2_000) / 4)
    kind, visits = type(groups._state.state(0)), []
    expires_at = kind.expires_at.fget
    len(groups)
    monkeypatch.setattr(kind, "expires_at", property(lambda s: visits.append(1) or expires_at(s)))
    for key in range(2_000, 2_050):
        with pytest.raises(ValueError, match="max_groups"):
            groups.update(key, 1, 1, t=500)
    for key in range(2_000, 2_050):
        groups.update(key, 1, 1, t=615)
    assert 50 <= len(visits) < 500


@pytest.mark.parametrize("way", ["update", "update_many", "merge"])
def test_max_classes_counts_what_stays_in_the_window(way):
    acc = Accumulator(window=Within(MINUTE), max_classes=2)
    acc.update("a", "b", t=0)
    with refused(acc, "max_classes"):
        acc.update("c", "d", t=30)
    if way == "merge":
        acc += batch(["c"], ["d"], t=100, **acc.settings)
    else:
        getattr(acc, way)(*(("c", "d") if way == "update" else (["c"], ["d"])), t=100)
    assert (acc.n, acc.classes) == (1, ["c", "d"])
    acc.advance(200)
    assert acc.n == 0


@pytest.mark.parametrize("others", [0, 200])
def test_a_ledger_keeps_nothing_of_a_source_that_started_again(others):
    ledger = Ledger()
    for source in range(others):
        ledger.put(source, batch([0], [0]))
    tracemalloc.start()
    try:
        for run in range(10):
            labels = np.arange(5_000) + 5_000 * run
            ledger.put("worker", batch(labels, labels), seq=run)
        del ledger["worker"]
        ledger.put("worker", batch([0], [0]))
        del labels
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < 200_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("grouped", [False, True])
def test_a_ledger_takes_the_same_faded_rows_again_in_another_order(grouped):
    random = np.random.default_rng(0)
    keys, y, p = random.integers(4, size=(3, 600))
    w, t = random.random(600), np.sort(random.random(600)) * 2000

    def counted(shards, w=w):
        states = [new(Fading(MINUTE), grouped) for _ in shards]
        for state, rows in zip(states, shards, strict=True):
            state.update_many(*[keys[rows]] * grouped, y[rows], p[rows], w[rows], t=t[rows])
        return merge(states)

    ledger, rows = Ledger(), np.arange(600)
    first, again = counted([rows]), counted(np.array_split(rows, 7)[::-1])
    assert first != again
    ledger.put("batch", first)
    ledger.put("batch", again)
    assert ledger.total() == first
    with pytest.raises(ValueError, match="a different state"):
        ledger.put("batch", counted([rows], w * 1.0001))


def test_seconds_are_split_to_the_nearest_microsecond_alone_and_in_a_column():
    rng = np.random.default_rng(0)
    halves = (rng.integers(-(10**7), 10**7, 300) + 0.5) / 1e6
    seconds = np.concatenate([rng.uniform(-6e10, 7e9, 700), halves, [0, -1, 0.5, -1e-300, 1.5]])
    micros, rest = split_seconds(seconds)
    for second, whole, part in zip(seconds.tolist(), micros.tolist(), rest.tolist(), strict=True):
        assert split_time(second) == (whole, part)
        assert abs(part) <= 0.5 + 1e-9
        assert abs(Fraction(second) * 10**6 - whole - Fraction(part)) < 1e-9
    for row in range(5):
        for bad in (np.nan, np.inf, -1e11, 1e10):
            assert split_seconds(np.where(np.arange(5) == row, bad, 1.0)) is None
