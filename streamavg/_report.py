"""Precision, recall and F1 of each class and in each average, as one table."""

from typing import Any

from streamavg._formulas import F1, PRECISION, RECALL, total
from streamavg._labels import Label
from streamavg._sheet import Sheet

_COLUMNS = {"precision": PRECISION, "recall": RECALL, "f1-score": F1}
_SUMMARY_KEYS = ("accuracy", "micro avg", "macro avg", "weighted avg", "samples avg")


def unique_names(labels: list[Label], taken: tuple[str, ...] = ()) -> list[str]:
    """Each label as text, with " (class)" added where another key has that text already."""
    names, seen = [], set(taken)
    for label in labels:
        name = str(label)
        while name in seen:
            name += " (class)"
        names.append(name)
        seen.add(name)
    return names


class Report:
    """The result of `report()`. It prints as a table."""

    def __init__(self, sheet: Sheet, labels: Any, zero_division: float) -> None:
        tasks = sheet.select(labels)
        chosen = None if labels is None else tasks.labels
        support = tasks.support("report")
        self._labels = tasks.labels
        self._columns = {
            name: sheet.each(ratio, tasks, zero_division) for name, ratio in _COLUMNS.items()
        } | {"support": support}
        averages = ["micro", "macro", "weighted"]
        if sheet.multilabel and labels is None:
            averages.append("samples")
        self._averages = {
            f"{average} avg": {
                name: sheet.average(ratio, average, chosen, zero_division)
                for name, ratio in _COLUMNS.items()
            }
            | {"support": total(support)}
            for average in averages
        }
        self._accuracy = None
        covers_all = labels is None or set(sheet.members.labels) <= set(tasks.labels)
        if sheet.tally is not None and not sheet.multilabel and covers_all:
            self._accuracy = sheet.totals.accuracy()

    def to_dict(self) -> dict[str, Any]:
        """The keys and values of scikit-learn's `classification_report(output_dict=True)`."""
        rows = zip(*(column.tolist() for column in self._columns.values()), strict=True)
        result: dict[str, Any] = {
            name: dict(zip(self._columns, row, strict=True))
            for name, row in zip(unique_names(self._labels, _SUMMARY_KEYS), rows, strict=True)
        }
        if self._accuracy is not None:
            result["accuracy"] = self._accuracy
        return result | {name: dict(row) for name, row in self._averages.items()}

    def __repr__(self) -> str:
        rows = {name: row for name, row in self.to_dict().items() if name != "accuracy"}
        width = max(map(len, rows))
        lines = [" " * width + "".join(f"{name:>11}" for name in self._columns)]
        for name, row in rows.items():
            *values, support = row.values()
            cells = "".join(f"{value:11.4f}" for value in values)
            lines.append(f"{name:<{width}}{cells}{support:11,.10g}")
        return "\n".join(lines)


class GroupReport:
    """The result of `Grouped.report()`: a row for each group, lowest macro-F1 first."""

    def __init__(self, sheets: dict[Label, Sheet], zero_division: float) -> None:
        self._zero_division = zero_division
        scores = {
            key: sheet.average(F1, "macro", None, zero_division) for key, sheet in sheets.items()
        }
        self._rows = [
            (key, sheets[key], scores[key]) for key in sorted(scores, key=scores.__getitem__)
        ]

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Each group's `Report.to_dict()`, under its key as text."""
        names = unique_names([key for key, _, _ in self._rows])
        return {
            name: Report(sheet, None, self._zero_division).to_dict()
            for name, (_, sheet, _) in zip(names, self._rows, strict=True)
        }

    def __repr__(self) -> str:
        return "\n".join(f"{key!r}  macro-F1 {score:.4f}" for key, _, score in self._rows)
