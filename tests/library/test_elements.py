"""Masks and tokens: `flatten=True`, and scores with `axis=`."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import jaccard_score

from streamavg import Accumulator, Grouped, Within
from tests.library.reference import SECOND, WINDOWS, at, batch, refused

TRUE = [["B", "I", "O"], [], ["O"], ["B", "O"]]
PRED = [["B", "O", "O"], [], [None], ["B", "B"]]
RAGGED = {
    "lists": list,
    "iterator": iter,
    "iterators": lambda rows: list(map(iter, rows)),
    "tuples": lambda rows: tuple(map(tuple, rows)),
    "arrays": lambda rows: [np.array(row) for row in rows],
    "pandas": pd.Series,
    "pandas arrays": lambda rows: pa.array(rows).to_pandas(),
    "pandas on Arrow": lambda rows: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(rows))),
    "pandas frame": lambda rows: pd.DataFrame({"tags": rows}),
    "polars": pl.Series,
    "Arrow": lambda rows: pa.array([rows[0], *rows])[1:],
    "Arrow chunks": lambda rows: pa.chunked_array([pa.array(rows)[:2], pa.array(rows)[2:]]),
}
MASKS = {
    "array": np.asarray,
    "column-major": np.asfortranarray,
    "lists": np.ndarray.tolist,
    "list of arrays": list,
    "Arrow": lambda mask: pa.array(mask.tolist()),
    "polars": lambda mask: pl.Series(mask.tolist()),
    "polars arrays": pl.Series,
}


def flat(rows):
    return [element for row in rows for element in row]


def flattened(*columns, t=None, **settings):
    acc = Accumulator(**settings)
    acc.update_many(*columns, t=t, flatten=True)
    return acc


@pytest.mark.parametrize("make", RAGGED.values(), ids=RAGGED)
def test_ragged_tokens(make):
    expected = batch(flat(TRUE), flat(PRED))
    assert flattened(make(TRUE), make(PRED)) == flattened(TRUE, make(PRED)) == expected


@pytest.mark.parametrize("make", RAGGED.values(), ids=RAGGED)
def test_rows_must_pair_up(make):
    acc = Accumulator()
    with refused(acc, "row 2: y_true has 1 elements but y_pred has 2"):
        acc.update_many(make(TRUE), make([*PRED[:2], ["O", "B"], ["B"]]), flatten=True)
    with refused(acc, "row 2: element 0: the true label is missing"):
        acc.update_many(make(PRED), make(TRUE), flatten=True)


@pytest.mark.parametrize("make", [list, pd.Series, pl.Series, pa.array])
def test_a_missing_row_is_refused(make):
    acc = Accumulator()
    with refused(acc, "row 1: y_pred holds (None|nan) where the other rows have a list"):
        acc.update_many([[1], [2]], make([[1], None]), flatten=True)


@pytest.mark.parametrize("make", MASKS.values(), ids=MASKS)
def test_masks(make):
    y, p = np.random.default_rng(0).integers(4, size=(2, 3, 4, 5))
    assert flattened(y, make(p), ignore=3) == batch(y.ravel(), p.ravel(), ignore=3)
    acc = Accumulator()
    with refused(acc, "pair by position"):
        acc.update_many(y, make(p.transpose(0, 2, 1).copy()), flatten=True)


def test_images_of_different_sizes():
    images = [np.eye(2, dtype=int), np.ones((1, 3), int)]
    assert flattened(images, [image.tolist() for image in images]).recall(None) == {0: 1, 1: 1}
    acc = Accumulator()
    with refused(acc, "row 1: y_true has 1 elements but y_pred has 3"):
        acc.update_many(images, [image.T for image in images], flatten=True)


def test_flat_and_empty_batches():
    assert flattened(["ab", "c"], ["ab", "d"]) == batch(["ab", "c"], ["ab", "d"])
    for nothing in ([], [[], []], np.empty((0, 4, 4)), pa.array([[]], pa.list_(pa.int8()))):
        assert flattened(nothing, nothing).n == 0


def test_a_tuple_in_a_list_is_a_label():
    tags = [[("B", "PER"), ("I", "PER")]]
    assert flattened(tags, tags).classes == tags[0]
    with pytest.raises(TypeError, match="tuples inside tuples"):
        flattened([tuple(tags[0])], tags)


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_weights_and_times_of_rows_or_of_elements(window):
    by_row, by_element = [1, 2, 3, 4], [[1, 1, 1], [], [3], [4, 4]]
    each = flat(by_element)
    expected = batch(flat(TRUE), flat(PRED), each, **at(window, each), window=window)
    for values in (by_row, np.array(by_row), by_element, pa.array(by_element)):
        assert flattened(TRUE, PRED, values, **at(window, values), window=window) == expected


def test_keys_of_rows_or_of_elements():
    expected = Grouped(Accumulator(window=Within(9 * SECOND)))
    expected.update_many([("a", 1)] * 3 + [("b", 1)] * 3, flat(TRUE), flat(PRED), t=5)
    by_row = [("a", 1), ("c", 1), ("b", 1), ("b", 1)]
    for keys in (by_row, [[key] * len(row) for key, row in zip(by_row, TRUE, strict=True)]):
        grouped = Grouped(**expected.settings)
        grouped.update_many(keys, TRUE, PRED, t=5, flatten=True)
        assert grouped == expected


@pytest.mark.parametrize(
    ("y", "p", "w", "message"),
    [
        (np.ones((2, 3)), np.ones((3, 2)), None, r"shape \(2, 3\) but y_pred has \(3, 2\)"),
        (np.ones((2, 3)), np.ones(6), None, r"shape \(2, 3\) but y_pred has \(6,\)"),
        ([[1], [2, 3]], [1, 2], None, r"shape \(2, ragged\) but y_pred has \(2,\)"),
        (np.ones((2, 3)), np.ones((2, 3)), np.ones((3, 2)), r"but w has \(3, 2\)"),
        (np.ones((2, 3)), np.ones((2, 3)), np.ones(6), "2 rows but w has 6"),
        (np.ones((2, 3)), np.ones((2, 3)), [1, -1], "row 1: the weight is -1"),
        ([[1], [2, 3]], [[1], [2, 3]], [[1], [1, -1]], "row 1: element 1: the weight is -1"),
    ],
)
def test_shapes_must_agree(y, p, w, message):
    acc = Accumulator()
    with refused(acc, message):
        acc.update_many(y, p, w, flatten=True)


def test_flatten_is_no_multilabel():
    with pytest.raises(ValueError, match="choose one"):
        flattened([[1]], [[1]], multilabel=True)


def along(axis, y, scores, settings=None, **options):
    acc = Accumulator(**settings or {})
    acc.update_scores(y, scores, axis=axis, **options)
    return acc


def layouts(scores, axis):
    yield scores
    yield np.asfortranarray(scores)
    yield np.moveaxis(np.moveaxis(scores, axis, -1).copy(), -1, axis)  # channels last
    yield scores.repeat(2, axis=-1)[..., ::2]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", "i2"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((2, 5, 3, 4), 1),
        ((2, 3, 40), -1),
        ((3, 4), 0),
        ((4, 3), 1),
        ((3, 2, 2), 0),
        ((2, 3, 1500), 1),
    ],
)
def test_the_first_maximum_along_an_axis(shape, axis, dtype):
    random = np.random.default_rng(0)
    scores = random.integers(-2, 2, size=shape).astype(dtype)  # many ties
    best = scores.argmax(axis)
    y = random.integers(shape[axis], size=best.shape)
    for layout in layouts(scores, axis):
        assert along(axis, y, layout) == batch(y.ravel(), best.ravel())


@pytest.mark.parametrize("images", [1, 3])
def test_large_scores_are_never_copied_whole(images):
    random = np.random.default_rng(0)
    scores = random.random((images, 40, 240 // images, 500), np.float32)
    y = random.integers(40, size=scores[:, 0].shape)
    expected = batch(y.ravel(), scores.argmax(1).ravel())
    for layout in layouts(scores, 1):
        tracemalloc.start()
        acc = along(1, y, layout)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert acc == expected
        assert peak < scores.nbytes / 2


def test_segmentation_is_scikit_learns_on_the_pixels():
    random = np.random.default_rng(0)
    logits, y = random.normal(size=(2, 3, 8, 8)), random.choice([0, 1, 2, 255], (2, 8, 8))
    wanted = jaccard_score(y[y != 255], logits.argmax(1)[y != 255], average="macro")
    assert along(1, y, logits, {"ignore": 255}).jaccard("macro") == pytest.approx(wanted)
    by_image = Grouped(Accumulator(ignore=255))
    by_image.update_scores(["a", "b"], y, logits, axis=1)
    assert by_image["b"] == along(0, y[1], logits[1], {"ignore": 255}).counts()


@pytest.mark.parametrize("column", range(3))
def test_nan_along_an_axis_names_the_row(column):
    acc, scores = Accumulator(), np.ones((4, 3, 2, 2), np.float32)
    scores[2, column, 1, 0] = np.nan
    for layout in layouts(scores, 1):
        with refused(acc, "row 2: a score is NaN"):
            acc.update_scores(np.zeros((4, 2, 2)), layout, axis=1)


def test_one_channel_and_multilabel_along_an_axis():
    random = np.random.default_rng(0)
    scores, y = random.random((2, 3, 4, 5)), random.random((2, 3, 4, 5)) < 0.5
    expected = batch(y[:, 0].ravel(), (scores[:, 0] >= 0.5).ravel().astype(int))
    for truth in (y[:, 0], y[:, :1]):
        assert along(1, truth, scores[:, :1], threshold=0.5) == expected
    cuts, multilabel = [0.2, 0.5, 0.9], {"multilabel": True}
    truths, rows = (np.moveaxis(array, 1, -1).reshape(-1, 3) for array in (y, scores))
    assert along(1, y, scores, multilabel, threshold=cuts) == batch(
        truths, rows >= cuts, **multilabel
    )


@pytest.mark.parametrize(
    ("y", "shape", "axis", "message"),
    [
        (np.zeros((2, 4, 5)), (2, 3, 4, 5), None, "name the axis of the classes"),
        (np.zeros((2, 4, 5)), (2, 3, 4, 5), -1, r"with axis=3 need \(2, 3, 4\)"),
        (np.zeros((2, 5, 4)), (2, 3, 4, 5), 1, r"shape \(2, 5, 4\).* need \(2, 4, 5\)"),
        (np.zeros(40), (2, 3, 4, 5), 1, r"need \(2, 4, 5\)"),
        ([[0, 0, 0], [0]], (2, 2, 3), 2, r"shape \(2, ragged\)"),
        (np.zeros((2, 4)), (2, 3, 4), 3, "axis=3 cannot be"),
        (np.zeros(2), (2,), 0, "axis=0 cannot be"),
        (np.zeros((2, 4)), (2, 3, 4), 1.0, "must be an integer"),
    ],
)
def test_a_wrong_axis_or_shape(y, shape, axis, message):
    acc = Accumulator()
    with refused(acc, message, (TypeError, ValueError)):
        acc.update_scores(y, np.zeros(shape), axis=axis)
