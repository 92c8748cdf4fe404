"""Every read against scikit-learn."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from tests.library.reference import batch
from tests.library.strategies import plain_weights

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
close = partial(pytest.approx, rel=1e-12, abs=1e-12, nan_ok=True)
fills = st.sampled_from([0.0, 1.0, math.nan])


@st.composite
def streams(draw, alphabets=([0, 1], [-1, 0, 3, 7, 9], ["a", "b", "c", "d"])):
    alphabet, n = draw(st.sampled_from(alphabets)), draw(st.integers(1, 30))
    column = st.lists(st.sampled_from(alphabet), min_size=n, max_size=n)
    w = draw(st.none() | st.lists(plain_weights, min_size=n, max_size=n))
    labels = draw(st.none() | st.lists(st.sampled_from(alphabet), min_size=1, unique=True))
    return draw(column), draw(column), w, labels


@st.composite
def indicator_streams(draw):
    n, width = draw(st.integers(1, 12)), draw(st.integers(2, 5))
    cells = st.lists(st.booleans(), min_size=n * width, max_size=n * width)
    y, p = (np.reshape(draw(cells), (n, width)).astype(int) for _ in range(2))
    w = draw(st.none() | st.lists(plain_weights, min_size=n, max_size=n))
    return y, p, w, draw(st.lists(st.integers(0, width - 1), min_size=1, unique=True))


def assert_ratios(acc, y, p, w, average, beta=2.0, **options):
    def ours(read, **more):
        value = read(average, **options, **more)
        return list(value.values()) if average is None else value

    theirs = {"average": average, "sample_weight": w, **options}
    precision, recall, fbeta, _ = metrics.precision_recall_fscore_support(y, p, beta=beta, **theirs)
    assert ours(acc.precision) == close(precision)
    assert ours(acc.recall) == close(recall)
    assert ours(acc.fbeta, beta=beta) == close(fbeta)
    assert ours(acc.f1) == close(metrics.f1_score(y, p, **theirs))
    if not math.isnan(options["zero_division"]):  # which jaccard_score does not take
        assert ours(acc.jaccard) == close(metrics.jaccard_score(y, p, **theirs))


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
@settings(max_examples=40)
@given(streams(), fills, st.sampled_from([0.0, 0.5, 2.0, math.inf]), st.booleans())
def test_ratios(average, stream, fill, beta, confusion):
    y, p, w, labels = stream
    acc = batch(y, p, w, confusion=confusion)
    assert_ratios(acc, y, p, w, average, beta, labels=labels, zero_division=fill)


@settings(max_examples=40)
@given(streams(([0, 1], ["no", "yes"])), fills, st.integers(0, 1))
def test_binary(stream, fill, positive):
    y, p, w, _ = stream
    label = ["no", "yes"][positive] if isinstance(y[0], str) else positive
    assert_ratios(batch(y, p, w), y, p, w, "binary", pos_label=label, zero_division=fill)


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", "samples", None])
@settings(max_examples=25)
@given(indicator_streams(), fills)
def test_multilabel_ratios(average, stream, fill):
    y, p, w, labels = stream
    labels = None if average == "samples" else labels
    acc = batch(y, p, w, multilabel=True)
    assert_ratios(acc, y, p, w, average, labels=labels, zero_division=fill)


@settings(max_examples=30)
@given(indicator_streams())
def test_multilabel_whole_stream(stream):
    y, p, w, _ = stream
    acc = batch(y, p, w, multilabel=True)
    assert acc.accuracy() == close(metrics.accuracy_score(y, p, sample_weight=w))
    assert acc.hamming_loss() == close(metrics.hamming_loss(y, p, sample_weight=w))


@settings(max_examples=50)
@given(streams(), st.booleans())
def test_whole_stream(stream, confusion):
    y, p, w, _ = stream
    acc, options = batch(y, p, w, confusion=confusion), {"sample_weight": w}
    assert acc.accuracy() == close(metrics.accuracy_score(y, p, **options))
    assert acc.balanced_accuracy() == close(metrics.balanced_accuracy_score(y, p, **options))
    assert acc.hamming_loss() == close(metrics.hamming_loss(y, p, **options))
    assert acc.kappa() == close(np.nan_to_num(metrics.cohen_kappa_score(y, p, **options)))
    if len(set(y)) > 1 and len(set(p)) > 1:
        assert acc.mcc() == close(metrics.matthews_corrcoef(y, p, **options))
    else:  # undefined; with weights scikit-learn divides two rounding errors
        assert acc.mcc() == 0
    a, b, _, _ = metrics.precision_recall_fscore_support(y, p, average="macro", **options)
    assert acc.f1_of_averages() == close(2 * a * b / (a + b) if a + b else 0)


@settings(max_examples=50)
@given(streams() | indicator_streams())
def test_reads_that_use_true_negatives(stream):
    y, p, w, labels = stream
    acc = batch(y, p, w, multilabel=np.ndim(y) == 2)
    matrices = metrics.multilabel_confusion_matrix(y, p, sample_weight=w, labels=labels)
    tn, fp, fn, tp = matrices.reshape(-1, 4).T.round(12)
    for read, good, bad in ((acc.specificity, tn, fp), (acc.ovr_accuracy, tp + tn, fp + fn)):
        near = partial(pytest.approx, abs=1e-9)  # scikit-learn gets tn by subtraction
        each = np.nan_to_num(good / (good + bad))
        assert list(read(None, labels=labels).values()) == near(each)
        assert read("macro", labels=labels) == near(each.mean())
        assert read("micro", labels=labels) == near(np.nan_to_num(good.sum() / (good + bad).sum()))
        if (tp + fn).any():
            assert read("weighted", labels=labels) == near(np.average(each, weights=tp + fn))


@settings(max_examples=50)
@given(streams(), st.sampled_from([None, "true", "pred", "all"]))
def test_confusion_matrix(stream, normalize):
    y, p, w, labels = stream
    options = {"labels": labels and list(dict.fromkeys([*labels, y[0]]))}
    theirs = metrics.confusion_matrix(y, p, sample_weight=w, normalize=normalize, **options)
    ours = batch(y, p, w).confusion_matrix(normalize=normalize, **options)
    assert ours == close(theirs)
    assert w is not None or ours.dtype == theirs.dtype


@settings(max_examples=20)
@given(streams(), fills)
def test_report_values(stream, fill):
    y, p, w, labels = stream
    options = {"labels": labels, "zero_division": fill}
    theirs = metrics.classification_report(y, p, sample_weight=w, output_dict=True, **options)
    ours = batch(y, p, w).report(**options).to_dict()
    assert set(ours) == {*theirs, "micro avg"}
    for key, row in theirs.items():
        assert ours[key] == close(row)


@settings(max_examples=30)
@given(streams(([0, 1, 2, 3],)), st.sampled_from([None, "true"]))
def test_abstentions_are_one_more_predicted_column(stream, normalize):
    y, p, w, _ = stream
    y = [label % 3 for label in y]
    acc = batch(y, [None if label == 3 else label for label in p], w)
    classes, options = sorted({*y, *p} - {3}), {"sample_weight": w}
    assert acc.classes == classes
    assert acc.f1("micro") == close(
        metrics.f1_score(y, p, average="micro", labels=classes, **options)
    )
    assert acc.kappa() == close(np.nan_to_num(metrics.cohen_kappa_score(y, p, **options)))
    if len(set(y)) > 1 and len(set(p)) > 1:
        assert acc.mcc() == close(metrics.matthews_corrcoef(y, p, **options))
    matrix = metrics.confusion_matrix(y, p, labels=[*classes, 3], normalize=normalize, **options)
    assert acc.confusion_matrix(normalize=normalize) == close(matrix[:-1, :-1])
