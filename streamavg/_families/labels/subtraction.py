"""`later - earlier`: the counts of the samples that came between two snapshots of one stream."""

from dataclasses import replace

import numpy as np

from streamavg._families.labels.count_store import CountStore
from streamavg._families.labels.formulas import BinaryCounts
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Floats, Ints, Words
from streamavg._inputs.labels import brief


def subtract(later: CountsView, earlier: CountsView) -> CountsView:
    rows = later.find(earlier.all.labels)  # where `later` keeps each of `earlier`'s classes
    if later.store is not None and earlier.store is not None:
        if later.store.is_faded or earlier.store.is_faded:
            raise ValueError(
                "faded counts cannot be subtracted, since the earlier samples have lost weight "
                "since: take the snapshots from an Accumulator with no window"
            )
        later.store.settings.check_same(earlier.store.settings, ("multilabel", "ignore"))
    elif later.store is not earlier.store:
        raise ValueError(
            "hand-built counts subtract only from hand-built counts, since they have no samples: "
            "build both with Counts(...), or use Counts.from_matrix"
        )
    try:
        if (rows < 0).any():
            lacking = [earlier.all.labels[i] for i in np.flatnonzero(rows < 0).tolist()]
            raise ValueError(f"it has no class {brief(lacking)}")
        if later.store is None or earlier.store is None:
            tasks = _subtract_tasks(later.all, earlier.all, rows)
            return CountsView(tasks, background=later.background).like(later)
        store = _subtract_stores(later.store, earlier.store, rows)
        return CountsView(store, later.columns, later.stand_in).like(later)
    except ValueError as error:
        raise ValueError(
            f"the left side cannot contain the right side: {error}. Write later - earlier, with "
            "two snapshots of one stream that has only grown: no reset, revert or window"
        ) from None


def _subtract_tasks(later: BinaryCounts, earlier: BinaryCounts, rows: Ints) -> BinaryCounts:
    def left(mine: Floats, theirs: Floats) -> Floats:
        result = mine - np.bincount(rows, theirs, len(mine))
        if (result < 0).any():
            raise ValueError("one of its counts is smaller")
        return result

    fn, tn = (
        None if mine is None or theirs is None else left(mine, theirs)
        for mine, theirs in ((later.fn, earlier.fn), (later.tn, earlier.tn))
    )
    return BinaryCounts(
        later.labels, left(later.tp, earlier.tp), left(later.fp, earlier.fp), fn, tn
    )


def _subtract_stores(later: CountStore, earlier: CountStore, rows: Ints) -> CountStore:
    if later.n < earlier.n:
        raise ValueError(f"it has fewer samples, {later.n:,} against {earlier.n:,}")
    confusion = later.settings.confusion and earlier.settings.confusion
    result = CountStore(replace(later.settings, window=None, confusion=confusion))
    (totals, counts, _), (old_totals, old_counts, _) = later.words(), earlier.words()
    _take_away(totals, np.arange(len(totals)), old_totals)
    _take_away(counts, rows, old_counts)
    occurs = np.asarray(counts.any(axis=(1, 2)))
    keys, cells = np.empty((2, 0), np.int64), np.empty((0, 2), np.uint64)
    if result.multilabel or result.has_pairs:
        keys, cells = _subtract_cells(later, earlier, rows)
    if result.has_pairs:  # renumber the classes that are left, and keep -1 for no prediction
        keys = np.append(np.where(occurs, np.cumsum(occurs) - 1, -2), -1)[keys]
    result.excused = max(later.excused - earlier.excused, 0)
    result.restore(  # which refuses counts that no stream could have left
        [label for label, kept in zip(later.classes(), occurs.tolist(), strict=True) if kept],
        tuple(getattr(later, n) - getattr(earlier, n) for n in ("n", "abstained", "weighted")),
        totals,
        counts[occurs],
        np.ascontiguousarray(keys),
        cells,
    )
    return result


def _subtract_cells(later: CountStore, earlier: CountStore, rows: Ints) -> tuple[Ints, Words]:
    """The keys and counts, as `CountStore.cell_arrays` gives them, of the cells that are left."""
    (keys, _, cells), (old_keys, _, old_cells) = later.cell_arrays(), earlier.cell_arrays()
    if not later.multilabel:
        old_keys = np.append(rows, -1)[old_keys]
    shape = np.hstack([keys, old_keys]).max(axis=1, initial=0) + 2
    flat, old_flat = (np.ravel_multi_index(tuple(side + 1), shape) for side in (keys, old_keys))
    _, mine, theirs = np.intersect1d(flat, old_flat, assume_unique=True, return_indices=True)
    if len(theirs) < len(old_flat):
        raise ValueError("one of its counts is smaller")
    _take_away(cells, mine, old_cells[theirs])
    left = cells.any(axis=1)
    return keys[:, left], cells[left]


def _take_away(counts: Words, rows: Ints, parts: Words) -> None:
    """`counts[rows] -= parts`, exactly. A count is two words: its whole part and its fraction."""
    result = counts[rows]
    wholes = parts[..., 0] + (result[..., 1] < parts[..., 1])  # with what the fraction borrows
    if (result[..., 0] < wholes).any():
        raise ValueError("one of its counts is smaller")
    result[..., 0] -= wholes
    result[..., 1] -= parts[..., 1]
    counts[rows] = result
