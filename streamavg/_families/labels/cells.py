"""Confusion counts as `Cells`, for groups and folds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamavg._core.commit import Plan
from streamavg._families.labels import cell_codec
from streamavg._families.labels.arithmetic import Factors, Read, factors_of
from streamavg._families.labels.cell_loops import count_triples, read_cells
from streamavg._families.labels.cell_table import CellTable
from streamavg._families.labels.formulas import RATIOS, RECALL
from streamavg._families.labels.states import ConfusionStore
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label, plain, refuse_twins
from streamavg._inputs.multilabel import Indicators
from streamavg._state import protocols
from streamavg._storage.document import Document, Style

_LARGE = 8192  # rows, from which condensing a batch saves more than it costs
_OF_THE_STREAM = ("accuracy", "balanced_accuracy", "mcc", "kappa")
_CODE_TYPES = (np.uint8, np.int32, np.int64)


class LabelCells(CellTable):
    __slots__ = ()

    def plan(self, batch: Batch, cells: Ints) -> Plan:
        if (condensed := _condensed(batch, cells)) is not None:
            try:
                return self.plan_columns(*condensed)
            except (TypeError, ValueError):
                pass  # the whole batch raises the same, and can name the row
        if isinstance(batch.true, Indicators):
            batch = replace(batch, true=batch.true.listed())
        if isinstance(batch.pred, Indicators):
            batch = replace(batch, pred=batch.pred.listed())
        return self.plan_columns(batch, cells)

    def store(self, cells: Ints) -> ConfusionStore:
        store = ConfusionStore(self.settings)
        self.fill_store(store, cells)
        if len(labels := store.classes()) > self.settings.max_classes:  # a sum of groups
            store = ConfusionStore(replace(self.settings, max_classes=len(labels)))
            self.fill_store(store, cells)
        if len(set(map(type, labels))) > 1 and self.settings.classes is None:
            refuse_twins(labels, set(labels))  # which stored groups may hold
        return store

    def values(
        self, reads: Sequence[protocols.Read], cells: Ints, columns: frozenset[Label]
    ) -> list[Floats | None]:
        compiled = {
            read.name.text: found for read in reads if (found := self._compiled(read)) is not None
        }
        weights, *rows = read_cells(self, cells, list(compiled.values()))
        n, abstained, _ = self.sample_counts(cells).astype(float)
        known = dict(zip(compiled, rows, strict=True), n=n, abstained=abstained)
        known["total_weight"] = weights
        return [known.get(read.name.text) for read in reads]

    def _compiled(self, read: protocols.Read) -> tuple[int, Factors, float, int] | None:
        method, average = read.name.metric.method, read.name.average
        if method in _OF_THE_STREAM and (method == "accuracy" or not self.settings.multilabel):
            return int(Read[method.upper()]), factors_of(RECALL), 0.0, 0
        if method not in RATIOS or average is None or average == "samples":
            return None
        labels, positive = self.labels(), plain(read.pos_label)
        slot = labels.index(positive) if average == "binary" and positive in labels else 0
        return int(Read[average.upper()]), factors_of(RATIOS[method]), read.zero_division, slot

    def write(self, count: int, style: Style) -> Document:
        return cell_codec.write_cells(self, count, style)

    def load(self, document: Document, count: int, style: Style) -> None:
        cell_codec.load_cells(self, document, count, style)


def _condensed(batch: Batch, cells: Ints) -> tuple[Batch, Ints] | None:
    """A large batch of few classes as its distinct rows, with how often each came."""
    true, pred = batch.true, batch.pred
    is_plain = batch.weights is None and batch.repeats is None
    if not (is_plain and _LARGE <= len(cells) < 2**32):
        return None
    if not (isinstance(true, Column) and true.starts is None):
        return None
    kind = np.result_type(true.values, pred.values)
    kind = kind if kind in _CODE_TYPES else np.dtype(np.int64)
    a, b = (np.ascontiguousarray(side.values, kind) for side in (true, pred))
    cells = np.ascontiguousarray(cells)
    cell_span = int(cells.max()) + 1
    for step in (len(a) // 1024 | 1, 1):  # the range that a sample suggests, then the true one
        low = int(min(a[::step].min(), b[::step].min()))
        span = int(max(a[::step].max(), b[::step].max())) - low + 1
        if cell_span * span * span > 2 * len(a):
            return None
        if (rows := count_triples(cells, a, b, cell_span, low, span)) is not None:
            sides = Column(rows[1], true.labels), Column(rows[2], pred.labels)
            return Batch(*sides, repeats=rows[3]), rows[0]
    return None  # another thread is writing to the arrays
