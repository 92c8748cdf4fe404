"""What the plots share: their axes, their style, and users' text kept as text."""

import math
import re
from typing import Any, TypeAlias, cast

from matplotlib import pyplot, ticker
from matplotlib.axes import Axes

from streamavg._display.text import printable, width
from streamavg._families.labels import reads
from streamavg._families.labels.reads import Reads
from streamavg._families.labels.view import CountsView
from streamavg._inputs.labels import Label
from streamavg._insight.intervals import Interval, intervals
from streamavg._state.history import history_of
from streamavg._state.names import NamedMetrics
from streamavg._state.snapshot import Snapshot

Style: TypeAlias = dict[str, Any]  # keyword arguments for matplotlib

# Okabe and Ito's colours. The dashes tell the two apart without colour too.
AVERAGE_LINES: dict[str, Style] = {
    "macro": {"color": "#D55E00", "linestyle": "-"},
    "micro": {"color": "#0072B2", "linestyle": "--"},
}
AS_TEXT: Style = {"parse_math": False, "usetex": False}
BAND: Style = {"alpha": 0.15, "linewidth": 0, "zorder": 1}  # of an interval
DIGIT_WIDTH = 0.62  # a digit's width, as a share of the font size


def view_of(state: Reads, cells: bool = False) -> CountsView:
    if not isinstance(state, Reads):
        raise TypeError(
            f"a plot needs an Accumulator or a Counts, not a {type(state).__name__}: "
            "for a Grouped or a Ledger pass its total(), for a river metric its accumulator, "
            "and for scores the decisions from at()"
        )
    return reads.view_of(state, cells)


def intervals_of(
    state: NamedMetrics, names: list[str], pos_label: Label = None
) -> dict[str, Interval]:
    """The 95% intervals of a state with units. Without them, nothing says what varies."""
    snapshot = cast(Snapshot, state).counts()
    if not history_of(snapshot).folds:
        return {}
    found = intervals(snapshot, names, pos_label=pos_label)
    return {name: x for name, x in found.items() if math.isfinite(x.high - x.low + x.value)}


def with_interval(value: float, interval: Interval | None) -> str:
    """For a legend. It has three places, and more where those would round up to 1."""
    digits = 5 if 0.9995 <= value < 1 else 3
    if interval is None:
        return f"{value:.{digits}f}"
    doubt = "" if interval.reliable else ", few units"
    return f"{value:.{digits}f} (95%: {interval.low:.3f}–{interval.high:.3f}{doubt})"


def axes_for(ax: Axes | None, *inches: float) -> Axes:
    return pyplot.subplots(figsize=inches, layout="constrained")[1] if ax is None else ax


def whole_ticks() -> ticker.Locator:
    return ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def tick_slant(ax: Axes, names: list[str], fontsize: float) -> Style:
    """The style of tick labels along the x axis: level if they fit side by side."""
    needed = DIGIT_WIDTH * fontsize * (max(map(width, names)) + 1) * len(names)
    if needed <= 0.9 * ax.bbox.width * 72 / ax.figure.dpi:
        return {}
    return {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}


def draw_blank(ax: Axes, text: str = "nothing counted") -> Axes:
    """Say why there is no picture, unless another model has been drawn here."""
    if ax.axison and not ax.lines:
        ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes, gid="blank")
        ax.set_axis_off()
    return ax


def legend_text(text: str) -> str:
    """A line's label. matplotlib leaves out of the legend one that starts with an underscore."""
    return re.sub("^_", " _", printable(text))


def finish(ax: Axes, **legend: object) -> None:
    """Lighten the frame, and add the legend: by default above the axes."""
    for note in [text for text in ax.texts if text.get_gid() == "blank"]:  # of an earlier model
        note.remove()
        ax.set_axis_on()
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    above: Style = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 2, "borderaxespad": 0}
    for text in ax.legend(frameon=False, **cast(Style, legend or above)).get_texts():
        text.set(**AS_TEXT)
