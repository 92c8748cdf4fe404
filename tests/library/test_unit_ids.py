"""The fold of a unit's id is the same in every container, process and release."""

from datetime import UTC, date, datetime, timedelta
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import chisquare

from streamavg._inputs.units import numbered_folds, read_unit, read_units

MASK = 2**64 - 1


def mix(x):
    """As docs/format.md defines it."""
    x = x + 0x9E3779B97F4A7C15 & MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def of_bytes(data):
    code = mix(len(data))
    for at in range(0, len(data), 8):
        code = mix(code ^ int.from_bytes(data[at : at + 8], "little"))
    return code


def test_the_hash_is_pinned():
    assert mix(0) == 0xE220A8397B1DCDAF  # SplitMix64's first output
    ids = [0, 1, -1, 2**63, 2**70, "", "ann", "é" * 9, b"ann", UUID(int=7), date(2024, 1, 2)]
    ids += [timedelta(1), ("ann", 1)]
    assert [read_unit(id)[0] for id in ids] == [28, 18, 28, 9, 0, 28, 7, 4, 7, 17, 8, 25, 4]
    assert numbered_folds(5, 40).tolist() == [mix(i) >> 59 for i in range(5, 45)]


CONTAINERS = [
    list,
    iter,
    np.array,
    lambda ids: np.array(ids, object),
    pd.Series,
    pd.array,
    pd.Categorical,
    pl.Series,
    pa.array,
    lambda ids: pa.chunked_array([ids[:7], ids[7:]]),
    lambda ids: pa.array(ids).dictionary_encode(),
]


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_documented_folds(container):
    numbers = [i * 7919 - 500 for i in range(300)] * 2
    texts = [f"{'ü' * (i % 3)}{'user' * (i % 7)}{i}" for i in range(300)] * 2
    for ids, kind, codes in (
        (numbers, "number", map(mix, numbers)),
        ([float(i) for i in numbers], "number", map(mix, numbers)),
        (texts, "text", (of_bytes(text.encode()) for text in texts)),
    ):
        units = read_units(container(ids), len(ids))
        assert units.folds.tolist() == [code >> 59 for code in codes]
        assert units.kind == kind
        assert read_unit(ids[5]) == (units.folds[5], kind)


def test_equal_ids_share_a_fold():
    days = [date(2024, 1, 2), datetime(2024, 1, 2, tzinfo=UTC), np.datetime64("2024-01-02")]
    assert len(set(map(read_unit, days))) == 1
    assert read_units(np.array([2**63 + 5], np.uint64), 1).folds[0] == read_unit(2**63 + 5)[0]
    frame = pd.DataFrame({"site": ["a"], "patient": [3]})
    assert read_units(frame, 1).folds[0] == read_unit(("a", 3))[0]
    assert read_units("ann", 2).folds.tolist() == [read_unit("ann")[0]] * 2


@pytest.mark.parametrize("ids", [np.arange(6400) << 32, [f"user{i:06}" for i in range(6400)]])
def test_regular_ids_spread_evenly(ids):
    assert chisquare(np.bincount(read_units(ids, 6400).folds, minlength=32)).pvalue > 0.001


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([1, None, 2], "row 1: the unit's id is missing"),
        (np.array([1, 2, np.nan]), "row 2: the unit's id is missing"),
        (pa.array(["a", None, "b"]), "row 1: the unit's id is missing"),
        ([1, 2, "2"], "row 2: .* two types, number and text"),
        ([1, 0.5, 2], "row 1: .* not whole"),
        ([1, 2], "unit has 2"),
    ],
)
def test_bad_ids_are_refused(ids, message):
    with pytest.raises(ValueError, match=message):
        read_units(ids, 3)
