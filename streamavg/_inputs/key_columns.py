"""Several columns of keys as one column of tuples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamavg._inputs.arrays import Array
from streamavg._inputs.keys import read_keys


def combined_keys(columns: Sequence[Any], n: int) -> Array:
    """Each of the `n` rows' keys as a tuple. A tuple is built once, however many rows have it.

    >>> combined_keys([["fr", "de", "fr"], [1, 2, 1]], 3).tolist()
    [('fr', 1), ('de', 2), ('fr', 1)]
    """
    parts = [read_keys(column, n) for column in columns]
    groups, size = np.zeros(n, np.int64), 1
    for part in parts:
        codes, width = _numbered(part.groups)
        groups, size = _numbered(groups * width + codes)
    example = np.full(size, -1)  # a row of each group
    example[groups] = np.arange(n)
    used = np.flatnonzero(example >= 0)
    names = [map(part.name, part.groups[example[used]].tolist()) for part in parts]
    tuples = np.empty(size, object)
    tuples[used] = np.fromiter(zip(*names, strict=True), object, len(used))
    return tuples[groups]


def _numbered(values: Array) -> tuple[Array, int]:
    """A code for each value, and a bound on the codes that is no more than the number of rows."""
    if len(values) and (span := int(values.max()) - int(values.min()) + 1) <= len(values):
        return values - values.min(), span
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, len(distinct)
