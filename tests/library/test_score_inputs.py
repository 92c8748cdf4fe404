"""What a `ScoreAccumulator` takes, and what it refuses without a change."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score

from streamavg import Accumulator, Fading, Grouped, Last, Monitor, ScoreAccumulator, dumps
from tests.library.score_cases import counted, multiclass, multilabel

NAMES = ["a", "b", "c"]
Y, SCORES = multiclass(40, 3)
TEXT = np.array(NAMES)[Y]


@pytest.mark.parametrize(
    "scores",
    [
        pd.DataFrame(SCORES, columns=NAMES)[["c", "a", "b"]],
        pl.DataFrame(SCORES, schema=NAMES),
        pa.table(dict(zip(NAMES, SCORES.T, strict=True))),
        pd.Series(list(SCORES)),
        pl.Series(SCORES.tolist()),
        pa.array(SCORES.tolist()),
        SCORES.tolist(),
        np.asfortranarray(SCORES),
        SCORES.astype(">f8"),
        [dict(zip(NAMES, row, strict=True)) for row in SCORES],
        pd.Series([dict(zip(NAMES, row, strict=True)) for row in SCORES], index=range(40, 0, -1)),
    ],
    ids=lambda scores: type(scores).__module__.partition(".")[0],
)
def test_every_container_gives_the_same_state(scores):
    for y in (TEXT, pd.Categorical(TEXT), pa.array(TEXT), TEXT.tolist()):
        assert counted(y, scores, classes=NAMES) == counted(TEXT, SCORES, classes=NAMES)


def test_one_sample_in_every_form():
    row = [0.25, 0.5, 0.25]
    expected = counted([1], [row])
    for score in (row, tuple(row), np.array(row, "f2"), pd.Series(row), pa.scalar(row)):
        acc = ScoreAccumulator()
        acc.update(np.int8(1), score)
        assert acc == expected
    for score in (1, True, np.float32(1), np.array(1.0), [1.0], pa.scalar(1.0)):
        acc = ScoreAccumulator()
        acc.update(1.0, score)
        assert acc == counted([1], [[1]])


def test_plain_arrays_take_the_short_path_and_agree_with_the_long_one(monkeypatch):
    cases = [
        (Y.astype("u1"), SCORES.astype("f4")),
        (Y == 1, SCORES[:, 1].copy()),
        (np.resize(Y % 2, 3000), np.resize(SCORES, 3000)),
    ]
    expected = [dumps(counted(y, scores, w=1)) for y, scores in cases]
    monkeypatch.setattr(ScoreAccumulator, "_update_many", None)
    assert [dumps(counted(y, scores)) for y, scores in cases] == expected


def test_a_class_axis_and_padding():
    logits, y = np.random.default_rng(0).normal(size=(2, 3, 4, 5)), Y.reshape(2, 4, 5).copy()
    y[0, 0] = -100
    acc = ScoreAccumulator(ignore=-100)
    acc.update_many(y, logits, axis=1)
    kept = y.ravel() >= 0
    assert acc == counted(Y[kept], np.moveaxis(logits, 1, -1).reshape(-1, 3)[kept], ignore=-100)
    assert counted([1, -100, 0], [0.9, 0.5, 0.1], ignore=-100).n == 2


def test_predicting_an_ignored_class_or_nothing_is_an_abstention():
    acc, labels = counted(Y, SCORES, SCORES[:, 0], ignore=0), Accumulator(ignore=0)
    labels.update_scores(Y, SCORES, SCORES[:, 0])
    assert acc.at() == labels.counts()
    assert acc.classes == [1, 2]
    silent = counted(["a", "a"], [{}, {"a": 0.0, "b": 0.0}])
    assert (silent.at().abstained, silent.at().accuracy(), silent.top_k_accuracy(2)) == (1, 0.5, 0)


@pytest.mark.parametrize("classes", [None, ["ok", "fraud"], ["fraud"], ["ok", "fraud", "other"]])
def test_a_group_of_only_positives_has_misses_and_no_abstentions(classes):
    groups = Grouped(ScoreAccumulator(classes, pos_label="fraud"))
    groups.update_many("lu", ["fraud"] * 3, [0.9, 0.2, 0.1])
    (row,) = groups.rows(["f1_macro", "f1_micro", "abstained"])
    for average in ("macro", "micro"):
        expected = f1_score(["fraud"] * 3, ["fraud", "ok", "ok"], average=average)
        assert row[f"f1_{average}"] == pytest.approx(expected)
    assert row["abstained"] == 0


def test_logits_get_no_default_threshold():
    acc = counted([0, 1], [-2.0, 0.25])
    with pytest.raises(ValueError, match="accuracy needs a threshold"):
        acc.metrics(["accuracy"])
    assert acc.at(0).metrics(["accuracy"]) == {"accuracy": 1.0}


def test_decisions_before_the_first_negative():
    acc, monitor = ScoreAccumulator(pos_label="fraud"), Monitor()
    acc.update_many(["fraud", "fraud"], [0.9, 0.2])
    early = acc.at(0.5)
    assert (early + early).classes == ["fraud", "not fraud"]
    assert monitor.check(early) is None
    acc.update("ok", 0.1)
    assert acc.at(0.5).classes == ["fraud", "ok"]
    assert monitor.check(acc.at(0.5)) is None
    with pytest.raises(ValueError, match="add the scores before calling at"):
        early + early + acc.at(0.5)


def test_a_class_that_comes_late_had_the_score_zero():
    acc = counted(["a", "c"], [{"a": 1.0}, {"a": 1.0}])
    acc.update("c", {"c": 0.75, "a": 0.25})
    full = counted(["a", "c", "c"], [[1, 0], [1, 0], [0.25, 0.75]], classes=["a", "c"])
    assert acc.metrics() == full.metrics()


def test_a_declared_class_may_lack_a_column():
    acc = ScoreAccumulator(NAMES)
    acc.update_many(["a", "c"], [[0.75, 0.25], [0.5, 0.5]], classes=["a", "b"])
    full = counted(["a", "c"], [[0.75, 0.25, 0], [0.5, 0.5, 0]], classes=NAMES)
    assert acc.metrics() == full.metrics()


def test_multilabel_truths_in_every_form():
    marks, scores = multilabel(30, 3)
    sets = [{NAMES[j] for j in np.flatnonzero(row)} for row in marks]
    expected = counted(marks, scores, classes=NAMES, multilabel=True)
    frame = pd.DataFrame(marks, columns=NAMES)[["b", "c", "a"]]
    for y in (sets, pa.array(map(sorted, sets)), frame):
        acc = ScoreAccumulator(NAMES, multilabel=True)
        acc.update_many(y, pd.DataFrame(scores, columns=NAMES))
        assert acc == expected
    dropped = counted(sets, scores, classes=NAMES, multilabel=True, ignore="a")
    assert dropped.metrics() == counted(marks[:, 1:], scores[:, 1:], multilabel=True).metrics()
    dicts = counted([{"a"}, {"b"}], [{"a": 0.5}, {"a": 0.25}], multilabel=True, eps=0.01)
    full = counted(np.eye(2), [[0.5, 0], [0.25, 0]], multilabel=True, eps=0.01)
    assert dicts.metrics() == pytest.approx(full.metrics())


def test_labels_keep_their_spelling():
    assert repr(counted([False, True], [0.1, 0.9]).classes) == "[False, True]"
    assert repr(counted([False, True], [0.1, 0.9]).at(0.5).classes) == "[False, True]"
    assert counted([-1, 1], [0.1, 0.9]).at(0.5).classes == [-1, 1]
    mixed = [counted([True], [0.5]), counted([0], [0.5])]
    assert dumps(mixed[0] + mixed[1]) == dumps(mixed[1] + mixed[0])
    declared = counted(["ok"], [0.9], classes=["fraud", "ok"], pos_label="fraud")
    assert declared.at(0.5).fp.tolist() == [1, 0]


COLUMN, ROWS = ([0, 1], [0.2, 0.7]), ([0, 1], [[0.8, 0.1, 0.1], [0.3, 0.6, 0.1]])


@pytest.mark.parametrize("window", [None, Last(5)])
@pytest.mark.parametrize(
    ("first", "bad", "message"),
    [
        (COLUMN, ([0, 1], [0.5, math.nan]), "NaN"),
        (COLUMN, ([0, 2], [0.5, 0.5]), "0 and 1, or -1 and 1"),
        (COLUMN, ([0, -1], [0.5, 0.5]), "0 and 1, or -1 and 1"),
        (COLUMN, (["1", "1"], [0.5, 0.5]), "would be two classes"),
        (COLUMN, ([0, None], [0.5, 0.5]), "true label is missing"),
        (COLUMN, ([0.3, 0.6], [0, 1]), "0 and 1, or -1 and 1"),
        (COLUMN, ([0, 1], [0.5, "high"]), "number"),
        (COLUMN, ([0, 1], [0.5, None]), "NaN|number"),
        (COLUMN, ([0, 1], [0.5, 0.5], [1, -1]), "the weight is -1"),
        (COLUMN, ROWS, "in one form"),
        (ROWS, COLUMN, "in one form"),
        (ROWS, ([0, 3], ROWS[1]), "the truth 3 is none of the columns"),
        (ROWS, ([0, 1], [[0.5, 0.5]] * 2), "2 columns with no names"),
        (ROWS, ([0, 1], [[0.25] * 4] * 2), "4 columns with no names"),
        (ROWS, ([0, 1], [{0: 1.0}, {"new": 0.5, 1: math.nan}]), "NaN"),
        (ROWS, ([0, 1], [{0: 1.0}, {"1": 1.0}]), "would be two classes"),
        (ROWS, ([0, 1], [{0: 1.0}, {None: 1.0}]), "missing label"),
        (ROWS, ([0, 0.5], [{0: 1.0}, {0: 1.0}]), "looks like a score"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(first, bad, message, window):
    acc = counted(*first, window=window)
    before = dumps(acc)
    with pytest.raises((TypeError, ValueError), match=message):
        acc.update_many(*bad)
    with pytest.raises((TypeError, ValueError), match=message):
        acc.update(*(column[-1] for column in bad))
    assert dumps(acc) == before
    acc.update_many(*first)
    assert acc == counted(*(column * 2 for column in first), window=window)


def test_a_batch_cannot_mix_one_score_with_several():
    store = ScoreAccumulator(window=Last(2))._store  # which checks this whatever its caller did
    with pytest.raises(ValueError, match=r"^row 1: .* in one form"):
        store.plan_samples([1, 0], [{1: 0.7, 0: 0.3}, 0.2], None, None, None)


def test_a_refusal_names_the_users_row():
    groups = Grouped(ScoreAccumulator())
    with pytest.raises(ValueError, match=r"^row 2: a score is NaN"):
        groups.update_many([*"aba"], [0, 1, 1], [0.5, 0.5, math.nan])
    with pytest.raises(ValueError, match=r"^row 1: the truth 'z'"):
        counted([{"a"}, {"z"}], pd.DataFrame({"a": [0.5, 0.5]}), multilabel=True)
    with pytest.raises(ValueError, match="rows pair by position"):
        counted(np.array([0, 1]), np.array([0.5]))
    assert len(groups) == 0


def test_only_pos_label_picks_the_positive_class():
    with pytest.raises(ValueError, match="with pos_label"):
        counted(["ok"], [0.5], classes=["ok", "fraud"])
    with pytest.raises(ValueError, match="pos_label="):
        counted(["ok", "fraud"], [0.5, 0.5])
    with pytest.raises(ValueError, match="check pos_label"):
        counted(["ok", "fraud"], [0.5, 0.5], pos_label="Fraud")
    with pytest.raises(ValueError, match="does not change"):
        ScoreAccumulator().update_many([0], [0.5], classes=(1, 0))
    assert counted(*COLUMN, classes=[1, 0]).roc_auc("binary") == 1
    acc = counted(*COLUMN, pos_label=0)
    assert acc.roc_auc("binary") == 0
    for read in (lambda: acc.roc_auc("macro", pos_label=1), lambda: acc.roc_curve(1)):
        with pytest.raises(ValueError, match="belongs to 0, not to 1"):
            read()
    with pytest.raises(ValueError, match="none of the classes"):
        counted(TEXT, SCORES, classes=NAMES).roc_auc("binary")


@pytest.mark.parametrize(
    "settings",
    [
        {"max_bins": 0},
        {"max_bins": "all"},
        {"max_bins": 2.5},
        {"eps": 0},
        {"eps": 0.5},
        {"pos_label": "z", "classes": NAMES},
        {"pos_label": 0, "ignore": 0},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises((TypeError, ValueError), match=next(iter(settings))):
        ScoreAccumulator(**settings)


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda acc: acc.roc_auc("samples"), "average must be"),
        (lambda acc: acc.roc_auc("macro", labels=["1"]), "would be two classes"),
        (lambda acc: acc.at(math.nan), "threshold must be a number"),
        (lambda acc: acc.at({0: 0.5}), "none for 1, 2"),
        (lambda acc: acc.top_k_accuracy(0), "k must be"),
        (lambda acc: acc.calibration_error(10**9), "at most 1,000,000"),
        (lambda acc: acc.best_threshold(min_recall=90), "from 0 to 1"),
        (lambda acc: acc.report(metrics=["f1"]), r"at\(\).report"),
    ],
)
def test_bad_arguments_of_metrics_are_named(read, message):
    with pytest.raises(ValueError, match=message):
        read(counted(*ROWS))


def test_weights_that_round_to_nothing_are_refused():
    with pytest.raises(ValueError, match="multiply every weight"):
        ScoreAccumulator().update(1, 0.5, 1e-30)


@pytest.mark.parametrize("window", [None, Last(5), Fading(5)], ids=repr)
def test_scores_without_a_time_window_refuse_a_time(window):
    acc, groups = ScoreAccumulator(window=window), Grouped(ScoreAccumulator(window=window))
    for call in (
        lambda: acc.update(1, 0.5, t=0),
        lambda: acc.advance(0),
        lambda: groups.update("a", 1, 0.5, t=0),
    ):
        with pytest.raises(ValueError, match="time"):
            call()
    assert (acc.n, len(groups)) == (0, 0)
