"""`Cells` for any family, with a store for each cell. It is simple, but slow and large."""

from dataclasses import replace

import numpy as np

from streamavg._core.commit import Together, commit
from streamavg._inputs.twins import recounting
from streamavg._storage.document import field, require


class StoreCells:
    """One more store counts every sample, so that it checks the labels of all cells together."""

    def __init__(self, new_store, settings):
        self._new_store, self._settings = new_store, settings
        self._all = self._unlimited()
        self._stores = {}

    def _unlimited(self):
        limit = max(self._settings.max_classes, type(self._settings).max_classes)
        return self._new_store(replace(self._settings, max_classes=limit))

    def _store(self, cell):
        if cell not in self._stores:
            self._stores[cell] = self._new_store(self._settings)
        return self._stores[cell]

    def _added(self, stores):
        total, context = self._unlimited(), recounting()
        for store in stores:
            commit(context.run(total.plan_merge, store))
        return total

    def plan_one(self, cell, y_true, y_pred, w):
        return Together(*[s.plan_one(y_true, y_pred, w) for s in (self._all, self._store(cell))])

    def plan(self, batch, cells):
        whole = self._all.plan(batch)
        return Together(whole, *[self._store(c).plan(part) for c, part in batch.split(cells)])

    def plan_merge(self, other, mapping):
        coming = {}
        for cell, store in other._stores.items():
            if cell < len(mapping) and mapping[cell] >= 0:
                coming.setdefault(int(mapping[cell]), []).append(store)
        sums = {cell: self._added(stores) for cell, stores in coming.items()}
        whole = self._all.plan_merge(self._added(sums.values()))
        return Together(whole, *[self._store(c).plan_merge(store) for c, store in sums.items()])

    def plan_store(self, store, cell):
        return Together(self._all.plan_merge(store), self._store(cell).plan_merge(store))

    def sizes(self, cells):
        sizes = [self._stores[c].n if c in self._stores else 0 for c in cells.tolist()]
        return np.array(sizes, np.int64)

    def store(self, cells):
        stores = [self._stores[c] for c in cells.tolist() if c in self._stores]
        return stores[0].copy() if len(stores) == 1 else self._added(stores)

    def values(self, reads, cells, columns):
        return [None] * len(reads)

    def write(self, count, style):
        return {"stores": [self._store(cell).copy().write(style) for cell in range(count)]}

    def load(self, document, count, style):
        parts = field(document, "stores", list)
        require(len(parts) == count, "the cells do not match their places")
        for cell, part in enumerate(parts):
            require(type(part) is dict, "a cell is not a store")
            self._store(cell).load(part, style)
        self._all = self._added(self._stores.values())
