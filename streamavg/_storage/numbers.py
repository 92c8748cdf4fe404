"""Lists of counts and of whole numbers in a stored document. docs/format.md describes them."""

import re
from typing import Any

import numpy as np

from streamavg._inputs.arrays import Ints, Words
from streamavg._storage.document import Document, field, require

_FRACTIONAL = re.compile(r"([0-9a-f]{1,16})\.([0-9a-f]{1,16})")


def write_numbers(words: Words, faded: bool = False) -> list[Any]:
    if faded:
        return list(np.ascontiguousarray(words).view(np.float64).tolist())
    counts: list[Any] = words[:, 0].tolist()
    rows = np.flatnonzero(words[:, 1])
    for row, fraction in zip(rows.tolist(), words[rows, 1].tolist(), strict=True):
        counts[row] = f"{counts[row]:x}.{fraction:016x}".rstrip("0")
    return counts


def load_numbers(counts: list[Any], faded: bool = False) -> Words:
    if faded:
        require(all(list(map(type, count)) == [float, float] for count in counts), "a bad count")
        pairs = np.array(counts, np.float64).reshape(-1, 2)
        values, errors = pairs.T
        require((abs(errors) <= 1e-6 * values).all() and (values < 1e150).all(), "a bad count")
        return (pairs + 0.0).view(np.uint64)
    words = np.zeros((len(counts), 2), np.uint64)
    wholes = counts.copy()
    if not set(map(type, counts)) <= {int}:
        for row, count in enumerate(counts):
            if type(count) is not int:
                match = _FRACTIONAL.fullmatch(count)
                if match is None:
                    raise ValueError(f"{count!r} is not a count")
                wholes[row], words[row, 1] = int(match[1], 16), int(match[2].ljust(16, "0"), 16)
    require(min(wholes, default=0) >= 0, "a count is negative")
    words[:, 0] = np.array(wholes, np.uint64)
    return words


def load_ints(document: Document, name: str, low: int, high: int) -> Ints:
    values = field(document, name, list)
    require(set(map(type, values)) <= {int}, f"{name!r} holds more than whole numbers")
    array = np.array(values, np.int64)
    require(((low <= array) & (array <= high)).all(), f"{name!r} holds a number out of range")
    return array
