"""Rows pair by position, unless pandas indexes show that they were not meant to."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from streamavg import Accumulator, Grouped, ScoreAccumulator, Within
from tests.library.reference import batch, refused

pytestmark = pytest.mark.filterwarnings("error")


AB, BA = ["a", "b"], ["b", "a"]
MINUTE = Within(timedelta(minutes=1))


@pytest.mark.parametrize(
    "ids", [AB, [7, 3], pd.date_range("2024", periods=2), pd.MultiIndex.from_arrays([AB, [1, 2]])]
)
def test_the_same_ids_in_another_order(ids):
    y, acc = pd.Series([0, 1], ids), Accumulator()
    p = y.iloc[::-1]
    for flatten in (False, True):
        with refused(acc, r"same ids in another order.*y_pred.loc\[y_true.index\]"):
            acc.update_many(y, p, flatten=flatten)
    assert batch(y, p.loc[y.index]).accuracy() == 1
    assert batch(y, p.to_numpy()).accuracy() == 0


def test_scores_and_units():
    y, other = pd.Series([0, 1], AB), pd.Series([1, 2], BA)
    scores, units = ScoreAccumulator(), Accumulator(units=True)
    with refused(scores, "same ids in another order"):
        scores.update_many(y, other)
    with refused(units, "same ids in another order"):
        units.update_many(y, y, unit=other)


def test_every_argument_is_checked():
    y, other = pd.Series([0, 1], AB), pd.Series([1, 2], BA)
    acc, timed, groups = Accumulator(), Accumulator(window=MINUTE), Grouped()
    sets = Accumulator(multilabel=True)
    for state, call in [
        (acc, lambda: acc.update_many(y, y, other)),
        (acc, lambda: acc.update_many([0, 1], y, other)),
        (timed, lambda: timed.update_many(y, y, t=other)),
        (groups, lambda: groups.update_many(other, y, y)),
        (groups, lambda: groups.update_many(other.to_frame(), y, y)),
        (acc, lambda: acc.update_scores(y, other, threshold=0.5)),
        (acc, lambda: acc.update_scores(y, pd.DataFrame(np.eye(2), BA))),
        (sets, lambda: sets.update_many(pd.DataFrame(np.eye(2), AB), pd.DataFrame(np.eye(2), BA))),
    ]:
        with refused(state, "same ids in another order"):
            call()


@pytest.mark.parametrize("ids", [None, ["c", "d"], [0, 2], [1, 0]])
def test_other_indexes_pair_by_position(ids):
    assert batch(pd.Series([0, 1], [1, 0]), pd.Series([0, 1], ids)).accuracy() == 1
