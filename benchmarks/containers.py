"""A million labels in the containers that people hold them in, from an empty state to macro-F1."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from benchmarks.harness import agree, faster, race, stream
from streamavg import Accumulator

TITLE = "A million labels, by container"
N, CLASSES = 1_000_000, 20
WORDS = ["news", "sport", "hardware", "politics", "misc", "science", "tv"]


def ours(y_true, y_pred, w=None):
    acc = Accumulator()
    acc.update_many(y_true, y_pred, w)
    return acc.f1("macro")


def macro_f1(matrix):
    return np.mean(2 * matrix.diagonal() / (matrix.sum(axis=0) + matrix.sum(axis=1)))


def by_polars(frame):
    true, pred, counts = frame.group_by("true", "pred").len().get_columns()
    places = {label: i for i, label in enumerate({*true, *pred})}
    matrix = np.zeros((len(places), len(places)))
    matrix[[places[x] for x in true], [places[x] for x in pred]] = counts
    return macro_f1(matrix)


def by_bincount(y, p, w=None):
    return macro_f1(np.bincount(y * CLASSES + p, w, CLASSES**2).reshape(CLASSES, CLASSES))


def by_count_nonzero(y, p):
    tp, truths, predictions = map(np.count_nonzero, (y & p, y, p))
    wrong = truths + predictions - 2 * tp
    return macro_f1(np.array([[len(y) - tp - wrong, wrong], [0, tp]]))


def row(work, given, peer_name, peer, target):
    agree(ours(*given), peer())
    mine, theirs = race(lambda: ours(*given), peer)
    return faster(work, mine, peer_name, theirs, target)


def text_rows():
    """The peer's frame is built beforehand, even where the labels are not in polars."""
    names = np.array([".".join((WORDS * 2)[i % 7 :][: 1 + i % 3]) for i in range(CLASSES)])
    sides = [names[side] for side in stream(N, CLASSES)]
    frame = pl.DataFrame(dict(zip(("true", "pred"), sides, strict=True)))
    for name, make, target in (
        ("polars", pl.Series, 2),
        ("pandas", lambda side: pd.Series(side, dtype="string[pyarrow]"), 2),
        ("Arrow", pa.array, 2),
        ("a list", np.ndarray.tolist, 1.5),
        ("an object array", lambda side: side.astype(object), 1.5),
        ("numpy text", np.asarray, 1),
    ):
        work, given = f"Text of 20 classes, in {name}", list(map(make, sides))
        yield row(work, given, "polars' group_by", lambda: by_polars(frame), target)


def number_rows():
    y, p = stream(N, CLASSES)
    w = np.random.default_rng(1).random(N)
    for name, make in (
        ("Nullable integers, in pandas", lambda side: pd.Series(side, dtype="Int64")),
        ("Nullable integers, in polars", pl.Series),
        ("Whole floats", lambda side: side.astype(float)),
    ):
        yield row(name, (make(y), make(p)), "bincount", lambda: by_bincount(y, p), 1)
    gaps = w < 0.1
    for name, make in (
        ("pandas", lambda side, mask: pd.Series(pd.arrays.IntegerArray(side, mask))),
        ("Arrow", lambda side, mask: pa.array(side, mask=mask)),
    ):
        given = make(y, np.zeros(N, bool)), make(p, gaps)
        agree(ours(*given), ours(y, np.where(gaps, np.nan, p)))
        mine, theirs = race(lambda: ours(*given), lambda: by_bincount(y, p))
        yield faster(f"Integers, a tenth null, in {name}", mine, "bincount, no nulls", theirs, 1)
    yield row("Weighted integers", (y, p, w), "bincount", lambda: by_bincount(y, p, w), 1)
    flags = [side == 1 for side in stream(N, 2)]
    yield row("Bools", flags, "three count_nonzeros", lambda: by_count_nonzero(*flags), 1)


def rows():
    yield from text_rows()
    yield from number_rows()
