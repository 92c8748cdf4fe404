"""The seam between a family of metrics and all that is shared.

Windows, groups, the ledger, storage and the engines know a family only through the classes
here. docs/architecture.md shows how to add one.

A method named `plan...` checks its input and reserves memory, and changes nothing that a reader can
see. It returns a `Plan` for `commit`, which cannot fail. A store in plain Python plans by computing
its new numbers aside, and returning an `Assign` that swaps them in.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeVar

from streamavg._core.commit import Plan
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.labels import Label
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import Instant
from streamavg._state.names import MetricName
from streamavg._state.snapshot import Snapshot
from streamavg._storage.document import Document, Style, load_settings, write_settings

_Part = TypeVar("_Part")
Stores = Callable[[], Iterable[Any]]  # gives the stores of all the groups


class Store(Protocol):
    """A family's numbers. It knows nothing of time."""

    @property
    def n(self) -> int:
        """The number of samples counted."""

    def plan_one(self, y_true: object, y_pred: object, w: object) -> Plan:
        """Plan to count a sample. `y_pred` is the model's output, in the family's own form."""

    def plan(self, batch: Batch) -> Plan:
        """Plan to count a batch. Its times are not the store's concern."""

    def plan_merge(self, other: Any, /) -> Plan:
        """Plan to add another store of this family, which will not change before the commit."""

    def plan_subtract(self, other: Any, /) -> Plan | None:
        """Plan to undo a merge of `other`, or return None if that cannot be done exactly."""

    def copy(self) -> Self: ...

    def write(self, style: Style) -> Document:
        """The numbers as plain values. Called on a fresh copy, which nobody else holds."""

    def load(self, document: Document, style: Style) -> None:
        """Fill an empty store. Raises ValueError for numbers that no stream could have left."""


class ScalableStore(Store, Protocol):
    """What the general `Fading` window needs too. Factors reach 2**256, so counts are floats."""

    def plan_one(self, y_true: object, y_pred: object, w: object, factor: float = 1.0) -> Plan: ...

    def plan(self, batch: Batch, factors: Floats | None = None) -> Plan:
        """Plan to count a batch, with each row's weight multiplied by its factor."""

    def scaled(self, factor: float) -> Self:
        """A copy with every weight multiplied by `factor`."""


class State(Protocol):
    """A store under a window, or under none. It knows time. Its owner holds the lock."""

    late: int  # samples left out because they were older than the window when they came

    @property
    def store(self) -> Any:
        """The `Store` of what is in the window now. Read it at once, and do not change it."""

    @property
    def now(self) -> Instant | None:
        """A time window's clock, as its `_rounded` gives it."""

    @property
    def expires_at(self) -> int | None:
        """When a time window will have dropped all that it holds, or faded it out of averages."""

    def update(self, y_true: object, y_pred: object, w: object, t: object) -> None:
        """Commit `plan_one`, or do the same more quickly."""

    def plan_one(self, y_true: object, y_pred: object, w: object, t: object) -> Plan: ...

    def plan(self, batch: Batch) -> Plan: ...

    def plan_merge(self, other: Any, /) -> Plan:
        """Plan to add a state with the same settings, which will not change before the commit."""

    def advance(self, now: Instant) -> None:
        """Move a time window's clock, in one step. It never moves back."""

    def copy(self) -> Self: ...

    def write(self, style: Style) -> Document: ...

    def load(self, document: Document, style: Style) -> None: ...


class Read(NamedTuple):
    """A metric that is wanted of many cells."""

    name: MetricName
    pos_label: Label  # of a "_binary" name. A cell may lack it.
    zero_division: float


class Cells(Protocol):
    """A family's counts by cell, with one vocabulary. It knows nothing of keys, time or folds.

    Cells are numbered from 0, and each is empty until it is counted in. Nothing is ever taken out:
    the owner drops or adds up cells by merging them into a new store under a mapping. What is
    refused, and how a label is spelled, is decided for all the cells together, as by one `Store`.
    """

    def plan_one(self, cell: int, y_true: object, y_pred: object, w: object) -> Plan:
        """Plan to count a sample."""

    def plan(self, batch: Batch, cells: Ints) -> Plan:
        """Plan to count each row of a batch in its cell."""

    def plan_merge(self, other: Self, mapping: Ints) -> Plan:
        """Plan to add the other's cell i to the cell `mapping[i]`, or nowhere for -1.

        The other's cells past the end of `mapping` are left out. It will not change meanwhile.
        """

    def plan_store(self, store: Store, cell: int) -> Plan:
        """Plan to add one of the family's plain stores to a cell."""

    def sizes(self, cells: Ints) -> Ints:
        """The number of samples in each of these cells."""

    def store(self, cells: Ints) -> Store:
        """A new plain store with the sum of these cells, in time that grows only with them."""

    def values(
        self, reads: Sequence[Read], cells: Ints, columns: frozenset[Label]
    ) -> list[Floats | None]:
        """For each read, its value in each of these cells, as the cell's snapshot would give it.

        None leaves a read to the snapshots, as must be done where one of them would refuse it.
        """

    def write(self, count: int, style: Style) -> Document:
        """The first `count` cells, by column. Equal counts give equal documents."""

    def load(self, document: Document, count: int, style: Style) -> None:
        """Fill an empty store. Raises ValueError for numbers that no stream could have left."""


class FormCheck(Protocol):
    """Refuses what one store would take, but after which it could not be pooled with the others.

    It may pass what a store refuses. For half a sample, the other half is None.
    """

    def is_safe(self, y_true: object, y_pred: object) -> bool:
        """Whether it is clear that a sample, which may be a bad one, needs no check."""

    def check_sample(self, y_true: object, y_pred: object, held: Stores) -> None: ...

    def check_batch(self, batch: Batch, held: Stores) -> None: ...

    def check_merge(self, coming: Stores, held: Stores) -> None: ...


class Family(Protocol):
    """A kind of metrics: how its input is read, and what counts it.

    A family subclasses this, and keeps the methods that have a body where they suit it.
    """

    kind: str  # its name in stored documents
    predicts_labels: bool = False  # whether y_pred holds labels, in the form that y_true does
    outputs: int = 1  # how many arguments of `update` hold the models' outputs
    takes_repeats: bool = False  # whether an engine may hand it distinct rows with `Batch.repeats`

    def read_sample(self, *args: Any, **kwargs: Any) -> tuple[object, object, object, object]:
        """The arguments of the family's `update`, as (y_true, y_pred, w, t)."""

    def read_batch(self, settings: Any, /, *args: Any, **kwargs: Any) -> Batch:
        """The arguments of the family's `update_many`, checked."""

    def read_columns(self, settings: Any, columns: Mapping[str, object]) -> Batch:
        """An engine's columns by role: y_true and y_pred, and w and t if they were named.

        Where the user listed several columns as y_pred, it is a dict of them by name.
        """
        if isinstance(columns["y_pred"], dict):
            raise TypeError(
                "y_pred must be the name of one column, not a list. Several need "
                "template=ScoreAccumulator(), or template=Comparison() for two models"
            )
        rows = columns["y_true"], columns["y_pred"], columns.get("w")
        return self.read_batch(settings, *rows, t=columns.get("t"))

    def new_store(self, settings: Any) -> Store: ...

    def as_part(self, part: _Part) -> _Part:
        """Mark a new store as one of several, where only their sum can tell what is plausible."""
        return part

    def new_state(self, settings: Any) -> State:
        """An empty state. `general_state` gives one, under any window but `Last`."""

    def new_cells(self, settings: Any) -> Cells:
        """An empty store with many cells, for groups and folds. The settings have no window."""

    def count_classes(self, cells: Any) -> int:
        """A bound on the classes in all the cells, where `max_classes` limits each group."""
        return 0

    def snapshot(self, store: Any, columns: frozenset[Label]) -> Snapshot:
        """A frozen copy of a store, with the family's metrics. `columns` are a `Batch`'s."""

    def classes(self, store: Any) -> list[Label]:
        """The labels that a store holds. A family that has a quicker way overrides this."""
        snapshot: Any = self.snapshot(store, frozenset())
        return list(snapshot.classes)

    def total_weight(self, store: Any) -> float:
        """The weight that a store holds. A family that has a quicker way overrides this."""
        snapshot: Any = self.snapshot(store, frozenset())
        return float(snapshot.total_weight)

    def new_form_check(self, settings: Any, truth: Label = None) -> FormCheck | None:
        """None if any two stores with these settings can be pooled. `truth` is sure to come."""
        return None

    def write_settings(self, settings: Any, style: Style) -> Document:
        return write_settings(settings, style)

    def load_settings(self, document: Document, style: Style) -> Settings:
        return load_settings(document, style)

    # What a `LabelJoiner` needs, to refuse a bad half when it is given

    def check_truth(self, store: Any, y_true: object, w: object) -> None:
        raise TypeError("a joiner counts in an Accumulator or a ScoreAccumulator, or their groups")

    def check_prediction(self, store: Any, y_pred: object) -> None:
        self.check_truth(store, None, 1)

    # What a `Grouped` offers for some families only

    def read_scores(self, settings: Any, /, *args: Any, **kwargs: Any) -> Batch:
        raise TypeError("update_scores needs an Accumulator as the template: use update_many")

    def report_groups(
        self, groups: Mapping[Label, Any], zero_division: float, pos_label: Label
    ) -> Any:
        raise TypeError("this template has no report of groups: read each group's snapshot")

    def tasks(self, groups: Iterable[tuple[Label, Any]], pos_label: Label) -> Any:
        raise TypeError("tasks needs an Accumulator as the template: read each group's snapshot")
