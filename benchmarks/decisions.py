"""What it costs to compare two models, and to watch one."""

import itertools
import tracemalloc

import numpy as np

from benchmarks.harness import Row, agree, duration, race, stream, within
from streamavg import Accumulator, Comparison, Counts, Monitor

TITLE = "Comparing and monitoring"


def two_models(n, classes, seed=0):
    """The usual stream, and a candidate that decides for itself on 30% of it, and else copies."""
    y_true, baseline = stream(n, classes, seed)
    rng = np.random.default_rng(seed + 1)
    own = np.where(rng.random(n) < 0.8, y_true, rng.integers(classes, size=n))
    return y_true, baseline, np.where(rng.random(n) < 0.3, own, baseline)


def filled(state, *batch):
    state.update_many(*batch)
    return state


def comparison_row(work, y_true, baseline, candidate):
    agree(
        filled(Comparison(), y_true, baseline, candidate).candidate.f1("macro"),
        filled(Accumulator(), y_true, candidate).f1("macro"),
    )
    ours, plain = race(
        lambda: filled(Comparison(), y_true, baseline, candidate),
        lambda: filled(Accumulator(), y_true, candidate),
    )
    return within(f"`Comparison.update_many`, {work}", ours, "one model's batch", plain, 3)


def growing(classes, checks):
    """Snapshots of an unchanged stream, a thousand samples apart."""
    acc = Accumulator()
    return (filled(acc, *stream(1000, classes, seed)).counts() for seed in range(checks))


def monitor_after(snapshots):
    monitor = Monitor(10**12)
    assert not any(map(monitor.check, snapshots)), "an alarm would make it forget its snapshots"
    return monitor


def monitor_bytes(checks):
    step = np.eye(20) * 40 + 1
    monitor = monitor_after(Counts.from_matrix(step * i) for i in range(1, checks))
    last = Counts.from_matrix(step * checks)
    tracemalloc.start()
    monitor.check(last)  # which replaces all that the monitor holds
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held


def rows():
    for n, classes in ((1_000_000, 10), (1_000_000, 100), (1_000_000, 1000), (1000, 10)):
        yield comparison_row(f"{n:,} rows of {classes:,} classes", *two_models(n, classes))
    names = np.array([f"class {i}" for i in range(10)], object)
    yield comparison_row(
        "lists of 100,000 text labels", *(names[a].tolist() for a in two_models(100_000, 10))
    )

    snapshots = growing(20, 10_001)
    monitor, last = monitor_after(itertools.islice(snapshots, 10_000)), next(snapshots)
    [time] = race(lambda: monitor.copy().check(last))
    work = "`Monitor.check`, 20 classes, after 10,000 checks"
    yield Row(work, duration(time), "", "", "< 1 ms", time < 1e-3)
    few, many = monitor_bytes(100), monitor_bytes(10_000)
    yield Row(
        "Its memory after 10,000 checks",
        f"{many / 1024:.0f} KiB",
        f"after 100: {few / 1024:.0f} KiB",
        f"{many / few:.1f}× the memory",
        "≤ 2.5×",
        many <= 2.5 * few,
    )
