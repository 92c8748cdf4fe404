"""`at` gives the decisions that numpy gives on the raw scores, or refuses."""

import pickle
import re
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.calibration import calibration_curve

from streamavg import (
    Fading,
    Grouped,
    Last,
    Monitor,
    ScoreAccumulator,
    Within,
    dumps,
    load,
    loads,
    merge,
)
from streamavg._families.scores.fast_path import running_roc_auc
from tests.library import stored_scores as old
from tests.library.score_cases import (
    SHAPES,
    WEIGHTS,
    binary,
    counted,
    multiclass,
    multilabel,
    samples,
)

SECOND = timedelta(seconds=1)
DECIMALS = [k / 1000 for k in (0, 1, 2, 29, 57, 99, 100, 300, 499, 500, 501, 700, 899, 999, 1000)]


def near_decimals(n, dtype=np.float64, seed=0):
    """Ordinary scores, and many on a threshold of three decimals or a hair's breadth from it."""
    rng, (y, scores) = np.random.default_rng(seed), binary(n, seed=seed)
    on = rng.choice(DECIMALS, n)
    kinds = [
        scores,
        on,
        np.nextafter(on, 2),
        np.nextafter(on, -1),
        on.astype(np.float32),
        on - 1e-9,
    ]
    return y, np.choose(rng.integers(len(kinds), size=n), kinds).astype(dtype)


def assert_decides(state, y, scores, thresholds, w=None):
    w = np.ones(len(y)) if w is None else w
    for threshold in thresholds:
        counts, reached = state.at(threshold), scores >= threshold
        expected = [w[(y == true) & (reached == said)].sum() for said in (1, 0) for true in (1, 0)]
        found = [side[-1] for side in (counts.tp, counts.fp, counts.fn, counts.tn)]
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-9), threshold


def test_the_counts_keep_the_positive_class():
    acc = counted([0, 0, 0, 0, 1, 1], [0.9, 0.2, 0.1, 0.3, 0.1, 0.2], pos_label=0)
    counts = acc.at(0.5)
    for same in (counts, acc.counts().at(0.5), pickle.loads(pickle.dumps(counts)), counts + counts):
        assert same.recall("binary") == same.metrics("recall_binary")["recall_binary"] == 0.25
    assert counts.recall("binary", pos_label=1) == 1
    rows = counted([0, 0, 1], [[0.9, 0.1], [0.2, 0.8], [0.1, 0.9]], pos_label=0)
    assert rows.at().recall("binary") == rows.at(0.5).recall("binary") == 0.5


def test_a_negative_class_that_was_only_assumed_is_not_pooled_with_the_real_one():
    positives, zeros, minus_ones = (ScoreAccumulator() for _ in range(3))
    for acc, truth in ((positives, 1), (zeros, 0), (minus_ones, -1)):
        acc.update_many([truth] * 2, [0.1, 0.9])
    with pytest.raises(ValueError, match="has seen no negative"):
        positives.at(0.5) + minus_ones.at(0.5)
    assert (positives.at(0.5) + zeros.at(0.5)).f1("macro") == 0.5
    for negatives in (zeros, minus_ones):
        monitor = Monitor()
        assert monitor.check(positives.at(0.5)) is None
        assert monitor.check((positives + negatives).at(0.5)) is None


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("max_bins", [2, 64, None])
def test_thresholds_of_three_decimals_are_exact(max_bins, dtype, weights):
    y, scores = near_decimals(3000, dtype)
    w = WEIGHTS[weights](len(y), np.random.default_rng(1))
    assert_decides(loads(dumps(counted(y, scores, w, max_bins=max_bins))), y, scores, DECIMALS, w)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_one_of_them_is(dtype):
    decimals = np.arange(1001) / 1000
    narrow = decimals.astype(np.float32)
    scores = np.concatenate([decimals, np.nextafter(decimals, -1), narrow]).astype(dtype)
    y = np.arange(len(scores)) % 2
    assert_decides(counted(y, scores, max_bins=50), y, scores, decimals.tolist())


@pytest.mark.parametrize("shape", SHAPES)
def test_so_they_are_for_scores_on_any_scale(shape):
    y, scores = binary(1000, shape)
    assert_decides(counted(y, scores, max_bins=20), y, scores, DECIMALS)


def test_a_much_repeated_score_just_under_the_threshold():
    y, scores = binary(200_000)
    scores[::3] = 1 - 0.9
    assert counted(y, scores).at(0.1).recall("binary") == (scores[y == 1] >= 0.1).mean() < 0.7


@pytest.mark.parametrize("exact_at", [None, [0.12345, -1.5]])
@pytest.mark.parametrize("weights", ["none", "fractions"])
def test_any_split_in_any_order_gives_the_same_bytes(weights, exact_at):
    (y, scores), rng = near_decimals(900, np.float32), np.random.default_rng(0)
    w, settings = WEIGHTS[weights](900, rng), {"max_bins": 100, "exact_at": exact_at}
    whole, one_by_one = counted(y, scores, w, **settings), ScoreAccumulator(**settings)
    for i in rng.permutation(900):
        one_by_one.update(y[i], scores[i], 1 if w is None else w[i])
    assert dumps(one_by_one) == dumps(whole)
    for _ in range(5):
        cuts = np.split(rng.permutation(900), np.sort(rng.integers(900, size=5)))
        parts = [counted(y[i], scores[i], None if w is None else w[i], **settings) for i in cuts]
        assert dumps(merge([loads(dumps(part)) for part in parts])) == dumps(whole)


@pytest.mark.parametrize("max_bins", [3, 200, 600])
@pytest.mark.parametrize("form", ["column", "rows", "multilabel"])
def test_small_batches_give_the_same_bytes_whenever_they_are_read(form, max_bins):
    y, scores, settings = samples(form, 2600)
    acc, rng = ScoreAccumulator(max_bins=max_bins, **settings), np.random.default_rng(0)
    for start in range(0, 2600, 20):
        acc.update_many(y[start : start + 19], scores[start : start + 19])
        truth = y[start + 19]
        acc.update(set(np.flatnonzero(truth)) if y.ndim == 2 else truth, scores[start + 19])
        if rng.random() < 0.08:
            whole = counted(y[: start + 20], scores[: start + 20], 1, max_bins=max_bins, **settings)
            if form == "column":
                assert running_roc_auc(acc) == whole.roc_auc("binary")
            assert dumps(acc) == dumps(whole)


def test_windows_groups_units_and_reverts_keep_them_exact():
    y, scores = near_decimals(2000, np.float32)
    within = ScoreAccumulator(max_bins=30, window=Within(2 * SECOND, SECOND))
    for rows in np.split(np.arange(2000), 4):
        within.update_many(y[rows], scores[rows], t=int(rows[0]) // 500)
    assert_decides(within, y[1000:], scores[1000:], DECIMALS)
    last = loads(dumps(counted(y, scores, window=Last(700))))
    assert_decides(last, y[-700:], scores[-700:], DECIMALS)
    faded = loads(dumps(counted(y, scores, max_bins=30, window=Fading(500))))
    assert_decides(faded, y, scores, DECIMALS, 2 ** (np.arange(-1999, 1) / 500))
    groups = Grouped(ScoreAccumulator(max_bins=30))
    groups.update_many(np.arange(2000) % 3, y, scores)
    assert_decides(groups[1], y[1::3], scores[1::3], DECIMALS)
    assert_decides(groups.total(), y, scores, DECIMALS)
    assert_decides(counted(y, scores, max_bins=30, units=True), y, scores, DECIMALS)
    acc = counted(y, scores, max_bins=30)
    for i in range(100):
        acc.revert(y[i], scores[i] if i % 2 else float(scores[i]))
    assert_decides(loads(dumps(acc)), y[100:], scores[100:], DECIMALS)


def test_each_class_of_several_has_exact_thresholds():
    for y, scores in (multiclass(2000, 4), multilabel(2000, 4)):
        marks = y if y.ndim == 2 else np.eye(4, dtype=bool)[y]
        acc, cuts = counted(y, scores, multilabel=y.ndim == 2, max_bins=9), [0.1, 0.333, 0, 0.7]
        counts = acc.at(dict(enumerate(cuts)))
        assert counts.tp.tolist() == ((scores >= cuts) & marks).sum(axis=0).tolist()
        assert counts.tn.tolist() == ((scores < cuts) & ~marks).sum(axis=0).tolist()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", ["ordinary", "spike", "logits", "saturated", "crowded", "huge"])
def test_another_threshold_moves_a_little_or_is_refused_with_exact_ones(shape, dtype):
    y, scores = binary(4000, "logits" if (shape, dtype) == ("huge", np.float32) else shape)
    scores = scores.astype(dtype)
    acc = counted(y, scores, max_bins=200)
    for threshold in [*scores[:20].tolist(), 0.30001, 0.29999, 1e-30, np.inf, -np.inf]:
        try:
            counts = acc.at(threshold)
        except ValueError as error:
            found = re.search(r"thresholds (\S+) and (\S+) are exact", str(error)).groups()
            assert float(found[0]) < threshold < float(found[1])
            assert_decides(acc, y, scores, map(float, found))
            continue
        for side, reached in ((1, counts.tp[-1]), (0, counts.fp[-1])):
            assert (
                0 <= reached - (scores[y == side] >= threshold).sum() <= 0.005 * (y == side).sum()
            )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_way_out_of_that_refusal(dtype):
    y, scores = binary(3000)
    cuts = [0.1234, -0.7, 2.3, -1e-60]
    scores[::2] = np.resize([0.1234, 0.12339, -0.7, -0.70001, 2.3, 2.29999, 0], 1500)
    scores = scores.astype(dtype)
    with pytest.raises(ValueError, match=r"0\.123 and 0\.124.*exact_at=0\.1234"):
        counted(y, scores, max_bins=40).at(0.1234)
    acc = loads(dumps(counted(y, scores, max_bins=40, exact_at=[*cuts, 0.5])))
    assert_decides(acc, y, scores, cuts)
    assert ScoreAccumulator(**acc.settings).settings["exact_at"] == tuple(sorted(cuts))
    assert "exact_at" not in ScoreAccumulator(exact_at=0.25).settings
    with pytest.raises(ValueError, match="same exact_at"):
        acc + counted(y, scores, max_bins=40)
    with pytest.raises(ValueError, match="exact_at must be"):
        ScoreAccumulator(exact_at=[np.nan])


NARROW = np.float32([0.7, 0.1])
NARROW_ROWS = np.float32([[0.3, 0.7], [0.9, 0.1]])
NARROW_BATCHES = {
    "array": NARROW,
    "list": list(NARROW),
    "pandas": pd.Series(NARROW),
    "nullable": pd.Series(NARROW, dtype="Float32"),
    "polars": pl.Series(NARROW),
    "arrow": pa.array(NARROW),
    "rows": NARROW_ROWS,
    "list of rows": list(NARROW_ROWS),
    "frame": pd.DataFrame(NARROW_ROWS),
    "arrow lists": pa.array(NARROW_ROWS.tolist(), pa.list_(pa.float32())),
    "dicts": [dict(enumerate(row)) for row in NARROW_ROWS],
    "arrow maps": pa.array(
        [list(enumerate(row)) for row in NARROW_ROWS.tolist()], pa.map_(pa.int64(), pa.float32())
    ),
}


@pytest.mark.parametrize("name", NARROW_BATCHES)
def test_a_float32_reaches_the_threshold_that_it_was_rounded_from(name):
    assert counted([1, 0], NARROW_BATCHES[name]).at(0.7).recall("binary") == 1


@pytest.mark.parametrize("window", [None, Last(5), Fading(5)])
def test_so_it_does_as_one_sample(window):
    row = NARROW_ROWS[0]
    for score in (row[1], pa.array(row)[1], row, pd.Series(row), dict(enumerate(row)), list(row)):
        acc = ScoreAccumulator(window=window)
        acc.update(1, score)
        assert loads(dumps(acc)).at(0.7).recall("binary") == 1


def test_the_same_value_as_a_float64_does_not():
    assert counted([1, 0], NARROW.astype(float)).at(0.7).recall("binary") == 0
    acc = counted([1, 0], NARROW, window=Last(2))
    acc.update_many([1, 0], NARROW.tolist())
    assert acc.at(0.7).recall("binary") == 0
    mixed = counted([1, 0], NARROW) + counted([1, 1], [0.69999999, 0.7])
    assert mixed.at(0.7).recall("binary") == 2 / 3
    assert counted([0], np.float32([0.5])).top_k_accuracy(1) == 1


@pytest.mark.parametrize("shape", ["ordinary", "saturated", "logits", "spike"])
def test_the_thresholds_of_curves_hold_on_float32_scores(shape):
    y, scores = binary(1500, shape)
    scores = np.where(np.arange(1500) % 4, scores, 0.5).astype(np.float32)
    acc = counted(y, scores, max_bins=60)
    _, recalls, thresholds = (side[1:].tolist() for side in acc.roc_curve())
    assert [(scores[y == 1] >= cut).mean() for cut in thresholds] == pytest.approx(recalls)
    assert_decides(acc, y, scores, thresholds)


@pytest.mark.parametrize("spike", [0.1, 1 - 0.9, 0.3000001, 0.6])
@pytest.mark.parametrize("bins", [5, 10, 20])
def test_calibration_puts_a_repeated_score_on_its_side_of_an_edge(bins, spike):
    y, scores = binary(20_000)
    scores[::3] = spike
    found = counted(y, scores, max_bins=1024).calibration_curve(bins)
    shares, means = calibration_curve(y, scores, n_bins=bins)
    assert found[0] == pytest.approx(shares, abs=1e-12)
    assert found[1] == pytest.approx(means, abs=1e-3)


@pytest.mark.parametrize("suffix", ["json", "pickle"])
@pytest.mark.parametrize("name", old.RECIPES)
def test_shared_bins_of_the_last_release_open_whole_and_stay_honest(name, suffix):
    path, fresh = old.GOLDEN / f"{name}.{suffix}", old.RECIPES[name]()
    stored = load(path) if suffix == "json" else pickle.loads(path.read_bytes())
    stored = loads(dumps(stored))
    if name == "grouped":
        stored, fresh = stored.total(), fresh.total()
    assert stored.metrics() == pytest.approx(fresh.metrics(), rel=1e-12)
    threshold = 0.1 if name != "float32" else 0.101
    with pytest.raises(ValueError, match="share a bin"):
        stored.at(threshold)
    assert fresh.at(threshold).recall("binary") < 0.75


def test_they_stay_honest_in_a_sum():
    stored, fresh, few = load(old.GOLDEN / "column.json"), old.counted(), old.counted([1], [0.1])
    assert pickle.loads((old.GOLDEN / "snapshot.pickle").read_bytes()) == fresh.counts()
    assert dumps(merge([stored, fresh, few])) == dumps(merge([few, fresh, stored]))
    fresh += stored
    fresh.update_many(old.TRUTHS, old.SCORES)
    with pytest.raises(ValueError, match="share a bin"):
        loads(dumps(fresh)).at(0.1)


@pytest.mark.parametrize("seed", range(10))
def test_the_best_threshold_for_a_specificity_or_for_costs(seed):
    y, scores = binary(60, "ties", seed)
    acc, cuts = counted(y, scores), np.append(np.inf, np.unique(scores)[::-1])
    fp, tp = ((scores[y == side] >= cuts[:, None]).sum(axis=1) for side in (0, 1))
    for costs in [(1, 1), (1, 7.5), (50, 1), (0, 1)]:
        assert acc.best_threshold(costs=costs) == cuts[np.argmin(costs[0] * fp - costs[1] * tp)]
    allowed = fp[-1] - fp >= 0.8 * fp[-1]
    assert acc.best_threshold("recall", min_specificity=0.8) == cuts[np.argmax(tp * allowed)]
    assert acc.best_threshold(costs=(0, 1), min_specificity=0.8) == cuts[np.argmax(tp * allowed)]


def test_wrong_goals_for_a_threshold():
    acc = counted([1, 0], [0.2, 0.9])
    assert acc.at(acc.best_threshold(costs=(2, 1))).accuracy() == 0.5
    with pytest.raises(ValueError, match=r"specificity of 0.5: the highest is 0"):
        acc.best_threshold(min_specificity=0.5)
    with pytest.raises(ValueError, match="one of the two"):
        acc.best_threshold("recall", costs=(1, 1))
    with pytest.raises(ValueError, match="metric must be"):
        acc.best_threshold("fpr")
    for costs in (1, (1,), (1, -1), (0, 0), (1, np.nan), ("a", 1), (1, 2, 3), {1, 2}):
        with pytest.raises(ValueError, match="costs must be"):
            acc.best_threshold(costs=costs)
