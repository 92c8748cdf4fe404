"""What the simulations draw from: the probability of each (truth, baseline, candidate)."""

import itertools
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np
from river import datasets, linear_model, naive_bayes, preprocessing


class Population(NamedTuple):
    triples: np.ndarray  # three rows, of classes numbered from 0
    chances: np.ndarray

    def matrix(self):
        """The baseline's confusion matrix, which sums to 1."""
        cells = np.zeros((self.triples.max() + 1,) * 2)
        np.add.at(cells, tuple(self.triples[:2]), self.chances)
        return cells


def population_of(weights):
    chances = np.array(list(weights.values()), float)
    return Population(np.array(list(weights)).T, chances / chances.sum())


def made_up(sizes):
    """The baseline errs on 5% of the first class and 25% of the last, the candidate on 30% and 15%.

    A mistake goes to one of the two neighbouring classes. Half the time the candidate just copies
    the baseline.
    """
    weights, classes = Counter(), len(sizes)
    errors = np.linspace([0.05, 0.3], [0.25, 0.15], classes)
    for true, b, c in itertools.product(range(classes), (-1, 0, 1), (-1, 0, 1)):
        first, second = np.where([b, c], errors[true] / 2, 1 - errors[true])
        chance = sizes[true] * first * (second + (b == c)) / 2
        weights[true, (true + b) % classes, (true + c) % classes] += chance
    return population_of(weights)


def real(dataset, linear):
    """Two river models' predictions, each made before the model learned from the sample."""
    models = [preprocessing.StandardScaler() | linear, naive_bayes.GaussianNB()]
    numbers, weights = {}, Counter()
    for x, y in dataset:
        labels = [y, *(model.predict_one(x) for model in models)]
        if None not in labels:
            weights[tuple(numbers.setdefault(label, len(numbers)) for label in labels)] += 1
        for model in models:
            model.learn_one(x, y)
    return population_of(weights)


_MAKERS = {
    "10 balanced classes": lambda: made_up(np.ones(10)),
    "20 Zipf classes": lambda: made_up(1 / np.arange(1, 21)),
    "ImageSegments": lambda: real(datasets.ImageSegments(), linear_model.SoftmaxRegression()),
    "Phishing": lambda: real(datasets.Phishing(), linear_model.LogisticRegression()),
}
NAMES = list(_MAKERS)


@cache
def population(name):
    return _MAKERS[name]()
