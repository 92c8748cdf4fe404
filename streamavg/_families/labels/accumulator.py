"""The accumulator."""

from collections.abc import Iterable
from typing import Any, Literal

from streamavg._display.text import counted
from streamavg._families.labels.bulk import preaggregate
from streamavg._families.labels.counts import Counts
from streamavg._families.labels.family import Confusion
from streamavg._families.labels.fast_path import FastPath
from streamavg._families.labels.reads import Reads
from streamavg._families.labels.states import ConfusionStore
from streamavg._families.labels.view import CountsView
from streamavg._inputs.batch import Batch, read_batch
from streamavg._inputs.columns import is_short_arrow
from streamavg._inputs.decisions import read_scores
from streamavg._inputs.labels import Label
from streamavg._inputs.settings import MAX_CLASSES, Settings, read_settings
from streamavg._inputs.windows import Window
from streamavg._state.stream import Stream


class Accumulator(FastPath, Reads, Stream):
    """Counts each class's true positives, false positives and false negatives, as they come.

    A call that raises changes nothing, and any number of threads may share one accumulator.

    Args:
        classes: A closed set of labels, in display order. By default classes appear as they come.
        ignore: A label, or a list or set of them. A sample with such a truth is not counted.
        multilabel: Each sample is a set of labels.
        confusion: Keep the weight of each pair of classes, for the confusion matrix.
        window: `Last(n)`, `Within(period)` or `Fading(half_life)`. By default, everything.
        max_classes: More classes than this are refused, as likely a column of ids.
        unknown: With "abstain", a prediction outside `classes` counts as no prediction. A truth
            outside them is always refused.

    >>> acc = Accumulator()
    >>> acc.update("cat", "dog")
    >>> acc.update_many(["cat", "dog", "dog"], ["cat", "dog", "dog"])
    >>> acc.f1("micro"), acc.recall(None)
    (0.75, {'cat': 0.5, 'dog': 1.0})
    """

    _family = Confusion()
    _kind = _family.kind

    def __init__(
        self,
        classes: Iterable[Label] | None = None,
        *,
        ignore: Any = None,
        multilabel: bool = False,
        confusion: bool = True,
        window: Window | None = None,
        max_classes: int = MAX_CLASSES,
        unknown: Literal["refuse", "abstain"] = "refuse",
    ) -> None:
        self._start(
            read_settings(classes, ignore, multilabel, confusion, window, max_classes, unknown)
        )

    # Counting. `update` and `update_many` are compiled: see FastPath.

    def _update_many(
        self, y_true: Any, y_pred: Any, w: Any, t: Any, flatten: bool, unit: object
    ) -> None:
        is_flat = flatten is False and unit is None and not self._settings.multilabel
        if is_flat and is_short_arrow(y_true) and is_short_arrow(y_pred):
            FastPath.update_many(self, y_true.to_pylist(), y_pred.to_pylist(), w, t=t)
        else:
            self._count(read_batch(self._settings, y_true, y_pred, w, t, flatten))

    def update_scores(
        self,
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

        Args:
            y_true: The true labels, as in `update_many`.
            scores: Probabilities or logits, of shape (n, K), where the first maximum of each row
                wins. With `threshold`, of shape (n,) for two classes, or (n, K) in multilabel.
            w, t: Weights and times, as in `update_many`.
            classes: The label of each column. By default a frame's column names, else the declared
                classes, else 0…K-1. For shape (n,) it is (negative, positive), by default (0, 1).
            threshold: A score at or above this is positive. In multilabel it may also be a list
                with one for each column, or a `{label: threshold}` dict.
            axis: The axis of the classes in scores of any shape, such as 1 for (N, K, H, W) or -1
                for (B, T, K). `y_true` has the other axes, and each of its elements is a sample.

        >>> acc = Accumulator()
        >>> acc.update_scores(["cat", "dog"], [[0.9, 0.1], [0.6, 0.4]], classes=["cat", "dog"])
        >>> acc.accuracy()
        0.5
        """
        self._count(read_scores(self._settings, y_true, scores, w, classes, threshold, t, axis))

    def _count(self, batch: Batch, keys: Any = None) -> None:
        batch.summary = preaggregate(batch, self._settings)  # here, so that threads need not wait
        super()._count(batch)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1) -> None:
        """Undo an `update`, exactly. A window drops samples itself, and refuses this.

        Args:
            y_true, y_pred, w: Those of the earlier update. A sample that cannot have been counted
                is refused.
        """
        self._settings.check_revertible()
        with self._lock.writing():
            self._store.revert(y_true, y_pred, w)

    # Reading

    @property
    def total_weight(self) -> float:
        """The sum of the samples' weights."""
        with self._lock.reading():
            weight: float = self._store.total_weight()
            return weight

    @property
    def abstained(self) -> int:
        """The number of samples with no prediction."""
        with self._lock.reading():
            return int(self._store.abstained)

    def counts(self) -> Counts:
        """Return an immutable `Counts` snapshot, which has the same metrics."""
        return Counts._of(self._view(cells=True))

    def _view(self, cells: bool = False) -> CountsView:
        with self._lock.reading():
            store, columns = self._store.snapshot(cells), self._columns
        return CountsView(store, columns)

    def __repr__(self) -> str:
        view = self._view()
        n, classes = view.require_samples("repr").n, len(view.members.labels)
        size = f"{counted(n, 'sample')}, {counted(classes, 'class')}"
        return f"<Accumulator({', '.join(self._settings.changed())}): {size}>"

    # Storing

    def _stored_columns(self) -> frozenset[Label]:
        if self._columns and self._settings.window is None:  # those that occur say nothing new
            return self._columns.difference(self._store.classes())
        return self._columns

    def _reduce_quickly(self) -> tuple[Any, ...] | None:
        if type(self) is not Accumulator or self._settings.window is not None:
            return None
        store = self._store.snapshot()
        totals, counts, _ = store.words()
        grid = store.grid()  # which is far smaller than a list of its cells
        keys, _, cells = (store if grid is None else store.snapshot(with_cells=False)).cell_arrays()
        samples = store.n, store.abstained, store.weighted
        arrays = store.classes(), samples, totals, counts, keys, cells, None, grid
        return _from_arrays, (self._settings, self._columns, arrays)


def _from_arrays(settings: Settings, columns: frozenset[Label], arrays: Any) -> Accumulator:
    store, result = ConfusionStore(settings), Accumulator()
    store.restore(*arrays)
    result._start(settings, store, columns)
    return result
