"""Metrics of small inputs, worked out by hand. Other libraries get, or once got, these wrong."""

import math
from functools import partial

import pytest

from streamavg import Accumulator, Counts
from tests.library.reference import batch, one_by_one

close = partial(pytest.approx, rel=1e-15)


def singly(y, p, **settings):
    return one_by_one(zip(y, p, strict=True), **settings)


both_ways = pytest.mark.parametrize("count", [batch, singly])


@pytest.mark.parametrize(
    ("tp", "fp", "macro", "micro"), [(10, 90, 0.4, 13 / 106), (90, 10, 0.6, 93 / 106)]
)
def test_the_textbook_example(tp, fp, macro, micro):
    counts = Counts(list("ABCD"), tp=[1, tp, 1, 1], fp=[1, fp, 1, 1])
    assert (counts.precision("macro"), counts.precision("micro")) == close((macro, micro))


@both_ways
def test_absent_classes_do_not_count(count):
    assert count([0, 0, 3, 3], [0, 3, 3, 3], classes=range(5)).f1("macro") == close(11 / 15)


@both_ways
def test_a_class_that_is_never_predicted(count):
    acc = count([0, 0, 1, 2], [0, 0, 1, 0])
    assert acc.f1("macro") == close(0.6)
    assert acc.precision("macro", zero_division=math.nan) == close(5 / 6)


@both_ways
def test_the_two_things_called_macro_f1(count):
    acc = count([0, 0, 0, 0, 1], [0, 1, 1, 1, 1])
    assert (acc.f1("macro"), acc.f1_of_averages()) == close((0.4, 0.625))


@both_ways
def test_all_wrong_is_no_division_by_zero(count):
    assert count([1, 1, 0], [0, 0, 1]).f1("macro", zero_division=1) == 0


@both_ways
def test_an_ignored_label_is_no_class(count):
    acc = count([0, 1, 1, 2], [1, 1, 0, 2], ignore=0)
    assert (acc.recall("macro"), acc.classes, acc.n, acc.abstained) == (0.75, [1, 2], 3, 1)


@both_ways
def test_none_is_no_class(count):
    acc = count(list("aab"), [None, "a", "b"])
    assert (acc.f1("macro"), acc.classes) == (close(5 / 6), ["a", "b"])


@both_ways
def test_an_empty_label_set(count):
    acc = count([{0}, set()], [{0}, set()], multilabel=True)
    assert (acc.f1("samples"), acc.f1("samples", zero_division=1)) == (0.5, 1)


@both_ways
def test_mcc_of_three_classes(count):
    assert count(list("abc"), list("abc")).mcc() == 1


def test_counting_goes_on_past_2_to_the_24():
    acc = Accumulator()
    for _ in range(2**24 + 3):
        acc.update(1, 1)
    assert acc.counts().tp.tolist() == [acc.n] == [2**24 + 3]
