"""How much more a stream's error rates vary than those of independent samples would.

Each result is a *divisor*: so many samples say as much as one independent sample. docs/alarms.md
gives the method.
"""

from typing import NamedTuple

import numpy as np

from streamavg._inputs.arrays import Floats, Ints

BLOCK = 100  # the fewest samples in a block
WARM_UP = 10  # blocks
_MEMORY = 0.995  # the weight that is left to what was learned, after each block
_OUTLIER = 25  # one pair of blocks counts at most this many times the mean, as it may span a change
_DOUBT = 2  # covers the error of a variance from 32 folds, far out in the tail
_LONE_PEAK = 8  # and the largest is left out if it is this many times the mean of the others


def hits_and_errors(counts: Ints) -> Floats:
    """From tp, fp and fn by class, on the last two axes, the watched rates' hits and their errors.

    The rates are accuracy, then each class's recall, then each class's precision.
    """
    tp, fp, fn = counts[..., 0, :], counts[..., 1, :], counts[..., 2, :]
    sums = counts.sum(axis=-1)
    rates = np.empty((2, *tp.shape[:-1], 1 + 2 * tp.shape[-1]))
    np.concatenate([sums[..., :1], tp, tp], axis=-1, out=rates[0])
    np.concatenate([sums[..., 2:], fn, fp], axis=-1, out=rates[1])
    return rates


class Clumping(NamedTuple):
    """What the blocks of a stream have shown so far."""

    blocks: int
    edges: Ints  # the stream's tp, fp and fn at the start and at the end of the last block
    sums: (
        Floats  # for each rate, of neighbouring blocks' faded χ²: the sum, its weight, the largest
    )

    @classmethod
    def starting_at(cls, counts: Ints) -> "Clumping":
        return cls(0, np.array([counts, counts]), np.zeros((3, 1 + 2 * counts.shape[1])))

    def with_classes(self, columns: Ints, classes: int) -> "Clumping":
        """The same among so many classes, of which these are the old ones."""
        edges, sums = np.zeros((2, 3, classes), np.int64), np.zeros((3, 1 + 2 * classes))
        edges[:, :, columns] = self.edges
        sums[:, np.concatenate([[0], 1 + columns, 1 + classes + columns])] = self.sums
        return Clumping(self.blocks, edges, sums)

    def after(self, counts: Ints) -> "Clumping":
        """What is known once the stream has reached these counts."""
        start, end = self.edges[0], self.edges[1]
        if (counts - end)[::2].sum() < BLOCK:
            return self
        (a, c), (b, d) = hits_and_errors(np.array([end - start, counts - end]))
        margins = (a + b) * (c + d) * (a + c) * (b + d)
        chi_square = (a + b + c + d - 1) * (a * d - b * c) ** 2 / np.maximum(margins, 1)
        most = _OUTLIER * np.maximum(1, self.sums[0] / np.maximum(self.sums[1], 1))
        total, weight, peak = _MEMORY * self.sums
        new = np.minimum(chi_square, most)
        learned = [total + new, weight + 1, np.maximum(peak, new)]
        sums = np.where(margins > 0, learned, self.sums)
        return Clumping(self.blocks + 1, np.array([end, counts]), sums)

    def divisors(self) -> Floats:
        """Each rate's own, or that of all the recalls together if it is larger."""
        total, weight, peak = self.sums
        others = (total - peak) / np.maximum(weight - 1, 1)  # a step shows once, and clumps again
        own = np.where(
            peak > _LONE_PEAK * np.maximum(others, 1), [others * weight, weight], self.sums[:2]
        )
        recalls = own[:, 1 : 1 + self.edges.shape[2]].sum(axis=1, keepdims=True)
        total, weight = np.concatenate([own, recalls], axis=1)
        weight = np.maximum(weight, 1)
        each = _divisor(total / weight, weight)
        divisors: Floats = np.maximum(each[:-1], each[-1])
        return divisors


def _divisor(ratio: Floats, freedom: Floats) -> Floats:
    """1 unless a ratio of variances is clearly above 1, and then with room for its long tail."""
    return np.where(ratio > 1 + 2 * np.sqrt(3 / freedom), 2 * ratio - 1, 1.0)


def fold_divisors(tables: Floats, accuracy: Floats) -> Floats:
    """For each table, how much more its rise varies over the folds than that of single samples.

    `tables[i, j, k, f]` holds table k's hits (j = 0) or errors (j = 1) in fold f, before (i = 0) or
    after (i = 1). A rise that comes from a few units is gone without their folds.
    `accuracy` holds the whole stream's hits and errors in each fold.
    """
    folds, whole = tables.shape[-1], tables.sum(axis=-1)
    others = whole[..., None] - tables
    trials, rates = others.sum(axis=1), others[:, 1] / np.maximum(others.sum(axis=1), 1)
    spans = whole.sum(axis=1)
    binomial = whole[:, 0] * whole[:, 1] / spans**3
    # Where all of a span's samples agree, each of its folds could be a single unit.
    sizes = (tables[1].sum(axis=0) ** 2).sum(axis=-1) / spans[1]
    ratio = (folds - 1) * (rates[1] - rates[0]).var(axis=-1) / np.maximum(binomial.sum(0), 1e-300)
    ratio = np.where(whole[1, 0] > 0, ratio, np.maximum(ratio, sizes))
    ratio[(trials == 0).any(axis=(0, 2))] = spans.sum(axis=0).max()  # a span lies in one fold
    divisors = _divisor(ratio, np.array(folds - 1.0))
    return np.maximum(divisors, _DOUBT * ratio) if _has_clumps(*accuracy) else divisors


def _has_clumps(hits: Floats, errors: Floats) -> bool:
    """Whether the folds' error rates differ by clearly more than those of single samples would."""
    rate = errors.sum() / (hits + errors).sum()
    spread = ((errors - rate * (hits + errors)) ** 2).sum() / max(errors.sum() * (1 - rate), 1)
    return bool(_divisor(spread, np.array(len(hits) - 1.0)) > 1)
