"""Intervals that hold however often one looks. docs/comparing-models.md gives the methods."""

import math

import numpy as np

from streamavg._inputs.arrays import Floats

_BETS = (2 * np.arange(1024) + 1) / 1024 - 1  # each is a share of the largest bet that is safe
_LOG_PRIOR = 9 * np.log1p(-(_BETS**2)) - np.log(((1 - _BETS**2) ** 9).sum())
_OUTCOMES = np.array([[1], [-1], [0]])  # only the candidate is right; only the baseline; neither
_TUNING = 20  # the normal mixture is narrowest after some hundreds of disagreements


def log_wealth(outcomes: Floats, difference: float) -> float:
    """The log of what bets against this difference in accuracy have made of a stake of 1.

    `outcomes` counts the samples where only the candidate is right, only the baseline, and the
    rest. If the difference is the true one, the wealth ever reaches 1/α with a chance of α at most.
    """
    gains = np.log1p(_BETS / (1 + abs(difference)) * (_OUTCOMES - difference))
    logs = outcomes @ gains + _LOG_PRIOR
    return float(logs.max() + np.log(np.exp(logs - logs.max()).sum()))


def betting_interval(outcomes: Floats, alpha: float) -> tuple[float, float]:
    """The differences in accuracy against which the bets have not won, found by bisection."""
    value = float((outcomes[0] - outcomes[1]) / outcomes.sum())
    ends = []
    for outside in (-1.0, 1.0):
        inside = value
        while abs(outside - inside) > 1e-7 * abs(inside - value) + 1e-15:
            middle = (inside + outside) / 2
            if log_wealth(outcomes, middle) < -math.log(alpha):
                inside = middle
            else:
                outside = middle
        ends.append(outside)
    return ends[0], ends[1]


def anytime_errors(disagreements: int, alpha: float) -> float:
    """Half an interval's width in standard errors, by Robbins's normal mixture."""
    r = max(disagreements, 1) / _TUNING
    return math.sqrt((1 + 1 / r) * math.log((1 + r) / alpha**2))


def anytime_p_value(disagreements: int, errors: float) -> float:
    """The `alpha` at which `anytime_errors` gives so many."""
    r = max(disagreements, 1) / _TUNING
    return min(1.0, math.sqrt(1 + r) * math.exp(-(errors**2) / (2 + 2 / r)))
