from streamavg._families.scores.table import Table
from streamavg._inputs.arrays import Ints, Words
from streamavg._inputs.labels import Label

def restore(
    table: Table,
    labels: list[Label],
    one_column: bool,
    samples: list[int],
    totals: Words,
    mentions: list[int],
    supports: Words,
    unknowns: Words,
    ranks: Words,
    bins: list[tuple[Ints, Words, int, Words | None]],
    pairs: tuple[Ints, Ints, Words],
) -> bool: ...
