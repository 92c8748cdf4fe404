"""A `ScoreAccumulator` as a state: any split, merges, windows, groups, threads and storage."""

import json
import math
import pickle
import sys
import threading
from datetime import timedelta
from itertools import cycle, product

import numpy as np
import pytest

from streamavg import (
    Fading,
    Grouped,
    LabelJoiner,
    Last,
    Ledger,
    ScoreAccumulator,
    Within,
    dumps,
    loads,
    merge,
)
from tests.library.reference import at, refused
from tests.library.score_cases import (
    FORMS,
    SHAPES,
    WEIGHTS,
    binary,
    counted,
    exact,
    multiclass,
    samples,
)

SECOND = timedelta(seconds=1)
WINDOWS = {
    "plain": None,
    "last": Last(25),
    "within": Within(10 * SECOND, SECOND),
    "fading": Fading(20),
    "fading-time": Fading(5 * SECOND),
}


def part(w, rows):
    return None if w is None else w[rows]


def filled(form, window, n=60, **settings):
    y, scores, own = samples(form, n)
    acc = ScoreAccumulator(window=WINDOWS[window], **own, **settings)
    timed = window in ("within", "fading-time")
    acc.update_many(y, scores, np.arange(n) % 4 / 2, t=np.arange(n) / 4 if timed else None)
    return acc


@pytest.mark.parametrize(
    ("form", "weighted"), [*product(FORMS, WEIGHTS), *zip(SHAPES, cycle(WEIGHTS), strict=False)]
)
def test_any_split_and_order_of_merges_gives_the_same_bytes(form, weighted):
    rng, n = np.random.default_rng(len(form)), 250
    (y, scores, settings), w = samples(form, n), WEIGHTS[weighted](n, rng)
    for max_bins in (3, 50, None):
        text = dumps(counted(y, scores, w, max_bins=max_bins, **settings))
        parts = []
        for i, rows in enumerate(np.split(rng.permutation(n), np.sort(rng.integers(0, n, 6)))):
            parts.append(acc := ScoreAccumulator(max_bins=max_bins, **settings))
            if i % 3:
                acc.update_many(y[rows], scores[rows], part(w, rows))
            for row in rows if i % 3 == 0 else ():
                acc.update(y[row], scores[row], 1 if w is None else w[row])
        while len(parts) > 1:
            parts.append(parts.pop(rng.integers(len(parts))) + loads(dumps(parts.pop(0))))
        assert dumps(parts[0]) == text


def test_the_automatic_limit_falls_as_classes_come_however_they_come():
    rng = np.random.default_rng(0)
    few = counted(rng.integers(0, 2, 9000), rng.random((9000, 2)))
    assert few.roc_auc("macro").low == few.roc_auc("macro").high
    many = counted([0], rng.random((1, 1000)))
    late = few.copy()
    late.update(0, dict(enumerate(np.random.default_rng(1).random(1000))))
    assert len(late.roc_curve()[0]) <= 1024 + 2 < len(few.roc_curve()[0])
    late.revert(0, dict(enumerate(np.random.default_rng(1).random(1000))))
    assert late.roc_auc("macro").low < few.roc_auc("macro") < late.roc_auc("macro").high
    assert late.classes == [0, 1]
    assert dumps(late + few) == dumps(loads(dumps(late)) + few)
    assert dumps(few + many) == dumps(many + few)
    assert 512 < len((few + many).roc_curve()[0]) <= 1024 + 2
    limits = {k: few._settings.bins_for(k) for k in (1, 64, 65, 1000, 50_000)}
    assert limits == {1: 16_384, 64: 16_384, 65: 8192, 1000: 1024, 50_000: 1024}


@pytest.mark.parametrize("settings", [{"max_bins": 60}, {"max_bins": None}, {"window": Last(40)}])
@pytest.mark.parametrize("shape", ["ordinary", "ties", "zeros", "huge", "spike"])
def test_a_read_after_every_sample_equals_a_snapshots(shape, settings):
    """The live read uses the running count of pairs. A snapshot's sorts the bins."""
    acc, (y, scores) = ScoreAccumulator(**settings), binary(700, shape)
    for i in range(700):
        acc.update(y[i], scores[i], 0.5 if i == 650 else i % 3)
        if i % 50 == 49 and "max_bins" in settings:
            acc.revert(y[i - 1], scores[i - 1], (i - 1) % 3)
        live, frozen = acc.roc_auc("binary"), acc.counts().roc_auc("binary")
        np.testing.assert_equal((live, live.low, live.high), (frozen, frozen.low, frozen.high))


def test_reading_often_builds_the_running_count(monkeypatch):
    acc, (y, scores) = ScoreAccumulator(), binary(300)
    acc.update_many(y[:200], scores[:200])
    acc.roc_auc("binary")
    monkeypatch.setattr("streamavg._families.scores.bins.np", None)  # which sorting needs
    for i in range(200, 300):
        acc.update(y[i], scores[i])
        value = acc.roc_auc("binary")
    assert value == pytest.approx(exact("roc_auc", y, scores), abs=1e-15)


@pytest.mark.parametrize("weighted", ["none", "whole", "fractions"])
@pytest.mark.parametrize("form", FORMS)
def test_last_holds_exactly_the_last_samples(form, weighted):
    rng = np.random.default_rng(3)
    (y, scores, settings), w = samples(form, 300), WEIGHTS[weighted](300, rng)
    acc, stop = ScoreAccumulator(window=Last(30), max_bins=4, **settings), 0
    while stop < 300:
        start, stop = stop, min(stop + rng.choice([1, 1, 7, 45]), 300)
        if stop == start + 1:
            acc.update(y[start], scores[start], 1 if w is None else w[start])
        else:
            given = scores[start:stop].copy()
            acc.update_many(y[start:stop], given, part(w, slice(start, stop)))
            given[:] = 0  # the window has its own copy
        rows = slice(max(stop - 30, 0), stop)
        args = y[rows], scores[rows], part(w, rows)
        assert acc.counts() == counted(*args, max_bins=None, **settings).counts()
        assert dumps(acc) == dumps(counted(*args, window=Last(30), max_bins=4, **settings))
        acc = [acc, acc.copy(), loads(dumps(acc))][stop % 3]


def test_last_forgets_classes_and_frees_a_long_window():
    acc = ScoreAccumulator(window=Last(3), ignore="pad")
    for i in range(500):
        acc.update(i, {i: 0.6, i + 1: 0.4})
        acc.update("pad", {i: 1.0})
    assert (acc.classes, acc.n, acc.top_k_accuracy(1)) == ([497, 498, 499, 500], 3, 1)
    assert max(acc._store.classes().values()) < 40  # rows are used again
    long = ScoreAccumulator(window=Last(300_000))
    for _ in range(300_000):
        long.update(1, 0.5)
    long.reset()  # a recursive release of its samples would overflow the stack
    assert long.n == 0


@pytest.mark.parametrize("max_bins", [8, None])
@pytest.mark.parametrize("form", FORMS)
def test_within_equals_its_samples_and_gets_finer_again(form, max_bins):
    y, scores, settings = samples(form, 200)
    t, w, settings["max_bins"] = np.arange(200) / 5, np.arange(200) % 3 / 2, max_bins
    shards = [ScoreAccumulator(window=WINDOWS["within"], **settings) for _ in range(3)]
    acc = shards.pop()
    for start in range(0, 200, 10):
        rows = slice(start, start + 10)
        for state in (acc, shards[start % 20 // 10]):
            state.update_many(y[rows], scores[rows], w[rows], t=t[rows])
        rows = slice(max(start - 40, 0), start + 10)
        assert acc.counts() == counted(y[rows], scores[rows], w[rows], **settings).counts()
    assert dumps(merge(shards)) == dumps(acc)
    assert sum(acc.periods().values()) == acc.counts()
    acc.advance(48)
    assert acc.counts() == counted(y[195:], scores[195:], w[195:], **settings).counts()
    acc.update(y[0], scores[0], t=0)
    acc.advance(60)
    assert (acc.n, acc.late, acc.classes) == (0, 1, [])


@pytest.mark.parametrize(("half_life", "max_bins"), [(0.5, None), (40, None), (40, 12)])
@pytest.mark.parametrize("form", FORMS)
def test_fading_is_a_weighted_stream(form, half_life, max_bins):
    y, scores, settings = samples(form, 300)
    acc = ScoreAccumulator(window=Fading(half_life * SECOND), max_bins=max_bins, **settings)
    acc.update_many(y[:200], scores[:200], t=np.arange(200))
    for i in range(200, 300):
        acc.update(y[i], scores[i], t=i)
    plain = counted(
        y, scores, 2 ** (np.arange(-299, 1) / half_life + 50), max_bins=None, **settings
    )
    names = ["log_loss", "brier", "f1_macro"] + ["top_2_accuracy"] * (form == "rows")
    for _ in range(2):
        for metric in ("roc_auc", "average_precision"):
            value, expected = (getattr(x, metric)("micro") for x in (acc, plain))
            assert value.low - 1e-9 <= expected <= value.high + 1e-9
        assert acc.metrics(names) == pytest.approx(plain.metrics(names), abs=1e-9)
        assert acc.best_threshold("mcc") in acc.roc_curve()[2]
        acc.advance(10**6)  # silence shrinks the weights, and keeps their ratios
        acc = loads(dumps(acc))
    pooled = acc.counts() + plain.counts()
    assert pooled.log_loss() == pytest.approx(plain.log_loss())


def test_a_faded_curve_has_no_point_at_a_score_that_never_came():
    acc, rng = ScoreAccumulator(window=Fading(3)), np.random.default_rng(0)
    for _ in range(50):
        acc.update(rng.integers(2), rng.uniform(0.2, 0.9), rng.random())
        assert acc.roc_curve()[2].min() >= 0.2


def test_long_faded_positives_with_the_score_zero_still_count():
    acc = ScoreAccumulator(window=Fading(1))
    acc.update_many([1, 1] + [0] * 100, [0.0, 0.9] + [0.5] * 100)
    assert acc.roc_auc("binary") == pytest.approx(2 / 3)


@pytest.mark.parametrize("form", FORMS)
def test_revert_leaves_no_trace(form):
    (y, scores, settings), w = samples(form, 80), np.arange(80) % 4 / 3 * 1.5
    acc = counted(y, scores, w, **settings)
    for i in range(79, -1, -1):
        acc.revert(y[i], scores[i], w[i])
        if i % 20 == 0:
            assert dumps(acc) == dumps(counted(y[:i], scores[:i], w[:i], **settings))


@pytest.mark.parametrize(
    "sample",
    [
        ("a", {"a": 0.7, "b": 0.3}, 2),
        ("a", {"a": 0.7, "b": 0.3}, 0),
        ("a", {"a": 0.7, "b": 0.3}, 0.5),
        ("b", {"a": 0.7, "b": 0.3}, 1),
        ("a", {"a": 0.7, "b": 0.2}, 1),
        ("a", {"a": 0.7}, 1),
        ("c", {}, 1),
    ],
)
def test_a_sample_that_was_not_counted_cannot_be_reverted(sample):
    acc = counted(["a", "b"], [{"a": 0.7, "b": 0.3}, {"a": 0.1, "b": 0.9}])
    before = dumps(acc)
    with pytest.raises(ValueError, match="was not counted"):
        acc.revert(*sample)
    assert dumps(acc) == before
    with pytest.raises(ValueError, match="drops samples itself"):
        ScoreAccumulator(window=Last(2)).revert(*sample)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (counted([0], [[0.5, 0.5]]), "give every sample in one form"),
        (counted([-1], [0.5]), "0 and 1, or -1 and 1"),
        (counted([0], [0.5], max_bins=9), "same max_bins"),
        (counted([0], [0.5], eps=1e-7), "same eps"),
        (counted([0], [0.5], pos_label=0), "same pos_label"),
        (counted([0], [0.5], [2**63]), r"pass 2\*\*63"),
    ],
)
def test_states_that_do_not_fit_do_not_merge(other, message):
    acc = counted([0, 1], [0.2, 0.7])
    with pytest.raises(ValueError, match=message):
        acc += other
    assert acc == counted([0, 1], [0.2, 0.7])


def test_groups_and_ledgers():
    y, scores = multiclass(300, 3)
    keys, groups = np.arange(300) % 3, Grouped(ScoreAccumulator(max_bins=200))
    groups.update_many(keys[1:], y[1:], scores[1:])
    groups.update(0, y[0], score=scores[0])
    parts = {key: counted(y[keys == key], scores[keys == key], max_bins=200) for key in range(3)}
    assert dict(loads(dumps(groups))) == {key: acc.counts() for key, acc in parts.items()}
    assert groups.total() == counted(y, scores, max_bins=200).counts()
    assert groups.rows("log_loss") == [
        {"group": key, "log_loss": acc.log_loss()} for key, acc in parts.items()
    ]
    ledger = Ledger()
    for key in (0, 1, 2, 1):
        ledger.put(key, parts[key], 1)
    assert loads(dumps(ledger)).total() == counted(y, scores, max_bins=200)


MISFITS = [
    ({"pos_label": "fraud"}, ("ok", 0.1), ("typo", 0.2), "one other class"),
    ({"pos_label": "fraud"}, ("ok", 0.1), ("typo", np.float32(0.2)), "one other class"),
    ({}, (0, 0.1), (-1, 0.2), "0 and 1, or -1 and 1"),
    ({}, (0, 0.1), (0, [0.2, 0.8]), "in one form"),
    ({}, (0, [0.1]), (0, {0: 0.2, 1: 0.8}), "in one form"),
    ({}, (0, {0: 0.2, 1: 0.8}), (1, 1), "in one form"),
]


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize(("settings", "first", "misfit", "message"), MISFITS)
def test_no_group_takes_what_its_total_could_not(settings, first, misfit, message, window):
    groups, other = (Grouped(ScoreAccumulator(window=window, **settings)) for _ in range(2))
    when = at(window, 0)
    groups.update("a", *first, **when)
    groups.update("b", settings.get("pos_label", 1), first[1], **when)
    other.update("c", *misfit, **when)
    for state in (groups, loads(dumps(groups))):
        for key in "bc":
            with refused(state, message):
                state.update(key, *misfit, **when)
            with refused(state, message):
                state.update_many(key, *([part] for part in misfit), **when)
        if window is None:
            with refused(state, message):
                state += other
        state.update("c", *first, **when)
        assert state.total().n == 3


def test_one_batch_cannot_give_groups_different_negatives():
    groups = Grouped(ScoreAccumulator(pos_label=2, ignore=9))
    with refused(groups, "one other class"):
        groups.update_many([*"ab"], [0, 1], [0.1, 0.2])
    groups.update_many([*"abc"], [1, 9, 2], [0.1, 0.2, 0.3])
    assert groups.total().roc_auc("binary") == 1


@pytest.mark.parametrize(("settings", "first", "misfit", "message"), MISFITS)
def test_groups_take_another_form_once_the_old_has_expired(settings, first, misfit, message):
    groups = Grouped(ScoreAccumulator(window=WINDOWS["within"], **settings))
    groups.update("a", *first, t=0)
    groups.advance(100)
    groups.update("b", *misfit, t=100)
    with refused(groups, message):
        groups.update("a", *first, t=100)


@pytest.mark.parametrize("key", [None, "de"])
def test_a_joiner_refuses_a_half_that_does_not_fit_when_it_is_given(key):
    state = ScoreAccumulator(pos_label="fraud")
    joiner = LabelJoiner(Grouped(state) if key else state, wait=SECOND)
    joiner.label("early", "typo", t=0)  # nothing shows yet that it is wrong
    joiner.predict(1, 0.2, t=0, key=key)
    joiner.label(1, "ok", t=0)
    for each in (joiner, loads(dumps(joiner))):
        with pytest.raises(ValueError, match="one other class"):
            each.label(2, "okay", t=0)
        with pytest.raises(ValueError, match="in one form"):
            each.predict(2, {"ok": 0.2, "fraud": 0.8}, t=0, key=key)
        assert each.waiting == 1


def test_a_report_of_groups():
    groups = Grouped(ScoreAccumulator(pos_label="y"))
    groups.update_many([*"aaabbc"], [*"ynnynn"], [0.5, 0.9, 0.1, 0.8, 0.2, 0.3])
    assert str(pickle.loads(pickle.dumps(groups.report()))).splitlines() == [
        "group  roc_auc  average_precision  support  samples",
        "a       0.5000             0.5000        1        3",
        "b       1.0000             1.0000        1        2",
        "c          nan                nan        0        1",
    ]
    assert math.isnan(groups.rows("roc_auc_binary")[2]["roc_auc_binary"])
    groups = Grouped(ScoreAccumulator())
    groups.update_many("g", *multiclass(50, 3))
    assert groups.report().to_dict() == {"g": groups["g"].report().to_dict()}
    assert groups.report(pos_label=2).to_dict()["g"] == groups["g"].report().to_dict()["2"]


@pytest.mark.parametrize("form", FORMS)
def test_a_joiner_counts_scores(form):
    y, scores, settings = samples(form, 30)
    scores[0] = {0: math.inf} if form.endswith("dicts") else math.inf
    joiner = LabelJoiner(ScoreAccumulator(**settings), wait=SECOND)
    joiner.predict_many(range(30), scores, t=0)
    with pytest.raises((TypeError, ValueError), match="a score must be a number"):
        joiner.predict(99, {"a": "high"}, t=0)
    joiner = loads(dumps(joiner))
    joiner.label_many(range(30), y, t=0)
    assert joiner.state == counted(y, scores, **settings)


def test_no_thread_loses_an_update():
    (y, scores), acc = binary(4000), ScoreAccumulator(max_bins=100)

    def work(rows):
        for chunk in np.array_split(rows, 100):
            acc.update(y[chunk[0]], scores[chunk[0]])
            acc.update_many(y[chunk[1:5]], scores[chunk[1:5]])
            acc.__iadd__(counted(y[chunk[5:]].tolist(), scores[chunk[5:]], max_bins=100))
            acc.roc_auc("binary")

    threads = [threading.Thread(target=work, args=[x]) for x in np.split(np.arange(4000), 4)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert acc == counted(y, scores, max_bins=100)


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("form", FORMS)
def test_states_save_pickle_and_rebuild_from_their_settings(form, window):
    acc = filled(form, window, max_bins=8, eps=1e-7)
    text = dumps(acc)
    assert json.loads(text)["version"] == 3
    for twin in (loads(text), pickle.loads(pickle.dumps(acc)), acc.copy()):
        assert dumps(twin) == text
        assert twin.metrics() == pytest.approx(acc.metrics(), rel=1e-12)
    assert pickle.loads(pickle.dumps(acc.counts())) == acc.counts()
    acc.reset()
    assert loads(dumps(acc)) == ScoreAccumulator(**acc.settings)


def leaves(value):
    """Each (container, key) in a document."""
    for key in value if type(value) is dict else range(len(value)):
        yield value, key
        if type(value[key]) in (dict, list):
            yield from leaves(value[key])


@pytest.mark.parametrize("window", ["plain", "last", "fading"])
@pytest.mark.parametrize("form", ["column", "dicts", "multilabel"])
def test_a_damaged_file_is_refused_or_is_a_sound_state(form, window):
    document, rng = json.loads(dumps(filled(form, window, 8, max_bins=3))), np.random.default_rng(0)
    damages = [None, -1, 0, 1, 2, 7, 2**31, 2**63, 2**70, 0.5, "0.8", "x", [], {}, True, [1.0, 0.0]]
    places, refused = list(leaves(document["state"])), 0
    for _ in range(100):
        container, key = places[rng.integers(len(places))]
        good, container[key] = container[key], damages[rng.integers(len(damages))]
        text, container[key] = json.dumps(document), good
        try:
            acc = loads(text)
        except ValueError as error:
            refused += "inconsistent" in str(error)
            continue
        assert not acc.roc_auc("micro") > 1
        acc.metrics()
        acc.update(
            *[set(), {}] if form == "multilabel" else [1, {}] if form == "dicts" else [1, 0.5]
        )
        assert loads(dumps(acc)) == acc
    assert refused > 50


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state["bins"][1]["positive"].__setitem__(-1, 9),
        lambda state: state["bins"][1]["keys"].reverse(),
        lambda state: state["bins"][1].update(level=53),
        lambda state: state["support"].__setitem__(0, 1),
        lambda state: state["pairs"].update(true=[1, 1]),
        lambda state: state.update(n=2),
        lambda state: state.update(one_column=True),
    ],
)
def test_counts_that_do_not_add_up_are_refused(damage):
    document = json.loads(dumps(counted([0, 0, 1], [[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]])))
    damage(document["state"])
    with pytest.raises(ValueError, match="inconsistent"):
        loads(json.dumps(document))


def test_a_window_of_dicts_with_ever_new_keys_loads():
    acc = ScoreAccumulator(window=Last(5000))
    for i in range(5000):
        acc.update(i, {i: 0.9, i + 1: 0.1})
    text = dumps(acc)
    assert len(text) < 200 * acc.n
    assert dumps(loads(text)) == text
