"""Less usual forms of ordinary input are counted."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ml_dtypes import bfloat16

from streamavg import Accumulator, Grouped, Within
from tests.library.reference import batch, refused

pytestmark = pytest.mark.filterwarnings("error")

FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize("ordered", [False, True])
def test_shards_with_different_categories(tmp_path, ordered):
    shards = [[f"{shard}{i}" for i in range(100)] * 2 for shard in "ab"]
    for number, labels in enumerate(shards):
        frame = pd.DataFrame({"y": pd.Categorical(labels, ordered=ordered)})
        frame.to_parquet(tmp_path / f"{number}.parquet")
    column, labels = pq.read_table(tmp_path)["y"], shards[0] + shards[1]
    assert batch(column, pd.Series(pd.arrays.ArrowExtensionArray(column))) == batch(labels, labels)
    groups = Grouped()
    groups.update_many(column, labels, labels)
    assert len(groups) == 200
    lists = pa.chunked_array([pa.ListArray.from_arrays(range(201), part) for part in column.chunks])
    assert batch(lists, [{label} for label in labels], multilabel=True).accuracy() == 1


@pytest.mark.parametrize("frame", FRAMES)
def test_a_frame_with_one_column_of_lists(frame):
    tags, acc = frame({"tags": [["a"], ["a", "b"]]}), Accumulator(multilabel=True)
    acc.update_many(tags, tags)
    acc.update_scores(tags, [[1, 0], [1, 1]], classes=["a", "b"], threshold=1)
    acc.update_many(frame({"c": [1, 0]}), [{"c"}, set()])
    assert acc.recall(None) == dict.fromkeys("abc", 1)


class OnlyDLPack:
    def __init__(self, values):
        self._array = np.array(values)

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0


class OnDevice(OnlyDLPack):
    """Keeps to what the array API asks of a GPU array: it reaches the CPU only on request."""

    def __dlpack__(self, *, dl_device=None, stream=None, max_version=None, copy=None):
        if dl_device != (1, 0):
            raise BufferError("the memory is on the device")
        return self._array.__dlpack__()

    def __dlpack_device__(self):
        return 2, 0


@pytest.mark.parametrize("make", [OnlyDLPack, OnDevice])
def test_an_array_that_only_exports_dlpack(make):
    y, p, w, t = [0, 1, 1], [0, 1, 0], [1, 2, 3], [5, 6, 7]
    window = Within(timedelta(minutes=1))
    assert batch(*map(make, (y, p, w, t)), window=window) == batch(y, p, w, t, window=window)
    acc, groups = Accumulator(), Grouped()
    acc.update_scores(make(y), make(np.eye(2)[p]))
    groups.update_many(make([[4, 4, 4]]), make([y]), make([p]), flatten=True)
    assert acc.counts() == groups[4] == batch(y, p).counts()
    assert batch(make(np.eye(2)), make(np.eye(2)), multilabel=True).accuracy() == 1


def test_the_bfloat16_of_jax_and_tensorflow():
    y, scores = np.array([0, 1], bfloat16), np.array([[0.5, 0.25], [0.5, 0.75]], bfloat16)
    acc = Accumulator()
    acc.update_scores(y, scores, scores[:, 1])
    acc.update_scores(y, scores[:, 1], threshold=0.5)
    assert (acc.accuracy(), acc.total_weight) == (1, 3)
    with refused(acc, "may have been rounded"):
        acc.update_many([1, 1], np.array([1, 999], bfloat16))


@pytest.mark.parametrize(
    "make",
    [
        list,
        pa.array,
        pl.Series,
        lambda days: pa.array(days).to_pandas(),
        lambda d: list(pa.array(d)),
    ],
)
def test_a_date_is_its_midnight(make):
    window, days = Within(timedelta(days=2)), [1, 4, 3]
    expected = batch(days, days, t=[datetime(2024, 3, day) for day in days], window=window)
    assert (
        batch(days, days, t=make([date(2024, 3, day) for day in days]), window=window) == expected
    )
    expected.advance(date(2024, 3, 5))
    assert expected.classes == [4]


@pytest.mark.parametrize(("y", "scores"), [(1, 0.9), ("a", [0.1, 0.9]), ([1], np.float32(0.9))])
def test_one_sample_of_scores_is_sent_to_a_batch_of_one(y, scores):
    with pytest.raises(TypeError, match=r"batch of one, \[y_true\] and \[scores\]"):
        Accumulator().update_scores(y, scores, threshold=0.5)
