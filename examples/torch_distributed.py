"""Evaluate a model on two processes, with an uneven split.

Needs `pip install ".[torch,river]"`.
"""

import os
import sys
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, TensorDataset

from streamavg import Accumulator
from streamavg.engines.torch import all_merge

WORLD = 2


def train():
    """A linear model of image segments, the 1,001 rows held out, and the classes' names."""
    from river import datasets  # here, since each rank imports this file

    rows = list(datasets.ImageSegments())
    names = sorted({name for _, name in rows})
    x = torch.tensor([list(features.values()) for features, _ in rows])
    x, y = (x - x.mean(0)) / x.std(0), torch.tensor([names.index(name) for _, name in rows])
    torch.manual_seed(0)
    model = torch.nn.Linear(x.shape[1], len(names))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(100):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x[1001:]), y[1001:]).backward()
        optimizer.step()
    return model, TensorDataset(x[:1001], y[:1001]), names


@torch.no_grad()
def evaluate(model, data, names, rows):
    acc = Accumulator()
    for x, y in DataLoader(data, batch_size=64, sampler=rows):
        acc.update_scores([names[i] for i in y], model(x), classes=names)
    return acc


def work(rank, store, model, data, names):
    # On a real cluster, under torchrun: dist.init_process_group(); rank = dist.get_rank()
    dist.init_process_group("gloo", init_method=store, rank=rank, world_size=WORLD)
    # DistributedSampler would repeat a row to make the ranks even.
    mine = evaluate(model, data, names, range(rank, len(data), dist.get_world_size()))
    total = all_merge(mine)
    dist.destroy_process_group()
    if rank == 0:
        alone = evaluate(model, data, names, range(len(data)))
        print(total.report())
        print(f"rank 0 counted {mine.n:,}")
        print(f"{total.n:,} rows, the same state as one process: {total == alone}")


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(work, (Path(folder, "store").as_uri(), *train()), WORLD)
