"""Two models, in any metric, from two states that counted the same units."""

import math
from collections.abc import Mapping
from itertools import islice

from streamavg._display.text import counted
from streamavg._errors import RefusedValueError
from streamavg._inputs.labels import Label
from streamavg._insight.difference import Difference, agreeing_ends, sign_test, title_of
from streamavg._insight.intervals import (
    FEWEST_FOLDS,
    Intervals,
    Sample,
    needs_units,
    read_metric,
    value_of,
)
from streamavg._insight.jackknife import (
    chance_above,
    ends_without_error,
    errors_for,
    jackknife,
    read_level,
)
from streamavg._state.names import MetricName


def compare(
    baseline: Intervals,
    candidate: Intervals,
    name: str = "accuracy",
    *,
    level: float = 0.95,
    pos_label: Label = None,
) -> Difference:
    """Return the candidate's metric less the baseline's, with an interval and a verdict.

    The level holds for one look. To watch two models as they run, count them in a `Comparison`.

    Args:
        baseline, candidate: Accumulators with `units=True`, or their snapshots. Both have counted
            the same rows with the same ids or, with no ids, in the same order.
        name: Any metric's name, such as "roc_auc_binary" or "log_loss".
        level: The chance that the interval holds the true difference.
        pos_label: The class of a binary metric. By default the states' own if any, else 1.

    >>> from streamavg import Accumulator
    >>> old, new = Accumulator(units=True), Accumulator(units=True)
    >>> patients = list(range(100)) * 2
    >>> old.update_many([1] * 200, [0] * 60 + [1] * 140, unit=patients)
    >>> new.update_many([1] * 200, [1] * 190 + [0] * 10, unit=patients)
    >>> result = compare(old, new)
    >>> result.winner, round(result.value, 2)
    ('candidate', 0.25)
    """
    metric, alpha = read_metric(name), read_level(level)
    old, new = Sample(baseline, pos_label), Sample(candidate, pos_label)
    _check_same_rows(old, new, metric)
    models = old.value(metric), new.value(metric)
    value, span = models[1] - models[0], metric.metric.highest - metric.metric.lowest
    others = new.without_each_fold([metric])[0] - old.without_each_fold([metric])[0]
    _, error, bias, freedom = jackknife(value, others)
    evidence = [old.evidence(metric), new.evidence(metric)]
    if 0 < error < math.inf:
        doubt = max(bias * math.copysign(1, value), 0.0)  # the bias, if it is what makes the gap
        p_value = min(2 * chance_above((abs(value) - doubt) / error, freedom), 1.0)
        p_value = max(p_value, _least_p_value(old, new, metric))
        half = error * errors_for(alpha, freedom)
        low, high = agreeing_ends(value, half + doubt, p_value, alpha, span)
        if value >= 0:
            high = min(value + half + max(-bias, 0.0), span)
        else:
            low = max(value - half - max(bias, 0.0), -span)
    elif error == 0 and span < math.inf:
        parts = min(each.parts for each in evidence)
        low, high = ends_without_error(value, parts, alpha, -span, span)
        p_value = 2 * chance_above(math.sqrt(parts * abs(value) / span))
    else:
        low, high, p_value = -span, span, 1.0
    return Difference(
        *(value, low, high, {}, title_of(metric, old.positive), models, old.n, float(level), False),
        p_value=p_value,
        reliable=all(each.is_enough for each in evidence) and abs(bias) <= error < math.inf,
        _higher_is_better=metric.metric.higher_is_better,
    )


def _least_p_value(old: Sample, new: Sample, name: MetricName) -> float:
    """If the models differ in few folds, chance alone may have put all of those on one side."""
    differing = (
        True
        for a, b in zip(old.parts, new.parts, strict=True)
        if value_of(a, name, old.positive) != value_of(b, name, new.positive)
    )
    count = sum(islice(differing, FEWEST_FOLDS))
    return sign_test(count, 0) if count < FEWEST_FOLDS else 0.0


def _check_same_rows(old: Sample, new: Sample, name: MetricName) -> None:
    if old.folds is None or new.folds is None:
        raise needs_units("to compare two models, both must have kept their counts by unit.")
    if name.average == "binary" and old.positive != new.positive:
        raise ValueError("the two states have different positive classes: name one with pos_label")
    if old.n != new.n:
        fault = f"the baseline has {counted(old.n, 'sample')} and the candidate {new.n:,}"
    elif old.folds.keys() != new.folds.keys() or not all(map(_are_alike, old.parts, new.parts)):
        fault = "their units, truths or weights differ"
    elif name.average != "binary" and not _are_close(old.bases(name), new.bases(name)):
        raise ValueError(
            f"{name.text} averages other classes in the two states: give both the same background"
        )
    else:
        return
    raise RefusedValueError(
        f"the two models were not counted on the same rows: {fault}.",
        "Give both the same rows with the same unit= or, with no ids, in the same order",
        about="other_rows",
    )


def _are_alike(old: object, new: object) -> bool:
    """Whether two folds hold as many samples, and the same weight of each true class."""
    a, b = Sample(old, None), Sample(new, None)
    return a.n == b.n and _are_close(a.supports(), b.supports())


def _are_close(a: Mapping[Label, float], b: Mapping[Label, float]) -> bool:
    return all(math.isclose(a.get(label, 0.0), b.get(label, 0.0)) for label in {*a, *b})
