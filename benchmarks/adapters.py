"""The torchmetrics adapter in a validation loop, and river's metrics read at every sample."""

import numpy as np
import river.metrics
import torch
from torcheval import metrics as torcheval
from torchmetrics import classification

import streamavg.river
from benchmarks.harness import agree, faster, race
from streamavg import Accumulator, ScoreAccumulator
from streamavg.torchmetrics import Metric

TITLE = "Adapters"


def batches(count, rows, width, multilabel=False):
    """Logits and truths of a model that is right more often than not."""
    random = torch.Generator().manual_seed(0)
    if multilabel:
        marks = target = (torch.rand(count, rows, width, generator=random) < 0.3).long()
    else:
        target = torch.randint(width, (count, rows), generator=random)
        marks = torch.nn.functional.one_hot(target, width)
    return torch.randn(count, rows, width, generator=random) + 2 * marks - 1, target


def epoch(work, preds, target, ours, peers, goal, call="update"):
    """From a new metric through one `compute`, beside the fastest of the peers."""
    pairs = list(zip(preds, target, strict=True))

    def run(make):
        metric = make()
        count = getattr(metric, call)
        for pair in pairs:
            count(*pair)
        return float(metric.compute())

    makers = [ours, *peers.values()]
    agree(*map(run, makers), tolerance=1e-4)
    mine, *theirs = race(*(lambda make=make: run(make) for make in makers), rounds=3, least=0)
    time, name = min(zip(theirs, peers, strict=True))
    shape = " × ".join(f"{size:,}" for size in preds.shape[1:])
    return faster(f"`Metric`: {work}, {len(pairs):,} batches of {shape}", mine, name, time, goal)


def in_torch():
    torch.set_num_threads(1)
    logits, target = batches(1000, 32, 10)
    quick = {"validate_args": False}
    peers = {
        "torchmetrics": lambda: classification.MulticlassF1Score(10, **quick),
        "torcheval": lambda: torcheval.MulticlassF1Score(num_classes=10, average="macro"),
    }
    yield epoch("macro-F1 of logits", logits, target, lambda: Metric("f1_macro"), peers, 3)
    del peers["torcheval"]  # which gives no value for each batch
    work, few = "the same by `forward`", (logits[:300], target[:300])
    yield epoch(work, *few, lambda: Metric("f1_macro"), peers, 2, "__call__")
    peers = {"torcheval": lambda: torcheval.MulticlassAUROC(num_classes=10)}
    yield epoch("ROC AUC", logits.softmax(2), target, lambda: Metric("roc_auc_macro"), peers, 1.5)
    peers = {"torchmetrics": lambda: classification.MulticlassAUROC(10, **quick)}
    work = "ROC AUC of logits"
    yield epoch(work, logits, target, lambda: Metric("roc_auc_macro", logits=True), peers, 2)

    peers = {"torcheval": lambda: torcheval.MulticlassAccuracy(k=5)}
    work = "top-5 accuracy"
    yield epoch(work, *batches(100, 256, 1000), lambda: Metric("top_5_accuracy"), peers, 3)

    logits, target = batches(1000, 32, 14, multilabel=True)
    scores, labels = logits.sigmoid(), Accumulator(multilabel=True)
    peers = {"torchmetrics": lambda: classification.MultilabelF1Score(14, **quick)}
    yield epoch("multilabel F1", scores, target, lambda: Metric("f1_macro", labels), peers, 4)
    peers = {
        "torchmetrics": lambda: classification.MultilabelAveragePrecision(14, **quick),
        "torcheval": lambda: torcheval.MultilabelAUPRC(num_labels=14),
    }
    work, kept = "multilabel average precision", ScoreAccumulator(multilabel=True)
    yield epoch(work, scores, target, lambda: Metric("average_precision_macro", kept), peers, 2)


def at_every_sample(name, n, **options):
    """A new metric is updated and read `n` times, with the dicts that river's models give."""
    rng = np.random.default_rng(0)
    truths = rng.random(n) < 0.3
    scores = 1 / (1 + np.exp(1 - rng.normal(2 * truths)))
    pairs = [
        (y, {False: 1 - p, True: p}) for y, p in zip(truths.tolist(), scores.tolist(), strict=True)
    ]

    def run(library):
        metric = getattr(library, name)(**options)
        for y, p in pairs:
            metric.update(y, p)
            value = metric.get()
        return value

    # river's average precision is a little higher by its definition.
    agree(run(streamavg.river), run(river.metrics), tolerance=0.03 if "PRAUC" in name else 1e-9)
    ours, theirs = race(lambda: run(streamavg.river), lambda: run(river.metrics), rounds=3)
    work = f"river's `{name}({', '.join(map(str, options.values()))})`, `update` and `get`"
    return faster(work, ours / n, "river", theirs / n, 2)


def rows():
    yield from in_torch()
    yield at_every_sample("LogLoss", 50_000)
    yield at_every_sample("RollingPRAUC", 10_000, window_size=1000)
