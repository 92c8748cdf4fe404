import pickle
from datetime import timedelta

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, TensorDataset

from streamavg import (
    Accumulator,
    Comparison,
    EntityAccumulator,
    Grouped,
    Last,
    ScoreAccumulator,
    Within,
    dumps,
)
from streamavg.engines.torch import all_merge
from tests.engine_cases import engines_imported_by, run_python
from tests.heavy.support import join_ranks, run_recipe

WORLD = 3
Y_TRUE, Y_PRED, KEYS = np.random.default_rng(0).integers(0, 9, (3, 1001))
WEIGHTS = np.random.default_rng(1).random(1001)
SHARES = [slice(0, 700), slice(700, None), slice(0, 0)]  # the last rank sees nothing


def plain(rows):
    acc = Accumulator()
    acc.update_many(*(torch.tensor(column[rows]) for column in (Y_TRUE, Y_PRED, WEIGHTS)))
    return acc


def grouped(rows):
    groups = Grouped(Accumulator(window=Within(timedelta(seconds=600))))
    groups.update_many(KEYS[rows], Y_TRUE[rows], Y_PRED[rows], t=np.arange(1001)[rows])
    return groups


def scored(rows):
    acc = ScoreAccumulator(max_bins=256)
    acc.update_many(Y_TRUE[rows] % 2, WEIGHTS[rows])
    return acc


def compared(rows):
    models = Comparison()
    models.update_many(Y_TRUE[rows], Y_PRED[rows], KEYS[rows])
    return models


def by_unit(rows):
    acc = Accumulator(units=True, background=0)
    acc.update_many(Y_TRUE[rows], Y_PRED[rows], unit=np.arange(1001)[rows] // 9)
    return acc


def tagged(rows):
    acc = EntityAccumulator(tags=["O", "B-PER", "I-PER"])
    acc.update_many(*(np.stack([side, KEYS], axis=1)[rows] % 3 for side in (Y_TRUE, Y_PRED)))
    return acc


def with_unknown_cells(rows):
    acc = Accumulator(multilabel=True, ignore=-1)
    acc.update_many(np.stack([Y_TRUE, KEYS], axis=1)[rows] % 3 - 1, np.eye(2)[Y_PRED[rows] % 2])
    return acc


KINDS = [grouped, scored, compared, by_unit, tagged, with_unknown_cells]


def the_manuals_recipe(rank):
    """Its total, and what the model makes of all the rows. Only rank 0 has a second batch."""
    torch.manual_seed(0)
    x, y = torch.randn(256 * WORLD + 1, 4), torch.randint(0, 3, (256 * WORLD + 1,))
    net = torch.nn.Sequential(torch.nn.BatchNorm1d(4), torch.nn.Linear(4, 3))
    model = torch.nn.parallel.DistributedDataParallel(net)
    model(x + 10 * rank).sum().backward()  # which leaves each rank its own running means
    names = {"torch": torch, "Accumulator": Accumulator, "DataLoader": DataLoader, "model": model}
    names |= {"data": TensorDataset(x, y), "rank": rank, "world_size": WORLD}
    return run_recipe("merging.md", "PyTorch", **names)["total"], counted(y, net(x).argmax(1))


def counted(y_true, y_pred, **settings):
    acc = Accumulator(**settings)
    acc.update_many(y_true, y_pred)
    return acc


def outcome(state, group=None):
    try:
        return dumps(all_merge(state, group))
    except ValueError as error:
        return f"refused: {error}"


def work(rank, folder, imagenet):
    """Every scene in turn, so that one that left a rank behind would spoil the next."""
    join_ranks(folder, rank, WORLD)
    mine, odd = plain(SHARES[rank]), rank == 1
    merged = all_merge(mine)
    seen = {
        "not a state": outcome("text" if odd else mine),
        "no pickle": outcome(counted([lambda: 0], [0]) if odd else mine),
        "window": outcome(Accumulator(window=Last(3)) if odd else mine),
        "settings": outcome(Accumulator(confusion=False) if odd else mine),
        "twins": outcome(counted(["1"], ["1"]) if odd else mine),
        "twice": [outcome(mine), outcome(mine)],
        "again": outcome(merged),
        "after a reset": (merged.reset(), merged.__iadd__(mine), outcome(merged))[-1],
        "own": dumps(mine),
        "kinds": [outcome(kind(SHARES[rank])) for kind in KINDS],
        "recipe": the_manuals_recipe(rank),
        "subgroup": outcome(mine, dist.new_group([1, 2])),
    }
    pair = dist.new_group([0, 1])
    if rank < 2:
        seen["unpadded"] = all_merge(counted([1, 0, 1][rank::2], [0, 0, 1][rank::2]), pair)
    halves, across = all_merge(mine, pair) if rank < 2 else mine, dist.new_group([1, 2])
    if rank:
        seen["in two steps"] = outcome(halves, across)
    if imagenet.exists():
        seen["imagenet"] = outcome(counted(*np.array_split(read(imagenet), WORLD)[rank].T))
    dist.barrier()
    dist.destroy_process_group()
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(seen))


def read(path):
    return np.loadtxt(path, int, delimiter=",", skiprows=1)


@pytest.fixture(scope="module")
def ranks(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("ranks")
    imagenet = pytestconfig.rootpath.parent / "shared" / "data" / "imagenet.csv"
    torch.multiprocessing.spawn(work, (folder, imagenet), WORLD)
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(WORLD)]


def test_every_rank_gets_the_bytes_of_one_process_twice(ranks):
    for seen, share in zip(ranks, SHARES, strict=True):
        assert seen["twice"] == [dumps(plain(slice(None)))] * 2
        assert seen["after a reset"] == dumps(plain(slice(None)))
        assert seen["own"] == dumps(plain(share))
        assert seen["kinds"] == [dumps(kind(slice(None))) for kind in KINDS]


def test_the_manuals_recipe_with_batch_norm_and_uneven_shards(ranks):
    _, alone = ranks[0]["recipe"]
    assert [seen["recipe"][0] for seen in ranks] == [alone] * WORLD


def test_imagenet(ranks, data):
    whole = dumps(counted(*read(data / "imagenet.csv").T))
    assert [seen["imagenet"] for seen in ranks] == [whole] * WORLD


def test_an_uneven_split_is_not_padded(ranks):
    assert [seen["unpadded"].accuracy() for seen in ranks[:2]] == [2 / 3] * 2


def test_a_subgroup(ranks):
    assert ranks[2]["in two steps"] == dumps(plain(slice(None)))
    assert "rank 0 is not in this group" in ranks[0]["subgroup"]
    assert ranks[1]["subgroup"] == ranks[2]["subgroup"] == dumps(plain(SHARES[1]))


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        ("not a state", "rank 1 could not send its state: all_merge takes"),
        ("no pickle", "rank 1 could not send its state"),
        ("window", "cannot merge"),
        ("settings", "confusion=False"),
        ("again", "rank 0 would count twice"),
        ("twins", "the text '1' and the number 1"),
    ],
)
def test_one_ranks_fault_is_raised_on_all(ranks, scene, words):
    for seen in ranks:
        assert seen[scene].startswith("refused")
        assert words in seen[scene]


def test_a_lone_process_gets_a_copy(monkeypatch):
    acc = plain(slice(None))
    monkeypatch.delenv("WORLD_SIZE", raising=False)
    assert all_merge(acc) == acc
    assert all_merge(acc) is not acc
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(RuntimeError, match="init_process_group"):
        all_merge(acc)


def test_it_imports_no_other_engine():
    assert engines_imported_by("torch") == {"torch"}


def test_the_example():
    printed = run_python("examples/torch_distributed.py")
    assert "rank 0 counted 501\n1,001 rows, the same state as one process: True" in printed
