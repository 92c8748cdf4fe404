"""The metrics of the order of scores: ROC AUC, average precision, their curves, and top-k."""

import math

import numpy as np

from streamavg._families.scores import areas
from streamavg._families.scores.bounded import NO_VALUE, Bounded, mean
from streamavg._families.scores.keys import bin_key
from streamavg._families.scores.running import class_roc_auc
from streamavg._families.scores.thresholds import sum_sides
from streamavg._families.scores.view import Bins, ScoreView, pooled
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label, brief, quoted
from streamavg._inputs.windows import positive_int
from streamavg._state.names import SCORE_AVERAGES

AVERAGES = (*SCORE_AVERAGES, None)


def _of_bins(view: ScoreView, metric: str, bins: Bins) -> Bounded:
    if metric == "roc_auc":
        return Bounded(*areas.roc_auc(*bins))
    usual, least = view.weight / max(view.table.n, 1), 0.0 if view.is_weighted else 1.0
    return Bounded(*areas.average_precision(*bins, usual, least))


def of_class(view: ScoreView, metric: str, label: Label) -> Bounded:
    """A class's "roc_auc" or "average_precision", against the rest."""
    if label not in view.rows:
        return NO_VALUE
    if metric == "roc_auc":
        return Bounded(*class_roc_auc(view.table, view.rows[label]))
    return _of_bins(view, metric, view.bins(label))


def averaged(
    view: ScoreView, metric: str, average: str | None, labels: object, pos_label: Label
) -> Bounded | dict[Label, Bounded]:
    if not (average is None or isinstance(average, str)) or average not in AVERAGES:
        raise ValueError(f"average must be one of {brief(AVERAGES)}, not {quoted(average)}")
    if view.one_column and average and labels is None and pos_label is None and metric == "roc_auc":
        return Bounded(*class_roc_auc(view.table, view.table.classes()[view.settings.positive]))
    if average == "binary" or view.one_column:
        positive = view.positive(pos_label)
        if average == "binary":
            return of_class(view, metric, positive)
    if average is None:
        return {label: of_class(view, metric, label) for label in view.select(labels)}
    if average == "micro":
        return micro(view, metric, labels)
    chosen = view.select_averaged(labels)
    values = [of_class(view, metric, label) for label in chosen]
    return mean(values, list(map(view.support, chosen)) if average == "weighted" else None)


def micro(view: ScoreView, metric: str, labels: object) -> Bounded:
    chosen = view.foreground(view.columns) if labels is None else view.select(labels)
    return _of_bins(view, metric, pooled([view.bins(label) for label in chosen]))


def _shares(running: Floats) -> Floats:
    """A running total as shares of its end, or NaN if that is 0."""
    return running / running[-1] if running[-1] else np.full(len(running), math.nan)


def roc_curve(view: ScoreView, pos_label: Label) -> tuple[Floats, Floats, Floats]:
    thresholds, negatives, positives = view.above(view.positive(pos_label))
    rates = (_shares(np.append(0.0, side)) for side in (negatives, positives))
    return next(rates), next(rates), np.append(math.inf, thresholds)


def pr_curve(view: ScoreView, pos_label: Label) -> tuple[Floats, Floats, Floats]:
    thresholds, negatives, positives = view.above(view.positive(pos_label))
    precision = np.append(1.0, positives / (positives + negatives))
    recall = _shares(np.append(0.0, positives))
    return precision[::-1].copy(), recall[::-1].copy(), thresholds[::-1].copy()


def top_k_accuracy(view: ScoreView, k: int) -> float:
    k = positive_int(k, "k")
    if view.settings.multilabel:
        raise ValueError(
            "top_k_accuracy has no meaning for multilabel data: read average_precision instead"
        )
    if not view.weight:
        return 0.0
    if not view.one_column:
        ranks = areas.as_floats(view.table.words()[4], view.table.is_faded)
        return min(math.fsum(ranks[:k].tolist()) / view.weight, 1.0)
    if k > 1:
        return 1.0
    view.require_probabilities("top_k_accuracy(1) of one column")
    # As in scikit-learn, a score of exactly 0.5 is a negative prediction here.
    keys, words, level = view.counts(view.scored[0])
    task = sum_sides(view, keys > bin_key(0.5, level), words)
    tp, _, _, tn = areas.as_floats(task, view.table.is_faded).tolist()
    return float(min((tp + tn) / view.weight, 1.0))
