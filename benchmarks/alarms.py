"""`python -m benchmarks.alarms` simulates a monitor's alarms, beside detectors of the error rate.

Every detector gets the same samples. river's run with their default settings, on each sample's
error. The repeated test is a one-sided z test at 5% of each batch against all before it.
"""

import argparse
import math

import numpy as np
from river import drift

from benchmarks.populations import NAMES, population
from streamavg import Accumulator, Monitor

PEERS = ("Repeated test", "ADWIN", "DDM")


def draw(rng, *phases):
    """Truths and predictions from each (confusion matrix that sums to 1, samples) in turn."""
    cells = np.concatenate([rng.choice(each.size, n, p=each.ravel()) for each, n in phases])
    return np.divmod(cells, len(phases[0][0]))


def monitor_alarms(y_true, y_pred, step, false_alarm_every=1_000_000):
    acc, monitor = Accumulator(confusion=False), Monitor(false_alarm_every)
    for start in range(0, len(y_true), step):
        acc.update_many(y_true[start : start + step], y_pred[start : start + step])
        if alarm := monitor.check(acc):
            yield alarm


def peer_alarms(peer, y_true, y_pred, step):
    """The numbers of samples at which a peer raises an alarm. It starts afresh after each."""
    errors = y_true != y_pred
    if peer == "Repeated test":
        n = wrong = 0
        for i, new in enumerate(errors.reshape(-1, step).sum(axis=1).tolist(), 1):
            rate = (wrong + new) / (n + step)
            error = math.sqrt(rate * (1 - rate) * (1 / n + 1 / step)) if n else math.inf
            if new / step - wrong / max(n, 1) > 1.645 * error:
                n = wrong = 0
                yield i * step
            else:
                n, wrong = n + step, wrong + new
        return
    detector = drift.ADWIN() if peer == "ADWIN" else drift.binary.DDM()
    for i, error in enumerate(errors.tolist(), 1):
        detector.update(error)
        if detector.drift_detected:
            yield i


def false_alarms(name, samples, step, false_alarm_every, copies=1, peers=()):
    """How many alarms the monitor, then each peer, raises on an unchanged stream."""
    rng = np.random.default_rng([NAMES.index(name), step])
    stream = np.repeat(draw(rng, (population(name).matrix(), samples // copies)), copies, axis=1)
    alarms = [peer_alarms(peer, *stream, step) for peer in peers]
    return [len(list(each)) for each in (monitor_alarms(*stream, step, false_alarm_every), *alarms)]


def with_error_rate(cells, rate):
    hits = np.diag(np.diag(cells))
    return hits / hits.sum() * (1 - rate) + (cells - hits) / (cells - hits).sum() * rate


def relapse(name):
    """Errors fall from 30% to 5%, and then rise to 15%."""
    return [(with_error_rate(population(name).matrix(), rate), 5000) for rate in (0.3, 0.05, 0.15)]


def with_rare_class(cells, recall):
    """The last class becomes 0.5% of the truths, and is wrongly predicted as much less often."""
    cells = cells.copy()
    cells[:-1, -1] *= 0.005 / cells[-1].sum()
    cells[:-1] *= 0.995 / cells[:-1].sum()
    cells[-1, :-1] *= 0.005 * (1 - recall) / cells[-1, :-1].sum()
    cells[-1, -1] = 0.005 * recall
    return cells


def rare_fall(name):
    """A 0.5% class's recall falls from 0.9 to 0.5."""
    cells = population(name).matrix()
    return [(with_rare_class(cells, 0.9), 30_000), (with_rare_class(cells, 0.5), 50_000)]


def delays(phases, streams, step, peers=(), names_the_class=False):
    """For the monitor, then each peer: each stream's samples from its last change to an alarm."""
    rng, change = np.random.default_rng(len(phases[0][0])), sum(n for _, n in phases[:-1])
    results = []
    for _ in range(streams):
        stream = draw(rng, *phases)
        ours = (
            alarm.at
            for alarm in monitor_alarms(*stream, step)
            if not names_the_class or alarm.label == len(phases[0][0]) - 1
        )
        alarms = ours, *(peer_alarms(peer, *stream, step) for peer in peers)
        results.append([next((n - change for n in each if n > change), np.inf) for each in alarms])
    return np.array(results).T


def found(delays):
    finite = delays[np.isfinite(delays)]
    return f"{len(finite) / len(delays):.0%}" + (
        f", {np.median(finite):,.0f}" if len(finite) else ""
    )


def table(title, columns, cells_of):
    print(f"\n{title}\n\n| Population |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for name in NAMES:
        print(f"| {name} |", " | ".join(map(str, cells_of(name))), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=100, help="for each setting")
    streams = parser.parse_args().streams
    table(
        "False alarms in 10 million samples, checked every 1,000; the default's bound is 10",
        ["Monitor", "Monitor, each sample given 3 times", *PEERS],
        lambda name: [
            (counts := false_alarms(name, 10**7, 1000, 10**6, peers=PEERS))[0],
            *false_alarms(name, 10**7, 1000, 10**6, copies=3),
            *counts[1:],
        ],
    )
    table(
        "False alarms in a million samples, checked every 100; the bound is 100",
        ["Monitor(10_000)"],
        lambda name: false_alarms(name, 10**6, 100, 10**4),
    )
    table(
        f"{relapse.__doc__} Streams with an alarm, and its median delay",
        ["Monitor", *PEERS],
        lambda name: map(found, delays(relapse(name), streams, 100, PEERS)),
    )
    table(
        f"{rare_fall.__doc__} Streams with an alarm, and its median delay",
        ["Monitor, naming that class", "Monitor", *PEERS],
        lambda name: [
            *map(found, delays(rare_fall(name), streams, 1000, names_the_class=True)),
            *map(found, delays(rare_fall(name), streams, 1000, PEERS)),
        ],
    )


if __name__ == "__main__":
    main()
