"""Quick ways through a large batch. Each gives the same counts as the plain way."""

from typing import NamedTuple, TypeGuard

import numpy as np

from streamavg._core.commit import Plan
from streamavg._core.loops import exact_weights
from streamavg._families.labels.condense import count_bits, count_grid, count_margins, sampled_range
from streamavg._families.labels.condense_weights import fade_grid, weigh_grid
from streamavg._families.labels.count_store import CountStore
from streamavg._families.labels.labelled_store import LabelledStore
from streamavg._families.labels.margins import count_indicators, count_lists
from streamavg._families.labels.short_batches import BULK_ROWS
from streamavg._inputs.arrays import Array, Words, contiguous, read_weights
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label
from streamavg._inputs.multilabel import Indicators
from streamavg._inputs.settings import Settings
from streamavg._inputs.windows import Fading
from streamavg._state.small_weights import SMALL_WEIGHT

_GRID_BITS = 7  # a grid for 128 classes still fits the second-level cache
_MOST_COLUMNS = 2**20 - 1  # so that no sample can have too many labels
_SMALL_TYPES = frozenset(map(np.dtype, (np.int8, np.uint8, np.int16, np.int32, np.int64)))


class _Condensed(NamedTuple):
    """A batch in fewer rows. Each of the last ones stands for the samples of one increment."""

    rows: Batch
    increments: Words | None  # a weight's two words, the samples, and how many do not weigh 1

    def plan(self, table: LabelledStore) -> Plan:
        return table.plan_columns(self.rows, self.increments)


class _Margins(NamedTuple):
    """What `count_margins` found among the integers from `low` up."""

    low: int
    counts: Array
    mistakes: Array

    def plan(self, table: LabelledStore) -> Plan:
        return table.plan_margins(*self)


class _Counted(NamedTuple):
    store: CountStore

    def plan(self, table: LabelledStore) -> Plan:
        return table.plan_merge(self.store)


def preaggregate(batch: Batch, settings: Settings) -> _Condensed | _Margins | _Counted | None:
    """The batch as fewer rows or as its counts, if it can be. Takes no lock and frees the GIL."""
    true, pred = batch.true, batch.pred
    if batch.repeats is not None or settings.window_type not in (None, "fading"):
        return None
    if not settings.multilabel:
        return _condense(batch, settings) if BULK_ROWS <= true.size < 2**32 else None
    if (
        batch.weights is not None
        or settings.window is not None
        or true.unknown is not None
        or settings.itemized
    ):
        return None
    store = None
    if isinstance(true, Indicators) and isinstance(pred, Indicators):
        store = _sum_indicators(true, pred, settings)
    elif isinstance(true, Column) and isinstance(pred, Column):
        store = _sum_lists(true, pred, settings)
    return None if store is None else _Counted(store)


def plan_batch(table: LabelledStore, batch: Batch) -> Plan:
    summary = preaggregate(batch, table.settings) if batch.summary is None else batch.summary
    if summary:  # False where `preaggregate` was tried in vain
        try:
            return summary.plan(table)
        except (TypeError, ValueError):
            pass  # the whole batch raises the same, and can name the row
    if batch.weights is None and batch.given_weights is not None:  # see `can_defer`
        batch.weights = read_weights(batch.given_weights, len(batch)).exact
    if isinstance(batch.true, Indicators) or isinstance(batch.pred, Indicators):
        true, pred = (s.listed() if type(s) is Indicators else s for s in (batch.true, batch.pred))
        batch = Batch(
            true, pred, batch.weights, batch.times, rows=batch.rows, repeats=batch.repeats
        )
    return table.plan_columns(batch)


def _are_classes(true: Column, pred: Column, settings: Settings) -> bool:
    """Whether each value is a class of its own. A listed one may be missing or spelled twice."""
    all_count = not settings.ignore and settings.unknown == "refuse"
    return true.labels is None and pred.labels is None and all_count


def _condense(batch: Batch, settings: Settings) -> _Condensed | _Margins | None:
    """Count within the range that a sample suggests or, failing that, within the true one."""
    assert isinstance(batch.true, Column)
    a, b = batch.true.values, batch.pred.values
    in_place = _SMALL_TYPES if settings.window is None else ()
    a, b = (x if x.dtype in in_place else x.astype(np.int64, copy=False) for x in (a, b))
    try:
        return _count_within(a, b, *sampled_range(a, b), batch, settings)
    except IndexError:
        low, high = int(min(a.min(), b.min())), int(max(a.max(), b.max()))
    try:
        return _count_within(a, b, low, high, batch, settings)
    except IndexError:  # another thread is writing to the arrays
        return None


def _count_within(
    a: Array, b: Array, low: int, high: int, batch: Batch, settings: Settings
) -> _Condensed | _Margins | None:
    """Raises IndexError for a value that is outside the range, once that is rounded up."""
    assert isinstance(batch.true, Column)
    low = 0 if 0 <= low <= high - low else low
    are_bits = low == 0 and high <= 1 and a.itemsize == b.itemsize == 1
    bits = max((high - low).bit_length(), 2)
    low = min(low, 2**63 - (1 << bits))
    has_grid = bits <= _GRID_BITS and 8 * 4**bits <= len(a)
    increments = times = repeats = None
    if isinstance(settings.window, Fading):
        if not has_grid or (settings.ignore and not settings.timed):  # ignored rows take no time
            return None
        faded = fade_grid(a, b, low, bits, batch.weights, batch.times, settings.half_life)
        if faded is None:
            return None
        pairs, increments, times = faded
    elif batch.weights is not None or batch.given_weights is not None:
        return _weighed(a, b, low, bits, batch, not has_grid) if 16 << bits <= len(a) else None
    elif are_bits:
        pairs, increments = count_bits(a, b)
    elif has_grid:
        pairs, increments = count_grid(a, b, low, bits)
    elif 1 << bits > 2 * len(a):
        return None
    elif _are_classes(batch.true, batch.pred, settings):
        return _Margins(low, *count_margins(a, b, low, bits, settings.confusion))
    else:
        counts, mistakes = count_margins(a, b, low, bits, True)
        hits = np.flatnonzero(counts[:, 0])
        sides = mistakes >> 32, mistakes & 0xFFFFFFFF
        pairs = np.array([np.concatenate([side, hits]) for side in sides]) + low
        repeats = counts[hits, 0].astype(np.int64)
    true, pred = Column(pairs[0], batch.true.labels), Column(pairs[1], batch.pred.labels)
    return _Condensed(Batch(true, pred, times=times, repeats=repeats), increments)


def _weighed(
    a: Array, b: Array, low: int, bits: int, batch: Batch, hits_only: bool
) -> _Condensed | None:
    """Sum the weights by pair or, where the pairs are too many, only those of each class's hits."""
    given = batch.given_weights
    if not isinstance(given, np.ndarray) or batch.rows is not None or len(given) != len(a):
        return None
    weights = contiguous(given, np.float32 if given.dtype == np.float32 else np.float64)
    if (sums := weigh_grid(a, b, low, bits, weights, hits_only)) is None:
        return None
    pairs, increments, left = sums
    true, pred = (
        Column(np.concatenate([values[left], summed]), side.labels)
        for values, summed, side in zip((a, b), pairs, (batch.true, batch.pred), strict=True)
    )
    words = exact_weights(np.concatenate([weights[left], np.zeros(len(increments))]))
    return _Condensed(Batch(true, pred, words), increments)


def can_defer(w: object, settings: Settings) -> TypeGuard[Array]:
    """Whether these weights may stand in a batch as `given_weights` alone, unchecked and unrounded.

    Rounding them first takes longer than summing them. `plan_batch` makes up for it where needed.
    """
    if type(w) is not np.ndarray or w.dtype.char not in "fd" or w.ndim != 1 or len(w) < BULK_ROWS:
        return False
    is_plain = not (settings.window or settings.units or settings.multilabel or settings.ignore)
    return is_plain and bool(w[:64].max() >= SMALL_WEIGHT)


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
    used = np.flatnonzero(truths | predictions)
    labels = used.tolist() if names is None else [names[i] for i in used]
    margins = _whole(np.stack([tp, predictions - tp, truths - tp], axis=1)[used])
    store = CountStore(settings)
    totals = _whole(np.array([n, correct, 0]))
    store.restore(labels, (n, 0, 0), totals, margins, shapes, _whole(counts))
    return store


def _whole(counts: Array) -> Words:
    words = np.zeros((*counts.shape, 2), np.uint64)
    words[..., 0] = counts
    return words
