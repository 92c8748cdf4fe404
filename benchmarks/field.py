"""A stream of batches from an empty state through one macro-F1, beside the other libraries.

A row names the fastest library that takes its input. torchmetrics and torcheval get ready tensors,
both cores and no argument checks. scikit-learn and PyCM have no state, so they score the joined
batches at the end, and river loops over the rows. numpy's three `bincount`s are shown for scale.
"""

import logging
import warnings
from functools import partial
from itertools import product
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
SIZES = (64, 4096, 200_000)
CLASSES = (10, 1000, 100_000)
MOST_CELLS = 10**7  # of a score or indicator matrix


class Entrant(NamedTuple):
    start: object  # makes an empty metric, and returns its update and its read
    convert: object = lambda column: column  # done before the clock starts


def ours(method="update_many", labels=None, **settings):
    def start():
        acc = Accumulator(**settings)
        return getattr(acc, method), lambda: acc.f1("macro", labels=labels)

    return Entrant(start)


def one_shot(score):
    """A library that has no state: the batches are kept, joined and scored at the end."""

    def start():
        batches = []
        return lambda *batch: batches.append(batch), lambda: score(
            *map(joined, zip(*batches, strict=True))
        )

    return Entrant(start)


def joined(parts):
    return (scipy.sparse.vstack if scipy.sparse.issparse(parts[0]) else np.concatenate)(parts)


def torch_entrant(make, cast=lambda column: column):
    def start():
        metric = make()
        return lambda y, p: metric.update(cast(p), cast(y)), lambda: float(metric.compute())

    return Entrant(start, torch.from_numpy)


def torch_entrants(classes, **cast):
    """torcheval takes only int64 labels, so a cast is part of its work."""
    make = partial(torcheval.metrics.MulticlassF1Score, num_classes=classes, average="macro")
    entrants = {"torcheval": torch_entrant(make, **cast)}
    if classes <= 1000:  # it allocates classes² counters for each batch
        make = partial(torchmetrics.classification.MulticlassF1Score, classes, validate_args=False)
        entrants["torchmetrics"] = torch_entrant(make)
    return entrants


def start_river():
    metric = river.metrics.MacroF1()

    def update(*batch):
        for sample in zip(*map(listed, batch), strict=True):
            metric.update(*sample)

    def listed(column):
        return column if type(column) is list else column.tolist()

    return update, metric.get


def numpy_entrant(classes, decide=lambda predictions: predictions):
    def start():
        counts = Bincounts(classes)
        return lambda y, p, *w: counts.update(y, decide(p), *w), counts.compute

    return Entrant(start)


def sklearn_macro(y, p, w=None):
    return f1_score(y, p, average="macro", sample_weight=w, zero_division=0)


def pycm_macro(y, p, w=None):
    matrix = pycm.ConfusionMatrix(y, p, sample_weight=w, metrics_off=True)
    tasks = [(matrix.TP[label], matrix.FP[label] + matrix.FN[label]) for label in matrix.classes]
    return np.mean([2 * tp / (2 * tp + wrong) for tp, wrong in tasks if tp + wrong])


def evaluate(start, batches, values):
    update, read = start()
    for batch in batches:
        update(*batch)
    values.append(read())


def contest(work, batches, entrants):
    """Race streamavg against the fastest of the libraries. numpy is shown, but is no library."""
    calls, values, times = {}, [], {}
    for name, (start, convert) in entrants.items():
        converted = [[convert(column) for column in batch] for batch in batches]
        calls[name] = partial(evaluate, start, converted, values)
        times[name] = timed(calls[name], 1)
    agree(*values, tolerance=1e-4)  # torch's metrics are float32
    quick = [name for name in calls if times[name] < 0.05]  # the others are timed once
    times |= zip(quick, race(*map(calls.get, quick), rounds=2, least=0.01), strict=True)
    best = min(times.keys() - {"streamavg", "numpy"}, key=times.get)
    row = faster(f"{len(batches)} × {work}", times["streamavg"], best, times[best], 2)
    if "numpy" in times:
        row = row._replace(peer=f"{row.peer} (numpy: {duration(times['numpy'])})")
    return row


def batch_count(n):
    return max(min(32, 2**14 // n), 1)


def cut(columns, n):
    return [[column[i : i + n] for column in columns] for i in range(0, columns[0].shape[0], n)]


def labels(n, classes, form="int64", confusion=True):
    columns = stream(n * batch_count(n), classes)
    entrants = {"streamavg": ours(confusion=confusion), "scikit-learn": one_shot(sklearn_macro)}
    if n * batch_count(n) < 10**5 or form not in ("int64", "int32"):  # else it is far behind
        entrants["river"] = Entrant(start_river)
    if classes <= 10 and n < 10**5:  # it builds classes² Python objects, and loops over the rows
        entrants["PyCM"] = one_shot(pycm_macro)
    if form in ("int64", "int32"):
        batches = cut([column.astype(form) for column in columns], n)
        entrants |= torch_entrants(
            classes, **({} if form == "int64" else {"cast": torch.Tensor.long})
        )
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
        if n > 64:  # it sorts the strings, and is far behind river
            del entrants["scikit-learn"]
    if form in ("int64", "int32", "weights"):
        entrants["numpy"] = numpy_entrant(classes)
    work = f"{n:,} rows, {classes:,} classes, {form}" + ("" if confusion else ", `confusion=False`")
    return contest(work, batches, entrants)


def scores(n, classes):
    y, p = stream(n * min(batch_count(n), max(10**6 // (n * classes), 1)), classes)
    values = np.random.default_rng(1).random((len(y), classes), np.float32)
    values[np.arange(len(y)), p] = 2
    entrants = torch_entrants(classes) | {
        "streamavg": ours("update_scores"),
        "scikit-learn": one_shot(lambda y, s: sklearn_macro(y, s.argmax(1))),
        "numpy": numpy_entrant(classes, lambda s: s.argmax(1)),
    }
    return contest(f"{n:,} rows, {classes:,} classes, scores", cut([y, values], n), entrants)


def multilabel(n, classes, sparse):
    """Three labels a sample."""
    rows, each = n * min(batch_count(n), max(10**6 // (n * classes), 1)), min(3, classes - 1)
    starts = np.arange(rows + 1) * each
    matrices = []
    for column in stream(rows * each, classes):
        matrix = scipy.sparse.csr_array(
            (np.ones(len(column), bool), column, starts.copy()), (rows, classes)
        )
        matrix.sum_duplicates()
        matrices.append(matrix if sparse else matrix.toarray())

    def f1(y, p):
        return f1_score(y, p, average="macro", zero_division=0)

    entrants = {
        "streamavg": ours(labels=range(classes), multilabel=True),
        "scikit-learn": one_shot(f1),
    }
    if not sparse:
        make = partial(torchmetrics.classification.MultilabelF1Score, classes, validate_args=False)
        entrants["torchmetrics"] = torch_entrant(make)
    form = "sparse" if sparse else "dense"
    return contest(
        f"{n:,} rows, {classes:,} classes, multilabel, {form}", cut(matrices, n), entrants
    )


def rows():
    warnings.simplefilter("ignore")  # about classes that a batch lacks
    logging.disable(logging.WARNING)
    for n, classes in product(SIZES, CLASSES):
        yield labels(n, classes)
    for classes in CLASSES[1:]:
        yield labels(SIZES[-1], classes, confusion=False)
    for form in ("int32", "weights", "strings", "categoricals", "Arrow strings"):
        for n, classes in ((64, 10), (4096, 1000), (SIZES[-1], 10)):
            yield labels(n, classes, form)
    small = [(n, k) for n, k in product(SIZES, CLASSES[:2]) if n * k <= MOST_CELLS]
    for n, classes in small:
        yield scores(n, classes)
    for n, classes in small:
        yield multilabel(n, classes, sparse=False)
    for n, classes in product(SIZES[:2], CLASSES[1:]):
        yield multilabel(n, classes, sparse=True)
