"""Ctrl-C and a lack of memory leave a change to scores applied whole, or not at all."""

import os
import random
import sys
import time

import numpy as np
import pytest

from streamavg import Grouped, ScoreAccumulator, dumps
from tests.engine_cases import run_python
from tests.library.reference import WINDOWS, at, is_timed
from tests.library.score_cases import samples
from tests.library.test_whole_commits import interrupted, outcome  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs timers and RLIMIT_AS")

CASES = [
    ("plain", "column", "update"),
    ("plain", "dicts", "update_many"),
    ("plain", "rows", "merge"),
    ("last", "column", "update_many"),
    ("last", "dicts", "update"),
    ("within", "rows", "update_many"),
    ("within", "grouped", "merge"),
    ("fading-time", "multilabel", "update_many"),
]


def prepared(window, form, way, n=40, max_bins=12):
    """A state, and a change that brings new classes, weights and times, and coarsens the bins."""
    y, scores, settings = samples(form.replace("grouped", "dicts"), 10 + n)
    empty = ScoreAccumulator(window=WINDOWS[window], max_bins=max_bins, **settings)
    empty = Grouped(empty) if form == "grouped" else empty

    def arguments(rows, w):
        keys = [rows % 3] * (form == "grouped")
        return (*keys, y[rows], scores[rows], w), at(WINDOWS[window], rows * 15 / (10 + n))

    before, other = empty.copy(), empty
    args, kwargs = arguments(np.arange(10), None)
    before.update_many(*args, **kwargs)
    args, kwargs = arguments(np.arange(n) + 10, np.full(n, 0.5))
    if way == "merge":
        assert window == "plain" or is_timed(WINDOWS[window])
        other.update_many(*args, **kwargs)
        return before, lambda state: state.__iadd__(other)
    if way == "update":
        args, kwargs = [column[-1] for column in args], {k: t[-1] for k, t in kwargs.items()}
    return before, lambda state: getattr(state, way)(*args, **kwargs)


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_interrupts(case, interrupted):  # noqa: F811
    (before, change), times = prepared(*case), []
    for _ in range(3):
        after, start = before.copy(), time.perf_counter()
        change(after)
        times.append(time.perf_counter() - start)
    delays, interrupts = random.Random(0), 0
    for _ in range(5_000):
        state = before.copy()
        if interrupted(lambda s=state: change(s), 1e-6 + delays.random() * min(times)):
            outcome(state, before, after, change)
            if (interrupts := interrupts + 1) == 15:
                break
    assert interrupts == 15


def run_out_of_memory():
    """Make each change with more and more spare memory, until it succeeds."""
    import resource

    for case in (("plain", "rows", "merge"), ("within", "column", "update_many")):
        before, change = prepared(*case, n=20_000, max_bins=10_000)
        text, failures = dumps(before), 0
        for spare in range(0, 2**30, 200_000):
            state = before.copy()
            with open("/proc/self/statm") as file:
                used = int(file.read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + spare, resource.RLIM_INFINITY))
            try:
                change(state)
                break
            except MemoryError:
                failures += 1
            finally:
                resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
            assert dumps(state) == text
            assert state.counts() == before.counts()
        change(before)
        assert state == before
        print(failures)


@pytest.mark.skipif("libasan" in os.environ.get("LD_PRELOAD", ""), reason="ASan maps terabytes")
def test_memory_runs_out_at_many_sizes(monkeypatch):
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "32768")  # so that freed memory leaves the count
    failures = run_python("-c", f"import {__name__} as t; t.run_out_of_memory()")
    assert min(map(int, failures.split())) >= 5
