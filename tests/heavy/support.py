"""Running the manual's `py` blocks, and ranks on loopback."""

import os
import re
import sys
from datetime import timedelta
from pathlib import Path

import torch.distributed as dist

DOCS = Path(__file__).parents[2] / "docs"


def section(page, heading):
    return (DOCS / page).read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]


def run_recipe(page, heading, blocks=1, **names):
    """Run a section's first `py` blocks, given the names that they take for granted."""
    found = re.findall(r"^```py\n(.*?)^```", section(page, heading), re.MULTILINE | re.DOTALL)
    code = "\n".join(found[:blocks])
    names["__name__"] = __name__
    exec(compile(code, page, "exec"), names)
    return names


def join_ranks(folder, rank, world_size):
    """The ranks meet through a file, since the default store listens on every interface."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    store, patience = (folder / "store").as_uri(), timedelta(seconds=120)
    dist.init_process_group("gloo", store, patience, world_size, rank)
