"""Each row of the manual's table of torchmetrics' metrics, run as it is written."""

import io
import re

import pytest
import torch
from torchmetrics import classification

from streamavg import Accumulator, ScoreAccumulator, dumps, loads
from tests.heavy.support import run_recipe, section

RANDOM = torch.Generator().manual_seed(0)
PROBS = torch.randn(300, 4, generator=RANDOM).double().softmax(1)
TARGET = torch.multinomial(PROBS, 1, generator=RANDOM)[:, 0]
TAGS = (torch.rand(300, 4, generator=RANDOM) < PROBS).int()
TASKS = {  # torchmetrics' arguments, the scores and the truths
    "Binary": ({}, PROBS[:, 0], TAGS[:, 0]),
    "Multiclass": ({"num_classes": 4}, PROBS, TARGET),
    "Multilabel": ({"num_labels": 4}, PROBS, TAGS),
}
TABLE = section("moving-over.md", "From torchmetrics").split("### Metrics")[1].split("###")[0]
ROWS = re.findall(r"^\| `(.*)` \| `(.*)` \|$", TABLE, re.MULTILINE)


def both(theirs, ours, options, preds, target, **settings):
    name, _, arguments = theirs.rstrip(")").partition("(")
    reference = getattr(classification, name)(**options, **eval(f"dict({arguments})"))
    multilabel = name.startswith("Multilabel")
    acc, scores = (
        kind(multilabel=multilabel, **settings) for kind in (Accumulator, ScoreAccumulator)
    )
    if preds.is_floating_point():
        acc.update_scores(target, preds, threshold=None if "num_classes" in options else 0.5)
        scores.update_many(target, preds)
    else:
        acc.update_many(target, preds)
    value = eval(ours, {"acc": acc, "scores": scores})
    value = list(value.values()) if isinstance(value, dict) else value
    return value, pytest.approx(reference(preds, target).tolist(), abs=1e-6)


def test_no_row_is_passed_over():
    assert len(ROWS) == TABLE.count("\n|") - 2 > 0


@pytest.mark.parametrize(("theirs", "ours"), ROWS)
def test_a_mapping(theirs, ours):
    task = re.match("|".join(TASKS), theirs)[0]
    value, reference = both(theirs, ours, *TASKS[task])
    assert value == reference


@pytest.mark.parametrize(
    ("theirs", "ours"), [row for row in ROWS if "Multiclass" in row[0] and "acc." in row[1]]
)
def test_a_class_that_is_only_predicted(theirs, ours):
    preds, target = torch.tensor([[0, 2, 1, 1], [0, 0, 1, 1]])
    value, reference = both(theirs, ours, {"num_classes": 3}, preds, target)
    assert value == reference


def test_the_loop_and_the_calls():
    target = TARGET.where(TARGET > 0, -100).view(3, 10, 10)
    logits = PROBS.log().view(3, 10, 10, 4).movedim(-1, 1)
    expected = classification.MulticlassF1Score(4, ignore_index=-100)(logits, target).item()
    masks, printed = Accumulator(ignore=-100), []
    masks.update_scores(target, logits, axis=1)
    assert masks.f1("macro") == pytest.approx(expected)
    labels = Accumulator(ignore=-100)
    labels.update_many(target, logits.argmax(1), flatten=True)
    torch.save({"acc": dumps(labels)}, file := io.BytesIO())
    assert loads(torch.load(io.BytesIO(file.getvalue()))["acc"]) == masks
    loader = zip(PROBS.split(64), target.ravel().split(64), strict=True)
    names = {"torch": torch, "Accumulator": Accumulator, "model": torch.log, "loader": loader}
    run_recipe("moving-over.md", "From torchmetrics", print=lambda *x: printed.extend(x), **names)
    assert printed == [masks.f1("macro"), masks.accuracy()]


def test_the_differences():
    def differ(theirs, ours, options, preds, target, **settings):
        value, reference = both(
            theirs, ours, options, *map(torch.tensor, (preds, target)), **settings
        )
        return value, reference.expected

    assert differ("BinaryRecall", 'acc.recall("binary")', {}, [0.5, 0.1], [1, 0]) == (1, 0)
    unused = {"num_labels": 2}, [[1, 0]], [[1, 0]]
    assert differ("MultilabelF1Score", 'acc.f1("macro")', *unused) == (1, 0.5)
    assert differ("MultilabelF1Score", 'acc.f1("macro", labels=range(2))', *unused) == (0.5, 0.5)
    absent = {"num_classes": 3}, [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1]], [0, 1]
    with pytest.warns(UserWarning, match="No positive samples"):
        values = differ("MulticlassAUROC", 'scores.roc_auc("macro")', *absent)
    assert values == pytest.approx((1, 2 / 3))
