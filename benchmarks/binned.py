"""`python -m benchmarks.binned`: the error of our bins, beside that of the peers' bins."""

import warnings

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from streamavg import ScoreAccumulator

N = 1_000_000


def binary(n, rate=0.5, seed=0, gap=1.5, sharpness=1.0):
    """Truths, and the float32 probabilities of a model whose classes lie `gap` deviations apart.

    At a `sharpness` of 1 they are calibrated.
    """
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < rate).astype(np.int64)
    logits = gap * (rng.standard_normal(n) + gap * (y - 0.5)) + np.log(rate / (1 - rate))
    return y, (1 / (1 + np.exp(-sharpness * logits))).astype(np.float32)


def streams():
    yield "Balanced", *binary(N)
    yield "0.1% positives", *binary(N, rate=0.001)
    yield "Overconfident", *binary(N, sharpness=6)
    y, scores = binary(N)
    yield "Logits", y, np.log(scores / (1 - scores))
    yield "30% of the scores repeat one value", y, np.where(np.arange(N) % 10 < 3, 0.3, scores)


def peers_values(y, scores):
    """Each peer's (ROC AUC, average precision). river has no binned average precision."""
    import river.metrics
    import torch
    from torcheval.metrics import BinaryBinnedAUPRC, BinaryBinnedAUROC
    from torchmetrics.classification import BinaryAUROC, BinaryAveragePrecision

    def value(metric):
        for part in zip(*(torch.tensor(x).split(50_000) for x in (scores, y)), strict=True):
            metric.update(*part)
        result = metric.compute()
        return float(result[0] if isinstance(result, tuple) else result)

    metric = river.metrics.ROCAUC()
    places = np.searchsorted(metric.thresholds, scores)  # one weighted update stands for a bin's
    _, firsts, counts = np.unique(2 * places + y, return_index=True, return_counts=True)
    for first, count in zip(firsts, counts, strict=True):
        metric.update(bool(y[first]), float(scores[first]), int(count))
    return [
        (metric.get(), None),
        (value(BinaryAUROC(thresholds=200)), value(BinaryAveragePrecision(thresholds=200))),
        (value(BinaryBinnedAUROC(threshold=200)), value(BinaryBinnedAUPRC(threshold=200))),
    ]


def main():
    warnings.filterwarnings("ignore", module="torcheval")
    print("| Scores | Metric | Exact | Error | Bounds | river | torchmetrics | torcheval |")
    print("|---" * 8 + "|")
    for name, y, scores in streams():
        acc, peers = ScoreAccumulator(), peers_values(y, scores)
        acc.update_many(y, scores)
        for i, (title, ours, exact) in enumerate(
            [
                ("ROC AUC", acc.roc_auc("binary"), roc_auc_score(y, scores)),
                ("AP", acc.average_precision("binary"), average_precision_score(y, scores)),
            ]
        ):
            if not ours.low <= exact <= ours.high:
                raise SystemExit(f"{exact} is not within {ours.low} to {ours.high}")
            margin = max(ours.high - ours, ours - ours.low)
            errors = ["" if pair[i] is None else f"{abs(pair[i] - exact):.0e}" for pair in peers]
            cells = [name, title, f"{exact:.4f}", f"{abs(ours - exact):.0e}", f"±{margin:.0e}"]
            print("|", " | ".join(cells + errors), "|", flush=True)
    print("\n| Scores | `calibration_error()` | Error | With `max_bins=1024` |\n|---|---|---|---|")
    for name, y, scores in streams():
        if name != "Logits":
            exact, *ours = (calibration_error(y, scores, limit) for limit in (None, "auto", 1024))
            errors = " | ".join(f"{abs(value - exact):.0e}" for value in ours)
            print(f"| {name} | {exact:.5f} | {errors} |")


def calibration_error(y, scores, max_bins):
    acc = ScoreAccumulator(max_bins=max_bins)
    acc.update_many(y, scores)
    return acc.calibration_error()


if __name__ == "__main__":
    main()
