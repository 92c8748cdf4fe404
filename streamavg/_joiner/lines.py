"""What `watch` needs of a joiner: a log's mixed lines as one batch, and new options on restart."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from streamavg._errors import restated, row_of
from streamavg._inputs.arrays import Ints
from streamavg._inputs.times import NEVER, as_datetime
from streamavg._inputs.windows import MaxAhead
from streamavg._joiner.halves import Halves
from streamavg._joiner.joiner import LabelJoiner


class Side(NamedTuple):
    """The lines that hold one kind of half."""

    rows: Ints
    ids: object
    values: object
    t: object
    extra: object  # the keys of predictions, or the weights of truths
    unit: object = None


def take_lines(joiner: LabelJoiner, predictions: Side | None, truths: Side | None) -> None:
    """Take all the halves or none, just as if they came one by one. A refusal has a line's row."""
    parts, rows = list[Halves](), np.zeros(0, np.int64)
    with joiner._lock.writing():
        try:
            if (side := predictions) is not None:
                rows = side.rows
                parts.append(joiner._read_predictions(*side[1:]))
            if (side := truths) is not None:
                rows = side.rows
                parts.append(joiner._read_truths(side.ids, side.values, side.extra, side.t))
            halves = parts[0]
            if predictions is not None and truths is not None:
                order = (rows := np.concatenate([predictions.rows, rows])).argsort(kind="stable")
                halves, rows = _interleaved(parts[0], parts[1], order), rows[order]
            joiner._take_many(halves, max(joiner._now, int(halves.times.max())), True)
        except ValueError as error:
            row = row_of(error)
            raise restated(error, row=None if row is None else int(rows[row])) from None


def _interleaved(a: Halves, b: Halves, order: Ints) -> Halves:
    at = order.tolist()

    def listed(first: list[object], second: list[object]) -> list[object]:
        return list(map((first + second).__getitem__, at))

    return Halves(
        np.concatenate([a.are_truths, b.are_truths])[order],
        listed(a.ids, b.ids),
        listed(a.values, b.values),
        listed(a.extras, b.extras),
        listed(a.units, b.units),
        np.concatenate([a.times, b.times])[order],
    )


def take_over(new: LabelJoiner, old: LabelJoiner) -> None:
    """Go on where `old` stopped, with the new joiner's own states and wait."""
    new._now, new._late = old._now, old._late
    new._expired, new._repeated = old._expired, old._repeated
    for entry in old._remembered():
        new._restore(*entry)


def end_waits(joiner: LabelJoiner) -> None:
    """No more truths will come: give each waiting prediction the default, at the clock's time."""
    if ids := [id for id, status, *_ in joiner._remembered() if status == "prediction"]:
        joiner.label_many(ids, [joiner._default] * len(ids), t=clock_of(joiner))


def clock_of(joiner: LabelJoiner) -> datetime | None:
    return None if joiner._now == NEVER else as_datetime(joiner._now)


def max_ahead_of(joiner: LabelJoiner) -> MaxAhead:
    return joiner._max_ahead
