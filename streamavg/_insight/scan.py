"""The search for a rise in errors among a stream's snapshots. docs/monitoring.md has the method."""

from typing import NamedTuple

import numpy as np

from streamavg._inputs.arrays import Array, Floats, Ints

_RECENT_SPAN = 2  # a recent span before a split has at least this many times the samples after it


class Rise(NamedTuple):
    """An error rate that is higher after a snapshot than before it."""

    metric: str
    column: int | None  # the class's position, or None for accuracy
    split: int  # the snapshot's position
    before: float  # the metric, which is 1 less the error rate
    after: float


def kept_checks(checks: int) -> list[int]:
    """The checks whose snapshots are kept, from 0, the start: about two for each power of two.

    >>> kept_checks(20)
    [0, 4, 8, 12, 14, 16, 17, 18, 19, 20]
    """
    kept = {0}
    for power in range(checks.bit_length()):
        step = 1 << power
        oldest = max(checks - 4 * step, step)
        kept.update(range(checks // step * step, oldest - 1, -step))
    return sorted(kept)


def samples_in(snapshots: Ints) -> Ints:
    """The number of samples in each snapshot, which is the rows tp, fp and fn."""
    total: Ints = snapshots[:, 0].sum(axis=1) + snapshots[:, 2].sum(axis=1)
    return total


def find_rise(snapshots: Ints, chance: float) -> Rise | None:
    """The clearest rise between an older snapshot and the last, if chance cannot explain it.

    `chance` bounds the probability of finding one in an unchanged stream. Accuracy, recall and
    precision get a third of it each, which is shared among their spans and classes.
    """
    if len(snapshots) < 3:
        return None
    tp, fp, fn = snapshots.transpose(1, 0, 2)
    classes = tp.shape[1]
    hits = np.hstack([tp.sum(axis=1, keepdims=True), tp, tp])
    errors = np.hstack([fn.sum(axis=1, keepdims=True), fn, fp])
    counts = np.array([hits, errors], np.float64)  # by snapshot, then by test
    starts, splits = _spans(samples_in(snapshots))
    at_split = counts.take(splits, axis=1)
    tables = np.array([at_split - counts.take(starts, axis=1), counts[:, -1:] - at_split])
    tables = tables.reshape(2, 2, -1)
    suspects = np.flatnonzero(_could_reach(tables, chance / (3 * len(splits))))
    if not len(suspects):
        return None
    tables, (spans, tests) = tables.take(suspects, axis=2), np.divmod(suspects, 1 + 2 * classes)
    limits = chance / (3 * len(splits) * np.where(tests == 0, 1, classes))
    margins = log_p_bound(tables) - np.log(limits)
    best = int(margins.argmin())
    if margins[best] > 0:
        return None
    rates = (tables[:, 0, best] / tables[:, :, best].sum(axis=1)).tolist()
    split, test = int(splits[spans[best]]), int(tests[best])
    if test == 0:
        return Rise("accuracy", None, split, *rates)
    return Rise("recall" if test <= classes else "precision", (test - 1) % classes, split, *rates)


def _spans(samples: Ints) -> tuple[Ints, Ints]:
    """Where each span "before" starts and ends, as positions among the snapshots.

    Each split is tested against all that came before it, which has the most samples, and against
    a recent span, which shows the relapse of a model that had improved.
    """
    splits = np.arange(1, len(samples) - 1)
    newest_start = samples[splits] - _RECENT_SPAN * (samples[-1] - samples[splits])
    starts = np.searchsorted(samples, newest_start, side="right") - 1
    recent = starts > 0
    return np.append(np.zeros_like(splits), starts[recent]), np.append(splits, splits[recent])


def _could_reach(tables: Floats, limit: float) -> Array:
    """Whether each table's error rate rose by enough that its p might be under `limit`.

    This is a quick filter: a table's probability is at least exp(-χ²) / √(2πn + 2).
    """
    (a, b), (c, d) = tables
    rise, n = a * d - b * c, a + b + c + d
    least_chi_square = -np.log(limit * np.sqrt(2 * np.pi * n + 2))
    spread = (a + b) * (c + d) * (a + c) * (b + d)
    could: Array = (rise > 0) & (n * rise * rise >= least_chi_square * spread)
    return could


def log_p_bound(tables: Floats) -> Floats:
    """The log of an upper bound on Fisher's one-sided p, for tables whose error rate rose.

    `tables[i, j]` holds the hits (j = 0) or errors (j = 1) before (i = 0) or after (i = 1). The
    bound is the table's own probability, and a geometric series for the more extreme ones.
    """
    (hits_before, errors_before), (hits_after, errors_after) = tables
    rows, columns = tables.sum(axis=1), tables.sum(axis=0)
    total = rows.sum(axis=0)
    # The terms n·ln(n) - n of the factorials nearly cancel, so they are summed as deviances.
    expected = rows[:, None] * columns / total
    excess = tables - expected
    deviances = tables * np.log1p(np.where(tables > 0, excess / expected, 0)) - excess
    log_table = (
        _stirling_rest(np.vstack([rows, columns])).sum(axis=0)
        - _stirling_rest(total)
        - (_stirling_rest(tables) + deviances).sum(axis=(0, 1))
    )
    ratio = hits_after * errors_before / ((errors_after + 1) * (hits_before + 1))
    bound: Floats = log_table - np.log1p(-ratio) + 1e-3  # and room for the series' error
    return bound


def _stirling_rest(counts: Floats) -> Floats:
    """ln(n!) - n·ln(n) + n, by Ramanujan's series, within 3e-4."""
    series = np.log(((8 * counts + 4) * counts + 1) * counts + 1 / 30) / 6 + np.log(np.pi) / 2
    return np.where(counts > 0, series, 0.0)
