"""Refusals carry their row, reason and advice as data."""

import pickle

import pytest

from streamavg import Accumulator
from streamavg._errors import RefusedTypeError, RefusedValueError, in_row, restated


def test_a_refusal_of_a_batch_is_a_value_error_with_its_row():
    with pytest.raises(ValueError, match=r"^row 1: ") as caught:
        Accumulator().update_many([0, 1], [0, 1], [1, -1])
    assert caught.value.row == 1
    assert str(caught.value) == f"row 1: {caught.value.text}"


@pytest.mark.parametrize("kind", [RefusedValueError, RefusedTypeError])
def test_a_refusal_keeps_its_parts_in_a_pickle_and_in_another_row(kind):
    error = in_row(5, kind("Wrong.", "Mend it", about="classes", row=2), "element 1: ")
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy)) == (kind, "row 5: element 1: Wrong. Mend it")
    assert (copy.row, copy.reason, copy.advice) == (5, "element 1: Wrong.", "Mend it")
    assert (copy.about, str(restated(copy))) == ("classes", "element 1: Wrong. Mend it")


def test_an_error_of_the_users_own_class_is_left_alone():
    error = UnicodeError("theirs")
    assert in_row(3, error) is error
