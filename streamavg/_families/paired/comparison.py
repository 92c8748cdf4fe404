"""Comparison, and the `Family` through which groups, ledgers and engines know it."""

from collections.abc import Iterable, Mapping

from streamavg._display.text import counted
from streamavg._families.paired.counts import PairedCounts, PairedReads
from streamavg._families.paired.settings import load_settings, paired_settings, write_settings
from streamavg._families.paired.store import PairedCells, PairedStore
from streamavg._families.paired.table import PairedFastPath
from streamavg._families.paired.triples import Predictions
from streamavg._inputs.arrays import check_length
from streamavg._inputs.batch import Batch
from streamavg._inputs.columns import Vocabulary, read_columns
from streamavg._inputs.labels import Label
from streamavg._inputs.row_order import check_row_order
from streamavg._inputs.settings import Settings
from streamavg._state.general import general_state
from streamavg._state.protocols import Family, State
from streamavg._state.stream import Stream
from streamavg._storage.document import Document, Style


class Paired(Family):
    kind = "comparison"
    outputs = 2

    def read_sample(
        self, y_true: Label, baseline: Label, candidate: Label
    ) -> tuple[Label, tuple[Label, Label], int, None]:
        return y_true, (baseline, candidate), 1, None

    def read_batch(
        self, settings: Settings, /, y_true: object, baseline: object, candidate: object
    ) -> Batch:
        given = {"y_true": y_true, "baseline": baseline, "candidate": candidate}
        true, *models = read_columns(given, Vocabulary(settings))
        for name, model in zip(Predictions._fields, models, strict=True):
            check_length(name, model.size, true.size)
        return Batch(true, Predictions(*models), indexes=check_row_order(given))

    def read_columns(self, settings: Settings, columns: Mapping[str, object]) -> Batch:
        models = columns["y_pred"]
        if not isinstance(models, dict) or len(models) != 2:
            raise ValueError(
                "a Comparison needs two columns of predictions: give y_pred=[baseline, candidate]"
            )
        if "w" in columns:
            raise ValueError(
                "a Comparison takes no weights: count each model in an Accumulator with "
                "units=True, and call compare()"
            )
        return self.read_batch(settings, columns["y_true"], *models.values())

    def new_store(self, settings: Settings) -> PairedStore:
        return PairedStore(settings)

    def new_cells(self, settings: Settings) -> PairedCells:
        return PairedCells(settings)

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


class Comparison(PairedFastPath, Stream, PairedReads):
    """Counts two models on the same samples, and says which is better.

    Samples that both get right, or both wrong, say little about the difference. So a paired count
    tells apart models whose own intervals overlap. It takes no weights and no window, and its
    samples must be independent: for any others, see `compare`.

    A call that raises changes nothing, and any number of threads may share one comparison.

    Args:
        classes: A closed set of labels. By default classes appear as they come.
        ignore: A label, or a list or set of them. A sample with such a truth is not counted.
        background: A label, or a list of them, that is counted but stays out of every average.

    >>> race = Comparison()
    >>> race.update("cat", "dog", "cat")
    >>> race.update_many(["cat", "dog"] * 20, ["cat", "cat"] * 20, ["cat", "dog"] * 20)
    >>> race.candidate.accuracy(), race.difference("f1_macro").winner
    (1.0, 'candidate')
    """

    _family = Paired()
    _kind = _family.kind

    def __init__(
        self,
        classes: Iterable[Label] | None = None,
        *,
        ignore: object = None,
        background: object = None,
    ) -> None:
        self._start(paired_settings(classes, ignore, background))

    # `update` is compiled: see PairedFastPath.

    def update_many(self, y_true: object, baseline: object, candidate: object) -> None:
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
