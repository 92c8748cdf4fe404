"""Event time: whole microseconds since the epoch, and the part of one that is left over."""

import time
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamavg._errors import RefusedValueError, in_row
from streamavg._inputs.labels import Label, plain, quoted

Instant: TypeAlias = tuple[int, float]
Times: TypeAlias = tuple[NDArray[np.int64], NDArray[np.float64]]

MICROSECOND = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EARLIEST = (datetime(1, 1, 1, tzinfo=UTC) - EPOCH) // MICROSECOND
LATEST = (datetime(2201, 1, 1, tzinfo=UTC) - EPOCH) // MICROSECOND
NEVER = -(2**61)  # before every time, and every bucket's number
LOCAL_MARGIN = 900  # seconds; a time with no zone that is this near the wall clock was read from it


class Exact(NamedTuple):
    """Each row's time, already checked, and known to be in UTC."""

    micros: NDArray[np.int64]
    rest: NDArray[np.float64]


def check_not_local(micros: int) -> None:
    """Refuse a time that came with no zone, if it is what this machine's wall clock shows.

    Such times are read as UTC, so `datetime.now()` would be hours away from `time.time()`.
    """
    now = time.time()
    offset = time.localtime(now).tm_gmtoff
    if abs(micros / 1e6 - now - offset) < min(LOCAL_MARGIN, abs(offset) / 2):
        raise RefusedValueError(
            f"the time {as_datetime(micros):%Y-%m-%d %H:%M} has no zone, and would be read as UTC, "
            "but it is this machine's local time.",
            "Use datetime.now(UTC) or time.time(). Give other times their zone, with astimezone() "
            "if they are local or replace(tzinfo=UTC) if not, or give seconds since the epoch",
            about="local_time",
        )


def as_datetime(micros: int) -> datetime:
    return EPOCH + max(micros, EARLIEST) * MICROSECOND


def latest(a: Instant | None, b: Instant | None) -> Instant | None:
    return a if b is None or (a is not None and a >= b) else b


def needless_time() -> ValueError:
    return ValueError(
        "t was given, but no time window uses it: leave it out, "
        "or set window=Within(period) or Fading(timedelta). Fading(number) counts samples"
    )


def missing_time() -> ValueError:
    return ValueError(
        "t is missing (None, NaN or NaT), but this window needs each sample's time: "
        "pass t as a datetime, a datetime64 or seconds since the epoch"
    )


def _out_of_range(t: object) -> ValueError:
    return ValueError(
        f"t is {t}, which is past the year 2200 or before the year 1. "
        "If that is milliseconds, divide by 1000: t is in seconds since the epoch"
    )


def instant(t: object) -> Instant | float:
    """One checked `t`: a datetime or a date as an instant, a number as seconds."""
    if isinstance(t, np.datetime64) and not np.isnat(t):
        micros, rest = from_datetime64(np.array([t]), rows=False)
        if np.datetime_data(t.dtype)[0] not in "YMWD":
            check_not_local(int(micros[0]))
        return int(micros[0]), float(rest[0])
    if isinstance(t, datetime) and t == t:
        since = (t.replace(tzinfo=UTC) if t.utcoffset() is None else t) - EPOCH
        if not EARLIEST <= since // MICROSECOND < LATEST:
            raise _out_of_range(t)
        if t.utcoffset() is None:
            check_not_local(since // MICROSECOND)
        return since // MICROSECOND, getattr(t, "nanosecond", 0) / 1000
    seconds: Label = t if isinstance(t, list) else plain(t)
    if seconds is None:
        raise missing_time()
    if isinstance(seconds, datetime):  # from an Arrow scalar or an array of one value
        return instant(seconds)
    if isinstance(seconds, date):  # its midnight, as for a datetime64 in days
        return instant(datetime(seconds.year, seconds.month, seconds.day, tzinfo=UTC))
    check_precision(t)
    if type(seconds) is bool or not isinstance(seconds, Real):
        raise TypeError(
            f"t must be a datetime, a datetime64 or seconds since the epoch, not {quoted(t)}"
        )
    if not EARLIEST / 1e6 <= plain(seconds) < LATEST / 1e6:
        raise _out_of_range(t)
    return float(seconds)


def check_precision(t: object) -> None:
    """Refuse seconds in a type of float that cannot tell one second from the next."""
    if isinstance(t, np.floating) and abs(np.spacing(t)) > 1:
        raise ValueError(
            f"t is {t} as a {t.dtype}, which has rounded it by up to {abs(np.spacing(t)) / 2:g} "
            "seconds: keep times as float64 or as integers from the start"
        )


def check_seconds(
    seconds: NDArray[np.float64 | np.int64], shown: NDArray[np.generic], rows: bool = True
) -> None:
    """Refuse the first row that is NaN or out of range, quoting it from `shown`."""
    if len(seconds) and not (seconds.min() >= EARLIEST / 1e6 and seconds.max() < LATEST / 1e6):
        row = np.argmin((seconds >= EARLIEST / 1e6) & (seconds < LATEST / 1e6))
        error = missing_time() if shown[row] != shown[row] else _out_of_range(shown[row])
        raise in_row(int(row) if rows else None, error)


def from_datetime64(times: NDArray[np.datetime64], rows: bool = True) -> Times:
    check_seconds(times.astype("M8[s]").astype(np.int64), times, rows)  # NaT is the least int64
    micros = times.astype("M8[us]")
    if np.can_cast(times.dtype, micros.dtype):
        return micros.view(np.int64), np.zeros(len(times))
    return micros.view(np.int64), (times - micros) / np.timedelta64(1, "us")
