"""The `Cells` of the scores family."""

from collections.abc import Sequence
from typing import Self, cast

from streamavg._core.commit import Plan
from streamavg._families.scores.cells import codec, merging
from streamavg._families.scores.cells.logs import BlockReader, CellLogs
from streamavg._families.scores.cells.values import cell_values
from streamavg._families.scores.settings import ScoreSettings
from streamavg._families.scores.stores import ScoreStore
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.labels import Label, refuse_twins
from streamavg._state.protocols import Read, Store
from streamavg._storage.document import Document, Style


class _Vocabulary(BlockReader, ScoreStore):
    __slots__ = ()


class ScoreCells(CellLogs):
    __slots__ = ()

    def __init__(self, settings: ScoreSettings) -> None:
        super().__init__(_Vocabulary(settings), ScoreStore)

    def plan(self, batch: Batch, cells: Ints) -> Plan:
        return self.plan_checked(self.vocabulary.plan(batch), cells) if len(batch) else Plan()

    def plan_merge(self, other: Self, mapping: Ints) -> Plan:
        return merging.plan_merge(self, other, mapping)

    def plan_store(self, store: Store, cell: int) -> Plan:
        return merging.plan_store(self, cast(ScoreStore, store), cell)

    def store(self, cells: Ints) -> ScoreStore:
        store = super().store(cells)
        if len(cells) > 1 and store.settings.classes is None:
            refuse_twins(labels := store.classes(), labels)  # which stored groups may hold
        return store

    def values(
        self, reads: Sequence[Read], cells: Ints, columns: frozenset[Label]
    ) -> list[Floats | None]:
        return cell_values(self, reads, cells)

    def write(self, count: int, style: Style) -> Document:
        return codec.write_cells(self, count, style)

    def load(self, document: Document, count: int, style: Style) -> None:
        codec.load_cells(self, document, count, style)
