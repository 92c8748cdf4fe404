"""`Grouped.worst`, on groups whose faults are known."""

import numpy as np
import pytest
from sklearn import metrics

from streamavg import Accumulator, Grouped, Last, ScoreAccumulator


def segments(template=Accumulator, **settings):
    """Forty groups with a recall of 0.9, two bad ones, and ten that miss their only positive."""
    rng, keys = np.random.default_rng(0), np.arange(52).repeat(300)
    y_true = np.where(keys < 42, rng.integers(2, size=len(keys)), np.arange(len(keys)) % 300 == 0)
    right = rng.random(len(keys)) < np.select([keys == 7, keys == 3], [0.5, 0.7], 0.9)
    y_pred = np.where(right & (keys < 42), y_true, 0)
    groups = Grouped(template(**settings))
    groups.update_many(keys, y_true, y_pred if template is Accumulator else 0.2 + 0.6 * y_pred)
    return groups, keys, y_true, y_pred


@pytest.mark.parametrize("settings", [{}, {"units": True}, {"window": Last(300)}])
def test_worst_lists_the_bad_groups_and_not_the_small_ones(settings):
    groups, keys, y_true, y_pred = segments(**settings)
    found = groups.worst("recall_binary")
    assert [entry["group"] for entry in found] == [7, 3]
    for entry in found:
        own = keys == entry["group"]
        value, rest = (metrics.recall_score(y_true[x], y_pred[x]) for x in (own, ~own))
        assert list(entry) == ["group", "n", "value", "rest", "p_value"]
        assert (entry["n"], entry["value"], entry["rest"]) == pytest.approx((300, value, rest))
        assert entry["p_value"] < 0.002


def test_worst_knows_that_a_higher_loss_is_worse():
    groups = segments(ScoreAccumulator, units=True)[0]
    assert [entry["group"] for entry in groups.worst("log_loss")][:2] == [7, 3]


@pytest.mark.parametrize("units", [False, True])
def test_a_group_that_is_always_wrong_is_listed_if_it_is_not_tiny(units):
    groups = Grouped(Accumulator(units=units))
    assert groups.worst("accuracy") == []
    groups.update_many("ok", [1] * 1000, [1] * 800 + [0] * 200)
    assert groups.worst("accuracy") == []
    groups.update_many(["dead"] * 40 + ["tiny"] * 2, [1] * 42, [0] * 42)
    assert [(x["group"], x["value"]) for x in groups.worst("accuracy")] == [("dead", 0)]


def test_one_users_failures_do_not_make_a_group_bad():
    groups, ids = Grouped(Accumulator(units=True)), np.arange(3000)
    y_pred = (ids % 10 > 0) & (ids >= 300)
    groups.update_many(ids // 1000, [1] * 3000, y_pred * 1, unit=np.maximum(ids, 300))
    assert groups.worst("accuracy") == []


def test_worst_needs_what_an_interval_needs():
    groups = Grouped()
    groups.update_many([1, 2], [1, 1], [1, 0], [2, 3])
    with pytest.raises(ValueError, match="units=True"):
        groups.worst("accuracy")
    with pytest.raises(ValueError, match="worse than another"):
        groups.worst("selection_rate_binary")
