"""What the DataFrame engines share: the checked arguments, and counting a batch of columns."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from streamavg._accumulator import Accumulator
from streamavg._errors import reason_of, row_of
from streamavg._grouped import Grouped
from streamavg._inputs.labels import brief
from streamavg._inputs.times import needless_time
from streamavg._state.stream import LiveState, Stream

Columns: TypeAlias = Mapping[str, Any]  # by role: y_true, y_pred, w, t, by


class Job:
    """One call of `accumulate`. It holds no counts, so it is cheap to send to every task."""

    def __init__(
        self, present: Sequence[Hashable], template: LiveState | None, **roles: Any
    ) -> None:
        self.names = {
            role: name
            for role, name in roles.items()
            if name is not None or role in ("y_true", "y_pred")
        }
        for role, name in self.names.items():
            _check_column(role, name, present)
        self._blank = _blank(template, grouped="by" in self.names)
        self.family, self.settings = self._blank._family, self._blank._settings
        self.settings.check_mergeable()
        if self.settings.timed and "t" not in self.names:
            raise ValueError(
                f"window={self.settings.window!r} needs each row's time: name its column with t="
            )
        if "t" in self.names and not self.settings.timed:
            raise needless_time()

    def start(self) -> LiveState:
        return self._blank._twin()

    def count(self, state: LiveState, columns: Columns, repeats: Any = None) -> None:
        """Count rows or, with `repeats`, distinct rows that each came so many times."""
        with self.quoting(columns):
            batch = self.family.read_columns(self.settings, columns)
            batch.repeats = repeats
            state._count(batch, columns.get("by"))

    @contextmanager
    def quoting(self, columns: Columns) -> Iterator[None]:
        """Name a bad row by its values: its place in an engine's batch would tell nothing."""
        try:
            yield
        except (TypeError, ValueError) as error:
            if (at := row_of(error)) is None:
                raise
            row = {name: columns[role].take([at]).tolist()[0] for role, name in self.names.items()}
            raise type(error)(f"in the row {row!r}: {reason_of(error)}") from None


def without_late(state: LiveState) -> LiveState:
    """A frame's rows have no order of arrival, so none is late, wherever the tasks ran."""
    if state.late:
        state = state.copy()  # the engine may have cached the original
        state._state.late = 0
    return state


def _check_column(role: str, name: Any, present: Sequence[Hashable]) -> None:
    if not isinstance(name, str | int | tuple):
        raise TypeError(
            f"{role} must be the name of one column, not a {type(name).__name__}: "
            "add what you need to the frame as a column, and name that"
        )
    if name not in present:
        raise ValueError(
            f"the frame has no column {name!r}: set {role}= to one of {brief(present, 20)}"
        )
    if present.count(name) > 1:
        raise ValueError(f"the frame has several columns named {name!r}: rename or drop the others")


def _blank(template: LiveState | None, grouped: bool) -> LiveState:
    """A state with the template's settings and none of its counts."""
    template = Accumulator() if template is None else template
    if isinstance(template, Stream):
        return Grouped(template) if grouped else template._twin()
    if not isinstance(template, LiveState):
        raise TypeError(f"template must be an Accumulator with the settings, not {template!r}")
    if not grouped:
        raise ValueError("the template is a Grouped: name the column of keys with by=")
    return template._twin()
