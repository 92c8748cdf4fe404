"""Intervals for independent rows of labels. docs/intervals.md gives the methods."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from streamavg._core.commit import commit
from streamavg._errors import RefusedValueError
from streamavg._families.labels.bulk import plan_batch
from streamavg._families.labels.formulas import (
    F1,
    JACCARD,
    PRECISION,
    RATIOS,
    RECALL,
    BinaryCounts,
    Ratio,
    total,
)
from streamavg._families.labels.labelled_store import LabelledStore
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label
from streamavg._inputs.twins import recounting
from streamavg._insight.intervals import (
    FEWEST_OF_A_CLASS,
    FEWEST_ROWS,
    Interval,
    Intervals,
    averages_classes,
    needs_units,
    value_of,
    values_of,
)
from streamavg._insight.jackknife import Estimate, errors_for, jackknife, without_each
from streamavg._state.names import MetricName
from streamavg._state.snapshot import Snapshot

# A macro interval is widened unless its variance rests on enough errors and its bias is small.
_FEWEST_ERRORS = 30  # with 10, the intervals that only just pass cover under 93%
_HARMLESS_BIAS = 0.1  # in standard errors: it costs a 95% interval 0.1 point of coverage
_LARGEST_BIAS = 1.5

_MOST_CELLS = 1024  # of a confusion matrix, for a row of each to be left out in turn
_RANDOM_PARTS = 256  # into which the rows of a larger one are dealt instead


class LabelIntervals(Intervals):
    """The intervals of confusion counts."""

    def _view(self, cells: bool = False) -> CountsView:
        raise NotImplementedError

    @classmethod
    def _of(cls, view: CountsView) -> Snapshot:
        raise NotImplementedError

    def _extent(self) -> tuple[int, float]:
        view = self._view()
        if view.store is not None or view.all.tn is None:
            return super()._extent()
        weight = float(np.sum(np.array(view.all[1:]), axis=0).max(initial=0))  # of separate tasks
        return math.ceil(weight), weight

    def _supports(self) -> Mapping[Label, float]:
        return _by_class(self._view().all)

    def _bases(self, name: MetricName, positive: Label) -> Mapping[Label, float]:
        view, method = self._view(), name.metric.method
        if method == "balanced_accuracy":
            return {label: weight for label, weight in self._supports().items() if weight}
        if averages_classes(name):
            return _by_class(view.averaged)
        if name.average == "binary":
            task, ratio = view.select([positive]), RATIOS[method]
            ratio = RECALL if ratio in (F1, JACCARD) else ratio
            return {positive: ratio.parts(*ratio.counts(task))[1].item()}
        if name.average in ("micro", "weighted"):
            return {None: total(view.averaged.support())}
        return super()._bases(name, positive)

    def _closed_interval(self, name: MetricName, positive: Label, alpha: float) -> Interval | None:
        view, average = self._view(), name.average
        ratio = RECALL if name.text == "accuracy" else RATIOS.get(name.metric.method)
        if ratio not in (PRECISION, RECALL, F1) or average in ("weighted", "samples"):
            return None
        _check_rows(view, pools_labels=average in ("macro", "micro"))
        if average in ("macro", "micro") and view.background:
            return None
        value, z = value_of(self, name, positive), errors_for(alpha)
        value = 0.0 if math.isnan(value) else float(value)
        if view.empty:
            return Interval(value, 0.0, 1.0, False)
        if average == "macro":
            low, high = _macro(view, ratio, value, z)
            reliable = bool(view.all.support().min() >= FEWEST_OF_A_CLASS)
        else:
            if average == "binary":
                low, high, samples = _one_class(view.select([positive]), ratio, z)
            elif average == "micro":
                low, high, samples = _micro(view, ratio, value, z)
            else:
                samples = view.totals.weight
                low, high = _wilson(value, samples, z)
            reliable = samples >= FEWEST_ROWS
        return Interval(value, max(0.0, min(low, value)), min(1.0, max(high, value)), reliable)

    def _row_jackknife(self, name: MetricName, positive: Label) -> Estimate:
        view = self._view()
        _check_rows(view, pools_labels=name.average != "binary" and name.text != "accuracy")
        value = value_of(self, name, positive)
        if (proportion := _as_proportion(view, name, positive)) is not None:
            return jackknife(value, *proportion)
        pairs, rows = _cells(view, name)
        settings, labels = view.require_samples("interval").settings, view.all.labels
        settings = replace(settings, window=None, confusion=name.text.startswith("kappa_"))

        def counted(cells: Ints, repeats: Ints) -> Snapshot:
            true, predicted = (Column(side, labels) for side in pairs[:, cells[repeats > 0]])
            store = LabelledStore(settings)
            batch = Batch(true, predicted, repeats=repeats[repeats > 0])
            commit(recounting().run(plan_batch, store, batch))
            return self._of(CountsView(store.snapshot()))

        cells = np.arange(len(rows))
        if len(cells) <= _MOST_CELLS:  # the rows of one cell all give the same value
            parts = [counted(cell, np.ones(1, np.int64)) for cell in cells[:, None]]
            others = without_each(parts, [counted(cells, rows - 1)])
            return jackknife(value, values_of(others, [name], positive)[0], rows.astype(float))
        rng, parts = np.random.default_rng(0), []
        for left in range(_RANDOM_PARTS, 0, -1):
            dealt = rng.binomial(rows, 1 / left)
            parts.append(counted(cells, dealt))
            rows = rows - dealt
        return jackknife(value, values_of(without_each(parts), [name], positive)[0])


def _by_class(tasks: BinaryCounts) -> dict[Label, float]:
    return dict(zip(tasks.labels, tasks.support().tolist(), strict=True))


def _check_rows(view: CountsView, pools_labels: bool) -> None:
    """Refuse counts that are not plain numbers of rows."""
    if (store := view.store) is None:
        raise RefusedValueError(
            "each class was counted as a task of its own, which does not show how samples vary.",
            "Count with units=True or, for a matrix of independent rows, use Counts.from_matrix",
            about="needs_units",
        )
    if store.is_faded:
        raise ValueError(
            "an interval needs numbers of samples, and faded counts are not: "
            "count with window=Last(n) or Within(period) instead"
        )
    if store.weighted:
        raise needs_units(
            "only unweighted counts show how much a metric varies: sums of weights do not."
        )
    if store.multilabel and pools_labels:
        raise needs_units(
            "a multilabel sample's labels go together in ways that its counts do not keep."
        )


def _as_proportion(
    view: CountsView, name: MetricName, positive: Label
) -> tuple[Floats, Floats] | None:
    """For accuracy and for one class, the value without each kind of row, and those rows' number.

    These need no pairs of classes, and so hold in multilabel too.
    """
    if name.text == "accuracy":
        ratio, rows = RECALL, np.array([view.totals.correct, 0, view.totals.wrong, 0])
    elif name.average == "binary":
        ratio, rows = RATIOS[name.metric.method], np.array(view.select([positive])[1:])[:, 0]
    else:
        return None
    good, both = ratio.parts(*(rows - np.eye(4)[rows > 0]).T)
    return np.divide(good, both, np.full(len(both), np.nan), where=both > 0), rows[rows > 0]


def _cells(view: CountsView, name: MetricName) -> tuple[Ints, Ints]:
    """The (true, predicted) pairs that occur, in display order, and the rows of each."""
    if not view.has_pairs():
        raise RefusedValueError(
            f"an interval for {name.text} needs the pairs of classes, which were not kept.",
            "Count with confusion=True, or with units=True",
            about="needs_units",
        )
    true, predicted, wrong = view.pairs("interval")
    right = np.flatnonzero(view.all.tp)
    pairs = np.hstack([[true, predicted], [right, right]])
    rank = np.append(np.argsort(view.order), -1)
    order = np.lexsort(rank[pairs])
    return pairs[:, order], np.append(wrong, view.all.tp[right])[order].astype(np.int64)


def _wilson(value: float, trials: float, z: float) -> tuple[float, float]:
    """Wilson's (1927) score interval for a proportion."""
    centre = (trials * value + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(trials * value * (1 - value) + z * z / 4) / (trials + z * z)
    return centre - half, centre + half


def _one_class(task: BinaryCounts, ratio: Ratio, z: float) -> tuple[float, float, float]:
    """The two ends, and the number of samples that they rest on."""
    proportion = JACCARD if ratio is F1 else ratio
    hits, trials = (part.item() for part in proportion.parts(*proportion.counts(task)))
    if not trials:
        return 0.0, 1.0, 0
    low, high = _wilson(hits / trials, trials, z)
    if ratio is F1:  # which is 2J / (1 + J), and so rises with the Jaccard index J
        return 2 * low / (1 + low), 2 * high / (1 + high), task.support().item()
    return low, high, trials


def _micro(view: CountsView, ratio: Ratio, value: float, z: float) -> tuple[float, float, float]:
    """The two ends, and the number of samples that they rest on."""
    totals = view.totals
    _, both = ratio.parts(*totals.pooled())
    if not both:
        return 0.0, 1.0, 0
    trials = both / ratio.tp
    errors = trials - totals.correct
    if ratio is F1 and totals.unanswered:
        # An abstention is half an error to F1. These trials give the delta method's variance.
        spread = (totals.wrong_answers + totals.unanswered / 4) / errors
        trials /= 1 - value + value * spread
    return *_wilson(value, trials, z), totals.weight if ratio.fn else both


def _macro(view: CountsView, ratio: Ratio, value: float, z: float) -> tuple[float, float]:
    tasks = view.all
    good, both = ratio.parts(*ratio.counts(tasks))
    both = np.maximum(both, 1)  # a class with no value is a constant 0
    each, trials, count = good / both, both / ratio.tp, len(both)
    noise = each * (1 - each) / trials
    if ratio is F1:
        error = math.sqrt(_f1_variance(view, each, both))
        bias = total(noise) / (2 * count)  # F1 is concave, so few samples read low
    else:  # each sample falls to one class, so the classes are independent proportions
        error, bias = math.sqrt(total(noise)) / count, 0.0
    centre = value + max(0.0, bias - _HARMLESS_BIAS * error)
    low, high = centre - z * error, centre + z * error
    if (
        min(trials.min(), tasks.support().min()) >= FEWEST_OF_A_CLASS
        and _effective_errors(noise, trials) >= _FEWEST_ERRORS
        and bias <= _LARGEST_BIAS * error
    ):
        return low, high
    # A small class with no error yet adds nothing to the variance. Wilson's interval, for as many
    # trials as the classes' sizes are worth, has room for it.
    least, most = _wilson(centre, count**2 / total(1 / trials), z)
    return min(low, least), max(high, most)


def _f1_variance(view: CountsView, f1: Floats, both: Floats) -> float:
    """The delta method for macro-F1 (Takahashi, Yamamoto, Kuchiba and Koyama, 2022)."""
    tasks, scale = view.all, len(both) * both
    per_hit, per_error = 2 * (1 - f1) / scale, f1 / scale
    missed = total(tasks.need("fn", "interval") * per_error**2)
    claimed = total(tasks.fp * per_error**2)
    if view.has_pairs():  # one mistake lowers two classes
        true, predicted, weights = view.pairs("interval")
        shared = total(weights * per_error[true] * np.append(per_error, 0.0)[predicted])
    else:
        shared = math.sqrt(missed * claimed)  # the most it can be, by Cauchy–Schwarz
    return total(tasks.tp * per_hit**2) + missed + claimed + 2 * shared


def _effective_errors(noise: Floats, trials: Floats) -> float:
    """How many errors the variance rests on, as Welch and Satterthwaite count degrees of freedom.

    Each class gets one unseen error in the divisor, so that a small, flawless one counts against.
    """
    return total(noise) ** 2 / total((noise + trials**-2) / trials**2)
