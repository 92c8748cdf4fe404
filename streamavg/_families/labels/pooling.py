"""The sum of snapshots. Unlike live states, they may differ in window, classes and limits."""

from dataclasses import replace
from functools import reduce
from numbers import Number
from typing import cast

import numpy as np

from streamavg._core.commit import commit
from streamavg._families.labels.count_store import CountStore
from streamavg._families.labels.formulas import BinaryCounts
from streamavg._families.labels.labelled_store import LabelledStore
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Floats
from streamavg._inputs.batch import joined
from streamavg._inputs.labels import in_order, quoted
from streamavg._inputs.settings import Settings
from streamavg._inputs.twins import Spellings, check_kinds


def pool_views(views: list[CountsView]) -> CountsView:
    stores = [view.store for view in views if view.store is not None]
    for background in {view.background for view in views}:
        Settings(background=views[0].background).check_same(Settings(background=background))
    if not stores:
        tasks = _pool_tasks([view.all for view in views])
        return CountsView(tasks, background=views[0].background).like(*views)
    if len(stores) < len(views):
        raise ValueError(
            "hand-built counts add only to hand-built counts, since they have no samples: "
            "build both with Counts(...), or use Counts.from_matrix"
        )
    settings = reduce(_common_settings, (store.settings for store in stores))
    columns = reduce(joined, (view.columns for view in views))
    if settings.classes is None:
        if settings.multilabel:  # `hamming_loss` counts declared classes that never occur
            columns = columns.union(*(store.settings.classes or () for store in stores))
        settings = _admitting_all(settings, stores)
    result = LabelledStore(settings, any(store.is_faded for store in stores))
    for store in stores:
        commit(result.plan_merge(store))
    total = CountsView(result.snapshot(), columns).like(*views)
    for label in {view.stand_in for view in views} - {None}:
        is_real = any(view.stand_in != label and label in view.position for view in views)
        if label in total.position and not is_real:
            if len(total.position) > 2:
                raise ValueError(
                    f"one side has seen no negative, and calls that class {quoted(label)}: "
                    "add the scores before calling at(), or declare both classes"
                )
            total.stand_in = label
    return total


def _common_settings(a: Settings, b: Settings) -> Settings:
    """Settings for the sum, which keeps only what both sides have kept."""
    if a == b:
        return a
    a.check_same(b, ("multilabel", "ignore"))
    return replace(
        a.unwindowed,
        classes=a.classes if a.classes == b.classes else None,
        unknown="refuse",  # which only concerns new samples
        confusion=a.confusion and b.confusion,
        max_classes=max(a.max_classes, b.max_classes),
    )


def _admitting_all(settings: Settings, stores: list[CountStore]) -> Settings:
    """Settings with no declared classes, loosened so that they refuse none of the stores' classes.

    A label such as 0.5 is a class only if it is declared, so then all of them are.
    """
    labels = {label for store in stores for label in store.classes()}
    settings = replace(settings, max_classes=max(settings.max_classes, len(labels)))
    if any(store.settings.classes for store in stores) and any(
        isinstance(label, Number) and not isinstance(label, int) for label in labels
    ):
        return replace(settings, classes=tuple(in_order(labels)))
    return settings


def _pool_tasks(parts: list[BinaryCounts]) -> BinaryCounts:
    labels = list(dict.fromkeys(label for part in parts for label in part.labels))
    place = {label: i for i, label in enumerate(labels)}
    if len(set(map(type, labels))) > 1:
        spellings = Spellings(parts[0].labels)
        for label in labels[len(parts[0].labels) :]:
            spellings.check(label)
        for part in parts[1:]:
            check_kinds(parts[0].labels, part.labels)
    rows = np.array([place[label] for part in parts for label in part.labels], np.int64)

    def summed(name: str) -> Floats | None:
        arrays = [getattr(part, name) for part in parts]
        if any(array is None for array in arrays):
            return None
        return np.bincount(rows, np.concatenate(arrays), len(labels)).astype(np.float64)

    tp, fp = cast(Floats, summed("tp")), cast(Floats, summed("fp"))
    return BinaryCounts(labels, tp, fp, summed("fn"), summed("tn"))
