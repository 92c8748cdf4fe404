"""The difference between two models in one metric, with its interval and its verdict."""

import math
from dataclasses import dataclass, field
from typing import Literal

from streamavg._display.text import counted, listed, name
from streamavg._inputs.labels import Label
from streamavg._insight.intervals import digits_for
from streamavg._insight.jackknife import errors_for
from streamavg._state.names import MetricName


@dataclass(frozen=True)
class Difference:
    """The result of `compare()` and of `difference()`. It prints as a few sentences.

    With a format, as in `f"{result:+.3f}"`, it gives just the value and its interval.

    Attributes:
        value: The candidate's metric less the baseline's, on the samples counted.
        low: The lower end of the interval for the true difference.
        high: Its upper end.
        shares: Each class's part of `value`, the largest in size first. Empty from `compare()`.
        p_value: Two-sided: the least 1 - `level` at which the interval leaves out 0.
        reliable: False where `compare()` had too few units for the stated level to hold.
    """

    value: float
    low: float
    high: float
    shares: dict[Label, float]
    _metric: str  # with its class, if it is binary
    _models: tuple[float, float]  # the baseline's value and the candidate's
    _n: int
    _level: float
    _anytime: bool
    _small: tuple[Label, int, str] | None = None  # a class that keeps it wide: its size, of what
    p_value: float = field(default=math.nan, compare=False)
    reliable: bool = True
    _higher_is_better: bool | None = True

    @property
    def winner(self) -> Literal["baseline", "candidate"] | None:
        """The better model, or None while the interval holds 0. For a loss, lower is better."""
        if self._higher_is_better is None or not (self.low > 0 or self.high < 0):
            return None
        return "candidate" if (self.low > 0) == self._higher_is_better else "baseline"

    def to_dict(self) -> dict[str, str | float | None]:
        """Return all but `shares` as a flat dict, with each model's own value."""
        return {
            "metric": self._metric,
            "n": self._n,
            "baseline": self._models[0],
            "candidate": self._models[1],
            "value": self.value,
            "low": self.low,
            "high": self.high,
            "winner": self.winner,
            "p_value": self.p_value,
            "reliable": self.reliable,
            "level": self._level,
            "anytime": self._anytime,
        }

    def __format__(self, spec: str) -> str:
        if not spec:
            return repr(self)
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"

    def __repr__(self) -> str:
        digits = digits_for(self.low, self.high)
        baseline, candidate = (f"{value:.{digits}f}" for value in self._models)
        verdict = f"The {self.winner} is better" if self.winner else "Neither model is shown better"
        looks = "however often you look" if self._anytime else "for one look"
        lines = [
            f"{verdict} in {self._metric} on {counted(self._n, 'sample')}: "
            f"baseline {baseline}, candidate {candidate}.",
            f"The difference is {self:+.{digits}f}, at {100 * self._level:.10g}% {looks}.",
        ]
        parts = [f"{name(k)} ({x:+.{digits}f})" for k, x in list(self.shares.items())[:3] if x]
        if parts and len(self.shares) > 1:
            subject = (
                "classes that move it most are" if parts[1:] else "only class that moves it is"
            )
            lines.append(f"The {subject} {listed(parts)}.")
        if self._small is not None and self.winner is None:
            label, size, unit = self._small
            lines.append(
                f"Small classes keep the interval wide: {name(label)} has {counted(size, unit)}. "
                "Count more, or compare accuracy."
            )
        if not self.reliable:
            lines.append("The interval is not reliable: too few units, in all or of some class.")
        return "\n".join(lines)


def title_of(metric: MetricName, positive: Label) -> str:
    if metric.average != "binary":
        return metric.text
    return f"{metric.metric.method} of class {name(positive)}"


def sign_test(gains: float, losses: float) -> float:
    """The two-sided chance that a fair coin splits its throws this unevenly."""
    from scipy.special import betainc

    most, fewest = max(gains, losses), max(min(gains, losses), 0.0)
    return min(1.0, 2 * float(betainc(most, fewest + 1, 0.5))) if most > 0 else 1.0


def agreeing_ends(
    value: float, half: float, p_value: float, alpha: float, span: float
) -> tuple[float, float]:
    """`value` ± `half`, within ±`span`, such that it leaves out 0 just where `p_value` < `alpha`.

    On few samples an exact test can overrule an approximate width. The end that is nearer to 0 then
    comes from the test.
    """
    near, far = abs(value) - half, abs(value) + half
    if (near > 0) != (p_value < alpha):
        errors = errors_for(p_value)
        near = abs(value) * (1 - errors_for(alpha) / errors) if errors > 0 else -span
    near, far = max(near, -span), min(far, span)
    return (near, far) if value >= 0 else (-far, -near)
