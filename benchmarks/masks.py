"""Segmentation logits and masks, beside torchmetrics."""

import torch
from torchmetrics.classification import MulticlassJaccardIndex

from benchmarks.harness import agree, faster, race
from streamavg import Accumulator

TITLE = "Masks"
CLASSES, VOID = 21, 255


def rows():
    torch.manual_seed(0)
    logits = torch.randn(4, CLASSES, 512, 512)
    target = torch.randint(CLASSES, (4, 512, 512))
    target[torch.rand(target.shape) < 0.05] = VOID
    for name, scores in (("float32", logits), ("bfloat16", logits.bfloat16())):
        acc = Accumulator(ignore=VOID)
        metric = MulticlassJaccardIndex(CLASSES, ignore_index=VOID, validate_args=False)
        ours, theirs = race(
            lambda: acc.update_scores(target, scores, axis=1),
            lambda: metric.update(scores, target),
            rounds=3,
        )
        agree(acc.jaccard("macro"), metric.compute().item(), tolerance=1e-6)
        work = f"`update_scores(axis=1)`, (4, 21, 512, 512) {name} logits"
        yield faster(work, ours, "torchmetrics", theirs, 2)
