"""The one rule that turns a cell into a value, whatever the column or the file's format."""

import re
import unicodedata
from decimal import Decimal

from streamavg._inputs.labels import Label, quoted
from streamavg.cli.sources.blocks import FROM_PANDAS

# An exponent needs a sign or a decimal point, as programs write it: the code 12E3 is no number.
NUMBER = re.compile(
    r"[+-]?(?:(?:0|[1-9][0-9]{0,299})([.,][0-9]+)?|\.[0-9]+)"
    r"(?:[eE](?(1)[+-]?|[+-])0?[0-9]{1,2}|[eE]-[0-9]{3})?"
)
_THOUSAND = re.compile(r"[+-]?[0-9]{1,3},000")
_BOOLS = {"true": True, "false": False}
# What sentences and Markdown put around a word. Signs that tell C# from C, or -1 from 1, stay.
_AROUND = " \"'`*_,;:!?¡¿()[]{}“”„‘’«»‹›「」『』。、"


def as_text(cell: object) -> str:
    """A cell of any format as it would stand in CSV. A missing one is empty."""
    if type(cell) is str:
        return cell.strip()
    if isinstance(cell, list | dict | tuple):
        way = (
            f". For a key inside it, write outer.inner{FROM_PANDAS}"
            if isinstance(cell, dict)
            else ""
        )
        raise ValueError(
            "holds a list or an object, not one value. For lists, use --multilabel or --flatten"
            f"{way}"
        )
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace").strip()
    if cell is None or cell != cell:
        return ""
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def typed(text: str) -> Label:
    """An int for a whole number, a Decimal for another, a bool for true or false, or the text.

    macOS writes é as two characters, which become one.
    """
    if text.isascii() and text.isdigit() and text[0] != "0" and len(text) < 20:
        return int(text)
    if text[:1].isalpha() or not NUMBER.fullmatch(text):
        return (
            _BOOLS.get(text.lower(), text) if text.isascii() else unicodedata.normalize("NFC", text)
        )
    number = Decimal(text.replace(",", "."))
    return int(number) if number == int(number) and not _THOUSAND.fullmatch(text) else number


def check_whole(text: str, label: Label) -> None:
    """Refuse a large integer that was written as a float, and so may have lost digits."""
    is_large = type(label) is int and abs(label) >= 2**53 and not text.lstrip("+-").isdigit()
    if is_large and Decimal(repr(float(Decimal(label)))) == label:
        raise ValueError(
            f"is {quoted(text)}, a float too large to tell neighbouring integers apart. Write the "
            "column as integers or as text or, if it is exact, use --text"
        )


def loosely(label: Label) -> str:
    """A label without its letter case, its spacing, and the quotes and punctuation around it.

    >>> loosely('**"Not  Spam".**'), loosely("C#"), loosely("?")
    ('not spam', 'c#', '?')
    """
    if (text := str(label)).isalnum() and text.isascii():
        return text.lower()
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return text.rstrip(f"{_AROUND}.").lstrip(_AROUND) or text
