"""Several columns of keys as one, whose keys are tuples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamavg._inputs.arrays import Array
from streamavg._inputs.keys import Keys, read_keys


def combined_keys(columns: Sequence[Any], n: int) -> Keys:
    """Each of the `n` rows' keys as a tuple. A tuple is built once, however many rows have it.

    >>> keys = combined_keys([["fr", "de", "fr"], [1, 2, 1]], 3)
    >>> [keys.name(group) for group in keys.groups]
    [('fr', 1), ('de', 2), ('fr', 1)]
    """
    parts = [read_keys(column, n) for column in columns]
    groups, size = np.zeros(n, np.int64), 1
    for part in parts:
        codes, width = _numbered(part.groups)
        groups, size = _numbered(groups * width + codes)
    example = np.full(size, -1)  # a row of each group
    example[groups] = np.arange(n)
    used = example >= 0
    names = [map(part.name, part.groups[example[used]].tolist()) for part in parts]
    return Keys((used.cumsum() - 1)[groups], list(zip(*names, strict=True)))


def _numbered(values: Array) -> tuple[Array, int]:
    """A code for each value, and a bound on the codes that is no more than the number of rows."""
    if len(values) and (span := int(values.max()) - int(values.min()) + 1) <= len(values):
        return values - values.min(), span
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, len(distinct)
