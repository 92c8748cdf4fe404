"""The warning for a state whose weights are all so small that rounding changes its metrics.

One such weight among ordinary ones changes nothing that a metric can show, and gets no warning.
"""

from typing import Any

import numpy as np

from streamavg._errors import warn
from streamavg._inputs.batch import Batch
from streamavg._inputs.settings import Settings
from streamavg._state.protocols import Family, State

SMALL_WEIGHT = 2.0**-45  # below this, rounding to a multiple of 2**-64 can cost a millionth
_SMALL_FRACTION = int(SMALL_WEIGHT * 2**64)


def check_weight(family: Family, settings: Settings, state: State, y_true: Any, w: Any) -> None:
    """Before one sample is counted in `state`."""
    try:
        weight = float(w)
    except (TypeError, ValueError, OverflowError):
        return  # the store refuses it, or takes None for 1
    if 0 < weight < SMALL_WEIGHT and weight % 2.0**-64 and not settings.ignores(y_true):
        _warn_if_alone(family, state)


def check_weights(family: Family, settings: Settings, state: State, batch: Batch) -> None:
    """Before a batch, or one group's rows of it, is counted in `state`."""
    if batch.weights is None or batch.given_weights is None:
        return
    for row in range(0, len(batch), len(batch) // 8 + 1):  # the usual way out
        whole, fraction = batch.weights[row].tolist()
        if (whole or fraction >= _SMALL_FRACTION) and batch.is_counted(row, settings):
            return
    rows = np.flatnonzero(batch.counted(settings))
    rows = rows if batch.rows is None else batch.rows[rows]
    given = batch.given_weights
    weights = np.array(
        [float(given[row]) for row in rows] if type(given) is list else given[rows], float
    )
    if weights.max(initial=0) < SMALL_WEIGHT and (weights % 2.0**-64).any():
        _warn_if_alone(family, state)


def _warn_if_alone(family: Family, state: State) -> None:
    if family.total_weight(state.store) < SMALL_WEIGHT:
        warn(
            f"all the weights are below {SMALL_WEIGHT:.0e}, and rounding them to multiples of "
            "2**-64 (5e-20) changes them or makes them 0: scale the weights up"
        )
