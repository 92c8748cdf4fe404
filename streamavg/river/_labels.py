"""The river metrics that take predicted labels."""

from typing import Any, TypeAlias

import numpy as np

from streamavg._accumulator import Accumulator
from streamavg._confusion import formulas
from streamavg._errors import needs_extra
from streamavg._inputs.labels import Label
from streamavg._windows import Fading, Last

with needs_extra("river"):
    from river.metrics import base

_Window: TypeAlias = Last | Fading | None


class _Metric(base.ClassificationMetric):
    """Counts in `accumulator`, through which the metric merges, reports and saves."""

    cm = None  # river's clone reads each argument back from an attribute
    _ratio: formulas.Ratio

    def __init__(self, cm: None = None, *, window: _Window = None) -> None:
        if cm is not None:
            raise TypeError(
                "cm= is not supported. To share one count, update one metric and read the others "
                'from its accumulator, as in metric.accumulator.recall("macro")'
            )
        self.window, self.accumulator = window, Accumulator(window=window)
        if self.accumulator._settings.timed:
            raise ValueError(
                f"river gives a metric no times, so window={window!r} cannot work: use Last(n) or "
                "Fading(samples), or update an Accumulator with t="
            )

    def update(self, y_true: Label, y_pred: Label, w: float = 1) -> None:
        """Count one sample."""
        self.accumulator.update(y_true, y_pred, w)

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None) -> None:
        """Count a batch."""
        self.accumulator.update_many(y_true, y_pred, w)

    def revert(self, y_true: Label, y_pred: Label, w: float = 1) -> None:
        """Undo an update, exactly."""
        self.accumulator.revert(y_true, y_pred, w)


class _MultiClass(_Metric, base.MultiClassMetric):
    pass


class _Averaged(_MultiClass):
    _average: str

    def get(self) -> float:
        value: float = self.accumulator._average(self._ratio, self._average, None, 1, 0.0)
        return value


class _Macro(_Averaged):
    _average = "macro"


class _Micro(_Averaged):
    _average = "micro"


class _Weighted(_Averaged):
    _average = "weighted"


class _Binary(_Metric, base.BinaryMetric):
    def __init__(self, cm: None = None, pos_val: Label = True, *, window: _Window = None) -> None:
        super().__init__(cm, window=window)
        self.pos_val = pos_val

    def get(self) -> float:
        try:
            return float(self.accumulator._average(self._ratio, "binary", None, self.pos_val, 0.0))
        except ValueError:  # pos_val is none of the classes so far
            return 0.0


class _WithBeta(_Metric):
    def __init__(self, beta: float, cm: None = None, *, window: _Window = None) -> None:
        super().__init__(cm, window=window)
        self.beta, self._ratio = beta, formulas.fbeta(beta)


class Accuracy(_MultiClass):
    """The share of samples that are right."""

    def get(self) -> float:
        return self.accumulator.accuracy()


class BalancedAccuracy(_MultiClass):
    """The mean recall of the classes that occur as truth."""

    def get(self) -> float:
        return self.accumulator.balanced_accuracy()


class CohenKappa(_MultiClass):
    """Agreement beyond chance."""

    def get(self) -> float:
        return self.accumulator.kappa()


class MCC(_Binary):
    """Matthews' correlation over all classes or, if `pos_val` is given, of it against the rest."""

    def __init__(self, cm: None = None, pos_val: Label = None, *, window: _Window = None) -> None:
        super().__init__(cm, pos_val, window=window)

    def get(self) -> float:
        if self.pos_val is None:
            return self.accumulator.mcc()
        view = self.accumulator._view()
        if self.pos_val not in view.position:
            return 0.0
        tp, fp, fn, tn = np.array(view.select([self.pos_val])[1:])[:, 0]
        both = formulas.BinaryCounts(
            [True, False], *np.array([[tp, tn], [fp, fn], [fn, fp], [tn, tp]])
        )
        return formulas.agreement(both, view.totals.weight, 0.0)[0]


class Precision(_Binary):
    """The precision of `pos_val` against the rest."""

    _ratio = formulas.PRECISION


class MacroPrecision(_Macro):
    """The mean of each class's precision."""

    _ratio = formulas.PRECISION


class MicroPrecision(_Micro):
    """The precision of the counts summed over the classes."""

    _ratio = formulas.PRECISION


class WeightedPrecision(_Weighted):
    """The mean of each class's precision, weighted by its support."""

    _ratio = formulas.PRECISION


class Recall(_Binary):
    """The recall of `pos_val` against the rest."""

    _ratio = formulas.RECALL


class MacroRecall(_Macro):
    """The mean of each class's recall."""

    _ratio = formulas.RECALL


class MicroRecall(_Micro):
    """The recall of the counts summed over the classes."""

    _ratio = formulas.RECALL


class WeightedRecall(_Weighted):
    """The mean of each class's recall, weighted by its support."""

    _ratio = formulas.RECALL


class F1(_Binary):
    """The F1 of `pos_val` against the rest."""

    _ratio = formulas.F1


class MacroF1(_Macro):
    """The mean of each class's F1."""

    _ratio = formulas.F1


class MicroF1(_Micro):
    """The F1 of the counts summed over the classes."""

    _ratio = formulas.F1


class WeightedF1(_Weighted):
    """The mean of each class's F1, weighted by its support."""

    _ratio = formulas.F1


class FBeta(_Binary):
    """The F-beta of `pos_val` against the rest."""

    def __init__(
        self, beta: float, cm: None = None, pos_val: Label = True, *, window: _Window = None
    ) -> None:
        super().__init__(cm, pos_val, window=window)
        self.beta, self._ratio = beta, formulas.fbeta(beta)


class MacroFBeta(_WithBeta, _Macro):
    """The mean of each class's F-beta."""


class MicroFBeta(_WithBeta, _Micro):
    """The F-beta of the counts summed over the classes."""


class WeightedFBeta(_WithBeta, _Weighted):
    """The mean of each class's F-beta, weighted by its support."""


class Jaccard(_Binary):
    """The Jaccard index of `pos_val` against the rest."""

    _ratio = formulas.JACCARD


class MacroJaccard(_Macro):
    """The mean of each class's Jaccard index."""

    _ratio = formulas.JACCARD


class MicroJaccard(_Micro):
    """The Jaccard index of the counts summed over the classes."""

    _ratio = formulas.JACCARD


class WeightedJaccard(_Weighted):
    """The mean of each class's Jaccard index, weighted by its support."""

    _ratio = formulas.JACCARD
