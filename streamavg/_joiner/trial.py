"""Trying a half on a state without counting it, so that a bad one is refused when it is given."""

from typing import Any

from streamavg._core.commit import commit
from streamavg._inputs.labels import Label, brief
from streamavg._state.stream import LiveState, Stream


class Trial:
    """A half is planned in the state's own store, and the plan is dropped.

    An empty store stands in for groups, as a truth has no key, and for a faded store, which is
    costly to get.
    """

    def __init__(self, state: LiveState, default: Label) -> None:
        self._state, self._family, self._default = state, state._family, default
        self._empty = self._family.new_store(state._settings.unwindowed)
        self._is_direct = isinstance(state, Stream) and state._settings.window_type != "fading"
        self._forms = self._family.new_form_check(state._settings, default)
        self.is_alone = False  # whether to ignore what the state holds
        if default is not None:
            self._family.check_truth(self._empty, default, 1)

    def check_truth(self, y_true: Any, w: Any) -> None:
        with self._state._lock.writing():
            self._family.check_truth(self._store(), y_true, w)
            self.check_form(y_true, None)

    def check_prediction(self, y_pred: Any) -> None:
        with self._state._lock.writing():
            self._family.check_prediction(self._store(), y_pred)
            if self._default is not None:
                self._empty.plan_one(self._default, y_pred, 1)
            self.check_form(None, y_pred)

    def check_form(self, y_true: Any, y_pred: Any) -> None:
        if self._forms and not (self.is_alone or self._forms.is_safe(y_true, y_pred)):
            with self._state._lock.reading():
                self._forms.check_sample(y_true, y_pred, self._state._stores)

    def _store(self) -> Any:
        return self._state._state.store if self._is_direct and not self.is_alone else self._empty

    def check_columns(self, name: str, columns: frozenset[Label]) -> None:
        """Refuse a matrix of indicators that has no column in common with those before it."""
        known = self._state._columns
        if known and columns and known.isdisjoint(columns):
            raise ValueError(
                f"{name} has the columns {brief(sorted(columns, key=str), 3)}, but earlier rows "
                f"had {brief(sorted(known, key=str), 3)}: name them alike, or declare classes="
            )

    def note_columns(self, columns: frozenset[Label]) -> None:
        """As a batch does, so that `hamming_loss` counts the columns that have no 1."""
        with self._state._lock.writing():
            commit(self._state._plan_columns(columns))
