"""The decisions that scores give, as `Counts`, and the threshold that gives the best ones."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from streamavg._families.labels.counts import Counts
from streamavg._families.labels.formulas import RATIOS
from streamavg._families.labels.native import CountStore
from streamavg._families.labels.view import CountsView
from streamavg._families.scores import native
from streamavg._families.scores.view import ScoreView
from streamavg._inputs.arrays import Floats, Ints, Words, is_scalar
from streamavg._inputs.labels import Label, brief, distinct, plain
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import NEVER

_OF_BOTH_CLASSES = ("accuracy", "balanced_accuracy", "mcc", "kappa")


def at(view: ScoreView, threshold: Any) -> Counts:
    if threshold is None:
        if view.one_column or view.settings.multilabel:
            raise ValueError(
                "these scores need a threshold: at(0.5) for probabilities, for example, "
                "or at(0) for logits"
            )
        return _of_pairs(view, *view.table.top_pairs(), {row: x for x, row in view.rows.items()})
    thresholds = _read_thresholds(view, threshold)
    if not view.weight and not view.settings.multilabel:
        return at(view, None)
    if not view.one_column:
        return Counts(thresholds, *binary_tasks(view, thresholds).T)
    ((positive, cut),) = thresholds.items()
    negative = _negative(view, positive)
    stand_in = None
    if negative is None:
        is_one = positive == 1 and len(view.settings.classes or ()) < 2
        negative = stand_in = type(positive)(0) if is_one else f"not {positive}"
    labels = {1: positive, 0: negative}
    true, predicted = np.array([[1, 0, 1, 0], [1, 1, 0, 0]])
    return _of_pairs(view, true, predicted, _task(view, positive, cut), labels, stand_in)


def _negative(view: ScoreView, positive: Label) -> Label:
    """The other class of one column, or None while nothing tells its label."""
    others = [label for label in view.classes if label != positive]
    declared = [label for label in view.settings.classes or () if label != positive]
    return (others or declared)[0] if others or len(declared) == 1 else None


def _read_thresholds(view: ScoreView, threshold: Any) -> dict[Label, float]:
    given = dict.fromkeys(view.scored, threshold)
    if isinstance(threshold, Mapping):
        named = dict(zip(distinct(threshold, "threshold"), threshold.values(), strict=True))
        if missing := [label for label in view.scored if label not in named]:
            raise ValueError(f"threshold has none for {brief(missing)}: give one for each class")
        given = {label: named[label] for label in view.scored}
    for cut in given.values() if isinstance(threshold, Mapping) else [threshold]:
        if not (is_scalar(cut) and isinstance(plain(cut), Real)):
            raise ValueError(f"threshold must be a number or a {{label: number}} dict, not {cut!r}")
    return {label: float(plain(cut)) for label, cut in given.items()}


def _task(view: ScoreView, label: Label, threshold: float) -> Words:
    """A class's exact tp, fp, fn and tn."""
    keys, words, level = view.counts(label)
    cells = 2 * (keys < native.bin_key(threshold, level))[:, None] + [1, 0]
    return native.sums_by(cells, words, 4, view.table.is_faded)


def lowest_positive(view: ScoreView, threshold: float) -> float:
    """How far down `at` moves a threshold, where it falls inside a bin that holds scores."""
    edges = [threshold]
    for keys, _, level in map(view.counts, view.scored):
        inside = keys[keys == native.bin_key(threshold, level)]
        edges += native.bin_scores(inside, level, True).tolist()
    return min(edges)


def binary_tasks(view: ScoreView, thresholds: Mapping[Label, float]) -> Floats:
    """A row of tp, fp, fn and tn for each class."""
    tasks = np.array([_task(view, label, cut) for label, cut in thresholds.items()], np.uint64)
    return native.as_floats(tasks.reshape(-1, 4, 2), view.table.is_faded)


def _of_pairs(
    view: ScoreView,
    true: Ints,
    predicted: Ints,
    words: Words,
    labels: Mapping[int, Label],
    stand_in: Label = None,
) -> Counts:
    """The counts of distinct pairs of codes. A code with no label, or an ignored one, abstains."""
    settings, faded = view.settings, view.table.is_faded
    kept = words.any(axis=1)
    true, predicted, words = true[kept], predicted[kept], words[kept]
    answers = [code for code, x in labels.items() if x is not None and x not in settings.ignore]
    predicted = np.where(np.isin(predicted, answers), predicted, -1)
    codes = np.union1d(true, predicted[predicted >= 0])
    size, true = len(codes), codes.searchsorted(true)
    predicted = np.where(predicted < 0, -1, codes.searchsorted(predicted))

    def sums(groups: Any, count: int) -> Words:
        return native.sums_by(groups, words, count, faded)

    right, unanswered = true == predicted, predicted < 0
    cells, cell_of = np.unique((true * (size + 1) + predicted + 1)[~right], return_inverse=True)
    mistakes = native.sums_by(cell_of, words[~right], len(cells), faded)
    totals = np.concatenate([sums(rows - 1, 1) for rows in (right | True, right, unanswered)])
    tp_fp_fn = [np.where(right, true, -1), *(np.where(right, -1, x) for x in (predicted, true))]
    n, weighted, abstained, _ = view.table.sample_counts
    if view.one_column and unanswered.any():  # the bins have their weight, and not their number
        share = native.as_floats(totals, faded)[2] / view.weight
        abstained = min(max(round(share * n), 1), n - (not unanswered.all()))
    declared = settings.classes
    if declared is not None and stand_in is not None and stand_in not in declared:
        declared = (*declared, stand_in)
    store = CountStore(Settings(declared, settings.ignore), faded)
    store.restore(
        classes := [labels[code] for code in codes.tolist()],
        (n, abstained, weighted),
        totals,
        np.stack([sums(groups, size) for groups in tp_fp_fn], axis=1),
        np.stack([cells // (size + 1), cells % (size + 1) - 1]),
        mistakes,
        np.array([NEVER * (x in view.faded) for x in classes], np.int64) if faded else None,
    )
    return Counts._of(CountsView(store, stand_in=stand_in))


def best_threshold(
    view: ScoreView, metric: Any, pos_label: Label, min_precision: Any, min_recall: Any
) -> float:
    known = [*RATIOS, *_OF_BOTH_CLASSES]
    if not isinstance(metric, str) or metric.removesuffix("_binary") not in known:
        raise ValueError(f"metric must be one of {brief(known, len(known))}, not {metric!r}")
    label = view.positive(pos_label)
    if not view.support(label):
        raise ValueError(f"no sample so far is a {label!r}, so no threshold is better than another")
    thresholds, fp, tp = view.bins(label).above()
    if view.table.is_faded:  # or products of the weights could underflow
        tp, fp = tp / view.weight, fp / view.weight
    values, allowed = _values(metric.removesuffix("_binary"), tp, fp), np.ones(len(tp), bool)
    for name, least in (("precision", min_precision), ("recall", min_recall)):
        if least is not None:
            if not (isinstance(least, Real) and 0 <= float(least) <= 1):
                raise ValueError(f"min_{name} must be a number from 0 to 1, not {least!r}")
            reached = _values(name, tp, fp)
            if not (allowed & (reached >= least)).any():
                beside = "" if allowed.all() else f" with a precision of {min_precision} or more"
                raise ValueError(
                    f"no threshold gives a {name} of {least}: the highest{beside} is "
                    f"{reached[allowed].max():.6g}. Lower min_{name}"
                )
            allowed &= reached >= least
    best = values[allowed].max()  # equal values may have been rounded differently
    return float(thresholds[(allowed & (values >= best - 4 * math.ulp(best))).argmax()])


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
