"""Count a Spark DataFrame where its partitions lie."""

import pickle
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, TypeAlias

from streamavg._errors import needs_extra
from streamavg._state.stream import LiveState
from streamavg.engines._job import Columns, Job

with needs_extra("spark"):
    import pyarrow as pa
    from pyspark.sql import DataFrame, types

__all__ = ["accumulate"]

# A refusal travels as a value. Raised in a task, it would be retried, then wrapped in a Java error.
_Outcome: TypeAlias = LiveState | TypeError | ValueError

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
    frame: Any,
    y_true: str = "y_true",
    y_pred: str = "y_pred",
    *,
    w: str | None = None,
    t: str | None = None,
    by: str | None = None,
    template: LiveState | None = None,
) -> Any:
    """The frame's `Accumulator` or, with `by`, its `Grouped`.

    `y_true`, `y_pred`, `w`, `t` and `by` name columns, exactly as `frame.columns` spells them.
    `template` gives the settings; its counts are not used.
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
    job = Job(frame.columns, template, y_true=y_true, y_pred=y_pred, w=w, t=t, by=by)
    needed = _select(frame, job)
    total = _from_pairs(needed, job) if _pairs_suffice(needed, job) else None
    return _from_rows(needed, job) if total is None else total


def _select(frame: Any, job: Job) -> Any:
    """The job's columns, named by role. They are picked by position, so no name is parsed."""
    names = frame.columns
    numbered = frame.toDF(*(f"c{i}" for i in range(len(names))))
    picked = [f"c{names.index(name)}" for name in job.names.values()]
    return numbered.select(picked).toDF(*job.names)


# Spark counts the pairs


def _pairs_suffice(frame: Any, job: Job) -> bool:
    """Spark sums weights as doubles, which is not exact, so only plain counting is left to it."""
    plain = all(field.dataType in _PLAIN_TYPES for field in frame.schema)
    return (
        plain and job.family.takes_repeats and len(job.names) == 2 and not job.settings.multilabel
    )


def _from_pairs(frame: Any, job: Job) -> LiveState | None:
    """None if there are too many pairs to bring to the driver."""
    table = frame.groupBy(*job.names).count().limit(_MOST_PAIRS + 1).toArrow()
    if len(table) > _MOST_PAIRS:
        return None
    total = job.start()
    job.count(total, _columns(table, job), table["count"].to_numpy())
    return total


# Python counts the rows


def _from_rows(frame: Any, job: Job) -> LiveState:
    states = frame.mapInArrow(partial(_count_partition, job), "state binary")
    start: _Outcome = job.start()
    total: _Outcome = states.rdd.treeAggregate(start, _add_row, _add)
    if isinstance(total, Exception):
        raise total
    return total


def _count_partition(job: Job, batches: Iterable[Any]) -> Iterator[Any]:
    outcome = _count_tables(job, _tables(batches))
    yield pa.record_batch({"state": [pickle.dumps(outcome)]})


def _count_tables(job: Job, tables: Iterable[Any]) -> _Outcome:
    state = job.start()
    for table in tables:
        try:
            job.count(state, _columns(table, job))
        except (TypeError, ValueError) as error:
            return error
    return state


def _tables(batches: Iterable[Any]) -> Iterator[Any]:
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += len(batch)
        if rows >= _BATCH_ROWS:
            yield pa.LabelledStore.from_batches(held)
            held, rows = [], 0
    if rows:
        yield pa.LabelledStore.from_batches(held)


def _columns(table: Any, job: Job) -> Columns:
    return {role: _readable(table[role].combine_chunks()) for role in job.names}


def _readable(column: Any) -> Any:
    if getattr(column.type, "tz", None):  # the session's zone, whose name Python may not know
        return column.cast(pa.timestamp(column.type.unit, "UTC"))
    return column


def _add_row(total: _Outcome, row: Any) -> _Outcome:
    return _add(pickle.loads(row.state), total)


def _add(a: _Outcome, b: _Outcome) -> _Outcome:
    """Changes `a`, which is always freshly unpickled."""
    if isinstance(a, TypeError | ValueError):
        return a
    if isinstance(b, TypeError | ValueError):
        return b
    try:
        a += b
    except ValueError as error:
        return error
    return a
