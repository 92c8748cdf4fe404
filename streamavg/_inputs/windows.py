"""The values that `window=` takes."""

import math
from dataclasses import dataclass, field
from datetime import timedelta
from numbers import Integral, Real
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from streamavg._inputs.times import EARLIEST, MICROSECOND, Instant

_Micros = TypeVar("_Micros", int, NDArray[np.int64])
_DEFAULT_BUCKETS = 60
_LONGEST = timedelta(days=365_000)

# Under `Fading`, in half-lives:
HEADROOM = 256  # between moves of the landmark, the time that stored weights refer to
REMEMBERED = 10  # for which a class that is no longer seen stays in the averages
DEEPEST = 500  # of silence, after which weights stop shrinking, so that their ratios survive


def positive_int(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not 0 < int(value) < 2**63:
        raise ValueError(f"{name} must be above zero (and below 2**63), not {value}")
    return int(value)


def read_duration(value: Any, name: str) -> timedelta:
    if isinstance(value, np.timedelta64):
        value = value.astype("m8[us]").item()
    if not isinstance(value, timedelta):
        raise TypeError(f"{name} must be a timedelta, such as timedelta(seconds=60), not {value!r}")
    if not MICROSECOND <= value <= _LONGEST:
        raise ValueError(f"{name} must be above zero (and at most 1,000 years), not {value}")
    return value // MICROSECOND * MICROSECOND


def read_max_ahead(value: Any) -> timedelta | None:
    if value is None or (isinstance(value, timedelta) and not value):
        return value
    return read_duration(value, "max_ahead")


def _shown(name: str, duration: timedelta | None) -> str:
    return "" if duration is None else f", {name}={_spelled(duration)}"


def _written(max_ahead: timedelta | None) -> dict[str, int]:
    return {} if max_ahead is None else {"max_ahead": max_ahead // MICROSECOND}


def _spelled(duration: timedelta) -> str:
    """The call that makes `duration`, in the largest unit that divides it."""
    for unit in ("days", "hours", "minutes", "seconds", "milliseconds", "microseconds"):
        count, rest = divmod(duration, timedelta(**{unit: 1}))
        if not rest:
            break
    return f"timedelta({unit}={count})"


@dataclass(frozen=True)
class Last:
    """A window of the last `n` samples, however they were batched.

    States with this window cannot merge, since two orders of samples have no common "last".

    >>> from streamavg import Accumulator
    >>> acc = Accumulator(window=Last(2))
    >>> acc.update_many([1, 1, 1], [0, 1, 1])
    >>> acc.accuracy()
    1.0
    """

    n: int
    _type: ClassVar[str] = "last"
    _timed: ClassVar[bool] = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", positive_int(self.n, "Last's n"))

    def __repr__(self) -> str:
        return f"Last({self.n})"

    @property
    def _buckets(self) -> int:
        return self.n

    def _write(self) -> dict[str, Any]:
        return {"n": self.n}


@dataclass(frozen=True)
class Within:
    """A window of the newest `period` of event time. Every update gives its time as `t`.

    Args:
        period: How far back the window reaches from the newest time seen.
        step: Samples leave the window in buckets of this length. By default there are 60.
        max_ahead: A time further than this ahead of the machine's clock is refused. Without it, one
            timestamp in the future makes all that follow too old to count.

    >>> from streamavg import Accumulator
    >>> acc = Accumulator(window=Within(timedelta(minutes=1)))
    >>> acc.update_many([1, 1, 1], [0, 1, 1], t=[0, 100, 110])
    >>> acc.n
    2
    """

    period: timedelta
    step: timedelta | None = field(default=None, compare=False)
    max_ahead: timedelta | None = field(default=None, kw_only=True)
    _buckets: int = field(init=False, repr=False)
    _rate: tuple[int, int] = field(init=False, repr=False)  # buckets per so many microseconds
    _type: ClassVar[str] = "within"
    _drops: ClassVar[bool] = True  # whether samples leave it for good
    _timed: ClassVar[bool] = True

    def __post_init__(self) -> None:
        period = read_duration(self.period, "period")
        step = None if self.step is None else read_duration(self.step, "step")
        if step is not None and period % step:
            raise ValueError(f"period ({period}) must be a whole multiple of step ({step})")
        buckets, micros = period // step if step else _DEFAULT_BUCKETS, period // MICROSECOND
        common = math.gcd(buckets, micros)
        rate = (buckets // common, micros // common)
        vars(self).update(period=period, step=step, _buckets=buckets, _rate=rate)
        vars(self).update(max_ahead=read_max_ahead(self.max_ahead))

    def __repr__(self) -> str:
        options = _shown("step", self.step) + _shown("max_ahead", self.max_ahead)
        return f"Within({_spelled(self.period)}{options})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the arguments alone, so that it outlives the private fields."""
        guard = None if self.max_ahead is None else {"max_ahead": self.max_ahead}
        return Within, (self.period, self.step), guard

    @property
    def _reach(self) -> int:
        """How far behind the clock a sample can be and still count, in microseconds."""
        return self.period // MICROSECOND

    def _bucket(self, micros: _Micros) -> _Micros:
        buckets, span = self._rate
        return (micros if buckets == 1 else micros * buckets) // span

    def _start(self, bucket: _Micros) -> _Micros:
        buckets, span = self._rate
        return bucket * span if buckets == 1 else -(-bucket * span // buckets)

    def _horizon(self, now: _Micros) -> _Micros:
        """The earliest time that is in the window when the clock stands at `now`."""
        return self._start(self._bucket(now) - (self._buckets - 1))

    def _rounded(self, now: Instant) -> Instant:
        """The clock as it is stored. Only its bucket matters."""
        return self._start(self._bucket(now[0])), 0.0

    def _write(self) -> dict[str, Any]:
        return {"micros": self._reach, "buckets": self._buckets} | _written(self.max_ahead)


@dataclass(frozen=True)
class Fading:
    """A window that keeps every sample, and halves its weight with each half-life that passes.

    Args:
        half_life: A number counts samples. A timedelta counts event time, given as `t`.
        max_ahead: As in `Within`, for a half-life in event time.

    >>> from streamavg import Accumulator
    >>> acc = Accumulator(window=Fading(1))
    >>> acc.update_many([1, 1], [0, 1])
    >>> acc.total_weight
    1.5
    """

    half_life: float | timedelta
    max_ahead: timedelta | None = field(default=None, kw_only=True)
    _type: ClassVar[str] = "fading"
    _drops: ClassVar[bool] = False

    def __post_init__(self) -> None:
        given: Any = self.half_life
        if isinstance(given, timedelta | np.timedelta64):
            given = read_duration(given, "half_life")
        elif isinstance(given, bool) or not isinstance(given, Real):
            raise TypeError(f"half_life must be a number of samples or a timedelta, not {given!r}")
        elif not 0 < float(given) < math.inf:
            raise ValueError(f"half_life must be finite and above zero, not {given}")
        else:
            given = int(float(given)) if float(given).is_integer() else float(given)
        vars(self).update(half_life=given, max_ahead=read_max_ahead(self.max_ahead))
        if self.max_ahead is not None and not self._timed:
            raise ValueError("max_ahead needs event time: give half_life as a timedelta")

    def __repr__(self) -> str:
        life = self.half_life
        spelled = _spelled(life) if isinstance(life, timedelta) else life
        return f"Fading({spelled}{_shown('max_ahead', self.max_ahead)})"

    @property
    def _reach(self) -> int:
        return int(REMEMBERED * self._span)

    @property
    def _span(self) -> float:
        """The half-life in microseconds or in samples."""
        life = self.half_life
        return life / MICROSECOND if isinstance(life, timedelta) else life

    @property
    def _timed(self) -> bool:
        return isinstance(self.half_life, timedelta)

    def _horizon(self, now: Any) -> int:
        return EARLIEST  # no sample is too late to count

    def _rounded(self, now: Instant) -> Instant:
        return now

    def _write(self) -> dict[str, Any]:
        if isinstance(self.half_life, timedelta):
            return {"micros": self.half_life // MICROSECOND} | _written(self.max_ahead)
        return {"samples": float(self.half_life)}


Window: TypeAlias = Last | Within | Fading
