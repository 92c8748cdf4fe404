"""One way to make, change and read a state, whichever window it has."""

from collections.abc import Callable
from typing import Any, TypeAlias

from streamavg._batch import Batch
from streamavg._buckets import Buckets
from streamavg._bulk import plan_batch
from streamavg._core import FadingTable, LastTable, Table, Tally, split_time
from streamavg._settings import Settings
from streamavg._times import Instant, needless_time
from streamavg._windows import Fading, Last, Within

State: TypeAlias = Table | Buckets
Commit: TypeAlias = Callable[[], None]


def new_state(settings: Settings) -> State:
    if isinstance(settings.window, Within):
        return Buckets(settings, settings.window)
    if isinstance(settings.window, Fading):
        return FadingTable(settings)
    return LastTable(settings) if isinstance(settings.window, Last) else Table(settings)


def table_of(state: State) -> Table:
    """The counts that reads see."""
    return state.table if isinstance(state, Buckets) else state


def plan_update(state: State, batch: Batch, short: Batch | Tally | None) -> Commit:
    return state.plan(batch) if isinstance(state, Buckets) else plan_batch(state, batch, short)


def plan_merge(state: State, other: State) -> Commit:
    if isinstance(state, Buckets):
        assert isinstance(other, Buckets)
        return state.plan_merge(other)
    return state.plan_merge(table_of(other))


def clock_time(settings: Settings, t: Any) -> Instant:
    """The `t` of `advance`."""
    if not settings.timed:
        raise needless_time()
    return split_time(t)


def advance(state: State, now: Instant | None) -> None:
    if now is not None and isinstance(state, Buckets | FadingTable):
        state.advance(*now)
