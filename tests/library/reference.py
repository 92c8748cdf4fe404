"""Plain, slow answers to hold the library against, and the checks that the tests share."""

import math
from collections import defaultdict
from contextlib import contextmanager
from datetime import timedelta
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from streamavg import Accumulator, Fading, Last, Within

SECOND = timedelta(seconds=1)
RATIOS = ("precision", "recall", "f1", "jaccard", "specificity", "ovr_accuracy")
WINDOWS = {
    "plain": None,
    "last": Last(7),
    "within": Within(10 * SECOND, SECOND),
    "fading": Fading(5),
    "fading-time": Fading(4 * SECOND),
}


def is_timed(window):
    return isinstance(window, Within) or isinstance(getattr(window, "half_life", 0), timedelta)


def at(window, t):
    """The keyword `t`, for a window that takes it."""
    return {"t": t} if is_timed(window) else {}


def exact(w):
    """A weight, rounded once to a multiple of 2**-64."""
    return Fraction(round(Fraction(w) * 2**64), 2**64)


def one_by_one(samples, **settings):
    """An accumulator that took `(true, predicted[, weight[, time]])` samples singly."""
    acc = Accumulator(**settings)
    for sample in samples:
        acc.update(*sample[:3], **at(settings.get("window"), sample[-1]))
    return acc


def batch(y_true, y_pred, w=None, t=None, **settings):
    acc = Accumulator(**settings)
    acc.update_many(y_true, y_pred, w, t=t)
    return acc


def in_one_batch(samples, **settings):
    acc = Accumulator(**settings)
    add_batch(acc, samples, settings.get("window"))
    return acc


def add_batch(acc, samples, window=None):
    columns = [list(column) for column in zip(*samples, strict=True)] or [[], []]
    acc.update_many(*columns[:3], **at(window, columns[-1]))


def tasks_of(samples, multilabel=False, ignore=(), number=exact):
    """Each class's [tp, fp, fn], and the total weight, of `(true, predicted, weight)` samples."""
    tasks, total = defaultdict(lambda: [0, 0, 0]), 0
    for true, pred, w in samples:
        if not multilabel and true in ignore:
            continue
        weight = number(w)
        total += weight
        true, pred = (set(true), set(pred or ())) if multilabel else ({true}, {pred} - {None})
        for label in (true | pred).difference(ignore) if weight else ():
            tasks[label][2 if label not in pred else 0 if label in true else 1] += weight
    return dict(tasks), total


def assert_counts(state, samples, multilabel=False, ignore=()):
    """The state holds exactly these `(true, predicted, weight)` samples."""
    tasks, total = tasks_of(samples, multilabel, ignore)
    counts = state.counts()
    found = zip(counts.tp, counts.fp, counts.fn, counts.tn, strict=True)
    assert dict(zip(counts.classes, found, strict=True)) == {
        label: tuple(map(float, (*task, total - sum(task)))) for label, task in tasks.items()
    }
    kept = [s for s in samples if multilabel or s[0] not in ignore]
    assert counts.n == len(kept)
    assert float(counts.total_weight) == float(total)
    assert counts.abstained == sum(
        p is None or (not multilabel and p in ignore) for _, p, _ in kept
    )


def reads(x, fills=(0.0, 1.0, math.nan)):
    """Every read by name. A refusal is None, and NaN is text so that it equals itself."""
    calls = {
        name: getattr(x, name)
        for name in ("accuracy", "balanced_accuracy", "mcc", "kappa", "hamming_loss", "confusions")
    }
    calls |= {"f1_of_averages": x.f1_of_averages, "matrix": lambda: x.confusion_matrix().tolist()}
    ratios = {name: getattr(x, name) for name in RATIOS} | {"fbeta": partial(x.fbeta, beta=0.3)}
    for name, ratio in ratios.items():
        for average in ("macro", "micro", "weighted", "binary", "samples", None):
            for fill in fills:
                calls[name, average, str(fill)] = partial(ratio, average, zero_division=fill)
    result = {name: getattr(x, name) for name in ("n", "abstained", "total_weight", "classes")}
    for name, call in calls.items():
        try:
            result[name] = _comparable(call())
        except ValueError:
            result[name] = None
    return result


def _comparable(value):
    if isinstance(value, dict):
        return {key: _comparable(part) for key, part in value.items()}
    return "nan" if value != value else value


def assert_close_reads(a, b, tolerance=1e-12):
    left, right = reads(a, fills=(0.0,)), reads(b, fills=(0.0,))
    del left["confusions"]  # ties may fall either way; the matrix has the same weights
    for name, value in left.items():
        if name == "matrix" and isinstance(value, list):
            np.testing.assert_allclose(value, right[name], rtol=tolerance)
        elif isinstance(value, float | dict):
            assert value == pytest.approx(right[name], rel=tolerance, abs=tolerance), name
        else:
            assert value == right[name], name


@contextmanager
def refused(state, match, error=ValueError):
    """The block raises, and leaves the state as it was."""
    before, late = state.copy(), state.late
    with pytest.raises(error, match=match):
        yield
    assert state == before
    assert state.late == late
