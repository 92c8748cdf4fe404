"""The table of ratios, and the metrics of arrays of counts. The formulas are in `arithmetic`."""

import math
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import NamedTuple, TypeVar

import numpy as np

from streamavg._families.labels.arithmetic import (
    Read,
    agreement_of,
    average_of,
    factors_of,
    mean_of,
    ratios,
)
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label

_Numbers = TypeVar("_Numbers", float, Floats)
_MANY_TERMS = 1000  # from which numpy adds exactly in less time than fsum


class BinaryCounts(NamedTuple):
    """One binary task for each label. Hand-built counts may lack `fn` and `tn`."""

    labels: list[Label]
    tp: Floats
    fp: Floats
    fn: Floats | None
    tn: Floats | None

    def need(self, count: str, purpose: str) -> Floats:
        """The array "fn" or "tn", or a refusal that says what it was wanted for."""
        values: Floats | None = getattr(self, count)
        if values is None:
            raise ValueError(
                f"{purpose} needs {count}, which these counts lack: give Counts {count}="
            )
        return values

    def support(self, purpose: str = "support") -> Floats:
        return self.tp + self.need("fn", purpose)


@dataclass(frozen=True, eq=False)
class Ratio:
    """A per-class metric of the form (a·tp + d·tn) / (a·tp + b·fp + c·fn + d·tn).

    The fields are the four factors. F1, for example, has tp=2, fp=1 and fn=1. A ratio
    `of_positives` has the predicted positives, a·tp + b·fp, as its numerator.
    """

    name: str
    tp: float = 0
    fp: float = 0
    fn: float = 0
    tn: float = 0
    of_positives: bool = False

    def parts(
        self, tp: _Numbers, fp: _Numbers, fn: _Numbers | None, tn: _Numbers | None
    ) -> tuple[_Numbers, _Numbers]:
        """The numerator and the denominator, of numbers or of arrays."""
        false = self.fp * fp
        missed = 0 * tp if fn is None else self.fn * fn
        rejected = 0 * tp if tn is None else self.tn * tn
        above, below = (false, rejected) if self.of_positives else (rejected, false)
        part = self.tp * tp + above
        return part, part + (below + missed)

    def counts(self, tasks: BinaryCounts) -> tuple[Floats, Floats, Floats | None, Floats | None]:
        """The arguments of `parts`, with None for a count that the formula does not use."""
        fn = tasks.need("fn", self.name) if self.fn else None
        return tasks.tp, tasks.fp, fn, tasks.need("tn", self.name) if self.tn else None

    def of_each(self, tasks: BinaryCounts, zero_division: float) -> Floats:
        return ratios(factors_of(self), self.counts(tasks), zero_division)

    def average(self, read: Read, tasks: BinaryCounts, zero_division: float) -> float:
        """The micro, macro or weighted average of the tasks."""
        tp, fp, fn, tn = self.counts(tasks)
        fn = tasks.need("fn", "a weighted average") if read == Read.WEIGHTED else fn
        return average_of(read, factors_of(self), (tp, fp, fn, tn), zero_division)

    def pooled(self, tasks: BinaryCounts, zero_division: float) -> float:
        """The metric of the tasks' summed counts: their micro average."""
        return self.average(Read.MICRO, tasks, zero_division)


PRECISION = Ratio("precision", tp=1, fp=1)
RECALL = Ratio("recall", tp=1, fn=1)
F1 = Ratio("f1", tp=2, fp=1, fn=1)
JACCARD = Ratio("jaccard", tp=1, fp=1, fn=1)
SPECIFICITY = Ratio("specificity", fp=1, tn=1)
OVR_ACCURACY = Ratio("ovr_accuracy", tp=1, fp=1, fn=1, tn=1)
NPV = Ratio("npv", fn=1, tn=1)
FPR = Ratio("fpr", fp=1, tn=1, of_positives=True)
SELECTION_RATE = Ratio("selection_rate", tp=1, fp=1, fn=1, tn=1, of_positives=True)
RATIOS = {
    ratio.name: ratio
    for ratio in (
        PRECISION,
        RECALL,
        F1,
        JACCARD,
        SPECIFICITY,
        OVR_ACCURACY,
        NPV,
        FPR,
        SELECTION_RATE,
    )
}


@lru_cache(maxsize=32)
def fbeta(beta: float) -> Ratio:
    if not isinstance(beta, Real) or not beta >= 0:
        raise ValueError(f"beta must be a number from 0 up, not {beta!r}")
    if beta > 1e100:
        return RECALL
    return Ratio("fbeta", tp=1 + float(beta) ** 2, fp=1, fn=float(beta) ** 2)


def read_zero_division(value: object) -> float:
    if not (isinstance(value, int | float | np.number) and (value in (0, 1) or value != value)):
        raise ValueError(f"zero_division must be 0.0, 1.0 or float('nan'), not {value!r}")
    return float(value)


def total(values: Floats) -> float:
    """A sum that does not depend on the order of the values."""
    sums = []
    while len(values) > _MANY_TERMS and 1e-250 < (top := float(abs(values).max())) < 1e250:
        # Rounded to one coarse step, they add exactly. What the rounding leaves goes round again.
        shift = 2.0 ** (math.frexp(top)[1] + len(values).bit_length() + 1)
        rounded = (values + shift) - shift
        sums.append(float(rounded.sum()))
        values = (values - rounded)[values != rounded]
    return math.fsum(sums + values.tolist())


def averaged(values: Floats, weights: Floats | None, zero_division: float) -> float:
    """The mean of the values in [0, 1] that are not NaN. Weights of all zero count as equal."""
    return mean_of(values, weights, zero_division)


def harmonic_mean(a: float, b: float) -> float:
    return 2 * a * b / (a + b) if a + b else 0.0


def majority_kappa(support: Floats, wrong: float) -> float:
    """The share of the mistakes of always naming the largest class that the model avoids."""
    baseline = total(np.sort(support)[:-1])
    return (baseline - wrong) / baseline if baseline else 0.0


def agreement(tasks: BinaryCounts, weight: float, unanswered: float) -> tuple[float, float]:
    """Matthews' correlation and Cohen's kappa, with abstentions as one more predicted column."""
    counts = tasks.tp, tasks.fp, tasks.need("fn", "mcc"), tasks.need("tn", "mcc")
    mcc, kappa = (agreement_of(read, counts, weight, unanswered) for read in (Read.MCC, Read.KAPPA))
    return mcc, kappa
