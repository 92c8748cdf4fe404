"""The keys of a `Grouped`: one, or a column of them."""

from typing import Any, NamedTuple

import numpy as np

from streamavg._errors import in_row
from streamavg._inputs.arrays import Ints, check_length, is_scalar
from streamavg._inputs.columns import Vocabulary, read_column
from streamavg._inputs.labels import Label, has_bools, plain, without_bools


class Keys(NamedTuple):
    """Each row's group: an integer key or, with `names`, a position in that list."""

    groups: Ints
    names: list[Label] | None = None

    def take(self, rows: Ints) -> "Keys":
        return Keys(self.groups[rows], self.names)

    def name(self, group: int) -> Label:
        return group if self.names is None else self.names[group]

    def at_most(self) -> int:
        """A bound on the number of distinct keys that takes no sorting."""
        if len(self.groups) == 0:
            return 0
        return min(len(self.groups), int(self.groups.max()) - int(self.groups.min()) + 1)

    def distinct(self) -> list[Label]:
        return list(map(self.name, np.unique(self.groups).tolist()))


def spelling(a: Label, b: Label) -> Label:
    """Of two equal keys, the one to keep. Like a class, a key is a bool only if it always was."""
    return a if has_bools(a) and has_bools(b) else without_bools(a)


def read_key(key: Label) -> Label:
    name = plain(key)
    if name is None:
        raise ValueError(_MISSING)
    return name


_MISSING = "the key is missing (None, NaN or null): give such rows one, such as 'other'"


def read_keys(keys: Any, n: int) -> Keys:
    """One key for all `n` rows, or one for each. A tuple is a column, as it is for labels."""
    if isinstance(keys, Keys):  # from `combined_keys`
        return keys
    if isinstance(keys, str | bytes) or is_scalar(keys):
        return Keys(np.zeros(n, np.int64), [read_key(keys)])
    shape = tuple(getattr(keys, "shape", ()))
    if n and shape[1:] not in ((), (1,)):
        raise ValueError(
            f"keys has shape {shape}, but needs one key for each row: "
            "to group by several columns, give tuples, as in zip(country, model)"
        )
    values, labels, _ = read_column(keys, "keys", Vocabulary())
    check_length("keys", len(values), n)
    groups = values.astype(np.int64)
    return Keys(groups) if labels is None else _named(groups, labels)


def _named(codes: Ints, labels: list[Label]) -> Keys:
    """Give the labels that are used their plain spelling, and equal ones the same position."""
    labels = [*labels, None]
    codes[codes < 0] = len(labels) - 1
    names: list[Label] = []
    places: dict[Label, int] = {}
    place = np.full(len(labels), -1)
    for used in np.flatnonzero(np.bincount(codes)).tolist():
        key = plain(labels[used])
        if key is not None:
            place[used] = at = places.setdefault(key, len(names))
            names[at : at + 1] = [spelling(names[at], key) if at < len(names) else key]
    groups = place[codes]
    if groups.min(initial=0) < 0:
        raise in_row(int(groups.argmin()), ValueError(_MISSING))
    return Keys(groups, names)
