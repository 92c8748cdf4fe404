"""The arguments of `update_scores` as a batch of predictions."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from streamavg._core.maxima import first_maxima, first_maxima_across
from streamavg._inputs.arrays import Array, as_array, contiguous, is_array, is_scalar, library
from streamavg._inputs.batch import Batch, line_up, read_multilabel
from streamavg._inputs.columns import Column, Vocabulary, read_column
from streamavg._inputs.labels import brief, plain, quoted
from streamavg._inputs.layout import naming_rows
from streamavg._inputs.matching import check_truths
from streamavg._inputs.scores import ScoreMatrix, read_score_matrix
from streamavg._inputs.settings import Settings

_BLOCK = 2**20  # the most scores that are copied at a time, where they cannot be read in place
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


def read_scores(
    settings: Settings,
    y_true: object,
    scores: object,
    w: object,
    classes: object,
    threshold: object,
    t: object,
    axis: object = None,
) -> Batch:
    matrix = read_score_matrix(settings, y_true, scores, classes, axis)
    truth, names, layout = matrix.truth, matrix.names, matrix.layout
    given = {"y_true": y_true, "scores": scores}
    if settings.multilabel:
        decided: object = _positive(matrix, threshold, each_column=True) if matrix.size else []
        return read_multilabel(settings, truth, decided, w, t, names, layout, "scores", given)
    if matrix.size == 0:
        pred = Column(np.empty(0, np.int64))
    elif matrix.width == 1:
        pred = Column(_positive(matrix, threshold).reshape(-1).view(np.uint8), names)
    elif threshold is not None:
        raise ValueError(
            f"scores has shape {tuple(matrix.values.shape)}, where the highest wins and threshold "
            "has no use: leave it out, give the positive class's column alone, or use "
            "Accumulator(multilabel=True)"
        )
    else:
        best, has_nan = first_maxima_along(matrix.values, matrix.axis)
        if has_nan:
            matrix.refuse_nan()
        pred = Column(best.reshape(-1), names)
    true = naming_rows(layout, read_column, truth, "y_true", Vocabulary(settings))
    batch = line_up(settings, true, pred, "scores", w, t, layout, given)
    check_truths(true, names, matrix.width, settings, batch.weights)
    return batch


def _positive(matrix: ScoreMatrix, threshold: object, each_column: bool = False) -> Array:
    """Whether each score reaches its threshold, with a row for each sample."""
    if threshold is None:
        raise ValueError(
            "these scores need a threshold: 0.5 for probabilities, for example, or 0 for logits. "
            "Predicted labels go to update_many"
        )
    scores = matrix.values
    cut: Array | float
    if each_column and not (is_scalar(threshold) or isinstance(threshold, str)):
        scores = as_array(scores)
        is_narrow = scores.dtype.kind == "f" and scores.itemsize <= 4  # compared as with one number
        cut = np.array(_thresholds(threshold, matrix), np.float32 if is_narrow else np.float64)
        cut = cut.reshape(-1, *[1] * (scores.ndim - 1 - matrix.axis))
    else:
        cut = _threshold(threshold, "threshold must be a number, one for all classes")
    matrix.refuse_nan()
    if scores.itemsize == 2:  # a threshold rounded to 16 bits would be another threshold
        scores = scores.astype(np.float32) if isinstance(scores, np.ndarray) else scores.float()
    return matrix.as_rows(as_array(scores >= cut))


def _threshold(given: object, rule: str) -> float:
    cut = plain(given) if is_scalar(given) else None
    if not isinstance(cut, Real):
        raise ValueError(f"{rule}, not {quoted(given)}")
    return float(cut)


def _thresholds(given: Any, matrix: ScoreMatrix) -> list[float]:
    """A threshold for each column, from a list in their order or a mapping from their labels."""
    labels = range(matrix.width) if matrix.names is None else matrix.names
    if library(given) == "pandas" and type(getattr(given, "index", None)).__name__ not in (
        "RangeIndex",
        "NoneType",
    ):
        given = given.to_dict()  # its index names the labels
    if isinstance(given, Mapping):
        by_label = {plain(label): cut for label, cut in given.items()}
        if by_label.keys() != set(labels):
            lacking = [label for label in labels if label not in by_label]
            extra = [label for label in by_label if label not in labels] if not lacking else []
            fault = f"lacks {brief(lacking)}" if lacking else f"has {brief(extra)}"
            raise ValueError(
                f"threshold {fault}, but needs one for each column of scores: {brief(labels)}"
            )
        cuts = [by_label[label] for label in labels]
    elif isinstance(given, set | frozenset):
        raise TypeError("threshold is a set, which has no order: give a list or a dict")
    else:
        cuts = as_array(given).tolist() if is_array(given) else list(given)
    if len(cuts) != matrix.width:
        raise ValueError(
            f"threshold has {len(cuts)} values for {matrix.width} columns of scores: "
            "give one for each column, or one number for all"
        )
    return [_threshold(cut, "each threshold must be a number") for cut in cuts]


def first_maxima_along(scores: Any, axis: int) -> tuple[Array, bool]:
    """The argmax along `axis`, in any shape that keeps its order, and whether a score is NaN.

    numpy's would copy all the scores to bring the axis last.
    """
    if type(scores) is np.ndarray and scores.ndim == 2 and axis == 1:
        return _first_in_rows(scores)
    shape, width = tuple(scores.shape), scores.shape[axis]
    inner = math.prod(shape[axis + 1 :])
    if not isinstance(scores, np.ndarray):
        if not scores.is_cpu or inner == 1:
            return as_array(scores.argmax(axis)), bool(scores.isnan().any())
    elif (rows := np.moveaxis(scores, axis, -1)).flags.c_contiguous:  # channels last
        return _first_in_rows(rows.reshape(-1, width))
    elif scores.flags.c_contiguous and scores.flags.aligned and scores.dtype in _FLOATS:
        return first_maxima_across(scores.reshape(-1, width, inner))
    if math.prod(shape) > max(_BLOCK, width):
        return _first_in_blocks(scores, axis)
    block = as_array(scores)
    if block.dtype.kind != "f" or block.itemsize > 8:
        return _first_in_rows(np.moveaxis(block, axis, -1).reshape(-1, width))
    return first_maxima_along(contiguous(block, "f8" if block.itemsize == 8 else "f4"), axis)


def _first_in_rows(rows: Array) -> tuple[Array, bool]:
    if rows.shape[1] <= 32 and rows.dtype in _FLOATS:
        return first_maxima(contiguous(rows, rows.dtype))
    best = rows.argmax(1)  # which takes a NaN for the maximum
    return best, bool(np.isnan(rows[np.arange(len(best)), best]).any())


def _first_in_blocks(scores: Any, axis: int) -> tuple[Array, bool]:
    """Cut along the first axis of samples that can be cut, so that the results follow in order."""
    along, size = next((i, n) for i, n in enumerate(scores.shape) if i != axis and n > 1)
    step = max(size * _BLOCK // math.prod(scores.shape), 1)
    parts = [
        first_maxima_along(scores[(slice(None),) * along + (slice(start, start + step),)], axis)
        for start in range(0, size, step)
    ]
    return np.concatenate([best.reshape(-1) for best, _ in parts]), any(nan for _, nan in parts)
