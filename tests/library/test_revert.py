"""`revert` takes back an update, and refuses what would leave impossible counts."""

import random

import pytest

from streamavg import Accumulator, dumps, loads
from tests.library.reference import WINDOWS, at, one_by_one, refused


@pytest.mark.parametrize("confusion", [True, False])
@pytest.mark.parametrize(
    "sample", [("b", "a"), ("b", "b"), ("z", "z"), ("a", None), ("a", "b", 2), ("a", "b", 0.5)]
)
def test_what_was_not_counted(sample, confusion):
    acc = one_by_one([("a", "a"), ("a", "b")], confusion=confusion)
    with refused(acc, "cannot revert"):
        acc.revert(*sample)


def test_an_empty_state_has_nothing_to_revert():
    acc = Accumulator(ignore=0)
    acc.revert(0, 1)
    for w in (0, 1):
        with refused(acc, "cannot revert"):
            acc.revert(1, 1, w)


def test_a_class_leaves_with_its_last_sample():
    acc = one_by_one([(1, 1), (2, 3)])
    assert acc.f1("macro") == 1 / 3
    acc.revert(2, 3)
    assert (acc.f1("macro"), acc.classes) == (1, [1])


@pytest.mark.parametrize("name", list(WINDOWS)[1:])
def test_not_with_a_window(name):
    acc = Accumulator(window=WINDOWS[name])
    acc.update(1, 1, **at(WINDOWS[name], 0))
    with refused(acc, "cannot revert with window="):
        acc.revert(1, 1)


def test_the_last_fractional_weight_cannot_leave_fractions_behind():
    acc = one_by_one([(0, 0, 1), (1, None, 1), (2, 0, 0.5)])
    with refused(acc, "cannot revert"):
        acc.revert(0, 0, 0.5)


@pytest.mark.parametrize("kind", [{}, {"confusion": False}, {"multilabel": True}], ids=str)
def test_whatever_is_reverted_the_state_still_loads(kind):
    chance, reverted = random.Random(0), 0
    labels = [set(), {0}, {1}, {0, 1}] if "multilabel" in kind else [0, 1, 2]

    def sample():
        return (
            chance.choice(labels),
            chance.choice([*labels, None]),
            chance.choice([1, 1, 0, 0.5, 2]),
        )

    for _ in range(400):
        acc = one_by_one([sample() for _ in range(5)], **kind)
        text = dumps(acc)
        for _ in range(8):
            try:
                acc.revert(*sample())
            except ValueError:
                assert dumps(acc) == text
            else:
                reverted += 1
                text = dumps(acc)
                assert loads(text) == acc
    assert reverted > 400
