"""The baselines that several sections share."""

import numpy as np

from benchmarks.harness import stream


class Bincounts:
    """Macro-F1 as one would write it in numpy."""

    def __init__(self, classes):
        self.classes = classes
        self.tp, self.true, self.predicted = np.zeros((3, classes))

    def update(self, y, p, w=None):
        hit = y == p
        self.tp += np.bincount(y[hit], None if w is None else w[hit], self.classes)
        self.true += np.bincount(y, w, self.classes)
        self.predicted += np.bincount(p, w, self.classes)

    def compute(self):
        both = self.true + self.predicted
        return np.mean(2 * self.tp[both > 0] / both[both > 0])


def samples(n, classes):
    return list(zip(*(side.tolist() for side in stream(n, classes)), strict=True))


def feed(metric, pairs):
    for y, p in pairs:
        metric.update(y, p)


def feed_and_get(metric, pairs):
    for y, p in pairs:
        metric.update(y, p)
        metric.get()
