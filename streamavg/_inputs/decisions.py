"""The arguments of `update_scores` as a batch of predictions."""

from numbers import Real
from typing import Any

import numpy as np

from streamavg._inputs.arrays import Array, as_array, is_scalar
from streamavg._inputs.batch import Batch, line_up, read_multilabel
from streamavg._inputs.columns import Column, Vocabulary, read_column
from streamavg._inputs.labels import Label, plain, refuse_twins
from streamavg._inputs.scores import ScoreMatrix, read_score_matrix
from streamavg._inputs.settings import Settings
from streamavg._native.loops import first_maxima


def read_scores(
    settings: Settings,
    y_true: Any,
    scores: Any,
    w: Any,
    classes: Any,
    threshold: Any,
    t: Any,
    axis: Any = None,
) -> Batch:
    matrix = read_score_matrix(settings, y_true, scores, classes, axis)
    if settings.multilabel:
        decided: Any = _positive(matrix, threshold) if matrix.size else []
        return read_multilabel(settings, matrix.truth, decided, w, t, matrix.names, matrix.layout)
    if matrix.size == 0:
        pred = Column(np.empty(0, np.int64))
    elif matrix.width == 1:
        pred = Column(_positive(matrix, threshold).reshape(-1).view(np.uint8), matrix.names)
    elif threshold is not None:
        raise ValueError(
            f"scores has shape {tuple(matrix.values.shape)}, where the highest wins and threshold "
            "has no use: leave it out, give the positive class's column alone, or use "
            "Accumulator(multilabel=True)"
        )
    else:
        pred = Column(_best(matrix), matrix.names)
    true = read_column(matrix.truth, "y_true", Vocabulary())
    _check_kinds(true, pred, settings)
    return line_up(settings, true, pred, "scores", w, t, matrix.layout)


def _check_kinds(true: Column, pred: Column, settings: Settings) -> None:
    """Refuse text against column numbers, or the reverse, where no prediction could be right."""
    if true.size == 0 or pred.size == 0:
        return
    truth = int(true.values[0]) if true.labels is None else plain([*true.labels[:1], None][0])
    if type(truth) in (str, int) and truth not in settings.ignore:
        columns: list[Label] = [0] if pred.labels is None else pred.labels
        other = int if type(truth) is str else str
        if all(type(name) is other for name in columns) and (
            true.labels is None or all(isinstance(label, type(truth)) for label in true.labels)
        ):
            refuse_twins(*((columns, [truth]) if other is str else ([truth], columns)))
            raise ValueError(
                f"the truths are labels such as {truth!r}, but the columns of scores are named "
                f"{columns[0]!r} and so on: name them with classes=, as the truths are spelled"
            )


def _positive(matrix: ScoreMatrix, threshold: Any) -> Array:
    if threshold is None:
        raise ValueError(
            "these scores need a threshold: 0.5 for probabilities, for example, or 0 for logits. "
            "Predicted labels go to update_many"
        )
    cut: Any = plain(threshold) if is_scalar(threshold) else None
    if not isinstance(cut, Real):
        raise ValueError(f"threshold must be a number, one for all classes, not {threshold!r}")
    matrix.refuse_nan()
    scores = matrix.values
    if scores.itemsize == 2:  # a threshold rounded to 16 bits would be another threshold
        scores = scores.astype(np.float32) if isinstance(scores, np.ndarray) else scores.float()
    return matrix.as_rows(as_array(scores >= float(cut)))


def _best(matrix: ScoreMatrix) -> Array:
    scores, axis = matrix.values, matrix.axis
    if not isinstance(scores, np.ndarray):
        matrix.refuse_nan()
        return as_array(scores.argmax(axis)).reshape(-1)
    scores = matrix.as_rows(scores)
    if scores.shape[1] <= 32 and scores.dtype in (np.float32, np.float64):
        best, has_nan = first_maxima(np.require(scores, None, ["C", "A"]))
    else:
        best = scores.argmax(1)  # which takes a NaN for the maximum
        has_nan = np.isnan(scores[np.arange(len(best)), best]).any()
    if has_nan:
        matrix.refuse_nan()
    return best
