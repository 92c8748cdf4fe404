"""The manual's recipes for Transformers and MLflow, with the real tools."""

import mlflow
import numpy as np
import pytest
import torch
from sklearn import metrics as sk
from transformers import BertConfig, BertForTokenClassification

from streamavg import Accumulator, ScoreAccumulator
from tests.heavy.support import run_recipe


def test_a_trainer_evaluates_batch_by_batch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    size = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "vocab_size": 20}
    model = BertForTokenClassification(BertConfig(**size, num_attention_heads=1, num_labels=4))
    tokens, labels = torch.randint(0, 20, (21, 6)), torch.randint(0, 4, (21, 6))
    labels[torch.rand(21, 6) < 0.3] = -100
    data = [{"input_ids": x, "labels": y} for x, y in zip(tokens, labels, strict=True)]
    recipe = run_recipe("recipes.md", "Transformers", model=model, eval_dataset=data)
    y_true = labels[labels != -100]
    y_pred = model.cpu()(tokens).logits.argmax(-1)[labels != -100]
    for results in (recipe["results"], recipe["trainer"].evaluate()):
        assert results["eval_n"] == len(y_true)
        assert results["eval_accuracy"] == pytest.approx(sk.accuracy_score(y_true, y_pred))
        assert results["eval_f1_macro"] == pytest.approx(
            sk.f1_score(y_true, y_pred, average="macro")
        )


@pytest.mark.parametrize("kind", [Accumulator, ScoreAccumulator])
def test_mlflow_keeps_every_metric(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    rng, acc = np.random.default_rng(0), kind()
    y_true, scores = rng.integers(0, 3, 50), rng.dirichlet([1, 1, 1], 50)
    acc.update_many(y_true, scores if kind is ScoreAccumulator else scores.argmax(1))
    run_recipe("recipes.md", "MLflow", acc=acc, epoch=3)
    logged = mlflow.last_active_run().data.metrics
    assert logged == acc.metrics(prefix="val/")
    assert logged["val/mcc"] == pytest.approx(sk.matthews_corrcoef(y_true, scores.argmax(1)))
    assert ("val/log_loss" in logged) == (kind is ScoreAccumulator)
