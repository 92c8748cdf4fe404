"""Counts: an immutable snapshot, or counts that a user already has."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np

from streamavg._arrays import Array, Floats, as_array, read_weights
from streamavg._batch import Batch
from streamavg._columns import Column
from streamavg._core import Table, Tally
from streamavg._document import (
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
from streamavg._formulas import Tasks
from streamavg._labels import Label, distinct
from streamavg._pooling import pool_sheets
from streamavg._reads import Reads
from streamavg._settings import MAX_CLASSES, read_settings
from streamavg._sheet import Sheet
from streamavg._state_codec import load_tally, write_tally
from streamavg._text import counted


class Counts(Reads):
    """One binary task for each class, with every read that an `Accumulator` has.

    >>> counts = Counts(["a", "b"], tp=[1, 10], fp=[1, 90])
    >>> round(counts.precision("macro"), 3), round(counts.precision("micro"), 3)
    (0.3, 0.108)
    """

    def __init__(
        self, classes: Iterable[Label], tp: Any, fp: Any, fn: Any = None, tn: Any = None
    ) -> None:
        labels = distinct(classes, "classes")
        shape = (len(labels),)
        self._view = Sheet(
            Tasks(
                labels,
                _read_counts(tp, "tp", shape),
                _read_counts(fp, "fp", shape),
                None if fn is None else _read_counts(fn, "fn", shape),
                None if tn is None else _read_counts(tn, "tn", shape),
            )
        )

    @classmethod
    def _of(cls, sheet: Sheet) -> Self:
        counts = cls.__new__(cls)
        counts._view = sheet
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
            batch.weights = read_weights(values, len(values))
        table = Table(read_settings(labels or None, None, False, True, None, MAX_CLASSES))
        table.plan(batch)()
        return cls._of(Sheet(table.snapshot()))

    def _sheet(self, cells: bool = False) -> Sheet:
        return self._view

    def counts(self) -> Self:
        """This snapshot itself, so that code can take an `Accumulator` or a `Counts`."""
        return self

    @cached_property
    def _shown_as(self) -> type:
        return np.int64 if self._view.is_whole() else np.float64

    @cached_property
    def _arrays(self) -> dict[str, Array]:
        return {}

    def _shown(self, name: str) -> Array:
        if name not in self._arrays:
            tasks = self._view.ordered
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
        return self._view.stream("n").n

    @property
    def total_weight(self) -> float:
        """The samples' weight."""
        return self._view.stream("total_weight").total_weight()

    @property
    def abstained(self) -> int:
        """The number of samples with no prediction."""
        return self._view.stream("abstained").abstained

    def __add__(self, other: "Counts") -> "Counts":
        return pool([self, other]) if isinstance(other, Counts) else NotImplemented

    def __radd__(self, other: int) -> "Counts":
        return self if type(other) is int and other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Counts):
            return NotImplemented
        style = comparing()
        return self._content(style) == other._content(style)

    def _content(self, style: Style) -> Document:
        sheet, tally = self._view, self._view.tally
        if tally is None:
            order = style.order(sheet.all.labels)
            counts = [None if c is None else c[order].tolist() for c in sheet.all[1:]]
            return {"classes": style.written(sheet.all.labels), "tasks": counts}
        if tally.is_real:  # in today's units, without the clock
            table = Table(tally.settings, True)
            table.plan_merge(tally)()
            tally = table.snapshot()  # less the classes that have faded to nothing
        idle = style.written(sheet.columns.difference(sheet.all.labels))
        return {"columns": idle, "state": write_tally(tally, style, with_seen=tally.is_real)}

    def __getstate__(self) -> Document:
        tally = self._view.tally
        if tally is None:
            labels, *counts = self._view.all
            tasks = [None if array is None else array.tolist() for array in counts]
            return frame("counts", {"classes": labels, "tasks": tasks})
        settings = write_settings(tally.settings, PICKLE)
        return frame("counts", {"settings": settings, **self._content(PICKLE)})

    def __setstate__(self, document: Document) -> None:
        kind_of(document)
        with checking():
            if "tasks" in document:
                self._view = Counts(document["classes"], *document["tasks"])._view
                return
            state = field(document, "state", dict)
            seen = np.array(state["seen"], np.int64) if "seen" in state else None
            tally = Tally(load_settings(document, PICKLE), seen is not None)
            load_tally(tally, state, PICKLE, seen)
            self._view = Sheet(tally, frozenset(PICKLE.labels(document, "columns")))

    def __repr__(self) -> str:
        samples = "hand-built" if self._view.tally is None else counted(self.n, "sample")
        return f"<Counts: {samples}, {counted(len(self._view.members.labels), 'class')}>"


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


def pool(snapshots: list[Counts]) -> Counts:
    """The sum of one or more snapshots, by label."""
    return Counts._of(pool_sheets([counts._view for counts in snapshots]))
