"""One time, as logs and spreadsheets write it."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any

from streamavg._inputs.labels import quoted
from streamavg._inputs.times import EARLIEST, EPOCH, LATEST, MICROSECOND
from streamavg.cli.cells.values import as_text

UNITS = {None: 1e6, "s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}  # each in microseconds

_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+)?")
_DIGITS_DATE = re.compile(r"(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9]")
_DAY_AND_CLOCK = re.compile(
    r"(.{6,30}?)(?:(?:T|,? )([0-9]{1,2})(:[0-9:.,]+) ?([AP]M)? ?(Z|UTC|GMT|[+-][0-9:]+)?)?", re.I
)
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


def read_time(cell: Any, form: str | None) -> int:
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
