"""The confusion matrix and its heaviest mistakes, from the counts of (true, predicted) pairs."""

from typing import Any

import numpy as np

from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import Label
from streamavg._inputs.windows import positive_int

_MOST_CELLS = 10**8
_AXES = {"true": 1, "pred": 0, "all": None}


def confusion_matrix(view: CountsView, labels: Any, normalize: str | None) -> Array:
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
