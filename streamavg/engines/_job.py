"""What the DataFrame engines share: the checked arguments, and counting a batch of columns."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from streamavg._errors import collect_warnings, reason_of, row_of
from streamavg._families.labels.accumulator import Accumulator
from streamavg._inputs.key_columns import combined_keys
from streamavg._inputs.labels import brief
from streamavg._inputs.times import needless_time
from streamavg._state.grouped import Grouped
from streamavg._state.stream import LiveState, Stream
from streamavg.engines._parcel import Parcel

Columns: TypeAlias = Mapping[Any, Any]  # a part of the frame, by column name

_MAY_BE_SEVERAL = ("y_pred", "by")


class Job:
    """One call of `accumulate`. It holds no counts, so it is cheap to send to every task.

    Args:
        present: The names of the frame's columns.
        template: A state with the settings.
        **roles: The name, the list of names or None, for each of y_true, y_pred, w, t and by.
    """

    def __init__(
        self, present: Sequence[Hashable], template: LiveState | None, **roles: Any
    ) -> None:
        self.roles = {
            role: name
            for role, name in roles.items()
            if name is not None or role in ("y_true", "y_pred")
        }
        names = [name for pair in self.roles.items() for name in _checked_names(*pair, present)]
        self.names = list(dict.fromkeys(names))  # the columns to read
        self._blank = _blank(template, grouped="by" in self.roles)
        self.family, self.settings = self._blank._family, self._blank._settings
        self.settings.check_mergeable()
        if self.settings.timed and "t" not in self.roles:
            raise ValueError(
                f"window={self.settings.window!r} needs each row's time: name its column with t="
            )
        if "t" in self.roles and not self.settings.timed:
            self.settings.check_can_have_window("t")
            raise needless_time()
        # The family refuses a wrong number of columns here, before the engine starts any work.
        self.count(self.start(), {name: [] for name in self.names})

    def start(self) -> Parcel:
        return Parcel(self._blank._twin())

    def label_names(self) -> list[Hashable]:
        """The columns that are known to hold labels or keys."""
        roles = ("y_true", "by", "y_pred") if self.family.predicts_labels else ("y_true", "by")
        given = [self.roles[role] for role in roles if role in self.roles]
        return [name for each in given for name in (each if type(each) is list else [each])]

    def count(self, parcel: Parcel, columns: Columns, repeats: Any = None) -> None:
        """Count rows or, with `repeats`, distinct rows that each came so many times."""
        by_role = {
            role: {each: columns[each] for each in name} if type(name) is list else columns[name]
            for role, name in self.roles.items()
        }

        def count_batch() -> None:
            keys = by_role.pop("by", None)
            batch = self.family.read_columns(self.settings, by_role)
            batch.repeats = repeats
            if isinstance(keys, dict):
                keys = combined_keys(list(keys.values()), len(batch))
            parcel.state._count(batch, keys)

        with self.quoting(columns):
            warnings = collect_warnings(count_batch)
        # The other kind says that rows come far behind the clock, but a frame's have no order.
        parcel.note(str(each) for each in warnings if isinstance(each, UserWarning))

    @contextmanager
    def quoting(self, columns: Columns) -> Iterator[None]:
        """Name a bad row by its values: its place in an engine's batch would tell nothing."""
        try:
            yield
        except (TypeError, ValueError) as error:
            if (at := row_of(error)) is None:
                raise
            row = {name: columns[name].take([at]).tolist()[0] for name in self.names}
            raise type(error)(f"in the row {row!r}: {reason_of(error)}") from None


def _checked_names(role: str, given: Any, present: Sequence[Hashable]) -> list[Hashable]:
    names = given if type(given) is list and role in _MAY_BE_SEVERAL else [given]
    for name in names:
        _check_column(role, name, present)
    if not names or len(set(names)) < len(names):
        raise ValueError(f"{role} is {brief(names, 20)}: list one or more columns, each once")
    return names


def _check_column(role: str, name: Any, present: Sequence[Hashable]) -> None:
    if not isinstance(name, str | int | tuple):
        raise TypeError(
            f"{role} must be the name of one column, not a {type(name).__name__}: "
            "add what you need to the frame as a column, and name that"
        )
    if name not in present:
        several = ", or to a list of them" if role in _MAY_BE_SEVERAL else ""
        raise ValueError(
            f"the frame has no column {name!r}: set {role}= to one of {brief(present, 20)}{several}"
        )
    if present.count(name) > 1:
        raise ValueError(f"the frame has several columns named {name!r}: rename or drop the others")


def _blank(template: LiveState | None, grouped: bool) -> LiveState:
    """A state with the template's settings and none of its counts."""
    template = Accumulator() if template is None else template
    if isinstance(template, Stream):
        return Grouped(template) if grouped else template._twin()
    if not isinstance(template, LiveState):
        raise TypeError(
            f"template must be a state with the settings, such as an Accumulator, not {template!r}"
        )
    if not grouped:
        raise ValueError("the template is a Grouped: name the column of keys with by=")
    return template._twin()
