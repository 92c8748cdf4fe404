"""What the river metrics of predicted labels share."""

from typing import ClassVar, cast

from streamavg._errors import needs_extra
from streamavg._families.labels import formulas
from streamavg._families.labels.accumulator import Accumulator
from streamavg._families.labels.arithmetic import Read, factors_of
from streamavg._families.labels.fast_path import FastMetric
from streamavg._families.labels.reads import average_of
from streamavg._inputs.labels import Label
from streamavg.river._base import SHARING_REFUSED, CompiledMetric, Window, check_can_be_positive
from streamavg.river._rolling import respects_rolling

with needs_extra("river"):
    from river.metrics import base


class LabelMetric(FastMetric, CompiledMetric):
    _read: ClassVar[Read]
    _ratio = formulas.RECALL  # of an average, and of balanced accuracy

    def __init__(self, cm: None = None, *, window: Window = None) -> None:
        if cm is not None:
            raise TypeError(SHARING_REFUSED)
        CompiledMetric.__init__(self, window)
        self.accumulator = Accumulator(window=window)

    def _follow(self) -> None:
        pos_val = getattr(self, "pos_val", None)
        read = Read.BINARY_MCC if self._read is Read.MCC and pos_val is not None else self._read
        self._bind(self.accumulator, read, factors_of(self._ratio), pos_val)

    @respects_rolling
    def update_many(self, y_true: object, y_pred: object, w: object = None) -> None:
        """Count a batch, whole or not at all.

        Args:
            y_true, y_pred: The labels: lists, arrays, tensors or columns, which pair by position.
            w: One weight for all the rows, or one for each.
        """
        self.accumulator.update_many(y_true, y_pred, w)

    def revert(self, y_true: Label, y_pred: Label, w: float = 1) -> None:
        """Undo the `update` that had these arguments, exactly."""
        self.accumulator.revert(y_true, y_pred, w)

    def _from_snapshot(self) -> float:
        """The value in the cases that the compiled read leaves open."""
        name = str(self._read.name).lower()
        if self._read in (Read.MICRO, Read.MACRO, Read.WEIGHTED):
            return average_of(self.accumulator, self._ratio, name, 1)
        return float(getattr(self.accumulator, name)())


class MultiClass(LabelMetric, base.MultiClassMetric):
    pass


class Macro(MultiClass):
    _read = Read.MACRO


class Micro(MultiClass):
    _read = Read.MICRO


class Weighted(MultiClass):
    _read = Read.WEIGHTED


class Binary(LabelMetric, base.BinaryMetric):
    _read = Read.BINARY

    def __init__(self, cm: None = None, pos_val: Label = True, *, window: Window = None) -> None:
        super().__init__(cm, window=window)
        self.pos_val = pos_val

    def _from_snapshot(self) -> float:
        try:
            return average_of(self.accumulator, self._ratio, "binary", self.pos_val)
        except ValueError:  # pos_val is none of the classes so far
            classes = self.accumulator.classes
            if classes and all(isinstance(label, str) for label in classes):
                check_can_be_positive(classes[0], self.pos_val)
            return 0.0


class WithBeta(LabelMetric):
    def __init__(self, beta: float, cm: None = None, *, window: Window = None) -> None:
        self.beta = beta
        super().__init__(cm, window=window)

    def _check_assignment(self, name: str, value: object) -> None:
        super()._check_assignment(name, value)
        if name == "beta":
            formulas.fbeta(cast(float, value))

    def _follow(self) -> None:
        self._ratio = formulas.fbeta(self.beta)
        super()._follow()
