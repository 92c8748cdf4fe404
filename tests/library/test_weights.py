"""Weights are rounded once, and sums of them carry no error."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamavg import Accumulator, dumps, loads
from tests.library.reference import WINDOWS, at, batch, exact, one_by_one, refused

any_weight = (
    st.floats(0, 2.0**58)
    | st.floats(0, 2.0**-55)
    | st.integers(0, 2**58)
    | st.integers(0, 8).map(lambda halves: halves * 2.0**-65)
)


def stored_weight(acc):
    count = json.loads(dumps(acc))["state"]["weight"]
    if isinstance(count, int):
        return count
    whole, fraction = count.split(".")
    return int(whole, 16) + Fraction(int(fraction, 16), 16 ** len(fraction))


@given(st.lists(any_weight, max_size=20))
def test_sums_are_exact(weights):
    weights = [1, *weights]  # tiny weights alone are refused
    y, total = [1] * len(weights), sum(map(exact, weights))
    for acc in (batch(y, y, weights), one_by_one(zip(y, y, weights, strict=True))):
        assert stored_weight(acc) == total
        assert acc.total_weight == (total if total % 1 == 0 else float(total))
    floats = np.array(weights, float)
    assert stored_weight(batch(y, y, floats)) == sum(map(exact, floats.tolist()))


def test_a_tiny_weight_survives_beside_a_huge_one():
    acc = one_by_one([(1, 1, 2.0**-60), (1, 1, 2**62), (1, 0, 2.0**-60)])
    acc.revert(1, 1, 2**62)
    assert (acc.accuracy(), acc.total_weight) == (0.5, 2.0**-59)


def test_small_classes_beside_a_huge_one_keep_their_true_negatives():
    acc = one_by_one([(0, 0, 2**60), (1, 1, 0.75), (1, 0, 0.25)])
    assert acc.specificity(None)[0] == 0.75
    assert acc.mcc() == pytest.approx(math.sqrt(0.75), rel=1e-12)


@pytest.mark.parametrize("w", [0, 0.0, -0.0, 2.0**-66, False])
def test_a_weightless_sample_counts_in_n_alone(w):
    acc = one_by_one([("a", "a", 1), ("b", "c", w), ("b", None, w)])
    assert (acc.n, acc.abstained, acc.total_weight, acc.classes) == (3, 1, 1, ["a"])
    assert acc.f1("macro") == 1


def test_the_total_may_reach_2_to_the_63_and_no_more():
    acc = one_by_one([(1, 1, 2**63 - 1), (1, 0, 1)])
    assert loads(dumps(acc)).total_weight == 2**63
    for change in (
        lambda: acc.update(1, 1, 2.0**-64),
        lambda: acc.update(1, 1),
        lambda: acc.update_many([1], [1]),
        lambda: acc.update_many(np.ones(1, int), np.ones(1, int)),
        lambda: acc.update_many(np.ones(5_000, int), np.ones(5_000, int)),
        lambda: acc.__iadd__(acc),
    ):
        with refused(acc, r"2\*\*63"):
            change()


@pytest.mark.parametrize(
    "weights", [[2**63] * 2, np.full(4, 2**62), np.full(5_000, 2.0**62)], ids=len
)
def test_a_batch_cannot_wrap_the_total_round(weights):
    acc, y = Accumulator(), np.ones(len(weights), int)
    with refused(acc, r"2\*\*63"):
        acc.update_many(y, y, weights)


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize(
    "w",
    [-1, -1e-300, math.nan, math.inf, 2**63 + 1, 1e19, -(10**30), 10**400],
    ids=lambda w: str(w)[:9],
)
def test_bad_weights(w, window):
    acc = Accumulator(window=window)
    with refused(acc, "the weight is .*finite, not negative"):
        acc.update(1, 1, w, **at(window, 0))
    for weights in ([1, w], np.array([1, w], type(w) if abs(w) < 2**63 else object)):
        with refused(acc, "row 1: the weight is"):
            acc.update_many([1, 1], [1, 1], weights, **at(window, 0))


def test_weights_that_are_no_numbers_or_do_not_line_up():
    acc = Accumulator()
    with refused(acc, "must be a number", TypeError):
        acc.update(1, 1, "2")
    with refused(acc, "row 0: .*must be a number", TypeError):
        acc.update_many([1], [1], np.array(["2"]))
    with refused(acc, "2 rows but w has 1"):
        acc.update_many([1, 1], [1, 1], [1])
    with refused(acc, r"shape \(2, 2\)"):
        acc.update_many([1, 1], [1, 1], np.ones((2, 2)))
