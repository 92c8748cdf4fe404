"""Pairs predictions with truths that come later, or earlier."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

import numpy as np

from streamavg._core.commit import Plan, commit
from streamavg._core.guard import ClockGuard
from streamavg._display.text import counted
from streamavg._errors import RefusedValueError, in_row, restated, row_of, warn
from streamavg._inputs.arrays import Ints, check_length, is_scalar, read_times, read_weights
from streamavg._inputs.keys import read_key
from streamavg._inputs.labels import Label, plain, quoted
from streamavg._inputs.times import EARLIEST, LATEST, MICROSECOND, NEVER, as_datetime
from streamavg._inputs.units import read_unit, read_units
from streamavg._inputs.windows import (
    MaxAhead,
    Within,
    allowed_ahead,
    positive_int,
    read_duration,
    read_max_ahead,
)
from streamavg._joiner import columns
from streamavg._joiner.halves import (
    Halves,
    Side,
    frozen_labels,
    frozen_scores,
    interleaved,
    load_value,
    load_values,
    write_value,
)
from streamavg._joiner.loops import span
from streamavg._joiner.pairing import Pairing
from streamavg._joiner.states import States
from streamavg._state.mergeable import Stored, load_part, write_part
from streamavg._state.stream import LiveState
from streamavg._storage.document import Document, Style, field, optional, require


class LabelJoiner(Pairing, Stored):
    """Pairs each prediction with its truth, by id, and counts the pair in a state.

    An id is remembered until `wait` after its first half. In that time it counts once, however
    often its halves are delivered, and the first value stands. A joiner saves and loads with its
    state and all that it remembers. Threads may share one.

    Args:
        state: An `Accumulator`, a `ScoreAccumulator`, or a `Grouped` of either. Or a list of such
            states, all of labels or all of scores, which each get every pair.
        wait: How long a half waits for the other, in event time.
        default: The truth of a prediction whose wait is over, as when no chargeback means no
            fraud. By default such a prediction is not counted.
        count_at: The time that a time window gets: "label", when the pair became whole, or
            "prediction".
        max_ahead: A time further than this ahead of the machine's clock is refused, since it would
            end every wait. "auto" is five minutes, or half the wait if that is shorter. None takes
            any time, as for a simulation.
        max_ids: More ids than this inside their wait are refused.

    >>> from streamavg import Accumulator
    >>> joiner = LabelJoiner(Accumulator(), timedelta(minutes=1), default="ok")
    >>> joiner.predict("order-1", "fraud", t=0)
    >>> joiner.predict("order-2", "fraud", t=10)
    >>> joiner.label("order-1", "fraud", t=30)
    >>> joiner.advance(70)
    >>> joiner.state.precision("binary", pos_label="fraud"), joiner.expired
    (0.5, 1)
    """

    _kind = "joiner"

    def __init__(
        self,
        state: LiveState | Sequence[LiveState],
        wait: timedelta,
        *,
        default: object = None,
        count_at: Literal["label", "prediction"] = "label",
        max_ahead: MaxAhead = "auto",
        max_ids: int = 10_000_000,
    ) -> None:
        self._default = frozen_labels(default)
        self._states = states = States(state, self._default)
        if count_at not in ("label", "prediction"):
            raise ValueError(f"count_at must be 'label' or 'prediction', not {count_at!r}")
        wait = read_duration(wait, "wait")
        self._wait, self._at_prediction = wait // MICROSECOND, count_at == "prediction"
        self._max_ids, self._max_ahead = positive_int(max_ids, "max_ids"), read_max_ahead(max_ahead)
        limits = [allowed_ahead(self._max_ahead, wait), *states.limits_ahead()]
        if (ahead := min((x for x in limits if x is not None), default=None)) is not None:
            self._guard = ClockGuard(Within(wait, max_ahead=ahead), None)
        self._timed, self._takes_scores = states.are_timed, states.take_scores
        self._count, self._count_many = states.count, states.count_many
        self._advance_states = states.advance
        is_plain = not (self._timed or states.have_groups or states.settings.units)
        if is_plain and not (states.all[1:] or states.check_pairs):
            self._only, self._state_lock = states.all[0], states.insides[0].lock

    @property
    def state(self) -> Any:
        """The state, or the list of states, in which pairs are counted."""
        return list(self._states.all) if self._states.is_list else self._states.all[0]

    @property
    def waiting(self) -> int:
        """The number of halves that wait for their other half."""
        return self._waiting

    @property
    def expired(self) -> int:
        """The number of halves whose wait ended alone, whether `default` was counted or not."""
        return self._expired

    @property
    def repeated(self) -> int:
        """The number of halves that were given again, and left out."""
        return self._repeated

    @property
    def late(self) -> int:
        """The number of halves left out because their own wait was over when they came."""
        return self._late

    def __repr__(self) -> str:
        counts = f"{counted(self.waiting, 'id')} waiting, {self.expired:,} expired"
        late = f", {self.late:,} late" if self.late else ""
        return f"<LabelJoiner: {counts}, {self.repeated:,} repeated{late}>"

    # Batches

    def predict_many(
        self, ids: object, y_pred: object, *, t: object, keys: object = None, unit: object = None
    ) -> None:
        """Take a column of predictions: all of them, or none.

        With a time for each row, the truths of the same span may follow. So the clock then moves
        only as far as truths have come, or to the end of the batch of predictions before this one.

        Args:
            ids, y_pred: One for each row.
            t, keys, unit: One for all the rows, or one for each.
        """
        with self._lock.writing():
            halves = self._read_predictions(ids, y_pred, t, keys, unit)
            if halves.ids:
                first, last = span(halves.times)
                now = max(min(first, self._last_prediction), min(last, self._last_truth))
                self._take_batch(halves, y_pred, last if is_scalar(t) else now)

    def label_many(self, ids: object, y_true: object, w: object = None, *, t: object) -> None:
        """Take a column of truths: all of them, or none.

        With a time for each row, the predictions of the same span may follow. So the clock then
        moves only as far as predictions have come.

        Args:
            ids, y_true: One for each row.
            w, t: One for all the rows, or one for each.
        """
        with self._lock.writing():
            halves = self._read_truths(ids, y_true, w, t)
            if halves.ids:
                _, last = span(halves.times)
                now = last if is_scalar(t) else min(last, self._last_prediction)
                self._take_batch(halves, y_true, now)

    def _take_batch(self, halves: Halves, given: object, now: int) -> None:
        names = frozenset[Label]()
        if self._states.settings.multilabel and not self._takes_scores:
            names = columns.indicator_columns(given, self._states.settings)
            self._states.check_columns("y_true" if halves.are_truths[0] else "y_pred", names)
        self._take_many(halves, max(self._now, now), False)
        if names:
            self._states.note_columns(names)

    def _read_predictions(
        self, ids: object, y_pred: object, t: object, keys: object, unit: object
    ) -> Halves:
        listed, times = self._read_rows(ids, t, y_pred=y_pred, keys=keys, unit=unit)
        n, settings = len(listed), self._states.settings
        self._check_key(keys)
        if self._takes_scores:
            values, are_alike = columns.scores(y_pred, "y_pred", settings)
            columns.each(self._states.check_prediction, values[:1] if are_alike else values)
        else:
            values = self._read_labels(y_pred, False, self._states.check_prediction)
        check_length("y_pred", len(values), n, "ids")
        if unit is not None:
            self._states.check_units(read_units(unit, n).kind, self._waiting > 0)
        extras, units = columns.keys(keys, n, self._states.by), columns.keys(unit, n, None)
        return Halves(np.zeros(n, bool), listed, values, extras, units, times)

    def _read_truths(self, ids: object, y_true: object, w: object, t: object) -> Halves:
        listed, times = self._read_rows(ids, t, y_true=y_true, w=w)
        n = len(listed)
        values = self._read_labels(y_true, True, lambda truth: self._states.check_truth(truth, 1))
        check_length("y_true", len(values), n, "ids")
        weights: list[object] = [1] * n
        if w is not None:
            given = read_weights(w, n).given
            weights = list(map(_weight, given) if isinstance(given, list) else given.tolist())
        return Halves(np.ones(n, bool), listed, values, weights, [None] * n, times)

    def _read_rows(self, ids: object, t: object, **others: object) -> tuple[list[object], Ints]:
        """The ids and their times, once it is clear that the other columns line up with them."""
        listed = columns.listed(ids, "ids")
        columns.check_lined_up(len(listed), ids=ids, **others, t=t)
        if t is None:
            raise self._missing_time()
        times = np.ascontiguousarray(read_times(t, len(listed))[0])
        if listed and self._guard is not None:
            try:
                self._guard.reach((span(times)[1], 0.0))
            except ValueError as error:
                raise in_row(int(times.argmax()), error) from None
        return listed, times

    def _read_labels(
        self, given: object, are_truths: bool, check: Callable[[object], None]
    ) -> list[object]:
        name, settings = "y_true" if are_truths else "y_pred", self._states.settings
        if settings.multilabel:
            values = columns.label_sets(given, name, settings, self._takes_scores)
            columns.each(check, values)
            return values
        values = columns.single_labels(given, name, settings)
        if new := self._unchecked(set(values), are_truths):
            for label in filter(new.__contains__, dict.fromkeys(values)):
                try:
                    check(label)
                except (TypeError, ValueError) as error:
                    raise in_row(values.index(label), error) from None
            self._note_checked(new, are_truths)
        return values

    # What `Pairing` calls

    def _check_key(self, key: object) -> None:
        if (key is not None) != self._states.have_groups:
            raise ValueError(
                "the state is a Grouped: give each prediction's group as its key"
                if key is None
                else "a key was given, but the state has no groups: leave it out, or use Grouped"
            )

    def _read_prediction(
        self, y_pred: object, key: object, unit: object = None
    ) -> tuple[object, object, object]:
        self._check_key(key)
        value = frozen_scores(y_pred) if self._takes_scores else frozen_labels(y_pred)
        self._states.check_prediction(value)
        if unit is not None:
            self._states.check_units(read_unit(unit := plain(unit))[1], self._waiting > 0)
        return value, None if key is None else read_key(key, self._states.by), unit

    def _read_truth(self, y_true: object, w: object) -> tuple[object, object]:
        value = frozen_labels(y_true)
        self._states.check_truth(value, w)
        return value, 1 if w is None else _weight(w)

    def _count_default(
        self, close: Plan, id: Label, y_pred: object, key: Label, unit: object, time: int
    ) -> None:
        try:
            self._count(close, self._default, y_pred, 1, key, unit, time)
        except ValueError as error:  # raised, it would stop the joiner for good
            commit(close)
            message = f"the prediction {quoted(id)} expired and could not be counted: {error}"
            warn(message, RuntimeWarning)

    def _missing_time(self) -> ValueError:
        return ValueError("t is missing: give each half's time, as a datetime or in seconds")

    def _too_many_ids(self) -> ValueError:
        return RefusedValueError(
            f"more than {self._max_ids:,} ids are inside their wait: shorten it.",
            f"Or raise max_ids={self._max_ids:,}",
            about="max_ids",
        )

    def _reused_id(self, id: Label) -> ValueError:
        return ValueError(
            f"the id {quoted(id)} comes again after its wait, but the other halves of that time "
            "may still follow: give batches that span less than wait, or call advance first"
        )

    def _late_truth(self, id: Label, time: int, now: int) -> ValueError:
        return ValueError(
            f"the truth of {quoted(id)} has the time {as_datetime(time)}, but the clock stands at "
            f"{as_datetime(now)}, so its prediction has been counted with the default, if it came. "
            "Give predictions and truths together in order of time, or a longer wait"
        )

    def _warn_of_late(self, halves: int, now: int) -> None:
        warn(
            f"{halves:,} halves in a row came after their wait was over, and are left out as late: "
            f"the clock stands at {as_datetime(now)}. Unless they were given before, give "
            "predictions and truths together in order of time",
            RuntimeWarning,
        )

    # Storing

    def _write(self, style: Style) -> Document:
        with self._lock.reading():
            ids = []
            for id, status, time, value, extra, unit in self._remembered():
                half = () if status == "pair" else (value, extra, unit)[: 2 + (unit is not None)]
                ids.append([style.write(id), status, time, *(write_value(x, style) for x in half)])
            ahead = {"prediction": self._last_prediction, "label": self._last_truth}
            ahead = {side: time for side, time in ahead.items() if time > self._now}
            limit = self._max_ahead
            micros = limit // MICROSECOND if isinstance(limit, timedelta) else None
            return {
                "states": [write_part(state, style) for state in self._states.all],
                "is_list": self._states.is_list,
                "wait": self._wait,
                "default": write_value(self._default, style),
                "count_at": "prediction" if self._at_prediction else "label",
                **({} if limit == "auto" else {"max_ahead": micros}),
                "max_ids": self._max_ids,
                "now": None if self._now == NEVER else self._now,
                **({"ahead": ahead} if ahead else {}),
                "expired": self._expired,
                "repeated": self._repeated,
                **({"late": self._late} if self._late else {}),
                "ids": ids,
            }

    def _load(self, document: Document, style: Style) -> None:
        states = [load_part(part, style) for part in field(document, "states", list)]
        is_list, limit = field(document, "is_list", bool), document.get("max_ahead", "auto")
        require(is_list or len(states) == 1, "there is not just one state")
        LabelJoiner.__init__(
            self,
            states if is_list else states[0],
            field(document, "wait", int) * MICROSECOND,
            default=load_value(document.get("default"), style),
            count_at=document.get("count_at", ""),
            max_ahead=limit * MICROSECOND if type(limit) is int else limit,
            max_ids=field(document, "max_ids", int),
        )
        document = {"ahead": {}, "late": 0} | document
        ahead = field(document, "ahead", dict)
        times = [optional(document, "now", int), ahead.get("prediction"), ahead.get("label")]
        require(all(t is None or _is_time(t, LATEST) for t in times), "a clock is out of range")
        self._now, self._last_prediction, self._last_truth = (
            NEVER if time is None else time for time in times
        )
        counts = [field(document, name, int) for name in ("expired", "repeated", "late")]
        require(min(counts) >= 0, "a count is negative")
        self._expired, self._repeated, self._late = counts
        self._load_ids(field(document, "ids", list), style)

    def _load_ids(self, rows: list[Any], style: Style) -> None:
        ids = style.labels({"ids": [row[0] for row in rows if type(row) is list and row]}, "ids")
        require(len(ids) == len(rows) <= self._max_ids, "the ids are damaged or too many")
        latest = max(self._now, self._last_prediction, self._last_truth)
        self._states.ignore_counts(True)
        for id, (_, status, time, *stored) in zip(ids, rows, strict=True):
            require(_is_time(time, latest), "a time is out of range")
            half = load_values(stored, style)
            if status == "prediction":
                self._restore(id, status, time, *self._read_prediction(*half))
            elif status == "label":
                self._restore(id, status, time, *self._read_truth(*half), None)
            else:
                require(status == "pair" and not half, "an id has no status")
                self._restore(id, status, time, None, None, None)
        self._states.ignore_counts(False)


def _weight(w: object) -> float:
    weight = plain(w)
    return weight if type(weight) is int else float(weight)


def _is_time(time: object, latest: int) -> bool:
    return type(time) is int and EARLIEST <= time <= latest


# For `watch`: a log's mixed lines as one batch, and new options on restart.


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
                halves, rows = interleaved(parts[0], parts[1], order), rows[order]
            joiner._take_many(halves, max(joiner._now, int(halves.times.max())), True)
        except ValueError as error:
            row = row_of(error)
            raise restated(error, row=None if row is None else int(rows[row])) from None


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
