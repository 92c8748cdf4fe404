"""Cells that hold lists: of labels that apply, of tokens' labels, or of scores."""

import ast
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress

from streamavg._inputs.labels import quoted
from streamavg.cli.decode.values import NUMBER, as_text
from streamavg.cli.sources.records import DECODER

_ITEM = re.compile(r"""\s*(?:np\.\w+\()?("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')\)?\s*,?""", re.S)
_NUMPY_NUMBER = re.compile(r"np\.\w+\(([^()]*)\)")
_DECIMAL_COMMAS = re.compile(r"[\[(]\s*-?\d+,\d+(?:[,;]?\s+-?\d+,\d+)+\s*[\])]")
_GAP = re.compile(r"\w\s*[\s/+&]\s*\w")
_Items = Sequence[object] | dict[str, object]


class SetSplitter:
    """Splits the text of multilabel cells."""

    def __init__(self) -> None:
        self._mark = ""  # what stands between the labels of a cell without brackets
        self._unmarked = ""  # the first cell that may be several labels, but has no mark

    @property
    def doubt(self) -> str:
        """A cell such as "clear primary", unless another has shown that labels have a mark."""
        return "" if self._mark else self._unmarked

    def split(self, text: str) -> _Items:
        """A list in brackets, or labels with a mark between them, the same in every cell."""
        if text in ("set()", "frozenset()"):
            return []
        if text[0] + text[-1] in ("[]", "{}", "()"):
            return _in_brackets(text, _numbers_or_label)
        marks = {mark for mark in "|;," if mark in text} | set(self._mark)
        if len(marks) > 1:
            raise ValueError(
                f"is {quoted(text)}, and both {' and '.join(map(repr, sorted(marks)))} could "
                'stand between labels. Write each cell as a list, like ["a", "b"]'
            )
        self._mark = "".join(marks)
        if self._mark:
            return text.split(self._mark)
        items = _numbers_or_label(text)
        if not (self._unmarked or items[1:]) and _GAP.search(text):
            self._unmarked = text
        return items


def as_sequence(cell: object) -> list[object]:
    """The items of a cell whose order matters: a list, or words with spaces between them."""
    if isinstance(cell, list):
        return cell
    if isinstance(cell, dict):
        raise ValueError("holds an object, not a list. For a key inside it, write outer.inner")
    if not (text := as_text(cell)):
        raise ValueError("is empty, and should hold a list")
    if _DECIMAL_COMMAS.fullmatch(text):
        raise ValueError(f"is {quoted(text)}: inside a list, write numbers with a decimal point")
    return [*(_in_brackets(text, _words) if text[0] + text[-1] in ("[]", "()") else text.split())]


def as_mapping(cell: object) -> dict[str, object]:
    """A cell with a score for each key: an object, or the text of one in JSON or Python."""
    if isinstance(cell, str):
        with suppress(ValueError, RecursionError):
            cell = DECODER.decode(cell)
    if isinstance(cell, str):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            cell = ast.literal_eval(_NUMPY_NUMBER.sub(r"\1", cell.strip()))
    if not isinstance(cell, dict):
        raise ValueError(f'the scores are {quoted(cell)}, not an object like {{"cat": 0.9}}')
    return {as_text(key): value for key, value in cell.items()}


def _in_brackets(text: str, split_at_spaces: Callable[[str], list[str]]) -> _Items:
    """A list as JSON, Python or numpy writes it."""
    try:
        decoded: _Items = DECODER.decode(text)
        return decoded
    except (ValueError, RecursionError):
        inner = text[1:-1].strip().removesuffix(",")
    if "'" in inner or '"' in inner:
        return _quoted_items(inner)
    if "..." in inner.replace(",", " ").split():
        raise ValueError("is a list that numpy cut short with ...: write it with tolist()")
    inner = _NUMPY_NUMBER.sub(r"\1", inner)
    return inner.split(",") if "," in inner else split_at_spaces(inner)


def _words(text: str) -> list[str]:
    return re.sub(r"(?<=[0-9])\.(?!\S)", "", text).split()  # numpy prints 1.0 as 1.


def _numbers_or_label(text: str) -> list[str]:
    """Spaces divide numbers, but not text, since a label may be several words."""
    words = _words(text)
    return words if all(map(NUMBER.fullmatch, words)) else [text]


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
