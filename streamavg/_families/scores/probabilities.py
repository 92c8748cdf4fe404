"""The metrics that take scores for probabilities: log loss, the Brier score and calibration."""

import math

import numpy as np

from streamavg._families.scores.areas import as_floats
from streamavg._families.scores.keys import bin_middles
from streamavg._families.scores.steps import step_scores
from streamavg._families.scores.table import TOP_ROW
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
        zeros = [view.weight, 0.0]
        if label in view.rows:
            zeros = as_floats(view.table.zeros(view.rows[label]), view.table.is_faded).tolist()
        terms += [weight * loss for weight, loss in zip(zeros, at_zero, strict=True)]
    decisions = math.fsum(map(view.known, view.columns))
    return math.fsum(terms) / decisions if decisions > 0 else math.nan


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


def calibration(view: ScoreView, count: int) -> tuple[Floats, Floats, Floats]:
    """For each of `count` equal bins that has samples: its share right, mean score and weight."""
    count = positive_int(count, "bins")
    if count > _MOST_CALIBRATION_BINS:
        raise ValueError(f"bins is {count:,}, but may be at most {_MOST_CALIBRATION_BINS:,}")
    view.require_probabilities("calibration")
    row = view.rows[view.scored[0]] if view.one_column else TOP_ROW
    keys, weights, _ = view.table.weights(row)
    scores, edges = bin_middles(keys).clip(0, 1), np.linspace(0, 1, count + 1)[1:-1]
    parts = weights[:, 1], scores * weights.sum(axis=1), weights.sum(axis=1)
    if view.table.steps(row) is None:
        right, scored, weight = (
            np.bincount(edges.searchsorted(scores), part, count).astype(float) for part in parts
        )
    else:
        right, scored, weight = _split_by_steps(view, row, edges, scores, parts)
    used = weight > 0
    means = scored[used] / weight[used]
    if view.table.level(row):
        means = means.clip(np.append(0, edges)[used], np.append(edges, 1)[used])
    return (right[used] / weight[used]).clip(0, 1), means, weight[used].astype(np.float64)


def _split_by_steps(
    view: ScoreView, row: int, edges: Floats, scores: Floats, parts: tuple[Floats, Floats, Floats]
) -> tuple[Floats, Floats, Floats]:
    """Sum `parts` between edges. At an edge of three decimals, the steps say how a bin divides."""
    right, scored, weight = (np.append(0, part.cumsum()) for part in parts)
    places = np.concatenate([[0], scores.searchsorted(edges, "right"), [len(scores)]])
    rights, weights = right[places], weight[places]
    steps, inside = view.table.steps(row), np.append(0, step_scores())
    assert steps is not None
    words = np.concatenate([view.table.zeros(row)[None], steps[: len(inside) - 1]])
    order = inside.argsort(kind="stable")
    below = as_floats(words, view.table.is_faded)[order].cumsum(axis=0)
    exact = np.flatnonzero(abs(edges - edges.round(3)) < 1e-12)
    found = below[inside[order].searchsorted(edges[exact], "right") - 1]
    rights[exact + 1], weights[exact + 1] = found[:, 1], found.sum(axis=1)
    weights = np.maximum.accumulate(weights)
    sizes = np.diff(weights)
    sizes[sizes < 1e-12 * weight[-1]] = 0  # what rounding leaves between two sums of one weight
    return np.diff(rights), np.diff(np.interp(weights, weight, scored)), sizes


def calibration_error(view: ScoreView, count: int) -> float:
    right, scored, weight = calibration(view, count)
    return float(np.average(abs(right - scored), weights=weight)) if len(weight) else math.nan
