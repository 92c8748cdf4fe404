"""Cells of scores as part of a document, by column, and back. docs/format.md describes it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamavg._core.commit import commit
from streamavg._families.scores.areas import sums_by
from streamavg._families.scores.cells.logs import CellLogs
from streamavg._families.scores.cells.merging import FIRST_TAG, Intake, audit, export, plan_store
from streamavg._families.scores.codec import load_table, write_table
from streamavg._families.scores.keys import bin_key
from streamavg._inputs.arrays import Ints
from streamavg._inputs.columns import starts_of
from streamavg._storage.document import Document, Style, field, require
from streamavg._storage.numbers import load_ints, load_numbers, write_numbers

_Facts = NDArray[np.void]
_FACT = np.dtype([("tag", "i4"), ("row", "i4"), ("key", "i8"), ("count", "u8", 2)])


class _Kind(NamedTuple):
    name: str
    lowest_class: int | None = None  # None if it has no class. -1 is each sample's highest score.
    key: str | None = None  # the name of its key, if it has one
    is_whole: bool = False


# In the order of log.pxd
_KINDS = (
    *(_Kind(name, is_whole=True) for name in ("n", "weighted", "abstained", "bool_truths")),
    _Kind("float32", is_whole=True),
    _Kind("weight"),
    _Kind("improbable"),
    _Kind("log_loss"),
    _Kind("log_loss_carry", is_whole=True),
    _Kind("brier"),
    _Kind("brier_carry", is_whole=True),
    _Kind("mentions", 0, is_whole=True),
    _Kind("support", -1),
    _Kind("unknown", -1),
    _Kind("negative", -1, "key"),
    _Kind("positive", -1, "key"),
    _Kind("pairs", 0, "pred"),
    _Kind("ranks", None, "rank"),
)
_TAGS = {kind.name: FIRST_TAG - i for i, kind in enumerate(_KINDS)}


def write_cells(cells: CellLogs, count: int, style: Style) -> Document:
    """As in a table, `==` does not compare the type that the scores came in."""
    listed, sizes, tables = export(cells, count)
    facts, owners = np.frombuffer(listed, _FACT), np.arange(count).repeat(sizes)
    label_of = {row: label for label, row in cells.vocabulary.classes().items()}
    rows = np.unique(facts["row"][facts["tag"] == _TAGS["mentions"]])
    rows = rows[style.order([label_of[row] for row in rows.tolist()])]
    place = np.full(max(label_of, default=0) + 2, -1)  # the last is for the row -1
    place[rows] = np.arange(len(rows))
    numbers, tags = {}, facts["tag"].copy()
    for kind in _KINDS:
        own = np.flatnonzero(tags == _TAGS[kind.name])
        if not len(own) or (kind.name == "float32" and style.is_comparing):
            continue
        numbers[kind.name] = _write_kind(kind, owners[own], facts.take(own), place)
    return {
        "one_column": cells.vocabulary.one_column and len(rows) > 0,
        "classes": [style.write(label_of[row]) for row in rows.tolist()],
        "exact": numbers,
        "shared": [{"cell": cell} | write_table(table, style) for cell, table in tables.items()],
    }


def _write_kind(kind: _Kind, owners: Ints, facts: _Facts, place: Ints) -> Document:
    """Where there are keys, each cell and class is written once, with its number of keys."""
    columns = {"cell": owners}
    if kind.lowest_class is not None:
        columns["class"] = place[facts["row"]]
    keys = place[facts["key"]] if kind.key == "pred" else facts["key"]  # others come in order
    order = np.lexsort([keys] * (kind.key == "pred") + list(columns.values())[::-1])
    columns = {name: column[order] for name, column in columns.items()}
    if kind.key is not None:
        starts = np.flatnonzero(np.diff(list(columns.values()), prepend=-2).any(axis=0))
        columns = {name: column[starts] for name, column in columns.items()}
        columns |= {"size": np.diff(starts, append=len(keys)), kind.key: keys[order]}
    written = {name: column.tolist() for name, column in columns.items()}
    return written | {"count": write_numbers(facts["count"].take(order, axis=0))}


def load_cells(cells: CellLogs, document: Document, count: int, style: Style) -> None:
    settings, labels = cells.vocabulary.settings, style.labels(document, "classes")
    is_column, numbers = field(document, "one_column", bool), field(document, "exact", dict)
    require(numbers.keys() <= _TAGS.keys(), "a kind of number is unknown")
    require(not is_column or (labels and not settings.multilabel), "no class is positive")
    parts = {kind.name: _load_kind(kind, numbers, count, len(labels)) for kind in _KINDS}
    if is_column or settings.multilabel:
        require(not len(parts["pairs"][0]), "there are pairs, but no class scored highest")
    else:
        _check_pairs(parts["pairs"], parts["support"], len(labels))
        abstains = parts["pairs"][0][parts["pairs"][1]["key"] < 0]
        require(np.isin(abstains, parts["abstained"][0]).all(), "a pair abstains, but no sample")
    owners, facts = map(np.concatenate, zip(*parts.values(), strict=True))
    sizes = np.bincount(owners, minlength=count)
    intake = Intake(cells, labels)
    intake.add_facts(facts[owners.argsort(kind="stable")], starts_of(sizes))
    commit(intake.plan(is_column))
    require(audit(cells, np.flatnonzero(sizes)), "the counts do not add up")
    require(len(cells.vocabulary.classes()) == len(labels), "a class has no samples")
    previous = -1
    for part in field(document, "shared", list):
        cell, table = field(part, "cell", int), cells.new_table(settings)
        require(previous < cell < count and not sizes[cell], "a cell is out of place")
        load_table(table, part, style)
        commit(plan_store(cells, table, previous := cell))


def _load_kind(kind: _Kind, numbers: Document, count: int, classes: int) -> tuple[Ints, _Facts]:
    """The cell of each of this kind's facts, and the facts."""
    if kind.name not in numbers:
        return np.empty(0, np.int64), np.empty(0, _FACT)
    written = field(numbers, kind.name, dict)
    columns = {"cell": load_ints(written, "cell", 0, count - 1)}
    if kind.lowest_class is not None:
        columns["row"] = load_ints(written, "class", kind.lowest_class, classes - 1)
    counts = load_numbers(field(written, "count", list))
    if kind.key is not None:
        sizes = load_ints(written, "size", 1, len(counts))
        fits = sizes.sum() == len(counts) and {len(sizes)} == set(map(len, columns.values()))
        require(fits, f"{kind.name!r} differs in length")
        columns = {name: column.repeat(sizes) for name, column in columns.items()}
    if kind.key == "key":
        columns["key"] = load_ints(written, "key", bin_key(-np.inf, 0), bin_key(np.inf, 0))
        require(columns["key"].all(), "the score 0 has a bin")
    elif kind.key is not None:
        columns["key"] = load_ints(written, kind.key, -(kind.key == "pred"), classes - 1)
    require({len(counts)} == set(map(len, columns.values())), f"{kind.name!r} differs in length")
    require(counts.any(axis=1).all(), f"{kind.name!r} holds a 0")
    is_whole = not counts[:, 1].any() and (counts[:, 0] <= 2**62).all()
    require(is_whole or not kind.is_whole, f"{kind.name!r} holds a count out of range")
    require(_rises(list(columns.values())), f"{kind.name!r} is out of order")
    facts = np.zeros(len(counts), _FACT)
    facts["tag"], facts["count"] = _TAGS[kind.name], counts
    facts["row"], facts["key"] = columns.get("row", -1), columns.get("key", 0)
    return columns["cell"], facts


def _rises(columns: list[Ints]) -> bool:
    """Whether the rows are sorted by these columns, with none repeated."""
    rises = np.zeros(len(columns[0][1:]), bool)
    for column in reversed(columns):
        rises = (column[1:] > column[:-1]) | (rises & (column[1:] == column[:-1]))
    return bool(rises.all())


def _check_pairs(pairs: tuple[Ints, _Facts], supports: tuple[Ints, _Facts], classes: int) -> None:
    of_classes = supports[1]["row"] >= 0
    truths, places = np.unique(pairs[0] * classes + pairs[1]["row"], return_inverse=True)
    require(
        np.array_equal(truths, (supports[0] * classes + supports[1]["row"])[of_classes])
        and np.array_equal(
            sums_by(places, pairs[1]["count"], len(truths), False), supports[1]["count"][of_classes]
        ),
        "the pairs do not add up to the supports",
    )
