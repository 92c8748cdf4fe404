"""Each column of scores belongs to the right class, and each truth has a column."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamavg import Accumulator, Grouped
from streamavg._inputs.column_names import match_columns
from tests.library.reference import batch, refused

pytestmark = pytest.mark.filterwarnings("error")

COLUMNS = [list, tuple, np.array, pd.Series, pd.Categorical, pl.Series, pa.array]
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize("make", [*COLUMNS, np.int8, np.float32])
def test_one_column_of_scores_with_other_truths(make):
    y, scores = make([1, -1, -1, -1]), [2.0, -2.0, -1.0, -3.0]
    acc, groups = Accumulator(), Grouped()
    with refused(acc, r"classes=\(-1, 1\)"):
        acc.update_scores(y, scores, threshold=0)
    with refused(groups, r"such as 2.*classes=\(negative, positive\)"):
        groups.update_scores("key", make([1, 2]), np.c_[[0.1, 0.9]], threshold=0.5)
    acc.update_scores(y, scores, threshold=0, classes=(-1, 1))
    assert acc.accuracy() == 1


@pytest.mark.parametrize("make", COLUMNS)
def test_other_truths_that_do_not_count_are_fine(make):
    y, scores = make([-100, 0, 1]), [0.9, 0.1, 0.9]
    for acc, w in ((Accumulator(ignore=-100), None), (Accumulator(), [0, 1, 1])):
        acc.update_scores(y, scores, w, threshold=0.5)
        acc.update_scores(y, np.eye(2)[[1, 0, 1]], w)
        assert acc.accuracy() == 1


@pytest.mark.parametrize("classes", [["ok", "fraud"], ["fraud", "ok"], [2, 1]])
def test_declared_order_never_picks_the_positive_class(classes):
    acc = Accumulator(classes)
    with refused(acc, r"classes=\(negative, positive\)"):
        acc.update_scores(classes, [0.1, 0.9], threshold=0.5)


@pytest.mark.parametrize("make", COLUMNS)
def test_an_ignored_first_row_hides_nothing(make):
    acc, scores = Accumulator(ignore=[-100, "pad"]), np.eye(2)[[0, 0, 1]]
    with refused(acc, "such as 0.*named 'a'"):
        acc.update_scores(make([-100, 0, 1]), scores, classes=["a", "b"])
    with refused(acc, "such as 'a'.*named 0"):
        acc.update_scores(make(["pad", "a", "b"]), scores)


def test_an_unused_category_hides_nothing():
    acc = Accumulator()
    with refused(acc, "such as 'a'.*named 0"):
        acc.update_scores(pd.Categorical(["a", "b"], categories=[0, "a", "b"]), np.eye(2))
    with refused(acc, "named 'a'"):
        acc.update_scores(np.array([False, True]), np.eye(2), classes=["a", "b"])


@pytest.mark.parametrize("make", COLUMNS)
def test_truths_without_a_column(make):
    acc = Accumulator()
    with refused(acc, "y_true has labels such as 3, for which scores has no column"):
        acc.update_scores(make([1, 2, 3]), np.eye(3))
    with refused(acc, "such as 'a', 'b'.*'p_a', 'p_b'"):
        acc.update_scores(make(["a", "b"]), pd.DataFrame(np.eye(2), columns=["p_a", "p_b"]))
    with refused(acc, "such as 'No', 'Yes'"):
        acc.update_scores(make(["No", "Yes"]), [0, 1], classes=("no", "yes"), threshold=0.5)
    y = make(["new"] + ["a"] * 99)
    with refused(acc, "such as 'new'.*declare"):
        acc.update_scores(y, np.ones((100, 2)), classes=["a", "b"])
    with refused(acc, "such as -100.*ignore="):
        acc.update_scores(make([5, -100]), np.eye(2), classes=[5, 6])
    declared = Accumulator(["a", "b", "new"])
    declared.update_scores(y, np.ones((100, 2)), classes=["a", "b"])
    assert declared.accuracy() == 0.99


def test_columns_that_would_all_be_abstentions():
    acc = Accumulator(["a", "b"], unknown="abstain")
    with refused(acc, "no column"):
        acc.update_scores(["a"], pd.DataFrame({"p_a": [0.9], "p_b": [0.1]}))


@pytest.mark.parametrize("frame", FRAMES)
def test_multilabel_columns_that_cannot_meet(frame):
    acc = Accumulator(multilabel=True)
    y, p = frame({"a": [1, 0], "b": [0, 1]}), frame({"pred_a": [1, 0], "pred_b": [0, 1]})
    for truth, pred in [
        (y, p),
        (y, frame({"a": [1, 0], "B": [0, 1]})),
        (pd.DataFrame(np.eye(2)), p),
        ([{"a"}, {"b"}], p),
        ([{"a"}, {"b"}], np.eye(2)),
    ]:
        with refused(acc, "y_true has .* for which y_pred has no column"):
            acc.update_many(truth, pred)
        with refused(acc, "for which scores has no column"):
            acc.update_scores(truth, pred, threshold=0.5)
    with refused(acc, "y_pred has labels such as 'a', 'b', for which y_true has no column"):
        acc.update_many(np.eye(2), [{"a"}, {"b"}])
    assert batch([{"a"}, {"c"}], y, multilabel=True, classes=[*"abc"]).accuracy() == 0.5


def structs(columns):
    return pa.record_batch(columns).to_struct_array()


NAMED = [*FRAMES, structs, lambda columns: pl.DataFrame(columns).to_struct()]
TWELVE = sorted(range(12), key=str)


@pytest.mark.parametrize("container", NAMED)
@pytest.mark.parametrize(
    ("names", "truths", "classes"),
    [
        (["dog", "cat"], ["dog", "cat"], ["cat", "dog"]),
        (["p_dog", "p_cat"], ["dog", "cat"], ["cat", "dog"]),
        (["Sea_lion score", "Cat score"], ["sea lion", "cat"], ["cat", "sea lion"]),
        (["1", "0"], [1, 0], [0, 1]),
        (["p_02", "p_01"], [2, 1], [1, 2]),
        (["p_true", "p_false"], [True, False], [False, True]),
        ([f"p_{i}" for i in TWELVE], TWELVE, range(12)),
        (["p_0", "p_1"], ["dog", "cat"], ["dog", "cat"]),
        (["p_1", "p_2"], [0, 1], [0, 1]),
        (["column_0", "column_1"], [1, 0], [1, 0]),
        (["first", "second"], [1, 0], [1, 0]),
    ],
)
def test_a_column_belongs_to_the_class_in_its_name(container, names, truths, classes):
    scores, acc = container(dict(zip(names, np.eye(len(names)), strict=True))), Accumulator()
    acc.update_scores(truths, scores, classes=classes)
    assert acc.accuracy() == 1


@pytest.mark.parametrize("container", NAMED)
@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["p_dog", "p_owl"], ["cat", "dog"]),
        (["Dog score", "cat_probability"], ["cat", "dog"]),
        (["p_1", "p_0"], ["cat", "dog"]),
        (["p_0", "p_1"], [1, 0]),
    ],
)
def test_names_that_leave_the_classes_in_doubt(container, names, classes):
    scores, acc = container(dict(zip(names, np.eye(2), strict=True))), Accumulator()
    with refused(acc, "do not clearly belong"):
        acc.update_scores(classes, scores, classes=classes)
    acc.update_scores(classes, np.eye(2), classes=classes)
    assert acc.accuracy() == 1


@pytest.mark.parametrize("container", NAMED[3:])
@pytest.mark.parametrize(
    ("names", "truths"),
    [(["1", "0"], [1, 0]), (["p_2", "p_1"], [2, 1]), (["p_b", "p_a"], ["b", "a"])],
)
def test_a_struct_names_its_classes(container, names, truths):
    acc = Accumulator()
    acc.update_scores(iter(truths), container(dict(zip(names, np.eye(2), strict=True))))
    assert acc.accuracy() == 1
    assert match_columns(names, None, truths) == truths


def test_one_column_that_is_named_as_the_negative_class():
    acc = Accumulator()
    for scores in (pd.Series([0.9], name="ham"), pl.DataFrame({"p_ham": [0.9]})):
        with refused(acc, "belongs to the positive class, 'spam'"):
            acc.update_scores(["ham"], scores, classes=["ham", "spam"], threshold=0.5)
        acc.update_scores(["ham"], scores, classes=["spam", "ham"], threshold=0.5)
    assert acc.accuracy() == 1


def test_an_array_beside_a_frame_in_another_order_than_the_classes():
    acc, frame = Accumulator(["a", "b"], multilabel=True), pd.DataFrame({"b": [0], "a": [1]})
    for sides in ((frame, np.array([[1, 0]])), (np.array([[1, 0]]), frame)):
        with refused(acc, "in the order of the frame"):
            acc.update_many(*sides)
        with refused(acc, "in the order of the frame"):
            acc.update_scores(*sides, threshold=0.5)
    acc.update_many(np.array([[1, 0]]), frame[["a", "b"]])
    assert acc.accuracy() == 1
