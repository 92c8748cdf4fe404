"""A whole family in plain Python: the mean of a number, such as a loss, for each true class.

It uses nothing but the protocols, so it shows that windows, groups, the ledger, storage and the
engines need no more. docs/architecture.md walks through it.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from streamavg._core.commit import Assign
from streamavg._inputs.arrays import as_array
from streamavg._inputs.batch import line_up
from streamavg._inputs.columns import Column, Vocabulary, read_column
from streamavg._inputs.settings import MAX_CLASSES, read_settings
from streamavg._state.general import general_state
from streamavg._state.protocols import Family
from streamavg._state.snapshot import Snapshot
from streamavg._state.stream import Stream
from streamavg._storage.document import field, require
from tests.library.toy_cells import StoreCells


def added(sums, rows):
    """A new {label: (samples, weight, weighted sum)} with these (label, parts) rows added."""
    result = dict(sums)
    for label, parts in rows:
        result[label] = tuple(map(sum, zip(result.get(label, (0, 0, 0)), parts, strict=True)))
    return {label: parts for label, parts in result.items() if parts[0]}


class SumStore:
    def __init__(self, settings, sums=None):
        self.settings, self.sums = settings, sums or {}

    @property
    def n(self):
        return sum(samples for samples, _, _ in self.sums.values())

    def _plan(self, rows):
        return Assign(self, "sums", added(self.sums, rows))

    def _rows(self, y_true, value, weight):
        if (label := self.settings.admit(y_true)) is None:
            raise ValueError("the true label is missing")
        return [] if self.settings.ignores(label) else [(label, (1, weight, weight * value))]

    def plan_one(self, y_true, value, w, factor=1.0):
        return self._plan(self._rows(y_true, Fraction(value), Fraction(w) * Fraction(factor)))

    def plan(self, batch, factors=None):
        rows = []
        for i, code in enumerate(batch.true.values.tolist()):
            label = code if batch.true.labels is None else [*batch.true.labels, None][code]
            whole, part = (1, 0) if batch.weights is None else batch.weights[i].tolist()
            weight = (whole + Fraction(part, 2**64)) * Fraction(
                1 if factors is None else factors[i]
            )
            rows += self._rows(label, Fraction(batch.pred.values[i]), weight)
        return self._plan(rows)

    def plan_merge(self, other):
        return self._plan(other.sums.items())

    def plan_subtract(self, other):
        return self._plan((label, [-x for x in parts]) for label, parts in other.sums.items())

    def scaled(self, factor):
        by = Fraction(factor)
        return SumStore(
            self.settings, {k: (n, w * by, s * by) for k, (n, w, s) in self.sums.items()}
        )

    def copy(self):
        return SumStore(self.settings, self.sums)

    def write(self, style):
        labels = list(self.sums)
        sums = [list(map(str, self.sums[labels[i]])) for i in style.order(labels)]
        return {"classes": style.written(labels), "sums": sums}

    def load(self, document, style):
        rows = zip(style.labels(document, "classes"), field(document, "sums", list), strict=True)
        self.sums = {label: (int(n), Fraction(w), Fraction(s)) for label, (n, w, s) in rows}
        require(all(n > 0 and w >= 0 for n, w, _ in self.sums.values()), "a count is negative")


@dataclass(frozen=True)
class Sums(Snapshot):
    sums: dict
    _kind = "sums"

    @classmethod
    def _pool(cls, snapshots):
        return cls(added({}, (row for snapshot in snapshots for row in snapshot.sums.items())))

    @property
    def classes(self):
        return list(self.sums)

    def means(self):
        return {label: float(s / w) for label, (_, w, s) in self.sums.items() if w}


class MeanFamily(Family):
    kind = "mean"

    def read_sample(self, y_true, value, w=1, *, t=None):
        return y_true, value, w, t

    def read_batch(self, settings, y_true, values, w=None, *, t=None):
        true = read_column(y_true, "y_true", Vocabulary())
        return line_up(settings, true, Column(as_array(values).astype(np.float64)), "values", w, t)

    def new_store(self, settings):
        return SumStore(settings)

    def new_state(self, settings):
        return general_state(self, settings)

    def new_cells(self, settings):
        return StoreCells(SumStore, settings)

    def snapshot(self, store, columns):
        return Sums(store.sums)


class Mean(Stream):
    _family = MeanFamily()
    _kind = _family.kind

    def __init__(self, *, ignore=None, window=None):
        self._start(read_settings(None, ignore, False, True, window, MAX_CLASSES))

    def update(self, *args, **kwargs):
        self._update(*self._family.read_sample(*args, **kwargs))

    def update_many(self, *args, **kwargs):
        self._count(self._family.read_batch(self._settings, *args, **kwargs))
