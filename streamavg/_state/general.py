"""The state of any store, under a window that needs nothing more from it."""

from typing import Self

from streamavg._core.commit import Plan, commit
from streamavg._inputs.batch import Batch
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import Instant, needless_time
from streamavg._inputs.windows import Last
from streamavg._state.buckets import Buckets
from streamavg._state.fading import Faded
from streamavg._state.history import NO_HISTORY, History
from streamavg._state.protocols import Family, State
from streamavg._storage.document import Document, Style


class Unwindowed:
    """A store that keeps every sample."""

    late = 0
    now = expires_at = None

    def __init__(self, family: Family, settings: Settings) -> None:
        self.store = family.new_store(settings)

    def update(self, y_true: object, y_pred: object, w: object, t: object) -> None:
        commit(self.plan_one(y_true, y_pred, w, t))

    def plan_one(self, y_true: object, y_pred: object, w: object, t: object) -> Plan:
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


def general_state(family: Family, settings: Settings) -> State:
    """An empty state. A family may have faster ones, and brings its own for `Last`."""
    if settings.window_type == "within":
        return Buckets(family, settings)
    return Unwindowed(family, settings) if settings.window is None else Faded(family, settings)


def window_history(settings: Settings, state: State) -> History[object]:
    """How far a state's window has dropped samples."""
    if isinstance(state, Buckets):
        return state.history(state.live())
    if isinstance(settings.window, Last) and state.store.n:
        is_full = state.store.n == settings.window.n
        return History(oldest=0, horizon=int(getattr(state.store, "has_lost", is_full)))
    return NO_HISTORY
