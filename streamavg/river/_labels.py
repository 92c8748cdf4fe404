"""The river metrics that take predicted labels."""

import numpy as np

from streamavg._families.labels import formulas
from streamavg._families.labels.arithmetic import Read
from streamavg._families.labels.reads import view_of
from streamavg._inputs.labels import Label
from streamavg.river._base import Window
from streamavg.river._label_base import Binary, Macro, Micro, MultiClass, Weighted, WithBeta


class Accuracy(MultiClass):
    """The share of samples that are right.

    An abstention, which is a prediction of None, is wrong.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = Accuracy()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.6
    """

    _read = Read.ACCURACY


class BalancedAccuracy(MultiClass):
    """The mean recall of the classes that occur as truth.

    Unlike `MacroRecall`, it leaves out a class that is only ever predicted.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = BalancedAccuracy()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.556
    """

    _read = Read.BALANCED_ACCURACY


class CohenKappa(MultiClass):
    """Agreement beyond chance.

    It is 1 for a perfect model, and near 0 for one that guesses.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = CohenKappa()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.375
    """

    _read = Read.KAPPA


class MCC(Binary):
    """Matthews' correlation over all classes or, if `pos_val` is given, of it against the rest.

    It is 1 for a perfect model, near 0 for one that guesses, and at least -1.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        pos_val: The label of the positive class.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = MCC()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.463
    """

    _read = Read.MCC

    def __init__(self, cm: None = None, pos_val: Label = None, *, window: Window = None) -> None:
        super().__init__(cm, pos_val, window=window)

    def _from_snapshot(self) -> float:
        if self.pos_val is None:
            return self.accumulator.mcc()
        view = view_of(self.accumulator)
        if self.pos_val not in view.position:
            return 0.0
        tp, fp, fn, tn = np.array(view.select([self.pos_val])[1:])[:, 0]
        both = formulas.BinaryCounts(
            [True, False], *np.array([[tp, tn], [fp, fn], [fn, fp], [tn, tp]])
        )
        return formulas.agreement(both, view.totals.weight, 0.0)[0]


class Precision(Binary):
    """The precision of `pos_val` against the rest.

    Precision is TP / (TP + FP): how much of what was predicted as a class is that class.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        pos_val: The label of the positive class.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = Precision()
    >>> metric.update_many([True, True, True, False, False], [True, False, False, True, False])
    >>> round(metric.get(), 3)
    0.5
    """

    _ratio = formulas.PRECISION


class MacroPrecision(Macro):
    """The mean of each class's precision.

    Precision is TP / (TP + FP): how much of what was predicted as a class is that class.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = MacroPrecision()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.444
    """

    _ratio = formulas.PRECISION


class MicroPrecision(Micro):
    """The precision of the counts summed over the classes.

    Precision is TP / (TP + FP): how much of what was predicted as a class is that class.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = MicroPrecision()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.6
    """

    _ratio = formulas.PRECISION


class WeightedPrecision(Weighted):
    """The mean of each class's precision, weighted by its support.

    Precision is TP / (TP + FP): how much of what was predicted as a class is that class.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = WeightedPrecision()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.667
    """

    _ratio = formulas.PRECISION


class Recall(Binary):
    """The recall of `pos_val` against the rest.

    Recall is TP / (TP + FN): how much of a class was found.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        pos_val: The label of the positive class.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = Recall()
    >>> metric.update_many([True, True, True, False, False], [True, False, False, True, False])
    >>> round(metric.get(), 3)
    0.333
    """

    _ratio = formulas.RECALL


class MacroRecall(Macro):
    """The mean of each class's recall.

    Recall is TP / (TP + FN): how much of a class was found.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = MacroRecall()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.556
    """

    _ratio = formulas.RECALL


class MicroRecall(Micro):
    """The recall of the counts summed over the classes.

    Recall is TP / (TP + FN): how much of a class was found.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = MicroRecall()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.6
    """

    _ratio = formulas.RECALL


class WeightedRecall(Weighted):
    """The mean of each class's recall, weighted by its support.

    Recall is TP / (TP + FN): how much of a class was found.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = WeightedRecall()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.6
    """

    _ratio = formulas.RECALL


class F1(Binary):
    """The F1 of `pos_val` against the rest.

    F1 is the harmonic mean of precision and recall.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        pos_val: The label of the positive class.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = F1()
    >>> metric.update_many([True, True, True, False, False], [True, False, False, True, False])
    >>> round(metric.get(), 3)
    0.4
    """

    _ratio = formulas.F1


class MacroF1(Macro):
    """The mean of each class's F1.

    F1 is the harmonic mean of precision and recall.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = MacroF1()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.433
    """

    _ratio = formulas.F1


class MicroF1(Micro):
    """The F1 of the counts summed over the classes.

    F1 is the harmonic mean of precision and recall.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = MicroF1()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.6
    """

    _ratio = formulas.F1


class WeightedF1(Weighted):
    """The mean of each class's F1, weighted by its support.

    F1 is the harmonic mean of precision and recall.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = WeightedF1()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.58
    """

    _ratio = formulas.F1


class FBeta(WithBeta, Binary):
    """The F-beta of `pos_val` against the rest.

    F-beta is a weighted harmonic mean of precision and recall.

    Args:
        beta: Recall is this many times as important as precision.
        cm: Not supported: it only keeps river's order of arguments.
        pos_val: The label of the positive class.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = FBeta(beta=2)
    >>> metric.update_many([True, True, True, False, False], [True, False, False, True, False])
    >>> round(metric.get(), 3)
    0.357
    """

    def __init__(
        self, beta: float, cm: None = None, pos_val: Label = True, *, window: Window = None
    ) -> None:
        super().__init__(beta, cm, window=window)
        self.pos_val = pos_val


class MacroFBeta(WithBeta, Macro):
    """The mean of each class's F-beta.

    F-beta is a weighted harmonic mean of precision and recall.

    Args:
        beta: Recall is this many times as important as precision.
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = MacroFBeta(beta=2)
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.476
    """


class MicroFBeta(WithBeta, Micro):
    """The F-beta of the counts summed over the classes.

    F-beta is a weighted harmonic mean of precision and recall.

    Args:
        beta: Recall is this many times as important as precision.
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = MicroFBeta(beta=2)
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.6
    """


class WeightedFBeta(WithBeta, Weighted):
    """The mean of each class's F-beta, weighted by its support.

    F-beta is a weighted harmonic mean of precision and recall.

    Args:
        beta: Recall is this many times as important as precision.
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = WeightedFBeta(beta=2)
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.571
    """


class Jaccard(Binary):
    """The Jaccard index of `pos_val` against the rest.

    The Jaccard index is TP / (TP + FP + FN): intersection over union.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        pos_val: The label of the positive class.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = Jaccard()
    >>> metric.update_many([True, True, True, False, False], [True, False, False, True, False])
    >>> round(metric.get(), 3)
    0.25
    """

    _ratio = formulas.JACCARD


class MacroJaccard(Macro):
    """The mean of each class's Jaccard index.

    The Jaccard index is TP / (TP + FP + FN): intersection over union.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = MacroJaccard()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.333
    """

    _ratio = formulas.JACCARD


class MicroJaccard(Micro):
    """The Jaccard index of the counts summed over the classes.

    The Jaccard index is TP / (TP + FP + FN): intersection over union.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = MicroJaccard()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.429
    """

    _ratio = formulas.JACCARD


class WeightedJaccard(Weighted):
    """The mean of each class's Jaccard index, weighted by its support.

    The Jaccard index is TP / (TP + FP + FN): intersection over union.

    Args:
        cm: Not supported: it only keeps river's order of arguments.
        window: `Last(n)`, or `Fading(half_life)` in samples. By default every sample counts.

    >>> metric = WeightedJaccard()
    >>> metric.update_many([0, 0, 0, 1, 2], [0, 0, 1, 1, 1])
    >>> round(metric.get(), 3)
    0.467
    """

    _ratio = formulas.JACCARD
