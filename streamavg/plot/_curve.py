"""A metric along steps or time."""

from collections.abc import Mapping
from datetime import date, datetime
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from streamavg._accumulator import Accumulator
from streamavg._confusion.breakdown import read_metric, title
from streamavg._confusion.reads import Reads
from streamavg._display.text import NAME_IN_PROSE, name
from streamavg._inputs.labels import plain
from streamavg.plot._common import (
    AS_TEXT,
    AVERAGE_LINES,
    axes_for,
    draw_blank,
    finish,
    tick_slant,
    view_of,
    whole_ticks,
)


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
        if not (view := view_of(state)).empty:
            row[:] = [view.average(ratio, average, None, 0.0) for average in AVERAGE_LINES]
    ax = axes_for(ax, 7, 4)
    if np.isnan(values).all():
        return draw_blank(ax)
    keys: Any = [key for key, _ in items] if ordered else range(len(items))
    for column, (average, style), marker in zip(values.T, AVERAGE_LINES.items(), "os", strict=True):
        dots: dict[str, Any] = {"marker": marker, "markersize": 4} if len(items) <= 40 else {}
        ax.plot(keys, column, label=average, **style, **dots)
    if timed:
        zone = keys[0].tzinfo if isinstance(keys[0], datetime) else None
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator(), zone))  # type: ignore[no-untyped-call]
    elif not ordered:
        ticks = keys[:: -(-len(items) // 20)]
        names = [name(items[i][0], NAME_IN_PROSE) for i in ticks]
        ax.set_xticks(ticks, names, **tick_slant(ax, names, 10), **AS_TEXT)
    elif all(isinstance(key, int) for key in keys):
        ax.xaxis.set_major_locator(whole_ticks())
    ax.set_ylabel(title(ratio))
    finish(ax)
    return ax
