"""Comparison, and the `Family` through which groups, ledgers and engines know it."""

from collections.abc import Iterable, Mapping
from typing import Any

from streamavg._display.text import counted
from streamavg._families.paired.counts import PairedCounts, PairedReads
from streamavg._families.paired.settings import load_settings, paired_settings, write_settings
from streamavg._families.paired.store import PairedStore
from streamavg._families.paired.triples import Predictions
from streamavg._inputs.arrays import check_length
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Vocabulary, read_column
from streamavg._inputs.labels import Label
from streamavg._inputs.settings import Settings
from streamavg._state.general import general_state
from streamavg._state.protocols import Family, State
from streamavg._state.stream import Stream
from streamavg._storage.document import Document, Style


class Paired(Family):
    kind = "comparison"
    outputs = 2

    def read_sample(self, y_true: Any, baseline: Any, candidate: Any) -> tuple[Any, Any, Any, Any]:
        return y_true, (baseline, candidate), 1, None

    def read_batch(
        self, settings: Settings, /, y_true: Any, baseline: Any, candidate: Any
    ) -> Batch:
        vocabulary, models = Vocabulary(), []
        true = read_column(y_true, "y_true", vocabulary)
        for name, values in (("baseline", baseline), ("candidate", candidate)):
            models.append(read_column(values, name, vocabulary))
            check_length(name, models[-1].size, true.size)
        return Batch(true, Predictions(*models))

    def read_columns(self, settings: Settings, columns: Mapping[str, Any]) -> Batch:
        models = columns["y_pred"]
        if not isinstance(models, dict) or len(models) != 2:
            raise ValueError(
                "a Comparison needs two columns of predictions: give y_pred=[baseline, candidate]"
            )
        if "w" in columns:
            raise ValueError("a Comparison takes no weights, which break its verdict: leave out w")
        return self.read_batch(settings, columns["y_true"], *models.values())

    def new_store(self, settings: Settings) -> PairedStore:
        return PairedStore(settings)

    def new_state(self, settings: Settings) -> State:
        return general_state(self, settings)

    def snapshot(self, store: PairedStore, columns: frozenset[Label]) -> PairedCounts:
        return PairedCounts(store)

    def classes(self, store: PairedStore) -> list[Label]:
        return store.classes()

    def write_settings(self, settings: Settings, style: Style) -> Document:
        return write_settings(settings, style)

    def load_settings(self, document: Document, style: Style) -> Settings:
        return load_settings(document, style)


class Comparison(Stream, PairedReads):
    """Counts two models on the same samples, and says which is better.

    Samples that both get right, or both wrong, say little about the difference. So a paired count
    tells apart models whose own intervals overlap. It takes no weights and no window.

    A call that raises changes nothing, and any number of threads may share one comparison.

    Args:
        classes: A closed set of labels. By default classes appear as they come.
        ignore: A label, or a list or set of them. A sample with such a truth is not counted.

    >>> race = Comparison()
    >>> race.update("cat", "dog", "cat")
    >>> race.update_many(["cat", "dog"] * 20, ["cat", "cat"] * 20, ["cat", "dog"] * 20)
    >>> race.candidate.accuracy(), race.difference("f1_macro").winner
    (1.0, 'candidate')
    """

    _family = Paired()
    _kind = _family.kind

    def __init__(self, classes: Iterable[Label] | None = None, *, ignore: Any = None) -> None:
        self._start(paired_settings(classes, ignore))

    def update(self, y_true: Label, baseline: Label, candidate: Label) -> None:
        """Count one sample.

        Args:
            y_true: The true label: any hashable value.
            baseline, candidate: Each model's predicted label, or None if it abstained.
        """
        self._update(*self._family.read_sample(y_true, baseline, candidate))

    def update_many(self, y_true: Any, baseline: Any, candidate: Any) -> None:
        """Count a batch, whole or not at all. Rows pair by position.

        Args:
            y_true: The true labels: a list, array or tensor, or a pandas, polars or Arrow column.
            baseline, candidate: Each model's predictions, in any of those forms. None or NaN is
                an abstention.
        """
        self._count(self._family.read_batch(self._settings, y_true, baseline, candidate))

    def counts(self) -> PairedCounts:
        """Return an immutable `PairedCounts` snapshot, which has the same reads."""
        counts: PairedCounts = super().counts()
        return counts

    def __repr__(self) -> str:
        with self._lock.reading():
            size = f"{counted(self.n, 'sample')}, {counted(len(self._store.classes()), 'class')}"
        return f"<Comparison({', '.join(self._settings.changed())}): {size}>"
