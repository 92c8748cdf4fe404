"""The accumulator of scores."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

from streamavg._families.scores.batches import read_batch
from streamavg._families.scores.counts import ScoreCounts
from streamavg._families.scores.family import Scores
from streamavg._families.scores.native import ScoreFastPath
from streamavg._families.scores.reads import ScoreReads
from streamavg._families.scores.settings import EPS, ScoreSettings, read_score_settings
from streamavg._families.scores.view import ScoreView
from streamavg._inputs.labels import Label
from streamavg._inputs.windows import Window
from streamavg._state.stream import Stream

_T = TypeVar("_T")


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
        multilabel: Each sample's truth is a set of labels.
        window: `Last(n)`, `Within(period)` or `Fading(half_life)`. By default, everything.
        max_bins: The most bins for each class. "auto" is 16,384 up to 64 classes, and falls to
            1,024 at 1,000. None keeps every distinct score, as `Last` always does.
        eps: Log loss clips probabilities to [eps, 1 - eps].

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
        ignore: Any = None,
        multilabel: bool = False,
        window: Window | None = None,
        max_bins: int | Literal["auto"] | None = "auto",
        eps: float = EPS,
    ) -> None:
        self._start(
            read_score_settings(classes, pos_label, ignore, multilabel, window, max_bins, eps)
        )

    # `update` and `update_many` are compiled: see ScoreFastPath.

    def _update_many(
        self, y_true: Any, scores: Any, w: Any, classes: Any, axis: Any, t: Any
    ) -> None:
        self._count(read_batch(self._settings, y_true, scores, w, classes, axis, t))

    def revert(self, y_true: Any, score: Any, w: float = 1) -> None:
        """Undo an `update`. Bins that it made coarser stay so. A window refuses this.

        Args:
            y_true, score, w: Those of the earlier update. A sample that cannot have been counted
                is refused.
        """
        self._settings.check_revertible()
        with self._lock.writing():
            if not self._store.revert(y_true, score, w):
                raise ValueError(
                    f"cannot revert a sample that was not counted (truth {y_true!r}, weight {w!r})"
                    ": give the truth, the scores and the weight of an earlier update"
                )

    def _read(self, read: Callable[..., _T], *args: Any) -> _T:
        with self._lock.reading():
            return read(ScoreView(self._store), *args)

    def counts(self) -> ScoreCounts:
        """Return an immutable `ScoreCounts` snapshot, which has the same metrics."""
        with self._lock.reading():
            return ScoreCounts._copy_of(self._store)

    def __repr__(self) -> str:
        return f"<ScoreAccumulator({', '.join(self._settings.changed())}): {self._size()}>"
