"""An immutable snapshot of entities."""

from collections.abc import Sequence
from typing import Self, cast

import numpy as np

from streamavg._cached import cached_property
from streamavg._core.commit import commit
from streamavg._display.text import counted
from streamavg._families.entities.reads import EntityReads, EntityView
from streamavg._families.entities.settings import (
    EntitySettings,
    load_entity_settings,
    write_entity_settings,
)
from streamavg._families.labels.codec import load_counts, write_counts
from streamavg._families.labels.count_store import CountStore
from streamavg._families.labels.labelled_store import LabelledStore
from streamavg._families.labels.pooling import pool_views
from streamavg._families.labels.subtraction import subtract
from streamavg._families.labels.view import CountsView
from streamavg._state.history import subtracted
from streamavg._state.snapshot import DocumentSnapshot
from streamavg._storage.document import Document, Style, comparing, field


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

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, EntityCounts):
            return NotImplemented
        style = comparing()
        return self._content(style) == other._content(style)

    def _content(self, style: Style) -> Document:
        store = self._store
        if store.is_faded:  # scale the counts to their present weight, and drop the clock
            table = LabelledStore(store.settings, True)
            commit(table.plan_merge(store))
            store = table.snapshot()
        return write_counts(store, style, with_seen=store.is_faded)

    def _write(self, style: Style) -> Document:
        settings = write_entity_settings(cast(EntitySettings, self._store.settings), style)
        return {"settings": settings, "state": self._content(style)}

    def _load(self, document: Document, style: Style) -> None:
        state = field(document, "state", dict)
        seen = np.array(state["seen"], np.int64) if "seen" in state else None
        self._store = CountStore(load_entity_settings(document, style), seen is not None)
        load_counts(self._store, state, style, seen)

    def __repr__(self) -> str:
        return (
            f"<EntityCounts: {counted(self.n, 'sentence')}, {counted(len(self.classes), 'type')}>"
        )
