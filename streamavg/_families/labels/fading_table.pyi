from typing_extensions import disjoint_base

from streamavg._families.labels.labelled_store import LabelledStore
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import Instant

@disjoint_base
class FadingTable(LabelledStore):
    clock: tuple[int | None, int | None, int | None, float]
    def __init__(self, settings: Settings) -> None: ...
    @property
    def half_life(self) -> float: ...
    def advance(self, now: Instant) -> None: ...
