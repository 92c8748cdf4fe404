"""The ids of units, and the fold that each falls in. docs/format.md defines the hash.

Stored folds merge with those of later releases, so the hash must never change.
"""

from datetime import UTC, date, datetime, timedelta
from numbers import Number
from typing import NamedTuple
from uuid import UUID

import numpy as np

from streamavg._core.unit_hash import SHIFT, integer_folds, of_bytes, of_integer, text_folds
from streamavg._errors import RefusedValueError, in_row
from streamavg._inputs.arrays import (
    Ints,
    arrow_backed,
    as_array,
    check_length,
    contiguous,
    is_scalar,
    library,
)
from streamavg._inputs.arrow import read_text_folds
from streamavg._inputs.keys import read_keys
from streamavg._inputs.labels import Label, plain, quoted
from streamavg._inputs.rounding import check_not_lost
from streamavg._inputs.times import EPOCH, MICROSECOND

FOLDS = 32
_MISSING = "the unit's id is missing (None, NaN or null): give each row one, or drop those rows"


class Units(NamedTuple):
    folds: Ints  # of each row
    kind: str  # of the ids, such as "number" or "text"; empty if there are no rows

    def take(self, rows: Ints) -> "Units":
        return Units(self.folds.take(rows), self.kind)


def read_unit(value: object) -> tuple[int, str]:
    """One id's fold, and its kind."""
    if type(value) is not int and type(value) is not str:
        check_not_lost(value)
    code, kind = _hashed(plain(value))
    return code >> SHIFT, kind


def read_units(values: object, n: int) -> Units:
    """One id for all `n` rows, or one for each. An id of several parts is read as a key is."""
    if isinstance(values, Units):
        return values
    if isinstance(values, str | bytes) or is_scalar(values):
        fold, kind = read_unit(values)
        return Units(np.full(n, fold, np.int64), kind if n else "")
    if n and (found := _straight(values)) is not None:
        check_length("unit", len(found.folds), n)
        return found
    try:
        codes, ids = read_keys(values, n, name="unit")
    except RefusedValueError as error:
        if error.about != "missing_key":
            raise
        raise in_row(error.row, ValueError(_MISSING)) from None
    if ids is None or not n:
        return Units(integer_folds(codes), "number" if n else "")
    if (folds := text_folds(ids)) is not None:
        return Units(folds.take(codes), "text")
    folds, kind = np.empty(len(ids), np.int64), ""
    for row in np.sort(np.unique(codes, return_index=True)[1]).tolist():
        try:
            folds[codes[row]], own = read_unit(ids[codes[row]])
            if own != (kind := kind or own):
                raise two_kinds(kind, own)
        except (TypeError, ValueError) as error:
            raise in_row(row, error) from None
    return Units(folds[codes], kind)


def _straight(values: object) -> Units | None:
    """The usual columns, hashed row by row: that is quicker than finding their distinct ids."""
    source, dtype = library(values := arrow_backed(values)), getattr(values, "dtype", None)
    folds, is_flat = None, len(getattr(values, "shape", (0,))) == 1
    if isinstance(dtype, np.dtype) and is_flat and not np.ma.isMaskedArray(values):
        if dtype == np.uint64:
            return Units(integer_folds(contiguous(as_array(values), dtype)), "number")
        values = as_array(values).tolist() if dtype.kind == "O" else values
    if type(values) is list:
        folds = text_folds(values)
    elif is_flat and (str(dtype) == "String" if source == "polars" else source == "pyarrow"):
        folds = read_text_folds(values)
    return (
        None
        if folds is None or folds.min(initial=0) < 0
        else Units(folds.astype(np.int64, copy=False), "text")
    )


def two_kinds(known: str, found: str) -> ValueError:
    return ValueError(
        f"the units' ids are of two types, {known} and {found}, so one unit could count as two: "
        "convert them to one type"
    )


def numbered_folds(start: int, n: int) -> Ints:
    """The folds of `n` rows with no id, the first of which is row `start` of its stream."""
    return integer_folds(np.arange(start, start + n, dtype=np.int64))


def _hashed(id: Label) -> tuple[int, str]:
    if id is None:
        raise ValueError(_MISSING)
    if isinstance(id, int):
        return of_integer(id) if -(2**63) <= id < 2**64 else of_bytes(b"%x" % id), "number"
    if isinstance(id, str):
        return of_bytes(id.encode(errors="surrogatepass")), "text"
    if isinstance(id, bytes):
        return of_bytes(id), "bytes"
    if isinstance(id, UUID):
        return of_bytes(id.bytes), "uuid"
    if isinstance(id, date):
        time = id if isinstance(id, datetime) else datetime(id.year, id.month, id.day)
        return of_integer((time.replace(tzinfo=UTC) - EPOCH) // MICROSECOND), "time"
    if isinstance(id, timedelta):
        return of_integer(id // MICROSECOND), "duration"
    if isinstance(id, tuple):
        code, kinds = of_integer(len(id)), []
        for part, kind in map(_hashed, id):
            code = of_integer(code ^ part)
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
