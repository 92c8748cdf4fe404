"""`python -m benchmarks.coverage` simulates how often 95% intervals hold the true value."""

import argparse
import itertools
from collections import defaultdict

import numpy as np

from streamavg import Counts

CLASSES = (2, 5, 20, 100)
SAMPLES = (100, 1_000, 10_000, 100_000)
SHAPES = {
    "balanced": np.ones,
    "Zipf": lambda classes: 1 / np.arange(1, classes + 1),
    "100:1": lambda classes: np.geomspace(100, 1, classes),
}
ERROR_RATES = (0.3, 0.1)
READS = list(itertools.product(("precision", "recall", "f1"), ("macro", "micro")))


def population(classes, shape, error_rate):
    """The probability of each (true, predicted) pair.

    The largest class errs half as often as `error_rate` and the smallest 1.5 times as often. A
    third of a class's errors go to its neighbour, and the rest to the others by their size.
    """
    sizes = SHAPES[shape](classes)
    others = sizes * (1 - np.eye(classes))
    neighbour = np.roll(np.eye(classes), -1, axis=1)
    mistakes = neighbour / 3 + 2 / 3 * others / others.sum(axis=1, keepdims=True)
    errors = error_rate * np.linspace(0.5, 1.5, classes)
    return (np.diag(1 - errors) + errors[:, None] * mistakes) * (sizes / sizes.sum())[:, None]


def true_value(cells, metric, average):
    hits, true, predicted = np.diag(cells), cells.sum(axis=1), cells.sum(axis=0)
    whole = {"precision": predicted, "recall": true, "f1": (true + predicted) / 2}[metric]
    return np.mean(hits / whole) if average == "macro" else hits.sum() / whole.sum()


def simulate(cells, samples, runs, reads=READS, seed=0):
    """For each read, whether each run's interval was reliable, and whether it held the truth."""
    rng = np.random.default_rng([seed, len(cells), samples])
    truths = {read: true_value(cells, *read) for read in reads}
    outcomes = defaultdict(list)
    for _ in range(runs):
        counts = Counts.from_matrix(rng.multinomial(samples, cells.ravel()).reshape(cells.shape))
        for read, truth in truths.items():
            interval = counts.interval(*read)
            outcomes[read].append((interval.reliable, interval.low <= truth <= interval.high))
    return {read: np.array(pairs).T for read, pairs in outcomes.items()}


def span(values):
    return f"{100 * min(values):.1f}–{100 * max(values):.1f}%" if values else "–"


def summary(settings):
    """The share of reliable intervals, and the coverage where most are and where most are not."""
    trusted = [held[reliable].mean() for reliable, held in settings if reliable.mean() >= 0.5]
    others = [held.mean() for reliable, held in settings if reliable.mean() < 0.5]
    share = np.mean([reliable.mean() for reliable, _ in settings])
    return f"{share:.0%} | {span(trusted)} | {span(others)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000, help="streams for each setting")
    runs, everything = parser.parse_args().runs, defaultdict(list)
    columns = [f"{a}: {c}" for a in ("Macro", "Micro") for c in ("reliable", "coverage", "others")]
    print("| Classes | Samples |", " | ".join(columns), "|\n" + "|--:" * 8 + "|")
    for classes, samples in itertools.product(CLASSES, SAMPLES):
        settings = defaultdict(list)
        for seed, kind in enumerate(itertools.product(SHAPES, ERROR_RATES)):
            outcomes = simulate(population(classes, *kind), samples, runs, seed=seed)
            for (_, average), outcome in outcomes.items():
                settings[average].append(outcome)
                everything[average].append(outcome)
        cells = " | ".join(map(summary, settings.values()))
        print(f"| {classes} | {samples:,} | {cells} |", flush=True)
    print()
    for average, outcomes in everything.items():
        reliable, held = np.concatenate(outcomes, axis=1)
        misleading = max((marked & ~right).mean() for marked, right in outcomes)
        rare = [right[marked].mean() for marked, right in outcomes if 0.01 <= marked.mean() < 0.5]
        print(
            f"{average}: {held[reliable].mean():.1%} of {reliable.sum():,} reliable intervals hold "
            f"the truth. In the worst setting {misleading:.1%} of all intervals are reliable and "
            f"miss. Where only 1–50% are reliable, {span(rare)} of those hold it."
        )


if __name__ == "__main__":
    main()
