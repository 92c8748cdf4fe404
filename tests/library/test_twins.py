"""One label in two types."""

from datetime import UTC, date, datetime
from enum import Enum
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from streamavg import Accumulator, Comparison, Grouped, Within, dumps, loads
from tests.library.reference import SECOND, WINDOWS, at, refused
from tests.library.test_whole_commits import interrupted  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error")

NUMERALS = [("1", 1), ("2.0", np.int8(2))]
BOOLS = [("True", True), ("false", np.False_), ("TRUE", 1)]
DOUBTFUL = [
    ("cat", b"cat"),
    (b"7", 7),
    (date(2024, 3, 1), np.datetime64("2024-03-01")),
    ("2024-03-01", date(2024, 3, 1)),
    ("2024-03-01 12:00:00", datetime(2024, 3, 1, 12)),
    (datetime(2024, 3, 1), datetime(2024, 3, 1, tzinfo=UTC)),
    (("a", "1"), ("a", 1)),
    (str(UUID(int=7)), UUID(int=7)),
]
APART = [("007", 7), ("1", "1.0"), ("True", "true"), ("yes", True), ("cat", b"dog"), ("other", 1)]


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("pair", BOOLS + DOUBTFUL, ids=str)
def test_in_one_state_they_are_refused(pair, window):
    when = at(window, 0)
    for a, b in (pair, pair[::-1]):
        acc, other = Accumulator(window=window), Accumulator(window=window)
        with refused(acc, "two classes"):
            acc.update_many([a] * 3, [b] * 3, **when)
        acc.update(a, a, **when)
        other.update(b, b, **when)
        with refused(acc, "two classes"):
            acc.update(a, b, **when)
        with refused(acc, "two classes"):
            acc.update_many(pd.Series([b] * 9000, dtype=object), [None] * 9000, **when)
        if window is None or when:
            with refused(acc, "two classes"):
                acc += other
        acc.update(b, b, 0, **when)  # which makes no class


@pytest.mark.parametrize("setting", ["ignore", "background"])
@pytest.mark.parametrize(("named", "label"), [(-100, "-100"), ("-100", -100), ("pad", b"pad")])
def test_a_label_that_a_setting_names_in_another_type(setting, named, label):
    acc = Accumulator(**{setting: named})
    with refused(acc, f"in {setting}, as their types differ"):
        acc.update(label, label)
    with refused(acc, "types differ"):
        acc.update_many(np.array([label] * 9000), [None] * 9000)
    Accumulator(**{setting: [named, label]}).update(label, label)


def test_declared_twins_are_meant():
    acc = Accumulator([True, "True"])
    acc.update(True, "True")
    assert acc.accuracy() == 0


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("pair", NUMERALS + BOOLS + DOUBTFUL[:5:3], ids=str)
def test_across_groups_they_are_refused(pair, window):
    for a, b in (pair, pair[::-1]):
        grouped, other = Grouped(Accumulator(window=window)), Grouped(Accumulator(window=window))
        when = at(window, 0)
        grouped.update("x", a, a, **when)
        other.update("y", b, b, **when)
        for state in (grouped, grouped.copy()):
            with refused(state, "two classes"):
                state.update("y", b, None, **when)
            with refused(state, "two classes"):
                state.update_many(["y", "z"], pd.Categorical([b, b]), [None, None], **when)
            if window is None:
                with refused(state, "two classes"):
                    state += other


def test_across_groups_of_any_template_and_in_one_batch():
    with pytest.raises(ValueError, match="the text '1' and the number 1"):
        Grouped().update_many(["x", "y"], ["a", "b"], ["1", 1])
    with pytest.raises(ValueError, match="two classes"):
        Grouped(Comparison()).update_many(["x", "y"], ["1", 1], ["1", 1], ["1", 1])
    sets = Grouped(Accumulator(multilabel=True))
    sets.update("x", {"a"}, {"a", "1"})
    sets = loads(dumps(sets))
    with refused(sets, "two classes"):
        sets.update("y", {1}, set())
    with refused(sets, "two classes"):
        sets.update_many("y", np.eye(2), np.eye(2))


@pytest.mark.parametrize("pair", NUMERALS + BOOLS + DOUBTFUL[:5], ids=str)
def test_a_key_in_two_types_is_refused(pair):
    for a, b in (pair, pair[::-1]):
        grouped, other = Grouped(), Grouped()
        grouped.update(a, 1, 1)
        other.update(b, 1, 1)
        for state in (grouped, grouped.copy()):
            with refused(state, "two groups"):
                state.update(b, 1, 1)
            with refused(state, "two groups"):
                state.update_many(["x", b], [1, 1], [1, 1])
            with refused(state, "two groups"):
                state += other


@pytest.mark.parametrize("pair", APART, ids=str)
def test_labels_that_are_no_twins(pair):
    grouped = Grouped()
    grouped.update_many(pair, [pair[0]] * 2, [pair[0]] * 2)
    grouped.update_many(["x", "y"], pair, pair)
    grouped.update("x", *pair)
    assert len(grouped.total().classes) == 2


def test_a_twin_that_has_expired_or_is_ignored_is_taken():
    grouped = Grouped(Accumulator(window=Within(10 * SECOND), ignore=-1))
    grouped.update_many(["x", "y", "z"], ["1", 2, -1], ["1", 2, 1], t=0)
    grouped.advance(100)
    grouped.update("y", 1, 1, t=100)
    assert grouped.total().classes == [1]


def test_an_interrupted_load_leaves_the_checks_on(interrupted):  # noqa: F811
    acc = Accumulator()
    acc.update("True", "True")
    text, delays, interrupts = dumps(acc), np.random.default_rng(0), 0
    while interrupts < 1000:
        interrupts += interrupted(
            lambda: [loads(text) for _ in range(50)], delays.uniform(1e-6, 1e-4)
        )
    with refused(acc, "two classes"):
        acc.update(True, True)


@pytest.mark.parametrize("repeats", [1, 9000])
@pytest.mark.parametrize(
    "ids", [[1, 0], [True, False], [b"x", b"y"], [*Enum("Id", "x y")]], ids=str
)
def test_names_against_ids(ids, repeats):
    for y, p in ((["spam", "ham"], ids), (ids, ["spam", "ham"])):
        acc, groups = Accumulator(), Grouped()
        with refused(acc, "names and the other ids"):
            acc.update_many(y * repeats, p * repeats)
        with refused(acc, "names and the other ids"):
            acc.update(y[0], p[0])
        with refused(groups, "names and the other ids"):
            groups.update_many("key", y * repeats, p * repeats)
        declared = Accumulator([*y, *p])
        declared.update_many(y, p)
        acc.update_many(y + p, y + y)
        assert (declared.accuracy(), acc.accuracy()) == (0, 0.5)
