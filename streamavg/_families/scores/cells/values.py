"""Metrics of many cells at once. Each is what the cell's snapshot would give."""

import math
from collections.abc import Sequence

import numpy as np

from streamavg._cached import cached_property
from streamavg._core.commit import commit
from streamavg._families.labels.family import Confusion
from streamavg._families.labels.formulas import RATIOS, BinaryCounts
from streamavg._families.scores.areas import as_floats
from streamavg._families.scores.cells.logs import CellLogs
from streamavg._families.scores.cells.roc import roc_aucs
from streamavg._families.scores.cells.survey import survey
from streamavg._inputs.arrays import Floats, Ints, Words
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label, plain
from streamavg._inputs.settings import Settings
from streamavg._inputs.twins import recounting
from streamavg._state.protocols import Read

_AREAS = ("roc_auc", "average_precision")
# The structs of survey.pyx
_SUMS = np.dtype(
    [(name, "f8") for name in ("weight", "improbable", "log_loss", "brier")] + [("micro", "f8", 2)]
)
_TASK = np.dtype(
    [
        *[("cell", "i8"), ("row", "i8"), ("areas", "f8", 2), ("support", "f8"), ("unknown", "f8")],
        *[("zeros", "f8", 2), ("outcomes", "u8", (4, 2))],
    ]
)
_PAIR = np.dtype([("cell", "i8"), ("truth", "i8"), ("highest", "i8"), ("weight", "u8", 2)])


def cell_values(cells: CellLogs, reads: Sequence[Read], numbers: Ints) -> list[Floats | None]:
    is_column = cells.vocabulary.one_column
    wanted = [read for read in reads if read.name.text != "n" and _is_offered(cells, read)]
    found: dict[str, Floats | None] = {"n": cells.sizes(numbers).astype(np.float64)}
    if wanted and is_column and all(read.name.metric.method == "roc_auc" for read in wanted):
        values, _ = roc_aucs(cells, numbers)
        found |= {read.name.text: values for read in wanted}
    elif wanted:
        found |= _Survey(cells, wanted, numbers).values()
    return [found.get(read.name.text) for read in reads]


def _is_offered(cells: CellLogs, read: Read) -> bool:
    vocabulary, metric = cells.vocabulary, read.name.metric
    if metric.method in _AREAS:
        is_own = plain(read.pos_label) == vocabulary.settings.positive
        return is_own or not vocabulary.one_column
    if metric.needs != "labels":
        return metric.method in ("total_weight", "log_loss", "brier")
    if vocabulary.settings.multilabel:
        return metric.method in RATIOS and read.name.average != "samples"
    return metric.method != "abstained"


def _share(part: Floats, whole: Floats, otherwise: float = math.nan) -> Floats:
    result: Floats = np.divide(part, whole, out=np.full(len(part), otherwise), where=whole > 0)
    return result


class _Survey:
    def __init__(self, cells: CellLogs, reads: Sequence[Read], numbers: Ints) -> None:
        self._reads, self._size = reads, len(numbers)
        self._settings, self._rows = cells.vocabulary.settings, cells.vocabulary.classes()
        self._is_column = cells.vocabulary.one_column
        self._left_out = self._settings.ignore | self._settings.background
        areas = [read.name.average for read in reads if read.name.metric.method in _AREAS]
        pooling = None
        if "micro" in areas and not self._is_column:
            pooling = self._left_out, self._settings.declared.keys() - self._left_out
        sums, tasks, pairs = survey(cells, numbers, bool(areas), pooling)
        self._sums, self._tasks = np.frombuffer(sums, _SUMS), np.frombuffer(tasks, _TASK)
        self._pairs = np.frombuffer(pairs, _PAIR)

    def values(self) -> dict[str, Floats | None]:
        found: dict[str, Floats | None] = {}
        of_labels = [read for read in self._reads if read.name.metric.needs == "labels"]
        if of_labels and not (self._has_logits and (self._is_column or self._settings.multilabel)):
            decide = self._of_tasks if self._settings.multilabel else self._of_decisions
            found |= zip([read.name.text for read in of_labels], decide(of_labels), strict=True)
        for name, positive, _ in self._reads:
            method = name.metric.method
            if method in _AREAS:
                found[name.text] = self._area(_AREAS.index(method), name.average, positive)
            elif method == "total_weight":
                found[name.text] = self._sums["weight"]
            elif method in ("log_loss", "brier") and not self._has_logits:
                found[name.text] = self._loss(method)
        return found

    @cached_property
    def _has_logits(self) -> bool:
        return bool(self._sums["improbable"].any())

    def _among(self, labels: frozenset[Label]) -> Floats:
        """1 for each task of one of these classes, else 0."""
        rows = [self._rows[label] for label in labels if label in self._rows]
        return np.isin(self._tasks["row"], rows).astype(np.float64)

    def _by_cell(self, terms: Floats) -> Floats:
        return np.bincount(self._tasks["cell"], terms, self._size).astype(np.float64)

    def _mean(self, values: Floats, weights: Floats, otherwise: float = math.nan) -> Floats:
        """Each cell's mean of its tasks' values that are not NaN."""
        weights = np.where(np.isnan(values), 0.0, weights)
        total = self._by_cell(np.nan_to_num(values) * weights)
        return _share(total, self._by_cell(weights), otherwise)

    def _area(self, which: int, average: str | None, positive: Label) -> Floats:
        values = self._tasks["areas"][:, which]
        if self._is_column or average == "binary":
            return self._mean(values, self._among(frozenset([plain(positive)])))
        if average == "micro":
            return np.array(self._sums["micro"][:, which])
        weights = self._tasks["support"] if average == "weighted" else 1.0
        return self._mean(values, weights * (1 - self._among(self._left_out)))

    def _loss(self, method: str) -> Floats:
        total, weight, settings = self._sums[method], self._sums["weight"], self._settings
        if self._is_column:
            return _share(total, weight)
        declared = frozenset(settings.declared) - settings.ignore
        lacking = len(declared) - self._by_cell(self._among(declared))
        width = self._by_cell(np.ones(len(self._tasks))) + lacking
        if not settings.multilabel:  # two columns give the Brier score that one would
            return _share(total, weight * np.where((width < 3) & (method == "brier"), 2, 1))
        at_zero = (-math.log(1 - settings.eps), -math.log(settings.eps))
        negative, positive = at_zero if method == "log_loss" else (0.0, 1.0)
        zeros = [self._by_cell(side) for side in self._tasks["zeros"].T]
        total = total + (zeros[0] + lacking * weight) * negative + zeros[1] * positive
        return _share(total, weight * width - self._by_cell(self._tasks["unknown"]))

    def _of_decisions(self, reads: Sequence[Read]) -> list[Floats | None]:
        """Count each cell's pairs of a truth and a decision in a cell of labels, and ask those."""
        labels = [None] * (max(self._rows.values(), default=0) + 1)
        for label, row in self._rows.items():
            labels[row] = label
        cells, true, pred = (self._pairs[name] for name in ("cell", "truth", "highest"))
        weights: Words = self._pairs["weight"]
        if self._is_column:
            if len(self._rows) < 2:  # a snapshot makes up a name for the negative class
                return [None] * len(reads)
            positive = self._rows[self._settings.positive]
            sides = np.array([sum(self._rows.values()) - positive, positive])
            tasks, outcomes = np.nonzero(self._tasks["outcomes"].any(axis=2))
            cells, true, pred = (
                self._tasks["cell"][tasks],
                sides[outcomes >> 1],
                sides[outcomes & 1],
            )
            weights = self._tasks["outcomes"][tasks, outcomes]
        own = self._settings
        decisions = Confusion().new_cells(
            Settings(own.classes, own.ignore, background=own.background)
        )
        true, pred, cells, weights = map(np.ascontiguousarray, (true, pred, cells, weights))
        batch = Batch(Column(true, labels), Column(pred, labels), weights)
        commit(recounting().run(decisions.plan, batch, cells))
        return decisions.values(reads, np.arange(self._size), frozenset())

    def _of_tasks(self, reads: Sequence[Read]) -> list[Floats | None]:
        """In multilabel, each class at the threshold is a binary task of its own."""
        if not self._by_cell(1 - self._among(self._left_out)).all():
            return [None] * len(reads)
        tn, fp, fn, tp = as_floats(self._tasks["outcomes"], False).T
        results: list[Floats | None] = []
        for name, positive, fill in reads:
            ratio, chosen = RATIOS[name.metric.method], 1 - self._among(self._left_out)
            if name.average == "binary":
                chosen = self._among(frozenset([plain(positive)]))
            if name.average in ("binary", "micro"):
                sums = (self._by_cell(chosen * count) for count in (tp, fp, fn, tn))
                results.append(ratio.of_each(BinaryCounts([], *sums), fill))
                continue
            values = ratio.of_each(BinaryCounts([], tp, fp, fn, tn), fill)
            means = self._mean(values, chosen, fill)
            if name.average == "weighted":  # supports that are all 0 count as equal
                weighted = self._mean(values, chosen * (tp + fn))
                means = np.where(np.isnan(weighted), means, weighted)
            results.append(means)
        return results
