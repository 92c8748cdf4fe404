"""What the DataFrame engines share: the checked arguments, and counting a batch of columns."""

import inspect
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from streamavg._errors import collect_warnings, restated, row_of
from streamavg._families.labels.accumulator import Accumulator
from streamavg._families.scores.settings import ScoreSettings
from streamavg._inputs.arrays import Ints, as_array
from streamavg._inputs.batch import Batch
from streamavg._inputs.column_names import match_columns
from streamavg._inputs.columns import Column, Vocabulary, read_column
from streamavg._inputs.keys import combined_keys
from streamavg._inputs.labels import Label, brief, quoted
from streamavg._inputs.multilabel import read_sets, sets_or_matrix
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import needless_time
from streamavg._state.grouped import MAX_GROUPS, Grouped
from streamavg._state.stream import Inside, LiveState, Stream
from streamavg.engines._parcel import Parcel

Columns: TypeAlias = Mapping[Hashable, Any]  # a part of the frame, by column name

_MAY_BE_SEVERAL = ("y_pred", "by", "unit")


class Job:
    """One call of `accumulate`. It holds no counts, so it is cheap to send to every task.

    Args:
        present: The names of the frame's columns.
        template: A state with the settings.
        **roles: The name, the list of names or None, for each of y_true, y_pred, w, t, by, unit.
    """

    def __init__(
        self,
        present: Sequence[Hashable],
        template: LiveState | None,
        **roles: Hashable | list[Hashable] | list[str],
    ) -> None:
        self.roles = {
            role: name
            for role, name in roles.items()
            if name is not None or role in ("y_true", "y_pred")
        }
        names = [name for pair in self.roles.items() for name in _checked_names(*pair, present)]
        self.names = list(dict.fromkeys(names))  # the columns to read
        self._blank = _blank(template, self._named("by"), "unit" in self.roles)
        inside = Inside(self._blank)
        self.family, self.settings = inside.family, inside.settings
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
        return Parcel(Inside(self._blank).twin())

    def label_names(self) -> list[Hashable]:
        """The columns that are known to hold labels, keys or ids."""
        names = [*self._named("y_true"), *self._named("by"), *self._named("unit")]
        return names + self._named("y_pred") if self.family.predicts_labels else names

    def _named(self, role: str) -> list[Hashable]:
        given = self.roles.get(role, [])
        return [*given] if isinstance(given, list) else [given]

    def count(self, parcel: Parcel, columns: Columns, repeats: Ints | None = None) -> None:
        """Count rows or, with `repeats`, distinct rows that each came so many times."""
        by_role = {
            role: {each: columns[each] for each in name}
            if isinstance(name, list)
            else columns[name]
            for role, name in self.roles.items()
        }

        def count_batch() -> None:
            keys, unit = by_role.pop("by", None), by_role.pop("unit", None)
            if isinstance(self.settings, ScoreSettings) and isinstance(by_role["y_pred"], dict):
                batch = self._read_scores(parcel, **by_role)
            else:
                batch = self.family.read_columns(self.settings, by_role)
            batch.repeats = repeats
            if isinstance(keys, dict):
                keys = combined_keys(list(keys.values()), len(batch))
            if isinstance(unit, dict):
                unit = combined_keys(list(unit.values()), len(batch))
            Inside(parcel.state).count(batch, keys, unit)

        with self.quoting(columns):
            collect_warnings(count_batch)  # of rows behind the clock, but a frame's have no order

    def _read_scores(
        self, parcel: Parcel, y_true: object, y_pred: Columns, w: object = None, t: object = None
    ) -> Batch:
        """Read a list of columns of scores, each under the class that its name gives."""
        settings, classes = self.settings, None
        scores = np.column_stack([as_array(column) for column in y_pred.values()])
        if len(scores) and (len(y_pred) > 1 or settings.multilabel):
            truths = _truths(y_true, settings) if settings.classes is None else set()
            classes = match_columns(list(y_pred), settings.classes, truths)
            if classes is None and not truths and settings.multilabel:
                classes = list(y_pred)
            if settings.classes is None and (truths or settings.multilabel):
                parcel.name_columns(classes or list(range(len(y_pred))))
        return self.family.read_batch(settings, y_true, scores, w, classes=classes, t=t)

    @contextmanager
    def quoting(self, columns: Columns) -> Iterator[None]:
        """Name a bad row by its values: its place in an engine's batch would tell nothing."""
        try:
            yield
        except (TypeError, ValueError) as error:
            if (at := row_of(error)) is None:
                raise
            cells = (f"{x!r}: {quoted(columns[x].take([at]).tolist()[0])}" for x in self.names)
            raise restated(error, f"in the row {{{', '.join(cells)}}}: ") from None


def _truths(y_true: object, settings: Settings) -> set[Label]:
    """The labels that a column of truths holds. A 0/1 matrix holds none."""
    if settings.multilabel:
        true = read_sets(sets_or_matrix(y_true), "y_true", None, Vocabulary(), settings)
    else:
        true = read_column(y_true, "y_true", Vocabulary())
    return true.distinct() - settings.ignore if isinstance(true, Column) else set()


def _checked_names(role: str, given: object, present: Sequence[Hashable]) -> list[Hashable]:
    names = given if type(given) is list and role in _MAY_BE_SEVERAL else [given]
    for name in names:
        _check_column(role, name, present)
    if not names or len(set(names)) < len(names):
        raise ValueError(f"{role} is {brief(names, 20)}: list one or more columns, each once")
    return names


def _check_column(role: str, name: object, present: Sequence[Hashable]) -> None:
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


def _blank(template: LiveState | None, by: list[Hashable], has_units: bool) -> LiveState:
    """A state with the template's settings and none of its counts."""
    template = Accumulator() if template is None else template
    if not isinstance(template, Stream | Grouped):
        raise TypeError(
            "template must be a state with the settings, such as an Accumulator, not "
            + quoted(template)
        )
    grouping: dict[str, Any] = (
        template.settings if isinstance(template, Grouped) else {"template": template}
    )
    each: Stream = grouping["template"]
    if has_units and not each.settings.get("units"):
        if "units" not in inspect.signature(type(each)).parameters:
            raise TypeError(
                f"a {type(each).__name__} takes no unit=: count each model in an accumulator "
                "with unit=, and give the two to compare()"
            )
        each = type(each)(**each.settings | {"units": True})
    if not by:
        if isinstance(template, Grouped):
            raise ValueError("the template is a Grouped: name the column of keys with by=")
        return Inside(each).twin()
    names = list(map(str, by))
    if grouping.get("by") not in (None, names):
        raise ValueError(
            f"by names the columns {brief(names)}, but the template's keys have the parts "
            f"{brief(grouping['by'])}: give those, in that order"
        )
    return Grouped(each, by=names, max_groups=grouping.get("max_groups", MAX_GROUPS))
