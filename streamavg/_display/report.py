"""The tables that `report()` gives, for any family: a row for each class, or for each group."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamavg._display.page import Page, Printed
from streamavg._display.text import amount, counted, name
from streamavg._inputs.arrays import Array, Floats
from streamavg._inputs.labels import Label, brief, distinct, refuse_twins

_AVERAGE_KEYS = ("micro avg", "macro avg", "weighted avg", "samples avg")
_MOST_ROWS = 50  # a longer table is cut to its lowest rows and its largest
_LOWEST, _LARGEST = 15, 10
_NAME_CELLS = 40
_FULL_NAME_CELLS = 54  # in the command's table, where a name may be a key and a time


class Advice(NamedTuple):
    """A note on numbers that may mislead. The command words the way out as its own options."""

    finding: str
    way_out: str


def _advice_notes(advice: Advice | None, way_out: str | None) -> list[str]:
    return [] if advice is None else [advice.finding, way_out or advice.way_out]


def unique_names(labels: Sequence[Label], taken: Sequence[str] = ()) -> list[str]:
    """Each label as text, with " (class)" added where another key has that text already."""
    names, seen = [], set(taken)
    for label in labels:
        text = str(label)
        while text in seen:
            text += " (class)"
        names.append(text)
        seen.add(text)
    return names


def number_cells(*values: float, sizes: Sequence[float] = ()) -> list[str]:
    """Metrics to four places, and then counts."""
    return [*(f"{value:.4f}" for value in values), *map(amount, sizes)]


def _lowest_and_largest(scores: Array, sizes: Array) -> tuple[list[int], list[int]]:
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


def lead_column(columns: Mapping[str, object]) -> tuple[str, str]:
    """The column that ranks a report's classes, and its name in a sentence."""
    first = next(iter(columns))
    return ("f1-score", "F1") if "f1-score" in columns else (first, first)


def read_target_names(
    target_names: Any, listed: list[Label], known: Collection[Label]
) -> Mapping[Label, Any]:
    """The shown name of each label that has one. A list of names is for the `listed` labels."""
    if target_names is None:
        return {}
    if hasattr(target_names, "items"):
        given = dict(target_names.items())
        labels = distinct(given, "target_names")
        refuse_twins(labels, known)  # the key "1" for the class 1
        refuse_twins(known, given)
        return dict(zip(labels, given.values(), strict=True))
    if isinstance(target_names, str | set | frozenset) or not isinstance(target_names, Iterable):
        raise TypeError(f"target_names must be a {{label: name}} dict, not {target_names!r}")
    names, labels = list(target_names), listed
    if len(names) != len(labels):
        raise ValueError(
            f"target_names has {counted(len(names), 'name')} for {counted(len(labels), 'class')} "
            f"({brief(labels)}): give a {{label: name}} dict, such as dict(enumerate(names))"
        )
    return dict(zip(labels, names, strict=True))


class Report(Printed):
    """The result of `report()`: each class's metrics and support, and their averages.

    It prints as a table, and renders as one in a notebook. A table of over 50 classes is cut to
    the 15 lowest and the 10 largest, unless `labels=` chose them. `to_dict()` always has them all.

    >>> from streamavg import Counts
    >>> Counts.from_matrix([[8, 2], [0, 10]], ["cat", "dog"]).report(metrics=["recall"])
                  recall  support
    cat           0.8000       10
    dog           1.0000       10
    <BLANKLINE>
    micro avg     0.9000       20
    macro avg     0.9000       20
    weighted avg  0.9000       20
    """

    def __init__(
        self,
        labels: list[Label],
        columns: dict[str, Floats],  # a value for each label, and "support" last
        averages: dict[str, dict[str, float]],  # rows such as "macro avg", with the same columns
        *,
        overall: Mapping[str, float] = {},  # further keys of `to_dict`, such as "accuracy"
        chosen: bool = False,  # whether the user chose the labels, so that all of them are shown
        abstained: int = 0,
        notes: Sequence[str] = (),
        advice: Advice | None = None,
    ) -> None:
        self._labels, self._columns, self._averages = labels, columns, averages
        self._overall, self._chosen, self._abstained = dict(overall), chosen, abstained
        self._notes, self._advice = notes, advice

    def _keys(self, labels: Sequence[Label]) -> list[str]:
        return unique_names(labels, ("accuracy", *self._overall, *_AVERAGE_KEYS))

    def to_dict(self) -> dict[str, Any]:
        """Return nested dicts, as scikit-learn's `classification_report(output_dict=True)` does.

        The keys are the classes as text, and then "accuracy", "macro avg" and the like. For a flat
        dict of floats, call the state's `metrics()`.
        """
        rows = zip(*(column.tolist() for column in self._columns.values()), strict=True)
        result: dict[str, Any] = {
            key: dict(zip(self._columns, row, strict=True))
            for key, row in zip(self._keys(self._labels), rows, strict=True)
        }
        return result | self._overall | {key: dict(row) for key, row in self._averages.items()}

    def _page(self, way_out: str | None = None) -> Page:
        count, notes = len(self._labels), []
        runs: Sequence[Sequence[int]] = [range(count)]
        if count > _MOST_ROWS and not self._chosen:
            lead, title = lead_column(self._columns)
            runs = _lowest_and_largest(self._columns[lead], self._columns["support"])
            notes = [_cut_note(count, "classes", title), "The averages cover all of them."]
        if self._abstained:
            notes.append(f"{counted(self._abstained, 'sample')} had no prediction.")

        def row(key: str, values: list[float]) -> list[str]:
            return [name(key, _NAME_CELLS), *number_cells(*values[:-1], sizes=values[-1:])]

        sections = [
            [
                row(key, [column[i] for column in self._columns.values()])
                for key, i in zip(self._keys([self._labels[i] for i in run]), run, strict=True)
            ]
            for run in runs
        ]
        sections.append([row(key, [*values.values()]) for key, values in self._averages.items()])
        notes += [*self._notes, *_advice_notes(self._advice, way_out)]
        return Page((), ["", *self._columns], sections, notes)


class GroupLayout:
    """What a `GroupReport` shows of each group's snapshot. It is pickled with the report."""

    header: Sequence[str]
    ranked_by: str  # what `score` gives, in a sentence
    words_last = False  # whether the last column holds words, not numbers

    def score(self, snapshot: Any) -> float:
        """The lowest comes first, and NaN last."""
        raise NotImplementedError

    def cells(self, snapshot: Any) -> list[str]:
        """Printable text for each column of the header."""
        raise NotImplementedError

    # A layout that is quicker on many groups at once has these two in place of the two above.

    def scores(self, snapshots: Sequence[Any]) -> list[float]:
        return list(map(self.score, snapshots))

    def rows(self, snapshots: Sequence[Any]) -> list[list[str]]:
        return list(map(self.cells, snapshots))

    def details(self, snapshot: Any) -> dict[str, Any]:
        """The group's value in `to_dict`."""
        raise NotImplementedError


class GroupReport(Printed):
    """The result of `Grouped.report()`: a row for each group, the worst first.

    It prints as a table, and renders as one in a notebook. A table of over 50 groups is cut to the
    15 lowest and the 10 largest. `to_dict()` always has them all.

    >>> from streamavg import Grouped
    >>> by_country = Grouped()
    >>> by_country.update_many(["fr", "de", "de"], ["spam"] * 3, ["spam", "spam", "ok"])
    >>> by_country.report(pos_label="spam")
    group  precision  recall  f1-score  support
    de        1.0000  0.5000    0.6667        2
    fr        1.0000  1.0000    1.0000        1
    """

    def __init__(
        self, groups: Mapping[Label, Any], layout: GroupLayout, advice: Advice | None = None
    ) -> None:
        self._layout, self._advice = layout, advice
        rows = zip(groups, groups.values(), layout.scores(list(groups.values())), strict=True)
        self._rows = sorted(rows, key=lambda row: math.inf if math.isnan(row[2]) else row[2])

    def _keys(self) -> list[Label]:
        """The groups' keys, lowest score first."""
        return [key for key, _, _ in self._rows]

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Return each group's `Report.to_dict()` or, with `pos_label`, that class's row of it.

        The keys are the groups' keys as text. For the keys themselves, call `Grouped.rows()`.
        """
        return {
            key: self._layout.details(snapshot)
            for key, (_, snapshot, _) in zip(unique_names(self._keys()), self._rows, strict=True)
        }

    def _page(self) -> Page:
        count, notes = len(self._rows), []
        if not count:
            return Page(["There are no groups."])
        keys, snapshots, scores = zip(*self._rows, strict=True)
        runs: Sequence[Sequence[int]] = [range(count)]
        if count > _MOST_ROWS:
            runs = _lowest_and_largest(np.array(scores), np.array([group.n for group in snapshots]))
            notes = [_cut_note(count, "groups", self._layout.ranked_by)]
        sections = [self._section([(str(keys[i]), snapshots[i]) for i in run]) for run in runs]
        return self._table("group", sections, notes + _advice_notes(self._advice, None))

    def _section(self, named: list[tuple[str, Any]], most: int = _NAME_CELLS) -> list[list[str]]:
        rows = self._layout.rows([snapshot for _, snapshot in named])
        return [[name(text, most), *cells] for (text, _), cells in zip(named, rows, strict=True)]

    def _table(self, title: str, sections: list[list[list[str]]], notes: list[str]) -> Page:
        return Page((), [title, *self._layout.header], sections, notes, self._layout.words_last)


# For the command, which words the way out as its own options, and shows every group.


def advice_of(report: Report) -> Advice | None:
    return report._advice


def class_page(report: Report, way_out: str | None) -> tuple[Page, bool]:
    """The table, and whether it leaves classes out."""
    page = report._page(way_out)
    return page, sum(map(len, page.sections[:-1])) < len(report._labels)


def ranked(report: GroupReport) -> dict[Label, float]:
    """Each group's score, the lowest first."""
    return {key: score for key, _, score in report._rows}


def layout_of(report: GroupReport) -> GroupLayout:
    return report._layout


def full_page(
    report: GroupReport,
    title: str,
    names: Mapping[Label, str],
    pooled: GroupReport,
    way_out: str | None,
) -> Page:
    """Every group, in the order of `names`, and then the one row of `pooled`."""
    groups = {key: snapshot for key, snapshot, _ in report._rows}
    named = [(text, groups[key]) for key, text in names.items()]
    sections = [
        report._section(named, _FULL_NAME_CELLS),
        pooled._section([x[:2] for x in pooled._rows]),
    ]
    return report._table(title, sections, _advice_notes(report._advice, way_out))
