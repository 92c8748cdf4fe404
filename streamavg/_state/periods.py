"""The history inside a `Within` window: a snapshot for each period."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from streamavg._inputs.labels import Label
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import MICROSECOND, as_datetime
from streamavg._inputs.windows import Within, read_duration
from streamavg._state.protocols import Family


def periods(
    family: Family,
    settings: Settings,
    states: Iterable[Any],
    columns: frozenset[Label],
    every: timedelta | None,
) -> dict[datetime, Any]:
    """Each period's start, and one snapshot of its buckets in all the states. Oldest first."""
    window = settings.window
    if not isinstance(window, Within):
        settings.check_can_have_window("periods")
        raise ValueError(
            f"periods needs the buckets of a Within window, not window={window!r}: count with, for "
            "example, window=Within(timedelta(days=30), step=timedelta(hours=1))"
        )
    steps = 1 if every is None else _steps_in(read_duration(every, "every"), window)
    found: dict[int, list[Any]] = {}
    for state in states:
        for number, store in state.live().items():
            found.setdefault(number - number % steps, []).append(family.snapshot(store, columns))
    return {
        as_datetime(window._start(first)): parts[0]._pool(parts) if parts[1:] else parts[0]
        for first, parts in sorted(found.items())
    }


def _steps_in(every: timedelta, window: Within) -> int:
    steps, rest = divmod(every // MICROSECOND * window._buckets, window.period // MICROSECOND)
    if rest:
        raise ValueError(
            f"every ({every}) must be a whole multiple of the window's step "
            f"({window.period / window._buckets}): choose another, or give Within a step"
        )
    return steps
