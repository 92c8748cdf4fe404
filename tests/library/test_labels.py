"""What counts as one class, how it is spelled, and which labels are refused."""

import enum
import math
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from streamavg import Accumulator, Last, Within, dumps, loads
from tests.library.reference import SECOND, WINDOWS, at, batch, in_one_batch, one_by_one, refused

both_ways = pytest.mark.parametrize("count", [one_by_one, in_one_batch])
MISSING = [None, math.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s")]
MISSING += [pa.scalar(None, pa.int8()), np.ma.masked, Decimal("NaN")]
Colour = enum.Enum("Colour", "RED GREEN")
Point = namedtuple("Point", "x y")


def hits(labels):
    return [(label, label) for label in labels]


@both_ways
@pytest.mark.parametrize(
    ("spellings", "plain"),
    [
        ([1.0, True, np.int8(1), np.float32(1), np.array(1), Decimal(1), Fraction(1), 1 + 0j], 1),
        ([enum.IntEnum("Level", "LOW").LOW, 1], 1),
        ([-0.0, 0], 0),
        ([Decimal(2**70), 2**70], 2**70),
        ([np.uint64(2**64 - 1), 2**64 - 1], 2**64 - 1),
        ([True, np.True_, np.array(True), pa.scalar(True)], True),
        ([True, 1, True], 1),
        ([np.str_("a"), "a", enum.StrEnum("Letter", "A").A], "a"),
        ([Point(np.int8(1), 2.0), (1, 2)], (1, 2)),
        ([(True, "a"), (np.True_, "a")], (True, "a")),
        ([(True, "a"), (1, "a")], (1, "a")),
        ([pd.Timestamp(2024, 1, 1), np.datetime64("2024-01-01")], datetime(2024, 1, 1)),
        (
            [datetime(2024, 1, 1, 1, tzinfo=timezone(timedelta(hours=1)))],
            datetime(2024, 1, 1, tzinfo=UTC),
        ),
    ],
    ids=repr,
)
def test_equal_labels_are_one_class_with_a_plain_spelling(spellings, plain, count):
    for order in (spellings, spellings[::-1]):
        assert repr(count(hits(order)).classes) == repr([plain])
        assert repr(sum(count(hits([label])) for label in order).classes) == repr([plain])


@both_ways
def test_a_weightless_sighting_does_not_change_the_spelling(count):
    assert repr(count([(1, 1, 0), (True, True, 1), (1, 1, 0)]).classes) == "[True]"


@pytest.mark.parametrize("window", [Last(2), Within(2 * SECOND, SECOND)], ids=["last", "within"])
def test_the_spelling_in_a_window_does_not_depend_on_the_cut(window):
    samples = [(1, 1, 1, 0), (True, True, 1, 1), (True, True, 1, 2)]
    singly, whole = one_by_one(samples, window=window), in_one_batch(samples, window=window)
    assert dumps(singly) == dumps(whole)


@both_ways
def test_classes_are_sorted_numbers_then_text_then_the_rest(count):
    labels = [-(10**30), -1, 2, 10, "B", "a", Colour.RED, b"x", date(2024, 1, 1), (1, 2), (1, "a")]
    assert count(hits(labels[::-1])).classes == labels


@both_ways
def test_declared_classes_keep_their_order_and_spelling(count):
    acc = count(hits([1, 0.5, "a", False]), classes=["z", "a", True, 0.5, 0])
    assert repr(acc.classes) == "['a', True, 0.5, 0]"
    assert repr(loads(dumps(acc)).classes) == repr(acc.classes)
    with refused(acc, r"'b' is not one of the declared classes \('z', 'a'"):
        acc.update("a", "b")


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize(("text", "number"), [("1", 1), ("1.0", 1), ("-7", -7), ("0", False)])
def test_text_that_spells_a_class(text, number, window):
    message, t = f"'{text}' and the number", at(window, 0)
    for first, second in ((text, number), (number, text)):
        acc = batch([first], [first], window=window, **t)
        with refused(acc, message):
            acc.update(second, second, **t)
        with refused(acc, message):
            acc.update_many(["x", "x"], ["x", second], **t)
        with pytest.raises(ValueError, match=message):
            acc.counts() + batch([second], [second]).counts()
        if window is None or t:
            with refused(acc, message):
                acc += batch([second], [second], window=window, **t)
        acc.update(first, "x", **t)
        assert set(acc.classes) == {first, "x"}


def test_text_and_numbers_that_can_live_together():
    assert batch([7, "007", "8", "7a", "7.5"], [7] * 5).classes == [7, "007", "7.5", "7a", "8"]
    acc = batch([1], [1], [0])
    acc.update("1", "1")
    acc.revert("1", "1")
    acc.update(1, 1)
    assert acc.classes == [1]


@pytest.mark.parametrize("score", [0.5, np.float32(0.25), math.inf, Fraction(1, 3), Decimal("0.1")])
def test_a_number_that_is_not_whole(score):
    acc = batch([1], [1])
    with refused(acc, "update_scores"):
        acc.update(2, score)
    with refused(acc, "row 1: .*update_scores"):
        acc.update_many([2, score], [2, 2])


@pytest.mark.parametrize("missing", MISSING, ids=repr)
def test_missing_values(missing):
    acc = batch(["a"], ["a"])
    with refused(acc, "true label is missing"):
        acc.update(missing, "b")
    with refused(acc, "row 1: the true label is missing"):
        acc.update_many(["b", missing], ["b", "b"])
    acc.update("a", missing)
    acc.update_many(["a"], [missing])
    assert (acc.classes, acc.abstained, acc.counts().fn[0], acc.counts().fp[0]) == (["a"], 2, 2, 0)


@pytest.mark.parametrize("label", [[1], {1}, {1: True}, np.array([1, 2]), pd.Series([1])], ids=type)
def test_a_label_that_is_not_one_value(label):
    acc = Accumulator()
    with refused(acc, "one hashable value.*update_many", TypeError):
        acc.update(1, label)


@both_ways
@pytest.mark.parametrize("ignore", [[0, "x"], {0, "x"}, np.array([0.0, "x"], object)], ids=type)
def test_several_ignored_labels(ignore, count):
    acc = count([(0, 1), ("x", 1), (False, 1), (1, 0), (1, "x"), (1, 1)], ignore=ignore)
    assert (acc.n, acc.abstained, acc.classes, acc.precision("macro")) == (3, 2, [1], 1)


@pytest.mark.parametrize("make", [iter, dict.keys, lambda labels: pa.array(list(labels))])
def test_any_collection_names_several_ignored_labels(make):
    assert Accumulator(ignore=make({1: 0, 2: 0})) == Accumulator(ignore=[1, 2])


@both_ways
def test_an_ignored_truth_has_its_prediction_unchecked(count):
    assert count([(-1, 0.5), (-1, "z"), (1, -1)], classes=[1], ignore=-1).n == 1


def test_a_tuple_can_be_ignored():
    assert batch([(1, 2), 1], [1, 1], ignore=[(1, 2)]).n == 1


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_max_classes(window):
    t = at(window, 0)
    acc = batch([1, 2], [1, 2], max_classes=3, window=window, **t)
    with refused(acc, "max_classes=3"):
        acc.update(3, 4, **t)
    for n in (5, 5_000):
        with refused(acc, "max_classes=3"):
            acc.update_many(range(n), range(n), **t)
    if window is None or t:
        with refused(acc, "max_classes=3"):
            acc += batch([3], [4], max_classes=3, window=window, **t)
    acc.update(5, 6, 0, **t)
    acc.update(9, 9, **t)
    assert acc.classes == [1, 2, 9]


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"classes": 3}, TypeError, "list of labels"),
        ({"classes": "abc"}, TypeError, "list of labels"),
        ({"classes": []}, ValueError, "empty"),
        ({"classes": [1, 1.0]}, ValueError, "twice"),
        ({"classes": [1, None]}, ValueError, "missing"),
        ({"classes": [1, "1"]}, ValueError, "'1' and the number 1"),
        ({"classes": [math.inf]}, ValueError, "infinite"),
        ({"classes": range(10**12)}, ValueError, "max_classes"),
        ({"classes": iter(range(5)), "max_classes": 3}, ValueError, "max_classes"),
        ({"ignore": (1, 2)}, TypeError, r"\[\(1, 2\)\] for one, or \[1, 2\] for several"),
        ({"ignore": math.nan}, ValueError, "missing"),
        ({"multilabel": "yes"}, TypeError, "True or False"),
        ({"confusion": None}, TypeError, "True or False"),
        ({"window": 100}, TypeError, r"Last\(n\)"),
        ({"max_classes": 0}, ValueError, "above zero"),
        ({"max_classes": 2.5}, TypeError, "whole"),
    ],
)
def test_bad_settings(settings, error, message):
    with pytest.raises(error, match=message):
        Accumulator(**settings)


def test_integers_on_both_sides_of_each_size_that_is_read_differently():
    labels = [0, *(s * (2**bits + d) for bits in (15, 30, 62) for d in (-1, 0, 1) for s in (1, -1))]
    one_by_one, batched = Accumulator(), Accumulator()
    for label in labels:
        one_by_one.update(label, label)
    batched.update_many(np.array(labels), np.array(labels))
    assert one_by_one.classes == sorted(labels)
    assert one_by_one == batched


@pytest.mark.parametrize("spread", [1, 20, 40, 1000])
def test_many_integer_classes_keep_their_counts_as_the_index_grows(spread):
    y_true, y_pred = np.random.default_rng(0).integers(0, 6000, (2, 20_000)) * spread
    acc = Accumulator()
    for rows in np.split(np.arange(20_000), 20):
        acc.update_many(y_true[rows], y_pred[rows])
    classes, counts = np.union1d(y_true, y_pred), acc.counts()
    assert counts.classes == classes.tolist()
    np.testing.assert_array_equal(counts.support, np.bincount(y_true, minlength=10**7)[classes])
