"""Each kind of state as part of a document, and back. docs/format.md describes the result."""

import re
from typing import Any

import numpy as np

from streamavg._arrays import Ints, Words
from streamavg._batch import Batch
from streamavg._buckets import Buckets
from streamavg._columns import Column, starts_of
from streamavg._core import BLANK, FadingTable, LastTable, Table, Tally
from streamavg._document import Document, Style, field, optional, require
from streamavg._settings import Settings
from streamavg._states import State, new_state
from streamavg._times import EARLIEST, LATEST, Instant

_FRACTIONAL = re.compile(r"([0-9a-f]{1,16})\.([0-9a-f]{1,16})")
_TOTALS = ("weight", "correct", "unanswered")
_SAMPLES = ("n", "abstained", "weighted")
_COUNTS = ("tp", "fp", "fn")
_NO_LABEL, _WEIGHTLESS, _CLOSING = -1, -2, -3  # as LastTable.samples gives them


def write_state(state: State, style: Style) -> Document:
    """`state` must be a copy: compact, and nobody else's."""
    if isinstance(state, Buckets):
        buckets = sorted(state.buckets.items())
        return {
            "now": state.now,
            "buckets": [
                {"bucket": number, **write_tally(table, style)} for number, table in buckets
            ],
        }
    if isinstance(state, LastTable):
        return _write_last(state, style)
    if isinstance(state, FadingTable):
        landmark, newest, *now = state.clock
        clock = {"landmark": landmark, "newest": newest, "now": None if now[0] is None else now}
        return clock | write_tally(state, style, with_seen=True)
    return write_tally(state, style)


def load_state(document: Document, settings: Settings, style: Style) -> State:
    state = new_state(settings)
    if isinstance(state, Buckets):
        _load_buckets(state, document, style)
    elif isinstance(state, LastTable):
        _load_last(state, document, style)
    elif isinstance(state, FadingTable):
        _load_fading(state, document, style)
    else:
        load_tally(state, document, style)
    return state


def _write_counts(words: Words, real: bool = False) -> list[Any]:
    if real:
        return list(np.ascontiguousarray(words).view(np.float64).tolist())
    counts: list[Any] = words[:, 0].tolist()
    rows = np.flatnonzero(words[:, 1])
    for row, fraction in zip(rows.tolist(), words[rows, 1].tolist(), strict=True):
        counts[row] = f"{counts[row]:x}.{fraction:016x}".rstrip("0")
    return counts


def _load_counts(counts: list[Any], real: bool = False) -> Words:
    if real:
        require(all(list(map(type, count)) == [float, float] for count in counts), "a bad count")
        pairs = np.array(counts, np.float64).reshape(-1, 2)
        values, errors = pairs.T
        require((abs(errors) <= 1e-6 * values).all() and (values < 1e150).all(), "a bad count")
        return (pairs + 0.0).view(np.uint64)
    words = np.zeros((len(counts), 2), np.uint64)
    wholes = counts.copy()
    if not set(map(type, counts)) <= {int}:
        for row, count in enumerate(counts):
            if type(count) is not int:
                match = _FRACTIONAL.fullmatch(count)
                if match is None:
                    raise ValueError(f"{count!r} is not a count")
                wholes[row], words[row, 1] = int(match[1], 16), int(match[2].ljust(16, "0"), 16)
    require(min(wholes, default=0) >= 0, "a count is negative")
    words[:, 0] = np.array(wholes, np.uint64)
    return words


def _ints(document: Document, name: str, low: int, high: int) -> Ints:
    values = field(document, name, list)
    require(set(map(type, values)) <= {int}, f"{name!r} holds more than whole numbers")
    array = np.array(values, np.int64)
    require(((low <= array) & (array <= high)).all(), f"{name!r} holds a number out of range")
    return array


def _cell_names(tally: Tally) -> tuple[str, tuple[str, ...]]:
    return ("shapes", _COUNTS) if tally.multilabel else ("pairs", ("true", "pred"))


def _classes(tally: Tally, style: Style) -> tuple[list[Any], list[int], Ints]:
    """The written labels, their old positions, and each old position's new one."""
    labels = tally.classes()
    order = style.order(labels)
    rank = np.arange(len(labels) + 3) - (len(labels) + 3)  # the negative markers map to themselves
    rank[order] = np.arange(len(labels))
    return [style.write(labels[i]) for i in order], order, rank


def write_tally(tally: Tally, style: Style, with_seen: bool = False) -> Document:
    real = tally.is_real
    totals, counts, seen = tally.words()
    classes, order, rank = _classes(tally, style)
    document: Document = {name: getattr(tally, name) for name in _SAMPLES}
    document |= dict(zip(_TOTALS, _write_counts(totals, real), strict=True))
    document["classes"] = classes
    for i, name in enumerate(_COUNTS):
        document[name] = _write_counts(counts[order, i], real)
    if with_seen:
        document["seen"] = seen[order].tolist()
    if tally.multilabel or tally.has_pairs:
        keys, _, words = tally.cell_arrays()
        keys = keys if tally.multilabel else rank[keys]
        rows = np.argsort(np.ravel_multi_index(tuple(keys + 1), keys.max(axis=1, initial=0) + 2))
        name, parts = _cell_names(tally)
        document[name] = dict(zip(parts, keys[:, rows].tolist(), strict=True))
        document[name]["weight"] = _write_counts(words[rows], real)
    return document


def load_tally(tally: Tally, document: Document, style: Style, seen: Ints | None = None) -> None:
    real, settings = tally.is_real, tally.settings
    labels = [settings.admit(label) for label in style.labels(document, "classes")]
    counts = np.stack([_load_counts(field(document, name, list), real) for name in _COUNTS], axis=1)
    keys, weights = np.empty(0, np.int64), []
    if tally.multilabel or tally.has_pairs:
        name, parts = _cell_names(tally)
        cells = field(document, name, dict)
        most = 2**20 if tally.multilabel else len(labels)
        keys = np.stack([_ints(cells, part, -1, most) for part in parts])
        weights = field(cells, "weight", list)
    tally.restore(
        labels,
        tuple(field(document, name, int) for name in _SAMPLES),
        _load_counts([document.get(name) for name in _TOTALS], real),
        counts,
        keys,
        _load_counts(weights, real),
        seen,
    )
    Table(settings, real).plan_merge(tally)  # refuses labels that could not have been counted


def load_instant(document: Document, name: str) -> Instant | None:
    now = optional(document, name, list)
    if now is None:
        return None
    require(list(map(type, now)) == [int, float], f"{name!r} is not a time")
    require(EARLIEST <= now[0] <= LATEST and abs(now[1]) <= 1, f"{name!r} is out of range")
    return now[0], now[1]


def _load_fading(table: FadingTable, document: Document, style: Style) -> None:
    landmark, newest = optional(document, "landmark", int), optional(document, "newest", int)
    now = load_instant(document, "now")
    seen = _ints(document, "seen", EARLIEST, EARLIEST if newest is None else newest)
    load_tally(table, document, style, seen)
    if landmark is None or newest is None or now is None:
        require(landmark is None and newest is None and table.n == 0, "the clock is missing")
    else:
        require(table.n and EARLIEST <= landmark <= newest <= now[0], "the clock is out of order")
        require(newest - landmark <= 260 * table.half_life, "the landmark is too far back")
    if not table.settings.timed:
        require(now == ((newest, 0) if table.n else None), "the clock does not count the samples")
        require(table.n == 0 or newest == table.n - 1, "the clock does not count the samples")
    table.clock = (landmark, newest, None, 0.0) if now is None else (landmark, newest, *now)


def _load_buckets(state: Buckets, document: Document, style: Style) -> None:
    window, now = state.window, optional(document, "now", int)
    if now is not None:
        require(window._bucket(EARLIEST) <= now <= window._bucket(LATEST), "'now' is out of range")
        state.reach(now)
    for part in field(document, "buckets", list):
        number, table = field(part, "bucket", int), Table(state.table.settings)
        load_tally(table, part, style)
        require(now is not None and 0 <= now - number < window._buckets, "a bucket is out of range")
        require(table.n and number not in state.buckets, "a bucket is empty or repeated")
        state.add_bucket(number, table)


def _write_last(table: LastTable, style: Style) -> Document:
    classes, _, rank = _classes(table, style)
    true, pred, words = table.samples()
    document: Document = {"classes": classes}
    if table.multilabel:
        closing = true == _CLOSING
        sample = np.cumsum(closing) - closing
        abstained = closing & (pred == _NO_LABEL)
        for name, side, kept in (
            ("true", true, true >= 0),
            ("pred", pred, (pred >= 0) | abstained),
        ):
            labels, owners = rank[side[kept]], sample[kept]
            document[name] = labels[np.lexsort((labels, owners))].tolist()
            document[f"{name}_sizes"] = np.bincount(owners, minlength=table.n).tolist()
        words = words[closing]
    else:
        document |= {"true": rank[true].tolist(), "pred": rank[pred].tolist()}
    return document | {"n": table.n, "weights": _write_counts(words) if table.weighted else None}


def _load_last(table: LastTable, document: Document, style: Style) -> None:
    """Count the stored samples again, which checks them as it would a user's."""
    labels, n = style.labels(document, "classes"), field(document, "n", int)
    given = optional(document, "weights", list)
    weights = None if given is None else _load_counts(given)
    sides = []
    for name in ("true", "pred"):
        values, starts = _ints(document, name, _WEIGHTLESS, len(labels) - 1), None
        blank = values == _WEIGHTLESS
        if table.multilabel:
            starts = starts_of(_ints(document, f"{name}_sizes", 0, len(values)))
            require(starts[-1] == len(values), f"the sizes do not add up to {name!r}")
        sides.append(Column(np.where(blank, len(labels), values), [*labels, BLANK], starts))
        require(sides[-1].size == n and (weights is None or len(weights) == n), "lengths differ")
        if blank.any():
            weightless = weights is not None and not table.multilabel and not weights[blank].any()
            require(weightless, "a sample with weight has no label")
    table.plan(Batch(sides[0], sides[1], weights))()
    require(table.n == n, "the samples do not fit the window")
    require(len(table.snapshot(False).classes()) == len(labels), "a class has no samples")
