"""Files of format version 1 open whole, for good, and go on as their originals would."""

import pickle

import pytest

from streamavg import Grouped, dumps, load, loads
from tests.library.reference import assert_close_reads
from tests.library.stored_states import GOLDEN, RECIPES, go_on, picklable, storable

FILES = sorted(GOLDEN.iterdir())


def assert_same(name, loaded, original):
    assert type(loaded) is type(original)
    if "fading" not in name:  # whose last bits are those of the platform's exp2
        assert loaded == original
    elif isinstance(original, Grouped):
        assert list(loaded) == list(original)
        for key, counts in original.items():
            assert_close_reads(loaded[key], counts)
    else:
        assert_close_reads(loaded, original)


def test_every_kind_has_its_files():
    assert {path.name for path in FILES} == {
        *(f"{name}.json" for name in storable()),
        *(f"{name}.pickle" for name in picklable()),
    }


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_file_opens_whole_and_goes_on(path):
    name = path.stem
    loaded = load(path) if path.suffix == ".json" else pickle.loads(path.read_bytes())
    original = picklable()[name]
    assert_same(name, loaded, original)
    assert repr(loaded) == repr(original)
    assert repr(getattr(loaded, "classes", None)) == repr(getattr(original, "classes", None))
    if name in RECIPES:
        assert_same(name, go_on(name, loaded), go_on(name, original))


@pytest.mark.parametrize("name", storable())
def test_it_is_written_again_as_a_new_count_would_be(name):
    loaded = loads(dumps(load(GOLDEN / f"{name}.json")))
    assert_same(name, loaded, storable()[name])
    assert dumps(loaded) == dumps(load(GOLDEN / f"{name}.json"))
