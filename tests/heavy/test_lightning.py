"""The manual's Lightning module, in real runs."""

import os
import pickle
from unittest.mock import patch

import lightning as L
import pytest
import torch
from sklearn import metrics as sk
from torch.utils.data import DataLoader, TensorDataset
from torchmetrics import MetricCollection, classification

from streamavg.torchmetrics import Metric, _distributed
from tests.heavy.support import join_ranks, run_recipe

RANDOM = torch.Generator().manual_seed(0)
Y = torch.randint(0, 3, (90,), generator=RANDOM)
X = torch.randn(90, 3, generator=RANDOM) + torch.eye(3)[Y]
LOADER = DataLoader(TensorDataset(X, Y), batch_size=16)
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
Classifier = run_recipe("recipes.md", "Lightning")["Classifier"]


def expected(net):
    scores = net(X).softmax(1).detach()
    return {
        "val/f1": sk.f1_score(Y, scores.argmax(1), average="macro"),
        "val/auc": sk.roc_auc_score(Y, scores, multi_class="ovr"),
    }


class Watched(Classifier):
    """The recipe with more to check: other metrics beside ours, and a record of each epoch."""

    def __init__(self):
        torch.manual_seed(0)
        super().__init__(torch.nn.Linear(3, 3))
        self.scores.add_metrics(
            {
                "n": Metric("n"),
                "their_f1": classification.MulticlassF1Score(3),
                "their_recall": classification.MulticlassRecall(3),
            }
        )
        self.by_step, self.lifetime = Metric("n"), MetricCollection(Metric("n"))
        self.lifetime.persistent(True)
        self.epochs, self.steps = [], []

    def training_step(self, batch):
        x, y = batch
        self.by_step(self.net(x), y)
        self.log("train/n", self.by_step, on_step=True, on_epoch=True)
        self.lifetime.update(self.net(x), y)
        return super().training_step(batch)

    def on_train_batch_end(self, *_):
        self.steps.append(self.trainer.callback_metrics["train/n_step"].item())

    def on_train_epoch_end(self):
        logged = {name: value.item() for name, value in self.trainer.callback_metrics.items()}
        self.epochs.append((logged, expected(self.net)))


def fit(folder, epochs, resume=None, **options):
    trainer = L.Trainer(
        accelerator="cpu", max_epochs=epochs, default_root_dir=folder, **QUIET, **options
    )
    trainer.fit(module := Watched(), LOADER, LOADER, ckpt_path=resume)
    return trainer, module


def check_epochs(epochs, count):
    assert len(epochs) == count
    for logged, reference in epochs:
        assert {name: logged[name] for name in reference} == pytest.approx(reference)
        assert logged["val/their_f1"] == pytest.approx(logged["val/f1"])
        assert logged["val/n"] == logged["train/n_epoch"] == 90  # each epoch starts from nothing


def test_it_logs_by_epoch_resets_and_survives_a_checkpoint(tmp_path):
    trainer, module = fit(tmp_path, 2)
    check_epochs(module.epochs, 2)
    assert module.epochs[0][1] != module.epochs[1][1]
    assert module.steps == [16, 16, 16, 16, 16, 10] * 2
    assert ["their_f1", "their_recall"] in module.scores.compute_groups.values()
    _, resumed = fit(tmp_path, 3, resume=trainer.checkpoint_callback.best_model_path)
    check_epochs(resumed.epochs, 1)
    assert resumed.lifetime.compute() == {"Metric": 270}


def work(rank, folder):
    # These tell Lightning that the ranks are started already. It then leaves the port unused.
    os.environ.update(LOCAL_RANK=str(rank), MASTER_ADDR="127.0.0.1", MASTER_PORT="0")
    join_ranks(folder, rank, 2)
    trainer, module = fit(folder, 2, strategy="ddp", devices=2)
    saved = trainer.checkpoint_callback.best_model_path
    _, resumed = fit(folder, 3, saved, strategy="ddp", devices=2)
    assert resumed.lifetime.compute() == {"Metric": 270}
    synced, alone = Metric("n", dist_sync_on_step=True), Metric("n", sync_on_compute=False)
    rows = Y[: 5 * rank]  # the first rank sees nothing
    values = synced(rows, rows), synced.compute(), alone(rows, rows), alone.compute()
    seen = module.epochs, [value.item() for value in values], synced.accumulator.n
    seen += (five_rows(folder), *checkpoints(folder, rank))
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(seen))


def five_rows(folder):
    """The recipe as printed. Lightning repeats the first row, which is the one mistake."""
    y, predicted = torch.tensor([[0, 0, 0, 1, 1], [1, 0, 0, 1, 1]])
    net = torch.nn.Linear(2, 2, bias=False)
    torch.nn.init.eye_(net.weight)
    trainer = L.Trainer(
        accelerator="cpu", default_root_dir=folder, strategy="ddp", devices=2, **QUIET
    )
    loader = DataLoader(TensorDataset(torch.eye(2)[predicted], y), batch_size=2)
    return trainer.validate(Classifier(net), loader, verbose=False)[0]["val/f1"]


def checkpoints(folder, rank):
    """What a resumed metric reads, and what a rank hears that saves alone."""
    metric, resumed = (Metric(["n", "top_2_accuracy"]) for _ in range(2))
    metric.persistent(True)
    metric.update(X[rank:61:2], Y[rank:61:2])
    refusal = None
    if rank == 0:
        with patch.object(_distributed, "_PATIENCE", 0), pytest.raises(RuntimeError) as caught:
            metric.state_dict()
        refusal = str(caught.value)
    torch.distributed.barrier()
    saved = metric.state_dict()
    if rank == 0:
        torch.save(saved, folder / "metric.pt")
    torch.distributed.barrier()
    resumed.load_state_dict(torch.load(folder / "metric.pt"))
    resumed = resumed.clone()
    resumed.update(X[61 + rank :: 2], Y[61 + rank :: 2])
    return {name: value.item() for name, value in resumed.compute().items()}, refusal


def test_two_ranks_give_the_value_of_one_process(tmp_path):
    torch.multiprocessing.spawn(work, (tmp_path,), 2)
    for rank in range(2):
        seen = pickle.loads((tmp_path / f"{rank}.pickle").read_bytes())
        epochs, values, own, uneven, resumed, refusal = seen
        check_epochs(epochs, 2)
        assert (values, own) == ([5, 5, 5 * rank, 5 * rank], 5 * rank)
        assert uneven == pytest.approx(0.8)
        top = sk.top_k_accuracy_score(Y, X, k=2)
        assert resumed == pytest.approx({"n": 90, "top_2_accuracy": top})
        assert rank or "call it on every rank" in refusal
