"""One logical batch gives the same state in every container, or is objected to in all of them."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from streamavg import Accumulator, Grouped, Last

COLUMNS = {
    "list": list,
    "iterator": iter,
    "objects": lambda v: np.array(v, object),
    "numpy": lambda v: pa.array(v).to_numpy(zero_copy_only=False),
    "pandas": lambda v: pd.Series(pd.array(v)),
    "categorical": lambda v: pd.Categorical(pd.array(v)),
    "polars": pl.Series,
    "Arrow": pa.array,
    "dictionary": lambda v: pa.array(v).dictionary_encode(),
}
LISTS = {
    "lists": list,
    "tuples": lambda rows: [None if row is None else tuple(row) for row in rows],
    "pandas": lambda rows: pd.Series(rows, dtype=object),
    "pandas from Parquet": lambda rows: pa.array(rows).to_pandas(),
    "pandas on Arrow": lambda rows: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(rows))),
    "polars": lambda rows: pl.Series(rows, strict=False),
    "Arrow": pa.array,
}
# The labels of one column have one type, as in a file. The two sides need not share it.
ALPHABETS = [
    [0, 1],
    [0, 1, 2],
    [-1, 0, 1],
    [False, True],
    [0.0, 1.0, 2.0**53],
    [0.5, 1.0],
    ["a", "b"],
    ["0", "1", "a"],
    ["True", "False"],
    [b"a", b"b"],
]
SETTINGS = st.fixed_dictionaries(
    {"ignore": st.sampled_from([None, -1, "a"]), "window": st.sampled_from([None, Last(2)])}
)
SIZES = st.integers(1, 4)
WEIGHTS = [[1, 2], [0.0, 0.5], [1e-30, 0.0], [1e-30, 1.0]]


def column(data, n, alphabets=ALPHABETS, missing=False):
    alphabet = data.draw(st.sampled_from(alphabets)) + [None] * missing
    return data.draw(st.lists(st.sampled_from(alphabet), min_size=n, max_size=n))


def lists(data, n, missing=False):
    alphabet = data.draw(st.sampled_from([[0, 1], [-1, 0, 1], [0, 1, 2], ["a", "b"]]))
    size = data.draw(st.sampled_from([(0, 3), (2, 2), (3, 3)]))
    unique = size[0] <= len(alphabet) and data.draw(st.booleans())
    row = st.lists(st.sampled_from(alphabet), min_size=size[0], max_size=size[1], unique=unique)
    return data.draw(st.lists(row | st.none() if missing else row, min_size=n, max_size=n))


def assert_alike(containers, state, count):
    """`count(state, make)` must end alike, whichever container `make` builds."""
    outcomes = {}
    for name, make in containers.items():
        fresh = state.copy()
        with warnings.catch_warnings(action="error", category=UserWarning):
            try:
                count(fresh, make)
                outcomes[name] = fresh
            except (TypeError, ValueError, UserWarning):
                outcomes[name] = "objected to"
                assert fresh == state
    assert outcomes == dict.fromkeys(outcomes, outcomes[name])


@settings(max_examples=120)
@given(st.data(), SIZES, SETTINGS, st.booleans())
def test_labels_weights_and_keys(data, n, options, grouped):
    y, p = column(data, n), column(data, n, missing=True)
    w, keys = column(data, n, WEIGHTS), [column(data, n, [["x", "y"], [1, 2]])] * grouped
    state = Grouped(Accumulator(**options)) if grouped else Accumulator(**options)
    assert_alike(COLUMNS, state, lambda s, make: s.update_many(*map(make, [*keys, y, p, w])))


@settings(max_examples=80)
@given(st.data(), SIZES, SETTINGS, st.sampled_from([None, ["a", "b"], [-1, 1]]), st.booleans())
def test_scores(data, n, options, classes, one_column):
    y, scores = column(data, n), column(data, n, [[0.25, 0.75]])
    given = {"classes": classes, "threshold": 0.5 if one_column else None}
    rows = scores if one_column else [[1 - score, score] for score in scores]
    assert_alike(
        COLUMNS, Accumulator(**options), lambda s, make: s.update_scores(make(y), rows, **given)
    )


@settings(max_examples=120)
@given(st.data(), SIZES, SETTINGS, st.booleans())
def test_lists_of_labels_or_of_tokens(data, n, options, flatten):
    y = lists(data, n)
    p = [row[::-1] for row in y] if data.draw(st.booleans()) else lists(data, n, missing=True)
    state = Accumulator(multilabel=not flatten, **options)
    assert_alike(LISTS, state, lambda s, make: s.update_many(make(y), make(p), flatten=flatten))
