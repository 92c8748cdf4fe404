"""The compiled formulas against the same in Python, and the newer metrics against scikit-learn."""

import math
from fractions import Fraction

import numpy as np
import pytest
from sklearn import metrics as sk

from streamavg import Accumulator, Counts, Last
from streamavg._families.labels.formulas import total
from tests.library.reference import batch, exact

FORMULAS = {
    "precision": lambda tp, fp, fn, tn: tp / (tp + fp),
    "recall": lambda tp, fp, fn, tn: tp / (tp + fn),
    "f1": lambda tp, fp, fn, tn: 2 * tp / (2 * tp + (fp + fn)),
    "jaccard": lambda tp, fp, fn, tn: tp / (tp + (fp + fn)),
    "specificity": lambda tp, fp, fn, tn: tn / (tn + fp),
    "ovr_accuracy": lambda tp, fp, fn, tn: (tp + tn) / (tp + tn + (fp + fn)),
    "npv": lambda tp, fp, fn, tn: tn / (tn + fn),
    "fpr": lambda tp, fp, fn, tn: fp / (fp + tn),
    "selection_rate": lambda tp, fp, fn, tn: (tp + fp) / (tp + fp + (tn + fn)),
}


def stream(classes, seed):
    random = np.random.default_rng(seed)
    y, guesses = random.integers(classes, size=(2, 30 * classes))
    return y, np.where(random.random(len(y)) < 0.6, y, guesses), 10 ** random.uniform(-9, 9, len(y))


@pytest.mark.parametrize("classes", [2, 7, 300])
@pytest.mark.parametrize("name", FORMULAS)
def test_each_average_is_rounded_once(name, classes):
    counts = batch(*stream(classes, 1)).counts()
    tasks = counts.tp, counts.fp, counts.fn, counts.tn
    values = FORMULAS[name](*tasks)
    for source in (counts, Counts(counts.classes, *tasks)):
        read = getattr(source, name)
        assert list(read(None).values()) == values.tolist()
        assert read("binary") == values[1]
        assert read("macro") == float(sum(map(exact, values))) / classes
        assert read("weighted") == math.fsum(values * counts.support) / math.fsum(counts.support)
        assert read("micro") == pytest.approx(FORMULAS[name](*map(math.fsum, tasks)), rel=1e-15)


def test_a_sum_whose_last_bit_is_in_doubt():
    tp = [1.0, 2.0**-53, 2.0**-120]  # the last term breaks the tie
    counts = Counts(range(3), tp, fp=[3, 0, 0])
    assert counts.precision("micro") == math.fsum(tp) / (math.fsum(tp) + 3) != 0.25


@pytest.mark.parametrize("classes", [2, 7, 300])
def test_mcc_and_kappa_against_fractions(classes):
    y, p, w = stream(classes, 2)
    true, predicted, weights = [0] * classes, [0] * classes, list(map(exact, w))
    for a, b, weight in zip(y, p, weights, strict=True):
        true[a] += weight
        predicted[b] += weight
    n, right = sum(weights), sum(x for x, hit in zip(weights, y == p, strict=True) if hit)
    chance = np.dot(true, predicted)
    spreads = [n * n - np.dot(side, side) for side in (true, predicted)]
    acc = batch(y, p, w)
    assert acc.kappa() == pytest.approx(Fraction(n * right - chance, n * n - chance), rel=1e-13)
    assert acc.mcc() == pytest.approx(
        (n * right - chance) / math.sqrt(math.prod(spreads)), rel=1e-13
    )


@pytest.mark.parametrize("weights", ["linear", "quadratic"])
@pytest.mark.parametrize("declared", [None, [5, 0, 1, 9, 7, 3, 2, 4, 6, 8, 12, 10]])
def test_weighted_kappa_is_scikit_learns(weights, declared):
    y, p, w = stream(7, 3)
    y, p, w = 2 * y, 2 * p, np.log10(w) + 9
    wanted = sk.cohen_kappa_score(y, p, labels=declared, weights=weights, sample_weight=w)
    acc, name = batch(y, p, w, classes=declared), f"kappa_{weights}"
    assert acc.kappa(weights=weights) == acc.counts().metrics(name)[name] == pytest.approx(wanted)


def test_weighted_kappa_at_its_edges():
    acc = batch([0, 1, 4, 4, 1], [0, 1, 4, 1, 4], classes=range(5))
    assert acc.kappa(weights="quadratic") == pytest.approx(0.357143, abs=1e-6)
    abstaining = batch([0, 0, 1, 1, 1], [0, None, 1, 0, 1])
    assert abstaining.kappa(weights="linear") == pytest.approx(abstaining.kappa())
    assert Accumulator().kappa(weights="linear") == batch([1], [1]).kappa(weights="linear") == 0
    assert batch([3, 0, 1], [0, 0, 1], window=Last(2)).kappa(weights="quadratic") == 1
    for options, match in (
        ({"weights": "cubic"}, "'linear', 'quadratic' or None"),
        ({"weights": "linear", "baseline": "majority"}, "leave out"),
    ):
        with pytest.raises(ValueError, match=match):
            acc.kappa(**options)
    with pytest.raises(ValueError, match="confusion=True"):
        batch([0], [1], confusion=False).kappa(weights="linear")


@pytest.mark.parametrize("spread", [0, 5, 100, 290])
def test_a_long_total_is_rounded_only_once(spread):
    rng = np.random.default_rng(spread)
    values = rng.normal(size=5000) * 10.0 ** rng.uniform(-spread, spread, 5000)
    for terms in (values, abs(values), np.concatenate([values, [1e-30], -values])):
        assert total(terms) == math.fsum(terms)
