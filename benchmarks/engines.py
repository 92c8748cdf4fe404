"""Merging states, and counting Parquet files on Dask and Spark."""

import pickle
import shutil
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.clusters import local_dask, local_spark
from benchmarks.harness import Row, agree, duration, faster, figure, race, stream, within
from streamavg import Accumulator, dumps, loads, merge

TITLE = "Merging and engines"

STATES = 400
FILE_ROWS = 5_000_000
SPARK_ROWS = 2_000_000  # in a file
DASK_FILES = 12
SPARK_FILES = 4  # also the number of distinct files: the others are copies


def rows():
    yield from merging()
    yield from sending()
    yield from on_dask()
    yield from on_spark()


def counted(y_true, y_pred, **settings):
    acc = Accumulator(**settings)
    acc.update_many(y_true, y_pred)
    return acc


def once(call, *arguments):
    """The seconds and the result of work that is too long to repeat."""
    start = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - start, result


def merging():
    from river.metrics import ConfusionMatrix

    def matrix_of(y_true, y_pred):
        matrix = ConfusionMatrix()
        for pair, weight in Counter(zip(y_true.tolist(), y_pred.tolist(), strict=True)).items():
            matrix.update(*pair, weight)
        return matrix

    def add_matrices():
        total = ConfusionMatrix()
        for matrix in matrices:
            for y_true, row in matrix.data.items():
                for y_pred, weight in row.items():
                    total.update(y_true, y_pred, weight)
        return total

    shards = [stream(10_000, 1000, seed) for seed in range(STATES)]
    states, matrices = [counted(*s) for s in shards], [matrix_of(*s) for s in shards]
    peer, theirs = once(add_matrices)
    agree(merge(states).accuracy(), theirs.total_true_positives / theirs.total_weight)
    ours, quarter = race(lambda: merge(states), lambda: merge(states[: STATES // 4]), rounds=3)
    work = f"Merge {STATES:,} states, each of 10,000 samples in 1,000 classes"
    yield faster(work, ours, "river's matrices, added in Python", peer, 20)
    yield within("The same, per state", ours / STATES, "in a quarter", quarter / (STATES // 4), 1.5)


def sending():
    for confusion in (True, False):
        yield from sending_one(counted(*stream(50_000, 1000), confusion=confusion), confusion)


def sending_one(state, confusion):
    pairs = f"{np.count_nonzero(state.confusion_matrix()):,} pairs" if confusion else "no pairs"
    name, total = f"a state of 1,000 classes and {pairs}", state.copy()
    packed, text = pickle.dumps(state), dumps(state)
    sizes = f"pickle: {figure(len(packed) / 1024)} KiB", f"JSON: {figure(len(text) / 1024)} KiB"
    yield Row(f"Size of {name}", *sizes, "", "none", True)
    binary, plain = race(
        lambda: total.__iadd__(pickle.loads(packed)), lambda: total.__iadd__(loads(text))
    )
    agree(total.f1("macro"), state.f1("macro"))
    times = f"pickle: {duration(binary)}", f"JSON: {duration(plain)}"
    yield Row(f"Load and merge {name}", *times, "", "none", True)


def write_files(folder, files, classes, dtype, n=FILE_ROWS):
    """Errors fall evenly on all classes, which makes the most pairs and so the largest states."""
    paths = [Path(folder, f"{i:03}.parquet") for i in range(files)]
    for i, path in enumerate(paths):
        if i < SPARK_FILES:
            y_true, y_pred = (side.astype(dtype) for side in stream(n, classes, seed=i))
            pq.write_table(pa.table({"y_true": y_true, "y_pred": y_pred}), path)
        else:
            shutil.copy(paths[i % SPARK_FILES], path)
    return list(map(str, paths))


def peak_growth(call):
    """MiB by which this process's resident memory rises during the call."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        call()
    finally:
        done.set()
        watcher.join()
    return (max(*samples, process.memory_info().rss) - samples[0]) / 2**20


def on_dask():
    with local_dask(), tempfile.TemporaryDirectory() as folder:
        paths = write_files(folder, DASK_FILES, 100, np.int64)
        yield dask_time(paths, 100, 1.5)
        yield dask_memory(paths)


def dask_with_pairs():
    with local_dask(), tempfile.TemporaryDirectory() as folder:
        return dask_time(write_files(folder, 20, 1000, np.int64), 1000, 2)


def dask_time(paths, classes, target):
    import dask.dataframe as dd

    from streamavg.engines.dask import accumulate

    got = {}
    ours, base = race(
        lambda: got.update(ours=accumulate(dd.read_parquet(paths)).counts()),
        lambda: got.update(sums=dd.read_parquet(paths).sum().compute()),
        rounds=2,
    )
    counts = got["ours"]
    agree(np.dot(counts.classes, counts.support), got["sums"]["y_true"])
    agree(np.dot(counts.classes, counts.tp + counts.fp), got["sums"]["y_pred"])
    work = f"Dask, {counts.n:,} Parquet rows, {classes:,} classes, with pairs"
    return within(work, ours, "read and sum", base, target)


def dask_memory(paths):
    import dask.dataframe as dd

    from streamavg.engines.dask import accumulate

    part = peak_growth(lambda: accumulate(dd.read_parquet(paths[: len(paths) // 6])))
    whole = peak_growth(lambda: accumulate(dd.read_parquet(paths)))
    return Row(
        f"Dask client's peak memory, {len(paths) * FILE_ROWS:,} rows",
        f"+{whole:.1f} MiB",
        f"a sixth of the rows: +{part:.1f} MiB",
        f"{whole - part:+.1f} MiB",
        "≤ +10 MiB",
        whole - part <= 10,
    )


def on_spark():
    with local_spark() as spark, tempfile.TemporaryDirectory() as folder:
        # MLlib wants its labels as floats.
        frame = spark.read.parquet(*write_files(folder, SPARK_FILES, 100, float, SPARK_ROWS))
        yield spark_time(frame, None)
        yield spark_time(frame.withColumn("w", (frame.y_true + 1) / 8), "w")


def spark_time(frame, w):
    from pyspark.ml.evaluation import MulticlassClassificationEvaluator

    from streamavg.engines.spark import accumulate

    evaluator = MulticlassClassificationEvaluator(labelCol="y_true", predictionCol="y_pred")
    if w:
        evaluator.setWeightCol(w)

    def ours(frame):
        acc = accumulate(frame, w=w)
        weighted = [read("weighted") for read in (acc.f1, acc.precision, acc.recall)]
        return [*weighted, acc.accuracy()]

    def mllib(frame):
        names = ["f1", "weightedPrecision", "weightedRecall", "accuracy"]
        return [evaluator.setMetricName(name).evaluate(frame) for name in names]

    for warm_up in (ours, mllib):
        warm_up(frame.sample(0.02, seed=0))
    times, answers = zip(once(ours, frame), once(mllib, frame), strict=True)
    agree(*answers)
    kind = "weighted " if w else ""
    work = f"Spark, {SPARK_FILES * SPARK_ROWS:,} {kind}Parquet rows, 100 classes, four metrics"
    return faster(work, times[0], "MLlib's evaluator", times[1], 2)
