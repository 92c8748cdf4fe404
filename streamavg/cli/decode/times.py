"""Times, as logs and spreadsheets write them, and the periods that they fall in."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa

from streamavg._errors import in_row
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import quoted
from streamavg._inputs.times import EARLIEST, EPOCH, LATEST, MICROSECOND, check_not_local
from streamavg.cli.decode.values import as_text
from streamavg.cli.sources.cells import Cells, coded, decoded, is_text, listed

UNITS = {None: 1e6, "s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}  # each in microseconds

_MONDAY = timedelta(days=4) // MICROSECOND  # the first after the epoch
_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+)?")
_DIGITS_DATE = re.compile(r"(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9]")
_DAY_AND_CLOCK = re.compile(
    r"(.{6,30}?)(?:(?:T|,? )([0-9]{1,2})(:[0-9:.,]+) ?([AP]M)? ?(Z|UTC|GMT|[+-][0-9:]+)?)?", re.I
)
_ZONE = re.compile(r":[0-9.,]+ ?([AP]M ?)?(Z|UTC|GMT|[+-][0-9:]+)$", re.I)
_DAYS = (
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"%d{mark}%m{mark}%Y" for mark in "-/."),
    *(f"%m{mark}%d{mark}%Y" for mark in "-/"),
    *(
        form.replace("%b", month)
        for form in ("%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y")
        for month in ("%b", "%B")
    ),
)


def read_times(column: Cells, form: str | None) -> Array:
    """Each row's time, in microseconds since the epoch."""
    micros = None
    with suppress(pa.ArrowException, UnicodeError):
        micros = _all_at_once(decoded(column), form)
    if micros is None or not (micros.min() >= EARLIEST and micros.max() < LATEST):
        return coded(column).used().map(partial(read_time, form=form)).rows(np.int64)
    return micros.astype(np.int64, copy=False)


def check_zone(column: Cells, micros: Array, form: str | None) -> None:
    """Refuse a live log that writes local times with no zone, by its last row."""
    try:
        check_not_local(int(micros[-1]))
    except ValueError as error:
        text = as_text(listed(column[-1:])[0])
        if not (_NUMBER.fullmatch(text) or _ZONE.search(text) or "%z" in (form or "")):
            raise in_row(len(micros) - 1, error) from None


def periods(micros: Array, every: timedelta) -> Array:
    """Each row's period, as its start in UTC."""
    origin = 0 if every % timedelta(weeks=1) else _MONDAY
    starts = micros - (micros - origin) % (every // MICROSECOND)
    return np.asarray(starts.clip(EARLIEST).view("M8[us]"))


def _all_at_once(column: pa.Array, form: str | None) -> Array | None:
    """The usual columns as microseconds, as `read_time` would give them. None for the others."""
    if column.null_count or not (form in UNITS or pa.types.is_temporal(column.type)):
        return None
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return np.asarray(column.to_numpy(zero_copy_only=False).astype("M8[us]").view(np.int64))
    kinds = [pa.float64()]
    if is_text(column):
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


def read_time(cell: object, form: str | None) -> int:
    """Microseconds since the epoch. A time with no zone is in UTC."""
    text = as_text(cell) if not isinstance(cell, list | dict) else str(cell)
    if not text:
        raise ValueError("the time is empty: every sample needs one")
    if form in UNITS and _NUMBER.fullmatch(text):
        if form is None and _DIGITS_DATE.fullmatch(text):
            raise ValueError(
                f"the time {quoted(text)} is ambiguous: use --time-format %Y%m%d if it is a date, "
                "or --time-format s if it counts seconds"
            )
        micros = float(text.replace(",", ".")) * UNITS[form]
    else:
        moment = _moment(text) if form in UNITS else _formatted(text, str(form))
        micros = (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // MICROSECOND
    if not EARLIEST <= micros < LATEST:
        raise ValueError(
            f"the time {quoted(text)} is not between the years 1 and 2200. "
            "For milliseconds since 1970 use --time-format ms (or us, or ns)"
        )
    return math.floor(micros)


def _formatted(text: str, form: str) -> datetime:
    try:
        return datetime.strptime(text, form)
    except (ValueError, re.error):
        raise ValueError(f"the time {quoted(text)} does not fit --time-format {form!r}") from None


def _moment(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    match = _DAY_AND_CLOCK.fullmatch(" ".join(text.split()))
    days = _days(match[1]) if match else []
    if len(days) > 1:
        raise ValueError(
            f"the date {quoted(text)} is ambiguous: it is {days[0]} or {days[1]}. "
            "Say which with --time-format, such as '%d/%m/%Y %H:%M'"
        )
    if match and days:
        with suppress(ValueError):
            return datetime.combine(days[0], _clock(*match.groups()[1:]))
    raise ValueError(
        f"cannot read the time {quoted(text)}: write it like 2024-03-31T14:00:00Z or as seconds "
        "since 1970, or give its pattern with --time-format"
    )


@lru_cache(maxsize=4096)
def _days(text: str) -> list[date]:
    """Every day that `text` could mean."""
    days = set()
    for form in _DAYS:
        with suppress(ValueError):
            days.add(datetime.strptime(text, form).date())
    return sorted(days)


def _clock(hour: str | None, rest: str | None, half: str | None, zone: str | None) -> time:
    if hour is None:
        return time()
    hours = int(hour) if half is None else int(hour) % 12 + 12 * (half.upper() == "PM")
    return time.fromisoformat(f"{hours:02}{rest}{zone if zone and zone[0] in '+-' else ''}")
