"""Snapshots, and counts that a user already has."""

import copy
import math
import pickle

import numpy as np
import pandas as pd
import pytest

from streamavg import Accumulator, Counts, Fading, Last, ScoreAccumulator, merge
from tests.library.reference import RATIOS, WINDOWS, assert_close_reads, at, batch, reads

ARRAYS = ("tp", "fp", "fn", "tn", "support")


def arrays(counts):
    return [getattr(counts, name).tolist() for name in ARRAYS]


def test_a_snapshot_is_frozen():
    acc = batch(list("aab"), list("abb"))
    counts = acc.counts()
    acc.update("c", "a")
    counts.classes.clear()
    for name in ARRAYS:
        with pytest.raises(ValueError, match="read-only"):
            getattr(counts, name)[0] = 9
        with pytest.raises(AttributeError):
            setattr(counts, name, [9, 9])
    assert counts.classes == ["a", "b"]
    assert arrays(counts) == [[1, 1], [0, 1], [1, 0], [1, 1], [2, 1]]
    assert counts.tp.dtype == np.int64
    assert batch([1], [1], [0.5]).counts().tp.tolist() == [0.5]


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
@pytest.mark.parametrize("name", RATIOS)
def test_hand_built_counts_read_as_the_stream_does(name, average):
    snapshot = batch(list("aabbc"), list("abbcc")).counts()
    by_hand = Counts(snapshot.classes, *arrays(snapshot)[:4])
    assert getattr(by_hand, name)(average) == getattr(snapshot, name)(average)


def test_every_task_given_counts_in_the_given_order():
    tp = np.array([1.0, 0])
    counts = Counts(["z", "a"], tp, [0, 0])
    tp[0] = 0
    assert (counts.classes, counts.precision("macro")) == (["z", "a"], 0.5)


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda c: c.recall("macro"), "recall needs fn"),
        (lambda c: c.f1("micro"), "f1 needs fn"),
        (lambda c: c.precision("weighted"), "needs fn"),
        (lambda c: c.support, "needs fn"),
        (lambda c: c.specificity(None), "specificity needs tn"),
        (lambda c: c.f1("samples"), "for multilabel"),
        (Counts.accuracy, "accuracy needs the samples"),
        (Counts.mcc, "mcc needs the samples"),
        (Counts.confusion_matrix, "needs the samples"),
        (lambda c: c.n, "n needs the samples"),
    ],
)
def test_a_read_that_needs_more_says_so(read, message):
    with pytest.raises(ValueError, match=message):
        read(Counts(["a"], [1], [1]))


@pytest.mark.parametrize(
    ("tp", "error", "message"),
    [
        ([1], ValueError, "shape"),
        ([1, -1], ValueError, "holds -1"),
        ([1, math.nan], ValueError, "holds nan"),
        ([1, math.inf], ValueError, "holds inf"),
        (["1", "2"], TypeError, "array of numbers"),
        (None, TypeError, "array of numbers"),
    ],
)
def test_bad_counts(tp, error, message):
    with pytest.raises(error, match=message):
        Counts(["a", "b"], tp, [0, 0])


@pytest.mark.parametrize("w", [None, [0.5, 1, 2.25, 1, 3]])
def test_from_matrix(w):
    acc = batch(list("aabbc"), list("abbcc"), w)
    counts = Counts.from_matrix(acc.confusion_matrix(), acc.classes)
    assert reads(counts) == reads(acc)


def test_from_matrix_numbers_its_classes_and_skips_empty_ones():
    counts = Counts.from_matrix([[10**12, 0, 1], [0, 0, 0], [0, 0, 2]])
    assert (counts.classes, counts.n) == ([0, 2], 10**12 + 3)
    for matrix in ([[1, 2, 3], [4, 5, 6]], [1, 2]):
        with pytest.raises(ValueError, match="shape"):
            Counts.from_matrix(matrix)


def test_an_unseen_class_gains_true_negatives():
    total = batch(["a"] * 3, ["a"] * 3).counts() + batch(["b"], ["b"]).counts()
    assert total.tn.tolist() == [1, 3]


def test_hand_built_counts_add_by_label_and_to_their_own_kind():
    a, b = Counts(["x", "y"], [1, 2], [0, 1], [1, 1], [5, 5]), Counts(["y"], [4], [1], [0], [2])
    assert a + b == b + a == sum([a, b]) == merge([a, b])
    assert arrays(a + b)[:4] == [[1, 6], [0, 2], [1, 1], [5, 7]]
    assert a + Counts(["y"], [1], [1]) == Counts(["x", "y"], [1, 3], [0, 2])
    with pytest.raises(ValueError, match="only to hand-built"):
        a + batch([1], [1]).counts()
    with pytest.raises(ValueError, match="'1' and the number 1"):
        Counts([1], [1], [1]) + Counts(["1"], [1], [1])


@pytest.mark.parametrize(
    "settings",
    [{"classes": [3, 2, 1]}, {"confusion": False}, *({"window": w} for w in WINDOWS.values())],
    ids=str,
)
def test_snapshots_pool_across_settings(settings):
    a = batch([1, 2], [1, 1], window=Last(5)).counts()
    b = batch([3], [2], **at(settings.get("window"), 0), **settings).counts()
    for total in (a + b, b + a):
        assert arrays(total) == arrays(batch([1, 2, 3], [1, 1, 2]).counts())


def test_pooling_keeps_declared_fractions():
    a, b = batch([0.5], [1], classes=[0.5, 1]), batch([2.5], [2.5], classes=[2.5])
    total = a.counts() + b.counts() + batch([7], [7]).counts()
    assert total.recall(None) == {0.5: 0, 1: 0, 2.5: 1, 7: 1}
    assert pickle.loads(pickle.dumps(total)) == total


def test_pooling_keeps_the_declared_width():
    a = batch([{0}], [{0, 1}], multilabel=True, classes=range(4))
    b = batch([{0}], [{0}], multilabel=True, classes=range(5))
    assert (a.counts() + b.counts()).hamming_loss() == 1 / 10


@pytest.mark.parametrize("settings", [{"multilabel": True}, {"ignore": 0}], ids=str)
def test_snapshots_that_mean_different_things_do_not_pool(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Accumulator().counts() + Accumulator(**settings).counts()


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_a_snapshot_pickles(window, multilabel):
    y, p = (np.eye(4)[[0, 1, 2]], np.eye(4)[[0, 2, 2]]) if multilabel else ([0, 1, 2], [0, None, 1])
    counts = batch(
        y, p, [1, 0.3, 2], **at(window, [0, 1, 3]), window=window, multilabel=multilabel
    ).counts()
    for clone in (pickle.loads(pickle.dumps(counts)), copy.deepcopy(counts)):
        assert clone == counts
        assert_close_reads(clone, counts)


def test_a_snapshot_pickles_however_far_a_class_has_faded():
    acc = batch(["old"], ["older"], window=Fading(1))
    for _ in range(30):
        acc.update_many(["new"] * 50, ["new"] * 50)
        assert pickle.loads(pickle.dumps(acc.counts())).f1(None) == {"new": 1}


def test_different_counts_are_unequal():
    samples = [([1, 2], [1, 2]), ([1, 2], [2, 1]), ([1, 3], [1, 3]), ([1, 2], [1, 2], [1, 2])]
    snapshots = [batch(*sample).counts() for sample in samples]
    snapshots += [Counts([1, 2], [1, 1], [0, 0]), Counts([1, 2], [1, 1], [0, 0], [0, 0])]
    assert [[a == b for b in snapshots] for a in snapshots] == np.eye(6, dtype=bool).tolist()


def test_a_crosstab_is_read_by_its_names():
    y, p = pd.Series([3, 3, 1, 1, 1]), pd.Series([3, 2, 3, 3, 2])
    table, acc = pd.crosstab(y, p), Accumulator()
    acc.update_many(y, p)
    for classes in (None, [3, 2, 1, 0]):
        assert Counts.from_matrix(table, classes).f1(None) == acc.f1(None)
    unnamed = table.rename(columns=str).add_prefix("predicted ")
    assert Counts.from_matrix(unnamed).tp.tolist() == [1, 1]


def test_the_positive_class_of_scores_is_kept():
    scores, other = ScoreAccumulator(pos_label=0), ScoreAccumulator(pos_label=1)
    for state in (scores, other):
        state.update_many([0, 0, 0, 0, 1, 1], [0.9, 0.2, 0.1, 0.3, 0.1, 0.2])
    counts = scores.at(0.5)
    for same in (
        counts,
        pickle.loads(pickle.dumps(counts)),
        counts + counts,
        counts + counts - counts,
    ):
        assert same.recall("binary") == same.metrics("recall_binary")["recall_binary"] == 0.25
    with pytest.raises(ValueError, match="different positive classes"):
        (counts + other.at(0.5)).recall("binary")
