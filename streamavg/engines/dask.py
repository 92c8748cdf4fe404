"""Count a Dask DataFrame where its partitions lie."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamavg._errors import needs_extra
from streamavg._inputs.rounding import EXACT_IN_FLOATS
from streamavg._state.stream import LiveState
from streamavg.engines._job import Job
from streamavg.engines._parcel import Parcel

with needs_extra("dask"):
    import dask.dataframe as dd
    import pandas as pd
    from dask import delayed

__all__ = ["accumulate"]

_FAN_IN = 8  # states that one task merges


def accumulate(
    frame: dd.DataFrame,
    y_true: Hashable = "y_true",
    y_pred: Hashable | list[Hashable] = "y_pred",
    *,
    w: Hashable = None,
    t: Hashable = None,
    by: Hashable | list[Hashable] = None,
    unit: Hashable | list[Hashable] = None,
    template: LiveState | None = None,
) -> Any:
    """Count a Dask DataFrame on the current scheduler, and merge the partitions' states.

    Args:
        frame: A Dask DataFrame. Only the named columns are read.
        y_true: The column of true labels.
        y_pred: The column of predictions. For a `ScoreAccumulator`, a column of scores, a column
            of arrays, or a list of columns with one for each class. For a `Comparison`, a list of
            two columns: the baseline's, then the candidate's.
        w: The column of weights.
        t: The column of times, for a time window.
        by: The column of keys, or a list of columns, which gives tuples as keys. The names
            become the result's `by`.
        unit: The column of the units' ids, or a list of columns. It sets `units=True`.
        template: A state that gives the kind and the settings. Its counts are not used. By
            default, `Accumulator()`.

    Returns:
        A new state like `template` or, with `by`, a `Grouped` of such states.

    >>> rows = pd.DataFrame({"y_true": [1, 1, 0, 0], "y_pred": [1, 0, 0, 0]})
    >>> accumulate(dd.from_pandas(rows, npartitions=2)).accuracy()
    0.75
    """
    if not isinstance(frame, dd.DataFrame):
        raise TypeError(
            f"frame must be a Dask DataFrame, not a {type(frame).__name__} of "
            f"{type(frame).__module__}: give columns that are in memory to update_many"
        )
    job = Job(
        list(frame.columns), template, y_true=y_true, y_pred=y_pred, w=w, t=t, by=by, unit=unit
    )
    no_text = [y_true, y_pred] if job.settings.multilabel else []
    for name in no_text if job.family.predicts_labels else [*no_text, y_pred]:
        if isinstance(name, Hashable) and isinstance(frame.dtypes[name], pd.StringDtype):
            raise TypeError(
                f"the column {name!r} holds text, not lists or numbers. Dask turns lists into text "
                'unless the frame is built under dask.config.set({"dataframe.convert-string": '
                "False})"
            )
    needed, meta = frame[job.names], pd.Series(dtype=object)
    states = needed.map_partitions(_count, job, meta=meta, enforce_metadata=False)
    level = states.to_delayed()
    while len(level) > 1:
        level = [delayed(_merge)(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
    return level[0].compute().iloc[0].result()


def _count(partition: pd.DataFrame, job: Job) -> pd.Series:
    columns = {name: partition[name] for name in job.names}
    for name in job.label_names():
        _refuse_rounded(columns[name])
    parcel = job.start()
    job.count(parcel, columns)
    return _boxed(parcel)


def _refuse_rounded(labels: pd.Series) -> None:
    """pandas makes floats of integers that stand beside a null, and large ones then collide."""
    if labels.dtype == np.float64 and max(labels.max(), -labels.min()) >= EXACT_IN_FLOATS:
        raise ValueError(
            f"the column {labels.name!r} holds floats of 2**53 or more, so its labels may have "
            'been rounded: read it as integers, with dtype_backend="pyarrow"'
        )


def _merge(*boxes: pd.Series) -> pd.Series:
    """A new state. Dask may cache or rerun a task, so its inputs must stay as they are."""
    first, *rest = (box.iloc[0] for box in boxes)
    total = Parcel(first.state.copy(), first.classes)
    for parcel in rest:
        total.add(parcel)
    return _boxed(total)


def _boxed(parcel: Parcel) -> pd.Series:
    """As a partition, which lets Dask read and count in one task, so that no rows are moved."""
    return pd.Series([parcel], dtype=object)
