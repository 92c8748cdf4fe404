"""However a stream is cut and merged, the state, its bytes and its floats are the same."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamavg import Accumulator, dumps, loads, merge
from tests.library.reference import (
    WINDOWS,
    add_batch,
    assert_close_reads,
    assert_counts,
    at,
    in_one_batch,
    one_by_one,
    reads,
)
from tests.library.strategies import streams

KINDS = {
    "pairs": {},
    "no-pairs": {"confusion": False},
    "ignore": {"ignore": [1, "b"]},
    "multilabel": {"multilabel": True},
    "multilabel-ignore": {"multilabel": True, "ignore": [1, "b"]},
}
every_window = pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
quick = settings(max_examples=25)


@st.composite
def cases(draw):
    kind = draw(st.sampled_from(list(KINDS.values())))
    return kind, draw(streams(multilabel="multilabel" in kind))


def cut(stream, random):
    ends = sorted(random.randint(0, len(stream)) for _ in range(random.randint(0, 4)))
    return [stream[a:b] for a, b in zip([0, *ends], [*ends, len(stream)], strict=True)]


def merged_at_random(states, random):
    while len(states) > 1:
        random.shuffle(states)
        states.append(states.pop() + states.pop())
    return states[0]


def assert_identical(a, b):
    assert a == b
    assert dumps(a) == dumps(b)
    assert reads(a, fills=(1.0,)) == reads(b, fills=(1.0,))


@given(cases())
def test_counts_are_the_exact_sums(case):
    kind, stream = case
    samples, ignore = [sample[:3] for sample in stream], kind.get("ignore", ())
    assert_counts(one_by_one(stream, **kind), samples, "multilabel" in kind, ignore)


@every_window
@quick
@given(cases(), st.randoms(use_true_random=True))
def test_any_cut_into_batches(window, case, random):
    kind, stream = case
    acc, singly = Accumulator(window=window, **kind), one_by_one(stream, window=window, **kind)
    for part in cut(stream, random):
        add_batch(acc, part, window)
    if "Fading" in repr(window):
        assert_close_reads(acc, singly)
    else:
        assert acc.late == singly.late
        assert reads(acc, fills=(1.0,)) == reads(singly, fills=(1.0,))
        assert acc == singly
        assert dumps(acc) == dumps(singly)


@pytest.mark.parametrize("name", ["plain", "within", "fading-time"])
@settings(max_examples=50)
@given(cases(), st.randoms(use_true_random=True))
def test_any_shards_in_any_tree(name, case, random):
    kind, stream = case[0] | {"window": WINDOWS[name]}, case[1]
    whole = one_by_one(stream, **kind)
    shuffled = random.sample(stream, len(stream))
    shards = [random.choice([one_by_one, in_one_batch])(s, **kind) for s in cut(shuffled, random)]
    total = random.choice([sum, merge, lambda parts: merged_at_random(parts, random)])(shards)
    (assert_close_reads if name == "fading-time" else assert_identical)(total, whole)


@quick
@given(cases(), st.randoms(use_true_random=True))
def test_snapshots_add_as_their_streams_do(case, random):
    kind, stream = case
    total = merged_at_random(
        [in_one_batch(s, **kind).counts() for s in cut(stream, random)], random
    )
    whole = one_by_one(stream, **kind).counts()
    assert total == whole
    assert reads(total, fills=(1.0,)) == reads(whole, fills=(1.0,))


@given(cases(), st.randoms(use_true_random=True))
def test_revert_undoes_update(case, random):
    kind, stream = case
    acc, kept = one_by_one(stream, **kind), random.sample(stream, len(stream))
    for _ in range(random.randint(0, len(stream))):
        acc.revert(*kept.pop()[:3])
    assert acc == one_by_one(kept, **kind)


@every_window
@quick
@given(cases(), st.integers(0, 25), st.booleans())
def test_a_stored_state_goes_on_as_the_original(window, case, stop, as_json):
    kind, stream = case
    acc = one_by_one(stream[:stop], window=window, **kind)
    loaded = loads(dumps(acc)) if as_json else pickle.loads(pickle.dumps(acc))
    assert dumps(loaded) == dumps(acc)
    for state in (acc, loaded):
        add_batch(state, stream[stop:], window)
    assert_identical(loaded, acc)


@every_window
@quick
@given(cases(), st.integers(1, 9))
def test_quick_reads_are_the_snapshots_and_change_nothing(window, case, every):
    kind, stream = case
    acc = Accumulator(window=window, **kind)
    for i, sample in enumerate(stream):
        acc.update(*sample[:3], **at(window, sample[3]))
        if i % every == 0:
            snapshot = acc.counts()
            for name in ("f1", "precision", "recall", "jaccard"):
                assert getattr(acc, name)("macro") == getattr(snapshot, name)("macro")
    assert reads(acc) == reads(acc.counts())
    assert dumps(acc) == dumps(one_by_one(stream, window=window, **kind))
