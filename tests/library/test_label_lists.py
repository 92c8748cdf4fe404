"""Multilabel rows that could be indicators or labels, and cells that are unknown."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from streamavg import Accumulator, ScoreAccumulator
from streamavg._inputs.columns import Vocabulary
from streamavg._inputs.multilabel import read_sets
from streamavg._inputs.settings import Settings
from tests.library.reference import batch, refused

pytestmark = pytest.mark.filterwarnings("error")


LISTS = {
    "tuples": lambda rows: [row and tuple(row) for row in rows],
    "Arrow": pa.array,
    "Arrow of floats": lambda rows: pa.array(rows).cast(pa.list_(pa.float32())),
    "polars": pl.Series,
    "pandas from Parquet": lambda rows: pa.array(rows).to_pandas(),
    "pandas on Arrow": lambda rows: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(rows))),
}


@pytest.mark.parametrize("make", LISTS.values(), ids=LISTS)
def test_indicator_rows_in_a_column_of_lists(make):
    acc, rows = Accumulator(multilabel=True), [[1, 0], [0, 1]]
    with refused(acc, "lists in y_true .* 0/1 indicators"):
        acc.update_many(make(rows), make(rows[::-1]))
    with refused(acc, "lists in y_pred"):
        acc.update_many([{0}, {1}, {1}], make([*rows, None]))
    with refused(acc, "indicators"):
        acc.update_many(make([[1, 0, 0]]), make([[0, 1, 0]]))
    scores = ScoreAccumulator(multilabel=True)
    with refused(scores, "indicators"):
        scores.update_many(make([[1, 0, 0]]), [[0.9, 0.1, 0.1]])
    acc.update_many(make([*rows, [1]]), make([*rows, [0, 2]]))
    assert batch(make(rows), make(rows), multilabel=True, classes=range(3)).accuracy() == 1


@pytest.mark.parametrize("make", [list, *LISTS.values()], ids=["lists", *LISTS])
def test_indicator_rows_with_ignored_cells(make):
    acc, scores = Accumulator(multilabel=True, ignore=-1), [[0.9, 0.1, 0.2], [0.1, 0.2, 0.9]]
    with refused(acc, "indicators"):
        acc.update_scores(make([[1, 0, -1], [0, -1, 1]]), scores, threshold=0.5)
    with refused(acc, "indicators"):  # or lists of labels, padded
        acc.update_scores(make([[0, -1, -1], [1, 0, -1]]), scores, threshold=0.5)
    acc.update_scores(make([[0, -1, -1], [2, -1, -1]]), scores, threshold=0.5)
    assert acc.accuracy() == 1


def test_indicator_rows_of_text():
    acc = Accumulator(multilabel=True)
    with refused(acc, "indicators"):
        acc.update_many([["1", "0"]], [["0", "1"]])


def test_one_sample_that_may_be_indicators_or_a_map():
    acc = Accumulator(multilabel=True, ignore=-1)
    with refused(acc, "indicators"):
        acc.update((1, 0), (0, 1))
    with refused(acc, "indicators"):
        acc.update([0, -1, 1], [1, -1, 0])
    with refused(acc, "as a Parquet map does"):
        acc.update([("a", False)], [("a", True)])
    acc.update({("a", True)}, {("a", True)})
    assert acc.classes == [("a", True)]


def test_a_parquet_map_through_pandas(tmp_path):
    y = [[("a", True), ("b", False)], [("a", False), ("b", True)], []]
    p, kind = [y[0], None, y[1]], pa.map_(pa.string(), pa.bool_())
    pq.write_table(pa.table({"y": pa.array(y, kind), "p": pa.array(p, kind)}), tmp_path / "maps")
    expected = batch([{"a"}, {"b"}, set()], [{"a"}, None, {"b"}], multilabel=True)
    frame = pd.read_parquet(tmp_path / "maps")
    assert batch(frame["y"], frame["p"], multilabel=True) == expected
    acc = Accumulator(multilabel=True)
    for pairs in (y, pd.Series([[("a", 1)]] * 3), pd.Series([[("a", 0.7)]] * 3)):
        with refused(acc, "as a Parquet map does"):
            acc.update_many(pairs, [set()] * 3)
    assert batch([[("a", 3)]], [[("a", 3)]], multilabel=True).classes == [("a", 3)]


@pytest.mark.parametrize("make", [list, pa.array, pl.Series])
@pytest.mark.parametrize(
    "rows",
    [[[True], [False]], [[True, False]], [[1, -1], [-1, 1]], [[1, None, 0]], [["True", "False"]]],
    ids=str,
)
def test_other_spellings_of_indicator_rows(make, rows):
    acc = Accumulator(multilabel=True)
    with refused(acc, "indicators"):
        acc.update_many(make(rows), [set()] * len(rows))


def test_the_width_of_the_scores_can_rule_indicators_out():
    acc = Accumulator(multilabel=True)
    acc.update_scores([(0, 1)], [[0.9, 0.9, 0.1]], threshold=0.5)
    assert acc.accuracy() == 1


CELLS = np.array([[1, np.nan, 0], [np.nan, 0, 1]])
GAPS = np.isnan(CELLS)
DICTS = [{0: True, 1: None, 2: False}, {0: -1, 2: 1}]
UNKNOWN = {
    "NaN": CELLS,
    "ignored": np.where(GAPS, -1, CELLS).astype(np.int8),
    "masked": np.ma.array(CELLS == 1, mask=GAPS),
    "by columns": np.asfortranarray(CELLS),
    "nullable": pd.DataFrame(CELLS).astype({0: "boolean", 1: "Int8", 2: bool}),
    "sparse": sparse.csr_array(CELLS),
    "dicts": DICTS,
    "map": pa.array([{0: 1, 1: None}, {0: -1, 2: 1}], pa.map_(pa.int8(), pa.int8())),
}


@pytest.mark.parametrize("truths", UNKNOWN.values(), ids=UNKNOWN)
def test_unknown_cells_are_read_from_a_truth_only(truths):
    settings = Settings(multilabel=True, ignore=frozenset([-1]))
    read = read_sets(truths, "y_true", None, Vocabulary(), settings, truth=True)
    read = read.take(np.array([1, 0]))
    column = read.listed() if hasattr(read, "matrix") else read
    cells = [(column.label(at), column.unknown[at]) for at in range(4)]
    assert column.starts.tolist() == [0, 2, 4]
    assert (dict(cells[:2]), dict(cells[2:])) == ({0: True, 2: False}, {0: False, 1: True})
    acc = Accumulator(multilabel=True, ignore=-1)
    with refused(acc, "row 0"):
        acc.update_many(np.eye(3)[:2], truths)


def test_text_is_no_unknown_cell():
    with pytest.raises(ValueError, match="row 1: y_true holds 'yes'"):
        read_sets(pd.DataFrame([[1, None], [0, "yes"]]), "y_true", None, Vocabulary(), truth=True)


def test_lists_that_could_be_indicators():
    acc = Accumulator(multilabel=True)
    with refused(acc, "array.*sets"):
        acc.update_many([[1, 0], [0, 1]], [[0, 1], [1, 0]])
