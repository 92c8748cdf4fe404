"""The seam for a store with many cells. A row's key, bucket and fold give its cell."""

from collections.abc import Sequence
from typing import Protocol, Self

from streamavg._core.commit import Plan
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.labels import Label
from streamavg._state.names import MetricName
from streamavg._state.protocols import Store
from streamavg._storage.document import Document, Style


class Cells(Protocol):
    """A family's counts by cell, with one vocabulary. It knows nothing of keys, time or folds.

    Cells are numbered from 0, and each is empty until it is counted in. Nothing is ever taken out:
    the owner drops or adds up cells by merging them into a new store under a mapping. What is
    refused, and how a label is spelled, is decided for all the cells together, as by one `Store`.
    """

    def plan_one(self, cell: int, y_true: object, y_pred: object, w: object) -> Plan:
        """Plan to count a sample."""

    def plan(self, batch: Batch, cells: Ints) -> Plan:
        """Plan to count each row of a batch in its cell."""

    def plan_merge(self, other: Self, mapping: Ints) -> Plan:
        """Plan to add the other's cell i to the cell `mapping[i]`, or nowhere for -1.

        The other's cells past the end of `mapping` are left out. It will not change meanwhile.
        """

    def plan_store(self, store: Store, cell: int) -> Plan:
        """Plan to add one of the family's plain stores to a cell."""

    def sizes(self, cells: Ints) -> Ints:
        """The number of samples in each of these cells."""

    def store(self, cells: Ints) -> Store:
        """A new plain store with the sum of these cells, in time that grows only with them."""

    def values(
        self,
        name: MetricName,
        cells: Ints,
        pos_label: Label,
        zero_division: float,
        columns: frozenset[Label],
    ) -> Floats | None:
        """A metric of each of these cells, as its snapshot would give it, or None if that is slow.

        The name has a meaning for the cells' total. A `_binary` name comes with its `pos_label`,
        which a cell may lack. The owner asks the cells' snapshots in place of None.
        """

    def write(self, count: int, style: Style) -> Document:
        """The first `count` cells, by column. Equal counts give equal documents."""

    def load(self, document: Document, count: int, style: Style) -> None:
        """Fill an empty store. Raises ValueError for numbers that no stream could have left."""


def each_cell(cells: Cells, numbers: Ints) -> Sequence[Store]:
    """A plain store for each of these cells."""
    return [cells.store(numbers[i : i + 1]) for i in range(len(numbers))]
