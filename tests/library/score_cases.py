"""Seeded scores of many awkward kinds, and scikit-learn's answers for them."""

import numpy as np
from sklearn import metrics

from streamavg import ScoreAccumulator


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


SHAPES = {
    "ordinary": lambda logits, rng: sigmoid(logits),
    "float32": lambda logits, rng: sigmoid(logits).astype(np.float32),
    "ties": lambda logits, rng: sigmoid(logits).round(1),
    "saturated": lambda logits, rng: sigmoid(30 * logits),
    "tiny": lambda logits, rng: sigmoid(logits) * 1e-305,
    "crowded": lambda logits, rng: 0.7 + logits * 1e-13,
    "around one": lambda logits, rng: 1 + logits * 1e-14,
    "spike": lambda logits, rng: np.where(rng.random(logits.shape) < 0.4, 0.3, sigmoid(logits)),
    "zeros": lambda logits, rng: logits * (rng.random(logits.shape) < 0.5),
    "logits": lambda logits, rng: 5 * logits,
    "huge": lambda logits, rng: logits * 10.0 ** rng.integers(0, 307, logits.shape),
}
WEIGHTS = {
    "none": lambda n, rng: None,
    "whole": lambda n, rng: rng.integers(0, 4, n),
    "fractions": lambda n, rng: rng.lognormal(0, 3, n),
    "large": lambda n, rng: rng.integers(1, 2**45, n),
}


def binary(n, shape="ordinary", seed=0, rate=0.3):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < rate).astype(np.int64)
    return y, SHAPES[shape](rng.normal(size=n) + 1.5 * y - 1, rng)


def multiclass(n, k, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, k, n)
    odds = np.exp(rng.normal(size=(n, k)) + 1.5 * np.eye(k)[y])
    return y, odds / odds.sum(axis=1, keepdims=True)


def multilabel(n, k, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random((n, k)) < 0.3
    return y, sigmoid(rng.normal(size=(n, k)) + 2 * y - 1) * (rng.random((n, k)) < 0.8)


def counted(y, scores, w=None, **settings):
    acc = ScoreAccumulator(**settings)
    acc.update_many(y, scores, w)
    return acc


def exact(metric, y, scores, w=None, average="macro"):
    """scikit-learn's value. It is given ranks, since it overflows on huge scores."""
    ranks = np.unique(scores, return_inverse=True)[1].reshape(np.shape(scores))
    return getattr(metrics, f"{metric}_score")(y, ranks, sample_weight=w, average=average)


FORMS = ("column", "rows", "dicts", "multilabel", "multilabel dicts")


def samples(form, n):
    """Truths and scores as arrays with a row for each sample, and the settings that they need."""
    if form == "column" or form in SHAPES:
        return *binary(n, form.replace("column", "ordinary")), {}
    y, scores = multiclass(n, 4) if form in ("rows", "dicts") else multilabel(n, 4)
    if form.endswith("dicts"):  # a class is missing where its score is low, and 3 comes late
        scores[: n // 2, 3] = 0
        scores = np.array([{k: p for k, p in enumerate(row) if p > 0.2} for row in scores.tolist()])
        scores[n // 3] = {}
    if form == "multilabel dicts":
        y = np.array([set(np.flatnonzero(row).tolist()) for row in y])
    return y, scores, {"multilabel": form.startswith("multilabel")}
