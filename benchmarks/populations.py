"""What the simulations draw from: many units, with two models' outputs for each of their rows.

Each unit that is drawn swaps the two models by a coin's throw. So the models are exactly equal,
though they err in different ways, and a metric's true value is that of both on every unit.
"""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

import streamavg
from streamavg import Accumulator, ScoreAccumulator

DATA = Path(__file__).parents[2] / "shared" / "data"
UNITS = 20_000
OF_LABELS = ("accuracy", "f1_macro", "mcc", "recall_binary")
OF_SCORES = ("roc_auc_binary", "average_precision_binary", "log_loss")


class Draw(NamedTuple):
    """Some units' rows."""

    rows: np.ndarray  # their numbers in the population
    ids: np.ndarray
    swapped: np.ndarray  # whether each row's models are


class Population(NamedTuple):
    template: Callable
    names: tuple[str, ...]
    sizes: np.ndarray  # the rows of each unit, which follow one another
    truths: np.ndarray
    outputs: np.ndarray  # by model, and then by row
    weights: np.ndarray | None = None
    options: dict | None = None  # of `update_many`

    def of_units(self, units, ids, swapped):
        sizes = self.sizes[units]
        starts = (self.sizes.cumsum() - self.sizes)[units] - (sizes.cumsum() - sizes)
        return Draw(*(x.repeat(sizes) for x in (starts, ids, swapped)))._replace(
            rows=starts.repeat(sizes) + np.arange(sizes.sum())
        )

    def pick(self, rng, units):
        """The arguments of `of_units` for a random sample, with new ids."""
        return [rng.integers(top, size=units) for top in (len(self.sizes), 2**62, 2)]

    def draw(self, rng, units):
        return self.of_units(*self.pick(rng, units))

    def batch(self, draw, model=0):
        weights = None if self.weights is None else self.weights[draw.rows]
        return self.truths[draw.rows], self.outputs[draw.swapped ^ model, draw.rows], weights

    def counted(self, draw, model=0, units=True):
        state = self.template(units=units)
        ids = {"unit": draw.ids} if units else {}
        state.update_many(*self.batch(draw, model), **ids, **self.options or {})
        return state.counts()

    def true_values(self):
        rows = np.arange(len(self.truths))
        both = Draw(np.tile(rows, 2), None, np.repeat([0, 1], len(rows)))
        return self.counted(both, units=False).metrics(self.names)


def unit_sizes(rng, shape, units=UNITS):
    if shape == "heavy-tailed":  # a median of 4 rows, and a tenth of the units have half of all
        return np.ceil(rng.lognormal(1.1, 1.3, units)).astype(int)
    return np.full(units, {"equal": 8, "single": 1}[shape])


def skills(rng, sizes):
    """For each model and row. Some units are hard for both models, and some for one."""
    shared, own = rng.normal(size=len(sizes)), rng.normal(size=(2, len(sizes)))
    return (0.8 * shared + 0.6 * own).repeat(sizes, axis=1)


def clustered(rng, sizes, shares):
    """Each row's class. Half the rows take their unit's."""
    own, of_unit = (rng.choice(len(shares), n, p=shares) for n in (sizes.sum(), len(sizes)))
    return np.where(rng.random(len(own)) < 0.5, own, of_unit.repeat(sizes))


def guessed(rng, truths, right, classes):
    """Predictions that are right with these chances, and else another class."""
    wrong = (truths + rng.integers(1, classes, right.shape)) % classes
    return np.where(rng.random(right.shape) < right, truths, wrong)


def labels(rng, sizes):
    truths = clustered(rng, sizes, [0.4, 0.3, 0.2, 0.1])
    right = expit(1.8 - 0.3 * truths + skills(rng, sizes))
    return Population(Accumulator, OF_LABELS, sizes, truths, guessed(rng, truths, right, 4))


def weights(rng, sizes):
    return labels(rng, sizes)._replace(weights=rng.lognormal(0, 1, sizes.sum()))


def scores(rng, sizes):
    truths, skill = clustered(rng, sizes, [0.75, 0.25]), skills(rng, sizes)
    logits = (2 * truths - 1) * (1 + 0.6 * skill) - 0.8 + rng.normal(size=skill.shape)
    return Population(ScoreAccumulator, OF_SCORES, sizes, truths, expit(logits))


def class_scores(rng, sizes):
    truths, skill = clustered(rng, sizes, [0.5, 0.3, 0.2]), skills(rng, sizes)
    logits = np.eye(3)[truths] * (2 + skill[..., None]) + rng.normal(size=(*skill.shape, 3))
    names = "roc_auc_macro", "average_precision_macro", "brier", "calibration_error"
    return Population(ScoreAccumulator, names, sizes, truths, softmax(logits, axis=-1))


def multilabel(rng, sizes):
    truths = np.stack([clustered(rng, sizes, [1 - p, p]) for p in (0.5, 0.3, 0.2, 0.15)], axis=1)
    right = expit(2.2 + skills(rng, sizes))[..., None].repeat(4, axis=-1)
    names = "f1_macro", "f1_micro", "hamming_loss", "jaccard_samples"
    template = partial(Accumulator, multilabel=True)
    return Population(template, names, sizes, truths, guessed(rng, truths, right, 2))


def pixels(rng, sizes):
    """Each row is a mask of 100 pixels, with a spot whose edge the models misplace."""
    radius = rng.lognormal(2.7, 0.6, sizes.sum())
    found = radius * np.exp(0.4 * skills(rng, sizes))
    truths, outputs = ((np.arange(100) < x[..., None]).astype(np.int8) for x in (radius, found))
    names = "f1_binary", "jaccard_macro"
    return Population(Accumulator, names, sizes, truths, outputs, options={"flatten": True})


def tokens(rng, sizes):
    """Each row is a sentence of up to 30 tags, padded with -100."""
    n = sizes.sum()
    truths = rng.choice(5, (n, 30), p=[0.6, 0.15, 0.1, 0.1, 0.05])
    right = expit(2.2 + skills(rng, sizes))[..., None].repeat(30, axis=-1)
    outputs = guessed(rng, truths, right, 5)
    truths[np.arange(30) >= rng.integers(3, 31, (n, 1))] = -100
    template, names = partial(Accumulator, ignore=-100), ("f1_macro", "kappa")
    return Population(template, names, sizes, truths, outputs, options={"flatten": True})


def entities(rng, sizes):
    tags = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    template = partial(streamavg.EntityAccumulator, tags=tags, ignore=-100)
    names = "f1_micro", "f1_macro"
    return tokens(rng, sizes)._replace(template=template, names=names, options=None)


def real(template, names, truths, outputs):
    """Real rows, each a unit. There is one model."""
    sizes = np.ones(len(truths), int)
    return Population(template, names, sizes, truths, np.stack([outputs, outputs]))


def newsgroups():
    truths = np.loadtxt(DATA / "20news.csv", str, delimiter=",", skiprows=1, usecols=0)
    truths, names = np.unique(truths, return_inverse=True)[1], ("roc_auc_macro", "log_loss")
    return real(ScoreAccumulator, names, truths, np.load(DATA / "20news_scores.npy"))


def imagenet():
    pairs = np.loadtxt(DATA / "imagenet.csv", int, delimiter=",", skiprows=1)
    return real(Accumulator, ("accuracy", "f1_macro"), *pairs.T)


def audioset():
    with (DATA / "audioset.jsonl").open(encoding="utf-8") as file:
        rows = [[set(row[side]) for side in ("y_true", "y_pred")] for row in map(json.loads, file)]
    template = partial(Accumulator, multilabel=True)
    return real(template, ("f1_micro", "f1_samples"), *np.array(rows).T)


def phishing():
    """The scores of one of river's models, each given before it learned from the sample."""
    from river import datasets, linear_model, preprocessing

    model, rows = preprocessing.StandardScaler() | linear_model.LogisticRegression(), []
    for features, truth in datasets.Phishing():
        rows.append((truth, model.predict_proba_one(features)[True]))
        model.learn_one(features, truth)
    truths, outputs = np.array(rows).T
    return real(ScoreAccumulator, OF_SCORES, truths.astype(int), outputs)


MADE_UP = {
    make.__name__.replace("_", " "): make
    for make in (labels, weights, multilabel, scores, class_scores, pixels, tokens, entities)
}


@cache
def population(kind, shape):
    rng = np.random.default_rng(list(f"{kind} {shape}".encode()))
    return MADE_UP[kind](rng, unit_sizes(rng, shape))


def print_table(title, columns, rows):
    print(f"\n{title}\n\n|", " | ".join(columns), "|\n|---|" + "--:|" * (len(columns) - 1))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
