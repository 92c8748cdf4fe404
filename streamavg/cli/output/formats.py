"""Results as a table, as JSON or as CSV."""

import csv
import io
import json
import math
from typing import Any

from streamavg._display.report import _unique_names
from streamavg._display.text import printable
from streamavg._state.names import group_rows
from streamavg.cli._messages import key_text
from streamavg.cli.output.results import Results


def _parts(results: Results) -> list[Results]:
    """Scores are shown after the labels that they decide, where those have a report."""
    labels = results.decisions()
    if labels is None or labels is results:
        return [results]
    only_tasks = labels.total._view().store is None  # which have no row for a whole group
    if only_tasks and labels.groups is not None and labels.positive is None:
        return [results]
    return [labels, results]


def as_table(results: Results) -> str:
    tables = list(map(_table, _parts(results)))
    if len(tables) > 1:
        tables.insert(0, results.total._decision_rule())
    return "\n\n".join(tables)


def _table(results: Results) -> str:
    report = results.report()
    way_out = None if results.has_scores else way_out_for(results)
    if results.groups is None:
        page = report._page(way_out)
        cut = sum(map(len, page.sections[:-1])) < len(report._labels)
        return f"{page.text()}\n--json lists every class." if cut else str(page.text())
    title, keys = (
        ("period (UTC)", results.groups) if results.by_period else ("group", report._keys())
    )
    names = {key: key_text(key) for key in keys}
    return str(report._full_page(title, names, results.total, way_out).text())


def way_out_for(labels: Results) -> str:
    """What to do about classes that were only ever predicted."""
    view = labels.total._view()
    if labels.from_scores and not view.multilabel and view.store is not None:
        return "The scores name a class that no truth has."
    if view.store is None or view.multilabel or view.declared:
        return "To leave such a class out, use --ignore."
    return (
        "To count such a prediction as a miss and no class, name the true classes with "
        "--classes A,B,C --unknown abstain."
    )


def as_json(results: Results, indent: int | None = 2) -> str:
    document: dict[str, Any] = {}
    for part in _parts(results):
        document = _merged(document, _as_dict(part))
    return json.dumps(_with_nulls(document), indent=indent)


def _as_dict(results: Results) -> dict[str, Any]:
    report = results.report()
    if not results.by_period:
        return dict(report.to_dict())
    details = dict(zip(report._keys(), report.to_dict().values(), strict=True))
    keys = list(results.groups or ())
    return dict(zip(_unique_names(list(map(key_text, keys))), map(details.get, keys), strict=True))


def _merged(a: Any, b: Any) -> Any:
    if not (isinstance(a, dict) and isinstance(b, dict)):
        return b
    return a | {key: _merged(a.get(key), value) for key, value in b.items()}


def _with_nulls(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _with_nulls(inner) for key, inner in value.items()}
    return None if math.isnan(value) else value


def as_csv(results: Results) -> str:
    if results.groups is not None:
        rows = group_rows(results.groups, results.total, None, results.positive, 0.0)
    else:
        by_class: dict[Any, dict[str, Any]] = {}
        for part in _parts(results):
            by_class = _merged(by_class, {row["class"]: row for row in part.total.rows()})
        rows = list(by_class.values())
    header = list(dict.fromkeys(name for row in rows for name in row))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(header)
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_cell(row.get(name, math.nan)) for name in header] for row in rows)
    return text.getvalue().removesuffix("\n")


def _cell(value: Any) -> Any:
    """A number, or text with an apostrophe before what a spreadsheet would run as a formula."""
    if isinstance(value, int | float):
        return "" if value != value else value
    text = printable(key_text(value))
    return f"'{text}" if text.lstrip()[:1] in tuple("=+-@＝＋－＠") else text
