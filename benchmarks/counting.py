"""Updates and batches, beside river, numpy, scikit-learn and the metrics of PyTorch."""

import logging
from functools import partial
from itertools import cycle

import numpy as np
import river.metrics
import torch
import torcheval.metrics
from sklearn.metrics import cohen_kappa_score, f1_score
from torchmetrics.classification import MultilabelF1Score

from benchmarks.harness import Row, agree, faster, memory_growth, race, stream, within
from benchmarks.peers import Bincounts, feed, feed_and_get, samples
from streamavg import Accumulator

TITLE = "Counting"


def rows():
    yield from single_samples()
    yield two_names()
    yield from large_batches()
    yield from small_batches()
    yield from small_tensors()
    yield from multilabel_samples()
    yield from reads()
    yield from memory()


def feed_and_read(acc, pairs):
    for y, p in pairs:
        acc.update(y, p)
        acc.f1("macro")


def warmed(metric, classes):
    """A metric that has met every class."""
    feed(metric, [(label, label) for label in range(classes)])
    return metric


def single_samples():
    for classes, n, target in ((10, 2000, 30), (1000, 300, 1000)):
        pairs = samples(n, classes)
        acc, metric = warmed(Accumulator(), classes), warmed(river.metrics.MacroF1(), classes)
        feed_and_read(acc, pairs)
        feed_and_get(metric, pairs)
        agree(acc.f1("macro"), metric.get())
        ours, theirs = race(
            lambda: feed_and_read(acc, pairs), lambda: feed_and_get(metric, pairs), rounds=9
        )
        work = f"`update`, then macro-F1, {classes:,} classes"
        yield faster(work, ours / n, "river", theirs / n, target)

    n = 100_000
    few, many = samples(n, 10), samples(n, 100_000)
    small, large = warmed(Accumulator(), 10), warmed(Accumulator(), 100_000)
    base, ours = race(lambda: feed_and_read(small, few), lambda: feed_and_read(large, many))
    agree(large.f1("macro"), large.counts().f1("macro"))
    yield within("The same, 100,000 classes", ours / n, "ours at 10", base / n, 5)


def two_names():
    pairs, names = samples(2000, 10), ["accuracy", "f1_macro"]

    def ours():
        acc = Accumulator()
        for y, p in pairs:
            acc.update(y, p)
            values = acc.metrics(names)
        return list(values.values())

    def theirs():
        both = river.metrics.Accuracy() + river.metrics.MacroF1()
        feed_and_get(both, pairs)
        return both.get()

    agree(ours(), theirs())
    mine, others = (seconds / len(pairs) for seconds in race(ours, theirs))
    return faster("`update`, then `metrics` of two names", mine, "river", others, 5)


def large_batches():
    for classes, target in ((10, 3), (1000, 2)):
        y, p = stream(10**6, classes)
        acc, lean, numpy = Accumulator(), Accumulator(confusion=False), Bincounts(classes)
        ours, counted = race(lambda: acc.update_many(y, p), lambda: numpy.update(y, p), rounds=15)
        work = f"`update_many`, a million int64 rows, {classes:,} classes, warm"
        yield faster(work, ours, "three `bincount`s", counted, target)
        if classes == 10:
            (theirs,) = race(lambda: f1_score(y, p, average="macro"), rounds=3)
            yield faster("The same", ours, "scikit-learn", theirs, 50)
        ours, read = race(lambda: lean.update_many(y, p), lambda: (y.sum(), p.sum()), rounds=15)
        agree(acc.f1("macro"), lean.f1("macro"), numpy.compute(), f1_score(y, p, average="macro"))
        yield within("The same, `confusion=False`", ours, "`np.sum` of both", read, 2.5)

    names = np.array([f"class {i}" for i in range(10)])
    y, p = (names[side].tolist() for side in stream(10**5, 10))
    acc = Accumulator()
    ours, theirs = race(
        lambda: acc.update_many(y, p), lambda: f1_score(y, p, average="macro"), rounds=2
    )
    agree(acc.f1("macro"), f1_score(y, p, average="macro"))
    yield faster("`update_many`, lists of 100,000 strings", ours, "scikit-learn", theirs, 20)


def small_batches():
    for classes in (10, 1000):
        y, p = stream(64_000, classes)
        batches = list(zip(y.reshape(-1, 64), p.reshape(-1, 64), strict=True))
        acc, numpy = Accumulator(), Bincounts(classes)
        for batch in batches:
            acc.update_many(*batch)
            numpy.update(*batch)
        agree(acc.f1("macro"), numpy.compute())
        turn = cycle(batches)
        ours, theirs = race(
            lambda: acc.update_many(*next(turn)), lambda: numpy.update(*next(turn)), rounds=15
        )
        work = f"`update_many`, 64 rows, {classes:,} classes"
        yield faster(work, ours, "three `bincount`s", theirs, 1.5)


def beside_torch(work, batches, settings, threshold, name, make, target):
    """From an empty state through one macro-F1."""

    def ours():
        acc = Accumulator(**settings)
        for truth, scores in batches:
            acc.update_scores(truth, scores, threshold=threshold)
        return acc.f1("macro")

    def theirs():
        metric = make()
        for truth, scores in batches:
            metric.update(scores, truth)
        return float(metric.compute())

    agree(ours(), theirs(), tolerance=1e-4)
    mine, others = (seconds / len(batches) for seconds in race(ours, theirs))
    return faster(f"`update_scores`, tensors of {work}", mine, name, others, target)


def small_tensors():
    logging.disable(logging.WARNING)  # torcheval's, about classes that a batch lacks
    torch.manual_seed(0)
    batches = [(torch.randint(10, (32,)), torch.randn(32, 10)) for _ in range(200)]
    make = partial(torcheval.metrics.MulticlassF1Score, num_classes=10, average="macro")
    yield beside_torch("32 × 10 logits", batches, {}, None, "torcheval", make, 5)
    batches = [(torch.randint(2, (32, 14)), torch.rand(32, 14)) for _ in range(200)]
    make, settings = partial(MultilabelF1Score, 14, validate_args=False), {"multilabel": True}
    yield beside_torch("32 × 14, multilabel", batches, settings, 0.5, "torchmetrics", make, 4)


def multilabel_samples():
    marks = np.random.default_rng(0).random((500, 2, 14)) < 0.3
    pairs = [[dict(enumerate(side)) for side in sample] for sample in marks.tolist()]
    acc = Accumulator(multilabel=True)
    metric = river.metrics.multioutput.MacroAverage(river.metrics.F1())
    ours, theirs = race(lambda: feed(acc, pairs), lambda: feed(metric, pairs))
    agree(acc.f1("macro"), metric.get())
    work, n = "One multilabel `update`, dicts of 14 bools", len(pairs)
    yield faster(work, ours / n, "river", theirs / n, 2)


def reads():
    y, p = stream(100_000, 5)

    def counted(**settings):
        acc = Accumulator(**settings)
        acc.update_many(y, p)
        return acc

    for work, ours, theirs in (
        (
            "quadratic kappa",
            lambda: counted().kappa(weights="quadratic"),
            lambda: cohen_kappa_score(y, p, weights="quadratic"),
        ),
        (
            "micro-F1 with a background",
            lambda: counted(background=0).f1("micro"),
            lambda: f1_score(y, p, labels=range(1, 5), average="micro"),
        ),
    ):
        agree(ours(), theirs())
        mine, others = race(ours, theirs, rounds=3)
        yield faster(f"100,000 rows, then {work}", mine, "scikit-learn", others, 2)


def memory():
    setup = "import streamavg\nfrom benchmarks.harness import stream\ny, p = stream(10**6, {})\n"
    start = "acc = streamavg.Accumulator()\nacc.update_many(y, p)\nacc.update_many(y, p)"
    more = memory_growth(setup.format(10) + start, "for _ in range(100): acc.update_many(y, p)")
    work = "Memory that 100 million more samples add"
    yield Row(work, f"{more:.1f} MiB", "", "", "< 1 MiB", more < 1)
    size = memory_growth(
        setup.format(100_000), "acc = streamavg.Accumulator(confusion=False)\nacc.update_many(y, p)"
    )
    work = "Memory at 100,000 classes, `confusion=False`"
    yield Row(work, f"{size:.1f} MiB", "", "", "< 40 MiB", size < 40)
