"""`python -m benchmarks.coverage` simulates how often 95% intervals hold the true value."""

import argparse
import itertools
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamavg import Accumulator, Counts
from streamavg._families.labels.formulas import RATIOS
from streamavg._families.labels.intervals import macro_ends

DATA = Path(__file__).parents[2] / "shared" / "data"
CLASSES = (2, 5, 20, 100)
SAMPLES = (100, 1_000, 10_000)
ERROR_RATES = (0.3, 0.1)
SHAPES = {
    "balanced": [np.ones],
    "long-tailed": [lambda k: 1 / np.arange(1, k + 1), lambda k: np.geomspace(100, 1, k)],
}
SAMPLES_PER_CLASS, MOST_SAMPLES = (15, 50, 150, 500), 50_000  # of resampled real predictions
AVERAGES = ("macro", "micro", "binary")
# With no abstentions, accuracy and the three micro averages are one interval.
READS = [("f1", "micro"), *itertools.product(("precision", "recall", "f1"), ("macro", "binary"))]


class Outcomes(NamedTuple):
    """For each stream of one setting and one metric."""

    held: np.ndarray  # whether its interval holds the true value
    reliable: np.ndarray
    reliable_by_errors: np.ndarray  # by the rule of version 0.1


def population(sizes, error_rate):
    """The probability of each (true, predicted) pair.

    The largest class errs half as often as `error_rate` and the smallest 1.5 times as often. A
    third of a class's errors go to its neighbour, and the rest to the others by their size.
    """
    classes = len(sizes)
    others = sizes * (1 - np.eye(classes))
    neighbour = np.roll(np.eye(classes), -1, axis=1)
    mistakes = neighbour / 3 + 2 / 3 * others / others.sum(axis=1, keepdims=True)
    errors = error_rate * np.linspace(0.5, 1.5, classes)
    return (np.diag(1 - errors) + errors[:, None] * mistakes) * (sizes / sizes.sum())[:, None]


def learned(stream, model):
    """The pairs of a river model that predicts each sample and then learns it."""
    acc = Accumulator()
    for features, label in stream:
        if (predicted := model.predict_one(features)) is not None:
            acc.update(label, predicted)
        model.learn_one(features, label)
    return acc.confusion_matrix(normalize="all")


def real_populations():
    from river import datasets, linear_model, naive_bayes, preprocessing, tree

    def scaled(model):
        return preprocessing.StandardScaler() | model

    yield "Phishing", learned(datasets.Phishing(), scaled(linear_model.LogisticRegression()))
    yield "Bananas", learned(datasets.Bananas(), tree.HoeffdingTreeClassifier())
    yield "Shuttle", learned(datasets.Shuttle().take(10_000), naive_bayes.GaussianNB())
    yield (
        "ImageSegments",
        learned(datasets.ImageSegments(), scaled(linear_model.SoftmaxRegression())),
    )
    for name in ("20news", "imagenet"):
        if not (path := DATA / f"{name}.csv").exists():
            print(f"Left out, since it is absent: {path}")
            continue
        acc = Accumulator()
        acc.update_many(*np.loadtxt(path, str, delimiter=",", skiprows=1).T)
        yield name, acc.confusion_matrix(normalize="all")


def settings():
    """Each one's kind of data, name, population and number of samples."""
    for kind, shapes in SHAPES.items():
        for shape, classes, rate in itertools.product(shapes, CLASSES, ERROR_RATES):
            sizes = shape(classes)
            name = f"{classes} classes at {sizes[0] / sizes[-1]:.0f}:1, {rate:.0%} errors"
            yield from ((kind, name, population(sizes, rate), samples) for samples in SAMPLES)
    for name, cells in real_populations():
        sizes = [each * len(cells) for each in SAMPLES_PER_CLASS]
        yield from (("real", name, cells, size) for size in sizes if size <= MOST_SAMPLES)


def true_value(cells, metric, average, pos_label):
    hits, true, predicted = np.diag(cells), cells.sum(axis=1), cells.sum(axis=0)
    whole = {"precision": predicted, "recall": true, "f1": (true + predicted) / 2}[metric]
    if average == "micro":
        return hits.sum() / whole.sum()
    return np.mean(hits / whole) if average == "macro" else hits[pos_label] / whole[pos_label]


def reliable_by_errors(counts: Counts, metric, average, value):
    """Version 0.1 asked for 30 hits and 30 errors or, of a macro interval, for no widening."""
    if average == "macro":
        return not macro_ends(counts._view(), RATIOS[metric], value, z=1)[2]
    return average == "micro" and 30 <= round(value * counts.n) <= counts.n - 30


def simulate(cells, samples, runs, seed=0):
    """The `Outcomes` of each read. "binary" is that of the smallest class."""
    rng = np.random.default_rng([seed, len(cells), samples])
    smallest = len(cells) - 1 - int(cells.sum(axis=1)[::-1].round(12).argmin())
    truths = {read: true_value(cells, *read, smallest) for read in READS}
    pairs, acc, outcomes = np.nonzero(cells), Accumulator(range(len(cells))), defaultdict(list)
    for _ in range(runs):
        repeats = rng.multinomial(samples, cells[pairs] / cells[pairs].sum())
        acc.reset()
        acc.update_many(*(np.repeat(side, repeats) for side in pairs))
        counts = acc.counts()
        for read, truth in truths.items():
            result = counts.interval(*read, pos_label=smallest)
            by_errors = reliable_by_errors(counts, *read, result.value)
            outcomes[read].append((result.low <= truth <= result.high, result.reliable, by_errors))
    return {read: Outcomes(*np.transpose(rows)) for read, rows in outcomes.items()}


def span(values):
    return f"{100 * min(values):.1f}–{100 * max(values):.1f}%" if values else "–"


def summary(cases):
    """Of (held, flagged) arrays: how many are mostly flagged, and how the flagged ones cover."""
    most = [held[flagged].mean() for held, flagged in cases if flagged.mean() >= 0.5]
    few = [held[flagged].mean() for held, flagged in cases if 0.1 <= flagged.mean() < 0.5]
    return f"{len(most)} | {span(most)} | {span(few)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="streams for each setting")
    runs, table, under = parser.parse_args().runs, defaultdict(list), []
    for seed, (kind, name, cells, samples) in enumerate(settings()):
        for (metric, average), case in simulate(cells, samples, runs, seed).items():
            table[average, kind].append(case)
            if case.reliable.mean() >= 0.5 and (covers := case.held[case.reliable].mean()) < 0.92:
                under.append(f"{metric}_{average}, {name}, {samples:,} samples: {covers:.1%}")
    columns = ["Flagged", "Coverage", "Where few are"]
    header = ["Average", "Data", "Cases", *columns, *(f"0.1: {c.lower()}" for c in columns)]
    print("|", " | ".join(header), "|\n|---|---|" + "--:|" * 7)
    for average, kind in itertools.product(AVERAGES, [*SHAPES, "real"]):
        cases = table[average, kind]
        now = summary([(case.held, case.reliable) for case in cases])
        before = summary([(case.held, case.reliable_by_errors) for case in cases])
        before = "– | – | –" if average == "binary" else before
        print(f"| {average} | {kind} | {len(cases)} | {now} | {before} |")
    print()
    for average in AVERAGES:
        cases = [case for kind in [*SHAPES, "real"] for case in table[average, kind]]
        held, reliable, _ = np.concatenate(cases, axis=1)
        others = [case.held.mean() for case in cases if case.reliable.mean() < 0.5]
        print(
            f"{average}: {held[reliable].mean():.1%} of {reliable.sum():,} reliable intervals hold "
            f"the truth. Where most are not reliable, all intervals cover {span(others)}."
        )
    print("\nUnder 92% though most are reliable:", *under or ["none"], sep="\n")


if __name__ == "__main__":
    main()
