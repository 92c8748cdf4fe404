"""A comparison's `Difference`, from its counts. docs/comparing-models.md gives the method."""

import math
from typing import NamedTuple

import numpy as np

from streamavg._errors import RefusedValueError
from streamavg._families.labels.formulas import F1, PRECISION, RECALL, BinaryCounts, Ratio, total
from streamavg._families.paired.bounds import (
    anytime_errors,
    anytime_p_value,
    betting_interval,
    log_wealth,
)
from streamavg._families.paired.triples import Triples
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.labels import Label
from streamavg._insight.difference import Difference, agreeing_ends, sign_test, title_of
from streamavg._insight.jackknife import chance_above, errors_for, read_level
from streamavg._state.names import MetricName, read_name

_RATIOS = {ratio.name: ratio for ratio in (PRECISION, RECALL, F1)}
_AVERAGES = ("macro", "micro", "binary")
_NAMES = ["accuracy", *(f"{each}_{average}" for average in _AVERAGES for each in _RATIOS)]


class _Estimate(NamedTuple):
    """The classes' parts of both models' values, and the variance of the difference."""

    parts: Floats  # a row for each model, and a column for each class that is averaged
    variance: float
    pad: float  # room for the errors that small classes have not shown yet
    sides: tuple[float, float]  # how many samples speak for the candidate, and for the baseline
    small: tuple[Label, int, str] | None = None


def read_metric(metric: str) -> MetricName:
    found = read_name(metric)
    if metric not in _NAMES:
        raise RefusedValueError(
            f"these counts of two models cannot be compared in {metric}: use {', '.join(_NAMES)}.",
            "For any other, count each model with units=True, and call compare()",
            about="needs_units",
        )
    return found


def difference(
    triples: Triples,
    metric: MetricName,
    positive: Label,
    background: frozenset[Label],
    level: float,
    anytime: bool,
) -> Difference:
    """`positive` is the class of a binary metric, which need not have come yet."""
    alpha = read_level(level)
    if anytime not in (True, False):
        raise TypeError(f"anytime must be True or False, not {anytime!r}")
    if metric.average == "binary":
        if positive not in triples.classes:
            triples = triples._replace(classes=[*triples.classes, positive])
        chosen = [triples.classes.index(positive)]
        positive = triples.classes[chosen[0]]
    else:
        left_out = background if metric.average else ()
        chosen = [i for i, label in enumerate(triples.classes) if label not in left_out]
    n, (_, baseline, candidate) = int(triples.counts.sum()), triples.rows
    title, looks = title_of(metric, positive), (float(level), bool(anytime))
    if not (n and chosen):
        return Difference(0.0, -1.0, 1.0, {}, title, (0.0, 0.0), n, *looks, p_value=1.0)
    if metric.average is None:
        estimate = _of_accuracy(triples)
    else:
        estimate = _of_average(triples, metric, np.array(chosen))
    models = total(estimate.parts[0]), total(estimate.parts[1])
    shares = estimate.parts[1] - estimate.parts[0]
    value, error = models[1] - models[0], math.sqrt(estimate.variance + estimate.pad)
    if anytime and metric.average is None:
        outcomes = _outcomes(triples)
        low, high = betting_interval(outcomes, alpha)
        p_value = math.exp(-max(log_wealth(outcomes, 0.0), 0.0))
    else:
        if anytime:
            disagreements = int(triples.counts[baseline != candidate].sum())
            errors = anytime_errors(disagreements, alpha)
            normal = anytime_p_value(disagreements, value / error)
        else:
            errors, normal = errors_for(alpha), 2 * chance_above(abs(value) / error)
        exact = sign_test(*estimate.sides)
        p_value = exact if metric.average is None else max(exact, normal)
        low, high = agreeing_ends(value, errors * error, p_value, alpha, 1.0)
    order = np.argsort(-abs(shares), kind="stable").tolist()
    by_class = {triples.classes[chosen[i]]: float(shares[i]) for i in order}
    return Difference(value, low, high, by_class, title, models, n, *looks, estimate.small, p_value)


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
    parts = np.array([_tasks(triples, model).tp / n for model in (1, 2)])
    return _Estimate(parts, variance, n**-2, (gains, losses))


def _of_average(triples: Triples, metric: MetricName, chosen: Ints) -> _Estimate:
    """The average of the chosen classes, with its variance by the delta method."""
    ratio, (true, *models) = _RATIOS[metric.metric.method], triples.rows
    is_pooled = metric.average == "micro"
    weights = np.zeros(len(triples.classes))
    weights[chosen] = 1 if is_pooled else 1 / len(chosen)

    def summed(counts: Floats) -> Floats:
        return np.full(len(counts), total(counts[chosen])) if is_pooled else counts

    tasks = [_tasks(triples, model) for model in (1, 2)]
    hits = [ratio.tp * task.tp for task in tasks]
    trials = [np.maximum(summed(ratio.parts(*ratio.counts(task))[1]), 1) for task in tasks]
    parts = np.array(
        [(weights * top / bottom)[chosen] for top, bottom in zip(hits, trials, strict=True)]
    )
    old, new = (
        _influence(ratio, weights, summed(top), bottom, true, pred)
        for top, bottom, pred in zip(hits, trials, models, strict=True)
    )
    variance = total(triples.counts * (new - old) ** 2)

    # If the models are alike, a coin decides which of them gave which answer. So the samples'
    # effects, on a model halfway between the two, are restated as so many throws of one size.
    halfway = summed(hits[0] + hits[1]) / 2, (trials[0] + trials[1]) / 2
    old, new = (_influence(ratio, weights, *halfway, true, pred) for pred in models)
    moved, squares = (total(triples.counts * abs(new - old) ** power) for power in (1, 2))
    lead, per_throw = total(parts[1]) - total(parts[0]), 2 * squares / moved if moved else 1.0
    sides = (moved + lead) / per_throw, (moved - lead) / per_throw

    sizes = support = summed(tasks[0].support())
    if ratio is PRECISION:
        sizes = np.minimum(*(summed(task.tp + task.fp) for task in tasks))
    padded = chosen[support[chosen] > 0] if metric.average == "macro" else chosen[:1]
    padded = padded if len(padded) else chosen
    pad = total((weights / np.maximum(sizes, 1))[padded] ** 2)
    smallest = padded[sizes[padded].argmin()]
    unit = "prediction" if ratio is PRECISION else "sample"
    small = (triples.classes[smallest], int(sizes[smallest]), unit)
    is_held_back = pad > variance / 2 and small[1] < 30 and not is_pooled
    return _Estimate(parts, variance, pad, sides, small if is_held_back else None)


def _influence(
    ratio: Ratio, weights: Floats, hits: Floats, trials: Floats, true: Ints, pred: Ints
) -> Floats:
    """How much one more sample of each triple would move a model's average of hits / trials."""
    each = hits / trials
    per_hit, per_miss = weights * (1 - each) / trials, np.append(weights * each / trials, 0.0)
    missed = ratio.fn * per_miss[true] + ratio.fp * per_miss[pred]
    return np.where(pred == true, ratio.tp * per_hit[true], -missed)
