"""The refusal of one label that comes in two types in different groups, such as "1" and 1.

Each group's store checks its own classes only, so nothing else would object before `total`. The
groups' keys are watched in the same way.
"""

from collections.abc import Callable, Iterable
from itertools import chain

from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label, label_set, plain, split_sample
from streamavg._inputs.settings import Settings
from streamavg._inputs.twins import Spellings, is_recounting, kind_of_type, object_to_twins

Held = Callable[[], Iterable[Label]]  # gives the classes, or the keys, of all the groups


class TwinWatch:
    """While all labels are of one kind, such as text, it keeps and compares only their types."""

    def __init__(self, settings: Settings, predicts_labels: bool, what: str) -> None:
        self._what = what  # what the twins would be two of, for the message
        self._settings, self._predicts_labels = settings, predicts_labels
        self.is_on = settings.classes is None  # declared classes have no twins
        self.safe_types: set[type] = set()  # of labels that need no check
        self._kinds: set[type] | None = None  # of the labels so far, once they were looked at
        self._seen: Spellings | None = None  # kept once there are several kinds
        self._most_seen = 0  # past this, forget the labels that have left the groups

    def check_sample(self, y_true: object, y_pred: object, held: Held) -> None:
        """After its group has accepted the sample, and before the commit."""
        if type(y_true) in self.safe_types and type(y_pred) in self.safe_types:
            return
        if not self.is_safe(y_true, y_pred) and not self._settings.ignores(y_true):
            self.check(self._labels_of(y_true, y_pred), held)

    def is_safe(self, y_true: object, y_pred: object) -> bool:
        """Whether it is clear that a sample, which may be a bad one, needs no check."""
        if type(y_true) is set is type(y_pred) and self._settings.multilabel:  # with no call
            return not self.is_on or self.safe_types.issuperset(map(type, y_true | y_pred))
        try:
            return not self.is_on or self.safe_types.issuperset(
                map(type, self._labels_of(y_true, y_pred))
            )
        except (TypeError, ValueError):
            return False

    def _labels_of(self, y_true: object, y_pred: object) -> list[Label]:
        if not self._settings.multilabel:
            return [y_true, y_pred] if self._predicts_labels else [y_true]
        present, unknown = split_sample(y_true, self._settings.ignore)
        return present + unknown + (label_set(y_pred) if self._predicts_labels else [])

    def check_batch(self, batch: Batch, held: Held) -> None:
        sides = [batch.true, batch.pred] if self._predicts_labels else [batch.true]
        listed = ([int] if side.labels is None else map(type, side.labels) for side in sides)
        types = set(chain(*listed)) if self.is_on else set()
        if types <= self.safe_types:
            return
        counted = batch.counted(self._settings).nonzero()[0]
        columns = [side if isinstance(side, Column) else side.listed() for side in sides]
        for rows in (counted[:1], counted):  # the first row often shows that the types are safe
            if not types <= self.safe_types:
                self.check(chain(*(column.take(rows).distinct() for column in columns)), held)

    def check(self, given: Iterable[Label], held: Held) -> None:
        """Refuse a label that is the twin of another, or of a class that is `held`."""
        if not self.is_on:
            return
        if self._kinds is None:
            self._kinds = set(map(kind_of_type, set(map(type, held()))))
        given = list(given)
        labels = set(map(plain, given)) - self._settings.ignore - {None}
        self._kinds.update(map(kind_of_type, set(map(type, labels))))
        if len(self._kinds) <= 1:
            types = {*map(type, given), *map(type, labels)}
            self.safe_types |= {type(None), *(t for t in types if kind_of_type(t) in self._kinds)}
            return
        self.safe_types = set()
        seen = self._seen
        if seen is not None and len(seen) <= self._most_seen and not _first_twins(seen, labels):
            return
        self._seen = Spellings(held())  # afresh, as the twin may have expired or been refused
        self._most_seen = 2 * (len(self._seen) + len(labels)) + 1024
        if (twins := _first_twins(self._seen, labels)) is not None:
            self._seen = None  # it now holds labels that are refused
            object_to_twins(*twins, were_accepted=is_recounting(), what=self._what)


def _first_twins(seen: Spellings, labels: Iterable[Label]) -> tuple[Label, Label] | None:
    """Add labels to those seen, up to the first that has a twin among them."""
    for label in labels:
        if (twin := seen.twin_of(label)) is not None:
            return label, twin
        seen.add(label)
    return None
