"""Merge the states of all the ranks of torch.distributed."""

import os
import pickle
from typing import Any, TypeVar

from streamavg._errors import needs_extra
from streamavg._state.merge import merge
from streamavg._state.stream import LiveState

with needs_extra("torch"):
    import torch.distributed as dist

__all__ = ["all_merge"]

_State = TypeVar("_State", bound=LiveState)


def all_merge(acc: _State, group: Any = None) -> _State:
    """Merge the states of all the ranks. Every rank of `group` must call it.

    If a rank's state cannot be sent or merged, every rank raises `ValueError`, and none waits.

    Args:
        acc: This rank's `Accumulator`, `ScoreAccumulator`, `Comparison` or `Grouped`. It is
            untouched, so go on counting in it, never in the result.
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
        raise TypeError(
            "all_merge takes an Accumulator, a ScoreAccumulator, a Comparison or a Grouped, "
            f"not a {type(acc).__name__}"
        )
    acc._settings.check_mergeable()
    return acc
