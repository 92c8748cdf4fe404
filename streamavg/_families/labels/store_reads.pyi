from streamavg._families.labels.arithmetic import Factors, Read
from streamavg._families.labels.count_store import CountStore

def read_snapshot(
    store: CountStore, read: Read, factors: Factors, zero_division: float
) -> float | None: ...
