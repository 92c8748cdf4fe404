"""Ctrl-C, a lack of memory and a fork leave a change applied whole, or not at all."""

import enum
import gc
import itertools
import os
import random
import signal
import sys
import threading
import time
from collections import Counter

import numpy as np
import pytest

from streamavg import Accumulator, Grouped, Ledger, dumps, loads
from tests.engine_cases import run_python
from tests.library import stored_cells
from tests.library.reference import WINDOWS, at, is_timed
from tests.library.toy import Mean

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs timers, fork and RLIMIT_AS")

Key = enum.Enum("Key", list("abcdef"))  # whose __hash__ is Python code, which a signal can cut
CASES = [
    (window, kind, way)
    for window in WINDOWS
    for kind in ("alone", "multilabel", "grouped", "toy")
    for way in ("update", "update_many", "merge")
    if way != "merge" or window == "plain" or is_timed(WINDOWS[window])
    if (window, kind) != ("last", "toy")
]


def rows(window, kind, first, n, classes=9):
    """The arguments of `update_many`: later rows bring new classes, groups and times."""
    i = np.arange(first, first + n)
    y, p = (i % classes + first).tolist(), (i * i % classes + first).tolist()
    if kind == "multilabel":
        y, p = [{label, 0} for label in y], [{label} for label in p]
    keys = [[list(Key)[k] for k in (i % 3 + bool(first) * 2).tolist()]] * (kind == "grouped")
    return (*keys, y, p, (i % 3 / 2 + 0.5).tolist()), at(WINDOWS[window], i * 12 / (first or n))


def filled(window, kind, first=0, n=30, classes=9):
    if kind == "toy":
        state = Mean(window=WINDOWS[window])
    else:
        state = Accumulator(window=WINDOWS[window], multilabel=kind == "multilabel")
    state = Grouped(state) if kind == "grouped" else state
    args, kwargs = rows(window, kind, first, n, classes)
    state.update_many(*args, **kwargs)
    return state


def change_of(window, kind, way, n=12, classes=9):
    if way == "merge":
        other = filled(window, kind, 2 * n, n, classes)
        return lambda state: state.__iadd__(other)
    args, kwargs = rows(window, kind, 2 * n, n, classes)
    if way == "update":
        args, kwargs = [column[-1] for column in args], {k: t[-1] for k, t in kwargs.items()}
    return lambda state: getattr(state, way)(*args, **kwargs)


def outcome(state, before, after, change):
    """Whether the change was applied. Either way the state must be sound, and go on."""
    seen = state.total() if isinstance(state, Grouped) else state.counts()
    applied = state == after
    assert applied or state == before
    twin = after if applied else before
    assert seen == (twin.total() if isinstance(state, Grouped) else twin.counts())
    if not applied:
        change(state)
        assert state == after
    if "Within" in repr(state._settings.window):
        state.advance(10**9)
        assert state._samples() == 0
    return applied


@pytest.fixture
def interrupted():
    """Calls a function under a timer that raises KeyboardInterrupt. Returns whether it did."""

    def call(function, seconds):
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            function()
            signal.setitimer(signal.ITIMER_REAL, 0)
            os.getpid()  # a call, after which a signal that has just come is handled
        except KeyboardInterrupt:
            return True
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        return False

    old = signal.signal(signal.SIGALRM, signal.default_int_handler)
    gc.disable()  # or an interrupt could land in another library's callback, and be lost
    yield call
    gc.enable()
    signal.signal(signal.SIGALRM, old)


@pytest.mark.parametrize(("window", "kind", "way"), CASES)
def test_interrupts(window, kind, way, interrupted):
    """60 real interrupts for each case, spread over the time that the change takes."""
    before, change, times = filled(window, kind), change_of(window, kind, way), []
    for _ in range(3):
        after, start = before.copy(), time.perf_counter()
        change(after)
        times.append(time.perf_counter() - start)
    delays, interrupts = random.Random(0), 0
    for _ in range(5_000):
        state = before.copy()
        if interrupted(lambda s=state: change(s), 1e-6 + delays.random() * min(times)):
            outcome(state, before, after, change)
            if (interrupts := interrupts + 1) == 60:
                break
    assert interrupts == 60


@pytest.mark.parametrize("way", ["reading", "writing"])
def test_a_with_statement_that_never_exits_leaves_no_lock_held(way):
    """As when Ctrl-C comes just after `__enter__` on Python 3.14."""
    acc = Accumulator()
    hold = getattr(acc._lock, way)()
    hold.__enter__()
    with pytest.raises(RuntimeError, match="inside one of its own calls"):
        acc.update(1, 1)
    del hold
    acc.update(1, 1)
    assert acc.n == 1


def test_interrupted_ledgers(interrupted):
    before, other = Ledger(), Ledger()
    for i, key in enumerate(Key):
        (before if i < 2 else other).put(key, filled("within", "alone"), 1)
    other.put(Key.a, filled("within", "alone", 30), 2)
    after, seen = before + other, Counter()
    for delay in np.geomspace(1e-6, 1e-2, 40):
        state = before.copy()
        seen[interrupted(lambda s=state: s.__iadd__(other), delay)] += 1
        assert state in (before, after)
        assert (state + other).total() == after.total()
    assert seen[True]


def cut_at_a_line(function, step):
    """Raise KeyboardInterrupt at the library's `step`th line, call or return."""
    steps = itertools.count(1)

    def trace(frame, event, argument):
        if not frame.f_globals.get("__name__", "").startswith("streamavg"):
            return None
        if next(steps) == step:
            raise KeyboardInterrupt
        return trace

    old = sys.gettrace()
    sys.settrace(trace)
    try:
        function()
    finally:
        sys.settrace(old)


def cut_at_an_allocation(function, step):
    import _testcapi

    try:
        _testcapi.set_nomemory(step, step + 1)
        function()
    finally:
        _testcapi.remove_mem_hooks()


CELL_CASES = [
    (name, way)
    for name in (
        "units-numbered",
        "groups-by",
        "scores-units",
        "scores-groups",
        "entities-groups",
        "comparison-groups",
    )
    for way in ("update_many", "merge")
]


@pytest.mark.parametrize(("name", "way"), CELL_CASES)
def test_cells_of_every_family_whatever_line_is_interrupted(name, way):
    assert cut_changes(name, way, cut_at_a_line) >= 5


@pytest.mark.skipif(np.__version__ < "2", reason="numpy 1 crashes when a small allocation fails")
def test_cells_of_every_family_whatever_allocation_fails(monkeypatch):
    """In a process of its own, since the failures would hit the test runner's threads too."""
    pytest.importorskip("_testcapi")
    monkeypatch.setenv("PYTHONHASHSEED", "0")
    failures = "min(t.cut_changes(*case, t.cut_at_an_allocation) for case in t.CELL_CASES)"
    assert int(run_python("-c", f"import {__name__} as t; print({failures})")) >= 5


def cut_changes(name, way, cut):
    """Cut a change at many steps, check that it is whole or undone, and count the failures."""
    batches = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stored_cells, "fed", lambda s, *a, **k: batches.append((a, k)) or s)
        empty, [(args, options)] = stored_cells.RECIPES[name](), batches
    (full := empty.copy()).update_many(*args, **options)
    wholes, failures = (dumps(empty), dumps(full)), 0

    def change():
        return state.__iadd__(full) if way == "merge" else state.update_many(*args, **options)

    for step in range(1, 600, 13):
        state = empty.copy()
        try:
            cut(change, step)
        except (KeyboardInterrupt, MemoryError, SystemError):  # the last is numpy's lack of memory
            failures += 1
            assert dumps(state) in wholes
            if not state._samples():
                change()
        assert dumps(state) == wholes[1]
        assert not isinstance(state, Grouped) or len(state) == len(full)
    return failures


def run_out_of_memory(window, kind, way):
    """Make the change with more and more spare memory, until it succeeds."""
    import resource

    before, change = filled(window, kind), change_of(window, kind, way, 12_000, 11_987)
    text, failures = repr(before.__reduce__()[1]), 0
    # CPython needs a new int to leave an `except` clause, and tries for ever if there is no room.
    # Keeping one int in a hundred keeps the room of the others.
    _kept = list(range(1000, 500_000))[::100]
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
        assert repr(state.__reduce__()[1]) == text
        assert (state.total() if kind == "grouped" else state).f1(None) == (
            before.total() if kind == "grouped" else before
        ).f1(None)
    change(before)
    assert state == before
    print(failures)


@pytest.mark.skipif("libasan" in os.environ.get("LD_PRELOAD", ""), reason="ASan maps terabytes")
@pytest.mark.parametrize(
    "case",
    [
        ("plain", "alone", "update_many"),
        ("plain", "grouped", "merge"),
        ("last", "multilabel", "update_many"),
        ("within", "grouped", "update_many"),
        ("fading-time", "alone", "merge"),
    ],
    ids="-".join,
)
def test_memory_runs_out_at_many_sizes(case, monkeypatch):
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "32768")  # so that freed memory leaves the count
    failures = run_python("-c", f"import {__name__} as t; t.run_out_of_memory{case!r}")
    assert int(failures) >= 5


def fork_while_updating():
    sys.setswitchinterval(1e-5)
    for window, kind in (("within", "alone"), ("plain", "grouped"), ("within", "grouped")):
        state = Accumulator(window=WINDOWS[window])
        state, done = Grouped(state) if kind == "grouped" else state, threading.Event()

        def update(state=state, window=window, kind=kind, done=done):
            keys, t = [np.arange(10) % 5] * (kind == "grouped"), 0
            while not done.is_set():
                t += 1
                state.update_many(*keys, range(10), range(10), **at(WINDOWS[window], t))

        (thread := threading.Thread(target=update, daemon=True)).start()
        for _ in range(15):
            time.sleep(0.001)
            if (child := os.fork()) == 0:
                signal.alarm(60)
                whole = loads(dumps(state))._samples() % 10 == 0
                state.reset()
                os._exit(not whole)
            assert os.waitpid(child, 0)[1] == 0
        done.set()
        thread.join()
    print("whole")


def test_a_forked_child_has_a_whole_state():
    assert run_python("-c", f"import {__name__} as t; t.fork_while_updating()").strip() == "whole"
