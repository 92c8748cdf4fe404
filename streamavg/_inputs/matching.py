"""Whether the labels on one side of a batch can meet the columns on the other."""

from collections.abc import Sequence
from numbers import Number

import numpy as np

from streamavg._errors import warn
from streamavg._inputs.arrays import Array, Words, as_unsigned
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label, brief, in_order, plain, refuse_twins
from streamavg._inputs.settings import Settings


def unmatched(
    side: Column,
    names: Sequence[Label] | None,
    width: int,
    settings: Settings,
    weights: Words | None,
) -> list[Label]:
    """The labels that suggest a mix-up, sorted, where `names` are the columns or None for 0…K-1.

    Against columns that nobody named, that is any label without a column. Against named ones it is
    all the labels if none has a column: a model may well lack a few of the classes.
    """
    if names is None:
        rows = _outside(side, width, settings)
        if rows is None:
            return []
    else:
        for at in range(0, len(side.values), len(side.values) // 16 + 1):  # the usual way out
            if (label := side.label(at)) not in settings.ignore and label in names:
                return []
        rows = np.ones(len(side.values), bool)
    if weights is not None:
        rows &= weights.any(axis=1)  # weights of 0 are another way to mask rows
    found = Column(side.values[rows], side.labels).distinct() - settings.ignore
    if names is not None and not found.isdisjoint(names):
        return []
    # A label that is not whole is refused, as a likely score, when it is counted.
    return in_order([x for x in found if isinstance(x, int) or not isinstance(x, Number)])


def _outside(side: Column, width: int, settings: Settings) -> Array | None:
    """Whether each value is a label other than 0…K-1, or None if it is clear that none is."""
    values = side.values
    if side.labels is not None:
        labels = map(plain, side.labels)
        outside = [not (isinstance(label, int) and 0 <= label < width) for label in labels]
        return np.array([*outside, False])[values] if any(outside) else None
    if values.dtype.kind == "i":
        width, values = min(width, 1 << 8 * values.itemsize - 1), as_unsigned(values)
    if not len(values) or values.item(values.argmax()) < width:  # quicker than max on few values
        return None
    rows: Array = values >= width
    for label in settings.ignore:
        if isinstance(label, int):
            rows &= side.values != label
    return rows if rows.any() else None


def check_truths(
    true: Column, names: list[Label] | None, width: int, settings: Settings, weights: Words | None
) -> None:
    """Object to truths that the columns of scores, or one column's two classes, cannot predict."""
    strays = unmatched(true, names, max(width, 2), settings, weights)
    if not strays and width == 1 and names is not None:  # two classes leave no room for a third
        counted = true if weights is None else true.take(np.flatnonzero(weights.any(axis=1)))
        strays = in_order(counted.distinct() - settings.ignore - set(names))
    if not strays:
        return
    if width == 1 and names is None:
        example = ", here classes=(-1, 1)" if strays == [-1] else ""
        raise ValueError(
            f"the truths are labels such as {strays[0]!r}, but one column of scores predicts "
            f"0 or 1 unless its classes are named: give classes=(negative, positive){example}"
        )
    columns = range(width) if names is None else names
    present = true.distinct() - settings.ignore
    for texts, numbers in ((present, columns), (columns, present)):
        if all(type(x) is str for x in texts) and all(isinstance(x, int) for x in numbers):
            refuse_twins(texts, set(numbers))
            raise ValueError(
                f"the truths are labels such as {strays[0]!r}, but the columns of scores are named "
                f"{columns[0]!r} and so on: name them with classes=, in the truths' own labels"
            )
    if settings.classes is None or names is not None:
        warn_of_unmatched("y_true", strays, "scores", columns)


def warn_of_unmatched(name: str, strays: list[Label], other: str, columns: Sequence[Label]) -> None:
    warn(
        f"{name} has {brief(strays, 3)}, for which {other} has no column, so they cannot be hits: "
        f"its columns are {brief(columns, 3)}. If they are the same classes, name them alike on "
        "both sides, with classes= or as a frame's columns. Padding goes in ignore="
    )
