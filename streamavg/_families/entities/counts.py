"""An immutable snapshot of entities."""

from collections.abc import Sequence
from typing import Self, cast

from streamavg._cached import cached_property
from streamavg._display.text import counted
from streamavg._families.entities.reads import EntityReads, EntityView
from streamavg._families.entities.settings import (
    EntitySettings,
    load_entity_settings,
    write_entity_settings,
)
from streamavg._families.labels.codec import (
    load_snapshot,
    write_snapshot,
)
from streamavg._families.labels.count_store import CountStore
from streamavg._families.labels.counts import Counts, counts_of
from streamavg._families.labels.pooling import pool_views
from streamavg._families.labels.subtraction import subtract
from streamavg._families.labels.view import CountsView
from streamavg._state.history import subtracted
from streamavg._state.snapshot import DocumentSnapshot
from streamavg._storage.document import Document, Style, field


class EntityCounts(EntityReads, DocumentSnapshot):
    """What `EntityAccumulator.counts()` gives: a frozen copy, with the same metrics.

    `a + b` pools two that have one scheme, and `later - earlier` gives what came between two.

    >>> from streamavg import EntityAccumulator
    >>> acc = EntityAccumulator()
    >>> acc.update(["B-PER", "O"], ["B-PER", "O"])
    >>> earlier = acc.counts()
    >>> acc.update(["B-PER", "I-PER"], ["B-PER", "O"])
    >>> acc.f1("micro"), (acc.counts() - earlier).f1("micro")
    (0.5, 0.0)
    """

    _kind = "entity_counts"
    _store: CountStore

    def __init__(self) -> None:
        raise TypeError("an EntityCounts comes from EntityAccumulator.counts()")

    @classmethod
    def _of(cls, view: CountsView) -> Self:
        counts = cls.__new__(cls)
        counts._store = view.require_samples("EntityCounts")
        return counts

    @classmethod
    def _pool(cls, snapshots: list[Self]) -> Self:
        return cls._of(pool_views(cls._alike(snapshots)))

    @staticmethod
    def _alike(snapshots: Sequence["EntityCounts"]) -> list[CountsView]:
        stores = [counts._store for counts in snapshots]
        for store in stores:
            stores[0].settings.check_same(store.settings, ("scheme",))
        return list(map(CountsView, stores))

    def __sub__(self, earlier: Self) -> Self:
        """Return exactly what came between an earlier snapshot of the same stream and this one."""
        if not isinstance(earlier, EntityCounts):
            return NotImplemented
        return subtracted(self, earlier, type(self)._minus)

    def _minus(self, earlier: Self) -> Self:
        return self._of(subtract(*self._alike([self, earlier])))

    @cached_property
    def _types(self) -> EntityView:
        return EntityView(CountsView(self._store))

    def _view(self, cells: bool = False) -> EntityView:
        return self._types

    @property
    def n(self) -> int:
        """The number of sentences counted, whatever their weight."""
        return self._store.n

    @property
    def total_weight(self) -> float:
        """The sum of the sentences' weights."""
        return self._store.total_weight()

    def _content(self, style: Style) -> Document:
        return write_snapshot(self._store, style)

    def _write(self, style: Style) -> Document:
        settings = write_entity_settings(cast(EntitySettings, self._store.settings), style)
        return {"settings": settings, "state": self._content(style)}

    def _load(self, document: Document, style: Style) -> None:
        settings = load_entity_settings(document, style)
        self._store = load_snapshot(settings, field(document, "state", dict), style)

    def __repr__(self) -> str:
        return (
            f"<EntityCounts: {counted(self.n, 'sentence')}, {counted(len(self.classes), 'type')}>"
        )


entity_counts_of = EntityCounts._of  # the snapshot that reads a view


def as_label_counts(counts: EntityCounts) -> Counts:
    return counts_of(CountsView(counts._store))
