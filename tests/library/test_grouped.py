"""`Grouped`. The state machine holds its counts against a list of events."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from streamavg import Accumulator, Counts, Grouped, Within, dumps, loads, merge
from tests.library.reference import SECOND, WINDOWS, at, batch, refused
from tests.library.strategies import streams


def grouped(keys, y, p, w=None, t=None, max_groups=1_000_000, **settings):
    result = Grouped(Accumulator(**settings), max_groups=max_groups)
    result.update_many(keys, y, p, w, t=t)
    return result


def test_it_is_a_read_only_mapping_of_snapshots():
    groups = grouped(["b", 2, "b", ("a", 1)], [1, 1, 0, 1], [1, 0, 0, 1])
    assert isinstance(groups, Mapping)
    assert (list(groups), len(groups)) == ([2, "b", ("a", 1)], 3)
    assert np.int8(2) in groups
    assert groups.get("z") is None
    with pytest.raises(KeyError):
        groups["z"]
    with pytest.raises(TypeError):
        groups["z"] = groups["b"]
    before = groups["b"]
    assert groups.update("b", 5, 5) is None
    assert before == batch([1, 0], [1, 0]).counts() != groups["b"]


def test_the_template_gives_its_settings_and_not_its_counts():
    template = batch(["x"], ["x"], classes=["y", "x"], ignore="-")
    groups = Grouped(template)
    groups.update_many([1, 1, 2], ["x", "y", "-"], ["x", "x", "x"])
    assert (list(groups), groups[1].classes, groups[1].n, template.n) == ([1], ["y", "x"], 2, 1)
    with pytest.raises(TypeError, match="template must be an Accumulator"):
        Grouped(Within(SECOND))


@pytest.mark.parametrize(
    "key", ["fr", 3, np.int8(3), np.array(3), pd.Timestamp(2024, 1, 1)], ids=repr
)
def test_one_key_for_a_whole_batch(key):
    assert grouped(key, [1, 2], [1, 1]) == grouped([key, key], [1, 2], [1, 1])


def test_scores():
    groups = Grouped()
    groups.update_scores(["a", "b"], ["x", "y"], [[1, 0], [1, 0]], [2, 3], classes=["x", "y"])
    groups.update_scores("c", [1], [0.7], threshold=0.5)
    assert groups == grouped(list("abc"), ["x", "y", 1], ["x", "x", 1], [2, 3, 1])


def test_indicator_matrices():
    y, p = np.random.default_rng(0).random((2, 3_000, 5)) < [0.5, 0.5, 0.5, 0.5, 0]
    groups = grouped(np.arange(3_000) % 2, y, p, multilabel=True)
    assert groups[1] == batch(y[1::2], p[1::2], multilabel=True).counts()
    assert loads(dumps(groups)).total().hamming_loss() == pytest.approx((y != p).mean())


def test_equal_keys_are_one_group():
    assert repr(list(grouped([True, np.True_], [1, 1], [1, 1]))) == "[True]"
    assert repr(list(grouped([True, 1.0], [1, 1], [1, 1]))) == "[1]"
    assert repr(list(grouped(True, [1], [1]) + grouped(1, [1], [1]))) == "[1]"


@pytest.mark.parametrize(
    ("keys", "y", "message"),
    [
        (["a", None, math.nan], [1, 1, 1], "row 1: the key is missing"),
        (["a", pd.NA, None], [1, 1, 1], "row 1: the key is missing"),
        (np.array([1, 2, math.nan]), [1, 1, 1], "row 2: the key is missing"),
        (None, [1, 1, 1], "the key is missing"),
        (["a", "b"], [1, 1, 1], "3 rows but keys has 2"),
        (np.ones((3, 2)), [1, 1, 1], "give a frame"),
        (["a", "new", "newer"], [1, 1, None], "row 2: the true label is missing"),
        (["new", "b", "a"], [1, 1, "1"], "'1' and the number 1"),
    ],
)
def test_a_refused_batch_changes_no_group(keys, y, message):
    groups = grouped("a", [1], [1])
    with refused(groups, message):
        groups.update_many(keys, y, [1, 1, 1])


def test_a_refused_sample_makes_no_group():
    groups = Grouped()
    with refused(groups, "the key is missing"):
        groups.update(None, 1, 1)
    with refused(groups, "true label is missing"):
        groups.update("new", None, 1)


@pytest.mark.parametrize("make", [list, np.array])
def test_max_groups(make):
    groups = grouped([1, 2], [1, 1], [1, 1], max_groups=2, ignore=0)
    for change in (
        lambda: groups.update(3, 1, 1),
        lambda: groups.update_many(make([1, 3]), make([1, 1]), [1, 1]),
        lambda: groups.__iadd__(grouped(3, [1], [1], max_groups=2, ignore=0)),
        lambda: groups + Grouped(Accumulator(ignore=0)),
    ):
        with refused(groups, "max_groups=2"):
            change()
    groups.update(3, 0, 1)
    groups.update_many(make([1, 2, 3]), make([1, 1, 0]), [1, 1, 1])
    assert {key: counts.n for key, counts in groups.items()} == {1: 2, 2: 2}


def test_a_column_of_ids_is_refused():
    groups, ids = Grouped(), np.arange(1_000_001)
    with refused(groups, "column of ids"):
        groups.update_many(ids, ids * 0, ids * 0)


def test_groups_that_expire_make_room():
    groups = grouped([1, 2], [1, 1], [1, 1], t=0, max_groups=2, window=Within(SECOND))
    groups.update(3, 1, 1, t=5)
    groups.update_many([4, 5], [1, 1], [1, 1], t=10)
    with refused(groups, "max_groups"):
        groups.update_many([4, 6, 7], [1] * 3, [1] * 3, t=20)
    assert list(groups) == [4, 5]


def test_a_quiet_group_expires_with_the_shared_clock():
    groups = grouped(["quiet", "busy"], [1, 1], [1, 1], t=0, window=Within(10 * SECOND))
    groups.update("busy", 1, 1, t=10)
    groups.update("quiet", 1, 1, t=0)
    assert (list(groups), "quiet" in groups, groups.late) == (["busy"], False, 1)
    groups.advance(20)
    assert (len(groups), groups.total().n, groups.total().f1("macro")) == (0, 0, 0)


def test_total_tasks_and_report():
    random = np.random.default_rng(0)
    folds, y, p = random.integers(3, size=(3, 200))
    groups = grouped(folds, y, p)
    assert groups.total() == batch(y, p).counts()
    each = {k: f1_score(y[folds == k] == 2, p[folds == k] == 2) for k in range(3)}
    tasks = groups.tasks(2)
    assert isinstance(tasks, Counts)
    assert tasks.f1(None) == pytest.approx(each)
    assert tasks.f1("micro") == pytest.approx(f1_score(y == 2, p == 2))
    assert tasks.tn.sum() == ((y != 2) & (p != 2)).sum()
    lowest_first = sorted(groups, key=lambda key: groups[key].f1("macro"))
    assert list(groups.report().to_dict()) == list(map(str, lowest_first))


def test_tasks_of_a_group_without_positives_and_of_no_groups():
    groups = grouped(list("abb"), ["yes", "no", "no"], ["yes", "no", "no"])
    assert (groups.tasks("yes").f1("macro"), groups.tasks("yes").tn.tolist()) == (1, [0, 2])
    with pytest.raises(ValueError, match="none of the classes"):
        groups.tasks(1)
    assert Grouped().tasks(1).f1("macro") == 0


def test_max_classes_limits_each_group_and_not_their_total():
    groups = grouped(range(4), range(4), range(4), max_classes=2)
    assert groups.total().classes == [0, 1, 2, 3]
    assert groups.tasks(0).tp.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("name", ["plain", "within"])
@settings(max_examples=40)
@given(streams(), st.randoms(use_true_random=True))
def test_any_shards_give_the_same_bytes(name, stream, random):
    window = WINDOWS[name]
    rows = [(random.choice(["a", 2, (3, "c")]), *sample) for sample in stream]
    whole, shards = Grouped(Accumulator(window=window)), [[], [], []]
    for row in rows:
        whole.update(*row[:4], **at(window, row[4]))
        random.choice(shards).append(row)
    columns = [list(zip(*shard, strict=True)) or [[]] * 5 for shard in shards]
    total = merge(grouped(*c[:4], **at(window, c[4]), window=window) for c in columns)
    assert total == whole
    assert dumps(total) == dumps(whole)


def test_weighted_updates_of_known_groups_take_a_short_path(monkeypatch):
    keys, weights = ["a", "b", "a", "b", "a", "b"], [1, 1, 0.5, 3, np.float64(0.1), 0]
    y, p = [0, 1, 2, 1, 0, 3], [0, 1, 1, None, 2, 3]
    groups = Grouped()
    for row, (*sample, w) in enumerate(zip(keys, y, p, weights, strict=True)):
        if row == 2:
            monkeypatch.setattr(Grouped, "_update_group", None)
        groups.update(*sample, w) if row % 2 else groups.update(*sample, w=w)
    with pytest.raises(ValueError, match="weight"):
        groups.update("c", 7, 7, -1)
    assert groups == grouped(keys, y, p, weights)
