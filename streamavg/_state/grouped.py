"""One state for each key, on a shared clock."""

from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView
from datetime import datetime, timedelta
from typing import Any, Self, cast

from streamavg._core.commit import Plan
from streamavg._display.text import counted
from streamavg._families.labels.accumulator import Accumulator
from streamavg._inputs.batch import Batch, for_each_sample
from streamavg._inputs.keys import Keys, read_key, read_keys
from streamavg._inputs.labels import Label, in_order, plain
from streamavg._inputs.windows import positive_int
from streamavg._state.groups import Groups
from streamavg._state.mergeable import class_of
from streamavg._state.names import group_rows
from streamavg._state.periods import periods
from streamavg._state.stream import LiveState, Stream
from streamavg._storage.document import Document, Style, field, load_instant, require

MAX_GROUPS = 1_000_000


class Grouped(LiveState, Mapping[Label, Any]):
    """A read-only mapping from a key, such as a country or a fold, to that group's snapshot.

    All the groups share one clock. A group is listed while it has samples.

    Args:
        template: An accumulator whose settings every group takes. Its counts are not used.
        max_groups: More groups than this are refused, as likely a column of ids.

    >>> by_country = Grouped()
    >>> by_country.update_many(["fr", "de", "fr"], [1, 1, 0], [1, 0, 0])
    >>> {key: counts.accuracy() for key, counts in by_country.items()}
    {'de': 0.0, 'fr': 1.0}
    """

    _kind = "grouped"
    _state: Groups

    def __init__(self, template: Stream | None = None, *, max_groups: int = MAX_GROUPS) -> None:
        template = Accumulator() if template is None else template
        if not isinstance(template, Stream):
            raise TypeError(
                "template must be an Accumulator, a ScoreAccumulator or a Comparison with the "
                f"settings, not {template!r}"
            )
        self._family, self._max_groups = template._family, positive_int(max_groups, "max_groups")
        self._start(template._settings)

    def _new_state(self) -> Groups:
        return Groups(self._family, self._settings, self._max_groups)

    def _twin(self, state: Any = None, columns: frozenset[Label] = frozenset()) -> Self:
        result = type(self).__new__(type(self))
        result._family, result._max_groups = self._family, self._max_groups
        result._start(self._settings, state, columns)
        return result

    # Counting

    def update(self, key: Label, *args: Any, **kwargs: Any) -> None:
        """Count one sample in a group.

        Args:
            key: The group: any hashable value.
            *args, **kwargs: Those of the template's `update`, such as `y_true, y_pred, w, t=`.

        >>> by_model = Grouped()
        >>> by_model.update("v2", "cat", "cat")
        >>> by_model["v2"].n
        1
        """
        if type(key) is not str and type(key) is not int:
            key = read_key(key)
        if not kwargs and len(args) == 2 and self._family.outputs == 1:  # the usual call
            y_true, y_pred = args
            w, t = 1, None
        else:
            y_true, y_pred, w, t = self._family.read_sample(*args, **kwargs)
        if self._guard is not None:
            return self._update(key, y_true, y_pred, w, t)
        with self._lock.writing():  # the same, without the cost of a call
            self._state.update(key, y_true, y_pred, w, t)

    def update_many(self, keys: Any, *args: Any, **kwargs: Any) -> None:
        """Count a batch, in all of its groups or in none.

        Args:
            keys: One key for all the rows, or a column with one for each. A tuple is read as a
                column, so give a tuple key for each row: `[key] * n`. In a flattened batch, a
                row's key goes to all its elements, unless `keys` has the shape of `y_true`.
            *args, **kwargs: Those of the template's `update_many`.
        """
        self._count(self._family.read_batch(self._settings, *args, **kwargs), keys)

    def update_scores(
        self,
        keys: Any,
        y_true: Any,
        scores: Any,
        w: Any = None,
        *,
        classes: Iterable[Label] | None = None,
        threshold: Any = None,
        t: Any = None,
        axis: int | None = None,
    ) -> None:
        """Count the decisions that a batch of scores gives.

        `keys` is as in `update_many`, and the rest as in `Accumulator.update_scores`.
        """
        batch = self._family.read_scores(
            self._settings, y_true, scores, w, classes, threshold, t, axis
        )
        self._count(batch, keys)

    def _count(self, batch: Batch, keys: Any = None) -> None:
        super()._count(batch, for_each_sample(batch, keys, "keys", read_keys, Keys.take))

    def _plan(self, batch: Batch, keys: Any) -> Plan:
        return self._state.plan(keys, batch)

    def _plan_one(self, key: Label, y_true: Any, y_pred: Any, w: Any, t: Any) -> Plan:
        return self._state.plan_one(key, y_true, y_pred, w, t)

    # Reading

    def _samples(self) -> int:
        with self._lock.reading():
            return sum(self._state.state(key).store.n for key in self._state.live())

    def _stores(self) -> Iterable[Any]:
        return self._state.stores()

    def _snapshot(self, key: Label) -> Any:
        return self._family.snapshot(self._state.state(key).store, self._columns)

    def _snapshots(self) -> dict[Label, Any]:
        with self._lock.reading():
            return {key: self._snapshot(key) for key in self}

    def __getitem__(self, key: Label) -> Any:
        with self._lock.reading():
            if key not in self:
                raise KeyError(key)
            return self._snapshot(plain(key))

    def __contains__(self, key: object) -> bool:
        with self._lock.reading():
            return plain(key) in self._state.live()

    def __iter__(self) -> Iterator[Label]:
        with self._lock.reading():
            return iter(in_order([group.key for group in self._state.live().values()]))

    def __len__(self) -> int:
        with self._lock.reading():
            return len(self._state.live())

    def items(self) -> ItemsView[Label, Any]:
        """Return every key with its group's snapshot, all taken at one moment."""
        return self._snapshots().items()

    def values(self) -> ValuesView[Any]:
        """Return every group's snapshot, all taken at one moment."""
        return self._snapshots().values()

    def total(self) -> Any:
        """Return one snapshot of all the groups' samples together."""
        return self._total_of(None)

    def _total_of(self, snapshots: dict[Label, Any] | None) -> Any:
        """`total`, for a caller that may have every group's snapshot already."""
        if self._settings.window_type == "fading" and self._settings.timed:
            with self._lock.reading():  # what has faded depends on the newest sample of any group
                return self._family.snapshot(self._state.merged().store, self._columns)
        return self._pooled(list((snapshots or self).values()))

    def periods(self, key: Label = None, *, every: timedelta | None = None) -> dict[datetime, Any]:
        """Return `{start: snapshot}` for each period of a `Within` window, oldest first.

        Args:
            key: The group. By default, all the groups together.
            every: As in the template's `periods`.
        """
        with self._lock.reading():
            if key is not None and key not in self:
                raise KeyError(key)
            states = map(self._state.state, self if key is None else [plain(key)])
            return periods(self._family, self._settings, states, self._columns, every)

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments: `Grouped(**x.settings)` is an empty twin."""
        template = class_of(self._family.kind)(**self._settings.arguments())
        return {"template": template, "max_groups": self._max_groups}

    def _pooled(self, snapshots: list[Any]) -> Any:
        if not snapshots:
            return self._family.snapshot(self._family.new_store(self._settings), frozenset())
        return snapshots[0]._pool(snapshots)

    def rows(
        self,
        names: str | Iterable[str] | None = None,
        *,
        pos_label: Label = None,
        zero_division: float = 0.0,
    ) -> list[dict[str, Any]]:
        """Return one dict for each group: its key, under "group", and its metrics.

        Args:
            names, pos_label, zero_division: As in the template's `metrics`.

        >>> by_country = Grouped()
        >>> by_country.update_many(["fr", "de", "fr"], [1, 1, 0], [1, 0, 0])
        >>> by_country.rows(["accuracy"])
        [{'group': 'de', 'accuracy': 0.0}, {'group': 'fr', 'accuracy': 1.0}]
        """
        groups = self._snapshots()
        total = self._pooled(list(groups.values()))
        return group_rows(groups, total, names, pos_label, zero_division)

    def report(self, *, zero_division: float = 0.0, pos_label: Label = None) -> Any:
        """Return a `GroupReport`, which prints a row for each group, worst first.

        Groups of labels are ranked by macro-F1, and groups of scores by ROC AUC.

        Args:
            zero_division: The value of 0 / 0: 0.0, 1.0, or NaN to leave it out of averages.
            pos_label: Show this class's precision, recall, F1 and support in each group instead.
        """
        return self._family.report_groups(self._snapshots(), zero_division, pos_label)

    def tasks(self, pos_label: Label) -> Any:
        """Return a `Counts` with one binary task for each group, named by its key.

        Its macro average weighs every group alike, and its micro average pools them.

        Args:
            pos_label: The class that is scored against the rest.
        """
        return self._family.tasks(self.items(), pos_label)

    def __repr__(self) -> str:
        return f"<Grouped({', '.join(self._settings.changed())}): {counted(len(self), 'group')}>"

    # Merging and storing

    def _check_like(self, other: Self) -> None:
        if self._family.kind != other._family.kind:
            names = [class_of(grouped._family.kind).__name__ for grouped in (self, other)]
            raise ValueError(f"cannot merge groups of {' with '.join(names)}: use one template")
        super()._check_like(other)
        if self._max_groups != other._max_groups:
            raise ValueError(
                f"cannot merge max_groups={self._max_groups} with max_groups={other._max_groups}: "
                "count every part with the same max_groups"
            )

    def _write(self, style: Style) -> Document:
        frozen, kind = self.copy(), self._family.kind
        groups, now = list(frozen._state.live().values()), frozen._state.now
        groups = [groups[i] for i in style.order([group.key for group in groups])]
        return ({} if kind == Accumulator._kind else {"template": style.kind(kind)}) | {
            "settings": self._family.write_settings(self._settings, style),
            "max_groups": self._max_groups,
            "columns": style.written(frozen._columns),
            "now": None if now is None else list(self._settings.time_window._rounded(now)),
            "keys": [style.write(group.key) for group in groups],
            "states": [group.state.write(style) for group in groups],
        }

    def _load(self, document: Document, style: Style) -> None:
        template = class_of(document.get("template", Accumulator._kind))
        if not issubclass(template, Stream):
            raise ValueError(f"the template {document['template']!r} is unknown")
        self._family = cast(Any, template)._family
        self._max_groups = positive_int(field(document, "max_groups", int), "max_groups")
        self._start(self._family.load_settings(document, style))
        keys, parts = style.labels(document, "keys"), field(document, "states", list)
        self._state.now = now = load_instant(document, "now")
        require(len(keys) == len(parts) <= self._max_groups, "the keys do not match the states")
        require(self._settings.timed or now is None, "there is a clock but no time window")
        shared = now and self._settings.time_window._rounded(now)
        for key, part in zip(keys, parts, strict=True):
            require(type(part) is dict, "a group is not a state")
            state = self._family.new_state(self._settings)
            state.load(part, style)
            require(state.now == shared, "a group has its own clock")
            require(state.store.n, "a group is empty")
            self._state.add(key, state)
        self._finish_loading(document, style)
