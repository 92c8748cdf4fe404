"""A multilabel column: lists of labels, or a 0/1 indicator matrix."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from streamavg._errors import in_row
from streamavg._inputs.arrays import (
    Array,
    Ints,
    as_array,
    as_sequence,
    is_array,
    is_arrow_map,
    library,
    list_column,
    sole_column,
    with_shape,
)
from streamavg._inputs.columns import Column, Vocabulary, read_column, starts_of
from streamavg._inputs.label_lists import check_indicator_rows, pair_values, warn_of_pairs
from streamavg._inputs.labels import Label, distinct, label_set
from streamavg._inputs.settings import Settings

_OPEN = Settings(multilabel=True)


class Indicators(NamedTuple):
    """A dense boolean matrix, kept whole because that is the quickest way to count it."""

    matrix: Array
    labels: list[Label] | None  # None for 0…K-1

    @property
    def size(self) -> int:
        return len(self.matrix)

    def take(self, rows: Ints) -> "Indicators":
        return Indicators(self.matrix[rows], self.labels)

    def listed(self) -> Column:
        n, width = self.matrix.shape
        flat = self.matrix.ravel().nonzero()[0]
        starts = flat.searchsorted(np.arange(n + 1) * width)
        return Column(flat % max(width, 1), self.labels, starts)


def matrix_width(values: Any) -> int | None:
    """The number of columns, if `values` is a matrix."""
    shape: Any = getattr(values, "shape", ())
    return int(shape[1]) if len(shape) == 2 else None


def column_names(values: Any) -> list[Any] | None:
    """A frame's names as they are, or None for any other container."""
    if type(values) is np.ndarray:
        return None
    names = getattr(values, "column_names" if library(values) == "pyarrow" else "columns", None)
    return None if names is None or not matrix_width(values) else list(names)


def frame_columns(values: Any) -> list[Label] | None:
    names = column_names(values)
    return None if names is None else distinct(names, "the frame")


def sets_or_matrix(values: Any) -> Any:
    """One side of a batch, such that it has two axes only if it is an indicator matrix."""
    if type(values) is np.ndarray or type(values) is list:
        return values
    column = sole_column(values := with_shape(values))
    if column is values or not len(column):
        return values
    cells = column.to_pylist() if library(column) == "pyarrow" else column.to_list()
    return column if any(isinstance(cell, Collection) for cell in cells) else values


def column_labels(names: Sequence[Label] | None, width: int, name: str) -> list[Label] | None:
    if names is not None and len(names) != width:
        raise ValueError(
            f"{name} has {width} columns for {len(names)} classes: give one column for each class"
        )
    return None if names is None else list(names)


def read_sets(
    values: Any,
    name: str,
    names: Sequence[Label] | None,
    vocabulary: Vocabulary,
    settings: Settings = _OPEN,
) -> Column | Indicators:
    """`names` are the labels of a matrix's columns, unless it is a frame and has its own."""
    width, source = matrix_width(values), library(values)
    if width is not None:
        labels = column_labels(frame_columns(values) or names, width, name)
        if source == "scipy":
            return _from_sparse(values, name, labels)
        return Indicators(_zeros_and_ones(as_array(values), name), labels)
    if source == "pandas" and hasattr(values.dtype, "pyarrow_dtype"):
        values, source = getattr(values, "array", values).__arrow_array__(), "pyarrow"
    if source == "pyarrow" and is_arrow_map(values):  # {label: bool}
        maps = [None if pairs is None else dict(pairs) for pairs in values.to_pylist()]
        return _from_samples(maps, vocabulary)
    if source == "pyarrow" and (lists := list_column(values)) is not None:
        column = read_column(lists[0], name, vocabulary)._replace(starts=starts_of(lists[1]))
        check_indicator_rows(_each_list(column), name, settings, "none")
        return column
    refused: Literal["all", "lists", "none"]
    if source in ("pyarrow", "polars"):
        samples = values.to_pylist() if source == "pyarrow" else values.to_list()
        is_matrix = hasattr(getattr(values, "dtype", None), "size")  # polars' arrays of one length
        refused = "lists" if is_matrix else "none"
    else:
        samples = as_sequence(as_array(values) if is_array(values) else values, name)
        # A column of arrays is how pandas reads lists of labels from Parquet.
        refused = "lists" if is_array(values) else "all"
    check_indicator_rows(samples, name, settings, refused)
    if types := pair_values(samples):
        if is_array(values) and types == {bool}:  # and lists of pairs are how it reads a map
            samples = [dict(pairs) if type(pairs) is list else pairs for pairs in samples]
        else:
            warn_of_pairs(name)
    return _from_samples(samples, vocabulary)


def _each_list(column: Column) -> Iterator[list[Label]]:
    assert column.starts is not None
    for start, stop in pairwise(column.starts):
        yield list(map(column.label, range(start, stop)))


def _from_samples(samples: Sequence[Any], vocabulary: Vocabulary) -> Column:
    flat: list[Label] = []
    starts = [0]
    try:
        for sample in samples:
            flat += label_set(sample)
            starts.append(len(flat))
    except (TypeError, ValueError) as error:
        raise in_row(len(starts) - 1, error) from None
    return vocabulary.keep(vocabulary.column(flat))._replace(starts=np.array(starts, np.int64))


def _not_an_indicator(name: str, row: int, value: object) -> ValueError:
    error = ValueError(
        f"{name} holds {value}, but an indicator matrix holds only 0 and 1. "
        "Give scores to update_scores, with a threshold, and labels as sets. "
        "To leave a cell out, set it to 0 on both sides"
    )
    return in_row(row, error)


def _zeros_and_ones(matrix: Array, name: str) -> Array:
    kind = matrix.dtype.kind
    if kind == "b":
        return np.ascontiguousarray(matrix)
    if kind == "O":  # a frame of mixed or nullable columns
        matrix = np.where(np.vectorize(_is_number, [bool])(matrix), matrix, np.nan)
    ones: Array = np.ascontiguousarray(matrix == 1)
    if np.count_nonzero(ones) != np.count_nonzero(matrix if kind in "iu" else matrix != 0):
        row, column = np.argwhere(~ones & (matrix != 0))[0]
        raise _not_an_indicator(name, row, matrix[row, column])
    return ones


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.bool_)


def _from_sparse(matrix: Any, name: str, labels: list[Label] | None) -> Column:
    matrix = matrix.tocsr()
    if not (matrix.has_canonical_format and (matrix.data == 1).all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        for at in np.flatnonzero(matrix.data != 1)[:1]:
            row = matrix.indptr.searchsorted(at, "right") - 1
            raise _not_an_indicator(name, row, matrix.data[at])
    return Column(matrix.indices, labels, matrix.indptr.astype(np.int64))
