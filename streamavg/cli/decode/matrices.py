"""A column for each class: of scores, or of 0 and 1."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamavg._errors import in_row
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import Label, brief, quoted
from streamavg.cli._options import ReadOptions
from streamavg.cli.decode.gaps import MISSING
from streamavg.cli.decode.labels import Labels
from streamavg.cli.decode.lists import as_mapping
from streamavg.cli.decode.nested import naming_rows, opened
from streamavg.cli.decode.numbers import Numbers
from streamavg.cli.decode.values import as_text, typed
from streamavg.cli.sources.cells import Cells, coded, listed
from streamavg.cli.sources.chunk import Chunk, reading_column
from streamavg.cli.sources.names import MOST_CLASSES, Wanted


class Matrix(NamedTuple):
    values: Array  # a row for each sample; for one column of scores, a number
    classes: list[Label] | None  # of the columns, or None for the library's default

    def ordered_like(self, other: "Matrix") -> Array:
        """The true values, with their columns in the order of the model's."""
        theirs = other.classes or range(other.values.shape[1] if other.values.ndim > 1 else 1)
        place = {label: i for i, label in enumerate(self.classes or ())}
        if odd := sorted(place.keys() ^ theirs, key=str):
            raise ValueError(
                f"the true columns are for {brief(place)}, but the model's are for "
                f"{brief(theirs)}. Only one side has {brief(odd)}: "
                "give both a column for each label"
            )
        return self.values[:, [place[label] for label in theirs]]


def read_flags(chunk: Chunk, option: str, labels: Labels) -> Matrix:
    """The 0/1 columns that the option's pattern found, with NaN for a truth that is unknown."""
    columns, flags = _of_classes(chunk, option, labels), []
    for one in columns:
        with reading_column(one):
            cells = coded(chunk.columns[one]).used().map(partial(_flag, one, labels.ignore))
        flags.append(cells.rows(np.float32 if None in cells.values else np.uint8))
    return Matrix(np.stack(flags, 1), labels.named(option, [str(one.part) for one in columns]))


def _flag(column: Wanted, ignore: list[Label], cell: object) -> bool | None:
    """An empty cell of text is refused, as a spreadsheet may mean 0 by it."""
    text = str(cell) if isinstance(cell, list | dict) else as_text(cell)
    if (value := typed(text)) in (0, 1):
        return bool(value)
    is_truth = column.option == "true"
    if is_truth and (value in ignore or MISSING.fullmatch(text) or not (text or type(cell) is str)):
        return None
    way = "If it is unknown, write NA or use --ignore" if is_truth else "Scores go to --score"
    raise ValueError(
        f"the cell of {column.title} is {quoted(text) if text else 'empty'}, but a column for "
        f"one label holds 0 or 1, or true or false. {way}"
    )


def _of_classes(chunk: Chunk, option: str, labels: Labels) -> list[Wanted]:
    """The option's columns. If each known class has one, a pattern's others are left out.

    The classes are those of `--classes` or, for scores, those of the true columns.
    """
    columns, truths = chunk.of(option), [one.part for one in chunk.of("true") if one.part]
    classes = set(labels.classes or labels.named("true", truths if option == "score" else ()))
    if not classes or any(one.part is None for one in columns):
        return columns
    found = labels.named(option, [str(one.part) for one in columns])
    kept = [one for one, label in zip(columns, found, strict=True) if label in classes]
    return kept if classes <= set(found) else columns


class Scores:
    """Reads the columns of `--score`: one number, a list, an object, or a number in each."""

    def __init__(self, reading: ReadOptions, labels: Labels) -> None:
        self._multilabel, self._labels, self._numbers = reading.multilabel, labels, Numbers("score")
        self._keys: list[str] = []  # of the objects

    def read(self, chunk: Chunk) -> Matrix:
        columns = _of_classes(chunk, "score", self._labels)
        if not self._multilabel:  # where a class that was forgotten could have had the top score
            kept = set(columns)
            columns = [x for x in chunk.of("score") if x in kept or self._is_score(chunk, x)]
        first = columns[0]
        if len(columns) == 1 and first.part is None:
            with reading_column(first):
                cell = listed(chunk.columns[first][:1])[0]
                if isinstance(cell, dict) or str(cell).lstrip().startswith("{"):
                    return self._from_objects(chunk, first)
                if isinstance(cell, list) or str(cell).lstrip().startswith(("[", "(")):
                    items, lengths = opened(chunk.columns[first], first)
                    return Matrix(self._rows(chunk, first, items, lengths), self._labels.classes)
            if not self._multilabel:
                return Matrix(self._column(chunk, first), None)
        elif len(columns) == 1 and not self._multilabel:
            raise ValueError(
                f"--score {quoted(first.name)} finds only {first.title}: for two classes, "
                "give that name, and its class with --positive"
            )
        classes = self._labels.of_scores([one.part or one.name for one in columns])
        return Matrix(np.stack([self._column(chunk, one) for one in columns], 1), classes)

    def _column(self, chunk: Chunk, wanted: Wanted) -> Array:
        with reading_column(wanted):
            return self._numbers.read(chunk.columns[wanted], wanted, chunk.origins[wanted])

    def _is_score(self, chunk: Chunk, wanted: Wanted) -> bool:
        """Whether the column has fractions, unlike one of labels or ids."""
        with suppress(ValueError):
            return bool((self._column(chunk, wanted) % 1 > 0).any())
        return False

    def _rows(self, chunk: Chunk, wanted: Wanted, items: Cells, lengths: Array) -> Array:
        origin = chunk.origins[wanted]
        for row in np.flatnonzero((lengths != lengths[0]) | (lengths == 0))[:1]:
            reason = (
                f"the cell of {wanted.title} has {lengths[row]} scores, where {origin.noun} "
                f"{origin.number(0)} has {lengths[0]}: give every sample a score for each class"
            )
            raise in_row(row, ValueError(reason))
        if lengths[0] > MOST_CLASSES:
            reason = (
                f"the cell of {wanted.title} has {lengths[0]:,} scores, and the limit is "
                f"{MOST_CLASSES:,} classes. If they are of pixels or tokens, use --flatten"
            )
            raise in_row(0, ValueError(reason))
        with naming_rows(lengths):
            return self._numbers.read(items, wanted, origin).reshape(chunk.size, -1)

    def _from_objects(self, chunk: Chunk, wanted: Wanted) -> Matrix:
        """JSON objects, and Parquet's structs and maps."""
        column, keys = chunk.columns[wanted], self._keys

        def values(cell: object) -> list[object]:
            scores = as_mapping(cell)
            if not keys:
                keys.extend(scores)
            if odd := scores.keys() ^ keys:
                raise ValueError(
                    f"only one of this cell of {wanted.title} and the first has a key for "
                    f"{brief(sorted(odd))}: give every sample a score for each class"
                )
            return [scores[key] for key in keys]

        items, lengths = opened(list(coded(column).used().map(values).rows()), wanted)
        if not isinstance(column, list) and pa.types.is_nested(column.type):
            kind = column.type.item_type if pa.types.is_map(column.type) else column.type[0].type
            items = pa.array(items, kind if pa.types.is_floating(kind) else None)
        return Matrix(self._rows(chunk, wanted, items, lengths), self._labels.named("score", keys))
