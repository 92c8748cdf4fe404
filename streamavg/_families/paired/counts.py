"""PairedCounts: a comparison's immutable snapshot, and the reads that the two share."""

from dataclasses import replace
from typing import Self

from streamavg._cached import cached_property
from streamavg._core.commit import commit
from streamavg._display.text import counted
from streamavg._families.labels.counts import Counts, counts_of
from streamavg._families.labels.states import ConfusionStore
from streamavg._families.labels.view import CountsView
from streamavg._families.paired.difference import difference, read_metric
from streamavg._families.paired.settings import load_settings, write_settings
from streamavg._families.paired.store import PairedStore
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Column
from streamavg._inputs.labels import Label, plain
from streamavg._inputs.settings import Settings
from streamavg._inputs.twins import recounting
from streamavg._insight.difference import Difference
from streamavg._state.snapshot import DocumentSnapshot
from streamavg._storage.document import Document, Style


class PairedReads:
    """What a `Comparison` and its snapshot both offer."""

    def counts(self) -> "PairedCounts":
        raise NotImplementedError

    @property
    def baseline(self) -> Counts:
        """The baseline model's `Counts`, with all the metrics of an `Accumulator`."""
        return self.counts()._baseline

    @property
    def candidate(self) -> Counts:
        """The candidate model's `Counts`."""
        return self.counts()._candidate

    def difference(
        self,
        metric: str = "accuracy",
        *,
        pos_label: Label = None,
        level: float = 0.95,
        anytime: bool = True,
    ) -> Difference:
        """Return the candidate's metric less the baseline's, with an interval and a verdict.

        The samples must be independent. Both models are averaged over the classes of either.

        Args:
            metric: "accuracy", or the macro, micro or binary name of precision, recall or F1,
                such as "f1_macro" or "recall_binary".
            pos_label: The class of a binary metric. By default 1.
            level: The chance that the interval holds the true difference.
            anytime: The level holds however often you look and whenever you stop. False gives a
                narrower interval, for one look at a finished data set.

        >>> from streamavg import Comparison
        >>> race = Comparison()
        >>> race.update_many([1] * 1000, [0] * 70 + [1] * 930, [1] * 970 + [0] * 30)
        >>> result = race.difference()
        >>> result.winner, round(result.low, 3), round(result.high, 3)
        ('candidate', 0.01, 0.072)
        """
        name, snapshot = read_metric(metric), self.counts()
        positive = 1 if pos_label is None else plain(pos_label)
        if name.average == "binary" and positive not in snapshot._triples.classes:
            both = snapshot.baseline + snapshot.candidate
            both.recall("binary", pos_label=positive)  # which refuses a wrong one
        background = snapshot._settings.background
        return difference(snapshot._triples, name, positive, background, level, anytime)


class PairedCounts(DocumentSnapshot, PairedReads):
    """An immutable snapshot of a `Comparison`, from its `counts()`. Snapshots add up with `+`."""

    _kind = "paired_counts"

    def __init__(self, store: PairedStore) -> None:
        self._settings, self._triples = store.settings, store.triples()

    @property
    def n(self) -> int:
        """The number of samples."""
        return int(self._triples.counts.sum())

    @cached_property
    def _baseline(self) -> Counts:
        return self._model(1)

    @cached_property
    def _candidate(self) -> Counts:
        return self._model(2)

    def _model(self, row: int) -> Counts:
        classes, rows, counts = self._triples
        given = self._settings
        store = ConfusionStore(Settings(given.classes, given.ignore, background=given.background))
        batch = Batch(Column(rows[0], classes), Column(rows[row], classes), repeats=counts)
        commit(recounting().run(store.plan, batch))
        return counts_of(CountsView(store.snapshot()))

    @classmethod
    def _pool(cls, snapshots: list[Self]) -> Self:
        store = PairedStore(_common([snapshot._settings for snapshot in snapshots]))
        for snapshot in snapshots:
            commit(store.plan_triples(snapshot._triples))
        return cls(store)

    def _content(self, style: Style) -> Document:
        return self._triples.write(style)

    def __repr__(self) -> str:
        classes = counted(len(self._triples.classes), "class")
        return f"<PairedCounts: {counted(self.n, 'sample')}, {classes}>"

    def _write(self, style: Style) -> Document:
        settings = write_settings(self._settings, style)
        return {"settings": settings, "state": self._triples.write(style)}

    def _load(self, document: Document, style: Style) -> None:
        store = PairedStore(load_settings(document, style))
        store.load(document.get("state", {}), style)
        PairedCounts.__init__(self, store)


def _common(parts: list[Settings]) -> Settings:
    """Settings that take every part's classes: declared, if every part declares its own."""
    for settings in parts:
        parts[0].check_same(settings, ("ignore", "background"))
    if any(settings.classes is None for settings in parts):
        return replace(parts[0], classes=None)
    declared = dict.fromkeys(label for settings in parts for label in settings.classes or ())
    return replace(parts[0], classes=tuple(declared))
