"""Entities as a `Family`. Its stores, windows and cells are those of labels."""

from collections.abc import Mapping

from streamavg._display.report import GroupReport
from streamavg._families.entities.counts import EntityCounts, as_label_counts, entity_counts_of
from streamavg._families.entities.logits import best_ids
from streamavg._families.entities.settings import (
    EntitySettings,
    load_entity_settings,
    write_entity_settings,
)
from streamavg._families.labels.cells import LabelCells
from streamavg._families.labels.family import Confusion
from streamavg._families.labels.states import ConfusionStore
from streamavg._families.labels.view import CountsView
from streamavg._inputs.batch import Batch, line_up
from streamavg._inputs.labels import Label
from streamavg._state.protocols import Family, State
from streamavg._storage.document import Document, Style

_LABELS = Confusion()


class Entities(Family):
    kind = "entities"

    def read_sample(
        self, y_true: object, y_pred: object, w: float = 1, *, t: object = None
    ) -> tuple[object, object, object, object]:
        return y_true, y_pred, w, t

    def read_batch(
        self,
        settings: EntitySettings,
        /,
        y_true: object,
        y_pred: object,
        w: object = None,
        *,
        t: object = None,
    ) -> Batch:
        true, pred = settings.reader.read(y_true, y_pred)
        given = {"y_true": y_true, "y_pred": y_pred}
        return line_up(settings, true, pred, "y_pred", w, t, given=given)

    def read_scores(
        self,
        settings: EntitySettings,
        /,
        y_true: object,
        scores: object,
        w: object = None,
        classes: object = None,
        threshold: object = None,
        t: object = None,
        axis: object = None,
    ) -> Batch:
        if not (classes is None and threshold is None and axis in (None, -1, 2)):
            raise TypeError(
                "a token's highest score, on the last axis, gives its tag: leave out classes, "
                "threshold and axis"
            )
        true, pred = settings.reader.read(y_true, best_ids(scores, settings.tag_of))
        given = {"y_true": y_true, "scores": scores}
        return line_up(settings, true, pred, "scores", w, t, given=given)

    def new_store(self, settings: EntitySettings) -> ConfusionStore:
        return _LABELS.new_store(settings)

    def new_state(self, settings: EntitySettings) -> State:
        return _LABELS.new_state(settings)

    def new_cells(self, settings: EntitySettings) -> LabelCells:
        return _LABELS.new_cells(settings)

    def count_classes(self, cells: LabelCells) -> int:
        return _LABELS.count_classes(cells)

    def snapshot(self, store: ConfusionStore, columns: frozenset[Label]) -> EntityCounts:
        return entity_counts_of(CountsView(store.snapshot()))

    def write_settings(self, settings: EntitySettings, style: Style) -> Document:
        return write_entity_settings(settings, style)

    def load_settings(self, document: Document, style: Style) -> EntitySettings:
        return load_entity_settings(document, style)

    def report_groups(
        self, groups: Mapping[Label, EntityCounts], zero_division: float, pos_label: Label
    ) -> GroupReport:
        as_labels = {key: as_label_counts(x) for key, x in groups.items()}
        return _LABELS.report_groups(as_labels, zero_division, pos_label)
