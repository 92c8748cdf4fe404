from streamavg._inputs.arrays import Ints, Words
from streamavg._inputs.times import Times

def weigh_grid(
    true: Ints, pred: Ints, low: int, bits: int, weights: Words
) -> tuple[Ints, Words] | None: ...
def fade_grid(
    true: Ints,
    pred: Ints,
    low: int,
    bits: int,
    weights: Words | None,
    times: Times | None,
    half_life: float,
) -> tuple[Ints, Words, Times] | None: ...
