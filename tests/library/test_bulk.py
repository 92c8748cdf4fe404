"""Large batches take their own ways through the core. Each must give the plain way's state."""

import warnings
from collections import Counter
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from streamavg import Accumulator, Fading, Grouped, Last, Within, dumps, loads
from streamavg._families.labels import bulk
from streamavg._families.labels.bulk import BULK_ROWS
from streamavg._inputs.batch import Batch
from tests.library.reference import WINDOWS, at, batch, one_by_one, refused

LARGE = bulk.BULK_ROWS  # the fewest rows, or cells of a matrix, that are preaggregated
N = LARGE + 808


@pytest.fixture
def loops(monkeypatch):
    """The names of the compiled loops that ran, so that a test can show that it reached one."""
    ran = []
    for name in (
        "count_bits",
        "count_grid",
        "count_margins",
        "weigh_grid",
        "fade_grid",
        "count_indicators",
        "count_lists",
    ):
        loop = getattr(bulk, name)
        monkeypatch.setattr(bulk, name, lambda *a, n=name, f=loop: (ran.append(n), f(*a))[1])
    return ran


def noisy(values, n=N, dtype=np.int64, seed=0):
    random = np.random.default_rng(seed)
    y, other = random.choice(np.asarray(values, dtype), (2, n))
    return y, np.where(random.random(n) < 0.8, y, other)


def singly(y, p, *more, **settings):
    return one_by_one(zip(*(column.tolist() for column in (y, p, *more)), strict=True), **settings)


def assert_same(a, b):
    assert dumps(a) == dumps(b)
    assert a.f1("macro") == b.counts().f1("macro")


SPANS = {
    "one class": [5],
    "two": range(2),
    "ten": range(10),
    "a full grid": range(64),
    "hundreds": range(300),
    "a thousand": range(1000),
    "more classes than rows": range(20_000),
    "negative": range(-5, 6),
    "far from zero": range(10**12, 10**12 + 20),
    "scattered": [-(10**15), -1, 0, 7, 2**31, 2**32, 10**15],
    "the lowest": range(-(2**63), -(2**63) + 3),
    "the highest": range(2**63 - 3, 2**63),
    "both ends": [-(2**63), 2**63 - 1],
}
SETTINGS = {
    "pairs": {},
    "no-pairs": {"confusion": False},
    "ignore": {"ignore": [1, -100]},
    "ignore-no-pairs": {"ignore": [1, -100], "confusion": False},
}
every_setting = pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)


@every_setting
@pytest.mark.parametrize("values", SPANS.values(), ids=SPANS)
def test_spans(values, settings):
    y, p = noisy(values)
    assert_same(batch(y, p, **settings), singly(y, p, **settings))


@every_setting
@pytest.mark.parametrize("classes", [10, 500])
@pytest.mark.parametrize("outlier", [-1, -100, 16, 512, 10**6, 2**32 + 1, -(2**63), 2**63 - 1])
def test_a_few_outliers(classes, outlier, settings, loops):
    y, p = noisy(range(classes))
    y[[1, 2, 4001]] = p[[2, 3, N - 2]] = outlier
    assert_same(batch(y, p, **settings), singly(y, p, **settings))
    assert loops


@pytest.mark.parametrize("confusion", [True, False])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_the_ends_of_each_integer_type(dtype, confusion):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for values in (range(low, low + 100), range(high - 99, high + 1), [low, 1, high]):
        y, p = noisy(values, N, dtype)
        assert_same(batch(y, p, confusion=confusion), singly(y, p, confusion=confusion))


@pytest.mark.parametrize(("a", "b"), [("i1", "u1"), ("u1", "i8"), ("u8", "i4"), ("f4", "i2")])
def test_columns_of_two_types(a, b, loops):
    y, p = noisy(range(100))
    assert_same(batch(y.astype(a), p.astype(b)), singly(y, p))
    assert loops == ["count_margins"]


@pytest.mark.parametrize(
    ("classes", "confusion", "loop"),
    [(10, True, "count_grid"), (500, True, "count_margins"), (500, False, "count_margins")],
)
@pytest.mark.parametrize("n", [LARGE - 1, LARGE, LARGE + 1])
def test_both_sides_of_the_threshold(n, classes, confusion, loop, loops):
    y, p = noisy(range(classes), n)
    assert_same(batch(y, p, confusion=confusion), singly(y, p, confusion=confusion))
    assert loops == [loop] * (n >= LARGE)


@pytest.mark.parametrize("n", [LARGE // 8 - 1, LARGE // 8])
def test_both_sides_of_the_threshold_in_multilabel(n, loops):
    y = np.arange(8 * n).reshape(n, 8) % 2 == np.arange(n)[:, None] % 2
    p = y[:, [0, 1, 2, 3, 5, 4, 7, 6]]
    lists = [[np.flatnonzero(row).tolist() for row in side] for side in (y, p)]
    plain = one_by_one(zip(*(map(set, side) for side in lists), strict=True), multilabel=True)
    assert_same(batch(y, p, multilabel=True), plain)
    assert_same(batch(*map(pa.array, lists), multilabel=True), plain)
    assert loops == ["count_indicators", "count_lists"] * (8 * n >= LARGE)


@pytest.mark.parametrize("n", [1, 63, 64, 2048, LARGE - 1, LARGE, LARGE + 1, 9 * LARGE + 1])
@pytest.mark.parametrize("classes", [3, 256, 1000])
def test_pairs_at_every_size(n, classes):
    y, p = noisy(range(classes), n)
    acc, pairs = batch(y, p), Counter(zip(y.tolist(), p.tolist(), strict=True))
    assert {(a, b): w for a, b, w in acc.confusions(None)} == {
        pair: count for pair, count in pairs.items() if pair[0] != pair[1]
    }
    assert acc.counts().tp.tolist() == [pairs[label, label] for label in acc.classes]
    assert batch(y, p, confusion=False).f1(None) == acc.f1(None)


@every_setting
def test_batches_on_top_of_each_other(settings):
    acc, plain = Accumulator(**settings), Accumulator(**settings)
    for seed, values in enumerate([range(10), range(5, 400), range(-3, 3), range(10)]):
        y, p = noisy(values, seed=seed)
        acc.update_many(y, p)
        plain += singly(y, p, **settings)
        assert_same(acc, plain)


@every_setting
@pytest.mark.parametrize("classes", [4, 700])
def test_text_with_abstentions(classes, settings, loops):
    y, p = noisy([f"c{i}" for i in range(classes)] + [1], dtype=object)
    p[::17] = None
    assert_same(batch(y.tolist(), p.tolist(), **settings), singly(y, p, **settings))
    assert loops == ["count_grid" if classes == 4 else "count_margins"]


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("weighted", [False, True])
@every_setting
def test_windows_and_weights(window, weighted, settings):
    y, p = noisy(range(12))
    random = np.random.default_rng(1)
    w = random.choice([0, 0.1, 1, 3], N) if weighted else np.ones(N)
    t = np.linspace(0, 60, N) + random.normal(0, 4, N)
    acc = batch(y, p, w if weighted else None, **at(window, t), window=window, **settings)
    plain = singly(y, p, w, t, window=window, **settings)
    assert (acc.n, acc.late, acc.abstained) == (plain.n, plain.late, plain.abstained)
    if "Fading" in repr(window):
        assert acc.f1(None) == pytest.approx(plain.f1(None), rel=1e-12)
        assert acc.total_weight == pytest.approx(plain.total_weight, rel=1e-12)
    else:
        assert_same(acc, plain)


@pytest.mark.parametrize("size", [100, N - 1, N, N + 4_000, 5 * N])
def test_batches_into_a_large_last_window(size):
    y, p = noisy(range(30), 4 * N)
    acc = Accumulator(window=Last(size))
    for start in range(0, 4 * N, N):
        acc.update_many(y[start : start + N], p[start : start + N])
    assert_same(acc, singly(y[-size:], p[-size:], window=Last(size)))


@every_setting
@pytest.mark.parametrize("keys", [[3], range(2), range(-40, 40), [0, 10**14], ["x", "y", "z"]])
def test_groups(keys, settings):
    y, p = noisy(range(8), 4 * N)
    column = np.random.default_rng(2).choice(list(keys), 4 * N)
    grouped = Grouped(Accumulator(**settings))
    grouped.update_many(column, y, p)
    assert dict(grouped) == {
        key: singly(y[column == key], p[column == key], **settings).counts() for key in keys
    }


@pytest.mark.parametrize("confusion", [True, False])
@pytest.mark.parametrize("classes", [10, 500])
def test_a_refusal_names_the_row_and_counts_nothing(classes, confusion):
    y, p = noisy(range(classes))
    acc = batch(y, p, classes=range(classes), confusion=confusion)
    p[N - 1] = classes
    with refused(acc, f"row {N - 1}: {classes} is not one of the declared"):
        acc.update_many(y, p)
    acc = batch(["3"], ["3"], confusion=confusion)
    with refused(acc, "'3' and the number 3"):
        acc.update_many(y, p)
    acc = Accumulator(max_classes=classes, confusion=confusion)
    with refused(acc, "max_classes"):
        acc.update_many(y, p)


@pytest.mark.parametrize("settings", [{}, {"ignore": 1}, {"window": Last(40)}], ids=str)
@pytest.mark.parametrize(
    ("n", "width", "density"), [(5_000, 3, 0.5), (600, 70, 0.05), (40, 600, 0.6), (31, 300, 0.3)]
)
def test_indicator_matrices(n, width, density, settings):
    random = np.random.default_rng(3)
    y = random.random((n, width)) < density
    p = y ^ (random.random((n, width)) < density / 3)
    settings = settings | {"multilabel": True, "classes": range(width)}
    sets = [[set(np.flatnonzero(row).tolist()) for row in side] for side in (y, p)]
    plain = one_by_one(zip(*sets, strict=True), **settings)
    for form in (np.asarray, np.asfortranarray, np.int64, np.float32, sparse.csr_array):
        assert_same(batch(form(y), form(p), **settings), plain)
    assert_same(batch(y, sets[1], **settings), plain)


@pytest.mark.parametrize("last", [[], [-1], [10**9], [2, 2]], ids=str)
def test_lists_of_integers(last):
    random = np.random.default_rng(4)
    y, p = ([random.permutation(9)[: i % k].tolist() for i in range(4_000)] for k in (5, 7))
    p[-1] = last
    columns = [pa.array(side, pa.list_(pa.int64())) for side in (y, p)]
    acc = Accumulator(multilabel=True)
    if last == [2, 2]:
        with refused(acc, "row 3999: the label 2 is repeated"):
            acc.update_many(*columns)
    else:
        acc.update_many(*columns)
        assert_same(acc, one_by_one(zip(map(set, y), map(set, p), strict=True), multilabel=True))


@pytest.mark.parametrize("confusion", [True, False])
@pytest.mark.parametrize("make", [list, lambda nones: pa.array(nones, pa.int64())])
def test_a_column_that_is_all_missing(make, confusion):
    labels, missing = np.arange(N) % 100, make([None] * N)
    acc = batch(labels, missing, confusion=confusion)
    assert (acc.abstained, acc.classes) == (N, list(range(100)))
    with refused(acc, "row 0: the true label is missing"):
        acc.update_many(missing, labels)


@every_setting
@pytest.mark.parametrize("n", [LARGE - 1, LARGE])
@pytest.mark.parametrize(("classes", "heaviest"), [(32, 3), (33, 3), (4, 2.0**21), (4, 2.0**50)])
def test_weights_on_both_sides_of_the_thresholds(classes, heaviest, n, settings, loops):
    y, p = noisy(range(classes), n)
    w = np.random.default_rng(5).choice([0, 1e-4, 0.7, 1, heaviest], n)
    assert_same(batch(y, p, w, **settings), singly(y, p, w, **settings))
    assert loops == ["weigh_grid"] * (n >= LARGE)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("order", ["sorted", "jittered", "shuffled", "untimed"])
@pytest.mark.parametrize("half_lives", [0.01, 30, 2_000, 10**5])
def test_fading_at_every_speed(half_lives, order, weighted, loops):
    y, p = noisy(range(5))
    random = np.random.default_rng(6)
    y[: N // 2][y[: N // 2] == 3] = 5  # a class that stops coming
    w = random.choice([0, 0.1, 1], N) if weighted else np.ones(N)
    t = 1e9 + np.linspace(0, 100, N) + (order == "jittered") * random.random(N) / half_lives
    t = random.permutation(t) if order == "shuffled" else t
    span = N / half_lives if order == "untimed" else timedelta(seconds=100 / half_lives)
    with warnings.catch_warnings(action="ignore"):  # about rows that are too old to count
        acc, plain = Accumulator(window=Fading(span)), singly(y, p, w, t, window=Fading(span))
        acc.update_many(y, p, w if weighted else None, **at(Fading(span), t))
    assert "fade_grid" in loops
    assert (acc.n, acc.now, acc.classes) == (plain.n, plain.now, plain.classes)
    assert acc.f1(None) == pytest.approx(plain.f1(None), rel=1e-12)
    assert acc.total_weight == pytest.approx(plain.total_weight, rel=1e-12)
    assert loads(dumps(acc)).f1("macro") == acc.f1("macro")


@pytest.mark.parametrize(
    ("sample", "has_grid"),
    [
        ((1, 2, 2**31), True),
        ((1, 2, 2**32), False),
        ((1, 2, 0.5), False),
        ((1, None, 1), True),
        ((300, 1, 1), True),
    ],
)
def test_pairs_leave_the_grid_when_it_cannot_hold_them(sample, has_grid):
    y, p = noisy(range(300), 100_000)
    acc, other = batch(y, p), batch(y[::-1] + 1, p[::-1] + 1)
    assert acc._store.grid() is not None
    wanted = Counter(zip(y.tolist(), p.tolist(), strict=True))
    acc.update(*sample)
    wanted[sample[:2]] += sample[2]
    assert (acc._store.grid() is not None) == has_grid
    acc += other
    wanted.update(zip((y + 1).tolist(), (p + 1).tolist(), strict=True))
    acc.revert(int(y[0]), int(p[0]))
    wanted[y[0], p[0]] -= 1
    rebuild, arguments = acc._reduce_quickly()
    for twin in (acc, loads(dumps(acc)), rebuild(*arguments)):
        found = {(a, b): w for a, b, w in twin.confusions(None) if b is not None}
        assert found == {(a, b): w for (a, b), w in wanted.items() if b not in (a, None) and w}


def test_few_pairs_of_many_classes_get_no_grid():
    assert batch(*noisy(range(1000), N))._store.grid() is None
    assert batch(*noisy(range(2100), 2 * 10**6))._store.grid() is None


@pytest.mark.parametrize("n", [30, 240, 3 * N])
def test_rows_in_order_of_time_are_cut_into_buckets(n, monkeypatch):
    cuts, section = [], Batch.section
    monkeypatch.setattr(Batch, "section", lambda *a: cuts.append(1) or section(*a))
    y, p = noisy(range(4), n)
    t = np.sort(np.random.default_rng(7).choice([-3, -1e-6, 0, 0.7, 0.1 + 0.6, 1, 2.45], n))
    window, w = Within(timedelta(seconds=7)), np.arange(n) / 8
    assert_same(batch(y, p, w, t=t, window=window), singly(y, p, w, t, window=window))
    assert bool(cuts) == (n >= 240)  # fewer rows than buckets are sorted instead


@pytest.mark.parametrize("n", [LARGE, 64 * 255 + 1, 40_000])
def test_bools_and_masks(n, loops):
    y, p = noisy([0, 1, 1, 1], n, np.uint8)
    for sides in ((y, p), (y.view(bool), p.view(bool)), (np.ones(n, bool), p)):
        assert_same(batch(*sides), singly(*sides))
    assert loops == ["count_bits"] * 3
    y[5] = 255
    assert_same(batch(y, p, ignore=255), singly(y, p, ignore=255))


@pytest.mark.parametrize("classes", [10, 300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_weights_are_rounded_as_one_at_a_time(classes, dtype, loops):
    y, p = noisy(range(classes), dtype=np.int16)
    w = (2 ** np.random.default_rng(0).uniform(-70, 12, N)).astype(dtype)
    w[:6] = 1, 0, 2.0**-65, 3 * 2.0**-65, 2.0**-29 + 2.0**-65, 3 * 2.0**-29
    assert_same(batch(y, p, w), singly(y, p, w))
    assert loops == ["weigh_grid"]
    for odd in (2.0**22, 2.0**40, -0.0):
        w[-1] = odd
        assert_same(batch(y, p, w), singly(y, p, w))
    acc = Accumulator()
    for bad in (np.nan, np.inf, -1e-30):
        w[-1] = bad
        with refused(acc, f"row {N - 1}: the weight is"):
            acc.update_many(y, p, w)
    with refused(acc, "w has"):
        acc.update_many(y, p, w[1:])


def test_large_weights_in_a_large_batch_stay_exact():
    rng, n = np.random.default_rng(0), 2 * BULK_ROWS
    y_true, y_pred = rng.integers(3, size=(2, n))
    w = np.ones(n, np.int64)
    w[5] = 2**61  # n such weights would not fit in one word
    whole, parts = Accumulator(), Accumulator()
    whole.update_many(y_true, y_pred, w)
    for start in range(0, n, BULK_ROWS // 4):
        parts.update_many(*(x[start : start + BULK_ROWS // 4] for x in (y_true, y_pred, w)))
    assert whole == parts


@pytest.mark.parametrize("side", [0, 1])
def test_a_label_twice_in_one_of_many_lists_is_refused(side):
    rows = [[[2, 5]] * BULK_ROWS, [[5, 7]] * BULK_ROWS]
    rows[side] = [*rows[side][1:], [5, *rows[side][0]]]
    acc = Accumulator(multilabel=True)
    with pytest.raises(ValueError, match=f"row {BULK_ROWS - 1}: the label 5 is repeated"):
        acc.update_many(*map(pa.array, rows))
    assert acc.n == 0
