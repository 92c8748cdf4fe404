"""A background class is counted, and left out of averages. An ignored one gets a note."""

import pickle

import numpy as np
import pytest
from sklearn import metrics as sk

from streamavg import Accumulator, Counts, Grouped, dumps, loads
from tests.library.reference import WINDOWS, at, batch

RELATIONS = ["born_in", "owns", "works_for"]
RANDOM = np.random.default_rng(0)
TRUE = RANDOM.choice([*RELATIONS, "no"], 300, p=[0.05, 0.1, 0.15, 0.7])
PRED = np.where(RANDOM.random(300) < 0.7, TRUE, RANDOM.choice([*RELATIONS, "no"], 300))
AVERAGES = ("macro", "micro", "weighted")


@pytest.mark.parametrize("w", [None, RANDOM.random(300)], ids=["plain", "weighted"])
def test_the_averages_are_scikit_learns_over_the_other_classes(w):
    acc, groups = batch(TRUE, PRED, w, background="no"), Grouped(Accumulator(background="no"))
    groups.update_many(["all"] * 300, TRUE, PRED, w)
    halves = (
        batch(TRUE[i::2], PRED[i::2], w if w is None else w[i::2], background="no") for i in (0, 1)
    )
    snapshots = acc.counts(), sum(half.counts() for half in halves)
    for average in AVERAGES:
        wanted = sk.f1_score(TRUE, PRED, labels=RELATIONS, average=average, sample_weight=w)
        name = f"f1_{average}"
        assert groups.rows([name])[0][name] == pytest.approx(wanted)
        for source in (
            acc,
            *snapshots,
            loads(dumps(acc)),
            pickle.loads(pickle.dumps(acc.counts())),
        ):
            assert source.f1(average) == source.metrics(name)[name] == pytest.approx(wanted)
            assert source.report().to_dict()[f"{average} avg"]["f1-score"] == source.f1(average)


def test_what_the_background_does_not_change():
    acc, plain = batch(TRUE, PRED, background="no"), batch(TRUE, PRED)
    names = ["accuracy", "balanced_accuracy", "mcc", "kappa", "kappa_linear", "n"]
    assert acc.metrics(names) == plain.metrics(names)
    assert acc.f1(None) == plain.f1(None)
    assert acc.f1("macro", labels=plain.classes) == plain.f1("macro")
    assert acc.f1("binary", pos_label="no") == plain.f1(None)["no"]


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_reads_in_a_loop(window):
    acc, plain = Accumulator(background=["no", "owns"], window=window), Accumulator(window=window)
    for i, sample in enumerate(zip(TRUE.tolist()[:80], PRED.tolist()[:80], strict=True)):
        for state in (acc, plain):
            state.update(*sample, **at(window, i / 3))
        others = [label for label in plain.classes if label not in ("no", "owns")]
        for average in AVERAGES:
            wanted = plain.recall(average, labels=others) if others else 0
            assert acc.recall(average) == wanted
        assert acc.balanced_accuracy() == plain.balanced_accuracy()


def test_the_report_and_the_explanation():
    acc = batch(TRUE, PRED, background="no")
    assert "The averages leave out the background ('no')." in str(acc.report())
    assert acc.report().to_dict()["macro avg"]["support"] == (TRUE != "no").sum()
    assert "('No') never occurs" in str(batch(TRUE, PRED, background="No").report())
    why = acc.explain()
    assert (why.macro, why.micro) == (acc.f1("macro"), acc.f1("micro"))
    assert sorted(why.shares) == RELATIONS


def test_another_background_does_not_merge():
    a, b = batch(TRUE, PRED, background="no"), batch(TRUE, PRED)
    for left, right in ((a, b), (a.counts(), b.counts())):
        with pytest.raises(ValueError, match="the same background"):
            left + right


@pytest.mark.parametrize(("label", "is_told"), [(-100, False), (255, False), (0, True)])
def test_padding_is_not_taken_for_a_background(label, is_told):
    assert ("background=" in str(batch([1, label], [1, 1], ignore=label).report())) == is_told


def test_a_background_that_was_ignored_instead():
    y, p = ["r", "no", "no", "no"], ["r"] * 4
    assert batch(y, p, background="no").f1("micro") == 0.4
    acc = batch(y, p, ignore="no")
    assert acc.f1("micro") == 1
    for source in (acc, acc.copy(), loads(dumps(acc)), pickle.loads(pickle.dumps(acc.counts()))):
        assert "3 ignored samples ('no') were predicted as a class" in str(source.report())
        assert "background=" in str(source.report())
    assert "6 ignored" in str((acc + acc).report())
    assert "3 ignored" in str(((acc + acc).counts() - acc.counts()).report())
    acc.revert("no", "r")
    assert "2 ignored" in str(acc.report())
    assert "ignored" not in str(batch(y, ["r", "no", None, np.nan], ignore="no").report())


@pytest.mark.parametrize("window", list(WINDOWS.values())[1:], ids=list(WINDOWS)[1:])
def test_a_window_cannot_say_how_many(window):
    acc = batch(["r", "no"], ["r", "r"], ignore="no", window=window, **at(window, 0))
    assert "may have been predicted" in str(acc.report())
    assert "background" not in str(
        batch([1], [1], ignore=-100, window=window, **at(window, 0)).report()
    )


@pytest.mark.parametrize(("n", "classes"), [(50, 4), (20_000, 4), (20_000, 300)])
def test_every_path_counts_the_same_ignored_samples(n, classes):
    y, p = np.random.default_rng(n).integers(classes, size=(2, n))
    singly = Accumulator(ignore=0)
    for sample in zip(y.tolist(), p.tolist(), strict=True):
        singly.update(*sample)
    assert f"{((y == 0) & (p != 0)).sum():,} ignored" in str(singly.report())
    assert (
        dumps(batch(y, p, ignore=0))
        == dumps(batch(y.tolist(), p.tolist(), ignore=0))
        == dumps(singly)
    )


def test_tasks_leave_out_a_group_without_the_class():
    masks = Grouped()
    masks.update_many(["tumour"] * 2 + ["clear"] * 2, [1, 0, 0, 0], [1, 0, 0, 0])
    tasks = masks.tasks(1)
    for source in (tasks, pickle.loads(pickle.dumps(tasks)), tasks + tasks):
        assert source.f1("macro") == source.explain().macro == 1
    assert tasks.selection_rate("micro") == masks.total().selection_rate("binary") == 0.25
    later = Grouped()
    later.update("clear", 0, 1)
    assert (tasks + later.tasks(1)).f1("macro") == 0.5
    assert Counts(["a", "b"], [1, 0], [0, 0], [0, 0]).f1("macro") == 0.5
