"""`python -m benchmarks.alarms [SEED]` simulates a monitor's false alarms and its delays.

Every detector gets the same samples. river's run with their default settings, on each error.
"""

import sys

import numpy as np
from river import drift

from benchmarks.populations import guessed, print_table
from streamavg import Accumulator, Monitor

SHARES = 1 / np.arange(1, 21) / (1 / np.arange(1, 21)).sum()  # of 20 classes, by Zipf's law
MONITORS = "independent=True", "default", "with units"
BURSTS = {  # how often each of so many samples is repeated
    "Independent": lambda rng, n: np.ones(n, int),
    "Each sample three times": lambda rng, n: np.full(n, 3),
    "Bursts of geometric length, 10 on average": lambda rng, n: rng.geometric(0.1, n),
    "Bursts of lognormal length": lambda rng, n: np.ceil(rng.lognormal(1, 1.2, n)).astype(int),
    "Bursts of Pareto length": lambda rng, n: (1 + rng.pareto(1.5, n)).astype(int),
    "Bursts of 10, spread over 10,000 samples": lambda rng, n: np.full(n, 10),
}


def steady(rng, kind, samples):
    """The truths, predictions and unit ids of an unchanged stream."""
    ids = np.arange(samples).repeat(BURSTS[kind](rng, samples))[:samples]
    if "spread" in kind:
        ids = ids[np.argsort(np.arange(samples) + 10_000 * rng.random(samples))]
    truths = rng.choice(20, ids.max() + 1, p=SHARES)
    return truths[ids], guessed(rng, truths, np.full(len(truths), 0.9), 20)[ids], ids


def relapse(rng):
    """Errors are 30%, then 5%, then 15%, for 5,000 samples each. The change is at 10,000."""
    truths, right = rng.choice(20, 15_000, p=SHARES), np.repeat([0.7, 0.95, 0.85], 5000)
    return truths, guessed(rng, truths, right, 20), np.arange(15_000)


def rare_fall(rng):
    """The recall of a class of 0.5% falls from 0.9 to 0.5. The change is at 30,000."""
    truths, ids = rng.choice(21, 70_000, p=[*SHARES * 0.995, 0.005]), np.arange(70_000)
    right = np.where((truths == 20) & (ids >= 30_000), 0.5, 0.9)
    return truths, guessed(rng, truths, right, 20), ids


def alarms(detector, stream, step, false_alarm_every=1_000_000):
    """The number of samples at each alarm."""
    y_true, y_pred, ids = stream
    if detector not in MONITORS:
        peer = drift.ADWIN() if detector == "ADWIN" else drift.binary.DDM()
        for at, error in enumerate((y_true != y_pred).tolist(), 1):
            peer.update(error)
            if peer.drift_detected:
                yield at
        return
    units = detector == "with units"
    acc = Accumulator(confusion=False, units=units)
    monitor = Monitor(false_alarm_every, independent=detector == "independent=True")
    for start in range(0, len(ids), step):
        rows = slice(start, start + step)
        acc.update_many(y_true[rows], y_pred[rows], unit=ids[rows] if units else None)
        if alarm := monitor.check(acc):
            yield alarm.at


def delays(make, change, step, detectors, streams, seed):
    """For each detector and stream, the samples from the change to the next alarm."""
    rng, found = np.random.default_rng([seed, step]), []
    for _ in range(streams):
        stream = make(rng)
        times = (alarms(detector, stream, step) for detector in detectors)
        found.append([next((at - change for at in each if at > change), np.inf) for each in times])
    return np.transpose(found)


def false_alarm_rows(seed, samples):
    for kind in BURSTS:
        stream = steady(np.random.default_rng(seed), kind, samples)
        yield kind, *(f"{len(list(alarms(each, stream, 1000))):,}" for each in MONITORS)


def delay_rows(seed, detectors):
    for title, *case in (
        ("A relapse", relapse, 10_000, 100),
        ("A rare class", rare_fall, 30_000, 1000),
    ):
        found = [each[each < np.inf] for each in delays(*case, detectors, 40, seed)]
        yield title, *(f"{len(x) / 40:.0%}, {x.mean():,.0f}" if len(x) else "0%" for x in found)


def main(seed):
    title = "False alarms in 3 million samples, checked every 1,000. The bound is 3."
    print_table(title, ("Stream", *MONITORS), false_alarm_rows(seed, 3_000_000))
    detectors = *MONITORS, "ADWIN", "DDM"
    title = "The share of 40 changes that is found, and the mean delay in samples"
    print_table(title, ("Change", *detectors), delay_rows(seed, detectors))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
