"""The sum of many states."""

from collections.abc import Iterable
from typing import TypeVar, cast

from streamavg._families.labels.accumulator import Accumulator
from streamavg._state.mergeable import Mergeable
from streamavg._state.snapshot import Snapshot, pooled

_State = TypeVar("_State", bound=Mergeable | Snapshot)


def merge(states: Iterable[_State]) -> _State:
    """Add up states, matching their classes by label.

    Args:
        states: Accumulators, `Grouped`s, ledgers or snapshots: all of one kind, with the same
            settings. None of them is changed.

    Returns:
        A new state that holds all their samples. Of no states, an empty `Accumulator`.

    >>> a, b = Accumulator(), Accumulator()
    >>> a.update("cat", "cat")
    >>> b.update("dog", "cat")
    >>> merge([a, b]).accuracy()
    0.5
    """
    if isinstance(states, Mergeable | Snapshot):
        raise TypeError("merge takes a list of states, as in merge([a, b])")
    rest = iter(states)
    for first in rest:
        if isinstance(first, Mergeable):
            total: Mergeable = first.copy()
            for state in rest:
                total += cast(Mergeable, state)
            return cast(_State, total)
        return cast(_State, pooled(cast(list[Snapshot], [first, *rest])))
    return cast(_State, Accumulator())
