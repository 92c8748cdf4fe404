"""The stores of a comparison: one with many cells, and a plain one, which uses its cell 0."""

from collections.abc import Sequence
from typing import Self, cast

import numpy as np

from streamavg._core.commit import Plan, commit
from streamavg._families.paired.table import TripleTable
from streamavg._families.paired.triples import (
    Predictions,
    Triples,
    condensed,
    load_triples,
    unpacked,
    whole_numbers,
)
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label, sort_order
from streamavg._inputs.settings import Settings
from streamavg._inputs.twins import recounting
from streamavg._state.protocols import Read, Store
from streamavg._storage.document import Document, Style, require

_Both = tuple[Label, Label]  # one sample's baseline and candidate


def _columns(batch: Batch) -> list[Column]:
    return [cast(Column, batch.true), *cast(Predictions, batch.pred)]


def _plan_triples(table: TripleTable, triples: Triples, cells: Ints | None = None) -> Plan:
    columns = [Column(row, triples.classes) for row in triples.rows]
    return table.plan(columns, triples.counts, cells)


def _listed(table: TripleTable, cells: Ints | None = None) -> tuple[Triples, Ints]:
    """The triples of these cells, or of all, and the cell of each. Both are in no order."""
    where, keys, counts = table.listed(cells)
    slots = unpacked(keys)
    occurs = np.bincount(slots.ravel(), minlength=1) > 0
    occurs[0] = False  # an abstention is no class, and gets the position -1
    positions = occurs.cumsum() - 1
    return Triples(table.labels_of(occurs.nonzero()[0]), positions[slots], counts), where


def _load_triples(settings: Settings, document: Document, style: Style) -> Triples:
    triples = load_triples(document, style)
    require(settings.ignore.isdisjoint(triples.classes), "a class is ignored")
    return triples


class PairedStore:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.table = settings, TripleTable(settings)

    @property
    def n(self) -> int:
        return self.table.n

    def plan_one(self, y_true: object, y_pred: object, w: object) -> Plan:
        return self.table.plan_one(0, y_true, *cast(_Both, y_pred))

    def plan(self, batch: Batch) -> Plan:
        if (fewer := condensed(_columns(batch))) is not None:
            try:
                return self.table.plan(*fewer)
            except (TypeError, ValueError):
                pass  # the whole batch raises the same, and can name the row
        return self.table.plan(_columns(batch), rows=batch.rows)

    def plan_merge(self, other: Self) -> Plan:
        return self.plan_triples(_listed(other.table)[0])

    def plan_subtract(self, other: Self) -> None:
        return None

    def plan_triples(self, triples: Triples) -> Plan:
        return _plan_triples(self.table, triples)

    def classes(self) -> list[Label]:
        """Those of the truth and of both models, in no order."""
        return self.table.classes()

    def triples(self) -> Triples:
        """The counts, in an order that does not depend on how they came."""
        triples = _listed(self.table)[0]
        return triples.ordered(sort_order(triples.classes))[0]

    def copy(self) -> Self:
        result = type(self).__new__(type(self))
        result.settings, result.table = self.settings, self.table.copy()
        return result

    def write(self, style: Style) -> Document:
        return _listed(self.table)[0].write(style)

    def load(self, document: Document, style: Style) -> None:
        triples = _load_triples(self.settings, document, style)
        commit(self.plan_triples(triples))
        require(self.table.size == len(triples.counts), "a triple is repeated")


class PairedCells:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.table = settings, TripleTable(settings, has_groups=True)

    def plan_one(self, cell: int, y_true: object, y_pred: object, w: object) -> Plan:
        return self.table.plan_one(cell, y_true, *cast(_Both, y_pred))

    def plan(self, batch: Batch, cells: Ints) -> Plan:
        return self.table.plan(_columns(batch), None, cells, batch.rows)

    def plan_merge(self, other: Self, mapping: Ints) -> Plan:
        triples, cells = _listed(other.table, np.flatnonzero(mapping >= 0))
        return _plan_triples(self.table, triples, mapping[cells])

    def plan_store(self, store: Store, cell: int) -> Plan:
        triples, cells = _listed(cast(PairedStore, store).table)
        return _plan_triples(self.table, triples, cells + cell)

    def sizes(self, cells: Ints) -> Ints:
        return self.table.sizes(cells)

    def store(self, cells: Ints) -> PairedStore:
        result = PairedStore(self.settings)
        commit(recounting().run(result.plan_triples, _listed(self.table, cells)[0]))
        return result

    def values(
        self, reads: Sequence[Read], cells: Ints, columns: frozenset[Label]
    ) -> list[Floats | None]:
        return [None] * len(reads)  # a comparison has no metrics by name

    def write(self, count: int, style: Style) -> Document:
        triples, cells = _listed(self.table, np.arange(count))
        return triples.write(style, cells)

    def load(self, document: Document, count: int, style: Style) -> None:
        triples = _load_triples(self.settings, document, style)
        cells = whole_numbers(document, "cell")
        require(len(cells) == len(triples.counts), "the triples' lengths differ")
        require(((cells >= 0) & (cells < count)).all(), "a cell is out of range")
        commit(_plan_triples(self.table, triples, cells))
        require(self.table.size == len(triples.counts), "a triple is repeated")
