"""What the reports of scores show, of each class and of each group."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from streamavg._display.report import GroupLayout, Report, number_cells, read_target_names
from streamavg._families.scores import probabilities
from streamavg._families.scores.bounded import mean
from streamavg._families.scores.ranked import micro, of_class
from streamavg._families.scores.view import ScoreView
from streamavg._inputs.labels import Label, brief
from streamavg._state.names import METRICS

COLUMNS = tuple(name for name, row in METRICS.items() if row.needs == "scores" and row.averages)
_SHOWN = 5e-5  # a margin below this cannot change a report's four places by more than one


def report(
    view: ScoreView,
    labels: object = None,
    metrics: Iterable[str] | None = None,
    names: Mapping[Label, str] | Iterable[str] | None = None,
) -> Report:
    chosen, titles = view.select(labels), _read_columns(metrics)
    support = [view.support(label) for label in chosen]
    values = {title: [of_class(view, title, label) for label in chosen] for title in titles}
    covered = set(view.select_averaged(labels))
    kept = [i for i, label in enumerate(chosen) if label in covered]
    weights, averages = [support[i] for i in kept], {}
    if not view.one_column:
        averages = {
            "micro avg": {x: micro(view, x, labels) for x in titles},
            "macro avg": {x: mean([values[x][i] for i in kept]) for x in titles},
            "weighted avg": {x: mean([values[x][i] for i in kept], weights) for x in titles},
        }
    overall, notes = _losses(view), []
    if overall:
        notes.append(
            "Log loss is {log_loss:.4f}, and the Brier score {brier:.4f}.".format(**overall)
        )
    if left_out := [label for label in chosen if label not in covered]:
        notes.append(f"The averages leave out the background: {brief(left_out)}.")
    printed = [x for column in values.values() for x in column]
    printed += [x for row in averages.values() for x in row.values()]
    margin = max((max(x.high - x, x - x.low) for x in printed if not math.isnan(x)), default=0)
    if margin >= _SHOWN:
        notes.append(
            "Some scores share a bin: each exact value is within "
            f"{math.ceil(margin * 1e4) / 1e4:.4f} of the one shown. That is no confidence interval."
        )
    in_order = chosen if labels is not None else list(view.settings.classes or view.classes)
    shown = read_target_names(names, in_order, view.rows)
    return Report(
        [shown.get(label, label) for label in chosen],
        {title: np.array(column) for title, column in (values | {"support": support}).items()},
        {
            key: {title: float(x) for title, x in row.items()} | {"support": math.fsum(weights)}
            for key, row in averages.items()
        },
        overall=overall,
        chosen=labels is not None,
        notes=notes,
    )


def _losses(view: ScoreView) -> dict[str, float]:
    if view.improbable or not view.weight:
        return {}
    return {"log_loss": probabilities.log_loss(view), "brier": probabilities.brier(view)}


def _read_columns(metrics: Iterable[str] | None) -> list[str]:
    titles = list(
        COLUMNS if metrics is None else [metrics] if isinstance(metrics, str) else metrics
    )
    if not titles or not all(title in COLUMNS for title in titles):
        raise ValueError(
            f"the columns of a report of scores are chosen from {brief(COLUMNS)}, not {titles!r}. "
            "For those of labels, call at().report()"
        )
    return titles


class _Snapshot(Protocol):
    @property
    def n(self) -> int: ...

    def _view(self) -> ScoreView: ...


@dataclass(frozen=True)
class GroupScores(GroupLayout):
    """Each group's ROC AUC and average precision: of one class or, for None, the macro averages."""

    label: Label
    ranked_by = "ROC AUC"

    @property
    def header(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*COLUMNS, "samples") if self.label is None else (*COLUMNS, "support", "samples")

    def _values(self, snapshot: _Snapshot) -> list[float]:
        labels = None if self.label is None else [self.label]
        return [float(getattr(snapshot, title)("macro", labels=labels)) for title in COLUMNS]

    def score(self, snapshot: _Snapshot) -> float:
        return self._values(snapshot)[0]

    def cells(self, snapshot: _Snapshot) -> list[str]:
        support = [] if self.label is None else [snapshot._view().support(self.label)]
        return number_cells(*self._values(snapshot), sizes=[*support, snapshot.n])

    def details(self, snapshot: _Snapshot) -> dict[str, object]:
        if self.label is None:
            return report(snapshot._view()).to_dict()
        row: dict[str, object] = dict(zip(COLUMNS, self._values(snapshot), strict=True))
        return row | {"support": snapshot._view().support(self.label)}
