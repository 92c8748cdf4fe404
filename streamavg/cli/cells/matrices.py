"""A column for each class: of scores, or of 0 and 1."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from streamavg._errors import in_row
from streamavg._inputs.arrays import Array, is_arrow_map
from streamavg._inputs.labels import Label, brief, quoted
from streamavg.cli.cells.labels import Labels
from streamavg.cli.cells.nested import holds_lists, naming_rows, of_items, opened
from streamavg.cli.cells.numbers import Numbers
from streamavg.cli.cells.values import as_text, typed
from streamavg.cli.read.chunk import Chunk, coded
from streamavg.cli.read.names import Wanted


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
    """The 0/1 columns that the option's pattern found."""
    columns = chunk.of(option)
    flags = [coded(chunk.columns[one]).map(partial(_flag, one)).rows(np.uint8) for one in columns]
    return Matrix(np.stack(flags, 1), labels.named(option, [str(one.part) for one in columns]))


def _flag(column: Wanted, cell: Any) -> bool:
    text = str(cell) if isinstance(cell, list | dict) else as_text(cell)
    if typed(text) not in (0, 1):
        raise ValueError(
            f"the cell of {column.title} is {quoted(text) if text else 'empty'}, but a column for "
            "one label holds 0 or 1, or true or false. Scores go to --score"
        )
    return bool(typed(text))


def read_scores(chunk: Chunk, numbers: Numbers, labels: Labels, multilabel: bool) -> Matrix:
    """The columns of `--score`: one number, one list, or a number in each of several."""
    columns = chunk.of("score")
    if len(columns) == 1 and columns[0].part is None:
        if holds_lists(chunk.columns[columns[0]]):
            return Matrix(_from_lists(chunk, columns[0], numbers), labels.classes)
        if not multilabel:
            return Matrix(numbers.read(chunk, columns[0]), None)
    elif len(columns) == 1 and not multilabel:
        raise ValueError(
            f"--score {quoted(columns[0].name)} finds only {columns[0].title}: for two classes, "
            "give that name, and its class with --positive"
        )
    classes = labels.of_scores([one.part or one.name for one in columns])
    return Matrix(np.stack([numbers.read(chunk, one) for one in columns], 1), classes)


def _from_lists(chunk: Chunk, column: Wanted, numbers: Numbers) -> Array:
    if is_arrow_map(chunk.columns[column]):
        raise ValueError(
            f"the column {column.title} is a Parquet map: write the scores as a struct, as a "
            "list, or as a column for each class"
        )
    items, lengths = opened(chunk, column)
    for row in np.flatnonzero((lengths != lengths[0]) | (lengths == 0))[:1]:
        error = ValueError(
            f"the list of {column.title} has {lengths[row]} scores, where {chunk.place(0)} has "
            f"{lengths[0]}: give every sample a score for each class"
        )
        raise in_row(int(row), error)
    rows = np.arange(chunk.size).repeat(lengths)
    with naming_rows(rows):
        scores = numbers.read(of_items(chunk, {column: items}, rows), column)
    return scores.reshape(chunk.size, -1)
