import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics

from streamavg import Accumulator, Counts, Fading, Last, ScoreAccumulator

READS = [(m, a) for m in ("precision", "recall", "f1") for a in ("macro", "micro")]
# Rows are true, and the last column counts abstentions.
CELLS = np.array([[9000, 700, 300, 500], [900, 4000, 100, 0], [600, 50, 1000, 350]])


def counted(y_true, y_pred, w=None, flatten=False, **settings):
    acc = Accumulator(**settings)
    acc.update_many(y_true, y_pred, w, flatten=flatten)
    return acc


def of_cells(cells, **settings):
    """An accumulator of the samples in `cells`, whose extra column is an ignored label."""
    true, predicted = (np.repeat(index.ravel(), cells.ravel()) for index in np.indices(cells.shape))
    return counted(true, predicted, ignore=len(cells), **settings)


def metric_of(cells, metric, average):
    """The metric of one table of cells, or of each of a stack."""
    hits = np.diagonal(cells, axis1=-2, axis2=-1)
    true, predicted = cells.sum(axis=-1), cells.sum(axis=-2)[..., : hits.shape[-1]]
    whole = {"precision": predicted, "recall": true, "f1": (true + predicted) / 2}[metric]
    return (hits / whole).mean(-1) if average == "macro" else hits.sum(-1) / whole.sum(-1)


def width(interval):
    return interval.high - interval.low


def test_the_worked_example():
    columns_true = [
        [5022, 577, 188, 19, 395],
        [407, 2468, 989, 4, 965],
        [130, 630, 27254, 1021, 763],
        [13, 0, 1236, 6399, 5],
        [103, 258, 609, 0, 9611],
    ]
    counts = Counts.from_matrix(np.transpose(columns_true))
    result = counts.interval("f1", "macro")
    assert (result.value, result.low, result.high) == pytest.approx(
        (0.805029, 0.801152, 0.808907), abs=5e-7
    )
    assert result.reliable is True
    assert repr(result) == "0.8050 [0.8012, 0.8089]"
    assert counts.interval("f1", "micro").value == pytest.approx(0.859276, abs=5e-7)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize(("hits", "n"), [(0, 5), (5, 5), (7, 20), (950, 1000)])
@pytest.mark.parametrize("metric", ["precision", "recall", "f1"])
def test_micro_is_wilsons_interval(metric, hits, n, level):
    result = Counts.from_matrix([[hits, n - hits], [0, 0]]).interval(metric, "micro", level=level)
    expected = stats.binomtest(hits, n).proportion_ci(level, "wilson")
    assert (result.low, result.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("read", READS)
def test_the_width_is_the_delta_methods_by_numeric_gradient(read):
    steps = 1e-3 * np.eye(CELLS.size).reshape(-1, *CELLS.shape)
    gradient = (metric_of(CELLS + steps, *read) - metric_of(CELLS - steps, *read)) / 2e-3
    error = math.sqrt(CELLS.ravel() @ gradient**2)
    result = of_cells(CELLS).interval(*read)
    assert result.value == pytest.approx(metric_of(CELLS, *read))
    assert width(result) == pytest.approx(2 * stats.norm.ppf(0.975) * error, rel=2e-4)


def test_without_pairs_macro_f1_is_a_little_wider_and_the_rest_the_same():
    full, lean = of_cells(CELLS), of_cells(CELLS, confusion=False)
    assert [r for r in READS if lean.interval(*r) != full.interval(*r)] == [("f1", "macro")]
    assert 1 < width(lean.interval("f1", "macro")) / width(full.interval("f1", "macro")) < 1.25


@pytest.mark.parametrize("read", READS)
def test_the_width_on_20news_is_a_bootstraps(data, read):
    pairs = np.loadtxt(data / "20news.csv", str, delimiter=",", skiprows=1)
    acc = counted(pairs[:, 0], pairs[:, 1])
    draws = np.random.default_rng(0).multinomial(
        acc.n, acc.confusion_matrix().ravel() / acc.n, 2000
    )
    low, high = np.quantile(metric_of(draws.reshape(-1, 20, 20), *read), [0.025, 0.975])
    assert acc.interval(*read).reliable
    assert width(acc.interval(*read)) == pytest.approx(high - low, rel=0.1)


def test_many_small_classes_are_covered_in_spite_of_the_bias_of_f1():
    rng, held = np.random.default_rng(0), []
    for _ in range(1000):
        y_true, guesses = rng.integers(500, size=(2, 15_000))
        acc = counted(y_true, np.where(rng.random(15_000) < 0.7, y_true, guesses))
        result = acc.interval("f1", "macro")
        if result.reliable:
            held.append(result.low <= 0.7 + 0.3 / 500 <= result.high)
    assert len(held) > 800
    assert 0.93 <= np.mean(held) <= 0.97


@pytest.mark.parametrize(
    ("matrix", "macro", "micro"),
    [
        ([[400, 100], [100, 400]], True, True),
        ([[500, 0], [0, 500]], True, True),  # errors do not count
        ([[0, 500], [500, 0]], True, True),
        ([[8, 2], [4, 16]], True, True),  # 10 in the smallest class, and 30 in all
        ([[8, 2], [4, 15]], True, False),
        ([[400, 100, 0], [100, 400, 0], [2, 2, 5]], False, True),  # a class of 9
        ([[400, 90, 10], [90, 400, 10], [0, 0, 0]], False, True),  # one that is only predicted
    ],
)
def test_reliable(matrix, macro, micro):
    counts = Counts.from_matrix(matrix)
    for metric, average in READS:
        assert counts.interval(metric, average).reliable is (macro if average == "macro" else micro)


@pytest.mark.parametrize("read", READS)
def test_no_error_yet_is_no_certainty(read):
    result = Counts.from_matrix([[10, 0], [0, 10]]).interval(*read)
    assert result.low == pytest.approx(stats.binomtest(20, 20).proportion_ci(method="wilson").low)


@pytest.mark.parametrize(
    ("name", "hits", "trials"),
    [
        ("accuracy", 14_000, 17_500),
        ("recall_binary", 1000, 2000),  # abstentions are misses
        ("precision_binary", 1000, 1400),
    ],
)
def test_a_plain_proportion_gets_wilsons_interval(name, hits, trials):
    result = of_cells(CELLS).interval(name, pos_label=2, level=0.9)
    expected = stats.binomtest(hits, trials).proportion_ci(0.9, "wilson")
    assert (result.value, result.low, result.high) == pytest.approx((hits / trials, *expected))


def test_one_classs_f1_has_a_bootstraps_interval():
    draws = np.random.default_rng(0).multinomial(CELLS.sum(), CELLS.ravel() / CELLS.sum(), 20_000)
    cells = draws.reshape(-1, *CELLS.shape)
    f1 = 2 * cells[:, 2, 2] / (cells[:, 2].sum(axis=1) + cells[:, :, 2].sum(axis=1))
    result = of_cells(CELLS).interval("f1", "binary", pos_label=2)
    assert (result.low, result.high) == pytest.approx(np.quantile(f1, [0.025, 0.975]), abs=1e-3)


@pytest.mark.parametrize("read", [*READS, ("f1", "binary")])
def test_a_whole_name_is_the_metric_and_its_average(read):
    acc = of_cells(CELLS)
    assert acc.interval("_".join(read)) == acc.interval(*read)


@pytest.mark.parametrize(
    ("matrix", "reliable"),
    [
        ([[99, 10], [10, 20]], ["precision", "recall", "f1"]),
        ([[99, 9], [10, 20]], ["recall", "f1"]),
        ([[99, 10], [9, 20]], ["precision"]),
    ],
)
def test_one_class_needs_thirty_samples_or_predictions(matrix, reliable):
    counts = Counts.from_matrix(matrix)
    results = {name: counts.interval(name, "binary") for name in ("precision", "recall", "f1")}
    assert [name for name, result in results.items() if result.reliable] == reliable
    assert all(("not reliable" in repr(r)) is not r.reliable for r in results.values())


def test_a_class_with_no_samples_could_have_any_recall():
    acc = counted(["a", "b"], ["a", "b"], classes=["a", "b", "c"])
    result = acc.interval("recall_binary", pos_label="c")
    assert (result.low, result.high, result.reliable) == (0, 1, False)
    with pytest.raises(ValueError, match="pos_label=1 is none of the classes"):
        acc.interval("recall_binary")


def test_multilabel_has_intervals_for_accuracy_and_for_one_label():
    acc = counted([{0, 1}] * 40, [{0, 1}] * 10 + [{1}] * 20 + [{0}] * 10, multilabel=True)
    for name, hits in (("accuracy", 10), ("recall_binary", 30)):
        expected = stats.binomtest(hits, 40).proportion_ci(method="wilson")
        assert (acc.interval(name).low, acc.interval(name).high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("matrix", "ends"),
    [
        ([[500, 4], [4, 500]], (0.984418, 0.997541)),
        ([[400, 100, 0], [100, 400, 0], [0, 0, 12]], (0.787715, 0.919265)),
    ],
)
def test_few_errors_still_widen_a_reliable_macro_interval(matrix, ends):
    """The ends are the first release's."""
    result = Counts.from_matrix(matrix).interval("f1", "macro")
    assert result.reliable
    assert (result.low, result.high) == pytest.approx(ends, abs=1e-6)


@given(
    st.lists(st.tuples(st.integers(0, 4), st.none() | st.integers(0, 4)), min_size=1, max_size=60),
    st.sampled_from(READS),
)
def test_ends_are_in_order_whatever_the_order_of_the_stream(samples, read):
    acc, backward = (counted(*zip(*s, strict=True)) for s in (samples, samples[::-1]))
    inner, outer = acc.interval(*read, level=0.5), acc.interval(*read)
    assert 0 <= outer.low <= inner.low <= outer.value <= inner.high <= outer.high <= 1
    assert outer.value == getattr(acc, read[0])(read[1])
    assert outer == backward.interval(*read)
    assert {type(outer.low), type(outer.high)} == {float}


@pytest.mark.parametrize("read", [*READS, ("accuracy",), ("f1_binary",)])
def test_an_empty_stream_could_be_anything(read):
    result = Accumulator().interval(*read)
    assert (result.value, result.low, result.high, result.reliable) == (0, 0, 1, False)


def test_a_window_counts_only_what_it_holds():
    acc = counted([0, 0, 1, 1], [1, 0, 1, 0], [0.5, 1, 1, 1], window=Last(3))
    assert acc.interval("f1", "macro") == counted([0, 1, 1], [0, 1, 0]).interval("f1", "macro")


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        (counted([0, 1], [0, 1], [1, 2]), "unweighted.*units=True"),
        (counted([[0, 1]], [[0, 1]], flatten=True), "flattened.*units=True"),
        (Counts.from_matrix([[0.5, 1], [1, 1]]), "unweighted"),
        (counted([0, 1], [0, 1], window=Fading(10)), "faded"),
        (counted([{0}], [{0}], multilabel=True), "multilabel.*units=True"),
        (Counts(["a"], [1], [1], [1], [1]), "from_matrix"),
    ],
)
def test_counts_that_the_method_does_not_fit_are_refused(state, reason):
    with pytest.raises(ValueError, match=reason):
        state.interval("f1", "macro")


@pytest.mark.parametrize(
    ("metric", "average", "level", "reason"),
    [
        ("f1", None, 0.95, "needs an average"),
        ("accuracy", "macro", 0.95, "accuracy has no average"),
        ("roc_auc_macro", None, 0.95, "needs scores"),
        ("n", None, 0.95, "is a count"),
        ("macro_f1", None, 0.95, "did you mean 'f1_macro'"),
        *(("f1", "macro", level, "such as 0.95") for level in (95, 0, 1, math.nan, "0.95")),
    ],
)
def test_bad_arguments_are_refused(metric, average, level, reason):
    with pytest.raises(ValueError, match=reason):
        Accumulator().interval(metric, average, level=level)


def test_an_interval_takes_a_format():
    result = Counts.from_matrix([[45, 5], [5, 45]]).interval("accuracy")
    assert (f"{result:.2f}", f"{result}") == ("0.90 [0.83, 0.94]", repr(result))


def plain_jackknife(value, others, lowest=0):
    """The manual's formulas, from the value without each part."""
    g, moves = len(others), np.subtract(others, np.mean(others))
    error, bias = math.sqrt((g - 1) / g * (moves**2).sum()), (g - 1) * (np.mean(others) - value)
    freedom = min(g - 1, 2 / ((moves**4).sum() / (moves**2).sum() ** 2 - 1 / g))
    half = stats.t.ppf(0.975, freedom) * error / (1 - lowest)
    centres = (np.array([value, value - bias]) - lowest) / (1 - lowest)
    ends = special.expit(special.logit(centres) + [[-half], [half]] / (centres * (1 - centres)))
    return pytest.approx((value, *lowest + (1 - lowest) * np.array([ends.min(), ends.max()])))


def ends_of(result):
    return result.value, result.low, result.high


@pytest.mark.parametrize(
    ("name", "settings", "reference"),
    [
        ("mcc", {}, metrics.matthews_corrcoef),
        ("kappa_quadratic", {}, lambda y, p: metrics.cohen_kappa_score(y, p, weights="quadratic")),
        ("jaccard_weighted", {}, lambda y, p: metrics.jaccard_score(y, p, average="weighted")),
        ("specificity_binary", {"confusion": False}, lambda y, p: np.mean(p[y != 1] != 1)),
        (
            "f1_micro",
            {"background": 0},
            lambda y, p: metrics.f1_score(y, p, labels=[1, 2], average="micro"),
        ),
        (
            "f1_macro",
            {"background": 0},
            lambda y, p: metrics.f1_score(y, p, labels=[1, 2], average="macro"),
        ),
    ],
)
def test_any_other_metric_leaves_out_each_row(name, settings, reference):
    rng = np.random.default_rng(0)
    y_true, guesses = rng.integers(3, size=(2, 60))
    y_pred = np.where(rng.random(60) < 0.6, y_true, guesses)
    others = [reference(np.delete(y_true, i), np.delete(y_pred, i)) for i in range(60)]
    lowest = -1 if name in ("mcc", "kappa_quadratic") else 0
    result = counted(y_true, y_pred, **settings).interval(name)
    assert ends_of(result) == plain_jackknife(reference(y_true, y_pred), others, lowest)
    assert result.reliable


def test_a_large_matrix_is_dealt_into_parts_whatever_its_order():
    rng = np.random.default_rng(0)
    y_true, guesses = rng.integers(40, size=(2, 20_000))
    y_pred = np.where(rng.random(20_000) < 0.6, y_true, guesses)
    acc = counted(y_true, y_pred)
    assert np.count_nonzero(acc.confusion_matrix()) > 1024
    result = acc.interval("hamming_loss")
    assert width(result) == pytest.approx(width(acc.interval("accuracy")), rel=0.15)
    assert result == counted(y_true[::-1].tolist(), y_pred[::-1].tolist()).interval("hamming_loss")


def test_other_metrics_need_the_pairs():
    with pytest.raises(ValueError, match="confusion=True"):
        counted([0, 1], [0, 1], confusion=False).interval("mcc")


def scored(y_true, scores, w=None, **settings):
    acc = ScoreAccumulator(**settings)
    acc.update_many(y_true, scores, w)
    return acc


def test_the_worked_roc_auc():
    rows = [30, 15, 5, 10, 30, 60]
    acc = scored(np.repeat([1, 1, 1, 0, 0, 0], rows), np.repeat([0.9, 0.5, 0.1] * 2, rows))
    assert ends_of(acc.interval("roc_auc_binary")) == pytest.approx(
        (0.825, 0.744381, 0.884150), abs=1e-6
    )


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_a_ranking_leaves_out_each_row(metric):
    rng, reference = np.random.default_rng(0), getattr(metrics, f"{metric}_score")
    y_true = rng.integers(2, size=80)
    scores = (y_true + rng.normal(size=80)).round(1)
    others = [reference(np.delete(y_true, i), np.delete(scores, i)) for i in range(80)]
    result = scored(y_true, scores).interval(metric, "binary")
    assert ends_of(result) == plain_jackknife(reference(y_true, scores), others)


def test_a_perfect_ranking_of_few_positives_is_no_certainty():
    result = scored([1] * 5 + [0] * 500, [0.9] * 5 + [0.1] * 500).interval("roc_auc_binary")
    assert (result.low <= 0.7, result.high, result.reliable) == (True, 1, False)
    for y_true in ([1, 0, 0], [0, 0, 0]):
        result = scored(y_true, [0.9, 0.1, 0.2]).interval("roc_auc_binary")
        assert (result.low, result.high, result.reliable) == (0, 1, False)


def test_scores_give_the_intervals_of_their_decisions():
    acc = scored([0] * 60 + [1] * 40, [0.9] * 50 + [0.1] * 45 + [0.8] * 5, pos_label=0)
    assert acc.interval("recall_binary").value == 50 / 60
    for name in ("recall_binary", "mcc"):
        assert acc.interval(name) == acc.at(0.5).interval(name, pos_label=0)


@pytest.mark.parametrize(
    ("state", "name"),
    [
        (scored([0, 1], [0.2, 0.6]), "log_loss"),
        (scored([0, 1], [0.2, 0.6], [1, 2]), "roc_auc_binary"),
        (scored([0, 1], [0.2, 0.6], [1, 2]), "accuracy"),
        (scored([0, 1], np.eye(2)), "roc_auc_macro"),
    ],
)
def test_what_scores_cannot_tell_without_units_is_refused(state, name):
    with pytest.raises(ValueError, match="units=True"):
        state.interval(name)
