"""A metric's value, with bounds that are certain to hold the exact one."""

import math
from collections.abc import Sequence
from typing import Self


class Bounded(float):
    """A float with `.low` and `.high`. The exact value on all the samples lies between them.

    The bounds cover the unknown order of scores that share a bin. They are no confidence
    interval. While no scores share a bin, the three numbers are the same.

    >>> from streamavg import ScoreAccumulator
    >>> acc = ScoreAccumulator(max_bins=2)
    >>> acc.update_many([0, 0, 1, 0, 1], [0.1, 0.11, 0.12, 0.13, 0.3])
    >>> auc = acc.roc_auc("binary")
    >>> [round(value, 4) for value in (auc.low, auc, auc.high)]
    [0.3333, 0.5833, 0.8333]
    """

    __slots__ = ("_high", "_low")
    _low: float
    _high: float

    def __new__(cls, value: float, low: float | None = None, high: float | None = None) -> Self:
        self = float.__new__(cls, value)
        self._low = float(value if low is None else low)
        self._high = float(value if high is None else high)
        return self

    @property
    def low(self) -> float:
        """The exact value is at least this."""
        return self._low

    @property
    def high(self) -> float:
        """The exact value is at most this."""
        return self._high

    def __reduce__(self) -> tuple[type["Bounded"], tuple[float, float, float]]:
        return Bounded, (float(self), self._low, self._high)


NO_VALUE = Bounded(math.nan)


def mean(values: Sequence[Bounded], weights: Sequence[float] | None = None) -> Bounded:
    """The mean of the values that are not NaN, and of their bounds."""
    kept = [
        (value, weight)
        for value, weight in zip(values, weights or [1.0] * len(values), strict=True)
        if not math.isnan(value)
    ]
    if len(kept) < 2:
        return kept[0][0] if kept else NO_VALUE
    total = math.fsum(weight for _, weight in kept)
    terms = [(w * value, w * value.low, w * value.high) for value, w in kept]
    return Bounded(*(math.fsum(part) / total for part in zip(*terms, strict=True)))
