"""Names on one side and ids on the other can never agree, so they are refused unless declared."""

import pytest

from streamavg import Accumulator, Counts
from tests.library.reference import WINDOWS, at, batch, refused

MESSAGE = "names and the other ids"


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("n", [1, 5000])
def test_truths_against_predictions(n, window):
    names, ids, t = ["spam", "ham"] * n, [1, 0] * n, at(window, 0)
    for y, p in ((names, ids), (ids, names)):
        acc = Accumulator(window=window)
        with refused(acc, MESSAGE):
            acc.update(y[0], p[0], **t)
        acc.update(y[0], None, **t)
        with refused(acc, MESSAGE):
            acc.update(y[0], p[0], **t)
        acc.update_many(y, y, **t)
        with refused(acc, MESSAGE):
            acc.update_many(y, p, **t)


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("sample", [("spam", 1), (1, "spam")])
def test_an_id_after_samples_of_names(sample, window):
    acc = Accumulator(window=window)
    acc.update("spam", "spam", **at(window, 0))
    with refused(acc, MESSAGE):
        acc.update(*sample, **at(window, 0))


def test_sets_of_names_against_sets_of_ids():
    acc = Accumulator(multilabel=True)
    acc.update(set(), {1})
    for p in ({2}, set()):
        with refused(acc, MESSAGE):
            acc.update({"jazz"}, p)


def test_merges_and_sums():
    names, ids = batch(["spam", "ham"], ["spam", "spam"]), batch([1, 0], [1, 1])
    with refused(names, MESSAGE):
        names += ids
    by_hand = [Counts(classes, [1, 1], [0, 0]) for classes in (["a", "b"], [0, 1])]
    for a, b in ((names.counts(), ids.counts()), by_hand):
        with pytest.raises(ValueError, match=MESSAGE):
            a + b


def test_names_and_numbers_that_are_meant():
    assert batch(["spam", "ham"], [1, 0], classes=["spam", "ham", 0, 1]).accuracy() == 0
    grades = batch([1, 2], [1, 2])
    assert (grades + batch(["other"], ["other"])).classes == [1, 2, "other"]
    grades.update(2, "unreadable")
    assert (grades + batch(["unreadable"], ["unreadable"])).accuracy() == 0.75
    assert batch([1, 2], [1, "?"], ignore="?").abstained == 1


@pytest.mark.parametrize("labels", [[0, 1], [b"spam"]])
def test_labels_to_average_in_another_type(labels):
    with pytest.raises(ValueError, match="as they were counted"):
        batch(["spam", "ham"], ["spam", "ham"]).f1("macro", labels=labels)
