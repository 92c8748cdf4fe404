"""Confidence intervals in closed form. docs/intervals.md gives the method and its coverage."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from streamavg._families.labels.formulas import (
    F1,
    JACCARD,
    RATIOS,
    RECALL,
    BinaryCounts,
    Ratio,
    total,
)
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label
from streamavg._state.names import METRICS, read_name

_FEWEST_SAMPLES = 10  # in each class of a macro average
_FEWEST_TRIALS = 30  # of a plain proportion

# A macro interval is widened unless its variance rests on enough errors and its bias is small.
_FEWEST_ERRORS = 30  # with 10, the intervals that only just pass cover under 93%
_HARMLESS_BIAS = 0.1  # in standard errors: it costs a 95% interval 0.1 point of coverage
_LARGEST_BIAS = 1.5


@dataclass(frozen=True)
class Interval:
    """The result of `interval()`: a metric, and how far its long-run value may lie from it.

    Attributes:
        value: The metric on the samples counted.
        low: The lower end, from 0 up.
        high: The upper end, up to 1.
        reliable: Whether there are enough samples for the stated level to hold: 10 in every class
            of a macro average, and 30 for anything else.

    >>> from streamavg import Counts
    >>> result = Counts.from_matrix([[45, 5], [5, 45]]).interval("accuracy")
    >>> result
    0.9000 [0.8256, 0.9448]
    >>> result.low > 0.8 and result.reliable
    True
    """

    value: float
    low: float
    high: float
    reliable: bool

    def __repr__(self) -> str:
        half = (self.high - self.low) / 2
        digits = max(4, 1 - math.floor(math.log10(half))) if half > 0 else 4
        text = f"{self.value:.{digits}f} [{self.low:.{digits}f}, {self.high:.{digits}f}]"
        return text if self.reliable else f"{text} (not reliable: too few samples)"


def interval(
    view: CountsView, metric: str, average: str | None, level: float, pos_label: Label
) -> Interval:
    ratio, how = _read_metric(metric, average)
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    _refuse_other_counts(view, pools_labels=how in ("macro", "micro"))
    from statistics import NormalDist  # here, since it is slow to import

    z = -NormalDist().inv_cdf((1 - float(level)) / 2)
    if how is None:
        value = view.totals.accuracy()
    else:
        value = view.average(ratio, how, None, 0.0, pos_label)
    if view.empty:
        return Interval(value, 0.0, 1.0, False)
    # `reliable` never counts errors. If it did, it would pick out the unlucky streams.
    if how == "macro":
        low, high, _ = macro_ends(view, ratio, value, z)
        reliable = bool(view.all.support().min() >= _FEWEST_SAMPLES)
    else:
        if how == "binary":
            low, high, samples = _one_class(view.positive(pos_label), ratio, z)
        elif how == "micro":
            low, high, samples = _micro(view, ratio, value, z)
        else:
            samples = view.totals.weight
            low, high = _wilson(value, samples, z)
        reliable = samples >= _FEWEST_TRIALS
    return Interval(value, max(0.0, min(low, value)), min(1.0, max(high, value)), reliable)


def _read_metric(metric: str, average: str | None) -> tuple[Ratio, str | None]:
    """The formula and its average. Accuracy alone has no average."""
    asked = repr(metric) if average is None else f"{metric!r} with the average {average!r}"
    if average is None and metric not in METRICS:
        name = read_name(metric)
        metric, average = name.metric.method, name.average
    if metric == "accuracy" and average is None:
        return RECALL, None
    if metric not in ("precision", "recall", "f1") or average not in ("macro", "micro", "binary"):
        raise ValueError(
            "an interval is for 'accuracy', or for one of 'precision', 'recall', 'f1' with the "
            f"average 'macro' or 'micro', or 'binary' for one class. There is none for {asked}"
        )
    return RATIOS[metric], average


def _refuse_other_counts(view: CountsView, pools_labels: bool) -> None:
    store = view.require_samples("interval")
    if store.multilabel and pools_labels:
        raise ValueError(
            "an average's interval needs single labels: a multilabel sample's labels go together "
            "in ways that the counts do not keep. Bootstrap the samples, or take one label with "
            "the average 'binary'"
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


def _one_class(task: BinaryCounts, ratio: Ratio, z: float) -> tuple[float, float, float]:
    """The two ends, and the number of samples that they rest on."""
    proportion = JACCARD if ratio is F1 else ratio
    hits, trials = (part.item() for part in proportion.parts(*proportion.counts(task)))
    if not trials:
        return 0.0, 1.0, 0
    low, high = _wilson(hits / trials, trials, z)
    if ratio is F1:  # which is 2J / (1 + J), and so rises with the Jaccard index J
        return 2 * low / (1 + low), 2 * high / (1 + high), task.support().item()
    return low, high, trials


def _micro(view: CountsView, ratio: Ratio, value: float, z: float) -> tuple[float, float, float]:
    """The two ends, and the number of samples that they rest on."""
    totals = view.totals
    _, both = ratio.parts(*totals.pooled())
    if not both:
        return 0.0, 1.0, 0
    trials = both / ratio.tp
    errors = trials - totals.correct
    if ratio is F1 and totals.unanswered:
        # An abstention is half an error to F1. These trials give the delta method's variance.
        spread = (totals.wrong_answers + totals.unanswered / 4) / errors
        trials /= 1 - value + value * spread
    return *_wilson(value, trials, z), totals.weight if ratio.fn else both


def macro_ends(view: CountsView, ratio: Ratio, value: float, z: float) -> tuple[float, float, bool]:
    """The two ends, and whether they were widened for want of data."""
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
        return low, high, False
    # A small class with no error yet adds nothing to the variance. Wilson's interval, for as many
    # trials as the classes' sizes are worth, has room for it.
    least, most = _wilson(centre, count**2 / total(1 / trials), z)
    return min(low, least), max(high, most), True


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
