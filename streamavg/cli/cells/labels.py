"""The one rule that turns a cell into a label, whatever the column or the file's format."""

import ast
import json
import re
import unicodedata
import warnings
from decimal import Decimal
from functools import lru_cache
from typing import Any

from streamavg import Accumulator
from streamavg._inputs.labels import Label, quoted
from streamavg.cli._messages import InputError
from streamavg.cli._options import ReadOptions
from streamavg.cli.read.records import FROM_PANDAS, NUMBERS_AS_TEXT

# An exponent needs a sign or a decimal point, as programs write it: the code 12E3 is no number.
_NUMBER = re.compile(
    r"[+-]?(?:(?:0|[1-9][0-9]{0,299})([.,][0-9]+)?|\.[0-9]+)"
    r"(?:[eE](?(1)[+-]?|[+-])0?[0-9]{1,2}|[eE]-[0-9]{3})?"
)
_THOUSAND = re.compile(r"[+-]?[0-9]{1,3},000")
_BOOLS = {"true": True, "false": False}
_ITEM = re.compile(r"""\s*(?:np\.\w+\()?("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')\)?\s*,?""", re.S)
_NUMPY_NUMBER = re.compile(r"np\.\w+\(([^()]*)\)")
# What sentences and Markdown put around a word. Signs that tell C# from C, or -1 from 1, stay.
_AROUND = " \"'`*_,;:!?¡¿()[]{}“”„‘’«»‹›「」『』。、"


def as_text(cell: Any) -> str:
    """A cell of any format as it would stand in CSV. A missing one is empty."""
    if type(cell) is str:
        return cell.strip()
    if isinstance(cell, list | dict | tuple):
        way = FROM_PANDAS if isinstance(cell, dict) else ""
        raise ValueError(
            f"holds a list or an object, not one value. For lists, use --multilabel{way}"
        )
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace").strip()
    if cell is None or cell != cell:
        return ""
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def typed(text: str) -> Label:
    """An int for a whole number, a Decimal for another, a bool for true or false, or the text."""
    if not _NUMBER.fullmatch(text):
        return _BOOLS.get(text.lower(), text)
    number = Decimal(text.replace(",", "."))
    return int(number) if number == int(number) and not _THOUSAND.fullmatch(text) else number


def loosely(label: Label) -> str:
    """A label without its letter case, its spacing, and the quotes and punctuation around it.

    >>> loosely('**"Not  Spam".**'), loosely("C#"), loosely("?")
    ('not spam', 'c#', '?')
    """
    text = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    return text.rstrip(f"{_AROUND}.").lstrip(_AROUND) or text


class Labels:
    """Reads cells under the options `--text` and `--multilabel`. A bad one raises ValueError."""

    def __init__(self, reading: ReadOptions) -> None:
        self._reading = reading
        self._item = lru_cache(maxsize=2**16, typed=True)(self._one)
        self._mark = ""  # what stands between the labels of a multilabel cell without brackets

    def template(self, pairs: bool, window: Any = None) -> Accumulator:
        """An empty accumulator. With `pairs` it has Python's defaults, so that the two merge.

        Pairs of classes grow with the rows, so only `--save` and `--explain` ask for them.
        """
        try:
            ignore = [self._required(text) for text in self._reading.ignore]
        except ValueError as error:
            raise InputError(f"--ignore {error}") from None
        return Accumulator(
            ignore=ignore, multilabel=self._reading.multilabel, confusion=pairs, window=window
        )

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
        text = as_text(cell)
        if not text or self._reading.text:
            return text or None
        label = typed(text)
        if isinstance(label, Decimal):
            lists = ", or --multilabel for a list" if "," in text else ""
            raise ValueError(
                f"is {quoted(text)}, which looks like a score, not a class. Choose the column of "
                f"labels, or use --text if labels are codes such as 250.01{lists}"
            )
        return label

    def _set(self, cell: Any) -> frozenset[Label] | None:
        if not isinstance(cell, list | dict):
            if not (text := as_text(cell)):
                return None
            cell = self._split(text)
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

    def _split(self, text: str) -> Any:
        """A list as JSON, Python or numpy writes it, or labels with a mark between them."""
        if text in ("set()", "frozenset()"):
            return []
        if text[0] + text[-1] not in ("[]", "{}", "()"):
            marks = {mark for mark in "|;," if mark in text} | set(self._mark)
            if len(marks) > 1:
                raise ValueError(
                    f"is {quoted(text)}, and both {' and '.join(map(repr, sorted(marks)))} could "
                    'stand between labels. Write each cell as a list, like ["a", "b"]'
                )
            self._mark = "".join(marks)
            return text.split(self._mark) if self._mark else _words(text)
        try:
            return json.loads(text, **NUMBERS_AS_TEXT)
        except (ValueError, RecursionError):
            inner = text[1:-1].strip().removesuffix(",")
        if "'" in inner or '"' in inner:
            return _quoted_items(inner)
        inner = _NUMPY_NUMBER.sub(r"\1", inner)
        return inner.split(",") if "," in inner else _words(inner)


def _words(text: str) -> list[str]:
    """Spaces divide numbers, but not text, since a label may be several words."""
    words = [word.removesuffix(".") for word in text.split()]  # numpy prints 1.0 as 1.
    return words if all(map(_NUMBER.fullmatch, words)) else [text]


def _quoted_items(text: str) -> list[str]:
    items, at = [], 0
    while match := _ITEM.match(text, at):
        try:
            with warnings.catch_warnings(action="ignore"):  # of unknown escapes
                items.append(ast.literal_eval(match[1]))
        except (SyntaxError, ValueError):
            break
        at = match.end()
    if at < len(text):
        raise ValueError(f'is not a list of labels, like ["a", "b"]: {quoted(text)}')
    return items
