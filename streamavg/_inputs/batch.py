"""A batch: the arguments of `update_many`, checked and lined up."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from streamavg._core.loops import rows_by_group
from streamavg._inputs.arrays import (
    Array,
    Ints,
    Weights,
    Words,
    check_length,
    is_scalar,
    read_times,
    read_weights,
    shape_of,
    with_shape,
)
from streamavg._inputs.columns import Column, Vocabulary, read_column, read_columns
from streamavg._inputs.frames import named_columns
from streamavg._inputs.labels import Label, in_order, quoted
from streamavg._inputs.layout import Layout, flattened, naming_rows
from streamavg._inputs.matching import refuse_unmatched, unmatched
from streamavg._inputs.multilabel import (
    Indicators,
    check_unnamed_matrix,
    frame_columns,
    matrix_width,
    read_sets,
    sets_or_matrix,
)
from streamavg._inputs.row_order import Indexes, check_row_order
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import Exact, Instant, Times, missing_time, needless_time

_Values = TypeVar("_Values")


@dataclass(slots=True)
class Batch:
    true: Column | Indicators
    pred: Any  # the model's output in its family's form: anything with `size` and `take`
    weights: Words | None = None
    times: Times | None = None
    columns: frozenset[Label] = frozenset()  # of indicator matrices
    rows: Ints | None = None  # each row's number in the user's batch, for messages
    repeats: Ints | None = None  # how often each of the last rows came, once condensed
    summary: Any = None  # what its family worked out from the rows before the lock was taken
    layout: Layout | None = None  # of the user's rows, where each of their elements is a sample
    given_weights: Array | list[object] | None = (
        None  # those of the user's batch before they were rounded: see `rows`
    )
    indexes: Indexes = ()  # of the pandas arguments, to which any further one must keep

    def __len__(self) -> int:
        return self.true.size

    def counted(self, settings: Settings) -> Array:
        """Whether each row counts: one whose truth is ignored does not."""
        if settings.ignore and not settings.multilabel and isinstance(self.true, Column):
            return ~self.true.is_in(settings.ignore)
        return np.ones(len(self), bool)

    def is_counted(self, row: int, settings: Settings) -> bool:
        if settings.ignore and not settings.multilabel and isinstance(self.true, Column):
            return self.true.label(row) not in settings.ignore
        return True

    def newest_time(self) -> Instant | None:
        if self.times is None:
            return None
        micros, rest = self.times
        newest = micros.item(micros.argmax())  # which costs a short batch less than `max` does
        ties = rest[micros == newest]
        return newest, ties.item(ties.argmax())

    def untimed(self) -> "Batch":
        """The rows as a store with no window takes them."""
        return Batch(
            self.true,
            self.pred,
            self.weights,
            rows=self.rows,
            repeats=self.repeats,
            given_weights=self.given_weights,
        )

    def take(self, rows: Ints) -> "Batch":
        return Batch(
            self.true.take(rows),
            self.pred.take(rows),
            None if self.weights is None else self.weights.take(rows, axis=0),
            None if self.times is None else (self.times[0].take(rows), self.times[1].take(rows)),
            rows=rows if self.rows is None else self.rows.take(rows),
            given_weights=self.given_weights,
        )

    def section(self, start: int, stop: int) -> "Batch":
        """Consecutive rows of an accepted batch, numbered from 0. Single labels are not copied."""
        true, pred = (
            Column(side.values[start:stop], side.labels)
            if isinstance(side, Column) and side.starts is None
            else side.take(np.arange(start, stop))
            for side in (self.true, self.pred)
        )
        return Batch(
            true,
            pred,
            None if self.weights is None else self.weights[start:stop],
            None if self.times is None else (self.times[0][start:stop], self.times[1][start:stop]),
        )

    def split(self, groups: Ints) -> Iterator[tuple[int, "Batch"]]:
        """Each value in `groups`, with the rows that have it."""
        if len(groups) == 0:
            return
        low, high = int(groups.min()), int(groups.max())
        if low == high:
            yield low, self
            return
        if high - low <= len(groups):
            names, positions = np.arange(high - low + 1) + low, groups - low
        else:
            names, positions = np.unique(groups, return_inverse=True)
        rows, starts = rows_by_group(positions, len(names))
        for i in np.flatnonzero(np.diff(starts)).tolist():
            yield int(names[i]), self.take(rows[starts[i] : starts[i + 1]])


def read_batch(
    settings: Settings,
    y_true: object,
    y_pred: object,
    w: object,
    t: object,
    flatten: object = False,
) -> Batch:
    if flatten is not False and _is_set(flatten):
        return _read_elements(settings, y_true, y_pred, w, t)
    given = {"y_true": y_true, "y_pred": y_pred}
    if settings.multilabel:
        y_true, y_pred = sets_or_matrix(y_true), sets_or_matrix(y_pred)
        names = frame_columns(y_true) or frame_columns(y_pred) or settings.classes
        check_unnamed_matrix(y_true, names, settings.classes)
        check_unnamed_matrix(y_pred, names, settings.classes)
        return read_multilabel(settings, y_true, y_pred, w, t, names, given=given)
    true, pred = read_columns(given, Vocabulary(settings))
    return line_up(settings, true, pred, "y_pred", w, t, given=given)


def _is_set(flatten: object) -> bool:
    if flatten not in (True, False):
        raise TypeError(f"flatten must be True or False, not {quoted(flatten)}")
    return bool(flatten)


def _read_elements(
    settings: Settings, y_true: object, y_pred: object, w: object, t: object
) -> Batch:
    if settings.multilabel:
        raise ValueError(
            "flatten=True makes each element a sample with one label, and multilabel=True makes "
            "each row a set of labels: choose one"
        )
    truths, layout = flattened(y_true, "y_true", tuples=True)
    predictions, other = flattened(y_pred, "y_pred", tuples=True)
    layout.check_same(other, "y_pred")
    vocabulary = Vocabulary(settings)
    true = naming_rows(layout, read_column, truths, "y_true", vocabulary)
    pred = naming_rows(layout, read_column, predictions, "y_pred", vocabulary)
    return line_up(
        settings, true, pred, "y_pred", w, t, layout, {"y_true": y_true, "y_pred": y_pred}
    )


def read_multilabel(
    settings: Settings,
    y_true: object,
    y_pred: object,
    w: object,
    t: object,
    names: Sequence[Label] | None,
    layout: Layout | None = None,
    pred_name: str = "y_pred",
    given: Mapping[str, object] | None = None,
) -> Batch:
    widths = matrix_width(y_true), matrix_width(y_pred)
    if None not in widths and widths[0] != widths[1]:
        raise ValueError(
            f"the truth has shape {shape_of(y_true)} and the predictions {shape_of(y_pred)}: "
            "both need one column for each class"
        )
    vocabulary = Vocabulary(settings)
    width = widths[0] or widths[1]
    true = read_sets(y_true, "y_true", names, vocabulary, settings, width=width, truth=True)
    pred = read_sets(y_pred, pred_name, names, vocabulary, settings, width=width)
    batch = line_up(settings, true, pred, pred_name, w, t, layout, given)
    if any(widths) and len(batch):
        sides = [_Side("y_true", true, widths[0]), _Side(pred_name, pred, widths[1])]
        _check_columns(settings, *(sides if widths[1] else sides[::-1]))
    for side, width in zip((true, pred), widths, strict=True):
        if width and len(batch) and settings.classes is None:
            found = _numbered(width) if side.labels is None else frozenset(side.labels)
            batch.columns = joined(batch.columns, found)
    return batch


class _Side(NamedTuple):
    name: str
    values: Column | Indicators
    width: int | None  # if it came as a matrix


def _check_columns(settings: Settings, side: _Side, matrix: _Side) -> None:
    """Refuse the labels on one side that the other, a matrix, has no column for."""
    names, width = matrix.values.labels, matrix.width or 0
    columns = range(width) if names is None else names
    if side.width is None and isinstance(side.values, Column):
        strays = unmatched(side.values, columns, settings)
    elif side.values.labels == names:
        return
    else:
        strays = in_order(set(side.values.labels or range(width)) - set(columns) - settings.ignore)
    refuse_unmatched(side.name, strays, matrix.name, columns, settings)


@lru_cache(maxsize=4)
def _numbered(width: int) -> frozenset[Label]:
    return frozenset(range(width))


def joined(a: frozenset[Label], b: frozenset[Label]) -> frozenset[Label]:
    """The union, at no cost in the usual case of the same columns again."""
    return a if a is b or not b else b if a <= b else a | b


def line_up(
    settings: Settings,
    true: Column | Indicators,
    pred: Any,
    pred_name: str,
    w: object,
    t: object,
    layout: Layout | None = None,
    given: Mapping[str, object] | None = None,
) -> Batch:
    """The two sides with their weights and times, once it is clear that their rows pair up.

    `given` has the sides as the user gave them, by name.
    """
    n = true.size
    check_length(pred_name, pred.size, n)
    if t is not None and not settings.timed:
        raise needless_time()
    if t is None and settings.timed and n:
        raise missing_time()
    batch = Batch(true, pred, layout=layout, indexes=check_row_order(given) if given else ())
    if w is not None:
        batch.weights, batch.given_weights = for_each_sample(
            batch, w, "w", read_weights, Weights.take
        )
    if t is not None and n:
        batch.times = for_each_sample(batch, t, "t", read_times, lambda a, at: (a[0][at], a[1][at]))
    return batch


def for_each_sample(
    batch: Batch,
    values: object,
    name: str,
    read: Callable[[object, int], _Values],
    take: Callable[[_Values, Ints], _Values],
) -> _Values:
    """Read weights, times, keys or units. A flattened row's value goes to all its elements."""
    layout, batch.indexes = batch.layout, check_row_order({name: values}, batch.indexes)
    if layout is None or is_scalar(values) or isinstance(values, str | bytes):
        return read(values, len(batch))
    values = with_shape(values)
    is_id = name not in ("w", "t")  # where a tuple, or a frame's row, is one key or unit
    if (is_id and (isinstance(values, Mapping) or named_columns(values))) or isinstance(
        values, Exact
    ):
        return take(read(values, layout.rows), layout.row_of_each())
    flat, own = flattened(values, name, tuples=not is_id)
    if len(own.levels) > 1 and own.shape[1:] != (1,):
        layout.check_same(own, name)
        return naming_rows(layout, read, flat, len(batch))
    return take(read(flat, layout.rows), layout.row_of_each())
