"""A snapshot of a store, or hand-built counts, as the float arrays that the formulas take.

A "task" is one class against all the others, with its tp, fp, fn and tn.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import repeat
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from streamavg._cached import cached_property
from streamavg._families.labels.arithmetic import Read, factors_of
from streamavg._families.labels.count_store import CountStore
from streamavg._families.labels.formulas import RECALL, BinaryCounts, Ratio, agreement, averaged
from streamavg._families.labels.labelled_store import LabelledStore
from streamavg._families.labels.store_reads import read_snapshot
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.labels import (
    Label,
    brief,
    distinct,
    in_order,
    plain,
    quoted,
    refuse_twins,
    sort_order,
)
from streamavg._inputs.twins import check_kinds
from streamavg._state.names import LABEL_AVERAGES

AVERAGES = (*LABEL_AVERAGES, None)
_OVER_CLASSES = {"micro": Read.MICRO, "macro": Read.MACRO, "weighted": Read.WEIGHTED}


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
        positives: The class that "binary" means by default, if the counts came from scores. A sum
            of counts may have several.
        background: The classes that averages leave out.
    """

    knows_excused = False  # whether the store has counted the ignored samples that were predicted
    of_groups = False  # whether the tasks are groups, of which means skip those without the class

    def __init__(
        self,
        source: CountStore | BinaryCounts,
        columns: frozenset[Label] = frozenset(),
        stand_in: Label = None,
        *,
        pos_label: Label = None,
        background: frozenset[Label] = frozenset(),
    ) -> None:
        self.columns, self.stand_in, self._source = columns, stand_in, source
        self.positives = frozenset(() if pos_label is None else [pos_label])
        self.store = source if isinstance(source, CountStore) else None
        self.multilabel = self.store is not None and self.store.multilabel
        self.background = background if self.store is None else self.store.settings.background

    @classmethod
    def of_live(cls, store: LabelledStore, columns: frozenset[Label], cells: bool = True) -> Self:
        """A view of a copy of the store. `cells` also copies its pairs, or its shapes."""
        view = cls(store.snapshot(cells), columns)
        view.knows_excused = store.counts_excused
        return view

    def like(self, *others: "CountsView") -> Self:
        """Give this new view what the views that it was made from know beside their counts."""
        self.positives = self.positives.union(*(other.positives for other in others))
        self.knows_excused = all(other.knows_excused for other in others)
        self.of_groups = any(other.of_groups for other in others)
        return self

    @cached_property
    def _table(self) -> Floats:
        store = self.require_samples("this metric")
        table = store.tasks()
        if store.is_faded and not self.multilabel:
            # tn is the weight less the other three counts, which cancels where a class is in nearly
            # every sample. There it is added up: the others' hits, and the mistakes among them.
            fp, fn, tn = table[1:4]
            for i in np.flatnonzero(tn < 1e-6 * self.totals.weight):
                hits, false, missed = np.delete(table[:3], i, axis=1).sum(axis=1)
                among = missed - fp[i] if fp[i] <= fn[i] else false + self.totals.unanswered - fn[i]
                tn[i] = max(hits + max(among, 0), tn[i] * store.dropped_words.any())
        return table

    @cached_property
    def all(self) -> BinaryCounts:
        """Every class's task, in no order.

        That includes the classes that have faded out of the averages, or have only unknown cells.
        """
        if isinstance(self._source, BinaryCounts):
            return self._source
        tp, fp, fn, tn, _, _ = self._table
        return BinaryCounts(self._source.classes(), tp, fp, fn, tn)

    @cached_property
    def _rows(self) -> Ints:
        """The positions in `all` of the classes that occur."""
        return (
            np.arange(len(self.all.labels)) if self.store is None else self._table[4].nonzero()[0]
        )

    @property
    def unknown(self) -> Floats:
        """The weight of each class's unknown cells, in the order of `all`."""
        weights: Floats = self._table[5]
        return weights

    @property
    def item(self) -> str:
        """What a class's support counts, for a sentence."""
        return "true label" if self.multilabel else "sample"

    @property
    def empty(self) -> bool:
        """Whether nothing with any weight has been counted."""
        return not (self.all.labels if self.store is None else self.totals.weight)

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
        rows = self._rows
        if self.store is None:
            return rows
        labels, settings = self.members.labels, self.store.settings
        if settings.classes is not None:
            return rows[np.argsort([settings.declared[label] for label in labels])]
        return rows[sort_order(labels)]

    @cached_property
    def members(self) -> BinaryCounts:
        """The classes that occur, in no order."""
        return self.all if len(self._rows) == len(self.all.labels) else self._take(self._rows)

    @cached_property
    def averaged(self) -> BinaryCounts:
        """The classes that macro, micro and weighted averages cover, in no order."""
        if not (self.background or self.of_groups):
            return self.members
        return self._take(self._averaged_among(self._rows))

    def _averaged_among(self, rows: Ints) -> Ints:
        if self.of_groups:
            return rows[(self.all.support() + self.all.fp)[rows] > 0]
        return rows[~np.isin(rows, [self.position.get(label, -1) for label in self.background])]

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
        rows = np.fromiter(map(self.position.get, labels, repeat(-1)), np.int64, len(labels))
        if (rows < 0).any() and len({*map(type, labels), *map(type, self.position)}) > 1:
            unknown = {labels[i] for i in np.flatnonzero(rows < 0).tolist()}
            refuse_twins(unknown, self.position)
            refuse_twins(self.all.labels, unknown)
        return rows

    def select(self, labels: Iterable[Label] | None) -> BinaryCounts:
        """The tasks of the `labels` argument or, for None, of the classes that occur, in order."""
        if labels is None:
            return self.ordered
        wanted = list(labels) if type(labels) is range else distinct(labels, "labels")
        if not wanted:
            raise ValueError("labels is empty: leave it out to use the classes that occur")
        tasks = self._tasks_of(wanted)
        if self.position.keys().isdisjoint(wanted) and self.declared.keys().isdisjoint(wanted):
            self._check_kind(wanted)
        return tasks

    def _check_kind(self, wanted: list[Label]) -> None:
        try:
            check_kinds(self.all.labels, wanted)
        except ValueError:
            raise ValueError(
                f"labels has {brief(wanted)}, but the classes are of another type "
                f"({brief(self.ordered.labels)}): give labels as they were counted"
            ) from None

    def task(self, label: Label) -> BinaryCounts:
        """The task of one class, which may be absent here."""
        if (row := self.position.get(label)) is None:
            return self._tasks_of([label])
        return self._take(np.array([row]))._replace(labels=[label])

    def select_averaged(self, labels: Iterable[Label] | None) -> BinaryCounts:
        """The same, but None leaves out the background."""
        if labels is None and (self.background or self.of_groups):
            return self._take(self._averaged_among(self.order))
        return self.select(labels)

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

    def default_positive(self) -> Label:
        """The class that "binary" means without `pos_label`."""
        if len(self.positives) > 1:
            raise ValueError(
                "these counts were added up from states with different positive classes "
                f"({brief(in_order(self.positives))}): choose one with pos_label"
            )
        return next(iter(self.positives), 1)

    def positive(self, pos_label: Label) -> BinaryCounts:
        """The one task of a binary average. None stands for the counts' own positive class."""
        label = self.default_positive() if pos_label is None else plain(pos_label)
        classes, known = self.members.labels, (self.declared, self.columns, self.positives)
        if not (label in self.position or any(label in labels for labels in known)):
            all_text = bool(classes) and all(isinstance(name, str) for name in classes)
            if label is None or len(classes) > 1 or (all_text and isinstance(label, Real)):
                raise ValueError(
                    f"pos_label={quoted(label)} is none of the classes "
                    f"({brief(self.ordered.labels)}): "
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
        tp, fp, fn, unknown = keys.astype(float)
        tn = np.maximum(self.width - tp - fp - fn - unknown, 0)
        return BinaryCounts([], tp, fp, fn, tn), weights

    def _fill(self, zero_division: float) -> float:
        """The value of 0 / 0. With nothing counted it is NaN if that was asked for, and never 1."""
        return 0.0 if self.empty and zero_division == 1 else zero_division

    def each(self, ratio: Ratio, tasks: BinaryCounts, zero_division: float) -> Floats:
        """The metric of each task."""
        values = ratio.of_each(tasks, self._fill(zero_division))
        values[self._lost(ratio, tasks)] = math.nan
        return values

    def _lost(self, ratio: Ratio, tasks: BinaryCounts) -> list[int]:
        """The tasks that turn on a faded tn which has cancelled, as multilabel cannot add it up."""
        if not (ratio.tn and self.multilabel and self.store is not None and self.store.is_faded):
            return []
        _, whole = ratio.parts(*ratio.counts(tasks))
        return list(np.flatnonzero((whole > 0) & (whole < 1e-12 * self.totals.weight)))

    def average(
        self,
        ratio: Ratio,
        average: str,
        labels: Iterable[Label] | None,
        zero_division: float,
        pos_label: Label = None,
    ) -> float:
        if average not in AVERAGES:
            raise ValueError(f"average must be one of {brief(AVERAGES)}, not {quoted(average)}")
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
            return float(self.each(ratio, self.positive(pos_label), zero_division)[0])
        read = _OVER_CLASSES[average]
        if labels is None and self.store is not None and not self.empty:
            value = read_snapshot(self.store, read, factors_of(ratio), fill)
            if value is not None:
                return value
        if labels is None and self.of_groups and read == Read.MICRO:  # with all true negatives
            return ratio.pooled(self.all, fill)
        tasks = self.averaged if labels is None else self.select(labels)
        if (lost := self._lost(ratio, tasks)) and (
            read != Read.MICRO or len(lost) == len(tasks.tp)
        ):
            return math.nan
        return ratio.average(read, tasks, fill)

    def of_samples(self, name: str) -> float:
        """Accuracy, balanced accuracy, MCC or kappa, by name."""
        store = self.require_samples(name, multilabel=name == "accuracy")
        if self.empty:
            return 0.0
        value = read_snapshot(store, Read[name.upper()], factors_of(RECALL), 0)
        if value is None:
            return agreement(self.all, self.totals.weight, self.totals.unanswered)[name == "kappa"]
        return value
