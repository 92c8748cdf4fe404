"""A `ScoreAccumulator` reads tensors as it reads their values."""

import pytest
import torch

from streamavg import ScoreAccumulator
from tests.library.score_cases import counted


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize("needs_gradient", [False, True])
@pytest.mark.parametrize("shape", [(50,), (50, 1), (50, 3)])
def test_batches_and_samples(shape, needs_gradient, dtype):
    torch.manual_seed(0)
    y, scores = torch.randint(2, (50,)), torch.rand(shape).to(dtype).requires_grad_(needs_gradient)
    one_by_one = ScoreAccumulator()
    for truth, score in zip(y, scores, strict=True):
        one_by_one.update(truth, score)
    assert counted(y, scores) == counted(y.tolist(), scores.tolist()) == one_by_one
    assert counted(y.float()[::2], scores[::2]) == counted(y[::2].tolist(), scores[::2].tolist())


def test_multilabel():
    torch.manual_seed(0)
    y, scores = (torch.rand(40, 4) < 0.4).float(), torch.rand(40, 4)
    one_by_one = ScoreAccumulator(multilabel=True)
    for truth, score in zip(y, scores, strict=True):
        one_by_one.update(truth, score)
    assert counted(y, scores, multilabel=True) == one_by_one


def test_plain_tensors_take_the_short_path(monkeypatch):
    monkeypatch.setattr(ScoreAccumulator, "_update_many", None)
    assert counted(torch.tensor([0, 1]), torch.tensor([0.2, 0.7])).roc_auc("binary") == 1
