"""What a label is: its plain spelling, its place in results, and a sample's set of them."""

import re
from collections.abc import Collection, Container, Hashable, Iterable, KeysView, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from numbers import Number, Real
from typing import Any, TypeAlias

import numpy as np

Label: TypeAlias = Any  # any hashable value

_NULL_TYPES = frozenset({"NoneType", "NAType", "NaTType", "MaskedConstant"})
_NUMERAL = re.compile(r"-?(0|[1-9][0-9]{0,299})(\.[0-9]+)?")


def plain(label: Label) -> Label:
    """The plain Python value that equals `label`, or None for a missing one."""
    kind = type(label)
    if kind is str or kind is int or kind is bool:
        return label
    if kind.__name__ in _NULL_TYPES:
        return None
    if isinstance(label, np.datetime64 | np.timedelta64):
        return label.astype(f"{label.dtype.kind}8[us]").item()
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, Number):
        return _plain_number(label)
    if isinstance(label, tuple):
        return tuple(map(plain, label))
    if isinstance(label, datetime):
        utc = label if label.utcoffset() is None else label.astimezone(UTC)
        return datetime.combine(utc.date(), utc.timetz())
    if hasattr(label, "as_py"):  # an Arrow scalar
        return plain(label.as_py())
    if getattr(label, "ndim", None) == 0:  # a numpy scalar, or an array or tensor of one value
        return plain(label[()] if isinstance(label, np.ndarray) else label.item())
    if hasattr(label, "ndim") or not isinstance(label, Hashable):
        raise unhashable(label)
    return label


def _plain_number(number: Any) -> Label:
    if number != number:
        return None
    try:
        if number == int(number.real):
            return int(number.real)
    except OverflowError:  # infinite
        pass
    return float(number.real) if number == float(number.real) else number


def unhashable(label: object) -> TypeError:
    if isinstance(label, dict):
        return TypeError(
            "a label must be one hashable value, not a dict. For probabilities, give "
            "update or update_many the likeliest label, as river's predict_one does. "
            "A {label: bool} needs a state with multilabel=True"
        )
    return TypeError(
        f"a label must be one hashable value, not a {type(label).__name__}. A batch goes to "
        "update_many, with one label for each row. An Accumulator also takes scores in "
        "update_scores, lists of tokens with flatten=True, and sets of labels with multilabel=True"
    )


def has_bools(label: Label) -> bool:
    return any(map(has_bools, label)) if isinstance(label, tuple) else type(plain(label)) is bool


def without_bools(label: Label) -> Label:
    if type(label) is tuple:
        return tuple(map(without_bools, label))
    return int(label) if type(label) is bool else label


def spelled_number(text: str) -> float | None:
    """The number that `text` spells the usual way. A code such as 007 spells none."""
    match = _NUMERAL.fullmatch(text)
    return None if match is None else float(text) if match[2] else int(text)


def distinct(labels: object, name: str) -> list[Label]:
    """The argument `name` as a list of plain labels, none missing and none repeated."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise TypeError(f"{name} must be a list of labels, not {quoted(labels)}")
    result = [plain(label) for label in labels]
    seen = set()
    for label in result:
        if label is None:
            raise ValueError(f"{name} holds a missing value (None or NaN), which is no class")
        if label in seen:
            raise ValueError(f"{name} holds {quoted(label)} twice: give each label once")
        seen.add(label)
    return in_order(result) if isinstance(labels, set | frozenset) else result


def refuse_twins(labels: Collection[Label], others: Collection[Label]) -> None:
    """Refuse text among `labels` that spells a number among `others`."""
    for label in labels:
        number = spelled_number(label) if type(label) is str else None
        if number is not None and number in others:
            raise ValueError(two_classes(label, plain(number)))


def two_classes(a: Label, b: Label, what: str = "classes") -> str:
    """The message for one label in two types."""
    names = {str: "text", int: "number", float: "number", bool: "number"}
    text_first = sorted((a, b), key=lambda label: type(label) is not str)
    both = (f"the {names.get(type(x), type(x).__name__)} {quoted(x)}" for x in text_first)
    return f"{' and '.join(both)} would be two {what}: convert them to one type"


def _sort_key(label: Label) -> tuple[object, ...]:
    if isinstance(label, Real):
        return (0, label)
    if isinstance(label, str):
        return (1, label)
    kind = type(label).__qualname__
    if isinstance(label, tuple):
        return (2, kind, [_sort_key(part) for part in label])
    if isinstance(label, date | timedelta | bytes):
        return (2, kind, getattr(label, "tzinfo", None) is not None, label)
    if isinstance(label, frozenset):
        return (2, kind, sorted(map(_sort_key, label)))
    return (2, kind, repr(label))


def sort_order(labels: Sequence[Label]) -> list[int]:
    """The positions of the labels when sorted: numbers, then text, then the rest."""
    simple = set(map(type, labels)) in ({int}, {str})
    keys = labels if simple else [_sort_key(label) for label in labels]
    return sorted(range(len(keys)), key=keys.__getitem__)


def in_order(labels: Collection[Label]) -> list[Label]:
    listed = list(labels)
    return [listed[i] for i in sort_order(listed)]


def quoted(value: object, most: int = 60) -> str:
    """A user's value as Python writes it, cut short enough for a message."""
    text = value if isinstance(value, str) else repr(value)
    cut = text if len(text) <= most else f"{text[:most]}…"
    return repr(cut) if isinstance(value, str) else cut


def brief(labels: Collection[Label], most: int = 6) -> str:
    """A few labels, for a message."""
    shown = ", ".join(map(quoted, list(labels)[:most]))
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"


def label_set(sample: object) -> list[Label]:
    """The labels of one multilabel sample. A missing sample is `[None]`."""
    if isinstance(sample, set | list | frozenset | tuple | KeysView):
        return list(sample)
    if isinstance(sample, Mapping):
        present, unknown = split_sample(sample)
        if unknown:
            raise ValueError(
                f"the label {quoted(unknown[0])} maps to a missing value, but only a truth can be "
                "unknown: give True or False"
            )
        return present
    if getattr(sample, "ndim", None) == 1 and hasattr(sample, "tolist"):
        return list(sample.tolist())
    if plain(sample) is None:
        return [None]
    raise TypeError(
        f"with multilabel=True a sample is a set or list of labels, or a {{label: bool}} dict, "
        f"not {quoted(sample)}"
    )


def split_sample(y_true: object, ignore: Container[Label] = ()) -> tuple[list[Label], list[Label]]:
    """The labels that a multilabel truth has, and those that it leaves unknown.

    >>> split_sample({"jazz": 1, "live": None, "rock": 0, "pop": -1}, ignore={-1})
    (['jazz'], ['live', 'pop'])
    """
    if not isinstance(y_true, Mapping):
        return label_set(y_true), []
    present, unknown = [], []
    for label, given in y_true.items():
        mark = given if type(given) is bool else plain(given)
        if mark == 1:
            present.append(label)
        elif mark is None or (mark != 0 and mark in ignore):
            unknown.append(label)
        elif mark != 0:
            raise ValueError(
                f"the label {quoted(label)} maps to {quoted(given)}, not to True or False: give "
                "scores to update_scores, with a threshold, and None for a truth that is unknown"
            )
    return present, unknown
