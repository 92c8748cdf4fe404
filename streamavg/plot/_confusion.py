"""The confusion matrix as a picture."""

from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from streamavg._display.text import NAME_IN_PROSE, amount, name
from streamavg._families.labels.matrix import confusion_matrix, confusions
from streamavg._families.labels.reads import Reads
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label
from streamavg.plot._common import AS_TEXT, DIGIT_WIDTH, axes_for, draw_blank, tick_slant, view_of

_MATRIX_CLASSES = 30


def confusion(x: Reads, *, ax: Axes | None = None) -> Axes:
    """Draw the confusion matrix, shaded by each cell's share of its row, and return the axes.

    Above 30 classes it shows the 30 that take part in the heaviest mistakes.

    Args:
        x: An `Accumulator` or a `Counts`, of single labels and with `confusion=True`.
        ax: The axes to draw on. By default, a new figure's.

    >>> from streamavg import Counts
    >>> confusion(Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])).get_ylabel()
    'true'
    """
    view = view_of(x, cells=True)
    pairs = view.pairs("plot.confusion")
    everyone = view.ordered.labels
    shown = everyone if len(everyone) <= _MATRIX_CLASSES else _most_confused(view)
    side = 3.2 + 0.24 * len(shown)
    ax = axes_for(ax, side + 1.4, side + 0.4)
    if not shown:
        return draw_blank(ax)
    matrix = confusion_matrix(view, shown, None)
    rows = [name(label, NAME_IN_PROSE) for label in shown]
    columns, silent = list(rows), pairs.predicted < 0
    unanswered = np.bincount(pairs.true[silent], pairs.weight[silent], len(view.all.labels))
    if (last := unanswered[view.find(shown)]).any():
        matrix, columns = np.column_stack([matrix, last]), [*rows, "(no prediction)"]
    support = view.select(shown).support()[:, None]
    shares = np.divide(matrix, support, out=np.zeros(matrix.shape), where=support > 0)

    image = ax.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="nearest")
    ax.figure.colorbar(
        image,
        ax=ax,
        label="share of the true class",
        ticks=[0, 0.01, 0.1, 0.25, 0.5, 1],
        format=ticker.PercentFormatter(1, decimals=0),
        shrink=0.7,
    )
    style: dict[str, Any] = {"fontsize": 10 if len(shown) <= 10 else 8, **AS_TEXT}
    ax.set_xticks(
        range(len(columns)), columns, **style, **tick_slant(ax, columns, style["fontsize"])
    )
    ax.set_yticks(range(len(rows)), rows, **style)
    ax.set(xlabel="predicted", ylabel="true")
    if len(shown) < len(everyone):
        ax.set_title(f"{len(shown)} of {len(everyone):,} classes: those in the heaviest mistakes")
    _write_cells(ax, matrix, shares)
    return ax


def _most_confused(view: CountsView) -> list[Label]:
    """Partners side by side, the heaviest mistake first. Other classes fill what room is left."""
    heaviest = confusions(view, _MATRIX_CLASSES**2)
    labels = [label for true, predicted, _ in heaviest for label in (true, predicted)]
    return list(dict.fromkeys(labels + view.ordered.labels[:_MATRIX_CLASSES]))[:_MATRIX_CLASSES]


def _write_cells(ax: Axes, matrix: Floats, shares: Floats) -> None:
    """Each count in its cell: in full, else rounded, unless even that is too small to read."""
    ax.figure.figure.draw_without_rendering()  # which settles the size of the axes
    cell_points = 0.82 * ax.bbox.width * 72 / ax.figure.dpi / matrix.shape[1]
    for spell in (amount, _rounded):
        texts = {(i, j): spell(matrix[i, j]) for i, j in np.argwhere(matrix)}
        longest = max(map(len, texts.values()), default=1)
        size = min(11, cell_points / max(1.2, DIGIT_WIDTH * longest))
        if size >= 6:
            for (i, j), text in texts.items():
                colour = "white" if shares[i, j] > 0.42 else "black"
                ax.text(j, i, text, ha="center", va="center", color=colour, fontsize=size)
            return


def _rounded(count: float) -> str:
    """1.6k, 25k, 3.1M."""
    for suffix, unit in (("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 1)):
        if count >= unit:
            return f"{round(count / unit, 1 if count < 10 * unit else 0):g}{suffix}"
    return f"{count:.1g}"
