"""A state as one page of HTML that needs no other file: what `streamavg score --html` writes."""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from typing import Any, TypeAlias, cast

from matplotlib.axes import Axes

from streamavg import __version__
from streamavg._display.page import page_of
from streamavg._display.text import NAME_IN_PROSE, amount, counted, few_names, name, quoted
from streamavg._families.entities.counts import EntityCounts
from streamavg._families.labels.counts import Counts
from streamavg._families.scores.counts import (
    ScoreCounts,
    decision_rule,
    decisions_of,
    with_threshold,
)
from streamavg._inputs.labels import Label, in_order
from streamavg._insight.intervals import value_of
from streamavg._insight.worst import worst as worst_groups
from streamavg._state.grouped import Grouped, sum_of
from streamavg._state.history import history_of
from streamavg._state.ledger import Ledger
from streamavg._state.names import read_name, read_names
from streamavg._state.stream import LiveState, Stream
from streamavg.plot import _html as html
from streamavg.plot._classes import classes
from streamavg.plot._common import intervals_of, view_of
from streamavg.plot._confusion import confusion
from streamavg.plot._curve import curve
from streamavg.plot._html import Cells, Html, Value
from streamavg.plot._scores import calibration, pr, roc

_Snapshot: TypeAlias = Counts | EntityCounts | ScoreCounts
_Groups: TypeAlias = Grouped[_Snapshot]
_Row: TypeAlias = dict[str, Any]  # from `rows()`

_MOST_ROWS = 1000  # of a table
_MOST_INTERVALS = 30  # rows of a table that get them, as each takes a jackknife
_MOST_CURVES = 4
_NAME_CELLS = 60
_TITLES = {
    "f1": "F1",
    "mcc": "MCC",
    "roc_auc": "ROC AUC",
    "brier": "Brier score",
    "npv": "NPV",
    "fpr": "false positive rate",
}
_RATIOS = ("precision", "recall", "f1")
_AVERAGES = ("macro", "micro", "weighted")
_AREAS = ("roc_auc", "average_precision")


def html_page(
    state: LiveState | Ledger | _Snapshot,
    *,
    title: str,
    threshold: float | None = None,
    pos_label: Label = None,
    worst: str | None = None,
    notes: Sequence[str] = (),
) -> str:
    """Return the page: the main metrics, the groups, the classes, and the plots that suit them.

    Args:
        state: Of labels, scores or entities; or a `Grouped` or a `Ledger` of those. With units,
            the metrics get their intervals.
        title: The heading.
        threshold: Where scores are cut for the metrics of labels.
        pos_label: The class to lead with.
        worst: The metric that ranks the groups. By default the page's first.
        notes: Sentences to put under the heading.
    """
    state = state.total() if isinstance(state, Ledger) else state
    groups = state if isinstance(state, Grouped) else None
    total = cast(Stream, state).counts() if groups is None else groups.total()
    if not isinstance(total, _Snapshot):
        raise TypeError(f"a page shows labels, scores or entities, not a {type(total).__name__}")
    if not total.n:
        return html.document(title, ["Nothing was counted.", *notes], [], [])
    page = _Page(total, threshold, pos_label)
    parts = [
        html.cards(
            {_sentence(_title(x)): y for x, y in page.values(page.total, page.main).items()}
        ),
        Html("") if groups is None else page.groups(groups, worst),
        *page.of_scores(),
        *page.of_labels(),
    ]
    return html.document(title, [*page.facts(groups), *notes], parts, page.footnotes())


class _Page:
    def __init__(self, total: _Snapshot, threshold: float | None, pos_label: Label) -> None:
        self.threshold, self.has_units = threshold, bool(history_of(total).folds)
        self.total, self.has_doubts = self.cut(total), False
        self.is_entities = isinstance(total, EntityCounts)
        self.unit, self.kind = ("sentence", "type") if self.is_entities else ("sample", "class")
        self.scores = self.total if isinstance(self.total, ScoreCounts) else None
        self.labels = None if isinstance(self.total, ScoreCounts) else self.total
        self.positive, known = pos_label, self.total.metrics()
        if self.scores is not None:
            if len(rows := self.scores.rows()) == 1 and pos_label is None:
                self.positive = rows[0]["class"]
            self.labels = decisions_of(self.scores)
        average = "macro" if self.positive is None else "binary"
        if self.scores is not None:
            main = [f"{area}_{average}" for area in _AREAS]
            main += ["log_loss", "brier", f"f1_{average}", "accuracy"]
        elif self.positive is not None:
            main = ["f1_binary", "precision_binary", "recall_binary", "accuracy", "mcc"]
        elif self.is_entities:
            main = ["f1_micro", "precision_micro", "recall_micro", "f1_macro"]
        else:
            main = ["f1_macro", "f1_micro", "accuracy", "balanced_accuracy", "mcc"]
        self.main = [x for x in main if x.replace("_binary", "_macro") in known]
        if "f1_micro" in self.main and known["f1_micro"] == known.get("accuracy"):
            self.main.remove("f1_micro")

    def cut(self, snapshot: _Snapshot) -> _Snapshot:
        if isinstance(snapshot, ScoreCounts) and self.threshold is not None:
            return with_threshold(snapshot, self.threshold)
        return snapshot

    def values(
        self, snapshot: _Snapshot, names: list[str], pos_label: Label = None
    ) -> dict[str, Value]:
        """Metrics with their intervals."""
        pos_label = self.positive if pos_label is None else pos_label
        values = snapshot.metrics(names, pos_label=pos_label)
        found = intervals_of(snapshot, names, pos_label)
        self.has_doubts |= not all(interval.reliable for interval in found.values())
        return {key: Value(value, found.get(key)) for key, value in values.items()}

    def with_interval(self, value: float, snapshot: _Snapshot, metric: str, label: Label) -> Value:
        if not self.has_units or math.isnan(value) or label not in (None, *snapshot.classes):
            return Value(value)
        return Value(value, self.values(snapshot, [metric], label)[metric].interval)

    def facts(self, groups: _Groups | None) -> list[str]:
        total = self.total
        sizes = [counted(total.n, self.unit), counted(len(total.classes), self.kind)]
        if groups is not None:
            sizes.append(counted(len(groups), "group"))
        if total.total_weight != total.n:
            sizes.append(f"total weight {amount(total.total_weight)}")
        if self.positive is not None:
            sizes.append(f"positive class {quoted(self.positive)}")
        if self.has_units:
            sizes.append("95% intervals under the values")
        facts = [" · ".join(sizes)]
        if self.scores is not None and self.labels is not None:
            facts.append(decision_rule(self.scores))
        if self.labels is not None:
            if view_of(self.labels).multilabel and "accuracy" in self.main:
                facts.append("Accuracy is the share of samples whose labels are all right.")
            if background := view_of(self.labels).background:
                facts.append(f"The averages leave out {few_names(in_order(background))}.")
            if (store := view_of(self.labels).store) and store.abstained:
                facts.append(f"{counted(store.abstained, 'sample')} had no prediction.")
        return facts

    def footnotes(self) -> list[str]:
        notes = []
        if self.has_units:
            notes.append(
                "An interval says how far the value may move on more data of the same kind. It "
                "takes the units to be independent or, where no unit was named, the rows."
            )
        if self.has_doubts:
            notes.append("* Too few units for the interval to be reliable.")
        return [*notes, f"Made with streamavg {__version__}."]

    # Groups

    def groups(self, groups: _Groups, worst: str | None) -> Html:
        ranked_by = read_name(worst or self.main[0])
        lead, sign = ranked_by.text, -1 if ranked_by.metric.higher_is_better is False else 1
        names = list(dict.fromkeys([lead, *self.main]))[:3]
        rows = self.group_rows(groups, names)
        rows.sort(key=lambda row: math.inf if math.isnan(row[lead]) else sign * row[lead])
        title, lines = _title(lead), list[Cells]()
        for at, row in enumerate(rows[:_MOST_ROWS]):
            cells = [Value(row[metric]) for metric in names]
            if at < _MOST_INTERVALS and self.has_units:
                cells[0] = self.with_interval(
                    row[lead], self.cut(groups[row["group"]]), lead, self.positive
                )
            lines.append([_key(row["group"]), amount(row["n"]), *cells])
        header = [" / ".join(groups.settings.get("by") or ["group"]), f"{self.unit}s"]
        barred = 2 if ranked_by.metric.highest == 1 else None
        figure = Html("")
        if 1 < len(rows) <= _MOST_ROWS and all(isinstance(row["group"], date) for row in rows):
            steps = {key: self.cut(snapshot) for key, snapshot in groups.items()}
            draw = partial(curve, steps, lead, pos_label=self.positive, label=title)
            figure = html.picture(f"{_sentence(title)} over time", draw, 9, 3.2)
        return html.section(
            "Groups",
            html.side_by_side(figure),
            self.really_worse(groups, rows, lead, header),
            html.paragraphs([f"The groups, the worst {title} first{_cut(len(rows))}."], "note"),
            html.table([*header, *map(_title, names)], lines, barred),
        )

    def group_rows(self, groups: _Groups, names: list[str]) -> list[_Row]:
        """`Grouped.rows` knows no threshold."""
        cut = [
            x
            for x in read_names(names)
            if self.threshold is not None and x.metric.needs == "labels"
        ]
        others = [x for x in names if read_name(x) not in cut]
        rows = groups.rows(["n", *others], pos_label=self.positive)
        for row in rows if cut else ():
            snapshot = self.cut(groups[row["group"]])
            row |= {x.text: value_of(snapshot, x, self.positive) for x in cut}
        return rows

    def really_worse(self, groups: _Groups, rows: list[_Row], lead: str, header: list[str]) -> Html:
        if not self.has_units:
            return html.paragraphs(["A small group may come first by chance alone."])
        found = worst_groups(
            rows, lambda keys: self.cut(sum_of(groups, keys)), lead, 0.95, self.positive
        )
        title = _title(lead)
        if not found:
            return html.paragraphs([f"No group's {title} is worse than chance explains."])
        lines: list[Cells] = [
            [
                _key(row["group"]),
                amount(row["n"]),
                Value(row["value"]),
                Value(row["rest"]),
                "< 0.0001" if row["p_value"] < 1e-4 else f"{row['p_value']:.4f}",
            ]
            for row in found[:_MOST_ROWS]
        ]
        verb = "has" if len(found) == 1 else "have"
        finding = f"{counted(len(found), 'group')} {verb} a worse {title} than chance explains."
        table = html.table([*header, title, "all other groups", "p-value"], lines)
        return html.joined([html.paragraphs([finding], "finding"), table])

    # Classes

    def of_scores(self) -> Iterator[Html]:
        if (scores := self.scores) is None:
            return
        rows = _lowest_first(scores.rows(), "roc_auc")
        drawn = [row["class"] for row in rows if not math.isnan(row["roc_auc"])]
        drawn = drawn[:_MOST_CURVES] if self.positive is None else [self.positive]
        which = f": the {len(drawn)} of lowest ROC AUC" if 1 < len(drawn) < len(rows) else ""

        def each_class(plot: Callable[..., Axes], ax: Axes) -> None:
            for label in drawn:
                plot(scores, pos_label=label, ax=ax, label=name(label, NAME_IN_PROSE))

        size = 5, 4 + 0.2 * len(drawn)
        pictures = [
            html.picture(f"ROC curve{which}", partial(each_class, roc), *size),
            html.picture(f"Precision against recall{which}", partial(each_class, pr), *size),
        ]
        if "log_loss" in self.main:
            pictures.append(html.picture("Calibration", partial(calibration, scores), *size))
        yield html.section(
            "Scores",
            html.side_by_side(*pictures) if drawn else Html(""),
            self.class_table(scores, rows, _AREAS, "roc_auc") if len(rows) > 1 else Html(""),
        )

    def of_labels(self) -> Iterator[Html]:
        if (labels := self.labels) is None:
            return
        names = [f"{ratio}_{average}" for average in _AVERAGES for ratio in _RATIOS]
        values = list(self.values(labels, names).values())
        averages: list[Cells] = [[x, *values[3 * i : 3 * i + 3]] for i, x in enumerate(_AVERAGES)]
        rows = labels.rows()
        pictures = []
        if len(rows) > 2:
            caption = f"Each {self.kind}'s F1 against its size"
            pictures.append(html.picture(caption, partial(classes, labels), 9, 3.8))
        if view_of(labels, cells=True).has_pairs():
            side = 3.2 + 0.22 * min(len(rows), 30)
            draw = partial(confusion, labels)
            pictures.append(html.picture("Confusion matrix", draw, side + 1.4, side + 0.2))
        yield html.section(
            "Averages",
            html.paragraphs(page_of(labels.explain()).intro),
            html.table(["average", *map(_title, _RATIOS)], averages, 3),
        )
        yield html.section(
            _sentence(counted(2, self.kind).removeprefix("2 ")),
            self.class_table(labels, _lowest_first(rows, "f1"), _RATIOS, "f1"),
            html.side_by_side(*pictures),
        )

    def class_table(
        self, snapshot: _Snapshot, rows: list[_Row], metrics: Sequence[str], lead: str
    ) -> Html:
        lines: list[Cells] = []
        for at, row in enumerate(rows[:_MOST_ROWS]):
            cells = {metric: Value(row[metric]) for metric in metrics}
            if at < _MOST_INTERVALS:
                metric = f"{lead}_binary"
                cells[lead] = self.with_interval(row[lead], snapshot, metric, row["class"])
            lines.append([_key(row["class"]), amount(row["support"]), *cells.values()])
        order = html.paragraphs([f"The lowest {_title(lead)} first{_cut(len(rows))}."], "note")
        header = [self.kind, "support", *map(_title, metrics)]
        return html.joined([order, html.table(header, lines, 2 + metrics.index(lead))])


def _lowest_first(rows: list[_Row], metric: str) -> list[_Row]:
    """Among equals the larger class comes first, and NaN comes last."""
    rows = sorted(rows, key=lambda row: -row["support"])
    return sorted(rows, key=lambda row: math.inf if math.isnan(row[metric]) else row[metric])


def _cut(rows: int) -> str:
    return f": {_MOST_ROWS:,} of {rows:,}" if rows > _MOST_ROWS else ""


def _key(key: Label) -> str:
    parts = key if isinstance(key, tuple) else [key]
    return " / ".join(name(part, _NAME_CELLS) for part in parts)


def _title(metric: str) -> str:
    """A name in words: macro F1, ROC AUC."""
    method, _, average = metric.rpartition("_")
    if average not in (*_AVERAGES, "binary", "samples"):
        method, average = metric, "binary"
    words = _TITLES.get(method, method.replace("_", " "))
    return words if average == "binary" else f"{average} {words}"


def _sentence(words: str) -> str:
    return words[:1].upper() + words[1:]
