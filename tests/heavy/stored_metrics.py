"""Metrics as release 0.2 pickled them and wrote them to checkpoints, in golden/.

Never change one of those files, nor the recipe that made it.
"""

import pickle
from pathlib import Path

import torch

from streamavg import Accumulator, Last, ScoreAccumulator
from streamavg.torchmetrics import Metric

GOLDEN = Path(__file__).parent / "golden"
TARGET = torch.arange(40) * 7 % 4
PROBS = (torch.arange(160).view(40, 4) * 37 % 23 + 1 + 9 * torch.eye(4)[TARGET]).double()
PROBS /= PROBS.sum(1, keepdim=True)
TAGS = (torch.arange(160).view(40, 4) % 3 == 0).long()


def recipes():
    """Each metric, empty, with the predictions and the target of its batch."""
    multilabel = ScoreAccumulator(multilabel=True)
    return {
        "labels": (Metric("f1_macro"), PROBS, TARGET),
        "window": (Metric("accuracy", Accumulator(ignore=0, window=Last(9))), PROBS, TARGET),
        "scores": (Metric(["f1_macro", "roc_auc_macro", "log_loss"]), PROBS, TARGET),
        "top": (Metric(["accuracy", "top_2_accuracy"]), PROBS, TARGET),
        "cut": (Metric(["f1_binary", "roc_auc_binary"], threshold=0.3), PROBS[:, 0], TAGS[:, 0]),
        "tags": (Metric("f1_micro", multilabel, threshold=[0.1, 0.2, 0.3, 0.4]), PROBS, TAGS),
    }


def counted():
    metrics = torch.nn.ModuleDict()
    for name, (metric, *batch) in recipes().items():
        metric.update(*batch)
        metric.persistent(True)
        metrics[name] = metric
    return metrics


if __name__ == "__main__":
    (GOLDEN / "metrics.pickle").write_bytes(pickle.dumps(dict(counted()), 4))
    torch.save(counted().state_dict(), GOLDEN / "checkpoint.pt")
