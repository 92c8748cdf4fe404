"""Results as a table, as JSON or as CSV."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, cast

import numpy as np

from streamavg import Counts, Grouped, GroupReport, Report
from streamavg._display.report import class_page, full_page, ranked, unique_names
from streamavg._display.text import printable
from streamavg.cli._messages import key_text
from streamavg.cli.output.results import Results

if TYPE_CHECKING:
    from streamavg import ScoreCounts

NO_THRESHOLD = (
    "some scores lie outside [0, 1], so precision, recall and F1 need --threshold, "
    "such as 0 for logits"
)
_FORMULA = tuple("=+-@＝＋－＠")


def _parts(results: Results) -> list[Results]:
    """Scores are shown after the labels that they decide, where those have a report."""
    labels = results.decisions()
    if labels is None or labels is results:
        return [results]
    only_tasks = "accuracy" not in labels.names  # which have no row for a whole group
    if only_tasks and labels.is_grouped and labels.positive is None:
        return [results]
    return [labels, results]


def as_table(results: Results) -> str:
    tables = list(map(_table, _parts(results)))
    if len(tables) > 1:
        from streamavg._families.scores.counts import decision_rule

        tables.insert(0, decision_rule(cast("ScoreCounts", results.total)))
    elif results.decisions() is None:
        tables.append(f"S{NO_THRESHOLD[1:]}.")
    return "\n\n".join(tables)


def _table(results: Results) -> str:
    report = results.report()
    way_out = None if results.has_scores else way_out_for(results)
    if isinstance(report, Report):
        page, is_cut = class_page(report, way_out)
        return f"{page.text()}\n--json lists every class." if is_cut else page.text()
    title, keys = (
        ("period (UTC)", results.keys) if results.by_period else ("group", list(ranked(report)))
    )
    names = {key: key_text(key) for key in keys}
    pooled = results.report_of({"pooled": results.total})
    return full_page(report, title, names, pooled, way_out).text()


def way_out_for(labels: Results) -> str:
    """What to do about classes that were only ever predicted."""
    settings = labels.settings
    if "scheme" in settings:
        return "The model finds a type of entity that no truth has."
    if labels.from_scores and not settings["multilabel"]:
        return "The scores name a class that no truth has."
    if settings["multilabel"] or settings["classes"]:
        return "To leave such a class out of the averages, use --background."
    return (
        "To count such a prediction as a miss and no class, name the true classes with "
        "--classes A,B,C --unknown abstain."
    )


def as_json(results: Results, indent: int | None = 2, more: Mapping[str, object] = {}) -> str:
    """`more` goes last. A class or a group with the name of one of its keys is renamed."""
    document: dict[str, object] = {}
    for part in _parts(results):
        document = _merged(document, _as_dict(part))
    named = dict(zip(unique_names(list(document), list(more)), document.values(), strict=True))
    return json.dumps(with_nulls(named | dict(more)), indent=indent)


def _as_dict(results: Results) -> dict[str, object]:
    report = results.report()
    if not (isinstance(report, GroupReport) and results.by_period):
        return dict(report.to_dict())
    details = dict(zip(ranked(report), report.to_dict().values(), strict=True))
    names = unique_names(list(map(key_text, results.keys)))
    return dict(zip(names, map(details.get, results.keys), strict=True))


def _merged(a: dict[str, object], b: dict[str, object]) -> dict[str, object]:
    both = {
        key: _merged(old, new)
        for key, new in b.items()
        if isinstance(old := a.get(key), dict) and isinstance(new, dict)
    }
    return a | b | both


def with_nulls(value: object) -> object:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: with_nulls(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(with_nulls, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_csv(results: Results) -> str:
    columns = _of_groups(results) if results.is_grouped else _of_classes(results)
    header = (_cell(name) if set(name) & set(',"\n\r') else _inert(name) for name in columns)
    return "\n".join(map(",".join, [header, *zip(*columns.values(), strict=True)]))


def _of_classes(results: Results) -> dict[str, list[str]]:
    rows: dict[object, dict[str, object]] = {}
    for row in (row for part in _parts(results) for row in part.total.rows()):
        rows.setdefault(row["class"], {}).update(row)
    header = dict.fromkeys(name for row in rows.values() for name in row)
    return {name: [_cell(row.get(name, math.nan)) for row in rows.values()] for name in header}


def _of_groups(results: Results) -> dict[str, list[str]]:
    """Many groups share few values, so each is written once."""
    values = results.values(results.names)
    distinct, places = np.unique(np.array(list(values.values())), return_inverse=True)
    texts = np.array(list(map(repr, distinct.tolist())), object)
    texts[np.isnan(distinct)] = ""
    columns = {"group": _cells(results.keys)}
    columns |= zip(values, texts[places].reshape(len(values), -1).tolist(), strict=True)
    by = cast(Grouped[Counts], results.state).settings["by"] or []
    for name, part in zip(by, zip(*results.keys, strict=True), strict=False) if by[1:] else ():
        columns[f"{name} (key)" if name in columns else name] = _cells(part)
    return columns


def _cells(keys: Iterable[object]) -> list[str]:
    return [f'"{key}"' if type(key) is str and key.isalnum() else _cell(key) for key in keys]


def _cell(value: object) -> str:
    """A number, or text in quotes."""
    if isinstance(value, int | float):
        return "" if value != value else str(value)
    return '"{}"'.format(_inert(key_text(value)).replace('"', '""'))


def _inert(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip()[:1] in _FORMULA else text
