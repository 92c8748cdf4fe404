"""The metrics, as pure functions of counts."""

import math
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from streamavg._core.loops import mean
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label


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

    The fields are the four factors. F1, for example, has tp=2, fp=1 and fn=1.
    """

    name: str
    tp: float = 0
    fp: float = 0
    fn: float = 0
    tn: float = 0

    def parts(self, tp: Any, fp: Any, fn: Any, tn: Any) -> tuple[Any, Any]:
        """The numerator and the denominator, of numbers or of arrays."""
        good = self.tp * tp + self.tn * tn if self.tn else self.tp * tp
        return good, good + (self.fp * fp + self.fn * fn if self.fn else self.fp * fp)

    def of_one(self, counts: tuple[Any, Any, Any, Any], zero_division: float) -> float:
        good, both = self.parts(*counts)
        return float(good / both) if both else zero_division

    def counts(self, tasks: BinaryCounts) -> tuple[Floats, Floats, Any, Any]:
        """The arguments of `parts`, with None for a count that the formula does not use."""
        fn = tasks.need("fn", self.name) if self.fn else None
        return tasks.tp, tasks.fp, fn, tasks.need("tn", self.name) if self.tn else None

    def of_each(self, tasks: BinaryCounts, zero_division: float) -> Floats:
        good, both = self.parts(*self.counts(tasks))
        result: Floats = np.divide(
            good, both, out=np.full(len(both), zero_division), where=both > 0
        )
        return result

    def pooled(self, tasks: BinaryCounts, zero_division: float) -> float:
        """The metric of the tasks' summed counts: their micro average."""
        tp, fp, fn, tn = (None if c is None else total(c) for c in self.counts(tasks))
        return self.of_one((tp, fp, fn, tn), zero_division)


PRECISION = Ratio("precision", tp=1, fp=1)
RECALL = Ratio("recall", tp=1, fn=1)
F1 = Ratio("f1", tp=2, fp=1, fn=1)
JACCARD = Ratio("jaccard", tp=1, fp=1, fn=1)
SPECIFICITY = Ratio("specificity", fp=1, tn=1)
OVR_ACCURACY = Ratio("ovr_accuracy", tp=1, fp=1, fn=1, tn=1)
RATIOS = {
    ratio.name: ratio for ratio in (PRECISION, RECALL, F1, JACCARD, SPECIFICITY, OVR_ACCURACY)
}


@lru_cache(maxsize=32)
def fbeta(beta: float) -> Ratio:
    if not isinstance(beta, Real) or not beta >= 0:
        raise ValueError(f"beta must be a number from 0 up, not {beta!r}")
    if beta > 1e100:
        return RECALL
    return Ratio("fbeta", tp=1 + float(beta) ** 2, fp=1, fn=float(beta) ** 2)


def read_zero_division(value: Any) -> float:
    if not (isinstance(value, int | float | np.number) and (value in (0, 1) or value != value)):
        raise ValueError(f"zero_division must be 0.0, 1.0 or float('nan'), not {value!r}")
    return float(value)


def total(values: Floats) -> float:
    """A sum that does not depend on the order of the values."""
    return math.fsum(values.data if values.flags.c_contiguous else values.tolist())


def averaged(values: Floats, weights: Floats | None, zero_division: float) -> float:
    """The mean of the values that are not NaN. Weights that are all zero count as equal."""
    if zero_division != zero_division:
        defined = ~np.isnan(values)
        values, weights = values[defined], None if weights is None else weights[defined]
    if len(values) == 0:
        return zero_division
    if weights is None or not weights.any():
        return mean(values)
    return total(values * weights) / total(weights)


def harmonic_mean(a: float, b: float) -> float:
    return 2 * a * b / (a + b) if a + b else 0.0


def majority_kappa(support: Floats, wrong: float) -> float:
    """The share of the mistakes of always naming the largest class that the model avoids."""
    baseline = total(np.sort(support)[:-1])
    return (baseline - wrong) / baseline if baseline else 0.0


def agreement(tasks: BinaryCounts, weight: float, unanswered: float) -> tuple[float, float]:
    """Matthews' correlation and Cohen's kappa, with abstentions as one more predicted column.

    They are written as sums of products of counts, which lose less to rounding than the usual
    differences of large squares.
    """
    tp, fp = tasks.tp / weight, tasks.fp / weight
    fn, tn = tasks.need("fn", "mcc") / weight, tasks.need("tn", "mcc") / weight
    covariance = total(tp * tn - fp * fn)
    true_spread = total((tp + fn) * (fp + tn))
    predicted_spread = total((tp + fp) * (fn + tn)) + unanswered / weight * total(tp + fp)
    chance_disagreement = total((tp + fn) * (fn + tn))
    spread = math.sqrt(true_spread * predicted_spread)
    return (
        max(-1.0, min(covariance / spread, 1.0)) if spread else 0.0,
        covariance / chance_disagreement if chance_disagreement else 0.0,
    )
