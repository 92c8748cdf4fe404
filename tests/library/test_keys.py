"""Keys of several parts, from every container that can name them."""

from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamavg._inputs.keys import read_key, read_keys

BY = ["country", "version"]
COLUMNS = {"version": [1, 2, 1], "other": [7, 8, 9], "country": ["fr", "de", "fr"]}
Row = namedtuple("Row", list(COLUMNS))
NAMED = [
    pd.DataFrame,
    pl.DataFrame,
    pa.table,
    lambda columns: pl.DataFrame(columns).to_struct(),
    lambda columns: pa.record_batch(columns).to_struct_array(),
    lambda columns: pd.DataFrame(columns).to_records(index=False),
    lambda columns: pd.MultiIndex.from_frame(pd.DataFrame(columns)),
]
ROWS = [
    lambda columns: pa.table(columns).to_pylist(),
    lambda columns: list(map(Row, *columns.values())),
]


def listed(keys, by=None):
    read = read_keys(keys, 3, by)
    return read.named(read.groups)


@pytest.mark.parametrize("container", [dict, *NAMED, *ROWS])
def test_parts_are_matched_by_name(container):
    assert listed(container(COLUMNS), BY) == [("fr", 1), ("de", 2), ("fr", 1)]
    assert listed(container(COLUMNS), ["country"]) == COLUMNS["country"]
    with pytest.raises(ValueError, match="'device'"):
        listed(container(COLUMNS), ["country", "device"])


@pytest.mark.parametrize("container", NAMED)
def test_without_names_the_parts_keep_their_order(container):
    assert listed(container(COLUMNS)) == list(zip(*COLUMNS.values(), strict=True))


def test_one_key_for_all_rows():
    assert listed(("fr", 1), BY) == listed({"version": 1, "country": "fr"}, BY) == [("fr", 1)] * 3
    assert read_key({"version": np.int8(1), "country": "fr"}, BY) == ("fr", 1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ([("fr", 1), ("de",), ("fr", 1)], "row 1: .* by names 2 parts"),
        (np.arange(3), "row 0: .* by names 2 parts"),
        ([("fr", 1), ("de", 2), ("fr", None)], "row 2: a part of the key is missing"),
        ({"country": ["fr", None, "de"], "version": 1}, "row 1: the key is missing"),
    ],
)
def test_a_key_needs_every_part(keys, message):
    with pytest.raises(ValueError, match=message):
        listed(keys, BY)
