"""The adapter, beside scikit-learn and torchmetrics' own metrics."""

import doctest
import io
import pickle
from datetime import timedelta

import pytest
import seqeval.metrics
import torch
from matplotlib import pyplot
from sklearn import metrics as sk
from torchmetrics import MetricCollection, classification

import streamavg.torchmetrics
from streamavg import Accumulator, EntityAccumulator, Grouped, Last, ScoreAccumulator, Within
from streamavg.torchmetrics import Metric
from tests.heavy import stored_metrics

RANDOM = torch.Generator().manual_seed(0)
TARGET = torch.randint(0, 4, (90,), generator=RANDOM)
PROBS = (torch.randn(90, 4, generator=RANDOM).double() + torch.eye(4)[TARGET]).softmax(1)
LABELS = PROBS.argmax(1)
TAGS = (torch.rand(90, 4, generator=RANDOM) < PROBS).int()
PADDED = TARGET.where(torch.arange(90) % 7 > 0, -100)
BATCHES = [slice(0, 30), slice(30, 60), slice(60, 90)]
EXPECTED = {
    "f1_macro": lambda rows: sk.f1_score(TARGET[rows], LABELS[rows], average="macro"),
    "roc_auc_macro": lambda rows: sk.roc_auc_score(TARGET[rows], PROBS[rows], multi_class="ovr"),
    "top_2_accuracy": lambda rows: sk.top_k_accuracy_score(TARGET[rows], PROBS[rows], k=2),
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
    assert metric(PROBS, TARGET).item() == pytest.approx(EXPECTED["f1_macro"](ALL))
    assert metric.compute().item() == pytest.approx(EXPECTED["f1_macro"](BATCHES[-1]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_logits_equal_torchmetrics(dtype):
    logits = (PROBS.log() + 3 * torch.randn(90, 1, generator=RANDOM)).to(dtype)
    tags = ScoreAccumulator(multilabel=True)
    for metric, theirs, preds, target in [
        (Metric("roc_auc_macro", logits=True), classification.MulticlassAUROC(4), logits, TARGET),
        (Metric("f1_macro"), classification.MulticlassF1Score(4), logits, TARGET),
        (Metric("roc_auc_binary"), classification.BinaryAUROC(), logits[:, 0], TAGS[:, 0]),
        (Metric("f1_binary", logits=True), classification.BinaryF1Score(), logits, TAGS),
        (Metric("f1_binary", threshold=0), classification.BinaryF1Score(), logits, TAGS),
        (Metric("roc_auc_macro", tags), classification.MultilabelAUROC(4), logits, TAGS),
        (Metric("f1_macro", tags, logits=True), classification.MultilabelF1Score(4), logits, TAGS),
    ]:
        if metric.extra_repr() == "f1_binary":
            preds, target = preds.ravel(), target.ravel()
        expected = theirs(preds.double(), target).item()
        assert metric(preds, target).item() == pytest.approx(expected, abs=1e-6), metric


def test_each_way_out_of_a_refusal_of_logits():
    logits, target = torch.tensor([-2.0, 0.3, 3.0, 40.0]), torch.tensor([0, 1, 1, 0])
    with pytest.raises(ValueError, match="outside"):
        Metric("recall_binary", threshold=0.5)(logits, target)
    with pytest.raises(ValueError, match="threshold at which"):
        Metric("recall_binary", logits=False)(logits, target)
    with pytest.raises(ValueError, match="logits=False to cut"):
        Metric("recall_binary", threshold=0, logits=True)
    assert Metric("recall_binary", threshold=0.5, logits=True)(logits, target) == 1
    assert Metric("recall_binary", threshold=0.5, logits=False)(logits, target) == 0.5
    expected = sk.roc_auc_score(torch.eye(4)[TARGET], PROBS * torch.arange(90)[:, None])
    metric = Metric("roc_auc_macro", logits=False)
    assert metric(PROBS * torch.arange(90)[:, None], TARGET).item() == pytest.approx(expected)


def test_the_scores_of_padding_need_not_be_probabilities():
    kept, metric = PADDED >= 0, Metric("roc_auc_macro", ScoreAccumulator(ignore=-100))
    value = metric(PROBS.where(kept[:, None], -1), PADDED).item()
    assert value == pytest.approx(EXPECTED["roc_auc_macro"](kept))


def test_a_threshold_is_exact_where_scores_share_bins():
    cut, scores = 0.123456, torch.rand(3000, generator=RANDOM).double()
    scores[::3] = cut - 1e-9
    target = torch.rand(3000, generator=RANDOM) < 0.5
    metric = Metric("recall_binary", ScoreAccumulator(max_bins=64), threshold=cut)
    assert metric(scores, target).item() == pytest.approx(sk.recall_score(target, scores >= cut))


def test_matrices_of_0_and_1_are_read_as_the_template_or_the_names_say():
    preds = (PROBS > 0.3).int()
    masks = pytest.approx(sk.f1_score(TAGS.ravel(), preds.ravel()))
    assert Metric("f1_binary")(preds, TAGS).item() == masks
    assert Metric("f1_macro", Accumulator())(preds, TAGS).item() == pytest.approx(
        sk.f1_score(TAGS.ravel(), preds.ravel(), average="macro")
    )
    tokens = Metric("accuracy")
    tokens(LABELS.view(9, 10), TARGET.view(9, 10))
    assert tokens(TAGS, TAGS) == 1


@pytest.mark.parametrize("window", [None, Last(40)], ids=repr)
def test_top_k_counts_ranks_and_no_scores(window):
    scores = PROBS.round(decimals=1).float()  # which tie
    names, template = ["accuracy", "top_2_accuracy", "top_3_accuracy"], {"ignore": [-100, 2]}
    metric = Metric(names, Accumulator(**template, window=window), axis=-1)
    whole = ScoreAccumulator(**template, window=window)
    for rows in BATCHES:
        metric(scores[rows].view(3, 10, 4), PADDED[rows].view(3, 10))
        whole.update_many(PADDED[rows], scores[rows])
    assert plain(metric.compute()) == pytest.approx(whole.metrics(names))
    metric = fed(Metric("top_2_accuracy"))
    assert type(metric.accumulator) is Accumulator
    assert metric.compute().item() == pytest.approx(sk.top_k_accuracy_score(TARGET, PROBS, k=2))


@pytest.mark.parametrize("kind", [Accumulator, ScoreAccumulator])
def test_units(kind):
    patients, alone = torch.arange(90) // 2, kind(units=True)
    metrics = MetricCollection({"ours": Metric("f1_macro", kind(units=True))})
    metrics.add_metrics({"theirs": classification.MulticlassF1Score(4)})
    metrics(PROBS[:30], TARGET[:30], unit=patients[:30])
    metrics.update(PROBS[30:], TARGET[30:], unit=patients[30:])
    alone.update_many(TARGET, LABELS if kind is Accumulator else PROBS, unit=patients)
    assert metrics["ours"].accumulator == alone
    assert metrics["ours"].accumulator.interval("f1_macro") == alone.interval("f1_macro")
    torch.testing.assert_close(*metrics.compute().values())
    with pytest.raises(ValueError, match="units=True"):
        Metric("f1_macro", kind()).update(PROBS, TARGET, patients)


@pytest.mark.parametrize("kind", [Accumulator, ScoreAccumulator])
def test_a_background_class(kind):
    value = Metric("f1_micro", kind(background=0))(PROBS, TARGET).item()
    assert value == pytest.approx(sk.f1_score(TARGET, LABELS, labels=[1, 2, 3], average="micro"))


@pytest.mark.parametrize("unknown", [-1, -100, 255])
@pytest.mark.parametrize(
    ("name", "kind", "theirs"),
    [
        ("f1_macro", Accumulator, classification.MultilabelF1Score),
        ("specificity_macro", Accumulator, classification.MultilabelSpecificity),
        ("f1_macro", ScoreAccumulator, classification.MultilabelF1Score),
        ("roc_auc_macro", ScoreAccumulator, classification.MultilabelAUROC),
        ("average_precision_macro", ScoreAccumulator, classification.MultilabelAveragePrecision),
    ],
)
def test_unknown_cells_equal_ignore_index(name, kind, theirs, unknown):
    target = TAGS.where(torch.arange(360).view(90, 4) % 7 > 0, unknown)
    expected = pytest.approx(theirs(4, ignore_index=unknown)(PROBS, target).item())
    metric = Metric(name, kind(multilabel=True, ignore=unknown))
    for preds in [PROBS, (PROBS > 0.5).int()] if kind is Accumulator else [PROBS]:
        assert metric(preds, target).item() == expected
        assert metric(*(x.view(9, 10, 4).movedim(2, 1) for x in (preds, target))).item() == expected


def test_entities():
    tags, target = ["O", "B-PER", "I-PER", "B-LOC"], PADDED.view(9, 10)
    y_true, y_pred = (
        [[tags[x] for x in row[kept].tolist()] for row, kept in zip(ids, target >= 0, strict=True)]
        for ids in (target, LABELS.view(9, 10))
    )
    expected = pytest.approx(seqeval.metrics.f1_score(y_true, y_pred))
    metric = Metric("f1_micro", EntityAccumulator(tags=tags, ignore=-100))
    metric.persistent(True)
    for preds in (LABELS.view(9, 10), PROBS.log().view(9, 10, 4)):
        assert metric(preds, target).item() == expected
    metric.load_state_dict(metric.clone().state_dict())
    assert (metric.compute().item(), metric.accumulator.n) == (expected, 18)
    with pytest.raises(ValueError, match="no meaning for entities"):
        Metric("accuracy", EntityAccumulator())


def test_plot():
    metric = Metric("f1_macro")
    values = [metric(PROBS[rows], TARGET[rows]) for rows in BATCHES]
    assert metric.plot(values)[1].lines[0].get_ydata().tolist() == values
    assert metric.plot()[1].lines[0].get_ydata() == metric.compute()
    assert len(fed(Metric(["accuracy", "mcc"])).plot()[1].lines) == 2
    pyplot.close("all")


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.net, self.f1 = torch.nn.Linear(4, 2), Metric("f1_macro")
        self.scores = MetricCollection([Metric(["roc_auc_macro", "top_2_accuracy"])])

    def forward(self, x):
        return self.net(x)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_model_that_holds_one_can_be_scripted():
    model = Model()
    model.f1(PROBS, TARGET)
    assert torch.equal(torch.jit.script(model)(PROBS.float()), model(PROBS.float()))


@pytest.mark.parametrize("file", ["metrics.pickle", "checkpoint.pt"])
def test_what_release_0_2_stored_opens_and_goes_on(file):
    if file == "checkpoint.pt":
        loaded = torch.nn.ModuleDict({name: x[0] for name, x in stored_metrics.recipes().items()})
        loaded.load_state_dict(torch.load(stored_metrics.GOLDEN / file, weights_only=True))
    else:
        loaded = pickle.loads((stored_metrics.GOLDEN / file).read_bytes())
    for name, (fresh, preds, target) in stored_metrics.recipes().items():
        fresh.update(preds, target)
        for _ in range(2):
            torch.testing.assert_close(loaded[name].compute(), fresh.compute())
            assert loaded[name].accumulator.n == fresh.accumulator.n
            for metric in (loaded[name], fresh):
                metric.update(preds[:9], target[9:18])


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
        ("f1_binary", PROBS[:, 0].logit(), TAGS[:, 0], "logits=True to apply sigmoid"),
        ("roc_auc_macro", PROBS.log(), TARGET, "logits=True to apply softmax"),
        ("average_precision_micro", PROBS.log(), TARGET, "logits=True"),
        ("calibration_error", PROBS * 2, TARGET, "logits=True"),
        ("f1_macro", (PROBS > 0.3).int(), TAGS, r"Accumulator\(multilabel=True\) if"),
        ("f1_macro", *[TAGS.view(5, 4, 3, 6)] * 2, "multilabel=True"),
        ("jaccard_macro", LABELS.view(3, 5, 6), (PADDED % 355).view(3, 5, 6), "ignore=255"),
        ("roc_auc_macro", PROBS, TAGS, "multilabel"),
        ("accuracy", LABELS, PADDED, "ignore=-100"),
        ("accuracy", LABELS, TARGET - 1, "ignore=-1"),
        ("accuracy", PROBS, PADDED, "ignore"),
        ("roc_auc_macro", PROBS, PADDED, "ignore"),
        ("top_2_accuracy", PROBS, PADDED, "ignore=-100"),
        ("top_2_accuracy", PROBS, TARGET + 1, "target holds 4"),
        ("top_2_accuracy", PROBS * torch.nan, TARGET, "NaN"),
        ("top_2_accuracy", PROBS, TAGS, "shape"),
        ("top_2_accuracy", PROBS[:, 0], TAGS[:, 0], "each class"),
        ("top_2_accuracy", LABELS, TARGET, "holds labels"),
        ("f1_macro", PROBS, TAGS, "multilabel=True"),
        ("f1_macro", TARGET, PROBS, "shape"),
        ("f1_macro", LABELS.view(9, 10), TARGET.view(10, 9), "shape"),
        (
            ["accuracy", "roc_auc_binary"],
            PROBS[:, 0].logit(),
            TAGS[:, 0],
            "logits=False and the threshold",
        ),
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
