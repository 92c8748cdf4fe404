"""Ten times the work, and two threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.harness import agree, faster, race, stream, within
from streamavg import Accumulator, Grouped, merge

TITLE = "Scaling"
ABOUT_TEN = 15  # the larger job also leaves the processor's caches


def counted(y, p):
    acc = Accumulator()
    acc.update_many(y, p)
    return acc


def with_samples(n):
    y, p = stream(n, 10)
    return lambda: counted(y, p).f1("macro")


def with_classes(classes):
    y, p = stream(10 * classes, classes)
    return lambda: counted(y, p).report()


def with_groups(groups):
    y, p = stream(100 * groups, 10)
    keys = np.random.default_rng(1).integers(0, groups, len(y))
    return lambda: Grouped().update_many(keys, y, p)


def with_shards(shards):
    states = [counted(*stream(1000, 100, seed)) for seed in range(shards)]
    return lambda: merge(states)


def rows():
    for work, job, size in (
        ("samples", with_samples, 2 * 10**6),
        ("classes of 10 samples, and a report", with_classes, 10**4),
        ("groups of 100 samples", with_groups, 1000),
        ("shards, merged", with_shards, 1000),
    ):
        base, ours = race(job(size), job(10 * size))
        yield within(f"{10 * size:,} {work}", ours, "a tenth of them", base, ABOUT_TEN)

    yield two_threads(10**6, 16)


def two_threads(n, count):
    batches = [stream(n, 10, seed) for seed in range(count)]
    one, two = Accumulator(), Accumulator()
    with ThreadPoolExecutor(1) as single, ThreadPoolExecutor(2) as double:
        base, ours = race(
            lambda: list(single.map(one.update_many, *zip(*batches, strict=True))),
            lambda: list(double.map(two.update_many, *zip(*batches, strict=True))),
            rounds=15,
        )
    agree(one.f1("macro"), two.f1("macro"))
    work = f"Two threads, one accumulator, {count} batches of {n:,} rows"
    return faster(work, ours, "one thread", base, 1.6)
