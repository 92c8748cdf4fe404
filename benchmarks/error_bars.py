"""What units, intervals, comparisons and alarms cost. The simulations show that they are right."""

import itertools
import tracemalloc

import numpy as np
import pyarrow as pa
import rapidstats
from river import metrics
from sklearn.metrics import f1_score

from benchmarks.harness import Row, agree, duration, faster, race, stream, within
from streamavg import Accumulator, Comparison, Grouped, Monitor, ScoreAccumulator

TITLE = "Error bars, comparisons and alarms"
N = 1_000_000
TIMED, RESAMPLES = 5, 1000  # a bootstrap's time is scaled up from a few of its resamples


def filled(state, *batch, **named):
    state.update_many(*batch, **named)
    return state


def with_units(y_true, scores):
    numbers = np.random.default_rng(1).integers(50_000, size=N)
    texts = pa.array(np.char.add("user-", numbers.astype(str)))
    for kind, template, batch, most in (
        ("labels", Accumulator, stream(N, 10), 4),
        ("scores", ScoreAccumulator, (y_true, scores), 3),
    ):
        plain, *times = race(
            lambda: filled(template(), *batch),
            lambda: filled(template(units=True), *batch, unit=numbers),
            lambda: filled(template(units=True), *batch, unit=texts),
            rounds=3,
        )
        yield within(f"A million {kind}, integer ids", times[0], "no units", plain, most)
        row = within(f"A million {kind}, Arrow text ids", times[1], "no units", plain, most)
        yield row._replace(target="none", met=True)


def beside_bootstraps(y_true, scores):
    def ours(units):
        return filled(ScoreAccumulator(units=units), y_true, scores).interval("roc_auc_binary")

    def peer():
        return rapidstats.Bootstrap(TIMED, seed=0).roc_auc(y_true.astype(bool), scores)

    agree(ours(True).value, ours(False).value, peer()[1], tolerance=2e-3)
    theirs, *times = race(peer, lambda: ours(True), lambda: ours(False), rounds=2)
    name = f"rapidstats, {RESAMPLES:,} resamples (from {TIMED})"
    for units, time in zip(("units", "no units"), times, strict=True):
        work = f"A million scores counted, and ROC AUC's interval; {units}"
        yield faster(work, time, name, theirs * RESAMPLES / TIMED, 500)
    tracemalloc.start()
    acc = filled(ScoreAccumulator(units=True), y_true, scores)
    acc.interval("roc_auc_binary")
    held, peak = np.divide(tracemalloc.get_traced_memory(), 2**20)
    tracemalloc.stop()
    for when, size in (("that the state holds", held), ("at the interval's peak", peak)):
        yield Row(
            f"The memory {when}, with units", f"{size:.0f} MiB", "", "", "< 24 MiB", size < 24
        )

    true, pred = stream(10_000, 20)
    draws = np.random.default_rng(0).integers(10_000, size=(TIMED, 10_000))
    [theirs] = race(lambda: [f1_score(true[x], pred[x], average="macro") for x in draws], rounds=2)
    name = f"scikit-learn, {RESAMPLES:,} resamples (from {TIMED})"
    for metric, units in (("f1_macro", True), ("f1_macro", False), ("jaccard_macro", False)):
        [time] = race(lambda: filled(Accumulator(units=units), true, pred).interval(metric))
        work = (
            f"10,000 labels counted, and the interval of `{metric}`; {'' if units else 'no '}units"
        )
        yield faster(work, time, name, theirs * RESAMPLES / TIMED, 20)


def two_models(n, classes):
    """The usual stream, and a candidate that decides for itself on 30% of it, and else copies."""
    (y_true, baseline), rng = stream(n, classes), np.random.default_rng(1)
    own = np.where(rng.random(n) < 0.8, y_true, rng.integers(classes, size=n))
    return y_true, baseline, np.where(rng.random(n) < 0.3, own, baseline)


def comparisons():
    samples = list(zip(*(side.tolist() for side in two_models(20_000, 10)), strict=True))

    def ours():
        both = Comparison()
        for y_true, baseline, candidate in samples:
            both.update(y_true, baseline, candidate)
        return both.candidate.f1("macro") - both.baseline.f1("macro")

    def peer():
        old, new = metrics.MacroF1(), metrics.MacroF1()
        for y_true, baseline, candidate in samples:
            old.update(y_true, baseline)
            new.update(y_true, candidate)
        return new.get() - old.get()

    agree(ours(), peer())
    time, theirs = (each / len(samples) for each in race(ours, peer))
    yield faster("`Comparison.update`", time, "two river metrics", theirs, 3)
    for n, classes, groups in ((N, 10, 0), (N, 1000, 0), (1000, 10, 0), (N, 10, 1000)):
        batch = two_models(n, classes)
        keys = [np.random.default_rng(2).integers(groups, size=n)] if groups else []
        start = Grouped if groups else lambda template: template
        time, plain = race(
            lambda: filled(start(Comparison()), *keys, *batch),
            lambda: [filled(start(Accumulator()), *keys, batch[0], x) for x in batch[1:]],
        )
        work = f"`Comparison.update_many`, {n:,} rows of {classes:,} classes"
        yield within(work + f" in {groups:,} groups" * bool(groups), time, "two batches", plain, 2)


def worst_groups():
    batch, times = stream(N, 10), []
    for groups in (200, 20_000):
        keys = np.random.default_rng(2).integers(groups, size=N)
        state = filled(Grouped(Accumulator(units=True)), keys, *batch)
        times += race(lambda: state.worst("accuracy"), rounds=1)
    yield within("`worst` of 20,000 groups", times[1], "of 200", times[0], 100)


def checks():
    acc, monitor = Accumulator(), Monitor(10**12)
    snapshots = (filled(acc, *stream(1000, 20, seed)).counts() for seed in range(2001))
    assert not any(map(monitor.check, itertools.islice(snapshots, 2000))), "it would start afresh"
    last = next(snapshots)
    [time] = race(lambda: monitor.copy().check(last))
    work = "`Monitor.check`, 20 classes, after 2,000 checks"
    yield Row(work, duration(time), "", "", "< 1 ms", time < 1e-3)


def rows():
    rng = np.random.default_rng(0)
    y_true = rng.integers(2, size=N)
    scores = 1 / (1 + np.exp(1 - 2 * y_true + rng.normal(size=N)))
    yield from with_units(y_true, scores)
    yield from beside_bootstraps(y_true, scores)
    yield from comparisons()
    yield from worst_groups()
    yield from checks()
