"""NA and its like, which R, pandas and databases write in place of a number."""

import re

from streamavg._errors import in_row
from streamavg._inputs.labels import Label, quoted
from streamavg.cli.sources.cells import Coded

MISSING = re.compile(r"(?i:na|n/a|#n/a|<na>|nan|null|\\n)|None|[0-9]+:\?")  # the last is Weka's
PERHAPS_MISSING = re.compile(r"none|nil|[-?.]", re.I)  # as a truth, it may well be a class


class Gaps:
    """While every truth is a number or a bool, such a prediction abstains. Such a truth is bad."""

    def __init__(self, named: set[Label], is_on: bool) -> None:
        self._named = named  # by an option, so meant as labels
        self._has_text, self.has_numbers = not is_on, False  # among the truths
        self._dropped: set[Label] = set()

    def check_truths(self, column: Coded[Label]) -> None:
        if self._has_text and not self._dropped:
            return
        texts, has_numbers = _kinds(column)
        if texts := texts - self._named:
            column = column.used()
            texts &= _kinds(column)[0]
        gaps = set(filter(MISSING.fullmatch, texts))
        has_text, has_numbers = self._has_text or texts != gaps, self.has_numbers or has_numbers
        for gap in sorted(gaps if has_numbers and not has_text else texts & self._dropped):
            code = next(i for i, value in enumerate(column.values) if gap in _items(value))
            error = ValueError(
                f"the true label is {quoted(gap)}, which among numbers is a missing value. Leave "
                f"such rows out with --ignore {quoted(gap)} or, if it is a class, use --text"
            )
            raise in_row(column.row_of(code), error)
        self._has_text, self.has_numbers = has_text, has_numbers

    def abstaining(self, column: Coded[Label]) -> Coded[Label]:
        if not self._has_text:
            texts, has_numbers = _kinds(column)
            gaps = {x for x in texts if MISSING.fullmatch(x) or PERHAPS_MISSING.fullmatch(x)}
            if self.has_numbers or (has_numbers and gaps == texts):
                self._dropped |= gaps - self._named
        if not self._dropped:
            return column
        gone = self._dropped | {frozenset([gap]) for gap in self._dropped}
        return column.map(lambda value: None if value in gone else value)


def _items(value: Label) -> frozenset[Label]:
    return value if type(value) is frozenset else frozenset([value])


def _kinds(column: Coded[Label]) -> tuple[set[str], bool]:
    """The labels that are text, and whether any is a number."""
    labels, kinds = column.values, set(map(type, column.values))
    if frozenset in kinds:
        labels = list(frozenset[Label]().union(*filter(None, labels)))
        kinds = set(map(type, labels))
    texts = {label for label in labels if type(label) is str} if str in kinds else set()
    return texts, not kinds.isdisjoint((int, bool))
