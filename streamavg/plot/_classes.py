"""Each class's value against its size."""

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from streamavg._display.text import NAME_IN_PROSE, amount, name
from streamavg._families.labels.breakdown import Breakdown, title
from streamavg._families.labels.reads import Reads
from streamavg._inputs.arrays import Floats
from streamavg.plot._common import (
    AS_TEXT,
    AVERAGE_LINES,
    BAND,
    axes_for,
    draw_blank,
    finish,
    intervals_of,
    view_of,
    whole_ticks,
    with_interval,
)

_SIDES = (  # where a name may stand: its offset in points, and its alignment
    (10, 0, "left", "center"),
    (-10, 0, "right", "center"),
    (0, 9, "center", "bottom"),
    (0, -9, "center", "top"),
)
_ALL_NAMED, _LOWEST_NAMED = 20, 6


def classes(x: Reads, metric: str = "f1", *, ax: Axes | None = None) -> Axes:
    """Draw each class's value against its support, with macro and micro, and return the axes.

    The lowest classes are named where there is room. Classes that are all of one size would
    stand in one column, so they are ranked instead. With units, the averages and the named
    classes get their 95% intervals. A background class is left out.

    Args:
        x: An `Accumulator` or a `Counts`.
        metric: "precision", "recall" or "f1".
        ax: The axes to draw on. By default, a new figure's.

    >>> from streamavg import Counts
    >>> classes(Counts.from_matrix([[90, 0], [8, 2]], ["ok", "fraud"]), "recall").get_ylabel()
    'recall of each class'
    """
    parts = Breakdown(view_of(x), metric)
    ax = axes_for(ax, 7, 4.4)
    if not parts.tasks.labels:
        return draw_blank(ax)
    sizes, unit = parts.support, "support"
    if sizes is None:
        sizes, unit = parts.predicted, "predictions"
    worst_first = np.argsort(parts.values, kind="stable")
    if len(sizes) > 1 and np.ptp(sizes) == 0:
        places = np.argsort(worst_first) + 1.0
        ax.set_xlabel(f"classes, lowest first ({unit} {amount(sizes[0])} each)")
        ax.xaxis.set_major_locator(whole_ticks())
    else:
        places = sizes
        ax.set_xlabel(unit)
        _scale_sizes(ax, sizes)
    dot = float(np.clip(3000 / len(sizes), 9, 36))
    alpha = 1 if len(sizes) <= 100 else 0.4
    ax.scatter(places, parts.values, s=dot, color="0.2", alpha=alpha, linewidths=0, zorder=3)
    averages = intervals_of(x, [f"{metric}_macro", f"{metric}_micro"])
    for average, value in (("macro", parts.macro), ("micro", parts.micro)):
        style, interval = AVERAGE_LINES[average], averages.get(f"{metric}_{average}")
        ax.axhline(value, label=f"{average} {with_interval(value, interval)}", **style)
        if interval is not None:
            ax.axhspan(interval.low, interval.high, color=style["color"], **BAND)
    named = worst_first if len(sizes) <= _ALL_NAMED else worst_first[:_LOWEST_NAMED]
    lowest = min([parts.values.min(), *(interval.low for interval in averages.values())])
    for i in named if averages else ():
        for own in intervals_of(x, [f"{metric}_binary"], parts.tasks.labels[i]).values():
            ax.vlines(places[i], own.low, own.high, color="0.55", linewidth=1, zorder=2)
            lowest = min(lowest, own.low)
    floor = min(np.floor(10 * lowest) / 10, 0.9)
    margin = 0.06 * (1 - floor)
    ax.set(ylim=(floor - margin, 1 + margin), ylabel=f"{title(parts.ratio)} of each class")
    ax.margins(x=0.08)
    finish(ax)
    _name_points(
        ax,
        np.column_stack([places, parts.values]),
        {int(i): name(parts.tasks.labels[i], NAME_IN_PROSE) for i in named},
    )
    return ax


def _scale_sizes(ax: Axes, sizes: Floats) -> None:
    least = sizes[sizes > 0].min(initial=np.inf)
    if sizes.max() > 20 * least:
        if sizes.min() > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(least)), linscale=0.4)
    elif not (sizes % 1).any():
        ax.xaxis.set_major_locator(whole_ticks())
    ax.xaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: amount(value)))


def _name_points(ax: Axes, points: Floats, names: dict[int, str]) -> None:
    """Put each name beside its point, on a side where it covers no point, line or other name."""
    ax.autoscale_view()
    figure = ax.figure.figure
    figure.draw_without_rendering()
    spots = ax.transData.transform(points)
    taken: list[Bbox] = [line.get_window_extent().padded(1) for line in ax.lines]
    for row, text in names.items():
        for right, up, ha, va in _SIDES:
            note = ax.annotate(
                text,
                tuple(points[row]),
                (right, up),
                textcoords="offset points",
                ha=ha,
                va=va,
                fontsize=8,
                in_layout=False,
                arrowprops={"arrowstyle": "-", "color": "0.5", "lw": 0.6, "shrinkA": 0},
                **AS_TEXT,
            )
            note.get_window_extent()  # which places the text
            box = Text.get_window_extent(note)  # without its line
            inside = ax.bbox.contains(*box.p0) and ax.bbox.contains(*box.p1)
            if inside and not box.count_overlaps(taken) and not box.padded(3).count_contains(spots):
                taken.append(box)
                break
            note.remove()
