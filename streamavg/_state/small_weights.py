"""The refusal of weights that are all so small that rounding them changes the metrics.

One such weight among ordinary ones changes nothing that a metric can show, and is taken.
"""

from typing import SupportsFloat, cast

import numpy as np

from streamavg._errors import RefusedValueError
from streamavg._inputs.arrays import Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.settings import Settings
from streamavg._state.protocols import Family, State, Store

SMALL_WEIGHT = 2.0**-45  # below this, rounding to a multiple of 2**-64 can cost a millionth
_SMALL_FRACTION = int(SMALL_WEIGHT * 2**64)


def rounds_away(settings: Settings, y_true: object, w: object) -> bool:
    """Whether a sample's weight is small, and is changed by rounding."""
    if type(w) is int:
        return False
    try:
        weight = float(cast(SupportsFloat, w))
    except (TypeError, ValueError, OverflowError):
        return False  # the store refuses it, or takes None for 1
    return 0 < weight < SMALL_WEIGHT and weight % 2.0**-64 != 0 and not settings.ignores(y_true)


def groups_that_round_away(settings: Settings, batch: Batch, groups: Ints | None) -> list[int]:
    """The groups whose weights in a batch are all small, and changed. None puts all rows in 0."""
    if batch.weights is None or batch.given_weights is None:
        return []
    for row in range(0, len(batch), len(batch) // 8 + 1) if groups is None else ():
        whole, fraction = batch.weights[row].tolist()
        if (whole or fraction >= _SMALL_FRACTION) and batch.is_counted(row, settings):
            return []  # the usual way out
    given = np.asarray(batch.given_weights, float)
    weights = given if batch.rows is None else given[batch.rows]
    small = weights < SMALL_WEIGHT
    if not (weights[small] % 2.0**-64).any():
        return []
    groups = np.zeros(len(batch), np.int64) if groups is None else groups
    counted = batch.counted(settings)
    changed = counted & small & (weights % 2.0**-64 != 0)
    return list(np.setdiff1d(groups[changed], groups[counted & ~small]).tolist())


def refuse_if_alone(family: Family, store: Store) -> None:
    """Refuse such weights, unless the store has ordinary ones."""
    if family.total_weight(store) < SMALL_WEIGHT:
        raise RefusedValueError(
            f"all the weights so far are below {SMALL_WEIGHT:.0e}, and rounding them to multiples "
            "of 2**-64 (5e-20) would change them or make them 0: multiply every weight by one "
            "large factor, which changes no metric"
        )


def check_weight(
    family: Family, settings: Settings, state: State, y_true: object, w: object
) -> None:
    """Before one sample is counted in `state`."""
    if rounds_away(settings, y_true, w):
        refuse_if_alone(family, state.store)


def check_weights(family: Family, settings: Settings, state: State, batch: Batch) -> None:
    """Before a batch is counted in `state`."""
    if groups_that_round_away(settings, batch, None):
        refuse_if_alone(family, state.store)
