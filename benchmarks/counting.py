"""Updates and batches, beside river, numpy and scikit-learn."""

from itertools import cycle

import numpy as np
import river.metrics
from sklearn.metrics import f1_score

from benchmarks.harness import Row, agree, faster, memory_growth, race, stream, within
from benchmarks.peers import Bincounts, feed, feed_and_get, samples
from streamavg import Accumulator

TITLE = "Counting"


def rows():
    yield from single_samples()
    yield from large_batches()
    yield from small_batches()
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

    n = 200_000
    few, many = samples(n, 10), samples(n, 100_000)
    small, large = warmed(Accumulator(), 10), warmed(Accumulator(), 100_000)
    base, ours = race(lambda: feed_and_read(small, few), lambda: feed_and_read(large, many))
    agree(large.f1("macro"), large.counts().f1("macro"))
    yield within("The same, 100,000 classes", ours / n, "ours at 10", base / n, 5)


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
    y, p = (names[side].tolist() for side in stream(10**6, 10))
    acc = Accumulator()
    ours, theirs = race(
        lambda: acc.update_many(y, p), lambda: f1_score(y, p, average="macro"), rounds=2
    )
    agree(acc.f1("macro"), f1_score(y, p, average="macro"))
    yield faster("`update_many`, lists of a million strings", ours, "scikit-learn", theirs, 20)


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
