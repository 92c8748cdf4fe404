import copy
import itertools
import pickle
import sys
from datetime import datetime, timedelta

import pytest
import river.metrics
from river import (
    bandit,
    datasets,
    ensemble,
    evaluate,
    forest,
    linear_model,
    model_selection,
    naive_bayes,
    optim,
    preprocessing,
    tree,
    utils,
)
from sklearn import metrics as sk

import streamavg
from streamavg import Fading, Last, Within
from streamavg import river as ours
from streamavg.river._label_base import Binary, LabelMetric

# test_river_scores.py has the others.
OF_LABELS = [name for name in ours.__all__ if issubclass(getattr(ours, name), LabelMetric)]


def make(module, name, **arguments):
    return getattr(module, name)(**({"beta": 2} if "FBeta" in name else {}), **arguments)


def predictions(dataset, n):
    model, pairs = naive_bayes.GaussianNB(), []
    for x, y in dataset.take(n):
        pairs.append((y, model.predict_one(x)))
        model.learn_one(x, y)
    return pairs[1:]  # the first prediction is None


@pytest.fixture(scope="module", params=["ImageSegments", "Phishing", "Shuttle", "Bananas"])
def pairs(request):
    return predictions(getattr(datasets, request.param)(), 1201)


@pytest.mark.parametrize("name", OF_LABELS)
def test_rivers_value_at_every_hundredth_step(name, pairs):
    is_binary = issubclass(getattr(ours, name), Binary) and name != "MCC"
    named = {"pos_val": pairs[0][0]} if is_binary and isinstance(pairs[0][0], str) else {}
    mine, theirs = make(ours, name, **named), make(river.metrics, name)
    assert mine.get() == 0.0
    assert mine
    multiclass = len({y for y, _ in pairs}) > 2
    for step, (y, p) in enumerate(pairs, 1):
        mine.update(y, p, 1 + step % 3)
        sides = [x == named["pos_val"] for x in (y, p)] if named else (y, p)  # river needs bools
        theirs.update(*sides, 1 + step % 3)
        if step % 100 == 0 and name == "MCC" and multiclass:
            weights = [1 + i % 3 for i in range(1, step + 1)]
            wanted = sk.matthews_corrcoef(*zip(*pairs[:step], strict=True), sample_weight=weights)
            assert mine.get() == pytest.approx(wanted, abs=1e-12)
        elif step % 100 == 0:
            assert mine.get() == pytest.approx(theirs.get(), abs=1e-12)


@pytest.mark.parametrize("name", OF_LABELS)
def test_clone_copy_and_pickle(name):
    metric = make(ours, name, window=Last(3))
    metric.update_many([True, False, True, True], [False, False, True, False])
    for twin in (copy.deepcopy(metric), pickle.loads(pickle.dumps(metric))):
        assert (twin.get(), twin.accumulator) == (metric.get(), metric.accumulator)
        twin.update(y_true=True, y_pred=True, w=2)
        assert twin.accumulator != metric.accumulator
    clone = metric.clone()
    assert clone.accumulator == streamavg.Accumulator(window=Last(3))
    assert clone._get_params() == metric._get_params()
    theirs = make(river.metrics, name)
    for kind in (river.metrics.base.BinaryMetric, river.metrics.base.MultiClassMetric):
        assert isinstance(metric, kind) == isinstance(theirs, kind)


@pytest.mark.parametrize("delay", [None, 20])
def test_progressive_val_score(delay):
    def run(module):
        metric = module.MacroF1() + module.Accuracy() + river.metrics.CrossEntropy()
        stream = datasets.ImageSegments().take(300)
        return evaluate.progressive_val_score(stream, naive_bayes.GaussianNB(), metric, delay=delay)

    assert run(ours).get() == pytest.approx(run(river.metrics).get(), abs=1e-12)


def test_iter_progressive_val_score():
    def run(module):
        steps = evaluate.iter_progressive_val_score(
            datasets.Phishing().take(300), naive_bayes.GaussianNB(), module.F1(), step=100
        )
        return [step["F1"].get() for step in steps]

    assert run(ours) == pytest.approx(run(river.metrics), abs=1e-12)


def test_rolling_equals_last(pairs):
    rolling, last = utils.Rolling(ours.MacroF1, window_size=50), ours.MacroF1(window=Last(50))
    for step, (y, p) in enumerate([(pairs[0][0], None), *pairs]):
        rolling.update(y, p, w=0.1 * (step % 7))
        last.update(y, p, w=0.1 * (step % 7))
        assert rolling.get() == last.get()


def candidates():
    return [
        preprocessing.StandardScaler() | linear_model.LogisticRegression(optim.SGD(rate))
        for rate in (0.0001, 0.01, 0.1)
    ]


MODELS = {
    "halving": lambda m: model_selection.SuccessiveHalvingClassifier(candidates(), m, budget=300),
    "bandit": lambda m: model_selection.BanditClassifier(
        candidates(), m, bandit.EpsilonGreedy(0.1, seed=1)
    ),
    "forest": lambda m: forest.ARFClassifier(3, metric=m, seed=1),
    "patches": lambda m: ensemble.SRPClassifier(
        tree.HoeffdingTreeClassifier(), 3, metric=m, seed=1
    ),
}


@pytest.mark.parametrize("kind", MODELS)
def test_models_that_take_a_metric(kind):
    def run(module):
        model, stream = MODELS[kind](module.Accuracy()), datasets.Phishing().take(300)
        return evaluate.progressive_val_score(stream, model, river.metrics.Accuracy()).get()

    assert run(ours) == run(river.metrics) > 0.6


@pytest.mark.parametrize(
    ("name", "reference"),
    [("Precision", sk.precision_score), ("F1", sk.f1_score), ("MCC", sk.matthews_corrcoef)],
)
def test_binary_metrics_score_pos_val_against_the_rest(name, reference):
    y, p = list("abcabcaab"), list("abbacaaca")
    metric, absent = make(ours, name, pos_val="a"), make(ours, name, pos_val=1)
    metric.update_many(y, p)
    absent.update_many(y, p)
    assert metric.get() == pytest.approx(reference([v == "a" for v in y], [v == "a" for v in p]))
    assert absent.get() == 0.0


def test_none_is_an_abstention_and_mcc_is_multiclass():
    f1, mcc = ours.MacroF1(), ours.MCC()
    f1.update_many(["a", "a", "b"], [None, "a", "b"])
    mcc.update_many(["a", "b", "c"], ["a", "b", "c"])
    assert (f1.get(), mcc.get()) == pytest.approx((5 / 6, 1))


def test_merges_and_saves_through_the_accumulator(pairs):
    whole, first, second = ours.WeightedF1(), ours.WeightedF1(), ours.WeightedF1()
    for (y, p), part in zip(pairs, itertools.cycle([first, second])):
        whole.update(y, p)
        part.update(y, p)
    first.accumulator += streamavg.loads(streamavg.dumps(second.accumulator))
    assert first.get() == whole.get()


def test_fading_follows_the_newest_samples():
    metric = ours.Accuracy(window=Fading(1))
    metric.update_many([1, 1], [0, 1])
    assert metric.get() == pytest.approx(2 / 3)


def test_refusals():
    with pytest.raises(TypeError, match="accumulator"):
        ours.MacroF1(cm=river.metrics.ConfusionMatrix())
    for window in (Within(timedelta(minutes=1)), Fading(timedelta(minutes=1))):
        with pytest.raises(ValueError, match="no times"):
            ours.MacroF1(window=window)


@pytest.mark.parametrize("name", ["Accuracy", "F1", "MCC", "CohenKappa", "WeightedF1", "MicroF1"])
def test_update_and_get_run_no_python(name):
    metric, calls = make(ours, name), []
    metric.update_many([True, False], [True, True])
    sys.setprofile(lambda frame, event, _: calls.append(event))
    metric.update(False, False)
    metric.get()
    sys.setprofile(None)
    assert "call" not in calls


@pytest.mark.parametrize("pos_val", ["a", "z", ("a",)])
def test_the_mcc_of_one_class_has_the_bits_of_a_snapshot(pos_val):
    metric = ours.MCC(pos_val=pos_val)
    metric.update_many([*"abcab", ("a",)], [*"abba", None, ("a",)], [0.1, 1, 2, 0.7, 3, 1])
    assert metric.get() == metric._from_snapshot()


def test_changed_attributes_take_effect():
    metric = ours.Recall()
    metric.update_many([1, 0, 0], [1, 1, 0])
    metric.pos_val = 0
    assert metric.get() == metric.clone(include_attributes=True).get() == 0.5
    metric.accumulator = streamavg.Accumulator()
    assert metric.get() == 0


@pytest.mark.parametrize("w", [None, 2, [1, 2, 3, 4, 5]])
def test_update_many_goes_through_rolling(w):
    rolling, last = utils.Rolling(ours.Accuracy, 3), ours.Accuracy(window=Last(3))
    for metric in (rolling, last):
        metric.update_many(list("abcab"), ["b", "a", "c", None, "b"], w)
        with pytest.raises(ValueError, match="row 1"):
            metric.update_many(["a", None], ["a", "a"])
        metric.update("a", "a")
    assert (rolling.get(), rolling.accumulator.n) == (last.get(), 3)
    with pytest.raises(TypeError, match="Within"):
        utils.TimeRolling(ours.Accuracy, timedelta(seconds=1)).update_many([1], [1])


def test_rolling_stays_right_after_a_refusal():
    rolling, last = utils.Rolling(ours.Accuracy, 2), ours.Accuracy(window=Last(2))
    for pair in [(1, 1), (1, 0), (1, 1), (0, 0), (1, 0)]:
        for metric in (rolling, last):
            metric.update(*pair)
            with pytest.raises(ValueError, match="missing"):
                metric.update(None, 1)
        assert (rolling.get(), rolling.accumulator.n) == (last.get(), last.accumulator.n)


def test_a_subclass_gives_a_second_window_its_own_key():
    class RecentF1(ours.MacroF1):
        pass

    metric, stream = RecentF1(window=Last(50)) + ours.MacroF1(), datasets.Phishing().take(200)
    *_, step = evaluate.iter_progressive_val_score(
        stream, naive_bayes.GaussianNB(), metric, step=99
    )
    assert step["RecentF1"].get() != step["MacroF1"].get()


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("nested", [False, True])
def test_a_rolling_sum_stays_right_after_a_refusal(timed, nested):
    """river's own metric counts the missing truth before ours refuses it."""

    def total():
        first, rest = river.metrics.Accuracy(), ours.MacroF1() + ours.CrossEntropy()
        return river.metrics.base.Metrics([first, rest] if nested else [first, *rest])

    wrap, size = (utils.TimeRolling, timedelta(2)) if timed else (utils.Rolling, 2)
    with pytest.warns(DeprecationWarning, match="instance"):
        troubled, clean = wrap(total(), size), wrap(total(), size)
    for day, (y, p) in enumerate([(1, 0.9), (1, 0.2), (0, 0.3), (1, 0.7), (0, 0.6)], 1):
        time = {"t": datetime(2020, 1, day)} if timed else {}
        for metric in (troubled, clean):
            metric.update(y, {0: 1 - p, 1: p}, **time)
        with pytest.raises(ValueError, match="missing"):
            troubled.update(None, {0: 0.4, 1: 0.6}, **time)
        with pytest.raises(ValueError, match="NaN"):  # which only the last of the three refuses
            troubled.update(1, {0: 0.4, 1: float("nan")}, **time)
        assert troubled.get() == clean.get()
    assert clean.get()[0] == 0.5


def test_a_shared_matrix_is_refused():
    metric = ours.Accuracy()
    with pytest.raises(TypeError, match="accumulator"):
        ours.MacroF1(cm=metric.cm)
    with pytest.raises(AttributeError, match="accumulator"):
        river.metrics.MacroF1(cm=metric.cm).get()
    with pytest.raises(TypeError, match="accumulator"):
        metric.cm = river.metrics.ConfusionMatrix()


@pytest.mark.parametrize("average", ["binary", "macro", "micro", "weighted"])
def test_an_assigned_beta_takes_effect(average):
    y, p = [1, 1, 1, 0, 0], [1, 0, 0, 1, 0]
    metric = getattr(ours, f"{average.title()}FBeta".removeprefix("Binary"))(1)
    metric.update_many(y, p)
    metric.beta = 2
    with pytest.raises(ValueError, match="beta"):
        metric.beta = -1
    for each in (metric, pickle.loads(pickle.dumps(metric))):
        assert each.get() == pytest.approx(sk.fbeta_score(y, p, beta=2, average=average))


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (ours.Accuracy, "window", Last(3)),
        (ours.LogLoss, "window", Last(3)),
        (ours.RollingROCAUC, "window_size", 3),
        (ours.ROCAUC, "pos_val", False),
    ],
)
def test_an_assignment_that_could_have_no_effect_is_refused(kind, name, value):
    metric = kind()
    metric.update(True, 1)
    with pytest.raises(AttributeError, match="clone"):
        setattr(metric, name, value)
    assert getattr(metric.clone({name: value}), name) == value


def test_a_binary_metric_of_text_labels_needs_a_pos_val():
    metric = ours.F1()
    metric.update_many(["spam", "ham"], ["spam", "ham"])
    with pytest.raises(ValueError, match="pos_val="):
        metric.get()
    metric.pos_val = "spam"
    assert metric.get() == 1
