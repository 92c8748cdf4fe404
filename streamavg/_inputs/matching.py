"""Whether each label on one side of a batch has a column on the other."""

from collections.abc import Collection, Sequence
from numbers import Number

import numpy as np

from streamavg._errors import RefusedValueError
from streamavg._inputs.arrays import Words, as_unsigned
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label, brief, in_order, plain, quoted
from streamavg._inputs.settings import Settings
from streamavg._inputs.twins import Spellings, check_not_misspelled


def unmatched(
    side: Column, columns: Sequence[Label], settings: Settings, weights: Words | None = None
) -> list[Label]:
    """The labels that count but have no column, sorted. A weight of 0 masks its row."""
    values, labels = side.values, side.labels
    if labels is None and isinstance(columns, range) and len(values):  # the usual way out
        unsigned = as_unsigned(values)  # argmax is quicker than max on few values
        if unsigned.item(unsigned.argmax()) < min(len(columns), 1 << 8 * values.itemsize - 1):
            return []
    known = settings.ignore.union(columns)
    if labels is not None and len(labels) <= len(values) and known.issuperset(map(plain, labels)):
        return []
    if (found := side.distinct() - known) and weights is not None:
        found &= side.take(np.flatnonzero(weights.any(axis=1))).distinct()
    # A label that is not whole is refused, as a likely score, when it is counted.
    return in_order([x for x in found if isinstance(x, int) or not isinstance(x, Number)])


def check_truths(
    true: Column, names: list[Label] | None, width: int, settings: Settings, weights: Words | None
) -> None:
    """Refuse truths that the columns of scores, or one column's two classes, cannot predict."""
    columns = range(max(width, 2)) if names is None else names
    strays = unmatched(true, columns, settings, weights)
    if strays and width == 1 and names is None:
        example = ", here classes=(-1, 1)" if strays == [-1] else ""
        raise RefusedValueError(
            f"the truths are labels such as {quoted(strays[0])}, but one column of scores predicts "
            "0 or 1 unless its classes are named.",
            f"Give classes=(negative, positive){example}",
            about="two_classes",
        )
    refuse_unmatched("y_true", strays, "scores", columns, settings)


def refuse_unmatched(
    name: str, strays: Collection[Label], other: str, columns: Sequence[Label], settings: Settings
) -> None:
    """Refuse the labels of the argument `name` that `other` has no column for, if there are any.

    A declared class needs none, as long as the columns are not all something else.
    """
    if not strays or (settings.classes and not settings.declared.keys().isdisjoint(columns)):
        return
    if not (strays := [label for label in strays if label not in settings.background]):
        return
    spellings = Spellings(columns)
    for label in strays:
        check_not_misspelled(label, settings.ignore, "ignore")
        spellings.check(label)
    raise RefusedValueError(
        f"{name} has labels such as {brief(strays, 3)}, for which {other} has no column: its "
        f"columns are named {brief(columns, 3)}.",
        "Name the columns as the labels are, with classes= or in a frame. Put padding in ignore=. "
        "If a class really has no column, declare all the classes when you make the accumulator",
        about="no_column",
    )
