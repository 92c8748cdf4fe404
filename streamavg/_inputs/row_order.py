"""Rows pair by position. A pandas index can show that the user did not mean them to."""

from collections.abc import Mapping
from itertools import combinations
from typing import TYPE_CHECKING, TypeAlias

from streamavg._inputs.arrays import library

if TYPE_CHECKING:
    import pandas as pd

Indexes: TypeAlias = tuple[tuple[str, "pd.Index"], ...]  # each with its argument's name


def check_row_order(arguments: Mapping[str, object], earlier: Indexes = ()) -> Indexes:
    """Refuse two arguments whose indexes hold the same ids in another order.

    Returns the indexes that hold ids, for the check of further arguments.
    """
    found = earlier
    for name, values in arguments.items():
        if isinstance(values, dict):  # the parts of keys
            found = check_row_order({f"{name}[{k!r}]": v for k, v in values.items()}, found)
        elif library(values) == "pandas" and hasattr(values, "iloc") and hasattr(values, "index"):
            index = values.index
            if not (getattr(index, "start", None) == 0 and getattr(index, "step", None) == 1):
                found += ((name, index),)
    for (first, a), (second, b) in combinations(found, 2):
        if _is_reordered(a, b):
            raise ValueError(
                f"the indexes of {first} and {second} hold the same ids in another order, but rows "
                f"pair by position: to pair them by id give {second}.loc[{first}.index], or to "
                f"keep the order give {second}.to_numpy()"
            )
    return found


def _is_reordered(a: "pd.Index", b: "pd.Index") -> bool:
    if len(a) != len(b) or a.nlevels != b.nlevels or a.equals(b):
        return False
    return bool(a.isin(b).all() and b.isin(a).all())
