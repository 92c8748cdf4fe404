"""The river metrics of scores, beside river's own and scikit-learn's, with real models."""

import itertools
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from river import anomaly, datasets, evaluate, linear_model, naive_bayes, preprocessing, utils
from river import metrics as theirs
from sklearn import metrics as exact

import streamavg.river as ours
from streamavg import Fading, Last
from tests.library.score_cases import binary
from tests.library.stored_results import GOLDEN

NAMES = ["ROCAUC", "RollingROCAUC", "RollingPRAUC", "LogLoss", "CrossEntropy", "MacroROCAUC"]


def validated(dataset, model, metric):
    """The truths and predictions that `progressive_val_score` gave the metric."""
    rows = list(dataset)
    steps = evaluate.iter_progressive_val_score(rows, model, metric, 1, yield_predictions=True)
    pairs = [(y, step["Prediction"]) for (_, y), step in zip(rows, steps, strict=True)]
    return zip(*[(y, p) for y, p in pairs if p != {}], strict=True)


def test_a_binary_classifier():
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    metric = ours.ROCAUC() + ours.RollingROCAUC(200) + ours.RollingPRAUC(200) + ours.LogLoss()
    metric.append(theirs.LogLoss())
    y, dicts = validated(datasets.Phishing(), model, metric)
    p = [each[True] for each in dicts]
    assert metric.get()[:4] == pytest.approx(
        [
            exact.roc_auc_score(y, p),
            exact.roc_auc_score(y[-200:], p[-200:]),
            exact.average_precision_score(y[-200:], p[-200:]),
            metric[4].get(),
        ]
    )


def test_a_classifier_whose_classes_come_late():
    metric = ours.MacroROCAUC() + ours.CrossEntropy() + ours.MacroF1()
    y, dicts = validated(datasets.ImageSegments().take(300), naive_bayes.GaussianNB(), metric)
    frame = pd.DataFrame(list(dicts)).fillna(0)
    marks = np.array(y)[:, None] == frame.columns.to_numpy(str)
    assert len(dicts[0]) < len(dicts[-1])
    assert metric[0].get() == pytest.approx(exact.roc_auc_score(marks, frame))
    assert metric[1].get() == pytest.approx(-np.log(frame.to_numpy()[marks].clip(1e-15)).mean())
    assert metric[0].accumulator.at().f1("macro") == pytest.approx(metric[2].get())


@pytest.mark.parametrize("filtered", [False, True])
def test_an_anomaly_detector_with_scores_on_any_scale(filtered):
    detector = preprocessing.StandardScaler() | anomaly.OneClassSVM(nu=0.2)
    model = anomaly.QuantileFilter(detector, q=0.9) if filtered else detector
    metric = ours.ROCAUC()
    y, scores = validated(datasets.Shuttle().take(500), model, metric)
    assert filtered or min(scores) < 0
    assert metric.get() == pytest.approx(exact.roc_auc_score(y, scores))
    assert not ours.LogLoss().works_with(model)


@pytest.mark.parametrize("name", ["RollingROCAUC", "LogLoss"])
def test_every_value_equals_rivers_where_no_scores_tie(name):
    options = {} if name == "LogLoss" else {"window_size": 50}
    mine, other = getattr(ours, name)(**options), getattr(theirs, name)(**options)
    assert mine.get() == other.get() == 0
    assert mine.bigger_is_better == other.bigger_is_better
    for i, (y, p) in enumerate(zip(*(side.tolist() for side in binary(200)), strict=True)):
        mine.update(y, {True: p, False: 1 - p})
        other.update(y, {True: p, False: 1 - p})
        assert i < 20 or mine.get() == pytest.approx(other.get())


@pytest.mark.parametrize("name", NAMES)
def test_batches_clones_and_pickles(name):
    y, p = binary(60)
    frame, one_by_one = pd.DataFrame({False: 1 - p, True: p}), getattr(ours, name)()
    for truth, row in zip(y == 1, frame.to_dict("records"), strict=True):
        one_by_one.update(truth, row)
    for scores in (frame, frame.to_dict("records")):
        batched = one_by_one.clone()
        batched.update_many(pd.Series(y == 1), scores)
        assert pickle.loads(pickle.dumps(batched)).accumulator == one_by_one.accumulator


@pytest.mark.parametrize("name", ["ROCAUC", "LogLoss", "CrossEntropy", "MacroROCAUC"])
def test_rivers_rolling_equals_our_window(name):
    kind = getattr(ours, name)
    rolling, windowed, faded = (
        utils.Rolling(kind, 20),
        kind(window=Last(20)),
        kind(window=Fading(9)),
    )
    for y, p in zip(*(side.tolist() for side in binary(100)), strict=True):
        for metric in (rolling, windowed, faded):
            metric.update(y, {1: p, 0: 1 - p})
        assert rolling.get() == windowed.get()
    assert 0 < faded.get() != windowed.get()


def test_pos_val_is_scored_against_the_rest():
    metric = ours.ROCAUC(pos_val="b")
    for y, p in (("a", {"a": 0.9}), ("b", {"b": 0.6}), ("c", {"b": 0.7})):
        metric.update(y, p)
    assert repr(metric) == "ROCAUC: 50.00%"


def test_refusals():
    with pytest.raises(ValueError, match="use CrossEntropy"):
        ours.LogLoss().update("spam", 0.5)
    with pytest.raises(ValueError, match="true label is missing"):
        ours.ROCAUC().update(None, 0.5)
    with pytest.raises(ValueError, match="several columns"):
        ours.ROCAUC().update_many([0], [[0.5, 0.5]])
    metric = ours.LogLoss()
    metric.update(True, 3.0)
    with pytest.raises(ValueError, match="sigmoid"):
        metric.get()


@pytest.mark.parametrize("form", [list, pd.DataFrame], ids=["dicts", "frame"])
@pytest.mark.parametrize("name", ["ROCAUC", "LogLoss", "CrossEntropy", "MacroROCAUC"])
def test_rolling_stays_right_after_a_batch_and_a_refusal(name, form):
    kind, (y, scores) = getattr(ours, name), binary(60)
    y, dicts = y.astype(bool), [{False: 1 - p, True: p} for p in scores.tolist()]
    rolling, last = utils.Rolling(kind, 20), kind(window=Last(20))
    for metric in (rolling, last):
        metric.update_many(y[:50], form(dicts[:50]))
        with pytest.raises(ValueError, match="NaN"):
            metric.update_many(y[:2], form([dicts[0], {False: 0.5, True: np.nan}]))
        for i in range(50, 60):
            with pytest.raises(ValueError, match="missing"):
                metric.update(None, dicts[i])
            metric.update(y[i], dicts[i])
    assert (rolling.get(), rolling.accumulator.n) == (last.get(), 20)


@pytest.mark.parametrize("shape", ["ordinary", "ties", "zeros", "huge", "spike"])
def test_rolling_average_precision_at_every_sample_equals_a_snapshots(shape):
    metric, (y, scores) = ours.RollingPRAUC(40), binary(900, shape)
    for i in range(900):
        metric.update(y[i], scores[i], 2 if i == 700 else 1)
        expected = metric.accumulator.counts().average_precision("binary")
        assert metric.get() == np.nan_to_num(expected)


def test_rolling_average_precision_keeps_its_bins_in_order(monkeypatch):
    metric, (y, scores) = ours.RollingPRAUC(100), binary(240)
    for i in range(240):
        if i == 120:
            monkeypatch.setattr("streamavg._families.scores.bins.np", None)  # which sorting needs
        metric.update(y[i], scores[i])
        value = metric.get()
    assert value == pytest.approx(exact.average_precision_score(y[140:], scores[140:]), abs=1e-15)


@pytest.mark.parametrize("names", [[False, True], ["False", "True"], [0, 1], ["0", "1"]])
@pytest.mark.parametrize("wrap", [lambda kind: kind(), lambda kind: utils.Rolling(kind, 9)])
def test_the_positive_column_is_found_however_river_names_it(names, wrap):
    frame = pd.DataFrame([[0.9, 0.1], [0.2, 0.8]], columns=names)
    for scores in (frame, frame.to_dict("records")):
        metric = wrap(ours.ROCAUC)
        metric.update_many([False, True], scores)
        assert metric.get() == 1


@pytest.mark.parametrize("frame", [pd.DataFrame({"p": [0.1, 0.9]}), pd.DataFrame([0.1, 0.9])])
def test_a_frame_of_one_column_is_not_read_as_scores_of_zero(frame):
    for kind in (ours.ROCAUC, ours.LogLoss):
        with pytest.raises(ValueError, match="none for True"):
            kind().update_many([0, 1], frame)
    rolling = utils.Rolling(ours.MacroROCAUC, 9)
    rolling.update_many([0, 1], frame)
    assert rolling.get() == 1


def test_text_labels_need_a_pos_val():
    with pytest.raises(ValueError, match="pos_val="):
        ours.ROCAUC().update("spam", {"spam": 0.9, "ham": 0.1})


def test_the_pickles_of_release_0_2_open_and_go_on():
    loaded = pickle.loads((GOLDEN / "river-scores.pickle").read_bytes())
    rows = list(zip([1, 0, 1, 0, 1, 0, 1], [0.9, 0.4, 0.3, 0.1, 0.6, 0.7, 0.8], strict=True))
    assert len(loaded) == 7
    for metric in loaded.values():
        fresh = metric.clone()
        for fed in ([fresh], [fresh, metric]):
            for each, (y, p) in itertools.product(fed, rows):
                each.update(bool(y), {True: p, False: 1 - p})
            assert metric.get() == pytest.approx(fresh.get(), rel=1e-12)
            assert metric.accumulator.n == fresh.accumulator.n


@pytest.mark.parametrize("name", ["ROCAUC", "LogLoss"])
def test_update_and_get_run_no_python(name):
    metric, calls = getattr(ours, name)(), []
    for y, p in zip(*(side.tolist() for side in binary(20)), strict=True):
        metric.update(bool(y), p)
        metric.get()
    sys.setprofile(lambda frame, event, _: calls.append(event))
    metric.update(False, {False: 0.7, True: 0.3})
    metric.get()
    sys.setprofile(None)
    assert "call" not in calls
