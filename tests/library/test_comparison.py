"""Counting two models: the same counts as two accumulators, however the stream was cut."""

import json
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamavg import Accumulator, Comparison, Grouped, Ledger, dumps, load, loads, merge
from streamavg._families.paired.table import MAX_CLASSES
from streamavg._families.paired.triples import condensed
from streamavg._inputs.columns import Column
from tests.library.test_whole_commits import interrupted  # noqa: F401


def samples_of(*labels):
    truths = st.sampled_from([*labels, ("x", 1), ("skip",)])
    predictions = truths | st.sampled_from([None, float("nan")])
    return st.lists(st.tuples(truths, predictions, predictions), max_size=30)


SAMPLES = samples_of(0, 1, True, 2.0, -7, 2**70) | samples_of("a", "b")


def columns(samples):
    return [[sample[i] for sample in samples] for i in range(3)]


def compared(*batch, **settings):
    race = Comparison(**settings)
    race.update_many(*batch)
    return race


def alone(y_true, y_pred, **settings):
    acc = Accumulator(**settings)
    acc.update_many(y_true, y_pred)
    return acc.counts()


def triples_of(race):
    state = json.loads(dumps(race))["state"]
    labels = [*state["classes"], None]
    rows = zip(state["true"], state["baseline"], state["candidate"], strict=True)
    return {tuple(labels[i] for i in row): n for row, n in zip(rows, state["count"], strict=True)}


def stream(n, classes, seed=0):
    rng = np.random.default_rng(seed)
    y_true, *guesses = rng.integers(classes, size=(3, n))
    return [y_true, *(np.where(rng.random(n) < 0.8, y_true, guess) for guess in guesses)]


@given(SAMPLES, st.integers(0, 30), st.sampled_from([None, [("skip",)]]))
def test_any_cut_gives_the_same_bytes_and_each_models_own_counts(samples, cut, ignore):
    y_true, baseline, candidate = columns(samples)
    whole, singly = compared(y_true, baseline, candidate, ignore=ignore), Comparison(ignore=ignore)
    for sample in reversed(samples):
        singly.update(*sample)
    parts = [compared(*columns(part), ignore=ignore) for part in (samples[cut:], samples[:cut])]
    copies = singly, merge(parts), loads(dumps(whole)), pickle.loads(pickle.dumps(whole))
    assert {dumps(each) for each in copies} == {dumps(whole)}
    snapshot = whole.counts()
    assert sum(part.counts() for part in parts) == snapshot == pickle.loads(pickle.dumps(snapshot))
    assert whole.baseline == alone(y_true, baseline, ignore=ignore)
    assert whole.candidate == alone(y_true, candidate, ignore=ignore)
    assert whole.n == snapshot.n == whole.baseline.n
    assert singly.difference("f1_macro") == snapshot.difference("f1_macro")


@pytest.mark.parametrize(
    "spell",
    [
        lambda a: a,
        lambda a: a - 5,
        lambda a: a * 10**15,  # too far apart for a range of counters
        lambda a: a + (2**63 - 200),
        lambda a: np.where(np.arange(len(a)) == 1, 3000, a),  # outside the sampled range
        *(lambda a, kind=kind: (a - 3).astype(kind) for kind in ("i1", "i2", "i4", "f4")),
        *(lambda a, kind=kind: (a + 150).astype(kind) for kind in ("u1", "u2", "u4", "u8")),
        lambda a: np.repeat(a, 2)[::2],
        lambda a: a > 1,
        lambda a: [f"c{i}" for i in a],
        lambda a: pd.Series(pd.Categorical.from_codes(a, [f"c{i}" for i in range(100)])),
        lambda a: pa.array([f"c{i}" for i in a]),
        lambda a: pl.Series([f"c{i}" for i in a]),
    ],
)
@pytest.mark.parametrize("classes", [3, 100])
def test_a_large_batch_in_any_container(spell, classes):
    batch = list(map(spell, stream(3001, classes)))
    listed = [each.tolist() if hasattr(each, "tolist") else list(each) for each in batch]
    assert triples_of(compared(*batch)) == Counter(zip(*listed, strict=True))


def test_repeated_rows_are_counted_before_they_reach_the_table():
    def sizes(*batch):
        columns, repeats = condensed(list(map(Column, batch)))
        return columns[0].size - len(repeats), len(repeats)

    assert sizes(*stream(3001, 3)) == (0, 27)  # all of them, in a grid
    singles, counted = sizes(*stream(3001, 100))
    assert (singles < 1200, counted) == (True, 100)  # those that both models got right
    batch = stream(60_000, 40)
    assert sizes(*batch)[0] < 2400  # only those with three different labels
    assert triples_of(compared(*batch)) == Counter(zip(*np.array(batch).tolist(), strict=True))


def test_containers_mix_and_ignored_rows_leave_no_class():
    y_true, baseline, candidate = stream(3001, 4)
    baseline[y_true == 3] = 99
    candidate = [None if i % 9 == 0 else label for i, label in enumerate(candidate.tolist())]
    race = compared(y_true, baseline, candidate, ignore=3, classes=[2, 1, 0])
    assert race.baseline == alone(y_true, baseline, ignore=3)
    assert race.candidate == alone(y_true, candidate, ignore=3)
    assert race.baseline.classes == [2, 1, 0]
    assert compared([3], [99], [0.5], ignore=3) == Comparison(ignore=3)


def test_bools_keep_their_spelling_until_a_number_comes():
    race = compared([True, False], [True, True], [False, False])
    assert repr(race.baseline.classes) == "[False, True]"
    race.update(True, True, 1)
    assert repr(list(race.difference().shares)) in ("[False, 1]", "[1, False]")


@pytest.mark.parametrize(
    ("sample", "settings", "message"),
    [
        ((None, 1, 1), {}, "true label is missing"),
        ((None, 1, 0), {}, "true label is missing"),
        ((1, 0.7, 1), {}, "looks like a score"),
        ((1, 0, 0.7), {}, "looks like a score"),
        ((1, 0, {1: 0.7}), {}, "one hashable value"),
        ((1, 0, 2), {"classes": [0, 1]}, "not one of the declared"),
        ((2, 0, 0), {"classes": [0, 1]}, "not one of the declared"),
        ((1, 5, "5"), {}, "would be two classes"),
        ((1, 1, "1"), {}, "would be two classes"),
        (("-100", 1, 1), {"ignore": -100}, "types differ"),
    ],
)
def test_a_refused_sample_changes_nothing(sample, settings, message):
    race = compared([1], [1], [0], **settings)
    before = dumps(race)
    with pytest.raises((TypeError, ValueError), match=f"^(?!row).*{message}"):
        race.update(*sample)
    row = "" if "two classes" in message or "differ" in message else "^row 2: .*"
    with pytest.raises((TypeError, ValueError), match=row + message):
        race.update_many(*columns([(0, 0, 0), (1, 0, 0), sample]))
    assert dumps(race) == before
    race.update(0, 0, 1)
    assert race == compared([1, 0], [1, 0], [0, 1], **settings)


def test_names_against_ids_are_refused_for_either_model():
    names, ids = ["spam", "ham"], [1, 0]
    for models in ((names, ids), (ids, names)):
        with pytest.raises(ValueError, match="names and the other ids"):
            compared(names, *models)


def test_rows_out_of_line_are_refused():
    truths, shuffled = pd.Series([0, 1], ["a", "b"]), pd.Series([1, 0], ["b", "a"])
    with pytest.raises(ValueError, match="order"):
        compared(truths, truths, shuffled)


def test_the_background_is_a_setting():
    race = compared(["no", "r"], ["r", "r"], ["no", "r"], background="no")
    assert loads(dumps(race)).settings == {"classes": None, "ignore": None, "background": ["no"]}
    with pytest.raises(ValueError, match="same background"):
        race.counts() + Comparison().counts()


def test_lengths_must_agree():
    with pytest.raises(ValueError, match="candidate has 1"):
        Comparison().update_many([1, 2], [1, 2], [1])


def test_a_column_of_ids_is_refused():
    ids = np.arange(MAX_CLASSES + 1)
    with pytest.raises(ValueError, match="at most 2,000,000 classes"):
        compared(ids, ids, ids)


def test_settings_copy_and_reset():
    race = compared(["a"], ["a"], ["b"], classes=["b", "a"], ignore="-")
    assert repr(race) == "<Comparison(classes=['b', 'a'], ignore=['-']): 1 sample, 2 classes>"
    twin, snapshot = race.copy(), race.counts()
    race.reset()
    assert race == Comparison(**twin.settings) != twin
    assert (twin.n, snapshot.n, race.n, race.now) == (1, 1, 0, None)
    assert (snapshot + compared(["c"], ["c"], ["c"], ignore="-").counts()).baseline.n == 2
    with pytest.raises(ValueError, match="same classes"):
        race + Comparison(ignore="-")
    with pytest.raises(ValueError, match="same ignore"):
        snapshot + Comparison().counts()
    with pytest.raises(TypeError, match="cannot merge"):
        race + Accumulator()


def test_groups_count_whole_or_not_at_all():
    batch, keys = stream(300, 3), np.arange(300) % 2
    groups = Grouped(Comparison())
    groups.update_many(keys, *batch)
    groups.update("other", 1, baseline=1, candidate=0)
    assert groups[1] == compared(*(each[1::2] for each in batch)).counts()
    assert groups.total() == (compared(*batch) + compared([1], [1], [0])).counts()
    before = dumps(groups)
    with pytest.raises(ValueError, match="row 1: the true label is missing"):
        groups.update_many([0, 1], ["7", None], [0, 0], [0, 0])
    assert dumps(groups) == dumps(loads(before)) == before
    groups.update(0, 7, 7, 7)  # the refused "7" is no twin of it
    assert Grouped(**groups.settings) == Grouped(Comparison())


def test_groups_merge_and_go_on_after_a_restart():
    first, second, whole = (Grouped(Comparison()) for _ in range(3))
    for groups, key in ((first, "a"), (second, "b"), (whole, "a"), (whole, "b")):
        groups.update(key, 1, 1, 0)
    resumed = loads(dumps(first))
    resumed.update("b", 1, 1, 0)
    assert first + second == resumed == whole
    with pytest.raises(ValueError, match="would be two classes"):
        resumed.update("c", "1", "1", "1")


def test_a_ledger_counts_each_source_once():
    ledger, first, second = Ledger(), compared(*stream(50, 3)), compared(*stream(50, 4, seed=1))
    for source, race in (("a", first), ("b", second), ("a", first)):
        ledger.put(source, race)
    assert loads(dumps(ledger)).total() == first + second


def test_threads_share_one():
    race, batch = Comparison(), stream(5000, 40)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: (race.update_many(*batch), race.update(0, 1, 2)), range(12)))
    assert race == merge([compared(*batch) + compared([0], [1], [2])] * 12)


def test_an_interrupt_leaves_a_batch_whole_or_uncounted(interrupted):  # noqa: F811
    before, batch, outcomes = compared(*stream(20, 3)), stream(2000, 40), set()
    states = [before, before + compared(*batch)]
    for seconds in np.geomspace(1e-5, 1e-2, 200):
        race = before.copy()
        interrupted(partial(race.update_many, *batch), seconds)
        outcomes.add(states.index(race))
    assert outcomes == {0, 1}


def golden_states():
    batch = ["cat", "cat", "dog", "-", 7], ["cat", "dog", "dog", "cat", 7], ["cat", None, 7, 7, 7]
    race, groups = compared(*batch, ignore="-"), Grouped(Comparison(["dog", "cat", 7, "-"]))
    groups.update_many(["fr", "de", "fr", "de", "fr"], *batch)
    return {"comparison": race, "grouped-comparison": groups}


def test_the_golden_files_open():
    golden = Path(__file__).parent / "golden" / "v2"
    for name, state in golden_states().items():
        assert load(golden / f"{name}.json") == state
    race, snapshot, difference = pickle.loads((golden / "comparison.pickle").read_bytes())
    assert race == golden_states()["comparison"]
    assert snapshot == race.counts()
    assert repr(difference) == repr(race.difference("f1_macro"))


@pytest.mark.parametrize(
    "damage",
    [
        {"count": [1]},
        {"count": [0, 1]},
        {"count": [1.5, 1]},
        {"count": [2**62, 2**62]},
        {"true": [-1, 1]},
        {"candidate": [0, 2]},
        {"true": [0, 0], "baseline": [1, 1], "candidate": [0, 0]},
        {"classes": ["a", "b", "c"]},
        {"classes": ["a", "-"]},
        {"classes": [1, "1"]},
    ],
)
def test_a_damaged_document_is_refused(damage):
    document = json.loads(dumps(compared(["a", "b"], ["a", "a"], ["b", "b"], ignore="-")))
    document["state"] |= damage
    with pytest.raises(ValueError, match="inconsistent"):
        loads(json.dumps(document))


@pytest.mark.parametrize("race", [Comparison(), Grouped(Comparison())])
def test_no_refusal_asks_for_a_window(race):
    for call in (race.periods, partial(race.advance, 0)):
        with pytest.raises(ValueError, match="which a Comparison cannot have"):
            call()
