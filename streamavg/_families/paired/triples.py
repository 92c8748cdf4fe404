"""The forms that (truth, baseline, candidate) take: a batch's keys, and a snapshot's rows."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from streamavg._families.paired.native import KEY_BITS, condense
from streamavg._inputs.arrays import Array, Ints
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label
from streamavg._storage.document import Document, Style, field, require

MAX_CLASSES = 2_000_000  # each of a key's three numbers has 21 bits

_SHIFTS = np.array([[2], [1], [0]]) * KEY_BITS
_FIELDS = ("true", "baseline", "candidate", "count")


class Predictions(NamedTuple):
    """Both models' labels, as the `pred` of a `Batch`."""

    baseline: Column
    candidate: Column

    @property
    def size(self) -> int:
        return self.baseline.size

    def take(self, rows: Ints) -> "Predictions":
        return Predictions(self.baseline.take(rows), self.candidate.take(rows))


class Keys(NamedTuple):
    """Triples with their three numbers packed into one, as the compiled table takes them."""

    keys: Ints
    counts: Ints  # of the last keys; those before them came once
    low: int  # a column's value is its number in the key plus this
    span: int  # the numbers are below this
    labels: Sequence[list[Label] | None]  # each column's, as in a `Column`

    def labels_of(self, column: int, numbers: Ints) -> list[Label]:
        return _labels_of(numbers + self.low, self.labels[column])

    def without_truths(self, numbers: Ints) -> Self:
        kept = ~np.isin(self.keys >> 2 * KEY_BITS, numbers)
        counts = self.counts[kept[len(kept) - len(self.counts) :]]
        return self._replace(keys=self.keys[kept], counts=counts)


def _labels_of(values: Array, labels: list[Label] | None) -> list[Label]:
    listed: list[int] = values.tolist()
    return listed if labels is None else [None if i < 0 else labels[i] for i in listed]


def unpacked(keys: Ints) -> Ints:
    """The keys' numbers, as three rows."""
    numbers: Ints = keys >> _SHIFTS & (1 << KEY_BITS) - 1
    return numbers


def keys_of(columns: Sequence[Column]) -> Keys:
    """The keys of a batch's three columns. The rows that repeat most often are counted up."""
    values, n = [column.values for column in columns], columns[0].size
    for step in (n // 512 | 1, 1):  # a sample of the rows nearly always shows their range
        seen = np.concatenate([each[::step] for each in values], dtype=np.int64)
        low, high = int(seen.min()), int(seen.max())
        if 0 <= low <= high - low:
            low = 0
        bits = (high - low).bit_length()
        if bits > KEY_BITS or 1 << bits > 4 * n + 4096:
            break
        if found := condense(values, low, bits):
            return Keys(*found, low, 1 << bits, [column.labels for column in columns])
    return keys_of([_renumbered(column) for column in columns])


def _renumbered(column: Column) -> Column:
    """A column whose values are far apart, such as hashes, with values from 0 up."""
    values, positions = np.unique(column.values, return_inverse=True)
    if len(values) > MAX_CLASSES:
        raise ValueError(
            f"a comparison takes at most {MAX_CLASSES:,} classes: is this a column of ids?"
        )
    return Column(positions, _labels_of(values, column.labels))


class Triples(NamedTuple):
    """How often each triple came."""

    classes: list[Label]  # of the truth and of both models
    rows: Ints  # truth, baseline and candidate, as positions in `classes`; -1 is an abstention
    counts: Ints

    def keys(self) -> Keys:
        keys = (self.rows + 1 << _SHIFTS).sum(axis=0)
        return Keys(keys, self.counts, -1, len(self.classes) + 1, [self.classes] * 3)

    def ordered(self, order: list[int]) -> "Triples":
        """The same with the classes in this order, and the triples sorted."""
        rank = np.full(len(order) + 1, -1)
        rank[order] = np.arange(len(order))
        result = Triples([self.classes[i] for i in order], rank[self.rows], self.counts)
        columns = np.argsort(result.keys().keys)
        return Triples(result.classes, result.rows.take(columns, axis=1), self.counts[columns])

    def write(self, style: Style) -> Document:
        classes, rows, counts = self.ordered(style.order(self.classes))
        lists = dict(zip(_FIELDS, [*rows.tolist(), counts.tolist()], strict=True))
        return {"classes": list(map(style.write, classes)), **lists}


def load_triples(document: Document, style: Style) -> Triples:
    classes = style.labels(document, "classes")
    lists = [field(document, name, list) for name in _FIELDS]
    require(len(set(map(len, lists))) == 1, "the triples' lengths differ")
    require({type(i) for each in lists for i in each} <= {int}, "a triple is not of whole numbers")
    table = np.array(lists, np.int64)
    rows, counts = table[:3], table[3]
    require(len(classes) <= MAX_CLASSES, "there are too many classes")
    require(((rows >= -1) & (rows < len(classes))).all(), "a triple is out of range")
    require((counts > 0).all(), "a count is not above zero")
    require(len(np.unique(rows[rows >= 0])) == len(classes), "a class has no samples")
    triples = Triples(classes, rows, counts)
    require(len(np.unique(triples.keys().keys)) == len(counts), "a triple is repeated")
    return triples
