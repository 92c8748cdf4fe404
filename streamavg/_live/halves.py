"""A prediction or a truth that waits for its other half: as plain values, and in a document."""

import math
from collections.abc import Mapping, Set
from typing import Any

from streamavg._inputs.arrays import as_array, as_sequence, is_array, is_scalar, library
from streamavg._inputs.labels import plain
from streamavg._state.document import Style, field


def frozen(value: Any) -> Any:
    """A copy in plain Python values, since the caller may reuse its dict, set or array."""
    if isinstance(value, Mapping):
        return {plain(label): plain(score) for label, score in value.items()}
    if isinstance(value, Set):
        return frozenset(map(plain, value))
    if isinstance(value, list):
        return list(map(plain, value))
    if is_array(value) and not is_scalar(value):
        return list(map(plain, as_array(value).tolist()))
    return plain(value)


def each_row(values: Any, name: str, n: int | None = None) -> list[Any]:
    """A column as a list. Given `n`, one value stands for all the rows."""
    if n is not None and (values is None or isinstance(values, str | bytes) or is_scalar(values)):
        return [values] * n
    if library(values) in ("pandas", "polars") and len(values.shape) == 2:  # scores by class
        return [dict(zip(values.columns, row, strict=True)) for row in as_array(values).tolist()]
    return list(as_sequence(values, name))


def write_value(value: Any, style: Style) -> Any:
    if type(value) is dict:
        labels = list(value)
        scores = [write_value(value[labels[i]], style) for i in style.order(labels)]
        return {"labels": style.written(labels), "values": scores}
    if type(value) is frozenset:
        return {"set": style.written(value)}
    if type(value) in (list, tuple):
        parts = [write_value(part, style) for part in value]
        return parts if type(value) is tuple else {"list": parts}
    if type(value) is float and math.isinf(value):
        return {"float": str(value)}
    return None if value is None else style.write(value)


def load_value(value: Any, style: Style) -> Any:
    if type(value) is list:
        return tuple(load_value(part, style) for part in value)
    if type(value) is dict:
        if "labels" in value:
            values = load_value(field(value, "values", list), style)
            return dict(zip(style.labels(value, "labels"), values, strict=True))
        if "set" in value:
            return frozenset(style.labels(value, "set"))
        if "list" in value:
            return list(load_value(field(value, "list", list), style))
        if "float" in value:
            return float(field(value, "float", str))
    return None if value is None else style.read(value)
