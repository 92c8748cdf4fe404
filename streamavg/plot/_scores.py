"""The ROC, precision-recall and calibration curves of a state of scores."""

import math

from matplotlib.axes import Axes

from streamavg._display.text import quoted
from streamavg._families.scores import probabilities
from streamavg._families.scores.counts import ScoreCounts, score_view_of
from streamavg._families.scores.reads import ScoreReads
from streamavg._inputs.labels import Label
from streamavg.plot._common import (
    Style,
    axes_for,
    draw_blank,
    finish,
    intervals_of,
    legend_text,
    with_interval,
)

_INCHES = (5.2, 5)
_MOST_ABOVE = 4  # a longer legend stands beside the axes
_GUIDE: Style = {"linestyle": ":", "linewidth": 1, "zorder": 1}


def roc(
    x: ScoreReads, *, pos_label: Label = None, ax: Axes | None = None, label: str | None = None
) -> Axes:
    """Draw one class's ROC curve, with its area in the legend, and return the axes.

    The dotted diagonal is what guessing gives. With units, the legend has the 95% interval too.

    Args:
        x: A `ScoreAccumulator` or its snapshot.
        pos_label: The class. By default the state's own if it has one, else 1.
        ax: The axes to draw on, which several models or classes may share. By default, a new
            figure's.
        label: The curve's name in the legend, such as the model's. By default, the class's.

    >>> from streamavg import ScoreAccumulator
    >>> acc = ScoreAccumulator()
    >>> acc.update_many([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> roc(acc, label="baseline").lines[0].get_label()
    'baseline: AUC 0.750'
    """
    counts = _snapshot_of(x)
    area = counts.roc_auc("binary", pos_label=pos_label)
    ax = axes_for(ax, *_INCHES)
    if math.isnan(area):
        return _draw_no_curve(ax, counts, "an ROC curve needs positives and negatives")
    false_rate, true_rate, _ = counts.roc_curve(pos_label)
    shown = _shown(area, counts, "roc_auc_binary", pos_label)
    ax.plot(false_rate, true_rate, label=f"{_name(counts, pos_label, label)}: AUC {shown}")
    _draw_diagonal(ax)
    return _finish(ax, "false positive rate", "true positive rate (recall)")


def pr(
    x: ScoreReads, *, pos_label: Label = None, ax: Axes | None = None, label: str | None = None
) -> Axes:
    """Draw one class's precision against its recall, with the average precision in the legend.

    The dotted line is what guessing gives: the class's share of the samples. Returns the axes.

    Args:
        x, pos_label, ax, label: As in `roc`.

    >>> from streamavg import ScoreAccumulator
    >>> acc = ScoreAccumulator()
    >>> acc.update_many([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> pr(acc).lines[0].get_label()
    'class 1: AP 0.833'
    """
    counts = _snapshot_of(x)
    area = counts.average_precision("binary", pos_label=pos_label)
    ax = axes_for(ax, *_INCHES)
    if math.isnan(area):
        return _draw_no_curve(ax, counts, "a precision-recall curve needs positives")
    precision, recall, _ = counts.pr_curve(pos_label)
    shown = _shown(area, counts, "average_precision_binary", pos_label)
    text = f"{_name(counts, pos_label, label)}: AP {shown}"
    # Steps, whose area is the average precision. Straight lines would promise more.
    (line,) = ax.plot(recall, precision, drawstyle="steps-post", label=text)
    ax.axhline(precision[0], color=line.get_color(), **_GUIDE)
    return _finish(ax, "recall", "precision")


def calibration(
    x: ScoreReads, bins: int = 10, *, ax: Axes | None = None, label: str | None = None
) -> Axes:
    """Draw how often each level of probability comes true, and return the axes.

    One column of scores gives the positive class's curve, and several give the top class's. A
    calibrated model follows the dotted diagonal. A larger dot holds more of the samples, and the
    legend has the expected calibration error.

    Args:
        x: A `ScoreAccumulator` or its snapshot, of probabilities.
        bins: How many equal parts of [0, 1] there are.
        ax: The axes to draw on, which several models may share. By default, a new figure's.
        label: The curve's name in the legend, such as the model's.

    >>> from streamavg import ScoreAccumulator
    >>> acc = ScoreAccumulator()
    >>> acc.update_many([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8])
    >>> calibration(acc, bins=2, label="baseline").lines[0].get_label()
    'baseline: ECE 0.075'
    """
    counts = _snapshot_of(x)
    view = score_view_of(counts)
    came_true, scores, weights = probabilities.calibration(view, bins)
    ax = axes_for(ax, *_INCHES)
    if not len(weights):
        return draw_blank(ax)
    name = "top class" if label is None and not view.one_column else _name(counts, None, label)
    error = counts.calibration_error(bins)
    shown = _shown(error, counts, "calibration_error") if bins == 10 else f"{error:.3f}"
    (line,) = ax.plot(scores, came_true, label=f"{name}: ECE {shown}")
    areas = 8 + 300 * weights / weights.sum()
    ax.scatter(scores, came_true, areas, color=line.get_color(), zorder=3, clip_on=False)
    _draw_diagonal(ax)
    share = "share of positives" if view.one_column else "share that is right"
    return _finish(ax, "predicted probability (larger dots hold more samples)", share)


def _snapshot_of(state: ScoreReads) -> ScoreCounts:
    if not isinstance(state, ScoreReads):
        raise TypeError(
            f"this plot needs a ScoreAccumulator or its snapshot, not a {type(state).__name__}: "
            "count scores, not predicted labels, and for a Grouped or a Ledger pass its total()"
        )
    counts: ScoreCounts = state.counts()  # type: ignore[attr-defined]
    return counts


def _name(counts: ScoreCounts, pos_label: Label, label: str | None) -> str:
    if label is None:
        return f"class {quoted(score_view_of(counts).positive(pos_label))}"
    return legend_text(str(label))


def _shown(value: float, counts: ScoreCounts, name: str, pos_label: Label = None) -> str:
    return with_interval(value, intervals_of(counts, [name], pos_label).get(name))


def _draw_no_curve(ax: Axes, counts: ScoreCounts, reason: str) -> Axes:
    return draw_blank(ax, reason) if counts.total_weight else draw_blank(ax)


def _draw_diagonal(ax: Axes) -> None:
    if not any(line.get_gid() == "diagonal" for line in ax.lines):
        ax.plot([0, 1], [0, 1], color="0.5", gid="diagonal", **_GUIDE)


def _finish(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=xlabel, ylabel=ylabel)
    if len(ax.get_legend_handles_labels()[0]) <= _MOST_ABOVE:
        finish(ax, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    else:
        finish(ax, loc="upper left", bbox_to_anchor=(1, 1), fontsize="x-small")
    return ax
