"""Cells as truths, predictions and groups, under the options that concern labels."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

from streamavg._inputs.labels import Label, brief, quoted
from streamavg.cli._messages import InputError
from streamavg.cli._options import ReadOptions
from streamavg.cli.decode.lists import SetSplitter
from streamavg.cli.decode.values import as_text, check_whole, loosely, typed
from streamavg.cli.sources.blocks import FROM_PANDAS

_LONGEST = 10_000  # characters


class Labels:
    """Reads cells as labels. A bad one raises ValueError."""

    def __init__(self, reading: ReadOptions) -> None:
        self._reading, self.sets = reading, SetSplitter()
        self.item = lru_cache(maxsize=2**16, typed=True)(self._one)
        self.ignore: list[Label] = []
        self.known: frozenset[Label] | None = None  # the labels of a closed set, ignored ones too
        self._by_loose_form: dict[str, Label] = {}
        self.ignore = self.named("ignore", reading.ignore)
        self.classes = None if reading.classes is None else self.named("classes", reading.classes)
        if self.classes is not None:
            self.known = frozenset([*self.classes, *self.ignore])
            if reading.loose:  # of two that differ only loosely, each matches only itself
                forms = Counter(map(loosely, self.known))
                self._by_loose_form = {loosely(y): y for y in self.known if forms[loosely(y)] == 1}

    def named(self, option: str, texts: Iterable[str]) -> list[Label]:
        """The labels that an option names."""
        labels = [self._one(text, is_named=True) for text in texts]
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

    def true(self, cell: object) -> Label:
        try:
            return self._required(cell, self._reading.multilabel)
        except ValueError as error:
            raise ValueError(f"the true label ({quoted(self._reading.true)}) {error}") from None

    def pred(self, cell: object) -> Label:
        """None, for an empty cell, is an abstention."""
        try:
            label = self._set(cell) if self._reading.multilabel else self._one(cell)
        except ValueError as error:
            raise ValueError(f"the prediction ({quoted(self._reading.pred)}) {error}") from None
        if self._reading.unknown == "abstain" and not self._reading.multilabel:
            return label if label in (self.known or ()) else None
        return label

    def key(self, column: str, cell: object) -> Label:
        text = "" if isinstance(cell, list | dict) else as_text(cell)
        if not text:
            raise ValueError(
                f"the group ({quoted(column)}) is empty or is not one value: "
                "give such rows a group, such as 'other'"
            )
        if len(text) > _LONGEST:
            raise ValueError(
                f"the group ({quoted(column)}) has {len(text):,} characters, and the limit is "
                f"{_LONGEST:,}: choose another column with --by"
            )
        key = text if self._reading.text else typed(text)
        try:
            check_whole(text, key)
        except ValueError as error:
            raise ValueError(f"the group ({quoted(column)}) {error}") from None
        return text if isinstance(key, Decimal) else key

    def _required(self, cell: object, several: bool = False) -> Label:
        label = self._set(cell) if several else self._one(cell)
        if label is None:
            way = "write [] for a sample with no labels" if several else "every sample needs one"
            raise ValueError(f"is empty: {way}")
        return label

    def _one(self, cell: object, is_named: bool = False) -> Label:
        if not (text := as_text(cell)):
            return None
        label = text if self._reading.text else typed(text)
        if isinstance(label, Decimal) and (is_named or float(label) in (self.known or self.ignore)):
            label = float(label)  # a class only where an option names it
        if self.known is not None and label not in self.known:  # refused, or an abstention
            return self._by_loose_form.get(loosely(text), text if type(label) is Decimal else label)
        if len(text) > _LONGEST:
            raise ValueError(
                f"has {len(text):,} characters, and the limit for a label is {_LONGEST:,}. Choose "
                "the column of labels or, for free text, use --classes A,B,C --unknown abstain"
            )
        check_whole(text, label)
        if isinstance(label, Decimal):
            lists = ", or --multilabel for a list" if "," in text else ""
            raise ValueError(
                f"is {quoted(text)}, which looks like a score, not a class. Choose the column of "
                "labels, give scores to --score, or use --text if labels are codes such as "
                f"250.01{lists}"
            )
        return label

    def _set(self, cell: object) -> frozenset[Label] | None:
        if not isinstance(cell, list | dict):
            if not (text := as_text(cell)):
                return None
            cell = self.sets.split(text)
        if isinstance(cell, dict):
            flags = {label: typed(str(flag).strip()) for label, flag in cell.items()}
            if not set(flags.values()) <= {0, 1}:
                raise ValueError(
                    f"maps a label to neither true nor false, as scores do{FROM_PANDAS}"
                )
            cell = [label for label, flag in flags.items() if flag]
        try:
            labels = frozenset(map(self.item, cell))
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
