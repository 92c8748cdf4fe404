"""`LabelJoiner`, against a plain account of what it should do."""

import gc
import math
import pickle
import signal
import time
import tracemalloc
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamavg import (
    Accumulator,
    Fading,
    Grouped,
    LabelJoiner,
    Last,
    ScoreAccumulator,
    Within,
    dumps,
    load,
    loads,
)
from tests.library.joiner_account import WAIT, Account, counts_of
from tests.library.reference import SECOND, batch
from tests.library.test_whole_commits import interrupted  # noqa: F401

GOLDEN = Path(__file__).parent / "golden" / "v2"
ID, YEAR = uuid.UUID(int=2**127 + 7), 365 * 86_400
WINDOWS = [None, Last(4), Within(15 * SECOND, SECOND), Fading(5 * SECOND)]
events = st.lists(
    st.tuples(
        st.sampled_from(["predict", "predict", "label", "label", "advance", "restart"]),
        st.sampled_from("abcde"),
        st.integers(0, 2),
        st.integers(-12, 4),
    ),
    max_size=40,
)


@pytest.mark.parametrize("window", WINDOWS, ids=lambda window: type(window).__name__)
@settings(max_examples=60)
@given(events, st.sampled_from([None, 0]), st.sampled_from(["label", "prediction"]), st.booleans())
def test_late_early_and_repeated_halves_through_restarts(window, steps, default, count_at, both):
    def new():
        return [Accumulator(window=window), *[Grouped(Accumulator(window=window))] * both]

    joiner = LabelJoiner(new(), WAIT, default=default, count_at=count_at)
    account, clock = Account(default, count_at), 0
    for kind, id, value, step in steps:
        t, clock = clock + step, max(clock, clock + step)
        if kind == "restart":
            joiner = loads(dumps(joiner)) if value else pickle.loads(pickle.dumps(joiner))
        elif not account.take(kind, id, value, t):
            with pytest.raises(ValueError, match="has been counted with the default"):
                joiner.label(id, value, t=t)
        elif kind == "predict":
            joiner.predict(id, value, t=t, key=id if both else None)
        else:
            joiner.label(id, value, t=t) if kind == "label" else joiner.advance(t)
    assert counts_of(joiner) == account.counts
    assert joiner.state == [account.counted_in(state, window) for state in new()]


def test_sets_of_labels_are_copied_and_stored():
    joiner, labels = LabelJoiner(Accumulator(multilabel=True), WAIT, default=set()), {"a", "b"}
    joiner.predict(1, labels, t=0)
    joiner.predict(2, {"a": True, "b": False}, t=0)
    labels.clear()
    joiner = loads(dumps(joiner))
    joiner.label(1, ["a"], t=1)
    joiner.advance(10)
    assert joiner.state == batch([{"a"}, set()], [{"a", "b"}, {"a"}], multilabel=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda j: j.predict(2, "c", t=50), "not one of the declared"),
        (lambda j: j.predict(2, 0.7, t=50), "looks like a score"),
        (lambda j: j.predict(2, "a", t=50, key="x"), "no groups"),
        (lambda j: j.predict(None, "a", t=50), "id is missing"),
        (lambda j: j.predict(2.0**53, "a", t=50), "too large to tell"),
        (lambda j: j.label_many(np.float32([2**24]), ["a"], t=50), "too large to tell"),
        (lambda j: j.label_many(pd.DataFrame(np.eye(2)), ["a"] * 2, t=50), "ids has 2 columns"),
        (lambda j: j.predict(2, "a", t=None), "t is missing"),
        (lambda j: j.predict(2, "a", t=time.time() + 3600), "max_ahead"),
        (lambda j: j.advance(time.time() + 3600), "max_ahead"),
        (lambda j: j.label("1", "a", t=1), "'1' and 1 would not pair"),
        (lambda j: j.label(2, None, t=50), "true label is missing"),
        (lambda j: j.label(2, "a", -1, t=50), "weight"),
        (lambda j: j.label_many([1, 2], ["a", "c"], t=1), "row 1: 'c'"),
        (lambda j: j.label_many([1, 2], ["a"], t=1), "2 rows but y_true has 1"),
        (lambda j: j.predict(2, "a", t=1), "max_ids=1"),
    ],
)
def test_a_bad_half_is_refused_when_it_is_given(call, message):
    state = Accumulator(["a", "b"])
    joiner = LabelJoiner(state, WAIT, default="b", max_ahead=WAIT, max_ids=1)
    joiner.predict(1, "a", t=0)
    before = dumps(joiner)
    with pytest.raises(ValueError, match=message):
        call(joiner)
    assert dumps(joiner) == before
    joiner.predict(2, "a", t=10)  # the first id's wait is over, so there is room
    assert state.n == 1


def test_a_pair_that_one_state_refuses_counts_in_none():
    joiner = LabelJoiner([Accumulator(), Grouped(max_groups=1)], WAIT, default=0)
    joiner.predict_many(["a", "b", "c"], [1, 1, 1], t=0, keys=["x", "y", "y"])
    joiner.label("a", 1, t=1)
    with pytest.raises(ValueError, match="max_groups"):
        joiner.label("b", 1, t=2)
    with pytest.warns(RuntimeWarning, match="could not be counted.*max_groups"):
        joiner.advance(10)
    assert (joiner.state[0].n, joiner.waiting, joiner.expired) == (1, 0, 2)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (ID, str(ID)),
        (ID, ID.hex.upper()),
        (ID, ID.bytes),
        (ID, ID.int),
        (b"a17", "a17"),
        (date(2026, 1, 2), "2026-01-02"),
        (7, "7"),
        (7, "7.0"),
        (("eu", 7), ("eu", "7")),
        (("eu", ID), ("eu", str(ID))),
    ],
)
@pytest.mark.parametrize("swap", [False, True])
def test_one_id_in_two_types_is_refused(a, b, swap):
    a, b = (b, a) if swap else (a, b)
    joiner = LabelJoiner(Accumulator(), WAIT)
    with pytest.raises(ValueError, match=r"row 1: .*convert ids to one type"):
        joiner.predict_many([b, a], [0, 0], t=0)
    joiner.predict(a, 1, t=0)  # so the refused batch left no trace
    for each in (joiner, pickle.loads(pickle.dumps(joiner))):
        with pytest.raises(ValueError, match="convert ids to one type"):
            each.label(b, 1, t=1)
        with pytest.raises(ValueError, match="convert ids to one type"):
            each.label_many([b], [1], t=1)
        each.label(a, 1, t=1)
        assert (each.state.n, each.waiting) == (1, 0)


def test_a_prediction_whose_wait_is_over_is_not_counted_with_the_default():
    joiner = LabelJoiner(Accumulator(), WAIT, default=0)
    joiner.advance(100)
    joiner.predict("a", 1, t=80)
    joiner.label("a", 1, t=100)
    joiner.advance(200)
    assert (joiner.state.n, joiner.late, loads(dumps(joiner)).late) == (0, 1, 1)


def test_truths_given_long_after_their_time_are_refused_under_a_default():
    joiner = LabelJoiner(Accumulator(), WAIT, default=0)
    for id in range(100):
        joiner.predict(id, 1, t=id)
    with pytest.raises(ValueError, match="together in order of time"):
        joiner.label(0, 1, t=1)


@pytest.mark.parametrize(("wait", "ahead"), [(WAIT, 5), (timedelta(days=1), 300)])
def test_a_time_in_the_future_is_refused_by_default(wait, ahead):
    joiner = loads(dumps(LabelJoiner(Accumulator(), wait)))
    joiner.predict(1, 1, t=time.time() + ahead - 1)
    with pytest.raises(ValueError, match="max_ahead"):
        joiner.predict(2, 1, t=time.time() + ahead * 1.9)
    with pytest.raises(ValueError, match=r"row 1: .*max_ahead"):
        joiner.label_many([1, 2], [1, 1], t=[time.time(), time.time() + YEAR])
    assert (joiner.waiting, joiner.state.n) == (1, 0)
    loads(dumps(LabelJoiner(Accumulator(), wait, max_ahead=None))).advance(time.time() + YEAR)


def test_weights_that_round_to_nothing_are_refused():
    joiner = LabelJoiner(Accumulator(), WAIT)
    joiner.predict(1, "a", t=0)
    with pytest.raises(ValueError, match="all the weights"):
        joiner.label(1, "a", 1e-30, t=0)


def test_a_clock_thrown_ahead_gets_one_warning():
    joiner = LabelJoiner(Accumulator(), WAIT)
    joiner.predict(-1, "a", t=10**6)
    joiner.predict_many(range(999), ["a"] * 999, t=0)
    with pytest.warns(RuntimeWarning, match="1,000 halves in a row") as caught:
        joiner.label_many(range(1500), ["a"] * 1500, t=1)
    assert len(caught) == 1


def test_what_a_joiner_cannot_count_in():
    acc = Accumulator()
    for state, error in (([], TypeError), (acc.counts(), TypeError), ([acc, acc], ValueError)):
        with pytest.raises(error, match="state"):
            LabelJoiner(state, WAIT)
    with pytest.raises(TypeError, match="wait must be a timedelta"):
        LabelJoiner(acc, 60)
    with pytest.raises(ValueError, match="give each prediction's group"):
        LabelJoiner(Grouped(), WAIT).predict(1, 1, t=0)


def test_memory_follows_the_ids_inside_their_wait():
    joiner, sizes = LabelJoiner(Accumulator(), 100 * SECOND), []
    tracemalloc.start()
    try:
        for id in range(20_000):
            joiner.predict(id, 1, t=id - id % 3 * 5)
            if id % 2:
                joiner.label(id, 1, t=id)
            if id in (2_000, 19_999):
                gc.collect()
                sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert joiner.state.n == 10_000
    assert sizes[1] < sizes[0] + 20_000


def test_threads_count_each_id_once():
    joiner = LabelJoiner([Accumulator(), Accumulator(window=Last(10**6))], WAIT)
    halves = [joiner.predict, joiner.label] * 2
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda half: [half(id, 1, t=0) for id in range(2_000)], halves))
    assert [state.n for state in joiner.state] == [2_000, 2_000]
    assert (joiner.waiting, joiner.repeated) == (0, 4_000)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
@pytest.mark.parametrize("window", [None, Within(timedelta(days=1))], ids=["plain", "within"])
def test_an_interrupted_half_can_be_given_again(window, interrupted):  # noqa: F811
    joiner, interrupts = LabelJoiner(Accumulator(window=window), WAIT, default=0), 0
    for i in range(600):
        id = uuid.UUID(int=i)  # whose hash is Python code
        for half in [joiner.predict, joiner.label][: 1 + i % 2]:
            delay = 1e-6 * (1 + i * 7 % (60 if window else 8))
            interrupts += interrupted(lambda half=half, id=id, i=i: half(id, 1, t=i), delay)
            half(id, 1, t=i)
    joiner.advance(10_000)
    assert (joiner.state.n, joiner.state.accuracy(), joiner.expired) == (600, 0.5, 300)
    assert joiner.waiting == 0 < interrupts


def opened(name):
    return load(GOLDEN / f"{name}.json"), pickle.loads((GOLDEN / f"{name}.pickle").read_bytes())


def stored():
    """The recipe of the golden files. Never change it."""
    states = [Accumulator(), Grouped(Accumulator(window=Within(WAIT)))]
    joiner = LabelJoiner(states, WAIT, default="ok", max_ahead=WAIT)
    joiner.predict_many(
        [1, "b", (3, "c"), 1], ["ok", "fraud", None, "ok"], t=[0, 8, 9, 9], keys="fr"
    )
    joiner.label_many(["b", 4], ["fraud", "ok"], [1, 0.5], t=11)
    return joiner


def test_golden_files_open_and_go_on():
    for joiner in opened("joiner"):
        assert joiner == stored()
        joiner.predict(4, "ok", t=12, key="de")
        assert (joiner.state[0].total_weight, joiner.waiting, joiner.expired) == (2.5, 1, 1)
    for joiner in opened("joiner-scores"):
        joiner.label_many([1, "two", 3], ["b", "a", "a"], t=3)
        joiner.predict(4, [0.5, 0.5], t=3)
        assert joiner.state.log_loss() == pytest.approx(-np.log([0.75, 0.5, 1, 0.25]).sum() / 5)


def test_what_is_now_refused_opens_all_the_same():
    for joiner in opened("joiner-future"):
        assert (joiner.waiting, joiner.state.now.year) == (1, 2191)
    joiner = pickle.loads((GOLDEN / "joiner-mixed-ids.pickle").read_bytes())
    joiner.label(uuid.UUID(int=7), 1, t=2)
    assert (joiner.state.n, joiner.waiting) == (1, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"pair"', '"other"'),
        ('["b",', "[4,"),
        ("8000000", "99000000"),
        ('"ok",0.5', '"ok",-1'),
        ('"ok",0.5', '"ok"'),
        ('"expired":1', '"expired":-1'),
        ('"is_list":true', '"is_list":false'),
    ],
)
def test_a_damaged_file_is_refused(old, new):
    assert old in dumps(stored())
    with pytest.raises(ValueError, match="inconsistent"):
        loads(dumps(stored()).replace(old, new))


@pytest.mark.parametrize("key", [None, "de"])
def test_a_stray_truth_cannot_take_the_defaults_place(key):
    state = ScoreAccumulator(pos_label="fraud")
    joiner = LabelJoiner(Grouped(state) if key else state, timedelta(hours=1), default="ok")
    joiner.label(0, "Fraud", t=0)  # until a score comes, it could be one of several classes
    with pytest.raises(ValueError, match="one other class"):
        joiner.predict(0, 0.9, t=0, key=key)
    joiner.predict_many([1, 2], [0.1, 0.2], t=1, keys=key)
    with pytest.raises(ValueError, match="one other class"):
        joiner.label(1, "okay", t=2)
    joiner.advance(10**4)
    assert (joiner.state.total() if key else joiner.state).n == 2


@pytest.mark.parametrize(
    ("state", "good", "bad", "message"),
    [
        (ScoreAccumulator, [0.1, 0.9], [0.1, 0.2, 0.7], "3 columns"),
        (ScoreAccumulator, 0.9, float("nan"), "NaN"),
        (Accumulator, 1, "1", "two classes"),
    ],
)
def test_a_half_that_does_not_fit_the_state_leaves_its_id_free(state, good, bad, message):
    joiner = LabelJoiner(state(), timedelta(hours=1))
    for id in (0, 1):
        joiner.predict(id, good, t=0)
        joiner.label(id, 1, t=0)
        with pytest.raises(ValueError, match=message):
            joiner.predict(id + 1, bad, t=0)
    assert (joiner.state.n, joiner.repeated) == (2, 0)


@pytest.mark.parametrize(
    "scores", [np.array([0.25, 0.75]), [-math.inf, math.inf], (0.25, 0.75), {0: 0.0, 1: math.inf}]
)
def test_scores_that_wait_are_stored_as_they_were_given(scores):
    joiner, wanted = LabelJoiner(ScoreAccumulator(), WAIT), ScoreAccumulator()
    joiner.predict("a", scores, t=0)
    joiner = loads(dumps(joiner))
    joiner.label("a", 1, t=1)
    wanted.update(1, scores)
    assert joiner.state == wanted


def test_a_joiners_bad_arguments():
    with pytest.raises(ValueError, match="count_at must be"):
        LabelJoiner(Accumulator(), WAIT, count_at="truth")
    with pytest.raises(ValueError, match="all of labels or all of scores"):
        LabelJoiner([Accumulator(), ScoreAccumulator()], WAIT)
