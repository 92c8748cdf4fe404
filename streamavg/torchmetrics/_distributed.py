"""Adding up the tallies of all the ranks, each sample once."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import torch
import torch.distributed as dist

from streamavg.torchmetrics._tally import Tally, added, from_tensor

Gather: TypeAlias = Callable[[torch.Tensor], list[torch.Tensor]]

_PATIENCE = 120  # seconds that a rank waits for the others to save too


class Restored(NamedTuple):
    """A checkpoint's counts, which every rank may have loaded, and this rank's own since then."""

    saved: torch.Tensor
    since: Tally


def of_all_ranks(tally: Tally, restored: Restored | None, gather: Gather) -> Tally:
    """Every rank must call it. A checkpoint that several ranks loaded counts once."""
    saved, own = restored or (tally.emptied().as_tensor(), tally)
    checkpoints = {part.cpu().numpy().tobytes(): part for part in gather(saved)}
    return added(map(from_tensor, [*checkpoints.values(), *gather(own.as_tensor())]))


def wait_until_all_save(group: "dist.ProcessGroup | None") -> None:
    """Refuse a `state_dict` that only some ranks call, for which a gather would wait for ever."""
    if not (dist.is_available() and dist.is_initialized()):
        return
    store, deadline = dist.distributed_c10d._get_default_store(), time.monotonic() + _PATIENCE
    ranks = dist.get_process_group_ranks(group or dist.group.WORLD)
    counter = f"streamavg/saves/{ranks[0]}-{ranks[-1]}-{len(ranks)}/{{}}".format
    saves = store.add(counter(dist.get_rank()), 1)
    for rank in ranks:
        while store.add(counter(rank), 0) < saves:
            if time.monotonic() > deadline:
                store.add(counter(dist.get_rank()), -1)
                raise RuntimeError(
                    f"a persistent Metric saves the counts of all the ranks, but rank {rank} did "
                    "not call state_dict(): call it on every rank, and write the file on one"
                )
            time.sleep(0.005)
