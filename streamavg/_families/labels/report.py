"""What the reports of confusion counts show, of each class and of each group."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from streamavg._display.report import (
    Advice,
    GroupLayout,
    Report,
    lead_column,
    number_cells,
    read_target_names,
)
from streamavg._display.text import counted, few_names, name
from streamavg._families.labels.formulas import (
    F1,
    PRECISION,
    RATIOS,
    RECALL,
    Ratio,
    averaged,
    total,
)
from streamavg._families.labels.view import CountsView
from streamavg._inputs.labels import Label, in_order, quoted

_COLUMNS = {"precision": PRECISION, "recall": RECALL, "f1-score": F1}
_NOTABLE = 0.01  # how far classes that are never true must lower a macro average to get a note


class _Viewed(Protocol):
    def _view(self) -> CountsView: ...


def report(
    view: CountsView,
    zero_division: float,
    labels: Iterable[Label] | None = None,
    metrics: Iterable[str] | None = None,
    target_names: object = None,
) -> Report:
    ratios, tasks = _read_columns(metrics), view.select(labels)
    chosen = None if labels is None else tasks.labels
    support = tasks.support("report")
    columns = {title: view.each(ratio, tasks, zero_division) for title, ratio in ratios.items()}
    averages = ["micro", "macro", "weighted"]
    if view.multilabel and chosen is None:
        averages.append("samples")
    summary = {
        f"{average} avg": {
            title: view.average(ratio, average, chosen, zero_division)
            for title, ratio in ratios.items()
        }
        | {"support": total(view.select_averaged(chosen).support())}
        for average in averages
    }
    covers_all = chosen is None or set(view.members.labels) <= set(chosen)
    has_accuracy = view.store is not None and not view.multilabel and covers_all
    shown = read_target_names(
        target_names, chosen or list(view.declared) or view.ordered.labels, view.position
    )
    lead, title = lead_column(ratios)
    return Report(
        [shown.get(label, label) for label in tasks.labels] if shown else tasks.labels,
        columns | {"support": support},
        summary,
        overall={"accuracy": view.totals.accuracy()} if has_accuracy else {},
        chosen=chosen is not None,
        abstained=0 if view.store is None else view.store.abstained,
        notes=[*([] if chosen else _left_out(view)), *_excused(view)],
        advice=None if chosen else never_true(view, ratios[lead], f"macro {title}", zero_division),
    )


def _read_columns(metrics: Iterable[str] | None) -> dict[str, Ratio]:
    """The metric under each column's title. F1's title is scikit-learn's."""
    if metrics is None:
        return _COLUMNS
    known, columns = RATIOS | _COLUMNS, {}
    for metric in [metrics] if isinstance(metrics, str) else metrics:
        if metric not in known:
            raise ValueError(
                f"a report's columns are chosen from {', '.join(RATIOS)}, not {quoted(metric)}. "
                "For averages and other metrics by name, call metrics()"
            )
        columns["f1-score" if metric == "f1" else metric] = known[metric]
    if not columns:
        raise ValueError("metrics is empty: leave it out for precision, recall and F1")
    return columns


def _left_out(view: CountsView) -> list[str]:
    """A note on the classes that have a row, and no part in the averages."""
    if len(view.averaged.labels) == len(view.members.labels):
        if view.empty or not view.background:
            return []
        return [f"The background ({few_names(in_order(view.background))}) never occurs."]
    averaged = set(view.averaged.labels)
    names = few_names([label for label in view.ordered.labels if label not in averaged])
    if view.of_groups:
        return [f"The means leave out the groups where the class never occurs ({names})."]
    return [f"The averages leave out the background ({names})."]


def _excused(view: CountsView) -> list[str]:
    """A note, if ignoring a class hides the false positives that its samples would have been."""
    if view.store is None or view.multilabel:
        return []
    count, ignore = view.store.excused, in_order(view.store.settings.ignore)
    if all(isinstance(label, int) and (label < 0 or label == 255) for label in ignore):
        return []  # the usual marks of padding and of void pixels, which are no class
    if count:
        were = "was" if count == 1 else "were"
        finding = f"{counted(count, 'ignored sample')} ({few_names(ignore)}) {were} predicted"
    elif not view.knows_excused and any(type(label) is str for label in ignore):  # no mere padding
        finding = f"Ignored samples ({few_names(ignore)}) may have been predicted"
    else:
        return []
    return [
        f"{finding} as a class, at no cost.",
        "To count that as a mistake, use background= (--background) in place of ignore.",
    ]


def never_true(view: CountsView, ratio: Ratio, title: str, zero_division: float) -> Advice | None:
    """A note, if classes that were only ever predicted lower the macro average notably."""
    tasks = view.averaged
    only_predicted = (tasks.support() == 0) & (tasks.fp > 0)
    if not (only_predicted.any() and tasks.support().any()):
        return None
    values = view.each(ratio, tasks, zero_division)
    macro, without = (averaged(x, None, zero_division) for x in (values, values[~only_predicted]))
    if not round(without - macro, 12) >= _NOTABLE:
        return None
    tasks = view.select_averaged(None)
    rows = np.flatnonzero((tasks.support() == 0) & (tasks.fp > 0))
    labels = [tasks.labels[i] for i in rows[np.argsort(-tasks.fp[rows], kind="stable")].tolist()]
    was, them = ("was", "it") if len(labels) == 1 else ("were", "them")
    way_out = f"To leave {them} out, give the true classes as labels="
    if view.store is not None and not view.multilabel and not view.declared:
        way_out += ', or count with Accumulator(classes, unknown="abstain")'
    return Advice(
        f"{counted(len(labels), 'class')} {was} only ever predicted ({few_names(labels)}). "
        f"Without {them}, {title} is {without:.4f}, not {macro:.4f}.",
        f"{way_out}.",
    )


@dataclass(frozen=True)
class AllClasses(GroupLayout):
    """Each group's macro and micro F1, and its lowest class."""

    zero_division: float
    header = ("macro F1", "micro F1", "classes", "samples", "lowest class (F1)")
    ranked_by = "macro F1"
    words_last = True

    def score(self, snapshot: _Viewed) -> float:
        return snapshot._view().average(F1, "macro", None, self.zero_division)

    def cells(self, snapshot: _Viewed) -> list[str]:
        """The lowest class is the largest of those with the least F1, and then the first shown."""
        view = snapshot._view()
        tasks, lowest = view.select_averaged(None), ""
        if tasks.labels:
            values = F1.of_each(tasks, self.zero_division)
            at = np.lexsort((-tasks.support(), values))[0]
            lowest = f"{name(tasks.labels[at])} ({values[at]:.4f})"
        micro = view.average(F1, "micro", None, self.zero_division)
        sizes = len(tasks.labels), view.require_samples("report").n
        return [*number_cells(self.score(snapshot), micro, sizes=sizes), lowest]

    def details(self, snapshot: _Viewed) -> dict[str, object]:
        return report(snapshot._view(), self.zero_division).to_dict()


@dataclass(frozen=True)
class OneClass(GroupLayout):
    """One class's precision, recall, F1 and support in each group."""

    zero_division: float
    label: Label
    header = (*_COLUMNS, "support")
    ranked_by = "F1"

    def score(self, snapshot: _Viewed) -> float:
        """A group that has never met the class has not failed at it, and so comes last."""
        return F1.pooled(snapshot._view().task(self.label), math.nan)

    def cells(self, snapshot: _Viewed) -> list[str]:
        *values, support = self.details(snapshot).values()
        return number_cells(*values, sizes=[support])

    def details(self, snapshot: _Viewed) -> dict[str, float]:
        view = snapshot._view()
        task = view.task(self.label)
        row = {key: view.each(ratio, task, self.zero_division) for key, ratio in _COLUMNS.items()}
        return {key: values.item() for key, values in (row | {"support": task.support()}).items()}
