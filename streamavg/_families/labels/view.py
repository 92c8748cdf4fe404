"""A snapshot of a store, or hand-built counts, as the float arrays that the formulas take.

A "task" is one class against all the others, with its tp, fp, fn and tn.
"""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from streamavg._cached import cached_property
from streamavg._families.labels.formulas import BinaryCounts, Ratio, averaged
from streamavg._families.labels.native import CountStore
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.labels import Label, brief, distinct, plain, refuse_twins, sort_order
from streamavg._state.names import LABEL_AVERAGES

AVERAGES = (*LABEL_AVERAGES, None)


class Totals(NamedTuple):
    """The weight of all the samples, and of each kind."""

    weight: float
    correct: float
    wrong: float
    wrong_answers: float  # the wrong ones, less the abstentions
    unanswered: float  # the abstentions

    def accuracy(self) -> float:
        return self.correct / self.weight if self.weight else 0.0

    def pooled(self) -> tuple[float, float, float, None]:
        """The sums of tp, fp and fn over the classes of a single-label stream."""
        return self.correct, self.wrong_answers, self.wrong, None


class Pairs(NamedTuple):
    """Mistakes, as positions in `CountsView.all.labels`. A predicted -1 is an abstention."""

    true: Ints
    predicted: Ints
    weight: Floats


class CountsView:
    """Counts that no longer change, with what several metrics need from them computed once.

    Attributes:
        store: The counted samples, or None for hand-built counts.
        columns: The classes that multilabel batches named as columns, whether they occur or not.
        stand_in: The made-up label of the negative class of one column of scores, while no sample
            has shown its real one. Else None.
        all: Every class's task, in no order. Under `Fading` it includes the classes that are too
            old to count in an average.
        empty: Whether nothing with any weight has been counted.
    """

    def __init__(
        self,
        source: CountStore | BinaryCounts,
        columns: frozenset[Label] = frozenset(),
        stand_in: Label = None,
    ) -> None:
        self.columns, self.stand_in = columns, stand_in
        self.store = source if isinstance(source, CountStore) else None
        self.multilabel = self.store is not None and self.store.multilabel
        self.all: BinaryCounts
        self._occurring: Ints | None = None  # None for all
        if isinstance(source, BinaryCounts):
            self.all, self.empty = source, not source.labels
        else:
            tp, fp, fn, tn, occurs = source.tasks()
            self.all = BinaryCounts(source.classes(), tp, fp, fn, tn)
            self.empty = not self.totals.weight
            if source.is_faded:
                self._occurring = np.flatnonzero(occurs)

    def require_samples(self, purpose: str, multilabel: bool = True) -> CountStore:
        """The store, for a metric that needs more than each class's counts."""
        if self.store is None:
            raise ValueError(
                f"{purpose} needs the samples, and hand-built counts are separate binary tasks: "
                "use Counts.from_matrix or an Accumulator"
            )
        if self.multilabel and not multilabel:
            raise ValueError(
                f"{purpose} has no meaning for multilabel data: read the per-class metrics instead"
            )
        return self.store

    @cached_property
    def totals(self) -> Totals:
        return Totals(*self.require_samples("this metric").totals())

    @property
    def declared(self) -> dict[Label, int]:
        """The position of each class of `classes=`, whether it occurs or not."""
        return {} if self.store is None else self.store.settings.declared

    @cached_property
    def position(self) -> dict[Label, int]:
        """Where each class is in `all`."""
        return dict(zip(self.all.labels, range(len(self.all.labels)), strict=True))

    @cached_property
    def order(self) -> Ints:
        """The positions of the classes that occur, in display order."""
        rows = np.arange(len(self.all.labels)) if self._occurring is None else self._occurring
        if self.store is None:
            return rows
        labels, settings = self.members.labels, self.store.settings
        if settings.classes is not None:
            return rows[np.argsort([settings.declared[label] for label in labels])]
        return rows[sort_order(labels)]

    @cached_property
    def members(self) -> BinaryCounts:
        """The classes that occur, in no order."""
        return self.all if self._occurring is None else self._take(self._occurring)

    @cached_property
    def ordered(self) -> BinaryCounts:
        """The classes that occur, in display order."""
        return self._take(self.order)

    def _take(self, rows: Ints) -> BinaryCounts:
        labels, tp, fp, fn, tn = self.all
        return BinaryCounts(
            [labels[i] for i in rows.tolist()],
            tp[rows],
            fp[rows],
            None if fn is None else fn[rows],
            None if tn is None else tn[rows],
        )

    def find(self, labels: Sequence[Label]) -> Ints:
        """Each label's position in `all`, or -1. The text "1" for the class 1 is refused."""
        rows = np.array([self.position.get(label, -1) for label in labels], np.int64)
        unknown = {labels[i] for i in np.flatnonzero(rows < 0).tolist()}
        if unknown:
            refuse_twins(unknown, self.position)
            refuse_twins(self.all.labels, unknown)
        return rows

    def select(self, labels: Any) -> BinaryCounts:
        """The tasks of the `labels` argument or, for None, of the classes that occur, in order."""
        if labels is None:
            return self.ordered
        wanted = distinct(labels, "labels")
        if not wanted:
            raise ValueError("labels is empty: leave it out to use the classes that occur")
        return self._tasks_of(wanted)

    def _tasks_of(self, labels: list[Label]) -> BinaryCounts:
        rows = self.find(labels)
        _, tp, fp, fn, tn = self.all
        everything = 0.0 if self.store is None else self.totals.weight
        return BinaryCounts(
            labels,
            np.append(tp, 0.0)[rows],
            np.append(fp, 0.0)[rows],
            None if fn is None else np.append(fn, 0.0)[rows],
            None if tn is None else np.append(tn, everything)[rows],
        )

    def positive(self, pos_label: Label) -> BinaryCounts:
        """The one task of a binary average."""
        label, classes = plain(pos_label), self.members.labels
        if not (label in self.position or label in self.declared or label in self.columns):
            all_text = bool(classes) and all(isinstance(name, str) for name in classes)
            if label is None or len(classes) > 1 or (all_text and isinstance(label, Real)):
                raise ValueError(
                    f"pos_label={label!r} is none of the classes ({brief(self.ordered.labels)}): "
                    "name the positive class with pos_label, or choose another average. "
                    "If it may be absent, as from a window, declare it in classes="
                )
        return self._tasks_of([label])

    @cached_property
    def width(self) -> int:
        """How many labels a multilabel sample could have had."""
        settings = self.require_samples("this metric").settings
        known = self.columns if settings.classes is None else settings.declared
        return len({*known, *self.all.labels} - settings.ignore)

    def is_whole(self) -> bool:
        """Whether results show counts as integers. Floats hold them exactly below 2**53."""
        if self.store is not None and (self.store.is_faded or not self.store.weighted):
            return not self.store.is_faded and self.totals.weight < 2**53
        arrays = [array for array in self.all[1:] if array is not None]
        if self.store is not None:
            arrays.append(self.store.cell_arrays()[1])
        return all(((array % 1 == 0) & (array < 2**53)).all() for array in arrays)

    def has_pairs(self) -> bool:
        return self.store is not None and self.store.has_pairs

    def pairs(self, purpose: str) -> Pairs:
        store = self.require_samples(purpose, multilabel=False)
        if not store.has_pairs:
            raise ValueError(
                f"{purpose} needs pairs of classes, which confusion=False does not keep: "
                "count with confusion=True"
            )
        (true, predicted), weights, _ = store.cell_arrays()
        return Pairs(true, predicted, weights)

    def _samples(self) -> tuple[BinaryCounts, Floats]:
        """Each (tp, fp, fn) that a multilabel sample has had, and the weight of those samples."""
        if self.store is None or not self.multilabel:
            raise ValueError(
                'average="samples" is for multilabel streams: with single labels, use accuracy()'
            )
        keys, weights, _ = self.store.cell_arrays()
        tp, fp, fn = keys.astype(float)
        return BinaryCounts([], tp, fp, fn, np.maximum(self.width - tp - fp - fn, 0)), weights

    def _fill(self, zero_division: float) -> float:
        """The value of 0 / 0. With nothing counted it is NaN if that was asked for, and never 1."""
        return 0.0 if self.empty and zero_division == 1 else zero_division

    def each(self, ratio: Ratio, tasks: BinaryCounts, zero_division: float) -> Floats:
        """The metric of each task."""
        return ratio.of_each(tasks, self._fill(zero_division))

    def average(
        self, ratio: Ratio, average: str, labels: Any, zero_division: float, pos_label: Label = 1
    ) -> float:
        if average not in AVERAGES:
            raise ValueError(f"average must be one of {brief(AVERAGES)}, not {average!r}")
        fill = self._fill(zero_division)
        if average == "samples":
            if labels is not None:
                raise ValueError(
                    'average="samples" cannot take labels, as samples are not kept: '
                    "count with ignore= to leave labels out"
                )
            tasks, weights = self._samples()
            return averaged(ratio.of_each(tasks, fill), weights, fill)
        if average == "binary":
            return ratio.pooled(self.positive(pos_label), fill)
        tasks = self.members if labels is None else self.select(labels)
        if average == "micro":
            whole = self.store if labels is None else None
            value = None if whole is None else micro_from_totals(whole, ratio, fill)
            return ratio.pooled(tasks, fill) if value is None else value
        support = tasks.support("a weighted average") if average == "weighted" else None
        return averaged(ratio.of_each(tasks, fill), support, fill)


def micro_from_totals(store: CountStore, ratio: Ratio, zero_division: float) -> float | None:
    """The micro average with no pass over the classes, or None if the totals do not give it."""
    if store.multilabel or store.is_faded or ratio.tn:
        return None
    totals = Totals(*store.totals())
    return ratio.of_one(totals.pooled(), zero_division) if totals.weight else None
