"""One sample's scores, in the forms that the compiled code does not read for itself."""

from collections.abc import Callable, Collection, Mapping, Set
from typing import Any

from streamavg._families.scores.settings import ScoreSettings
from streamavg._inputs.arrays import as_array, is_scalar, library
from streamavg._inputs.label_lists import check_indicator_rows, refuse_indicator_lists
from streamavg._inputs.labels import Label, in_order, label_set, plain


def nan_score() -> ValueError:
    return ValueError("a score is NaN or missing, and so has no rank: drop that sample")


def missing_truth() -> ValueError:
    return ValueError("the true label is missing (None or NaN): drop that sample")


def read_number(score: Any) -> float:
    value = score.as_py() if hasattr(score, "as_py") else score
    if value is None:
        raise nan_score()
    if not is_scalar(value) or not hasattr(value, "__float__") or isinstance(value, str | bytes):
        raise TypeError(
            f"a score must be a number, not {score!r}. A batch goes to update_many, "
            "and predicted labels go to an Accumulator"
        )
    return float(value.detach() if library(value) == "torch" else value)


def read_row(score: Any) -> float | dict[Label, Any] | tuple[None, list[Any]]:
    """A sample's scores as one float, a dict, or a row whose columns have no names."""
    if hasattr(score, "as_py"):  # an Arrow scalar
        score = score.as_py()
    if isinstance(score, Mapping):
        return dict(score)
    if is_scalar(score) or isinstance(score, str | bytes | Set):
        return read_number(score)
    if library(score) == "pandas" and score.ndim == 1 and len(score) > 1:  # a row of a frame
        return dict(score.items())
    values = list(score) if isinstance(score, list | tuple) else as_array(score).tolist()
    if not values:
        raise ValueError("the row of scores is empty: give one score for each class")
    return None, values


def multilabel_sample(
    settings: ScoreSettings, y_true: Any, score: Any, known: Callable[[], Collection[Label]]
) -> tuple[tuple[Label, ...], list[Any], list[bool]]:
    """A sample's classes, their scores, and whether each is true. `score` is from `read_row`."""
    if isinstance(score, float):
        raise TypeError(
            f"with multilabel=True a sample's score is a row or a dict, not {score!r} alone"
        )
    if isinstance(score, dict):
        scores = {plain(label): value for label, value in score.items()}
        if library(y_true) == "pandas" and may_be_indicators(y_true):  # a row of a frame
            y_true = dict(y_true.items()) if set(y_true.index) <= scores.keys() else y_true
        truths = _truths(settings, y_true, None)
    else:
        row = score[1]
        named = range(len(row)) if settings.ignore and not settings.classes else None
        columns = list(named or settings.unnamed_columns(len(row), known()))
        scores, truths = dict(zip(columns, row, strict=True)), _truths(settings, y_true, columns)
        for label in truths.difference(scores, settings.ignore):
            settings.check_unscored(label, columns)
    scores |= dict.fromkeys(in_order(truths.difference(scores)), 0.0)
    names = tuple(label for label in scores if label not in settings.ignore)
    return names, [scores[label] for label in names], [label in truths for label in names]


def may_be_indicators(y_true: Any) -> bool:
    """Whether a multilabel truth is a list or an array that holds only 0 and 1."""
    is_row = isinstance(y_true, list | tuple) or getattr(y_true, "ndim", None) == 1
    return is_row and len(y_true) > 1 and all(plain(mark) in (0, 1) for mark in label_set(y_true))


def _truths(settings: ScoreSettings, y_true: Any, columns: list[Label] | None) -> set[Label]:
    marks = label_set(y_true)
    if settings.ignore and not settings.ignore.isdisjoint(map(plain, marks)):
        check_indicator_rows([y_true], "this sample", settings, "none")
    if may_be_indicators(y_true):
        if len(marks) > len(set(marks)) or type(plain(marks[0])) is bool:  # so no list of labels
            if columns is None or len(marks) != len(columns):
                raise ValueError("a row of 0/1 indicators needs a row of scores of its own length")
            return {label for label, mark in zip(columns, marks, strict=True) if mark}
        if columns is not None and len(columns) == 2:
            refuse_indicator_lists("y_true holds a 0 and a 1, for two columns of scores")
    truths = {plain(label) for label in marks}
    if None in truths:
        raise missing_truth()
    return truths
