from collections.abc import Sequence
from typing import final

from typing_extensions import disjoint_base

from streamavg._core.commit import Lock, Plan
from streamavg._inputs.arrays import Ints
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label
from streamavg._inputs.settings import Settings
from streamavg._state.protocols import State

KEY_BITS: int
MAX_CLASSES: int

@final
class TripleTable:
    def __init__(self, settings: Settings, has_groups: bool = False) -> None: ...
    @property
    def n(self) -> int: ...
    @property
    def size(self) -> int: ...
    def plan_one(self, cell: int, y_true: Label, baseline: Label, candidate: Label) -> Plan: ...
    def plan(
        self,
        columns: Sequence[Column],
        repeats: Ints | None = None,
        cells: Ints | None = None,
        rows: Ints | None = None,
    ) -> Plan: ...
    def copy(self) -> TripleTable: ...
    def classes(self) -> list[Label]: ...
    def labels_of(self, slots: Ints) -> list[Label]: ...
    def listed(self, cells: Ints | None = None) -> Ints: ...
    def sizes(self, cells: Ints) -> Ints: ...

@disjoint_base
class PairedFastPath:
    _state: State
    @property
    def _lock(self) -> Lock: ...
    def update(self, y_true: Label, baseline: Label, candidate: Label) -> None: ...
