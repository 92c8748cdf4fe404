"""States with units: each fold holds what a plain state of its rows would."""

import pickle

import numpy as np
import pytest

from streamavg import Accumulator, Grouped, Last, Ledger, ScoreAccumulator, Within, dumps, loads
from streamavg._inputs.units import read_units
from streamavg._state.history import history_of
from tests.library.reference import SECOND, at, refused

RANDOM = np.random.default_rng(0)
UNIT, KEY, Y = RANDOM.integers([[40], [3], [2]], size=(3, 300))
T, SCORE = RANDOM.random(300) * 15, RANDOM.random(300)
OUTPUTS = {Accumulator: (SCORE > 0.5).astype(int), ScoreAccumulator: SCORE}
each_family = pytest.mark.parametrize("kind", OUTPUTS)
each_window = pytest.mark.parametrize("window", [None, Within(10 * SECOND, SECOND)], ids=str)


def counted(kind, window, rows, grouped=False, units=True, ids=UNIT):
    state = kind(window=window, units=units)
    state = Grouped(state) if grouped else state
    columns = [column[rows] for column in (KEY, Y, OUTPUTS[kind])][not grouped :]
    options = {"unit": ids[rows]} if units and ids is not None else {}
    state.update_many(*columns, **options, **at(window, T[rows]))
    if window:
        state.advance(T.max())
    return state


@each_family
@each_window
def test_each_fold_holds_its_units(kind, window):
    state, every = counted(kind, window, slice(None)), np.arange(300)
    assert state.metrics() == counted(kind, window, every, units=False).metrics()
    groups, folds = counted(kind, window, every, grouped=True), read_units(UNIT, 300).folds
    restored = pickle.loads(pickle.dumps(state.counts()))
    for snapshot, rows in (
        (state.counts(), every),
        (restored, every),
        (groups.total(), every),
        (sum(groups.values()), every),
        (groups[1], every[KEY == 1]),
        *([(sum(state.periods().values()), every)] if window else []),
    ):
        own = {f: counted(kind, window, rows[folds[rows] == f], units=False) for f in range(32)}
        assert history_of(snapshot).folds == {f: s.counts() for f, s in own.items() if s.n}


@each_family
@each_window
@pytest.mark.parametrize("grouped", [False, True])
def test_any_split_gives_the_same_bytes(kind, window, grouped):
    whole, ledger = counted(kind, window, slice(None), grouped), Ledger()
    singly = type(whole)(**whole.settings)
    for source, rows in enumerate(np.array_split(np.random.default_rng(1).permutation(300), 3)):
        ledger.put(source, counted(kind, window, rows, grouped))
        for i in rows:
            sample = (KEY[i], Y[i], OUTPUTS[kind][i])[not grouped :]
            singly.update(*sample, unit=UNIT[i], **at(window, T[i]))
    assert dumps(loads(dumps(ledger)).total()) == dumps(singly) == dumps(whole)


@each_family
def test_rows_with_no_id_are_numbered_however_they_come(kind):
    state = loads(dumps(counted(kind, None, slice(100), ids=None)))
    state.update(Y[100], OUTPUTS[kind][100])
    state.update_many(Y[101:], OUTPUTS[kind][101:])
    assert state == counted(kind, None, slice(None), ids=None)
    assert len(history_of(state.counts()).folds) == 32


def test_a_flattened_row_is_one_unit():
    state, plain = Accumulator(units=True), Accumulator()
    for each in (state, plain):
        each.update_many(np.ones((1, 99), int), np.ones((1, 99), int), flatten=True)
    assert [fold.n for fold in history_of(state.counts()).folds.values()] == [99]
    for twin in (loads(dumps(plain)), Accumulator() + plain, plain.counts() + plain.counts()):
        assert history_of(twin.counts()).flattened
    plain.reset()
    plain.update_many([[1], [0]], [[1], [1]], flatten=True)
    assert not history_of(plain.counts()).flattened


@each_family
@pytest.mark.parametrize("ids", [UNIT, None], ids=["ids", "no ids"])
def test_revert(kind, ids):
    state = counted(kind, None, slice(None), ids=ids)
    for i in range(299, 289, -1):
        state.revert(Y[i], OUTPUTS[kind][i], unit=None if ids is None else ids[i])
    assert state == counted(kind, None, slice(290), ids=ids)


@each_family
def test_a_read_after_each_sample_does_not_add_up_the_folds_again(kind):
    state, plain = counted(kind, None, slice(9)), counted(kind, None, slice(9), units=False)
    total = state._store
    for i in range(9, 60):
        state.update(Y[i], OUTPUTS[kind][i], i % 3, unit=UNIT[i])
        plain.update(Y[i], OUTPUTS[kind][i], i % 3)
        assert (state.n, state.metrics()) == (plain.n, plain.metrics())
    assert state._store is total


@each_family
def test_what_is_refused(kind):
    state, named = (counted(kind, None, slice(9), ids=ids) for ids in (UNIT, UNIT.astype(str)))
    for change, message in (
        (lambda: state.update(1, 1, unit="7"), "two types"),
        (lambda: state.__iadd__(named), "two types"),
        (lambda: state.counts() + named.counts(), "two types"),
        (lambda: state.update_many([1, 1], [1, 1], unit=[1, None]), "row 1: .*missing"),
        (lambda: state + kind(), "units"),
        (lambda: kind().update(1, 1, unit=7), "units=True"),
        (lambda: Grouped(kind()).update_many("a", [1], [1], unit=7), "units=True"),
        (lambda: kind(units=True, window=Last(5)), "no window but Within"),
    ):
        with refused(state, message):
            change()


def test_a_difference_of_snapshots_keeps_its_folds():
    earlier, later, rest = (
        counted(Accumulator, None, slice(*s)) for s in ((99,), (300,), (99, 300))
    )
    assert history_of(later.counts() - earlier.counts()).folds == history_of(rest.counts()).folds


@pytest.mark.parametrize("window", [Last(4), Within(4 * SECOND, SECOND)], ids=str)
@pytest.mark.parametrize("grouped", [False, True])
def test_snapshots_do_not_subtract_once_samples_have_left(window, grouped):
    state, snapshots = Accumulator(window=window), []
    state = Grouped(state) if grouped else state
    for t in range(5):
        for _ in range(1 + (t == 4)):
            state.update(*["k"][:grouped], 1, 1, **at(window, t))
        snapshots.append(pickle.loads(pickle.dumps(state.total() if grouped else state.counts())))
    assert (snapshots[3] - snapshots[0]).n == 3
    with pytest.raises(ValueError, match="have left the window"):
        snapshots[4] - snapshots[0]


def test_decisions_from_a_window_of_scores_subtract_until_it_is_full():
    state = ScoreAccumulator(window=Last(3))
    state.update(1, 0.9)
    earlier = state.at(0.5)
    state.update(0, 0.9)
    assert (state.at(0.5) - earlier).n == 1
    state.update_many([1, 1], [0.9, 0.9])
    with pytest.raises(ValueError, match="have left the window"):
        state.at(0.5) - earlier
