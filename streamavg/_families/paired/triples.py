"""The forms that (truth, baseline, candidate) take: a batch's columns, and a snapshot's rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamavg._families.paired.condense import condense
from streamavg._families.paired.table import KEY_BITS
from streamavg._inputs.arrays import Ints
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label
from streamavg._storage.document import Document, Style, field, require

_SHIFTS = np.array([[2], [1], [0]]) * KEY_BITS
_FIELDS = ("true", "baseline", "candidate", "count")
_FEWEST_TO_CONDENSE = 3000  # rows


class Predictions(NamedTuple):
    """Both models' labels, as the `pred` of a `Batch`."""

    baseline: Column
    candidate: Column

    @property
    def size(self) -> int:
        return self.baseline.size

    def take(self, rows: Ints) -> "Predictions":
        return Predictions(self.baseline.take(rows), self.candidate.take(rows))


def unpacked(keys: Ints) -> Ints:
    """The keys' numbers, as three rows."""
    numbers: Ints = keys >> _SHIFTS
    numbers &= (1 << KEY_BITS) - 1
    return numbers


def condensed(columns: Sequence[Column]) -> tuple[list[Column], Ints] | None:
    """A large batch in fewer rows, and how often each of the last ones came.

    None if it is small, or its values are far apart, as hashes are.
    """
    values, n = [column.values for column in columns], columns[0].size
    if n < _FEWEST_TO_CONDENSE:
        return None
    for step in (n // 512 | 1, 1):  # a sample of the rows nearly always shows their range
        seen = np.concatenate([each[::step] for each in values], dtype=np.int64)
        low, high = int(seen.min()), int(seen.max())
        if 0 <= low <= high - low:
            low = 0
        bits = (high - low).bit_length()
        if bits > KEY_BITS or 1 << bits > n:
            break
        if found := condense(values, low, bits):
            rows = unpacked(found[0])
            rows += low
            return list(map(Column, rows, [column.labels for column in columns])), found[1]
    return None


class Triples(NamedTuple):
    """How often each triple came."""

    classes: list[Label]  # of the truth and of both models
    rows: Ints  # truth, baseline and candidate, as positions in `classes`; -1 is an abstention
    counts: Ints

    def ordered(self, order: list[int], cells: Ints | None = None) -> tuple["Triples", Ints]:
        """The same with the classes in this order and the triples sorted, and their old places.

        Given each triple's cell, it sorts by that first.
        """
        rank = np.full(len(order) + 1, -1)
        rank[order] = np.arange(len(order))
        rows = rank[self.rows]
        keys = (rows + 1 << _SHIFTS).sum(axis=0)
        places = np.argsort(keys) if cells is None else np.lexsort((keys, cells))
        classes = [self.classes[i] for i in order]
        return Triples(classes, rows.take(places, axis=1), self.counts[places]), places

    def write(self, style: Style, cells: Ints | None = None) -> Document:
        (classes, rows, counts), places = self.ordered(style.order(self.classes), cells)
        return {
            "classes": list(map(style.write, classes)),
            **({} if cells is None else {"cell": cells[places].tolist()}),
            **dict(zip(_FIELDS, [*rows.tolist(), counts.tolist()], strict=True)),
        }


def whole_numbers(document: Document, name: str) -> Ints:
    numbers = field(document, name, list)
    require(set(map(type, numbers)) <= {int}, "a triple is not of whole numbers")
    return np.array(numbers, np.int64)


def load_triples(document: Document, style: Style) -> Triples:
    classes = style.labels(document, "classes")
    *columns, counts = (whole_numbers(document, name) for name in _FIELDS)
    require({len(column) for column in columns} == {len(counts)}, "the triples' lengths differ")
    rows = np.array(columns)
    require(((rows >= -1) & (rows < len(classes))).all(), "a triple is out of range")
    require((counts > 0).all(), "a count is not above zero")
    require(len(np.unique(rows[rows >= 0])) == len(classes), "a class has no samples")
    return Triples(classes, rows, counts)
