"""Memory follows the classes and the window, never the number of samples.

The core allocates through Python, so tracemalloc sees all of it.
"""

import gc
import tracemalloc
from datetime import timedelta

import numpy as np
import pytest

from streamavg import Accumulator, Fading, Grouped, Last, Within
from tests.library.reference import at

MIB = 2**20
MINUTE = timedelta(minutes=1)


@pytest.fixture
def held():
    """Gives the bytes allocated since the test began, and not yet freed."""

    def measure():
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    yield measure
    tracemalloc.stop()


def noisy(classes, n):
    random = np.random.default_rng(0)
    y = random.permutation(n) % classes
    return y, np.where(random.random(n) < 0.8, y, random.integers(classes, size=n))


@pytest.mark.parametrize(
    "window", [None, Last(1000), Within(MINUTE), Fading(100), Fading(MINUTE)], ids=repr
)
def test_flat_in_the_number_of_samples(window, held):
    acc, (y, p), sizes = Accumulator(window=window), noisy(10, 50_000), []
    for minute in range(20):
        acc.update_many(y, p, **at(window, 60 * np.linspace(minute, minute + 1, len(y))))
        for _ in range(500):
            acc.update(1, 2, **at(window, 60 * minute + 60))
            acc.f1("macro")
        if minute in (2, 19):
            sizes.append(held())
    assert sizes[1] - sizes[0] < 50_000


@pytest.mark.parametrize("confusion", [False, True])
def test_100_000_classes(confusion, held):
    y, p = noisy(100_000, 500_000)
    before, acc = held(), Accumulator(confusion=confusion)
    acc.update_many(y, p)
    assert 0 < acc.f1("macro") < 1
    assert 4 * MIB < held() - before < 40 * MIB


def test_a_full_window_of_a_million(held):
    y, p = noisy(10, 700_000)
    before, acc = held(), Accumulator(window=Last(1_000_000))
    for _ in range(3):
        acc.update_many(y, p)
    assert acc.n == 1_000_000
    assert MIB < held() - before < 24 * MIB


@pytest.mark.parametrize(
    ("window", "n", "size"),
    [
        (Last(1000), 1_000_000, 20_000),
        *((window, 100_000, 20_000) for window in (Within(MINUTE), Fading(1))),
        *((window, 40_000, 1) for window in (Last(1000), Within(MINUTE), Fading(1))),
    ],
    ids=str,
)
def test_labels_that_each_come_once(n, size, window, held):
    acc = Accumulator(window=window)
    for start in range(0, n, size):
        if size == 1:
            acc.update(start, start, **at(window, start / 10))
        else:
            labels = np.arange(start, start + size)
            acc.update_many(labels, labels, **at(window, labels / 10))
    assert acc.classes[-1] == n - 1
    assert held() < 2 * MIB


def test_groups_that_each_come_once(held):
    groups = Grouped(Accumulator(window=Within(MINUTE)))
    for key in range(5_000):
        groups.update(key, 1, 1, t=key)
    assert len(groups) == 60
    assert held() < MIB


def test_a_refused_batch_leaves_nothing_behind(held):
    acc, ids = Accumulator(max_classes=100_000), np.arange(300_000)
    before = held()
    with pytest.raises(ValueError, match="max_classes"):
        acc.update_many(ids, ids)
    assert held() - before < MIB
