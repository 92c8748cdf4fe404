"""The ways to merge, who is changed by them, and what is refused."""

import copy
from fractions import Fraction
from functools import partial

import pytest
from sklearn.metrics import f1_score

from streamavg import Accumulator, Fading, Grouped, Last, Within, merge
from tests.library.reference import SECOND, WINDOWS, at, batch, refused


@pytest.mark.parametrize("name", ["plain", "within", "fading-time"])
def test_only_iadd_changes_an_operand_and_only_its_left_one(name):
    def new(label, t):
        return batch([label], [label], **at(WINDOWS[name], t), window=WINDOWS[name])

    a, b = new("a", 0), new("b", 3)
    for total in (a + b, b + a, sum([a, b]), merge([a, b]), sum([a]), merge([a])):
        total.update("c", "c", **at(WINDOWS[name], 3))
    assert (a, b) == (new("a", 0), new("b", 3))
    left = a
    left += b
    assert left is a
    left.update("b", "b", **at(WINDOWS[name], 3))
    assert (a.n, b) == (3, new("b", 3))


def test_a_state_adds_to_itself():
    acc = batch([1, 2], [1, 1])
    acc += acc
    assert acc == batch([1, 2] * 2, [1, 1] * 2)


def test_merging_nothing():
    assert merge([]) == merge(iter([])) == Accumulator()


@pytest.mark.parametrize("clone", [Accumulator.copy, copy.copy, copy.deepcopy])
@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_a_copy_is_independent(window, clone):
    acc = batch([1], [2], **at(window, 0), window=window)
    other = clone(acc)
    assert other == acc
    other.update(1, 2, **at(window, 0))
    assert (acc.confusions(), other.n) == ([(1, 2, 1)], 2)


UNLIKE = [
    ({"classes": [1, 2]}, {}),
    ({"classes": [1, 2]}, {"classes": [2, 1]}),
    ({"ignore": 0}, {}),
    ({"multilabel": True}, {}),
    ({"confusion": False}, {}),
    ({"max_classes": 5}, {}),
    ({"window": Within(SECOND)}, {}),
    ({"window": Within(SECOND)}, {"window": Within(2 * SECOND)}),
    ({"window": Within(SECOND)}, {"window": Within(SECOND, SECOND)}),
    ({"window": Within(SECOND)}, {"window": Fading(SECOND)}),
    ({"window": Fading(SECOND)}, {"window": Fading(2 * SECOND)}),
]


@pytest.mark.parametrize("wrap", [Accumulator.copy, Grouped])
@pytest.mark.parametrize(("ours", "theirs"), UNLIKE, ids=str)
def test_different_settings_are_refused_by_name(ours, theirs, wrap):
    a, b = wrap(Accumulator(**ours)), wrap(Accumulator(**theirs))
    assert a != b
    with refused(a, f"the same {next(iter(ours))}"):
        a += b


@pytest.mark.parametrize("wrap", [Accumulator.copy, Grouped])
@pytest.mark.parametrize("window", [Last(3), Fading(3)], ids=repr)
def test_windows_that_count_samples_do_not_merge(window, wrap):
    state = wrap(Accumulator(window=window))
    with refused(state, r"a\.counts\(\) \+ b\.counts\(\)"):
        state += state


@pytest.mark.parametrize("other", [Grouped(), Accumulator().counts(), 1, None], ids=type)
def test_different_kinds_do_not_merge(other):
    acc = Accumulator()
    assert acc != other
    for add in (lambda: acc + other, lambda: other + acc, lambda: merge([other, acc])):
        with pytest.raises(TypeError):
            add()


def test_merge_takes_a_list():
    with pytest.raises(TypeError, match="list of states"):
        merge(Grouped())


def test_different_streams_are_unequal():
    tiny = Fraction(1, 2**64)
    states = [
        batch([0, 1, 2], [1, 2, 0]),
        batch([0, 1, 2], [2, 0, 1]),  # the same counts for each class, but other pairs
        batch([0, 1, 2, 0], [1, 2, 0, 0], [1, 1, 1, 0]),
        batch([0, 1, 2, 0], [1, 2, 0, None], [1, 1, 1, 0]),
        batch([0, 1, 2, 0], [1, 2, 0, 1], [1, 1, 1, tiny]),
        batch(["0", "1", "2"], ["1", "2", "0"]),
    ]
    assert [states.index(state) for state in states] == list(range(6))


def test_labels_that_cannot_be_sorted_compare_by_equality():
    a, b = object(), object()
    assert batch([a, b], [a, a]) == batch([b], [a]) + batch([a], [a]) != batch([a, b], [b, b])


def test_declared_classes_that_are_spelled_differently():
    with pytest.raises(ValueError, match=r"classes=\[False, True\] with classes=\[0, 1\]"):
        Accumulator([False, True]) + Accumulator([0, 1])


close = partial(pytest.approx, rel=1e-15)


def test_shards_that_meet_their_classes_in_different_orders():
    y, p = list("aabbccccbaaa"), list("abbbcaccbaac")
    total = batch(y[:6], p[:6]) + batch(y[6:], p[6:])
    assert total.f1("macro") == close(f1_score(y, p, average="macro"))


def test_a_read_after_a_merge_is_fresh():
    acc = batch([1], [1])
    assert acc.f1("macro") == 1
    acc += batch([1], [0])
    assert acc.f1("macro") == close(1 / 3)


def test_a_worker_that_saw_nothing():
    a, b = batch([1], [1]), batch([2], [1])
    assert merge([Accumulator(), a, Accumulator(), b]) == a + b


def test_uneven_ranks_are_not_padded():
    y, p = [1, 0, 1], [0, 0, 1]
    assert merge(batch(y[rank::2], p[rank::2]) for rank in range(2)).accuracy() == 2 / 3
