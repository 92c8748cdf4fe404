"""A prediction or a truth that waits for its other half: as plain values, and in a document."""

import math
from collections.abc import Mapping, Set
from itertools import pairwise
from typing import Any

import numpy as np

from streamavg._inputs.arrays import (
    as_array,
    as_dicts,
    as_sequence,
    is_array,
    is_scalar,
    library,
    sole_column,
)
from streamavg._inputs.columns import Vocabulary
from streamavg._inputs.labels import Label, brief, plain
from streamavg._inputs.multilabel import Indicators, frame_columns, matrix_width, read_sets
from streamavg._inputs.rounding import EXACT_IN_FLOATS, check_large_floats
from streamavg._inputs.settings import Settings
from streamavg._storage.document import Style, field


def plain_id(given: Any) -> Label:
    if (id := plain(given)) is None:
        raise ValueError("the id is missing (None or NaN): give both halves the same id")
    if isinstance(given, float | np.floating) and abs(np.spacing(given)) > 1:
        raise ValueError(
            f"the id {given!r} is a float too large to tell neighbouring integers apart: keep "
            'ids as integers, as dtype="Int64" does in pandas, or as text'
        )
    return id


def frozen(value: Any, is_score: bool = False) -> Any:
    """A copy in plain Python values, since the caller may reuse its dict, set or array."""
    if hasattr(value, "as_py"):  # an Arrow scalar, which may hold a list
        value = value.as_py()
    is_frame_row = is_score and library(value) == "pandas" and getattr(value, "size", 0) > 1
    if isinstance(value, Mapping) or is_frame_row:
        return {plain(label): plain(score) for label, score in value.items()}
    if isinstance(value, Set):
        return frozenset(map(plain, value))
    if isinstance(value, list):
        return list(map(plain, value))
    if is_array(value) and not is_scalar(value):
        return list(map(plain, as_array(value).tolist()))
    if not is_score and isinstance(value, float) and EXACT_IN_FLOATS <= abs(value) < math.inf:
        check_large_floats([value])
    return plain(value)


def indicator_columns(values: Any, settings: Settings) -> frozenset[Label]:
    """The classes that a multilabel matrix names, where none are declared."""
    if not settings.multilabel or settings.classes is not None:
        return frozenset()
    return frozenset(frame_columns(values) or range(matrix_width(values) or 0))


def each_row(values: Any, name: str, n: int | None = None) -> list[Any]:
    """A column as a list. Given `n`, one value stands for all the rows."""
    if n is not None and (values is None or isinstance(values, str | bytes) or is_scalar(values)):
        return [values] * n
    values = sole_column(values)
    if (width := matrix_width(values)) is not None:
        if width != 1:
            raise ValueError(
                f"{name} has {width} columns, but needs one value for each row: "
                "join several columns into a list of tuples"
            )
        values = as_array(values)[:, 0]
    return list(as_sequence(values, name))


def each_half(values: Any, name: str, settings: Settings, is_score: bool) -> list[Any]:
    """A column of truths or predictions, with each row as the state's `update` takes it."""
    width = matrix_width(values := as_dicts(values) or values)
    if width is None or (width == 1 and not settings.multilabel):
        return each_row(values, name)
    if settings.multilabel and not is_score:
        sets = read_sets(values, name, settings.classes, Vocabulary(), settings)
        column = sets.listed() if isinstance(sets, Indicators) else sets
        assert column.starts is not None
        return [set(map(column.label, range(*ends))) for ends in pairwise(column.starts)]
    names, rows = frame_columns(values), as_array(values).tolist()
    if names is not None and is_score and settings.classes is None:
        raise ValueError(
            f"{name} has the columns {brief(names)}, and no truth is here yet to show that those "
            "are the classes: name the columns as the classes, and declare them with classes="
        )
    return list(rows) if names is None else [dict(zip(names, row, strict=True)) for row in rows]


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
