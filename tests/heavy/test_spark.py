import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from pyspark import TaskContext
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions

from benchmarks.clusters import connect_client, local_spark, spark_environment
from streamavg import Accumulator, Fading, ScoreAccumulator, dumps
from streamavg.engines import spark as engine
from streamavg.engines.spark import accumulate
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

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

ROWS = seeded()
# Spark counts plain pairs itself. With weights, even of 1, the rows go through Python.
both_ways = pytest.mark.parametrize("w", [None, "one"], ids=["pairs", "rows"])


@pytest.fixture(scope="module")
def spark():
    with local_spark(connect=True) as session:
        yield session


@pytest.fixture(scope="module")
def cut(spark):
    def frame(table, count):
        """Partitions of consecutive rows, with a column of ones."""
        rows = spark.createDataFrame(table.append_column("i", [range(len(table))]))
        return rows.repartitionByRange(count, "i").withColumn("one", functions.lit(1))

    return frame


@both_ways
@pytest.mark.parametrize("count", [1, 7, 200])
def test_imagenet(cut, data, count, w):
    table = pyarrow.csv.read_csv(data / "imagenet.csv")
    frame = cut(table, count)
    assert frame.rdd.getNumPartitions() == count
    assert dumps(accumulate(frame, w=w)) == dumps(one_process(table))


@pytest.mark.parametrize(
    ("name", "count"),
    [(name, 5) for name in CALLS] + [("plain", 1), ("groups", 1), ("plain", 200), ("groups", 200)],
)
def test_any_partitioning_gives_the_bytes_of_one_process(cut, name, count):
    total = accumulate(cut(ROWS, count), **CALLS[name])
    assert dumps(total) == dumps(one_process(ROWS, **CALLS[name]))
    assert total.late == 0


@pytest.mark.parametrize("name", ["plain", "groups in a window"])
def test_empty_partitions_and_an_empty_frame(cut, name):
    frame, call = cut(ROWS, 3).localCheckpoint(), CALLS[name]
    assert dumps(accumulate(frame.where("i < 99"), **call)) == dumps(one_process(ROWS[:99], **call))
    for empty in (frame.where("i < 0"), frame.limit(0)):  # the second has no partitions at all
        assert dumps(accumulate(empty, **call)) == dumps(one_process(ROWS[:0], **call))


def test_a_partition_of_many_batches(spark):
    frame = spark.range(0, 600_001, 1, 1).selectExpr("id % 2 y_true", "0 y_pred", "0.5 w")
    assert accumulate(frame, w="w").confusion_matrix().tolist() == [[150_000.5, 0], [150_000, 0]]


def test_too_many_pairs_for_the_driver(cut, monkeypatch):
    monkeypatch.setattr(engine, "_MOST_PAIRS", 10)
    assert accumulate(cut(ROWS, 2)) == one_process(ROWS)


def test_fading_agrees_to_rounding(cut):
    call = {"t": "t", "template": Accumulator(window=Fading(HOUR))}
    total = accumulate(cut(ROWS, 3), **call)
    assert total.f1(None) == pytest.approx(one_process(ROWS, **call).f1(None), abs=1e-12)


@both_ways
def test_a_templates_counts_are_not_used(cut, w):
    template = one_process(ROWS[:5])
    assert accumulate(cut(ROWS, 3), w=w, template=template) == one_process(ROWS)
    assert template == one_process(ROWS[:5])


@both_ways
def test_a_task_that_fails_once_is_counted_once(cut, tmp_path, w):
    marker = tmp_path / "failed"

    def fail_once(batches):
        yield from batches
        if TaskContext.get().partitionId() == 1 and TaskContext.get().attemptNumber() == 0:
            marker.touch()
            raise RuntimeError("this attempt fails after handing over its rows")

    frame = cut(ROWS, 3)
    total = accumulate(frame.mapInArrow(fail_once, frame.schema), w=w)
    assert dumps(total) == dumps(one_process(ROWS))
    assert marker.exists()


@both_ways
def test_large_integers_beside_nulls(cut, w):
    table = pa.table({"y_true": [2**53, 2**53 + 1] * 300, "y_pred": [None, 2**53 + 1] * 300})
    assert dumps(accumulate(cut(table, 2), w=w)) == dumps(one_process(table))


def test_column_names_stay_text(cut):
    names = ["a.b", "a `b` c", "A.B", "*", "count", "y_true", "1 + 1", "c0", "t"]
    frame = cut(ROWS.select(range(len(names))), 2).toDF(*names, "i", "one")
    assert accumulate(frame, "a.b", "a `b` c") == one_process(ROWS)
    total = accumulate(frame, "A.B", "*", w="count", by="y_true")
    assert total == one_process(ROWS, "name", "guess", w="w", by="country")


def test_labels_are_compared_as_in_python_whatever_the_collation(spark):
    frame = spark.createDataFrame([("a", "a"), ("A", "a")], "y string, y_pred string").coalesce(1)
    frame = frame.withColumn("y_true", functions.collate("y", "UTF8_LCASE"))
    assert accumulate(frame).recall(None) == {"A": 0.0, "a": 1.0}


def test_mllibs_vectors_of_probabilities(spark):
    rows = [(0.0, Vectors.dense(0.7, 0.3)), (1.0, Vectors.sparse(2, {1: 1.0}))]
    frame, alone = spark.createDataFrame(rows, ["label", "probability"]), ScoreAccumulator()
    alone.update_many([0, 1], [[0.7, 0.3], [0, 1]])
    assert accumulate(frame, "label", "probability", template=ScoreAccumulator()) == alone


def test_maps_of_labels(spark):
    rows = [({"a": True, "b": False}, {"a": True, "b": True}), ({"b": True}, None)]
    frame = spark.createDataFrame(rows, "y_true map<string, boolean>, y_pred map<string, boolean>")
    alone = Accumulator(multilabel=True)
    alone.update_many(*zip(*rows, strict=True))
    assert accumulate(frame, template=alone) == alone


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "GMT-8"])
def test_the_sessions_time_zone_changes_nothing(spark, cut, zone):
    naive = ROWS["t"].cast(pa.timestamp("us"))
    frame = cut(ROWS.append_column("micros", naive.cast(pa.int64())), 2)
    frame = frame.withColumn(
        "naive",
        functions.expr("timestamp_ntz'1970-01-01' + make_dt_interval(0,0,0,micros / 1e6BD)"),
    )
    spark.conf.set("spark.sql.session.timeZone", zone)
    try:
        for t in ("t", "naive"):
            total = accumulate(frame, **CALLS["window"] | {"t": t})
            assert dumps(total) == dumps(one_process(ROWS, **CALLS["window"]))
        by_time = accumulate(frame.where("i < 9"), by="t")
        assert dumps(by_time) == dumps(one_process(ROWS[:9], by="t"))
    finally:
        spark.conf.unset("spark.sql.session.timeZone")


@both_ways
def test_a_bad_row_reaches_the_caller(cut, w):
    bad = pa.table({"y_true": [1, 2, None, 3], "y_pred": [1, 2, 7, 3]})
    with pytest.raises(ValueError, match=r"in the row {'y_true': None, 'y_pred': 7.*missing"):
        accumulate(cut(bad, 2), w=w)


@both_ways
def test_a_limit_that_only_the_sum_passes(cut, w):
    table = pa.table({"y_true": range(8), "y_pred": range(8)})
    with pytest.raises(ValueError, match="max_classes=6"):
        accumulate(cut(table, 2), w=w, template=Accumulator(max_classes=6))


@pytest.mark.parametrize(("call", "error", "words"), REFUSALS)
def test_refused_before_any_job(cut, call, error, words):
    frame = cut(ROWS, 2)
    doomed = frame.where(functions.raise_error("a job ran").isNull())
    with pytest.raises(error, match=words):
        accumulate(doomed, **call)


def test_other_frames_are_refused(spark):
    with pytest.raises(ValueError, match="foreachBatch"):
        accumulate(spark.readStream.format("rate").load(), "value", "value")
    with pytest.raises(TypeError, match="update_many"):
        accumulate(ROWS)
    with pytest.raises(ValueError, match="several columns named 'id'"):
        accumulate(spark.range(1).select("id", "id"), "id", "id")


def test_spark_connect(spark, tmp_path):
    sockets = [s for child in psutil.Process().children(True) for s in child.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
    for i, shard in enumerate(shards(ROWS, 3)):
        pq.write_table(shard, tmp_path / f"{i}.parquet")
    with connect_client(spark) as client:
        frame = client.read.parquet(str(tmp_path))
        assert type(frame).__module__ == "pyspark.sql.connect.dataframe"
        for name in ("plain", "groups by several columns", "arrays of scores, in groups"):
            assert dumps(accumulate(frame, **CALLS[name])) == dumps(
                one_process(ROWS, **CALLS[name])
            )
        with pytest.raises(ValueError, match=r"in the row .*the weight is -1"):
            accumulate(frame.withColumn("w", functions.lit(-1)), w="w")


def test_it_imports_no_other_engine():
    assert engines_imported_by("spark") == {"pyspark"}


def test_the_example_replays_a_batch_and_counts_it_once():
    printed = run_python("examples/spark_streaming.py", env=spark_environment())
    lines = printed.splitlines()
    assert lines[1].startswith("batch 1:")
    assert lines[2:4] == ["crashed; restarting", lines[1]]
    assert "2,310 rows, the same state as one process: True" in printed
