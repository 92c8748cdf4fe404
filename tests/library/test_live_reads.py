"""Metrics that are read in a loop come from the live counts, and equal a snapshot's to the bit."""

import math

import numpy as np
import pytest

from streamavg import Accumulator
from tests.library.reference import WINDOWS, at

RATIOS = ("precision", "recall", "f1", "jaccard", "specificity", "ovr_accuracy")


def read_all(source, pos_label, multilabel):
    values = [source.accuracy()]
    if not multilabel:
        values += [source.mcc(), source.kappa(), source.balanced_accuracy()]
    for average in ("macro", "micro", "weighted", "binary"):
        for fill in (0, 1.0, math.nan):
            options = {"pos_label": pos_label, "zero_division": fill}
            values += [getattr(source, name)(average, **options) for name in RATIOS]
            values.append(source.fbeta(average, beta=0.3, **options))
    return [value.hex() for value in values]


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("weights", [[1], [0, 1, 3], [1e-9, 0.1, 1, 7e11]], ids=str)
@pytest.mark.parametrize(("classes", "multilabel"), [(2, False), (40, False), (6, True)])
def test_the_bits_of_a_snapshot(classes, multilabel, weights, window, monkeypatch):
    random, snapshots, view = np.random.default_rng(classes), [], Accumulator._view
    acc = Accumulator(range(classes), multilabel=multilabel, window=window)
    monkeypatch.setattr(Accumulator, "_view", lambda *a, **k: snapshots.append(1) or view(*a, **k))
    for step in range(200):
        y, p, other = random.integers(classes, size=3).tolist()
        p = [y, y, p, None][random.integers(4)]
        if multilabel:
            y, p = {y, other}, None if p is None else {p}
        acc.update(y, p, random.choice(weights).item(), **at(window, step / 4))
        if step in (0, 1, 2, 9, 50, 198, 199):
            wanted = read_all(acc.counts(), 1, multilabel)
            snapshots.clear()
            assert read_all(acc, 1, multilabel) == wanted
    assert snapshots == []


def test_a_label_is_found_after_it_loses_its_place_in_the_memo():
    labels = [5 + 2**12 * i for i in range(200)]  # they all want one place
    acc = Accumulator()
    for spelled in (int, float, np.int64, int):
        for label in labels:
            acc.update(spelled(label), spelled(label))
    assert acc.classes == labels
    assert [acc.recall("binary", pos_label=label) for label in labels] == [1] * 200
