"""Counts: an immutable snapshot, or counts that a user already has."""

from collections.abc import Iterable, Sized
from typing import Any, Self

import numpy as np

from streamavg._cached import cached_property
from streamavg._core.commit import commit
from streamavg._display.text import counted
from streamavg._families.labels.bulk import plan_batch
from streamavg._families.labels.codec import (
    load_snapshot,
    write_snapshot,
)
from streamavg._families.labels.formulas import BinaryCounts
from streamavg._families.labels.labelled_store import LabelledStore
from streamavg._families.labels.pooling import pool_views
from streamavg._families.labels.reads import Reads
from streamavg._families.labels.subtraction import subtract
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Array, Floats, as_array, library, read_weights
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label, distinct
from streamavg._inputs.settings import MAX_CLASSES, read_settings
from streamavg._state.history import subtracted
from streamavg._state.snapshot import DocumentSnapshot
from streamavg._storage.document import (
    Document,
    Style,
    field,
    load_settings,
    write_settings,
)

_FLAGS = ("of_groups", "knows_excused")  # of a view, which a pickle keeps


class Counts(Reads, DocumentSnapshot):
    """Counts that never change, with every metric that an `Accumulator` has.

    You get one from `counts()`, from `Counts.from_matrix`, or from each class's counts as below.
    `a + b` pools two, and `later - earlier` gives what came between two.

    Counts that are built here are separate binary tasks, with no samples in common. So metrics of
    samples, such as accuracy, are refused, as are those that need a count that was left out.

    Args:
        classes: The name of each task.
        tp, fp, fn, tn: Each task's true positives, false positives, false negatives and true
            negatives.

    >>> counts = Counts(["a", "b"], tp=[1, 10], fp=[1, 90])
    >>> round(counts.precision("macro"), 3), round(counts.precision("micro"), 3)
    (0.3, 0.108)
    """

    _kind = "counts"

    def __init__(
        self, classes: Iterable[Label], tp: object, fp: object, fn: object = None, tn: object = None
    ) -> None:
        labels = distinct(classes, "classes")
        shape = (len(labels),)
        self._frozen = CountsView(
            BinaryCounts(
                labels,
                _read_counts(tp, "tp", shape),
                _read_counts(fp, "fp", shape),
                None if fn is None else _read_counts(fn, "fn", shape),
                None if tn is None else _read_counts(tn, "tn", shape),
            )
        )

    @classmethod
    def _of(cls, view: CountsView) -> Self:
        counts = cls.__new__(cls)
        counts._frozen = view
        return counts

    @classmethod
    def from_matrix(cls, matrix: Sized, classes: Iterable[Label] | None = None) -> Self:
        """Return the counts of a confusion matrix, with all of an accumulator's metrics.

        Args:
            matrix: A square array, with true classes as rows and predicted ones as columns. Whole
                numbers are numbers of samples, and others are weights.
            classes: The label of each row. By default 0…K-1. A pandas frame whose index and
                columns name the classes, as from `crosstab`, is read by those names.

        >>> Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"]).recall(None)
        {'cat': 0.75, 'dog': 0.5}
        """
        given = None if classes is None else distinct(classes, "classes")
        matrix, names = _by_name(matrix, given)
        labels = list(range(len(matrix))) if names is None else names
        cells = _read_counts(matrix, "matrix", (len(labels), len(labels)))
        true, pred = np.nonzero(cells)
        batch, values = Batch(Column(true, labels), Column(pred, labels)), cells[true, pred]
        if (values % 1 == 0).all() and values.sum() < 2**62:
            batch.repeats = values.astype(np.int64)
        else:
            batch.weights = read_weights(values, len(values)).exact
        table = LabelledStore(read_settings(labels or None, None, False, True, None, MAX_CLASSES))
        commit(plan_batch(table, batch))
        return cls._of(CountsView(table.snapshot()))

    def _view(self, cells: bool = False) -> CountsView:
        return self._frozen

    @classmethod
    def _pool(cls, snapshots: list[Self]) -> Self:
        return cls._of(pool_views([counts._frozen for counts in snapshots]))

    def __sub__(self, earlier: Self) -> Self:
        """Return exactly what came between an earlier snapshot of the same stream and this one.

        Refused where these counts cannot contain the earlier ones, as when samples have left a
        window in between, and for faded counts.

        >>> earlier = Counts.from_matrix([[90, 10], [0, 100]])
        >>> later = Counts.from_matrix([[95, 15], [0, 110]])
        >>> (later - earlier).accuracy()
        0.75
        """
        if not isinstance(earlier, Counts):
            raise TypeError(
                f"cannot subtract {type(earlier).__name__} from Counts: "
                "subtract two snapshots, which come from counts()"
            )
        return subtracted(self, earlier, lambda a, b: self._of(subtract(a._frozen, b._frozen)))

    @cached_property
    def _dtype(self) -> type:
        return np.int64 if self._frozen.is_whole() else np.float64

    @cached_property
    def _arrays(self) -> dict[str, Array]:
        return {}

    def _array(self, name: str) -> Array:
        if name not in self._arrays:
            tasks = self._frozen.ordered
            values = tasks.support() if name == "support" else tasks.need(name, f"Counts.{name}")
            self._arrays[name] = np.frombuffer(values.astype(self._dtype).tobytes(), self._dtype)
        return self._arrays[name]

    @property
    def tp(self) -> Array:
        """Each class's true positives, as a read-only array in the order of `classes`.

        Like the other arrays, it holds integers if every count is whole, and else floats.
        """
        return self._array("tp")

    @property
    def fp(self) -> Array:
        """Each class's false positives, in the order of `classes`."""
        return self._array("fp")

    @property
    def fn(self) -> Array:
        """Each class's false negatives, in the order of `classes`."""
        return self._array("fn")

    @property
    def tn(self) -> Array:
        """Each class's true negatives, in the order of `classes`."""
        return self._array("tn")

    @property
    def support(self) -> Array:
        """Each class's samples as truth (tp + fn), in the order of `classes`."""
        return self._array("support")

    @property
    def n(self) -> int:
        """The number of samples counted, whatever their weight."""
        return self._frozen.require_samples("n").n

    @property
    def total_weight(self) -> float:
        """The sum of the samples' weights."""
        return self._frozen.require_samples("total_weight").total_weight()

    @property
    def abstained(self) -> int:
        """The number of samples with no prediction."""
        return self._frozen.require_samples("abstained").abstained

    def _content(self, style: Style) -> Document:
        view, store = self._frozen, self._frozen.store
        if store is None:
            order = style.order(view.all.labels)
            counts = [None if c is None else c[order].tolist() for c in view.all[1:]]
            return {"classes": style.written(view.all.labels), "tasks": counts}
        unused = style.written(view.columns.difference(view.all.labels))
        return {"columns": unused, "state": write_snapshot(store, style)}

    def _write(self, style: Style) -> Document:
        view, store = self._frozen, self._frozen.store
        named = {"positives": view.positives, "stand_in": {view.stand_in} - {None}}
        if store is None:
            labels, *counts = view.all
            tasks = [None if array is None else array.tolist() for array in counts]
            document: Document = {"classes": labels, "tasks": tasks}
            named["background"] = view.background
        else:
            document = {"settings": write_settings(store.settings, style), **self._content(style)}
        document |= {flag: True for flag in _FLAGS if getattr(view, flag)}
        return document | {key: style.written(labels) for key, labels in named.items() if labels}

    def _load(self, document: Document, style: Style) -> None:
        def named(key: str) -> frozenset[Label]:
            return frozenset(style.labels(document, key) if key in document else ())

        if "tasks" in document:
            tasks = Counts(document["classes"], *document["tasks"])._frozen.all
            self._frozen = CountsView(tasks, background=named("background"))
        else:
            state = field(document, "state", dict)
            store = load_snapshot(load_settings(document, style), state, style)
            self._frozen = CountsView(store, named("columns"), next(iter(named("stand_in")), None))
        self._frozen.positives = named("positives")
        for flag in _FLAGS:
            setattr(self._frozen, flag, flag in document)

    def __repr__(self) -> str:
        samples = "hand-built" if self._frozen.store is None else counted(self.n, "sample")
        return f"<Counts: {samples}, {counted(len(self._frozen.members.labels), 'class')}>"


counts_of = Counts._of  # the snapshot that reads a view


def _by_name(matrix: Any, classes: list[Label] | None) -> tuple[Sized, list[Label] | None]:
    """Line up a pandas frame's rows and columns, if they have names in common, and name them."""
    if library(matrix) != "pandas" or matrix.ndim != 2:
        return matrix, classes
    rows, columns = distinct(matrix.index, "the index"), distinct(matrix.columns, "the columns")
    if set(rows).isdisjoint(columns):
        return matrix, classes
    names = list(dict.fromkeys(rows + columns))
    if classes is not None and set(classes) >= set(names):
        names = classes
    lined_up = matrix.set_axis(rows).set_axis(columns, axis=1)
    return lined_up.reindex(index=names, columns=names, fill_value=0), classes or names


def _read_counts(values: object, name: str, shape: tuple[int, ...]) -> Floats:
    try:
        counts = as_array(values).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be an array of numbers, of shape {shape}") from None
    if counts.shape != shape and (counts.size or shape[0]):
        raise ValueError(f"{name} has shape {counts.shape}, but {shape[0]} classes need {shape}")
    bad = ~((counts >= 0) & (counts <= 2**63))
    if bad.any():
        raise ValueError(f"{name} holds {counts[bad][0]}, but counts run from 0 to 2**63")
    return counts.reshape(shape)
