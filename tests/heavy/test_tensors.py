"""A tensor counts as the Python values that it holds."""

import pytest
import torch
from sklearn.metrics import f1_score

from streamavg import Accumulator, Grouped, dumps, loads

FLOATS = [torch.bfloat16, torch.float16, torch.float32, torch.float64]
INTS = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def counted(*columns, **settings):
    acc = Accumulator(**settings)
    acc.update_many(*columns)
    return dumps(acc)


def scored(y_true, scores, threshold=None, **settings):
    acc = Accumulator(**settings)
    acc.update_scores(y_true, scores, threshold=threshold)
    return acc


@pytest.mark.parametrize("dtype", INTS + FLOATS, ids=str)
@pytest.mark.parametrize("n", [0, 5, 5000])
def test_labels(dtype, n):
    pairs = torch.randint(0, 7, (n, 2)).to(dtype).requires_grad_(dtype.is_floating_point)
    y_true, y_pred = pairs.T  # strided
    expected = counted(y_true.tolist(), y_pred.tolist())
    assert counted(y_true, y_pred) == counted(y_true[:, None], y_pred[:, None]) == expected


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_weights(dtype):
    y_true, y_pred = torch.randint(0, 7, (2, 50))
    w = torch.rand(50).to(dtype).requires_grad_()
    assert counted(y_true, y_pred, w) == counted(y_true, y_pred, w.tolist())


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("classes", [3, 100])
def test_the_first_highest_score_wins(dtype, classes):
    y_true = torch.randint(0, classes, (500,))
    scores = torch.randint(-3, 3, (500, classes)).to(dtype).requires_grad_() / 4  # many ties
    y_pred = [row.index(max(row)) for row in scores.tolist()]
    acc = scored(y_true, scores)
    assert dumps(acc) == counted(y_true.tolist(), y_pred)
    assert acc.f1("macro") == pytest.approx(f1_score(y_true.tolist(), y_pred, average="macro"))
    scores.sum().backward()  # the graph is as it was


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_thresholds(dtype):
    y_true, scores = torch.rand(200, 4) < 0.5, torch.rand(200, 4).to(dtype).requires_grad_()
    y_pred = scores.detach().double().numpy() >= 0.5
    assert dumps(scored(y_true[:, 0], scores[:, 0], 0.5)) == counted(
        y_true[:, 0].tolist(), y_pred[:, 0].astype(int)
    )
    assert dumps(scored(y_true, scores, 0.5, multilabel=True)) == counted(
        y_true.numpy(), y_pred, multilabel=True
    )


def test_tensors_of_one_value():
    y_true, y_pred = torch.randint(0, 4, (2, 30))
    w = torch.rand(30).bfloat16()
    acc, groups = Accumulator(), Grouped()
    for sample in zip(y_true, y_pred, w, strict=True):
        acc.update(*sample)
        groups.update(sample[0], *sample)
    expected = counted(y_true.tolist(), y_pred.tolist(), w.tolist())
    assert dumps(acc) == counted(list(y_true), list(y_pred), list(w)) == expected
    assert counted(y_true, y_pred, torch.tensor(0.5)) == counted(y_true, y_pred, 0.5)
    whole = Grouped()
    whole.update_many(y_true, y_true, y_pred, w)
    assert dumps(groups) == dumps(whole)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_bad_tensors_are_refused(dtype):
    acc, y_true = Accumulator(), torch.tensor([0, 1])
    scores = torch.tensor([[0.25, 0.75], [0.5, torch.nan]], dtype=dtype, requires_grad=True)
    with pytest.raises(ValueError, match="row 1: a score is NaN"):
        acc.update_scores(y_true, scores)
    with pytest.raises(ValueError, match="update_scores"):
        acc.update_many(y_true, scores)
    with pytest.raises(ValueError, match="update_scores"):
        acc.update_many(y_true, scores[0])
    with pytest.raises(ValueError, match="one sample goes to update"):
        acc.update_many(y_true[0], y_true[0])
    assert acc == Accumulator()


def test_the_threshold_is_not_rounded_to_bfloat16():
    assert dumps(scored([0], torch.tensor([0.8984375]).bfloat16(), 0.9)) == counted([0], [0])


def test_a_list_of_rows():
    rows = list(torch.eye(2, requires_grad=True))
    assert dumps(scored([0, 1], rows)) == counted([0, 1], [0, 1])
    with pytest.raises(ValueError, match="indicators"):
        counted(rows, rows[::-1], multilabel=True)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("size", [4, 300])
def test_logits_along_an_axis(dtype, size):
    logits = torch.randint(-3, 3, (2, 7, size, size)).to(dtype).requires_grad_()  # many ties
    target = torch.randint(0, 7, (2, size, size))
    expected = counted(target.ravel(), logits.detach().double().numpy().argmax(1).ravel())
    last = logits.permute(0, 2, 3, 1)
    for scores, axis in [(logits, 1), (last, -1), (last.contiguous().permute(0, 3, 1, 2), 1)]:
        acc = Accumulator()
        acc.update_scores(target, scores, axis=axis)
        assert acc == loads(expected)


def test_token_rows_of_different_lengths():
    acc = Accumulator()
    acc.update_many([torch.tensor([1, 2]), torch.tensor([1])], [[1, 2], [2]], flatten=True)
    assert acc == loads(counted([1, 2, 1], [1, 2, 2]))


def test_labels_that_were_cast_to_bfloat16():
    with pytest.raises(ValueError, match="may have been rounded"):
        counted([1, 999], torch.tensor([1, 999]).bfloat16())


def test_bfloat16_that_comes_only_through_dlpack():
    class Exporter:
        def __init__(self, values):
            tensor = torch.tensor(values).bfloat16()
            self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    acc = Accumulator()
    acc.update_scores(Exporter([0, 1]), Exporter([[0.5, -1], [0.25, 3]]), Exporter([0.5, 2]))
    assert (acc.accuracy(), acc.total_weight) == (1, 2.5)
    with pytest.raises(ValueError, match="may have been rounded"):
        acc.update_many([1], Exporter([999]))
