"""The accumulator."""

from collections.abc import Iterable
from typing import Any, Self

from streamavg import _states
from streamavg._batch import Batch, joined, read_batch
from streamavg._buckets import Buckets
from streamavg._bulk import shorten
from streamavg._columns import is_short_arrow
from streamavg._core import Front
from streamavg._counts import Counts
from streamavg._document import Document, Style, field, load_settings, require, write_settings
from streamavg._formulas import Ratio, read_zero_division
from streamavg._labels import Label
from streamavg._mergeable import Mergeable
from streamavg._reads import Average, Labels, Reads
from streamavg._scores import read_scores
from streamavg._settings import MAX_CLASSES, Settings, read_settings
from streamavg._sheet import Sheet, Totals, pools_exactly
from streamavg._state_codec import load_state, write_state
from streamavg._states import State
from streamavg._text import counted
from streamavg._windows import Window


class Accumulator(Front, Reads, Mergeable):
    """Counts each class's true positives, false positives and false negatives, as they come.

    A call that raises changes nothing, and any number of threads may share one accumulator.

    Args:
        classes: A closed set of labels, in display order. By default classes appear as they come.
        ignore: A label, or a list or set of them. A sample with such a truth is not counted.
        multilabel: Each sample is a set of labels.
        confusion: Keep the weight of each pair of classes, for the confusion matrix.
        window: `Last(n)`, `Within(period)` or `Fading(half_life)`. By default, everything.
        max_classes: More classes than this are refused, as likely a column of ids.

    >>> acc = Accumulator()
    >>> acc.update("cat", "dog")
    >>> acc.update_many(["cat", "dog", "dog"], ["cat", "dog", "dog"])
    >>> acc.f1("micro"), acc.recall(None)
    (0.75, {'cat': 0.5, 'dog': 1.0})
    """

    _kind = "accumulator"

    def __init__(
        self,
        classes: Iterable[Label] | None = None,
        *,
        ignore: Any = None,
        multilabel: bool = False,
        confusion: bool = True,
        window: Window | None = None,
        max_classes: int = MAX_CLASSES,
    ) -> None:
        settings = read_settings(classes, ignore, multilabel, confusion, window, max_classes)
        self._start(settings, _states.new_state(settings))

    def _start(
        self, settings: Settings, state: State, columns: frozenset[Label] = frozenset()
    ) -> None:
        with self._lock.writing():
            self._settings, self._columns = settings, columns
            self._hold(state, _states.table_of(state))

    # Counting. `update` and `update_many` are compiled: see Front.

    def _update_many(self, y_true: Any, y_pred: Any, w: Any, t: Any) -> None:
        if is_short_arrow(y_true) and is_short_arrow(y_pred) and not self._settings.multilabel:
            Front.update_many(self, y_true.to_pylist(), y_pred.to_pylist(), w, t=t)
        else:
            self._count(read_batch(self._settings, y_true, y_pred, w, t))

    def update_scores(
        self,
        y_true: Any,
        scores: Any,
        w: Any = None,
        *,
        classes: Iterable[Label] | None = None,
        threshold: float | None = None,
        t: Any = None,
    ) -> None:
        """Count a batch of scores: the first maximum of each row, or those from `threshold` up.

        Columns are named by `classes`, else by a frame's columns, else by the declared classes,
        else 0…K-1. For scores of shape (n,), `classes` is (negative, positive), by default (0, 1).
        """
        self._count(read_scores(self._settings, y_true, scores, w, classes, threshold, t))

    def _count(self, batch: Batch) -> None:
        if len(batch):
            short = shorten(batch, self._settings)
            with self._lock.writing():
                commit = _states.plan_update(self._state, batch, short)
                self._columns = joined(self._columns, batch.columns)
                commit()

    def revert(self, y_true: Any, y_pred: Any, w: float = 1) -> None:
        """Undo an `update`, exactly."""
        if self._settings.window is not None:
            raise ValueError(
                f"cannot revert with window={self._settings.window!r}, which drops samples "
                "itself: use one or the other"
            )
        with self._lock.writing():
            self._table.revert(y_true, y_pred, w)

    def advance(self, t: Any) -> None:
        """Move a time window's clock to `t` without a sample. It never moves back."""
        now = _states.clock_time(self._settings, t)
        with self._lock.writing():
            _states.advance(self._state, now)

    def reset(self) -> None:
        """Forget every sample, and keep the settings."""
        self._start(self._settings, _states.new_state(self._settings))

    # Reading

    @property
    def n(self) -> int:
        """The number of samples counted, whatever their weight."""
        with self._lock:
            return self._table.n

    @property
    def total_weight(self) -> float:
        """The samples' weight."""
        with self._lock:
            return self._table.total_weight()

    @property
    def abstained(self) -> int:
        """The number of samples with no prediction."""
        with self._lock:
            return self._table.abstained

    @property
    def late(self) -> int:
        """The number of samples left out for being older than a `Within` window when they came."""
        state = self._state
        return state.late if isinstance(state, Buckets) else 0

    def counts(self) -> Counts:
        """An immutable snapshot, with the same reads."""
        return Counts._of(self._sheet(cells=True))

    def _sheet(self, cells: bool = False) -> Sheet:
        with self._lock:
            tally, columns = self._table.snapshot(cells), self._columns
        return Sheet(tally, columns)

    def _totals(self, read: str, multilabel: bool = True) -> Totals:
        if self._settings.multilabel and not multilabel:
            return super()._totals(read, multilabel)
        with self._lock:
            return Totals(*self._table.totals())

    def _other_average(
        self, ratio: Ratio, average: Average, labels: Labels, pos_label: Label, zero_division: float
    ) -> Any:
        """What Front leaves. The reads of a loop take no snapshot, yet give its very floats."""
        fill = read_zero_division(zero_division)
        if labels is None:
            if average == "micro" and pools_exactly(self._table, ratio):
                totals = self._totals("micro")
                return ratio.of_one(totals.pooled(), fill if totals.weight else 0.0)
            elif average == "binary" and isinstance(pos_label, int | str):
                with self._lock:
                    counts = self._table.task(pos_label)
                if counts is not None:
                    return ratio.of_one(counts, fill)
        return Reads._average(self, ratio, average, labels, pos_label, fill)

    def __repr__(self) -> str:
        sheet = self._sheet()
        n, classes = sheet.stream("repr").n, len(sheet.members.labels)
        size = f"{counted(n, 'sample')}, {counted(classes, 'class')}"
        return f"<Accumulator({', '.join(self._settings.changed())}): {size}>"

    # Merging and storing

    def copy(self) -> Self:
        """An independent accumulator with the same settings and counts."""
        result = type(self).__new__(type(self))
        with self._lock:
            result._start(self._settings, self._state.copy(), self._columns)
        return result

    def _absorb(self, other: Self) -> None:
        self._settings.check_same(other._settings)
        self._settings.check_mergeable()
        source = other.copy()  # so that only one lock is held at a time
        with self._lock.writing():
            commit = _states.plan_merge(self._state, source._state)
            self._columns = joined(self._columns, source._columns)
            commit()

    def _write(self, style: Style) -> Document:
        frozen = self.copy()
        columns = frozen._columns
        if columns and self._settings.window is None:  # those that occur say nothing new
            columns = columns.difference(frozen._table.classes())
        return {
            "settings": write_settings(self._settings, style),
            "columns": style.written(columns),
            "state": write_state(frozen._state, style),
        }

    def _load(self, document: Document, style: Style) -> None:
        settings, columns = load_settings(document, style), style.labels(document, "columns")
        require(settings.multilabel or not columns, "only multilabel states have columns")
        state = load_state(field(document, "state", dict), settings, style)
        self._start(settings, state, frozenset(columns))
