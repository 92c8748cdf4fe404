"""The river metrics that take probabilities or scores."""

from collections.abc import Callable, Iterable, Mapping
from types import MethodType
from typing import ClassVar, cast

import numpy as np

from streamavg._errors import needs_extra
from streamavg._families.scores.accumulator import ScoreAccumulator
from streamavg._families.scores.batches import holds_dicts, truths_of
from streamavg._families.scores.fast_path import (
    running_average_precision,
    running_log_loss,
    running_roc_auc,
)
from streamavg._families.scores.samples import missing_truth
from streamavg._inputs.arrays import Array, as_array
from streamavg._inputs.columns import Vocabulary, read_column
from streamavg._inputs.labels import Label, brief, plain, quoted
from streamavg._inputs.multilabel import frame_columns
from streamavg._inputs.twins import meaning
from streamavg._inputs.windows import Last
from streamavg.river._base import CompiledMetric, Window, check_can_be_positive, fixed
from streamavg.river._fast_scores import FastScores
from streamavg.river._rolling import respects_rolling

with needs_extra("river"):
    from river.base import AnomalyDetector, AnomalyFilter, Estimator
    from river.metrics import base

_RIVER_EPS = 1e-15


class _ScoreMetric(FastScores, CompiledMetric):
    """A subclass names its accumulator's quick read, and gives the value where that has none."""

    requires_labels = False
    _quick_read: ClassVar[Callable[[ScoreAccumulator], float]]

    def __init__(self, *, window: Window = None) -> None:
        CompiledMetric.__init__(self, window)
        self.accumulator = ScoreAccumulator(window=window, eps=_RIVER_EPS)

    def _follow(self) -> None:
        read = MethodType(type(self)._quick_read, self.accumulator)
        self._bind(self.accumulator.update, read, getattr(self, "pos_val", None))

    def _from_snapshot(self) -> float:
        return 0.0

    @respects_rolling
    def update_many(self, y_true: object, y_pred: object, w: object = None) -> None:
        """Count a batch, such as the frame that `predict_proba_many` gives."""
        self.accumulator.update_many(y_true, y_pred, w)

    def revert(self, y_true: Label, y_pred: object, w: float = 1) -> None:
        """Undo an update."""
        self.accumulator.revert(y_true, y_pred, w)

    def _each_prediction(self, y_pred: object) -> list[object]:
        """A batch's scores, each as `update` takes it."""
        if holds_dicts(y_pred):
            return list(cast(Iterable[object], y_pred))
        names, rows = frame_columns(y_pred), as_array(y_pred).tolist()
        if names is None or (len(names) == 1 and not isinstance(self, base.BinaryMetric)):
            return list(rows)
        return [dict(zip(names, row, strict=True)) for row in rows]


class _Binary(_ScoreMetric, base.BinaryMetric):
    """Scores `pos_val` against all the other classes."""

    pos_val: Label = True

    def _check_assignment(self, name: str, value: object) -> None:
        """What has been counted are the scores of the `pos_val` so far."""
        super()._check_assignment(name, value)
        if name == "pos_val" and value != self.pos_val and self.accumulator.n:
            raise fixed(name)

    @respects_rolling
    def update_many(self, y_true: object, y_pred: object, w: object = None) -> None:
        """Count a batch of scores, of dicts, or in the frame that `predict_proba_many` gives."""
        truths = truths_of(read_column(y_true, "y_true", Vocabulary()))
        if holds_dicts(y_pred):
            y_pred = list(map(self._score, cast(Iterable[object], y_pred)))
        elif (names := frame_columns(y_pred)) is not None:
            y_pred = self._own_column(as_array(y_pred), names, set(map(plain, truths)))
        elif np.shape(cast(Array, y_pred))[1:2] > (1,):
            raise ValueError(f"y_pred has several columns: give that of {self.pos_val!r} alone")
        self.accumulator.update_many(list(map(self._is_positive, truths)), y_pred, w)

    def _own_column(self, scores: Array, names: list[Label], truths: set[Label]) -> Array:
        """A model that has not met `pos_val` yet has no column for it, and scores it 0."""
        for column, name in enumerate(names):
            if self._names_positive(name):
                return scores[:, column]
        is_unnamed = len(names) == 1 and type(names[0]) is int
        if len(scores) and (is_unnamed or not any({x, meaning(x)} & truths for x in names)):
            raise ValueError(
                f"y_pred has the columns {brief(names)}, and none for {self.pos_val!r}: name them "
                "as the classes, or give that class's scores alone, as in frame[name]"
            )
        return np.zeros(len(scores))

    def _names_positive(self, name: Label) -> bool:
        """For polars, river writes the classes as text, such as "True"."""
        return self.pos_val in (name, meaning(name))

    def revert(self, y_true: Label, y_pred: object, w: float = 1) -> None:
        """Undo an update."""
        self.accumulator.revert(self._is_positive(y_true), self._score(y_pred), w)

    def _is_positive(self, y_true: Label) -> bool:
        label = plain(y_true)
        if label is None:
            raise missing_truth()
        check_can_be_positive(label, self.pos_val)
        return bool(label == self.pos_val)

    def _score(self, y_pred: object) -> object:
        if not isinstance(y_pred, Mapping):
            return y_pred
        if self.pos_val in y_pred:
            return y_pred[self.pos_val]
        return next((score for name, score in y_pred.items() if self._names_positive(name)), 0.0)


class _Ranking(_Binary):
    """Needs only the order of the scores, and so also takes an anomaly detector's."""

    def __init__(self, pos_val: Label, window: Window) -> None:
        super().__init__(window=window)
        self.pos_val = pos_val

    def works_with(self, model: Estimator) -> bool:
        return super().works_with(model) or isinstance(model, AnomalyDetector | AnomalyFilter)


class _BinaryROC(_Ranking):
    _quick_read = running_roc_auc


class _Loss(_ScoreMetric):
    _fmt = ""
    bigger_is_better = False
    _quick_read = running_log_loss

    def _from_snapshot(self) -> float:
        return self.accumulator.log_loss()


class ROCAUC(_BinaryROC):
    """The area under the ROC curve of `pos_val` against the rest, for scores on any scale.

    It is exact up to 16,384 distinct scores, and then `accumulator.roc_auc("binary")` has its
    bounds. `n_thresholds` is taken for river's sake, and has no effect.

    >>> metric = ROCAUC()
    >>> metric.update_many([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> metric
    ROCAUC: 75.00%
    """

    def __init__(
        self, n_thresholds: int = 10, pos_val: Label = True, *, window: Window = None
    ) -> None:
        super().__init__(pos_val, window)
        self.n_thresholds = n_thresholds


class _Rolling(_Ranking):
    def __init__(self, window_size: int = 1000, pos_val: Label = True) -> None:
        super().__init__(pos_val, Last(window_size))
        self.window_size = window_size


class RollingROCAUC(_Rolling, _BinaryROC):
    """The exact ROC AUC of `pos_val` over the last `window_size` samples."""


class RollingPRAUC(_Rolling):
    """The exact average precision of `pos_val` over the last `window_size` samples.

    It is scikit-learn's. river's is a little higher, since it raises each precision to the best
    one at a lower threshold.
    """

    _quick_read = running_average_precision

    def _from_snapshot(self) -> float:
        return self.accumulator.average_precision("binary")


def _macro_roc_auc(accumulator: ScoreAccumulator) -> float:
    return float(accumulator.roc_auc("macro"))


class MacroROCAUC(_ScoreMetric, base.MultiClassMetric):
    """The mean of each class's ROC AUC against the rest."""

    _quick_read = _macro_roc_auc


class LogLoss(_Loss, _Binary):
    """The log loss of the probability of True."""

    def _is_positive(self, y_true: Label) -> bool:
        if plain(y_true) not in (1, 0, -1, None):
            raise ValueError(
                f"LogLoss needs the truths True and False, not {quoted(y_true)}: use CrossEntropy"
            )
        return super()._is_positive(y_true)


class CrossEntropy(_Loss, base.MultiClassMetric):
    """The log loss over all the classes. A truth that its dict lacks has the probability 0."""
