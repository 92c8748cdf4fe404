"""Twins: one label in two types, such as "1" and 1, which would count as two classes.

Text beside the number that it spells is always refused. Text beside the bool that it spells is
refused too, except in counts that exist already: stored states may hold both. The other twins could
be meant as two classes, and get a warning.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from datetime import date, datetime
from numbers import Number

import numpy as np

from streamavg._errors import warn
from streamavg._inputs.labels import Label, plain, spelled_number, two_classes

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9:.+Z-]{2,24})?")
_BOOLS = {
    case(str(value)): value for value in (False, True) for case in (str, str.lower, str.upper)
}

# While counts that exist already are loaded or added up: whether their twins get a warning.
_recounting: ContextVar[bool | None] = ContextVar("recounting", default=None)


def recounting(warns: bool = False) -> Context:
    """The context in which to `run` the loading, or adding up, of counts that were accepted before.

    It is a copy, so that Ctrl-C cannot leave the checks switched off.
    """
    context = copy_context()
    context.run(_recounting.set, warns)
    return context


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
    return next((base for base in (str, bytes, datetime) if issubclass(kind, base)), kind)


def are_twins(a: Label, b: Label) -> bool:
    """For two labels of one meaning."""
    if type(a) is tuple is type(b):
        return any(map(are_twins, a, b))
    if type(a) is datetime is type(b):  # with and without a time zone
        return bool(a != b)
    return kind_of_type(type(a)) is not kind_of_type(type(b))


def object_to_twins(a: Label, b: Label, were_accepted: bool = False) -> None:
    """Refuse two twins that are about to be classes together, or warn of them."""
    text, other = (a, b) if type(a) is str else (b, a)
    is_refused = type(text) is str and isinstance(other, Number)
    is_new = not were_accepted and _recounting.get() is None
    if is_refused and (is_new or text not in _BOOLS):
        raise ValueError(two_classes(a, b))
    if not were_accepted:
        warn_of_twins(a, b)


def warn_of_twins(a: Label, b: Label, what: str = "classes") -> None:
    if _recounting.get() is not False:
        warn(two_classes(a, b, what))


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

    def twin_of(self, label: Label) -> Label:
        """A twin of the label, or None."""
        for other in self._by_meaning.get(meaning(label), ()):
            if other != label and are_twins(label, other):
                return other
        return None
