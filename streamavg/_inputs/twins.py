"""Twins: one label in two types, such as "1" and 1, which would count as two classes.

They are refused, unless both are declared or the counts exist already: stored states may hold both.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from datetime import date, datetime
from enum import Enum
from functools import lru_cache
from numbers import Number
from uuid import UUID

import numpy as np

from streamavg._errors import RefusedValueError
from streamavg._inputs.labels import Label, plain, quoted, spelled_number, two_classes

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9:.+Z-]{2,24})?")
_BOOLS = {
    case(str(value)): value for value in (False, True) for case in (str, str.lower, str.upper)
}

_NAMES_AND_IDS = (str, Number, bytes, Enum)

_recounting = ContextVar("recounting", default=False)


def recounting() -> Context:
    """The context in which to `run` the loading, or adding up, of counts that were accepted before.

    It is a copy, so that Ctrl-C cannot leave the checks switched off.
    """
    context = copy_context()
    context.run(_recounting.set, True)
    return context


def is_recounting() -> bool:
    return _recounting.get()


def meaning(label: Label) -> Label:
    """The value of another type that a plain label stands for, or else the label itself.

    >>> meaning("1"), meaning("TRUE"), meaning(b"cat"), meaning("007")
    (1, True, 'cat', '007')
    """
    kind = type(label)
    if kind is str:
        if not "-" <= label < ":":
            return _BOOLS.get(label, label)
        if (number := spelled_number(label)) is not None:
            return number
        if _DATE.fullmatch(label):
            with suppress(ValueError, OverflowError):
                return meaning(plain(datetime.fromisoformat(label)))
    elif kind is bytes:
        return meaning(label.decode(errors="surrogateescape"))
    elif kind is UUID:
        return str(label)
    elif kind is date:
        return datetime(label.year, label.month, label.day)
    elif kind is datetime and label.tzinfo is not None:
        return label.replace(tzinfo=None)
    elif kind is tuple and (parts := tuple(map(meaning, label))) != label:
        return parts
    return label


def kind_of_type(kind: type) -> type:
    """What twins differ in, but for tuples and time zones. "1" and "1.0" are of one kind."""
    if issubclass(kind, Number | np.bool_):
        return Number
    return next((base for base in (str, bytes, datetime, Enum) if issubclass(kind, base)), kind)


def are_twins(a: Label, b: Label) -> bool:
    """For two labels of one meaning."""
    if type(a) is tuple is type(b):
        return any(map(are_twins, a, b))
    if type(a) is datetime is type(b):  # with and without a time zone
        return bool(a != b)
    return kind_of_type(type(a)) is not kind_of_type(type(b))


def object_to_twins(a: Label, b: Label, were_accepted: bool = False, what: str = "classes") -> None:
    """Refuse two twins that are about to be classes, or groups, together."""
    text, other = (a, b) if type(a) is str else (b, a)
    is_numeral = type(text) is str and isinstance(other, Number) and text not in _BOOLS
    if not were_accepted and (is_numeral or not _recounting.get()):
        raise ValueError(two_classes(a, b, what))


def check_not_misspelled(label: Label, named: frozenset[Label], setting: str) -> None:
    """Refuse a new label that is one of those `named` in a setting, but in another type."""
    if named and label not in named and not _recounting.get():
        twin = _spellings_of(named).twin_of(plain(label))
        if twin is not None:
            raise ValueError(
                f"the label {quoted(label)} is not the {quoted(twin)} in {setting}, as their types "
                f"differ: convert them to one type, or put both in {setting}"
            )


@lru_cache(maxsize=16)
def _spellings_of(labels: frozenset[Label]) -> "Spellings":
    return Spellings(labels)


def check_kinds(
    truths: Iterable[Label], predictions: Iterable[Label], held: Iterable[Label] = ()
) -> None:
    """Refuse names against ids: no prediction is of the kind of any truth, or of a class `held`."""
    true, predicted = _by_kind(truths), _by_kind(predictions)
    if not (true and predicted and true.keys().isdisjoint(predicted)) or _recounting.get():
        return
    if {*true, *predicted} <= {*_NAMES_AND_IDS} and predicted.keys().isdisjoint(_by_kind(held)):
        (truth, *_), (prediction, *_) = true.values(), predicted.values()
        Spellings([plain(truth)]).check(plain(prediction))
        raise RefusedValueError(
            f"the truths are labels such as {quoted(truth)} and the predictions such as "
            f"{quoted(prediction)}, so none can be right. Is one side names and the other ids?",
            "Convert them to one type, or declare classes of both types in classes=",
            about="names_and_ids",
        )


def _by_kind(labels: Iterable[Label]) -> dict[type, Label]:
    """A label of each kind."""
    by_type = {type(label): label for label in labels if label is not None}
    return {kind_of_type(type(plain(label))): label for label in by_type.values()}


class Spellings:
    """Plain labels, kept so that a label's twin is quick to find."""

    def __init__(self, labels: Iterable[Label] = ()) -> None:
        self._by_meaning: dict[Label, list[Label]] = {}
        for label in labels:
            self.add(label)

    def __len__(self) -> int:
        return len(self._by_meaning)

    def add(self, label: Label) -> None:
        known = self._by_meaning.setdefault(meaning(label), [])
        if label not in known:
            known.append(label)

    def check(self, label: Label, what: str = "classes") -> None:
        """Refuse a new label that has a twin here."""
        if (twin := self.twin_of(label)) is not None:
            object_to_twins(label, twin, what=what)

    def twin_of(self, label: Label) -> Label:
        """A twin of the label, or None."""
        for other in self._by_meaning.get(meaning(label), ()):
            if other != label and are_twins(label, other):
                return other
        return None
