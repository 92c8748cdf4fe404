"""Cells as truths, predictions and groups, under the options that concern labels."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Any

from streamavg import Accumulator, ScoreAccumulator
from streamavg._inputs.labels import Label, brief, quoted
from streamavg.cli._messages import InputError, in_option_names
from streamavg.cli._options import ReadOptions
from streamavg.cli.cells.lists import SetSplitter
from streamavg.cli.cells.values import as_text, loosely, typed
from streamavg.cli.read.records import FROM_PANDAS


class Labels:
    """Reads cells as labels. A bad one raises ValueError."""

    def __init__(self, reading: ReadOptions) -> None:
        self._reading, self._sets = reading, SetSplitter()
        self._item = lru_cache(maxsize=2**16, typed=True)(self._one)
        self.known: frozenset[Label] | None = None  # the labels of a closed set, ignored ones too
        self._by_loose_form: dict[str, Label] = {}
        self._ignore = self.named("ignore", reading.ignore)
        self.classes = None if reading.classes is None else self.named("classes", reading.classes)
        if self.classes is not None:
            self.known = frozenset([*self.classes, *self._ignore])
            if reading.loose:  # of two that differ only loosely, each matches only itself
                forms = Counter(map(loosely, self.known))
                self._by_loose_form = {loosely(y): y for y in self.known if forms[loosely(y)] == 1}

    def named(self, option: str, texts: Iterable[str]) -> list[Label]:
        """The labels that an option names."""
        try:
            labels = list(map(self._one, texts))
        except ValueError as error:
            raise InputError(f"a label in --{option} {error}") from None
        if None in labels:
            raise InputError(f"a label in --{option} is empty")
        return labels

    def of_scores(self, names: Iterable[str]) -> list[Label]:
        """The classes of the columns of `--score`, from their names or what a * stood for.

        Named columns go by position if none has the name of one of `--classes`.
        """
        classes = self.named("score", names)
        by_name = any("*" in name for name in self._reading.score)
        if self.classes and not by_name and set(classes).isdisjoint(self.classes):
            _refuse_swapped(classes, self.classes)
            return list(self.classes)
        return classes

    def template(self, pairs: bool, window: Any = None) -> Any:
        """An empty accumulator. With `pairs` it has Python's defaults, so that the two merge.

        Pairs of classes grow with the rows, so only `--save` and `--explain` ask for them.
        """
        reading = self._reading
        shared: Any = {"ignore": self._ignore, "multilabel": reading.multilabel, "window": window}
        try:
            if reading.score:
                given = [] if reading.positive is None else [reading.positive]
                positive = next(iter(self.named("positive", given)), None)
                return ScoreAccumulator(self.classes, pos_label=positive, **shared)
            unknown: Any = reading.unknown
            return Accumulator(self.classes, confusion=pairs, unknown=unknown, **shared)
        except ValueError as error:
            raise InputError(in_option_names(str(error))) from None

    def true(self, cell: Any) -> Any:
        try:
            return self._required(cell, self._reading.multilabel)
        except ValueError as error:
            raise ValueError(f"the true label ({quoted(self._reading.true)}) {error}") from None

    def pred(self, cell: Any) -> Any:
        """None, for an empty cell, is an abstention."""
        try:
            return self._set(cell) if self._reading.multilabel else self._one(cell)
        except ValueError as error:
            raise ValueError(f"the prediction ({quoted(self._reading.pred)}) {error}") from None

    def key(self, column: str, cell: Any) -> Label:
        text = "" if isinstance(cell, list | dict) else as_text(cell)
        if not text:
            raise ValueError(
                f"the group ({quoted(column)}) is empty or is not one value: "
                "give such rows a group, such as 'other'"
            )
        key = text if self._reading.text else typed(text)
        return text if isinstance(key, Decimal) else key

    def _required(self, cell: Any, several: bool = False) -> Any:
        label = self._set(cell) if several else self._one(cell)
        if label is None:
            way = "write [] for a sample with no labels" if several else "every sample needs one"
            raise ValueError(f"is empty: {way}")
        return label

    def _one(self, cell: Any) -> Label:
        if not (text := as_text(cell)):
            return None
        label = text if self._reading.text else typed(text)
        if self.known is not None and label not in self.known:  # refused, or an abstention
            return self._by_loose_form.get(loosely(text), text if type(label) is Decimal else label)
        if isinstance(label, Decimal):
            lists = ", or --multilabel for a list" if "," in text else ""
            raise ValueError(
                f"is {quoted(text)}, which looks like a score, not a class. Choose the column of "
                "labels, give scores to --score, or use --text if labels are codes such as "
                f"250.01{lists}"
            )
        return label

    def _set(self, cell: Any) -> frozenset[Label] | None:
        if not isinstance(cell, list | dict):
            if not (text := as_text(cell)):
                return None
            cell = self._sets.split(text)
        if isinstance(cell, dict):
            flags = {label: typed(str(flag).strip()) for label, flag in cell.items()}
            if not set(flags.values()) <= {0, 1}:
                raise ValueError(
                    f"maps a label to neither true nor false, as scores do{FROM_PANDAS}"
                )
            cell = [label for label, flag in flags.items() if flag]
        try:
            labels = frozenset(map(self._item, cell))
        except TypeError:
            raise ValueError("holds a list or an object among its labels") from None
        if None in labels:
            raise ValueError("holds an empty label")
        if len(labels) < len(cell):
            raise ValueError(
                f"repeats a label in [{quoted(', '.join(map(as_text, cell)))}]. "
                "List the labels that apply, once each, not a 0 or 1 for every class"
            )
        return labels


def _refuse_swapped(names: list[Label], classes: list[Label]) -> None:
    """Refuse columns such as p_cat and p_dog, if their positions would make them dog and cat."""

    def mentions(name: Label, label: Label) -> bool:
        return bool(re.search(rf"(?<![^\W_]){re.escape(loosely(label))}(?![^\W_])", loosely(name)))

    if len(names) != len(classes) or all(map(mentions, names, classes)):
        return
    if all(any(mentions(name, label) for label in classes) for name in names):
        raise InputError(
            f"the columns {brief(names)} would be, in order, the classes {brief(classes)}: "
            "list --score and --classes in the same order"
        )
