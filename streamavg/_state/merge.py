"""The sum of many states."""

from collections.abc import Iterable
from typing import Any, TypeVar, cast

from streamavg._families.labels.accumulator import Accumulator
from streamavg._state.mergeable import Mergeable, Snapshot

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
        snapshots = [first, *rest]
        for snapshot in snapshots:
            if not (isinstance(first, Snapshot) and first._is_like(snapshot)):
                raise TypeError(
                    f"cannot merge a {type(snapshot).__name__} here: give states of one kind, "
                    "such as all Accumulators or all Counts"
                )
        return cast(_State, cast(Any, first)._pool(snapshots))
    return cast(_State, Accumulator())
