"""The sum of many states."""

from collections.abc import Iterable
from typing import TypeVar, cast

from streamavg._accumulator import Accumulator
from streamavg._counts import Counts, pool
from streamavg._mergeable import Mergeable

_State = TypeVar("_State", bound=Mergeable | Counts)


def merge(states: Iterable[_State]) -> _State:
    """A new state that holds all of `states`, matched by label. Of none, an empty `Accumulator`.

    >>> a, b = Accumulator(), Accumulator()
    >>> a.update("cat", "cat")
    >>> b.update("dog", "cat")
    >>> merge([a, b]).accuracy()
    0.5
    """
    if isinstance(states, Mergeable | Counts):
        raise TypeError("merge takes a list of states, as in merge([a, b])")
    rest = iter(states)
    for first in rest:
        if isinstance(first, Mergeable):
            total: Mergeable = first.copy()
            for state in rest:
                total += cast(Mergeable, state)
            return cast(_State, total)
        snapshots = [first, *rest]
        for snapshot in snapshots:
            if not isinstance(snapshot, Counts):
                raise TypeError(
                    f"cannot merge a {type(snapshot).__name__} here: give states of one kind "
                    "(Accumulator, Grouped, Ledger or Counts)"
                )
        return cast(_State, pool(cast(list[Counts], snapshots)))
    return cast(_State, Accumulator())
