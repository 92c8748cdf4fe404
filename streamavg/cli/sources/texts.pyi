from typing_extensions import disjoint_base

from streamavg._inputs.arrays import Array

@disjoint_base
class TextTable:
    @property
    def size(self) -> int: ...
    def buffers(self) -> tuple[Array, Array]: ...
    def codes(self, offsets: Array, data: Array, add: bool) -> Array: ...
