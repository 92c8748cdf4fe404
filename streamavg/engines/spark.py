"""Count a Spark DataFrame where its partitions lie.

Only DataFrame calls are used, since Spark Connect has no RDDs.
"""

import pickle
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, TypeAlias

from streamavg._errors import needs_extra
from streamavg._state.stream import LiveState
from streamavg.engines._job import Columns, Job
from streamavg.engines._parcel import Parcel

with needs_extra("spark"):
    import pyarrow as pa
    from pyspark.sql import Column, DataFrame, functions, types

__all__ = ["accumulate"]

# A refusal travels as a value. Raised in a task, it would be retried, then wrapped in a Java error.
_Outcome: TypeAlias = Parcel | TypeError | ValueError

_MOST_PAIRS = 2_000_000  # that the driver takes from Spark's own grouping
_BATCH_ROWS = 250_000  # Spark's batches are smaller, and each costs a step for every group in it
_PLAIN_TYPES = (  # those that Spark and Python compare alike. Text with a collation is not one.
    types.BooleanType(),
    types.ByteType(),
    types.ShortType(),
    types.IntegerType(),
    types.LongType(),
    types.FloatType(),
    types.DoubleType(),
    types.StringType(),
)


def accumulate(
    frame: DataFrame,
    y_true: str = "y_true",
    y_pred: str | list[str] = "y_pred",
    *,
    w: str | None = None,
    t: str | None = None,
    by: str | list[str] | None = None,
    unit: str | list[str] | None = None,
    template: LiveState | None = None,
) -> Any:
    """Count a Spark DataFrame, in a classic session or on Spark Connect.

    Columns are named exactly as `frame.columns` spells them.

    Args:
        frame: A `pyspark.sql.DataFrame` that is no stream. Only the named columns are read.
        y_true: The column of true labels.
        y_pred: The column of predictions. For a `ScoreAccumulator`, a column of scores, a column
            of arrays or of MLlib's vectors, or a list of columns with one for each class. For a
            `Comparison`, a list of two columns: the baseline's, then the candidate's.
        w: The column of weights.
        t: The column of times, for a time window.
        by: The column of keys, or a list of columns, which gives tuples as keys. The names
            become the result's `by`.
        unit: The column of the units' ids, or a list of columns. It sets `units=True`.
        template: A state that gives the kind and the settings. Its counts are not used. By
            default, `Accumulator()`.

    Returns:
        A new state like `template` or, with `by`, a `Grouped` of such states.

    Example::

        by_country = accumulate(model.transform(test), "label", "prediction", by="country")
        print(by_country.report())
    """
    if not isinstance(frame, DataFrame):
        raise TypeError(
            f"frame must be a pyspark.sql DataFrame, not a {type(frame).__name__} of "
            f"{type(frame).__module__}: give columns that are in memory to update_many"
        )
    if frame.isStreaming:
        raise ValueError(
            "this frame is a stream: call accumulate on each batch, in writeStream.foreachBatch, "
            "and put the results in a Ledger"
        )
    job = Job(frame.columns, template, y_true=y_true, y_pred=y_pred, w=w, t=t, by=by, unit=unit)
    needed = _select(frame, job)
    total = _from_pairs(needed, job) if _pairs_suffice(needed, job) else None
    return (total or _from_rows(needed, job)).result()


def _select(frame: DataFrame, job: Job) -> DataFrame:
    """The job's columns, in its order. They are picked by position, so no name is parsed."""
    fields, names = frame.schema.fields, frame.columns
    places = [names.index(name) for name in job.names]
    numbered = frame.toDF(*(f"c{i}" for i in range(len(names))))
    return numbered.select([_as_array(f"c{i}", fields[i].dataType) for i in places])


def _as_array(name: str, kind: types.DataType) -> str | Column:
    """MLlib gives probabilities as vectors, which Arrow would show as their inner parts."""
    if kind.simpleString() != "vector":
        return name
    from pyspark.ml.functions import vector_to_array  # here, since MLlib is slow to import

    return vector_to_array(functions.col(name)).alias(name)


# Spark counts the pairs


def _pairs_suffice(frame: DataFrame, job: Job) -> bool:
    """Spark sums weights as doubles, which is not exact, so only plain counting is left to it."""
    plain = all(field.dataType in _PLAIN_TYPES for field in frame.schema)
    only_labels = job.roles.keys() == {"y_true", "y_pred"} and not job.settings.multilabel
    return plain and only_labels and job.family.takes_repeats and not job.settings.units


def _from_pairs(frame: DataFrame, job: Job) -> Parcel | None:
    """None if there are too many pairs to bring to the driver."""
    table = frame.groupBy(*frame.columns).count().limit(_MOST_PAIRS + 1).toArrow()
    if len(table) > _MOST_PAIRS:
        return None
    total = job.start()
    job.count(total, _columns(table, job), table["count"].to_numpy())
    return total


# Python counts the rows


def _from_rows(frame: DataFrame, job: Job) -> Parcel:
    """Count each partition, and merge the states in a tree of two levels.

    The number of partitions, W, is not known without an RDD. So partition i joins the branch ⌊√i⌋,
    which makes about √W branches of at most 2√W states each.
    """

    def merge_branch(table: pa.Table) -> pa.Table:  # no partial, as Spark counts its arguments
        return pa.table(_as_row(_sum(job, table)))

    states = frame.mapInArrow(partial(_count_partition, job), "state binary")
    branch = functions.floor(functions.sqrt(functions.spark_partition_id()))
    branches = states.withColumn("branch", branch).groupBy("branch")
    total = _sum(job, branches.applyInArrow(merge_branch, "state binary").toArrow())
    if isinstance(total, Exception):
        raise total
    return total


def _count_partition(job: Job, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    yield _as_row(_count_tables(job, _tables(batches)))


def _count_tables(job: Job, tables: Iterable[pa.Table]) -> _Outcome:
    parcel = job.start()
    for table in tables:
        try:
            job.count(parcel, _columns(table, job))
        except (TypeError, ValueError) as error:
            return error
    return parcel


def _tables(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += len(batch)
        if rows >= _BATCH_ROWS:
            yield pa.Table.from_batches(held)
            held, rows = [], 0
    if rows:
        yield pa.Table.from_batches(held)


def _columns(table: pa.Table, job: Job) -> Columns:
    return {name: _readable(table[i].combine_chunks()) for i, name in enumerate(job.names)}


def _readable(column: pa.Array) -> pa.Array:
    if getattr(column.type, "tz", None):  # the session's zone, whose name Python may not know
        return column.cast(pa.timestamp(column.type.unit, "UTC"))
    return column


def _as_row(outcome: _Outcome) -> pa.RecordBatch:
    return pa.record_batch({"state": [pickle.dumps(outcome)]})


def _sum(job: Job, table: pa.Table) -> _Outcome:
    """The sum of the states in rows from `_as_row`, or the first refusal among them."""
    total = job.start()
    for cell in table["state"]:
        received: _Outcome = pickle.loads(cell.as_buffer())
        if isinstance(received, Exception):
            return received
        try:
            total.add(received)
        except ValueError as error:
            return error
    return total
