"""What is read from the (true, predicted) pairs: the matrix, its mistakes and weighted kappa."""

from collections.abc import Iterable

import numpy as np

from streamavg._families.labels.formulas import total
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Array, Floats
from streamavg._inputs.labels import Label
from streamavg._inputs.windows import positive_int

_MOST_CELLS = 10**8
_AXES = {"true": 1, "pred": 0, "all": None}


def confusion_matrix(
    view: CountsView, labels: Iterable[Label] | None, normalize: str | None
) -> Array:
    if normalize is not None and normalize not in _AXES:
        raise ValueError(f"normalize must be 'true', 'pred', 'all' or None, not {normalize!r}")
    true, predicted, weights = view.pairs("confusion_matrix")
    tasks = view.select(labels)
    size = len(tasks.labels)
    if size * size > _MOST_CELLS:
        raise ValueError(
            f"a matrix of {size:,} classes has more than 10**8 cells: "
            "choose some with labels=, or read confusions()"
        )
    place = np.full(len(view.all.labels) + 1, -1)  # each class's row, or -1 if it is not shown
    place[view.find(tasks.labels)] = np.arange(size)
    place[-1] = size  # abstentions are one more column
    shown = (place[true] >= 0) & (place[predicted] >= 0)
    whole = normalize is None and view.is_whole()
    matrix = np.zeros((size, size + 1), np.int64 if whole else np.float64)
    matrix[place[true[shown]], place[predicted[shown]]] = weights[shown]
    matrix[np.arange(size), np.arange(size)] = tasks.tp
    if normalize is not None:
        sums = matrix.sum(axis=_AXES[normalize], keepdims=True)
        np.divide(matrix, sums, out=matrix, where=sums > 0)
    return matrix[:, :size]


def confusions(view: CountsView, top: int | None) -> list[tuple[Label, Label, float]]:
    true, predicted, weights = view.pairs("confusions")
    most = len(weights) if top is None or top == 0 else positive_int(top, "top")
    rank = np.full(len(view.all.labels) + 1, -1)
    rank[view.order] = np.arange(len(view.order))
    rows = np.flatnonzero((rank[true] >= 0) & (rank[predicted] >= 0))
    if most < len(rows):
        rows = rows[weights[rows] >= np.partition(weights[rows], -most)[-most]]
    rows = rows[np.lexsort((rank[predicted[rows]], rank[true[rows]], -weights[rows]))[:top]]
    labels, number = view.all.labels, int if view.is_whole() else float
    return [(labels[true[i]], labels[predicted[i]], number(weights[i])) for i in rows]


def weighted_kappa(view: CountsView, weights: str) -> float:
    """Cohen's kappa where a mistake costs its distance, or the square of that."""
    if weights not in ("linear", "quadratic"):
        raise ValueError(f"weights must be 'linear', 'quadratic' or None, not {weights!r}")
    power = 1 if weights == "linear" else 2
    true, predicted, cells = view.pairs("weighted kappa")
    tasks, totals = view.ordered, view.totals
    if not tasks.labels:
        return 0.0
    steps = np.array([view.declared.get(x, i) for i, x in enumerate(tasks.labels)], float)
    farthest = max(len(view.declared or tasks.labels) - 1, 1) ** power
    place = np.full(len(view.all.labels) + 1, np.nan)  # of a class that has faded away
    place[view.order] = steps
    costs = np.where(predicted < 0, farthest, abs(place[true] - place[predicted]) ** power)
    observed = total(np.nan_to_num(costs) * cells) / totals.weight
    truths, answers = tasks.support() / totals.weight, (tasks.tp + tasks.fp) / totals.weight
    by_chance = _mean_distance(steps, truths, answers, power)
    by_chance += farthest * totals.unanswered / totals.weight
    return 1 - observed / by_chance if by_chance else 0.0


def _mean_distance(steps: Floats, a: Floats, b: Floats, power: int) -> float:
    """The sum of a[i] b[j] |steps[i] - steps[j]| ** power, in one pass over ascending steps."""
    gaps, result = np.diff(steps), 0.0
    for lower, upper in ((a, b), (b, a)):
        below = np.cumsum(lower)[:-1]
        distances = np.cumsum(below * gaps)  # of all that lies below each later step
        if power == 2:
            distances = np.cumsum((2 * distances - below * gaps) * gaps)
        result += total(distances * upper[1:])
    return result
