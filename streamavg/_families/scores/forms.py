"""What tables of scores must have in common to be pooled.

All have one column of scores, or all have several. With one column, they share their two truths. A
table checks that of its own samples only.
"""

from collections.abc import Iterable

from streamavg._families.scores.batches import Matrix
from streamavg._families.scores.samples import read_row
from streamavg._families.scores.settings import ScoreSettings
from streamavg._families.scores.table import Table
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label, plain
from streamavg._state.protocols import FormCheck, Stores


class ScoreForms(FormCheck):
    """Remembers what passed last, so that it looks at the tables only when something new comes."""

    def __init__(self, settings: ScoreSettings, truth: Label) -> None:
        self._settings, self._sure = settings, {truth} - settings.ignore - {None}
        self._is_column: bool | None = None  # None before the first scores
        self._truths: frozenset[Label] = frozenset()  # of one column

    def is_safe(self, y_true: object, y_pred: object) -> bool:
        if not self._is_column:
            return self._is_column is False and (y_pred is None or type(y_pred) is dict)
        return (y_pred is None or isinstance(y_pred, float)) and (
            y_true is None or (type(y_true) in (int, bool, str) and y_true in self._truths)
        )

    def check_sample(self, y_true: object, y_pred: object, held: Stores) -> None:
        if not self.is_safe(y_true, y_pred):
            self._check(None if y_pred is None else _is_one_score(y_pred), [y_true], held)

    def check_batch(self, batch: Batch, held: Stores) -> None:
        assert isinstance(batch.true, Column)
        is_column = isinstance(batch.pred, Matrix) and batch.pred.values.ndim == 1
        self._check(is_column, batch.true.distinct() if is_column else [], held)

    def check_merge(self, coming: Stores, held: Stores) -> None:
        self._compare(None, frozenset(), [*held(), *coming()])

    def _check(self, is_column: bool | None, given: Iterable[Label], held: Stores) -> None:
        truths = frozenset(map(plain, given)) - self._settings.ignore - {None}
        is_known = self._is_column is not None and is_column in (None, self._is_column)
        if not is_known or (self._is_column and not truths <= self._truths):
            self._compare(is_column, truths, held())

    def _compare(
        self, is_column: bool | None, truths: frozenset[Label], tables: Iterable[Table]
    ) -> None:
        found, classes = None, {*truths, *self._sure}
        for table in tables:
            if own := table.classes():
                if found not in (None, table.one_column):
                    raise self._settings.mixed_forms(not table.one_column)
                found = table.one_column
                classes.update(own if found else ())
        if found is not None and is_column not in (None, found):
            raise self._settings.mixed_forms(found)
        is_column = next((x for x in (is_column, found, self._is_column) if x is not None), None)
        if is_column:
            self._settings.check_two_classes(classes)
        self._is_column, self._truths = is_column, frozenset(classes if is_column else ())


def _is_one_score(score: object) -> bool:
    row = read_row(score)
    return isinstance(row, float) or (isinstance(row, tuple) and len(row[1]) == 1)
