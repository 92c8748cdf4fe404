"""`unknown="abstain"`: a prediction outside the declared classes is an abstention."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score

from streamavg import Accumulator, Grouped, dumps, load, loads
from tests.library.reference import WINDOWS, at, batch, one_by_one, refused
from tests.library.stored_states import GOLDEN

ABSTAIN = {"unknown": "abstain"}


def replies():
    return batch(["yes", "yes", "no"], ["yes", "Sure!", "no"], classes=["no", "yes"], **ABSTAIN)


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("kind", [int, str])
@pytest.mark.parametrize("n", [20, 20_000])
def test_it_counts_as_a_missing_prediction_does(n, kind, window):
    random = np.random.default_rng(0)
    y, p = (random.integers(size, size=n).astype(kind) for size in (3, 6))
    settings = {"classes": list(map(kind, range(3))), "window": window, **ABSTAIN}
    known = [label if label in settings["classes"] else None for label in p.tolist()]
    expected = batch(y, known, **at(window, 0), **settings)
    assert expected.abstained
    found = [
        batch(y, make(p), **at(window, 0), **settings)
        for make in (np.array, pd.Categorical, pa.array)
    ]
    found.append(one_by_one(zip(y.tolist(), p.tolist(), [1] * n, [0] * n, strict=True), **settings))
    for acc in found:
        assert acc.abstained == expected.abstained
        assert acc.f1(None) == pytest.approx(expected.f1(None))


def test_it_is_scikit_learns_average_over_the_declared_labels():
    y, p = ["a", "a", "b", "c"], ["a", "dunno", "a", "c."]
    acc = batch(y, p, classes=["a", "b", "c"], **ABSTAIN)
    assert acc.f1("macro") == pytest.approx(f1_score(y, p, labels=acc.classes, average="macro"))
    acc.revert("a", "dunno")
    assert (acc.n, acc.abstained) == (3, 1)


def test_groups_scores_and_sets():
    groups = Grouped(Accumulator(["a", "b"], **ABSTAIN))
    groups.update("x", "a", "?")
    groups.update_scores("y", ["a", "b"], [[1, 0, 0], [0, 0, 1]], classes=["a", "b", "other"])
    assert [counts.abstained for counts in groups.values()] == [1, 1]
    settings = {"classes": ["a", "b"], "multilabel": True, **ABSTAIN}
    y, p = [{"a"}, {"b"}], [{"a", "?"}, {"!"}]
    expected = batch(y, [{"a"}, set()], **settings)
    assert batch(y, p, **settings) == one_by_one(zip(y, p, strict=True), **settings) == expected


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("n", [2, 20_000])
@pytest.mark.parametrize("make", [list, np.array, pd.Categorical])
def test_a_truth_outside_the_classes_is_refused(make, n, multilabel):
    acc = Accumulator([0, 1], multilabel=multilabel, **ABSTAIN)
    one = (lambda label: {label}) if multilabel else int
    acc.update(one(0), one(7))
    column = [one(0)] * (n - 1) + [one(7)]
    column = column if multilabel else make(column)
    with refused(acc, f"row {n - 1}: 7 is not one of the declared classes"):
        acc.update_many(column, column)
    with refused(acc, "7 is not one of the declared classes"):
        acc.update(one(7), one(0))


@pytest.mark.parametrize(
    ("pred", "message"), [("1", "two classes"), ("True", "two classes"), (0.7, "like a score")]
)
def test_what_would_make_every_prediction_an_abstention_is_refused(pred, message):
    acc = Accumulator([0, 1], **ABSTAIN)
    with refused(acc, message):
        acc.update(1, pred)


def test_stray_predictions_take_no_memory():
    acc = replies()
    tracemalloc.start()
    for i in range(5_000):
        acc.update("no", f"reply {i}")
        acc.update("no", i)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 100_000


def test_the_setting():
    acc = replies()
    assert Accumulator(**acc.settings).settings["unknown"] == "abstain"
    assert "unknown='abstain'" in repr(acc)
    with refused(acc, "cannot merge unknown='abstain' with unknown='refuse'"):
        acc += Accumulator(["no", "yes"])
    with pytest.raises(ValueError, match='set unknown="abstain"'):
        Accumulator(["no", "yes"]).update("no", "Sure!")
    with pytest.raises(ValueError, match="needs classes"):
        Accumulator(**ABSTAIN)
    with pytest.raises(ValueError, match='"refuse" or "abstain"'):
        Accumulator(["a"], unknown="ignore")
    assert (acc.counts() + batch(["maybe"], ["maybe"]).counts()).n == 4


def test_it_is_stored():
    acc, path = replies(), GOLDEN.parent / "v2" / "unknown.json"
    assert dumps(acc) == dumps(load(path))
    assert load(path) == pickle.loads(path.with_suffix(".pickle").read_bytes()) == acc
    assert pickle.loads(pickle.dumps(acc.counts())) == acc.counts()
    resumed = loads(dumps(acc))
    resumed.update("no", "Never.")
    assert resumed.abstained == 2
