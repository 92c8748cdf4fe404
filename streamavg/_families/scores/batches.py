"""The arguments of `update_many` as a checked batch."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from streamavg._errors import RefusedValueError, in_row
from streamavg._families.scores.samples import UNKNOWN, is_float32, missing_truth, rounded_score
from streamavg._families.scores.settings import ScoreSettings
from streamavg._inputs.arrays import (
    Array,
    Ints,
    as_array,
    as_dicts,
    check_length,
    contiguous,
    is_arrow_map,
    is_scalar,
    library,
)
from streamavg._inputs.batch import Batch, line_up
from streamavg._inputs.column_names import check_positive_column
from streamavg._inputs.columns import Column, Vocabulary, read_column
from streamavg._inputs.labels import Label, brief, plain, quoted
from streamavg._inputs.multilabel import Indicators, column_names, read_sets
from streamavg._inputs.scores import read_score_matrix


class Matrix(NamedTuple):
    """Contiguous floats: of shape (n,) for the positive class, or (n, K)."""

    values: Array
    names: tuple[Label, ...] | None = None  # None for 0…K-1

    @property
    def size(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> "Matrix":
        return Matrix(self.values.take(rows, axis=0), self.names)


class Samples(NamedTuple):
    """Scores that need not share their classes: each is as `update` takes it."""

    scores: list[object]

    @property
    def size(self) -> int:
        return len(self.scores)

    def take(self, rows: Ints) -> "Samples":
        return Samples([self.scores[row] for row in rows.tolist()])


def read_batch(
    settings: ScoreSettings,
    y_true: object,
    scores: object,
    w: object,
    classes: object,
    axis: object,
    t: object,
) -> Batch:
    if type(scores) is np.ndarray is type(y_true) and classes is None and axis is None:
        is_usual = y_true.dtype == np.int64 and scores.dtype in (np.float64, np.float32)
        if is_usual and y_true.ndim == scores.ndim == 1 and not settings.multilabel:
            pred = Matrix(contiguous(scores, scores.dtype))
            return line_up(settings, Column(y_true), pred, "scores", w, t)
    given = {"y_true": y_true, "scores": scores}
    if library(scores) == "pyarrow" and is_arrow_map(scores) and (maps := as_dicts(scores)):
        scores = list(map(_in_float32, maps)) if is_float32(scores) else maps
    if holds_dicts(scores):
        if classes is not None or axis is not None:
            raise ValueError("dicts of scores name their own classes: leave classes and axis out")
        true = _read_truths(settings, y_true, settings.classes)
        return line_up(settings, true, _read_dicts(scores), "scores", w, t, None, given)
    matrix = read_score_matrix(settings, y_true, scores, classes, axis)
    values, names = matrix.as_rows(as_array(matrix.values)), matrix.names
    if values.dtype.kind in "iu" and values.itemsize == 8:
        _check_integers(values)
    kind = np.float32 if values.dtype in (np.float16, np.float32) else np.float64
    pred = Matrix(contiguous(values, kind), None if names is None else tuple(names))
    true = _read_truths(settings, matrix.truth, names, matrix.width)
    if settings.multilabel:
        check_length("scores", pred.size, true.size)
        true, pred = _aligned(settings, true, pred) if pred.size else (true, pred)
    elif matrix.width == 1:
        _check_two_names(settings, names)
        _check_own_name(settings, scores, true)
        pred = Matrix(pred.values.reshape(-1))
    return line_up(settings, true, pred, "scores", w, t, matrix.layout, given)


def _check_integers(values: Array) -> None:
    large = values[(values > 2**53) | (values.astype(np.int64) < -(2**53))]
    if any(value != float(value) for value in large.tolist()):
        raise rounded_score()


def _in_float32(scores: dict[Label, object] | None) -> dict[Label, object] | None:
    return scores and dict(zip(scores, np.array(list(scores.values()), np.float32), strict=True))


def _read_truths(
    settings: ScoreSettings, y_true: object, names: Sequence[Label] | None, width: int | None = None
) -> Column | Indicators:
    vocabulary = Vocabulary(settings)
    if settings.multilabel:
        return read_sets(y_true, "y_true", names, vocabulary, settings, truth=True, width=width)
    return read_column(y_true, "y_true", vocabulary)


def holds_dicts(scores: Any) -> bool:
    if isinstance(scores, list | tuple):
        return bool(scores) and isinstance(scores[0], Mapping)
    is_column = not is_scalar(scores) and len(getattr(scores, "shape", ())) == 1
    return (
        is_column
        and getattr(getattr(scores, "dtype", None), "kind", "O") == "O"
        and isinstance(next(iter(scores), None), Mapping)
    )


def _read_dicts(scores: Any) -> Samples:
    """The tables count a batch in one form, so a lone float must not stand among the dicts."""
    listed = list(scores)
    for row, score in enumerate(listed):
        if type(score) is not dict and not isinstance(score, Mapping):
            reason = (
                f"row 0 has a dict of scores, but this has {quoted(score)}: give every row a dict"
            )
            raise in_row(row, TypeError(reason))
    return Samples(listed)


def _check_two_names(settings: ScoreSettings, names: list[Label] | None) -> None:
    """`classes=(negative, positive)` must not say otherwise than the state does."""
    if names and settings.positive not in (names[1:] if settings.pos_label is None else names):
        raise RefusedValueError(
            f"one column of scores belongs to {quoted(settings.positive)}, which naming the "
            f"classes {brief(names)} does not change.",
            "Name the positive class with ScoreAccumulator(pos_label=...)",
            about="needs_positive",
        )


def _check_own_name(settings: ScoreSettings, scores: object, true: Column | Indicators) -> None:
    """One column must not be named after the negative class."""
    name = (column_names(scores) or [getattr(scores, "name", None)])[0]
    if type(name) is str:
        for label in list(settings.classes or true.labels or ())[:3]:
            if plain(label) != settings.positive:
                check_positive_column(name, [plain(label), settings.positive])


def _aligned(
    settings: ScoreSettings, true: Column | Indicators, pred: Matrix
) -> tuple[Indicators, Matrix]:
    """Multilabel truths as a matrix with the columns of the scores, less those that are ignored."""
    values, width = pred.values, pred.values.shape[1]
    names = list(pred.names or range(width))
    if isinstance(true, Indicators) and true.labels is None and true.matrix.shape != values.shape:
        raise ValueError(
            f"y_true has shape {true.matrix.shape} and scores {values.shape}: "
            "both need one column for each class"
        )
    if isinstance(true, Indicators) and true.labels and set(names).isdisjoint(true.labels):
        for label in set(true.labels) - settings.ignore:  # also while none has been true
            settings.check_unscored(label, names)
    if isinstance(true, Indicators) and true.labels in (None, names):
        marks = true._replace(labels=names)
    else:
        marks = _marks(settings, true.listed() if isinstance(true, Indicators) else true, names)
    if len(names) == width and settings.ignore.isdisjoint(names):
        return marks, pred
    kept = [j for j, label in enumerate(names) if label not in settings.ignore]
    values = np.pad(values, ((0, 0), (0, len(names) - width))).take(kept, axis=1)
    names = [names[j] for j in kept]
    unknown = None if marks.unknown is None else marks.unknown.take(kept, axis=1)
    return Indicators(marks.matrix.take(kept, axis=1), names, unknown), Matrix(values, tuple(names))


def _marks(settings: ScoreSettings, true: Column, names: list[Label]) -> Indicators:
    """Lists of labels as a matrix. A declared label with no column is added to `names`."""
    assert true.starts is not None
    rows = np.arange(true.size).repeat(np.diff(true.starts))
    codes, firsts, positions = np.unique(true.values, return_index=True, return_inverse=True)
    place, columns = {label: j for j, label in enumerate(names)}, []
    for code, first in zip(codes.tolist(), firsts.tolist(), strict=True):
        label = plain(_label(true, code))
        if label not in place:
            try:
                if label is None:
                    raise missing_truth()
                if label not in settings.ignore:
                    settings.check_unscored(label, names)
            except ValueError as error:
                raise in_row(rows[first], error) from None
            place[label] = len(names)
            names.append(label)
        columns.append(place[label])
    marks = np.zeros((true.size, len(names)), np.uint8)
    cells = rows, np.array(columns, np.int64)[positions]
    marks[cells] = 1 if true.unknown is None else np.where(true.unknown, UNKNOWN, 1)
    return Indicators(marks == 1, names, None if true.unknown is None else marks == UNKNOWN)


def marks_of(true: Indicators) -> Array:
    """A multilabel truth as the tables take it."""
    marks = true.matrix.astype(np.uint8, order="C")
    if true.unknown is not None:
        marks[true.unknown] = UNKNOWN
    return marks


def _label(column: Column, code: int) -> Label:
    return code if column.labels is None else None if code < 0 else column.labels[code]


def truths_of(true: Column | Indicators) -> list[object]:
    """Each sample's truth, as `update` takes it."""
    column = true.listed() if isinstance(true, Indicators) else true
    labels = [_label(column, code) for code in column.values.tolist()]
    if column.starts is None:
        return labels
    spans = [slice(*ends) for ends in pairwise(column.starts.tolist())]
    if column.unknown is None:
        return [set(labels[span]) for span in spans]
    marks = [None if is_unknown else True for is_unknown in column.unknown.tolist()]
    return [dict(zip(labels[span], marks[span], strict=True)) for span in spans]
