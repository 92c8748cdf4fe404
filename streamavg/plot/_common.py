"""What the plots share: their axes, their style, and users' text kept as text."""

import re
from typing import Any

from matplotlib import pyplot, ticker
from matplotlib.axes import Axes

from streamavg._display.text import printable, width
from streamavg._families.labels.reads import Reads
from streamavg._families.labels.view import CountsView

# Okabe and Ito's colours. The dashes tell the two apart without colour too.
AVERAGE_LINES: dict[str, dict[str, Any]] = {
    "macro": {"color": "#D55E00", "linestyle": "-"},
    "micro": {"color": "#0072B2", "linestyle": "--"},
}
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
DIGIT_WIDTH = 0.62  # a digit's width, as a share of the font size


def view_of(state: Reads, cells: bool = False) -> CountsView:
    if not isinstance(state, Reads):
        raise TypeError(
            f"a plot needs an Accumulator or a Counts, not a {type(state).__name__}: "
            "for a Grouped or a Ledger pass its total(), for a river metric its accumulator, "
            "and for scores the decisions from at()"
        )
    return state._view(cells)


def axes_for(ax: Axes | None, *inches: float) -> Axes:
    return pyplot.subplots(figsize=inches, layout="constrained")[1] if ax is None else ax


def whole_ticks() -> ticker.Locator:
    return ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def tick_slant(ax: Axes, names: list[str], fontsize: float) -> dict[str, Any]:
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


def finish(ax: Axes, **legend: Any) -> None:
    """Lighten the frame, and add the legend: by default above the axes."""
    for note in [text for text in ax.texts if text.get_gid() == "blank"]:  # of an earlier model
        note.remove()
        ax.set_axis_on()
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    above = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 2, "borderaxespad": 0}
    for text in ax.legend(frameon=False, **(legend or above)).get_texts():
        text.set(**AS_TEXT)
