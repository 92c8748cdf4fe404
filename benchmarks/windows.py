"""Windows, beside river."""

from datetime import datetime, timedelta
from itertools import count, cycle, islice

import numpy as np
import river.metrics
from river import utils
from sklearn.metrics import f1_score

from benchmarks.harness import Row, agree, faster, memory_growth, race, stream, within
from benchmarks.peers import feed, samples
from streamavg import Accumulator, Fading, Last, Within

TITLE = "Windows"
MINUTE = timedelta(minutes=1)


def rows():
    yield from last()
    yield from event_time()
    yield from fading()
    yield from batches()


def last():
    pairs = samples(20_000, 10)
    acc, metric = Accumulator(window=Last(1000)), utils.Rolling(river.metrics.MacroF1, 1000)
    ours, theirs = race(lambda: feed(acc, pairs), lambda: feed(metric, pairs), rounds=9)
    agree(acc.f1("macro"), metric.get())
    n = len(pairs)
    yield faster("`Last(1000)`, one update", ours / n, "river's `Rolling`", theirs / n, 8)

    setup = (
        "import streamavg, river.metrics, river.utils\n"
        "from benchmarks.peers import feed, samples\npairs = samples(1000, 10)"
    )
    ours, theirs = (
        memory_growth(setup, f"metric = {metric}\nfor _ in range(1050): feed(metric, pairs)")
        for metric in (
            "streamavg.Accumulator(window=streamavg.Last(10**6))",
            "river.utils.Rolling(river.metrics.MacroF1, 10**6)",
        )
    )
    sizes = f"{ours:.1f} MiB", f"river's `Rolling`: {theirs:.0f} MiB"
    yield Row("`Last(1_000_000)`, full", *sizes, "", "< 24 MiB", ours < 24)


def event_time():
    def events():
        times = (datetime(2026, 1, 1) + timedelta(milliseconds=i) for i in count())
        return zip(cycle(samples(10_000, 10)), times, strict=False)

    def feed_timed(metric, source):
        for (y, p), t in source:
            metric.update(y, p, t=t)

    period, n, rounds = timedelta(seconds=50), 1000, 5
    acc = Accumulator(window=Within(period, timedelta(seconds=1)))
    metric = utils.TimeRolling(river.metrics.MacroF1, period)
    source = events()
    filling = list(islice(source, 50_000))
    parts = [list(islice(source, n)) for _ in range(rounds + 1)]
    feed_timed(acc, filling)
    feed_timed(metric, filling)
    mine, others = iter(parts), iter(parts)
    ours, theirs = race(
        lambda: feed_timed(acc, next(mine)),
        lambda: feed_timed(metric, next(others)),
        rounds=rounds,
        least=0,
    )
    agree(acc.f1("macro"), metric.get())
    work = "`Within`, one update, 50,000 events in the window"
    yield faster(work, ours / n, "river's `TimeRolling`", theirs / n, 100)

    setup = (
        "import datetime, streamavg\nfrom benchmarks.harness import stream\n"
        "acc = streamavg.Accumulator(window=streamavg.Within(datetime.timedelta(seconds=60)))\n"
        "y, p = stream(1000, 10)\nfor t in range(60): acc.update_many(y, p, t=t)"
    )
    more = memory_growth(setup, "for t in range(6000): acc.update_many(y, p, t=60 + t / 100)")
    work = "`Within`, memory that 100 times the event rate adds"
    yield Row(work, f"{more:.1f} MiB", "", "", "< 1 MiB", more < 1)


def fading():
    for classes in (10, 10_000):
        pairs = samples(50_000, classes)
        faded, plain = Accumulator(window=Fading(1000)), Accumulator()
        ours, base = race(lambda: feed(faded, pairs), lambda: feed(plain, pairs), rounds=15)
        weights = 0.5 ** (np.arange(len(pairs))[::-1] / 1000)
        agree(faded.accuracy(), np.average([y == p for y, p in pairs], weights=weights))
        work, n = f"`Fading(1000)`, one update, {classes:,} classes", len(pairs)
        yield within(work, ours / n, "our plain update", base / n, 2)


def batches():
    n = 10**6
    y, p = stream(n, 10)
    t, age = 1.7e9 + np.random.default_rng(1).random(n) * 60, np.arange(n)[::-1]
    cases = {
        "`Last(1000)`": (Last(1000), None, age < 1000),
        "`Last(1_000_000)`": (Last(n), None, None),
        "`Within` a minute, in no order of time": (Within(MINUTE), t, None),
        "`Fading(1000)`": (Fading(1000), None, 0.5 ** (age / 1000)),
        "`Fading` by a minute, in no order of time": (
            Fading(MINUTE),
            t,
            0.5 ** ((t.max() - t) / 60),
        ),
    }
    for name, (window, times, weights) in cases.items():
        acc, plain = Accumulator(window=window), Accumulator()
        ours, base = race(lambda: acc.update_many(y, p, t=times), lambda: plain.update_many(y, p))
        agree(acc.f1("macro"), f1_score(y, p, average="macro", sample_weight=weights))
        yield within(f"A million rows into {name}", ours, "our plain batch", base, 30)
