"""The accumulator."""

from collections.abc import Iterable
from typing import Any, Literal, cast

from streamavg._display.text import counted
from streamavg._families.labels.bulk import can_defer, preaggregate
from streamavg._families.labels.counts import Counts
from streamavg._families.labels.family import Confusion
from streamavg._families.labels.fast_path import FastPath
from streamavg._families.labels.reads import Reads
from streamavg._families.labels.states import PlainState
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import check_length
from streamavg._inputs.batch import Batch, read_batch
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
        background: A label such as "no_relation", or a list of them. It is counted, so its mistakes
            cost the other classes, but macro, micro and weighted averages leave it out.
        units: Keep the counts in 32 folds, by the `unit` of each sample, so that `interval` and
            `compare` work for every metric. It takes no window but `Within`.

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
        ignore: object = None,
        multilabel: bool = False,
        confusion: bool = True,
        window: Window | None = None,
        max_classes: int = MAX_CLASSES,
        unknown: Literal["refuse", "abstain"] = "refuse",
        background: object = None,
        units: bool = False,
    ) -> None:
        self._start(
            read_settings(
                classes,
                ignore,
                multilabel,
                confusion,
                window,
                max_classes,
                unknown,
                background=background,
                units=units,
            )
        )

    # Counting. The public calls are compiled, and come here with what they leave: see FastPath.

    def _update_many(
        self, y_true: object, y_pred: object, w: object, t: object, flatten: bool, unit: object
    ) -> None:
        if flatten is False and unit is None and can_defer(w, self._settings):
            batch = read_batch(self._settings, y_true, y_pred, None, t)
            check_length("w", len(w), len(batch))
            batch.given_weights = w
            self._count(batch)
        else:
            self._count(read_batch(self._settings, y_true, y_pred, w, t, flatten), unit=unit)

    def _update_scores(
        self,
        y_true: object,
        scores: object,
        w: object,
        classes: Iterable[Label] | None,
        threshold: object,
        t: object,
        axis: int | None,
        unit: object,
    ) -> None:
        batch = read_scores(self._settings, y_true, scores, w, classes, threshold, t, axis)
        self._count(batch, unit=unit)

    def _count(self, batch: Batch, keys: object = None, unit: object = None) -> None:
        if not self._settings.units:  # before the lock is taken, so that threads need not wait
            batch.summary = preaggregate(batch, self._settings) or False
        super()._count(batch, keys, unit)

    def revert(self, y_true: object, y_pred: object, w: float = 1, *, unit: object = None) -> None:
        """Undo an `update`, exactly. A window drops samples itself, and refuses this.

        Args:
            y_true, y_pred, w, unit: Those of the earlier update. A sample that cannot have been
                counted is refused.
        """
        self._revert(lambda store: store.revert(y_true, y_pred, w), unit)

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
        return cast(Counts, super().counts())

    def _view(self, cells: bool = False) -> CountsView:
        with self._lock.reading():
            return CountsView.of_live(self._store, self._columns, cells)

    def __repr__(self) -> str:
        view = self._view()
        n, classes = view.require_samples("repr").n, len(view.members.labels)
        size = f"{counted(n, 'sample')}, {counted(classes, 'class')}"
        return f"<Accumulator({', '.join(self._settings.changed())}): {size}>"

    # Storing

    def _stored_columns(self) -> frozenset[Label]:
        if self._columns and type(self._state) is PlainState:  # those that occur say nothing new
            return self._columns.difference(self._store.classes())
        return self._columns

    def _reduce_quickly(self) -> tuple[object, ...] | None:
        if type(self) is not Accumulator or type(self._state) is not PlainState or self._flattened:
            return None
        store = self._store.snapshot()
        totals, counts, _ = store.words()
        grid = store.grid()  # which is far smaller than a list of its cells
        keys, _, cells = (store if grid is None else store.snapshot(with_cells=False)).cell_arrays()
        samples = store.n, store.abstained, store.weighted
        arrays = store.classes(), samples, totals, counts, keys, cells, None, grid
        return _from_arrays, (self._settings, self._columns, arrays, store.excused)


def _from_arrays(
    settings: Settings, columns: frozenset[Label], arrays: Any, excused: int
) -> Accumulator:
    store, result = PlainState(settings), Accumulator()
    store.restore(*arrays)
    store.excused = excused
    result._start(settings, store, columns)
    return result
