"""Counts: an immutable snapshot, or counts that a user already has."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from streamavg._cached import cached_property
from streamavg._confusion.codec import load_counts, write_counts
from streamavg._confusion.formulas import BinaryCounts
from streamavg._confusion.pooling import pool_views
from streamavg._confusion.reads import Reads
from streamavg._confusion.subtraction import subtract
from streamavg._confusion.view import CountsView
from streamavg._core import CountStore, LabelledStore
from streamavg._display.text import counted
from streamavg._inputs.arrays import Array, Floats, as_array, read_weights
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label, distinct
from streamavg._inputs.settings import MAX_CLASSES, read_settings
from streamavg._native.commit import commit
from streamavg._state.document import (
    PICKLE,
    Document,
    Style,
    checking,
    comparing,
    field,
    frame,
    kind_of,
    load_settings,
    write_settings,
)
from streamavg._state.mergeable import Snapshot


class Counts(Reads, Snapshot):
    """One binary task for each class, with every read that an `Accumulator` has.

    >>> counts = Counts(["a", "b"], tp=[1, 10], fp=[1, 90])
    >>> round(counts.precision("macro"), 3), round(counts.precision("micro"), 3)
    (0.3, 0.108)
    """

    _kind = "counts"

    def __init__(
        self, classes: Iterable[Label], tp: Any, fp: Any, fn: Any = None, tn: Any = None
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
    def from_matrix(cls, matrix: Any, classes: Iterable[Label] | None = None) -> Self:
        """The counts of a confusion matrix whose rows are true. Whole numbers count samples."""
        labels = distinct(range(len(matrix)) if classes is None else classes, "classes")
        cells = _read_counts(matrix, "matrix", (len(labels), len(labels)))
        true, pred = np.nonzero(cells)
        batch, values = Batch(Column(true, labels), Column(pred, labels)), cells[true, pred]
        if (values % 1 == 0).all() and values.sum() < 2**62:
            batch.repeats = values.astype(np.int64)
        else:
            batch.weights = read_weights(values, len(values)).exact
        table = LabelledStore(read_settings(labels or None, None, False, True, None, MAX_CLASSES))
        commit(table.plan_columns(batch))
        return cls._of(CountsView(table.snapshot()))

    def _view(self, cells: bool = False) -> CountsView:
        return self._frozen

    @classmethod
    def _pool(cls, snapshots: list[Self]) -> Self:
        return cls._of(pool_views([counts._frozen for counts in snapshots]))

    def __sub__(self, earlier: "Counts") -> Self:
        """Return exactly what came between an earlier snapshot of the same stream and this one.

        Refused where these counts cannot contain the earlier ones, and for faded counts.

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
        return self._of(subtract(self._frozen, earlier._frozen))

    @cached_property
    def _shown_as(self) -> type:
        return np.int64 if self._frozen.is_whole() else np.float64

    @cached_property
    def _arrays(self) -> dict[str, Array]:
        return {}

    def _shown(self, name: str) -> Array:
        if name not in self._arrays:
            tasks = self._frozen.ordered
            values = tasks.support() if name == "support" else tasks.need(name, "this read")
            self._arrays[name] = np.frombuffer(
                values.astype(self._shown_as).tobytes(), self._shown_as
            )
        return self._arrays[name]

    @property
    def tp(self) -> Array:
        """Each class's true positives, in the order of `classes`."""
        return self._shown("tp")

    @property
    def fp(self) -> Array:
        """Each class's false positives."""
        return self._shown("fp")

    @property
    def fn(self) -> Array:
        """Each class's false negatives."""
        return self._shown("fn")

    @property
    def tn(self) -> Array:
        """Each class's true negatives."""
        return self._shown("tn")

    @property
    def support(self) -> Array:
        """The weight of each class as truth."""
        return self._shown("support")

    @property
    def n(self) -> int:
        """The number of samples."""
        return self._frozen.require_samples("n").n

    @property
    def total_weight(self) -> float:
        """The samples' weight."""
        return self._frozen.require_samples("total_weight").total_weight()

    @property
    def abstained(self) -> int:
        """The number of samples with no prediction."""
        return self._frozen.require_samples("abstained").abstained

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Counts):
            return NotImplemented
        style = comparing()
        return self._content(style) == other._content(style)

    def _content(self, style: Style) -> Document:
        view, store = self._frozen, self._frozen.store
        if store is None:
            order = style.order(view.all.labels)
            counts = [None if c is None else c[order].tolist() for c in view.all[1:]]
            return {"classes": style.written(view.all.labels), "tasks": counts}
        if store.is_faded:  # in today's units, without the clock
            table = LabelledStore(store.settings, True)
            commit(table.plan_merge(store))
            store = table.snapshot()  # less the classes that have faded to nothing
        idle = style.written(view.columns.difference(view.all.labels))
        return {"columns": idle, "state": write_counts(store, style, with_seen=store.is_faded)}

    def __getstate__(self) -> Document:
        return frame(self._kind, self._write)

    def _write(self, style: Style) -> Document:
        store = self._frozen.store
        if store is None:
            labels, *counts = self._frozen.all
            tasks = [None if array is None else array.tolist() for array in counts]
            return {"classes": labels, "tasks": tasks}
        return {"settings": write_settings(store.settings, style), **self._content(style)}

    def __setstate__(self, document: Document) -> None:
        kind_of(document)
        with checking():
            if "tasks" in document:
                self._frozen = Counts(document["classes"], *document["tasks"])._frozen
                return
            state = field(document, "state", dict)
            seen = np.array(state["seen"], np.int64) if "seen" in state else None
            store = CountStore(load_settings(document, PICKLE), seen is not None)
            load_counts(store, state, PICKLE, seen)
            self._frozen = CountsView(store, frozenset(PICKLE.labels(document, "columns")))

    def __repr__(self) -> str:
        samples = "hand-built" if self._frozen.store is None else counted(self.n, "sample")
        return f"<Counts: {samples}, {counted(len(self._frozen.members.labels), 'class')}>"


def _read_counts(values: Any, name: str, shape: tuple[int, ...]) -> Floats:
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
