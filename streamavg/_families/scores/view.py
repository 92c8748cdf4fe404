"""A table of scores as labels and float arrays. It reads the table in place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamavg._cached import cached_property
from streamavg._errors import RefusedValueError
from streamavg._families.scores.areas import as_floats
from streamavg._families.scores.keys import at_level, bin_floors
from streamavg._families.scores.table import Table
from streamavg._inputs.arrays import Floats, Ints, Words
from streamavg._inputs.labels import Label, brief, distinct, in_order, plain, quoted, refuse_twins
from streamavg._inputs.windows import REMEMBERED


class Bins(NamedTuple):
    """A class's bins, lowest first."""

    keys: Ints
    weights: Floats  # of each bin's negatives and positives
    level: int


def pooled(parts: Sequence[Bins]) -> Bins:
    """Several classes' bins as one class's, at the coarsest of their levels."""
    if len(parts) == 1:
        return parts[0]
    level = max((part.level for part in parts), default=0)
    keys = np.concatenate([np.empty(0, np.int64), *(part.keys for part in parts)])
    weights = np.concatenate([np.empty((0, 2)), *(part.weights for part in parts)])
    keys, places = np.unique(at_level(keys, level), return_inverse=True)
    sums = [np.bincount(places, side, len(keys)) for side in weights.T]
    return Bins(keys, np.stack(sums, axis=1).astype(np.float64), level)


def spelled_classes(table: Table) -> dict[Label, int]:
    """Each class's row, under its label as results spell it. The table keeps True as 1."""
    settings = table.settings
    classes = table.classes()
    if settings.classes is not None:
        return {settings.admit(label): row for label, row in classes.items()}
    if table.sample_counts[3]:
        return {bool(label) if label in (0, 1) else label: row for label, row in classes.items()}
    return classes


class ScoreView:
    def __init__(self, table: Table) -> None:
        self.table, self.settings = table, table.settings
        self.one_column, self.is_weighted = table.one_column, table.sample_counts[1] > 0
        self.has_float32 = table.float32_samples > 0
        self.weight, self.improbable, self.log_loss_sum, self.brier_sum = table.sums()

    @cached_property
    def rows(self) -> dict[Label, int]:
        return spelled_classes(self.table)

    @cached_property
    def classes(self) -> list[Label]:
        """Those that occur, in display order."""
        occurring = self.rows.keys() - self.settings.ignore
        if self.settings.classes is None:
            return in_order([label for label in self.rows if label in occurring])
        return [label for label in self.settings.classes if label in occurring]

    @cached_property
    def scored(self) -> list[Label]:
        """The classes that occur and have scores of their own."""
        return [self.positive(None)] if self.one_column else self.classes

    @cached_property
    def columns(self) -> list[Label]:
        """`scored`, with the declared classes that no sample has named. All their scores are 0."""
        if self.one_column or self.settings.classes is None or not self.weight:
            return self.scored
        return [label for label in self.settings.classes if label not in self.settings.ignore]

    @cached_property
    def faded(self) -> set[Label]:
        """Under `Fading`, the classes that have long been neither true nor the highest."""
        if self.one_column or not self.table.is_faded:
            return set()
        recency = {label: self.table.recency(row)[0] for label, row in self.rows.items()}
        least = max(recency.values(), default=0) * 2**-REMEMBERED * (1 - 1e-12)
        return {label for label, value in recency.items() if value < least}

    def positive(self, pos_label: Label) -> Label:
        """The class that a `pos_label` argument stands for, as results spell it."""
        own = self.settings.positive
        label = own if pos_label is None else plain(pos_label)
        if self.one_column and label != own:
            raise RefusedValueError(
                f"the one column of scores belongs to {quoted(own)}, not to {quoted(label)}.",
                "Name its class with ScoreAccumulator(pos_label=...)",
                about="needs_positive",
            )
        if label in self.rows:
            return next(spelled for spelled in self.rows if spelled == label)
        is_named = label in self.settings.declared or label == self.settings.pos_label
        if label is None or not (is_named or len(self.rows) < 2):
            raise ValueError(
                f"pos_label={quoted(label)} is none of the classes ({brief(self.classes)}): "
                "name the positive class with pos_label, or choose another average"
            )
        return label

    def select(self, labels: object) -> list[Label]:
        """The `labels` argument, checked. None stands for the classes with scores, unless faded."""
        if labels is None:
            return [x for x in self.scored if not (x in self.faded and self.support(x))]
        wanted = distinct(labels, "labels")
        if not wanted:
            raise ValueError("labels is empty: leave it out to use the classes that occur")
        refuse_twins(wanted, self.rows)
        refuse_twins(self.rows, wanted)
        if self.one_column and self.settings.positive not in wanted:
            self.positive(wanted[0])  # which refuses it
        return self.scored if self.one_column else wanted

    def select_averaged(self, labels: object) -> list[Label]:
        """Those that an average covers. Unless it is asked for, the background is left out."""
        chosen = self.select(labels)
        return chosen if labels is not None else self.foreground(chosen)

    def foreground(self, labels: list[Label]) -> list[Label]:
        return [x for x in labels if self.one_column or x not in self.settings.background]

    def support(self, label: Label) -> float:
        return self.table.support(self.rows[label]) if label in self.rows else 0.0

    def known(self, label: Label) -> float:
        """The weight of the samples that are a class's positives or negatives."""
        return self.weight - (self.table.unknown(self.rows[label]) if label in self.rows else 0.0)

    def lost_sides(self, label: Label) -> int:
        """How many of a class's sides, negatives first, have faded beyond what can be told."""
        row = self.rows.get(label)
        if row is None or not self.table.lacks_negatives(row):
            return 0
        return 2 if self.table.unknown(row) > self.table.support(row) else 1

    def counts(self, label: Label) -> tuple[Ints, Words, int]:
        """A class's keys, the exact counts of each bin, and the level."""
        if label not in self.rows:  # every sample is a negative with the score 0
            size = int(self.weight > 0)
            words = np.zeros((size, 2, 2), np.uint64)
            words[:, 0] = self.table.words()[0][0]
            return np.zeros(size, np.int64), words, 0
        keys, words, level = self.table.bins(self.rows[label])
        if lost := self.lost_sides(label):
            words[:, :lost] = 0
            kept = words.any(axis=(1, 2))
            keys, words = keys[kept], words[kept]
        return keys, words, level

    def bins(self, label: Label) -> Bins:
        if label in self.rows and not self.lost_sides(label):
            return Bins(*self.table.weights(self.rows[label]))
        keys, words, level = self.counts(label)
        return Bins(keys, as_floats(words, self.table.is_faded), level)

    def above(self, label: Label) -> tuple[Floats, Floats, Floats]:
        """Each bin's lowest score, highest first, and the negatives and positives from it up."""
        keys, weights, level = self.bins(label)
        negatives, positives = weights[::-1].cumsum(axis=0).T
        return bin_floors(keys, level, self.has_float32)[::-1].copy(), negatives, positives

    def require_probabilities(self, read: str) -> None:
        if self.improbable:
            raise ValueError(
                f"{read} needs probabilities, but some of the counted scores lie outside [0, 1]: "
                "apply softmax to each row of logits, or sigmoid to each score, before counting"
            )
