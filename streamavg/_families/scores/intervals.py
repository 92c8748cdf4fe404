"""Intervals for independent rows of scores. docs/intervals.md gives the method."""

from collections.abc import Callable, Mapping
from typing import Concatenate, ParamSpec, TypeVar, cast

import numpy as np

from streamavg._families.scores.view import ScoreView
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label
from streamavg._insight.intervals import Interval, Intervals, needs_units, value_of
from streamavg._insight.jackknife import Estimate, jackknife
from streamavg._state.names import MetricName

_T = TypeVar("_T")
_P = ParamSpec("_P")


class ScoreIntervals(Intervals):
    """The intervals of scores. Those of the metrics of labels come from the scores' decisions."""

    def _read(
        self, read: Callable[Concatenate[ScoreView, _P], _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        raise NotImplementedError

    def _decided(self, name: MetricName) -> Intervals:
        return cast(Intervals, self._source(name))

    def _supports(self) -> Mapping[Label, float]:
        return self._read(lambda view: {label: view.support(label) for label in view.classes})

    def _bases(self, name: MetricName, positive: Label) -> Mapping[Label, float]:
        if name.metric.needs == "labels":
            return self._decided(name)._bases(name, positive)
        return self._read(_bases, name, positive)

    def _closed_interval(self, name: MetricName, positive: Label, alpha: float) -> Interval | None:
        if name.metric.needs != "labels":
            return None
        self._read(_check_rows)
        return self._decided(name)._closed_interval(name, positive, alpha)

    def _row_jackknife(self, name: MetricName, positive: Label) -> Estimate:
        self._read(_check_rows)
        if name.metric.needs == "labels":
            return self._decided(name)._row_jackknife(name, positive)
        if not self._read(_is_binary, name):
            return super()._row_jackknife(name, positive)
        rows = self._read(lambda view: view.bins(positive).weights[::-1].T)
        with np.errstate(divide="ignore", invalid="ignore"):  # as without a side's only row
            tied, others = (_roc_auc if name.metric.method == "roc_auc" else _precision)(*rows)
        value = value_of(self, name, positive)  # which differs from `tied` where bins are shared
        return jackknife(value, others[rows > 0] + (value - tied), rows[rows > 0])


def _is_binary(view: ScoreView, name: MetricName) -> bool:
    """Whether the metric ranks one class against the rest."""
    return name.average == "binary" or (view.one_column and name.average is not None)


def _bases(view: ScoreView, name: MetricName, positive: Label) -> Mapping[Label, float]:
    if _is_binary(view, name):
        return {True: view.support(positive), False: view.known(positive) - view.support(positive)}
    if name.average == "macro":  # which leaves out a class that is never true
        labels = view.select_averaged(None)
        return {label: weight for label in labels if (weight := view.support(label))}
    return {None: view.weight}


def _check_rows(view: ScoreView) -> None:
    if view.table.is_faded:
        raise ValueError(
            "an interval needs numbers of samples, and faded counts are not: "
            "count with window=Last(n) or Within(period) instead"
        )
    if view.is_weighted:
        raise needs_units(
            "only unweighted counts show how much a metric varies: sums of weights do not."
        )


def _roc_auc(negatives: Floats, positives: Floats) -> tuple[float, Floats]:
    """The value, and the value without a negative and without a positive of each bin.

    The bins run from the highest score down, and the scores of a bin count as tied.
    """
    n, p = negatives.sum(), positives.sum()
    above, below = positives.cumsum() - positives / 2, n - negatives.cumsum() + negatives / 2
    ordered = positives @ below
    others = [(ordered - above) / (p * (n - 1)), (ordered - below) / ((p - 1) * n)]
    return ordered / (p * n), np.array(others)


def _precision(negatives: Floats, positives: Floats) -> tuple[float, Floats]:
    """The same for average precision. A row that is left out changes its own bin and all below."""
    hits, rows = positives.cumsum(), (negatives + positives).cumsum()
    terms, fewer = positives * hits / rows, np.maximum(rows - 1, 1)
    above = terms.cumsum() - terms

    def from_each_down(values: Floats) -> Floats:
        return values[::-1].cumsum()[::-1]

    less_negative = above + from_each_down(positives * hits / fewer)
    less_positive = above + from_each_down(positives * (hits - 1) / fewer) - (hits - 1) / fewer
    p = positives.sum()
    return terms.sum() / p, np.array([less_negative / p, less_positive / (p - 1)])
