"""The columns of `predict_many` and `label_many`, as lists with an item for each row."""

from collections.abc import Callable, Iterable, Sized
from itertools import pairwise

import numpy as np

from streamavg._errors import in_row
from streamavg._inputs.arrays import (
    Array,
    as_array,
    as_dicts,
    as_sequence,
    check_length,
    field_names,
    is_array,
    is_scalar,
    sole_column,
)
from streamavg._inputs.column_names import match_columns
from streamavg._inputs.columns import Column, Vocabulary, read_column
from streamavg._inputs.frames import named_columns
from streamavg._inputs.keys import read_keys
from streamavg._inputs.labels import Label, brief, plain
from streamavg._inputs.multilabel import (
    Indicators,
    frame_columns,
    matrix_width,
    read_sets,
    sets_or_matrix,
)
from streamavg._inputs.row_order import check_row_order
from streamavg._inputs.settings import Settings
from streamavg._joiner.halves import frozen_labels, frozen_scores, own_floats

_SCORES = frozenset({float, int, list, np.ndarray, np.float32, np.float64})


def check_lined_up(n: int, **given: object) -> None:
    """Refuse a column with no row for each id, or in another order. One value stands for all."""
    given = {
        name: values
        for name, values in given.items()
        if not (values is None or (type(values) is np.ndarray and values.shape == (n,)))
    }
    for name, values in given.items():
        is_column = not (isinstance(values, str | bytes | dict | tuple) or is_scalar(values))
        if is_column and isinstance(values, Sized):
            rows = values.shape[0] if hasattr(values, "shape") else len(values)
            check_length(name, rows, n, "ids")
    if given:
        check_row_order(given)


def listed(values: object, name: str) -> list[object]:
    """Any column. Floats and times stay of their own types, which tell their precision."""
    if type(values) is list:
        return values
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind not in "fMm":
        rows: list[object] = values.tolist()
        return rows
    values = sole_column(values)
    if (width := matrix_width(values)) is not None:
        if width != 1:
            raise ValueError(
                f"{name} has {width} columns, but needs one value for each row: "
                "join several columns into a list of tuples"
            )
        values = as_array(values)[:, 0]
    if hasattr(values, "to_pylist"):
        return list(values.to_pylist())
    if is_array(values) and not is_scalar(values):
        if hasattr(values, "to_list") and "32" not in str(getattr(values, "dtype", "")):
            return list(values.to_list())  # numpy would turn integers beside a null into floats
        array = as_array(values)
        return list(array) if array.dtype.kind in "fMm" else listed(array, name)
    return list(as_sequence(values, name))


def each(read: Callable[[object], object], rows: Iterable[object]) -> list[object]:
    result = []
    try:
        for row in rows:
            result.append(read(row))
    except (TypeError, ValueError) as error:
        raise in_row(len(result), error) from None
    return result


def keys(values: object, n: int, by: list[str] | None) -> list[object]:
    """Each row's key or unit, or None for each."""
    if values is None:
        return [None] * n
    found = read_keys(values, n, by)
    return found.named(found.groups)


def single_labels(values: object, name: str, settings: Settings) -> list[object]:
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind == "i":
        return listed(values, name)
    return _labels_of(read_column(values, name, Vocabulary(settings)))


def _labels_of(column: Column) -> list[object]:
    if column.labels is None:
        return listed(column.values, "labels")
    labels = np.fromiter([*map(plain, column.labels), None], object)  # the last is for -1
    return listed(labels[column.values], "labels")


def label_sets(values: object, name: str, settings: Settings, are_for_scores: bool) -> list[object]:
    """A multilabel column, with each row as the state's `update` takes it."""
    values = as_dicts(values) or sets_or_matrix(values)
    if matrix_width(values) is None and are_for_scores:  # only its pair shows what [0, 1] means
        return each(frozen_labels, listed(values, name))
    is_truth = name == "y_true"
    sets = read_sets(values, name, settings.classes, Vocabulary(settings), settings, truth=is_truth)
    column = sets.listed() if isinstance(sets, Indicators) else sets
    assert column.starts is not None
    labels, rows = _labels_of(column), [slice(*ends) for ends in pairwise(column.starts.tolist())]
    if column.unknown is None:
        return [None if labels[row] == [None] else frozenset(labels[row]) for row in rows]
    marks = [None if is_unknown else True for is_unknown in column.unknown.tolist()]
    return [dict(zip(labels[row], marks[row], strict=True)) for row in rows]


def indicator_columns(values: object, settings: Settings) -> frozenset[Label]:
    """The classes that a multilabel matrix names, where none are declared."""
    if not settings.multilabel or settings.classes is not None:
        return frozenset()
    return frozenset(frame_columns(values) or range(matrix_width(values) or 0))


def scores(values: object, name: str, settings: Settings) -> tuple[list[object], bool]:
    """Each row's scores, and whether the rows are alike, so that the first stands for all."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype == np.float64:
        return values.tolist(), not np.count_nonzero(np.isnan(values))
    width, names = matrix_width(values), frame_columns(values)
    if settings.classes is not None and (fields := field_names(values)):
        names, width = match_columns(fields, settings.classes), len(fields)
        values = np.column_stack([as_array(part) for _, part in named_columns(values) or ()])
    elif (dicts := as_dicts(values)) is not None:
        return each(frozen_scores, dicts), False
    if width == 1 and not settings.multilabel:
        width = names = None
    if names is not None and settings.classes is None:
        raise ValueError(
            f"{name} has the columns {brief(names)}, and no truth is here yet to show that those "
            "are the classes: name the columns as the classes, and declare them with classes="
        )
    is_in_order = names is None or set(names) == set(settings.classes or ())
    if is_in_order and (array := _numbers(values)) is not None:
        if names is not None:
            array = array.take(list(map(names.index, settings.classes or ())), axis=1)
        elif array.shape[1:] == (1,) and not settings.multilabel:
            array = array[:, 0]
        return array.tolist() if array.ndim == 1 and array.itemsize == 8 else list(array), True
    if width is None:
        return each(frozen_scores, listed(values, name)), False
    matrix = as_array(values)
    rows = matrix if names is None else (dict(zip(names, row, strict=True)) for row in matrix)
    return each(frozen_scores, rows), False


def _numbers(values: object) -> Array | None:
    """A copy of the scores as an array, or None unless they are a column or matrix of numbers."""
    try:
        if is_array(values):
            given = as_array(values)
            values = given.tolist() if given.dtype == object else given
        if isinstance(values, list) and not _SCORES.issuperset(map(type, values)):
            return None
        array = np.asarray(values) if isinstance(values, list | np.ndarray) else None
    except ValueError:  # rows of several lengths
        return None
    if array is None or array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        return None
    return None if np.isnan(array := own_floats(array)).any() else array
