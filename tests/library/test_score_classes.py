"""Which classes and cells of scores count: the background, unknown cells, and columns' names."""

import json
import math
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics

from streamavg import Fading, Grouped, Last, ScoreAccumulator, Within, dumps, loads, merge
from streamavg._families.scores.terms import truth_ranks
from tests.library.reference import refused
from tests.library.score_cases import WEIGHTS, counted, multiclass, multilabel

RANKED = {"roc_auc": metrics.roc_auc_score, "average_precision": metrics.average_precision_score}


@pytest.mark.parametrize("average", ["macro", "micro", "weighted"])
@pytest.mark.parametrize("metric", RANKED)
def test_the_background_stays_out_of_the_averages(metric, average):
    y, scores = multiclass(300, 4)
    acc, marks = loads(dumps(counted(y, scores, background=0))), np.eye(4)[y]
    expected = pytest.approx(RANKED[metric](marks[:, 1:], scores[:, 1:], average=average))
    assert getattr(acc, metric)(average) == expected
    assert (acc.counts() + acc.counts()).metrics()[f"{metric}_{average}"] == expected
    assert acc.report().to_dict()[f"{average} avg"][metric] == expected
    assert list(getattr(acc, metric)(None)) == [0, 1, 2, 3]
    everything = RANKED[metric](marks, scores, average=average)
    assert getattr(acc, metric)(average, labels=range(4)) == pytest.approx(everything)
    for counts, said in ((acc.at(), np.eye(4)[scores.argmax(1)]), (acc.at(0.3), scores >= 0.3)):
        f1 = metrics.f1_score(marks[:, 1:], said[:, 1:], average=average)
        assert counts.f1(average) == pytest.approx(f1)


def test_the_background_is_a_setting_and_needs_no_column():
    acc = ScoreAccumulator(background="none")
    acc.update_many(["a", "none", "b"], [[0.8, 0.1], [0.9, 0.1], [0.1, 0.7]], classes=["a", "b"])
    assert acc.roc_auc("macro") == 0.75
    assert "leave out the background: 'none'" in str(acc.report())
    assert acc.settings["background"] == ["none"]
    with pytest.raises(ValueError, match="same background"):
        acc.counts() + ScoreAccumulator().counts()


def with_gaps(n=400, k=5):
    (y, scores), rng = multilabel(n, k), np.random.default_rng(5)
    known = rng.random((n, k)) < 0.7
    known[7] = False
    return y, scores, known


GAPS = {
    "nan": lambda y, known: np.where(known, y, np.nan),
    "float32": lambda y, known: np.where(known, y, np.nan).astype(np.float32),
    "ignored": lambda y, known: np.where(known, y, -1),
    "int8": lambda y, known: np.where(known, y, -1).astype(np.int8),
    "masked": lambda y, known: np.ma.array(y, mask=~known),
    "frame": lambda y, known: pd.DataFrame(y).astype("boolean").where(known),
    "dicts": lambda y, known: [dict(enumerate(row)) for row in np.where(known, y, None).tolist()],
}


@pytest.mark.parametrize("weights", ["none", "whole", "fractions"])
@pytest.mark.parametrize("form", GAPS)
def test_unknown_cells_equal_scikit_learn_on_the_known_rows(form, weights):
    y, scores, known = with_gaps()
    given = WEIGHTS[weights](len(y), np.random.default_rng(0))
    acc = loads(dumps(counted(GAPS[form](y, known), scores, given, multilabel=True, ignore=-1)))
    w = np.broadcast_to((np.ones(len(y)) if given is None else given)[:, None], y.shape)
    cells = {"sample_weight": w[known]}
    for name, score in RANKED.items():
        each = [
            score(y[at, j], scores[at, j], sample_weight=w[at, j]) for j, at in enumerate(known.T)
        ]
        assert list(getattr(acc, name)(None).values()) == pytest.approx(each)
        assert getattr(acc, name)("micro") == pytest.approx(score(y[known], scores[known], **cells))
    assert acc.log_loss() == pytest.approx(metrics.log_loss(y[known], scores[known], **cells))
    assert acc.brier() == pytest.approx(metrics.brier_score_loss(y[known], scores[known], **cells))
    assert acc.at(0.4).tn == pytest.approx((w * (known & ~y & (scores < 0.4))).sum(axis=0))
    rows, best = known.any(axis=1), np.where(known, scores, -1).argmax(axis=1)
    right = np.average(y[np.arange(len(y)), best][rows], weights=w[rows, 0])
    assert acc.calibration_curve(1)[0] == pytest.approx([right])


def test_an_unknown_cell_is_not_a_negative():
    acc = counted(
        np.array([[1], [0], [-1], [1]]), [[0.3], [0.6], [0.9], [0.7]], multilabel=True, ignore=-1
    )
    assert acc.roc_auc("macro") == 0.5
    never = counted(np.full((3, 2), np.nan), np.eye(3, 2), multilabel=True)
    assert math.isnan(never.roc_auc("micro"))
    assert math.isnan(never.log_loss())


@pytest.mark.parametrize("max_bins", [8, None])
def test_unknown_cells_however_they_come(max_bins):
    y, scores, known = with_gaps(120)
    truths, dicts = GAPS["nan"](y, known), GAPS["dicts"](y, known)
    settings = {"multilabel": True, "max_bins": max_bins}
    whole, rows, named = (
        counted(truths, scores, **settings),
        *(ScoreAccumulator(**settings) for _ in "ab"),
    )
    for i in range(120):
        rows.update(truths[i], scores[i])
        named.update(dicts[i], dict(enumerate(scores[i])))
    of_dicts = counted(truths, [dict(enumerate(row)) for row in scores], **settings)
    halves = merge([counted(truths[i::2], scores[i::2], **settings) for i in range(2)])
    assert {dumps(x) for x in (rows, named, of_dicts, halves)} == {dumps(whole)}
    groups = Grouped(ScoreAccumulator(**settings))
    groups.update_many(np.arange(120) % 7, truths, scores)
    assert loads(dumps(groups)).total() == whole.counts()


def test_unknown_cells_leave_a_window():
    y, scores, known = with_gaps(120)
    truths, second = GAPS["nan"](y, known), timedelta(seconds=1)
    last, plain = (
        ScoreAccumulator(multilabel=True, window=Last(60)),
        counted(truths, scores, multilabel=True),
    )
    within = ScoreAccumulator(multilabel=True, window=Within(2 * second, second))
    for t, rows in enumerate(np.split(np.arange(120), 4)):
        last.update_many(truths[rows], scores[rows])
        within.update_many(truths[rows], scores[rows], t=t)
    for i in range(60):
        plain.revert(truths[i], scores[i])
    expected = counted(truths[60:], scores[60:], multilabel=True).counts()
    assert (
        loads(dumps(last)).counts()
        == last.counts()
        == within.counts()
        == plain.counts()
        == expected
    )
    faded = loads(dumps(counted(truths, scores, multilabel=True, window=Fading(30))))
    weighed = counted(truths, scores, 2 ** (np.arange(-119, 1) / 30), multilabel=True)
    assert faded.metrics() == pytest.approx(weighed.metrics())


def test_plain_multilabel_arrays_take_the_short_path(monkeypatch):
    y, scores, known = with_gaps()
    forms = [y, y.astype(np.uint8), *(GAPS[x](y, known) for x in ("nan", "float32", "ignored"))]
    slow = [counted(truths, scores, 1, multilabel=True, ignore=-1) for truths in forms]
    with pytest.raises(ValueError, match="row 0"):
        counted(np.where(y, 2, 3), scores, multilabel=True, ignore=-1)
    monkeypatch.setattr(ScoreAccumulator, "_update_many", None)
    assert [counted(truths, scores, multilabel=True, ignore=-1) for truths in forms] == slow


MISNAMED = {
    "numbered": ([0, 1], ["LABEL_0", "LABEL_1"]),
    "numbered, against names": (["cat", "dog"], ["LABEL_0", "LABEL_1"]),
    "prefixed": (["cat", "dog"], ["p_cat", "p_dog"]),
    "ids, against names": (["cat", "dog"], [0, 1]),
    "other names": (["cat", "dog"], ["chat", "chien"]),
    "padding": ([0, -100], [0, 1]),
}


@pytest.mark.parametrize("is_multilabel", [False, True])
@pytest.mark.parametrize("name", MISNAMED)
def test_dicts_whose_keys_are_not_the_truths_are_refused(name, is_multilabel):
    truths, keys = MISNAMED[name]
    truths = [{x} for x in truths] if is_multilabel else truths
    scores = [dict(zip(keys, row, strict=True)) for row in ([0.9, 0.1], [0.2, 0.8])]
    acc = ScoreAccumulator(multilabel=is_multilabel)
    with refused(acc, "none of the columns"):
        acc.update_many(truths, scores)
    with pytest.raises(ValueError, match="none of the columns"):
        list(map(acc.update, truths, scores))
    with pytest.raises(ValueError, match="none of the columns"):
        Grouped(ScoreAccumulator(**acc.settings)).update_many("key", truths, scores)


@pytest.mark.parametrize("is_grouped", [False, True])
def test_a_new_bucket_does_not_doubt_keys_that_were_truths_before(is_grouped):
    acc, scores = ScoreAccumulator(window=Within(timedelta(minutes=1))), {"cat": 0.6, "dog": 0.4}
    state, key = (Grouped(acc), ["a"]) if is_grouped else (acc, [])
    state.update(*key, "cat", scores, t=100)
    state.update(*key, "fox", scores, t=110)
    state.update(*key, "owl", scores, t=110)
    state.update_many(*key, ["fox", "owl"], [scores] * 2, t=120)
    state.update_many(*key, ["fox", "owl"], [scores] * 2, t=[130, 0])
    assert ((state.total() if is_grouped else state).n, state.late) == (6, 1)


def test_a_model_may_meet_a_class_late_or_give_only_its_best_few():
    learner = ScoreAccumulator()
    for truth, scores in zip(
        "bcdb", [{"a": 1.0}, {"a": 1.0}, {"a": 0.5, "e": 0.5}, {}], strict=True
    ):
        learner.update(truth, scores)
    best_two = counted([7, 8, 1], [{1: 0.5, 2: 0.4}, {3: 0.5, 2: 0.1}, {4: 0.3, 5: 0.2}])
    declared = counted([*"cd"], [{"a": 0.5, "b": 0.5}] * 2, classes=[*"abcd"])
    assert (learner.n, best_two.n, declared.n) == (4, 3, 2)


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_a_missing_class_would_outrank_negative_scores(is_multilabel):
    truths = [{"a"}, {"b"}] if is_multilabel else ["a", "b"]
    first, acc = {"a": -0.1, "b": -3.0}, ScoreAccumulator(multilabel=is_multilabel)
    with refused(acc, "-inf"):
        acc.update_many(truths, [first, {"b": -0.2, "c": -2.0}])
    acc.update(truths[0], first)
    for second in ({"b": -0.2}, {"a": -0.2}, {"a": -4.0, "b": -0.2, "c": -2.0}):
        with refused(acc, "-inf"):
            acc.update(truths[1], second)
    acc.update(truths[1], {"b": -0.2, "a": -math.inf})
    assert acc.roc_auc("macro") == 1


def test_integer_scores_that_floats_would_tie_are_refused():
    acc, scores = ScoreAccumulator(), [2**60, 2**60 + 1]
    for given in (scores, np.array(scores), np.array(scores, np.uint64)):
        with refused(acc, "subtract"):
            acc.update_many([0, 1], given)
    with refused(acc, "subtract"):
        acc.update(1, scores[1])
    assert counted([0, 1], np.array(scores) - 2**60).roc_auc("binary") == 1


def test_columns_are_read_by_name_or_refused():
    struct = pa.array([{"1": 0.1, "0": 0.9}, {"1": 0.8, "0": 0.2}])
    assert counted([0, 1], struct).roc_auc("macro") == 1
    acc = ScoreAccumulator()
    with refused(acc, "none of the columns"):
        acc.update_many([1, 2], np.eye(2))
    pets, frames = ScoreAccumulator(pos_label="dog"), ScoreAccumulator(multilabel=True)
    for column in (pd.Series([0.9, 0.1], name="p_cat"), pd.DataFrame({"cat": [0.9, 0.1]})):
        with refused(pets, "positive class"):
            pets.update_many(["cat", "dog"], column)
    with refused(pets, "padding"):
        pets.update_many(["dog", -100], [0.9, 0.1])
    with refused(frames, "none of the columns"):
        frames.update_many(
            pd.DataFrame({"a": [0], "b": [0]}), pd.DataFrame({"x": [0.9], "y": [0.1]})
        )
    with refused(acc, "another order"):
        acc.update_many(pd.Series([0, 1], [*"ab"]), pd.Series([0.9, 0.1], [*"ba"]))


@pytest.mark.parametrize(
    ("label", "twin"), [("cat", b"cat"), ("2024-03-01", date(2024, 3, 1)), (7, "7"), (True, "True")]
)
def test_one_label_in_two_types_is_refused(label, twin):
    acc, other = counted([label], [{label: 1.0}]), counted([twin], [{twin: 1.0}])
    for truth, scores in ((twin, {label: 1.0}), (label, {label: 0.5, twin: 0.5})):
        with refused(acc, "two classes|one type"):
            acc.update(truth, scores)
    with refused(acc, "two classes|one type"):
        acc += other
    with pytest.raises(ValueError, match=r"two classes|one type"):
        counted([label, twin], [0.9, 0.1], pos_label=label)


def test_a_truth_that_a_float_may_have_rounded_is_refused():
    for truth in (2.0**60, {2.0**60}):
        acc = ScoreAccumulator(multilabel=type(truth) is set)
        with refused(acc, "too large"):
            acc.update(truth, {2**60: 1.0})


def test_an_ignored_label_in_another_type_is_refused():
    for scores in ({"a": 1.0}, 0.5):
        acc = ScoreAccumulator(ignore=-100, pos_label="a")
        with refused(acc, "in ignore"):
            acc.update("-100", scores)


def test_a_million_columns_are_refused_at_once():
    acc = ScoreAccumulator()
    with refused(acc, "at most 500,000 classes"):
        acc.update_many([0, 1], np.zeros((2, 10**6), np.float32))


def test_a_long_label_is_clipped_in_messages():
    long = "x" * 10**5
    for call in (
        lambda: counted([long], [[0.5, 0.5]]),
        lambda: counted([long, "a", "b"], [0.5] * 3, pos_label=long),
        lambda: counted([1], [0.5]).roc_auc("binary", pos_label=long),
        lambda: counted([1], [0.5]).revert(long, 0.5),
        lambda: ScoreAccumulator().update(1, long),
    ):
        with pytest.raises((TypeError, ValueError)) as caught:
            call()
        assert len(str(caught.value)) < 600


@pytest.mark.parametrize("field", ["log_loss", "brier", "log_loss_carry"])
@pytest.mark.parametrize("scores", [[0.2, 0.9], [[0.8, 0.2], [0.1, 0.9]]])
def test_a_stored_loss_that_no_samples_could_give_is_refused(scores, field):
    document = json.loads(dumps(counted([0, 1], scores)))
    document["state"][field] = 80
    with pytest.raises(ValueError, match="inconsistent"):
        loads(json.dumps(document))


@pytest.mark.parametrize("eps", [1e-300, 1e-7, 0.49])
def test_the_worst_losses_load(eps):
    for y, scores in (([1, 0], [0.0, 1.0]), ([0, 0], [[0.0, 1.0, 1.0]] * 2)):
        acc = counted(y, scores, [0.3, 1e9], eps=eps)
        assert loads(dumps(acc)) == acc


@pytest.mark.parametrize("width", [7, 32, 101])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_ranks_of_truths_with_no_table(dtype, width):
    y, scores = multiclass(200, width)
    scores = scores.round(2).astype(dtype)
    ranks, best = truth_ranks(y, scores)
    assert best.tolist() == scores.argmax(axis=1).tolist()
    for k in (1, 5):
        assert (ranks < k).mean() == metrics.top_k_accuracy_score(
            y, scores, k=k, labels=range(width)
        )
    assert truth_ranks(np.array([-100, width]), scores[:2])[0].tolist() == [-1, -1]
    scores[3, -2] = np.nan
    with pytest.raises(ValueError, match="row 3"):
        truth_ranks(y, scores)
