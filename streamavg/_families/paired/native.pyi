from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from streamavg._core.commit import Plan

_Ints = NDArray[np.int64]

KEY_BITS: int

def condense(
    columns: Sequence[NDArray[Any]], low: int, bits: int
) -> tuple[_Ints, _Ints] | None: ...
def occurring(keys: _Ints, span: int) -> NDArray[np.bool_]: ...

@final
class TripleTable:
    @property
    def n(self) -> int: ...
    def plan(self, keys: _Ints, counts: _Ints, codes: _Ints) -> Plan: ...
    def plan_one(self, true: int, baseline: int, candidate: int) -> Plan: ...
    def listed(self) -> tuple[_Ints, _Ints]: ...
    def copy(self) -> TripleTable: ...
