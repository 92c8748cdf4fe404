"""A batch of scores, from any container, with the names of its columns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from streamavg._errors import in_row
from streamavg._inputs.arrays import (
    Array,
    arrow_backed,
    as_array,
    as_sequence,
    field_names,
    is_array,
    is_scalar,
    library,
    list_column,
    shape_of,
    sole_column,
    with_shape,
)
from streamavg._inputs.column_names import check_positive_column, match_columns
from streamavg._inputs.columns import Vocabulary, read_column
from streamavg._inputs.frames import named_columns
from streamavg._inputs.labels import Label, brief, distinct, quoted
from streamavg._inputs.layout import Layout, flattened
from streamavg._inputs.multilabel import (
    check_unnamed_matrix,
    column_labels,
    column_names,
    frame_columns,
    matrix_width,
    read_sets,
    sets_or_matrix,
)
from streamavg._inputs.settings import Settings


@dataclass(slots=True)
class ScoreMatrix:
    """Scores of a checked shape, still where and how the user holds them. They may hold NaN."""

    values: Any  # an array or, where that would take a copy of them all, a tensor
    axis: int  # of the classes
    # The label of each column, or None for 0…K-1. For one column that is not multilabel, it is the
    # (negative, positive) that `classes=` gave, or None.
    names: list[Label] | None
    truth: object  # y_true, not yet read, with one entry for each sample
    layout: Layout | None  # for `line_up`
    width: int = field(init=False)  # the number of columns
    size: int = field(init=False)  # the number of samples

    def __post_init__(self) -> None:
        shape = self.values.shape
        self.width = shape[self.axis]
        self.size = math.prod(shape) // self.width if self.width else 0

    def rows(self) -> Array:
        """The scores as an array of shape (size, width), of floats or integers. Refuses NaN."""
        self.refuse_nan()
        return self.as_rows(as_array(self.values))

    def as_rows(self, array: Array) -> Array:
        """An array that is shaped as the scores are, with a row for each sample."""
        if array.ndim == 2 and self.axis == 1:
            return array
        return np.moveaxis(array, self.axis, -1).reshape(self.size, self.width)

    def refuse_nan(self) -> None:
        is_nan = self.values != self.values
        if is_nan.any():
            error = ValueError(
                "a score is NaN. Mend it, or count that row as a miss, with None as its "
                "prediction in an Accumulator's update_many"
            )
            raise in_row(np.argwhere(as_array(is_nan.any(self.axis)))[0, 0], error)


def read_score_matrix(
    settings: Settings, y_true: object, scores: object, classes: object = None, axis: object = None
) -> ScoreMatrix:
    """Check the shape of `scores`, and name its columns. The shape (n,) becomes (n, 1)."""
    if classes is not None and isinstance(classes, set | frozenset | Mapping):
        raise TypeError(
            f"classes is a {type(classes).__name__}, which does not say which column is which: "
            "give a list, in the order of the columns"
        )
    names = None if classes is None else distinct(classes, "classes")
    if is_scalar(y_true) or is_scalar(scores) or isinstance(y_true, str):
        raise TypeError(
            "y_true and scores each need one entry for each row, not a single value: "
            "give one sample as a batch of one, [y_true] and [scores]"
        )
    y_true, values = with_shape(y_true), _numbers(scores := with_shape(arrow_backed(scores)))
    if settings.multilabel:
        y_true = sets_or_matrix(y_true)
        if values.ndim == 1 and matrix_width(scores) == 1:  # a frame with one label's column
            values = values[:, None]
    if axis is None:
        matrix = ScoreMatrix(_two_axes(values, y_true, settings), 1, None, y_true, None)
    else:
        matrix = _along(axis, values, y_true, settings)
    if matrix.size == 0:
        return matrix
    if matrix.width == 1 and not settings.multilabel:
        if names is not None and len(names) != 2:
            raise ValueError("for scores of shape (n,), classes must be (negative, positive)")
        if names is not None:
            check_positive_column(
                (column_names(scores) or [getattr(scores, "name", None)])[0], names
            )
        matrix.names = names
        return matrix
    if matrix.axis == 1 and (type(scores) is not np.ndarray or settings.multilabel):
        names = _column_classes(settings, matrix, scores, names)
    matrix.names = column_labels(
        settings.classes if names is None else names, matrix.width, "scores"
    )
    return matrix


def _column_classes(
    settings: Settings, matrix: ScoreMatrix, scores: object, classes: list[Label] | None
) -> list[Label] | None:
    """The class of each column, by the argument `classes` and by the names in a frame or struct."""
    frame = frame_columns(scores) if classes is None else column_names(scores)
    frame = frame if matrix_width(scores) == matrix.width else None  # not a column of lists
    fields = field_names(sole_column(scores))
    if classes is not None:
        column_labels(classes, matrix.width, "scores")
        names = match_columns(own, classes) if (own := frame or fields) else classes
        if settings.multilabel and names != classes:  # a list of thresholds could follow either
            raise ValueError(
                f"classes lists the columns of scores ({brief(own or ())}) in another order: "
                "put the columns in the order of classes"
            )
        return names
    names = frame_columns(matrix.truth) if settings.multilabel else None
    if frame is not None:
        check_unnamed_matrix(matrix.truth if settings.multilabel else None, frame, settings.classes)
        return frame
    if fields is not None:
        known = names or settings.classes
        return match_columns(fields, known, () if known else _truths(settings, matrix))
    check_unnamed_matrix(matrix.values, names, settings.classes)
    return names


def _truths(settings: Settings, matrix: ScoreMatrix) -> list[Label]:
    """Reads the truths, and keeps them so, since an iterator can be read only once."""
    if settings.multilabel and matrix_width(matrix.truth) is not None:
        return []
    vocabulary = Vocabulary(settings)
    if settings.multilabel:
        matrix.truth = read_sets(matrix.truth, "y_true", None, vocabulary, settings, truth=True)
    else:
        matrix.truth = read_column(matrix.truth, "y_true", vocabulary)
    return [label for label in matrix.truth.labels or () if label not in settings.ignore]


def _without(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return (*shape[:axis], *shape[axis + 1 :])


def _two_axes(values: Any, y_true: object, settings: Settings) -> Any:
    shape = tuple(values.shape)
    if len(shape) > 2:
        raise ValueError(
            f"scores has shape {shape}: name the axis of the classes, "
            "as in axis=1 for (N, K, H, W) or axis=-1 for (B, T, K)"
        )
    if shape[0] and 0 in shape:
        raise ValueError(f"scores has shape {shape}, but needs (n, K) or, for two classes, (n,)")
    if len(shape) == 2:
        return values
    if settings.multilabel and shape[0]:
        raise ValueError(f"scores has shape {shape}, but multilabel scores need (n, K)")
    if (matrix_width(y_true) or 0) > 1 and not settings.multilabel:
        raise ValueError(
            f"y_true has shape {shape_of(y_true)} and scores {shape}: the truth comes first, "
            "with one label for each row, and then the scores"
        )
    return values[:, None]


def _along(axis: object, values: Any, y_true: object, settings: Settings) -> ScoreMatrix:
    """Scores whose classes lie along `axis`. Each position on the other axes is a sample."""
    shape = tuple(values.shape)
    if not isinstance(axis, Integral) or isinstance(axis, bool):
        raise TypeError(
            f"axis must be an integer, the axis of the classes in scores, not {quoted(axis)}"
        )
    if shape == (0,):
        return ScoreMatrix(values[:, None], 1, None, y_true, None)
    if len(shape) < 2 or not -len(shape) <= int(axis) < len(shape) or not shape[int(axis)]:
        raise ValueError(
            f"scores has shape {shape}, so axis={axis} cannot be the axis of its classes: "
            "give axis=1 for (N, K, H, W), axis=-1 for (B, T, K), and none for (n,)"
        )
    axis = int(axis) % len(shape)
    if len(shape) == 2 and (axis == 1 or not settings.multilabel):
        return ScoreMatrix(values, axis, None, y_true, None)
    flat, layout = flattened(y_true, "y_true", tuples=True)
    samples = _without(shape, axis)
    needed = shape if settings.multilabel else samples
    is_one_channel = layout.shape == shape and shape[axis] == 1
    if layout.shape != needed and not is_one_channel and math.prod(needed) + len(flat):
        raise ValueError(
            f"y_true has shape {layout}, but scores of shape {shape} with axis={axis} need {needed}"
        )
    matrix = ScoreMatrix(values, axis, None, flat, Layout(samples))
    if settings.multilabel:
        matrix.truth = matrix.as_rows(as_array(flat).reshape(shape))
    return matrix


def _numbers(scores: Any) -> Any:
    if type(scores) is np.ndarray and scores.dtype.char in "fd":
        return scores
    if library(scores) == "torch" and (not scores.is_cpu or scores.element_size() == 2):
        return scores.detach()
    listed = sole_column(scores) if is_array(scores) else as_sequence(scores, "scores")
    try:
        values = _stacked(listed)
        if values.dtype.kind not in "iufOb":
            raise TypeError(f"got {values.dtype}; labels go to update_many")
        return values.astype(float) if values.dtype.kind in "Ob" else values
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"scores must be rows of numbers, all of one length and none missing ({error})"
        ) from None


def _stacked(scores: Any) -> Array:
    """One array of the scores, also where each row is a list or an array of its own."""
    if (lists := list_column(scores)) is not None and len(scores):
        flat, lengths = lists
        for row in np.flatnonzero(lengths != lengths[0])[:1]:
            raise ValueError(f"row 0 has {lengths[0]} and row {row} has {lengths[row]}")
        inner = _stacked(flat)
        return inner.reshape(len(lengths), lengths[0], *inner.shape[1:])
    if not isinstance(scores, list | tuple):
        array = np.empty(0, object) if field_names(scores) else as_array(scores)
        if array.dtype == object and (named := named_columns(scores)):  # each keeps its own type
            return np.column_stack([as_array(column) for _, column in named])
        if array.dtype != object or array.ndim != 1:
            return array
        scores = array.tolist()
    if scores and is_array(scores[0]) and not isinstance(scores[0], np.generic):
        scores = [_stacked(row) for row in scores]
    return as_array(scores)
