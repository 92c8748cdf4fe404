"""The accumulator of scores."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import is_
from typing import Concatenate, Literal, ParamSpec, TypeVar, cast

from streamavg._families.labels.counts import Counts
from streamavg._families.scores.batches import read_batch
from streamavg._families.scores.counts import ScoreCounts, score_counts_of
from streamavg._families.scores.family import Scores
from streamavg._families.scores.fast_path import ScoreFastPath
from streamavg._families.scores.reads import ScoreReads, Threshold
from streamavg._families.scores.settings import EPS, ScoreSettings, read_score_settings
from streamavg._families.scores.stores import ScoreStore
from streamavg._families.scores.view import ScoreView
from streamavg._inputs.labels import Label, quoted
from streamavg._inputs.settings import MAX_CLASSES, read_settings
from streamavg._inputs.windows import Window
from streamavg._state.stream import Stream

_T = TypeVar("_T")
_P = ParamSpec("_P")
_DEFAULTS, _USUAL = (None, None, None, False, None, "auto", EPS, None, False), ScoreSettings()


class ScoreAccumulator(ScoreFastPath, ScoreReads, Stream):
    """Counts each class's positives and negatives at every threshold, in bounded memory.

    It gives ROC AUC, average precision, log loss, calibration and top-k accuracy. They equal
    scikit-learn's while each class has at most `max_bins` distinct scores. Past that, neighbouring
    scores share a bin, and ROC AUC and average precision come with bounds on the exact value.

    A call that raises changes nothing, and any number of threads may share one accumulator.

    Args:
        classes: A closed set of labels, which also names the columns of scores in order.
        pos_label: The class that one column of scores belongs to. Without it the truths must be 0
            and 1, or -1 and 1.
        ignore: A label, or a list or set of them. A sample with such a truth is not counted.
            In multilabel, a cell of the truth with such a value is unknown, and is left out.
        background: A label, or a list of them, that is counted but stays out of the averages.
        multilabel: Each sample's truth is a set of labels.
        window: `Last(n)`, `Within(period)` or `Fading(half_life)`. By default, everything.
        max_bins: The most bins for each class. "auto" is 16,384 up to 64 classes, and falls to
            1,024 at 1,000. None keeps every distinct score, as `Last` always does.
        eps: Log loss clips probabilities to [eps, 1 - eps].
        units: Keep the counts in folds by `unit`, so that every metric has an `interval`.
        exact_at: A threshold, or several, at which `at` must stay exact once scores share bins.
            It always does at those in [0, 1] of up to three decimals.

    >>> acc = ScoreAccumulator(pos_label="fraud")
    >>> acc.update("ok", 0.1)
    >>> acc.update_many(["ok", "fraud", "fraud"], [0.4, 0.35, 0.8])
    >>> acc.roc_auc("binary"), acc.best_threshold("f1")
    (0.75, 0.35)
    """

    _family = Scores()
    _kind = _family.kind
    _settings: ScoreSettings

    def __init__(
        self,
        classes: Iterable[Label] | None = None,
        *,
        pos_label: Label = None,
        ignore: object = None,
        multilabel: bool = False,
        window: Window | None = None,
        max_bins: int | Literal["auto"] | None = "auto",
        eps: float = EPS,
        background: object = None,
        units: bool = False,
        exact_at: float | Iterable[float] | Mapping[Label, float] | None = None,
    ) -> None:
        given = classes, pos_label, ignore, multilabel, window, max_bins, eps, background, units
        if exact_at is None and all(map(is_, given, _DEFAULTS)):
            self._start(_USUAL)  # reading the arguments takes as long as counting 1,000 scores
            return
        shared = read_settings(
            classes,
            ignore,
            multilabel,
            True,
            window,
            MAX_CLASSES,
            background=background,
            units=units,
        )
        self._start(read_score_settings(shared, pos_label, max_bins, eps, exact_at))

    # `update` and `update_many` are compiled: see ScoreFastPath.

    def _update_many(
        self,
        y_true: object,
        scores: object,
        w: object,
        classes: object,
        axis: object,
        t: object,
        unit: object,
    ) -> None:
        self._count(read_batch(self._settings, y_true, scores, w, classes, axis, t), unit=unit)

    def revert(self, y_true: object, score: object, w: float = 1, *, unit: object = None) -> None:
        """Undo an `update`. Bins that it made coarser stay so. A window refuses this.

        Args:
            y_true, score, w, unit: Those of the earlier update. A sample that cannot have been
                counted is refused.
        """

        def undo(store: ScoreStore) -> None:
            if not store.revert(y_true, score, w):
                raise ValueError(
                    f"cannot revert a sample that was not counted (truth {quoted(y_true)}, "
                    f"weight {w!r}): give the truth, the scores and the weight of an earlier update"
                )

        self._revert(undo, unit)

    def _read(
        self, read: Callable[Concatenate[ScoreView, _P], _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        with self._lock.reading():
            return read(ScoreView(self._store), *args, **kwargs)

    def _live_metrics(
        self, names: object, pos_label: Label, zero_division: float, prefix: str
    ) -> dict[str, float]:
        wanted = cast(str | Iterable[str] | None, names)
        wanted = list(wanted) if isinstance(wanted, Iterator) else wanted  # before the lock
        with self._lock.reading():
            uncopied = score_counts_of(self._store)
            return uncopied.metrics(
                wanted, pos_label=pos_label, zero_division=zero_division, prefix=prefix
            )

    def counts(self) -> ScoreCounts:
        """Return an immutable `ScoreCounts` snapshot, which has the same metrics."""
        snapshot: ScoreCounts = super().counts()
        return snapshot

    def _at(self, threshold: Threshold) -> Counts:
        if self._settings.units or self._settings.window is not None or self._flattened:
            return self.counts().at(threshold)  # with the history that only a snapshot has
        return super()._at(threshold)

    def __repr__(self) -> str:
        return f"<ScoreAccumulator({', '.join(self._settings.changed())}): {self._size()}>"
