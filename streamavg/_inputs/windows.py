"""The values that `window=` takes."""

import math
from dataclasses import dataclass, field
from datetime import timedelta
from numbers import Integral, Real
from typing import Literal, TypeAlias

import numpy as np

from streamavg._inputs.times import MICROSECOND

MaxAhead: TypeAlias = timedelta | Literal["auto"] | None

_USUAL_AHEAD = timedelta(minutes=5)
_DEFAULT_BUCKETS = 60
_LONGEST = timedelta(days=365_000)

# Under `Fading`, in half-lives:
HEADROOM = 256  # between moves of the landmark, the time that stored weights refer to
REMEMBERED = 10  # for which a class that is no longer seen stays in the averages
DEEPEST = 500  # of silence, after which weights stop shrinking, so that their ratios survive


def positive_int(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not 0 < int(value) < 2**63:
        raise ValueError(f"{name} must be above zero (and below 2**63), not {value}")
    return int(value)


def read_duration(value: object, name: str) -> timedelta:
    if isinstance(value, np.timedelta64):
        value = value.astype("m8[us]").item()
    if not isinstance(value, timedelta):
        raise TypeError(f"{name} must be a timedelta, such as timedelta(seconds=60), not {value!r}")
    if not MICROSECOND <= value <= _LONGEST:
        raise ValueError(f"{name} must be above zero (and at most 1,000 years), not {value}")
    return value // MICROSECOND * MICROSECOND


def read_max_ahead(value: object) -> MaxAhead:
    if value is None or (isinstance(value, timedelta) and not value):
        return value
    if isinstance(value, str) and value == "auto":
        return "auto"
    return read_duration(value, "max_ahead")


def allowed_ahead(max_ahead: MaxAhead, length: timedelta) -> timedelta | None:
    """What `max_ahead` comes to for a period, half-life or wait of this length."""
    return min(_USUAL_AHEAD, length // 2) if max_ahead == "auto" else max_ahead


def _shown(max_ahead: MaxAhead) -> str:
    if max_ahead == "auto":
        return ""
    return f", max_ahead={None if max_ahead is None else _spelled(max_ahead)}"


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

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", positive_int(self.n, "Last's n"))

    def __repr__(self) -> str:
        return f"Last({self.n})"


@dataclass(frozen=True)
class Within:
    """A window of the newest `period` of event time. Every update gives its time as `t`.

    Args:
        period: How far back the window reaches from the newest time seen.
        step: Samples leave the window in buckets of this length. By default there are 60.
        max_ahead: A time further than this ahead of the machine's clock is refused, since all that
            follow it would be too old to count. "auto" is five minutes, or half the period if that
            is shorter. None takes any time, as for a simulation.

    >>> from streamavg import Accumulator
    >>> acc = Accumulator(window=Within(timedelta(minutes=1)))
    >>> acc.update_many([1, 1, 1], [0, 1, 1], t=[0, 100, 110])
    >>> acc.n
    2
    """

    period: timedelta
    step: timedelta | None = field(default=None, compare=False)
    max_ahead: MaxAhead = field(default="auto", kw_only=True)
    _buckets: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        period = read_duration(self.period, "period")
        step = None if self.step is None else read_duration(self.step, "step")
        if step is not None and period % step:
            raise ValueError(f"period ({period}) must be a whole multiple of step ({step})")
        buckets, max_ahead = period // step if step else _DEFAULT_BUCKETS, self.max_ahead
        vars(self).update(period=period, step=step, _buckets=buckets)
        vars(self).update(max_ahead=read_max_ahead(max_ahead))

    def __repr__(self) -> str:
        step = "" if self.step is None else f", step={_spelled(self.step)}"
        return f"Within({_spelled(self.period)}{step}{_shown(self.max_ahead)})"

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds the arguments alone, so that it outlives the private fields."""
        return Within, (self.period, self.step), {"max_ahead": self.max_ahead}


def buckets_of(window: Within) -> int:
    return window._buckets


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
    max_ahead: MaxAhead = field(default="auto", kw_only=True)

    def __post_init__(self) -> None:
        given: object = self.half_life
        if isinstance(given, timedelta | np.timedelta64):
            given = read_duration(given, "half_life")
        elif isinstance(given, bool) or not isinstance(given, Real):
            raise TypeError(f"half_life must be a number of samples or a timedelta, not {given!r}")
        elif not 0 < float(given) < math.inf:
            raise ValueError(f"half_life must be finite and above zero, not {given}")
        else:
            given = int(float(given)) if float(given).is_integer() else float(given)
        max_ahead = read_max_ahead(self.max_ahead)
        if not isinstance(given, timedelta):
            if isinstance(max_ahead, timedelta):
                raise ValueError("max_ahead needs event time: give half_life as a timedelta")
            max_ahead = "auto"
        vars(self).update(half_life=given, max_ahead=max_ahead)

    def __repr__(self) -> str:
        life = self.half_life
        spelled = _spelled(life) if isinstance(life, timedelta) else life
        return f"Fading({spelled}{_shown(self.max_ahead)})"

    def __setstate__(self, arguments: dict[str, object]) -> None:
        vars(self).update(arguments)
        self.__post_init__()


Window: TypeAlias = Last | Within | Fading
