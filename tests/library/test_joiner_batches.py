"""`predict_many` and `label_many`: whole or not at all, and right however the log is cut."""

import random
import signal
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from streamavg import (
    Accumulator,
    Grouped,
    LabelJoiner,
    Last,
    ScoreAccumulator,
    Within,
    dumps,
    loads,
)
from tests.library.joiner_account import WAIT, Account, counts_of
from tests.library.reference import SECOND, batch
from tests.library.test_whole_commits import interrupted  # noqa: F401

IDS, ONES = np.arange(100), np.ones(100, int)


@pytest.mark.parametrize("default", [None, 0])
@pytest.mark.parametrize("truths_first", [False, True])
def test_batches_that_span_many_waits_pair_by_their_times(default, truths_first):
    joiner = LabelJoiner(Accumulator(), WAIT, default=default)
    calls = [(joiner.predict_many, IDS), (joiner.label_many, IDS + 1)]
    for call, t in calls[:: -1 if truths_first else 1]:
        call(IDS, ONES, t=t)
    assert (joiner.state.n, joiner.state.accuracy(), counts_of(joiner)) == (100, 1, (0, 0, 0, 0))


def test_a_batch_given_again_counts_once():
    joiner = LabelJoiner(Accumulator(), WAIT, default=0)
    for _ in range(2):
        joiner.predict_many(IDS, ONES, t=IDS)
    joiner.advance(100)
    joiner.predict_many(IDS, ONES, t=IDS)
    joiner.advance(1000)
    assert (joiner.state.n, joiner.repeated + joiner.late) == (100, 200)


@pytest.mark.parametrize("window", [None, Last(40), Within(50 * SECOND, SECOND)], ids=repr)
@pytest.mark.parametrize("span", [3, 25, 1000])
@pytest.mark.parametrize("seed", range(4))
def test_a_log_cut_into_spans_gives_what_single_halves_give(window, span, seed):
    """Truths are rare, and some come before their predictions or after the wait."""
    rng, default = random.Random(seed), 0 if seed < 3 else None
    predictions = [(id, rng.randrange(2), id + rng.random() / 2) for id in range(300)]
    truths = [(id, 1, t + rng.uniform(-9, 14)) for id, _, t in predictions if rng.random() < 0.3]
    truths.sort(key=lambda half: half[2])
    log = [("predict", *half) for half in predictions] + [("label", *half) for half in truths]
    account = Account(default)
    for half in [*sorted(log, key=lambda half: half[3]), ("advance", None, None, 330)]:
        account.take(*half)

    joiner = LabelJoiner(Accumulator(window=window), WAIT, default=default)
    for start in range(-span * 3, 330, span):
        for kind in ("predict", "label")[:: 1 if seed % 2 else -1]:
            rows = [half[1:] for half in log if half[0] == kind and 0 <= half[3] - start < span]
            ids, values, t = np.array(rows).reshape(-1, 3).T
            getattr(joiner, f"{kind}_many")(ids.astype(int), values.astype(int), t=t)
        joiner = loads(dumps(joiner)) if rng.random() < span / 50 else joiner
    joiner.advance(330)
    wanted = account.counted_in(Accumulator(window=window), window)
    if isinstance(window, Last):  # a pair may count a little before or after a default of its time
        assert joiner.state.n == wanted.n
        assert joiner.state.counts().support == pytest.approx(wanted.counts().support, abs=3)
    else:
        assert joiner.state.counts() == wanted.counts()
    assert counts_of(joiner) == account.counts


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
    assert joiner == singly
    assert (joiner.state["y"].total_weight, joiner.state["x"].abstained) == (0.5, 1)
    assert repr(joiner) == "<LabelJoiner: 2 ids waiting, 0 expired, 1 repeated>"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda j: j.label_many([0, 1, 2], [0, 0, 0], t=1), "max_groups"),
        (lambda j: j.label_many([0, 1, None], [0, 0, 0], t=1), "row 2: the id is missing"),
        (lambda j: j.label_many([0, 7, "2"], [0, 0, 0], t=1), "row 2: .* would not pair"),
        (lambda j: j.label_many([9, 1, 0], [0, 0, 5], t=1), "row 2: .*5"),
        (lambda j: j.label_many([0, 1], [0, 0], [1, -1], t=1), "row 1: .*weight"),
        (lambda j: j.label_many([0, 1, 7], [0, 0, 1], t=[1, 1, -50]), "row 2: .*the default"),
        (lambda j: j.label_many(range(3, 9), [0] * 6, t=1), "max_ids"),
        (
            lambda j: j.predict_many([7, 8, 0], [[1, 0]] * 3, t=[1, 1, 50], keys="a"),
            "after its wait",
        ),
        (lambda j: j.predict_many([7, 8], [[1, 0], [0, np.nan]], t=50, keys="a"), "row 1: .*NaN"),
        (lambda j: j.predict_many([7, 8], [[1, 0]] * 2, t=50, keys=["a", None]), "row 1: the key"),
        (lambda j: j.predict_many([7, 8], [[1, 0]] * 2, t=[50], keys="a"), "2 rows but t has 1"),
    ],
)
def test_a_refused_batch_changes_nothing(call, message):
    states = [ScoreAccumulator(), Grouped(ScoreAccumulator(), max_groups=2)]
    joiner = LabelJoiner(states, WAIT, default=0, max_ids=8)
    joiner.predict_many([0, 1, 2], np.full((3, 2), 0.5), t=0, keys=["a", "b", "c"])
    before = dumps(joiner)
    with pytest.raises(ValueError, match=message):
        call(joiner)
    assert dumps(joiner) == before
    joiner.label_many([0, 1, 7], [1, 1, 1], t=2)
    assert (joiner.state[0].n, counts_of(joiner)) == (2, (2, 0, 0, 0))


def test_a_default_that_cannot_count_does_not_hold_up_a_batch():
    joiner = LabelJoiner(Grouped(max_groups=1), WAIT, default=0)
    joiner.predict_many([1, 2, 3], [1, 1, 1], t=[0, 1, 5], keys=["x", "y", "x"])
    with pytest.warns(RuntimeWarning, match="the prediction 2 expired"):
        joiner.label_many([3], [1], t=12)
    assert (joiner.state["x"].n, counts_of(joiner)) == (2, (0, 2, 0, 0))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_an_interrupted_batch_is_whole_or_absent(interrupted):  # noqa: F811
    joiner, interrupts = LabelJoiner([Accumulator(), Accumulator()], WAIT, default=0), 0
    for i in range(100):
        ids = [(i, row) for row in range(20)]  # whose checks are Python code
        joiner.predict_many(ids, [1] * 20, t=i * 6)

        def label(ids=ids, i=i):
            joiner.label_many(ids[:10], [1] * 10, t=i * 6 + 5)

        interrupts += interrupted(label, 5e-6 * (1 + i))
        assert joiner.state[0] == joiner.state[1]
        assert joiner.state[0].n % 10 == 0
        label()
    joiner.advance(10_000)
    assert (joiner.state[0].n, joiner.state[0].accuracy(), joiner.waiting) == (2000, 0.5, 0)
    assert interrupts


@pytest.mark.parametrize("column", [np.array, list, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("spell", [int, str])
def test_any_container(column, spell):
    rng = np.random.default_rng(0)
    y_true, scores, order = rng.integers(0, 2, 300), rng.random(300), rng.permutation(300)
    ids = np.array([spell(2**60 + id) for id in range(300)])
    joiner = LabelJoiner(ScoreAccumulator(max_bins=None), WAIT)
    joiner.predict_many(column(ids), column(scores), t=column(np.zeros(300)))
    joiner.label_many(column(ids[order]), column(y_true[order]), t=1)
    assert joiner.state.roc_auc("binary") == pytest.approx(roc_auc_score(y_true, scores))


@pytest.mark.parametrize("singly", [False, True])
@pytest.mark.parametrize("shape", [(2,), (2, 2)])
def test_float32_scores_keep_their_type(singly, shape):
    scores, wanted = (
        np.float32([0.7, 0.1, 0.3, 0.9])[: np.prod(shape)].reshape(shape),
        ScoreAccumulator(),
    )
    joiner = LabelJoiner(ScoreAccumulator(), WAIT)
    for id in (0, 1):
        joiner.predict(id, scores[id], t=0) if singly else joiner.predict_many([0, 1], scores, t=0)
    joiner = loads(dumps(joiner))
    for id in (0, 1):
        joiner.label(id, 1 - id, t=0) if singly else joiner.label_many([0, 1], [1, 0], t=0)
    wanted.update_many([1, 0], scores)
    assert dumps(joiner.state) == dumps(wanted)


@pytest.mark.parametrize("singly", [False, True])
def test_units_and_named_keys_wait_with_their_predictions(singly):
    def new():
        return Grouped(Accumulator(units=True), by=["a", "b"]), Accumulator()

    keys, users = pd.DataFrame({"b": IDS % 2, "a": IDS % 3}), [f"u{id % 40}" for id in IDS]
    joiner, (wanted, _) = LabelJoiner(new(), WAIT, default=0), new()
    if singly:
        for id, key in enumerate(keys.to_dict("records")):
            joiner.predict(id, id % 2, t=0, key=key, unit=users[id])
    else:
        joiner.predict_many(IDS, IDS % 2, t=0, keys=keys, unit=users)
    joiner = loads(dumps(joiner))
    with pytest.raises(ValueError, match="two types"):
        joiner.predict(-1, 1, t=0, key=(0, 0), unit=7)
    joiner.label(0, 1, t=1)
    joiner.label_many(IDS[1:50], ONES[1:50], t=1)
    joiner.advance(10)
    wanted.update_many(keys, (IDS < 50).astype(int), IDS % 2, unit=users)
    assert dumps(joiner.state[0]) == dumps(wanted)
    assert joiner.state[1].n == 100


def test_rows_with_and_without_a_unit_count_in_one_batch():
    joiner = LabelJoiner(Accumulator(units=True), WAIT)
    joiner.predict_many([1, 2], [1, 1], t=0, unit="u")
    joiner.predict(3, 0, t=0)
    joiner.label_many([1, 2, 3], [1, 1, 1], t=0)
    assert joiner.state.accuracy() == 2 / 3
    with pytest.raises(ValueError, match="units=True"):
        LabelJoiner(Accumulator(), WAIT).predict(1, 1, t=0, unit="u")


def test_columns_whose_indexes_are_out_of_line_are_refused():
    ids, y_pred = pd.Series([1, 2], ["a", "b"]), pd.Series([0, 1], ["b", "a"])
    with pytest.raises(ValueError, match="another order"):
        LabelJoiner(Accumulator(), WAIT).predict_many(ids, y_pred, t=0)


def test_scores_are_copied():
    joiner, scores = LabelJoiner(ScoreAccumulator(), WAIT), np.array([[0.2, 0.8], [0.9, 0.1]])
    joiner.predict_many([1, 2], scores, t=0)
    scores[:] = 0.5
    joiner.label_many([1, 2], [1, 0], t=0)
    assert joiner.state.log_loss() == pytest.approx(-np.log([0.8, 0.9]).mean())


@pytest.mark.parametrize("form", [np.array, lambda rows: pd.DataFrame(rows, columns=["b", "a"])])
def test_multilabel_matrices_are_indicators(form):
    y, p, state = [[1, 0], [0, 1], [1, 1]], [[0, 1], [0, 1], [0, 0]], {"multilabel": True}
    joiner = LabelJoiner(Accumulator(["b", "a"], **state), WAIT)
    joiner.predict_many(range(3), form(p), t=0)
    joiner.label_many(range(3), form(y), t=1)
    assert joiner.state.counts() == batch(form(y), form(p), classes=["b", "a"], **state).counts()


def test_lists_of_labels_that_came_one_by_one_stay_lists_of_labels():
    joiner = LabelJoiner(Accumulator(multilabel=True), WAIT)
    joiner.predict(1, [0, 1], t=0), joiner.predict(2, [1, 0], t=0), joiner.predict(3, None, t=0)
    joiner.label_many([1, 2, 3], [{0, 1}, {0}, set()], t=0)
    assert joiner.state == batch([{0, 1}, {0}, set()], [{0, 1}, {0, 1}, None], multilabel=True)


@pytest.mark.parametrize("kind", [Accumulator, ScoreAccumulator])
def test_unknown_cells_stay_unknown(kind):
    y_true, y_pred = (
        np.array([[1, np.nan], [0, 1], [np.nan, 0]]),
        np.array([[1, 1], [0, 1], [1, 0]]),
    )
    joiner, wanted = LabelJoiner(kind(multilabel=True), WAIT), kind(multilabel=True)
    joiner.label_many(range(3), y_true, t=0)
    joiner = loads(dumps(joiner))
    joiner.predict_many(range(3), y_pred, t=0)
    wanted.update_many(y_true, y_pred)
    assert joiner.state.counts() == wanted.counts()


def test_matrices_of_indicators_keep_their_columns():
    y_true, y_pred = np.array([[1, 0, 0], [0, 1, 0]]), np.array([[1, 0, 0], [0, 0, 0]])
    joiner = LabelJoiner(Accumulator(multilabel=True), timedelta(hours=1))
    joiner.predict_many([1, 2], y_pred, t=0)
    with pytest.raises(ValueError, match="name them alike"):
        joiner.label_many([1, 2], pd.DataFrame(y_true, columns=[*"abc"]), t=0)
    joiner.label_many([1, 2], y_true, t=0)
    assert joiner.state.hamming_loss() == 1 / 6


@pytest.mark.parametrize(
    "scores",
    [
        pd.DataFrame({"b": [0.3, 0.9], "a": [0.7, 0.1]}),
        pa.table({"b": [0.3, 0.9], "a": [0.7, 0.1]}),
        pl.Series([{"b": 0.3, "a": 0.7}, {"b": 0.9, "a": 0.1}]),
        [pd.Series({"b": 0.3, "a": 0.7}), pd.Series({"b": 0.9, "a": 0.1})],
        pa.array([[0.7, 0.3], [0.1, 0.9]]),
        pd.DataFrame({"probability": [0.3, 0.9]}),
    ],
    ids=["frame", "table", "structs", "rows of a frame", "lists", "one column"],
)
def test_scores_stay_with_their_classes(scores):
    joiner = LabelJoiner(ScoreAccumulator(["a", "b"], pos_label="b"), WAIT)
    joiner.predict_many([1, 2], scores, t=0)
    joiner.label_many([1, 2], pd.DataFrame({"truth": ["a", "b"]}), t=1)
    assert joiner.state.log_loss() == pytest.approx(-np.log([0.7, 0.9]).mean())


@pytest.mark.parametrize("classes", [None, ["a", "b"]])
def test_columns_of_scores_that_are_not_the_classes(classes):
    joiner = LabelJoiner(ScoreAccumulator(classes), WAIT)
    with pytest.raises(ValueError, match="'x'"):
        joiner.predict_many([1], pd.DataFrame({"x": [0.3], "y": [0.7]}), t=0)
    assert joiner.waiting == 0


def test_a_label_that_pandas_may_have_rounded():
    joiner = LabelJoiner(Accumulator(), timedelta(hours=1))
    with pytest.raises(ValueError, match="float too large"):
        joiner.predict_many([1, 2], pd.Series([2**53 + 1, None]), t=0)
