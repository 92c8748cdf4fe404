"""An immutable snapshot of scores."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any, Self, TypeVar

from streamavg._cached import cached_property
from streamavg._core.commit import commit
from streamavg._families.labels.counts import Counts
from streamavg._families.scores.decisions import lowest_positive
from streamavg._families.scores.native import ScoreTable
from streamavg._families.scores.reads import ScoreReads
from streamavg._families.scores.settings import (
    ScoreSettings,
    load_score_settings,
    write_score_settings,
)
from streamavg._families.scores.stores import ScoreStore
from streamavg._families.scores.view import ScoreView
from streamavg._inputs.labels import Label
from streamavg._state.names import MetricName
from streamavg._state.snapshot import DocumentSnapshot
from streamavg._storage.document import Document, Style, comparing, field

_T = TypeVar("_T")
_OF_PROBABILITIES = ("log_loss", "brier")


class ScoreCounts(ScoreReads, DocumentSnapshot):
    """What `ScoreAccumulator.counts()` gives: a frozen copy, with the same metrics.

    Snapshots add up with `+`, whatever windows they came from.

    >>> from streamavg import Last, ScoreAccumulator
    >>> a, b = ScoreAccumulator(window=Last(2)), ScoreAccumulator()
    >>> a.update_many([1, 0, 0], [0.2, 0.1, 0.4])
    >>> b.update_many([1, 1], [0.35, 0.8])
    >>> (a.counts() + b.counts()).roc_auc("binary")
    0.75
    """

    _kind = "score_counts"
    _store: ScoreStore
    _threshold: float | None = None  # for the metrics of labels. The command sets it, before any.

    def __init__(self) -> None:
        raise TypeError("a ScoreCounts comes from ScoreAccumulator.counts()")

    @classmethod
    def _of(cls, store: ScoreStore) -> Self:
        counts = cls.__new__(cls)
        counts._store = store
        return counts

    @classmethod
    def _copy_of(cls, table: ScoreTable) -> Self:
        settings = table.settings
        if settings.window_type == "last":  # whose table has no limit
            settings = replace(settings, max_bins=None)
        store = ScoreStore(settings.unwindowed, table.is_faded)
        store.copy_from(table)
        return cls._of(store)

    @classmethod
    def _pool(cls, snapshots: list[Self]) -> Self:
        stores = [counts._store for counts in snapshots]
        settings = reduce(_common, [store.settings for store in stores])
        total = ScoreStore(settings, any(store.is_faded for store in stores))
        for store in stores:
            commit(total.plan_merge(store))
        return cls._of(total)

    @cached_property
    def _frozen(self) -> ScoreView:
        return ScoreView(self._store)

    def _view(self) -> ScoreView:
        return self._frozen

    def _read(self, read: Callable[..., _T], *args: Any) -> _T:
        return read(self._frozen, *args)

    @property
    def n(self) -> int:
        """The number of samples counted, whatever their weight."""
        return self._store.n

    @property
    def _cut(self) -> float | None:
        """The threshold of the metrics of labels, or None where each row's highest score wins."""
        needs_threshold = self._store.one_column or self._store.settings.multilabel
        return 0.5 if needs_threshold and self._threshold is None else self._threshold

    @property
    def _has_decisions(self) -> bool:
        """0.5 is no natural threshold for logits."""
        return self._cut == self._threshold or not self._frozen.improbable

    @cached_property
    def _decisions(self) -> Counts:
        return self.at(self._cut)

    def _decision_rule(self) -> str:
        """How `_decisions` come from the scores, in words."""
        if self._cut is None:
            return "The highest score is the prediction."
        return f"A score of {self._cut} or more is positive. {self._moved_threshold()}".rstrip()

    def _moved_threshold(self) -> str:
        """A sentence, if scores just under the threshold count as positive."""
        if self._cut is None or (lowest := lowest_positive(self._frozen, self._cut)) == self._cut:
            return ""
        return f"Scores share bins, so some from {lowest:.6g} up count as {self._cut}."

    def _source(self, name: MetricName) -> Any:
        if name.metric.needs != "labels":
            return self
        if not self._has_decisions:
            raise ValueError(
                f"{name.text} needs a threshold, and 0.5 does not suit scores outside [0, 1]: "
                "for logits, use at(0) or threshold=0, or apply sigmoid before counting"
            )
        if not self._decisions._has_meaning(name) and self._decisions._view().store is None:
            raise ValueError(
                f"{name.text} needs each sample's decisions together, but at a threshold these "
                "scores give each class's apart: count them in an Accumulator, with update_scores"
            )
        return self._decisions

    def _has_meaning(self, name: MetricName) -> bool:
        if name.metric.needs != "labels":
            return not (self._frozen.improbable and name.metric.method in _OF_PROBABILITIES)
        return self._has_decisions and self._decisions._has_meaning(name)

    def _positive(self) -> Label:
        return self._store.settings.positive

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ScoreCounts):
            return NotImplemented
        style = comparing()
        return self._store.write(style) == other._store.write(style)

    def _write(self, style: Style) -> Document:
        return {
            "settings": write_score_settings(self._store.settings, style),
            "faded": self._store.is_faded,
            "state": self._store.write(style),
        }

    def _load(self, document: Document, style: Style) -> None:
        settings = load_score_settings(document, style)
        self._store = ScoreStore(settings, field(document, "faded", bool))
        self._store.load(field(document, "state", dict), style)

    def __repr__(self) -> str:
        return f"<ScoreCounts: {self._size()}>"


def _common(a: ScoreSettings, b: ScoreSettings) -> ScoreSettings:
    """What both sides know. Where their limits differ, the sum has none."""
    if a == b:
        return a
    a.check_same(b, ("multilabel", "ignore", "eps"))
    if a.positive != b.positive:
        a.check_same(b, ("pos_label",))
    return replace(
        a,
        classes=a.classes if a.classes == b.classes else None,
        pos_label=b.pos_label if a.pos_label is None else a.pos_label,
        max_bins=a.max_bins if a.max_bins == b.max_bins else None,
    )
