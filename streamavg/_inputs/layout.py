"""Batches in which each element is a sample: masks of one shape, or lists of tokens."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from streamavg._errors import in_row, reason_of, row_of
from streamavg._inputs.arrays import (
    Ints,
    as_array,
    as_sequence,
    is_array,
    library,
    list_column,
    sole_column,
    with_shape,
)
from streamavg._inputs.labels import quoted

_T = TypeVar("_T")


class Layout(NamedTuple):
    """How the samples of a flattened batch were nested. A row is, say, an image or a sentence."""

    # The number of rows, then for each level of nesting the length of all its lists, or of each.
    levels: tuple[int | Ints, ...]

    @property
    def rows(self) -> int:
        return int(self.levels[0])

    @property
    def shape(self) -> tuple[int | None, ...]:
        """As an array's, with None where the lengths differ."""
        distinct = map(np.unique, self.levels)
        return tuple(int(lengths[0]) if len(lengths) == 1 else None for lengths in distinct)

    def __str__(self) -> str:
        return str(self.shape).replace("None", "ragged")

    def row_of_each(self) -> Ints:
        """The row that each sample is in."""
        rows = np.arange(self.rows)
        for lengths in self.levels[1:]:
            rows = rows.repeat(lengths)
        return rows

    def check_same(self, other: "Layout", name: str) -> None:
        """Refuse the argument `name` unless its elements pair up with those of y_true."""
        for depth, (mine, theirs) in enumerate(zip(self.levels, other.levels, strict=False)):
            if np.all(mine == theirs):
                if not np.any(mine):
                    return  # there are no elements, so nothing tells how deep they would lie
            elif np.ndim(mine) or np.ndim(theirs):
                mine, theirs = np.broadcast_arrays(mine, theirs)
                at = np.argmax(mine != theirs)
                error = ValueError(
                    f"y_true has {mine[at]} elements but {name} has {theirs[at]}: "
                    "elements pair by position, so the lengths must be equal"
                )
                raise in_row(Layout(self.levels[:depth]).row_of_each()[at], error)
            else:
                break
        else:
            if len(self.levels) == len(other.levels):
                return
        raise ValueError(
            f"y_true has shape {self} but {name} has {other}: "
            "elements pair by position, so the shapes must be equal"
        )


def naming_rows(layout: Layout | None, call: Callable[..., _T], *args: object) -> _T:
    """Make a call. If it refuses a sample of a flattened batch, name the user's row instead."""
    try:
        return call(*args)
    except (TypeError, ValueError) as error:
        if layout is None or len(layout.levels) == 1 or (at := row_of(error)) is None:
            raise
        rows = layout.row_of_each()
        place = at - rows.searchsorted(rows[at])
        raise in_row(rows[at], type(error)(f"element {place}: {reason_of(error)}")) from None


def flattened(values: Any, name: str, tuples: bool = False) -> tuple[Any, Layout]:
    """All the elements as one column, in row order, and how they were nested.

    A tuple inside a list is a label. With `tuples`, a row may itself be a tuple.
    """
    values = with_shape(values)
    if library(values) == "scipy":
        values = values.toarray()
    if len(getattr(values, "shape", ())) > 1 and sole_column(values) is values:
        array = as_array(values)
        return array.reshape(-1), Layout(array.shape)
    values = sole_column(values)
    if not is_array(values) or getattr(values, "shape", None) == ():
        values = as_sequence(values, name)
    levels: list[int | Ints] = [len(values)]
    while (opened := _opened(values, name, Layout(tuple(levels)), tuples)) is not None:
        values, tuples = opened[0], False
        levels += opened[1]
    return values, Layout(tuple(levels))


def _opened(
    values: Any, name: str, outer: Layout, tuples: bool
) -> tuple[object, list[int | Ints]] | None:
    """The elements of a column's lists, and their lengths. None if it holds no lists."""
    if (lists := list_column(values)) is not None:
        return lists[0], [lists[1]]
    if not isinstance(values, list | tuple):
        dtype = values.type if library(values) == "pyarrow" else getattr(values, "dtype", "object")
        if not (hasattr(dtype, "inner") or str(dtype) == "object" or "list" in str(dtype)):
            return None
        values = as_array(values) if library(values) != "polars" else values.to_list()
    kinds = (list, range, Iterator, tuple) if tuples else (list, range, Iterator)
    if not any(_may_nest(kind, kinds) for kind in set(map(type, values))):
        return None
    nested = [isinstance(value, kinds) or _is_nested_array(value) for value in values]
    if not any(nested):
        return None
    if not all(nested):
        at = nested.index(False)
        error = ValueError(
            f"{name} holds {quoted(values[at])} where the other rows have a list: "
            "give one label for each element, with None where the model abstained"
        )
        raise in_row(outer.row_of_each()[at], error)
    if all(map(is_array, values)):
        arrays = list(map(as_array, values))
        if len({(array.dtype, array.ndim) for array in arrays}) == 1:
            shapes = np.array([array.shape for array in arrays])
            inner: list[int | Ints] = [
                shapes[:, axis].repeat(shapes[:, :axis].prod(axis=1))
                for axis in range(shapes.shape[1])
            ]
            return np.concatenate([array.reshape(-1) for array in arrays]), inner
    rows = [as_array(value).tolist() if is_array(value) else list(value) for value in values]
    elements = list(chain.from_iterable(rows))
    if tuple in map(type, values) and tuple in map(type, elements):
        raise TypeError(
            f"{name} holds tuples inside tuples, which could be labels or more nesting: "
            "give the rows as lists or arrays. A tuple inside a list is one label"
        )
    return elements, [np.fromiter(map(len, rows), np.int64, len(rows))]


def _may_nest(kind: type, sequences: tuple[type, ...]) -> bool:
    exports = hasattr(kind, "__array__") or hasattr(kind, "__dlpack__")
    return issubclass(kind, sequences) or (exports and not issubclass(kind, np.generic))


def _is_nested_array(value: object) -> bool:
    return is_array(value) and getattr(value, "shape", None) != ()
