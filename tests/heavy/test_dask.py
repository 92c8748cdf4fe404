import os
import pickle
import signal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.clusters import local_dask
from streamavg import Accumulator, Fading, Grouped, ScoreAccumulator, dumps
from streamavg.engines._parcel import Parcel
from streamavg.engines.dask import accumulate
from tests.engine_cases import (
    CALLS,
    HOUR,
    REFUSALS,
    engines_imported_by,
    one_process,
    run_python,
    seeded,
    shards,
)

ROWS = seeded()


@pytest.fixture(scope="module", autouse=True)
def client():
    with local_dask() as client:
        yield client


@pytest.fixture
def parquet(tmp_path):
    def read(tables, **options):
        for i, table in enumerate(tables):
            pq.write_table(table, tmp_path / f"{i:03}.parquet")
        return dd.read_parquet(tmp_path, **options)

    return read


def partitioned(tables):
    """Exactly these partitions. Dask may join the small files of a Parquet folder."""
    with dask.config.set({"dataframe.convert-string": False}):
        parts = [table.to_pandas() for table in tables]
        return dd.from_map(lambda part: part, parts, meta=parts[-1][:0], enforce_metadata=False)


@pytest.mark.parametrize("count", [1, 7, 200])
def test_imagenet(data, count):
    table = pyarrow.csv.read_csv(data / "imagenet.csv")
    assert dumps(accumulate(partitioned(shards(table, count)))) == dumps(one_process(table))


@pytest.mark.parametrize(
    ("name", "count"),
    [(name, 9) for name in CALLS] + [("plain", 1), ("groups", 1), ("plain", 200), ("groups", 200)],
)
def test_any_partitioning_gives_the_bytes_of_one_process(name, count):
    total = accumulate(partitioned(shards(ROWS, count)), **CALLS[name])
    assert dumps(total) == dumps(one_process(ROWS, **CALLS[name]))
    assert total.late == 0


@pytest.mark.parametrize("options", [{}, {"dtype_backend": "pyarrow"}])
def test_parquet_with_empty_files(parquet, options):
    frame = parquet([ROWS[:0], *shards(ROWS, 3), ROWS[:0]], **options)
    for call in CALLS.values():
        assert dumps(accumulate(frame, **call)) == dumps(one_process(ROWS, **call))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_empty_partitions_and_an_empty_frame(call):
    frame = partitioned([ROWS[:0], ROWS[:50], ROWS[:0], ROWS[50:99]])
    assert dumps(accumulate(frame, **call)) == dumps(one_process(ROWS[:99], **call))
    assert dumps(accumulate(frame[frame.w < 0], **call)) == dumps(one_process(ROWS[:0], **call))


def test_a_state_is_the_same_after_its_journey():
    odd, matrix = Accumulator(ignore="x"), Accumulator(multilabel=True)
    odd.update_many(["weightless", True, (1, "a"), 7], [3, "x", True, None], [0, 0.1, 2, 1])
    matrix.update_many(pd.DataFrame({"a": [1, 0], "never": [0, 0]}), [{"a"}, set()])
    for state in (odd, matrix, Accumulator(), *(one_process(ROWS, **c) for c in CALLS.values())):
        arrived = pickle.loads(pickle.dumps(Parcel(state))).state
        assert dumps(arrived + arrived) == dumps(state + state)


def test_fading_agrees_to_rounding():
    call = {"t": "t", "template": Accumulator(window=Fading(HOUR))}
    total = accumulate(partitioned(shards(ROWS, 7)), **call)
    assert total.f1(None) == pytest.approx(one_process(ROWS, **call).f1(None), abs=1e-12)


@pytest.mark.parametrize("scheduler", ["threads", "sync"])
def test_without_a_cluster(scheduler):
    with dask.config.set(scheduler=scheduler):
        total = accumulate(partitioned(shards(ROWS, 20)), **CALLS["window"])
    assert (total, total.late) == (one_process(ROWS, **CALLS["window"]), 0)


def test_a_templates_counts_are_not_used():
    template, frame = one_process(ROWS[:5]), partitioned(shards(ROWS, 3))
    assert accumulate(frame, template=template) == one_process(ROWS)
    assert template == one_process(ROWS[:5])
    groups = one_process(ROWS[:5], by="country")
    assert accumulate(frame, by="country", template=groups) == one_process(ROWS, by="country")
    with pytest.raises(ValueError, match="max_groups=2"):
        accumulate(frame, by="country", template=Grouped(max_groups=2))


def test_a_persisted_frame_three_times():
    frame = partitioned(shards(ROWS, 20)).persist()
    assert [dumps(accumulate(frame)) for _ in range(3)] == [dumps(one_process(ROWS))] * 3


def test_a_worker_killed_mid_job(tmp_path):
    marker = tmp_path / "killed"

    def die_once(part, partition_info=None):
        if partition_info["number"] == 20 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    frame = partitioned(shards(ROWS, 40))
    doomed = frame.map_partitions(die_once, meta=frame._meta, enforce_metadata=False)
    assert dumps(accumulate(doomed, w="w")) == dumps(one_process(ROWS, w="w"))
    assert marker.exists()


def test_integers_that_are_floats_in_some_partitions():
    frame = partitioned(shards(ROWS, 7))
    assert {part.compute().y_pred.dtype.kind for part in frame.to_delayed()} == {"i", "f"}
    total = accumulate(frame)
    assert [repr(label) for label in total.classes] == [str(label) for label in range(12)]
    assert total.abstained == ROWS["y_pred"].null_count > 0


def test_large_integers_beside_nulls_are_exact_or_refused(parquet):
    table = pa.table({"y_true": [2**53, 2**53 + 1] * 200, "y_pred": [None, 2**53 + 1] * 200})
    assert accumulate(parquet([table], dtype_backend="pyarrow")) == one_process(table)
    with pytest.raises(ValueError, match=r"'y_pred'.*dtype_backend"):
        accumulate(parquet([table]))


def test_only_the_needed_columns_are_read(parquet, tmp_path):
    frame, file = parquet([ROWS]), tmp_path / "000.parquet"
    unused = pq.read_metadata(file).row_group(0).column(ROWS.column_names.index("w"))
    with file.open("r+b") as damaged:
        damaged.seek(unused.dictionary_page_offset)
        damaged.write(b"\xff" * unused.total_compressed_size)
    assert accumulate(frame) == one_process(ROWS)
    with pytest.raises(OSError, match=r"(?i)deserializ"):
        accumulate(frame, w="w")


def test_columns_may_be_numbered():
    frame = dd.from_pandas(pd.DataFrame([[1, 1, 3.0], [1, 0, 1.0]]), npartitions=2)
    assert accumulate(frame, 1, 0, w=2).recall(None) == {0: 0.0, 1: 1.0}


def test_a_bad_row_reaches_the_caller():
    bad = pa.table({"y_true": [1, 2, 3], "y_pred": [1, 2, 7], "w": [1.0, 1.0, -2.5]})
    with pytest.raises(ValueError, match=r"'y_pred': 7, 'w': -2.5}: the weight is -2.5"):
        accumulate(partitioned([bad[:1], bad[1:]]), w="w")


def test_a_missing_key_in_one_of_several_columns():
    with pytest.raises(ValueError, match=r"'guess': (None|nan|<NA>)}: the key is missing"):
        accumulate(partitioned([ROWS]), by=["country", "guess"])


def test_keys_of_several_columns_far_apart():
    ids = [-(2**63), 2**63 - 1, 0, 0]
    table = pa.table({"y_true": [1] * 4, "y_pred": [1, 0, 1, 0], "a": ids, "b": ids[::-1]})
    assert accumulate(partitioned([table]), by=["a", "b"]) == one_process(table, by=["a", "b"])


def test_lists_that_dask_made_text_are_refused():
    frame = dd.from_pandas(pd.DataFrame({"y_true": [["a"]], "y_pred": [["a"]]}))
    with pytest.raises(TypeError, match="convert-string"):
        accumulate(frame, template=Accumulator(multilabel=True))
    with pytest.raises(TypeError, match="convert-string"):
        accumulate(frame, template=ScoreAccumulator())


def test_columns_of_scores_that_are_named_as_the_classes():
    names = {"p_fr": "fr", "p_de": "de", "p_jp": "jp"}
    frame = partitioned(shards(ROWS, 3)).rename(columns=names)
    truths = ROWS["country"].to_pylist()
    for template in (ScoreAccumulator(), ScoreAccumulator(["jp", "fr", "de"])):
        total = accumulate(frame, "country", ["fr", "de", "jp"], template=template)
        assert total.roc_auc(None) == {
            label: pytest.approx(roc_auc_score([y == label for y in truths], ROWS[column]))
            for column, label in names.items()
        }


@pytest.mark.parametrize(
    ("names", "labels", "declared"),
    [
        (["p_dog", "p_cat"], ["dog", "cat"], ["cat", "dog"]),
        (["p_dog", "p_cat"], ["dog", "cat"], None),
        (["p(class b)", "p(class a)"], ["class b", "class a"], None),
        (sorted(f"p_{i}" for i in range(12)), sorted(range(12), key=str), None),
        (sorted(f"p_{i}" for i in range(12)), sorted(range(12), key=str), range(12)),
        (["p_02", "p_01"], [2, 1], None),
        (["p_True", "p_False"], [True, False], None),
        (["p_0", "p_1"], ["dog", "cat"], ["dog", "cat"]),
        (["low", "high"], [0, 1], None),
        (["first", "second"], ["dog", "cat"], ["dog", "cat"]),
    ],
)
@pytest.mark.parametrize("multilabel", [False, True])
def test_a_column_of_scores_belongs_to_the_class_in_its_name(names, labels, declared, multilabel):
    multilabel &= labels[0] is not True  # lists of bools could be indicators
    columns = dict(zip(names, np.eye(len(names)), strict=True))
    table = pa.table({"y_true": [[y] if multilabel else y for y in labels], **columns})
    template = ScoreAccumulator(declared, multilabel=multilabel)
    with dask.config.set(scheduler="sync"):
        total = accumulate(partitioned(shards(table, 2)), y_pred=names, template=template)
    assert total.roc_auc(None) == dict.fromkeys(labels, 1)


@pytest.mark.parametrize(
    "names", [["p_dog", "p_owl"], ["Dog score", "cat_probability"], ["p_2", "p_1"]]
)
def test_columns_against_their_names_are_refused(names):
    table = pa.table({"y_true": ["cat", "dog"], names[0]: [0.1, 0.9], names[1]: [0.9, 0.1]})
    with pytest.raises(ValueError, match="Name each column as its class"):
        accumulate(partitioned([table]), y_pred=names, template=ScoreAccumulator(["cat", "dog"]))


def test_columns_that_a_partition_with_no_labels_cannot_name_are_refused():
    table = pa.table({"y_true": [["a"], []], "p_a": [0.9, 0.1], "p_b": [0.1, 0.2]})
    frame, template = partitioned(shards(table, 2)), ScoreAccumulator(multilabel=True)
    with pytest.raises(ValueError, match="declare the template's classes"):
        accumulate(frame, y_pred=["p_a", "p_b"], template=template)


@pytest.mark.parametrize(("call", "error", "words"), REFUSALS)
def test_refused_before_any_job(call, error, words):
    frame = partitioned([ROWS])
    with dask.config.set(scheduler=pytest.fail), pytest.raises(error, match=words):
        accumulate(frame, **call)


def test_a_pandas_frame_is_refused():
    with pytest.raises(TypeError, match="update_many"):
        accumulate(ROWS.to_pandas())


def test_it_imports_no_other_engine():
    assert engines_imported_by("dask") == {"dask"}


@pytest.mark.parametrize(
    ("engine", "package"), [("dask", "dask"), ("spark", "pyspark"), ("torch", "torch")]
)
def test_a_missing_engine_names_its_extra(engine, package):
    code = (
        f"import sys; sys.modules['{package}'] = None\n"
        f"try: from streamavg.engines import {engine}\n"
        "except ModuleNotFoundError as error: print(error)"
    )
    assert f'pip install ".[{engine}]"' in run_python("-c", code)


def test_the_example():
    assert "2,310 rows, the same state as one process: True" in run_python(
        "examples/dask_parquet.py"
    )


def test_bools_that_dask_made_text_of_are_refused(tmp_path):
    (tmp_path / "rows.csv").write_text("y_true,y_pred\nTrue,True\nFalse,False\nTrue,True\nFalse,\n")
    with pytest.raises(ValueError, match=r"the text '(True|False)' and the number"):
        accumulate(dd.read_csv(tmp_path / "rows.csv"))


def test_a_parquet_map_is_a_dict_of_bools(parquet):
    rows = [[("a", True), ("b", False)], [("a", False), ("b", True)]]
    maps = pa.array(rows, pa.map_(pa.string(), pa.bool_()))
    frame = parquet([pa.table({"y_true": maps, "y_pred": maps.take([0, 0])})] * 2)
    total = accumulate(frame, template=Accumulator(multilabel=True))
    assert (total.n, total.recall(None)) == (4, {"a": 1, "b": 0})
