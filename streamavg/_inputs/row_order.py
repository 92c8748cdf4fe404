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
        elif library(values) == "pandas" and hasattr(type(values), "iloc"):
            index = getattr(values, "index")  # noqa: B009
            if type(index).__name__ != "RangeIndex" or not (index.start == 0 and index.step == 1):
                found += ((name, index),)
    if len(found) < 2:
        return found
    for (first, a), (second, b) in combinations(found, 2):
        if _is_reordered(a, b):
            raise ValueError(
                f"the indexes of {first} and {second} hold the same ids in another order, but rows "
                f"pair by position: to pair them by id give {second}.loc[{first}.index], or to "
                f"keep the order give {second}.to_numpy()"
            )
    return found


def _is_reordered(a: "pd.Index", b: "pd.Index") -> bool:
    if a is b or len(a) != len(b) or a.nlevels != b.nlevels or a.equals(b):
        return False
    return bool(a.isin(b).all() and b.isin(a).all())
