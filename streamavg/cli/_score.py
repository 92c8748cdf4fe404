"""Counting prediction files into one state."""

import gc
from collections.abc import Sequence
from functools import partial
from typing import Any

from streamavg import Accumulator, Grouped
from streamavg._inputs.key_columns import combined_keys
from streamavg._inputs.labels import brief, quoted
from streamavg._state.grouped import MAX_GROUPS
from streamavg.cli._messages import InputError, say
from streamavg.cli._options import ReadOptions
from streamavg.cli._paths import check_inputs
from streamavg.cli._progress import Progress
from streamavg.cli.cells.column import LabelColumn, for_library
from streamavg.cli.cells.labels import Labels
from streamavg.cli.cells.matrices import Matrix, read_flags, read_scores
from streamavg.cli.cells.nested import tokens
from streamavg.cli.cells.numbers import Numbers
from streamavg.cli.cells.periods import periods
from streamavg.cli.read.chunk import Chunk, enlarged, placing_errors
from streamavg.cli.read.files import open_chunks

_FEWEST_IDS = 100  # rows; fewer say too little


def score_files(paths: Sequence[str], reading: ReadOptions, pairs: bool) -> Any:
    """Count the files as one stream. `pairs` keeps the pairs of true and predicted class."""
    gc.set_threshold(100_000)  # each group is several lasting objects, not worth scanning often
    scorer = _Scorer(reading, pairs)
    with Progress(check_inputs(paths)) as progress:
        rowless = [
            path for path in paths if not scorer.count_file(path, progress, path == paths[-1])
        ]
    if len(rowless) == len(paths):
        raise InputError(f"there are no rows to score under the header of {brief(rowless)}")
    scorer.refuse_ids(at_end=True)  # again, in case the last file had no rows
    if scorer.has_sets:
        _check_sets(scorer.state, paths[0])
    if reading.flatten and scorer.samples == scorer.rows > 1:
        say('Warning: every cell has just one token. Write several like ["O", "B-PER"] or O B-PER')
    if rowless:
        say(f"Warning: there are no rows under the header of {brief(rowless)}")
    return scorer.state


def _check_sets(state: Accumulator | Grouped, path: str) -> None:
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


class _Scorer:
    """Turns the cells of each chunk into values, and counts them in `state`."""

    def __init__(self, reading: ReadOptions, pairs: bool) -> None:
        self._reading, self._labels = reading, (labels := Labels(reading))
        template = labels.template(pairs)
        self.state: Any = Grouped(template) if reading.grouped else template
        self.rows = self.samples = 0  # these differ under --flatten
        self.has_sets = False  # whether the predictions were lists of labels
        self._true, self._pred = (
            LabelColumn(read, not reading.multilabel, labels.known)
            for read in (labels.true, labels.pred)
        )
        self._by = {name: LabelColumn(partial(labels.key, name)) for name in reading.by}

    def count_file(self, path: str, progress: Progress, is_last: bool) -> int:
        """Returns how many rows the file has."""
        before, reading = self.rows, self._reading
        self._weights, self._scores = Numbers("weight"), Numbers("score")
        with open_chunks(path, reading, progress.start(path)) as chunks:
            for chunk, ends_file in enlarged(chunks, reading.grouped):
                self.rows += chunk.size
                with placing_errors(path, chunk.place):
                    samples = tokens(chunk) if reading.flatten else chunk
                if samples.size:
                    with placing_errors(path, samples.place):
                        self._count(samples, is_last and ends_file)
                progress.show(self.rows)
        self._weights.finish(path)
        self._scores.finish(path)
        return self.rows - before

    def _count(self, chunk: Chunk, is_last: bool) -> None:
        true = self._read_labels(chunk, "true", self._true)
        if self._reading.score:
            output = read_scores(chunk, self._scores, self._labels, self._reading.multilabel)
        else:
            output = self._read_labels(chunk, "pred", self._pred)
        w = next((self._weights.read(chunk, one) for one in chunk.of("weight")), None)
        keys = self._keys(chunk)
        self.samples += chunk.size
        self.refuse_ids(is_last)
        if not isinstance(output, Matrix):
            if isinstance(true, Matrix):
                raise ValueError("--true names a column for each label, so --pred must too")
            self.has_sets = self._reading.multilabel
            self.state.update_many(*keys, true, output, w)
            return
        true = true.ordered_like(output) if isinstance(true, Matrix) else true
        if self._reading.score:
            self.state.update_many(*keys, true, output.values, w, classes=output.classes)
        else:  # 0 and 1 are scores too, and this call takes their columns' labels
            count = self.state.update_scores
            count(*keys, true, output.values, w, classes=output.classes, threshold=0.5)

    def _read_labels(self, chunk: Chunk, option: str, column: LabelColumn) -> Any:
        if chunk.of(option)[0].part is not None:
            return read_flags(chunk, option, self._labels)
        return for_library(column.read(chunk.one(option)))

    def _keys(self, chunk: Chunk) -> list[Any]:
        """The argument that a `Grouped` takes first, if there are groups."""
        reading = self._reading
        parts = [self._by[one.name].read(chunk.columns[one]) for one in chunk.of("by")]
        if reading.every is not None:
            parts.append(periods(chunk.one("time"), reading.every, reading.time_format))
        columns = list(map(for_library, parts))
        return [combined_keys(columns, chunk.size)] if len(columns) > 1 else columns

    def refuse_ids(self, at_end: bool) -> None:
        """Ids are new in nearly every row and, unlike rare classes, in one column only.

        So are a great many users at first, if their rows are interleaved. That is why this waits
        for the end of the last file, or for two million rows.
        """
        true, pred, rows, reading = self._true.seen, self._pred.seen, self.samples, self._reading
        for option, name, own, other in (
            ("true", reading.true, true, pred),
            ("pred", reading.pred, pred, true),
            *(("by", name, column.seen, set()) for name, column in self._by.items()),
        ):
            found = f"the column {quoted(name)} has {len(own):,} different values in {rows:,} rows"
            if option == "by" and len(own) > MAX_GROUPS:
                raise ValueError(
                    f"{found}, and the limit is {MAX_GROUPS:,}. If these are ids or scores, "
                    f"choose another with --{option}"
                )
            if reading.many_classes or rows < (_FEWEST_IDS if at_end else 2 * MAX_GROUPS):
                continue
            if len(own) > 0.9 * rows and len(own & other) < len(own) / 4:
                raise ValueError(
                    f"{found}, so it looks like ids or scores. Choose another with --{option}, "
                    "or use --many-classes if it is the right one"
                )
