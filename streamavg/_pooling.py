"""The sum of snapshots. Unlike a merge it asks for no common window, classes or limit."""

from dataclasses import replace
from functools import reduce
from numbers import Number
from typing import Any

import numpy as np

from streamavg._batch import joined
from streamavg._core import Table, Tally
from streamavg._formulas import Tasks
from streamavg._labels import in_order, refuse_twins
from streamavg._settings import Settings
from streamavg._sheet import Sheet


def pool_sheets(sheets: list[Sheet]) -> Sheet:
    tallies = [sheet.tally for sheet in sheets if sheet.tally is not None]
    if not tallies:
        return Sheet(_pool_tasks([sheet.all for sheet in sheets]))
    if len(tallies) < len(sheets):
        raise ValueError(
            "hand-built counts add only to hand-built counts, since they have no samples: "
            "build both with Counts(...), or use Counts.from_matrix"
        )
    settings = reduce(_common, (tally.settings for tally in tallies))
    columns = reduce(joined, (sheet.columns for sheet in sheets))
    if settings.classes is None:
        if settings.multilabel:  # declared classes count in the width
            columns = columns.union(*(tally.settings.classes or () for tally in tallies))
        settings = _admitting(settings, tallies)
    table = Table(settings, any(tally.is_real for tally in tallies))
    for tally in tallies:
        table.plan_merge(tally)()
    return Sheet(table.snapshot(), columns)


def _common(a: Settings, b: Settings) -> Settings:
    """What both sides know."""
    if a == b:
        return a
    a.check_same(b, ("multilabel", "ignore"))
    return replace(
        a.unwindowed,
        classes=a.classes if a.classes == b.classes else None,
        confusion=a.confusion and b.confusion,
        max_classes=max(a.max_classes, b.max_classes),
    )


def _admitting(settings: Settings, tallies: list[Tally]) -> Settings:
    """Open settings, widened to take every class that its own stream has taken."""
    labels = {label for tally in tallies for label in tally.classes()}
    settings = replace(settings, max_classes=max(settings.max_classes, len(labels)))
    if any(tally.settings.classes for tally in tallies) and any(
        isinstance(label, Number) and not isinstance(label, int) for label in labels
    ):
        return replace(settings, classes=tuple(in_order(labels)))
    return settings


def _pool_tasks(parts: list[Tasks]) -> Tasks:
    labels = list(dict.fromkeys(label for part in parts for label in part.labels))
    place = {label: i for i, label in enumerate(labels)}
    refuse_twins(labels, place)
    rows = np.array([place[label] for part in parts for label in part.labels], np.int64)

    def summed(name: str) -> Any:
        arrays = [getattr(part, name) for part in parts]
        if any(array is None for array in arrays):
            return None
        return np.bincount(rows, np.concatenate(arrays), len(labels)).astype(np.float64)

    return Tasks(labels, summed("tp"), summed("fp"), summed("fn"), summed("tn"))
