"""Precision, recall and F1 of each class or group, and their averages, as one table."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from streamavg._confusion.formulas import F1, PRECISION, RECALL, total
from streamavg._confusion.view import CountsView
from streamavg._display.page import Page, Printed
from streamavg._display.text import amount, counted, name
from streamavg._inputs.labels import Label

_COLUMNS = {"precision": PRECISION, "recall": RECALL, "f1-score": F1}
_SUMMARY_KEYS = ("accuracy", "micro avg", "macro avg", "weighted avg", "samples avg")
_MOST_ROWS = 50  # a longer table is cut to its lowest rows and its largest
_LOWEST, _LARGEST = 15, 10
_NAME_CELLS = 40
_GROUP_COLUMNS = ("macro F1", "micro F1", "classes", "samples", "lowest class (F1)")


def unique_names(labels: list[Label], taken: tuple[str, ...] = ()) -> list[str]:
    """Each label as text, with " (class)" added where another key has that text already."""
    names, seen = [], set(taken)
    for label in labels:
        text = str(label)
        while text in seen:
            text += " (class)"
        names.append(text)
        seen.add(text)
    return names


def _row(key: str, values: Sequence[float], *amounts: float) -> list[str]:
    return [name(key, _NAME_CELLS), *(f"{value:.4f}" for value in values), *map(amount, amounts)]


def _telling(scores: Any, sizes: Any) -> tuple[list[int], list[int]]:
    """The rows of lowest score, larger first among equals, and the largest of the others."""
    lowest_first = np.lexsort((-sizes, scores))
    rest = lowest_first[_LOWEST:]
    largest = rest[np.argsort(-sizes[rest], kind="stable")[:_LARGEST]]
    return lowest_first[:_LOWEST].tolist(), largest.tolist()


def _cut_note(count: int, rows: str, score: str) -> str:
    return (
        f"Showing {_LOWEST + _LARGEST} of {count:,} {rows}: the {_LOWEST} of lowest {score}, "
        f"then the {_LARGEST} largest of the rest."
    )


class Report(Printed):
    """The result of `report()`. It prints as a table, cut to 25 classes if there are over 50."""

    def __init__(self, view: CountsView, labels: Any, zero_division: float) -> None:
        tasks = view.select(labels)
        chosen = None if labels is None else tasks.labels
        support = tasks.support("report")
        self._labels, self._chosen = tasks.labels, labels is not None
        self._columns = {
            column: view.each(ratio, tasks, zero_division) for column, ratio in _COLUMNS.items()
        } | {"support": support}
        averages = ["micro", "macro", "weighted"]
        if view.multilabel and labels is None:
            averages.append("samples")
        self._averages = {
            f"{average} avg": {
                column: view.average(ratio, average, chosen, zero_division)
                for column, ratio in _COLUMNS.items()
            }
            | {"support": total(support)}
            for average in averages
        }
        self._accuracy = None
        covers_all = labels is None or set(view.members.labels) <= set(tasks.labels)
        if view.store is not None and not view.multilabel and covers_all:
            self._accuracy = view.totals.accuracy()
        self._abstained = 0 if view.store is None else view.store.abstained

    def to_dict(self) -> dict[str, Any]:
        """The keys and values of scikit-learn's `classification_report(output_dict=True)`."""
        rows = zip(*(column.tolist() for column in self._columns.values()), strict=True)
        result: dict[str, Any] = {
            key: dict(zip(self._columns, row, strict=True))
            for key, row in zip(unique_names(self._labels, _SUMMARY_KEYS), rows, strict=True)
        }
        if self._accuracy is not None:
            result["accuracy"] = self._accuracy
        return result | {key: dict(row) for key, row in self._averages.items()}

    def _page(self) -> Page:
        count, notes = len(self._labels), []
        *metrics, support = self._columns.values()
        runs: Sequence[Sequence[int]] = [range(count)]
        if count > _MOST_ROWS and not self._chosen:
            runs = _telling(self._columns["f1-score"], support)
            notes = [_cut_note(count, "classes", "F1"), "The averages cover all of them."]
        if self._abstained:
            notes.append(f"{counted(self._abstained, 'sample')} had no prediction.")
        sections = []
        for run in runs:
            keys = unique_names([self._labels[i] for i in run], _SUMMARY_KEYS)
            sections.append(
                [
                    _row(key, [column[i] for column in metrics], support[i])
                    for key, i in zip(keys, run, strict=True)
                ]
            )
        summary = [
            _row(key, [row[column] for column in _COLUMNS], row["support"])
            for key, row in self._averages.items()
        ]
        return Page((), ["", *self._columns], [*sections, summary], notes)


class GroupReport(Printed):
    """The result of `Grouped.report()`: a row for each group, lowest macro-F1 first."""

    def __init__(self, views: dict[Label, CountsView], zero_division: float) -> None:
        self._zero_division = zero_division
        rows = [
            (key, view, view.average(F1, "macro", None, zero_division))
            for key, view in views.items()
        ]
        self._rows = sorted(rows, key=lambda row: math.inf if math.isnan(row[2]) else row[2])

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Each group's `Report.to_dict()`, under its key as text."""
        keys = unique_names(self._keys())
        return {
            key: Report(view, None, self._zero_division).to_dict()
            for key, (_, view, _) in zip(keys, self._rows, strict=True)
        }

    def _page(self) -> Page:
        count, notes = len(self._rows), []
        if not count:
            return Page(["There are no groups."])
        samples = np.array([view.require_samples("report").n for _, view, _ in self._rows])
        runs: Sequence[Sequence[int]] = [range(count)]
        if count > _MOST_ROWS:
            runs = _telling(np.array([score for _, _, score in self._rows]), samples)
            notes = [_cut_note(count, "groups", "macro F1")]
        shown = [[self._rows[i] for i in run] for run in runs]
        sections = [[self._cells(str(key), view) for key, view, _ in run] for run in shown]
        return Page((), ["group", *_GROUP_COLUMNS], sections, notes, words_last=True)

    def _keys(self) -> list[Label]:
        """The groups' keys, lowest score first."""
        return [key for key, _, _ in self._rows]

    def _full_page(self, title: str, names: Mapping[Label, str], pooled: Any) -> Page:
        """The command's table: every group, in the order of `names`, then the `pooled` snapshot."""
        views = {key: view for key, view, _ in self._rows}
        rows = [self._cells(text, views[key], 54) for key, text in names.items()]
        sections = [rows, [self._cells("pooled", pooled._view())]]
        return Page((), [title, *_GROUP_COLUMNS], sections, words_last=True)

    def _cells(self, text: str, view: CountsView, most: int = _NAME_CELLS) -> list[str]:
        averages = [view.average(F1, how, None, self._zero_division) for how in ("macro", "micro")]
        tasks, lowest = view.ordered, ""
        if tasks.labels:
            values = view.each(F1, tasks, self._zero_division)
            worst = np.lexsort((-tasks.support(), values))[0]
            lowest = f"{name(tasks.labels[worst])} ({values[worst]:.4f})"
        sizes = len(tasks.labels), view.require_samples("report").n
        return [name(text, most), *(f"{v:.4f}" for v in averages), *map(amount, sizes), lowest]
