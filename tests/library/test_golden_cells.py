"""Files of format version 3 open whole, for good, and are written again as they are."""

import json
import pickle

import pytest

from streamavg import dumps, load
from streamavg._state.history import history_of
from tests.library.stored_cells import GOLDEN, RECIPES, SNAPSHOTS


def approximately(text):
    """For `Fading`, whose last bits are those of the platform's exp2."""
    return json.loads(text, parse_float=lambda x: pytest.approx(float(x), rel=1e-12, abs=1e-12))


def test_every_kind_has_its_files():
    assert {path.name for path in GOLDEN.iterdir()} == {
        *(f"{name}.json" for name in RECIPES),
        *(f"{name}.pickle" for name in RECIPES | SNAPSHOTS),
    }


@pytest.mark.parametrize("name", RECIPES)
def test_a_file_holds_what_a_new_count_does(name):
    path = GOLDEN / f"{name}.json"
    pickled = pickle.loads(path.with_suffix(".pickle").read_bytes())
    for state in (load(path), pickled, RECIPES[name]()):
        if name.endswith("fading"):
            assert json.loads(dumps(state)) == approximately(path.read_text())
        else:
            assert dumps(state) == path.read_text()


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_a_snapshot_opens_with_its_history(name):
    loaded, made = pickle.loads((GOLDEN / f"{name}.pickle").read_bytes()), SNAPSHOTS[name]()
    assert loaded == made
    for part in ("folds", "ids", "flattened", "oldest", "horizon"):
        assert getattr(history_of(loaded), part) == getattr(history_of(made), part)
