"""What the DataFrame engines share: the checked arguments, and counting a batch of columns."""

import pickle
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from streamavg._accumulator import Accumulator
from streamavg._grouped import Grouped
from streamavg._labels import brief
from streamavg._times import needless_time

Partial: TypeAlias = Accumulator | Grouped
Columns: TypeAlias = Mapping[str, Any]  # by role: y_true, y_pred, w, t, by

_ROW = re.compile(r"row (\d+): (.*)", re.DOTALL)


class Job:
    """One call of `accumulate`. It holds no counts, so it is cheap to send to every task."""

    def __init__(self, present: Sequence[Hashable], template: Partial | None, **roles: Any) -> None:
        self.names = {
            role: name
            for role, name in roles.items()
            if name is not None or role in ("y_true", "y_pred")
        }
        for role, name in self.names.items():
            _check_column(role, name, present)
        self._blank = _blank(template, grouped="by" in self.names)
        self.settings = self._blank._settings
        self.settings.check_mergeable()
        if self.settings.timed and "t" not in self.names:
            raise ValueError(
                f"window={self.settings.window!r} needs each row's time: name its column with t="
            )
        if "t" in self.names and not self.settings.timed:
            raise needless_time()

    def start(self) -> Partial:
        return self._blank.copy()

    def count(self, state: Partial, columns: Columns) -> None:
        rows = columns["y_true"], columns["y_pred"], columns.get("w")
        with self.quoting(columns):
            if isinstance(state, Grouped):
                state.update_many(columns["by"], *rows, t=columns.get("t"))
            else:
                state.update_many(*rows, t=columns.get("t"))

    @contextmanager
    def quoting(self, columns: Columns) -> Iterator[None]:
        """Name a bad row by its values: its place in an engine's batch would tell nothing."""
        try:
            yield
        except (TypeError, ValueError) as error:
            match = _ROW.fullmatch(str(error))
            if match is None:
                raise
            at = [int(match[1])]
            row = {name: columns[role].take(at).tolist()[0] for role, name in self.names.items()}
            raise type(error)(f"in the row {row!r}: {match[2]}") from None


def without_late(state: Partial) -> Partial:
    """A frame's rows have no order of arrival, so none is late, wherever the tasks ran."""
    return pickle.loads(pickle.dumps(state)) if state.late else state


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


def _blank(template: Partial | None, grouped: bool) -> Partial:
    """A state with the template's settings and none of its counts."""
    if isinstance(template, Grouped):
        if not grouped:
            raise ValueError("the template is a Grouped: name the column of keys with by=")
        groups = Grouped()
        groups._start(template._settings, template._max_groups)
        return groups
    if not isinstance(template, Accumulator | None):
        raise TypeError(f"template must be an Accumulator with the settings, not {template!r}")
    if grouped:
        return Grouped(template)
    blank = Accumulator() if template is None else template.copy()
    blank.reset()
    return blank
