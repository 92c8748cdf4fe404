"""The ids of units, and the fold that each falls in. docs/format.md defines the hash.

Stored folds merge with those of later releases, so the hash must never change.
"""

from datetime import UTC, date, datetime, timedelta
from numbers import Number
from typing import NamedTuple
from uuid import UUID

import numpy as np

from streamavg._errors import in_row, reason_of, row_of
from streamavg._inputs.arrays import Ints, is_scalar
from streamavg._inputs.keys import read_keys
from streamavg._inputs.labels import Label, plain, quoted
from streamavg._inputs.times import EPOCH, MICROSECOND

FOLDS = 32
_SHIFT = 59  # a fold is the top five bits of a hash
_MASK = 2**64 - 1
_MISSING = "the unit's id is missing (None, NaN or null): give each row one, or drop those rows"


class Units(NamedTuple):
    folds: Ints  # of each row
    kind: str  # of the ids, such as "number" or "text"; empty if there are no rows

    def take(self, rows: Ints) -> "Units":
        return Units(self.folds.take(rows), self.kind)


def read_unit(value: object) -> tuple[int, str]:
    """One id's fold, and its kind."""
    code, kind = _hashed(plain(value))
    return code >> _SHIFT, kind


def read_units(values: object, n: int) -> Units:
    """One id for all `n` rows, or one for each. An id of several parts is read as a key is."""
    if isinstance(values, Units):
        return values
    if isinstance(values, str | bytes) or is_scalar(values):
        fold, kind = read_unit(values)
        return Units(np.full(n, fold, np.int64), kind if n else "")
    try:
        codes, ids = read_keys(values, n, name="unit")
    except ValueError as error:
        if "key is missing" not in reason_of(error):
            raise
        raise in_row(row_of(error), ValueError(_MISSING)) from None
    if ids is None or not n:
        return Units(_integer_folds(codes), "number" if n else "")
    folds, kind = np.empty(len(ids), np.int64), ""
    for row in np.sort(np.unique(codes, return_index=True)[1]).tolist():
        try:
            folds[codes[row]], found = read_unit(ids[codes[row]])
            if found != (kind := kind or found):
                raise two_kinds(kind, found)
        except (TypeError, ValueError) as error:
            raise in_row(row, error) from None
    return Units(folds[codes], kind)


def two_kinds(known: str, found: str) -> ValueError:
    return ValueError(
        f"the units' ids are of two types, {known} and {found}, so one unit could count as two: "
        "convert them to one type"
    )


def numbered_folds(start: int, n: int) -> Ints:
    """The folds of `n` rows with no id, the first of which is row `start` of its stream."""
    return _integer_folds(np.arange(start, start + n, dtype=np.int64))


def _integer_folds(ids: Ints) -> Ints:
    x = ids.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (x >> np.uint64(_SHIFT)).view(np.int64)


def _mix(x: int) -> int:
    x = x + 0x9E3779B97F4A7C15 & _MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & _MASK
    return x ^ x >> 31


def _of_bytes(data: bytes) -> int:
    code = _mix(len(data))
    for at in range(0, len(data), 8):
        code = _mix(code ^ int.from_bytes(data[at : at + 8], "little"))
    return code


def _hashed(id: Label) -> tuple[int, str]:
    if id is None:
        raise ValueError(_MISSING)
    if isinstance(id, int):
        return _mix(id) if -(2**63) <= id < 2**64 else _of_bytes(b"%x" % id), "number"
    if isinstance(id, str):
        return _of_bytes(id.encode(errors="surrogatepass")), "text"
    if isinstance(id, bytes):
        return _of_bytes(id), "bytes"
    if isinstance(id, UUID):
        return _of_bytes(id.bytes), "uuid"
    if isinstance(id, date):
        time = id if isinstance(id, datetime) else datetime(id.year, id.month, id.day)
        return _mix((time.replace(tzinfo=UTC) - EPOCH) // MICROSECOND), "time"
    if isinstance(id, timedelta):
        return _mix(id // MICROSECOND), "duration"
    if isinstance(id, tuple):
        code, kinds = _mix(len(id)), []
        for part, kind in map(_hashed, id):
            code = _mix(code ^ part)
            kinds.append(kind)
        return code, f"({', '.join(kinds)})"
    if isinstance(id, Number):
        raise ValueError(
            f"the unit's id is {quoted(id)}, which is not whole, so it looks like a weight or a "
            "score: give ids as integers or as text"
        )
    raise TypeError(
        f"the unit's id is a {type(id).__name__}, which has no hash that all processes share: "
        "give an integer, text, bytes, a UUID, a time, or a tuple of those"
    )
