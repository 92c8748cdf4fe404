"""The scores of one line: a number, a list, or a number for each class."""

import re
from functools import lru_cache
from typing import Any

from streamavg._inputs.labels import Label, brief, quoted
from streamavg.cli._messages import InputError
from streamavg.cli._options import ReadOptions
from streamavg.cli.cells.labels import Labels
from streamavg.cli.cells.lists import as_sequence
from streamavg.cli.cells.nested import holds_lists
from streamavg.cli.cells.numbers import GROUPED


class Scores:
    """Reads what `Fields` gives for `--score`. A bad value raises ValueError."""

    def __init__(self, reading: ReadOptions, labels: Labels) -> None:
        self._reading, self._labels = reading, labels
        self._classes = lru_cache(maxsize=64)(self._classes_of)

    def read(self, cell: Any) -> Any:
        if type(cell) is str and holds_lists([cell]):
            cell = as_sequence(cell)
        if type(cell) is list:
            return list(map(self._number, cell))
        if type(cell) is not dict:
            if not self._reading.multilabel:
                return self._number(cell)
            cell = {self._reading.score[0]: cell}
        return dict(zip(self._classes(tuple(cell)), map(self._number, cell.values()), strict=True))

    def _classes_of(self, names: tuple[str, ...]) -> list[Label]:
        if len(names) == 1 and not self._reading.multilabel:
            raise ValueError(
                f"--score {quoted(self._reading.score[0])} finds only one key: for two classes, "
                "give that key's name, and its class with --positive"
            )
        try:
            classes = self._labels.of_scores(names)
        except InputError as error:  # here it is one line's fault, and no reason to stop
            raise ValueError(str(error)) from None
        if len(set(classes)) != len(names):
            raise ValueError(
                f"the scores of {brief(names)} are for {brief(classes)}: give one for each class"
            )
        return classes

    def _number(self, cell: Any) -> float:
        if type(cell) in (str, float):
            try:
                has_comma = type(cell) is str and "," in cell and not re.match(GROUPED, cell)
                return float(cell.replace(",", ".") if has_comma else cell)
            except ValueError:
                pass
        given = self._reading.score
        what = "is empty" if cell in (None, "") else f"is {quoted(cell)}, not a number"
        if isinstance(cell, dict):
            what += f". For the numbers inside it, write '{given[0]}.*'"
        raise ValueError(f"the score ({', '.join(map(quoted, given))}) {what}")
