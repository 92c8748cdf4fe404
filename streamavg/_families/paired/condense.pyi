from collections.abc import Sequence

from streamavg._inputs.arrays import Array, Ints

def condense(columns: Sequence[Array], low: int, bits: int) -> tuple[Ints, Ints] | None: ...
