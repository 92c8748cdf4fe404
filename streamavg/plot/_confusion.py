"""The confusion matrix as a picture."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from streamavg._display.report import read_target_names
from streamavg._display.text import NAME_IN_PROSE, amount, name
from streamavg._families.labels.matrix import confusion_matrix, confusions
from streamavg._families.labels.reads import Reads
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label
from streamavg.plot._common import (
    AS_TEXT,
    DIGIT_WIDTH,
    Style,
    axes_for,
    draw_blank,
    tick_slant,
    view_of,
)

_MATRIX_CLASSES = 30
_SHARES = {"true": "the true class", "pred": "the predicted class", "all": "all samples"}


def confusion(
    x: Reads,
    *,
    labels: Iterable[Label] | None = None,
    target_names: Mapping[Label, str] | Iterable[str] | None = None,
    normalize: Literal["true", "pred", "all"] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the confusion matrix, and return the axes.

    Args:
        x: An `Accumulator` or a `Counts`, of single labels and with `confusion=True`.
        labels: The classes to show, in order. By default all or, above 30, the 30 that take part
            in the heaviest mistakes.
        target_names: The name to show for each label, as in `report`.
        normalize: Write and shade the shares that `confusion_matrix` gives. By default the cells
            hold counts, and are shaded by their share of the true class.
        ax: The axes to draw on. By default, a new figure's.

    >>> from streamavg import Counts
    >>> confusion(Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])).get_ylabel()
    'true'
    """
    if normalize is not None and normalize not in _SHARES:
        raise ValueError(f"normalize must be 'true', 'pred', 'all' or None, not {normalize!r}")
    view = view_of(x, cells=True)
    pairs, everyone = view.pairs("plot.confusion"), view.select(labels).labels
    listed = everyone if labels is not None else list(view.declared) or everyone
    names = read_target_names(target_names, listed, view.position)
    is_cut = labels is None and len(everyone) > _MATRIX_CLASSES
    shown = _most_confused(view) if is_cut else everyone
    side = 3.2 + 0.24 * min(len(shown), 2 * _MATRIX_CLASSES)
    ax = axes_for(ax, side + 1.4, side + 0.4)
    if not shown:
        return draw_blank(ax)
    matrix, tasks = confusion_matrix(view, shown, None), view.select(shown)
    rows = [name(names.get(label, label), NAME_IN_PROSE) for label in shown]
    columns, silent, predicted = list(rows), pairs.predicted < 0, tasks.tp + tasks.fp
    unanswered = np.bincount(pairs.true[silent], pairs.weight[silent], len(view.all.labels) + 1)
    if (last := unanswered[view.find(shown)]).any():
        matrix, columns = np.column_stack([matrix, last]), [*rows, "(no prediction)"]
        predicted = np.append(predicted, unanswered.sum())
    if normalize is not None and labels is not None:  # shares of what is shown, as in scikit-learn
        sums = matrix.sum({"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    else:
        whole = {"true": tasks.support()[:, None], "pred": predicted, "all": view.totals.weight}
        sums = np.asarray(whole[normalize or "true"])
    shares = np.divide(matrix, sums, out=np.zeros(matrix.shape), where=sums > 0)

    image = ax.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="nearest")
    ax.figure.colorbar(
        image,
        ax=ax,
        label=f"share of {_SHARES[normalize or 'true']}",
        ticks=[0, 0.01, 0.1, 0.25, 0.5, 1],
        format=ticker.PercentFormatter(1, decimals=0),
        shrink=0.7,
    )
    style: Style = {"fontsize": 10 if len(shown) <= 10 else 8, **AS_TEXT}
    ax.set_xticks(
        range(len(columns)), columns, **style, **tick_slant(ax, columns, style["fontsize"])
    )
    ax.set_yticks(range(len(rows)), rows, **style)
    ax.set(xlabel="predicted", ylabel="true")
    if is_cut:
        ax.set_title(f"{len(shown)} of {len(everyone):,} classes: those in the heaviest mistakes")
    if normalize is None:
        _write_cells(ax, matrix, shares, amount, _rounded)
    else:
        _write_cells(ax, shares, shares, "{:.2f}".format, lambda x: f"{x:.2f}".removeprefix("0"))
    return ax


def _most_confused(view: CountsView) -> list[Label]:
    """Partners side by side, the heaviest mistake first. Other classes fill what room is left."""
    heaviest = confusions(view, _MATRIX_CLASSES**2)
    labels = [label for true, predicted, _ in heaviest for label in (true, predicted)]
    return list(dict.fromkeys(labels + view.ordered.labels[:_MATRIX_CLASSES]))[:_MATRIX_CLASSES]


def _write_cells(
    ax: Axes, matrix: Floats, shares: Floats, *spellings: Callable[[float], str]
) -> None:
    """Each value in its cell, in the first spelling that fits at a size that can be read."""
    ax.figure.figure.draw_without_rendering()  # which settles the size of the axes
    cell_points = 0.82 * ax.bbox.width * 72 / ax.figure.dpi / matrix.shape[1]
    for spell in spellings:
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
