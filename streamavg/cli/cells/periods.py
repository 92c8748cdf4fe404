"""A column of times as the periods that they fall in."""

from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from streamavg._inputs.arrays import Array
from streamavg._inputs.times import EARLIEST, LATEST, MICROSECOND
from streamavg.cli.cells.times import UNITS, read_time
from streamavg.cli.read.chunk import Coded, coded, decoded

_MONDAY = timedelta(days=4) // MICROSECOND  # the first after the epoch


def periods(column: Any, every: timedelta, form: str | None) -> Coded:
    """Each row's period, as its start in UTC."""
    micros = None
    with suppress(pa.ArrowException, UnicodeError):
        micros = _all_at_once(decoded(column), form)
    if micros is None or not (micros.min() >= EARLIEST and micros.max() < LATEST):
        micros = coded(column).map(partial(read_time, form=form)).rows(np.int64)
    micros = micros.astype(np.int64)
    origin = 0 if every % timedelta(weeks=1) else _MONDAY
    starts = micros - (micros - origin) % (every // MICROSECOND)
    return coded(pa.array(starts.clip(EARLIEST), pa.timestamp("us")))


def _all_at_once(column: Any, form: str | None) -> Array | None:
    """The usual columns as microseconds, as `read_time` would give them. None for the others."""
    if column.null_count or not (form in UNITS or pa.types.is_temporal(column.type)):
        return None
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return np.asarray(column.to_numpy(zero_copy_only=False).astype("M8[us]").view(np.int64))
    kinds = [pa.float64()]
    if column.type in (pa.string(), pa.large_string()):
        kinds += [pa.timestamp("us"), pa.timestamp("us", "UTC")]
    for kind in kinds:
        with suppress(pa.ArrowInvalid):
            column[:1].cast(kind, safe=False)  # a cast that fails is slow for every row
            values = column.cast(kind, safe=False)
            if kind != pa.float64():
                return _all_at_once(values, form)
            numbers = values.to_numpy()
            like_dates = form is None and ((numbers > 19_000_000) & (numbers < 21_000_000)).any()
            return None if like_dates else np.asarray(np.floor(numbers * UNITS[form]))
    return None
