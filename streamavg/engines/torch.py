"""Merge the states of all the ranks of torch.distributed."""

import os
import pickle
from typing import Any, TypeVar

from streamavg._errors import needs_extra
from streamavg._merge import merge
from streamavg._state.stream import LiveState

with needs_extra("torch"):
    import torch.distributed as dist

__all__ = ["all_merge"]

_State = TypeVar("_State", bound=LiveState)


def all_merge(acc: _State, group: Any = None) -> _State:
    """A new state that holds every rank's samples. Every rank of `group` must call it.

    `acc` is untouched, so go on counting in it, never in the result. If a rank's state cannot be
    sent or merged, every rank raises. In a lone process, with no process group, this is a copy.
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
    message: bytes | str
    try:
        message = pickle.dumps(_checked(acc))
    except Exception as error:  # raised here, it would leave the other ranks waiting
        message = f"rank {dist.get_rank()} could not send its state: {error}"
    messages: list[Any] = [None] * dist.get_world_size(group)
    dist.all_gather_object(messages, message, group)
    for failure in messages:
        if isinstance(failure, str):
            raise ValueError(failure)
    total: _State = merge(map(pickle.loads, messages))
    return total


def _checked(acc: _State) -> _State:
    if not isinstance(acc, LiveState):
        raise TypeError(f"all_merge takes an Accumulator or a Grouped, not a {type(acc).__name__}")
    acc._settings.check_mergeable()
    return acc
