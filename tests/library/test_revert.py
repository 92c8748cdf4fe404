"""`revert` takes back an update, and refuses what would leave impossible counts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamavg import Accumulator, dumps, loads
from tests.library.reference import WINDOWS, at, one_by_one, refused
from tests.library.strategies import samples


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


@pytest.mark.parametrize("kind", [{}, {"confusion": False}, {"multilabel": True}], ids=str)
@settings(max_examples=60)
@given(st.data())
def test_whatever_is_reverted_the_state_still_loads(kind, data):
    sample = samples([0, 1, 2], "multilabel" in kind, st.sampled_from([1, 1, 0, 0.5, 2]))
    acc = one_by_one(data.draw(st.lists(sample, max_size=8)), **kind)
    for y, p, w, _ in data.draw(st.lists(sample, min_size=5, max_size=12)):
        before = acc.copy()
        try:
            acc.revert(y, p, w)
        except ValueError:
            assert acc == before
        assert loads(dumps(acc)) == acc
