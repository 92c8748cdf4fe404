"""The live table: the averages, and then as many classes or groups as fit, the lowest first."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from rich import box
from rich.console import Console, Group
from rich.table import Table

from streamavg import Counts
from streamavg._display.report import layout_of, number_cells, ranked
from streamavg._display.text import counted, name, width
from streamavg._inputs.labels import Label
from streamavg.cli._messages import key_text
from streamavg.cli.output.results import Results
from streamavg.cli.watch.shown import Status, total_value

_AVERAGES = ("macro", "micro", "weighted")


class _Rows(NamedTuple):
    noun: str  # what a row is
    header: Sequence[str]
    summary: dict[str, list[str]]  # the rows in bold
    keys: list[Label]  # of the other rows, in the order in which they are shown if all fit
    cells: Callable[[Label], list[str]]
    score: Callable[[Label], float]
    ranked_by: str
    words_last: bool = False


def table(results: Results, status: Status, console: Console) -> Group:
    rows = _of_classes(results) if results.groups is None else _of_groups(results)
    below = [status.alarm] if status.alarm else []
    taken = 7 + len(rows.summary) + sum(1 + width(line) // console.width for line in below)
    keys, room = rows.keys, max(console.height - taken, 1)
    facts = [counted(results.total.n, "sample"), counted(len(keys), rows.noun)]
    if len(keys) > room:
        keys = sorted(keys, key=lambda key: math.inf if math.isnan(x := rows.score(key)) else x)
        keys = keys[:room]
        facts[1] += f" (the {room} of lowest {rows.ranked_by} shown)"
    abstained = results.total.abstained if isinstance(results.total, Counts) else 0
    others = {"abstained": abstained, "late": status.late} | status.uncounted
    facts += [f"{count:,} {what}" for what, count in others.items() if count]
    if results.has_scores and not math.isnan(loss := total_value(results, "log_loss")):
        facts.insert(1, f"log loss {loss:.4f}")

    result = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False)
    result.add_column(no_wrap=True)
    for i, title in enumerate(rows.header, 1):
        is_words = rows.words_last and i == len(rows.header)
        result.add_column(title, justify="left" if is_words else "right", no_wrap=not is_words)
    for title, cells in rows.summary.items():
        result.add_row(title, *cells, style="bold")
    result.add_section()
    columns = zip(rows.header, *rows.summary.values(), strict=True)
    beside = max(sum(3 + max(map(width, column)) for column in columns), 48)
    most = min(32, max(console.width - beside, 8))
    for key in keys:
        text = key if results.groups is None else key_text(key)
        result.add_row(name(text, most), *rows.cells(key))
    return Group(result, "", ", ".join(facts), *below)


def _of_classes(results: Results) -> _Rows:
    total = results.total
    titles = {"precision": "precision", "recall": "recall", "f1": "F1"}
    lead = "f1"
    if results.has_scores:
        titles, lead = {"roc_auc": "ROC AUC", "average_precision": "average precision"}, "roc_auc"
    rows: dict[Label, dict[str, float]] = {
        row["class"]: row for row in cast(list[dict[str, float]], total.rows())
    }
    support = [sum(row["support"] for row in rows.values())]
    return _Rows(
        "class",
        [*titles.values(), "support"],
        {
            f"{how} avg": number_cells(*(getattr(total, x)(how) for x in titles), sizes=support)
            for how in _AVERAGES
            if not results.is_one_column
        },
        list(rows),
        lambda key: number_cells(*(rows[key][x] for x in titles), sizes=[rows[key]["support"]]),
        lambda key: rows[key][lead],
        titles[lead],
    )


def _of_groups(results: Results) -> _Rows:
    report = results.report_of(groups := results.groups or {})
    layout, scores = layout_of(report), ranked(report)
    return _Rows(
        "group",
        layout.header,
        {"pooled": layout.rows([results.total])[0]},
        list(scores),
        lambda key: layout.rows([groups[key]])[0],
        scores.__getitem__,
        layout.ranked_by,
        layout.words_last,
    )
