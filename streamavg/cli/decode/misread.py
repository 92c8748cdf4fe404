"""Ways to misread a file that show only once its labels are all counted."""

import itertools
import re
from collections.abc import Collection, Iterator

from streamavg import Counts
from streamavg._inputs.labels import Label, brief, quoted
from streamavg.cli._options import ReadOptions
from streamavg.cli.decode.decoder import Decoder
from streamavg.cli.decode.values import loosely

_FEWEST_IDS = 100  # rows; fewer say too little
# Numbers that are read as seconds since 1970, but are more often something else.
_NO_SECONDS = {"years": (1900, 2200), "a spreadsheet's days": (32_874, 73_051)}


def about_labels(counts: Counts, decoder: Decoder, reading: ReadOptions) -> Iterator[str]:
    """Each fault in how the predicted labels and their truths were read, with its way out."""
    classes = counts.classes
    true, pred = sides(counts)
    if reading.multilabel and classes == [0, 1] and not (counts.fp + counts.fn + counts.tn).any():
        yield (
            "every list holds both 0 and 1, so these look like indicators of two classes. "
            "List the labels that apply, not a 0 or 1 for every class"
        )
    if reading.classes is not None:
        return
    if doubt := decoder.labels.sets.doubt:
        yield (
            f"the cell {quoted(doubt)} may be one label or several, and no cell has a mark between "
            'labels. Write several like ["a", "b"], a|b, a;b or a,b. If it is one label, name the '
            "classes with --classes"
        )
    absent = {loosely(text): text for text in reading.background if text not in classes}
    for label in classes if absent else ():
        if isinstance(label, str) and label not in reading.background and loosely(label) in absent:
            yield (
                f"--background {quoted(absent[loosely(label)])} never occurs, but {quoted(label)} "
                "does: spell it as in the file, or name both with --classes"
            )
    yield from misdecoded(classes, "labels")
    if len(true) > 1 and len(pred) > 1 and true.isdisjoint(pred):
        yield (
            f"the true labels ({brief(sorted(true, key=str), 3)}) and the predictions "
            f"({brief(sorted(pred, key=str), 3)}) share no class. If one column has names and the "
            "other ids, map one to the other. If all are classes, name them with --classes"
        )
    if not (reading.multilabel or reading.text) and (lists := _like_lists(classes)):
        way = 'write tokens like ["O", "B-PER"]' if reading.flatten else "use --multilabel"
        yield (
            f"labels such as {brief(lists[:2])} look like lists: {way} or, if each is one class, "
            "use --text"
        )


def sides(counts: Counts) -> tuple[set[Label], set[Label]]:
    """The classes that were true, and those that were predicted."""
    true, pred = counts.support > 0, counts.tp + counts.fp > 0
    return set(itertools.compress(counts.classes, true)), set(
        itertools.compress(counts.classes, pred)
    )


def like_ids(
    option: str, name: str, own: set[Label], other: set[Label], rows: int
) -> Iterator[str]:
    """Ids are new in nearly every row and, unlike rare classes, in one column only."""
    if rows >= _FEWEST_IDS and len(own) > 0.9 * rows and len(own & other) < len(own) / 4:
        yield (
            f"the column {quoted(name)} has {len(own):,} different values in {rows:,} rows, so it "
            f"looks like ids or scores. Choose another with --{option}, or use --many-classes if "
            "it is the right one"
        )


def about_times(decoder: Decoder, reading: ReadOptions) -> Iterator[str]:
    first, last = decoder.span
    for what, (least, most) in _NO_SECONDS.items():
        if reading.time_format is None and least <= first <= last <= most:
            yield (
                f"the times run from {first:g} to {last:g}, so they look like {what}. Write them "
                "as dates, such as 2024-03-31, or use --time-format s if they count seconds"
            )


def misdecoded(labels: Collection[Label], noun: str) -> Iterator[str]:
    texts = {label for label in labels if isinstance(label, str) and not label.isascii()}
    for text, encoding in itertools.product(sorted(texts), ("cp1252", "latin-1")):
        twin = text.encode(errors="replace").decode(encoding, "replace").strip()
        if twin != text and twin in texts:
            yield (
                f"of the {noun} {brief([text, twin])}, the second is the first in UTF-8, read in "
                "another encoding. --encoding applies to every file: score each encoding's files "
                "apart with --save, then merge"
            )


def _like_lists(classes: list[Label]) -> list[str]:
    """Labels that are in brackets, or made of other labels, or another's parts in a new order."""
    whole = set(map(str, classes))
    if any(text[0] + text[-1] in ("(]", "[)") for text in whole):  # ranges, as from pandas.cut
        return []
    found, by_parts = [], dict[frozenset[str], str]()
    for text in (label for label in classes if isinstance(label, str)):
        marks = "[ ,;|]" if re.fullmatch(r"[\d\s\[\]]*", text) else "[,;|]"
        parts = frozenset(part.strip(" '\"[]{}()") for part in re.split(marks, text)) - {""}
        if len(parts) > 1 and by_parts.setdefault(parts, text) != text:
            found += [by_parts[parts], text]
        elif len(parts) > 1 and (parts <= whole or text[0] + text[-1] in ("[]", "{}")):
            found.append(text)
    return list(dict.fromkeys(found))
