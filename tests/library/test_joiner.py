"""`LabelJoiner`, against a plain account of what it should do."""

import gc
import pickle
import signal
import time
import tracemalloc
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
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
from tests.library.reference import SECOND, at, batch
from tests.library.test_whole_commits import interrupted  # noqa: F401

WAIT = 10 * SECOND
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


def plainly(halves, default, count_at):
    """The pairs as (truth, prediction, key, time), and the three counts."""
    known, pairs, now, expired, repeated = {}, [], -100, 0, 0

    def expire():
        nonlocal expired
        for id, (start, sides) in sorted(known.items(), key=lambda item: item[1][0]):
            if start + 10 <= now:
                del known[id]
                expired += len(sides) == 1
                if list(sides) == ["predict"] and default is not None:
                    pairs.append(
                        (default, sides["predict"][0], id, start + 10 * (count_at == "label"))
                    )

    for kind, id, value, t in halves:
        now = max(now, t)
        expire()
        if kind != "advance":
            sides = known.setdefault(id, (t, {}))[1]
            if kind in sides:
                repeated += 1
                continue
            sides[kind] = value, t
            if len(sides) == 2:
                (y, labelled), (p, predicted) = sides["label"], sides["predict"]
                pairs.append(
                    (y, p, id, max(labelled, predicted) if count_at == "label" else predicted)
                )
            expire()
    return pairs, now, (sum(len(sides) == 1 for _, sides in known.values()), expired, repeated)


@pytest.mark.parametrize("window", WINDOWS, ids=lambda window: type(window).__name__)
@settings(max_examples=60)
@given(events, st.sampled_from([None, 0]), st.sampled_from(["label", "prediction"]), st.booleans())
def test_late_early_and_repeated_halves_through_restarts(window, steps, default, count_at, both):
    def new():
        return [Accumulator(window=window), *[Grouped(Accumulator(window=window))] * both]

    joiner, halves, clock = LabelJoiner(new(), WAIT, default=default, count_at=count_at), [], 0
    for kind, id, value, step in steps:
        t, clock = clock + step, max(clock, clock + step)
        if kind == "restart":
            joiner = loads(dumps(joiner)) if value else pickle.loads(pickle.dumps(joiner))
            continue
        halves.append((kind, id, value, t))
        if kind == "predict":
            joiner.predict(id, value, t=t, key=id if both else None)
        else:
            joiner.label(id, value, t=t) if kind == "label" else joiner.advance(t)
    pairs, now, counts = plainly(halves, default, count_at)
    assert (joiner.waiting, joiner.expired, joiner.repeated) == counts
    for found, wanted in zip(joiner.state, new(), strict=True):
        for y, p, key, t in pairs:
            wanted.update(*[key] * isinstance(wanted, Grouped), y, p, **at(window, t))
        if halves and at(window, 0):
            wanted.advance(now)
        assert found == wanted


def test_columns_give_what_single_halves_give():
    rows = pd.DataFrame({"id": [3, 1, 2, 1], "p": ["a", "b", None, "a"], "key": list("xyxy")})
    rows["t"] = pd.to_datetime([0, 1, 2, 3], unit="s")
    joiner, singly = LabelJoiner(Grouped(), WAIT), LabelJoiner(Grouped(), WAIT)
    joiner.predict_many(rows.id, rows.p, t=rows.t, keys=rows.key)
    joiner.label_many(np.array([1, 2, 9]), ["b", "a", "a"], np.array([0.5, 1, 2]), t=5)
    for id, p, key, t in rows.itertuples(index=False):
        singly.predict(id, p, t=t, key=key)
    for id, y, w in [(1, "b", 0.5), (2, "a", 1), (9, "a", 2)]:
        singly.label(id, y, w, t=5)
    assert dumps(joiner) == dumps(singly)
    assert (joiner.state["y"].total_weight, joiner.state["x"].abstained) == (0.5, 1)
    assert repr(joiner) == "<LabelJoiner: 2 ids waiting, 0 expired, 1 repeated>"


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


def test_twin_ids_in_one_batch_are_refused_and_the_joiner_still_loads():
    joiner = LabelJoiner(Accumulator(), WAIT)
    with pytest.raises(ValueError, match=r"row 1: .* would not pair"):
        joiner.predict_many([1, "1"], [0, 0], t=0)
    with pytest.raises(ValueError, match="would not pair"):
        loads(dumps(joiner)).label("1", 0, t=0)


@pytest.mark.parametrize("form", [np.array, lambda rows: pd.DataFrame(rows, columns=["b", "a"])])
def test_multilabel_matrices_are_indicators(form):
    y, p, state = [[1, 0], [0, 1], [1, 1]], [[0, 1], [0, 1], [0, 0]], {"multilabel": True}
    joiner = LabelJoiner(Accumulator(["b", "a"], **state), WAIT)
    joiner.predict_many(range(3), form(p), t=0)
    joiner.label_many(range(3), form(y), t=1)
    assert joiner.state.counts() == batch(form(y), form(p), classes=["b", "a"], **state).counts()


@pytest.mark.parametrize(
    "scores",
    [
        pd.DataFrame({"b": [0.3, 0.9], "a": [0.7, 0.1]}),
        pa.table({"b": [0.3, 0.9], "a": [0.7, 0.1]}),
        [pd.Series({"b": 0.3, "a": 0.7}), pd.Series({"b": 0.9, "a": 0.1})],
        pa.array([[0.7, 0.3], [0.1, 0.9]]),
        pd.DataFrame({"probability": [0.3, 0.9]}),
    ],
    ids=["frame", "table", "rows of a frame", "lists", "one column"],
)
def test_scores_stay_with_their_classes(scores):
    joiner = LabelJoiner(ScoreAccumulator(["a", "b"], pos_label="b"), WAIT)
    joiner.predict_many([1, 2], scores, t=0)
    joiner.label_many([1, 2], pd.DataFrame({"truth": ["a", "b"]}), t=1)
    assert joiner.state.log_loss() == pytest.approx(-np.log([0.7, 0.9]).mean())


@pytest.mark.parametrize("classes", [None, [0, 1]])
def test_columns_of_scores_that_are_not_the_classes(classes):
    joiner = LabelJoiner(ScoreAccumulator(classes), WAIT)
    with pytest.raises(ValueError, match="'p_0'"):
        joiner.predict_many([1], pd.DataFrame({"p_0": [0.3], "p_1": [0.7]}), t=0)
    assert joiner.waiting == 0


def test_weights_that_round_to_nothing_get_a_warning():
    joiner = LabelJoiner(Accumulator(), WAIT)
    joiner.predict(1, "a", t=0)
    with pytest.warns(UserWarning, match="scale the weights up"):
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
    golden = Path(__file__).parent / "golden" / "v2"
    assert dumps(stored()) == (golden / "joiner.json").read_text()
    for joiner in (
        load(golden / "joiner.json"),
        pickle.loads((golden / "joiner.pickle").read_bytes()),
    ):
        assert joiner == stored()
        joiner.predict(4, "ok", t=12, key="de")
        assert (joiner.state[0].total_weight, joiner.waiting, joiner.expired) == (2.5, 1, 1)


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


def test_matrices_of_indicators_keep_their_columns():
    y_true, y_pred = np.array([[1, 0, 0], [0, 1, 0]]), np.array([[1, 0, 0], [0, 0, 0]])
    joiner = LabelJoiner(Accumulator(multilabel=True), timedelta(hours=1))
    joiner.predict_many([1, 2], y_pred, t=0)
    with pytest.raises(ValueError, match="name them alike"):
        joiner.label_many([1, 2], pd.DataFrame(y_true, columns=[*"abc"]), t=0)
    joiner.label_many([1, 2], y_true, t=0)
    assert joiner.state.hamming_loss() == 1 / 6


def test_a_label_that_pandas_may_have_rounded_is_refused():
    joiner = LabelJoiner(Accumulator(), timedelta(hours=1))
    with pytest.raises(ValueError, match="float too large"):
        joiner.predict_many([1, 2], pd.Series([2**53 + 1, None]), t=0)
