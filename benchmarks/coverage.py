"""`python -m benchmarks.coverage [SEED]` simulates how often 95% intervals hold the true value."""

import sys
from typing import NamedTuple

import numpy as np

from benchmarks import populations
from benchmarks.populations import DATA, MADE_UP, population, print_table
from streamavg._insight.intervals import intervals

RUNS = {50: (300, 30), 500: (200, 10), 5000: (200, 3)}  # by units: all, and those bootstrapped
RESAMPLES = 40


class Outcomes(NamedTuple):
    """Of one setting's intervals, each by run and by metric."""

    held: np.ndarray
    reliable: np.ndarray
    widths: np.ndarray  # over that of a bootstrap of the units, in the first runs

    @property
    def coverage(self):
        return self.held[self.reliable].mean()


def bootstrap_widths(rng, source, picked):
    values = []
    for _ in range(RESAMPLES):
        again = rng.integers(len(picked[0]), size=len(picked[0]))
        draw = source.of_units(*(each[again] for each in picked))
        values.append(list(source.counted(draw, units=False).metrics(source.names).values()))
    return 2 * 1.96 * np.nanstd(values, axis=0, ddof=1)


def simulate(source, size, runs, seed, units=True, bootstrapped=0):
    rng, truth = np.random.default_rng([seed, size]), list(source.true_values().values())
    found, widths = [], []
    for run in range(runs):
        picked = source.pick(rng, size)
        results = intervals(source.counted(source.of_units(*picked), units=units), source.names)
        found.append([(each.low, each.high, each.reliable) for each in results.values()])
        if run < bootstrapped:
            widths.append(np.diff(found[-1])[:, 0] / bootstrap_widths(rng, source, picked))
    low, high, reliable = np.moveaxis(found, -1, 0)
    return Outcomes((low <= truth) & (truth <= high), reliable > 0, np.array(widths))


def made_up(kind, seed):
    """Each of a kind's settings. Where a row is an image or a sentence, it is the unit."""
    shapes = ["single"] if kind in ("pixels", "tokens", "entities") else ["equal", "heavy-tailed"]
    for shape in shapes:
        for size, (runs, bootstrapped) in RUNS.items():
            runs //= 2 if (kind, size) == ("class scores", 5000) else 1  # which is slow
            yield simulate(population(kind, shape), size, runs, seed, bootstrapped=bootstrapped)


def of_real_data(seed):
    sources = [(populations.phishing(), 200, 300), (populations.phishing(), 1000, 200)]
    if DATA.exists():
        sources += [(populations.newsgroups(), 1000, 100), (populations.audioset(), 1000, 100)]
        sources += [(populations.imagenet(), 30_000, 60)]
    return [simulate(*source, seed, bootstrapped=3) for source in sources]


def without_units(seed):
    of_labels = "accuracy", "f1_macro", "recall_macro", "f1_binary", "mcc", "jaccard_weighted"
    for kind, names in (("labels", of_labels), ("scores", populations.OF_SCORES[:2])):
        source = population(kind, "single")._replace(names=names)
        for size in (100, 1000):
            yield simulate(source, size, 500, seed, units=False, bootstrapped=20)


def summary(title, settings):
    held = np.concatenate([each.held[each.reliable] for each in settings])
    widths = [np.median(each.widths) for each in settings]
    return (
        title,
        len(settings),
        f"{len(held) / sum(each.held.size for each in settings):.0%}",
        f"{held.mean():.1%}",
        f"{min(each.coverage for each in settings):.1%}",
        f"{min(widths):.2f}–{max(widths):.2f}",
    )


def rows(seed):
    everything = []
    for kind in MADE_UP:
        everything += (settings := list(made_up(kind, seed)))
        yield summary(kind.capitalize(), settings)
    everything += (settings := of_real_data(seed))
    yield summary("Real predictions", settings)
    yield summary("**All with units**", everything)
    yield summary("Without units", list(without_units(seed)))


if __name__ == "__main__":
    columns = "Data", "Settings", "Reliable", "Coverage", "In the worst setting", "Width"
    print_table("Reliable 95% intervals", columns, rows(int(sys.argv[1]) if sys.argv[1:] else 0))
