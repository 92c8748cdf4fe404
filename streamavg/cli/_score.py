"""Counting prediction files into one state."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from streamavg import Accumulator, Grouped
from streamavg._errors import reason_of, row_of
from streamavg._inputs.labels import Label, brief, quoted
from streamavg.cli._messages import InputError, say
from streamavg.cli._options import ReadOptions
from streamavg.cli._paths import check_inputs
from streamavg.cli._progress import Progress
from streamavg.cli.cells.labels import Labels
from streamavg.cli.cells.numbers import Weights
from streamavg.cli.cells.periods import periods
from streamavg.cli.read.chunk import Chunk, Coded, coded
from streamavg.cli.read.files import open_chunks

_FEWEST_IDS = 100  # rows; fewer say too little


def score_files(paths: Sequence[str], reading: ReadOptions, pairs: bool) -> Accumulator | Grouped:
    """Count the files as one stream. `pairs` keeps the pairs of true and predicted class."""
    scorer = _Scorer(reading, pairs)
    with Progress(check_inputs(paths)) as progress:
        rowless = [path for path in paths if not scorer.count_file(path, progress)]
    if len(rowless) == len(paths):
        raise InputError(f"there are no rows to score under the header of {brief(rowless)}")
    if reading.multilabel:
        _check_lists(scorer.state, paths[0])
    if rowless:
        say(f"Warning: there are no rows under the header of {brief(rowless)}")
    return scorer.state


def _check_lists(state: Accumulator | Grouped, path: str) -> None:
    """Two ways to misread lists show only in the whole."""
    counts = state.total() if isinstance(state, Grouped) else state.counts()
    if counts.classes == [0, 1] and not (counts.fp + counts.fn + counts.tn).any():
        raise InputError(
            f"{path}: every list holds both 0 and 1, so these look like indicators of two classes. "
            "List the labels that apply, not a 0 or 1 for every class"
        )
    if counts.n and (counts.support.sum() == counts.total_weight == (counts.tp + counts.fp).sum()):
        say(
            "Warning: there is just one true and one predicted label per sample. If cells hold "
            'several, write them like ["a", "b"] or a|b'
        )


class _Column:
    """A column of labels or keys. Each distinct cell is read once."""

    def __init__(self, read: Callable[[Any], Label], remember: bool = True) -> None:
        self._read, self._remember = read, remember
        self._known: dict[str, Label] = {}
        self.seen: set[Label] = set()

    def read(self, column: Any) -> Coded:
        cells = coded(column)
        if not self._remember:
            return cells.map(self._read)
        try:
            return Coded(list(map(self._known.__getitem__, cells.values)), cells.codes)
        except (KeyError, TypeError):
            return cells.map(self._learn)

    def _learn(self, cell: Any) -> Label:
        if type(cell) is str and cell in self._known:
            return self._known[cell]
        label = self._read(cell)
        self.seen.add(label)
        if type(cell) is str:  # as keys, 1, 1.0 and True would be one
            self._known[cell] = label
        return label


class _Scorer:
    """Turns the cells of each chunk into values, and counts them in `state`."""

    def __init__(self, reading: ReadOptions, pairs: bool) -> None:
        labels, single = Labels(reading), not reading.multilabel
        grouped = reading.by is not None or reading.time is not None
        template = labels.template(pairs)
        self.state = Grouped(template) if grouped else template
        self._reading, self._rows = reading, 0
        self._true, self._pred = _Column(labels.true, single), _Column(labels.pred, single)
        self._by = _Column(labels.key)

    def count_file(self, path: str, progress: Progress) -> int:
        """Returns how many rows the file has."""
        before, name = self._rows, self._reading.weight
        weights = None if name is None else Weights(name)
        with open_chunks(path, self._reading, progress.start(path)) as chunks:
            for chunk in chunks:
                try:
                    self._count(chunk, weights)
                except (ValueError, pa.ArrowException) as error:
                    place = "" if (row := row_of(error)) is None else f", {chunk.place(row)}"
                    raise InputError(f"{path}{place}: {reason_of(error)}") from None
                progress.rows = self._rows
        if weights:
            weights.finish(path)
        return self._rows - before

    def _count(self, chunk: Chunk, weights: Weights | None) -> None:
        true, pred = self._true.read(chunk.columns["true"]), self._pred.read(chunk.columns["pred"])
        w, keys = weights and weights.read(chunk), self._keys(chunk)
        self._rows += len(true.codes)
        if not self._reading.many_classes:
            self._refuse_ids()
        if isinstance(self.state, Grouped):
            self.state.update_many(_as_batch(keys), _as_batch(true), _as_batch(pred), w)
        else:
            self.state.update_many(_as_batch(true), _as_batch(pred), w)

    def _keys(self, chunk: Chunk) -> Any:
        reading = self._reading
        groups = None if reading.by is None else self._by.read(chunk.columns["by"])
        if reading.every is None:
            return groups
        starts = periods(chunk.columns["time"], reading.every, reading.time_format)
        if groups is None:
            return starts
        count = len(starts.values)
        pairs, codes = np.unique(groups.codes * np.int64(count) + starts.codes, return_inverse=True)
        keys = [(groups.values[p // count], starts.values[p % count]) for p in pairs.tolist()]
        return Coded(keys, codes)

    def _refuse_ids(self) -> None:
        """Ids are new in nearly every row and, unlike rare classes, in one column only."""
        true, pred, rows = self._true.seen, self._pred.seen, self._rows
        for role, own, other in (
            ("true", true, pred),
            ("pred", pred, true),
            ("by", self._by.seen, set()),
        ):
            if rows >= _FEWEST_IDS and len(own) > 0.9 * rows and len(own & other) < len(own) / 4:
                raise ValueError(
                    f"the column {quoted(self._reading.columns[role])} has {len(own):,} different "
                    f"values in {rows:,} rows, so it looks like ids or scores. Choose another "
                    f"with --{role}, or use --many-classes if it is the right one"
                )


def _as_batch(column: Coded) -> Any:
    """The container in which `update_many` takes these labels the quickest."""
    kinds = set(map(type, column.values)) - {type(None)}
    if len(kinds) == 1 and kinds.isdisjoint((tuple, frozenset)):
        try:
            return pa.DictionaryArray.from_arrays(column.codes, pa.array(column.values), safe=False)
        except (OverflowError, UnicodeError):  # past 64 bits, or half a surrogate pair from JSON
            pass
    return column.rows()
