"""Confusion counts as a `Family`."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TypeVar, cast

import numpy as np

from streamavg._core.vocabulary import BLANK
from streamavg._display.report import GroupReport
from streamavg._families.labels.cells import LabelCells
from streamavg._families.labels.counts import Counts, counts_of
from streamavg._families.labels.formulas import F1, BinaryCounts, read_zero_division
from streamavg._families.labels.labelled_store import LabelledStore
from streamavg._families.labels.reads import view_of
from streamavg._families.labels.report import AllClasses, OneClass, never_true
from streamavg._families.labels.states import ConfusionStore, FadingState, LastState, PlainState
from streamavg._families.labels.view import CountsView
from streamavg._inputs.batch import Batch, read_batch
from streamavg._inputs.decisions import read_scores
from streamavg._inputs.labels import Label, plain
from streamavg._inputs.settings import Settings
from streamavg._inputs.twins import recounting
from streamavg._state.general import general_state
from streamavg._state.protocols import Family, State
from streamavg._state.snapshot import bare_sum

_T = TypeVar("_T")
_COMPILED: dict[str | None, Callable[[Settings], State]] = {
    None: PlainState,
    "last": LastState,
    "fading": FadingState,
}


class Confusion(Family):
    kind = "accumulator"
    predicts_labels = takes_repeats = True

    def read_sample(
        self, y_true: object, y_pred: object, w: float = 1, *, t: object = None
    ) -> tuple[object, object, object, object]:
        return y_true, y_pred, w, t

    def read_batch(
        self,
        settings: Settings,
        /,
        y_true: object,
        y_pred: object,
        w: object = None,
        *,
        t: object = None,
        flatten: bool = False,
    ) -> Batch:
        return read_batch(settings, y_true, y_pred, w, t, flatten)

    def read_scores(self, settings: Settings, /, *args: object, **kwargs: object) -> Batch:
        return read_scores(settings, *args, **kwargs)

    def new_store(self, settings: Settings) -> ConfusionStore:
        return ConfusionStore(settings)

    def new_state(self, settings: Settings) -> State:
        compiled = _COMPILED.get(settings.window_type)
        return general_state(self, settings) if compiled is None else compiled(settings)

    def new_cells(self, settings: Settings) -> LabelCells:
        return LabelCells(settings)

    def count_classes(self, cells: LabelCells) -> int:
        return len(cells.labels()) - 1

    def as_part(self, part: _T) -> _T:
        cast(LabelledStore, part).is_part = True
        return part

    def classes(self, store: ConfusionStore) -> list[Label]:
        return store.snapshot(False).classes()

    def total_weight(self, store: ConfusionStore) -> float:
        return store.total_weight()

    def snapshot(self, store: ConfusionStore, columns: frozenset[Label]) -> Counts:
        return counts_of(CountsView.of_live(store, columns))

    def check_truth(self, store: ConfusionStore, y_true: object, w: object) -> None:
        store.plan_one(y_true, None, w)

    def check_prediction(self, store: ConfusionStore, y_pred: object) -> None:
        store.plan_one(set() if store.multilabel else BLANK, y_pred, 1)

    def report_groups(
        self, groups: Mapping[Label, Counts], zero_division: float, pos_label: Label
    ) -> GroupReport:
        fill, advice = read_zero_division(zero_division), None
        if groups and pos_label is not None:
            label = _pooled(groups).positive(pos_label).labels[0]  # refuses a wrong one
            return GroupReport(groups, OneClass(fill, label))
        if groups:
            with suppress(ValueError):  # groups that cannot be pooled, as of "1" and 1, get no note
                advice = never_true(_pooled(groups), F1, "the pooled macro F1", fill)
        return GroupReport(groups, AllClasses(fill), advice)

    def tasks(self, groups: Iterable[tuple[Label, Counts]], pos_label: Label) -> Counts:
        snapshots = dict(groups)
        if not snapshots:
            return Counts([], [], [], [], [])
        _pooled(snapshots).positive(pos_label)  # refuses a wrong one
        tasks = [view_of(counts).task(plain(pos_label))[1:] for counts in snapshots.values()]
        view = CountsView(BinaryCounts(list(snapshots), *np.array(tasks)[:, :, 0].T.copy()))
        view.of_groups = True
        return counts_of(view)


def _pooled(groups: Mapping[Label, Counts]) -> CountsView:
    return view_of(recounting().run(bare_sum, list(groups.values())))
