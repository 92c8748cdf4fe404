"""Under a window, max_classes counts the classes that are still in it."""

import json
import pickle
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from streamavg import Accumulator, Fading, Last, dumps, loads
from tests.library.reference import refused

SECOND = timedelta(seconds=1)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("size", [1, 2, 7, 3000])
def test_a_full_last_takes_new_labels_as_old_ones_leave(size, multilabel):
    acc = Accumulator(window=Last(3), max_classes=3, multilabel=multilabel)
    for start in range(0, max(100, 2 * size), size):
        labels = [{i} if multilabel else i for i in range(start, start + size)]
        if size == 1:
            acc.update(labels[0], labels[0], 0.1)
        else:
            acc.update_many(labels, labels)
    assert acc.classes == list(range(start + size - 3, start + size))
    with refused(acc, "max_classes=3"):
        acc.update(*([{-1}, {-2}] if multilabel else [-1, -2]))


@pytest.mark.parametrize("seed", range(4))
def test_last_refuses_exactly_what_would_not_fit(seed):
    random, acc, kept = np.random.default_rng(seed), Accumulator(window=Last(5), max_classes=5), []
    refusals = 0
    for _ in range(400):
        size = random.integers(1, 4)
        y = random.integers(40, size=size)
        p, w = y + (random.random(size) < 0.3), random.choice([0, 1, 0.3], size)
        rows = list(zip(y, p, w, strict=True))
        after = (kept + rows)[-5:]
        if len({label for *pair, w in after if w for label in pair}) > 5:
            refusals += 1
            with refused(acc, "max_classes"):
                acc.update_many(y, p, w)
        else:
            acc.update_many(y, p, w)
            kept = after
    assert 0 < refusals < 400


def ever_new(size=1, timed=False, **settings):
    acc = Accumulator(window=Fading(SECOND if timed else 1), **settings)
    for start in range(0, 300, size):
        rows = range(start, start + size)
        y, p = list(rows), [i - (i % 3 == 1) for i in rows]
        if settings.get("multilabel"):
            y, p = [{i} for i in y], [{i} for i in p]
        acc.update_many(y, p, t=list(rows) if timed else None)
    return acc


@pytest.mark.parametrize("settings", [{}, {"confusion": False}, {"multilabel": True}], ids=str)
@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("size", [1, 3, 300])
def test_fading_drops_the_oldest_classes_and_keeps_its_metrics(size, timed, settings):
    acc, free = (ever_new(size, timed, max_classes=most, **settings) for most in (14, 1000))
    assert json.loads(dumps(acc))["state"]["classes"] == list(range(286, 300))
    assert len(json.loads(dumps(free))["state"]["classes"]) == 300
    assert acc.f1(None) == pytest.approx(free.f1(None), rel=1e-12)
    assert acc.accuracy() == pytest.approx(free.accuracy(), rel=1e-12)
    assert dumps(loads(dumps(acc))) == dumps(acc)
    assert pickle.loads(pickle.dumps(acc.counts())).f1("macro") == acc.f1("macro")


def test_fading_refuses_while_every_class_is_recent():
    acc = Accumulator(window=Fading(SECOND), max_classes=2)
    acc.update("a", "b", t=0)
    with refused(acc, "max_classes=2"):
        acc.update("c", "c", t=10)
    acc.update("c", "c", t=11)
    assert acc.classes == ["c"]


def test_a_merge_drops_faded_classes_too():
    old, new = (Accumulator(window=Fading(SECOND), max_classes=2) for _ in range(2))
    old.update("a", "b", t=0)
    new.update("c", "d", t=20)
    for total in (old + new, new + old):
        assert loads(dumps(total)).classes == ["c", "d"]


def test_the_golden_file():
    text = (Path(__file__).parent / "golden" / "v2" / "fading-dropped.json").read_text("utf-8")
    assert json.loads(text)["version"] == 2
    assert dumps(loads(text)) == dumps(ever_new(max_classes=14))


@pytest.mark.parametrize("n", [5, 20_000])
def test_labels_that_are_hundreds_of_half_lives_apart(n):
    """The landmark jumps ahead of a long batch, which would otherwise take minutes."""
    labels, acc = np.arange(n), Accumulator(window=Fading(SECOND))
    acc.update_many(labels, labels, t=300 * labels)
    assert (acc.n, acc.classes, acc.total_weight) == (n, [n - 1], pytest.approx(1))
    assert loads(dumps(acc)).recall("binary", pos_label=n - 2) == 1


def test_a_set_of_labels_past_max_classes_is_refused_whole():
    acc = Accumulator(multilabel=True, max_classes=3)
    acc.update({"a", "b"}, {"a"})
    before = acc.copy()
    with pytest.raises(ValueError, match="max_classes"):
        acc.update({"a", "c"}, {"d"})
    assert acc == before
