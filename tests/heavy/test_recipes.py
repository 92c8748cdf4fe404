"""The manual's recipes for Transformers and MLflow, with the real tools."""

import mlflow
import numpy as np
import pytest
import seqeval.metrics
import torch
from sklearn import metrics as sk
from transformers import BertConfig, BertForTokenClassification, GPT2Config, GPT2LMHeadModel

from streamavg import Accumulator, ScoreAccumulator
from tests.heavy.support import run_recipe

BERT = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "vocab_size": 20}
BERT |= {"num_attention_heads": 1}
MODELS = {
    "tokens": lambda: BertForTokenClassification(BertConfig(**BERT, num_labels=4)),
    "tuples": lambda: BertForTokenClassification(
        BertConfig(**BERT, num_labels=4, output_hidden_states=True)
    ),
    "causal": lambda: GPT2LMHeadModel(
        GPT2Config(vocab_size=4, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
    ),
}


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Tokens, their labels with some padding, and both as a data set."""
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    tokens, labels = torch.randint(0, 4, (2, 21, 6))
    labels[torch.rand(21, 6) < 0.3] = -100
    data = [{"input_ids": x, "labels": y} for x, y in zip(tokens, labels, strict=True)]
    return tokens, labels, data


@pytest.mark.parametrize("kind", MODELS)
def test_a_trainer_evaluates_batch_by_batch(kind, rows):
    (tokens, labels, data), model = rows, MODELS[kind]()
    recipe = run_recipe("recipes.md", "Transformers", model=model, eval_dataset=data)
    with pytest.raises(IndexError):  # in its third batch
        recipe["trainer"].evaluate([*data, {"input_ids": tokens[0] + 99, "labels": labels[0]}])
    predicted = model.cpu()(tokens).logits.argmax(-1)
    if kind == "causal":
        predicted, labels = predicted[:, :-1], labels[:, 1:]
    y_true, y_pred = labels[labels != -100], predicted[labels != -100]
    for results in (recipe["results"], recipe["trainer"].evaluate()):
        assert results["eval_n"] == len(y_true)
        assert results["eval_accuracy"] == pytest.approx(sk.accuracy_score(y_true, y_pred))
        assert results["eval_f1_macro"] == pytest.approx(
            sk.f1_score(y_true, y_pred, average="macro")
        )


@pytest.mark.parametrize("kind", ["tokens", "tuples"])
def test_entity_f1_in_a_trainer(kind, rows):
    (tokens, labels, data), model = rows, MODELS[kind]()
    model.config.id2label = tags = dict(enumerate(["O", "B-PER", "I-PER", "B-LOC"]))
    results = run_recipe("recipes.md", "Transformers", 2, model=model, eval_dataset=data)["results"]
    y_true, y_pred = (
        [[tags[x] for x in row[kept].tolist()] for row, kept in zip(ids, labels >= 0, strict=True)]
        for ids in (labels, model.cpu()(tokens).logits.argmax(-1))
    )
    for average in ("micro", "macro"):
        expected = seqeval.metrics.f1_score(y_true, y_pred, average=average)
        assert results[f"eval_f1_{average}"] == pytest.approx(expected)
        assert expected > 0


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
