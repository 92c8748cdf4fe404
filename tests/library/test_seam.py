"""A family that the library has never seen obeys the shared laws, in every place a state can go."""

import json
import pickle
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamavg import Accumulator, Grouped, Ledger, dumps, loads, merge
from tests.library.reference import WINDOWS, at, is_timed, refused
from tests.library.test_laws import cut
from tests.library.toy import Mean, SumStore

IGNORED = "skip"
samples = st.tuples(
    st.sampled_from(["a", "b", 3, IGNORED]),
    st.integers(-5, 5),
    st.sampled_from([1, 1, 0, 2, 0.25]),
    st.integers(0, 40) | st.sampled_from([0.5, 1200, 1201]),
)
streams, randoms = st.lists(samples, max_size=20), st.randoms(use_true_random=True)
every_window = pytest.mark.parametrize("name", [name for name in WINDOWS if name != "last"])
merging_windows = pytest.mark.parametrize("name", ["plain", "within", "fading-time"])
quick = settings(max_examples=25)


def new(name):
    return Mean(ignore=IGNORED, window=WINDOWS[name])


def singly(name, stream):
    state = new(name)
    for *sample, t in stream:
        state.update(*sample, **at(WINDOWS[name], t))
    return state


def add_batch(state, name, stream, *keys):
    *columns, times = map(list, zip(*stream, strict=True)) if stream else [[]] * 4
    state.update_many(*keys, *columns, **at(WINDOWS[name], times))
    return state


def expected(name, stream):
    """Each class's samples, weight and weighted sum, straight from the windows' definitions."""
    now = max((t for *_, t in stream), default=0)
    rows = [row for row in stream if row[0] != IGNORED]
    if name == "within":
        rows = [row for row in rows if int(row[3]) > int(now) - 10]
    sums = {}
    for i, (label, value, w, t) in enumerate(rows):
        age = {"fading": (len(rows) - 1 - i) / 5, "fading-time": (now - t) / 4}.get(name, 0)
        weight, old = Fraction(w * 2**-age), sums.get(label, (0, 0, 0))
        sums[label] = (old[0] + 1, old[1] + weight, old[2] + weight * value)
    return sums


def assert_holds(snapshot, name, stream):
    wanted = expected(name, stream)
    assert snapshot.sums.keys() == wanted.keys()
    for label, (n, weight, total) in wanted.items():
        slack = float(weight) * 1e-11 if "fading" in name else 0
        assert snapshot.sums[label] == pytest.approx((n, weight, total), rel=0, abs=slack)


def assert_same(name, a, b):
    """The same bytes or, where counts fade, the same clock and nearly the same means."""
    if "fading" in name:
        assert (a.n, a.now) == (b.n, b.now)
        assert a.counts().means() == pytest.approx(b.counts().means(), abs=1e-9)
    else:
        assert dumps(a) == dumps(b)


@every_window
@quick
@given(streams, randoms)
def test_any_split_into_samples_and_batches(name, stream, random):
    whole, state = singly(name, stream), new(name)
    for part in cut(stream, random):
        add_batch(state, name, part)
    assert_holds(whole.counts(), name, stream)
    assert_holds(state.counts(), name, stream)
    assert (state.n, state.late, state.now) == (whole.n, whole.late, whole.now)
    assert_same(name, state, whole)


@merging_windows
@quick
@given(streams, randoms)
def test_any_shards_merged_or_in_a_ledger(name, stream, random):
    shards = [singly(name, part) for part in cut(random.sample(stream, len(stream)), random)]
    ledger = Ledger()
    for source, shard in 2 * list(enumerate(shards)):
        ledger.put(source, shard)
    for total in (merge(shards), sum(shards[::-1]), loads(dumps(ledger)).total()):
        assert_holds(total.counts(), name, stream)
        assert_same(name, total, singly(name, stream))


@every_window
@quick
@given(streams, st.integers(0, 20), st.booleans())
def test_a_stored_state_goes_on_as_the_original(name, stream, stop, as_json):
    state = singly(name, stream[:stop])
    loaded = loads(dumps(state)) if as_json else pickle.loads(pickle.dumps(state))
    assert (type(loaded), json.loads(dumps(state))["version"]) == (Mean, 3)
    assert add_batch(loaded, name, stream[stop:]) == add_batch(state, name, stream[stop:])


@every_window
@quick
@given(streams, randoms)
def test_in_groups(name, stream, random):
    keys, half, groups = [random.choice("xy") for _ in stream], len(stream) // 2, Grouped(new(name))
    for key, (*sample, t) in zip(keys[:half], stream, strict=False):
        groups.update(key, *sample, **at(WINDOWS[name], t))
    groups = add_batch(loads(dumps(groups)), name, stream[half:], keys[half:])
    for key in "xy":  # another group's sample moves the clock, as an ignored one does
        own = [s if k == key else (IGNORED, *s[1:]) for k, s in zip(keys, stream, strict=True)]
        assert (key in groups) == bool(expected(name, own))
        if key in groups:
            assert_holds(groups[key], name, own)
    if name == "plain" or is_timed(WINDOWS[name]):
        assert_holds(groups.total(), name, stream)
        assert_holds((groups + groups).total(), name, 2 * stream)


@pytest.mark.parametrize("name", ["within"])
@quick
@given(streams)
def test_a_store_that_cannot_subtract_is_added_up_again(name, stream):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SumStore, "plan_subtract", lambda self, other: None)
        assert_holds(singly(name, stream).counts(), name, stream)


@every_window
def test_a_refusal_changes_nothing(name):
    stream, bad = [("a", 1, 1, 5)], [("b", 1, 1, 3000), (None, 1, 1, 3000)]
    with refused(state := singly(name, stream), "missing"):
        add_batch(state, name, bad)
    with refused(groups := add_batch(Grouped(new(name)), name, stream, "x"), "missing"):
        add_batch(groups, name, bad, ["y", "z"])
    assert list(groups) == ["x"]


def test_families_do_not_mix():
    with pytest.raises(TypeError, match="Mean with Accumulator"):
        Mean() + Accumulator()
    with pytest.raises(ValueError, match="Mean with Accumulator"):
        Grouped(Mean()) + Grouped()
    with pytest.raises(TypeError, match="one kind"):
        merge([Mean().counts(), Accumulator().counts()])
    with pytest.raises(TypeError, match="needs an Accumulator"):
        Grouped(Mean()).update_scores("x", [1], [0.5], threshold=0.5)


def test_on_dask():
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    from streamavg.engines.dask import accumulate

    rows = pd.DataFrame({"y_true": [1, 1, 2, 2], "y_pred": [1, 2, 3, 5], "k": list("xxxy")})
    frame = dd.from_pandas(rows, npartitions=3)
    assert accumulate(frame, template=Mean()).counts().means() == {1: 1.5, 2: 4}
    assert accumulate(frame, by="k", template=Mean())["y"].means() == {2: 5}
