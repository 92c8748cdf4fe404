"""Sets of labels, and indicator matrices."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from streamavg import Accumulator, dumps, loads
from tests.library.reference import assert_counts, batch, one_by_one, refused


def matrices(n):
    random = np.random.default_rng(0)
    y, p = random.random((2, n, 4)) < 0.4
    y[0] = p[1] = True
    return y, p


def lists(matrix):
    return [np.flatnonzero(row).tolist() for row in matrix]


def stored_zeros(matrix):
    result = sparse.csr_matrix(np.ones(matrix.shape))
    result.data[:] = matrix.ravel()
    return result


FORMS = {
    "bools": np.asarray,
    "floats": np.float32,
    "swapped": lambda m: m.astype(">i4"),
    "objects": lambda m: m.astype(object),
    "strided": lambda m: m.repeat(2, axis=0)[::2],
    "pandas frame": pd.DataFrame,
    "nullable frame": lambda m: pd.DataFrame(m).astype("Int8"),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "stored zeros": stored_zeros,
    "lists": lists,
    "sets": lambda m: map(set, lists(m)),
    "tuples": lambda m: tuple(map(tuple, lists(m))),
    "arrays": lambda m: list(map(np.flatnonzero, m)),
    "dicts": lambda m: [dict(enumerate(row)) for row in m.tolist()],
    "series of lists": lambda m: pd.Series(lists(m)),
    "polars lists": lambda m: pl.Series(lists(m)),
    "arrow lists": lambda m: pa.array([[9], *lists(m)])[1:],
    "arrow chunks": lambda m: pa.chunked_array([lists(m[:2]), lists(m[2:])]),
    "pandas on arrow": lambda m: pd.Series(lists(m), dtype=pd.ArrowDtype(pa.large_list(pa.int8()))),
}


@pytest.fixture(scope="module", params=[6, 5_000])
def stream(request):
    y, p = matrices(request.param)
    samples = [(set(a), set(b), 1) for a, b in zip(lists(y), lists(p), strict=True)]
    acc = one_by_one(samples, multilabel=True)
    assert_counts(acc, samples, multilabel=True)
    return y, p, dumps(acc)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form(form, stream):
    y, p, text = stream
    assert dumps(batch(form(y), form(p), multilabel=True)) == text
    assert dumps(batch(y, form(p), multilabel=True)) == text


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_named_by_a_frame_else_by_the_declared_classes(frame):
    y = frame({"b": [1, 0], "a": [0, 0], "c": [1, 1]})
    acc = batch(y, np.array([[1, 0, 0], [0, 0, 0]]), multilabel=True)
    assert acc.recall(None) == {"b": 1, "c": 0}
    acc = batch(np.array([[0, 1]]), [{"a"}], multilabel=True, classes=["b", "a"])
    assert acc.recall(None) == {"a": 1}


def test_two_frames_pair_by_column_name(stream):
    y, p, text = stream
    assert dumps(batch(pd.DataFrame(y), pd.DataFrame(p).iloc[:, ::-1], multilabel=True)) == text


@pytest.mark.parametrize("make", [list, pd.Series, pl.Series, pa.array])
def test_a_missing_set_is_an_abstention_and_no_truth(make):
    acc = batch([["a"], ["a", "b"]], make([["a"], None]), multilabel=True)
    assert (acc.abstained, acc.recall("micro"), acc.precision("micro")) == (1, 1 / 3, 1)
    with refused(acc, "row 1: the true label is missing"):
        acc.update_many(make([["a"], None]), [["a"], ["a"]])


def test_an_ignored_label_is_dropped_and_the_sample_stays():
    acc = batch([{"a", "x"}, {"x"}], [{"a"}, set()], multilabel=True, ignore="x")
    assert (acc.n, acc.classes, acc.accuracy(), acc.abstained) == (2, ["a"], 1, 0)


def test_an_all_zero_column_is_no_class_but_counts_in_hamming_loss():
    acc = batch(np.array([[1, 0, 0, 0]]), np.array([[1, 1, 0, 0]]), multilabel=True)
    for state in (acc, acc.counts(), loads(dumps(acc)), Accumulator(multilabel=True) + acc):
        assert (state.classes, state.f1("macro"), state.hamming_loss()) == ([0, 1], 0.5, 1 / 4)
        assert state.f1("macro", labels=range(4)) == 1 / 4
    acc.reset()
    acc.update({0}, {0, 1})
    assert acc.hamming_loss() == 1 / 2
    assert batch([{0}], [{0, 1}], multilabel=True, classes=range(5)).hamming_loss() == 1 / 5


def test_true_negatives_in_a_samples_average():
    acc = batch(np.array([[1, 0, 0, 0], [1, 1, 0, 0]]), [{0, 1}, {0, 1}], multilabel=True)
    assert acc.specificity("samples") == pytest.approx((2 / 3 + 1) / 2)
    assert acc.ovr_accuracy("samples") == 1 - acc.hamming_loss() == 7 / 8


@pytest.mark.parametrize(
    ("y", "p", "error", "message"),
    [
        ([[0, 1, 1]], [[2]], ValueError, "indicators"),
        ([["a", "a"]], [["a"]], ValueError, "'a' is repeated"),
        ([{"a"}], [["a", "a"]], ValueError, "'a' is repeated"),
        (list(np.eye(2, dtype=int)), list(np.eye(2, dtype=int)[::-1]), ValueError, "indicators"),
        (["cat"], ["cat"], TypeError, "a set or list of labels"),
        (np.array([1, 2]), np.array([1, 2]), TypeError, "a set or list of labels"),
        ([{"a"}], [{"a": 0.7}], ValueError, "update_scores"),
        ([{"a"}], [{0.7}], ValueError, "update_scores"),
        ([{"a"}], [{"a", None}], ValueError, "to abstain, give None alone"),
        ([{"a", None}], [{"a"}], ValueError, "true label is missing"),
        ([{1}], [{"1"}], ValueError, "'1' and the number 1"),
        (np.eye(2), np.eye(2) * 0.7, ValueError, "row 0: y_pred holds 0.7.*update_scores"),
        (np.eye(2), np.array([[1, 0], [0, 2]]), ValueError, "row 1: y_pred holds 2"),
        (np.eye(2), np.full((2, 2), np.nan), ValueError, "holds nan"),
        (np.eye(2), sparse.csr_array([[0, 0], [0, 3]]), ValueError, "row 1: y_pred holds 3"),
        (np.eye(2), np.ones((2, 3)), ValueError, "one column for each class"),
        (np.eye(2), np.ones((3, 2)), ValueError, "2 rows but y_pred has 3"),
    ],
)
def test_refused_batches(y, p, error, message):
    acc = batch([{"z"}], [{"z"}], multilabel=True)
    with refused(acc, message, error):
        acc.update_many(y, p)


@pytest.mark.parametrize("make", [list, np.array])
def test_one_sample_that_could_be_indicators(make):
    acc = Accumulator(multilabel=True)
    for y, p in (([1, 0], [0, 1]), ([1, 0, 0], [2])):
        with refused(acc, "indicators"):
            acc.update(make(y), make(p))
    acc.update({1, 0}, {0: True, 1: True, 2: False})
    assert (acc.accuracy(), acc.classes) == (1, [0, 1])


@pytest.mark.parametrize(
    "wrap", [lambda a: a, lambda a: pd.Series(pd.arrays.ArrowExtensionArray(a))]
)
def test_an_arrow_map_is_a_dict_of_bools(wrap):
    kind = pa.map_(pa.string(), pa.bool_())
    y = pa.array([[("a", True), ("b", False)], [("a", False), ("b", True)]], kind)
    p = pa.array([[("a", True), ("b", True)], None], kind)
    wanted = batch([{"a"}, {"b"}], [{"a", "b"}, None], multilabel=True)
    assert batch(wrap(y), wrap(p), multilabel=True) == wanted


def test_indicator_rows_in_other_containers():
    acc, rows = Accumulator(multilabel=True), np.eye(2, dtype=int)
    with refused(acc, "indicators"):
        acc.update_many(pl.Series(rows), pl.Series(1 - rows))
    with refused(acc, "indicators"):
        acc.update(pd.Series({"a": True, "b": False}), pd.Series({"a": False, "b": True}))
    acc.update({"a": 0.9}.keys(), {"a"})
    assert acc.recall(None) == {"a": 1.0}


@pytest.mark.parametrize("sample", [([True], [False]), ([True, False], {0}), ((1, 0), None)])
def test_one_sample_of_indicators_is_refused(sample):
    with pytest.raises(ValueError, match="this sample"):
        Accumulator(multilabel=True).update(*sample)
