"""No new refusal or warning applies to what earlier releases stored."""

import pickle

import pytest

from streamavg import Accumulator, Grouped, Ledger, dumps, load, loads, merge
from tests.library import stored_twins
from tests.library.stored_doubtful import GOLDEN, RECIPES

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("name", RECIPES)
def test_the_same_input_is_now_objected_to(name):
    with pytest.raises((ValueError, UserWarning)):
        RECIPES[name]()


@pytest.mark.parametrize("name", RECIPES)
def test_it_loads_silently_and_whole(name):
    path = GOLDEN / f"{name}.json"
    for state in (load(path), pickle.loads(path.with_suffix(".pickle").read_bytes())):
        assert dumps(state) == dumps(state.copy()) == dumps(loads(dumps(state)))
        assert pickle.loads(pickle.dumps(state)) == state
        if isinstance(state, Grouped):
            assert [counts.n for counts in state.values()] == [1, 1]
        else:
            total = state if isinstance(state, Accumulator) else state.total()
            assert str(total.report()) == str(total.counts().report())
            assert (total.counts() + total.counts()).n == 2 * total.n


@pytest.mark.parametrize("name", ["bools", "bools-within", "bools-fading"])
def test_twins_that_were_stored_merge_and_go_on(name):
    state = load(GOLDEN / f"{name}.json")
    total = merge([Accumulator(**state.settings), state, state])
    total.update("cat", "cat", t=state.now)
    assert (total.n, total.classes) == (7, [False, True, "False", "True", "cat"])


def test_the_total_of_stored_groups_with_twins():
    assert load(GOLDEN / "bools-grouped.json").total().classes == [True, "True"]


@pytest.mark.parametrize("name", stored_twins.RECIPES)
def test_groups_that_held_twins_open_whole(name):
    with pytest.raises(ValueError, match="one type"):
        stored_twins.RECIPES[name]()
    state = loads(dumps(load(stored_twins.GOLDEN / f"{name}.json")))
    groups = state.total() if isinstance(state, Ledger) else state
    assert [counts.n for counts in groups.values()] == [1, 1]
    if name in ("scores", "comparison", "ledger-labels"):  # as in that release
        with pytest.raises(ValueError, match="would be two classes"):
            groups.total()
    else:
        assert groups.total().n == 2
