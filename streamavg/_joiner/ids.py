"""The ids that pair halves, and the mixes of their types that would keep halves apart."""

from collections.abc import Container
from itertools import islice, product

import numpy as np

from streamavg._inputs.labels import Label, plain, quoted, spelled_number

_MAY_MIX = frozenset({str, int, float, bool, tuple, type(None)})  # as their twins can be looked up
_MOST_TWINS = 256


def plain_id(given: object) -> Label:
    if (id := plain(given)) is None:
        raise ValueError("the id is missing (None or NaN): give both halves the same id")
    if isinstance(given, float | np.floating) and abs(np.spacing(given)) > 1:
        raise ValueError(
            f"the id {given!r} is a float too large to tell neighbouring integers apart: keep "
            'ids as integers, as dtype="Int64" does in pandas, or as text'
        )
    return id


def are_alike(a: Label, b: Label) -> bool:
    """Whether two ids are of one type, part by part."""
    if type(a) is tuple and type(b) is tuple:
        return len(a) == len(b) and all(map(are_alike, a, b))
    return type(a) is type(b)


def check_beside(id: Label, known: Label) -> None:
    """Refuse a UUID, bytes, a date or the like beside another type, which may spell the same."""
    if type(id) is tuple and type(known) is tuple:
        for part, other in zip(id, known, strict=False):
            if part is not None and other is not None:
                check_beside(part, other)
    elif type(id) is not type(known) and not _MAY_MIX.issuperset((type(id), type(known))):
        raise ValueError(
            f"the ids {quoted(id)} and {quoted(known)} are of two types, {type(id).__name__} and "
            f"{type(known).__name__}, which never pair: convert ids to one type"
        )


def refuse_twin(id: Label, known: Container[Label]) -> None:
    """Refuse a new id if a known one differs only in having text for a number, or the reverse."""
    for twin in _spellings(id)[1:]:
        if twin in known:
            raise ValueError(
                f"the ids {quoted(id)} and {quoted(twin)} would not pair: convert ids to one type"
            )


def _spellings(id: Label) -> list[Label]:
    """The id itself, and then its twins."""
    if type(id) is tuple:
        return list(islice(product(*map(_spellings, id)), _MOST_TWINS))
    if type(id) is str:
        return [id] if (number := spelled_number(id)) is None else [id, number]
    return [id, str(id), f"{id}.0"] if type(id) is int else [id, str(id)][: 1 + (type(id) is float)]
