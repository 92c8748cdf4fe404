from streamavg._inputs.arrays import Array, Ints, Words
from streamavg._inputs.times import Times

def weigh_grid(
    true: Array, pred: Array, low: int, bits: int, weights: Array, hits_only: bool
) -> tuple[Ints, Words, Ints] | None: ...
def fade_grid(
    true: Ints,
    pred: Ints,
    low: int,
    bits: int,
    weights: Words | None,
    times: Times | None,
    half_life: float,
) -> tuple[Ints, Words, Times] | None: ...
