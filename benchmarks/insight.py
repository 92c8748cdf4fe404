"""What explain, interval and report cost, and the interval beside a bootstrap."""

import csv
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.harness import Row, agree, faster, race, stream, within
from streamavg import Accumulator

TITLE = "Explanations, intervals and reports"
NEWS = Path(__file__).parents[2] / "shared" / "data" / "20news.csv"


def rows(classes=100_000, resamples=1_000):
    yield from reads(classes)
    yield from beside_a_bootstrap(resamples)


def reads(classes):
    acc = Accumulator()
    acc.update_many(np.arange(classes), np.arange(classes))
    acc.update_many(*stream(10 * classes, classes, zipf=True))
    calls = {
        "explain()": acc.explain,
        'interval("f1", "macro")': lambda: acc.interval("f1", "macro"),
        "report()": acc.report,
    }
    agree(
        acc.f1("macro"),
        acc.explain().macro,
        acc.interval("f1", "macro").value,
        acc.report().to_dict()["macro avg"]["f1-score"],
    )
    for name, call in calls.items():
        ours, base = race(lambda call=call: str(call()), lambda: acc.counts().f1(None))
        work = f"`{name}` and its text, {classes:,} classes"
        yield within(work, ours, "`counts().f1(None)`", base, 10)


def samples():
    if not NEWS.exists():
        return "a seeded stream (20news.csv is absent)", *stream(7_532, 20)
    with NEWS.open(newline="", encoding="utf-8") as file:
        pairs = [(row["y_true"], row["y_pred"]) for row in csv.DictReader(file)]
    codes = np.unique(pairs, return_inverse=True)[1]  # scikit-learn is much faster on integers
    return "20 Newsgroups", *codes.reshape(-1, 2).T


def beside_a_bootstrap(resamples):
    source, y_true, y_pred = samples()
    acc = Accumulator()
    acc.update_many(y_true, y_pred)
    interval = acc.interval("f1", "macro")
    agree(interval.value, f1_score(y_true, y_pred, average="macro"))

    rng, start = np.random.default_rng(0), time.perf_counter()
    draws = (rng.integers(len(y_true), size=len(y_true)) for _ in range(resamples))
    scores = [f1_score(y_true[draw], y_pred[draw], average="macro") for draw in draws]
    low, high = np.quantile(scores, [0.025, 0.975])
    seconds, peer = time.perf_counter() - start, f"{resamples:,} resamples with scikit-learn"

    ours = interval.high - interval.low
    apart = ours / (high - low) - 1
    yield Row(
        f"Width of the 95% interval of macro-F1, {source}",
        f"{ours:.5f}",
        f"{peer}: {high - low:.5f}",
        f"{abs(apart):.1%} {'wider' if apart > 0 else 'narrower'}",
        "within 10%",
        abs(apart) <= 0.1,
    )
    (best,) = race(lambda: acc.interval("f1", "macro"))
    yield faster(f"That interval, from the counts of {source}", best, peer, seconds, 1_000)
