"""One metric, class by class, beside its macro and micro averages."""

from collections.abc import Iterable

import numpy as np

from streamavg._cached import cached_property
from streamavg._families.labels.formulas import F1, PRECISION, RECALL, Ratio
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.labels import Label, brief, quoted

EXPLAINED = {ratio.name: ratio for ratio in (PRECISION, RECALL, F1)}


def read_metric(metric: str) -> Ratio:
    if not isinstance(metric, str) or metric not in EXPLAINED:
        raise ValueError(f"metric must be one of {brief(EXPLAINED)}, not {quoted(metric)}")
    return EXPLAINED[metric]


def title(ratio: Ratio) -> str:
    """The metric's name in a sentence."""
    return "F1" if ratio is F1 else ratio.name


class Breakdown:
    """What `explain()` and `plot.classes` show. Its arrays are in the order of `tasks.labels`."""

    def __init__(
        self,
        view: CountsView,
        metric: str,
        labels: Iterable[Label] | None = None,
        zero_division: float = 0.0,
    ) -> None:
        self.view, self.ratio, self.fill = view, read_metric(metric), zero_division
        self.tasks = tasks = view.select_averaged(labels)
        chosen = None if labels is None else tasks.labels
        self.values = view.each(self.ratio, tasks, zero_division)
        self.macro = view.average(self.ratio, "macro", chosen, zero_division)
        self.micro = view.average(self.ratio, "micro", chosen, zero_division)
        self.gap = self.micro - self.macro
        self.averaged: Ints = np.flatnonzero(~np.isnan(self.values))  # the classes in macro
        self.predicted: Floats = tasks.tp + tasks.fp
        self.support = None if tasks.fn is None else tasks.support()
        # Micro is the mean of the values under these weights: the metric's denominators.
        self.weights: Floats = self.ratio.parts(*self.ratio.counts(tasks))[1]

    @cached_property
    def shares(self) -> Floats:
        """Each class's part of the gap: (micro - value) / K, and 0 if macro leaves it out."""
        shares, rows = np.zeros(len(self.values)), self.averaged
        shares[rows] = (self.micro - self.values[rows]) / max(len(rows), 1)
        return shares

    @cached_property
    def ranking(self) -> Ints:
        """The classes, from the one that widens the gap most. Among equals, larger first."""
        return np.lexsort((-self.weights, self.shares if self.gap < 0 else -self.shares))
