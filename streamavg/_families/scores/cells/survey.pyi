from collections.abc import Set

from streamavg._families.scores.cells.logs import CellLogs
from streamavg._inputs.arrays import Ints
from streamavg._inputs.labels import Label

def survey(
    cells: CellLogs, numbers: Ints, with_areas: bool, pooling: tuple[Set[Label], Set[Label]] | None
) -> tuple[bytes, bytes, bytes]: ...
