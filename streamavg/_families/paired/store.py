"""The `Store` of a comparison: a count for each (truth, baseline, candidate) that came."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from streamavg._core.commit import Plan, Together, commit
from streamavg._errors import reason_of
from streamavg._families.labels.states import ConfusionStore
from streamavg._families.paired.native import TripleTable, occurring
from streamavg._families.paired.triples import Keys, Triples, keys_of, load_triples, unpacked
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label, plain, sort_order
from streamavg._inputs.settings import Settings
from streamavg._storage.document import Document, Style, require


class PairedStore:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._table = TripleTable()
        # Each label's number in the table. A plan that is dropped may leave some that no key has.
        self._codes: dict[Label, int] = {None: 0}
        # Is shown every label that comes, so that labels are refused and spelled just as in an
        # Accumulator. Only its classes are ever read.
        self._classes = ConfusionStore(replace(settings, confusion=False))

    @property
    def n(self) -> int:
        return self._table.n

    def plan_one(self, y_true: Any, y_pred: Any, w: Any) -> Plan:
        baseline, candidate = y_pred
        if self.settings.ignores(y_true):
            return Plan()
        if baseline is candidate or baseline is y_true:
            classes = self._classes.plan_one(y_true, candidate, 1)
        elif candidate is y_true:
            classes = self._classes.plan_one(y_true, baseline, 1)
        else:
            classes = self._plan_classes([y_true], [baseline, candidate])
        code = self._code
        return Together(
            classes, self._table.plan_one(code(y_true), code(baseline), code(candidate))
        )

    def plan(self, batch: Batch) -> Plan:
        assert isinstance(batch.true, Column)
        try:
            return self._plan_keys(keys_of([batch.true, *batch.pred]))
        except (TypeError, ValueError) as error:
            refusal = error
        for model in batch.pred:  # one model's rows raise the same, and can name the row
            self._classes.plan_columns(Batch(batch.true, model, rows=batch.rows))
        raise refusal

    def plan_merge(self, other: Self) -> Plan:
        return self.plan_triples(other.triples())

    def plan_subtract(self, other: Self) -> None:
        return None

    def plan_triples(self, triples: Triples) -> Plan:
        return self._plan_keys(triples.keys())

    def _plan_keys(self, keys: Keys) -> Plan:
        numbers = [found.nonzero()[0] for found in occurring(keys.keys, keys.span)]
        labels = [keys.labels_of(column, numbers[column]) for column in range(3)]
        if self.settings.ignore and any(ignored := list(map(self.settings.ignores, labels[0]))):
            return self._plan_keys(keys.without_truths(numbers[0][ignored]))
        if not labels[0]:
            return Plan()
        classes = self._plan_classes(labels[0], labels[1] + labels[2])
        codes = np.zeros((3, keys.span), np.int64)
        for column in range(3):
            known: list[Any] = list(map(self._codes.get, labels[column]))
            if None in known:
                known = list(map(self._code, labels[column]))
            codes[column, numbers[column]] = known
        return Together(classes, self._table.plan(keys.keys, keys.counts, codes))

    def _plan_classes(self, truths: list[Label], predictions: list[Label]) -> Plan:
        """Check the labels, with each prediction beside the first truth."""
        labels = truths + predictions
        each = np.arange(len(labels))
        try:
            return self._classes.plan_columns(
                Batch(Column(each * (each < len(truths)), labels), Column(each, labels))
            )
        except (TypeError, ValueError) as error:
            if reason_of(error) == str(error):
                raise
            raise type(error)(reason_of(error)) from None  # its row is none of the user's

    def _code(self, label: Label) -> int:
        """The number of a label that has passed the checks. An abstention's is 0."""
        if type(label) is not int and type(label) is not str:
            label = plain(label)
        if label in self.settings.ignore:
            return 0
        return self._codes.setdefault(label, len(self._codes))

    def classes(self) -> list[Label]:
        """Those of the truth and of both models, in no order."""
        return self._classes.snapshot(False).classes()

    def triples(self) -> Triples:
        """The counts, in an order that does not depend on how they came."""
        classes = self.classes()
        position = np.full(len(self._codes), -1)
        position[[self._codes[label] for label in classes]] = np.arange(len(classes))
        keys, counts = self._table.listed()
        return Triples(classes, position[unpacked(keys)], counts).ordered(sort_order(classes))

    def copy(self) -> Self:
        result = type(self).__new__(type(self))
        result.settings, result._codes = self.settings, self._codes.copy()
        result._table, result._classes = self._table.copy(), self._classes.copy()
        return result

    def write(self, style: Style) -> Document:
        return self.triples().write(style)

    def load(self, document: Document, style: Style) -> None:
        triples = load_triples(document, style)
        require(self.settings.ignore.isdisjoint(triples.classes), "a class is ignored")
        commit(self.plan_triples(triples))
