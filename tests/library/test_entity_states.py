"""Entity states merge, group, store and take windows, as the other families' do."""

import pickle
from datetime import timedelta

import numpy as np
import pytest

from streamavg import (
    Accumulator,
    EntityAccumulator,
    EntityCounts,
    Fading,
    Grouped,
    Last,
    Ledger,
    Within,
    compare,
    dumps,
    loads,
    merge,
)
from tests.library.test_entities import TAGS, counted, random_sentences, table

TRUE, PRED = random_sentences(5, "IOB2", 120)
TIMES = np.arange(len(TRUE), dtype=float)
WEIGHTS = np.random.default_rng(0).integers(0, 9, len(TRUE)) / 4
KEYS = np.arange(len(TRUE)) % 7
MINUTE = timedelta(minutes=1)
WINDOWS = {
    "none": None,
    "last": Last(25),
    "within": Within(MINUTE, step=timedelta(seconds=10)),
    "fading": Fading(30),
    "fading in time": Fading(MINUTE),
}
MERGEABLE = ["none", "within"]


def times(name, rows=slice(None)):
    return TIMES[rows] if name in ("within", "fading in time") else None


def windowed(name, rows=slice(None), **settings):
    acc = EntityAccumulator(scheme="IOB2", window=WINDOWS[name], **settings)
    acc.update_many(TRUE[rows], PRED[rows], WEIGHTS[rows], t=times(name, rows))
    return acc


def close_to(state):
    return {kind: pytest.approx(counts) for kind, counts in table(state).items()}


@pytest.mark.parametrize(
    ("name", "factors"),
    [
        ("last", TIMES >= 95),
        ("within", TIMES >= 60),
        ("fading", 0.5 ** ((119 - TIMES) / 30)),
        ("fading in time", 0.5 ** ((119 - TIMES) / 60)),
    ],
)
def test_a_window_weighs_whole_sentences(name, factors):
    assert table(windowed(name)) == close_to(counted(TRUE, PRED, WEIGHTS * factors, scheme="IOB2"))


@pytest.mark.parametrize("name", WINDOWS)
def test_one_sentence_at_a_time(name):
    acc = EntityAccumulator(scheme="IOB2", window=WINDOWS[name])
    for row, sentence in enumerate(zip(TRUE, PRED, WEIGHTS, strict=True)):
        acc.update(*sentence, t=times(name, row))
    assert (acc.n, table(acc)) == (windowed(name).n, close_to(windowed(name)))


@pytest.mark.parametrize("name", WINDOWS)
def test_a_stored_state_goes_on_as_it_would_have(name):
    first = windowed(name, slice(100), tags=TAGS, ignore=-100)
    whole = windowed(name, tags=TAGS, ignore=-100)
    for acc in (loads(dumps(first)), pickle.loads(pickle.dumps(first)), first.copy()):
        assert acc == first
        assert acc.settings == first.settings
        acc.update_many(TRUE[100:], PRED[100:], WEIGHTS[100:], t=times(name, slice(100, None)))
        assert table(acc) == close_to(whole)
    assert pickle.loads(pickle.dumps(first.counts())) == first.counts() != whole.counts()


@pytest.mark.parametrize("units", [False, True])
@pytest.mark.parametrize("name", MERGEABLE)
def test_any_split_merges_to_the_same_bytes(name, units):
    def part(rows):
        acc = EntityAccumulator(window=WINDOWS[name], units=units)
        unit = np.arange(len(TRUE))[rows] if units else None
        acc.update_many(TRUE[rows], PRED[rows], WEIGHTS[rows], t=times(name, rows), unit=unit)
        return acc

    parts = [part(slice(start, None, 3)) for start in (2, 0, 1)]
    assert dumps(merge(parts)) == dumps(part(slice(None))) == dumps(loads(dumps(sum(parts))))


def test_snapshots_add_and_subtract():
    early, late = (windowed("none", rows).counts() for rows in (slice(50), slice(50, None)))
    whole = windowed("none").counts()
    assert type(early + late) is EntityCounts
    assert early + late == whole
    assert whole - early == late
    with pytest.raises(ValueError, match="cannot contain"):
        early - whole


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (EntityAccumulator(scheme="IOB2"), "scheme='IOB2'"),
        (EntityAccumulator(tags=TAGS), r"tags=\['O', 'B-PER'"),
        (EntityAccumulator(ignore=-100), r"ignore=\[-100\]: count every part with the same ignore"),
        (Accumulator(multilabel=True), "one kind"),
    ],
)
def test_states_that_were_counted_in_other_ways_do_not_merge(other, message):
    with pytest.raises((ValueError, TypeError), match=message):
        EntityAccumulator() + other


def test_snapshots_add_whatever_their_ids_but_not_across_schemes():
    by_tag, by_id = counted([["B-PER"]], [["O"]]), counted([[1]], [[1]], tags=TAGS, ignore=-100)
    assert table(by_tag.counts() + by_id.counts()) == {"PER": (1, 0, 1)}
    with pytest.raises(ValueError, match="scheme"):
        by_tag.counts() + EntityAccumulator(scheme="IOB2").counts()
    with pytest.raises(TypeError):
        by_tag.counts() + Accumulator(multilabel=True).counts()


def test_the_settings_make_an_empty_twin():
    acc = EntityAccumulator(scheme="IOBES", tags={3: "O", 7: "S-A"}, ignore=[-1, 0], window=Last(3))
    assert EntityAccumulator(**acc.settings) == acc
    assert repr(acc).startswith("<EntityAccumulator(")
    assert "ignore=[-1, 0]" in repr(acc)


@pytest.mark.parametrize("name", WINDOWS)
def test_each_group_is_the_state_of_its_sentences(name):
    groups, singly = (
        Grouped(EntityAccumulator(scheme="IOB2", window=WINDOWS[name])) for _ in range(2)
    )
    groups.update_many(KEYS, TRUE, PRED, WEIGHTS, t=times(name))
    for row, sentence in enumerate(zip(KEYS, TRUE, PRED, WEIGHTS, strict=True)):
        singly.update(*sentence, t=times(name, row))
    assert loads(dumps(groups)) == groups
    for row in groups.rows():
        key = row.pop("group")
        own = windowed(name, slice(key, None, 7))
        if times(name) is not None:
            own.advance(TIMES[-1])
        assert table(groups[key]) == table(singly[key]) == close_to(own)
        assert row == pytest.approx(own.metrics())
    assert "macro F1" in str(groups.report())
    for refused in ("accuracy", "specificity_macro", "f1_samples"):
        with pytest.raises(ValueError, match="no meaning for entities"):
            groups.rows([refused])


def test_groups_take_logits():
    groups = Grouped(EntityAccumulator(tags=TAGS))
    groups.update_scores(["a", "b"], [[1, 2], [3, 0]], np.eye(5)[[[1, 2], [1, 0]]])
    assert [row["f1_micro"] for row in groups.rows("f1_micro")] == [1, 0]


def test_a_ledger_adds_its_sources():
    ledger = Ledger()
    ledger.put("a", windowed("none", slice(50)), seq=1)
    ledger.put("b", windowed("none", slice(50, None)), seq=1)
    assert loads(dumps(ledger)).total() == windowed("none")


def test_the_stored_form():
    """Once it is released, this text must always load."""
    text = (
        '{"format":"streamavg","version":3,"kind":"entities","settings":{"ignore":[-100],'
        '"window":null,"scheme":"IOB2","ids":[0,1],"tags":["O","B-PER"]},"columns":[],"state":'
        '{"n":1,"abstained":0,"weighted":0,"weight":1,"correct":0,"unanswered":0,"classes":["PER"],'
        '"tp":[2],"fp":[0],"fn":[1],"shapes":{"tp":[2],"fp":[0],"fn":[1],"weight":[1]}}}'
    )
    acc = counted([[1, 1, 1]], [[1, 0, 1]], scheme="IOB2", tags=TAGS[:2], ignore=-100)
    assert (dumps(acc), loads(text)) == (text, acc)


def test_an_interval_needs_units():
    true, pred = random_sentences(1, None, 2000)
    acc = counted(true, pred, units=True)
    bar = acc.interval("f1_micro")
    assert bar.reliable
    assert bar.low < counted(true, pred).f1("micro") == acc.f1("micro") < bar.high < bar.low + 0.06
    with pytest.raises(ValueError, match="units=True"):
        counted(true, pred).interval("f1_micro")


def test_two_taggers_are_compared_on_the_same_sentences():
    true, pred = random_sentences(1, None, 2000)
    better = [truth if i % 4 == 0 else pred[i] for i, truth in enumerate(true)]
    baseline, candidate = (counted(true, tags, units=True) for tags in (pred, better))
    for name in ("f1_micro", "f1_macro", "recall_weighted"):
        assert compare(baseline, candidate, name).winner == "candidate"
    assert baseline.interval("f1_binary", pos_label="A").low < baseline.f1(None)["A"]
    with pytest.raises(ValueError, match="same rows"):
        compare(baseline, counted(pred, true, units=True), "f1_micro")
