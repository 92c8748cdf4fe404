"""What a monitor remembers of one stream: the total, or a group."""

from typing import NamedTuple

import numpy as np

from streamavg._inputs.arrays import Ints
from streamavg._inputs.labels import Label
from streamavg._insight.clumps import Clumping
from streamavg._insight.scan import kept_checks, samples_in
from streamavg._storage.document import Document, Style, field, require

_COUNTS = ("tp", "fp", "fn")


class Track(NamedTuple):
    """A check makes a new track, and never changes one."""

    checks: int  # since the start or the last alarm
    classes: list[Label]
    snapshots: Ints  # for each of `kept_checks(checks)`, and each fold: tp, fp and fn, by class
    clumping: Clumping

    @property
    def samples(self) -> int:
        return int(self.snapshots[-1, :, ::2].sum())

    def extended(self, classes: list[Label], counts: Ints) -> "Track":
        """With the counts of a new check, from which it has not learned yet."""
        old, clumping = self.snapshots, self.clumping
        if old.shape[1] != len(counts) and self.samples:  # only some of the states had units
            old, counts = old.sum(axis=1, keepdims=True), counts.sum(axis=0, keepdims=True)
        snapshots = np.zeros((len(old) + 1, *counts.shape), np.int64)
        if classes == self.classes:
            snapshots[:-1] = old
        else:
            position = {label: i for i, label in enumerate(classes)}
            columns = np.array([position.get(label, -1) for label in self.classes], np.int64)
            if (columns < 0).any():
                raise lacks_samples()
            snapshots[:-1, :, :, columns] = old
            clumping = clumping.with_classes(columns, len(classes))
        snapshots[-1], new = counts, counts - snapshots[-2]
        if np.count_nonzero(new < 0):
            raise lacks_samples()
        if not np.count_nonzero(new[:, ::2]):
            return self
        kept = set(kept_checks(self.checks + 1))
        snapshots = snapshots[[i in kept for i in (*kept_checks(self.checks), self.checks + 1)]]
        return Track(self.checks + 1, classes, snapshots, clumping)

    def learned(self) -> "Track":
        return self._replace(clumping=self.clumping.after(self.snapshots[-1].sum(axis=0)))

    def afresh(self) -> "Track":
        """Without the snapshots before the last. What it learned of the clumps stays."""
        return self._replace(checks=0, snapshots=self.snapshots[-1:].copy())

    def write(self, style: Style) -> Document:
        order = np.array(style.order(self.classes), np.int64)
        snapshots, folds = self.snapshots[..., order], self.snapshots.shape[1]
        document: Document = {
            "checks": self.checks,
            "classes": [style.write(self.classes[i]) for i in order],
            **({"folds": folds} if folds > 1 else {}),
        }
        for i, count in enumerate(_COUNTS):
            document[count] = (snapshots[:, :, i] if folds > 1 else snapshots[:, 0, i]).tolist()
        blocks, edges, sums = self.clumping.with_classes(np.argsort(order), len(order))
        if blocks or (edges[0] != snapshots[-1].sum(axis=0)).any():
            document["clumping"] = {
                "blocks": blocks,
                "edges": edges.tolist(),
                "sums": sums.tolist(),
            }
        return document


_NO_COUNTS = np.zeros((3, 0), np.int64)
NEW_TRACK = Track(0, [], _NO_COUNTS[None, None], Clumping.starting_at(_NO_COUNTS))


def lacks_samples() -> ValueError:
    return ValueError(
        "this state lacks samples that it had at the last check: a monitor follows one growing "
        "stream. After reset() or revert(), or for another stream, start a new Monitor"
    )


def load_track(document: Document, style: Style) -> Track:
    checks, classes = field(document, "checks", int), style.labels(document, "classes")
    require(0 <= checks < 2**63, "the number of checks is out of range")
    folds = (field(document, "folds", int),) if "folds" in document else ()
    shape = (len(kept_checks(checks)), *folds, len(classes))
    snapshots = np.stack([_load_counts(document, count, shape) for count in _COUNTS], axis=-2)
    snapshots = snapshots if folds else snapshots[:, None]
    require((np.diff(snapshots, axis=0, prepend=0) >= 0).all(), "a count is negative or falls")
    require((np.diff(samples_in(snapshots)) > 0).all(), "a snapshot has no new samples")
    last = snapshots[-1].sum(axis=0)
    if "clumping" not in document:
        return Track(checks, classes, snapshots, Clumping.starting_at(last))
    learned = field(document, "clumping", dict)
    blocks, edges = field(learned, "blocks", int), _load_counts(learned, "edges", (2, *last.shape))
    sums = np.array(field(learned, "sums", list), np.float64)
    require((np.diff([*edges, last], axis=0, prepend=0) >= 0).all(), "a block's count is negative")
    require(sums.shape == (3, 1 + 2 * len(classes)), "the sums do not match the classes")
    require(blocks >= 0 and ((sums >= 0) & (sums < np.inf)).all(), "a sum is out of range")
    return Track(checks, classes, snapshots, Clumping(blocks, edges, sums))


def _load_counts(document: Document, name: str, shape: tuple[int, ...]) -> Ints:
    counts = np.array(field(document, name, list), object)
    require(counts.shape == shape, "the snapshots do not match the checks and classes")
    require(set(map(type, counts.flat)) <= {int}, "a count is not a whole number")
    return counts.astype(np.int64)
