"""A state on its way between the workers of one job."""

from typing import Any

from streamavg._accumulator import Accumulator
from streamavg._core import Table
from streamavg.engines._job import Partial


class Parcel:
    """Pickles a plain table as its arrays, which is far quicker than the stored document.

    That document is sorted, and spelled to outlive this version. A parcel need be neither.
    """

    def __init__(self, state: Partial) -> None:
        self.state = state

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.state
        if type(state) is not Accumulator or state._settings.window is not None:
            return Parcel, (state,)
        tally = state._table.snapshot()
        totals, counts, _ = tally.words()
        keys, _, cells = tally.cell_arrays()
        samples = tally.n, tally.abstained, tally.weighted
        parts = tally.classes(), samples, totals, counts, keys, cells
        return _unpack, (state._settings, state._columns, parts)


def _unpack(settings: Any, columns: Any, parts: tuple[Any, ...]) -> Parcel:
    table, state = Table(settings), Accumulator()
    table.restore(*parts)
    state._start(settings, table, columns)
    return Parcel(state)
