"""The periods into which the buckets of a `Within` window add up."""

from datetime import datetime, timedelta
from typing import TypeVar

from streamavg._inputs.arrays import Ints
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import MICROSECOND, as_datetime
from streamavg._inputs.windows import Within, read_duration

_Buckets = TypeVar("_Buckets", int, Ints)
_WEEK = timedelta(weeks=1) // MICROSECOND
_MONDAY = timedelta(days=4) // MICROSECOND  # the first after the epoch


def no_buckets(settings: Settings) -> ValueError:
    settings.check_can_have_window("periods")
    return ValueError(
        f"periods needs the buckets of a Within window, not window={settings.window!r}: count "
        "with, for example, window=Within(timedelta(days=30), step=timedelta(hours=1))"
    )


class Periods:
    """They are aligned to the epoch or, for whole weeks, to a Monday on which a bucket starts."""

    def __init__(self, settings: Settings, every: timedelta | None) -> None:
        if not isinstance(settings.window, Within):
            raise no_buckets(settings)
        self._timing = timing = settings.timing
        self._steps, self._origin = 1, 0
        if every is not None:
            micros = read_duration(every, "every") // MICROSECOND
            self._steps, rest = divmod(micros * timing.buckets, timing.micros)
            if rest:
                raise ValueError(
                    f"every ({every}) must be a whole multiple of the window's step "
                    f"({settings.window.period / timing.buckets}): choose another, or give Within "
                    "a step"
                )
            if micros % _WEEK == 0 and timing.start(timing.bucket(_MONDAY)) == _MONDAY:
                self._origin = timing.bucket(_MONDAY)

    def first_bucket(self, bucket: _Buckets) -> _Buckets:
        """The first of the period that a bucket is in."""
        return bucket - (bucket - self._origin) % self._steps

    def start(self, first_bucket: int) -> datetime:
        return as_datetime(self._timing.start(first_bucket))
