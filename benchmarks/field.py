"""One batch into a long-lived macro-F1, beside every library that takes that input.

The cells, and how each library is called, are described in docs/performance.md.
"""

import logging
import warnings
from itertools import cycle, product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pycm
import river.metrics
import scipy.sparse
import torch
import torcheval.metrics
import torchmetrics.classification
from sklearn.metrics import f1_score

from benchmarks.harness import agree, duration, faster, race, stream, timed
from benchmarks.peers import Bincounts
from streamavg import Accumulator

TITLE = "The whole field"
SIZES = (1, 64, 4096, 10**6)
CLASSES = (2, 10, 1000, 100_000)
MOST_CELLS = 10**8  # of a score or indicator matrix


class Entrant(NamedTuple):
    update: object
    value: object  # of the first batch alone, if that is all it has seen
    convert: object = lambda column: column  # done before the clock starts


class OneShot:
    """A library that has no state, and scores each batch afresh."""

    def __init__(self, score):
        self.score = score

    def update(self, *batch):
        self.result = self.score(*batch)

    def entrant(self, *convert):
        return Entrant(self.update, lambda: self.result, *convert)


def tensor(column):
    return torch.from_numpy(column)


def torch_entrant(metric, convert=tensor):
    return Entrant(lambda y, p: metric.update(p, y), lambda: float(metric.compute()), convert)


def torch_entrants(classes, convert=tensor):
    metric = torcheval.metrics.MulticlassF1Score(num_classes=classes, average="macro")
    entrants = {"torcheval": torch_entrant(metric, convert)}
    if classes <= 1000:  # it allocates classes² counters for each batch
        metric = torchmetrics.classification.MulticlassF1Score(classes, validate_args=False)
        entrants["torchmetrics"] = torch_entrant(metric, convert)
    return entrants


def river_entrant():
    metric = river.metrics.MacroF1()

    def update(*batch):
        for sample in zip(*map(listed, batch), strict=True):
            metric.update(*sample)

    def listed(column):
        return column if type(column) is list else column.tolist()

    return Entrant(update, metric.get)


def sklearn_macro(y, p, w=None):
    return f1_score(y, p, average="macro", sample_weight=w, zero_division=0)


def pycm_macro(y, p, w=None):
    matrix = pycm.ConfusionMatrix(y, p, sample_weight=w, metrics_off=True)
    tasks = [(matrix.TP[label], matrix.FP[label] + matrix.FN[label]) for label in matrix.classes]
    return np.mean([2 * tp / (2 * tp + wrong) for tp, wrong in tasks if tp + wrong])


def in_turn(update, batches):
    turn = cycle(batches)
    return lambda: update(*next(turn))


def contest(work, batches, entrants):
    """Race streamavg against the fastest of the libraries. numpy is shown, but is no library."""
    calls, values, trial = {}, [], {}
    for name, (update, value, convert) in entrants.items():
        calls[name] = in_turn(update, [[convert(column) for column in batch] for batch in batches])
        trial[name] = timed(calls[name], 1)
        values.append(value())
        if trial[name] < 0.1:  # then the first call's set-up may be most of that
            (trial[name],) = race(calls[name], rounds=1, least=0.003)
    agree(*values, tolerance=1e-4)  # torch's metrics are float32
    for _ in range(2 * len(batches)):  # to meet the classes, which the others are told up front
        calls["streamavg"]()
    libraries = [name for name in calls if name not in ("streamavg", "numpy")]
    close = [name for name in libraries if trial[name] < 3 * min(map(trial.get, libraries))]
    names = [name for name in calls if name in close or name not in libraries]
    times = dict(zip(names, race(*(calls[name] for name in names), rounds=3), strict=True))
    best = min(close, key=times.get)
    row = faster(work, times["streamavg"], best, times[best], 2)
    if "numpy" in times:
        row = row._replace(peer=f"{row.peer} (numpy: {duration(times['numpy'])})")
    return row


def batch_count(n):
    """Batches take turns, so that no library meets only the one that its caches hold."""
    return max(min(64, 2**18 // n), 1)


def cut(columns, n):
    return [[column[i : i + n] for column in columns] for i in range(0, columns[0].shape[0], n)]


def labels(n, classes, form="int64", confusion=True, **shape):
    columns = stream(n * batch_count(n), classes, **shape)
    acc, numpy = Accumulator(confusion=confusion), Bincounts(classes)
    entrants = {
        "streamavg": Entrant(acc.update_many, lambda: acc.f1("macro")),
        "river": river_entrant(),
        "scikit-learn": OneShot(sklearn_macro).entrant(),
    }
    if classes <= 10:  # it builds classes² Python objects for each batch
        entrants["PyCM"] = OneShot(pycm_macro).entrant(np.asarray)
    if form in ("int64", "int32", "uint8"):
        batches = cut([column.astype(form) for column in columns], n)
        entrants |= torch_entrants(classes)
        if form != "int64":  # torcheval takes only int64, so the cast is part of its work
            update, value, _ = entrants["torcheval"]
            entrants["torcheval"] = Entrant(lambda y, p: update(y.long(), p.long()), value, tensor)
    elif form == "weights":
        batches = cut([*columns, np.random.default_rng(1).random(len(columns[0]))], n)
    else:
        names = np.array([f"class {i}" for i in range(classes)], object)
        categories = pd.Index(names)
        make = {
            "strings": lambda codes: names[codes].tolist(),
            "categoricals": lambda codes: pd.Series(pd.Categorical.from_codes(codes, categories)),
            "Arrow strings": lambda codes: pa.array(names[codes]),
        }[form]
        batches = [[make(column) for column in batch] for batch in cut(columns, n)]
    if form in ("int64", "int32", "uint8", "weights"):
        entrants["numpy"] = Entrant(numpy.update, numpy.compute)
    order = [
        word
        for word, on in zip(("Zipf", "sorted"), map(shape.get, ("zipf", "ordered")), strict=True)
        if on
    ]
    if not confusion:
        order.append("`confusion=False`")
    return contest(", ".join([f"{n:,} × {classes:,} classes", form, *order]), batches, entrants)


def scores(n, classes):
    y, p = stream(n * min(batch_count(n), max(10**7 // (n * classes), 1)), classes)
    values = np.random.default_rng(1).random((len(y), classes), np.float32)
    values[np.arange(len(y)), p] = 2
    acc, numpy = Accumulator(), Bincounts(classes)
    entrants = torch_entrants(classes) | {
        "streamavg": Entrant(acc.update_scores, lambda: acc.f1("macro")),
        "scikit-learn": OneShot(lambda y, s: sklearn_macro(y, s.argmax(1))).entrant(),
        "numpy": Entrant(lambda y, s: numpy.update(y, s.argmax(1)), numpy.compute),
    }
    return contest(f"{n:,} × {classes:,} classes, scores", cut([y, values], n), entrants)


def multilabel(n, classes, sparse):
    """Three labels a sample, or one of two."""
    rows, each = n * min(batch_count(n), max(10**7 // (n * classes), 1)), min(3, classes - 1)
    starts = np.arange(rows + 1) * each
    matrices = []
    for column in stream(rows * each, classes):
        matrix = scipy.sparse.csr_array(
            (np.ones(len(column), bool), column, starts.copy()), (rows, classes)
        )
        matrix.sum_duplicates()
        matrices.append(matrix if sparse else matrix.toarray())
    acc = Accumulator(multilabel=True)

    def f1(y, p):
        return f1_score(y, p, average="macro", zero_division=0)

    entrants = {
        "streamavg": Entrant(acc.update_many, lambda: acc.f1("macro", labels=range(classes))),
        "scikit-learn": OneShot(f1).entrant(),
    }
    if not sparse:
        metric = torchmetrics.classification.MultilabelF1Score(classes, validate_args=False)
        entrants["torchmetrics"] = torch_entrant(metric)
    form = "sparse" if sparse else "dense"
    return contest(f"{n:,} × {classes:,} classes, multilabel, {form}", cut(matrices, n), entrants)


def rows():
    warnings.simplefilter("ignore")  # about classes that a batch lacks
    logging.disable(logging.WARNING)
    for n, classes in product(SIZES, CLASSES):
        yield labels(n, classes)
    for n, classes in product(SIZES[2:], CLASSES[1:]):
        yield labels(n, classes, zipf=True)
        yield labels(n, classes, ordered=True)
    for n, classes in product(SIZES[2:], CLASSES[2:]):
        yield labels(n, classes, confusion=False)
    for form in ("int32", "uint8", "weights", "strings", "categoricals", "Arrow strings"):
        for n, classes in product(SIZES, [10] if form == "uint8" else [10, 1000]):
            yield labels(n, classes, form)
    small = [(n, k) for n, k in product(SIZES, CLASSES) if n * k <= MOST_CELLS]
    for n, classes in small:
        yield scores(n, classes)
    for n, classes in small:
        if classes > 2:
            yield multilabel(n, classes, sparse=False)
    for n, classes in product(SIZES, CLASSES[1:]):
        yield multilabel(n, classes, sparse=True)
