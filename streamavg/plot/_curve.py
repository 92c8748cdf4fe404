"""A metric along steps or time."""

import math
from collections.abc import Mapping
from datetime import date, datetime
from itertools import compress
from numbers import Real
from typing import TypeAlias, cast

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from streamavg._display.text import NAME_IN_PROSE, name
from streamavg._families.entities.counts import EntityCounts
from streamavg._families.labels.breakdown import EXPLAINED, title
from streamavg._families.labels.counts import Counts
from streamavg._families.labels.reads import Reads
from streamavg._families.scores.counts import ScoreCounts
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label, plain
from streamavg._state.names import NamedMetrics, positive_of, read_name
from streamavg._state.stream import LiveState
from streamavg.plot._common import (
    AS_TEXT,
    AVERAGE_LINES,
    BAND,
    Style,
    axes_for,
    draw_blank,
    finish,
    intervals_of,
    legend_text,
    tick_slant,
    view_of,
    whole_ticks,
)

Measured: TypeAlias = Counts | EntityCounts | ScoreCounts

_MOST_MARKED = 40  # a line of more steps has no markers
_MOST_TICKS = 20  # of steps that are names


def curve(
    snapshots: Mapping[Label, NamedMetrics],
    metric: str = "f1",
    *,
    ax: Axes | None = None,
    label: str | None = None,
    pos_label: Label = None,
) -> Axes:
    """Draw a metric along steps or time, and return the axes.

    Args:
        snapshots: A mapping from step or time to snapshot, such as `periods()` or a `Grouped`.
            Numbers and times are sorted, and other keys keep their order. A snapshot with no
            samples, or whose binary metric is 0 / 0, leaves a gap. With units, a band shows the
            95% intervals.
        metric: "precision", "recall" or "f1" draws a macro and a micro line. A whole name, such as
            "accuracy" or "f1_macro", draws one line in the next colour.
        ax: The axes to draw on, which several models may share. By default, a new figure's.
        label: The line's name in the legend, such as the model's.
        pos_label: The class of a name that ends in "_binary".

    >>> from streamavg import Counts
    >>> epochs = {1: Counts.from_matrix([[6, 4], [4, 6]]), 2: Counts.from_matrix([[9, 1], [1, 9]])}
    >>> curve(epochs, "accuracy", label="baseline").lines[0].get_ydata().tolist()
    [0.6, 0.9]
    """
    steps, states = _read_steps(snapshots)
    lines: dict[str, Style] = {metric: {"label": label or metric, "marker": "o"}}
    if metric in EXPLAINED:
        start, quantity = "" if label is None else f"{label} ", title(EXPLAINED[metric])
        lines = {
            f"{metric}_{average}": {"label": start + average, "marker": marker, **style}
            for (average, style), marker in zip(AVERAGE_LINES.items(), "os", strict=True)
        }
    else:
        quantity = metric
    values = np.array([_values(states, whole_name, pos_label) for whole_name in lines])
    ax = axes_for(ax, 7, 4)
    if np.isnan(values[:, 0]).all():
        return draw_blank(ax)
    places = steps if _are_times(steps) or _are_numbers(steps) else _place_names(ax, steps)
    colour = None
    for (line, low, high), style in zip(values, lines.values(), strict=True):
        style["label"] = legend_text(str(style["label"]))
        if label is not None:  # a named model's lines share the next colour
            style["color"] = colour
        (drawn,) = ax.plot(places, line, **style, markersize=4, markevery=_marked(line))
        colour = drawn.get_color()
        if not np.isnan(low).all():
            ax.fill_between(places, low, high, color=colour, **BAND)
    if _are_times(steps):
        zone = steps[0].tzinfo if isinstance(steps[0], datetime) else None
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator(), zone))  # type: ignore[no-untyped-call]
    elif all(isinstance(step, int) for step in steps):
        ax.xaxis.set_major_locator(whole_ticks())
    ax.set_ylabel(quantity if len(ax.lines) == len(lines) or ax.get_ylabel() == quantity else "")
    finish(ax)
    return ax


def _are_times(steps: list[Label]) -> bool:
    return all(isinstance(step, date) for step in steps)


def _are_numbers(steps: list[Label]) -> bool:
    return all(isinstance(step, Real) for step in steps)


def _read_steps(snapshots: Mapping[Label, NamedMetrics]) -> tuple[list[Label], list[Measured]]:
    """The steps, in the order of drawing, and their snapshots."""
    if not isinstance(snapshots, Mapping):
        raise TypeError(
            f"curve needs a mapping from step or time to state, not a {type(snapshots).__name__}: "
            "for a list, pass dict(enumerate(states))"
        )
    items = [(plain(step), state) for step, state in snapshots.items()]
    for _, state in items:
        if not isinstance(state, NamedMetrics):
            raise TypeError(
                f"curve needs a snapshot with metrics at each step, not a {type(state).__name__}: "
                "for a Grouped or a Ledger pass its total(), and for a river metric its accumulator"
            )
    live = [id(state) for _, state in items if isinstance(state, LiveState)]
    if len(set(live)) < len(live):
        raise ValueError(
            "one accumulator stands at several steps, so each would read its latest value: "
            "keep acc.counts() at each step"
        )
    steps = [step for step, _ in items]
    if _are_times(steps):
        items.sort(key=lambda item: dates.date2num(item[0]))  # type: ignore[no-untyped-call]
    elif _are_numbers(steps):
        items.sort(key=lambda item: item[0])
    return [step for step, _ in items], [cast(Measured, state).counts() for _, state in items]


def _values(states: list[Measured], whole_name: str, pos_label: Label) -> Floats:
    """The metric at each step, with its interval's ends. NaN where there is nothing to measure."""
    wanted, rows = read_name(whole_name), np.full((len(states), 3), math.nan)
    is_count = wanted.metric.needs == "samples" or whole_name == "abstained"
    measurable = [wanted.metric.needs == "samples" or _has_weight(state) for state in states]
    if wanted.average == "binary":
        has_class = [positive_of(s, pos_label) in s.classes for s in states]
        if any(has_class):  # else it may be misspelled, and reading it says so
            measurable = has_class
    fill = math.nan if wanted.average == "binary" else 0.0
    for row, state in compress(zip(rows, states, strict=True), measurable):
        row[0] = state.metrics(whole_name, pos_label=pos_label, zero_division=fill)[whole_name]
        if not is_count and (found := intervals_of(state, [whole_name], pos_label)):
            row[1:] = found[whole_name].low, found[whole_name].high
    return rows.T


def _has_weight(state: Measured) -> bool:
    return not view_of(state).empty if isinstance(state, Reads) else bool(state.total_weight)


def _marked(values: Floats) -> list[bool] | None:
    """The points that get a marker: all of a short line's, else those that no segment shows."""
    gaps = np.isnan(np.pad(values, 1, constant_values=np.nan))
    return None if len(values) <= _MOST_MARKED else (gaps[:-2] & gaps[2:]).tolist()


def _place_names(ax: Axes, steps: list[Label]) -> list[int]:
    """A place on the x axis for each step. Curves that share the axes share the places."""
    known: dict[Label, int] = vars(ax).setdefault("_streamavg_steps", {})
    places = [known.setdefault(step, len(known)) for step in steps]
    shown = list(known)[:: math.ceil(len(known) / _MOST_TICKS)]
    names = [name(step, NAME_IN_PROSE) for step in shown]
    ax.set_xticks([known[step] for step in shown], names, **tick_slant(ax, names, 10), **AS_TEXT)
    return places
