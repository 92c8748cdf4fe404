"""Scores as a `Family`."""

from collections.abc import Mapping

from streamavg._display.report import GroupReport
from streamavg._families.scores.batches import read_batch
from streamavg._families.scores.cells.store import ScoreCells
from streamavg._families.scores.counts import ScoreCounts, score_view_of, snapshot_of
from streamavg._families.scores.forms import ScoreForms
from streamavg._families.scores.report import GroupScores
from streamavg._families.scores.samples import may_be_indicators
from streamavg._families.scores.settings import (
    ScoreSettings,
    load_score_settings,
    write_score_settings,
)
from streamavg._families.scores.stores import LastScores, ScoreStore, WholeStream
from streamavg._inputs.batch import Batch
from streamavg._inputs.labels import Label
from streamavg._state.general import general_state
from streamavg._state.protocols import Family, State
from streamavg._state.snapshot import bare_sum
from streamavg._storage.document import Document, Style

_COMPILED: dict[str | None, type[WholeStream]] = {None: WholeStream, "last": LastScores}


class Scores(Family):
    kind = "scores"

    def read_sample(
        self, y_true: object, score: object, w: float = 1, *, t: object = None
    ) -> tuple[object, object, object, object]:
        return y_true, score, w, t

    def read_batch(
        self,
        settings: ScoreSettings,
        /,
        y_true: object,
        scores: object,
        w: object = None,
        *,
        classes: object = None,
        axis: object = None,
        t: object = None,
    ) -> Batch:
        return read_batch(settings, y_true, scores, w, classes, axis, t)

    def new_store(self, settings: ScoreSettings) -> ScoreStore:
        return ScoreStore(settings, settings.window_type == "fading")

    def new_state(self, settings: ScoreSettings) -> State:
        compiled = _COMPILED.get(settings.window_type)
        return general_state(self, settings) if compiled is None else compiled(settings)

    def new_cells(self, settings: ScoreSettings) -> ScoreCells:
        return ScoreCells(settings)

    def snapshot(self, store: ScoreStore, columns: frozenset[Label]) -> ScoreCounts:
        return snapshot_of(store)

    def total_weight(self, store: ScoreStore) -> float:
        return store.sums()[0]

    def new_form_check(self, settings: ScoreSettings, truth: Label = None) -> ScoreForms | None:
        return None if settings.multilabel else ScoreForms(settings, truth)

    def check_truth(self, store: ScoreStore, y_true: object, w: object) -> None:
        needs_row = store.settings.multilabel and may_be_indicators(y_true, store.settings)
        store.plan_one(set() if needs_row else y_true, 0.5 if store.one_column else {}, w)

    def check_prediction(self, store: ScoreStore, y_pred: object) -> None:
        store.check_scores(y_pred)

    def write_settings(self, settings: ScoreSettings, style: Style) -> Document:
        return write_score_settings(settings, style)

    def load_settings(self, document: Document, style: Style) -> ScoreSettings:
        return load_score_settings(document, style)

    def report_groups(
        self, groups: Mapping[Label, ScoreCounts], zero_division: float, pos_label: Label
    ) -> GroupReport:
        label, views = None, map(score_view_of, groups.values())
        if groups and (pos_label is not None or any(view.one_column for view in views)):
            label = score_view_of(bare_sum(list(groups.values()))).positive(pos_label)
        return GroupReport(groups, GroupScores(label))
