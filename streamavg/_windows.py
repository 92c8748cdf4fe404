"""The values that `window=` takes."""

import math
from dataclasses import dataclass, field
from datetime import timedelta
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from streamavg._times import MICROSECOND

_Micros = TypeVar("_Micros", int, NDArray[np.int64])
_DEFAULT_BUCKETS = 60
_LONGEST = timedelta(days=365_000)


def positive_int(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not 0 < int(value) < 2**63:
        raise ValueError(f"{name} must be above zero (and below 2**63), not {value}")
    return int(value)


def _duration(value: Any, name: str) -> timedelta:
    if isinstance(value, np.timedelta64):
        value = value.astype("m8[us]").item()
    if not isinstance(value, timedelta):
        raise TypeError(f"{name} must be a timedelta, such as timedelta(seconds=60), not {value!r}")
    if not MICROSECOND <= value <= _LONGEST:
        raise ValueError(f"{name} must be above zero (and at most 1,000 years), not {value}")
    return value // MICROSECOND * MICROSECOND


def _spelled(duration: timedelta) -> str:
    """The call that makes `duration`, in the largest unit that divides it."""
    for unit in ("days", "hours", "minutes", "seconds", "milliseconds", "microseconds"):
        count, rest = divmod(duration, timedelta(**{unit: 1}))
        if not rest:
            break
    return f"timedelta({unit}={count})"


@dataclass(frozen=True)
class Last:
    """The last `n` samples, however they were batched."""

    n: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", positive_int(self.n, "Last's n"))

    def __repr__(self) -> str:
        return f"Last({self.n})"


@dataclass(frozen=True)
class Within:
    """The newest `period` of event time, in buckets of `step`: by default 60 of them."""

    period: timedelta
    step: timedelta | None = field(default=None, compare=False)
    _buckets: int = field(init=False, repr=False)
    _rate: tuple[int, int] = field(
        init=False, repr=False
    )  # so many buckets in so many microseconds

    def __post_init__(self) -> None:
        period = _duration(self.period, "period")
        step = None if self.step is None else _duration(self.step, "step")
        if step is not None and period % step:
            raise ValueError(f"period ({period}) must be a whole multiple of step ({step})")
        buckets, micros = period // step if step else _DEFAULT_BUCKETS, period // MICROSECOND
        common = math.gcd(buckets, micros)
        rate = (buckets // common, micros // common)
        vars(self).update(period=period, step=step, _buckets=buckets, _rate=rate)

    def __repr__(self) -> str:
        step = "" if self.step is None else f", step={_spelled(self.step)}"
        return f"Within({_spelled(self.period)}{step})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the arguments alone, so that it outlives the private fields."""
        return Within, (self.period, self.step)

    def _bucket(self, micros: _Micros) -> _Micros:
        buckets, span = self._rate
        return (micros if buckets == 1 else micros * buckets) // span

    def _is_over(self, bucket: Any, now: Any) -> Any:
        """Whether `bucket` has left the window when `now` is the newest. Arrays work too."""
        return bucket <= now - self._buckets

    def _start(self, bucket: int) -> int:
        buckets, span = self._rate
        return -(-bucket * span // buckets)


@dataclass(frozen=True)
class Fading:
    """Everything, halved each `half_life`: a number counts samples, a timedelta event time."""

    half_life: float | timedelta

    def __post_init__(self) -> None:
        given: Any = self.half_life
        if isinstance(given, timedelta | np.timedelta64):
            given = _duration(given, "half_life")
        elif isinstance(given, bool) or not isinstance(given, Real):
            raise TypeError(f"half_life must be a number of samples or a timedelta, not {given!r}")
        elif not 0 < float(given) < math.inf:
            raise ValueError(f"half_life must be finite and above zero, not {given}")
        else:
            given = int(float(given)) if float(given).is_integer() else float(given)
        object.__setattr__(self, "half_life", given)

    def __repr__(self) -> str:
        life = self.half_life
        return f"Fading({_spelled(life) if isinstance(life, timedelta) else life})"

    @property
    def _span(self) -> float:
        """The half-life in microseconds or in samples."""
        life = self.half_life
        return life / MICROSECOND if isinstance(life, timedelta) else life


Window: TypeAlias = Last | Within | Fading
