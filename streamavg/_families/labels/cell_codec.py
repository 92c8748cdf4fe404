"""Many cells' confusion counts by column, and back. docs/format.md describes the result."""

import numpy as np

from streamavg._core.commit import commit
from streamavg._families.labels.cell_loops import audit_cells, shape_keys, shape_parts
from streamavg._families.labels.cell_table import CellTable
from streamavg._inputs.arrays import Ints, Words
from streamavg._inputs.labels import Label, has_bools, without_bools
from streamavg._inputs.settings import Settings
from streamavg._storage.document import Document, Style, field, require
from streamavg._storage.numbers import load_ints, load_numbers, write_numbers

_SAMPLES = ("n", "abstained", "weighted")
_PAIR, _SHAPE = ("true", "pred"), ("tp", "fp", "fn", "unknown")
_NO_LABEL, _UNKNOWN = -1, -2


def write_cells(table: CellTable, count: int, style: Style) -> Document:
    cells, keys, words = table.listed()
    is_shape = keys >> np.uint64(63) != 0
    pairs = np.flatnonzero(~is_shape) if is_shape.any() else slice(None)
    codes = np.stack(np.divmod(keys[pairs].view(np.int64), 2**32))
    slots, labels = codes >> 1, table.labels()
    used = np.flatnonzero(np.bincount(slots.ravel(), minlength=1)[1:]) + 1
    used = used[style.order([labels[slot] for slot in used.tolist()])]
    classes = [labels[slot] for slot in used.tolist()]
    position = np.full(len(labels), _NO_LABEL)
    position[used] = np.arange(len(used))
    sides = position[slots]
    plain: Document = {}
    if table.settings.classes is None and any(map(has_bools, classes)):
        classes, plain = _spelled(classes, cells[pairs], sides, codes & 1)
    sides[1, codes[1] == 1] = _UNKNOWN
    document: Document = {"classes": list(map(style.write, classes))}
    document |= dict(zip(_SAMPLES, table.sample_counts(np.arange(count)).tolist(), strict=True))
    document["pairs"] = _write_rows(count, cells[pairs], _PAIR, sides, words[pairs])
    if table.settings.multilabel:
        shapes = shape_parts(keys[is_shape])
        shapes = shapes if shapes[3].any() else shapes[:3]
        document["shapes"] = _write_rows(count, cells[is_shape], _SHAPE, shapes, words[is_shape])
    return document | ({"plain": plain} if plain and not style.is_comparing else {})


def _spelled(
    classes: list[Label], cells: Ints, sides: Ints, as_bools: Ints
) -> tuple[list[Label], Document]:
    """A class keeps its bools if some cell always had it so. The other cells are listed."""
    places, is_class = cells * len(classes) + sides, sides >= 0
    plain = np.unique(places[is_class & (as_bools == 0)])
    kept = np.setdiff1d(places[is_class], plain) % len(classes)
    owners, positions = np.divmod(plain[np.isin(plain % len(classes), kept)], len(classes))
    keeps = set(kept.tolist())
    classes = [label if i in keeps else without_bools(label) for i, label in enumerate(classes)]
    return classes, {"cell": owners.tolist(), "class": positions.tolist()} if len(owners) else {}


def _write_rows(
    count: int, cells: Ints, names: tuple[str, ...], keys: Ints, words: Words
) -> Document:
    """Sorted by cell and then by key. Rows that differed only in spelling become one."""
    order = _sorted(np.vstack([cells, keys - _UNKNOWN]))
    cells, keys, words = cells[order], keys[:, order], words[order]
    repeats = (cells[1:] == cells[:-1]) & (keys[:, 1:] == keys[:, :-1]).all(axis=0)
    if repeats.any():
        starts = np.flatnonzero(np.append(True, ~repeats))
        sums = np.add.reduceat(words[:, 0].astype(object) << 64 | words[:, 1], starts)
        cells, keys = cells[starts], keys[:, starts]
        words = np.stack([sums >> 64, sums & 2**64 - 1], axis=1).astype(np.uint64)
    document: Document = {"sizes": np.bincount(cells, minlength=count).tolist()}
    return document | dict(zip(names, keys.tolist(), strict=False), weight=write_numbers(words))


def _sorted(rows: Ints) -> Ints:
    """The order of the columns, by the first row and then by the others."""
    spans = rows.max(axis=1, initial=0) + 1
    if np.prod(spans, dtype=float) < 2**62:
        return np.argsort(np.ravel_multi_index(tuple(rows), spans))
    return np.lexsort(rows[::-1])


def load_cells(table: CellTable, document: Document, count: int, style: Style) -> None:
    settings = table.settings
    classes = [settings.admit(label) for label in style.labels(document, "classes")]
    samples = np.stack([load_ints(document, name, 0, 2**63 - 1) for name in _SAMPLES])
    require(samples.shape[1] == count, "the numbers of samples do not match the cells")
    cells, sides, words = _load_rows(document, "pairs", count, _PAIR, _UNKNOWN, len(classes) - 1)
    _check_pairs(settings, *sides)
    require(np.bincount(sides[sides >= 0], minlength=len(classes)).all(), "a class has no counts")
    codes = 2 * np.maximum(sides + 1, 0) + (sides == _UNKNOWN)
    if settings.classes is None and any(as_bools := list(map(has_bools, classes))):
        spelled = np.array([*as_bools, False, False])[sides]
        if "plain" in document:
            plain = field(document, "plain", dict)
            owners = load_ints(plain, "cell", 0, count - 1) * len(classes)
            listed = owners + load_ints(plain, "class", 0, len(classes) - 1)
            spelled &= ~np.isin(cells * len(classes) + sides, listed)
        codes += spelled
    keys = codes[0] << 32 | codes[1]
    if settings.multilabel:
        names = _SHAPE if "unknown" in field(document, "shapes", dict) else _SHAPE[:3]
        owners, shapes, weights = _load_rows(document, "shapes", count, names, 0, 2**20)
        cells, words = np.concatenate([cells, owners]), np.concatenate([words, weights])
        keys = np.concatenate([keys, shape_keys(shapes)])
    stored = CellTable(settings)
    stored.restore(classes, samples, cells, keys, words)
    audit_cells(stored, count)
    commit(table.plan_merge(stored, np.arange(count)))


def _load_rows(
    parent: Document, name: str, count: int, names: tuple[str, ...], low: int, high: int
) -> tuple[Ints, Ints, Words]:
    document = field(parent, name, dict)
    words = load_numbers(field(document, "weight", list))
    sizes = load_ints(document, "sizes", 0, len(words))
    keys = np.stack([load_ints(document, part, low, high) for part in names])
    require(len(sizes) == count and sizes.sum() == len(words) == keys.shape[1], "lengths differ")
    return np.arange(count).repeat(sizes), keys, words


def _check_pairs(settings: Settings, true: Ints, pred: Ints) -> None:
    is_hit, is_half = (true == pred) & (true >= 0), (true == _NO_LABEL) != (pred == _NO_LABEL)
    if settings.multilabel:
        fits = is_hit | (is_half & (pred != _UNKNOWN)) | ((true >= 0) & (pred == _UNKNOWN))
    elif settings.confusion:
        fits = (true >= 0) & (pred != _UNKNOWN)
    else:
        fits = ((true == pred) | is_half) & (pred != _UNKNOWN)
    require((fits & (true != _UNKNOWN)).all(), "a pair is out of range")
