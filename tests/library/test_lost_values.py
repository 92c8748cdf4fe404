"""What a container has already lost is refused, not counted."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamavg import Accumulator, Comparison, Grouped, ScoreAccumulator, Within
from tests.library.reference import WINDOWS, at, batch, refused

pytestmark = pytest.mark.filterwarnings("error")


def test_a_nan_that_numpy_made_text_of():
    acc = Accumulator()
    with refused(acc, "row 1: y_pred holds the text 'nan'"):
        acc.update_many(["a", "b"], np.array(["a", np.nan]))
    assert batch(["nan", "en"], np.array(["en", "en"])).classes == ["en", "nan"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("make", [np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_integers_that_became_floats(make, sign):
    label = sign * (2**53 + 1)
    acc, y, floats = Accumulator(), make([label, 3]), make(np.array([label, np.nan]))
    with refused(acc, 'rounded.*dtype="Int64"'):
        acc.update_many(y, floats)
    with pytest.raises(ValueError, match="rounded"):
        Comparison().update_many(y, y, floats)
    with refused(acc, "may have been rounded"):
        acc.update_many(make(np.array([label, 3.0])), floats)
    assert batch(y, pd.Series([label, None], dtype="Int64")).accuracy() == 0.5


@pytest.mark.parametrize(("dtype", "limit"), [("f2", 2**11), ("f4", 2**24), ("f8", 2**53)])
def test_each_float_type_has_its_limit(dtype, limit):
    groups = Grouped()
    with refused(groups, "may have been rounded"):
        groups.update_many(np.array([limit], dtype), [1], [1])
    assert batch([limit - 1], np.array([limit - 1], dtype)).accuracy() == 1


def test_a_large_float_beside_its_own_integer():
    acc = Accumulator()
    with refused(acc, "may have been rounded"):
        acc.update(2**53, 2.0**53)
    for repeats in (1, 5000):
        with refused(acc, "too large"):
            acc.update_many([2**53, 2**53 + 1] * repeats, [2.0**53] * 2 * repeats)


@pytest.mark.parametrize("dtype", ["U", "S", *["T"] * hasattr(np, "strings")])
@pytest.mark.parametrize("repeats", [1, 5000])
def test_every_numpy_type_of_text(dtype, repeats):
    y, acc = np.array(["en", "nan"] * repeats).astype(dtype), Accumulator()
    with refused(acc, "row 1: y_true holds the text b?'nan'"):
        acc.update_many(y, y)
    assert batch(y.tolist(), y.tolist()).n == batch(y, y, classes=y[:2].tolist()).n == 2 * repeats


def test_a_large_float_that_is_ignored():
    no_data = np.finfo(np.float32).min
    assert batch(np.float32([no_data, 1]), [0, 1], ignore=no_data).accuracy() == 1


def test_times_in_float32():
    acc = Accumulator(window=Within(timedelta(minutes=1)))
    with refused(acc, "rounded it by up to 64 seconds"):
        acc.update_many([1], [1], t=np.float32([1.7e9]))
    with refused(acc, "rounded it"):
        acc.update(1, 1, t=np.float32(1.7e9))
    acc.update_many([1], [1], t=np.float32([1e6]))
    assert acc.n == 1


def test_a_long_label_is_clipped_in_messages():
    long, sets = "x" * 2**20, Accumulator(multilabel=True)
    for call in (
        lambda: Accumulator([long, long]),
        lambda: Accumulator(long),
        lambda: Accumulator().update(long, long.encode()),
        lambda: Accumulator().update_scores([long], [[1, 0]]),
        lambda: Accumulator().update_scores([long], [1], threshold=0),
        lambda: Accumulator().update_many([[1], long], [[1], [1]], flatten=True),
        lambda: Accumulator(window=Within(timedelta(1))).update(1, 1, t=long),
        lambda: sets.update(long, set()),
        lambda: sets.update({long: long}, set()),
        lambda: sets.update_many(np.array([[long]]), [set()]),
    ):
        with pytest.raises((TypeError, ValueError), match="xxx…") as caught:
            call()
        assert len(str(caught.value)) < 500


@pytest.mark.parametrize("lost", [2.0**53, np.float32(2**24), np.str_("nan")], ids=repr)
def test_one_key_or_id(lost):
    groups, units = Grouped(), Accumulator(units=True)
    for state, call in [
        (groups, lambda: groups.update(lost, 1, 1)),
        (groups, lambda: groups.update_many([lost], [1], [1])),
        (units, lambda: units.update(1, 1, unit=lost)),
        (units, lambda: units.update_many([1], [1], unit=[lost])),
    ]:
        with refused(state, "rounded|missing value"):
            call()


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("tiny", [1e-30, 1e-19])
def test_weights_that_are_all_lost_to_rounding(tiny, window):
    acc, when = Accumulator(window=window, ignore=9), at(window, 0)
    for w in (tiny, [tiny, 0, 1], np.float32([0, tiny, 1]), pa.array([tiny] * 3)):
        with refused(acc, "multiply every weight"):
            acc.update_many([1, 2, 9], [1, 1, 1], w, **when)
    for w in (tiny, np.float32(tiny)):
        with refused(acc, "multiply every weight"):
            acc.update(1, 1, w, **when)
    acc.update_many([1, 2], [1, 1], 0, **when)
    acc.update_many([1, 2], [1, 2], [tiny, 1], **when)
    acc.update(1, 1, tiny, **when)
    acc.update_many([1], [1], [tiny], **when)
    assert (acc.n, acc.accuracy()) == (6, 1)


def test_tiny_weights_in_one_group_or_on_scores():
    groups, scores = Grouped(), ScoreAccumulator()
    groups.update("a", 1, 1)
    with refused(groups, "multiply every weight"):
        groups.update_many(["a", "b"], [1, 1], [1, 1], [1, 1e-30])
    with refused(groups, "multiply every weight"):
        groups.update("b", 1, 1, 1e-30)
    groups.update_many(["a", "b", "b"], [1, 1, 1], [1, 1, 1], [1e-30, 1e-30, 1])
    with refused(scores, "multiply every weight"):
        scores.update_many([0, 1], [0.1, 0.9], 1e-30)
    with refused(scores, "multiply every weight"):
        scores.update(1, 0.9, 1e-30)
