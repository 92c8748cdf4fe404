"""The manual's Lightning module, in real runs."""

import os
import pickle

import lightning as L
import pytest
import torch
from sklearn import metrics as sk
from torch.utils.data import DataLoader, TensorDataset
from torchmetrics import MetricCollection, classification

from streamavg.torchmetrics import Metric
from tests.heavy.support import join_ranks, run_recipe

RANDOM = torch.Generator().manual_seed(0)
Y = torch.randint(0, 3, (90,), generator=RANDOM)
X = torch.randn(90, 3, generator=RANDOM) + torch.eye(3)[Y]
LOADER = DataLoader(TensorDataset(X, Y), batch_size=16)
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
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = L.Trainer(
        accelerator="cpu", max_epochs=epochs, default_root_dir=folder, **quiet, **options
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
    _, module = fit(folder, 2, strategy="ddp", devices=2, enable_checkpointing=False)
    synced, alone = Metric("n", dist_sync_on_step=True), Metric("n", sync_on_compute=False)
    rows = Y[: 5 * rank]  # the first rank sees nothing
    values = synced(rows, rows), synced.compute(), alone(rows, rows), alone.compute()
    seen = module.epochs, [value.item() for value in values], synced.accumulator.n
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(seen))


def test_two_ranks_log_the_value_of_one_process(tmp_path):
    torch.multiprocessing.spawn(work, (tmp_path,), 2)
    for rank in range(2):
        epochs, values, own = pickle.loads((tmp_path / f"{rank}.pickle").read_bytes())
        check_epochs(epochs, 2)
        assert (values, own) == ([5, 5, 5 * rank, 5 * rank], 5 * rank)
