"""A batch: the arguments of `update_many`, checked and lined up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from streamavg._inputs.arrays import (
    Array,
    Ints,
    Words,
    check_length,
    is_scalar,
    read_times,
    read_weights,
    with_shape,
)
from streamavg._inputs.columns import Column, Vocabulary, read_column
from streamavg._inputs.labels import Label
from streamavg._inputs.layout import Layout, flattened
from streamavg._inputs.multilabel import Indicators, frame_columns, matrix_width, read_sets
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import Instant, Times, missing_time, needless_time
from streamavg._native.loops import rows_by_group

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

    def __len__(self) -> int:
        return self.true.size

    def counted(self, settings: Settings) -> Array:
        """Whether each row counts: one whose truth is ignored does not."""
        if settings.ignore and not settings.multilabel and isinstance(self.true, Column):
            return ~self.true.is_in(settings.ignore)
        return np.ones(len(self), bool)

    def newest_time(self) -> Instant | None:
        if self.times is None:
            return None
        micros, rest = self.times
        return int(micros.max()), float(rest[micros == micros.max()].max())

    def take(self, rows: Ints) -> "Batch":
        return Batch(
            self.true.take(rows),
            self.pred.take(rows),
            None if self.weights is None else self.weights.take(rows, axis=0),
            None if self.times is None else (self.times[0].take(rows), self.times[1].take(rows)),
            rows=rows if self.rows is None else self.rows.take(rows),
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


def read_batch(settings: Settings, y_true: Any, y_pred: Any, w: Any, t: Any) -> Batch:
    vocabulary = Vocabulary()
    if settings.multilabel:
        names = frame_columns(y_true) or frame_columns(y_pred) or settings.classes
        return read_multilabel(settings, y_true, y_pred, w, t, names)
    true = read_column(y_true, "y_true", vocabulary)
    return line_up(settings, true, read_column(y_pred, "y_pred", vocabulary), "y_pred", w, t)


def read_multilabel(
    settings: Settings,
    y_true: Any,
    y_pred: Any,
    w: Any,
    t: Any,
    names: Sequence[Label] | None,
    layout: Layout | None = None,
) -> Batch:
    y_true, y_pred = with_shape(y_true), with_shape(y_pred)
    widths = {matrix_width(y_true), matrix_width(y_pred)} - {None}
    if len(widths) > 1:
        raise ValueError(
            f"the truth has shape {tuple(y_true.shape)} and the predictions {tuple(y_pred.shape)}: "
            "both need one column for each class"
        )
    vocabulary = Vocabulary()
    true = read_sets(y_true, "y_true", names, vocabulary)
    pred = read_sets(y_pred, "y_pred", names, vocabulary)
    batch = line_up(settings, true, pred, "y_pred", w, t, layout)
    for side, width in ((true, matrix_width(y_true)), (pred, matrix_width(y_pred))):
        if width and len(batch) and settings.classes is None:
            found = _numbered(width) if side.labels is None else frozenset(side.labels)
            batch.columns = joined(batch.columns, found)
    return batch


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
    w: Any,
    t: Any,
    layout: Layout | None = None,
) -> Batch:
    """The two sides with their weights and times, once it is clear that all are of one length."""
    n = true.size
    check_length(pred_name, pred.size, n)
    if t is not None and not settings.timed:
        raise needless_time()
    if t is None and settings.timed and n:
        raise missing_time()
    batch = Batch(true, pred, layout=layout)
    if w is not None:
        batch.weights = for_each_sample(batch, w, "w", read_weights, lambda a, at: a.take(at, 0))
    if t is not None and n:
        batch.times = for_each_sample(batch, t, "t", read_times, lambda a, at: (a[0][at], a[1][at]))
    return batch


def for_each_sample(
    batch: Batch,
    values: Any,
    name: str,
    read: Callable[[Any, int], _Values],
    take: Callable[[_Values, Ints], _Values],
) -> _Values:
    """Read weights, times or keys. In a flattened batch, a row's value goes to all its elements."""
    layout = batch.layout
    if layout is None or is_scalar(values) or isinstance(values, str | bytes):
        return read(values, len(batch))
    flat, own = flattened(values, name)
    if len(own.levels) > 1 and own.shape[1:] != (1,):
        layout.check_same(own, name)
        return read(flat, len(batch))
    return take(read(flat, layout.rows), layout.row_of_each())
