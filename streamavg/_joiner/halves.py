"""A prediction or a truth that waits for its other half: as plain values, and in a document."""

import math
from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np

from streamavg._inputs.arrays import Array, Ints, as_array, is_array, is_scalar, library
from streamavg._inputs.labels import Label, plain
from streamavg._inputs.rounding import EXACT_IN_FLOATS, check_large_floats
from streamavg._storage.document import Style, field, require


class Halves(NamedTuple):
    """A batch of checked halves, by column."""

    are_truths: Array
    ids: list[object]
    values: list[object]
    extras: list[object]  # the key of a prediction, or the weight of a truth
    units: list[object]
    times: Ints  # in microseconds


class Pairs(NamedTuple):
    """A batch of whole samples, by column."""

    y_true: list[object]
    y_pred: list[object]
    weights: list[object]
    keys: list[Label]
    units: list[object]
    times: Ints


class Side(NamedTuple):
    """The lines that hold one kind of half."""

    rows: Ints
    ids: object
    values: object
    t: object
    extra: object  # the keys of predictions, or the weights of truths
    unit: object = None


def interleaved(a: Halves, b: Halves, order: Ints) -> Halves:
    """The rows of both, in this order."""
    at = order.tolist()

    def listed(first: list[object], second: list[object]) -> list[object]:
        return list(map((first + second).__getitem__, at))

    return Halves(
        np.concatenate([a.are_truths, b.are_truths])[order],
        listed(a.ids, b.ids),
        listed(a.values, b.values),
        listed(a.extras, b.extras),
        listed(a.units, b.units),
        np.concatenate([a.times, b.times])[order],
    )


def frozen_labels(value: object) -> object:
    """A copy in plain Python values, since the caller may reuse its dict, set or array."""
    if hasattr(value, "as_py"):  # an Arrow scalar, which may hold a list
        value = value.as_py()
    if isinstance(value, Mapping):
        return {plain(label): plain(mark) for label, mark in value.items()}
    if isinstance(value, Set):
        return frozenset(map(plain, value))
    if isinstance(value, list):
        return list(map(plain, value))
    if is_array(value) and not is_scalar(value):
        return list(map(plain, as_array(value).tolist()))
    if isinstance(value, float) and EXACT_IN_FLOATS <= abs(value) < math.inf:
        check_large_floats([value])
    return plain(value)


def frozen_scores(value: object) -> object:
    """The same for scores. A float32 stays one, as its type decides a tie with a threshold."""
    if type(value) is float or type(value) is np.float32:
        return value
    if hasattr(value, "as_py"):
        return frozen_scores(value.as_py())
    is_frame_row = library(value) == "pandas" and np.size(value) > 1  # type: ignore[arg-type]
    if (is_frame_row or isinstance(value, Mapping)) and hasattr(value, "items"):
        return {plain(label): frozen_scores(score) for label, score in value.items()}
    if isinstance(value, list | tuple):
        return list(map(frozen_scores, value))
    if is_array(value):
        array = as_array(value)
        if array.dtype.kind != "f":
            return frozen_scores(array.tolist())
        floats = own_floats(array)
        return floats if floats.ndim else floats[()] if floats.itemsize == 4 else float(floats)
    return value if isinstance(value, Set) else plain(value)


def own_floats(array: Array) -> Array:
    """A copy of an array of scores, in the precision in which a state reads it."""
    is_narrow = array.dtype.kind == "f" and array.itemsize <= 4
    return np.array(array, np.float32 if is_narrow else np.float64, order="C")


def write_value(value: object, style: Style) -> object:
    if isinstance(value, np.ndarray | np.float32):
        written = write_value(value.tolist(), style)
        return {"float32": written} if value.dtype == np.float32 else written
    if type(value) is dict:
        labels = list(value)
        scores = [write_value(value[labels[i]], style) for i in style.order(labels)]
        return {"labels": style.written(labels), "values": scores}
    if type(value) is frozenset:
        return {"set": style.written(value)}
    if isinstance(value, list | tuple):
        parts = [write_value(part, style) for part in value]
        return parts if type(value) is tuple else {"list": parts}
    if type(value) is float:
        return {"float": str(value)} if math.isinf(value) else plain(value)
    return None if value is None else style.write(value)


def load_value(value: object, style: Style) -> object:
    if type(value) is list:
        return load_values(value, style)
    if type(value) is dict:
        if "labels" in value:
            values = load_values(field(value, "values", list), style)
            return dict(zip(style.labels(value, "labels"), values, strict=True))
        if "set" in value:
            return frozenset(style.labels(value, "set"))
        if "list" in value:
            return list(load_values(field(value, "list", list), style))
        if "float" in value:
            return float(field(value, "float", str))
        if "float32" in value:
            scores = np.array(load_value(value["float32"], style))
            require(scores.dtype.kind in "if", "a score is no number")
            return scores.astype(np.float32)[()]
    return None if value is None else style.read(value)


def load_values(values: list[object], style: Style) -> tuple[object, ...]:
    return tuple(load_value(value, style) for value in values)
