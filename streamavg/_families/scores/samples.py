"""One sample's scores, in the forms that the compiled code does not read for itself."""

from collections.abc import Callable, Collection, Mapping, Set
from typing import Any

import numpy as np

from streamavg._families.scores.settings import ScoreSettings
from streamavg._inputs.arrays import as_array, is_scalar, library
from streamavg._inputs.label_lists import (
    check_indicator_rows,
    pair_values,
    refuse_indicator_lists,
    refuse_pairs,
)
from streamavg._inputs.labels import Label, in_order, label_set, plain, quoted, split_sample
from streamavg._inputs.rounding import check_not_lost
from streamavg._inputs.twins import is_recounting

UNKNOWN = 2  # the mark of a multilabel cell that is neither 0 nor 1
_NARROW = ("float32", "float16", "bfloat16", "float", "halffloat")  # as each library names them


def nan_score() -> ValueError:
    return ValueError(
        "a score is NaN or missing, and so has no rank: mend it, or count it as the lowest score "
        "there is. To drop the sample would judge the model only where it answered"
    )


def missing_truth() -> ValueError:
    return ValueError("the true label is missing (None or NaN): drop that sample")


def rounded_score() -> ValueError:
    return ValueError(
        "a score is an integer past 2**53, which a float cannot tell from its neighbours: "
        "subtract one number from all the scores, or convert them to floats if ties do not matter"
    )


def refuse_partial_logits() -> None:
    if not is_recounting():
        raise ValueError(
            "a dict has negative scores, and not the same classes as the other samples and its "
            "truth. A class that a dict lacks has the score 0, which would outrank them: give "
            "probabilities, such as exp() of log-probabilities, or give every class, with -inf "
            "for those that have no score"
        )


def is_float32(score: object) -> bool:
    """Whether a score, or a row of them, is held as float32 or narrower."""
    kind = getattr(score, "dtype", None)
    if isinstance(kind, np.dtype):
        return kind.char in "fe"
    if library(score) == "pyarrow":
        kind = getattr(score, "type", None)
        kind = getattr(kind, "item_type", getattr(kind, "value_type", kind))
    return kind is not None and str(kind).lower().removeprefix("torch.") in _NARROW


def read_number(score: Any) -> float:
    if isinstance(score, float | np.floating):
        return float(score)
    value = score.as_py() if hasattr(score, "as_py") else score
    if value is None:
        raise nan_score()
    if not is_scalar(value) or not hasattr(value, "__float__") or isinstance(value, str | bytes):
        raise TypeError(
            f"a score must be a number, not {quoted(score)}. A batch goes to update_many, "
            "and predicted labels go to an Accumulator"
        )
    if isinstance(value, int | np.integer) and int(value) != float(value):
        raise rounded_score()
    return float(value.detach() if library(value) == "torch" else value)


def read_row(score: Any) -> float | dict[Label, object] | tuple[None, list[object]]:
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
    settings: ScoreSettings,
    y_true: Any,
    score: float | dict[Label, object] | tuple[None, list[object]],
    known: Callable[[], Collection[Label]],
) -> tuple[tuple[Label, ...], list[object], list[int], int]:
    """A sample's classes, their scores, their marks, and how many of the first came in a dict."""
    if isinstance(score, float):
        raise TypeError(
            f"with multilabel=True a sample's score is a row or a dict, not {score!r} alone"
        )
    if isinstance(score, dict):
        scores = {plain(label): value for label, value in score.items()}
        if library(y_true) == "pandas" and may_be_indicators(y_true, settings):  # a frame's row
            y_true = dict(y_true.items()) if set(y_true.index) <= scores.keys() else y_true
        marks, keys = _marks(settings, y_true, None), len(scores.keys() - settings.ignore)
    else:
        row, keys = score[1], 0
        named = range(len(row)) if settings.ignore and not settings.classes else None
        columns = list(named or settings.unnamed_columns(len(row), known()))
        scores, marks = dict(zip(columns, row, strict=True)), _marks(settings, y_true, columns)
        for label in marks.keys() - scores.keys() - settings.ignore:
            settings.check_unscored(label, columns)
    if lacking := marks.keys() - scores.keys() - settings.ignore:
        for label in lacking:
            settings.check_late_truth(label, scores)
        scores |= dict.fromkeys(in_order(lacking), 0.0)
    names = tuple(label for label in scores if label not in settings.ignore)
    return names, [scores[x] for x in names], [marks.get(x, 0) for x in names], keys


def may_be_indicators(y_true: Any, settings: ScoreSettings) -> bool:
    """Whether a multilabel truth is a list or an array of only 0, 1 and unknown cells."""
    is_row = isinstance(y_true, list | tuple) or getattr(y_true, "ndim", None) == 1
    cells = map(plain, label_set(y_true)) if is_row and len(y_true) > 1 else None
    return cells is not None and all(x in (0, 1, None) or x in settings.ignore for x in cells)


def _marks(
    settings: ScoreSettings, y_true: object, columns: list[Label] | None
) -> dict[Label, int]:
    """The mark of each label that a truth has, or leaves unknown."""
    present, unknown = split_sample(y_true, settings.ignore)
    for label in present:
        check_not_lost(label, settings.ignore)
    cells = list(map(plain, present))
    if may_be_indicators(y_true, settings):
        bits = [x for x in cells if x in (0, 1) and x not in settings.ignore]
        if None in cells or len(bits) > len(set(bits)) or bool in map(type, bits):  # so no labels
            if columns is None or len(cells) != len(columns):
                raise ValueError(
                    "a row of 0/1 indicators needs a row of scores of its own length: beside a "
                    "dict of scores, give a set of labels or a {label: bool} dict"
                )
            marks = [int(x) if x in (0, 1) else UNKNOWN for x in cells]
            return {label: mark for label, mark in zip(columns, marks, strict=True) if mark}
        if len(bits) < len(cells):
            check_indicator_rows(
                [y_true], "this sample", settings, len(columns) if columns else None
            )
        elif columns is not None and len(columns) == 2:
            refuse_indicator_lists("y_true holds a 0 and a 1, for two columns of scores")
    if None in cells:
        raise missing_truth()
    if pair_values([y_true]):
        refuse_pairs("this sample")
    return dict.fromkeys(cells, 1) | dict.fromkeys(map(plain, unknown), UNKNOWN)
