"""Timing, test data and the rows that every benchmark prints."""

import gc
import math
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    work: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool
    ratio: float | None = None  # the peer's time over ours, in a race with a peer


def stream(n, classes, seed=0, zipf=False, ordered=False):
    """Integer truths, and predictions that copy 80% of them and guess the rest."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, classes + 1) if zipf else np.ones(classes)
    y_true, guesses = rng.choice(classes, (2, n), p=shares / shares.sum())
    if ordered:
        y_true.sort()
    return y_true.copy(), np.where(rng.random(n) < 0.8, y_true, guesses)


def race(*calls, rounds=5, least=0.02):
    """Each call's best time in seconds. They take turns, so a slow spell hits them all."""
    repeats = [max(1, round(least / timed(call, 1))) for call in calls]  # which also warms up
    best = [math.inf] * len(calls)
    for _ in range(rounds):
        for i, call in enumerate(calls):
            best[i] = min(best[i], timed(call, repeats[i]))
    return best


def timed(call, repeats):
    gc.disable()
    try:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats
    finally:
        gc.enable()


def agree(*answers, tolerance=1e-9):
    """Stop the benchmark unless all the answers are the same."""
    if not np.allclose(answers, answers[0], rtol=0, atol=tolerance):
        raise SystemExit(f"the answers differ: {answers}")


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds / 1e-9)} ns"


def figure(value):
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.{1 if value >= 9.95 else 2}f}"


def faster(work, ours, peer_name, peer, target):
    """A row whose target is to be at least `target` times as fast as the peer."""
    result, shown = f"{figure(peer / ours)}× as fast", f"{peer_name}: {duration(peer)}"
    ratio = peer / ours
    return Row(work, duration(ours), shown, result, f"≥ {target:,}×", ratio >= target, ratio)


def within(work, ours, base_name, base, target):
    """A row whose target is to take at most `target` times the baseline's time."""
    result, shown = f"{figure(ours / base)}× the time", f"{base_name}: {duration(base)}"
    return Row(work, duration(ours), shown, result, f"≤ {target:,}×", ours / base <= target)


def memory_growth(setup, work):
    """MiB of resident memory that `work` adds after `setup`, both source code, in a new process."""
    resident = "(gc.collect(), psutil.Process().memory_info().rss)[1]"
    code = f"import gc, psutil\n{setup}\n_before = {resident}\n{work}\nprint({resident} - _before)"
    return int(subprocess.check_output([sys.executable, "-c", code])) / 2**20
