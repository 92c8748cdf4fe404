from streamavg._families.scores.cells.logs import CellLogs
from streamavg._inputs.arrays import Floats, Ints

def roc_aucs(cells: CellLogs, numbers: Ints) -> tuple[Floats, int]: ...
