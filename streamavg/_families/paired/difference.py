"""The difference between two models in one metric, with its interval and its verdict."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np

from streamavg._display.text import counted, listed, name
from streamavg._families.labels.formulas import F1, PRECISION, RECALL, BinaryCounts, Ratio, total
from streamavg._families.paired.bounds import anytime_errors, betting_interval, one_look_errors
from streamavg._families.paired.triples import Triples
from streamavg._inputs.arrays import Array, Floats
from streamavg._inputs.labels import Label
from streamavg._state.names import MetricName, read_name

_RATIOS = {ratio.name: ratio for ratio in (PRECISION, RECALL, F1)}
_NAMES = ["accuracy", *(f"{each}_{average}" for average in ("macro", "binary") for each in _RATIOS)]


@dataclass(frozen=True)
class Difference:
    """The result of `difference()`. It prints as a few sentences.

    Attributes:
        value: The candidate's metric less the baseline's, on the samples counted.
        low: The lower end of the interval for the true difference, from -1 up.
        high: Its upper end, up to 1.
        shares: Each class's part of `value`, the largest in size first.
    """

    value: float
    low: float
    high: float
    shares: dict[Label, float]
    _metric: str  # with its class, if it is binary
    _models: tuple[float, float]  # the baseline's value and the candidate's
    _n: int
    _level: float
    _anytime: bool
    _small: tuple[Label, int, str] | None  # a class that keeps it wide: its size, and of what

    @property
    def winner(self) -> Literal["baseline", "candidate"] | None:
        """The better model, or None while the interval holds 0."""
        return "candidate" if self.low > 0 else "baseline" if self.high < 0 else None

    def __repr__(self) -> str:
        digits = max(4, 1 - math.floor(math.log10((self.high - self.low) / 2 or 1)))
        baseline, candidate = (f"{value:.{digits}f}" for value in self._models)
        value, low, high = (f"{x:+.{digits}f}" for x in (self.value, self.low, self.high))
        verdict = f"The {self.winner} is better" if self.winner else "Neither model is shown better"
        looks = "however often you look" if self._anytime else "for one look"
        lines = [
            f"{verdict} in {self._metric} on {counted(self._n, 'sample')}: "
            f"baseline {baseline}, candidate {candidate}.",
            f"The difference is {value} [{low}, {high}], at {100 * self._level:.10g}% {looks}.",
        ]
        parts = [f"{name(k)} ({x:+.{digits}f})" for k, x in list(self.shares.items())[:3] if x]
        if parts and len(self.shares) > 1:
            subject = (
                "classes that move it most are" if parts[1:] else "only class that moves it is"
            )
            lines.append(f"The {subject} {listed(parts)}.")
        if self._small is not None and self.winner is None:
            label, size, unit = self._small
            lines.append(
                f"Small classes keep the interval wide: {name(label)} has {counted(size, unit)}. "
                "Count more, or compare accuracy."
            )
        return "\n".join(lines)


class _Estimate(NamedTuple):
    """The classes' parts of both models' values, and the variance of the difference."""

    parts: Floats  # a row for each model, and a column for each class that is averaged
    variance: float
    pad: float  # room for the errors that small classes have not shown yet
    small: tuple[Label, int, str] | None = None


def read_metric(metric: str) -> MetricName:
    found = read_name(metric)
    if metric not in _NAMES:
        raise ValueError(f"two models cannot be compared in {metric}: use {', '.join(_NAMES)}")
    return found


def difference(
    triples: Triples, metric: MetricName, positive: Label, level: float, anytime: bool
) -> Difference:
    """`positive` is the class of a binary metric, which need not have come yet."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    if anytime not in (True, False):
        raise TypeError(f"anytime must be True or False, not {anytime!r}")
    classes, title, level = triples.classes, metric.text, float(level)
    if metric.average == "binary":
        if positive not in classes:
            triples = triples._replace(classes=[*classes, positive])
        chosen = np.array([triples.classes.index(positive)])
        classes = [triples.classes[chosen[0]]]
        title = f"{metric.metric.method} of class {name(classes[0])}"
    else:
        chosen = np.arange(len(classes))
    n, (_, baseline, candidate) = int(triples.counts.sum()), triples.rows
    if n == 0:
        return Difference(0.0, -1.0, 1.0, {}, title, (0.0, 0.0), 0, level, bool(anytime), None)
    if metric.average is None:
        estimate = _of_accuracy(triples)
    else:
        estimate = _of_average(triples, _RATIOS[metric.metric.method], chosen)
    models = total(estimate.parts[0]), total(estimate.parts[1])
    shares = estimate.parts[1] - estimate.parts[0]
    value = models[1] - models[0]
    if anytime and metric.average is None:
        low, high = betting_interval(_outcomes(triples), 1 - level)
    else:
        disagreements = triples.counts[baseline != candidate].sum()
        errors = anytime_errors(disagreements, 1 - level) if anytime else one_look_errors(1 - level)
        half = float(errors) * math.sqrt(estimate.variance + estimate.pad)
        low, high = max(value - half, -1.0), min(value + half, 1.0)
    order = np.argsort(-abs(shares), kind="stable").tolist()
    by_class = {classes[i]: share for i, share in zip(order, shares[order].tolist(), strict=True)}
    return Difference(
        value, low, high, by_class, title, models, n, level, bool(anytime), estimate.small
    )


def _outcomes(triples: Triples) -> Floats:
    """How often only the candidate was right, only the baseline, and both or neither."""
    true, baseline, candidate = triples.rows
    gain = (candidate == true).astype(int) - (baseline == true)
    return np.array([triples.counts[gain == each].sum() for each in (1, -1, 0)], np.float64)


def _tasks(triples: Triples, model: int) -> BinaryCounts:
    """One model's counts, for the classes of both. `model` is its row in the triples."""
    true, pred, size = triples.rows[0], triples.rows[model], len(triples.classes)
    misses = triples.counts * (true != pred)
    tp, fp, fn = (
        np.bincount(labels + 1, counts, size + 1)[1:].astype(np.float64)
        for labels, counts in ((true, triples.counts - misses), (pred, misses), (true, misses))
    )
    return BinaryCounts(triples.classes, tp, fp, fn, None)


def _of_accuracy(triples: Triples) -> _Estimate:
    """Accuracy's difference is the mean of each sample's 1, -1 or 0."""
    gains, losses, ties = _outcomes(triples).tolist()
    n = gains + losses + ties
    variance = (4 * gains * losses + ties * (gains + losses)) / n**3
    return _Estimate(np.array([_tasks(triples, model).tp / n for model in (1, 2)]), variance, n**-2)


def _of_average(triples: Triples, ratio: Ratio, chosen: Array) -> _Estimate:
    """The mean over the chosen classes, with its variance by the delta method."""
    true, weights = triples.rows[0], np.zeros(len(triples.classes))
    weights[chosen] = 1 / len(chosen)
    tasks = [_tasks(triples, model) for model in (1, 2)]
    parts, influences = [], []
    for pred, task in zip(triples.rows[1:], tasks, strict=True):
        good, both = ratio.parts(*ratio.counts(task))
        both = np.maximum(both, 1)
        each = good / both
        per_hit, per_miss = weights * (1 - each) / both, np.append(weights * each / both, 0.0)
        missed = ratio.fn * per_miss[true] + ratio.fp * per_miss[pred]
        influences.append(np.where(pred == true, ratio.tp * per_hit[true], -missed))
        parts.append(each[chosen] / len(chosen))
    variance = total(triples.counts * (influences[1] - influences[0]) ** 2)
    sizes = support = tasks[0].support()
    if ratio is PRECISION:
        sizes = np.minimum(*(task.tp + task.fp for task in tasks))
    padded = chosen if len(chosen) == 1 else np.flatnonzero(support)
    pad = total((weights / np.maximum(sizes, 1))[padded] ** 2)
    smallest = padded[sizes[padded].argmin()]
    unit = "prediction" if ratio is PRECISION else "sample"
    small = (triples.classes[smallest], int(sizes[smallest]), unit)
    is_held_back = pad > variance / 2 and small[1] < 30
    return _Estimate(np.array(parts), variance, pad, small if is_held_back else None)
