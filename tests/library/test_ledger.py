import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamavg import (
    Accumulator,
    Fading,
    Grouped,
    Last,
    Ledger,
    Within,
    dumps,
    load,
    loads,
    merge,
    save,
)
from tests.library.reference import batch

GOLDEN = Path(__file__).parent / "golden"
MINUTE = timedelta(minutes=1)


def counted(y_true, y_pred, w=None, **settings):
    acc = Accumulator(**settings)
    acc.update_many(y_true, y_pred, w)
    return acc


def holding(*messages):
    ledger = Ledger()
    for message in messages:
        ledger.put(*message)
    return ledger


def fed(samples, window, grouped):
    acc = Accumulator(window=window)
    state = Grouped(acc) if grouped else acc
    for key, y_true, y_pred, w, t in samples:
        state.update(*[key][:grouped], y_true, y_pred, w, t=t if window else None)
    return state


labels = st.sampled_from([0, 1, 2, ("cat",)])
samples = st.tuples(
    st.sampled_from("xy"), labels, labels, st.just(0) | st.floats(1e-13, 9), st.integers(0, 200)
)


@given(
    streams=st.lists(st.lists(samples, max_size=5), min_size=1, max_size=4),
    window=st.sampled_from([None, Within(MINUTE), Fading(MINUTE)]),
    grouped=st.booleans(),
    random=st.randoms(use_true_random=False),
)
def test_any_delivery_gives_the_same_total(streams, window, grouped, random):
    messages = [
        (source, fed(stream[:seq], window, grouped), seq)
        for source, stream in enumerate(streams)
        for seq in range(len(stream) + 1)
    ]
    delivered = messages + random.choices(messages, k=len(messages))
    random.shuffle(delivered)
    cut, orderly = random.randint(0, len(delivered)), holding(*messages)
    left, right = holding(*delivered[:cut]), holding(*delivered[cut:])
    for ledger in (holding(*delivered), left + right, right + left + right):
        assert dumps(ledger) == dumps(orderly)
        assert dumps(ledger.total()) == dumps(orderly.total())
    if not isinstance(window, Fading):
        whole = fed([sample for stream in streams for sample in stream], window, grouped)
        assert dumps(orderly.total()) == dumps(whole)


def test_a_shard_delivered_twice_counts_once():
    shard = counted([1, 0, 1], [0, 0, 1])
    ledger = holding(("a", shard), ("a", loads(dumps(shard))))
    assert ledger.total() == shard
    ledger += ledger
    assert sum([ledger, ledger]).total() == merge([ledger, ledger]).total() == shard


def test_an_empty_ledger_totals_an_empty_accumulator():
    assert Ledger().total() == Accumulator()
    assert loads(dumps(Ledger())) == Ledger()


def test_it_shares_nothing_with_its_callers():
    acc = counted([1], [1])
    ledger = holding(("a", acc))
    acc.update(2, 2)
    ledger.total().update(3, 3)
    ledger.copy().put("b", counted(["2"], ["2"]))
    ledger.put("c", counted([2], [1]))
    assert ledger.total() == counted([1, 2], [1, 1])


def test_equal_sources_are_one_source():
    acc = counted([1], [1])
    ledger = holding((True, acc), (np.int8(1), acc, np.int64(1)), (1.0, acc))
    assert dumps(ledger) == dumps(holding((1, acc, 1)))


@pytest.mark.parametrize(
    ("message", "error", "words"),
    [
        (("a", counted([1], [0]), 3), ValueError, "'a'.*seq=3"),
        (("b", counted([1], [1], confusion=False)), ValueError, "confusion"),
        (("b", counted(["1"], ["1"])), ValueError, "'1' and the number 1"),
        (("b", counted([1], [1], [2**63])), ValueError, "total weight"),
        (("b", Accumulator(window=Last(5))), ValueError, "cannot merge"),
        (("b", Grouped()), TypeError, "Accumulator with Grouped"),
        (("b", Ledger()), TypeError, "join ledgers"),
        (("b", dumps(Accumulator())), TypeError, "loads"),
        (("b", Accumulator().counts()), TypeError, "Counts"),
        (("b", Accumulator(), "4"), TypeError, "seq"),
        (("b", Accumulator(), 1.5), TypeError, "seq"),
        ((None, Accumulator()), ValueError, "source"),
        ((["b"], Accumulator()), TypeError, "hashable"),
    ],
)
def test_a_refused_message_changes_nothing(message, error, words):
    ledger = holding(("a", counted([1], [1]), 3))
    before = dumps(ledger)
    with pytest.raises(error, match=words):
        ledger.put(*message)
    assert dumps(ledger) == before
    ledger.put("b", counted([2], [2]))
    assert ledger.total() == counted([1, 2], [1, 2])


@pytest.mark.parametrize("window", [Last(5), Fading(100)])
def test_a_first_state_that_cannot_merge_is_refused(window):
    with pytest.raises(ValueError, match="cannot merge"):
        Ledger().put("a", Accumulator(window=window))


def test_a_refused_sum_changes_nothing():
    ledger = holding(("a", counted([1], [1])))
    with pytest.raises(ValueError, match="seq"):
        ledger += holding(("b", counted([2], [2])), ("a", counted([1], [0])))
    assert ledger == holding(("a", counted([1], [1])))


def test_a_replaced_state_no_longer_stands_in_the_way():
    heavy = counted([2], [2], [2**62])
    ledger = holding(("a", counted([1], [1])), *[("a", heavy, seq) for seq in range(1, 5)])
    ledger.put("b", counted(["1"], ["1"]))
    assert ledger.total().classes == (heavy + counted(["1"], ["1"])).classes


def test_threads_lose_nothing():
    ledger = Ledger()

    def report(thread):
        acc = Accumulator()
        for seq in range(200):
            acc.update_many([0, 1], [0, 0])
            ledger.put(thread % 4, acc, seq)
            assert ledger.total().accuracy() == 0.5

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(report, range(8)))
    assert ledger.total().n == 4 * 200 * 2


def example():
    return holding(
        ("worker", counted(["cat", "dog"], ["cat", None], [0.5, 2]), 7),
        (3, counted(["dog"], ["cat"])),
        (("day", datetime(2024, 5, 1, tzinfo=UTC)), Accumulator(), 2**70),
    )


def test_a_loaded_ledger_goes_on(tmp_path):
    save(example(), tmp_path / "ledger.json")
    for ledger in (load(tmp_path / "ledger.json"), pickle.loads(pickle.dumps(example()))):
        ledger.put("worker", Accumulator(), 6)
        assert ledger == example()
        del ledger["worker"]
        assert ledger != example()
        assert ledger.total() == counted(["dog"], ["cat"])


def test_format_1_still_loads():
    assert load(GOLDEN / "ledger.json") == example()
    assert pickle.loads((GOLDEN / "ledger.pickle").read_bytes()) == example()


@pytest.mark.parametrize(
    "damage",
    [
        lambda d: d["seqs"].pop(),
        lambda d: d.update(seqs=[0, 1, "2"]),
        lambda d: d.update(sources=["a", "b", "a"]),
        lambda d: d.update(states=[1, 2, 3]),
        lambda d: d["states"][0].update(kind="ledger"),
        lambda d: d["states"][0]["settings"].update(max_classes=9),
        lambda d: d["states"][0]["state"].update(tp=[5, 5]),
    ],
)
def test_an_inconsistent_file_is_refused(damage):
    document = json.loads(dumps(example()))
    damage(document)
    with pytest.raises(ValueError, match="inconsistent"):
        loads(json.dumps(document))


@pytest.mark.parametrize("grouped", [False, True])
def test_a_worker_that_starts_again_is_refused(grouped):
    long, short = (fed([("x", 1, 1, 1, 0)] * n, None, grouped) for n in (1_000, 1))
    ledger = holding(("w", long, 1))
    for change in (lambda: ledger.put("w", short, 2), lambda: ledger + holding(("w", short, 2))):
        with pytest.raises(ValueError, match=r"had 1,000 samples and now has 1,.*del ledger"):
            change()
    assert ledger.total() == long
    del ledger["w"]
    ledger.put("w", short, 0)
    assert ledger.total() == short


def test_a_window_may_shrink():
    early, late = (
        fed([("x", 1, 1, 1, t)] * n, Within(MINUTE), False) for t, n in ((0, 9), (99, 1))
    )
    assert holding(("w", early, 1), ("w", late, 2)).total().n == 1


def test_it_lists_its_sources_and_gives_copies_of_their_states():
    ledger = holding(("b", counted([1], [1])), (2, counted([1, 1], [1, 0])))
    assert (len(ledger), list(ledger), "b" in ledger, "c" in ledger) == (2, [2, "b"], True, False)
    ledger["b"].update(1, 1)
    assert ledger["b"] == counted([1], [1])
    for look_up in (ledger.__getitem__, ledger.__delitem__):
        with pytest.raises(KeyError):
            look_up("c")


def test_a_shard_delivered_twice():
    ledger, shard = Ledger(), batch([1], [1])
    ledger.put("shard", shard)
    ledger.put("shard", shard)
    assert ledger.total() == shard
