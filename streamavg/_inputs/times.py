"""Event time: whole microseconds since the epoch, and the part of one that is left over."""

from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamavg._errors import in_row
from streamavg._inputs.labels import plain

Instant: TypeAlias = tuple[int, float]
Times: TypeAlias = tuple[NDArray[np.int64], NDArray[np.float64]]

MICROSECOND = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EARLIEST = (datetime(1, 1, 1, tzinfo=UTC) - EPOCH) // MICROSECOND
LATEST = (datetime(2201, 1, 1, tzinfo=UTC) - EPOCH) // MICROSECOND
NEVER = -(2**61)  # before every time, and every bucket's number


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


def instant(t: Any) -> Instant | float:
    """One checked `t`: a datetime or a date as an instant, a number as seconds."""
    if isinstance(t, np.datetime64) and not np.isnat(t):
        micros, rest = from_datetime64(np.array([t]), rows=False)
        return int(micros[0]), float(rest[0])
    if isinstance(t, datetime) and t == t:
        since = (t.replace(tzinfo=UTC) if t.utcoffset() is None else t) - EPOCH
        if not EARLIEST <= since // MICROSECOND < LATEST:
            raise _out_of_range(t)
        return since // MICROSECOND, getattr(t, "nanosecond", 0) / 1000
    seconds: Any = t if isinstance(t, list) else plain(t)
    if seconds is None:
        raise missing_time()
    if isinstance(seconds, datetime):  # from an Arrow scalar or an array of one value
        return instant(seconds)
    if isinstance(seconds, date):  # its midnight, as for a datetime64 in days
        return instant(datetime(seconds.year, seconds.month, seconds.day))
    if type(seconds) is bool or not isinstance(seconds, Real):
        raise TypeError(f"t must be a datetime, a datetime64 or seconds since the epoch, not {t!r}")
    if not EARLIEST / 1e6 <= plain(seconds) < LATEST / 1e6:
        raise _out_of_range(t)
    return float(seconds)


def check_seconds(seconds: NDArray[Any], shown: NDArray[Any], rows: bool = True) -> None:
    """Refuse the first row that is NaN or out of range, quoting it from `shown`."""
    if len(seconds) and not (seconds.min() >= EARLIEST / 1e6 and seconds.max() < LATEST / 1e6):
        row = np.argmin((seconds >= EARLIEST / 1e6) & (seconds < LATEST / 1e6))
        error = missing_time() if shown[row] != shown[row] else _out_of_range(shown[row])
        raise in_row(int(row) if rows else None, error)


def from_datetime64(times: NDArray[Any], rows: bool = True) -> Times:
    check_seconds(times.astype("M8[s]").astype(np.int64), times, rows)  # NaT is the least int64
    micros = times.astype("M8[us]")
    if np.can_cast(times.dtype, micros.dtype):
        return micros.view(np.int64), np.zeros(len(times))
    return micros.view(np.int64), (times - micros) / np.timedelta64(1, "us")
