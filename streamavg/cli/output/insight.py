"""What `--intervals` and `--worst` add to a report."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

from streamavg import Grouped, Interval
from streamavg._display.page import Page
from streamavg._display.report import number_cells
from streamavg._display.text import name
from streamavg._inputs.labels import Label
from streamavg._insight.intervals import intervals
from streamavg._insight.worst import worst
from streamavg._state.history import history_of
from streamavg._state.names import read_name
from streamavg._state.snapshot import Snapshot
from streamavg.cli._messages import InputError, in_own_words, key_text
from streamavg.cli.output.results import Results

_AREAS = ("roc_auc", "average_precision")


class Addition(NamedTuple):
    key: str  # in JSON
    value: object
    text: str


def intervals_of(results: Results) -> Addition:
    """Those of the averages, over all the samples."""
    names = [x for x in results.names if read_name(x).metric.higher_is_better is not None]
    if results.is_one_column:  # whose areas are of one class
        binary = [x.replace("_macro", "_binary") for x in names if x.endswith("_macro")]
        names = [x for x in names if not (read_name(x).average and x.startswith(_AREAS))] + binary
    try:
        found: dict[str, Interval] = intervals(results.total, names, pos_label=results.positive)
    except ValueError as error:
        raise InputError(f"--intervals: {in_own_words(error)}") from None
    rows = [
        [metric, *number_cells(x.value, x.low, x.high), "" if x.reliable else "*"]
        for metric, x in found.items()
    ]
    unit = "unit" if history_of(results.total).ids else "row"
    notes = [f"The intervals are at 95%, if each {unit} was sampled independently."]
    if results.is_grouped:
        notes.append("They are of all the groups together. --html shows them by group.")
    if not all(x.reliable for x in found.values()):
        notes.append("* There is too little data for this interval to be reliable.")
    page = Page((), ["", "value", "low", "high", ""], [rows], notes, words_last=True)
    return Addition("intervals", {k: [x.low, x.high] for k, x in found.items()}, page.text())


def worst_of(results: Results, metric: str) -> Addition:
    state = results.state
    if not isinstance(state, Grouped):
        raise InputError("--worst needs groups, from --by or --every")

    def pooled(keys: Sequence[Label]) -> Snapshot:
        return results.of_group(reduce(add, map(state.__getitem__, keys)))

    try:
        if results.threshold is None:
            found = state.worst(metric, pos_label=results.positive)
        else:
            columns = {"group": results.keys} | results.values(["n", metric])
            rows = [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ]
            found = worst(rows, pooled, metric, 0.95, results.positive)
    except ValueError as error:
        raise InputError(f"--worst {metric}: {in_own_words(error)}") from None
    listed = [dict(x, group=key_text(x["group"])) for x in found]
    if not found:
        return Addition(
            "worst", listed, f"No group is shown to be worse than the rest in {metric}."
        )
    lines = [
        [
            name(key_text(x["group"]), 54),
            *number_cells(x["value"], x["rest"], sizes=[x["n"]]),
            f"{x['p_value']:.2g}",
        ]
        for x in found
    ]
    intro = [f"Worse than all the others together in {metric}, beyond chance:"]
    page = Page(intro, ["group", metric, "the rest", "samples", "p"], [lines])
    return Addition("worst", listed, page.text())
