"""`Grouped`: one stream's counts by key, on a shared clock."""

from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, ValuesView
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any, Literal, Protocol, Self, TypeVar, cast, overload

import numpy as np

from streamavg._core.commit import Assign, Plan
from streamavg._core.keys import GroupedPath, as_rows
from streamavg._display.report import GroupReport
from streamavg._display.text import counted
from streamavg._families.labels.accumulator import Accumulator
from streamavg._families.labels.counts import Counts
from streamavg._inputs.batch import Batch, for_each_sample
from streamavg._inputs.keys import Keys, read_key, read_keys, spelling
from streamavg._inputs.labels import Label, brief, plain, quoted
from streamavg._inputs.twins import Spellings
from streamavg._inputs.units import Units
from streamavg._inputs.windows import positive_int
from streamavg._insight.worst import WorstGroup, worst
from streamavg._state.group_metrics import group_values
from streamavg._state.groups import Groups
from streamavg._state.mergeable import class_of
from streamavg._state.protocols import Store
from streamavg._state.separate_groups import SeparateGroups
from streamavg._state.snapshot import Snapshot
from streamavg._state.stream import LiveState, Stream, family_called
from streamavg._storage.document import Document, Style, field, optional

MAX_GROUPS = 1_000_000

_S = TypeVar("_S", bound=Snapshot, covariant=True)


class _Template(Protocol[_S]):
    def counts(self) -> _S: ...


class Grouped(GroupedPath, LiveState, Mapping[Label, _S]):
    """A read-only mapping from a key, such as a country or a fold, to that group's snapshot.

    All the groups share one clock. A group is listed while it has samples.

    Args:
        template: An accumulator whose settings every group takes. Its counts are not used.
        by: The names of the key's parts, such as `["country", "device"]`. Keys may then be given
            as a frame, a struct column or a dict of columns, matched by name.
        max_groups: More groups than this are refused, as likely a column of ids.

    >>> by_country = Grouped()
    >>> by_country.update_many(["fr", "de", "fr"], [1, 1, 0], [1, 0, 0])
    >>> {key: counts.accuracy() for key, counts in by_country.items()}
    {'de': 0.0, 'fr': 1.0}
    """

    _kind = "grouped"
    _state: Groups | SeparateGroups

    @overload
    def __init__(
        self: "Grouped[Counts]",
        template: None = None,
        *,
        by: str | Iterable[str] | None = None,
        max_groups: int = MAX_GROUPS,
    ) -> None: ...

    @overload
    def __init__(
        self,
        template: _Template[_S],
        *,
        by: str | Iterable[str] | None = None,
        max_groups: int = MAX_GROUPS,
    ) -> None: ...

    def __init__(
        self,
        template: object = None,
        *,
        by: str | Iterable[str] | None = None,
        max_groups: int = MAX_GROUPS,
    ) -> None:
        template = Accumulator() if template is None else template
        if not isinstance(template, Stream):
            raise TypeError(
                "template must be an Accumulator, a ScoreAccumulator, an EntityAccumulator or a "
                f"Comparison with the settings, not {quoted(template)}"
            )
        self._family, self._max_groups = template._family, positive_int(max_groups, "max_groups")
        self._by = None if by is None else _read_by(by)
        self._start(template._settings)

    def _new_state(self) -> Groups | SeparateGroups:
        kind = Groups if self._settings.window_type in (None, "within") else SeparateGroups
        return kind(self._family, self._settings, self._max_groups)

    def _blank(self) -> Self:
        result = super()._blank()
        result._family, result._max_groups, result._by = self._family, self._max_groups, self._by
        return result

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments: `Grouped(**x.settings)` is an empty twin."""
        template = class_of(self._family.kind, Stream)(**self._settings.arguments())
        by = None if self._by is None else list(self._by)
        return {"template": template, "by": by, "max_groups": self._max_groups}

    # Counting. `update` is compiled: see GroupedPath.

    def _update_group(self, key: Label, args: tuple[object, ...], named: dict[str, object]) -> None:
        unit = named.pop("unit", None)
        key, sample = self._read_key(key), self._family.read_sample(*args, **named)
        if unit is not None:
            self._check_unit(unit)
        with self._lock.writing():
            if (guard := self._guard) is not None:
                guard.check(sample[-1])
            self._state.update(key, *sample, unit)
            if guard is not None:
                guard.accept()

    def _read_key(self, key: object) -> Label:
        is_plain = type(key) in (str, int) and (self._by is None or len(self._by) == 1)
        return key if is_plain else read_key(key, self._by)

    def update_many(
        self, keys: object, *args: object, unit: object = None, **kwargs: object
    ) -> None:
        """Count a batch, in all of its groups or in none.

        Args:
            keys: One key for all the rows, or a column with one for each. A frame gives a key's
                parts. Without `by` a tuple is read as a column, so give a tuple key for each row:
                `[key] * n`. In a flattened batch, a row's key goes to all its elements, unless
                `keys` has the shape of `y_true`.
            *args, unit, **kwargs: Those of the template's `update_many`.
        """
        self._count(self._family.read_batch(self._settings, *args, **kwargs), keys, unit)

    def update_scores(
        self,
        keys: object,
        y_true: object,
        scores: object,
        w: object = None,
        *,
        classes: Iterable[Label] | None = None,
        threshold: object = None,
        t: object = None,
        axis: int | None = None,
        unit: object = None,
    ) -> None:
        """Count the decisions that a batch of scores gives.

        `keys` is as in `update_many`, and the rest as in the template's `update_scores`.
        """
        batch = self._family.read_scores(
            self._settings, y_true, scores, w, classes, threshold, t, axis
        )
        self._count(batch, keys, unit)

    def _read_keys(self, batch: Batch, keys: object) -> Keys:
        def read(values: object, n: int) -> Keys:
            return read_keys(values, n, self._by)

        return for_each_sample(batch, keys, "keys", read, Keys.take)

    def _plan(self, batch: Batch, keys: Keys | None, units: Units | None) -> Plan:
        assert keys is not None
        return self._state.plan(keys, batch, units)

    def _plan_one(
        self, key: Label, y_true: object, y_pred: object, w: object, t: object, unit: object = None
    ) -> Plan:
        self._check_unit(unit)
        return self._state.plan_one(self._read_key(key), y_true, y_pred, w, t, unit)

    # Reading

    def _samples(self) -> int:
        with self._lock.reading():
            return self._state.samples()

    def _stores(self) -> Iterable[Store]:
        return self._state.stores()

    def _sum_of(self, keys: Iterable[Label] | None) -> _S:
        with self._lock.reading():
            return cast(_S, self._marked(self._state.snapshot(keys, self._columns)))

    def _snapshots(self) -> dict[Label, _S]:
        with self._lock.reading():
            snapshots = self._state.snapshots(self._columns)
            return {key: cast(_S, self._marked(counts)) for key, counts in snapshots.items()}

    def _bare_snapshots(self) -> dict[Label, Snapshot]:
        """Without their history, which is most of the cost of one with units."""
        with self._lock.reading():
            keys, _, snapshots = self._state.values([], self._columns)
            return dict(zip(keys, snapshots, strict=True))

    def __getitem__(self, key: Label) -> _S:
        return self._sum_of([plain(key)])

    def __contains__(self, key: object) -> bool:
        with self._lock.reading():
            return plain(key) in self._state

    def __iter__(self) -> Iterator[Label]:
        with self._lock.reading():
            return iter(self._state.keys())

    def __len__(self) -> int:
        with self._lock.reading():
            return len(self._state)

    def items(self) -> ItemsView[Label, _S]:
        """Return every key with its group's snapshot, all taken at one moment."""
        return self._snapshots().items()

    def values(self) -> ValuesView[_S]:
        """Return every group's snapshot, all taken at one moment."""
        return self._snapshots().values()

    def total(self) -> _S:
        """Return one snapshot of all the groups' samples together."""
        return self._sum_of(None)

    def periods(self, key: Label = None, *, every: timedelta | None = None) -> dict[datetime, _S]:
        """Return `{start: snapshot}` for each period of a `Within` window, oldest first.

        Args:
            key: The group. By default, all the groups together.
            every: As in the template's `periods`.
        """
        with self._lock.reading():
            periods = self._state.periods(plain(key), self._columns, every)
            return {start: cast(_S, self._marked(counts)) for start, counts in periods.items()}

    def _values(
        self, names: str | Iterable[str] | None, pos_label: Label, zero_division: float | None
    ) -> tuple[list[Label], dict[str, list[float]]]:
        with self._lock.reading():
            return group_values(self._state, self._columns, names, pos_label, zero_division)

    def rows(
        self,
        names: str | Iterable[str] | None = None,
        *,
        pos_label: Label = None,
        zero_division: float | None = None,
    ) -> list[dict[str, Any]]:
        """Return a dict for each group: its key, under "group", its metrics, and the parts of `by`.

        Args:
            names, pos_label: As in the template's `metrics`.
            zero_division: The value of 0 / 0. By default NaN in a "_binary" name, and else 0.0.

        >>> by_country = Grouped()
        >>> by_country.update_many(["fr", "de", "fr"], [1, 1, 0], [1, 0, 0])
        >>> by_country.rows(["accuracy"])
        [{'group': 'de', 'accuracy': 0.0}, {'group': 'fr', 'accuracy': 1.0}]
        """
        keys, values = self._values(names, pos_label, zero_division)
        columns: dict[str, list[Label]] = {"group": keys, **values}
        for i, name in enumerate(by := self._by or ()):
            part = list(map(itemgetter(i), keys)) if len(by) > 1 else list(map(_sole_part, keys))
            if by != ("group",):
                columns[f"{name} (key)" if name in columns else name] = part
        return as_rows(list(columns), list(columns.values()))

    def mean(
        self, name: str, *, weights: Literal["equal", "samples"] = "equal", pos_label: Label = None
    ) -> float:
        """Return a metric's mean over the groups in which it has a value, or NaN if there is none.

        By user, "roc_auc_binary" gives grouped AUC. By image, "f1_binary" gives per-image Dice.

        Args:
            name, pos_label: As in the template's `metrics`.
            weights: "samples" weighs each group by its `total_weight`.

        >>> by_image = Grouped()
        >>> by_image.update_many(["a", "a", "b", "c"], [1, 1, 1, 0], [1, 0, 1, 0])
        >>> round(by_image.mean("f1_binary"), 4)  # c has no value
        0.8333
        """
        if weights not in ("equal", "samples"):
            raise ValueError(f'weights must be "equal" or "samples", not {quoted(weights)}')
        _, columns = self._values([name, "total_weight"], pos_label, None)
        values, sizes = np.array(columns[name]), np.array(columns["total_weight"])
        kept = ~np.isnan(values) & (sizes > 0)
        if not kept.any():
            return float("nan")
        return float(np.average(values[kept], weights=None if weights == "equal" else sizes[kept]))

    def worst(self, name: str, *, level: float = 0.95, pos_label: Label = None) -> list[WorstGroup]:
        """Return the groups that are really worse than all the others together, the worst first.

        Each is a dict of "group", "n", "value", "rest" (the value of all the others) and "p_value".

        Args:
            name, pos_label: As in the template's `interval`, whose needs this has too.
            level: On average, at most a share of 1 - `level` of the entries are false.
        """
        frozen = self.copy()
        rows = frozen.rows(["n", name], pos_label=pos_label)
        return worst(rows, frozen._sum_of, name, level, pos_label)

    def report(self, *, zero_division: float | None = None, pos_label: Label = None) -> GroupReport:
        """Return a `GroupReport`, which prints a row for each group, the lowest first.

        Groups of labels are ranked by macro-F1, and groups of scores by ROC AUC. Small groups can
        be low by chance: `worst` lists those that are really worse.

        Args:
            zero_division: The value of 0 / 0. By default NaN with `pos_label`, and else 0.0.
            pos_label: Show this class's precision, recall, F1 and support in each group instead.
        """
        if zero_division is None:
            zero_division = 0.0 if pos_label is None else float("nan")
        report = self._family.report_groups(self._bare_snapshots(), zero_division, pos_label)
        return cast(GroupReport, report)

    def tasks(self, pos_label: Label) -> Counts:
        """Return a `Counts` with one binary task for each group, named by its key.

        Its macro average weighs alike every group in which the class is true or predicted, and its
        micro average pools them.

        Args:
            pos_label: The class that is scored against the rest.
        """
        return cast(Counts, self._family.tasks(self._bare_snapshots().items(), pos_label))

    def regroup(self, by: str | Iterable[str] | Callable[[Label], Label]) -> Self:
        """Return a new `Grouped`: just what counting by a coarser key would have given.

        Args:
            by: Some of the names in `by`, or a function from a key to its new key, where None
                drops the group.

        >>> groups = Grouped(by=["country", "device"])
        >>> groups.update_many([("fr", "ios"), ("fr", "web")], [1, 1], [1, 0])
        >>> groups.regroup("country")["fr"].accuracy()
        0.5
        """
        self._settings.check_mergeable()
        names = None if callable(by) else _read_by(by)
        new_key = by if callable(by) else self._part_of_key(names or ())

        def new_keys(keys: list[Label]) -> list[Label]:
            return _one_spelling([plain(new_key(key)) for key in keys])

        with self._lock.reading():
            result = self._twin(self._state.regrouped(new_keys))
        result._by = names
        return result

    def _part_of_key(self, names: tuple[str, ...]) -> Callable[[Label], Label]:
        own = self._by or ()
        if unknown := [name for name in names if name not in own]:
            raise ValueError(
                f"the keys have no part called {brief(unknown)}: choose from {brief(own)}"
                if own
                else "the keys' parts have no names: give a function from a key to its new key"
            )
        return itemgetter(*map(own.index, names)) if len(own) > 1 else _sole_part

    def __repr__(self) -> str:
        options = self._settings.changed() + ([f"by={list(self._by)}"] if self._by else [])
        return f"<Grouped({', '.join(options)}): {counted(len(self), 'group')}>"

    # Merging and storing

    def _check_like(self, other: Self) -> None:
        if self._family.kind != other._family.kind:
            names = [class_of(each._family.kind, Stream).__name__ for each in (self, other)]
            raise ValueError(f"cannot merge groups of {' with '.join(names)}: use one template")
        super()._check_like(other)
        if self._max_groups != other._max_groups:
            raise ValueError(
                f"cannot merge max_groups={self._max_groups} with max_groups={other._max_groups}: "
                "count every part with the same max_groups"
            )
        if self._by and other._by and self._by != other._by:
            raise ValueError(
                f"cannot merge by={list(self._by)} with by={list(other._by)}: "
                "count every part with the same by, or regroup them to it"
            )

    def _plan_absorb(self, source: Self) -> list[Plan]:
        """Keys without names take the other side's."""
        by = self._by or source._by
        for side in (self, source):
            if side._by != by:
                read_keys(list(side), len(side), by)  # for its refusals
        return [*super()._plan_absorb(source), Assign(self, "_by", by)]

    def _write(self, style: Style) -> Document:
        with self._lock.reading():
            document = {
                "template": self._family.kind,
                "settings": self._family.write_settings(self._settings, style),
                "max_groups": self._max_groups,
                "by": None if self._by is None or style.is_comparing else list(self._by),
            }
            return document | self._write_marks(style) | self._state.write(style)

    def _load(self, document: Document, style: Style) -> None:
        self._family = family_called(field(document, "template", str))
        self._max_groups = positive_int(field(document, "max_groups", int), "max_groups")
        by = optional(document, "by", list)
        self._by = None if by is None else _read_by(by)
        self._start(self._family.load_settings(document, style))
        self._state.load(document, style)
        if self._by:
            read_keys(list(self), len(self), self._by)  # for its refusals
        self._finish_loading(document, style)


def template_of(state: LiveState) -> Stream:
    """The state itself or, for a `Grouped`, an empty one with its groups' settings."""
    return cast(Stream, state.settings["template"] if isinstance(state, Grouped) else state)


def sum_of(groups: Grouped[_S], keys: Iterable[Label] | None) -> _S:
    """One snapshot of these groups' samples together, or of all."""
    return groups._sum_of(keys)


def metric_columns(
    groups: Grouped[_S], names: Iterable[str], pos_label: Label
) -> dict[str, list[float]]:
    """The metrics of `rows`, with a list for each name in place of a dict for each group."""
    return groups._values(names, pos_label, None)[1]


def _sole_part(key: Label) -> Label:
    """The part of a key that has one. A list of one column gives tuples of one."""
    return key[0] if type(key) is tuple and len(key) == 1 else key


def _one_spelling(keys: list[Label]) -> list[Label]:
    """New keys as counting would spell them. One key in two types is refused."""
    names: dict[Label, Label] = {None: None}
    for key in keys:
        names[key] = spelling(names[key], key) if key in names else key
    spellings = Spellings()
    for key in names.values():
        spellings.check(key, "groups")
        spellings.add(key)
    return [names[key] for key in keys]


def _read_by(by: str | Iterable[str]) -> tuple[str, ...]:
    names = tuple(by) if isinstance(by, Iterable) and not isinstance(by, str) else (by,)
    if isinstance(by, set | frozenset) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"by must be a name, or a list of names in order, not {quoted(by)}")
    if not names or len(set(names)) < len(names):
        raise ValueError(f"by needs one name for each part of the key, not {quoted(names)}")
    return tuple(map(str, names))
