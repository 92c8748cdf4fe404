"""A class's exact decisions at a threshold, and the threshold that gives the best ones."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import cast

import numpy as np

from streamavg._errors import RefusedValueError
from streamavg._families.labels.formulas import RATIOS
from streamavg._families.scores.areas import as_floats, sums_by
from streamavg._families.scores.keys import as_float32, bin_floors, bin_key
from streamavg._families.scores.settings import thousandths
from streamavg._families.scores.steps import sides_of_cut, sides_of_decimal
from streamavg._families.scores.view import ScoreView
from streamavg._inputs.arrays import Array, Floats, Words
from streamavg._inputs.labels import Label, brief, quoted

_MOST_MOVED = 0.005  # of a class's positives, and of its negatives
_OF_BOTH_CLASSES = ("accuracy", "balanced_accuracy", "mcc", "kappa")
_NO_GOALS = ("fpr", "selection_rate")  # ratios that are not better for being higher


def task_at(view: ScoreView, label: Label, threshold: float) -> Words:
    """A class's tp, fp, fn and tn. Inside a shared bin the threshold moves down, or is refused."""
    if (task := _exact_task(view, label, threshold)) is not None:
        return task
    edges = _nearest(view, [label], threshold)
    lower, upper = (cast(Words, _exact_task(view, label, edge)) for edge in edges)
    most, fewest = (as_floats(words, view.table.is_faded) for words in (lower, upper))
    if (most[:2] - fewest[:2] > _MOST_MOVED * (most[:2] + most[2:])).any():
        raise _undecided(view, label, threshold)
    return lower


def sum_sides(view: ScoreView, reached: Array, words: Words) -> Words:
    """The tp, fp, fn and tn of bins that are below a threshold (0), reach it (1), or neither."""
    cells = 2 * (1 - reached.astype(np.int64))[:, None] + [1, 0]
    return sums_by(cells, words, 4, view.table.is_faded)


def _exact_task(view: ScoreView, label: Label, threshold: float) -> Words | None:
    """None if scores on both sides of the threshold may share a bin."""
    least = min(threshold, as_float32(threshold)) if view.has_float32 else threshold
    if (steps := _steps(view, label)) is not None:
        if k := thousandths(threshold):
            sides = sides_of_decimal(k, view.has_float32)
        elif threshold in view.settings.exact_at:
            sides = sides_of_cut(view.settings.exact_at.index(threshold), view.has_float32)
        else:
            sides = None
        if sides is not None:
            words = np.concatenate([steps[: len(sides)], view.table.zeros(view.rows[label])[None]])
            words[:, : view.lost_sides(label)] = 0
            return sum_sides(view, np.append(sides, least <= 0), words)
    keys, words, level = view.counts(label)
    own = bin_key(threshold, level)
    if (bin_floors(keys[keys == own], level, view.has_float32) < least).any():
        return None
    return sum_sides(view, (keys >= own) | (keys == bin_key(least, level)), words)


def _steps(view: ScoreView, label: Label) -> Words | None:
    return view.table.steps(view.rows[label]) if label in view.rows else None


def _edges(view: ScoreView, labels: Sequence[Label], threshold: float) -> list[float]:
    """The ends of the widest of these classes' bins around a threshold."""
    level = max(view.table.level(view.rows[label]) for label in labels)
    key = bin_key(threshold, level)
    return list(bin_floors(np.array([key, key + (1 << level)]), level, view.has_float32).tolist())


def _decimals(view: ScoreView, labels: Sequence[Label], threshold: float) -> list[float]:
    """The thresholds of three decimals on either side, if they are exact for these classes."""
    is_shared = (label for label in labels if view.table.level(view.rows[label]))
    if not 0 < threshold < 1 or any(_steps(view, label) is None for label in is_shared):
        return []
    k = round(threshold * 1000)
    k -= k / 1000 > threshold
    return [k / 1000, (k + 1) / 1000]


def _nearest(view: ScoreView, labels: Sequence[Label], threshold: float) -> tuple[float, float]:
    """The exact thresholds just below and just above one that is not."""
    low, high = _edges(view, labels, threshold)
    decimals = _decimals(view, labels, threshold)
    return max([low, *decimals[:1]]), min([high, *decimals[1:]])


def _undecided(view: ScoreView, label: Label, threshold: float) -> ValueError:
    low, high = _nearest(view, view.scored, threshold)
    decimals = _decimals(view, view.scored, threshold)
    others = f", as are {decimals[0]} and {decimals[1]}" if {*decimals} - {low, high} else ""
    return RefusedValueError(
        f"more than {_MOST_MOVED:.1%} of the positives or negatives of {quoted(label)} share a bin "
        f"around the threshold {threshold}, so it cannot be told which of them reach it. The "
        f"thresholds {low} and {high} are exact{others}.",
        f"Take one of those, or count again with ScoreAccumulator(exact_at={threshold})",
        about="threshold_in_bin",
    )


def best_threshold(
    view: ScoreView, metric: object, pos_label: Label, minimums: Mapping[str, object], costs: object
) -> float:
    """`minimums` has the least value of each ratio that it names, or None."""
    known = [*(name for name in RATIOS if name not in _NO_GOALS), *_OF_BOTH_CLASSES]
    if not isinstance(metric, str) or metric.removesuffix("_binary") not in known:
        raise ValueError(f"metric must be one of {brief(known, len(known))}, not {quoted(metric)}")
    if costs is not None and metric != "f1":
        raise ValueError(f"costs says what is best, and so does {metric!r}: give one of the two")
    label = view.positive(pos_label)
    if not view.support(label) or view.lost_sides(label) == 2:
        raise ValueError(
            f"no sample so far is a {quoted(label)}, so no threshold is better than another"
        )
    thresholds, fp, tp = view.above(label)
    if view.table.is_faded:  # or products of the weights could underflow
        tp, fp = tp / view.weight, fp / view.weight
    if costs is None:
        values = _values(metric.removesuffix("_binary"), tp, fp)
    else:
        if thresholds[0] < math.inf:  # it may be cheapest to call nothing positive
            thresholds, fp, tp = np.append(math.inf, thresholds), np.append(0, fp), np.append(0, tp)
        of_false_positive, of_false_negative = _read_costs(costs)
        values = -(of_false_positive * fp + of_false_negative * (tp[-1] - tp))
    allowed = _allowed(minimums, tp, fp)
    best = values[allowed].max()  # equal values may have been rounded differently
    return float(thresholds[(allowed & (values >= best - 4 * math.ulp(best))).argmax()])


def _read_costs(costs: object) -> list[float]:
    pair = list(costs) if isinstance(costs, tuple | list | np.ndarray) and np.ndim(costs) else []
    kept = [float(cost) for cost in pair if isinstance(cost, Real) and 0 <= float(cost) < math.inf]
    if len(pair) != 2 or len(kept) != 2 or not any(kept):
        raise ValueError(
            "costs must be (a false positive's, a false negative's): two finite numbers, not "
            f"negative and not both 0, but it is {quoted(costs)}"
        )
    return kept


def _allowed(minimums: Mapping[str, object], tp: Floats, fp: Floats) -> Array:
    """Which thresholds reach every minimum."""
    allowed = np.ones(len(tp), bool)
    met: list[str] = []
    for name, least in minimums.items():
        if least is None:
            continue
        if not (isinstance(least, Real) and 0 <= float(least) <= 1):
            raise ValueError(f"min_{name} must be a number from 0 to 1, not {quoted(least)}")
        reached = _values(name, tp, fp)
        if not (allowed & (reached >= float(least))).any():
            beside = "" if allowed.all() else f" with {' and '.join(met)}"
            raise ValueError(
                f"no threshold gives a {name} of {least}: the highest{beside} is "
                f"{reached[allowed].max():.6g}. Lower min_{name}"
            )
        allowed &= reached >= float(least)
        met.append(f"a {name} of {least} or more")
    return allowed


def _values(metric: str, tp: Floats, fp: Floats) -> Floats:
    """A metric of the two classes at each threshold. The last has every sample positive."""
    fn, tn = tp[-1] - tp, fp[-1] - fp
    if metric == "balanced_accuracy":
        return (_values("recall", tp, fp) + _values("specificity", tp, fp)) / 2
    if metric == "mcc":
        top, bottom = tp * tn - fp * fn, np.sqrt((tp + fp) * (tn + fn) * (tp[-1] * fp[-1]))
    elif metric == "kappa":
        top, bottom = 2 * (tp * tn - fp * fn), (tp + fp) * fp[-1] + (tn + fn) * tp[-1]
    else:
        top, bottom = RATIOS.get(metric, RATIOS["ovr_accuracy"]).parts(tp, fp, fn, tn)
    result: Floats = np.divide(top, bottom, out=np.zeros(len(tp)), where=bottom > 0)
    return result
