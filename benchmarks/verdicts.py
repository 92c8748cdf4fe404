"""`python -m benchmarks.verdicts` simulates how often, and how soon, a comparison names a winner.

All the looks at a stream are computed at once, by formulas written apart from the library's. The
first streams of each setting also go through `Comparison`, which must give the same answers.
"""

import argparse
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from benchmarks.harness import agree
from benchmarks.populations import NAMES, population, population_of
from streamavg import Comparison
from streamavg._families.paired.bounds import log_wealth

STEP = 100  # samples between looks
METRICS = ("accuracy", "f1_macro", "recall_macro", "precision_macro")
FACTORS = {"f1_macro": (1, 1), "recall_macro": (1, 0), "precision_macro": (0, 1)}  # of fn and fp
Z = 1.959963984540054


def estimates(triples, counts, metric):
    """The difference, its variance and the pad, for each row of `counts`."""
    true, *models = triples
    if metric == "accuracy":
        gain, n = 1.0 * (models[1] == true) - (models[0] == true), counts.sum(axis=1)
        value = counts @ gain / n
        return value, (counts @ gain**2 / n - value**2) / n, n**-2.0
    is_true, *is_predicted = np.eye(triples.max() + 1)[triples]
    classes = (counts @ (is_true + sum(is_predicted)) > 0).sum(axis=1)
    (of_truth, of_prediction), value, effect = FACTORS[metric], 0, 0
    for sign, predicted in zip((-1, 1), is_predicted, strict=True):
        top = (of_truth + of_prediction) * is_true * predicted  # what each triple adds to a class
        bottom = of_truth * is_true + of_prediction * predicted
        whole = np.maximum(counts @ bottom, 1)
        each = counts @ top / whole
        value += sign * each.sum(axis=1)
        effect += sign * ((1 / whole) @ top.T - (each / whole) @ bottom.T)
    sizes = support = counts @ is_true
    if not of_truth:
        sizes = np.minimum(*(counts @ predicted for predicted in is_predicted))
    pad = ((support > 0) / np.maximum(sizes, 1) ** 2).sum(axis=1)
    return value / classes, (counts * effect**2).sum(axis=1) / classes**2, pad / classes**2


def with_gain(name, metric, gain):
    """A population whose candidate is better by exactly `gain`.

    A share of one model's mistakes is put right, so the two still err in different ways.
    """
    triples, chances = population(name)

    def mended(share):
        weights = Counter()
        for (t, b, c), chance in zip(triples.T.tolist(), chances, strict=True):
            weights[t, b, c] += chance * (1 - abs(share))
            weights[(t, b, t) if share > 0 else (t, t, c)] += chance * abs(share)
        return population_of(weights)

    def excess(share):
        rows, weights = mended(share)
        return estimates(rows, 1e9 * weights[None], metric)[0][0] - gain

    return mended(brentq(excess, -1, 1))


class Verdicts(NamedTuple):
    """At each look: 1 if the candidate wins, -1 if the baseline does, else 0."""

    anytime: np.ndarray
    one_look: np.ndarray
    wald: np.ndarray  # the textbook's paired z test at 5%


def verdicts(triples, counts, metric, verify):
    value, variance, pad = estimates(triples, counts, metric)
    true, baseline, candidate = triples
    error = np.sqrt(variance + pad)
    if metric == "accuracy":
        gain = 1 * (candidate == true) - (baseline == true)
        is_sure = log_wealth(counts @ (gain[:, None] == [1, -1, 0]), 0.0) >= np.log(20)
    else:
        r = np.maximum(counts @ (baseline != candidate), 1) / 20
        is_sure = abs(value) > error * np.sqrt((1 + 1 / r) * np.log((1 + r) * 20**2))
    tests = is_sure, abs(value) > Z * error, value**2 > Z**2 * variance
    result = Verdicts(*(np.sign(value) * test for test in tests))
    first = is_sure.argmax()
    for look in {0, max(first - 1, 0), first, len(counts) - 1} if verify else ():
        race = Comparison()
        race.update_many(*triples.repeat(counts[look].astype(int), axis=1))
        winner = {"candidate": 1, None: 0, "baseline": -1}[race.difference(metric).winner]
        agree(winner, result.anytime[look])
        agree(race.difference(metric, anytime=False).high, min(value[look] + Z * error[look], 1))
    return result


def simulate(name, metric, gain, streams, samples=100_000):
    """`Verdicts` with a row for each stream."""
    triples, chances = with_gain(name, metric, gain)
    rng = np.random.default_rng([NAMES.index(name), METRICS.index(metric), gain > 0])
    results = []
    for stream in range(streams):
        counts = rng.multinomial(STEP, chances, samples // STEP).cumsum(axis=0, dtype=float)
        results.append(verdicts(triples, counts, metric, verify=stream < 5))
    return Verdicts(*np.stack(results, axis=1))


def ever(verdicts):
    """The share of streams in which some look names a winner."""
    return verdicts.any(axis=1).mean()


def samples_needed(result, power):
    """The samples at which this share of streams has stopped at the right winner, or would show it
    to a single look."""
    first = result.anytime[np.arange(len(result.anytime)), (result.anytime != 0).argmax(axis=1)]
    stopped = np.maximum.accumulate(result.anytime != 0, axis=1) & (first[:, None] > 0)
    shares = stopped.mean(axis=0), (result.one_look > 0).mean(axis=0)
    assert min(share[-1] for share in shares) >= power, "the streams are too short"
    return [STEP * (1 + (share < power).sum()) for share in shares]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=400, help="for each setting")
    streams = parser.parse_args().streams
    print("False winners between equal models, and in brackets those of a repeated test\n")
    print("| Population |", " | ".join(METRICS), "|\n|---|" + "--:|" * len(METRICS))
    for name in NAMES:
        results = (simulate(name, metric, 0, streams) for metric in METRICS)
        cells = (f"{ever(result.anytime):.1%} ({ever(result.wald):.0%})" for result in results)
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
    print("\nSamples to find a gain of one point, and their ratio to a single look's\n")
    print("| Population | Metric | In half of the streams | In 80% |\n|---|---|--:|--:|")
    for name in NAMES:
        for metric in METRICS[:2]:
            result = simulate(name, metric, 0.01, streams)
            needs = (samples_needed(result, power) for power in (0.5, 0.8))
            cells = (f"{ours:,} ({ours / single:.1f}×)" for ours, single in needs)
            print(f"| {name} | {metric} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
