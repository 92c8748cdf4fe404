"""Pictures of an `Accumulator` or a `Counts`. Needs the extra [plot].

Each function draws on `ax`, or on a new pyplot figure, and returns the axes.
"""

from collections.abc import Mapping
from datetime import date, datetime
from numbers import Real
from typing import Any

import numpy as np

from streamavg._accumulator import Accumulator
from streamavg._confusion.breakdown import Breakdown, read_metric, title
from streamavg._confusion.matrix import confusion_matrix, confusions
from streamavg._confusion.reads import Reads
from streamavg._confusion.view import CountsView
from streamavg._display.text import amount, name, width
from streamavg._errors import needs_extra
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label, plain

with needs_extra("plot"):
    from matplotlib import dates, pyplot, ticker
    from matplotlib.axes import Axes
    from matplotlib.colors import PowerNorm
    from matplotlib.text import Text
    from matplotlib.transforms import Bbox

__all__ = ["classes", "confusion", "curve"]

# Okabe and Ito's colours. The dashes tell the two apart without colour too.
_LINES: dict[str, dict[str, Any]] = {
    "macro": {"color": "#D55E00", "linestyle": "-"},
    "micro": {"color": "#0072B2", "linestyle": "--"},
}
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_SIDES = (  # where a name may stand: its offset in points, and its alignment
    (10, 0, "left", "center"),
    (-10, 0, "right", "center"),
    (0, 9, "center", "bottom"),
    (0, -9, "center", "top"),
)
_EM = 0.62  # a digit's width, as a share of the font size
_MATRIX_CLASSES = 30
_ALL_NAMED, _LOWEST_NAMED = 20, 6
_NAME_CELLS = 24


def confusion(x: Reads, *, ax: Axes | None = None) -> Axes:
    """The confusion matrix, rows true, shaded by each row's share of its class.

    Above 30 classes it shows the 30 that take part in the heaviest mistakes.
    """
    view = _view_of(x, cells=True)
    pairs = view.pairs("plot.confusion")
    everyone = view.ordered.labels
    shown = everyone if len(everyone) <= _MATRIX_CLASSES else _most_confused(view)
    side = 3.2 + 0.24 * len(shown)
    ax = _axes(ax, side + 1.4, side + 0.4)
    if not shown:
        return _blank(ax)
    matrix = confusion_matrix(view, shown, None)
    rows = [name(label, _NAME_CELLS) for label in shown]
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
    style: dict[str, Any] = {"fontsize": 10 if len(shown) <= 10 else 8, **_AS_TEXT}
    ax.set_xticks(range(len(columns)), columns, **style, **_slant(ax, columns, style["fontsize"]))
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
        size = min(11, cell_points / max(1.2, _EM * longest))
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


def classes(x: Reads, metric: str = "f1", *, ax: Axes | None = None) -> Axes:
    """Each class's value against its support, with the macro and micro lines.

    The lowest classes are named where there is room. Classes that are all of one size would
    stand in one column, so they are ranked instead.
    """
    parts = Breakdown(_view_of(x), metric)
    ax = _axes(ax, 7, 4.4)
    if not parts.tasks.labels:
        return _blank(ax)
    sizes, unit = parts.support, "support"
    if sizes is None:
        sizes, unit = parts.predicted, "predictions"
    worst_first = np.argsort(parts.values, kind="stable")
    if len(sizes) > 1 and np.ptp(sizes) == 0:
        places = np.argsort(worst_first) + 1.0
        ax.set_xlabel(f"classes, lowest first ({unit} {amount(sizes[0])} each)")
        ax.xaxis.set_major_locator(_whole_ticks())
    else:
        places = sizes
        ax.set_xlabel(unit)
        _scale_sizes(ax, sizes)
    dot = float(np.clip(3000 / len(sizes), 9, 36))
    alpha = 1 if len(sizes) <= 100 else 0.4
    ax.scatter(places, parts.values, s=dot, color="0.2", alpha=alpha, linewidths=0, zorder=3)
    for average, value in (("macro", parts.macro), ("micro", parts.micro)):
        ax.axhline(value, label=f"{average} {value:.3f}", **_LINES[average])
    floor = min(np.floor(10 * parts.values.min()) / 10, 0.9)
    margin = 0.06 * (1 - floor)
    ax.set(ylim=(floor - margin, 1 + margin), ylabel=f"{title(parts.ratio)} of each class")
    ax.margins(x=0.08)
    _finish(ax)
    named = worst_first if len(sizes) <= _ALL_NAMED else worst_first[:_LOWEST_NAMED]
    _name_points(
        ax,
        np.column_stack([places, parts.values]),
        {int(i): name(parts.tasks.labels[i], _NAME_CELLS) for i in named},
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
        ax.xaxis.set_major_locator(_whole_ticks())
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
                **_AS_TEXT,
            )
            note.get_window_extent()  # which places the text
            box = Text.get_window_extent(note)  # without its line
            inside = ax.bbox.contains(*box.p0) and ax.bbox.contains(*box.p1)
            if inside and not box.count_overlaps(taken) and not box.padded(3).count_contains(spots):
                taken.append(box)
                break
            note.remove()


def curve(snapshots: Mapping[Any, Reads], metric: str = "f1", *, ax: Axes | None = None) -> Axes:
    """Macro and micro along a mapping from step or time to state, such as a `Grouped` by hour.

    Numbers and times are sorted, and other keys keep their order. An empty state leaves a gap.
    """
    ratio = read_metric(metric)
    if not isinstance(snapshots, Mapping):
        raise TypeError(
            f"curve needs a mapping from step or time to state, not a {type(snapshots).__name__}: "
            "for a list, pass dict(enumerate(states))"
        )
    items = [(plain(key), state) for key, state in snapshots.items()]
    live = [id(state) for _, state in items if isinstance(state, Accumulator)]
    if len(set(live)) < len(live):
        raise ValueError(
            "one Accumulator stands at several steps, so each would read its latest value: "
            "keep acc.counts() at each step"
        )
    timed = all(isinstance(key, date) for key, _ in items)
    ordered = timed or all(isinstance(key, Real) for key, _ in items)
    if ordered:
        items.sort(key=lambda item: dates.date2num(item[0]) if timed else item[0])  # type: ignore[no-untyped-call]
    values = np.full((len(items), 2), np.nan)
    for row, (_, state) in zip(values, items, strict=True):
        if not (view := _view_of(state)).empty:
            row[:] = [view.average(ratio, average, None, 0.0) for average in _LINES]
    ax = _axes(ax, 7, 4)
    if np.isnan(values).all():
        return _blank(ax)
    keys: Any = [key for key, _ in items] if ordered else range(len(items))
    for column, (average, style), marker in zip(values.T, _LINES.items(), "os", strict=True):
        dots: dict[str, Any] = {"marker": marker, "markersize": 4} if len(items) <= 40 else {}
        ax.plot(keys, column, label=average, **style, **dots)
    if timed:
        zone = keys[0].tzinfo if isinstance(keys[0], datetime) else None
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator(), zone))  # type: ignore[no-untyped-call]
    elif not ordered:
        ticks = keys[:: -(-len(items) // 20)]
        names = [name(items[i][0], _NAME_CELLS) for i in ticks]
        ax.set_xticks(ticks, names, **_slant(ax, names, 10), **_AS_TEXT)
    elif all(isinstance(key, int) for key in keys):
        ax.xaxis.set_major_locator(_whole_ticks())
    ax.set_ylabel(title(ratio))
    _finish(ax)
    return ax


def _view_of(state: Reads, cells: bool = False) -> CountsView:
    if not isinstance(state, Reads):
        raise TypeError(
            f"a plot needs an Accumulator or a Counts, not a {type(state).__name__}: "
            "for a Grouped or a Ledger pass its total(), and for a river metric its accumulator"
        )
    return state._view(cells)


def _axes(ax: Axes | None, *inches: float) -> Axes:
    return pyplot.subplots(figsize=inches, layout="constrained")[1] if ax is None else ax


def _whole_ticks() -> ticker.Locator:
    return ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def _slant(ax: Axes, names: list[str], fontsize: float) -> dict[str, Any]:
    """The style of tick labels along the x axis: level if they fit side by side."""
    needed = _EM * fontsize * (max(map(width, names)) + 1) * len(names)
    if needed <= 0.9 * ax.bbox.width * 72 / ax.figure.dpi:
        return {}
    return {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}


def _blank(ax: Axes) -> Axes:
    ax.text(0.5, 0.5, "nothing counted", ha="center", va="center", transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
    return ax


def _finish(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
