"""Pairs predictions with truths that come later, or earlier."""

from collections.abc import Callable, Container, Sequence
from datetime import timedelta
from typing import Any

from streamavg._core.commit import Plan, commit
from streamavg._core.guard import ClockGuard
from streamavg._display.text import counted
from streamavg._errors import in_row, warn
from streamavg._inputs.keys import read_key
from streamavg._inputs.labels import Label, plain, spelled_number
from streamavg._inputs.times import EARLIEST, LATEST, MICROSECOND, NEVER, as_datetime
from streamavg._inputs.windows import Within, positive_int, read_duration, read_max_ahead
from streamavg._joiner.halves import (
    each_half,
    each_row,
    frozen,
    indicator_columns,
    load_value,
    write_value,
)
from streamavg._joiner.pairing import Pairing
from streamavg._joiner.trial import Trial
from streamavg._state.mergeable import Stored, load_part, write_part
from streamavg._state.stream import LiveState, Stream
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
        max_ahead: A time further than this ahead of the machine's clock is refused.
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
        default: Label = None,
        count_at: str = "label",
        max_ahead: timedelta | None = None,
        max_ids: int = 10_000_000,
    ) -> None:
        self._states, self._is_list = _read_states(state), not isinstance(state, LiveState)
        if count_at not in ("label", "prediction"):
            raise ValueError(f"count_at must be 'label' or 'prediction', not {count_at!r}")
        self._wait = read_duration(wait, "wait") // MICROSECOND
        self._max_ids, self._max_ahead = positive_int(max_ids, "max_ids"), read_max_ahead(max_ahead)
        self._at_prediction, self._family = count_at == "prediction", self._states[0]._family
        self._takes_scores = not self._family.predicts_labels
        self._timed = any(state._settings.timed for state in self._states)
        self._grouped = not all(isinstance(state, Stream) for state in self._states)
        limits = [self._max_ahead, *(state._settings.max_ahead for state in self._states)]
        if (ahead := min((x for x in limits if x is not None), default=None)) is not None:
            self._guard = ClockGuard(Within(wait, max_ahead=ahead), None)
        self._has_default, self._default = default is not None, frozen(default)
        self._trials = [Trial(state, self._default) for state in self._states]
        checks_pairs = self._takes_scores and self._has_default
        if not (self._timed or self._grouped or self._states[1:] or checks_pairs):
            self._only, self._only_lock = self._states[0], self._states[0]._lock

    @property
    def state(self) -> Any:
        """The state, or the list of states, in which pairs are counted."""
        return list(self._states) if self._is_list else self._states[0]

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

    def __repr__(self) -> str:
        counts = f"{counted(self.waiting, 'id')} waiting, {self.expired:,} expired"
        return f"<LabelJoiner: {counts}, {self.repeated:,} repeated>"

    # Batches

    def predict_many(self, ids: Any, y_pred: Any, *, t: Any, keys: Any = None) -> None:
        """Take a column of predictions, as `predict` would one by one.

        Args:
            ids, y_pred: One for each row.
            t, keys: One for all the rows, or one for each.
        """
        self._take_many(False, self._read_prediction, ids, y_pred=y_pred, keys=keys, t=t)

    def label_many(self, ids: Any, y_true: Any, w: Any = None, *, t: Any) -> None:
        """Take a column of truths, as `label` would one by one.

        Args:
            ids, y_true: One for each row.
            w, t: One for all the rows, or one for each.
        """
        self._take_many(True, self._read_truth, ids, y_true=y_true, w=1 if w is None else w, t=t)

    def _take_many(self, is_label: bool, read: Callable[..., Any], ids: Any, **given: Any) -> None:
        """Every row is checked before any is taken. The half comes first in `given`."""
        settings, (name, values) = self._states[0]._settings, next(iter(given.items()))
        given[name] = each_half(values, name, settings, self._takes_scores and not is_label)
        names = frozenset() if self._takes_scores else indicator_columns(values, settings)
        for trial in self._trials:
            trial.check_columns(name, names)
        columns = [each_row(ids, "ids")]
        for name, values in given.items():
            columns.append(each_row(values, name, len(columns[0]) if columns[1:] else None))
            if len(columns[-1]) != len(columns[0]):
                raise ValueError(
                    f"ids has {len(columns[0])} rows but {name} has {len(columns[-1])}: "
                    "rows pair by position, so the lengths must be equal"
                )
        with self._lock.writing():
            rows, row = [], 0
            try:
                for row, (id, value, extra, t) in enumerate(zip(*columns, strict=True)):  # noqa: B007
                    id, time = self._check(id, t)
                    rows.append((id, *read(value, extra), time))
                for row, half in enumerate(rows):  # noqa: B007
                    self._take(is_label, *half)
            except (TypeError, ValueError) as error:
                raise in_row(row, error) from None
            for trial in self._trials if rows and names else ():
                trial.note_columns(names)

    # What `Pairing` calls

    def _read_prediction(self, y_pred: Any, key: Label) -> tuple[Any, Label]:
        if (key is not None) != self._grouped:
            raise ValueError(
                "the state is a Grouped: give each prediction's group as its key"
                if self._grouped
                else "a key was given, but the state has no groups: leave it out, or use Grouped"
            )
        value = frozen(y_pred, self._takes_scores)
        for trial in self._trials:
            trial.check_prediction(value)
        return value, None if key is None else read_key(key)

    def _read_truth(self, y_true: Any, w: Any) -> tuple[Any, Any]:
        value = frozen(y_true)
        for trial in self._trials:
            trial.check_truth(value, w)
        weight = 1 if w is None else plain(w)
        return value, weight if type(weight) is int else float(weight)

    def _refuse_twin(self, id: Label, known: Container[Label]) -> None:
        twin = str(id) if type(id) is int else spelled_number(id) if type(id) is str else None
        if twin in known:
            raise ValueError(f"the ids {id!r} and {twin!r} would not pair: convert ids to one type")

    def _warn_of_overdue(self, halves: int) -> None:
        warn(
            f"{halves:,} halves in a row came after their wait was over, too late to pair: the "
            f"joiner's clock stands at {as_datetime(self._now)}. Give both kinds of half in order "
            "of time. If a wrong timestamp threw the clock ahead, start again with max_ahead",
            RuntimeWarning,
        )

    def _count(
        self, close: Plan | None, y_true: Any, y_pred: Any, w: Any, key: Label, time: int
    ) -> None:
        """Count a pair in every state, and close its id, in one commit. Or, with None, check it."""
        t = as_datetime(time) if self._timed else None
        for trial in self._trials if self._has_default else ():
            trial.check_form(y_true, y_pred)  # or another truth could take the default's place

        def count(states: list[LiveState], *plans: Plan) -> None:
            """Each call takes one more lock. An `ExitStack` could lose one to Ctrl-C."""
            if states:
                state, timed = states[0], states[0]._settings.timed
                with state._lock.writing():
                    plan = state._plan_one(key, y_true, y_pred, w, t if timed else None)
                    count(states[1:], *plans, plan)
            elif close is not None:
                commit(*plans, close)

        count(sorted(self._states, key=id))  # in one order, so that no two joiners deadlock

    def _count_default(self, close: Plan, id: Label, y_pred: Any, key: Label, time: int) -> None:
        try:
            self._count(close, self._default, y_pred, 1, key, time)
        except ValueError as error:  # raised, it would stop the joiner for good
            commit(close)
            warn(f"the prediction {id!r} expired and could not be counted: {error}", RuntimeWarning)

    def _advance_states(self, now: int) -> None:
        for state in self._states:
            if state._settings.timed:
                state.advance(as_datetime(now))

    # Storing

    def _take_over(self, old: "LabelJoiner") -> None:
        """Go on where `old` stopped, with this new joiner's own states and wait."""
        self._now, self._expired, self._repeated = old._now, old._expired, old._repeated
        for entry in old._remembered():
            self._restore(*entry)

    def _write(self, style: Style) -> Document:
        with self._lock.reading():
            ids = [
                [style.write(id), status, time]
                + ([] if status == "pair" else [write_value(part, style) for part in half])
                for id, status, time, *half in self._remembered()
            ]
            return {
                "states": [write_part(state, style) for state in self._states],
                "is_list": self._is_list,
                "wait": self._wait,
                "default": write_value(self._default, style),
                "count_at": "prediction" if self._at_prediction else "label",
                "max_ahead": None if self._max_ahead is None else self._max_ahead // MICROSECOND,
                "max_ids": self._max_ids,
                "now": None if self._now == NEVER else self._now,
                "expired": self._expired,
                "repeated": self._repeated,
                "ids": ids,
            }

    def _load(self, document: Document, style: Style) -> None:
        states = [load_part(part, style) for part in field(document, "states", list)]
        is_list, ahead = field(document, "is_list", bool), optional(document, "max_ahead", int)
        require(is_list or len(states) == 1, "there is not just one state")
        LabelJoiner.__init__(
            self,
            states if is_list else states[0],
            field(document, "wait", int) * MICROSECOND,
            default=load_value(document.get("default"), style),
            count_at=field(document, "count_at", str),
            max_ahead=None if ahead is None else ahead * MICROSECOND,
            max_ids=field(document, "max_ids", int),
        )
        now, rows = optional(document, "now", int), field(document, "ids", list)
        require(now is None or EARLIEST <= now <= LATEST, "'now' is out of range")
        self._now = NEVER if now is None else now
        self._expired, self._repeated = (field(document, n, int) for n in ("expired", "repeated"))
        require(min(self._expired, self._repeated) >= 0, "a count is negative")
        ids = style.labels({"ids": [row[0] for row in rows if type(row) is list and row]}, "ids")
        require(len(ids) == len(rows) <= self._max_ids, "the ids are damaged or too many")
        readers = {"prediction": self._read_prediction, "label": self._read_truth}
        for trial in self._trials:
            trial.is_alone = True  # a half that waits may have stopped fitting
        for id, (_, status, time, *half) in zip(ids, rows, strict=True):
            require(type(time) is int and EARLIEST <= time <= self._now, "a time is out of range")
            require(status in readers or (status == "pair" and not half), "an id has no status")
            read: Any = readers.get(status, lambda: (None, None))
            self._restore(id, status, time, *read(*load_value(half, style)))
        for trial in self._trials:
            trial.is_alone = False


def _read_states(state: Any) -> list[LiveState]:
    states = list(state) if isinstance(state, list | tuple) else [state]
    if not (states and all(isinstance(state, LiveState) for state in states)):
        raise TypeError(
            "state must be an Accumulator, a ScoreAccumulator, a Grouped or a list of them, "
            f"not {state!r}"
        )
    if len({state._family.kind for state in states}) > 1:
        raise ValueError("the states must be all of labels or all of scores: use a joiner for each")
    if len(set(map(id, states))) < len(states):
        raise ValueError("a state is in the list twice, and would count each pair twice")
    return states
