"""The arguments of `update_scores` as a batch of predictions."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from streamavg._errors import in_row
from streamavg._inputs.arrays import Array, as_array, as_sequence, is_array, is_scalar, library
from streamavg._inputs.batch import Batch, line_up, read_multilabel
from streamavg._inputs.columns import Column, Vocabulary, read_column
from streamavg._inputs.labels import Label, distinct, plain, refuse_twins
from streamavg._inputs.multilabel import column_labels, frame_columns, matrix_width
from streamavg._inputs.settings import Settings
from streamavg._native.loops import first_maxima


def read_scores(
    settings: Settings, y_true: Any, scores: Any, w: Any, classes: Any, threshold: Any, t: Any
) -> Batch:
    if isinstance(classes, set | frozenset | Mapping):
        raise TypeError(
            f"classes is a {type(classes).__name__}, which does not say which column is which: "
            "give a list, in the order of the columns"
        )
    given = None if classes is None else distinct(classes, "classes")
    names: Sequence[Label] | None = frame_columns(scores) if given is None else given
    values = _numbers(scores)
    shape = tuple(values.shape)
    if len(shape) not in (1, 2) or (shape[0] and 0 in shape):
        raise ValueError(f"scores has shape {shape}, but needs (n, K) or, for two classes, (n,)")
    if len(shape) == 1 and (matrix_width(y_true) or 0) > 1 and not settings.multilabel:
        raise ValueError(
            f"y_true has shape {tuple(y_true.shape)} and scores {shape}: the truth comes first, as "
            "in update_scores(target, logits), with one label for each row"
        )
    if shape[0] == 0:
        pred = Column(np.empty(0, np.int64))
    elif settings.multilabel:
        if len(shape) != 2:
            raise ValueError(f"scores has shape {shape}, but multilabel scores need (n, K)")
        if names is None:
            names = frame_columns(y_true) or settings.classes
        column_labels(names, shape[1], "scores")
        return read_multilabel(settings, y_true, _positive(values, threshold), w, t, names)
    elif shape[1:] in ((), (1,)):
        if given is not None and len(given) != 2:
            raise ValueError("for scores of shape (n,), classes must be (negative, positive)")
        pred = Column(_positive(values, threshold).reshape(-1).view(np.uint8), given)
    elif threshold is not None:
        raise ValueError(
            f"scores has shape {shape}, where the highest wins and threshold has no use: leave it "
            "out, give the positive class's column alone, or use Accumulator(multilabel=True)"
        )
    else:
        names = settings.classes if names is None else names
        pred = Column(_best(values), column_labels(names, shape[1], "scores"))
    if settings.multilabel:
        return read_multilabel(settings, y_true, [], w, t, None)
    true = read_column(y_true, "y_true", Vocabulary())
    _check_kinds(true, pred, settings)
    return line_up(settings, true, pred, "scores", w, t)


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


def _numbers(scores: Any) -> Any:
    """An array or, where that would take a copy of them all, the tensor that the scores are in."""
    if library(scores) == "torch" and (not scores.is_cpu or scores.element_size() == 2):
        return scores.detach()
    listed = scores if is_array(scores) else as_sequence(scores, "scores")
    if isinstance(listed, list | tuple) and listed and library(listed[0]) == "torch":
        listed = [as_array(row) for row in listed]
    try:
        values = as_array(listed)
        return values.astype(float) if values.dtype.kind in "Ob" else _numeric(values)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"scores must be rows of numbers, all of one length and none missing ({error})"
        ) from None


def _numeric(values: Array) -> Array:
    if values.dtype.kind not in "iuf":
        raise TypeError(f"got {values.dtype}; labels go to update_many")
    return values


def _refuse_nan(is_nan: Any) -> None:
    if is_nan.any():
        row = np.argwhere(as_array(is_nan))[0, 0]
        raise in_row(row, ValueError("a score is NaN. Drop that row, or abstain with update_many"))


def _positive(scores: Any, threshold: Any) -> Array:
    if threshold is None:
        raise ValueError(
            "these scores need a threshold: 0.5 for probabilities, for example, or 0 for logits. "
            "Predicted labels go to update_many"
        )
    cut: Any = plain(threshold) if is_scalar(threshold) else None
    if not isinstance(cut, Real):
        raise ValueError(f"threshold must be a number, one for all classes, not {threshold!r}")
    _refuse_nan(scores != scores)
    if scores.itemsize == 2:  # a threshold rounded to 16 bits would be another threshold
        scores = scores.astype(np.float32) if isinstance(scores, np.ndarray) else scores.float()
    return as_array(scores >= float(cut))


def _best(scores: Any) -> Array:
    if not isinstance(scores, np.ndarray):
        _refuse_nan(scores.isnan())
        return as_array(scores.argmax(1))
    if scores.shape[1] <= 32 and scores.dtype in (np.float32, np.float64):
        best, has_nan = first_maxima(np.require(scores, None, ["C", "A"]))
    else:
        best = scores.argmax(1)  # which takes a NaN for the maximum
        has_nan = np.isnan(scores[np.arange(len(best)), best]).any()
    if has_nan:
        _refuse_nan(scores != scores)
    return best
