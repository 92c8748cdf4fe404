"""The metrics that take scores for probabilities: log loss, the Brier score and calibration."""

import math
from typing import Any

import numpy as np

from streamavg._families.scores import native
from streamavg._families.scores.view import ScoreView
from streamavg._inputs.arrays import Floats
from streamavg._inputs.windows import positive_int

_MOST_CALIBRATION_BINS = 1_000_000


def _mean_loss(view: ScoreView, total: float, at_zero: tuple[float, float]) -> float:
    """`at_zero` is the loss of a negative and of a positive multilabel decision with the score 0.

    The table leaves those out of its sums, since a class that has not come yet has them too.
    """
    if not view.settings.multilabel:
        return total / view.weight if view.weight else math.nan
    terms = [total]
    for label in view.columns:
        zeros = view.table.zeros(view.rows[label]) if label in view.rows else (view.weight, 0.0)
        terms += [weight * loss for weight, loss in zip(zeros, at_zero, strict=True)]
    return math.fsum(terms) / (view.weight * len(view.columns)) if view.columns else math.nan


def log_loss(view: ScoreView) -> float:
    view.require_probabilities("log_loss")
    eps = view.settings.eps
    return _mean_loss(view, view.log_loss_sum, (-math.log(1 - eps), -math.log(eps)))


def brier(view: ScoreView) -> float:
    view.require_probabilities("brier")
    value = _mean_loss(view, view.brier_sum, (0.0, 1.0))
    if view.one_column or view.settings.multilabel:
        return value
    return value / 2 if len(view.rows.keys() | view.columns) < 3 else value  # as one column gives


def calibration(view: ScoreView, count: Any) -> tuple[Floats, Floats, Floats]:
    """For each of `count` equal bins that has samples: its share right, mean score and weight."""
    count = positive_int(count, "bins")
    if count > _MOST_CALIBRATION_BINS:
        raise ValueError(f"bins is {count:,}, but may be at most {_MOST_CALIBRATION_BINS:,}")
    view.require_probabilities("calibration")
    bins = view.bins(view.scored[0]) if view.one_column else view.top_bins()
    scores = native.bin_scores(bins.keys, bins.level, False).clip(0, 1)
    places = np.linspace(0, 1, count + 1)[1:-1].searchsorted(scores)
    both = bins.weights.sum(axis=1)
    right, scored, weight = (
        np.bincount(places, part, count) for part in (bins.weights[:, 1], scores * both, both)
    )
    used = weight > 0
    return right[used] / weight[used], scored[used] / weight[used], weight[used].astype(np.float64)


def calibration_error(view: ScoreView, count: Any) -> float:
    right, scored, weight = calibration(view, count)
    return float(np.average(abs(right - scored), weights=weight)) if len(weight) else math.nan
