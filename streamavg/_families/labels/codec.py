"""Confusion counts as part of a document, and back. docs/format.md describes the result."""

import numpy as np

from streamavg._core.commit import commit
from streamavg._core.vocabulary import BLANK
from streamavg._families.labels.count_store import CountStore
from streamavg._families.labels.fading_table import FadingTable
from streamavg._families.labels.labelled_store import LabelledStore
from streamavg._families.labels.last_table import LastTable
from streamavg._inputs.arrays import Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column, starts_of
from streamavg._inputs.labels import refuse_twins
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import EARLIEST
from streamavg._state.fading import load_clock, write_clock
from streamavg._storage.document import Document, Style, field, optional, require
from streamavg._storage.numbers import load_ints, load_numbers, write_numbers

_TOTALS = ("weight", "correct", "unanswered")
_SAMPLES = ("n", "abstained", "weighted")
_COUNTS = ("tp", "fp", "fn", "unknown")  # the last is written only where it occurs
_NO_LABEL, _WEIGHTLESS, _CLOSING = -1, -2, -3  # as LastTable.samples gives them
_UNKNOWN_CELL = _WEIGHTLESS  # the same number, as a multilabel prediction


def _cell_names(store: CountStore) -> tuple[str, tuple[str, ...]]:
    return ("shapes", _COUNTS) if store.multilabel else ("pairs", ("true", "pred"))


def _classes(store: CountStore, style: Style) -> tuple[list[object], list[int], Ints]:
    """The written labels, their old positions, and each old position's new one."""
    labels = store.classes()
    order = style.order(labels)
    rank = np.arange(len(labels) + 3) - (len(labels) + 3)  # the negative markers map to themselves
    rank[order] = np.arange(len(labels))
    return [style.write(labels[i]) for i in order], order, rank


def write_counts(store: CountStore, style: Style, with_seen: bool = False) -> Document:
    faded = store.is_faded
    totals, counts, seen = store.words()
    classes, order, rank = _classes(store, style)
    document: Document = {name: getattr(store, name) for name in _SAMPLES}
    document |= dict(zip(_TOTALS, write_numbers(totals, faded), strict=True))
    document["classes"] = classes
    kept = 4 if counts[:, 3:].any() else 3
    for i, name in enumerate(_COUNTS[:kept]):
        document[name] = write_numbers(counts[order, i], faded)
    if with_seen:
        document["seen"] = seen[order].tolist()
    if store.excused and not style.is_comparing:
        document["excused"] = store.excused
    if store.dropped_words.any():
        document["dropped"] = write_numbers(store.dropped_words, faded)
    if store.multilabel or store.has_pairs:
        keys, _, words = store.cell_arrays()
        keys = keys if store.multilabel else rank[keys]
        if store.multilabel:
            rows, keys = np.lexsort(keys[::-1]), keys if keys[3].any() else keys[:3]
        else:
            rows = np.argsort(keys[0] * (len(classes) + 1) + keys[1])
        name, parts = _cell_names(store)
        document[name] = dict(zip(parts, keys[:, rows].tolist(), strict=False))
        document[name]["weight"] = write_numbers(words[rows], faded)
    return document


def load_counts(
    store: CountStore, document: Document, style: Style, seen: Ints | None = None
) -> None:
    faded, settings = store.is_faded, store.settings
    labels = [settings.admit(label) for label in style.labels(document, "classes")]
    if len(set(map(type, labels))) > 1:
        refuse_twins(labels, set(labels))  # which no release has counted in one table
    names = _COUNTS if store.multilabel and "unknown" in document else _COUNTS[:3]
    counts = np.stack([load_numbers(field(document, name, list), faded) for name in names], axis=1)
    keys, weights = np.empty(0, np.int64), []
    if store.multilabel or store.has_pairs:
        name, parts = _cell_names(store)
        cells = field(document, name, dict)
        parts = parts if "unknown" in cells else parts[:3]
        most = 2**20 if store.multilabel else len(labels)
        keys = np.stack([load_ints(cells, part, -1, most) for part in parts])
        weights = field(cells, "weight", list)
    if faded and "dropped" in document:
        store.dropped_words = load_numbers(field(document, "dropped", list), faded)
    store.excused = field(document, "excused", int) if "excused" in document else 0
    store.restore(
        labels,
        tuple(field(document, name, int) for name in _SAMPLES),
        load_numbers([document.get(name) for name in _TOTALS], faded),
        counts,
        keys,
        load_numbers(weights, faded),
        seen,
    )
    LabelledStore(settings, faded).plan_merge(store)  # which refuses labels that cannot count


def write_snapshot(store: CountStore, style: Style) -> Document:
    if store.is_faded:  # scale the counts to their present weight, and drop the clock
        table = LabelledStore(store.settings, True)
        commit(table.plan_merge(store))
        store = table.snapshot()  # less the classes that have faded to nothing
    return write_counts(store, style, with_seen=store.is_faded)


def load_snapshot(settings: Settings, document: Document, style: Style) -> CountStore:
    seen = np.array(document["seen"], np.int64) if "seen" in document else None
    store = CountStore(settings, seen is not None)
    load_counts(store, document, style, seen)
    return store


def write_fading(table: FadingTable, style: Style) -> Document:
    landmark, newest, micros, rest = table.clock
    clock = write_clock(landmark, newest, None if micros is None else (micros, rest))
    return clock | write_counts(table, style, with_seen=True)


def load_fading(table: FadingTable, document: Document, style: Style) -> None:
    newest = optional(document, "newest", int)
    seen = load_ints(document, "seen", EARLIEST, EARLIEST if newest is None else newest)
    load_counts(table, document, style, seen)
    landmark, newest, now = load_clock(document, table.settings, table.n)
    table.clock = (landmark, newest, None, 0.0) if now is None else (landmark, newest, *now)


def write_last(table: LastTable, style: Style) -> Document:
    classes, _, rank = _classes(table, style)
    true, pred, words = table.samples()
    document: Document = {"classes": classes}
    if table.multilabel:
        document |= _write_sets(table, rank[true], rank[pred])
        words = words[true == _CLOSING]
    else:
        document |= {"true": rank[true].tolist(), "pred": rank[pred].tolist()}
    return document | {"n": table.n, "weights": write_numbers(words) if table.weighted else None}


def _write_sets(table: LastTable, true: Ints, pred: Ints) -> Document:
    """Each side's labels, sample after sample, and how many each sample has."""
    closing, unknown = true == _CLOSING, pred == _UNKNOWN_CELL
    sample = np.cumsum(closing) - closing
    if table.settings.itemized:  # the two sides pair by position
        order = np.lexsort((pred, true, sample))
        true_at = pred_at = order[~closing[order]]
    else:
        true_at, pred_at = np.lexsort((true, sample)), np.lexsort((pred, sample))
        true_at = true_at[true[true_at] >= 0]
        pred_at = pred_at[((pred >= 0) | (closing & (pred == _NO_LABEL)))[pred_at]]
    document: Document = {}
    for name, side, at in (("true", true, true_at), ("pred", pred, pred_at)):
        document[name] = side[at].tolist()
        document[f"{name}_sizes"] = np.bincount(sample[at], minlength=table.n).tolist()
    if unknown.any():
        document["unknown"] = np.flatnonzero(unknown[true_at]).tolist()
    return document


def load_last(table: LastTable, document: Document, style: Style) -> None:
    """Count the stored samples again, which checks them as it would a user's."""
    labels, n = style.labels(document, "classes"), field(document, "n", int)
    given = optional(document, "weights", list)
    weights = None if given is None else load_numbers(given)
    sides = []
    for name in ("true", "pred"):
        values, starts = load_ints(document, name, _WEIGHTLESS, len(labels) - 1), None
        blank = values == _WEIGHTLESS
        if table.multilabel:
            starts = starts_of(load_ints(document, f"{name}_sizes", 0, len(values)))
            require(starts[-1] == len(values), f"the sizes do not add up to {name!r}")
        sides.append(Column(np.where(blank, len(labels), values), [*labels, BLANK], starts))
        require(sides[-1].size == n and (weights is None or len(weights) == n), "lengths differ")
        if blank.any():
            weightless = weights is not None and not table.multilabel and not weights[blank].any()
            require(weightless, "a sample with weight has no label")
    if table.multilabel and "unknown" in document:
        unknown = np.zeros(len(sides[0].values), bool)
        unknown[load_ints(document, "unknown", 0, len(unknown) - 1)] = True
        sides[0] = sides[0]._replace(unknown=unknown)
    commit(table.plan_columns(Batch(sides[0], sides[1], weights)))
    require(table.n == n, "the samples do not fit the window")
    require(len(table.snapshot(False).classes()) == len(labels), "a class has no samples")
    table.assume_lost()
