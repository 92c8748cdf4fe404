"""The adapter, beside scikit-learn and torchmetrics' own metrics."""

import doctest
import io
import pickle
from datetime import timedelta

import pytest
import torch
from sklearn import metrics as sk
from torchmetrics import MetricCollection, classification

import streamavg.torchmetrics
from streamavg import Accumulator, Grouped, Last, ScoreAccumulator, Within
from streamavg.torchmetrics import Metric

RANDOM = torch.Generator().manual_seed(0)
TARGET = torch.randint(0, 4, (90,), generator=RANDOM)
PROBS = (torch.randn(90, 4, generator=RANDOM).double() + torch.eye(4)[TARGET]).softmax(1)
LABELS = PROBS.argmax(1)
TAGS = (torch.rand(90, 4, generator=RANDOM) < PROBS).int()
BATCHES = [slice(0, 30), slice(30, 60), slice(60, 90)]
EXPECTED = {
    "f1_macro": lambda rows: sk.f1_score(TARGET[rows], LABELS[rows], average="macro"),
    "roc_auc_macro": lambda rows: sk.roc_auc_score(TARGET[rows], PROBS[rows], multi_class="ovr"),
}
ALL = slice(None)
both_families = pytest.mark.parametrize("name", EXPECTED)


def fed(metric, preds=PROBS, target=TARGET, batches=BATCHES):
    for rows in batches:
        metric.update(preds[rows], target[rows])
    return metric


def plain(values):
    return {name: value.item() for name, value in values.items()}


def test_the_docstring():
    result = doctest.testmod(streamavg.torchmetrics)
    assert result.attempted
    assert not result.failed


@both_families
def test_forward_gives_the_batch_and_keeps_the_rest(name):
    metric = Metric(name)
    for rows in BATCHES:
        value = metric(PROBS[rows].requires_grad_(), TARGET[rows])
        assert value.shape == ()
        assert value.item() == pytest.approx(EXPECTED[name](rows))
        assert metric.compute().item() == pytest.approx(EXPECTED[name](slice(rows.stop)))
    metric.reset()
    assert fed(metric, batches=BATCHES[:1]).accumulator.n == 30


def test_the_names_choose_the_state():
    assert type(Metric(["n", "mcc"]).accumulator) is Accumulator
    assert plain(fed(Metric(["f1_macro", "log_loss", "n"])).compute()) == pytest.approx(
        {"f1_macro": EXPECTED["f1_macro"](ALL), "log_loss": sk.log_loss(TARGET, PROBS), "n": 90}
    )
    assert [Metric(name).higher_is_better for name in ("mcc", "log_loss")] == [True, False]


@pytest.mark.parametrize("template", [Accumulator(ignore=0), ScoreAccumulator(ignore=0)], ids=repr)
def test_masks_and_tokens(template):
    target, kept = TARGET.view(3, 5, 6), TARGET != 0
    expected = pytest.approx(sk.accuracy_score(TARGET[kept], LABELS[kept]))
    cases = [(PROBS.view(3, 5, 6, 4), -1), (PROBS.view(3, 5, 6, 4).movedim(-1, 1), 1)]
    if type(template) is Accumulator:
        cases += [(LABELS.view(3, 5, 6), 1)]
    for preds, axis in cases:
        assert Metric("accuracy", template, axis=axis)(preds, target).item() == expected


@pytest.mark.parametrize("also", [[], ["roc_auc_binary"]], ids=["labels", "scores"])
@pytest.mark.parametrize("positive", [None, 0])
@pytest.mark.parametrize(("shape", "axis"), [((90,), 1), ((90, 1), 1), ((3, 5, 6), None)])
def test_one_column_belongs_to_the_positive_class(also, positive, shape, axis):
    hit, scores = TARGET == 1, PROBS[:, 1]
    target = (hit if positive is None else ~hit).float()
    metric = Metric(["f1_binary", *also], axis=axis, threshold=0.3, pos_label=positive)
    values = plain(metric(scores.reshape(shape), target.view(shape)))
    expected = {name: sk.roc_auc_score(hit, scores) for name in also}
    assert values == pytest.approx({"f1_binary": sk.f1_score(hit, scores >= 0.3), **expected})


@pytest.mark.parametrize("kind", [Accumulator, ScoreAccumulator])
def test_multilabel(kind):
    expected = pytest.approx(sk.f1_score(TAGS, PROBS >= 0.3, average="macro"))
    metric = Metric("f1_macro", kind(multilabel=True), threshold=0.3)
    for preds in [PROBS, (PROBS >= 0.3).int()] if kind is Accumulator else [PROBS]:
        assert metric(preds, TAGS).item() == expected
        assert metric(*(x.view(9, 10, 4).movedim(-1, 1) for x in (preds, TAGS))).item() == expected


@pytest.mark.parametrize("kind", [Accumulator, ScoreAccumulator])
def test_both_kinds_of_template_cut_alike(kind):
    cuts = [0.1, 0.2, 0.3, 0.4]
    tags = TAGS * torch.tensor([1, 0, 1, 1])  # a column may have no positives
    value = Metric("f1_macro", kind(multilabel=True), threshold=cuts)(PROBS, tags).item()
    assert value == pytest.approx(sk.f1_score(tags, PROBS.numpy() >= cuts, average="macro"))
    value = Metric("f1_binary", kind(), threshold=0.3, pos_label=0)(PROBS[:, 0], 1 - TAGS[:, 0])
    assert value.item() == pytest.approx(sk.f1_score(TAGS[:, 0], PROBS[:, 0] >= 0.3))
    with pytest.raises(ValueError, match="threshold has no use"):
        Metric("f1_macro", kind(), threshold=0.3)(PROBS, TARGET)


def test_a_batch_may_lack_the_positive_class():
    metric = Metric("recall_binary", pos_label=3)
    assert metric(torch.tensor([0, 1, 2]), torch.tensor([0, 1, 2])) == 0
    metric(torch.tensor([3]), torch.tensor([3]))
    assert metric.compute() == 1


def test_a_window():
    metric = Metric("f1_macro", Accumulator(window=Last(30)))
    metric(PROBS, TARGET)
    assert metric.compute().item() == pytest.approx(EXPECTED["f1_macro"](BATCHES[-1]))


def collection(**options):
    members = {name: Metric(name) for name in EXPECTED} | {"count": Metric(["n"])}
    members["f1"] = classification.MulticlassF1Score(4)
    members["recall"] = classification.MulticlassRecall(4)
    return MetricCollection(members, **options)


@pytest.mark.parametrize("groups", [True, False, [["f1", "recall"]]], ids=str)
def test_in_a_collection(groups):
    metrics = collection(compute_groups=groups).clone(prefix="val/")
    expected = {name: value(ALL) for name, value in EXPECTED.items()} | {"n": 90}
    expected["f1"] = expected["f1_macro"]
    expected["recall"] = sk.recall_score(TARGET, LABELS, average="macro")
    for _ in range(2):
        values = plain(fed(metrics).compute())
        assert values == pytest.approx({f"val/{name}": x for name, x in expected.items()})
        assert (["f1", "recall"] in metrics.compute_groups.values()) == bool(groups)
        metrics.reset()


@pytest.mark.parametrize("first", ["f1", "count"])
def test_a_compute_group_that_would_skip_it_is_refused(first):
    with pytest.raises(ValueError, match="compute_groups"):
        fed(collection(compute_groups=[[first, "f1_macro"]])).compute()


@both_families
def test_copies_and_merges(name):
    first, rest = fed(Metric(name), batches=BATCHES[:1]), fed(Metric(name), batches=BATCHES[1:])
    first.compute()
    for copy, other in (
        (first.clone(), rest),
        (pickle.loads(pickle.dumps(first)), rest.metric_state),
    ):
        copy.merge_state(other)
        assert copy.compute().item() == pytest.approx(EXPECTED[name](ALL))
    assert (first.accumulator.n, rest.accumulator.n) == (30, 60)


@both_families
def test_a_state_dict_holds_the_counts_once_persistent(name):
    metric, file = fed(Metric(name), batches=BATCHES[:1]), io.BytesIO()
    assert not metric.state_dict()
    metric.persistent(True)
    torch.save(torch.nn.ModuleList([metric]).state_dict(), file)
    saved = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    resumed = fed(Metric(name))
    torch.nn.ModuleList([resumed]).load_state_dict(saved)
    assert fed(resumed, batches=BATCHES[1:]).accumulator == fed(Metric(name)).accumulator
    with pytest.raises(ValueError, match="the same template"):
        torch.nn.ModuleList([Metric("n", Accumulator(ignore=0))]).load_state_dict(saved)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (["auroc"], ValueError, "did you mean 'roc_auc"),
        (["log_loss", Accumulator()], ValueError, "ScoreAccumulator"),
        (["n", Grouped()], TypeError, "template must be"),
        (["n", Accumulator(window=Within(timedelta(1)))], ValueError, "no times"),
    ],
)
def test_wrong_arguments(arguments, error, words):
    with pytest.raises(error, match=words):
        Metric(*arguments)


@pytest.mark.parametrize(
    ("name", "preds", "target", "words"),
    [
        ("roc_auc_macro", LABELS, TARGET, "holds labels"),
        ("f1_binary", PROBS[:, 0], TAGS[:, 0], "need a threshold"),
        ("f1_macro", PROBS, TAGS, "multilabel=True"),
        ("f1_macro", TARGET, PROBS, "shape"),
        ("f1_macro", LABELS.view(9, 10), TARGET.view(10, 9), "shape"),
        (["accuracy", "roc_auc_binary"], PROBS[:, 0].logit(), TAGS[:, 0], "0 for logits"),
        ("log_loss", PROBS.log(), TARGET, "softmax"),
    ],
)
def test_a_refused_batch_changes_nothing(name, preds, target, words):
    metric = Metric(name)
    with pytest.raises((TypeError, ValueError), match=words):
        metric(preds, target)
    assert metric.accumulator.n == 0


@pytest.mark.parametrize("truths", [[-1, 1], [1, 2], [0, 255]])
def test_one_column_is_not_scored_against_other_truths_than_its_classes(truths):
    preds, target = torch.tensor([0.1, 0.9]), torch.tensor(truths)
    with pytest.raises(ValueError, match="one column of scores predicts"):
        Metric("accuracy", threshold=0.5)(preds, target)
    named = Metric("accuracy", Accumulator(truths), threshold=0.5, pos_label=truths[1])
    assert named(preds, target) == 1


def test_multilabel_accuracy_of_scores_is_refused_at_once():
    with pytest.raises(ValueError, match="in an Accumulator"):
        Metric(["accuracy", "roc_auc_macro"], ScoreAccumulator(multilabel=True))
