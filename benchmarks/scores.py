"""Metrics of scores, from an empty state through one read, beside peers that are as accurate."""

import tracemalloc
from datetime import timedelta
from itertools import count

import numpy as np
import river.metrics
import scors
import torch
import torcheval.metrics
import torchmetrics.classification
from sklearn.metrics import roc_auc_score

import streamavg.river
from benchmarks.binned import binary
from benchmarks.harness import Row, agree, faster, race, timed, within
from streamavg import Fading, Last, ScoreAccumulator, Within

TITLE = "Scores"


def rows():
    y, scores = binary(1_000_000)
    yield beside_arrays("A million binary scores", y, scores, 2.5)
    yield beside_arrays("The same with `max_bins=None`", y, scores, 2, ["scors"], max_bins=None)
    yield beside_arrays("1,000 binary scores", y[:1000], scores[:1000], 1, ["scors"])
    yield from under_windows(y, scores)
    yield beside_peers("A million of them in batches of 64", y, scores, 64, 2)
    yield beside_peers("64,000 of them in batches of 64", y[:64_000], scores[:64_000], 64, 2)
    yield beside_peers("100,000 × 10 in batches of 4,096", *multiclass(100_000, 10), 4096, 3)
    yield beside_peers("12,800 × 10 in batches of 32", *multiclass(12_800, 10), 32, 1.5)
    yield beside_peers("5,000 × 1,000 in batches of 256", *multiclass(5000, 1000), 256, 4)
    yield at_every_sample("ROCAUC", 5000, 20)
    yield at_every_sample("RollingROCAUC", 5000, 3, window_size=1000)
    yield at_every_sample("RollingROCAUC", 100, 100, window_size=100_000)
    yield at_every_sample("CrossEntropy", 50_000, 3)
    yield memory("20 million binary scores", (binary(10**6, seed=i) for i in range(20)), 4)
    yield memory("25,600 × 1,000 scores", (multiclass(256, 1000, i) for i in range(100)), 150)
    yield bounds("roc_auc", 0.5, 1e-4)
    yield bounds("average_precision", 0.001, 3e-4)


def multiclass(n, classes, seed=0):
    """Every class about as often as the others, and float32 probabilities that favour the truth."""
    rng = np.random.default_rng(seed)
    y, logits = rng.permutation(n) % classes, rng.standard_normal((n, classes), np.float32)
    logits[np.arange(n), y] += 2
    odds = np.exp(logits)
    return y, odds / odds.sum(axis=1, keepdims=True)


def by_sorting(y, scores):
    """ROC AUC as numpy gives it most quickly, with a tie as half a pair."""
    positives, negatives = np.sort(scores.compress(y)), np.sort(scores.compress(~y))
    below = sum(negatives.searchsorted(positives, side).sum() for side in ("left", "right"))
    return below / (2 * len(positives) * len(negatives))


def beside_arrays(work, y, scores, target, names=("numpy", "scors"), **settings):
    """ROC AUC of two arrays, in one call."""
    y, peers = y.astype(bool), {"numpy": by_sorting, "scors": scors.roc_auc}

    def ours():
        acc = ScoreAccumulator(**settings)
        acc.update_many(y, scores)
        return acc.roc_auc("binary")

    calls = [lambda name=name: peers[name](y, scores) for name in names]
    agree(ours(), *(call() for call in calls), tolerance=1e-5)
    our_time, *times = race(ours, *calls, rounds=3)
    their_time, name = min(zip(times, names, strict=True))
    return faster(work, our_time, name, their_time, target)


def under_windows(y, scores):
    """Batches of 1,000 scores, once the window is full."""
    batches = list(zip(np.split(y, 1000), np.split(scores, 1000), strict=True))

    def feeder(window):
        acc, numbers = ScoreAccumulator(window=window), count()

        def feed():
            i = next(numbers)
            acc.update_many(*batches[i % 1000], t=i / 10 if isinstance(window, Within) else None)

        for _ in range(700):
            feed()
        return feed

    for window, target in (
        (Within(timedelta(minutes=1)), 5),
        (Fading(10_000), 3),
        (Last(10_000), 3),
    ):
        ours, plain = race(feeder(window), feeder(None))
        work = f"A batch of 1,000 scores under `{type(window).__name__}`"
        yield within(work, ours, "no window", plain, target)


def beside_peers(work, y, scores, size, target):
    """ROC AUC, macro-averaged. Every library gets the same tensors, and uses all its threads."""
    batches = list(zip(torch.tensor(y).split(size), torch.tensor(scores).split(size), strict=True))
    options = {"num_classes": scores.shape[1]} if scores.ndim == 2 else {}
    name, answers = "MulticlassAUROC" if options else "BinaryAUROC", {}

    def ours():
        acc = ScoreAccumulator()
        for true, scored in batches:
            acc.update_many(true, scored)
        return acc.roc_auc("macro")

    def peer(module, **unchecked):
        metric = getattr(module, name)(**options, **unchecked)
        for true, scored in batches:
            metric.update(scored, true)
        return float(metric.compute())

    def scikit_learn():
        true, scored = (torch.cat(side).numpy() for side in zip(*batches, strict=True))
        return roc_auc_score(true, scored, multi_class="ovr")

    peers = {
        "scikit-learn": scikit_learn,
        "torchmetrics": lambda: peer(torchmetrics.classification, validate_args=False),
        "torcheval": lambda: peer(torcheval.metrics),
    }
    trials = {}
    for key, call in peers.items():  # a peer that is far behind after one run is not run again
        trials[key] = timed(lambda key=key, call=call: answers.update({key: call()}), 1)
    peers = {key: call for key, call in peers.items() if trials[key] < 2 * min(trials.values())}
    our_time, *times = race(ours, *peers.values(), rounds=2)
    value = ours()
    agree(*answers.values(), tolerance=1e-5)
    if not value.low - 1e-12 <= answers["scikit-learn"] <= value.high + 1e-12:
        raise SystemExit(f"{answers} is not within {value.low} to {value.high}")
    their_time, peer_name = min(zip(times, peers, strict=True))
    return faster(work, our_time, peer_name, their_time, target)


def at_every_sample(name, their_samples, target, **options):
    """Both metrics are full before the timing, and each round brings samples that are new."""
    rounds, filled, our_samples = 5, max(options.get("window_size", 0), 20_000), 50_000
    y, scores = binary(filled + (rounds + 1) * our_samples)
    dicts = [{False: 1 - p, True: p} for p in scores.tolist()]  # as river's models give them
    pairs = list(zip(y.astype(bool).tolist(), dicts, strict=True))

    def timed_call(library, n):
        metric = getattr(library, name)(**options)
        for true, score in pairs[:filled]:
            metric.update(true, score)
        parts = iter([pairs[filled + i * n : filled + (i + 1) * n] for i in range(rounds + 1)])

        def call():
            for true, score in next(parts):
                metric.update(true, score)
                metric.get()

        return call

    calls = timed_call(streamavg.river, our_samples), timed_call(river.metrics, their_samples)
    ours, theirs = race(*calls, rounds=rounds, least=0)
    work = f"`{name}({', '.join(map(str, options.values()))})`, `update` and `get`"
    return faster(work, ours / our_samples, "river", theirs / their_samples, target)


def memory(work, batches, target):
    """What the state holds, as tracemalloc counts it. It sees the compiled tables too."""
    tracemalloc.start()
    acc = ScoreAccumulator()
    for batch in batches:
        acc.update_many(*batch)
    acc.roc_auc("macro")
    held = tracemalloc.get_traced_memory()[0]
    del acc
    size = (held - tracemalloc.get_traced_memory()[0]) / 2**20
    tracemalloc.stop()
    return Row(f"Memory after {work}", f"{size:.1f} MiB", "", "", f"< {target} MiB", size < target)


def bounds(metric, rate, target):
    acc = ScoreAccumulator()
    acc.update_many(*binary(1_000_000, rate))
    value = getattr(acc, metric)("binary")
    margin = max(value.high - value, value - value.low)
    work = f"Bounds of `{metric}`, a million scores, {rate:.1%} positives"
    return Row(work, f"±{margin:.1e}", "", "", f"≤ ±{target:.0e}", margin <= target)
