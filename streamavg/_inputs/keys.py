"""The keys of a `Grouped`: one, a column of them, or a column for each of their parts."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from streamavg._errors import RefusedValueError, in_row
from streamavg._inputs.arrays import Ints, check_length, is_scalar, with_shape
from streamavg._inputs.columns import Vocabulary, read_column
from streamavg._inputs.frames import named_columns
from streamavg._inputs.labels import Label, brief, has_bools, plain, quoted, without_bools
from streamavg._inputs.rounding import check_not_lost

_PLAIN = frozenset({str, int, bytes})


class Keys(NamedTuple):
    """Each row's group: an integer key or, with `names`, a position in that list.

    The names are plain and distinct, and each is some row's until rows are taken.
    """

    groups: Ints
    names: list[Label] | None = None

    def take(self, rows: Ints) -> "Keys":
        return Keys(self.groups[rows], self.names)

    def name(self, group: int) -> Label:
        return group if self.names is None else self.names[group]

    def named(self, groups: Ints) -> list[Label]:
        """The keys of these groups."""
        listed: list[Label] = groups.tolist()
        return listed if self.names is None else list(map(self.names.__getitem__, listed))

    def at_most(self) -> int:
        """A bound on the number of distinct keys that takes no sorting."""
        if len(self.groups) == 0:
            return 0
        return min(len(self.groups), int(self.groups.max()) - int(self.groups.min()) + 1)

    def distinct(self) -> list[Label]:
        return self.named(np.unique(self.groups))


def spelling(a: Label, b: Label) -> Label:
    """Of two equal keys, the one to keep. Like a class, a key is a bool only if it always was."""
    return a if has_bools(a) and has_bools(b) else without_bools(a)


def read_key(key: object, by: Sequence[str] | None = None) -> Label:
    """One key. With `by`, which names its parts, it may be a dict of them.

    >>> read_key({"device": "ios", "country": "fr"}, ["country", "device"])
    ('fr', 'ios')
    """
    if by is not None:
        if isinstance(key, tuple) and set(by) <= set(fields := getattr(key, "_fields", ())):
            key = dict(zip(fields, key, strict=True))
        if isinstance(key, Mapping):
            parts = _chosen(key.items(), by)
            key = tuple(parts) if len(by) > 1 else parts[0]
    elif isinstance(key, Mapping):
        raise _needs_names()
    for part in key if isinstance(key, tuple) else (key,):
        check_not_lost(part)
    name = plain(key)
    if name is None:
        raise _missing()
    if by is not None and len(by) > 1:
        if type(name) is not tuple or len(name) != len(by):
            raise ValueError(
                f"the key is {quoted(name)}, but by names {len(by)} parts ({brief(by)}): "
                "give a tuple of them in that order, or give them by name"
            )
        if None in name:
            raise _missing("a part of the key")
    return name


def _missing(what: str = "the key") -> ValueError:
    reason = f"{what} is missing (None, NaN or null): give such rows one, such as 'other'"
    return RefusedValueError(reason, about="missing_key")


def _needs_names() -> TypeError:
    return TypeError("a dict gives a key's parts by name: name them with Grouped(..., by=[...])")


def _chosen(named: Iterable[tuple[Hashable, object]], by: Sequence[str]) -> list[object]:
    """The parts that `by` names, in its order."""
    listed = list(named)
    names = [name for name, _ in listed]
    for name in by:
        if names.count(name) != 1:
            raise ValueError(
                f"by needs one part called {quoted(name)}, but the keys have {brief(names)}: "
                "name them as in by"
            )
    return [listed[names.index(name)][1] for name in by]


def read_keys(keys: object, n: int, by: Sequence[str] | None = None, name: str = "keys") -> Keys:
    """One key for all `n` rows, or one for each. `by` names the parts of a key.

    A tuple is a column, as it is for labels, unless `by` shows that it is one key.
    """
    if isinstance(keys, Keys):
        return keys
    if isinstance(keys, str | bytes) or is_scalar(keys) or _is_one_key(keys, by):
        return Keys(np.zeros(n, np.int64), [read_key(keys, by)])
    if (parts := _parts(keys := with_shape(keys), by)) is not None:
        return combined_keys(parts, n) if len(parts) > 1 else read_keys(parts[0], n, name=name)
    shape = tuple(getattr(keys, "shape", ()))
    if n and shape[1:] not in ((), (1,)):
        raise ValueError(
            f"{name} has shape {shape}, but needs one for each row: "
            "for several columns, give a frame, or tuples as in zip(country, model)"
        )
    if by is not None and isinstance(keys, list | tuple) and keys and _has_names(keys[0]):
        keys = [_in_row(row, key, by) for row, key in enumerate(keys)]
    values, labels, *_ = read_column(keys, name, Vocabulary())
    check_length(name, len(values), n)
    groups = values.astype(np.int64, copy=False)
    result = Keys(groups) if labels is None else _named(groups, labels)
    if by is not None and len(by) > 1 and n:
        _check_parts(result, by)
    return result


def _has_names(key: object) -> bool:
    return isinstance(key, Mapping) or hasattr(key, "_fields")


def _in_row(row: int, key: object, by: Sequence[str]) -> Label:
    try:
        return read_key(key, by)
    except (TypeError, ValueError) as error:
        raise in_row(row, error) from None


def _is_one_key(keys: object, by: Sequence[str] | None) -> bool:
    if by is None or not isinstance(keys, tuple) or not 1 < len(keys) == len(by):
        return False
    return all(isinstance(part, str | bytes) or is_scalar(part) for part in keys)


def _parts(keys: object, by: Sequence[str] | None) -> list[object] | None:
    """A column for each part of the keys, if that is how they came."""
    if isinstance(keys, Mapping):
        if by is None:
            raise _needs_names()
        return _chosen(keys.items(), by)
    if (named := named_columns(keys)) is not None:
        return [column for _, column in named] or None if by is None else _chosen(named, by)
    if by is not None and isinstance(keys, np.ndarray) and keys.shape[1:] == (len(by),):
        return list(keys.T)
    return None


def _check_parts(keys: Keys, by: Sequence[str]) -> None:
    """Refuse the first row whose key is not a tuple with a value for each name."""
    names = keys.names or [int(keys.groups[0])]
    are_whole = set(map(type, names)) == {tuple} and set(map(len, names)) == {len(by)}
    if not are_whole or None in chain.from_iterable(names):
        for row in np.sort(np.unique(keys.groups, return_index=True)[1]).tolist():
            _in_row(row, keys.name(int(keys.groups[row])), by)


def _named(codes: Ints, labels: list[Label]) -> Keys:
    """Give the labels that are used their plain spelling, and equal ones the same position."""
    used = np.zeros(len(labels) + 1, bool)  # the last is for -1
    used[codes] = True
    at = np.flatnonzero(used[:-1])
    names = labels if len(at) == len(labels) else list(map(labels.__getitem__, at.tolist()))
    place = np.full(len(used), -1)
    if _are_plain(names) and len(set(names)) == len(names):
        if names is labels and not used[-1]:
            return Keys(codes, names)
        place[at] = np.arange(len(at))
    else:
        names, place[at] = _merged(names)
    groups = place[codes]
    if groups.min(initial=0) < 0:
        raise in_row(int(groups.argmin()), _missing())
    return Keys(groups, names)


def _are_plain(labels: list[Label]) -> bool:
    types = set(map(type, labels))
    return (set(map(type, chain.from_iterable(labels))) if types == {tuple} else types) <= _PLAIN


def _merged(labels: list[Label]) -> tuple[list[Label], list[int]]:
    """The distinct plain keys, and each label's position among them, or -1 if it is missing."""
    names: list[Label] = []
    places: dict[Label, int] = {}
    positions = []
    for key in map(plain, labels):
        at = -1 if key is None else places.setdefault(key, len(names))
        if at >= 0:
            names[at : at + 1] = [spelling(names[at], key) if at < len(names) else key]
        positions.append(at)
    return names, positions


def combined_keys(columns: Sequence[object], n: int) -> Keys:
    """Each of the `n` rows' keys as a tuple. A tuple is built once, however many rows have it.

    >>> keys = combined_keys([["fr", "de", "fr"], [1, 2, 1]], 3)
    >>> keys.named(keys.groups)
    [('fr', 1), ('de', 2), ('fr', 1)]
    """
    parts = [read_keys(column, n) for column in columns]
    groups, size = _numbered(parts[0].groups)
    for part in parts[1:]:
        codes, width = _numbered(part.groups)
        groups, size = _numbered(groups * width + codes)
    example = np.full(size, -1)  # a row of each group
    example[groups] = np.arange(n)
    used = example >= 0
    names = [part.named(part.groups[example[used]]) for part in parts]
    return Keys((used.cumsum() - 1)[groups], list(zip(*names, strict=True)))


def _numbered(values: Ints) -> tuple[Ints, int]:
    """A code for each value, and a bound on the codes that is no more than the number of rows."""
    if len(values) and (span := int(values.max()) - int(low := values.min()) + 1) <= len(values):
        return values - low if low else values, span
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, len(distinct)
