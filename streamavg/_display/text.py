"""Labels and numbers as text that is safe to show, and the room they take in a terminal."""

import unicodedata
from collections.abc import Sequence

from streamavg._inputs.labels import Label

_JOINERS = "\u200c\u200d"  # part of ordinary words in Persian and Indic scripts
_WIDEST_NAME = 32
NAME_IN_PROSE = 24  # terminal cells


def printable(text: str) -> str:
    r"""`text` on one line, with what a terminal would obey or hide spelled out.

    >>> print(printable("猫\n\x1b[2J"))
    猫\n\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(char if _shows(char) else repr(char)[1:-1] for char in text)


def _shows(char: str) -> bool:
    return char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs"


def width(text: str) -> int:
    """The terminal cells that printable text takes."""
    return len(text) if text.isascii() else sum(map(_cells, text))


def _cells(char: str) -> int:
    if unicodedata.category(char) in ("Mn", "Me", "Cf") or "\u1160" <= char <= "\u11ff":
        return 0  # marks, joiners, and the vowels and finals of decomposed Hangul
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1


def name(label: Label, most: int = _WIDEST_NAME) -> str:
    """A label in at most `most` cells. A long one loses its middle, as paths differ at the end."""
    text = str(label)
    text = printable(text if text and text == text.strip() else f"'{text}'")
    if width(text) <= most:
        return text
    head = _fitting(text, (most - 1) // 2)
    return f"{head}…{_fitting(text[::-1], most - 1 - width(head))[::-1]}"


def quoted(label: Label) -> str:
    """A label as it stands in a sentence: short, and in quotes if it is text."""
    text = name(label, NAME_IN_PROSE)
    return f"'{text}'" if isinstance(label, str) and label == label.strip() != "" else text


def few_names(labels: Sequence[Label], most: int = 3) -> str:
    """The first labels, for a sentence: 'a', 'b', 'c' and 7 more."""
    names = [quoted(label) for label in labels[:most]]
    return listed([*names, f"{len(labels) - most:,} more"] if len(labels) > most else names)


def _fitting(text: str, cells: int) -> str:
    """The longest start of `text` that fits in so many terminal cells."""
    for end, char in enumerate(text):
        cells -= _cells(char)
        if cells < 0:
            return text[:end]
    return text


def amount(value: float) -> str:
    """A count, or a weight to about four figures."""
    return f"{value:.4g}" if value >= 1e15 or (value < 999.95 and value % 1) else f"{value:,.0f}"


def percent(part: float) -> str:
    """A share that reads 0% or 100% only when it is."""
    if 0 < part < 0.001:
        return "under 0.1%"
    if 0.999 < part < 1:
        return "over 99.9%"
    return f"{part:.1%}" if 0 < part < 0.01 or 0.99 < part < 1 else f"{part:.0%}"


def counted(count: float, noun: str) -> str:
    """`count` with a noun in the right number: 1 class, 2 classes."""
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{amount(count)} {noun}{ending}"


def listed(words: Sequence[str]) -> str:
    """The words as a list in a sentence: a, b and c."""
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
