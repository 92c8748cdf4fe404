"""Warnings about counts that are valid, but probably not what was meant."""

import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from streamavg import Counts
from streamavg._inputs.labels import Label, brief, in_order
from streamavg.cli._messages import say
from streamavg.cli.cells.values import loosely

_MOST_NAMED = 5
_MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}
_MISSING_AMONG_NUMBERS = _MISSING | {"none", "nil", "?", "-", "."}  # among text, likely classes


def warn_about(counts: Counts, keys: Iterable[Label] = ()) -> None:
    """Print the warnings about all the samples' classes, and about the keys of their groups."""
    parts = {part for key in keys for part in (key if isinstance(key, tuple) else [key])}
    for warning in (*_about_classes(counts), *_about_keys(parts)):
        say(f"Warning: {warning}")


def _about_classes(counts: Counts) -> Iterator[str]:
    classes = counts.classes
    yield from _lookalikes(classes, "labels")
    yield from _misdecoded(classes, "labels")
    texts = [label for label in classes if isinstance(label, str)]
    marks = _MISSING_AMONG_NUMBERS if len(texts) < len(classes) else _MISSING
    missing = [text for text in texts if text.lower() in marks or text == "None"]
    if missing and not counts._view().declared:
        yield (
            "these labels look like missing values, but are counted as classes: "
            f"{brief(missing, 10)}. Leave such a prediction empty, to abstain, and leave out such "
            "a truth with --ignore"
        )
    in_truth, predicted = counts.support > 0, counts.tp + counts.fp > 0
    if in_truth.any() and predicted.any() and not (in_truth & predicted).any():
        true, pred = ([classes[i] for i in side.nonzero()[0]] for side in (in_truth, predicted))
        yield (
            f"the true labels ({brief(true, 3)}) and the predictions ({brief(pred, 3)}) share no "
            "class. Is one column names and the other ids?"
        )
    if lists := _like_lists(classes):
        yield f"labels such as {brief(lists[:2])} look like lists, which need --multilabel"
    if counts._view().store is not None and not counts.n:
        yield "no sample is counted"


def _about_keys(keys: set[Label]) -> Iterator[str]:
    yield from _lookalikes(keys, "groups")
    yield from _misdecoded(keys, "groups")
    if {key.year for key in keys if isinstance(key, datetime)} in ({1970}, {1969}, {1969, 1970}):
        yield "every period is in 1970: a time that is a number is read as seconds since then"


def _misdecoded(labels: Iterable[Label], noun: str) -> Iterator[str]:
    texts = {label for label in labels if isinstance(label, str) and not label.isascii()}
    for text, encoding in itertools.product(sorted(texts), ("cp1252", "latin-1")):
        twin = text.encode(errors="replace").decode(encoding, "replace").strip()
        if twin != text and twin in texts:
            yield (
                f"the {noun} {brief([text, twin])} are counted apart, but the second looks like "
                "the first in UTF-8, read in another encoding. --encoding applies to every file: "
                "score each encoding's files apart with --save, then merge"
            )
            return


def _lookalikes(labels: Iterable[Label], noun: str) -> Iterator[str]:
    alike: dict[str, list[Label]] = {}
    for label in labels:
        alike.setdefault(loosely(label), []).append(label)
    if sets := sorted((in_order(each) for each in alike.values() if each[1:]), key=str):
        by_case = all(len({str(label).casefold() for label in each}) == 1 for each in sets)
        how = "letter case" if by_case else "letter case, spacing, punctuation or Unicode form"
        more = f"; and {len(sets) - _MOST_NAMED:,} more" if len(sets) > _MOST_NAMED else ""
        named = "; ".join(map(brief, sets[:_MOST_NAMED]))
        yield f"these {noun} differ only in {how}, and are counted apart: {named}{more}"


def _like_lists(classes: list[Label]) -> list[str]:
    """Labels that are in brackets, or made of other labels, or another's parts in a new order."""
    whole = set(map(str, classes))
    found, by_parts = [], dict[frozenset[str], str]()
    for text in (label for label in classes if isinstance(label, str)):
        marks = "[ ,;|]" if re.fullmatch(r"[\d\s\[\]]*", text) else "[,;|]"
        parts = frozenset(part.strip(" '\"[]{}()") for part in re.split(marks, text))
        if len(parts) > 1 and by_parts.setdefault(parts, text) != text:
            found += [by_parts[parts], text]
        elif len(parts) > 1 and (parts <= whole or text[0] + text[-1] in ("[]", "{}")):
            found.append(text)
    return list(dict.fromkeys(found))
