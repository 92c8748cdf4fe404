"""The search for a rise in errors among a stream's snapshots. docs/alarms.md has the method."""

from bisect import bisect
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from streamavg._inputs.arrays import Array, Floats, Ints
from streamavg._insight.clumps import fold_divisors, hits_and_errors

_RECENT_SPAN = 2  # a recent span before a split has at least this many times the samples after it
_MIX_CHANCE = 0.001  # of calling an unchanged mix of classes changed


class Rise(NamedTuple):
    """An error rate that is higher after a snapshot than before it."""

    metric: str
    column: int | None  # the class's position, or None for accuracy
    split: int  # the snapshot's position
    before: float  # the metric, which is 1 less the error rate
    after: float
    log_margin: float  # of its p, under the limit: the lower, the clearer
    mix_changed: bool


@lru_cache(maxsize=256)
def kept_checks(checks: int) -> tuple[int, ...]:
    """The checks whose snapshots are kept, from 0, the start: about two for each power of two.

    >>> kept_checks(20)
    (0, 4, 8, 12, 14, 16, 17, 18, 19, 20)
    """
    kept = {0}
    for power in range(checks.bit_length()):
        step = 1 << power
        oldest = max(checks - 4 * step, step)
        kept.update(range(checks // step * step, oldest - 1, -step))
    return tuple(sorted(kept))


def samples_in(snapshots: Ints) -> Ints:
    """The number of samples in each snapshot, which has the rows tp, fp and fn for each fold."""
    total: Ints = snapshots[:, :, ::2].sum(axis=(1, 2, 3))
    return total


def find_rise(snapshots: Ints, divisors: Floats, chance: float, min_drop: float) -> Rise | None:
    """The clearest rise between an older snapshot and the last, if chance cannot explain it.

    `chance` bounds the probability of finding one in an unchanged stream. Accuracy, recall and
    precision get a third of it each, which is shared among their spans and classes. Each rate's
    counts are divided by its divisor or, where there are folds, by theirs if that is larger.
    """
    if len(snapshots) < 3:
        return None
    totals, classes = snapshots.sum(axis=1), snapshots.shape[-1]
    starts, splits = _spans(samples_in(snapshots).tolist())
    counts = hits_and_errors(totals)
    at_split = counts.take(splits, axis=1)
    tables = np.array([at_split - counts.take(starts, axis=1), counts[:, -1:] - at_split])
    limit = chance / (3 * len(splits))
    spans, tests = np.nonzero(_could_reach(tables / divisors, limit))
    if not len(spans):
        return None
    tables, divisors = tables[:, :, spans, tests], divisors[tests]
    if snapshots.shape[1] > 1:
        by_fold = hits_and_errors(snapshots)
        start, split, end = (by_fold[:, at, :, tests] for at in (starts[spans], splits[spans], -1))
        parts = np.array([split - start, end - split]).swapaxes(1, 2)
        divisors = np.maximum(divisors, fold_divisors(parts, by_fold[:, -1, :, 0]))
    before, after = tables[:, 0] / tables.sum(axis=1)
    margins = log_p_bound(tables / divisors) - np.log(limit / np.where(tests == 0, 1, classes))
    margins[before - after < min_drop - 1e-12] = np.inf
    best = int(margins.argmin())
    if margins[best] > 0:
        return None
    span, test = int(spans[best]), int(tests[best])
    supports = np.diff(totals[[starts[span], splits[span], -1], ::2].sum(axis=1), axis=0)
    return Rise(
        "accuracy" if test == 0 else "recall" if test <= classes else "precision",
        None if test == 0 else (test - 1) % classes,
        int(splits[span]),
        float(before[best]),
        float(after[best]),
        float(margins[best]),
        _mix_changed(supports / divisors[best]),
    )


def _mix_changed(supports: Floats) -> bool:
    """Whether two spans' classes came in other shares, by a χ² test."""
    from scipy.special import chdtrc

    supports = supports[:, supports.any(axis=0)]
    expected = np.outer(supports.sum(axis=1), supports.sum(axis=0)) / supports.sum()
    chi_square = ((supports - expected) ** 2 / expected).sum()
    return supports.shape[1] > 1 and bool(chdtrc(supports.shape[1] - 1, chi_square) < _MIX_CHANCE)


def _spans(samples: list[int]) -> tuple[Ints, Ints]:
    """Where each span "before" starts and ends, as positions among the snapshots.

    Each split is tested against all that came before it, which has the most samples, and against
    a recent span, which shows the relapse of a model that had improved.
    """
    splits = range(1, len(samples) - 1)
    newest_starts = (samples[i] - _RECENT_SPAN * (samples[-1] - samples[i]) for i in splits)
    recent = zip((bisect(samples, start) - 1 for start in newest_starts), splits, strict=True)
    spans = [(0, split) for split in splits] + [span for span in recent if span[0] > 0]
    starts, ends = np.array(list(zip(*spans, strict=True)))
    return starts, ends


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
    bound is the table's own probability, and a geometric series for the more extreme ones. Unlike
    the exact test it takes fractions, and is quick at any size.
    """
    from scipy.special import betaln

    def log_choices(a: Floats, b: Floats) -> Floats:
        ways: Floats = -np.log1p(a + b) - betaln(a + 1, b + 1)
        return ways

    (hits_before, errors_before), (hits_after, errors_after) = tables
    log_table = log_choices(*tables[0]) + log_choices(*tables[1]) - log_choices(*tables.sum(axis=0))
    ratio = hits_after * errors_before / ((errors_after + 1) * (hits_before + 1))
    rounding = 1e-9 + 1e-14 * tables.sum(axis=(0, 1))
    bound: Floats = log_table - np.log1p(-ratio) + rounding
    return bound
