"""Samples that a time window leaves out. They are checked, but for doubts that need the stream."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamavg._core.commit import commit
from streamavg._inputs.arrays import Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.settings import MAX_CLASSES, Settings
from streamavg._inputs.twins import recounting
from streamavg._state.protocols import Family


class Lateness(NamedTuple):
    kept: Ints | None  # the rows that are in the window once the batch is over; None for all
    late: int  # how many were already too old when they came
    newest: int  # the clock after the batch


def split_by_lateness(family: Family, settings: Settings, now: int, batch: Batch) -> Lateness:
    """What becomes of a batch's rows, as if they came one by one. Times are in microseconds."""
    assert batch.times is not None
    times, horizon = batch.times[0], settings.timing.horizon
    newest = max(times.item(times.argmax()), now)  # which is quicker to start than `max`
    if times.item(times.argmin()) >= horizon(newest):
        return Lateness(None, 0, newest)
    # For its refusals. The limit on classes is for each group, and for what stays in the window.
    unlimited = replace(settings.unwindowed, max_classes=max(settings.max_classes, MAX_CLASSES))
    recounting().run(family.as_part(family.new_store(unlimited)).plan, batch)
    late = batch.take(np.flatnonzero(times < horizon(np.maximum.accumulate(times.clip(now)))))
    counted = int(np.count_nonzero(late.counted(settings)))
    return Lateness(np.flatnonzero(times >= horizon(newest)), counted, newest)


def count_late(
    family: Family, settings: Settings, y_true: object, y_pred: object, w: object
) -> int:
    """Check a late sample. Returns 0 if its truth is ignored, else 1."""
    scratch = family.as_part(family.new_store(settings.unwindowed))
    commit(recounting().run(scratch.plan_one, y_true, y_pred, w))
    return scratch.n
