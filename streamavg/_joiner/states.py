"""The states of a joiner: trying a half on them, and counting in all with one commit."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import count
from typing import cast

import numpy as np

from streamavg._core.commit import Plan, commit
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import Label, brief, quoted
from streamavg._inputs.times import Exact, as_datetime
from streamavg._inputs.units import Units, numbered_folds, read_units, two_kinds
from streamavg._joiner.halves import Pairs
from streamavg._joiner.loops import packed
from streamavg._state.grouped import Grouped
from streamavg._state.history import history_of
from streamavg._state.protocols import Store
from streamavg._state.stream import Inside, LiveState, Stream, samples_in


class States:
    """One state or several, of one family. A half is tried on each before it is taken."""

    def __init__(self, given: object, default: object) -> None:
        self.all, self.is_list = _read_states(given), not isinstance(given, LiveState)
        self.insides = list(map(Inside, self.all))
        self._in_lock_order = sorted(self.insides, key=lambda x: id(x.state))  # against deadlock
        self._trials = [_Trial(state, default) for state in self.insides]
        self._family, self.settings = self.insides[0].family, self.insides[0].settings
        self.take_scores = not self._family.predicts_labels
        self.are_timed = any(state.settings.timed for state in self.insides)
        groups = [state for state in self.all if isinstance(state, Grouped)]
        self.have_groups = bool(groups)
        self.by: list[str] | None = next(filter(None, (x.settings["by"] for x in groups)), None)
        self._unit_kind = ""
        # Or another truth could take the place of the default, as the second of two classes.
        self.check_pairs = self.take_scores and default is not None and not self.settings.multilabel

    def limits_ahead(self) -> list[timedelta | None]:
        return [state.settings.max_ahead for state in self.insides]

    def ignore_counts(self, ignore: bool) -> None:
        """Try halves on empty states, as when loading: one that waits may have stopped fitting."""
        for trial in self._trials:
            trial.is_alone = ignore

    def check_truth(self, y_true: object, w: object) -> None:
        for trial in self._trials:
            trial.check_truth(y_true, w)

    def check_prediction(self, y_pred: object) -> None:
        for trial in self._trials:
            trial.check_prediction(y_pred)

    def check_units(self, kind: str, has_waiting: bool) -> None:
        """Refuse ids of units that no state keeps, or of another type than those before."""
        if not (states := [x.state for x in self.insides if x.settings.units]):
            raise ValueError("unit was given, but no state keeps units: make one with units=True")
        if kind and kind != self._unit_kind:
            totals = (
                x.total() if isinstance(x, Grouped) else cast(Stream, x).counts() for x in states
            )
            for known in (self._unit_kind * has_waiting, *(history_of(x).ids for x in totals)):
                if known not in ("", kind):
                    raise two_kinds(known, kind)
            self._unit_kind = kind

    def check_columns(self, name: str, columns: frozenset[Label]) -> None:
        """Refuse a matrix of indicators that has no column in common with those before it."""
        for state in self.insides:
            if columns and (known := state.columns) and known.isdisjoint(columns):
                raise ValueError(
                    f"{name} has the columns {brief(sorted(columns, key=str), 3)}, but earlier "
                    f"rows had {brief(sorted(known, key=str), 3)}: name them alike, or declare "
                    "classes="
                )

    def note_columns(self, columns: frozenset[Label]) -> None:
        """As a batch does, so that `hamming_loss` counts the columns that have no 1."""
        self._commit(lambda state: state.plan_columns(columns), Plan())

    def advance(self, now: int) -> None:
        for inside in self.insides:
            if inside.settings.timed:
                inside.state.advance(as_datetime(now))

    def count(
        self,
        close: Plan | None,
        y_true: object,
        y_pred: object,
        w: object,
        key: Label,
        unit: object,
        time: int,
    ) -> None:
        """Count a pair in every state, in one commit with `close`. Or, with None, only check it."""
        t = as_datetime(time) if self.are_timed else None
        self._check_pair(y_true, y_pred)

        def plan(state: Inside) -> Plan:
            own = state.settings
            sample = y_true, y_pred, w, t if own.timed else None, unit if own.units else None
            return state.plan_one(key, *sample)

        self._commit(plan, close)

    def count_many(self, step: Plan, pairs: Pairs | None) -> None:
        """Count a batch in every state, in one commit with `step`."""
        if pairs is None:
            return commit(step)
        y_true, y_pred = packed(pairs.y_true), packed(pairs.y_pred)
        if self.take_scores and isinstance(y_pred, list):
            y_pred = _stacked(y_pred, self.settings.classes)
        elif self.settings.multilabel and not self.take_scores:
            y_true, y_pred = _as_sets(pairs.y_true), _as_sets(pairs.y_pred)
        w = None if pairs.weights.count(1) == len(pairs.weights) else pairs.weights
        for truth in set(pairs.y_true) if self.check_pairs else ():
            self._check_pair(truth, pairs.y_pred[0])

        def plan(state: Inside) -> Plan:
            t = None
            if state.settings.timed:
                t = Exact(np.ascontiguousarray(pairs.times), np.zeros(len(pairs.times)))
            batch = self._family.read_batch(state.settings, y_true, y_pred, w, t=t)
            return state.plan_batch(batch, pairs.keys, _units_for(state, pairs.units))

        self._commit(plan, step)

    def _check_pair(self, y_true: object, y_pred: object) -> None:
        for trial in self._trials if self.check_pairs else ():
            trial.check_form(y_true, y_pred)

    def _commit(self, plan: Callable[[Inside], Plan], last: Plan | None, *plans: Plan) -> None:
        """Each call takes one more lock. An `ExitStack` could lose one to Ctrl-C."""
        if len(plans) < len(self.all):
            state = self._in_lock_order[len(plans)]
            with state.lock.writing():
                self._commit(plan, last, *plans, plan(state))
        elif last is not None:
            commit(*plans, last)


def _units_for(state: Inside, units: list[object]) -> object:
    """Rows with no id, among rows that have one, are each a unit of their own."""
    if not state.settings.units or (absent := units.count(None)) == len(units):
        return None
    if not absent:
        return units
    given = [row for row, unit in enumerate(units) if unit is not None]
    folds = numbered_folds(samples_in(state.state), len(units))
    known = [units[row] for row in given]
    folds[given], kind = read_units(known, len(known))
    return Units(folds, kind)


def _stacked(scores: list[object], classes: Sequence[Label] | None) -> Array | list[object]:
    """Scores that may have come in several calls, in one form. A matrix is the quickest to read."""
    if dict in set(map(type, scores)):
        return [
            dict(zip(classes or count(), row, strict=False))
            if isinstance(row, list | np.ndarray)
            else row
            for row in scores
        ]
    with suppress(ValueError, TypeError):  # the family says what is wrong with the rows
        return np.array(scores)
    return scores


def _as_sets(samples: list[object]) -> list[object]:
    """Lists that came one by one hold labels, though together they may look like indicators."""
    return [frozenset(x) if isinstance(x, list | tuple) else x for x in samples]


def _read_states(state: object) -> list[LiveState]:
    given = state if isinstance(state, list | tuple) else [state]
    states = [each for each in given if isinstance(each, LiveState)]
    if not 0 < len(states) == len(given):
        raise TypeError(
            "state must be an Accumulator, a ScoreAccumulator, a Grouped or a list of them, "
            f"not {quoted(state)}"
        )
    if len({Inside(state).family.kind for state in states}) > 1:
        raise ValueError("the states must be all of labels or all of scores: use a joiner for each")
    if len(set(map(id, states))) < len(states):
        raise ValueError("a state is in the list twice, and would count each pair twice")
    return states


class _Trial:
    """A half is planned in the state's own store, and the plan is dropped.

    An empty store stands in for groups, as a truth has no key, and for a store that is faded
    or summed over folds, which is costly to get.
    """

    def __init__(self, state: Inside, default: object) -> None:
        self._state, self._family, self._default = state, state.family, default
        self._empty = self._family.new_store(state.settings.unwindowed)
        is_costly = state.settings.window_type == "fading" or state.settings.units
        self._is_direct = isinstance(state.state, Stream) and not is_costly
        self._forms = self._family.new_form_check(state.settings, default)
        self.is_alone = False  # whether to ignore what the state holds
        if default is not None:
            self._family.check_truth(self._empty, default, 1)

    def check_truth(self, y_true: object, w: object) -> None:
        with self._state.lock.writing():
            self._family.check_truth(self._store(), y_true, w)
            self.check_form(y_true, None)

    def check_prediction(self, y_pred: object) -> None:
        with self._state.lock.writing():
            self._family.check_prediction(self._store(), y_pred)
            if self._default is not None:
                self._empty.plan_one(self._default, y_pred, 1)
            self.check_form(None, y_pred)

    def check_form(self, y_true: object, y_pred: object) -> None:
        if self._forms and not (self.is_alone or self._forms.is_safe(y_true, y_pred)):
            with self._state.lock.reading():
                self._forms.check_sample(y_true, y_pred, self._state.stores)

    def _store(self) -> Store:
        is_own = self._is_direct and not self.is_alone
        store: Store = self._state.contents.store if is_own else self._empty
        return store
