"""The commonest uses, each beside the library that it would replace.

A row "from empty" builds the metric, feeds it and reads it once, on both sides, inside the clock.
"""

import logging
from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np
import river.metrics
import torch
import torcheval.metrics
import torchmetrics.classification

import streamavg.river
from benchmarks.engines import dask_with_pairs
from benchmarks.harness import agree, faster, race, stream, within
from benchmarks.peers import Bincounts, feed, feed_and_get, samples
from streamavg import Accumulator, Fading, Within
from streamavg.river._label_base import LabelMetric

TITLE = "Headline figures"
IMAGENET = Path(__file__).parents[2] / "shared" / "data" / "imagenet.csv"
ORDERS = {"uniform": {}, "Zipf": {"zipf": True}, "sorted": {"ordered": True}}
MILLION = 10**6


def rows():
    logging.disable(logging.WARNING)  # torcheval's, about classes that a batch lacks
    yield from river_metrics()
    yield from one_update()
    for classes, target in ((1000, 2.5), (100_000, 1)):
        for order, shape in ORDERS.items():
            work = f"A million rows of {classes:,} classes, {order}"
            yield from large_batch(work, *stream(MILLION, classes, **shape), classes, target)
    if IMAGENET.exists():
        y, p = np.loadtxt(IMAGENET, np.int64, delimiter=",", skiprows=1, usecols=(0, 1)).T.copy()
        yield from large_batch("ImageNet's 50,000 validation predictions", y, p, 1000, 2)
    yield tensors()
    yield weights()
    yield from time_windows()
    yield dask_with_pairs()


def river_metrics():
    """Binary metrics get bools, and the others ten classes. Each run starts from empty."""
    n = 1000
    for name in streamavg.river.__all__:
        if not issubclass(getattr(streamavg.river, name), LabelMetric):
            continue  # the section on scores has these
        kinds = [getattr(module, name) for module in (streamavg.river, river.metrics)]
        makers = [partial(kind, 2) if "FBeta" in name else kind for kind in kinds]
        is_binary = issubclass(kinds[1], river.metrics.base.BinaryMetric)
        pairs = [(y == 1, p == 1) for y, p in samples(n, 2)] if is_binary else samples(n, 10)
        runs = [partial(evaluated, make, pairs) for make in makers]
        agree(*(run() for run in runs))
        ours, theirs = race(*runs, least=0.005)
        yield faster(f"`update` and `get` of `river.{name}`", ours / n, "river", theirs / n, 3)


def evaluated(make, pairs):
    metric = make()
    feed_and_get(metric, pairs)
    return metric.get()


def one_update():
    for kind in (int, str):
        pairs = [(kind(y), kind(p)) for y, p in samples(20_000, 10)]
        acc, metric = Accumulator(), river.metrics.MacroF1()
        ours, theirs = race(lambda: feed(acc, pairs), lambda: feed(metric, pairs), rounds=15)
        agree(acc.f1("macro"), metric.get())
        work = f"One `update`, {kind.__name__} labels"
        yield faster(work, ours / len(pairs), "river", theirs / len(pairs), 6)


def macro_f1(y, p, w=None, t=None, acc=None):
    acc = Accumulator() if acc is None else acc
    acc.update_many(y, p, w, t=t)
    return acc.f1("macro")


def torcheval_f1(classes):
    return torcheval.metrics.MulticlassF1Score(num_classes=classes, average="macro")


def large_batch(work, y, p, classes, target):
    """torchmetrics allocates classes² counters, so beyond 1,000 classes the peer is torcheval."""
    name, make = "torcheval", partial(torcheval_f1, classes)
    if classes <= 1000:
        kind = torchmetrics.classification.MulticlassF1Score
        name, make = "torchmetrics", partial(kind, classes, validate_args=False)
    true, pred = torch.from_numpy(y), torch.from_numpy(p)

    def peer(metric):
        metric.update(pred, true)
        return float(metric.compute())

    agree(macro_f1(y, p), peer(make()), tolerance=1e-4)  # torch's metrics are float32
    ours, theirs = race(lambda: macro_f1(y, p), lambda: peer(make()), rounds=5)
    yield faster(f"{work}, from empty, then macro-F1", ours, name, theirs, target)
    acc, metric = Accumulator(), make()
    ours, theirs = race(lambda: macro_f1(y, p, acc=acc), lambda: peer(metric), rounds=5)
    yield faster("The same, warm", ours, name, theirs, target)


def tensors():
    y, p = (torch.from_numpy(side).reshape(-1, 64) for side in stream(64_000, 10))
    batches = list(zip(y, p, strict=True))

    def ours():
        acc = Accumulator()
        for true, pred in batches:
            acc.update_many(true, pred)
        return acc.f1("macro")

    def theirs():
        metric = torcheval_f1(10)
        for true, pred in batches:
            metric.update(pred, true)
        return float(metric.compute())

    agree(ours(), theirs(), tolerance=1e-4)
    mine, others = (seconds / len(batches) for seconds in race(ours, theirs))
    return faster("A batch of 64 as tensors, 10 classes, from empty", mine, "torcheval", others, 5)


def weights():
    (y, p), w = stream(MILLION, 10), np.random.default_rng(1).random(MILLION)

    def theirs():
        counts = Bincounts(10)
        counts.update(y, p, w)
        return counts.compute()

    agree(macro_f1(y, p, w), theirs())
    mine, others = race(lambda: macro_f1(y, p, w), theirs, rounds=9)
    work = "A million weighted rows, 10 classes, from empty"
    return faster(work, mine, "three weighted `bincount`s", others, 2)


def time_windows():
    (y, p), minute = stream(MILLION, 10), timedelta(minutes=1)
    t = 1.7e9 + np.arange(MILLION) * (60 / MILLION)
    for window, w in ((Within(minute), None), (Fading(minute), 0.5 ** ((t[-1] - t) / 60))):

        def ours():
            return macro_f1(y, p, t=t, acc=Accumulator(window=window))

        agree(ours(), macro_f1(y, p, w))
        mine, base = race(ours, lambda: macro_f1(y, p), rounds=9)
        work = f"A million rows in order of time into `{type(window).__name__}`, from empty"
        yield within(work, mine, "our plain batch", base, 10)
