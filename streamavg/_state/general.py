"""The state of any store, under any window."""

from collections.abc import Callable
from typing import Any, Self

from streamavg._core.commit import Plan, commit
from streamavg._inputs.batch import Batch
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import Instant, needless_time
from streamavg._state.buckets import SampleBuckets, TimeBuckets
from streamavg._state.fading import Faded
from streamavg._state.protocols import Family, State
from streamavg._storage.document import Document, Style


class Unwindowed:
    """A store that keeps every sample."""

    late = 0
    now = expires_at = None

    def __init__(self, family: Family, settings: Settings) -> None:
        self.store = family.new_store(settings)

    def update(self, y_true: Any, y_pred: Any, w: Any, t: Any) -> None:
        commit(self.plan_one(y_true, y_pred, w, t))

    def plan_one(self, y_true: Any, y_pred: Any, w: Any, t: Any) -> Plan:
        if t is not None:
            raise needless_time()
        return self.store.plan_one(y_true, y_pred, w)

    def plan(self, batch: Batch) -> Plan:
        return self.store.plan(batch)

    def plan_merge(self, other: Self) -> Plan:
        return self.store.plan_merge(other.store)

    def advance(self, now: Instant) -> None:
        raise needless_time()

    def copy(self) -> Self:
        result = type(self).__new__(type(self))
        result.store = self.store.copy()
        return result

    def write(self, style: Style) -> Document:
        return self.store.write(style)

    def load(self, document: Document, style: Style) -> None:
        self.store.load(document, style)


_STATES: dict[str | None, Callable[[Family, Settings], State]] = {
    None: Unwindowed,
    "last": SampleBuckets,
    "within": TimeBuckets,
    "fading": Faded,
}


def general_state(family: Family, settings: Settings) -> State:
    """An empty state under the settings' window. A family may have faster ones of its own."""
    return _STATES[settings.window_type](family, settings)
