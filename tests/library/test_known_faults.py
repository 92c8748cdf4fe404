"""Small inputs that other metric libraries get, or once got, wrong.

The cases about threads and memory are in test_threads.py and ../test_memory.py.
"""

import math
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import f1_score

from streamavg import Accumulator, Counts, Last, Ledger, Within, dumps, loads, merge
from tests.library.reference import SECOND, batch, one_by_one, refused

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


@pytest.mark.parametrize("cut", range(4))
def test_scores_are_never_taken_for_logits(cut):
    acc, y, scores = Accumulator(), [1, 1, 0], [0.2, 0.4, -3]
    acc.update_scores(y[:cut], scores[:cut], threshold=0)
    acc.update_scores(y[cut:], scores[cut:], threshold=0)
    assert acc.f1("binary") == 1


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


ONE_HOT = np.eye(5, dtype=int)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], ["1", "2"]), "the text '(.)' and the number \\1"),
        (([1, 2, math.nan], [1, 2, 2]), "row 2: the true label is missing"),
        ((np.array([1, 2, math.nan]), [1, 2, 2]), "row 2: the true label is missing"),
        (([1, 2], [1, 2], [1, math.nan]), "row 1: the weight is nan"),
        (([1, 2], [1, 2], np.array([1, math.inf])), "row 1: the weight is inf"),
        (([1, 2], [1, 2], np.array([1, -2])), "row 1: the weight is -2"),
        (([1, 0], [0.9, 0.2]), "update_scores"),
        (([1, 0], np.array([0.9, 0.2])), "update_scores"),
        (([1, 0], np.array([[0.1, 0.9], [0.8, 0.2]])), "update_scores"),
        (([1, 0], [[0.1, 0.9], [0.8, 0.2]]), "update_scores"),
        (([1, 2, 3], [1, 2]), "3 rows but y_pred has 2"),
        ((np.arange(3), np.arange(2)), "3 rows but y_pred has 2"),
        ((ONE_HOT, ONE_HOT[::-1]), "argmax.*flatten.*multilabel"),
        ((ONE_HOT.tolist(), ONE_HOT.tolist()), "argmax.*flatten.*multilabel"),
    ],
)
def test_refusals(arguments, message):
    acc = batch([7], [8])
    with refused(acc, message):
        acc.update_many(*arguments)


def test_lists_that_could_be_indicators():
    acc = Accumulator(multilabel=True)
    with refused(acc, "array.*sets"):
        acc.update_many([[1, 0], [0, 1]], [[0, 1], [1, 0]])


def test_weights_leave_no_residue_in_a_window():
    samples = zip("aabb", "bbbb", [0.1, 0.2, 1, 1], strict=True)
    acc = one_by_one(samples, window=Last(2))
    assert (acc.f1("macro"), acc.classes) == (1, ["b"])


def test_last_counts_samples_and_not_calls():
    acc = batch([0, 1, 2, 3, 4], [0, 1, 2, 3, 4], window=Last(3))
    assert (acc.n, acc.classes) == (3, [2, 3, 4])


def test_an_event_older_than_the_window():
    acc = one_by_one([(1, 1, 1, 100), (1, 0, 1, 1)], window=Within(10 * SECOND))
    assert (acc.accuracy(), acc.late) == (1, 1)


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


def test_a_shard_delivered_twice():
    ledger, shard = Ledger(), batch([1], [1])
    ledger.put("shard", shard)
    ledger.put("shard", shard)
    assert ledger.total() == shard


@pytest.mark.parametrize("label", [1, "1"])
def test_a_stored_label_keeps_its_type(label):
    assert loads(dumps(batch([label], [label]))).classes == [label]
