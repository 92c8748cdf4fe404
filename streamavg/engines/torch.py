"""Merge the states of all the ranks of torch.distributed."""

import os
import pickle
from typing import TypeVar

from streamavg._errors import needs_extra
from streamavg._state.merge import merge
from streamavg._state.stream import Inside, LiveState, settings_of

with needs_extra("torch"):
    import torch.distributed as dist

__all__ = ["all_merge"]

_State = TypeVar("_State", bound=LiveState)
_MERGED = "_merged_ranks"  # the attribute by which a result knows whose samples it holds


def all_merge(acc: _State, group: "dist.ProcessGroup | None" = None) -> _State:
    """Merge the states of all the ranks. Every rank of `group` must call it.

    If a rank's state cannot be sent or merged, every rank raises `ValueError`, and none waits.

    Args:
        acc: This rank's accumulator, `Comparison` or `Grouped`. It is untouched, so go on counting
            in it. An earlier result is refused, where its samples would count twice.
        group: A process group. By default, all the ranks.

    Returns:
        A new state with every rank's samples. In a lone process, with no process group, a copy.
    """
    if not (dist.is_available() and dist.is_initialized()):
        if os.environ.get("WORLD_SIZE", "1") != "1":
            raise RuntimeError(
                "WORLD_SIZE says that there are other ranks, but there is no process group: call "
                "all_merge after init_process_group and before destroy_process_group"
            )
        return _checked(acc).copy()
    if dist.get_rank(group) < 0:
        raise ValueError(f"rank {dist.get_rank()} is not in this group: only members may call")
    message: tuple[bytes, frozenset[int]] | str
    try:
        message = pickle.dumps(_checked(acc)), _ranks_in(acc)
    except Exception as error:  # raised here, it would leave the other ranks waiting
        message = f"rank {dist.get_rank()} could not send its state: {error}"
    messages = [message] * dist.get_world_size(group)
    dist.all_gather_object(messages, message, group)
    states, ranks = [], frozenset[int]()
    for message in messages:
        if isinstance(message, str):
            raise ValueError(message)
        if twice := ranks & message[1]:
            raise ValueError(
                f"the samples of rank {min(twice)} would count twice, since a state is the result "
                "of an earlier all_merge: give each rank's own state, and go on counting in that"
            )
        states.append(message[0])
        ranks |= message[1]
    total: _State = merge(map(pickle.loads, states))
    vars(total)[_MERGED] = Inside(total).contents, ranks
    return total


def _ranks_in(acc: LiveState) -> frozenset[int]:
    """The ranks whose samples a state holds. `reset` gives it new contents, and so its own."""
    merged, ranks = vars(acc).get(_MERGED, (None, None))
    return frozenset(ranks if merged is Inside(acc).contents else [dist.get_rank()])


def _checked(acc: _State) -> _State:
    if not isinstance(acc, LiveState):
        raise TypeError(
            "all_merge takes an Accumulator, a ScoreAccumulator, a Comparison or a Grouped, "
            f"not a {type(acc).__name__}"
        )
    settings_of(acc).check_mergeable()
    return acc
