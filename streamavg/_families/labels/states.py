"""The compiled tables, each of which is both a `Store` and its own `State`."""

from typing import Self, cast

from streamavg._core.commit import Plan
from streamavg._families.labels import codec
from streamavg._families.labels.bulk import plan_batch
from streamavg._families.labels.fading_table import FadingTable
from streamavg._families.labels.labelled_store import LabelledStore
from streamavg._families.labels.last_table import LastTable
from streamavg._inputs.batch import Batch
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import Instant, needless_time
from streamavg._storage.document import Document, Style


class _OwnState:
    __slots__ = ()
    late = 0

    @property
    def store(self) -> Self:
        return self

    @property
    def now(self) -> Instant | None:
        return None

    @property
    def expires_at(self) -> int | None:
        return None

    def plan(self, batch: Batch) -> Plan:
        return plan_batch(cast(LabelledStore, self), batch)

    def advance(self, now: Instant) -> None:
        raise needless_time()


class ConfusionStore(LabelledStore, _OwnState):
    __slots__ = ()

    def write(self, style: Style) -> Document:
        return codec.write_counts(self, style)

    def load(self, document: Document, style: Style) -> None:
        codec.load_counts(self, document, style)


class PlainState(ConfusionStore):
    """The state with no window, which alone can tell how many ignored samples were predicted."""

    __slots__ = ()

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.counts_excused = True


class LastState(LastTable, _OwnState):
    __slots__ = ()

    def write(self, style: Style) -> Document:
        return codec.write_last(self, style)

    def load(self, document: Document, style: Style) -> None:
        codec.load_last(self, document, style)


class FadingState(FadingTable, _OwnState):
    __slots__ = ()

    @property
    def now(self) -> Instant | None:
        _, _, micros, rest = self.clock
        return None if micros is None or not self.settings.timed else (micros, rest)

    @property
    def expires_at(self) -> int | None:
        newest, settings = self.clock[1], self.settings
        return None if newest is None or not settings.timed else newest + settings.timing.reach

    def write(self, style: Style) -> Document:
        return codec.write_fading(self, style)

    def load(self, document: Document, style: Style) -> None:
        codec.load_fading(self, document, style)
