"""An immutable snapshot of scores."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Concatenate, ParamSpec, Self, TypeVar, cast

from streamavg._cached import cached_property
from streamavg._core.commit import commit
from streamavg._families.labels.counts import Counts
from streamavg._families.scores import decisions
from streamavg._families.scores.reads import ScoreReads, Threshold
from streamavg._families.scores.settings import (
    ScoreSettings,
    load_score_settings,
    write_score_settings,
)
from streamavg._families.scores.stores import ScoreStore
from streamavg._families.scores.table import Table
from streamavg._families.scores.view import ScoreView
from streamavg._inputs.labels import Label
from streamavg._state.history import NO_HISTORY, derived, history_of
from streamavg._state.names import MetricName
from streamavg._state.snapshot import DocumentSnapshot
from streamavg._storage.document import Document, Style, field

_T = TypeVar("_T")
_P = ParamSpec("_P")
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
    _threshold: Threshold = None  # for the metrics of labels: see `with_threshold`

    def __init__(self) -> None:
        raise TypeError("a ScoreCounts comes from ScoreAccumulator.counts()")

    @classmethod
    def _of(cls, store: ScoreStore) -> Self:
        counts = cls.__new__(cls)
        counts._store = store
        return counts

    @classmethod
    def _pool(cls, snapshots: list[Self]) -> Self:
        stores = [counts._store for counts in snapshots]
        settings = reduce(_common, [store.settings for store in stores])
        total = ScoreStore(settings, any(store.is_faded for store in stores))
        for store in stores:
            commit(total.plan_merge(store))
        result = cls._of(total)
        if all(counts._threshold == snapshots[0]._threshold for counts in snapshots):
            result._threshold = snapshots[0]._threshold
        return result

    @cached_property
    def _frozen(self) -> ScoreView:
        return ScoreView(self._store)

    def _view(self) -> ScoreView:
        return self._frozen

    def _read(
        self, read: Callable[Concatenate[ScoreView, _P], _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        return read(self._frozen, *args, **kwargs)

    def _at(self, threshold: Threshold) -> Counts:
        if history_of(self) is NO_HISTORY:
            return super()._at(threshold)
        return derived(self, lambda part: decisions.at(part._frozen, threshold, self._frozen))

    @property
    def n(self) -> int:
        """The number of samples counted, whatever their weight."""
        return self._store.n

    @property
    def _cut(self) -> Threshold:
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

    def _source(self, name: MetricName) -> "ScoreCounts | Counts":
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

    def _content(self, style: Style) -> Document:
        return self._store.write(style)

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


score_counts_of = ScoreCounts._of  # the snapshot that reads a store, with no copy


def snapshot_of(table: Table) -> ScoreCounts:
    """A snapshot of a copy of a live table."""
    settings = table.settings
    if settings.window_type == "last":  # whose table has no limit
        settings = replace(settings, max_bins=None)
    store = ScoreStore(cast(ScoreSettings, settings.unwindowed), table.is_faded)
    store.copy_from(table)
    return ScoreCounts._of(store)


def score_view_of(counts: ScoreCounts) -> ScoreView:
    return counts._frozen


def with_threshold(counts: ScoreCounts, threshold: Threshold) -> ScoreCounts:
    """The same snapshot, whose metrics of labels by name are read at this threshold."""

    def at_threshold(part: ScoreCounts) -> ScoreCounts:
        result = ScoreCounts._of(part._store)
        result._threshold = threshold
        return result

    return derived(counts, at_threshold)


def decisions_of(counts: ScoreCounts) -> Counts | None:
    """What a snapshot's metrics of labels are read from. None for logits with no threshold."""
    return counts._decisions if counts._has_decisions else None


def decision_rule(counts: ScoreCounts) -> str:
    """How those decisions come from the scores, in words."""
    if counts._cut is None:
        return "The highest score is the prediction."
    return f"A score of {counts._cut} or more is positive."


def _common(a: ScoreSettings, b: ScoreSettings) -> ScoreSettings:
    """What both sides know. Where their limits differ, the sum has none."""
    if a == b:
        return a
    a.check_same(b, ("multilabel", "ignore", "background", "eps", "exact_at"))
    if a.positive != b.positive:
        a.check_same(b, ("pos_label",))
    return replace(
        a,
        classes=a.classes if a.classes == b.classes else None,
        pos_label=b.pos_label if a.pos_label is None else a.pos_label,
        max_bins=a.max_bins if a.max_bins == b.max_bins else None,
    )
