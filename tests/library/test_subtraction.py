"""`later - earlier` on snapshots."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamavg import Accumulator, Counts, Fading, Last
from tests.library.reference import batch, one_by_one
from tests.library.strategies import streams


@pytest.mark.parametrize("settings", [{}, {"confusion": False}, {"multilabel": True}], ids=str)
@given(data=st.data())
def test_the_difference_is_what_came_between(settings, data):
    samples = data.draw(streams(settings.get("multilabel", False)))
    cut = data.draw(st.integers(0, len(samples)))
    earlier = one_by_one(samples[:cut][::-1], **settings).counts()  # its classes in another order
    later, between = (one_by_one(part, **settings).counts() for part in (samples, samples[cut:]))
    difference = later - earlier
    assert difference == between or has_bools(samples)
    assert (difference.n, difference.f1(None)) == (between.n, between.f1(None))
    assert pickle.loads(pickle.dumps(difference)) == difference


def has_bools(samples):
    """Whether a class is shown as 1 or as True depends on all its samples, earlier ones too."""
    return "True" in repr(samples) or "False" in repr(samples)


def test_a_small_weight_survives_beside_a_huge_one():
    acc = batch(["a"], ["a"], [2.0**60])
    earlier = acc.counts()
    acc.update("a", "a", 0.001)
    assert (acc.counts() - earlier).total_weight == 0.001


def test_large_batches_and_unchanged_operands():
    true, pred = np.random.default_rng(0).integers(0, 300, (2, 200_000))
    later, earlier = batch(true, pred).counts(), batch(true[:150_000], pred[:150_000]).counts()
    assert later - earlier == batch(true[150_000:], pred[150_000:]).counts()
    assert later == batch(true, pred).counts()
    assert later - later == Accumulator().counts()


def test_pairs_are_kept_only_if_both_sides_have_them():
    later, earlier = batch([0, 1], [1, 0]).counts(), batch([0], [1], confusion=False).counts()
    assert later - earlier == batch([1], [0], confusion=False).counts()


def test_hand_built_counts():
    difference = Counts(["a", "b"], [3, 4], [1, 1], [2, 2]) - Counts(["b"], [1], [1])
    assert difference == Counts(["a", "b"], [3, 3], [1, 0])


@pytest.mark.parametrize(
    ("later", "earlier", "reason"),
    [
        (batch([0], [0]), batch([0, 0], [0, 0]), "fewer samples.*later - earlier"),
        (batch([0, 0], [0, 0]), batch([1], [1]), "no class 1"),
        (batch([0, 1], [0, 1]), batch([0], [1]), "counts is smaller"),
        (batch([0, 1, 2], [1, 2, 0]), batch([0], [2]), "counts is smaller"),  # only a pair shows it
        (batch([0], [0], [1.25]), batch([0], [0], [1.5]), "counts is smaller"),
        (batch([0], [0], [3]), batch([0], [0], [2]), "weight but there are no samples"),
        (batch([0, 1, 1], [0, 1, 1], window=Last(2)), batch([0], [0], window=Last(2)), "window"),
        (batch([0, 0], [0, 0], window=Fading(5)), batch([0], [0]), "faded"),
        (batch([{0}], [{0}], multilabel=True), Accumulator(), "multilabel"),
        (batch([0], [0]), Counts([0], [1], [0]), "hand-built"),
        (Counts([0], [1], [0]), Counts([0], [1], [1]), "counts is smaller"),
    ],
)
def test_what_cannot_be_subtracted_is_refused(later, earlier, reason):
    with pytest.raises(ValueError, match=reason):
        later.counts() - earlier.counts()


def test_a_live_state_is_no_snapshot():
    with pytest.raises(TypeError, match=r"counts\(\)"):
        Accumulator().counts() - Accumulator()
