"""Groups as cells of one table, held against a plain accumulator for each group."""

import json
import math
import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from streamavg import (
    Accumulator,
    Fading,
    Grouped,
    Last,
    ScoreAccumulator,
    Within,
    dumps,
    load,
    loads,
    merge,
)
from streamavg._families.labels import cells
from streamavg._state.names import NAMES
from tests.library import stored_groups
from tests.library.reference import SECOND, WINDOWS, at, batch, one_by_one, refused
from tests.library.strategies import streams

KINDS = {
    "pairs": {},
    "no-pairs": {"confusion": False},
    "multilabel": {"multilabel": True},
    "ignore": {"ignore": [1, "a"]},
    "background": {"background": [0, "b"]},
}
BY = ["country", "device"]
COLUMNS = {"device": ["ios", "web", "web", "ios"], "country": ["fr", "fr", "de", "fr"]}
Y, P = [1, 1, 0, 0], [1, 0, 0, 1]


def fed(state, *args, **options):
    state.update_many(*args, **options)
    return state


def same(a, b):
    return a == b or (math.isnan(a) and math.isnan(b))


@pytest.mark.parametrize("window", ["plain", "within"])
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25)
@given(st.data(), st.randoms(use_true_random=True))
def test_each_group_is_what_one_accumulator_counts(kind, window, data, random):
    options, window = KINDS[kind] | {"window": WINDOWS[window]}, WINDOWS[window]
    rows = [(random.choice("xyz"), *s) for s in data.draw(streams(kind == "multilabel"))]
    template, cut = Accumulator(**options), random.randint(0, len(rows))
    singly, parts = Grouped(template), []
    for row in rows:
        singly.update(*row[:4], **at(window, row[4]))
    for part in (rows[cut:], rows[:cut]):
        columns = list(map(list, zip(*part, strict=True))) or [[]] * 5
        parts.append(fed(Grouped(template), *columns[:4], **at(window, columns[4])))
    restored = loads(dumps(merge(parts)))
    assert dumps(restored) == dumps(singly)
    for key in "xyz":
        own = one_by_one([row[1:] for row in rows if row[0] == key], **options)
        if window and rows:
            own.advance(max(row[4] for row in rows))
        assert (key in restored) == bool(own.n)
        if own.n:
            assert restored[key] == singly[key] == own.counts()
            assert repr(restored[key].classes) == repr(singly[key].classes)
    for fill in (0.0, 1.0, math.nan):
        for row in singly.rows(zero_division=fill):
            wanted = singly[row.pop("group")].metrics(list(row), zero_division=fill)
            assert all(map(same, row.values(), wanted.values()))


@pytest.mark.parametrize("kind", KINDS)
def test_every_name_reads_as_in_the_groups_snapshot(kind):
    random = np.random.default_rng(0)
    keys, y, p = random.integers(4, size=(3, 60))
    sides = random.random((2, 60, 4)) < 0.3 if kind == "multilabel" else (y, p)
    groups = fed(Grouped(Accumulator(**KINDS[kind])), keys, *sides, random.random(60))
    read = 0
    for name in NAMES:
        try:
            wanted = [counts.metrics(name, pos_label=2)[name] for counts in groups.values()]
        except ValueError:
            with pytest.raises(ValueError, match=r"needs|multilabel"):
                groups.rows(name, pos_label=2)
            continue
        assert [row[name] for row in groups.rows(name, pos_label=2, zero_division=0)] == wanted
        read += 1
    assert read > 35


@pytest.mark.parametrize("groups", [3, 700, 15_000])
@pytest.mark.parametrize("form", [np.int64, np.int8, str])
def test_a_large_batch(groups, form, monkeypatch):
    keys, y, p = np.random.default_rng(groups).integers([[groups], [4], [4]], size=(3, 20_000))
    y[-2] = 5  # which a sample of the rows does not show
    y, p, condensed = y.astype(form), p.astype(form), []
    count = cells.count_triples
    monkeypatch.setattr(cells, "count_triples", lambda *a: condensed.append(1) or count(*a))
    whole = fed(Grouped(), keys, y, p)
    assert bool(condensed) == (groups < 1000)
    parts = (np.split(column, 4) for column in (keys, y, p))
    assert dumps(whole) == dumps(merge(fed(Grouped(), *part) for part in zip(*parts, strict=True)))
    for row in whole.rows("f1_macro")[:: groups // 3]:
        own = keys == row["group"]
        assert row["f1_macro"] == pytest.approx(f1_score(y[own], p[own], average="macro"))


def test_the_usual_update_takes_no_python_frame(monkeypatch):
    groups = Grouped()
    groups.update("a", 1, 1)
    monkeypatch.setattr(Grouped, "_update_group", None)
    groups.update("a", 1, 0)
    groups.update("b", 1, 1)
    assert groups == fed(Grouped(), ["a", "a", "b"], [1, 1, 1], [1, 0, 1])


@pytest.mark.parametrize("window", [None, Within(10 * SECOND)])
def test_at_max_groups_no_call_visits_every_group(window, monkeypatch):
    when, keys = at(window, 0), np.arange(500)
    groups = fed(Grouped(Accumulator(window=window), max_groups=500), keys, keys, keys, **when)
    visited, sizes = [], cells.LabelCells.sizes
    monkeypatch.setattr(cells.LabelCells, "sizes", lambda *a: visited.extend(a[1]) or sizes(*a))
    with pytest.raises(ValueError, match="max_groups"):
        groups.update_many([-1], [1], [1], **when)
    for key in range(100):
        with pytest.raises(ValueError, match="max_groups"):
            groups.update(500 + key, 1, 1, **when)
        groups.update_many([key, key + 1], [1, 1], [1, 1], **when)
        assert len(groups) == 500
    assert 500 <= len(visited) < 2_500


def test_a_late_row_does_not_make_max_classes_a_limit_on_all_groups_together():
    groups = Grouped(Accumulator(window=Within(10 * SECOND), max_classes=2))
    groups.update_many(list("aabbc"), range(5), range(5), t=[50, 50, 50, 50, 0])
    assert (groups["a"].classes, groups["b"].classes, groups.late) == ([0, 1], [2, 3], 1)


@pytest.mark.parametrize("window", WINDOWS.values(), ids=list(WINDOWS))
def test_a_total_with_more_classes_than_a_group_may_have_can_be_pickled(window):
    groups = Grouped(Accumulator(window=window, max_classes=2))
    groups.update_many(list("aabb"), range(4), range(4), **at(window, 0))
    assert pickle.loads(pickle.dumps(groups.total())).classes == [0, 1, 2, 3]


def test_keys_and_labels_that_were_refused_or_have_expired_are_forgotten():
    groups = Grouped(Accumulator(window=Within(10 * SECOND), ignore=-1))
    for i in range(3_000):
        groups.update(f"key {i}", i, i, t=i)
        groups.update(f"ignored {i}", -1, i, t=i)
    table = groups._state._table
    assert len(groups) == 10
    assert max(table.size, len(table.keys.listed), len(table.cells.labels())) < 100


@pytest.mark.parametrize(
    "keys",
    [COLUMNS, pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS).to_struct(), pa.table(COLUMNS)],
    ids=type,
)
def test_the_parts_of_a_key_by_name(keys):
    groups = fed(Grouped(by=BY), keys, Y, P)
    assert groups.rows("n") == [
        {"group": ("de", "web"), "n": 1, "country": "de", "device": "web"},
        {"group": ("fr", "ios"), "n": 2, "country": "fr", "device": "ios"},
        {"group": ("fr", "web"), "n": 1, "country": "fr", "device": "web"},
    ]
    groups.update({"device": "web", "country": "de"}, 1, 1)
    assert groups["de", "web"].n == 2
    for twin in (loads(dumps(groups)), groups.copy(), Grouped() + groups):
        assert twin.settings["by"] == BY
    with refused(groups, "2 parts"):
        groups.update("fr", 1, 1)
    with refused(groups, "same by"):
        groups += Grouped(by=BY[::-1])
    with refused(groups, "2 parts"):
        groups += fed(Grouped(), "fr", [1], [1])


def test_a_part_that_is_named_like_a_column():
    rows = fed(Grouped(by=["n", "group"]), [("a", "b")], [1], [1]).rows("n")
    assert rows == [{"group": ("a", "b"), "n": 1, "n (key)": "a", "group (key)": "b"}]


@pytest.mark.parametrize("template", [Accumulator, ScoreAccumulator])
@pytest.mark.parametrize("window", [None, Within(9 * SECOND, SECOND), Fading(SECOND)], ids=str)
def test_regroup_is_counting_by_the_coarser_key(template, window):
    def counted(by, keys, rows=slice(None)):
        state = Grouped(template(window=window), by=by)
        fed(state, keys, Y[rows], P[rows], **at(window, [0, 1, 2, 3][rows]))
        if window:
            state.advance(3)
        return state

    groups = counted(BY, COLUMNS)
    for by in ("country", ["device"], BY[::-1]):
        found, wanted = groups.regroup(by), counted(by, COLUMNS)
        assert found.rows("n") == wanted.rows("n")
        assert found.mean("accuracy") == pytest.approx(wanted.mean("accuracy"))
        assert isinstance(window, Fading) or dumps(found) == dumps(wanted)
    only = groups.regroup(lambda key: "one" if key == ("de", "web") else None)
    assert only.rows("n") == counted(None, "one", slice(2, 3)).rows("n")


def test_what_regroup_refuses():
    groups = fed(Grouped(by=BY), COLUMNS, Y, P)
    with pytest.raises(ValueError, match="no part called 'city'"):
        groups.regroup("city")
    with pytest.raises(ValueError, match="two groups"):
        groups.regroup(lambda key: 1 if key[0] == "fr" else "1")
    with pytest.raises(ValueError, match="cannot merge"):
        Grouped(Accumulator(window=Last(3))).regroup(str)


def test_the_mean_over_groups_that_have_a_value():
    random = np.random.default_rng(0)
    users, y, scores = (
        random.integers(30, size=120),
        random.integers(2, size=120),
        random.random(120),
    )
    groups = fed(Grouped(ScoreAccumulator()), users, y, scores)
    rows = [users == user for user in groups if len(set(y[users == user])) == 2]
    values = [roc_auc_score(y[own], scores[own]) for own in rows]
    assert len(rows) < len(groups)
    assert groups.mean("roc_auc_binary") == pytest.approx(np.mean(values))
    by_samples = np.average(values, weights=list(map(sum, rows)))
    assert groups.mean("roc_auc_binary", weights="samples") == pytest.approx(by_samples)
    assert math.isnan(Grouped().mean("accuracy"))


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_a_group_with_no_positives_has_no_recall(window):
    groups = Grouped(Accumulator(window=window))
    fed(groups, ["a", "b"], [0, 1], [0, 1], **at(window, 0))
    assert str([row["recall_binary"] for row in groups.rows("recall_binary")]) == "[nan, 1.0]"
    assert groups.rows("recall_binary", zero_division=0)[0]["recall_binary"] == 0
    with pytest.raises(ValueError, match="none of the classes"):
        groups.rows("recall_binary", pos_label=7)


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_a_group_whose_weights_all_round_away(window):
    groups = fed(Grouped(Accumulator(window=window)), "a", [1], [1], **at(window, 0))
    with refused(groups, "multiply every weight"):
        groups.update_many(["a", "b", "c"], Y[:3], P[:3], [1, 1e-25, 1], **at(window, 0))
    with refused(groups, "multiply every weight"):
        groups.update("b", 1, 1, 1e-25, **at(window, 0))
    groups.update_many(["a", "b", "b"], Y[:3], P[:3], [1e-25, 1e-25, 1], **at(window, 0))
    assert groups.total().n == 4


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(("step", "weekday"), [(timedelta(days=1), 0), (timedelta(weeks=1), 3)])
def test_weeks_start_on_monday_where_the_step_allows(grouped, step, weekday):
    state = Accumulator(window=Within(timedelta(weeks=9), step))
    state = Grouped(state) if grouped else state
    fed(state, *["k"][:grouped], [1] * 20, [1] * 20, t=np.arange(20) * 86_400)
    periods = state.periods(every=timedelta(weeks=1))
    assert {start.weekday() for start in periods} == {weekday}
    assert [counts.n for counts in periods.values()] == ([7, 7, 6] if weekday else [4, 7, 7, 2])


@pytest.mark.parametrize("name", stored_groups.RECIPES)
def test_what_the_second_release_stored_opens_whole(name):
    path = stored_groups.GOLDEN / f"{name}.json"
    wanted = json.loads((stored_groups.GOLDEN / "answers.txt").read_text())[name]
    now = wanted.pop("now")
    for state in (load(path), pickle.loads(path.with_suffix(".pickle").read_bytes())):
        for twin in (state, loads(dumps(state)), state.copy()):
            found = stored_groups.answers(twin)
            assert found.pop("now") == now
            assert found == pytest.approx(wanted, rel=1e-12, nan_ok=True)


def test_the_second_releases_windows_and_reports_open():
    minute = stored_groups.MINUTE
    found = pickle.loads((stored_groups.GOLDEN / "results.pickle").read_bytes())
    assert found["windows"][:3] == [Within(minute), Within(minute, max_ahead=minute), Fading(3)]
    assert found["windows"][3:] == [Fading(minute, max_ahead=None), Last(2)]
    assert list(map(str, found["reports"])) == found["printed"]


def test_a_stored_clock_in_the_future_goes_on_and_any_other_is_guarded():
    future = load(stored_groups.GOLDEN / "future-within.json")
    future.update(1, 1, t=stored_groups.FUTURE + 60)
    past = loads(dumps(batch([1], [1], t=0, window=Within(SECOND))).replace(":3,", ":2,", 1))
    with refused(past, "ahead of this machine"):
        past.update(1, 1, t=stored_groups.FUTURE)


@pytest.mark.parametrize("kind", [Accumulator, ScoreAccumulator])
def test_a_background_that_could_never_match_is_refused(kind):
    with pytest.raises(ValueError, match="none of the classes"):
        kind(["no", "yes"], background="No")
    with pytest.raises(ValueError, match="background alone"):
        kind(ignore="no", background="no")
    state = kind(background="no")
    with refused(state, "another type than the background"):
        state.update_many([0, 1], [0, 1] if kind is Accumulator else np.eye(2))
