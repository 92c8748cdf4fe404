"""A multilabel truth with unknown cells equals scikit-learn on each label's known rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from streamavg import Accumulator, Grouped, Last, dumps, loads
from tests.library.reference import WINDOWS, assert_close_reads, at, batch, refused


def matrices(n, width=5, seed=0):
    """The last column is never known."""
    random = np.random.default_rng(seed)
    truth, pred = (random.random((2, n, width)) < 0.4).astype(float)
    truth[random.random(truth.shape) < 0.25] = np.nan
    truth[:, -1] = np.nan
    return truth, pred.astype(int), random.choice([0, 0.5, 1, 3], n)


def as_dicts(matrix):
    return [{j: None if x != x else bool(x) for j, x in enumerate(row)} for row in matrix.tolist()]


@pytest.mark.parametrize("n", [40, 9000])
@pytest.mark.parametrize("weighted", [False, True])
def test_each_label_on_its_known_rows(n, weighted):
    truth, pred, w = matrices(n)
    w = w if weighted else np.ones(n)
    acc, known = batch(truth, pred, w if weighted else None, multilabel=True), ~np.isnan(truth)
    counts = acc.counts()
    assert counts.classes == [0, 1, 2, 3]
    for j, rows in enumerate(known.T[:4]):
        cells = sk.confusion_matrix(truth[rows, j], pred[rows, j], sample_weight=w[rows])
        assert [counts.tn[j], counts.fp[j], counts.fn[j], counts.tp[j]] == cells.ravel().tolist()
    y, p, each = truth[known], pred[known], np.broadcast_to(w[:, None], known.shape)[known]
    assert acc.f1("micro") == pytest.approx(sk.f1_score(y, p, sample_weight=each))
    assert acc.hamming_loss() == pytest.approx(sk.hamming_loss(y, p, sample_weight=each))
    assert acc.specificity("macro") == pytest.approx(np.mean(counts.tn / (counts.tn + counts.fp)))
    right = ((truth == pred) | ~known).all(axis=1)
    assert acc.accuracy() == pytest.approx(np.average(right, weights=w))
    negatives, rejected = (truth == 0).sum(axis=1), ((truth == 0) & (pred == 0)).sum(axis=1)
    wanted = np.average(rejected / np.maximum(negatives, 1), weights=w)
    assert acc.specificity("samples") == pytest.approx(wanted)


def test_every_spelling_of_unknown():
    truth, pred, _ = matrices(30)
    wanted = batch(truth, pred, multilabel=True, ignore=-1)
    filled = np.nan_to_num(truth, nan=-1).astype(int)
    for given in (filled, np.ma.masked_equal(filled, -1), pd.DataFrame(truth).astype("Int8")):
        assert batch(given, pred, multilabel=True, ignore=-1) == wanted
    assert batch(as_dicts(truth), as_dicts(pred), multilabel=True, ignore=-1) == wanted


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_singly_in_batches_in_groups_and_stored(window):
    truth, pred, w = matrices(60)
    times, settings = np.arange(60) / 3, {"multilabel": True, "window": window, "classes": range(5)}
    singly, batched = Accumulator(**settings), Accumulator(**settings)
    groups = Grouped(Accumulator(**settings))
    for y, p, weight, t in zip(as_dicts(truth), as_dicts(pred), w, times, strict=True):
        singly.update(y, p, weight, **at(window, t))
    for rows in np.split(np.arange(60), 3):
        batched.update_many(truth[rows], pred[rows], w[rows], **at(window, times[rows]))
        groups.update_many("all", truth[rows], pred[rows], w[rows], **at(window, times[rows]))
    for other in (batched, groups["all"], loads(dumps(groups))["all"], loads(dumps(singly))):
        assert_close_reads(singly, other)
    assert loads(dumps(singly)) == singly
    assert pickle.loads(pickle.dumps(singly.counts())) == singly.counts()
    if isinstance(window, Last):
        rows = slice(-window.n, None)
        assert (
            singly.counts()
            == batch(truth[rows], pred[rows], w[rows], multilabel=True, classes=range(5)).counts()
        )


def test_merges_subtraction_and_revert():
    truth, pred, _ = matrices(40)
    a, b, whole = (
        batch(truth[s], pred[s], multilabel=True) for s in (np.s_[:15], np.s_[15:], np.s_[:])
    )
    assert dumps(a + b) == dumps(b + a) == dumps(whole)
    assert whole.counts() - a.counts() == b.counts()
    for sample in zip(as_dicts(truth[15:]), as_dicts(pred[15:]), strict=True):
        whole.revert(*sample)
    assert whole == a
    with refused(a, "cannot revert"):
        a.revert({"other": None}, set())


def test_a_stored_count_of_unknown_cells_is_checked():
    text = dumps(batch([{"a": None, "b": True}], [{"b"}], multilabel=True)).replace(" ", "")
    assert '"unknown":[1,0]' in text
    with pytest.raises(ValueError, match="inconsistent"):
        loads(text.replace('"unknown":[1,0]', '"unknown":[1,1]'))


def test_too_many_unknown_cells_in_a_row():
    acc = Accumulator(multilabel=True)
    with refused(acc, "at most 32,767"):
        acc.update_many(np.full((1, 2**15), np.nan), np.zeros((1, 2**15)))


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_a_group_takes_one_sample_with_unknown_cells(window):
    grouped = Grouped(Accumulator(multilabel=True, ignore=-1, window=window))
    grouped.update("g", {"a": 1, "b": None, "c": -1}, {"a", "b", "c"}, **at(window, 0))
    assert grouped.total().precision("micro") == 1
