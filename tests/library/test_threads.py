"""Many threads share one state: no update is lost, and a read sees whole batches only."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from streamavg import Accumulator, Fading, Grouped, Last, Within, dumps, loads
from streamavg._families.labels.bulk import BULK_ROWS
from tests.library.reference import SECOND, at, batch


@pytest.fixture(autouse=True)
def _switch_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(jobs, meanwhile):
    """Run the jobs in threads, and `meanwhile` over and over until they end."""
    start = threading.Barrier(len(jobs) + 1)
    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = [pool.submit(lambda job=job: (start.wait(), job())) for job in jobs]
        start.wait()
        meanwhile()
        while not all(future.done() for future in futures):
            meanwhile()
        for future in futures:
            future.result()


@pytest.mark.parametrize(
    "window", [None, Last(10**6), Within(SECOND), Fading(SECOND)], ids=lambda w: type(w).__name__
)
def test_four_threads_update_while_one_reads(window):
    acc, t = Accumulator(window=window), at(window, 0)

    def write(worker):
        for i in range(2_000):
            acc.update((worker, i % 50), (worker, i % 25), **t)

    def read():
        counts = acc.counts()
        assert counts.support.sum() == counts.n
        assert 0 <= acc.f1("macro") <= 1

    together([lambda worker=worker: write(worker) for worker in range(4)], read)
    assert (acc.n, acc.accuracy(), len(acc.classes)) == (8_000, 0.5, 200)


@pytest.mark.parametrize("confusion", [True, False])
@pytest.mark.parametrize("size", [64, BULK_ROWS])
def test_a_read_sees_whole_batches(size, confusion):
    acc, y = Accumulator(confusion=confusion), np.arange(size) % 8
    p = np.where(np.arange(size) < size // 2, y, y + 1)
    shard = batch(y, p, confusion=confusion)
    ways = [
        lambda: acc.update_many(y, p),
        lambda: acc.update_many(y.tolist(), p.tolist()),
        lambda: acc.update_many(y, p, np.ones(size)),
        lambda: acc.__iadd__(shard),
    ]

    def read():
        assert acc.f1("macro") in (0, shard.f1("macro"))
        assert acc.accuracy() in (0, 0.5)
        assert loads(dumps(acc)).n % size == 0

    together([lambda way=way: [way() for _ in range(25)] for way in ways], read)
    assert acc == sum([shard] * 100)


def test_groups_show_whole_batches():
    grouped, keys = Grouped(), np.arange(100) % 10

    def read():
        assert len({counts.n for counts in grouped.values()}) <= 1

    together([lambda: [grouped.update_many(keys, keys, keys) for _ in range(30)]] * 3, read)
    assert grouped.total().n == 9_000


def test_two_states_merge_into_each_other_without_deadlock():
    a, b = batch([1], [1]), batch([2], [2])
    jobs = [lambda x=x, y=y: [x.__iadd__(y) for _ in range(20)] for x, y in ((a, b), (b, a))]
    together(jobs, lambda: a == b)
    assert (a.accuracy(), b.accuracy(), a.classes, b.classes) == (1, 1, [1, 2], [1, 2])


@pytest.mark.parametrize("confusion", [True, False])
@pytest.mark.parametrize("size", [BULK_ROWS - 1, 6 * BULK_ROWS])
def test_an_array_that_another_thread_writes_to(size, confusion):
    acc, y = Accumulator(confusion=confusion), np.zeros(size, np.int64)
    fillings = [np.arange(size) % 500, np.full(size, -(2**40)), np.arange(size) % 4]

    def scribble():
        for values in fillings:
            np.copyto(y, values)

    together([lambda: [acc.update_many(y, y[::-1][::-1]) for _ in range(30)]], scribble)
    assert loads(dumps(acc)).counts().support.sum() == acc.n == 30 * size
