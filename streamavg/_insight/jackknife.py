"""The jackknife: how far a metric moves when each part of the samples is left out in turn.

docs/intervals.md gives the formulas. scipy is slow to import, so each function imports it itself.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from numbers import Real
from typing import NamedTuple, TypeVar

import numpy as np

from streamavg._inputs.arrays import Floats
from streamavg._state.snapshot import Snapshot, bare_sum

_Snapshot = TypeVar("_Snapshot", bound=Snapshot)
_ROUNDING = 1e-15  # values that differ by less than this are the same


class Estimate(NamedTuple):
    """A value, and how it varies from one set of samples to the next."""

    value: float
    error: float  # the standard error: infinite where the samples cannot tell it
    bias: float
    freedom: float  # the degrees of freedom of the error


def jackknife(value: float, others: Floats, repeats: Floats | None = None) -> Estimate:
    """`others` holds the value without each part, and `repeats` how many parts give each of them.

    >>> hits, rows = np.array([[9, 18, 4, 28, 7], [10, 20, 10, 30, 10]])
    >>> round(jackknife(66 / 80, (66 - hits) / (80 - rows)).error, 6)
    0.084246
    """
    repeats = np.ones(len(others)) if repeats is None else repeats
    parts, moves = float(repeats.sum()), others - value
    if parts < 2 or not np.isfinite(moves).all():
        return Estimate(value, math.inf, 0.0, 1.0)
    mean = math.fsum((repeats * moves).tolist()) / parts
    if np.ptp(moves) <= _ROUNDING * max(1.0, abs(value)):
        return Estimate(value, 0.0, 0.0, parts - 1)
    second, fourth = (math.fsum((repeats * (moves - mean) ** k).tolist()) for k in (2, 4))
    tails = fourth / second**2 - 1 / parts  # large where a few parts make most of the error
    freedom = min(parts - 1, 2 / tails) if tails > 0 else parts - 1
    return Estimate(value, math.sqrt((parts - 1) / parts * second), (parts - 1) * mean, freedom)


def added(parts: Sequence[_Snapshot]) -> _Snapshot:
    return parts[0] if len(parts) == 1 else bare_sum(list(parts))


def without_each(
    parts: Sequence[_Snapshot], outside: Sequence[_Snapshot] = ()
) -> Iterator[_Snapshot]:
    """For each part, the sum of the other parts and of `outside`.

    It only adds, since scores that share bins cannot be subtracted. By halving the parts, it holds
    few sums at a time.
    """
    if len(parts) > 1:
        first, second = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        yield from without_each(first, [added([*outside, *second])])
        yield from without_each(second, [added([*outside, *first])])
    elif parts and outside:
        yield added(outside)


def read_level(level: object) -> float:
    """The chance of a miss that the argument `level` allows."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    return 1 - float(level)


@lru_cache(maxsize=64)
def errors_for(alpha: float, freedom: float = math.inf) -> float:
    """How many standard errors, to either side, leave out a chance of `alpha`."""
    if freedom == math.inf:
        from statistics import NormalDist  # which spares the closed forms the import of scipy

        return -NormalDist().inv_cdf(max(alpha / 2, 1e-300))
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, alpha / 2))


def chance_above(errors: float, freedom: float = math.inf) -> float:
    """The chance of lying more than so many standard errors too high."""
    from scipy import special

    return float(special.ndtr(-errors) if freedom == math.inf else special.stdtr(freedom, -errors))


def ends(estimate: Estimate, alpha: float, lowest: float, highest: float) -> tuple[float, float]:
    """The interval of a metric with an error above 0. It spans the value with and without its bias.

    It is symmetric in the logit of a metric that goes up to 1, and in the log of any other.
    """
    from scipy.special import expit, logit

    value, error, bias, freedom = estimate
    if not (lowest < value < highest and lowest < value - bias < highest):
        return lowest, highest
    centres = np.array([value, value - bias])
    steps = np.array([[-1], [1]]) * error * errors_for(alpha, freedom)
    if highest == 1:
        span = highest - lowest
        shares = (centres - lowest) / span
        found = lowest + span * expit(logit(shares) + steps / (span * shares * (1 - shares)))
    else:
        with np.errstate(over="ignore"):
            found = centres * np.exp(steps / centres)
    return float(found.min()), min(float(found.max()), highest)


def ends_without_error(
    value: float, parts: float, alpha: float, lowest: float, highest: float
) -> tuple[float, float]:
    """The interval of a value on which all the parts agree. Unseen parts could be anything."""
    unseen = 1 / (1 + parts / errors_for(alpha) ** 2)  # their share, by Wilson's interval
    return value - (value - lowest) * unseen, value + (highest - value) * unseen
