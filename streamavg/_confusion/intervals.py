"""Confidence intervals in closed form. docs/intervals.md gives the method and its coverage."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from streamavg._confusion.breakdown import read_metric
from streamavg._confusion.formulas import F1, Ratio, total
from streamavg._confusion.view import CountsView
from streamavg._inputs.arrays import Floats

_FEWEST_SAMPLES = 10  # in each class of a macro average
_FEWEST_ERRORS = 30  # with 10, the intervals that only just pass cover under 93%
_HARMLESS_BIAS = 0.1  # in standard errors: it costs a 95% interval 0.1 point of coverage
_LARGEST_BIAS = 1.5


@dataclass(frozen=True)
class Interval:
    """The result of `interval()`.

    Attributes:
        value: The metric on the samples counted.
        low: The lower end, from 0 up.
        high: The upper end, up to 1.
        reliable: Whether there are enough samples and errors for the stated level to hold.
    """

    value: float
    low: float
    high: float
    reliable: bool

    def __repr__(self) -> str:
        half = (self.high - self.low) / 2
        digits = max(4, 1 - math.floor(math.log10(half))) if half > 0 else 4
        text = f"{self.value:.{digits}f} [{self.low:.{digits}f}, {self.high:.{digits}f}]"
        return text if self.reliable else f"{text} (not reliable: too few samples or errors)"


def interval(view: CountsView, metric: str, average: str, level: float) -> Interval:
    ratio = read_metric(metric)
    if average not in ("macro", "micro"):
        raise ValueError(f"an interval's average must be 'macro' or 'micro', not {average!r}")
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    _refuse_other_counts(view)
    from statistics import NormalDist  # here, since it is slow to import

    z = -NormalDist().inv_cdf((1 - float(level)) / 2)
    value = view.average(ratio, average, None, 0.0)
    low, high, reliable = 0.0, 1.0, False
    if not view.empty:
        low, high, reliable = (_macro if average == "macro" else _micro)(view, ratio, value, z)
    return Interval(value, max(0.0, min(low, value)), min(1.0, max(high, value)), reliable)


def _refuse_other_counts(view: CountsView) -> None:
    store = view.require_samples("interval")
    if store.multilabel:
        raise ValueError(
            "interval needs single labels: a multilabel sample's labels go together in ways "
            "that the counts do not keep. Bootstrap the samples instead"
        )
    if store.is_faded:
        raise ValueError(
            "interval needs numbers of samples, and faded counts are not: "
            "count with window=Last(n) or Within(period) instead"
        )
    if store.weighted:
        raise ValueError(
            "interval needs unweighted samples: sums of weights do not say how much they vary. "
            "If the weights are repeats, pass the confusion matrix to Counts.from_matrix"
        )


def _wilson(value: float, trials: float, z: float) -> tuple[float, float]:
    """Wilson's (1927) score interval for a proportion."""
    centre = (trials * value + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(trials * value * (1 - value) + z * z / 4) / (trials + z * z)
    return centre - half, centre + half


def _micro(view: CountsView, ratio: Ratio, value: float, z: float) -> tuple[float, float, bool]:
    totals = view.totals
    _, both = ratio.parts(*totals.pooled())
    if not both:
        return 0.0, 1.0, False
    trials = both / ratio.tp
    errors = trials - totals.correct
    if ratio is F1 and totals.unanswered:
        # An abstention is half an error to F1. These trials give the delta method's variance.
        spread = (totals.wrong_answers + totals.unanswered / 4) / errors
        trials /= 1 - value + value * spread
    return *_wilson(value, trials, z), min(totals.correct, errors) >= _FEWEST_ERRORS


def _macro(view: CountsView, ratio: Ratio, value: float, z: float) -> tuple[float, float, bool]:
    tasks = view.all
    good, both = ratio.parts(*ratio.counts(tasks))
    both = np.maximum(both, 1)  # a class with no value is a constant 0
    each, trials, count = good / both, both / ratio.tp, len(both)
    noise = each * (1 - each) / trials
    if ratio is F1:
        error = math.sqrt(_f1_variance(view, each, both))
        bias = total(noise) / (2 * count)  # F1 is concave, so few samples read low
    else:  # each sample falls to one class, so the classes are independent proportions
        error, bias = math.sqrt(total(noise)) / count, 0.0
    centre = value + max(0.0, bias - _HARMLESS_BIAS * error)
    low, high = centre - z * error, centre + z * error
    if (
        min(trials.min(), tasks.support().min()) >= _FEWEST_SAMPLES
        and _effective_errors(noise, trials) >= _FEWEST_ERRORS
        and bias <= _LARGEST_BIAS * error
    ):
        return low, high, True
    # A small class with no error yet adds nothing to the variance. Wilson's interval, for as many
    # trials as the classes' sizes are worth, has room for it.
    least, most = _wilson(centre, count**2 / total(1 / trials), z)
    return min(low, least), max(high, most), False


def _f1_variance(view: CountsView, f1: Floats, both: Floats) -> float:
    """The delta method for macro-F1 (Takahashi, Yamamoto, Kuchiba and Koyama, 2022)."""
    tasks, scale = view.all, len(both) * both
    per_hit, per_error = 2 * (1 - f1) / scale, f1 / scale
    missed = total(tasks.need("fn", "interval") * per_error**2)
    claimed = total(tasks.fp * per_error**2)
    if view.has_pairs():  # one mistake lowers two classes
        true, predicted, weights = view.pairs("interval")
        shared = total(weights * per_error[true] * np.append(per_error, 0.0)[predicted])
    else:
        shared = math.sqrt(missed * claimed)  # the most it can be, by Cauchy–Schwarz
    return total(tasks.tp * per_hit**2) + missed + claimed + 2 * shared


def _effective_errors(noise: Floats, trials: Floats) -> float:
    """How many errors the variance rests on, as Welch and Satterthwaite count degrees of freedom.

    Each class gets one unseen error in the divisor, so that a small, flawless one counts against.
    """
    return total(noise) ** 2 / total((noise + trials**-2) / trials**2)
