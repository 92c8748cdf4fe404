"""Quick ways through a large unweighted batch. Each gives the same counts as the plain way."""

from dataclasses import replace
from typing import Any

import numpy as np

from streamavg._core import BULK_ROWS, CountStore, LabelledStore
from streamavg._inputs.arrays import Array, Ints, Words
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label
from streamavg._inputs.multilabel import Indicators
from streamavg._inputs.settings import Settings
from streamavg._native.commit import Plan
from streamavg._native.loops import condense, count_indicators, count_lists, count_margins

_GRID_BITS = 7  # a grid for 128 classes still fits the second-level cache
_MOST_COLUMNS = 2**20 - 1  # so that no sample can have too many labels
_SMALL_TYPES = frozenset(map(np.dtype, (np.int8, np.uint8, np.int16, np.int32, np.int64)))


def preaggregate(batch: Batch, settings: Settings) -> Batch | CountStore | None:
    """The batch as fewer rows or as its counts, if it can be. Takes no lock and frees the GIL."""
    true, pred = batch.true, batch.pred
    if batch.weights is not None or batch.repeats is not None or settings.window is not None:
        return None
    if isinstance(true, Indicators) and isinstance(pred, Indicators):
        return _sum_indicators(true, pred, settings)
    if isinstance(true, Indicators) or isinstance(pred, Indicators):
        return None
    if settings.multilabel:
        return _sum_lists(true, pred, settings)
    return _condense(true, pred, settings) if BULK_ROWS <= len(batch) < 2**32 else None


def plan_batch(table: LabelledStore, batch: Batch) -> Plan:
    short = preaggregate(batch, table.settings) if batch.summary is None else batch.summary
    if short is not None:
        try:
            return (
                table.plan_merge(short)
                if isinstance(short, CountStore)
                else table.plan_columns(short)
            )
        except (TypeError, ValueError):
            pass  # the whole batch raises the same, and can name the row
    if isinstance(batch.true, Indicators):
        batch = replace(batch, true=batch.true.listed())
    if isinstance(batch.pred, Indicators):
        batch = replace(batch, pred=batch.pred.listed())
    return table.plan_columns(batch)


def _are_classes(true: Column, pred: Column, settings: Settings) -> bool:
    """Whether each value is a class of its own. A listed one may be missing or spelled twice."""
    return true.labels is None and pred.labels is None and not settings.ignore


def _condense(true: Column, pred: Column, settings: Settings) -> Batch | CountStore | None:
    a, b, n = true.values, pred.values, true.size
    low, bits = _likely_span(a, b)
    if 2 << bits > n:
        return None
    if a.dtype != b.dtype or a.dtype not in _SMALL_TYPES:
        a, b = a.astype(np.int64, copy=False), b.astype(np.int64, copy=False)
    grid = bits <= _GRID_BITS and 8 * 4**bits <= n
    if not (grid or settings.confusion) and _are_classes(true, pred, settings):
        margins = count_margins(a, b, low, bits)
        if margins is not None:
            tp, fp, support = margins
            labels = np.arange(1 << bits) + low
            return _store_of(settings, labels, n, tp.sum(), tp, fp, support - tp)
    a, b, repeats = condense(a, b, low, bits, grid)
    return Batch(Column(a, true.labels), Column(b, pred.labels), repeats=repeats)


def _likely_span(a: Array, b: Array) -> tuple[int, int]:
    """The start, and the size in bits, of a range that holds a sample of the values."""
    step = len(a) // 128 | 1
    sample = np.concatenate([a[::step], b[::step], a[-1:]])
    low, high = int(sample.min()), int(sample.max())
    if 0 <= low <= high - low:
        low = 0
    return low, max((high - low).bit_length(), 2)


def _sum_indicators(true: Indicators, pred: Indicators, settings: Settings) -> CountStore | None:
    n, width = true.matrix.shape
    if not (n * width >= BULK_ROWS and 32 <= n < 2**31 and width <= _MOST_COLUMNS):
        return None
    if true.labels != pred.labels or settings.ignore:
        return None
    return _from_sums(*count_indicators(true.matrix, pred.matrix), true.labels, settings)


def _sum_lists(true: Column, pred: Column, settings: Settings) -> CountStore | None:
    size = len(true.values) + len(pred.values)
    if not (size >= BULK_ROWS and true.size < 2**31 and _are_classes(true, pred, settings)):
        return None
    assert true.starts is not None
    assert pred.starts is not None
    a, b = true.values.astype(np.int64, copy=False), pred.values.astype(np.int64, copy=False)
    width = int(max(a.max(initial=0), b.max(initial=0))) + 1
    if width > min(size, _MOST_COLUMNS):
        return None
    sums = count_lists(a, true.starts, b, pred.starts, width)
    return None if sums is None else _from_sums(*sums, None, settings)


def _from_sums(
    by_column: Array, by_row: Array, names: list[Label] | None, settings: Settings
) -> CountStore:
    (tp, truths, predictions), n = by_column, by_row.shape[1]
    dims = tuple(by_row.max(axis=1) + 1)
    keys = (by_row[0].astype(np.int64) * dims[1] + by_row[1]) * dims[2] + by_row[2]
    if np.prod(dims, dtype=np.int64) <= 8 * n:
        counts = np.bincount(keys)
        found = np.flatnonzero(counts)
        counts = counts[found]
    else:
        found, counts = np.unique(keys, return_counts=True)
    both, wanted, given = np.unravel_index(found, dims)
    shapes = np.array([both, given - both, wanted - both], np.int64)
    correct = counts[~shapes[1:].any(axis=0)].sum()
    labels = np.arange(len(tp)) if names is None else names
    return _store_of(
        settings, labels, n, correct, tp, predictions - tp, truths - tp, (shapes, counts)
    )


def _store_of(
    settings: Settings,
    labels: Array | list[Label],
    n: int,
    correct: Any,
    tp: Array,
    fp: Array,
    fn: Array,
    cells: tuple[Ints, Array] | None = None,
) -> CountStore:
    found = np.flatnonzero(tp | fp | fn)
    names = [labels[i] for i in found] if isinstance(labels, list) else labels[found].tolist()
    keys, weights = cells or (np.empty(0, np.int64), np.empty(0, np.int64))
    counts = _whole(np.stack([tp, fp, fn], axis=1)[found])
    store = CountStore(settings)
    store.restore(
        names, (n, 0, 0), _whole(np.array([n, correct, 0])), counts, keys, _whole(weights)
    )
    return store


def _whole(counts: Array) -> Words:
    words = np.zeros((*counts.shape, 2), np.uint64)
    words[..., 0] = counts
    return words
