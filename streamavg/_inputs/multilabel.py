"""A multilabel column: lists of labels, or a 0/1 indicator matrix."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from streamavg._errors import RefusedValueError, in_row
from streamavg._inputs.arrays import (
    Array,
    Ints,
    arrow_backed,
    as_array,
    as_sequence,
    is_array,
    is_arrow_map,
    library,
    list_column,
    shape_of,
    sole_column,
    with_shape,
)
from streamavg._inputs.columns import Column, Vocabulary, read_column, starts_of
from streamavg._inputs.label_lists import check_indicator_rows, pair_values, refuse_pairs
from streamavg._inputs.labels import Label, brief, distinct, label_set, quoted, split_sample
from streamavg._inputs.settings import Settings

_OPEN = Settings(multilabel=True)


class Indicators(NamedTuple):
    """A dense boolean matrix, kept whole because that is the quickest way to count it."""

    matrix: Array
    labels: list[Label] | None  # None for 0…K-1
    unknown: Array | None = None  # the cells of a truth that are not known; `matrix` is False there

    @property
    def size(self) -> int:
        return len(self.matrix)

    def take(self, rows: Ints) -> "Indicators":
        unknown = None if self.unknown is None else self.unknown[rows]
        return Indicators(self.matrix[rows], self.labels, unknown)

    def listed(self) -> Column:
        n, width = self.matrix.shape
        flat = (
            (self.matrix if self.unknown is None else self.matrix | self.unknown)
            .ravel()
            .nonzero()[0]
        )
        unknown = None if self.unknown is None else self.unknown.ravel()[flat]
        starts = flat.searchsorted(np.arange(n + 1) * width)
        return Column(flat % max(width, 1), self.labels, starts, unknown)


def matrix_width(values: object) -> int | None:
    """The number of columns, if `values` is a matrix."""
    shape = shape_of(values)
    return int(shape[1]) if len(shape) == 2 else None


def column_names(values: object) -> list[Label] | None:
    """A frame's names as they are, or None for any other container."""
    if type(values) is np.ndarray:
        return None
    names = getattr(values, "column_names" if library(values) == "pyarrow" else "columns", None)
    return None if names is None or not matrix_width(values) else list(names)


def frame_columns(values: object) -> list[Label] | None:
    names = column_names(values)
    return None if names is None else distinct(names, "the frame")


def sets_or_matrix(values: object) -> object:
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


def check_unnamed_matrix(
    values: object, names: Sequence[Label] | None, classes: Sequence[Label] | None
) -> None:
    """Refuse an array that could follow the `names` of a frame beside it, or the `classes`."""
    if names is classes or not (names and classes and matrix_width(values)) or column_names(values):
        return
    if list(names) != list(classes) and set(names) == set(classes):
        raise ValueError(
            f"an array's columns could be in the order of the frame beside it ({brief(names)}) or "
            f"of the classes ({brief(classes)}): give two frames, or put the frame in that order"
        )


def read_sets(
    values: Any,
    name: str,
    names: Sequence[Label] | None,
    vocabulary: Vocabulary,
    settings: Settings = _OPEN,
    truth: bool = False,
    width: int | None = None,
) -> Column | Indicators:
    """`names` are the labels of a matrix's columns, unless it is a frame and has its own.

    Only a `truth` may have unknown cells. `width` is that of a matrix on the other side.
    """
    if isinstance(values, Column | Indicators):
        return values
    values = with_shape(arrow_backed(values))
    source, ignore = library(values), settings.ignore if truth else None
    if (columns := matrix_width(values)) is not None:
        labels = column_labels(frame_columns(values) or names, columns, name)
        if source == "scipy":
            return _from_sparse(values, name, labels, ignore)
        ones, unknown = _marks(as_array(values), name, ignore)
        return Indicators(ones, labels, unknown)
    width = width if names is None else len(names)
    if source == "pyarrow" and is_arrow_map(values):  # {label: bool}
        maps = [None if pairs is None else dict(pairs) for pairs in values.to_pylist()]
        return _from_samples(maps, vocabulary, ignore)
    if source in ("pyarrow", "polars") and (lists := list_column(values)) is not None:
        flat = read_column(lists[0], name, vocabulary)
        column = Column(flat.values, flat.labels, starts_of(lists[1]))
        check_indicator_rows(_each_list(column), name, settings, width)
        return column
    if source in ("pyarrow", "polars"):
        samples = values.to_pylist() if source == "pyarrow" else values.to_list()
    else:
        samples = as_sequence(as_array(values) if is_array(values) else values, name)
    check_indicator_rows(samples, name, settings, width)
    if types := pair_values(samples):
        if not (is_array(values) and types == {bool}):  # which is how pandas reads a map
            refuse_pairs(name)
        samples = [dict(pairs) if type(pairs) is list else pairs for pairs in samples]
    return _from_samples(samples, vocabulary, ignore)


def _each_list(column: Column) -> Iterator[list[Label]]:
    assert column.starts is not None
    for start, stop in pairwise(column.starts):
        yield list(map(column.label, range(start, stop)))


# Below, `ignore` has the values besides NaN that mark an unknown cell. With None, no cell may be.
_Ignore = frozenset[Label] | None


def _from_samples(samples: Sequence[object], vocabulary: Vocabulary, ignore: _Ignore) -> Column:
    flat: list[Label] = []
    starts, gaps = [0], list[int]()
    try:
        for sample in samples:
            if type(sample) is set or type(sample) is list:
                flat += sample
            elif ignore is None:
                flat += label_set(sample)
            else:
                present, unknown = split_sample(sample, ignore)
                gaps += range(len(flat), len(flat) + len(unknown))
                flat += unknown + present
            starts.append(len(flat))
    except (TypeError, ValueError) as error:
        raise in_row(len(starts) - 1, error) from None
    values, labels, *_ = vocabulary.column(flat)
    is_unknown = np.bincount(gaps, minlength=len(flat)) > 0 if gaps else None
    return Column(values, labels, np.array(starts, np.int64), is_unknown)


def _marks(matrix: Array, name: str, ignore: _Ignore) -> tuple[Array, Array | None]:
    """The cells that are 1, and those that are unknown, if any are."""
    kind = matrix.dtype.kind
    if kind == "b":
        return np.ascontiguousarray(matrix), None
    if kind in "iuf":
        ones: Array = np.ascontiguousarray(matrix == 1)
        if np.count_nonzero(ones) == np.count_nonzero(matrix != 0 if kind == "f" else matrix):
            return ones, None
        unknown = np.isnan(matrix, order="C")
        for mark in (ignore or set()) - {0, 1}:
            unknown |= isinstance(mark, int | float) and matrix == mark
        zeros = matrix == 0
    else:  # such as a frame of mixed or nullable columns
        cells = Vocabulary().column(matrix.ravel().tolist())
        ones, zeros, unknown = (
            cells.is_in(marks).reshape(matrix.shape)
            for marks in ({1}, {0}, {None, *(ignore or ())} - {0, 1})
        )
    is_right = ones | zeros if ignore is None else ones | zeros | unknown
    for row, column in np.argwhere(~is_right)[:1]:
        raise RefusedValueError(
            f"{name} holds {quoted(matrix.item(row, column))}, but an indicator matrix holds only "
            "0 and 1.",
            "Give scores to update_scores, with a threshold, and labels as sets. A cell of the "
            "truth that is unknown may be NaN, or a value in ignore=",
            about="indicator_cell",
            row=int(row),
        )
    return ones, unknown if unknown.any() else None


def _from_sparse(matrix: Any, name: str, labels: list[Label] | None, ignore: _Ignore) -> Column:
    matrix, unknown = matrix.tocsr(), None
    if not (matrix.has_canonical_format and (matrix.data == 1).all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        try:
            unknown = _marks(matrix.data[:, None], name, ignore)[1]
        except RefusedValueError as error:
            raise in_row(matrix.indptr.searchsorted(error.row, "right") - 1, error) from None
    starts = matrix.indptr.astype(np.int64)
    return Column(matrix.indices, labels, starts, None if unknown is None else unknown.ravel())
