"""The accumulator of entities."""

from typing import cast

from streamavg._display.text import counted
from streamavg._families.entities.counts import EntityCounts
from streamavg._families.entities.family import Entities
from streamavg._families.entities.reads import EntityReads, EntityView
from streamavg._families.entities.settings import EntitySettings, Tags, read_entity_settings
from streamavg._families.entities.tags import Scheme
from streamavg._families.labels.view import CountsView
from streamavg._inputs.windows import Window
from streamavg._state.stream import Stream


class EntityAccumulator(EntityReads, Stream):
    """Counts whole entities by type, as CoNLL and seqeval do. A sample is a sentence.

    An entity is right only if its type and both its ends are. There are no true negatives, so
    accuracy, specificity and their like are refused.

    Args:
        scheme: None reads the prefixes B, I, E and S leniently, as conlleval does. "IOB2", "IOE2",
            "IOBES" and "BILOU" are strict: tags that break the scheme are no entity.
        tags: The tag of each integer id: a list, or a dict such as a model's `id2label`.
        ignore: A tag or an id, or a list of them. A token with such a truth is dropped from both
            sides before the entities are read.
        window: `Last(n)`, `Within(period)` or `Fading(half_life)`. By default, everything.
        units: Keep the counts in folds, for `interval` and `compare`.

    >>> acc = EntityAccumulator()
    >>> acc.update(["B-PER", "I-PER", "O", "B-LOC"], ["B-PER", "O", "O", "B-LOC"])
    >>> acc.f1("micro"), acc.f1(None)
    (0.5, {'LOC': 1.0, 'PER': 0.0})
    """

    _family: Entities = Entities()
    _kind = _family.kind
    _settings: EntitySettings

    def __init__(
        self,
        *,
        scheme: Scheme | None = None,
        tags: Tags | None = None,
        ignore: object = None,
        window: Window | None = None,
        units: bool = False,
    ) -> None:
        self._start(read_entity_settings(scheme, tags, ignore, window, units))

    def update(
        self, y_true: object, y_pred: object, w: float = 1, *, t: object = None, unit: object = None
    ) -> None:
        """Count one sentence.

        Args:
            y_true, y_pred: A tag or an id for each token, or two sets of `(type, start, end)`.
            w: The weight of each of the sentence's entities.
            t: Its time, under a time window.
            unit: With `units=True`, the id of its document or author. By default, its own.
        """
        self._update(y_true, y_pred, w, t, unit)

    def update_many(
        self,
        y_true: object,
        y_pred: object,
        w: object = None,
        *,
        t: object = None,
        unit: object = None,
    ) -> None:
        """Count a batch of sentences.

        Args:
            y_true, y_pred: Lists of sentences as `update` takes them, columns of lists, or arrays
                of ids of shape (sentences, tokens).
            w, t, unit: One for all the sentences, or one for each.
        """
        self._count(self._family.read_batch(self._settings, y_true, y_pred, w, t=t), unit=unit)

    def update_scores(
        self,
        y_true: object,
        scores: object,
        w: object = None,
        *,
        t: object = None,
        unit: object = None,
    ) -> None:
        """Count the tags that have each token's highest score. It needs `tags`.

        Args:
            y_true, w, t, unit: As in `update_many`.
            scores: Logits or probabilities of shape (sentences, tokens, tags), or a list with one
                array for each sentence.

        >>> acc = EntityAccumulator(tags=["O", "B-PER"], ignore=-100)
        >>> acc.update_scores([[1, 0, -100]], [[[0.1, 2.0], [1.5, 0.3], [0.0, 4.0]]])
        >>> acc.f1("micro")
        1.0
        """
        self._count(self._family.read_scores(self._settings, y_true, scores, w, t=t), unit=unit)

    @property
    def total_weight(self) -> float:
        """The sum of the sentences' weights."""
        with self._lock.reading():
            return float(self._store.total_weight())

    def counts(self) -> EntityCounts:
        """Return an immutable `EntityCounts` snapshot, which has the same metrics."""
        return cast(EntityCounts, super().counts())

    def _view(self, cells: bool = False) -> EntityView:
        with self._lock.reading():
            return EntityView(CountsView(self._store.snapshot(False)))

    def __repr__(self) -> str:
        size = f"{counted(self.n, 'sentence')}, {counted(len(self.classes), 'type')}"
        return f"<EntityAccumulator({', '.join(self._settings.changed())}): {size}>"
