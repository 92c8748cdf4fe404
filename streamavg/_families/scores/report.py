"""What the reports of scores show, of each class and of each group."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamavg._display.report import GroupLayout, Report, number_cells, read_target_names
from streamavg._families.scores import probabilities, ranking
from streamavg._families.scores.bounded import mean
from streamavg._families.scores.view import ScoreView
from streamavg._inputs.labels import Label, brief
from streamavg._state.names import METRICS

COLUMNS = tuple(name for name, row in METRICS.items() if row.needs == "scores" and row.averages)
_SHOWN = 5e-5  # a margin below this cannot change a report's four places by more than one


def report(
    view: ScoreView, labels: Any = None, metrics: Iterable[str] | None = None, names: Any = None
) -> Report:
    chosen, titles = view.select(labels), _read_columns(metrics)
    support = [view.support(label) for label in chosen]
    values = {title: [ranking.of_class(view, title, label) for label in chosen] for title in titles}
    averages = {
        "micro avg": {x: ranking.averaged(view, x, "micro", labels, None) for x in titles},
        "macro avg": {x: mean(values[x]) for x in titles},
        "weighted avg": {x: mean(values[x], support) for x in titles},
    }
    averages = {} if view.one_column else averages
    overall, notes = _losses(view), []
    if overall:
        notes.append(
            "Log loss is {log_loss:.4f}, and the Brier score {brier:.4f}.".format(**overall)
        )
    printed = [x for column in values.values() for x in column]
    printed += [x for row in averages.values() for x in row.values()]
    margin = max((max(x.high - x, x - x.low) for x in printed if not math.isnan(x)), default=0)
    if margin >= _SHOWN:
        notes.append(
            "Some scores share a bin: each exact value is within "
            f"{math.ceil(margin * 1e4) / 1e4:.4f} of the one shown. A higher max_bins narrows that."
        )
    in_order = chosen if labels is not None else list(view.settings.classes or view.classes)
    shown = read_target_names(names, in_order, view.rows)
    return Report(
        [shown.get(label, label) for label in chosen],
        {title: np.array(column) for title, column in (values | {"support": support}).items()},
        {
            key: {title: float(x) for title, x in row.items()} | {"support": math.fsum(support)}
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


@dataclass(frozen=True)
class GroupScores(GroupLayout):
    """Each group's ROC AUC and average precision: of one class or, for None, the macro averages."""

    label: Label
    ranked_by = "ROC AUC"

    @property
    def header(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*COLUMNS, "samples") if self.label is None else (*COLUMNS, "support", "samples")

    def _values(self, snapshot: Any) -> list[float]:
        labels = None if self.label is None else [self.label]
        return [float(getattr(snapshot, title)("macro", labels=labels)) for title in COLUMNS]

    def score(self, snapshot: Any) -> float:
        return self._values(snapshot)[0]

    def cells(self, snapshot: Any) -> list[str]:
        support = [] if self.label is None else [snapshot._view().support(self.label)]
        return number_cells(*self._values(snapshot), sizes=[*support, snapshot.n])

    def details(self, snapshot: Any) -> dict[str, Any]:
        if self.label is None:
            return report(snapshot._view()).to_dict()
        row = dict(zip(COLUMNS, self._values(snapshot), strict=True))
        return row | {"support": snapshot._view().support(self.label)}
