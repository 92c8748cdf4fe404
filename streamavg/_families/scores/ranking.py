"""The metrics of the order of scores: ROC AUC, average precision, their curves, and top-k."""

import math
from typing import Any

import numpy as np

from streamavg._errors import warn
from streamavg._families.scores import native
from streamavg._families.scores.bounded import NO_VALUE, Bounded, mean
from streamavg._families.scores.decisions import binary_tasks
from streamavg._families.scores.view import Bins, ScoreView, pooled
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label, brief
from streamavg._inputs.windows import positive_int
from streamavg._state.names import SCORE_AVERAGES

AVERAGES = (*SCORE_AVERAGES, None)


def _of_bins(view: ScoreView, metric: str, bins: Bins) -> Bounded:
    if metric == "roc_auc":
        return Bounded(*native.roc_auc(*bins))
    usual, least = view.weight / max(view.table.n, 1), 0.0 if view.is_weighted else 1.0
    return Bounded(*native.average_precision(*bins, usual, least))


def of_class(view: ScoreView, metric: str, label: Label) -> Bounded:
    """A class's "roc_auc" or "average_precision", against the rest."""
    if label not in view.rows:
        return NO_VALUE
    if metric == "roc_auc":
        return Bounded(*view.table.roc_auc(view.rows[label]))
    return _of_bins(view, metric, view.bins(label))


def _warn_if_unscored(view: ScoreView) -> None:
    """A dict may lack a class. If all lack every true class, their keys are misnamed."""
    truths = []
    for label, row in view.rows.items():
        if view.table.support(row):
            if sum(view.table.zeros(row)) < view.weight * (1 - 1e-12):
                return
            truths.append(label)
    others = [label for label in view.classes if not view.support(label)]
    if len(truths) > 1 and others and not view.one_column:
        warn(
            f"no true class ({brief(truths, 3)}) has ever had a score, and the scores are for "
            f"{brief(others, 3)}: if they are the same classes, name them alike"
        )


def averaged(view: ScoreView, metric: str, average: Any, labels: Any, pos_label: Label) -> Any:
    if not isinstance(average, str | None) or average not in AVERAGES:
        raise ValueError(f"average must be one of {brief(AVERAGES)}, not {average!r}")
    if average == "binary" or view.one_column:
        positive = view.positive(pos_label)
        if average == "binary":
            return of_class(view, metric, positive)
    chosen = view.select(labels)
    _warn_if_unscored(view)
    if average == "micro":
        parts = [view.bins(label) for label in (view.columns if labels is None else chosen)]
        return _of_bins(view, metric, pooled(parts))
    values = [of_class(view, metric, label) for label in chosen]
    if average is None:
        return dict(zip(chosen, values, strict=True))
    return mean(values, list(map(view.support, chosen)) if average == "weighted" else None)


def _shares(running: Floats) -> Floats:
    """A running total as shares of its end, or NaN if that is 0."""
    return running / running[-1] if running[-1] else np.full(len(running), math.nan)


def roc_curve(bins: Bins) -> tuple[Floats, Floats, Floats]:
    thresholds, negatives, positives = bins.above()
    rates = (_shares(np.append(0.0, side)) for side in (negatives, positives))
    return next(rates), next(rates), np.append(math.inf, thresholds)


def pr_curve(bins: Bins) -> tuple[Floats, Floats, Floats]:
    thresholds, negatives, positives = bins.above()
    precision = np.append(1.0, positives / (positives + negatives))
    recall = _shares(np.append(0.0, positives))
    return precision[::-1].copy(), recall[::-1].copy(), thresholds[::-1].copy()


def top_k_accuracy(view: ScoreView, k: Any) -> float:
    k = positive_int(k, "k")
    if view.settings.multilabel:
        raise ValueError(
            "top_k_accuracy has no meaning for multilabel data: read average_precision instead"
        )
    if not view.weight:
        return 0.0
    if not view.one_column:
        ranks = native.as_floats(view.table.words()[3], view.table.is_faded)
        return min(math.fsum(ranks[:k].tolist()) / view.weight, 1.0)
    if k > 1:
        return 1.0
    view.require_probabilities("top_k_accuracy(1) of one column")
    # As in scikit-learn, a score of exactly 0.5 is a negative prediction here.
    (tp, _, _, tn), *_ = binary_tasks(view, {view.scored[0]: math.nextafter(0.5, 1)}).tolist()
    return float(min((tp + tn) / view.weight, 1.0))
